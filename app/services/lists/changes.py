"""The public part of the audit log, for a program that mirrors the archive: what has changed, and where to read it.

Writers take turns, so the ids rise in the order of commit. A change's routes are worked out when it is read, from the
archive as it is then. Whatever has come or gone since has a later change of its own.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import CompoundSelect, func, select, tuple_, union

from app.db import tables
from app.services import events
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading, Record, Writing
from app.services.core.audit import Subject
from app.services.core.listing import Page
from app.settings import OSLO

_MOST_ROUTES = 20_000
"""A page ends early when its changes have named this many routes."""

# These are templates of routes. A name in braces is a method of `_RouteFiller`, and the route is given once for each
# value that the method returns.
_RESULTS = "/events/{touched_events}/results"
_PAIRINGS = "/events/{drawn_events}/pairings"
_TABLES = "/series/{open_series}/table"
_ENTRANTS = "/events/{with_entrants}/entrants"
_LATER_ENTRANTS = "/events/{with_later_entrants}/entrants"
_EVERYTHING = (
    *("/clubs", "/players", "/checkpoints", "/events", "/matches", "/series", "/editions", "/regulations"),
    *("/events/{all_events}/results", "/events/{all_events}/entrants", "/events/{all_drawn_events}/pairings"),
    *("/series/{all_series}/table", "/editions/{all_editions}/ranking"),
)
_MATCH = ("/matches/{subject}", _RESULTS, _PAIRINGS, _TABLES)
_PLAYER = ("/players/{subject}", "/checkpoints", _ENTRANTS)
_EVENT = ("/events/{subject}", "/events/{subject}/results", "/events/{subject}/entrants", _PAIRINGS, _TABLES)
_SERIES = ("/series/{subject}", "/series/{subject}/table")
_ROUTES: dict[Subject, dict[tuple[Action, ...], tuple[str, ...]]] = {
    "match": {
        (Action.RECORD, Action.CORRECT, Action.VOID, Action.RESTORE): _MATCH,
        (Action.SAME_MATCH,): ("/matches/{subject}", _PAIRINGS),
        (Action.ATTACH_TRANSCRIPT, Action.REMOVE_TRANSCRIPT): _MATCH,
    },
    "player": {
        (Action.ADD, Action.RESTORE, Action.ADD_CHECKPOINT, Action.REMOVE_CHECKPOINT): _PLAYER,
        (Action.CORRECT,): (*_PLAYER, "/matches?player_id={subject}", _RESULTS, _PAIRINGS, _TABLES),
        (Action.MERGE,): (
            "/players",
            "/checkpoints",
            "/matches?player_id={subject}",
            *(_RESULTS, _ENTRANTS, _PAIRINGS, _TABLES),
        ),
        (Action.ANONYMISE,): _EVERYTHING,
    },
    "club": {
        (Action.ADD, Action.REMOVE): ("/clubs",),
        (Action.CORRECT, Action.MERGE): ("/clubs", "/players", "/events", "/series", _RESULTS, _TABLES),
    },
    "event": {
        (Action.ADD, Action.ENTER_PLACES, Action.DECLARE_STAGES, Action.LIST_ENTRANTS): _EVENT,
        (Action.WITHDRAW_ENTRANT, Action.REINSTATE_ENTRANT): _EVENT,
        (Action.ADD_BYE, Action.REMOVE_BYE, Action.SET_TITLE): _EVENT,
        (Action.DRAW, Action.TAKE_BACK_DRAW, Action.SWAP): _EVENT,
        (Action.SET_TEAMS, Action.DRAW_SCHEDULE, Action.TAKE_BACK_SCHEDULE): _EVENT,
        (Action.CORRECT,): (*_EVENT, "/matches?event_id={subject}"),
        (Action.MERGE,): ("/events", *_EVENT, "/matches?event_id={subject}", "/series"),
        (Action.REMOVE,): ("/events",),
    },
    "import": {
        (Action.IMPORT,): (
            *("/clubs", "/players", "/checkpoints", "/events", "/matches?import_id={subject}"),
            *(_RESULTS, _ENTRANTS, _PAIRINGS, _TABLES),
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
"""The routes to read again after a change, by its subject and then by the actions that have the same routes."""
PUBLIC_ROUTES: dict[tuple[str, str], tuple[str, ...]] = {
    (subject, str(action)): routes
    for subject, routes_by_actions in _ROUTES.items()
    for actions, routes in routes_by_actions.items()
    for action in actions
}
"""The same, by subject and single action. Any other audit entry is private."""
_OF_A_LEAGUE = ("teams", "team-table", "fixtures", "top-scorers")
"""The routes beneath an event that follow its results, if it has or has had teams."""
_RESULTS_OF_EVENT = re.compile(r"/events/(\d+)/results")
_RERATED = ("/players", "/matches?since={rerated_from}", _LATER_ENTRANTS)
"""The further routes of any change that has rated matches again."""
_NAME_IN_BRACES = re.compile(r"{(\w+)}")


@dataclass(frozen=True, slots=True)
class PublicChange:
    """One change to the public part of the archive.

    `rerated_from` is the earliest date whose figures may have changed. `routes` are those to read again.
    """

    id: int
    at: datetime
    action: str
    subject: str
    subject_id: int | None
    rerated_from: date | None
    routes: list[str]


def page_after(tx: Reading, last_seen: int, limit: int) -> Page[PublicChange]:
    """Return a page of the public changes whose ids are above `last_seen`, oldest first.

    The first change of all names every route, since an archive begins with a regulation.
    """
    is_public = tuple_(tables.audit.c.subject, tables.audit.c.action).in_(PUBLIC_ROUTES)
    query = select(tables.audit).where(tables.audit.c.id > last_seen, is_public).order_by(tables.audit.c.id)
    filler = _RouteFiller(tx)
    changes: list[PublicChange] = []
    route_count = 0
    for entry in tx.db.execute(query.limit(limit + 1)).all():
        if len(changes) == limit or route_count >= _MOST_ROUTES:
            return Page(changes, {"after": changes[-1].id})
        is_first_of_all = not last_seen and not changes
        routes = filler.routes_of(entry, with_everything=is_first_of_all)
        route_count += len(routes)
        changes.append(
            PublicChange(entry.id, entry.at, entry.action, entry.subject, entry.subject_id, entry.rerated_from, routes)
        )
    return Page(changes, None)


def last_noted_day(tx: Reading) -> date:
    """Return the last day whose beginning is in the feed, or else the day of the archive's first change."""
    last_new_day = (
        select(tables.audit.c.at)
        .where(audit.is_about("archive", None), tables.audit.c.action == Action.NEW_DAY)
        .where(tables.audit.c.at < tx.now + timedelta(days=1))  # One from a wrong clock must not stop all later ones.
        .order_by(tables.audit.c.id.desc())
        .limit(1)
    )
    noted_at = tx.db.scalar(last_new_day)
    if noted_at is None:
        noted_at = tx.db.scalar(select(tables.audit.c.at).order_by(tables.audit.c.id).limit(1))
    if noted_at is None:
        return tx.today
    return noted_at.astimezone(OSLO).date()


