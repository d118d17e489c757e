"""Reading a player's statement, and what has happened to the rating since the last edition.

A statement has a line for every change that moved the player's rating, with its cause. The ledger writes the lines.
"""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Select, exists, select

from app.db import tables
from app.faults import Phrase, phrase, refuse_errors
from app.formats.tables.table import Column, Table
from app.language import LanguageCode, language
from app.rating.formula import round_as_printed
from app.rules.result import EARLIEST_DATE, check_period
from app.services import players
from app.services.core.archive import Cause, Reading
from app.services.core.fields import MAX_ID, Day, Id
from app.services.core.listing import Page
from app.services.lists import between_editions, editions
from app.settings import OSLO

_WORDING: dict[tuple[str, bool], Phrase] = {
    ("match", True): phrase("A match of their own was entered"),
    ("match", False): phrase("An earlier match between two others was entered"),
    ("correction", True): phrase("A match of their own was corrected, voided or restored"),
    ("correction", False): phrase("A match between two others was corrected"),
    ("import", True): phrase("An import brought or changed matches of their own"),
    ("import", False): phrase("An import changed earlier matches or balances"),
    ("merge", True): phrase("A merge moved or voided matches of their own"),
    ("merge", False): phrase("Two records of one player or event were merged"),
    ("checkpoint", False): phrase("A checkpoint of their own or of another player was entered or taken back"),
    ("regulation", False): phrase("The regulations were changed"),
    ("brought_forward", False): phrase("Brought forward: everything before the statement began"),
}
"""By a line's cause, and whether it concerns a match of the player's own."""


class StatementChoice(BaseModel):
    """Which lines of a statement to read."""

    since: Day | None = Field(default=None, description="The day on which the change was made.")
    until: Day | None = None
    before: Id | None = None


@dataclass(frozen=True, slots=True)
class StatementLine:
    """One move of a player's rating, with its cause.

    `own` says whether a match of the player's own was entered or changed. `is_undoing` says that the change was to undo
    the import, and not to make it.
    """

    id: int
    at: datetime
    cause: Cause
    own: bool
    match_id: int | None
    import_id: int | None
    rating_before: float
    rating_after: float
    is_undoing: bool

    @property
    def day(self) -> date:
        """Return the day, in Norway, on which the change was made."""
        return self.at.astimezone(OSLO).date()

    @property
    def change(self) -> float:
        """Return how far the rating moved."""
        return self.rating_after - self.rating_before

    def in_words(self) -> Phrase:
        """Return a sentence that says what moved the rating."""
        if self.cause == "checkpoint" and self.import_id:
            if self.is_undoing:
                return phrase("A printed list was taken back")
            return phrase("A printed list was adopted")
        if self.is_undoing:
            if self.own:
                return phrase("An import with matches of their own was undone")
            return phrase("An import was undone")
        if self.cause == "correction" and not self.match_id:
            return phrase("A start rating or a stored figure was corrected")
        return _WORDING.get((self.cause, self.own)) or _WORDING[self.cause, False]


_IS_UNDOING = exists().where(
    tables.imports.c.id == tables.statement_lines.c.import_id,
    tables.imports.c.undone,
    tables.imports.c.at != tables.statement_lines.c.at,
)
_LINE_COLUMNS = {**tables.statement_lines.c, "is_undoing": _IS_UNDOING}
_LINES: Select[*tuple[Any, ...]] = select(*(_LINE_COLUMNS[name] for name in StatementLine.__slots__))


def statement(tx: Reading, player_id: int, choice: StatementChoice, limit: int) -> Page[StatementLine]:
    """Return a page of a player's statement, newest first. An unknown player or a backward period is refused."""
    refuse_errors(check_period(choice.since, choice.until))
    query = _LINES.where(
        tables.statement_lines.c.player_id == players.get_row(tx, player_id).id,
        tables.statement_lines.c.id < (choice.before or MAX_ID),
    )
    if choice.since:
        query = query.where(tables.statement_lines.c.at >= _midnight(tx, choice.since))
    if choice.until:
        query = query.where(tables.statement_lines.c.at < _midnight(tx, choice.until, days_later=1))
    query = query.order_by(tables.statement_lines.c.id.desc()).limit(limit + 1)
    lines = [StatementLine(*row) for row in tx.db.execute(query)]
    if len(lines) <= limit:
        return Page(lines, None)
    return Page(lines[:limit], {"before": lines[limit - 1].id})


