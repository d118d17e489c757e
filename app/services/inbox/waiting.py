"""What waits for a user. A secretary sees the club's, and an admin all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from sqlalchemy import func, select

from app.db import tables as t
from app.faults import Fault
from app.formats.findings import JsonFault
from app.services import events, players, tournaments
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.paging import Window
from app.services.events import Event
from app.services.inbox import disputes, submission_views
from app.services.inbox.disputes import Dispute
from app.services.inbox.submission_views import Submission
from app.services.players import Player

_SUBMISSIONS, _DUPLICATES, _EVENTS = 1000, 20, 200
"""How many of each are looked at, newest first."""
e = t.events.c


@dataclass(frozen=True, slots=True)
class Item:
    """The field for its kind is filled in. A duplicate has the id of its newer player."""

    kind: Literal["submission", "dispute", "duplicate", "event"]
    id: int
    submission: Submission | None = None
    dispute: Dispute | None = None
    players: list[Player] = field(default_factory=list)
    event: Event | None = None
    findings: list[JsonFault] = field(default_factory=list)


def count(tx: Reading, actor: Actor) -> int:
    """Submissions and disputes, in one query that reads only those. The other kinds take work to find."""
    reports = select(func.count()).where(submission_views.waiting_for(tx, actor))
    complaints = select(func.count()).select_from(t.disputes.join(t.matches)).where(disputes.waiting_for(actor))
    return int(tx.db.execute(select(reports.scalar_subquery() + complaints.scalar_subquery())).scalar_one())


def _marks(findings: Sequence[Fault]) -> list[str]:
    """What tells findings apart, without any name."""
    return [
        " ".join([each.code, *(str(x) for x in each.text.values.values() if isinstance(x, int))]) for each in findings
    ]


def accept_findings(tx: Writing, event_id: int) -> Event:
    """The event leaves the inbox until it has a new finding. Its page still shows them."""
    draw = tournaments.draw_of(tx, events.own_event(tx, tx.actor, event_id).id)
    audit.note(
        tx, Action.ACCEPT_FINDINGS, "event", draw.event.id, after={"code": _marks(tournaments.findings_of(tx, draw))}
    )
    return draw.event


def _events(tx: Reading, actor: Actor) -> list[Item]:
    own = (
        (e.club_id == actor.club_id) | (e.reporter_club_id == actor.club_id)
        if actor.club_id
        else e.reporter_id == actor.id
    )
    newest = events.those(tx, *([] if actor.may(Permission.CHANGE_ANY) else [own]))[:_EVENTS]
    entries = audit.changes(tx, t.audit.c.subject == "event", t.audit.c.action == Action.ACCEPT_FINDINGS)
    accepted: dict[int | None, Counter[str]] = {
        each.subject_id: Counter((each.after or {})["code"]) for each in reversed(entries)
    }
    return [
        Item("event", draw.event.id, event=draw.event, findings=found)
        for draw in tournaments.draws_of(tx, newest)
        if not Counter(_marks(found := tournaments.findings_of(tx, draw))) <= accepted.get(draw.event.id, Counter())
    ]


def items(tx: Reading, actor: Actor) -> list[Item]:
    reports = submission_views.those(tx, actor, Window(_SUBMISSIONS), submission_views.waiting_for(tx, actor)).items
    found = [Item("submission", each.id, submission=each) for each in reversed(reports)]
    found += [
        Item("dispute", each.id, dispute=each)
        for each in reversed(disputes.those(tx, actor, disputes.waiting_for(actor)))
    ]
    if actor.acts_for(actor.club_id):
        pairs = players.likely_duplicates(
            tx, _DUPLICATES, club_id=None if actor.may(Permission.MERGE) else actor.club_id
        )
        found += [Item("duplicate", pair[1].id, players=list(pair)) for pair in pairs]
    return found + (_events(tx, actor) if actor.may(Permission.EDIT_EVENTS) else [])
