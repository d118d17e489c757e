"""What can be downloaded: each table, from what its address says, and an edition's pack of files.

The helper process runs these functions, so they must stay at module level, where they can be pickled. Each one reads a
list, and leaves its layout to `exports`, or to the module that the list comes from.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple, get_args
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from sqlalchemy import select

from app.db import tables
from app.faults import Phrase, phrase
from app.formats.tables.table import Table, narrow_table
from app.language import Language, LanguageCode, language
from app.services import events, matches, players, seasons, tournaments
from app.services.core.actions import Action
from app.services.core.archive import Reading
from app.services.core.fields import MAX_ID
from app.services.lists import (
    between_editions,
    comparing,
    corrections,
    editions,
    exports,
    formula_tables,
    league_tables,
    movements,
    publishing,
    rankings,
    record_tables,
    records,
    rendering,
    reports,
)
from app.services.lists.editions import Edition, EditionRow
from app.services.lists.rendering import Export, FileFormat

PACK_MEDIA_TYPE = "application/zip"
_MOST_EVENTS_IN_PACK = 100

# Single tables.


class FileLayout(NamedTuple):
    """How a table is to be written: the format, the language, and perhaps only some columns or the first rows."""

    format: FileFormat
    lang: LanguageCode
    columns: str | None = None
    """The columns' fields, with commas between."""
    top: int | None = None


def render_file(tx: Reading, layout: FileLayout, table: Callable[[Reading], Table]) -> Export:
    """Call `table`, and return the chosen columns and rows of its result as a file. An unknown column is refused."""
    shown = narrow_table(table(tx), layout.columns, layout.top)
    return rendering.render(_with_labels(tx, shown), layout.format, layout.lang)


def _with_labels(tx: Reading, table: Table) -> Table:
    """Return the table with today's labels for namesakes, unless it has its own, as an edition does."""
    if table.namesakes is not None:
        return table
    return replace(table, namesakes=players.namesake_labels(tx))


def ranking_table(tx: Reading, /, search: str | None, since: date | None = None, **which: Any) -> Table:
    """Return the table of a ranking, or of those on it who fit a search, with the movement if `since` is given.

    `which` is passed to `rankings.ranking`.
    """
    fitting = rankings.filter_by_search(tx, rankings.ranking(tx, **which), search)
    if since is None:
        return exports.ranking_table(fitting, search)
    moved = replace(fitting, rows=movements.add_movement(tx, fitting.rows, since, **which))
    return exports.add_movement_columns(exports.ranking_table(moved, search), since)


def history_table(tx: Reading, player_id: int, which: matches.MatchFilter, top: int | None) -> Table:
    """Return the table of a player's rated matches that fit a filter, or the newest `top`, with the checkpoints."""
    entries = matches.history(tx, player_id, limit=min(top or MAX_ID, MAX_ID - 1), chosen=which).items
    first_day = which.since or date.min
    last_day = which.until or date.max
    checkpoints = [each for each in players.checkpoints_of(tx, player_id) if first_day <= each.date <= last_day]
    return exports.history_table(players.get(tx, player_id).name, entries, checkpoints)


def edition_table(tx: Reading, edition_id: int) -> Table:
    """Return the table of a published edition. An unknown or withdrawn one is refused."""
    edition, rows = editions.get_with_rows(tx, edition_id)
    return exports.edition_table(edition, rows)


def proof_table(tx: Reading, new: publishing.NewEdition) -> Table:
    """Return the table of an edition as it would be published now, stamped as a proof."""
    edition, rows = publishing.preview(tx, new)
    return exports.proof_table(edition, rows)


def club_table(tx: Reading, club_id: int, since: date | None, until: date | None) -> Table:
    """Return the table of the wins and losses of a club's members in a period."""
    return exports.club_table(reports.club_table(tx, club_id, since, until))


def event_report_table(tx: Reading, event_id: int, file_format: str) -> Table:
    """Return the table of an event's players by place, with their rating changes."""
    report = reports.report_of_draw(tx, _draw_for(tx, event_id, file_format))
    return exports.event_table(report)


def event_results_table(tx: Reading, event_id: int, file_format: str) -> Table:
    """Return the table of the places in each stage of an event, with its brackets."""
    return exports.results_table(_draw_for(tx, event_id, file_format))


