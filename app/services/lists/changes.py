"""The public part of the audit log, for a program that mirrors the archive: what has changed, and where to read it.

Writers take turns, so the ids rise in the order of commit. A change's routes are worked out when it is read, from the
archive as it is then. Whatever has come or gone since has a later change of its own.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any

from sqlalchemy import CompoundSelect, func, select, tuple_, union

from app.db import tables
from app.services import events
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading, Record, Writing
from app.services.core.audit import Subject
from app.services.core.clock import OSLO
from app.services.core.paging import Page

_MOST_ROUTES = 20_000
"""A page ends early when its changes have named this many."""

# A name in braces is a method of `_Ids`. The route is given once for each id that it returns.
_RESULTS = "/events/{touched_events}/results"
_TABLES = "/series/{open_series}/table"
_ENTRANTS = "/events/{with_entrants}/entrants"
_LATER_ENTRANTS = "/events/{with_later_entrants}/entrants"
_EVERYTHING = (
    *("/clubs", "/players", "/checkpoints", "/events", "/matches", "/series", "/editions", "/regulations"),
    *("/events/{all_events}/results", "/events/{all_events}/entrants"),
    *("/series/{all_series}/table", "/editions/{all_editions}/ranking"),
)
_PLAYER = ("/players/{subject}", "/checkpoints", _ENTRANTS)
_EVENT = ("/events/{subject}", "/events/{subject}/results", "/events/{subject}/entrants", _TABLES)
_SERIES = ("/series/{subject}", "/series/{subject}/table")
_ROUTES: dict[Subject, dict[tuple[Action, ...], tuple[str, ...]]] = {
    "match": {
        (Action.RECORD, Action.CORRECT, Action.VOID, Action.RESTORE): ("/matches/{subject}", _RESULTS, _TABLES),
        (Action.SAME_MATCH,): ("/matches/{subject}",),
        (Action.ATTACH_TRANSCRIPT, Action.REMOVE_TRANSCRIPT): ("/matches/{subject}", _RESULTS, _TABLES),
    },
    "player": {
        (Action.ADD, Action.RESTORE, Action.ADD_CHECKPOINT, Action.REMOVE_CHECKPOINT): _PLAYER,
        (Action.CORRECT,): (*_PLAYER, "/matches?player_id={subject}", _RESULTS, _TABLES),
        (Action.MERGE,): ("/players", "/checkpoints", "/matches?player_id={subject}", _RESULTS, _ENTRANTS, _TABLES),
        (Action.ANONYMISE,): _EVERYTHING,
    },
    "club": {
        (Action.ADD, Action.REMOVE): ("/clubs",),
        (Action.CORRECT, Action.MERGE): ("/clubs", "/players", "/events", "/series", _RESULTS, _TABLES),
    },
    "event": {
        (Action.ADD, Action.ENTER_PLACES, Action.DECLARE_STAGES, Action.LIST_ENTRANTS): _EVENT,
        (Action.ADD_BYE, Action.REMOVE_BYE, Action.SET_TITLE): _EVENT,
        (Action.CORRECT,): (*_EVENT, "/matches?event_id={subject}"),
        (Action.MERGE,): ("/events", *_EVENT, "/matches?event_id={subject}", "/series"),
        (Action.REMOVE,): ("/events",),
    },
    "import": {
        (Action.IMPORT,): (
            *("/clubs", "/players", "/checkpoints", "/events", "/matches?import_id={subject}"),
            *(_RESULTS, _ENTRANTS, _TABLES),
        ),
        (Action.UNDO,): _EVERYTHING,
    },
    "series": {
        (Action.ADD, Action.CORRECT, Action.ADD_POINTS, Action.TAKE_BACK_POINTS, Action.CLOSE, Action.REOPEN): _SERIES,
        (Action.REMOVE,): ("/series",),
    },
    "edition": {(Action.PUBLISH,): ("/editions", "/editions/{subject}/ranking"), (Action.WITHDRAW,): ("/editions",)},
    "regulation": {(Action.ADD, Action.CORRECT, Action.REMOVE): ("/regulations", "/players", _ENTRANTS)},
    "archive": {
        (Action.REPAIR, Action.RESTORE_BACKUP): _EVERYTHING,
        (Action.NEW_DAY,): ("/players", _RESULTS, _LATER_ENTRANTS, _TABLES),
    },
}
PUBLIC_ROUTES: dict[tuple[str, str], tuple[str, ...]] = {
    (subject, str(each)): routes for subject, own in _ROUTES.items() for some, routes in own.items() for each in some
}
"""By subject and action. Any other entry is private."""
_RERATED = ("/players", "/matches?since={rerated_from}", _LATER_ENTRANTS)
_BRACES = re.compile(r"{(\w+)}")


@dataclass(frozen=True, slots=True)
class PublicChange:
    """`rerated_from` is the earliest date whose figures may have changed. `routes` are those to read again."""

    id: int
    at: datetime
    action: str
    subject: str
    subject_id: int | None
    rerated_from: date | None
    routes: list[str]


def page_after(tx: Reading, last_seen: int, limit: int) -> Page[PublicChange]:
    """Oldest first. The first change of all names everything, since an archive begins with a regulation."""
    query = (
        select(tables.audit)
        .where(tables.audit.c.id > last_seen, tuple_(tables.audit.c.subject, tables.audit.c.action).in_(PUBLIC_ROUTES))
        .order_by(tables.audit.c.id)
    )
    ids, found, route_count = _Ids(tx), list[PublicChange](), 0
    for entry in tx.db.execute(query.limit(limit + 1)).all():
        if len(found) == limit or route_count >= _MOST_ROUTES:
            return Page(found, {"after": found[-1].id})
        templates = [*PUBLIC_ROUTES[entry.subject, entry.action], *(_RERATED if entry.rerated_from else ())]
        if not last_seen and not found:
            templates += _EVERYTHING
        routes = list(dict.fromkeys(route for each in templates for route in ids.routes(each, entry)))
        route_count += len(routes)
        found.append(
            PublicChange(entry.id, entry.at, entry.action, entry.subject, entry.subject_id, entry.rerated_from, routes)
        )
    return Page(found, None)


def last_noted_day(tx: Reading) -> date:
    """The last day whose beginning is in the feed, or else the day of the archive's first change."""
    noted = (
        select(tables.audit.c.at)
        .where(audit.is_about("archive", None), tables.audit.c.action == Action.NEW_DAY)
        .order_by(tables.audit.c.id.desc())
    )
    at = tx.db.scalar(noted.limit(1)) or tx.db.scalar(select(tables.audit.c.at).order_by(tables.audit.c.id).limit(1))
    return at.astimezone(OSLO).date() if at else tx.today


