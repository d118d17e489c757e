"""Which rows of a file are stored already.

Equal content never proves a duplicate, so each stored match accounts for one row at most. A row equals a match with
the same day, winner, loser and length, unless both give a time, a score, a round, an event, a class or a stage
and these differ. An anonymised player's old name is unknown, so any new name may stand for it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, time
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, false, select

from app.db import bulk
from app.db import tables as t
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.results import Details, Result
from app.names import label_key
from app.rules.facts import FACTS, FURTHER_LABELS, public_name
from app.rules.result import Outcome
from app.services import events, matches
from app.services.core.archive import Reading, Writing
from app.services.events import Event
from app.services.imports.comparing import claims
from app.services.ledger import second_of, time_of
from app.services.players import KnownPlayer
from app.tournament.rounds import read_round


class Key(NamedTuple):
    """What a row and its match must share. A player who is new or anonymised is 0."""

    day: date
    winner: int
    loser: int
    length: int


class Marks(NamedTuple):
    """What else a row or a match says, with None where it is silent. The first six tell matches apart."""

    at: time | None
    loser_score: int | None
    round: object
    event: str | None
    event_class: str | None
    stage: str | None
    winner_score: int | None
    outcome: str
    rated: bool
    voided: bool
    further_labels: tuple[object, ...]

    @property
    def identifying(self) -> frozenset[int]:
        """Which of the first six are given."""
        return frozenset(place for place in range(6) if self[place] is not None)


class StoredForm(NamedTuple):
    """A stored match as it is, or as it once was."""

    match_id: int
    key: Key
    marks: Marks
    import_id: int | None = None
    event_id: int | None = None
    second: int = t.NO_TIME


Pool = dict[Key, dict[frozenset[int], list[StoredForm]]]
m, a = t.matches.c, t.audit.c


class CommonForms:
    """Puts rows and stored matches in one shape, so that they can be compared."""

    def __init__(self, tx: Reading, ids: Mapping[WrittenPlayer, int], usual_event: Event | str | None = None) -> None:
        self._tx, self._usual_event = tx, usual_event
        self.nameless = set(tx.db.scalars(select(t.players.c.id).where(t.players.c.anonymised)))
        self._ids = {who: self._player(player_id) for who, player_id in ids.items()}
        self._events: dict[int | None, Event] = {event.id: event for event in events.newest_first(tx)}
        self._events |= {old: self._events[new] for old, new in events.merged_ids(tx).items()}
        self._club_id = tx.actor.club_id if isinstance(tx, Writing) else None
        self._marks = cache(self._work_out_marks)
        self._row_marks = cache(self._work_out_row_marks)

    def _player(self, player_id: int) -> int:
        return 0 if player_id < 0 or player_id in self.nameless else player_id

    def _event(self, details: Details) -> Event | str | None:
        return self._events.get(details.event_id) or details.event or self._usual_event

    def event_of(self, details: Details) -> str | None:
        return event.name if isinstance(event := self._event(details), Event) else event

    def _event_key(self, event: Event | str | None) -> str | None:
        """Another club's event of the same name is another event."""
        if not isinstance(event, Event):
            return event and label_key(event)
        is_foreign = self._club_id and event.club_id not in (None, self._club_id)
        return label_key(event.name) + (f"\n{event.club_id}" if is_foreign else "")

    def _work_out_row_marks(self, at: time | None, d: Details) -> Marks:
        return Marks(
            at=at,
            loser_score=d.loser_score,
            round=d.round and (read_round(d.round) or label_key(d.round)),
            event=self._event_key(self._event(d)),
            winner_score=d.winner_score and min(d.winner_score, d.length),
            event_class=d.event_class and label_key(d.event_class),
            stage=d.stage and label_key(d.stage),
            outcome=d.outcome,
            rated=d.rated,
            voided=d.voided,
            further_labels=tuple(
                label_key(x) if isinstance(x, str) else x for x in (getattr(d, y.attribute) for y in FURTHER_LABELS)
            ),
        )

    def _work_out_marks(self, second: int, event_id: int | None, voided: bool, *facts: Any) -> Marks:
        details = Details(**dict(zip(FACTS, facts, strict=True)), voided=voided, event_id=event_id)
        marks = self._work_out_row_marks(time_of(second), details)
        return marks if event_id else marks._replace(event=None)

    def of_row(self, r: Result) -> tuple[Key, Marks]:
        return Key(r.day, self._ids[r.winner], self._ids[r.loser], r.details.length), self._row_marks(r.at, r.details)

    def of_matches(self, *which: ColumnElement[bool], limit: int | None = None) -> Iterator[StoredForm]:
        own = m.id, m.import_id, m.played_on, m.winner_id, m.loser_id, m.length, m.played_second, m.event_id
        query = select(*own, m.voided, *(m[name] for name in FACTS)).where(*which).order_by(m.id).limit(limit)
        for match_id, import_id, day, winner, loser, length, second, event_id, *rest in bulk.plain_rows(
            self._tx.db, query
        ):
            key = Key(day, self._player(winner), self._player(loser), length)
            yield StoredForm(match_id, key, self._marks(second, event_id, *rest), import_id, event_id, second)

    def of_state(self, match_id: int, was: t.Json, by_id: Mapping[int, KnownPlayer]) -> StoredForm:
        """From the audit log."""
        winner, loser = (self._player(by_id[was[side]].id) if was[side] in by_id else 0 for side in ("winner", "loser"))
        second = second_of(time.fromisoformat(was["played_at"]) if was["played_at"] else None)
        marks = self._marks(second, was["event_id"], was["voided"], *(was.get(public_name(name)) for name in FACTS))
        key = Key(date.fromisoformat(was["played_on"]), winner, loser, was["length"])
        return StoredForm(match_id, key, marks, None, was["event_id"])


