"""The events as an iCalendar file, which a phone or a calendar program can subscribe to.

Writing hundreds of entries is slow, so the helper process does it.
"""

from datetime import UTC, date, datetime, time, timedelta
from io import BytesIO

import icalendar

from app.faults import phrase
from app.language import LanguageCode, language
from app.services import clubs, events, federation
from app.services.core.archive import Reading
from app.services.lists import news
from app.services.lists.rendering import Export
from app.settings import OSLO

_REFRESH_INTERVAL = timedelta(hours=6)
_MOST_EVENTS = 300


class _Text(icalendar.vText):
    """A user's text. The library's own class would take a backslash before an N for a line break."""

    def to_ical(self) -> bytes:
        """Escape the parts between the backslashes as the library does, and join them with escaped backslashes."""
        return b"\\\\".join(icalendar.vText(part).to_ical() for part in self.split("\\"))


def render_calendar(tx: Reading, club_id: int | None, site: str, lang: LanguageCode) -> Export:
    """Return the calendar of the newest events, or of the newest that a club hosts. An unknown club is refused.

    `site` is the address of this service, which each entry links to.
    """
    federation.refresh_site_name(tx)
    words = language(lang)
    name = words.say(federation.site_name(tx.archive))
    if club_id is not None:
        name = words.say(phrase("{name}: {text}", name=name, text=clubs.get(tx, club_id).name))
    calendar = icalendar.Calendar()
    calendar.add("prodid", "-//nbf-rating//Events//EN")
    calendar.add("version", "2.0")
    calendar.add("method", "PUBLISH")
    calendar.add("name", _Text(name))
    calendar.add("x-wr-calname", _Text(name))  # Most phones know only this one.
    calendar.add("refresh-interval", icalendar.vDuration(_REFRESH_INTERVAL), {"VALUE": "DURATION"})
    archive_id = news.permanent_id(tx, "/events").removeprefix("urn:uuid:")
    for event in events.newest_first(tx, events.EventFilter(club_id=club_id), _MOST_EVENTS):
        entry = _entry_for(event, f"{site}/events/{event.id}")
        entry.add("uid", f"{event.id}-{archive_id}")
        entry.add("dtstamp", tx.now)
        calendar.add_component(entry)
    return Export("calendar.ics", "text/calendar; charset=utf-8", BytesIO(calendar.to_ical()))


def _entry_for(event: events.Event, page: str) -> icalendar.Event:
    """Return an event as an entry that does not mark its time as busy. `page` is the address of its page here."""
    entry = icalendar.Event()
    start, end = _span_of(event)
    entry.add("summary", _Text(event.name))
    entry.add("dtstart", start)
    entry.add("dtend", end)
    entry.add("transp", "TRANSPARENT")
    entry.add("url", event.link or page)
    # Some calendars show no URL, so the links stand in the text too.
    entry.add("description", _Text("\n".join(filter(None, [event.club, event.link, page]))))
    if event.venue:
        entry.add("location", _Text(event.venue))
    return entry


def _span_of(event: events.Event) -> tuple[date, date]:
    """Return when an event starts, and when its last day is over: as days, or as moments in UTC if it has a time."""
    day_after = min(event.ends_on, date.max - timedelta(1)) + timedelta(1)
    if event.starts_at is None:
        return event.starts_on, day_after
    start = datetime.combine(event.starts_on, time.fromisoformat(event.starts_at), OSLO)
    end = datetime.combine(day_after, time(), OSLO)
    return start.astimezone(UTC), end.astimezone(UTC)
