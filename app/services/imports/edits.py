"""What has changed in a sheet since it was last imported: the rows that are edited, and the matches that have left.

A file *repeats* an earlier import if it has some of that import's matches, and at least half of those in its own
period, edited ones included. Only then can a row be an edit, and only of a match of the same day that has left the
file. So a rematch is never taken for one.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date

from sqlalchemy import func, select

from app.db import tables as t
from app.formats.sheets.results import Result
from app.services.core.archive import Reading
from app.services.imports import claims
from app.services.imports.overlap import Form, Forms, Key, Marks, Overlap, pairing

_WHOLE = 0.8
"""A file with this share of an import's matches is the same sheet, even where its first or last days are gone."""
m = t.matches.c

_LIKENESSES: tuple[Callable[[Key, Marks], object], ...] = (
    lambda key, marks: (pairing(key), marks.at, marks.round, marks.event, key[1]),
    lambda key, marks: (pairing(key), marks.at, marks.round, marks.event),
    lambda key, _: key,
    lambda key, _: pairing(key),
    lambda key, marks: (key[0], key[1], key[3], marks),
    lambda key, marks: (key[0], key[2], key[3], marks),
)
"""What a row and a match must share, surest first. The last two are for one wrong name, and nothing else changed."""


@dataclass(frozen=True, slots=True)
class Changes:
    edited: dict[int, int]
    """The match that each edited row was."""
    missing: list[int]


def find(tx: Reading, found: Overlap, forms: Forms, period: tuple[date, date]) -> Changes:
    gone: dict[int, Form] = {}
    for left in _left_from_repeated_imports(tx, found, forms, period):
        gone |= {form.match_id: form for form in left}
    edited = _pair_off(found.new, sorted(gone.values()), forms)
    if len(found.stored) > 1:
        edited |= {row: form.match_id for row, form in found.differing.items()}
    return Changes(edited, sorted(gone.keys() - set(edited.values())))


def _left_from_repeated_imports(
    tx: Reading, found: Overlap, forms: Forms, period: tuple[date, date]
) -> Iterator[list[Form]]:
    if not found.used:
        return
    used, runs = sorted(found.used), claims.standing(tx)
    added = select(m.import_id, func.count()).where(m.import_id.in_(select(t.imports.c.id).where(~t.imports.c.undone)))
    sizes = dict(tx.db.execute(added.group_by(m.import_id)).all())
    for import_id in filter(None, sizes.keys() | runs.keys()):
        own_runs = runs.get(import_id, [])
        repeated = found.added_by[import_id] + claims.count_within(own_runs, used)
        size = sizes.get(import_id, 0) + sum(last - first + 1 for first, last in own_runs)
        if repeated in (0, size):
            continue
        which = [claims.held_by(import_id), ~m.voided, m.import_id.is_not(None)]
        which += [m.played_on.between(*period)] if repeated < _WHOLE * size else []
        held = forms.of_matches(*which, limit=2 * (repeated + len(found.new)) + 1)
        left = [form for form in held if form.match_id not in found.used]
        if len(left) <= repeated or len(left) <= repeated + 2 * len(_pair_off(found.new, left, forms)):
            yield left


def _pair_off(rows: list[Result], gone: list[Form], forms: Forms) -> dict[int, int]:
    paired: dict[int, int] = {}
    days = {form.key[0] for form in gone}
    rows = [result for result in rows if result.day in days]
    for likeness in _LIKENESSES:
        taken, alike = set(paired.values()), defaultdict(list)
        for form in reversed(gone):
            if form.match_id not in taken:
                alike[likeness(form.key, form.marks)].append(form.match_id)
        for result in rows:
            if result.row not in paired and (choices := alike.get(likeness(*forms.of_row(result)))):
                paired[result.row] = choices.pop()
    return paired
