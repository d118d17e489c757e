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

from app.faults import Choice, Fault, phrase, question
from app.services.matches import Outline, Pile, pair_up

_LEAST_RESULTS_FOR_ANYONES_EVENING = 3
"""How many different results a day needs, to be compared with what others have entered. A score counts as one more.

The matches of others have no sent version from this club, so only their number can tell them from chance. Of the 141
real days in the shared club-log.csv, which has no scores, none is asked about by chance at 3, and one at 2.
"""
_LEAST_RESULTS_BESIDE_AN_EDIT = 5
"""How many different results must agree, where one more row differs. A score counts as one more.

A row with another date is not as last sent, so its sent version cannot find it. With all earlier days of club-log.csv
taken as the latest import, none of its 141 days is asked about by chance at 5 or at 4, two are at 3, and 18 at 2.
So 5 leaves one step of margin.
"""

DayResults = dict[int, Outline]
"""A day's rows by their numbers, or its matches by their ids, in the order of entry."""


class StoredEvenings(NamedTuple):
    """The stored evenings that a sheet's days are compared with, of each of the three kinds."""

    imported: Sequence[DayResults]
    """Each is all that the club has imported for a day, in one file or in all."""
    by_day: Mapping[date, DayResults]
    """Anyone's matches."""
    of_latest_import: Sequence[DayResults]


class RepeatedEvening(NamedTuple):
    """A stored evening that some rows repeat."""

    day: date
    matches: dict[int, int]
    """The match of each row."""
    without_a_row: list[int]
    """Its matches that no row repeats."""


def find(new_days: Iterable[DayResults], stored: StoredEvenings, accounted_for: set[int]) -> Iterator[RepeatedEvening]:
    """Yield the stored evening that each new day repeats under another date, if any.

    No match is in two evenings, and the matches `accounted_for` are in none.
    """
    taken = set(accounted_for)
    imported_by_signature = defaultdict(list)
    for results in stored.imported:
        if taken.isdisjoint(results):
            imported_by_signature[_signature(results)].append(results)
    days_by_win = _days_by_win(stored.by_day)

    def evenings_like(rows: DayResults) -> Iterator[RepeatedEvening | None]:
        """Yield the outcome of comparing the rows with each evening that they may repeat, the surest first."""
        for results in reversed(imported_by_signature[_signature(rows)]):
            if taken.isdisjoint(results):
                yield _pair_all_rows(rows, results)
        if _count_evidence(rows.values()) >= _LEAST_RESULTS_FOR_ANYONES_EVENING:
            for results in _played_in_the_same_order(rows, stored.by_day, days_by_win):
                yield _pair_all_rows(rows, results)
        for results in stored.of_latest_import:
            yield _pair_all_rows_but_one(rows, results)

    for rows in new_days:
        for evening in filter(None, evenings_like(rows)):
            match_ids = [*evening.matches.values(), *evening.without_a_row]
            if evening.day != _day_of(rows) and taken.isdisjoint(match_ids):
                taken.update(match_ids)
                yield evening
                break


def evening_question(first_row: int, now: date, was: date, *, may_move: bool, is_answered: bool) -> Fault:
    """Return the question `same_evening`: whether the rows dated `now` are the stored matches dated `was`."""
    asked = question("same_evening", "The rows of {now} repeat the stored matches of {was}.", now=now, was=was)
    choices = []
    if may_move:
        label = phrase("The date was wrong: move the stored matches to {day}", day=now)
        choices.append(Choice(label, "edit", f"{first_row}=correct"))
    choices.append(Choice(phrase("They are stored already: leave the rows out"), "edit", f"{first_row}=keep"))
    return asked.at(row=first_row).offering(*choices, accept=phrase("It is another evening"), is_answered=is_answered)


def _days_by_win(by_day: Mapping[date, DayResults]) -> dict[tuple[int, int], set[date]]:
    """Return the days on which each winner beat each loser. Any other two players give an empty set."""
    days = defaultdict(set)
    for day, results in by_day.items():
        for win in _wins(results):
            days[win].add(day)
    return days


