"""Rate a day's matches in the order of their rows, also where some were stored by an earlier version of the sheet."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from typing import TypeVar

from sqlalchemy import select

from app.db import tables
from app.db.rows import MatchRow
from app.services import matches
from app.services.core.archive import Reading, Writing
from app.services.ledger import ORDER, counts
from app.services.matches import Change, Plan

H = TypeVar("H", bound=Hashable)


def careers(results: Iterable[tuple[H, H, int]]) -> dict[H, list[tuple[H, H, int]]]:
    """Each player's results in turn. Two orders with equal careers give equal ratings."""
    found = defaultdict(list)
    for result in results:
        found[result[0]].append(result)
        found[result[1]].append(result)
    return found


def _careers(matches: Iterable[MatchRow]) -> dict[int, list[tuple[int, int, int]]]:
    return careers((each.winner_id, each.loser_id, each.length) for each in matches if counts(each))


@dataclass(frozen=True, slots=True)
class DayOrder:
    """A day's matches without a time, as they stand and as its sheet has them."""

    present: list[MatchRow]
    wanted: list[MatchRow]
    swaps_stored: bool
    """False where new rows only come in between the stored ones."""


def compared(tx: Reading, day: date, in_sheet: list[int], new: Collection[int]) -> DayOrder | None:
    """None if the order moves no rating. The day's matches that the sheet lacks keep their places."""
    query = (
        select(tables.matches)
        .where(tables.matches.c.played_on == day, tables.matches.c.played_second <= tables.NO_TIME)
        .order_by(*ORDER)
    )
    by_id = {row.id: MatchRow.of(row) for row in tx.db.execute(query)}
    own = dict.fromkeys(each for each in in_sheet if each in by_id)
    ours, theirs = _careers(by_id[x] for x in by_id if x in own), _careers(by_id[x] for x in own)
    if ours == theirs:
        return None
    in_turn = iter(own)
    stored = _careers(by_id[x] for x in by_id if x in own and x not in new)
    swaps = not all(_is_within(career, theirs[player]) for player, career in stored.items())
    return DayOrder(list(by_id.values()), [by_id[next(in_turn) if x in own else x] for x in by_id], swaps)


def _is_within(part: list[H], whole: list[H]) -> bool:
    rest = iter(whole)
    return all(each in rest for each in part)


def seconds_of(order: DayOrder) -> dict[int, int]:
    """They all lie below that of a match which is entered later."""
    return {each.id: tables.NO_TIME - len(order.wanted) + n for n, each in enumerate(order.wanted)}


def place(tx: Writing, seconds: Mapping[int, int]) -> int:
    """Give matches without a time their turn in their day. Return how many matches were rated again."""
    untimed = [MatchRow.of(x) for x in matches.stored_among(tx, seconds).values() if x.played_second <= tables.NO_TIME]
    changes = [Change(each, replace(each, played_second=seconds[each.id]), is_logged=False) for each in untimed]
    moved = sum(each.moves_ratings for each in changes)
    return matches.apply_plan(tx, Plan(changes, "import")) + moved
