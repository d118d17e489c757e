"""Checkpoints and opening balances: reading them, entering one by hand, and storing many.

Both set a player's rating and match count to those of an official list. A checkpoint does so at the end of its date,
and an opening balance at the start. The table stores `holds_from`, the first day on which the figures hold. A match
before that day lies *behind* the checkpoint, and no longer moves the player's rating.

Whatever stores or deletes one here also replays the ratings.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from pydantic import ConfigDict, Field
from sqlalchemy import ColumnElement, Select, func, select

from app.db import bulk, tables
from app.faults import ConflictError, Fault, NotFoundError, fault, refuse_errors
from app.rating.replay import Checkpoint
from app.rules.result import check_date
from app.services import ledger
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Input, Label, MatchCount, Rating, Reason
from app.services.core.listing import Window
from app.services.ledger import END, start_of
from app.services.players.identity import REMOVED, get_row


class Opening(Input):
    """A rating and a match count carried over from an earlier list. They hold from the start of the day."""

    rating: Rating
    matches: MatchCount
    date: Day
    last_played: Day | None = Field(default=None, description="The same as `date`, if left out.")

    def with_last_played(self) -> "Opening":
        """Return a copy in which a missing `last_played` is filled in with `date`."""
        return self.model_copy(update={"last_played": self.last_played or self.date})

    def as_checkpoint(self, player_id: int, *, is_opening: bool = True) -> Checkpoint:
        """Return these figures as a player's checkpoint, ready to be stored."""
        holds_from = self.date
        if not is_opening:
            holds_from += timedelta(days=1)
        return Checkpoint(
            holds_from=holds_from,
            is_opening=is_opening,
            id=0,
            player_id=player_id,
            rating=self.rating,
            matches=self.matches,
            last_played=self.last_played or self.date,
        )


class NewCheckpoint(Opening):
    """A player's rating and match count at the end of a day, from an official list."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"date": "2024-12-31", "rating": 1650.5, "matches": 200, "reason": "As printed"}]
        }
    )

    last_played: Day | None = Field(default=None, description="If left out: the last match that we hold, or `date`.")
    source: Label | None = Field(default=None, description="Where the figures come from. Everyone sees it.")
    reason: Reason


@dataclass(frozen=True, slots=True)
class PlayerCheckpoint:
    """A stored checkpoint. It sets the figures at the end of `date`, or if it is an `opening` balance, at its start."""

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
        """Return whether a match on `day` lies behind this checkpoint, and so does not move the player's rating."""
        if self.opening:
            return day < self.date
        return day <= self.date

    @property
    def figures(self) -> Opening:
        """Return the rating, the match count and the dates, as they would be entered."""
        return Opening(rating=self.rating, matches=self.matches, date=self.date, last_played=self.last_played)


# Reading


def checkpoints_where(tx: Reading, *which: ColumnElement[bool], window: Window | None = None) -> list[PlayerCheckpoint]:
    """Return the checkpoints that meet the conditions, oldest first. With a `window`, only those in it and one more."""
    query = (
        select(tables.checkpoints)
        .where(*which)
        .order_by(tables.checkpoints.c.holds_from, tables.checkpoints.c.is_opening, tables.checkpoints.c.id)
    )
    if window:
        query = query.offset(window.offset).limit(window.limit + 1)
    return [
        PlayerCheckpoint(
            id=row.id,
            player_id=row.player_id,
            date=_date_of(row.holds_from, row.is_opening),
            opening=row.is_opening,
            rating=row.rating,
            matches=row.matches,
            last_played=row.last_played,
            source=row.source,
            import_id=row.import_id,
        )
        for row in tx.db.execute(query)
    ]


def checkpoints_of(tx: Reading, player_id: int) -> list[PlayerCheckpoint]:
    """Return a player's checkpoints and opening balances, newest first."""
    player = get_row(tx, player_id)
    return checkpoints_where(tx, tables.checkpoints.c.player_id == player.id)[::-1]


def openings(tx: Reading, *which: ColumnElement[bool]) -> dict[int, Opening]:
    """Return the opening balances that meet the conditions, by player id. Of several, as after a merge, the first."""
    oldest_first = checkpoints_where(tx, tables.checkpoints.c.is_opening, *which)
    return {opening.player_id: opening.figures for opening in reversed(oldest_first)}


def last_checkpoints(tx: Reading, player_ids: Collection[int], since: date) -> dict[int, PlayerCheckpoint]:
    """Return each player's last checkpoint, for those who have one that a match on `since` would lie behind."""
    oldest_first = checkpoints_where(
        tx, tables.checkpoints.c.player_id.in_(player_ids), tables.checkpoints.c.holds_from > since
    )
    return {checkpoint.player_id: checkpoint for checkpoint in oldest_first}


def _date_of(holds_from: date, is_opening: bool) -> date:
    """Return the date of a checkpoint whose figures hold from the start of `holds_from`."""
    if is_opening:
        return holds_from
    return holds_from - timedelta(days=1)


# Entering by hand