def _midnight(tx: Reading, day: date, days_later: int = 0) -> datetime:
    """Return the moment, in UTC, at which a day begins in Norway, or a day so many days later.

    A day far in the past or the future is first moved to the nearest that can matter, so that nothing overflows.
    """
    in_range = min(max(day, EARLIEST_DATE), tx.today + timedelta(1))
    return datetime.combine(in_range + timedelta(days_later), time(), OSLO).astimezone(UTC)


def imports_with_matches(tx: Reading, lines: Iterable[StatementLine]) -> set[int]:
    """Return the ids of those of the lines' imports that have brought any match."""
    import_ids = {line.import_id for line in lines if line.import_id}
    has_matches = exists().where(tables.matches.c.import_id == tables.imports.c.id)
    query = select(tables.imports.c.id).where(tables.imports.c.id.in_(import_ids), has_matches)
    return set(tx.db.scalars(query))


def group_small_changes(lines: Iterable[StatementLine]) -> Iterator[list[StatementLine]]:
    """Yield each line in a list of its own, except that small changes which follow each other share one list."""
    for is_small, run in groupby(lines, _is_small):
        if is_small:
            yield list(run)
        else:
            for line in run:
                yield [line]


def _is_small(line: StatementLine) -> bool:
    """Return whether a line would be printed as 0.0, and concerns no match of the player's own."""
    return not line.own and round_as_printed(abs(line.change)) == 0


def statement_table(tx: Reading, player_id: int, choice: StatementChoice, lang: LanguageCode) -> Table:
    """Return all the chosen lines of a player's statement as a table for export, each with its cause in words."""
    name = players.get(tx, player_id).name
    words = language(lang)
    rows = []
    for line in statement(tx, player_id, choice, MAX_ID - 1).items:
        row = SimpleNamespace(
            **asdict(line), text=words.say(line.in_words()), change=line.change, rating=line.rating_after
        )
        row.at = line.day
        rows.append(row)
    return Table(
        title=name,
        subtitle=phrase("Statement"),
        file_name=phrase("statement {name}", name=name),
        columns=(
            Column("at", phrase("Date"), "date"),
            Column("cause", phrase("Cause"), "text", in_print=False),
            Column("own", phrase("Own match"), "flag", in_print=False),
            Column("match_id", phrase("Match"), "whole", in_print=False),
            Column("import_id", phrase("Import"), "whole", in_print=False),
            Column("text", phrase("What happened"), "text"),
            Column("rating_before", phrase("Before"), "figure", in_print=False),
            Column("rating_after", phrase("After"), "figure", in_print=False),
            Column("change", phrase("Rating change"), "change", short_heading=phrase("+/−")),
            Column("rating", phrase("Rating"), "rating"),
        ),
        rows=rows,
    )


@dataclass(frozen=True, slots=True)
class SinceEdition:
    """A player's rating change since an edition, with the figures that an edition of today would have."""

    edition: editions.Edition
    rating_change: float
    play_change: float
    adjustment: float


def since_edition(tx: Reading, player: players.Player) -> SinceEdition | None:
    """Return how a player's rating has moved since the newest edition that has them, or None if no edition has."""
    query = (
        select(tables.editions.c.id, tables.edition_rows.c.rating)
        .join_from(tables.edition_rows, tables.editions)
        .where(tables.edition_rows.c.player_id.in_(players.ids_of(tx, player.id)), ~tables.editions.c.withdrawn)
        .order_by(tables.editions.c.as_of.desc(), tables.editions.c.id.desc(), tables.edition_rows.c.matches.desc())
        .limit(1)
    )
    newest = tx.db.execute(query).first()
    if newest is None:
        return None
    edition_id, rating_then = newest
    edition = editions.get(tx, edition_id)
    new_matches = between_editions.count_new_matches(tx, tx.today, edition, player_id=player.id)
    play = new_matches.play.get(player.id)
    return SinceEdition(edition, *between_editions.split_change(rating_then, player.rating, play))
