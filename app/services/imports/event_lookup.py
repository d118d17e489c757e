"""Decide which event each row of a file belongs to, and create the events that are missing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import date, timedelta

from sqlalchemy import func, select

from app.db import bulk, tables
from app.faults import InvalidError
from app.formats.sheets.fields import MAX_LISTED, RowFaults
from app.formats.sheets.results import Result
from app.names import label_key
from app.services import events
from app.services.core.archive import Reading, Writing
from app.services.core.fields import MAX_ID
from app.services.events import Event
from app.services.imports.reading import ImportOptions
from app.services.imports.result_rows import Days

EventDay = tuple[int | str | None, date]
"""The event as a row names it, and the row's day."""

_SAME_EVENT = timedelta(days=180)
"""Matches further apart than this belong to different events, even under one name."""


def chosen_event(tx: Reading, options: ImportOptions) -> Event | None:
    if options.event_id is None:
        return None
    if event := events.find(tx, options.event_id):
        return event
    raise InvalidError(events.unknown_id(options.event_id))


def rename_those_left(tx: Writing, moved: Iterable[tuple[Result, int | None]], default: Event | str | None) -> None:
    """An event whose matches all move to one new name gets that name, and so keeps its places and its series."""
    names: dict[int, Counter[object]] = defaultdict(Counter)
    for row, event_id in moved:
        if event_id:
            names[event_id][row.details.named_event or default] += 1
    taken, m = set(_within_reach(tx)) if names else set(), tables.matches.c
    for event_id, own in names.items():
        ((name, count),) = own.most_common(1)
        held = tx.db.scalar(select(func.count()).where(m.event_id == event_id, ~m.voided)) or 0
        is_new = isinstance(name, str) and label_key(name) not in taken
        if is_new and len(own) == 1 and count >= held and events.may_change(tx, tx.actor, event_id):
            taken.add(label_key(events.correct(tx, event_id, events.EventCorrection(name=str(name))).name))


def fit_to_matches(tx: Writing, event_ids: Iterable[int | None]) -> None:
    """The dates of an event that an import made follow its matches, until a person sets them."""
    e, a = tables.events.c, tables.audit.c
    by_hand = select(a.subject_id).where(a.subject == "event", a.import_id.is_(None), a.subject_id.is_not(None))
    for some in bulk.batches(set(event_ids) - {None}):
        made = select(e.id).where(e.id.in_(some), e.import_id.is_not(None), e.id.not_in(by_hand))
        events.fit_to_matches(tx, tx.db.scalars(made).all())


def find_or_add(tx: Writing, days: Days, default: Event | str | None, import_id: int) -> dict[EventDay, Event]:
    """`default` is for the rows that name no event. A name finds the importer's club's events, and those of no club."""
    found: dict[EventDay, Event] = {}
    by_name: dict[str, list[tuple[str, EventDay]]] = defaultdict(list)
    for day in sorted(days):
        for written in sorted({result.details.named_event for result in days[day]}, key=str):
            meant = events.get(tx, written) if isinstance(written, int) else written or default
            if isinstance(meant, Event):
                found[written, day] = meant
            elif meant:
                by_name[label_key(meant)].append((meant, (written, day)))
    stored = _within_reach(tx) if by_name else {}
    added = 0  # Only the first are compared with the other events, since a receipt lists no more warnings.
    for key, uses in by_name.items():
        runs: list[tuple[str, list[EventDay]]] = []
        for name, (written, day) in uses:
            nearest = min(stored.get(key, ()), key=lambda each: (_distance(each, day), not each.club_id), default=None)
            if nearest and _distance(nearest, day) <= _SAME_EVENT:
                found[written, day] = nearest
            elif runs and day - runs[-1][1][-1][1] <= _SAME_EVENT:
                runs[-1][1].append((written, day))
            else:
                runs.append((name, [(written, day)]))
        for name, run in runs:
            new = events.NewEvent(name=name, starts_on=run[0][1], ends_on=run[-1][1], club_id=tx.actor.club_id)
            found |= dict.fromkeys(run, events.add(tx, new, import_id=import_id, warns=added < MAX_LISTED))
            added += 1
    return _widened(tx, found)


def _within_reach(tx: Writing) -> dict[str, list[Event]]:
    """By the keys of their present and former names."""
    found, former_names = defaultdict(list), events.former_names(tx)
    for event in events.newest_first(tx):
        if event.club_id in (None, tx.actor.club_id):
            for key in {label_key(event.name), *former_names.get(event.id, ())}:
                found[key].append(event)
    return found


def _widened(tx: Writing, found: dict[EventDay, Event]) -> dict[EventDay, Event]:
    """An event that an import made grows to cover its matches. One that a person made keeps its dates."""
    outside = defaultdict(list)
    for (_, day), event in found.items():
        if _distance(event, day):
            outside[event].append(day)
    imported = (
        set(tx.db.scalars(select(tables.events.c.id).where(tables.events.c.import_id.is_not(None)))) if outside else ()
    )
    wider = {
        event: events.set_dates(tx, event.id, min(event.starts_on, *days), max(event.ends_on, *days))
        for event, days in outside.items()
        if event.id in imported
    }
    return {event_day: wider.get(event, event) for event_day, event in found.items()}


def check_ids(tx: Reading, results: list[Result], faults: RowFaults) -> list[Result]:
    """The rows that name no unknown event by its id."""
    given = {result.details.event_id for result in results}
    if not (unknown := {each for each in given if each is not None and (each > MAX_ID or not events.find(tx, each))}):
        return results
    for result in results:
        if (event_id := result.details.event_id) is not None and event_id in unknown:
            faults.add(result.row, events.unknown_id(event_id))
    return [result for result in results if result.details.event_id not in unknown]


def _distance(event: Event, day: date) -> timedelta:
    return max(event.starts_on - day, day - event.ends_on, timedelta())


def check_days(days: Days, found: Mapping[EventDay, Event], warnings: RowFaults) -> None:
    """One warning for each day that lies outside its event, on the day's first row."""
    first_rows = {(row.details.named_event, day): row.row for day, rows in days.items() for row in reversed(rows)}
    for (written, day), event in found.items():
        warnings.add(first_rows[written, day], *events.check_day(event, day))