def add_checkpoint(tx: Writing, player_id: int, new: NewCheckpoint) -> PlayerCheckpoint:
    """Store a checkpoint that an admin enters, replay the ratings from it, log it and return it.

    It is refused for a removed player, and on a date on which the player already has a checkpoint.
    """
    tx.actor.authorise(Permission.SET_RATINGS)
    player = get_row(tx, player_id)
    refuse_errors(check_figures(new, tx.today))
    if player.removed:
        raise ConflictError(REMOVED)
    if any(other.date == new.date and not other.opening for other in checkpoints_of(tx, player.id)):
        taken = fault(
            "date_taken",
            "{name} already has a checkpoint on {day}. Take that back first.",
            name=player.name,
            day=new.date,
        )
        raise ConflictError(taken.at(field="date"))
    (state_then,) = ledger.states_before(tx, ledger.end_of(new.date), [player.id])
    complete = new.model_copy(update={"last_played": new.last_played or state_then.last_played})
    with ledger.updating_statements(tx, "checkpoint"):
        store_checkpoints(tx, [complete.as_checkpoint(player.id, is_opening=False)], new.source)
        added = max(checkpoints_of(tx, player.id), key=lambda checkpoint: checkpoint.id)
        audit.note(tx, Action.ADD_CHECKPOINT, "player", player.id, reason=new.reason, after=_audit_state(added))
    return added


def take_back_checkpoint(tx: Writing, player_id: int, checkpoint_id: int, reason: str) -> PlayerCheckpoint:
    """Delete one of a player's checkpoints, replay the ratings without it, log it and return it. Only an admin may."""
    tx.actor.authorise(Permission.SET_RATINGS)
    by_id = {checkpoint.id: checkpoint for checkpoint in checkpoints_of(tx, player_id)}
    if checkpoint_id not in by_id:
        unknown = fault(
            "unknown_checkpoint",
            "This player has no checkpoint with id {id}. It may be taken back already.",
            id=checkpoint_id,
        )
        raise NotFoundError(unknown)
    checkpoint = by_id[checkpoint_id]
    with ledger.updating_statements(tx, "checkpoint"):
        delete_checkpoints(tx, tables.checkpoints.c.id == checkpoint_id)
        before = _audit_state(checkpoint)
        after = dict.fromkeys(before)
        audit.note(
            tx, Action.REMOVE_CHECKPOINT, "player", checkpoint.player_id, reason=reason, before=before, after=after
        )
    return checkpoint


def check_figures(figures: Opening, today: date, prefix: str = "") -> Iterator[Fault]:
    """Yield the faults in the two dates of a checkpoint or an opening balance. `prefix` starts each field's name."""
    yield from check_date(figures.date, today, f"{prefix}date")
    if figures.last_played is None:
        return
    if figures.last_played > figures.date:
        late = fault("invalid_opening", "The date last played cannot come after the date of the rating.")
        yield late.at(field=f"{prefix}last_played")
    else:
        yield from check_date(figures.last_played, date.max, f"{prefix}last_played")


def _audit_state(checkpoint: PlayerCheckpoint) -> audit.State:
    """Return a checkpoint as the audit log keeps it."""
    return {"checkpoint": checkpoint.figures.model_dump(mode="json"), "source": checkpoint.source}


# Storing and replaying


def store_checkpoints(tx: Writing, new: Sequence[Checkpoint], source: str | None = None) -> None:
    """Insert checkpoints, and replay the ratings from the earliest. If `tx` is an import, they belong to it."""
    columns = [name for name in Checkpoint._fields if name != "id"]
    rows: list[tuple[Any, ...]] = []
    for checkpoint in new:
        values = [getattr(checkpoint, name) for name in columns]
        rows.append((*values, source, tx.import_id))
    bulk.insert(tx.db, tables.checkpoints, [*columns, "source", "import_id"], rows)
    _replay_from_earliest(tx, new)


def delete_checkpoints(tx: Writing, *which: ColumnElement[bool]) -> int:
    """Delete the checkpoints that meet the conditions, replay the ratings from the earliest, and return how many."""
    delete = (
        tables.checkpoints.delete()
        .where(*which)
        .returning(tables.checkpoints.c.player_id, tables.checkpoints.c.holds_from, tables.checkpoints.c.is_opening)
    )
    deleted = tx.db.execute(delete).all()
    _replay_from_earliest(tx, deleted)
    return len(deleted)


def set_opening(tx: Writing, player_id: int, old: Opening | None, new: Opening | None) -> None:
    """Replace a player's opening balance `old` with `new`, and replay the ratings. If they are equal, do nothing."""
    complete = new.with_last_played() if new else None
    if old == complete:
        return
    if old:
        delete_checkpoints(
            tx,
            tables.checkpoints.c.player_id == player_id,
            tables.checkpoints.c.is_opening,
            tables.checkpoints.c.holds_from == old.date,
        )
    if new:
        store_checkpoints(tx, [new.as_checkpoint(player_id)])


def _replay_from_earliest(tx: Writing, changed: Sequence[Any]) -> None:
    """Replay the ratings from the date of the earliest of some checkpoints that have been stored or deleted.

    Each is a `Checkpoint`, or a row with `player_id`, `holds_from` and `is_opening`.
    """
    if not changed:
        return
    first_day = min(_date_of(checkpoint.holds_from, checkpoint.is_opening) for checkpoint in changed)
    ledger.replay_from(tx, start_of(first_day), touched={checkpoint.player_id for checkpoint in changed})


def rerate(tx: Writing, ids: Sequence[int]) -> None:
    """Replay the ratings from these players' first match, after their start rating or their identity has changed."""
    query = select(func.min(tables.matches.c.played_on)).where(~tables.matches.c.voided, plays_in(ids))
    first_day = tx.db.scalar(query)
    position = start_of(first_day) if first_day else END
    ledger.replay_from(tx, position, touched=ids)


def plays_in(ids: Sequence[int] | Select[int]) -> ColumnElement[bool]:
    """Return the SQL condition that one of these players is a match's winner or loser."""
    return tables.matches.c.winner_id.in_(ids) | tables.matches.c.loser_id.in_(ids)
