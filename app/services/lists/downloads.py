"""Each table that can be downloaded, from what its address says. The helper process runs these."""

from collections.abc import Callable
from datetime import date
from typing import Any, NamedTuple

from app.formats.tables.choosing import chosen
from app.formats.tables.table import Table
from app.language import LanguageCode, language
from app.services import matches, players, seasons, tournaments
from app.services.core.archive import Reading
from app.services.core.fields import MAX_ID
from app.services.lists import comparing, editions, event_reports, exports, formula_tables, rankings, reports


class FileLayout(NamedTuple):
    format: exports.FileFormat
    lang: LanguageCode
    columns: str | None = None
    top: int | None = None


def as_file(tx: Reading, layout: FileLayout, table: Callable[[Reading], Table]) -> exports.Export:
    return exports.render(chosen(table(tx), layout.columns, layout.top), layout.format, layout.lang)


def ranking(tx: Reading, /, search: str | None, **which: Any) -> Table:
    return exports.ranking_table(rankings.narrowed(tx, rankings.ranking(tx, **which), search), search)


def history(tx: Reading, player_id: int, which: matches.MatchFilter, top: int | None) -> Table:
    entries = matches.history(tx, player_id, limit=min(top or MAX_ID, MAX_ID - 1), chosen=which).items
    days = which.since or date.min, which.until or date.max
    checkpoints = [each for each in players.checkpoints_of(tx, player_id) if days[0] <= each.date <= days[1]]
    return exports.history_table(players.get(tx, player_id).name, entries, checkpoints)


def edition(tx: Reading, edition_id: int) -> Table:
    return exports.edition_table(*editions.frozen(tx, edition_id))


def proof(tx: Reading, new: editions.NewEdition) -> Table:
    return exports.proof_table(*editions.preview(tx, new))


def club(tx: Reading, club_id: int, since: date | None, until: date | None) -> Table:
    return exports.club_table(reports.club_table(tx, club_id, since, until))


def _draw(tx: Reading, event_id: int, file_format: str) -> tournaments.Draw:
    """A spreadsheet tells namesakes apart by its column of ids, which is not printed."""
    return tournaments.draw_of(tx, event_id, players.namesake_labels(tx) if file_format in exports.FOR_PRINT else None)


def event_report(tx: Reading, event_id: int, file_format: str) -> Table:
    return exports.event_table(event_reports.report_of(tx, _draw(tx, event_id, file_format)))


def event_results(tx: Reading, event_id: int, file_format: str) -> Table:
    return exports.results_table(_draw(tx, event_id, file_format))


def series(tx: Reading, series_id: int, as_of: date | None) -> Table:
    return exports.series_table(seasons.table(tx, series_id, as_of))


def gains(tx: Reading, day: date, *axes: Any) -> Table:
    return formula_tables.gains_table(reports.lookup_table(tx.regulations.on(day).formula, *axes))


def chances(tx: Reading, day: date, *axes: Any) -> Table:
    return formula_tables.chances_table(formula_tables.chances(tx.regulations.on(day).formula, *axes))


def comparison(tx: Reading, period: comparing.ScoredPeriod, lang: LanguageCode) -> Table:
    return comparing.comparison_table(comparing.compare(tx, period), language(lang), period)


def formula_ranking(tx: Reading, choice: comparing.FormulaChoice) -> Table:
    return comparing.ranking_table(comparing.ranking(tx, choice))
