"""Which club a player belonged to on any day."""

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

_FORMER = (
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
    club_id: int | None
    club: str | None
    until: date


def former_clubs(tx: Reading, *which: ColumnElement[bool]) -> dict[int, list[FormerClub]]:
    """By player, oldest first. A transfer within one club, as a merge can leave, is passed over."""
    found: dict[int, list[FormerClub]] = defaultdict(list)
    for player_id, present, club_id, club, until in tx.db.execute(_FORMER.where(*which)):
        own = found[player_id]
        if club_id != (own[0].club_id if own else present):
            own.insert(0, FormerClub(club_id, club, until))
    return found


def former_clubs_on(tx: Reading, day: date) -> dict[int, FormerClub]:
    """For the players who have changed club since `day`."""
    moved = former_clubs(tx, tables.former_clubs.c.until > day) if day < tx.today else {}
    return {player_id: own[0] for player_id, own in moved.items() if own}


def was_member(player_id: ColumnElement[int], club_id: int, day: ColumnElement[date]) -> ColumnElement[bool]:
    """For a query whose rows each have a player and a day."""
    then = (
        select(func.coalesce(tables.former_clubs.c.club_id, 0))
        .where(tables.former_clubs.c.player_id == player_id, tables.former_clubs.c.until > day)
        .order_by(tables.former_clubs.c.until)
        .limit(1)
    )
    present = select(tables.players.c.club_id).where(tables.players.c.id == player_id)
    clubs_of = then.correlate_except(tables.former_clubs), present.correlate_except(tables.players)
    return func.coalesce(*(each.scalar_subquery() for each in clubs_of)) == club_id


class Members:
    """Those who have ever belonged to a club."""

    def __init__(self, tx: Reading, club_id: int) -> None:
        self.club_id = club_id
        self.ids = union(
            select(tables.players.c.id).where(tables.players.c.club_id == club_id),
            select(tables.former_clubs.c.player_id).where(tables.former_clubs.c.club_id == club_id),
        )
        """A query."""
        self._present = set(tx.db.scalars(select(tables.players.c.id).where(tables.players.c.club_id == club_id)))
        self._former = former_clubs(tx, tables.former_clubs.c.player_id.in_(self.ids))

    def has(self, player_id: int, day: date) -> bool:
        then = next((each for each in self._former.get(player_id, ()) if each.until > day), None)
        return then.club_id == self.club_id if then else player_id in self._present


def after_transfer(
    tx: Reading, history: Sequence[NewFormerClub], present: int | None, new: int | None, since: date
) -> list[NewFormerClub]:
    """A transfer on the first day of the present membership takes its place."""
    began = history[-1].until if history else None
    refuse_errors(check_date(since, tx.today, "club_since"))
    if began and since < began:
        early = fault(
            "transfer_too_early",
            "The present membership began on {day}. A transfer cannot come before that.",
            day=began,
        )
        raise InvalidError(early.at(field="club_since"))
    if since == began:
        return list(history)
    if new == present:
        raise InvalidError(fault("same_club", "A transfer needs another club than the present one.", field="club_id"))
    return [*history, NewFormerClub(club_id=present, until=since)]


def check_history(tx: Reading, history: Sequence[NewFormerClub]) -> Iterator[Fault]:
    for each in history:
        yield from check_date(each.until, tx.today, "former_clubs")
        yield from (found.at(field="former_clubs") for found in clubs.check_exists(tx, each.club_id))
    if len({each.until for each in history}) < len(history):
        yield fault("invalid_period", "Two memberships cannot end on the same day.", field="former_clubs")


def set_history(tx: Writing, player_id: int, history: Sequence[NewFormerClub]) -> None:
    tx.db.execute(tables.former_clubs.delete().where(tables.former_clubs.c.player_id == player_id))
    for each in history:
        tx.insert(
            tables.former_clubs, player_id=player_id, club_id=clubs.present_id(tx, each.club_id), until=each.until
        )
