"""Which club a player belonged to on any day.

`players.club_id` is the present club. Each transfer adds a row to `former_clubs`, with the club that was left and the
day of the transfer. A player's *history* is the list of those rows, oldest first.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from pydantic import Field
from sqlalchemy import ColumnElement, func, select, union

from app.db import tables
from app.faults import Fault, InvalidError, fault, refuse_errors
from app.rules.result import check_date
from app.services import clubs
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id, Input

_TRANSFERS_NEWEST_FIRST = (
    select(
        tables.former_clubs.c.player_id,
        tables.players.c.club_id,
        tables.former_clubs.c.club_id,
        tables.clubs.c.name,
        tables.former_clubs.c.until,
    )
    .join_from(tables.former_clubs, tables.players)
    .outerjoin(tables.clubs, tables.clubs.c.id == tables.former_clubs.c.club_id)
    .order_by(tables.former_clubs.c.until.desc())
)


class NewFormerClub(Input):
    club_id: Id | None = Field(description="Null for a time without a club.")
    until: Day = Field(description="The day of the transfer, which is the first in the next club.")


@dataclass(frozen=True, slots=True)
class FormerClub:
    """A club that the player has left. `until` is the day of the transfer, which is the first in the next club."""

    club_id: int | None
    club: str | None
    until: date


def former_clubs(tx: Reading, *which: ColumnElement[bool]) -> dict[int, list[FormerClub]]:
    """Return the former clubs that meet the conditions, by player id and oldest first.

    A transfer within one club, as a merge can leave, is passed over. A player with none has an empty list.
    """
    histories: dict[int, list[FormerClub]] = defaultdict(list)
    for player_id, present_club_id, club_id, club, until in tx.db.execute(_TRANSFERS_NEWEST_FIRST.where(*which)):
        history = histories[player_id]
        next_club_id = history[0].club_id if history else present_club_id
        if club_id != next_club_id:
            history.insert(0, FormerClub(club_id, club, until))
    return histories


def former_clubs_on(tx: Reading, day: date) -> dict[int, FormerClub]:
    """Return the club that each player had on `day`, by player id. Only those who have changed club since are in it."""
    if day >= tx.today:
        return {}
    histories = former_clubs(tx, tables.former_clubs.c.until > day)
    return {player_id: history[0] for player_id, history in histories.items() if history}


def was_member(player_id: ColumnElement[int], club_id: int, day: ColumnElement[date]) -> ColumnElement[bool]:
    """Return the SQL condition that a row's player belonged to the club on the row's day."""
    club_left_next = (
        select(func.coalesce(tables.former_clubs.c.club_id, 0))  # Null would fall through to the present club.
        .where(tables.former_clubs.c.player_id == player_id, tables.former_clubs.c.until > day)
        .order_by(tables.former_clubs.c.until)
        .limit(1)
        .correlate_except(tables.former_clubs)
    )
    present_club = (
        select(tables.players.c.club_id).where(tables.players.c.id == player_id).correlate_except(tables.players)
    )
    return func.coalesce(club_left_next.scalar_subquery(), present_club.scalar_subquery()) == club_id


class Members:
    """The players who have ever belonged to a club, read once to answer for any player and day."""

    def __init__(self, tx: Reading, club_id: int) -> None:
        present = select(tables.players.c.id).where(tables.players.c.club_id == club_id)
        former = select(tables.former_clubs.c.player_id).where(tables.former_clubs.c.club_id == club_id)
        self.club_id = club_id
        self.ids = union(present, former)
        """A query for the ids of all of them."""
        self._present_ids = set(tx.db.scalars(present))
        self._histories = former_clubs(tx, tables.former_clubs.c.player_id.in_(self.ids))

    def has(self, player_id: int, day: date) -> bool:
        """Return whether the player belonged to the club on that day."""
        for former in self._histories.get(player_id, ()):
            if former.until > day:
                return former.club_id == self.club_id
        return player_id in self._present_ids

    def on(self, day: date) -> set[int]:
        """Return the ids of those who belonged to the club on that day."""
        return {player_id for player_id in (*self._present_ids, *self._histories) if self.has(player_id, day)}


def after_transfer(
    tx: Reading, history: Sequence[NewFormerClub], present: int | None, new: int | None, since: date
) -> list[NewFormerClub]:
    """Return the history as it is after a transfer from the club `present` to the club `new`. Nothing is stored.

    A transfer on the first day of the present membership replaces that membership, and so adds nothing. One before
    that day is refused, and so is a later one to the same club.
    """
    present_began = history[-1].until if history else None
    refuse_errors(check_date(since, tx.today, "club_since"))
    if present_began and since < present_began:
        early = fault(
            "transfer_too_early",
            "The present membership began on {day}. A transfer cannot come before that.",
            day=present_began,
        )
        raise InvalidError(early.at(field="club_since"))
    if since == present_began:
        return list(history)
    if new == present:
        raise InvalidError(fault("same_club", "A transfer needs another club than the present one.", field="club_id"))
    return [*history, NewFormerClub(club_id=present, until=since)]


def check_history(tx: Reading, history: Sequence[NewFormerClub]) -> Iterator[Fault]:
    """Yield the faults in a list of former clubs: an impossible date, an unknown club, or two transfers on one day."""
    for former in history:
        yield from check_date(former.until, tx.today, "former_clubs")
        for unknown in clubs.check_exists(tx, former.club_id):
            yield unknown.at(field="former_clubs")
    days = {former.until for former in history}
    if len(days) < len(history):
        yield fault("invalid_period", "Two memberships cannot end on the same day.", field="former_clubs")


def set_history(tx: Writing, player_id: int, history: Sequence[NewFormerClub]) -> None:
    """Replace a player's stored former clubs with these."""
    tx.db.execute(tables.former_clubs.delete().where(tables.former_clubs.c.player_id == player_id))
    for former in history:
        club_id = clubs.present_id(tx, former.club_id)
        tx.insert(tables.former_clubs, player_id=player_id, club_id=club_id, until=former.until)
