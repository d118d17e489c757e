"""Decide which event each row of a file belongs to, add the events that are missing, and keep their dates right."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, time, timedelta
from itertools import pairwise
from typing import NamedTuple

from sqlalchemy import func, select

from app.db import bulk, tables
from app.faults import Choice, Fault, InvalidError, phrase, question
from app.formats.sheets.fields import MAX_LISTED, RowFaults
from app.formats.sheets.results import Result
from app.names import label_key
from app.services import events
from app.services.core.archive import Reading, Writing
from app.services.core.fields import MAX_ID
from app.services.events import Event
from app.services.imports.earlier_imports import EarlierAnswers
from app.services.imports.reading import ImportOptions
from app.services.imports.result_rows import Days

EventDay = tuple[int | str | None, date]
"""The event as a row names it, and the row's day."""

_LONGEST_GAP = timedelta(days=180)
"""Matches further apart than this belong to different events, even under one name."""
_A_DAY = timedelta(1)
_NIGHT_ENDS = time(6)
_ONE_OR_DAILY = (
    Choice(phrase("One event a day"), "events", "daily", is_for_all=True),
    Choice(phrase("One event over all the days"), "events", "one", is_for_all=True),
)


class _Mention(NamedTuple):
    """One day's use of an event's name."""

    name: str
    written: int | str | None
    """What the rows themselves have, which is nothing where the name is that of the default event."""
    day: date
    first_row: int
    evening: date
    """The day, or the one before if the rows only have small hours, and so end an evening."""


class _Occasion(NamedTuple):
    """The mentions of a name that are one event, in order of date, with that event if it is stored."""

    stored: Event | None
    mentions: list[_Mention]


def chosen_event(tx: Reading, options: ImportOptions) -> Event | None:
    """Return the event that the option `event_id` names, or None without that option. Refuses an unknown id."""
    if options.event_id is None:
        return None
    if event := events.find(tx, options.event_id):
        return event
    raise InvalidError(events.unknown_id(options.event_id))


def check_event_ids(tx: Reading, rows: list[Result], faults: RowFaults) -> list[Result]:
    """Add a fault for each row that names an unknown event by its id, and return the other rows."""
    given_ids = {row.details.event_id for row in rows}
    unknown_ids = {event_id for event_id in given_ids if event_id is not None and not _exists(tx, event_id)}
    if not unknown_ids:
        return rows
    sound_rows = []
    for row in rows:
        event_id = row.details.event_id
        if event_id is not None and event_id in unknown_ids:
            faults.add(row.row, events.unknown_id(event_id))
        else:
            sound_rows.append(row)
    return sound_rows


def find_or_add(
    tx: Writing,
    days: Days,
    default_event: Event | str | None,
    import_id: int,
    options: ImportOptions,
    earlier: EarlierAnswers,
) -> dict[EventDay, Event]:
    """Return the event of each day's rows. Add those that are not stored, and widen imported ones to cover the rows.

    `default_event` is for the rows that name no event. A name finds the events of the importer's club, and those of
    no club. One on days that do not follow each other raises the question `one_event`.
    """
    found: dict[EventDay, Event] = {}
    mentions_by_name = defaultdict(list)
    for day in sorted(days):
        rows_by_event = defaultdict(list)
        for row in days[day]:
            rows_by_event[row.details.named_event].append(row)
        for written in sorted(rows_by_event, key=str):
            named = written or default_event
            if isinstance(written, int):
                found[written, day] = events.get(tx, written)
            elif isinstance(named, Event):
                found[written, day] = named
            elif isinstance(named, str) and named:
                rows = rows_by_event[written]
                is_night = all(row.at is not None and row.at < _NIGHT_ENDS for row in rows)
                evening = day - _A_DAY if is_night else day
                mentions_by_name[label_key(named)].append(_Mention(named, written, day, rows[0].row, evening))

    stored_by_name = _findable_by_name(tx) if mentions_by_name else {}
    added = 0  # Only the first are compared with the other events, since a receipt lists no more warnings.
    for name_key, mentions in mentions_by_name.items():
        for event, own in _split_into_occasions(tx, mentions, stored_by_name.get(name_key, ()), options, earlier):
            if event is None:
                new = events.NewEvent(
                    name=own[0].name, starts_on=own[0].day, ends_on=own[-1].day, club_id=tx.actor.club_id
                )
                event = events.add(tx, new, import_id=import_id, warns=added < MAX_LISTED)
                added += 1
            found |= {(mention.written, mention.day): event for mention in own}
    return _widen_imported_events(tx, found)


