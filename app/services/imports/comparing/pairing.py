"""Pair the rows that equal no stored match with the matches that no row equals, by their day and players.

A file *repeats* an earlier import if it has any of that import's matches, edited or not. It may then be a new version
of that sheet, and the import's other matches have left it.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date

from sqlalchemy import intersect, select

from app.db import bulk
from app.db import tables as t
from app.formats.sheets.results import Result
from app.services.core.archive import Reading
from app.services.imports.comparing import claims
from app.services.imports.comparing.overlap import CommonForms, Key, Marks, Overlap, StoredForm, pairing
from app.services.imports.storing.results import in_entry_order
from app.services.players import plays_in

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
_PROBES = 3
"""How many of an evening's results are looked up, to find the days that it can be."""


@dataclass(slots=True)
class Changes:
    edited: dict[int, int] = field(default_factory=dict)
    """The match that each edited row was."""
    of_faulty_rows: set[int] = field(default_factory=set)
    """Matches whose rows are still in the file, but are left out."""
    missing: dict[int, bool] = field(default_factory=dict)
    """Each match that has left the file, and whether `on_missing=void` answers for it."""
    redated: list[dict[int, StoredForm]] = field(default_factory=list)
    """For each day that is a stored evening under another date, the match of each row."""


def find(
    tx: Reading,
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
    changes.redated = list(_redated(tx, new_days, forms, held | gone | {*changes.edited.values()}))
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


def _redated(
    tx: Reading, new_days: list[list[Result]], forms: CommonForms, taken: set[int]
) -> Iterator[dict[int, StoredForm]]:
    """A day's rows must be all that its players played on a stored day, in that order. Less may be equal by chance."""
    for rows in new_days:
        if not (all(all(forms.of_row(row)[0]) for row in rows) and _is_distinctive(rows)):
            continue
        keys = list({forms.of_row(row)[0] for row in rows})
        each_on = [select(m.played_on).where(m.winner_id == x.winner, m.loser_id == x.loser) for x in keys[:_PROBES]]
        players = list({player for key in keys for player in (key.winner, key.loser)})
        if not (days := tx.db.scalars(intersect(*each_on, each_on[0])).all()):
            continue
        by_day = defaultdict(list)
        for form in forms.of_matches(m.played_on.in_(days), plays_in(players), ~m.voided):
            by_day[form.key.day].append(form)
        in_turn = in_entry_order(rows)
        results = [(key[1:], marks.loser_score) for key, marks in map(forms.of_row, in_turn)]
        for stored in by_day.values():
            ids = [form.match_id for form in stored]
            if [(form.key[1:], form.marks.loser_score) for form in stored] == results and taken.isdisjoint(ids):
                taken.update(ids)
                yield {row.row: form for row, form in zip(in_turn, stored, strict=True)}
                break


def _is_distinctive(rows: list[Result]) -> bool:
    """Three different results, where a score counts as one more."""
    results = {(row.winner, row.loser, row.details.length, row.details.loser_score) for row in rows}
    return len(results) + sum(score is not None for *_, score in results) >= 3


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