@dataclass(slots=True)
class Overlap:
    stored: dict[int, int] = field(default_factory=dict)
    """The match that each overlapping row equals."""
    differing: dict[int, StoredForm] = field(default_factory=dict)
    """Those of the rows that say something else, or more, than their match has ever said."""
    earlier: dict[int, list[StoredForm]] = field(default_factory=dict)
    """What each match was before it was changed by hand. The first is what its sheet has last said."""
    new: list[Result] = field(default_factory=list)
    left_over: list[StoredForm] = field(default_factory=list)
    """The matches that no row equals, on the days that have such rows."""
    placed_days: set[date] = field(default_factory=set)
    """Those whose matches do not stand in the order of their ids."""
    added_by: set[int | None] = field(default_factory=set)
    """The imports that added the equalled matches."""
    used: set[int] = field(default_factory=set)
    named_rows: set[int] = field(default_factory=set)
    """Those whose external id is a stored match's. They are that match, whatever else they say."""


def pairing(key: Key) -> tuple[date, frozenset[int]]:
    return key.day, frozenset((key.winner, key.loser))


def find(
    tx: Writing,
    days: Mapping[date, Sequence[Result]],
    forms: CommonForms,
    by_id: Mapping[int, KnownPlayer],
    faulty_days: set[date],
    *,
    by_id_alone: bool,
) -> Overlap:
    """External ids go first, and then matches as they are.

    Last, a match that was changed by hand accounts for the row that it once was.
    """
    by_hand, voided_by_import = _history(tx, forms, by_id)
    found, former_names = Overlap(earlier=by_hand), events.former_names(tx)
    earlier = [form for each in by_hand.values() for form in each]

    def note(pairs: Iterable[tuple[Result, StoredForm]]) -> None:
        for result, form in pairs:
            found.added_by.add(form.import_id)
            marks = forms.of_row(result)[1]
            if marks != form.marks and all(_says_more(marks, each) for each in [form, *by_hand.get(form.match_id, ())]):
                found.differing[result.row] = form

    named = {result.external_id: result for rows in days.values() for result in rows if result.external_id}
    _pair_by_external_id(tx, named, forms, found)
    comparable = [false() if by_id_alone else ~matches.has_external_id(tx.actor.club_id)] if named else []
    if named:
        earlier = [] if by_id_alone else _without_external_id(tx, earlier)
    for some_days in bulk.batches(sorted(days.keys() | faulty_days), 100):
        rows = [result for day in some_days for result in days.get(day, ()) if result.row not in found.named_rows]
        present = forms.of_matches(m.played_on.in_(some_days), _STANDS, *comparable)
        if not (stored := [form for form in present if form.match_id not in voided_by_import]):
            found.new += rows
            continue
        note(_pair_off(rows, stored, forms, found))
        found.new += (new := [result for result in rows if result.row not in found.stored])
        found.placed_days.update(form.key.day for form in stored if form.second < t.NO_TIME)
        open_days = faulty_days.union(result.day for result in new)
        found.left_over += (x for x in stored if x.key.day in open_days and x.match_id not in found.used)
    earlier += (form for form in found.left_over if form.event_id in former_names)
    earlier += [
        form._replace(marks=form.marks._replace(event=name))
        for form in earlier
        for name in former_names.get(form.event_id, ())
    ]
    note(_pair_off(found.new, earlier, forms, found))
    found.new = [result for result in found.new if result.row not in found.stored]
    found.left_over = [form for form in found.left_over if form.match_id not in found.used]
    return found


