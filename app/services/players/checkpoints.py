"""Checkpoints and opening balances as they are stored, and the matches that lie behind them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from pydantic import Field
from sqlalchemy import ColumnElement, Select, func, select

from app.db import bulk, tables
from app.faults import Fault, fault
from app.rating.timeline import Checkpoint
from app.rules.result import check_date
from app.services import ledger
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Input, MatchCount, Rating
from app.services.core.paging import Window
from app.services.ledger import END, start_of


class Opening(Input):
    """A rating and a match count carried over from an earlier list. They hold from the start of the day."""

    rating: Rating
    matches: MatchCount
    date: Day
    last_played: Day | None = Field(default=None, description="The same as `date`, if left out.")

    def with_last_played(self) -> "Opening":
        return self.model_copy(update={"last_played": self.last_played or self.date})

    def as_checkpoint(self, player_id: int, *, is_opening: bool = True) -> Checkpoint:
        holds_from = self.date + timedelta(not is_opening)
        return Checkpoint(
            holds_from, is_opening, 0, player_id, self.rating, self.matches, self.last_played or self.date
        )


@dataclass(frozen=True, slots=True)
class PlayerCheckpoint:
    """It sets the figures at the end of `date`, or if it is an `opening` balance, at its start."""

    id: int
    player_id: int
    date: date
    opening: bool
    rating: float
    matches: int
    last_played: Day
    source: str | None
    import_id: int | None

    def overrides(self, day: Day) -> bool:
        """Return whether a match on `day` lies behind it."""
        return day < self.date if self.opening else day <= self.date

    @property
    def figures(self) -> Opening:
        return Opening(rating=self.rating, matches=self.matches, date=self.date, last_played=self.last_played)


def checkpoints_where(tx: Reading, *which: ColumnElement[bool], window: Window | None = None) -> list[PlayerCheckpoint]:
    """Oldest first. With a `window`, those in it and one more."""
    query = (
        select(tables.checkpoints)
        .where(*which)
        .order_by(tables.checkpoints.c.holds_from, tables.checkpoints.c.is_opening, tables.checkpoints.c.id)
    )
    query = query.offset(window.offset).limit(window.limit + 1) if window else query
    return [
        PlayerCheckpoint(
            *(x.id, x.player_id, x.holds_from - timedelta(not x.is_opening), x.is_opening),
            *(x.rating, x.matches, x.last_played, x.source, x.import_id),
        )
        for x in tx.db.execute(query)
    ]


def openings(tx: Reading, *which: ColumnElement[bool]) -> dict[int, Opening]:
    """By player. One who has several after a merge has the earliest."""
    return {
        each.player_id: each.figures
        for each in reversed(checkpoints_where(tx, tables.checkpoints.c.is_opening, *which))
    }


def check_figures(figures: Opening, today: date, prefix: str = "") -> Iterator[Fault]:
    yield from check_date(figures.date, today, f"{prefix}date")
    if figures.last_played and figures.last_played > figures.date:
        late = fault("invalid_opening", "The date last played cannot come after the date of the rating.")
        yield late.at(field=f"{prefix}last_played")
    elif figures.last_played:
        yield from check_date(figures.last_played, date.max, f"{prefix}last_played")


def store_checkpoints(tx: Writing, new: Sequence[Checkpoint], source: str | None = None) -> None:
    """They are the import's, if `tx` is one."""
    columns = [name for name in Checkpoint._fields if name != "id"]
    rows: list[Any] = [(*(getattr(each, name) for name in columns), source, tx.import_id) for each in new]
    bulk.insert(tx.db, tables.checkpoints, [*columns, "source", "import_id"], rows)
    _rerate_from(tx, [(each.player_id, each.holds_from, each.is_opening) for each in new])


def delete_checkpoints(tx: Writing, *which: ColumnElement[bool]) -> int:
    gone = tx.db.execute(
        tables.checkpoints.delete()
        .where(*which)
        .returning(tables.checkpoints.c.player_id, tables.checkpoints.c.holds_from, tables.checkpoints.c.is_opening)
    ).all()
    _rerate_from(tx, gone)
    return len(gone)


def _rerate_from(tx: Writing, changed: Sequence[Sequence[Any]]) -> None:
    if changed:
        first = min(holds_from - timedelta(not is_opening) for _, holds_from, is_opening in changed)
        ledger.replay_from(tx, start_of(first), touched={each[0] for each in changed})


def set_opening(tx: Writing, player_id: int, old: Opening | None, new: Opening | None) -> None:
    if old != (new and new.with_last_played()):
        if old:
            delete_checkpoints(
                tx,
                tables.checkpoints.c.player_id == player_id,
                tables.checkpoints.c.is_opening,
                tables.checkpoints.c.holds_from == old.date,
            )
        store_checkpoints(tx, [new.as_checkpoint(player_id)] if new else [])


def plays_in(ids: Sequence[int] | Select[int]) -> ColumnElement[bool]:
    return tables.matches.c.winner_id.in_(ids) | tables.matches.c.loser_id.in_(ids)


def rerate(tx: Writing, ids: Sequence[int]) -> None:
    """Replay from these players' first match, after their start rating or their identity has changed."""
    day = tx.db.scalar(select(func.min(tables.matches.c.played_on)).where(~tables.matches.c.voided, plays_in(ids)))
    ledger.replay_from(tx, start_of(day) if day else END, touched=ids)


def last_checkpoints(tx: Reading, player_ids: Collection[int], since: date) -> dict[int, PlayerCheckpoint]:
    """Return each player's last checkpoint, for those who have one that a match on `since` would lie behind."""
    found = checkpoints_where(
        tx, tables.checkpoints.c.player_id.in_(player_ids), tables.checkpoints.c.holds_from > since
    )
    return {each.player_id: each for each in found}
