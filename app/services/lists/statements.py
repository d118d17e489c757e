"""A player's statement as it is read, and what has happened to the rating since the last edition."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import groupby
from types import SimpleNamespace

from pydantic import BaseModel, Field
from sqlalchemy import exists, select

from app.db import tables
from app.faults import Phrase, phrase, refuse_errors
from app.formats.tables.table import Column, Table
from app.language import LanguageCode, language
from app.rating.formula import printed
from app.rules.result import EARLIEST_DATE, check_period
from app.services import players
from app.services.core.archive import Reading
from app.services.core.clock import OSLO
from app.services.core.fields import MAX_ID, Day, Id
from app.services.core.paging import Page
from app.services.core.reckoning import Cause
from app.services.lists import between_editions, editions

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
_UNDONE = {True: phrase("An import with matches of their own was undone"), False: phrase("An import was undone")}


class StatementChoice(BaseModel):
    since: Day | None = Field(default=None, description="The day on which the change was made.")
    until: Day | None = None
    before: Id | None = None


@dataclass(frozen=True, slots=True)
class StatementLine:
    """`own` says whether a match of the player's own was entered or changed.

    `is_undoing` says that the change was to undo the import, and not to make it.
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
        return self.at.astimezone(OSLO).date()

    @property
    def change(self) -> float:
        return self.rating_after - self.rating_before

    def in_words(self) -> Phrase:
        if self.cause == "checkpoint" and self.import_id:
            return phrase("A printed list was taken back") if self.is_undoing else phrase("A printed list was adopted")
        if self.is_undoing:
            return _UNDONE[self.own]
        if self.cause == "correction" and not self.match_id:
            return phrase("A start rating or a stored figure was corrected")
        return _WORDING.get((self.cause, self.own)) or _WORDING[self.cause, False]


_IS_UNDOING = exists().where(
    tables.imports.c.id == tables.statement_lines.c.import_id,
    tables.imports.c.undone,
    tables.imports.c.at != tables.statement_lines.c.at,
)
_LINES = select(*(tables.statement_lines.c.get(name, _IS_UNDOING) for name in StatementLine.__slots__)).order_by(
    tables.statement_lines.c.id.desc()
)


def statement(tx: Reading, player_id: int, choice: StatementChoice, limit: int) -> Page[StatementLine]:
    """Newest first."""
    refuse_errors(check_period(choice.since, choice.until))
    query = _LINES.where(
        tables.statement_lines.c.player_id == players.get_row(tx, player_id).id,
        tables.statement_lines.c.id < (choice.before or MAX_ID),
    )
    query = query.where(tables.statement_lines.c.at >= _midnight(choice.since, tx)) if choice.since else query
    query = query.where(tables.statement_lines.c.at < _midnight(choice.until, tx, 1)) if choice.until else query
    lines = [StatementLine(*row) for row in tx.db.execute(query.limit(limit + 1))]
    return Page(lines[:limit], {"before": lines[limit - 1].id} if lines[limit:] else None)


def _midnight(day: date, tx: Reading, later: int = 0) -> datetime:
    within = min(max(day, EARLIEST_DATE), tx.today + timedelta(1))
    return datetime.combine(within + timedelta(later), time(), OSLO).astimezone(UTC)


def imports_with_matches(tx: Reading, lines: Iterable[StatementLine]) -> set[int]:
    i, ids = tables.imports.c, {each.import_id for each in lines if each.import_id}
    return set(tx.db.scalars(select(i.id).where(i.id.in_(ids), exists().where(tables.matches.c.import_id == i.id))))


def group_small_changes(lines: Iterable[StatementLine]) -> Iterator[list[StatementLine]]:
    """Each line alone, except that those which would be printed as 0.0 stay together while they follow each other."""
    for is_small, run in groupby(lines, lambda each: not each.own and printed(abs(each.change)) == 0):
        found = list(run)
        yield from [found] if is_small else ([each] for each in found)


def statement_table(tx: Reading, player_id: int, choice: StatementChoice, lang: LanguageCode) -> Table:
    name, words = players.get(tx, player_id).name, language(lang)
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
        rows=[
            SimpleNamespace(
                **asdict(each) | {"at": each.day},
                text=words.say(each.in_words()),
                change=each.change,
                rating=each.rating_after,
            )
            for each in statement(tx, player_id, choice, MAX_ID - 1).items
        ],
    )


@dataclass(frozen=True, slots=True)
class SinceEdition:
    """The figures that an edition of today would have."""

    edition: editions.Edition
    rating_change: float
    play_change: float
    adjustment: float


def since_edition(tx: Reading, player: players.Player) -> SinceEdition | None:
    """Since the newest edition that the player is in."""
    own, e = tables.edition_rows.c, tables.editions.c
    query = (
        select(e.id, own.rating)
        .join_from(tables.edition_rows, tables.editions)
        .where(own.player_id.in_(players.ids_of(tx, player.id)), ~e.withdrawn)
    )
    if not (row := tx.db.execute(query.order_by(e.as_of.desc(), e.id.desc(), own.matches.desc()).limit(1)).first()):
        return None
    edition = editions.get(tx, row[0])
    play = between_editions.count_new_matches(
        tx, tx.today, between_editions.Published(edition.id, edition.as_of), player_id=player.id
    ).play
    return SinceEdition(edition, *between_editions.split_change(row[1], player.rating, play.get(player.id)))