def team_table(tx: Reading, event_id: int) -> Table:
    """Return the table of a league's teams."""
    return league_tables.team_table(tournaments.draw_of(tx, event_id))


def fixtures_table(tx: Reading, event_id: int) -> Table:
    """Return the table of a league's fixtures."""
    return league_tables.fixtures_table(tournaments.draw_of(tx, event_id))


def top_scorers_table(tx: Reading, event_id: int) -> Table:
    """Return the table of a league's top scorers."""
    return league_tables.top_scorers_table(tournaments.draw_of(tx, event_id))


def series_table(tx: Reading, series_id: int, as_of: date | None) -> Table:
    """Return the table of the points in a series, as of a day if one is given."""
    return exports.series_table(seasons.table(tx, series_id, as_of))


def gains_table(tx: Reading, day: date, *axes: Any) -> Table:
    """Return the table of what a winner gains under a day's formula. `axes` are lengths, experience and differences."""
    formula = tx.regulations.on(day).formula
    return formula_tables.gains_table(formula_tables.lookup_table(formula, *axes))


def chances_table(tx: Reading, day: date, *axes: Any) -> Table:
    """Return the table of the chances of winning under a day's formula. `axes` are lengths and differences."""
    formula = tx.regulations.on(day).formula
    return formula_tables.chances_table(formula_tables.chances(formula, *axes))


def comparison_table(tx: Reading, period: comparing.ScoredPeriod, lang: LanguageCode) -> Table:
    """Return the table of how well each formula forecast the matches of a period."""
    return comparing.comparison_table(comparing.compare(tx, period), language(lang), period)


def unofficial_ranking_table(tx: Reading, choice: comparing.FormulaChoice) -> Table:
    """Return the table of the list as it would be under the chosen formula."""
    return comparing.ranking_table(comparing.unofficial_ranking(tx, choice))


def _draw_for(tx: Reading, event_id: int, file_format: str) -> tournaments.Draw:
    """Return an event's draw, in which namesakes have labels that tell them apart if the format is for print.

    A spreadsheet tells them apart by its column of ids, which is not printed.
    """
    labels = players.namesake_labels(tx) if file_format in rendering.PRINT_FORMATS else None
    return tournaments.draw_of(tx, event_id, labels)


# The pack: the material for one issue of the magazine, in one zip file.


class _PackedTable(NamedTuple):
    """A table in a pack, with its folder and the formats that it comes in."""

    table: Table
    folder: Phrase | None = None
    formats: Sequence[FileFormat] = rendering.PRINT_FORMATS


def render_pack(tx: Reading, edition_id: int, lang: LanguageCode) -> Export:
    """Return a zip file of an edition's list, movers and corrections, and of the events, seasons and formula tables.

    An unknown or withdrawn edition is refused.
    """
    edition, rows = editions.get_with_rows(tx, edition_id)
    words = language(lang)
    content = SpooledTemporaryFile(rendering.LARGEST_IN_MEMORY)  # noqa: SIM115
    with ZipFile(content, "w") as zipped:
        for path, data in _pack_files(tx, edition, rows, words):
            entry = ZipInfo(path, tx.today.timetuple()[:6])
            entry.external_attr = 0o644 << 16  # The Unix permissions of the unpacked file.
            zipped.writestr(entry, data, ZIP_DEFLATED)
    content.seek(0)
    name = words.say(phrase("pack {title}", title=edition.title))
    return Export(f"{rendering.file_stem(name)}.zip", PACK_MEDIA_TYPE, content)


