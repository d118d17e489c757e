"""Pair the rows that equal no stored match with the matches that no row equals, by their day and players.

A file *repeats* an earlier import if it has any of that import's matches, edited or not. It may then be a new version
of that sheet, and the import's other matches have left it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date

from sqlalchemy import select

from app.db import bulk
from app.db import tables as t
from app.formats.sheets.results import Result
from app.services.core.archive import Reading, Writing
from app.services.imports.comparing import claims, redating
from app.services.imports.comparing.overlap import CommonForms, Key, Marks, Overlap, StoredForm, pairing
from app.services.imports.comparing.redating import Evening

m = t.matches.c
FaultyRow = tuple[date | None, frozenset[int]]
"""Its day and its players, as far as they could be read."""
Likeness = Callable[[Key, Marks], object]
_SAME_PLAYERS: tuple[Likeness, ...] = (
    lambda key, marks: (key, marks.at, marks.round, marks.event),
    lambda key, marks: (pairing(key), key.length, marks.at, marks.round, marks.event),
    lambda key, marks: (key, marks.loser_score),
    lambda key, _: key,
    lambda key, _: (pairing(key), key.length),
    lambda key, _: (pairing(key), key.winner),
    lambda key, _: pairing(key),
)
"""What a row and a match share, surest first."""
_ONE_NAME_CHANGED: tuple[Likeness, ...] = (
    lambda key, marks: (key.day, key.winner, key.length, marks),
    lambda key, marks: (key.day, key.loser, key.length, marks),
)
_ANOTHER_DAY: tuple[Likeness, ...] = (lambda key, marks: (key[1:], marks),)


@dataclass(slots=True)
class Changes:
    edited: dict[int, int] = field(default_factory=dict)
    """The match that each edited row was."""
    of_faulty_rows: set[int] = field(default_factory=set)
    """Matches whose rows are still in the file, but are left out."""
    missing: dict[int, bool] = field(default_factory=dict)
    """Each match that has left the file, and whether `on_missing=void` answers for it."""
    redated: list[Evening] = field(default_factory=list)


def find(
    tx: Writing,
    found: Overlap,
    forms: CommonForms,
    days: Mapping[date, list[Result]],
    faulty: Counter[FaultyRow],
    kept: Iterable[set[int]],
) -> Changes:
    """`kept` has the matches that each earlier file lacked. A new version of such a file may lack them too."""
    changes = Changes({row: form.match_id for row, form in found.differing.items()})
    earlier = [form for key, each in found.earlier.items() if key not in found.used for form in each]
    free = sorted([*found.left_over, *earlier], key=lambda form: (form.import_id is None, form.match_id))
    changes.of_faulty_rows = _of_faulty_rows(free, faulty)
    free = [form for form in free if form.match_id not in changes.of_faulty_rows]
    changes.edited |= _pair_off(found.new, free, forms, _SAME_PLAYERS)

    held = found.used | changes.of_faulty_rows | {*changes.edited.values()}
    gone = (
        _held_by_repeated_imports(tx, held, found.added_by | {x.import_id for x in free if x.match_id in held}) - held
    )
    for candidates, likenesses in ((free, _ONE_NAME_CHANGED), (earlier, _ANOTHER_DAY)):
        rows = [each for each in found.new if each.row not in changes.edited]
        changes.edited |= _pair_off(rows, [x for x in candidates if x.match_id in gone], forms, likenesses)
        gone.difference_update(changes.edited.values())
    new = {each.row for each in found.new} - changes.edited.keys()
    new_days = [rows for rows in days.values() if all(each.row in new for each in rows)]
    changes.redated = list(redating.find(tx, new_days, forms, held | gone | {*changes.edited.values()}))
    for answered in kept if gone else ():
        gone -= answered if answered.isdisjoint(held) else set()
    changes.missing = dict(_missing(tx, gone, found, (min(days), max(days)), faulty))
    return changes


def _of_faulty_rows(free: list[StoredForm], faulty: Counter[FaultyRow]) -> set[int]:
    wanted, taken = faulty.copy(), set()
    for form in free if wanted else ():
        if form.match_id not in taken and wanted[pairing(form.key)]:
            wanted[pairing(form.key)] -= 1
            taken.add(form.match_id)
    return taken


def _held_by_repeated_imports(tx: Reading, held: set[int], added_by: set[int | None]) -> set[int]:
    if not held:
        return set()
    in_order = sorted(held)
    repeated = {key: runs for key, runs in claims.standing(tx).items() if claims.count_within(runs, in_order)}
    imports = claims.STANDING_IMPORTS.where(t.imports.c.id.in_([*repeated, *filter(None, added_by)]))
    added = bulk.plain_rows(tx.db, select(m.id).where(m.import_id.in_(imports)))
    return claims.ids_in({run for runs in repeated.values() for run in runs}).union(row[0] for row in added)


def _missing(
    tx: Reading,
    gone: set[int],
    found: Overlap,
    period: tuple[date, date],
    faulty: Counter[FaultyRow],
) -> Iterator[tuple[int, bool]]:
    """One that was typed, lies outside the file's period, or may be a faulty row is voided only by its id."""
    for some in bulk.batches(sorted(gone)):
        query = select(m.id, m.played_on, m.import_id, m.winner_id, m.loser_id).where(m.id.in_(some), ~m.voided)
        for match_id, day, import_id, *sides in bulk.plain_rows(tx.db, query.order_by(m.id)):
            days = [day, *(form.key.day for form in found.earlier.get(match_id, ()))]
            parts = [frozenset(x) for x in ((), sides[:1], sides[1:], sides)] if faulty else []
            may_be_faulty = any((x, y) in faulty for x in (*days, None) for y in parts if not (x and len(y) == 2))
            yield match_id, bool(import_id) and any(period[0] <= x <= period[1] for x in days) and not may_be_faulty


def _pair_off(
    rows: list[Result], stored: list[StoredForm], forms: CommonForms, likenesses: Iterable[Likeness]
) -> dict[int, int]:
    paired: dict[int, int] = {}
    for likeness in likenesses if stored else ():
        taken, alike = set(paired.values()), defaultdict(list)
        for form in reversed(stored):
            if form.match_id not in taken:
                alike[likeness(form.key, form.marks)].append(form.match_id)
        for result in (rows := [each for each in rows if each.row not in paired]):
            choices = alike.get(likeness(*forms.of_row(result)), [])
            while choices and result.row not in paired:
                if (match_id := choices.pop()) not in taken:
                    taken.add(match_id)
                    paired[result.row] = match_id
    return paired
