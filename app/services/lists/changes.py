"""The public part of the audit log, for a program that mirrors the archive: what has changed, and where to read it.

Writers take turns, so the ids rise in the order of commit.
"""

from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import select, tuple_

from app.db import tables as t
from app.services.core.actions import Action
from app.services.core.archive import Reading
from app.services.core.audit import Subject
from app.services.core.paging import Page

a = t.audit.c
_EVERYTHING = ("/clubs", "/players", "/checkpoints", "/events", "/matches", "/series", "/editions", "/regulations")
_PLAYER, _EVENT, _SERIES = (
    ("/players/{id}",),
    ("/events/{id}", "/events/{id}/results"),
    ("/series/{id}", "/series/{id}/table"),
)
_ROUTES: dict[Subject, dict[tuple[Action, ...], tuple[str, ...]]] = {
    "match": {
        (Action.RECORD, Action.CORRECT, Action.VOID, Action.RESTORE): ("/matches/{id}",),
        (Action.ATTACH_TRANSCRIPT, Action.REMOVE_TRANSCRIPT): ("/matches/{id}",),
    },
    "player": {
        (Action.RESTORE,): _PLAYER,
        (Action.ADD, Action.ADD_CHECKPOINT, Action.REMOVE_CHECKPOINT): (*_PLAYER, "/checkpoints"),
        (Action.CORRECT,): (*_PLAYER, "/checkpoints", "/matches?player_id={id}"),
        (Action.MERGE,): ("/players", "/checkpoints", "/matches?player_id={id}"),
        (Action.ANONYMISE,): _EVERYTHING,
    },
    "club": {
        (Action.ADD, Action.REMOVE): ("/clubs",),
        (Action.CORRECT, Action.MERGE): ("/clubs", "/players", "/events", "/series"),
    },
    "event": {
        (Action.ADD, Action.ENTER_PLACES, Action.DECLARE_STAGES, Action.LIST_ENTRANTS): _EVENT,
        (Action.ADD_BYE, Action.REMOVE_BYE, Action.SET_TITLE): _EVENT,
        (Action.CORRECT,): (*_EVENT, "/matches?event_id={id}"),
        (Action.MERGE,): ("/events", "/events/{id}/results", "/matches?event_id={id}", "/series"),
        (Action.REMOVE,): ("/events",),
    },
    "import": {
        (Action.IMPORT,): ("/clubs", "/players", "/checkpoints", "/events", "/matches?import_id={id}"),
        (Action.UNDO,): _EVERYTHING,
    },
    "series": {
        (Action.ADD, Action.CORRECT, Action.ADD_POINTS, Action.TAKE_BACK_POINTS, Action.CLOSE, Action.REOPEN): _SERIES,
        (Action.REMOVE,): ("/series",),
    },
    "edition": {(Action.PUBLISH,): ("/editions", "/editions/{id}/ranking"), (Action.WITHDRAW,): ("/editions",)},
    "regulation": {(Action.ADD, Action.CORRECT, Action.REMOVE): ("/regulations", "/players")},
    "archive": {(Action.REPAIR, Action.RESTORE_BACKUP): _EVERYTHING},
}
PUBLIC: dict[tuple[str, str], tuple[str, ...]] = {
    (subject, str(each)): routes for subject, own in _ROUTES.items() for some, routes in own.items() for each in some
}
"""By subject and action. Any other entry is private."""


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


def after(tx: Reading, last_seen: int, limit: int) -> Page[PublicChange]:
    """Oldest first."""
    query = select(a.id, a.at, a.action, a.subject, a.subject_id, a.rerated_from).order_by(a.id).limit(limit + 1)
    found = []
    for key, at, action, subject, subject_id, since in tx.db.execute(
        query.where(a.id > last_seen, tuple_(a.subject, a.action).in_(PUBLIC))
    ):
        routes = [*PUBLIC[subject, action], *(("/players", f"/matches?since={since}") if since else ())]
        found.append(
            PublicChange(
                key,
                at,
                action,
                subject,
                subject_id,
                since,
                [f"/api/v1{x.format(id=subject_id)}" for x in dict.fromkeys(routes)],
            )
        )
    return Page(found[:limit], {"after": found[limit - 1].id} if found[limit:] else None)
