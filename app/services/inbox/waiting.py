"""What waits for a user. A secretary sees the club's, and an admin all."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Literal

from sqlalchemy import func, literal, select

from app.db import tables
from app.faults import ConflictError, Fault, fault
from app.formats.findings import JsonFault
from app.services import events, players, seasons, tournaments
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.listing import Window
from app.services.events import Event
from app.services.inbox import disputes, submissions
from app.services.inbox.disputes import Dispute
from app.services.inbox.submissions import Submission
from app.services.players import Player
from app.tournament.classes import EventClass
from app.tournament.labels import caseless_key
from app.tournament.stages import Stage

_SUBMISSIONS, _DUPLICATES, _EVENTS = 1000, 20, 200
"""How many of each are looked at, newest first."""


@dataclass(frozen=True, slots=True)
class BackupFailure:
    since: datetime
    cause: str


@dataclass(frozen=True, slots=True)
class Item:
    """The field for its kind is filled in. A duplicate has the id of its newer player.

    `rejection` and `overruled` tell a player what became of their own `submission`.
    """

    kind: Literal["submission", "rejection", "overruled", "dispute", "duplicate", "event", "backup"]
    id: int
    submission: Submission | None = None
    dispute: Dispute | None = None
    players: list[Player] = field(default_factory=list)
    event: Event | None = None
    findings: list[JsonFault] = field(default_factory=list)
    backup: BackupFailure | None = None


def backup_failure(tx: Reading) -> BackupFailure | None:
    """Until the next backup succeeds."""
    row = tx.db.execute(select(tables.backup_failures)).first()
    return BackupFailure(*row) if row else None


def count(tx: Reading, actor: Actor) -> int:
    """Count reports, news of one's own, disputes and a failed backup. The other kinds take work to find."""
    reports = select(func.count()).where(submissions.waiting_for(tx, actor))
    rejections = select(func.count()).where(submissions.has_unread_news(actor))
    complaints = (
        select(func.count()).select_from(tables.disputes.join(tables.matches)).where(disputes.waiting_for(actor))
    )
    failures = select(func.count()).select_from(tables.backup_failures).where(literal(actor.may(Permission.MAINTAIN)))
    return sum(
        tx.db.execute(select(*(each.scalar_subquery() for each in (reports, rejections, complaints, failures)))).one()
    )


def mark_as_read(tx: Writing, submission_id: int) -> Submission:
    """Take a rejected or overruled report out of the reporter's inbox. It stays among the player's reports."""
    tx.actor.authorise(Permission.PLAY)
    report = submissions.get(tx, tx.actor, submission_id)
    if report.state not in ("rejected", "confirmed") or report.reported_by != tx.actor.player_id:
        raise ConflictError(fault("not_rejected", "This is not a rejected or overruled report of yours."))
    audit.note(tx, Action.READ_REJECTION, "submission", report.id)
    return report


def _marks(findings: Sequence[Fault]) -> list[str]:
    """What tells findings apart, without any name."""
    return [
        " ".join([each.code, *(str(x) for x in each.text.values.values() if isinstance(x, int))]) for each in findings
    ]


def accept_findings(tx: Writing, event_id: int) -> Event:
    """The event leaves the inbox until it has a new finding. Its page still shows them."""
    draw = tournaments.draw_of(tx, events.get_for_editing(tx, tx.actor, event_id).id)
    audit.note(
        tx,
        Action.ACCEPT_FINDINGS,
        "event",
        draw.event.id,
        after={"code": _marks(tournaments.findings_of(tx, tx.actor, draw))},
    )
    return draw.event


def _matters(paid: set[str], own: EventClass, stage: Stage) -> bool:
    """An unclear stage waits only if it has rounds, or a series would pay for its places."""
    return tournaments.has_rounds(own, stage) or (
        stage.kind != "side" and not paid.isdisjoint(("", caseless_key(own.name)))
    )


def _events(tx: Reading, actor: Actor) -> list[Item]:
    newest = events.find_all(tx, events.editable_by(actor))[:_EVENTS]
    entries = audit.changes(tx, tables.audit.c.subject == "event", tables.audit.c.action == Action.ACCEPT_FINDINGS)
    accepted: dict[int | None, Counter[str]] = {
        each.subject_id: Counter((each.after or {})["code"]) for each in reversed(entries)
    }
    paid, waiting = seasons.paid_classes(tx), []
    for draw in tournaments.draws_of(tx, newest):
        found = tournaments.findings_of(tx, actor, draw, matters=partial(_matters, paid.get(draw.event.id, set())))
        if not Counter(_marks(found)) <= accepted.get(draw.event.id, Counter()):
            waiting.append(Item("event", draw.event.id, event=draw.event, findings=found))
    return waiting


def items(tx: Reading, actor: Actor) -> list[Item]:
    reports = submissions.visible_to(tx, actor, Window(_SUBMISSIONS), submissions.waiting_for(tx, actor)).items
    failure = backup_failure(tx) if actor.may(Permission.MAINTAIN) else None
    found = [Item("backup", 0, backup=failure)] if failure else []
    news = submissions.visible_to(tx, actor, Window(_SUBMISSIONS), submissions.has_unread_news(actor))
    found += [Item("rejection", each.id, submission=each) for each in news.items if each.state == "rejected"]
    found += [Item("overruled", each.id, submission=each) for each in news.items if each.state == "confirmed"]
    found += [Item("submission", each.id, submission=each) for each in reversed(reports)]
    found += [
        Item("dispute", each.id, dispute=each)
        for each in reversed(disputes.visible_to(tx, actor, disputes.waiting_for(actor)))
    ]
    if actor.acts_for(actor.club_id):
        pairs = players.likely_duplicates(
            tx, _DUPLICATES, club_id=None if actor.may(Permission.MERGE) else actor.club_id
        )
        found += [Item("duplicate", pair[1].id, players=list(pair)) for pair in pairs]
    return found + (_events(tx, actor) if actor.may(Permission.EDIT_EVENTS) else [])
