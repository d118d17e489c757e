"""Opening balances, and what follows when a player's origin changes."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

from pydantic import Field
from sqlalchemy import ColumnElement, func, select

from app.db import bulk
from app.db import tables as t
from app.db.rows import PlayerRow
from app.faults import Fault, fault
from app.rules.result import check_date
from app.services import ledger
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Input, MatchCount, Rating
from app.services.ledger import END, start_of

m = t.matches.c


class Opening(Input):
    """A rating and a match count carried over from an earlier list."""

    rating: Rating
    matches: MatchCount
    date: Day
    last_played: Day | None = Field(default=None, description="The same as `date`, if left out.")


def opening_columns(opening: Opening | None) -> dict[str, Any]:
    return {
        "opening_rating": opening and opening.rating,
        "opening_matches": opening and opening.matches,
        "opening_date": opening and opening.date,
        "opening_last_played": opening and (opening.last_played or opening.date),
    }


def opening_of(row: PlayerRow) -> Opening | None:
    if row.opening_date is None or row.opening_rating is None or row.opening_matches is None:
        return None
    return Opening(
        rating=row.opening_rating,
        matches=row.opening_matches,
        date=row.opening_date,
        last_played=row.opening_last_played,
    )


def plays_in(ids: Sequence[int]) -> ColumnElement[bool]:
    return m.winner_id.in_(ids) | m.loser_id.in_(ids)


def first_played(tx: Reading, ids: Sequence[int]) -> date | None:
    earliest = select(func.min(m.played_on)).where(~m.voided)
    days = [tx.db.scalar(earliest.where(plays_in(some))) for some in bulk.batches(ids)]
    return min(filter(None, days), default=None)


def rerate(tx: Writing, ids: Sequence[int]) -> None:
    """Replay from these players' first match, after their origin or their identity has changed."""
    day = first_played(tx, ids)
    ledger.replay_from(tx, start_of(day) if day else END, touched=ids)


def check_opening(opening: Opening, today: date) -> Iterator[Fault]:
    yield from check_date(opening.date, today, "opening.date")
    if opening.last_played and opening.last_played > opening.date:
        yield fault(
            "invalid_opening",
            "The date last played cannot come after the date of the opening balance.",
            field="opening.last_played",
        )
    elif opening.last_played:
        yield from check_date(opening.last_played, date.max, "opening.last_played")


def check_opening_comes_first(tx: Reading, opening: Opening | None, ids: Sequence[int]) -> Iterator[Fault]:
    if opening and (day := first_played(tx, ids)) and day < opening.date:
        yield fault(
            "opening_conflict",
            "There is a match on {day}, before the opening balance of {opened}. Correct one of them first.",
            field="opening.date",
            day=day,
            opened=opening.date,
        )
