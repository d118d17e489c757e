"""Decide which event each row of a file belongs to, and create the events that are missing."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date, timedelta

from app.faults import InvalidError
from app.formats.sheets.reader import RowFaults
from app.names import label_key
from app.services import events
from app.services.core.archive import Reading, Writing
from app.services.events import Event
from app.services.imports.reading import ImportOptions
from app.services.imports.results import Days

EventDay = tuple[str | None, date]
"""The event as a row names it, and the row's day."""

_SAME_EVENT = timedelta(days=180)
"""Matches further apart than this belong to different events, even under one name."""


def chosen_event(tx: Reading, options: ImportOptions) -> Event | None:
    if options.event_id is None:
        return None
    if event := events.find(tx, options.event_id):
        return event
    raise InvalidError(events.unknown(options.event_id))


def find_or_add(tx: Writing, days: Days, default: Event | str | None, import_id: int) -> dict[EventDay, Event]:
    """`default` is for the rows that name no event."""
    found: dict[EventDay, Event] = {}
    by_name: dict[str, list[tuple[str, EventDay]]] = defaultdict(list)
    for day in sorted(days):
        for written in sorted({result.details.event for result in days[day]}, key=str):
            if isinstance(meant := written or default, Event):
                found[written, day] = meant
            elif meant:
                by_name[label_key(meant)].append((meant, (written, day)))
    stored = defaultdict(list)
    for event in events.newest_first(tx) if by_name else ():
        stored[label_key(event.name)].append(event)
    for key, uses in by_name.items():
        runs: list[tuple[str, list[EventDay]]] = []
        for name, (written, day) in uses:
            nearest = min(stored[key], key=lambda event: _distance(event, day), default=None)
            if nearest and _distance(nearest, day) <= _SAME_EVENT:
                found[written, day] = nearest
            elif runs and day - runs[-1][1][-1][1] <= _SAME_EVENT:
                runs[-1][1].append((written, day))
            else:
                runs.append((name, [(written, day)]))
        for name, run in runs:
            new = events.NewEvent(name=name, starts_on=run[0][1], ends_on=run[-1][1])
            found |= dict.fromkeys(run, events.add(tx, new, import_id=import_id))
    return found


def _distance(event: Event, day: date) -> timedelta:
    return max(event.starts_on - day, day - event.ends_on, timedelta())


def check_days(days: Days, found: Mapping[EventDay, Event], warnings: RowFaults) -> None:
    """One warning for each day that lies outside its event, on the day's first row."""
    for (written, day), event in found.items():
        for doubt in events.check_day(event, day):
            warnings.add(next(result.row for result in days[day] if result.details.event == written), doubt)
