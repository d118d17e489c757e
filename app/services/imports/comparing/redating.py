"""Find the days of a sheet that may be stored evenings under another date. It reads no database.

A day whose rows are all new may repeat three kinds of evening:

- all that the club has imported for a day, however little that is;
- all that the rows' players played on a day, in that order, if that is too much to be equal by chance;
- a day of the user's latest import but for one row, since that is the file which a correction follows.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from app.services.matches import Outline, Pile, pair_up

_ENOUGH_FROM_ANYONE, _ENOUGH_BESIDE_AN_EDIT = 3, 5
"""How many different results the two must share, where a score counts as one more."""

Results = dict[int, Outline]
"""A day's rows by their numbers, or its matches by their ids, in the order of entry."""


class StoredEvenings(NamedTuple):
    imported: Sequence[Results]
    """Each is all that the club has imported for a day, in one file or in all."""
    by_day: Mapping[date, Results]
    """Anyone's matches."""
    of_latest_import: Sequence[Results]


class Evening(NamedTuple):
    """A stored evening that some rows repeat."""

    day: date
    matches: dict[int, int]
    """The match of each row."""
    lacking: list[int]
    """Its matches that have no row."""


def _result_of(outline: Outline) -> Outline:
    """Return only who won, the length and the score."""
    return Outline(date.min, outline.winner, outline.loser, outline.length, None, outline.loser_score, *[None] * 5)


def _signature(results: Results) -> tuple[object, ...]:
    return tuple(sorted((each.winner, each.loser, each.length) for each in results.values()))


def _winners_and_losers(results: Results) -> list[tuple[int, int]]:
    return [(each.winner, each.loser) for each in results.values()]


def _weight(results: Iterable[Outline]) -> int:
    return sum(1 if each.loser_score is None else 2 for each in set(map(_result_of, results)))


def _day_of(results: Results) -> date:
    return next(iter(results.values())).day


def _as_a_whole(rows: Results, stored: Results) -> Evening | None:
    """Return the evening if it has just these results, in any order."""
    if len(rows) != len(stored):
        return None
    pile = Pile([(match_id, _result_of(each)) for match_id, each in stored.items()], set())
    paired = pair_up({row: [_result_of(each)] for row, each in rows.items()}, pile)
    return Evening(_day_of(stored), paired, []) if len(paired) == len(rows) else None


def _but_for_one_row(rows: Results, stored: Results) -> Evening | None:
    """Return the evening if at most one row is changed, added or removed."""
    if abs(len(rows) - len(stored)) > 1:
        return None
    ours, theirs = ([_result_of(each) for each in results.values()] for results in (rows, stored))
    shortest = min(len(ours), len(theirs))
    at = next((n for n in range(shortest) if ours[n] != theirs[n]), shortest)
    our_rest = at + 1 if len(ours) >= len(theirs) else at
    their_rest = at + 1 if len(theirs) >= len(ours) else at
    if ours[our_rest:] != theirs[their_rest:] or _weight(ours[:at] + ours[our_rest:]) < _ENOUGH_BESIDE_AN_EDIT:
        return None
    numbers, match_ids = list(rows), list(stored)
    end = our_rest if our_rest == their_rest else at  # A changed row is paired too.
    paired = zip(numbers[:end] + numbers[our_rest:], match_ids[:end] + match_ids[their_rest:], strict=True)
    return Evening(_day_of(stored), dict(paired), match_ids[end:their_rest])


def find(new_days: Iterable[Results], stored: StoredEvenings, accounted_for: set[int]) -> Iterator[Evening]:
    """Yield the evening that each day repeats, if any. The matches `accounted_for` are in none."""
    taken = set(accounted_for)
    imported: dict[object, list[Results]] = defaultdict(list)
    for results in stored.imported:
        if taken.isdisjoint(results):
            imported[_signature(results)].append(results)
    days_with: dict[tuple[int, int], set[date]] = defaultdict(set)
    for day, results in stored.by_day.items():
        for each in results.values():
            days_with[each.winner, each.loser].add(day)

    def possible(rows: Results) -> Iterator[Evening | None]:
        for results in reversed(imported[_signature(rows)]):
            if taken.isdisjoint(results):
                yield _as_a_whole(rows, results)
        if _weight(rows.values()) >= _ENOUGH_FROM_ANYONE:
            playing = {player for each in rows.values() for player in each.players}
            for day in sorted(set.intersection(*(days_with[each.winner, each.loser] for each in rows.values()))):
                theirs = {key: each for key, each in stored.by_day[day].items() if each.players & playing}
                if _winners_and_losers(theirs) == _winners_and_losers(rows):
                    yield _as_a_whole(rows, theirs)
        for results in stored.of_latest_import:
            yield _but_for_one_row(rows, results)

    for rows in new_days:
        for evening in filter(None, possible(rows)):
            match_ids = [*evening.matches.values(), *evening.lacking]
            if evening.day != _day_of(rows) and taken.isdisjoint(match_ids):
                taken.update(match_ids)
                yield evening
                break
