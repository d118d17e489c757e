"""Each table that can be downloaded, from what its address says. The helper process runs these."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import date, timedelta
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple, get_args
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from sqlalchemy import select

from app.db import tables
from app.faults import Phrase, phrase
from app.formats.tables.choosing import chosen
from app.formats.tables.table import Table
from app.language import Language, LanguageCode, language
from app.services import events, matches, players, seasons, tournaments
from app.services.core.actions import Action
from app.services.core.archive import Reading
from app.services.core.fields import MAX_ID
from app.services.lists import (
    between_editions,
    comparing,
    editions,
    exports,
    formula_tables,
    publishing,
    rankings,
    reports,
)
from app.services.lists.editions import Edition, EditionRow
from app.services.lists.exports import Export, FileFormat


class FileLayout(NamedTuple):
    format: exports.FileFormat
    lang: LanguageCode
    columns: str | None = None
    top: int | None = None


def render_file(tx: Reading, layout: FileLayout, table: Callable[[Reading], Table]) -> exports.Export:
    return exports.render(chosen(table(tx), layout.columns, layout.top), layout.format, layout.lang)


def ranking_table(tx: Reading, /, search: str | None, **which: Any) -> Table:
    return exports.ranking_table(rankings.filter_by_search(tx, rankings.ranking(tx, **which), search), search)


def history_table(tx: Reading, player_id: int, which: matches.MatchFilter, top: int | None) -> Table:
    entries = matches.history(tx, player_id, limit=min(top or MAX_ID, MAX_ID - 1), chosen=which).items
    days = which.since or date.min, which.until or date.max
    checkpoints = [each for each in players.checkpoints_of(tx, player_id) if days[0] <= each.date <= days[1]]
    return exports.history_table(players.get(tx, player_id).name, entries, checkpoints)


def edition_table(tx: Reading, edition_id: int) -> Table:
    return exports.edition_table(*editions.get_with_rows(tx, edition_id))


def proof_table(tx: Reading, new: publishing.NewEdition) -> Table:
    return exports.proof_table(*publishing.preview(tx, new))


def club_table(tx: Reading, club_id: int, since: date | None, until: date | None) -> Table:
    return exports.club_table(reports.club_table(tx, club_id, since, until))


def _draw(tx: Reading, event_id: int, file_format: str) -> tournaments.Draw:
    """A spreadsheet tells namesakes apart by its column of ids, which is not printed."""
    return tournaments.draw_of(
        tx, event_id, players.namesake_labels(tx) if file_format in exports.PRINT_FORMATS else None
    )


def event_report_table(tx: Reading, event_id: int, file_format: str) -> Table:
    return exports.event_table(reports.report_of_draw(tx, _draw(tx, event_id, file_format)))


def event_results_table(tx: Reading, event_id: int, file_format: str) -> Table:
    return exports.results_table(_draw(tx, event_id, file_format))


def series_table(tx: Reading, series_id: int, as_of: date | None) -> Table:
    return exports.series_table(seasons.table(tx, series_id, as_of))


def gains_table(tx: Reading, day: date, *axes: Any) -> Table:
    return formula_tables.gains_table(formula_tables.lookup_table(tx.regulations.on(day).formula, *axes))


def chances_table(tx: Reading, day: date, *axes: Any) -> Table:
    return formula_tables.chances_table(formula_tables.chances(tx.regulations.on(day).formula, *axes))


def comparison_table(tx: Reading, period: comparing.ScoredPeriod, lang: LanguageCode) -> Table:
    return comparing.comparison_table(comparing.compare(tx, period), language(lang), period)


def unofficial_ranking_table(tx: Reading, choice: comparing.FormulaChoice) -> Table:
    return comparing.ranking_table(comparing.unofficial_ranking(tx, choice))


PACK_MEDIA_TYPE = "application/zip"
_MOST_EVENTS = 100


def _events_since(tx: Reading, edition: Edition, before: Edition | None) -> list[events.Event]:
    """Newest first. An older event is among them if its results came too late for the edition before."""
    begun, m = events.newest_first(tx, events.EventFilter(until=edition.as_of)), tables.matches.c
    if before is None:
        return begun
    is_late = between_editions.is_entered_after(before.id) & ~between_editions.is_entered_after(edition.id)
    late = set(tx.db.scalars(select(m.event_id).where(is_late, m.event_id.is_not(None), ~m.voided).distinct()))
    entered = between_editions.logged_after(before.id, "event", Action.ENTER_PLACES)
    late.update(
        tx.db.scalars(select(tables.audit.c.subject_id).where(*entered, tables.audit.c.at < edition.published_at))
    )
    return [event for event in begun if event.ends_on > before.as_of or event.id in late]


def _note(edition: Edition, today: date, left_out: int) -> Iterator[Phrase]:
    yield phrase("{title}: ratings as of {day}", title=edition.title, day=edition.as_of)
    yield phrase("The list and the movers are the edition's, as it was published.")
    if edition.previous_title:
        yield phrase("They are compared with {title}.", title=edition.previous_title)
    if edition.previous_withdrawn:
        yield phrase("That edition has been withdrawn since.")
    yield phrase(
        "The events' results and the season tables are as of the download, on {day}. Later corrections reach them.",
        day=today,
    )
    if left_out:
        yield phrase("Left out: {count:older event|older events}. Each has its files on its page.", count=left_out)
    yield phrase("The txt files are UTF-8, with tabs, for a layout program. The html files open in a word processor.")


def _files(tx: Reading, edition: Edition, rows: list[EditionRow], words: Language) -> Iterator[tuple[str, bytes]]:
    before = editions.get(tx, edition.previous_id) if edition.previous_id else None
    held, first_day = _events_since(tx, edition, before), before.as_of + timedelta(1) if before else date.min
    running = [x for x in seasons.newest_first(tx) if not x.closed and x.since <= tx.today and x.until >= first_day]
    draws = tournaments.draws_of(tx, held[:_MOST_EVENTS], names=players.namesake_labels(tx))
    tables: list[tuple[Phrase | None, Table]] = [
        (None, exports.edition_table(edition, rows)),
        (None, exports.movers_table(editions.facts_from_rows(edition, rows), words)),
        *(
            [
                (
                    None,
                    between_editions.corrections_table(
                        edition, between_editions.corrections_since(tx, before, edition), words
                    ),
                )
            ]
            if before
            else []
        ),
        *((phrase("events"), _by_day(x)) for x in draws if x.has_results),
        *(
            (phrase("seasons"), exports.series_table(seasons.table(tx, each.id, min(each.until, tx.today))))
            for each in running
        ),
        (phrase("formula"), formula_tables.gains_table(formula_tables.lookup_table(edition.regulation.formula))),
        (phrase("formula"), formula_tables.chances_table(formula_tables.chances(edition.regulation.formula))),
    ]
    note = _note(edition, tx.today, len(held[_MOST_EVENTS:]))
    yield words.say(phrase("README.txt")), "".join(f"{words.say(line)}\r\n" for line in note).encode()
    taken: list[str] = []
    for folder, table in tables:
        path = (f"{words.say(folder)}/" if folder else "") + exports.file_stem(words.say(table.file_name))
        taken.append(path)
        for each in get_args(FileFormat) if table is tables[0][1] else exports.PRINT_FORMATS:
            with exports.render(table, each, words.code).content as content:
                yield f"{path}{f' ({n})' if (n := taken.count(path)) > 1 else ''}.{each}", content.read()


def _by_day(draw: tournaments.Draw) -> Table:
    name = phrase("{day} {name}", day=draw.event.starts_on.isoformat(), name=draw.event.name)
    return replace(exports.results_table(draw), file_name=name)


def render_pack(tx: Reading, edition_id: int, lang: LanguageCode) -> Export:
    edition, rows = editions.get_with_rows(tx, edition_id)
    words, content = language(lang), SpooledTemporaryFile(4 << 20)  # noqa: SIM115
    with ZipFile(content, "w") as zipped:
        for name, data in _files(tx, edition, rows, words):
            entry = ZipInfo(name, tx.today.timetuple()[:6])
            entry.external_attr = 0o644 << 16
            zipped.writestr(entry, data, ZIP_DEFLATED)
    content.seek(0)
    name = words.say(phrase("pack {title}", title=edition.title))
    return Export(f"{exports.file_stem(name)}.zip", PACK_MEDIA_TYPE, content)