def _pair_by_external_id(tx: Writing, named: Mapping[str, Result], forms: CommonForms, found: Overlap) -> None:
    rows = {key: named[name] for name, key in matches.by_external_id(tx, tx.actor.club_id, named).items()}
    for form in (form for some in bulk.batches(rows) for form in forms.of_matches(m.id.in_(some))):
        key, marks = forms.of_row(result := rows[form.match_id])
        _take([form], result, found)
        found.named_rows.add(result.row)
        if all(key != each.key or _says_more(marks, each) for each in [form, *found.earlier.get(form.match_id, ())]):
            found.differing[result.row] = form


def _without_external_id(tx: Writing, stored: list[StoredForm]) -> list[StoredForm]:
    named = set(tx.db.scalars(select(m.id).where(matches.has_external_id(tx.actor.club_id)))) if stored else ()
    return [form for form in stored if form.match_id not in named]


# A match that was voided by hand must not come back with next month's sheet. One of an undone import may.
_STANDS = ~m.voided | claims.IS_HELD


def _history(
    tx: Reading, forms: CommonForms, by_id: Mapping[int, KnownPlayer]
) -> tuple[dict[int, list[StoredForm]], set[int]]:
    """What matches were before someone changed them by hand, and the matches that an import has voided.

    A change by an import means that the sheet has moved on. Only what the sheet says now remains of the earlier forms.
    """
    states: dict[tuple[int, int | None], list[t.Json]] = defaultdict(list)
    voided = set()
    query = select(m.id, m.import_id, a.import_id, a.before, a.after).join_from(
        t.audit, t.matches, m.id == a.subject_id
    )
    changes = tx.db.execute(query.where(a.subject == "match", a.before.is_not(None), _STANDS).order_by(a.id))
    for match_id, added_by, changed_by, before, after in changes:
        voided.discard(match_id)
        if before and not changed_by:
            states[match_id, added_by].append(before)
        elif before and after:
            if own := states.get((match_id, added_by)):
                own[:] = [own[0] | {name: value for name, value in after.items() if value != before.get(name)}]
            voided |= {match_id} if after["voided"] and not before["voided"] else set()
    return {
        match_id: [forms.of_state(match_id, each, by_id)._replace(import_id=added_by) for each in own]
        for (match_id, added_by), own in states.items()
        if match_id not in voided
    }, voided


def _says_more(marks: Marks, form: StoredForm) -> bool:
    """A typed match often lacks what a sheet has, so only a clash counts there."""
    pairs = zip(*((*each[:-1], *each.further_labels) for each in (marks, form.marks)), strict=True)
    return any(ours not in (None, theirs) and (form.import_id or theirs is not None) for ours, theirs in pairs)


def _pair_off(
    rows: list[Result], stored: list[StoredForm], forms: CommonForms, found: Overlap
) -> Iterator[tuple[Result, StoredForm]]:
    """The very same go first, and then those that do not conflict: first with the same `rated`, then with either."""
    same = defaultdict(list)
    for form in reversed(stored):
        same[form.key, form.marks].append(form)
    for result in rows if stored else ():
        if taken := _take(same.get(forms.of_row(result), []), result, found):
            yield result, taken
    alike = _Alike(form for form in stored if form.match_id not in found.used)
    for by_rated in (True, False) if alike.pool else ():
        for result in (each for each in rows if each.row not in found.stored):
            for choices in alike.choices(*forms.of_row(result), by_rated=by_rated):
                if taken := _take(choices, result, found):
                    yield result, taken
                    break


def _take(choices: list[StoredForm], result: Result, found: Overlap) -> StoredForm | None:
    while choices:
        if (form := choices.pop()).match_id not in found.used:
            found.used.add(form.match_id)
            found.stored[result.row] = form.match_id
            return form
    return None


class _Alike:
    """Finds the matches that do not conflict with a row by look-up, however many share its key."""

    def __init__(self, stored: Iterable[StoredForm]) -> None:
        self.pool: Pool = defaultdict(lambda: defaultdict(list))
        self._indexes: dict[object, dict[object, list[StoredForm]]] = {}
        for form in stored:
            self.pool[form.key][form.marks.identifying].append(form)

    def choices(self, key: Key, marks: Marks, *, by_rated: bool) -> Iterator[list[StoredForm]]:
        for identifying, stored in self.pool.get(key, {}).items():
            shared = tuple(sorted(identifying & marks.identifying))
            if (index := self._indexes.get((key, identifying, shared, by_rated))) is None:
                index = self._indexes[key, identifying, shared, by_rated] = defaultdict(list)
                for form in reversed(stored):
                    index[_compared(form.marks, shared, by_rated)].append(form)
            yield index.get(_compared(marks, shared, by_rated), [])


def _compared(marks: Marks, places: tuple[int, ...], by_rated: bool) -> object:
    return marks.outcome == Outcome.WALKOVER, by_rated and marks.rated, *(marks[place] for place in places)
