"""What has changed in a sheet since it was last imported: the rows that are edited, and the matches that have left.

A file *repeats* an earlier import if it has some of that import's matches, and at least half of those in its own
period, edited ones included. Only then can a row be an edit, and only of a match of the same day that has left the
file. So a rematch is never taken for one.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import date

from sqlalchemy import func, select

from app.db import tables as t
from app.formats.sheets.results import Result
from app.services.core.archive import Reading
from app.services.imports.comparing import claims
from app.services.imports.comparing.overlap import CommonForms, Key, Marks, Overlap, StoredForm, pairing

_WHOLE = 0.8
"""A file with this share of an import's matches is the same sheet, even where its first or last days are gone."""
_RECENT = 2000
m = t.matches.c

_LIKENESSES: tuple[Callable[[Key, Marks], object], ...] = (
    lambda key, marks: (key, marks.at, marks.round, marks.event),
    lambda key, marks: (pairing(key), key.length, marks.at, marks.round, marks.event),
    lambda key, _: key,
    lambda key, _: (pairing(key), key.length),
    lambda key, _: (pairing(key), key.winner),
    lambda key, marks: (key.day, key.winner, key.length, marks),
    lambda key, marks: (key.day, key.loser, key.length, marks),
)
"""What a row and a match must share, surest first: the pair with the length or the winner, or all but one name."""


@dataclass(frozen=True, slots=True)
class Changes:
    edited: dict[int, int]
    """The match that each edited row was."""
    missing: list[int]


def find(
    tx: Reading, found: Overlap, forms: CommonForms, period: tuple[date, date], *, has_faulty_rows: bool
) -> Changes:
    """A match that seems to have left may be one of the faulty rows, so then nothing is taken to have left."""
    edited = {row: form.match_id for row, form in found.differing.items()}
    gone: dict[int, StoredForm] = {}
    for left in () if has_faulty_rows else _left_from_repeated_imports(tx, found, forms, period):
        gone |= {form.match_id: form for form in left}
    present = [gone[match_id] for match_id in sorted(gone)]
    edited |= _pair_off(found.new, present + [was for each in gone for was in found.earlier.get(each, ())], forms)
    taken = set(edited.values())
    return Changes(edited, [form.match_id for form in present if form.import_id and form.match_id not in taken])


def _left_from_repeated_imports(
    tx: Reading, found: Overlap, forms: CommonForms, period: tuple[date, date]
) -> Iterator[list[StoredForm]]:
    if not found.used:
        return
    used, runs = sorted(found.used), claims.standing(tx)
    added = select(m.import_id, func.count()).where(m.import_id.in_(select(t.imports.c.id).where(~t.imports.c.undone)))
    sizes = dict(tx.db.execute(added.group_by(m.import_id)).all())
    most = 2 * (len(used) + len(found.new)) + 1000
    for import_id in filter(None, sizes.keys() | runs.keys()):
        own_runs = runs.get(import_id, [])
        repeated = found.added_by[import_id] + claims.count_within(own_runs, used)
        size = sizes.get(import_id, 0) + sum(last - first + 1 for first, last in own_runs)
        if repeated in (0, size):
            continue
        which = [claims.held_by(import_id), ~m.voided, *([m.played_on.between(*period)] if size > most else [])]
        left = [form for form in forms.of_matches(*which, limit=most) if form.match_id not in found.used]
        moved = _moved_days(left, found.new, forms)
        if repeated < _WHOLE * size:
            left = [form for form in left if form.key.day in moved or _has_been_within(period, form, found)]
        unmoved = [form for form in left if form.key.day not in moved]
        if len(unmoved) <= repeated or len(unmoved) <= repeated + 2 * len(_pair_off(found.new, unmoved, forms)):
            yield left


def _has_been_within(period: tuple[date, date], form: StoredForm, found: Overlap) -> bool:
    return any(period[0] <= each.key.day <= period[1] for each in [form, *found.earlier.get(form.match_id, ())])


def _evenings(results: Iterable[tuple[Key, Marks]]) -> dict[date, frozenset[object]]:
    """Each day's results, without their date."""
    by_day: dict[date, Counter[object]] = defaultdict(Counter)
    for (day, *match), marks in results:
        by_day[day][*match, marks.loser_score] += 1
    return {day: frozenset(counts.items()) for day, counts in by_day.items()}


def _moved_days(stored: list[StoredForm], rows: list[Result], forms: CommonForms) -> dict[date, date]:
    """The days whose matches stand in the file under another date, all of them and no others."""
    written = {results: day for day, results in _evenings(map(forms.of_row, rows)).items()} if stored else {}
    evenings = _evenings((form.key, form.marks) for form in stored)
    return {day: written[results] for day, results in evenings.items() if written.get(results, day) != day}


def redated_evenings(tx: Reading, found: Overlap, forms: CommonForms) -> dict[date, date]:
    """For a small file that repeats nothing: days of three matches or more that a recent import had on another date."""
    if found.used or len(found.new) > _RECENT:
        return {}
    recent = select(m.id).where(m.import_id.is_not(None), ~m.voided).order_by(m.id.desc()).limit(_RECENT)
    stored = list(forms.of_matches(m.id.in_(recent.correlate(None))))
    sizes = Counter(form.key.day for form in stored)
    return {was: now for was, now in _moved_days(stored, found.new, forms).items() if sizes[was] >= 3}


def _pair_off(rows: list[Result], gone: list[StoredForm], forms: CommonForms) -> dict[int, int]:
    paired: dict[int, int] = {}
    days = {form.key.day for form in gone}
    rows = [result for result in rows if result.day in days]
    for likeness in _LIKENESSES:
        taken, alike = set(paired.values()), defaultdict(list)
        for form in reversed(gone):
            if form.match_id not in taken:
                alike[likeness(form.key, form.marks)].append(form.match_id)
        for result in rows:
            choices = [] if result.row in paired else alike.get(likeness(*forms.of_row(result)), [])
            while choices and result.row not in paired:
                if (match_id := choices.pop()) not in taken:
                    taken.add(match_id)
                    paired[result.row] = match_id
    return paired