def _split_into_occasions(
    tx: Writing, mentions: list[_Mention], namesakes: Sequence[Event], options: ImportOptions, earlier: EarlierAnswers
) -> list[_Occasion]:
    """Return the events that one name's mentions make. Ask if that is in doubt, unless the club has answered before."""
    name_key = label_key(mentions[0].name)
    remembered = earlier.get_for_event(name_key)
    as_one = _as_few_events(mentions, namesakes)
    doubt = next(filter(None, map(_question_about_gap, as_one)), None)
    if doubt and (options.events or not remembered):
        tx.ask(doubt.offering(*_ONE_OR_DAILY, is_answered=bool(options.events)))
        earlier.remember_for_event(name_key, options.events or "one")
    if (options.events or remembered) == "daily":
        return _as_one_event_a_day(mentions, namesakes)
    return as_one


def _as_few_events(mentions: list[_Mention], namesakes: Sequence[Event]) -> list[_Occasion]:
    """Give each mention to the nearest stored event of its name, and the rest to as few new events as can be."""
    by_event = defaultdict(list)
    for mention in mentions:
        by_event[_nearest(namesakes, mention.day)].append(mention)
    new = [_Occasion(None, run) for run in _split_at_long_gaps(by_event.pop(None, []))]
    return [*(_Occasion(event, own) for event, own in by_event.items()), *new]


def _as_one_event_a_day(mentions: list[_Mention], namesakes: Sequence[Event]) -> list[_Occasion]:
    """Give each evening's mentions to the stored event whose dates cover that evening, or else to a new one."""
    by_evening = defaultdict(list)
    for mention in mentions:
        by_evening[mention.evening].append(mention)
    occasions = []
    for evening, own in by_evening.items():
        covering = [event for event in namesakes if not (_distance(event, evening) and _distance(event, own[0].day))]
        occasions.append(_Occasion(_nearest(covering, evening), own))
    return occasions


def _question_about_gap(occasion: _Occasion) -> Fault | None:
    """Return the question `one_event` if the occasion's days do not follow each other, or else None."""
    days = {mention.day for mention in occasion.mentions}
    spans = [(day, day) for day in days]
    if event := occasion.stored:
        spans = [(event.starts_on, event.ends_on), *((day, day) for day in days if _distance(event, day))]
    for (_, before), (after, _) in pairwise(sorted(spans)):
        if after - before > _A_DAY:
            mention = next((each for each in occasion.mentions if each.day == after), occasion.mentions[0])
            asked = question(
                "one_event",
                "{name} is played on {before}, and again on {after}. Is that one event, or a new one each day?",
                name=mention.name,
                before=before,
                after=after,
            )
            return asked.at(row=mention.first_row)
    return None


def warn_about_days_outside(days: Days, found: Mapping[EventDay, Event], warnings: RowFaults) -> None:
    """Add one warning for each day that lies outside the dates of its event, on the day's first row."""
    first_rows = {(row.details.named_event, day): row.row for day, rows in days.items() for row in reversed(rows)}
    for (written, day), event in found.items():
        warnings.add(first_rows[written, day], *events.check_day(event, day))