def _played_in_the_same_order(
    rows: DayResults, by_day: Mapping[date, DayResults], days_by_win: Mapping[tuple[int, int], set[date]]
) -> Iterator[DayResults]:
    """Yield all that the rows' players played on a stored day, for each day on which that is the rows' wins in turn."""
    wins = _wins(rows)
    playing = {player for win in wins for player in win}
    days_with_every_win = set.intersection(*(days_by_win[win] for win in wins))
    for day in sorted(days_with_every_win):
        their_matches = {match_id: match for match_id, match in by_day[day].items() if match.players & playing}
        if _wins(their_matches) == wins:
            yield their_matches


def _pair_all_rows(rows: DayResults, stored: DayResults) -> RepeatedEvening | None:
    """Return the stored evening with each row's match, if it has just the rows' results, in any order."""
    if len(rows) != len(stored):
        return None
    pile = Pile([(match_id, _bare_result(match)) for match_id, match in stored.items()], set())
    paired = pair_up({number: [_bare_result(row)] for number, row in rows.items()}, pile)
    if len(paired) != len(rows):
        return None
    return RepeatedEvening(_day_of(stored), paired, [])


def _pair_all_rows_but_one(rows: DayResults, stored: DayResults) -> RepeatedEvening | None:
    """Return the stored evening with each row's match, if at most one row is changed, added or removed.

    The other rows must stand in the same order, and be too many to agree by chance.
    """
    if abs(len(rows) - len(stored)) > 1:
        return None
    in_sheet = [_bare_result(row) for row in rows.values()]
    in_archive = [_bare_result(match) for match in stored.values()]
    odd_one = _count_equal_at_start(in_sheet, in_archive)
    is_added = len(rows) > len(stored)
    is_removed = len(rows) < len(stored)
    if not is_removed:
        del in_sheet[odd_one : odd_one + 1]
    if not is_added:
        del in_archive[odd_one : odd_one + 1]
    if in_sheet != in_archive or _count_evidence(in_sheet) < _LEAST_RESULTS_BESIDE_AN_EDIT:
        return None

    numbers = list(rows)
    match_ids = list(stored)
    without_a_row = []
    if is_added:  # A row that is only changed stays, and is paired with its match.
        del numbers[odd_one]
    if is_removed:
        without_a_row.append(match_ids.pop(odd_one))
    return RepeatedEvening(_day_of(stored), dict(zip(numbers, match_ids, strict=True)), without_a_row)


def _count_equal_at_start(one: Sequence[Outline], other: Sequence[Outline]) -> int:
    """Count the results that two lists have in common before their first difference."""
    shortest = min(len(one), len(other))
    return next((index for index in range(shortest) if one[index] != other[index]), shortest)


def _count_evidence(results: Iterable[Outline]) -> int:
    """Count the different results, and each of them once more if it has a score."""
    different = {_bare_result(result) for result in results}
    with_a_score = [result for result in different if result.loser_score is not None]
    return len(different) + len(with_a_score)


def _bare_result(outline: Outline) -> Outline:
    """Return an outline with only the winner, the loser, the length and the score."""
    return Outline(
        day=date.min,
        winner=outline.winner,
        loser=outline.loser,
        length=outline.length,
        at=None,
        loser_score=outline.loser_score,
        event=None,
        event_class=None,
        stage=None,
        round=None,
        manner=None,
    )


def _signature(results: DayResults) -> tuple[object, ...]:
    """Return a key that is equal for days with the same winners, losers and lengths, in any order."""
    return tuple(sorted((result.winner, result.loser, result.length) for result in results.values()))


def _wins(results: DayResults) -> list[tuple[int, int]]:
    """Return the winner and the loser of each result, in order."""
    return [(result.winner, result.loser) for result in results.values()]


def _day_of(results: DayResults) -> date:
    """Return the date that the results share."""
    return next(iter(results.values())).day