def note_new_day(tx: Writing) -> None:
    """Put the new day in the feed, unless it is there. Events end at midnight, and dated rules and marks begin."""
    last = last_noted_day(tx)
    if last < tx.today:
        before, now = {"as_of": last.isoformat()}, {"as_of": tx.today.isoformat()}
        audit.note(tx, Action.NEW_DAY, "archive", None, before=before, after=now)


class _Ids:
    """Fills in the routes of audit entries. What the entries of a page share is read once."""

    def __init__(self, tx: Reading) -> None:
        self._tx = tx

    def routes(self, template: str, entry: Record) -> Iterator[str]:
        """The addresses that a template stands for in this entry."""
        braces = _BRACES.search(template)
        for value in getattr(self, braces[1])(entry) if braces else [None]:
            yield "/api/v1" + _BRACES.sub(str(value), template)

    def subject(self, entry: Record) -> list[int]:
        return [entry.subject_id]

    def rerated_from(self, entry: Record) -> list[date]:
        return [entry.rerated_from]

    def all_events(self, _: Record) -> Iterable[int]:
        return self._last_days.keys()

    def all_series(self, _: Record) -> Iterable[int]:
        return self._tx.db.scalars(select(tables.series.c.id).order_by(tables.series.c.id)).all()

    def all_editions(self, _: Record) -> Iterable[int]:
        return self._tx.db.scalars(
            select(tables.editions.c.id).where(~tables.editions.c.withdrawn).order_by(tables.editions.c.id)
        ).all()

    def open_series(self, _: Record) -> Iterable[int]:
        return self._open_series

    def with_entrants(self, entry: Record, since: date = date.min) -> list[int]:
        """The events that existed by then and have a list of entrants, which shows ratings and ranks."""
        return [key for key, starts_on, added in self._entrant_lists if added < entry.id and starts_on >= since]

    def with_later_entrants(self, entry: Record) -> list[int]:
        """Those of them that begin on or after the first day that the entry affects."""
        return self.with_entrants(entry, entry.rerated_from or date.fromisoformat(entry.before["as_of"]))

    def touched_events(self, entry: Record) -> list[int]:
        """The events whose results the entry may have changed, by the ids that they have now."""
        present = {self._merged_events.get(each, each) for each in self._events_of(entry)}
        return sorted(each for each in present if each is not None and each in self._last_days)

    def _events_of(self, entry: Record) -> Iterable[int | None]:
        db, before, now = self._tx.db, entry.before or {}, entry.after or {}
        match entry.subject:
            case "match" if "event_id" in now:
                return before.get("event_id"), now["event_id"]
            case "match":
                return db.scalars(
                    select(tables.matches.c.event_id).where(tables.matches.c.id == entry.subject_id)
                ).all()
            case "player" if entry.action == Action.MERGE or before.get("name") != now.get("name"):
                return self._events_that_name(entry.subject_id)
            case "club":
                return db.scalars(select(tables.events.c.id).where(tables.events.c.club_id == entry.subject_id)).all()
            case "import":  # It may also have put stored matches in another order, which rates them again.
                own = db.scalars(
                    select(tables.matches.c.event_id).where(tables.matches.c.import_id == entry.subject_id).distinct()
                ).all()
                return *own, *self._ending(entry.rerated_from or date.max, entry.at.astimezone(OSLO).date())
            case "archive":
                return self._ending(date.fromisoformat(before["as_of"]), date.fromisoformat(now["as_of"]))
        return ()

    def _ending(self, first: date, last: date) -> list[int]:
        return [key for key, ends_on in self._last_days.items() if first <= ends_on <= last]

    def _events_that_name(self, player_id: int) -> Iterable[int | None]:
        placed = select(tables.entered_stages.c.event_id).join(tables.entered_places)
        found: CompoundSelect[Any] = union(
            select(tables.matches.c.event_id).where(tables.matches.c.winner_id == player_id),
            select(tables.matches.c.event_id).where(tables.matches.c.loser_id == player_id),
            placed.where(tables.entered_places.c.player_id == player_id),
            select(tables.entrants.c.event_id).where(tables.entrants.c.player_id == player_id),
            select(tables.byes.c.event_id).where(tables.byes.c.player_id == player_id),
        )
        return self._tx.db.scalars(found).all()

    @cached_property
    def _last_days(self) -> dict[int, date]:
        """Of every event, by its id."""
        return dict(
            self._tx.db.execute(select(tables.events.c.id, tables.events.c.ends_on).order_by(tables.events.c.id)).all()
        )

    @cached_property
    def _merged_events(self) -> dict[int | None, int]:
        return events.merged_ids(self._tx)

    @cached_property
    def _open_series(self) -> Iterable[int]:
        return self._tx.db.scalars(
            select(tables.series.c.id).where(~tables.series.c.closed).order_by(tables.series.c.id)
        ).all()

    @cached_property
    def _entrant_lists(self) -> list[tuple[int, date, int]]:
        """Each event that has entrants, its first day, and the id of the first audit entry about it."""
        first = (
            select(func.coalesce(func.min(tables.audit.c.id), 0))
            .where(audit.is_about("event", tables.events.c.id))
            .scalar_subquery()
        )
        query = (
            select(tables.events.c.id, tables.events.c.starts_on, first)
            .where(tables.events.c.id.in_(select(tables.entrants.c.event_id)))
            .order_by(tables.events.c.id)
        )
        return [(key, starts_on, added) for key, starts_on, added in self._tx.db.execute(query)]