def rename_emptied_events(
    tx: Writing, moved: Iterable[tuple[Result, int | None]], default_event: Event | str | None
) -> None:
    """Rename each event whose matches would all move to one new name, so that it keeps its places and its series.

    `moved` has each row that moves its match, with the event that the match leaves.
    """
    destinations: dict[int, Counter[object]] = defaultdict(Counter)
    for row, event_id in moved:
        if event_id:
            destinations[event_id][row.details.named_event or default_event] += 1
    if not destinations:
        return
    names_in_use = set(_findable_by_name(tx))
    for event_id, moves in destinations.items():
        if len(moves) > 1:
            continue
        name, moving = moves.popitem()
        if not isinstance(name, str) or label_key(name) in names_in_use:
            continue
        if moving >= _count_matches(tx, event_id) and events.may_change(tx, tx.actor, event_id):
            renamed = events.correct(tx, event_id, events.EventCorrection(name=name))
            names_in_use.add(label_key(renamed.name))


def fit_to_matches(tx: Writing, event_ids: Iterable[int | None]) -> None:
    """Set the events' dates to those of their matches, where an import made the event and no person has changed it."""
    changed_by_hand = select(tables.audit.c.subject_id).where(
        tables.audit.c.subject == "event", tables.audit.c.import_id.is_(None), tables.audit.c.subject_id.is_not(None)
    )
    for some_ids in bulk.batches(set(event_ids) - {None}):
        query = select(tables.events.c.id).where(
            tables.events.c.id.in_(some_ids),
            tables.events.c.import_id.is_not(None),
            tables.events.c.id.not_in(changed_by_hand),
        )
        events.fit_to_matches(tx, tx.db.scalars(query).all())


def _exists(tx: Reading, event_id: int) -> bool:
    """Return whether an id, which may be too large for the database, is that of an event."""
    return event_id <= MAX_ID and events.find(tx, event_id) is not None


def _count_matches(tx: Reading, event_id: int) -> int:
    """Count an event's matches that are not voided."""
    query = select(func.count()).where(tables.matches.c.event_id == event_id, ~tables.matches.c.voided)
    return tx.db.execute(query).scalar_one()


def _findable_by_name(tx: Writing) -> dict[str, list[Event]]:
    """Return the events of the importer's club and of no club, by the keys of their present and former names."""
    by_name = defaultdict(list)
    former_names = events.former_names(tx)
    for event in events.newest_first(tx):
        if event.club_id in (None, tx.actor.club_id):
            for name_key in {label_key(event.name), *former_names.get(event.id, ())}:
                by_name[name_key].append(event)
    return by_name


def _nearest(namesakes: Sequence[Event], day: date) -> Event | None:
    """Return the event that is nearest to the day, or None if all are too far off. A club's own wins a tie."""
    near = [event for event in namesakes if _distance(event, day) <= _LONGEST_GAP]
    return min(near, key=lambda event: (_distance(event, day), not event.club_id), default=None)


def _split_at_long_gaps(mentions: list[_Mention]) -> list[list[_Mention]]:
    """Split the mentions of a name, which are in order of date, into one run for each event."""
    runs: list[list[_Mention]] = []
    previous_day = date.min
    for mention in mentions:
        if not runs or mention.day - previous_day > _LONGEST_GAP:
            runs.append([])
        runs[-1].append(mention)
        previous_day = mention.day
    return runs


def _widen_imported_events(tx: Writing, found: dict[EventDay, Event]) -> dict[EventDay, Event]:
    """Widen the dates of each event that an import made to cover its rows, and return `found` with the new dates.

    An event that a person made keeps its dates.
    """
    days_outside = defaultdict(list)
    for (_, day), event in found.items():
        if _distance(event, day):
            days_outside[event].append(day)
    if not days_outside:
        return found
    imported_ids = set(tx.db.scalars(select(tables.events.c.id).where(tables.events.c.import_id.is_not(None))))
    widened = {}
    for event, days in days_outside.items():
        if event.id in imported_ids:
            widened[event] = events.set_dates(tx, event.id, min(event.starts_on, *days), max(event.ends_on, *days))
    return {event_day: widened.get(event, event) for event_day, event in found.items()}


def _distance(event: Event, day: date) -> timedelta:
    """Return how far a day lies outside an event's dates, which is zero within them."""
    return max(event.starts_on - day, day - event.ends_on, timedelta())
