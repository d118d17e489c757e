"""Reading a player's statement, and what has happened to the rating since the last edition.

A statement has a line for every change that moved the player's rating, with its cause. The ledger writes the lines.
"""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from pydantic import BaseModel, Field
from sqlalchemy import Select, exists, func, select

from app.db import tables
from app.faults import refuse_errors
from app.rules.result import EARLIEST_DATE, check_period
from app.services import players
from app.services.core.archive import Cause, MatchAction, Reading
from app.services.core.fields import MAX_ID, Day, Id
from app.services.core.listing import Page
from app.services.ledger import LOSERS_PLAY, WINNERS_PLAY
from app.services.lists import between_editions, editions
from app.settings import OSLO


class StatementChoice(BaseModel):
    """Which lines of a statement to read."""

    since: Day | None = Field(default=None, description="The day on which the change was made.")
    until: Day | None = None
    before: Id | None = None


@dataclass(frozen=True, slots=True)
class StatementLine:
    """One move of a player's rating, with its cause.

    `own` says whether a match of the player's own was entered or changed. `is_undoing` says that the change was to undo
    the import, and not to make it. `action` is what was done to the match. For a match between two others,
    `via_match_id` is the player's own match by which it reached them. The statement begins with the line that
    `is_first`, at its `rating_before`.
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
    action: MatchAction | None
    via_match_id: int | None
    is_first: bool

    @property
    def day(self) -> date:
        """Return the day, in Norway, on which the change was made."""
        return self.at.astimezone(OSLO).date()

    @property
    def is_opening(self) -> bool:
        """Return whether the player began with this line, and at a balance, not with a match."""
        return self.is_first and not self.own and self.cause in ("checkpoint", "import")

    @property
    def change(self) -> float:
        """Return how far the rating moved."""
        return self.rating_after - self.rating_before


_IS_UNDOING = exists().where(
    tables.imports.c.id == tables.statement_lines.c.import_id,
    tables.imports.c.undone,
    tables.imports.c.at != tables.statement_lines.c.at,
)
_EARLIER = tables.statement_lines.alias("earlier")
_IS_FIRST = ~exists().where(
    _EARLIER.c.player_id == tables.statement_lines.c.player_id, _EARLIER.c.id < tables.statement_lines.c.id
)
_LINE_COLUMNS = {**tables.statement_lines.c, "is_undoing": _IS_UNDOING, "is_first": _IS_FIRST}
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


@dataclass(frozen=True, slots=True)
class SinceEdition:
    """A player's rating change since an edition, with the figures that an edition of today would have."""

    edition: editions.Edition | None
    """None for one who is in no edition. The change is then since the statement began, at `rating_then`."""
    rating_then: float
    rating_change: float
    play_change: float
    adjustment: float


def since_edition(tx: Reading, player: players.Player) -> SinceEdition | None:
    """Return how a player's rating has moved since the newest edition that has them, or else since they began.

    Return None for one who has not begun.
    """
    query = (
        select(tables.editions.c.id, tables.edition_rows.c.rating)
        .join_from(tables.edition_rows, tables.editions)
        .where(tables.edition_rows.c.player_id.in_(players.ids_of(tx, player.id)), ~tables.editions.c.withdrawn)
        .order_by(tables.editions.c.as_of.desc(), tables.editions.c.id.desc(), tables.edition_rows.c.matches.desc())
        .limit(1)
    )
    newest = tx.db.execute(query).first()
    if newest is None:
        return _since_the_beginning(tx, player)
    edition_id, rating_then = newest
    edition = editions.get(tx, edition_id)
    new_matches = between_editions.count_new_matches(tx, tx.today, edition, player_id=player.id)
    play = new_matches.play.get(player.id)
    return SinceEdition(edition, rating_then, *between_editions.split_change(rating_then, player.rating, play))


def _since_the_beginning(tx: Reading, player: players.Player) -> SinceEdition | None:
    """Return how a player's rating has moved since their statement began, or None if it has not."""
    own_lines = _LINES.where(tables.statement_lines.c.player_id == player.id)
    row = tx.db.execute(own_lines.order_by(tables.statement_lines.c.id).limit(1)).first()
    if row is None:
        return None
    first = StatementLine(*row)
    rating_then = first.rating_after if first.is_opening else first.rating_before
    play = 0.0
    for side, gain in ((tables.matches.c.winner_id, WINNERS_PLAY), (tables.matches.c.loser_id, LOSERS_PLAY)):
        total = select(func.sum(gain)).join_from(tables.matches, tables.match_ratings).where(side == player.id)
        play += tx.db.scalar(total) or 0.0
    return SinceEdition(None, rating_then, *between_editions.split_change(rating_then, player.rating, play))