def _pack_files(tx: Reading, edition: Edition, rows: list[EditionRow], words: Language) -> Iterator[tuple[str, bytes]]:
    """Yield the path and the content of each file in an edition's pack, beginning with the README."""
    previous = editions.get(tx, edition.previous_id) if edition.previous_id else None
    held = _events_since(tx, edition, previous)
    packed_tables = [
        *_edition_tables(tx, edition, rows, previous, words),
        _PackedTable(record_tables.records_table(tx, records.RecordChoice(), edition.as_of, words.code, "txt")),
        *_event_tables(tx, held[:_MOST_EVENTS_IN_PACK]),
        *_season_tables(tx, previous),
        *_formula_tables(edition),
    ]
    readme = _readme_lines(edition, tx.today, events_left_out=len(held[_MOST_EVENTS_IN_PACK:]))
    yield words.say(phrase("README.txt")), "".join(f"{words.say(line)}\r\n" for line in readme).encode()

    times_used: Counter[str] = Counter()
    for table, folder, formats in packed_tables:
        path = rendering.file_stem(words.say(table.file_name))
        if folder:
            path = f"{words.say(folder)}/{path}"
        times_used[path] += 1
        if times_used[path] > 1:
            path = f"{path} ({times_used[path]})"
        labelled = _with_labels(tx, table)
        for file_format in formats:
            with rendering.render(labelled, file_format, words.code).content as content:
                yield f"{path}.{file_format}", content.read()


def _events_since(tx: Reading, edition: Edition, previous: Edition | None) -> list[events.Event]:
    """Return the events that began by an edition's day and ended after that of the edition before, newest first.

    An older event is among them if its results came too late for the edition before.
    """
    begun = events.newest_first(tx, events.EventFilter(until=edition.as_of))
    if previous is None:
        return begun
    is_entered_between = between_editions.is_entered_after(previous.id) & ~between_editions.is_entered_after(edition.id)
    with_late_matches = select(tables.matches.c.event_id).where(
        is_entered_between, tables.matches.c.event_id.is_not(None), ~tables.matches.c.voided
    )
    with_late_places = select(tables.audit.c.subject_id).where(
        *between_editions.logged_after(previous.id, "event", Action.ENTER_PLACES),
        tables.audit.c.at < edition.published_at,
    )
    late_ids = set(tx.db.scalars(with_late_matches.distinct()))
    late_ids.update(tx.db.scalars(with_late_places))
    return [event for event in begun if event.ends_on > previous.as_of or event.id in late_ids]


def _edition_tables(
    tx: Reading, edition: Edition, rows: list[EditionRow], previous: Edition | None, words: Language
) -> Iterator[_PackedTable]:
    """Yield an edition's list, in every format, its movers, and the corrections since the edition before, if any."""
    yield _PackedTable(exports.edition_table(edition, rows), formats=get_args(FileFormat))
    yield _PackedTable(exports.movers_table(editions.facts_from_rows(edition, rows), words))
    if previous:
        yield _PackedTable(corrections.corrections_table(edition, corrections.corrections_of(tx, edition), words))


def _event_tables(tx: Reading, held: list[events.Event]) -> Iterator[_PackedTable]:
    """Yield the results of each of the events that has any, under a file name that begins with its day."""
    for draw in tournaments.draws_of(tx, held, names=players.namesake_labels(tx)):
        if draw.has_results:
            file_name = phrase("{day} {name}", day=draw.event.starts_on.isoformat(), name=draw.event.name)
            yield _PackedTable(replace(exports.results_table(draw), file_name=file_name), phrase("events"))


def _season_tables(tx: Reading, previous: Edition | None) -> Iterator[_PackedTable]:
    """Yield the present points of each open series that has begun, unless it had ended by the edition before."""
    first_day = previous.as_of + timedelta(1) if previous else date.min
    for series in seasons.newest_first(tx):
        if not series.closed and series.since <= tx.today and series.until >= first_day:
            yield _PackedTable(series_table(tx, series.id, min(series.until, tx.today)), phrase("seasons"))


def _formula_tables(edition: Edition) -> Iterator[_PackedTable]:
    """Yield the tables of gains and of chances, under the formula that an edition was published with."""
    formula = edition.regulation.formula
    yield _PackedTable(formula_tables.gains_table(formula_tables.lookup_table(formula)), phrase("formula"))
    yield _PackedTable(formula_tables.chances_table(formula_tables.chances(formula)), phrase("formula"))


def _readme_lines(edition: Edition, today: date, events_left_out: int) -> Iterator[Phrase]:
    """Yield the lines of a pack's README, which says what the files hold and as of when."""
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
    yield phrase("The records go up to the edition's date. Later corrections reach them too.")
    if events_left_out:
        yield phrase(
            "Left out: {count:older event|older events}. Each has its files on its page.", count=events_left_out
        )
    yield phrase("The txt files are UTF-8, with tabs, for a layout program. The html files open in a word processor.")
