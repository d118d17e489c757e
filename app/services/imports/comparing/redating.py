"""Find the days of a file that may be stored evenings under another date.

A day's rows must be all that its players played on a stored day, in that order. Less may be equal by chance. One row
may differ from an evening of the user's latest import, since that is the file that a correction follows.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from typing import NamedTuple

from sqlalchemy import func, intersect, select

from app.db import tables as t
from app.formats.sheets.results import Result
from app.services.core.archive import Reading, Writing
from app.services.imports.comparing.overlap import CommonForms, Key, Marks, StoredForm
from app.services.imports.storing.results import in_entry_order
from app.services.players import plays_in

m, i = t.matches.c, t.imports.c
_PROBES = 3
"""How many of an evening's results are looked up, to find the days that it can be."""
_EQUAL, _BUT_ONE = 3, 5
"""How many different results the two must share, where a score counts as one more."""
_SHORT_FILE = 500


class Evening(NamedTuple):
    matches: dict[int, StoredForm]
    """The match of each row."""
    lacking: list[int]
    """Its matches that have no row."""


class _Outline(NamedTuple):
    winner: int
    loser: int
    length: int
    score: int | None

    @classmethod
    def of(cls, key: Key, marks: Marks) -> "_Outline":
        return cls(key.winner, key.loser, key.length, marks.loser_score)


def _weight(results: Iterable[_Outline]) -> int:
    return sum(1 + (each.score is not None) for each in set(results))


def _by_day(stored: Iterable[StoredForm]) -> list[list[StoredForm]]:
    days: dict[date, list[StoredForm]] = defaultdict(list)
    for form in stored:
        days[form.key.day].append(form)
    return list(days.values())


def _latest_import(tx: Writing, forms: CommonForms) -> list[list[StoredForm]]:
    own = select(func.max(i.id)).where(~i.undone, i.id != tx.import_id, i.reporter_id.is_not_distinct_from(tx.actor.id))
    stored = list(forms.of_matches(m.import_id == own.scalar_subquery(), ~m.voided, limit=_SHORT_FILE))
    return _by_day(stored) if len(stored) < _SHORT_FILE else []


def _with_these_results(tx: Reading, forms: CommonForms, results: list[_Outline]) -> list[list[StoredForm]]:
    probes = list(set(results))[:_PROBES]
    each_on = [select(m.played_on).where(m.winner_id == x.winner, m.loser_id == x.loser) for x in probes]
    if not (days := tx.db.scalars(intersect(*each_on, each_on[0])).all()):
        return []
    players = list({player for each in results for player in each[:2]})
    return _by_day(forms.of_matches(m.played_on.in_(days), plays_in(players), ~m.voided))


def _but_for_one(rows: list[Result], ours: list[_Outline], stored: list[StoredForm]) -> Evening | None:
    """If at most one row is changed, added or removed."""
    if abs(len(ours) - len(stored)) > 1:
        return None
    theirs = [_Outline.of(form.key, form.marks) for form in stored]
    shortest = min(len(ours), len(theirs))
    at = next((n for n in range(shortest) if ours[n] != theirs[n]), shortest)
    our_rest, their_rest = at + (len(ours) >= len(theirs)), at + (len(theirs) >= len(ours))
    if ours[our_rest:] != theirs[their_rest:] or _weight(ours[:at] + ours[our_rest:]) < _BUT_ONE:
        return None
    end = our_rest if our_rest == their_rest else at
    paired = zip(rows[:end] + rows[our_rest:], stored[:end] + stored[their_rest:], strict=True)
    return Evening({row.row: form for row, form in paired}, [form.match_id for form in stored[end:their_rest]])


def find(tx: Writing, new_days: list[list[Result]], forms: CommonForms, taken: set[int]) -> Iterator[Evening]:
    latest = _latest_import(tx, forms) if 0 < len(new_days) < _SHORT_FILE else []
    for rows in map(in_entry_order, new_days):
        if not (latest or all(all(forms.of_row(row)[0]) for row in rows)):
            continue
        results, found = [_Outline.of(*forms.of_row(row)) for row in rows], []
        if all(each.winner and each.loser for each in results) and _weight(results) >= _EQUAL:
            found = [
                Evening({row.row: form for row, form in zip(rows, stored, strict=True)}, [])
                for stored in _with_these_results(tx, forms, results)
                if [_Outline.of(form.key, form.marks) for form in stored] == results
            ]
        for evening in [*found, *filter(None, (_but_for_one(rows, results, stored) for stored in latest))]:
            if taken.isdisjoint(ids := [*(form.match_id for form in evening.matches.values()), *evening.lacking]):
                taken.update(ids)
                yield evening
                break