def note_new_day(tx: Writing) -> None:
    """Write an audit entry that puts today in the feed, unless it is there.

    A new day is a change, since events end at midnight, and dated rules and marks begin.
    """
    last_day = last_noted_day(tx)
    if last_day < tx.today:
        before = {"as_of": last_day.isoformat()}
        after = {"as_of": tx.today.isoformat()}
        audit.note(tx, Action.NEW_DAY, "archive", None, before=before, after=after)


class _EntrantList(NamedTuple):
    """An event that has a list of entrants."""

    event_id: int
    starts_on: date
    first_entry_id: int
    """The id of the first audit entry about the event, or 0 if there is none."""


class _RouteFiller:
    """Fills in the route templates of audit entries. What the entries of a page share is read once."""

    def __init__(self, tx: Reading) -> None:
        self._tx = tx

    def routes_of(self, entry: Record, *, with_everything: bool) -> list[str]:
        """Return the routes that a mirror must read again after an audit entry, each of them once."""
        templates = list(PUBLIC_ROUTES[entry.subject, entry.action])
        if entry.rerated_from:
            templates += _RERATED
        if with_everything:
            templates += _EVERYTHING
        paths = [path for template in templates for path in self._fill(template, entry)]
        return list(dict.fromkeys(f"/api/v1{path}" for path in [*paths, *self._paths_of_leagues(paths)]))

    def _paths_of_leagues(self, paths: list[str]) -> Iterator[str]:
        """Yield the further paths of each league whose results are among `paths`."""
        for results in filter(None, map(_RESULTS_OF_EVENT.fullmatch, paths)):
            if int(results[1]) in self._leagues:
                yield from (f"/events/{results[1]}/{part}" for part in _OF_A_LEAGUE)

    def _fill(self, template: str, entry: Record) -> Iterator[str]:
        """Yield the paths that a template stands for in this entry."""
        placeholder = _NAME_IN_BRACES.search(template)
        if placeholder is None:
            yield template
            return
        values_in = getattr(self, placeholder[1])
        for value in values_in(entry):
            yield _NAME_IN_BRACES.sub(str(value), template)

    # The methods that the templates name.

    def subject(self, entry: Record) -> list[int]:
        """Return a list of just the id of what the entry is about."""
        return [entry.subject_id]

    def rerated_from(self, entry: Record) -> list[date]:
        """Return a list of just the first day that the entry has rated again."""
        return [entry.rerated_from]

    def all_events(self, _: Record) -> Iterable[int]:
        """Return the ids of all events."""
        return self._last_days.keys()

    def all_series(self, _: Record) -> Iterable[int]:
        """Return the ids of all series."""
        return self._tx.db.scalars(select(tables.series.c.id).order_by(tables.series.c.id)).all()

    def all_editions(self, _: Record) -> Iterable[int]:
        """Return the ids of all editions that are not withdrawn."""
        query = select(tables.editions.c.id).where(~tables.editions.c.withdrawn).order_by(tables.editions.c.id)
        return self._tx.db.scalars(query).all()

    def open_series(self, _: Record) -> Iterable[int]:
        """Return the ids of the series that are not closed."""
        return self._open_series

    def with_entrants(self, entry: Record, since: date = date.min) -> list[int]:
        """Return the ids of the events that have entrants, existed before the entry, and begin on or after `since`.

        A list of entrants shows ratings and ranks, so it changes when they do.
        """
        return [
            event.event_id
            for event in self._entrant_lists
            if event.first_entry_id < entry.id and event.starts_on >= since
        ]

    def with_later_entrants(self, entry: Record) -> list[int]:
        """Return the ids of the events with entrants that begin on or after the first day that the entry affects."""
        first_day = entry.rerated_from or date.fromisoformat(entry.before["as_of"])
        return self.with_entrants(entry, first_day)

    def touched_events(self, entry: Record) -> list[int]:
        """Return the events whose results the entry may have changed, by the ids that they have now."""
        present_ids = {self._merged_events.get(event_id, event_id) for event_id in self._events_of(entry)}
        return sorted(event_id for event_id in present_ids if event_id is not None and event_id in self._last_days)

    def all_drawn_events(self, _: Record) -> list[int]:
        """Return the ids of all events that have been drawn here."""
        return sorted(self._drawn_events)

    def drawn_events(self, entry: Record) -> list[int]:
        """Return those of the events that the entry concerns which have been drawn here."""
        if not self._drawn_events:
            return []
        concerned = self.touched_events(entry)
        if entry.subject == "event":
            concerned = [self._merged_events.get(entry.subject_id, entry.subject_id)]
        return [event_id for event_id in concerned if event_id in self._drawn_events]

    # What those methods read.

    def _events_of(self, entry: Record) -> Iterable[int | None]:
        """Return the ids of the events that an entry concerns. Some may be None, or merged or removed since."""
        before = entry.before or {}
        after = entry.after or {}
        match entry.subject:
            case "match" if "event_id" in after:
                return before.get("event_id"), after["event_id"]
            case "match":
                event_of_match = select(tables.matches.c.event_id).where(tables.matches.c.id == entry.subject_id)
                return self._tx.db.scalars(event_of_match).all()
            case "player" if entry.action == Action.MERGE or before.get("name") != after.get("name"):
                return self._events_that_name(entry.subject_id)
            case "club":
                hosted = select(tables.events.c.id).where(tables.events.c.club_id == entry.subject_id)
                return self._tx.db.scalars(hosted).all()
            case "import":
                return self._events_of_import(entry)
            case "archive":
                return self._events_ending(date.fromisoformat(before["as_of"]), date.fromisoformat(after["as_of"]))
        return ()

    def _events_of_import(self, entry: Record) -> list[int | None]:
        """Return the ids of the events of an import's matches, and of those that end on days that it rated again.

        An import may put stored matches in another order, which rates them again.
        """
        query = select(tables.matches.c.event_id).where(tables.matches.c.import_id == entry.subject_id).distinct()
        imported = self._tx.db.scalars(query).all()
        rerated = self._events_ending(entry.rerated_from or date.max, entry.at.astimezone(OSLO).date())
        return [*imported, *rerated]

    def _events_ending(self, first: date, last: date) -> list[int]:
        """Return the ids of the events whose last day is from `first` to `last`, both included."""
        return [event_id for event_id, ends_on in self._last_days.items() if first <= ends_on <= last]

    def _events_that_name(self, player_id: int) -> Iterable[int | None]:
        """Return the ids of the events where a player has a match, a place, a bye or a team, or is an entrant."""
        placed = select(tables.entered_stages.c.event_id).join(tables.entered_places)
        query: CompoundSelect[Any] = union(
            select(tables.matches.c.event_id).where(tables.matches.c.winner_id == player_id),
            select(tables.matches.c.event_id).where(tables.matches.c.loser_id == player_id),
            placed.where(tables.entered_places.c.player_id == player_id),
            select(tables.entrants.c.event_id).where(tables.entrants.c.player_id == player_id),
            select(tables.squad_members.c.event_id).where(tables.squad_members.c.player_id == player_id),
            select(tables.byes.c.event_id).where(tables.byes.c.player_id == player_id),
        )
        return self._tx.db.scalars(query).all()

    @cached_property
    def _last_days(self) -> dict[int, date]:
        """Return the last day of every event, by its id."""
        query = select(tables.events.c.id, tables.events.c.ends_on).order_by(tables.events.c.id)
        return dict(self._tx.db.execute(query).all())

    @cached_property
    def _drawn_events(self) -> set[int]:
        """Return the ids of the events that have had a draw, also one that was taken back."""
        return self._events_that_have_had(Action.DRAW)

    @cached_property
    def _leagues(self) -> set[int]:
        """Return the ids of the events that have had teams, also ones that were removed."""
        return self._events_that_have_had(Action.SET_TEAMS)

    def _events_that_have_had(self, action: Action) -> set[int]:
        """Return the present ids of the events that have an audit entry with this action."""
        logged = select(tables.audit.c.subject_id).where(
            tables.audit.c.subject == "event", tables.audit.c.action == action
        )
        present_ids = {self._merged_events.get(each, each) for each in self._tx.db.scalars(logged)}
        return {event_id for event_id in self._last_days if event_id in present_ids}

    @cached_property
    def _merged_events(self) -> dict[int | None, int]:
        """Return the id of the event that stays, by the id of each event that was merged into another."""
        return events.merged_ids(self._tx)

    @cached_property
    def _open_series(self) -> Iterable[int]:
        """Return the ids of the series that are not closed."""
        query = select(tables.series.c.id).where(~tables.series.c.closed).order_by(tables.series.c.id)
        return self._tx.db.scalars(query).all()

    @cached_property
    def _entrant_lists(self) -> list[_EntrantList]:
        """Return each event that has entrants, with its first day and its first audit entry."""
        first_entry_id = (
            select(func.coalesce(func.min(tables.audit.c.id), 0))
            .where(audit.is_about("event", tables.events.c.id))
            .scalar_subquery()
        )
        query = (
            select(tables.events.c.id, tables.events.c.starts_on, first_entry_id)
            .where(tables.events.c.id.in_(select(tables.entrants.c.event_id)))
            .order_by(tables.events.c.id)
        )
        return [_EntrantList(*row) for row in self._tx.db.execute(query)]
