"""A user's inbox: reports to confirm, news of one's own matches, disputes, likely duplicates, events and backups.

A secretary sees the club's, and an admin all.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import Literal

from sqlalchemy import func, literal, select

from app.db import tables
from app.faults import ConflictError, Fault, fault
from app.formats.findings import JsonFault
from app.services import events, matches, players, seasons, tournaments
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.listing import Window
from app.services.events import Event
from app.services.inbox import disputes, notices, submissions
from app.services.inbox.disputes import Dispute
from app.services.inbox.submissions import Submission
from app.services.players import Player
from app.tournament.classes import EventClass
from app.tournament.labels import class_key
from app.tournament.stages import Stage

# How many of each are looked at, newest first.
_MOST_SUBMISSIONS = 1000
_MOST_DUPLICATES = 20
_MOST_EVENTS = 200


@dataclass(frozen=True, slots=True)
class BackupFailure:
    """Since when the service's own backups have failed, and why."""

    since: datetime
    cause: str


@dataclass(frozen=True, slots=True)
class Item:
    """One thing that waits for the user.

    The field for its kind is filled in. A duplicate has the id of its newer player.

    `rejection` and `overruled` tell a player what became of their own `submission`. `answer` has the player's own
    `dispute`. `changed` has a `match` of the player's as it is now, and says whether the player `had_won` it before.
    Those two have the id of a notice.
    """

    kind: Literal[
        "submission", "rejection", "overruled", "answer", "changed", "dispute", "duplicate", "event", "backup"
    ]
    id: int
    submission: Submission | None = None
    dispute: Dispute | None = None
    players: list[Player] = field(default_factory=list)
    event: Event | None = None
    findings: list[JsonFault] = field(default_factory=list)
    backup: BackupFailure | None = None
    match: matches.Match | None = None
    had_won: bool | None = None


def items(tx: Reading, actor: Actor) -> list[Item]:
    """Return all that is in a user's inbox, kind by kind, beginning with a failed backup."""
    return [
        *_backup_items(tx, actor),
        *about_matches(tx, actor),
        *_duplicate_items(tx, actor),
        *_event_items(tx, actor),
    ]


def about_matches(tx: Reading, actor: Actor) -> list[Item]:
    """Return the part of a user's inbox that is about reports, disputes and results. A mail tells of the same."""
    return [
        *_notice_items(tx, actor),
        *_news_items(tx, actor),
        *_submission_items(tx, actor),
        *_dispute_items(tx, actor),
    ]


def count(tx: Reading, actor: Actor) -> int:
    """Count a user's waiting reports, news, notices, disputes and failed backup. Other kinds take work to find."""
    disputed_matches = tables.disputes.join(tables.matches)
    counts = (
        select(func.count()).where(submissions.waiting_for(tx, actor)),
        select(func.count()).where(notices.is_for(actor)),
        select(func.count()).where(submissions.has_unread_news(actor)),
        select(func.count()).select_from(disputed_matches).where(disputes.waiting_for(actor)),
        select(func.count()).select_from(tables.backup_failures).where(literal(actor.may(Permission.MAINTAIN))),
    )
    in_one_query = select(*(query.scalar_subquery() for query in counts))
    return sum(tx.db.execute(in_one_query).one())


def backup_failure(tx: Reading) -> BackupFailure | None:
    """Return why the backups fail, or None if they do not. A failure stands until the next backup succeeds."""
    row = tx.db.execute(select(tables.backup_failures)).first()
    return BackupFailure(*row) if row else None


def mark_as_read(tx: Writing, submission_id: int) -> Submission:
    """Take a rejected or overruled report out of the reporter's inbox. It stays among the player's reports.

    Refuses another player's report, and one that is neither rejected nor confirmed.
    """
    tx.actor.authorise(Permission.PLAY)
    submission = submissions.get(tx, tx.actor, submission_id)
    if submission.state not in ("rejected", "confirmed") or submission.reported_by != tx.actor.player_id:
        raise ConflictError(fault("not_rejected", "This is not a rejected or overruled report of yours."))
    audit.note(tx, Action.READ_REJECTION, "submission", submission.id)
    return submission


def accept_findings(tx: Writing, event_id: int) -> Event:
    """Take an event out of the inbox until it has a new finding, by logging its present findings as accepted.

    Its page still shows them. Refuses a user who may not change the event.
    """
    event = events.get_for_editing(tx, tx.actor, event_id)
    draw = tournaments.draw_of(tx, event.id)
    findings = tournaments.findings_of(tx, tx.actor, draw)
    audit.note(tx, Action.ACCEPT_FINDINGS, "event", draw.event.id, after={"code": _finding_keys(findings)})
    return draw.event


def _backup_items(tx: Reading, actor: Actor) -> list[Item]:
    """Return the item for a failed backup, if there is one and the user looks after the service."""
    if not actor.may(Permission.MAINTAIN):
        return []
    failure = backup_failure(tx)
    return [Item("backup", 0, backup=failure)] if failure else []


def _notice_items(tx: Reading, actor: Actor) -> list[Item]:
    """Return the answers to the user's disputes and the changes to their results that they have not read."""
    found = []
    for notice in notices.unread(tx, actor):
        if notice.dispute:
            found.append(Item("answer", notice.id, dispute=notice.dispute, match=notice.match))
        else:
            found.append(Item("changed", notice.id, match=notice.match, had_won=notice.had_won))
    return found


def _news_items(tx: Reading, actor: Actor) -> list[Item]:
    """Return the user's own reports that are not marked as read: the rejected, and then the overruled."""
    news = submissions.visible_to(tx, actor, Window(_MOST_SUBMISSIONS), submissions.has_unread_news(actor)).items
    rejected = [Item("rejection", own.id, submission=own) for own in news if own.state == "rejected"]
    overruled = [Item("overruled", own.id, submission=own) for own in news if own.state == "confirmed"]
    return rejected + overruled


def _submission_items(tx: Reading, actor: Actor) -> list[Item]:
    """Return the reports that the user can confirm, oldest first."""
    page = submissions.visible_to(tx, actor, Window(_MOST_SUBMISSIONS), submissions.waiting_for(tx, actor))
    return [Item("submission", submission.id, submission=submission) for submission in reversed(page.items)]


def _dispute_items(tx: Reading, actor: Actor) -> list[Item]:
    """Return the open disputes that the user can settle, oldest first."""
    newest_first = disputes.visible_to(tx, actor, disputes.waiting_for(actor))
    return [Item("dispute", dispute.id, dispute=dispute) for dispute in reversed(newest_first)]


def _duplicate_items(tx: Reading, actor: Actor) -> list[Item]:
    """Return the pairs of players who may be one person: the club's for an officer, and all for one who may merge."""
    if not actor.acts_for(actor.club_id):
        return []
    club_id = None if actor.may(Permission.MERGE) else actor.club_id
    pairs = players.likely_duplicates(tx, _MOST_DUPLICATES, club_id=club_id)
    return [Item("duplicate", newer.id, players=[older, newer]) for older, newer in pairs]


def _event_items(tx: Reading, actor: Actor) -> list[Item]:
    """Return the events that the user hosts, and that have a finding which nobody has accepted.

    Working out the draws is slow, so this week's matches make only the recent events be looked at again.
    """
    if not actor.may(Permission.EDIT_EVENTS):
        return []
    newest = events.find_all(tx, events.editable_by(actor), most=_MOST_EVENTS)
    a_week_ago = tx.today - timedelta(7)
    recent = [event for event in newest if event.ends_on > a_week_ago]
    older = [event for event in newest if event.ends_on <= a_week_ago]
    items_of_older = tx.remember_past(a_week_ago, ("event items", actor), lambda: _items_among(tx, actor, older))
    found = _items_among(tx, actor, recent) | items_of_older
    return [found[event.id] for event in newest if event.id in found]


def _items_among(tx: Reading, actor: Actor, chosen: list[Event]) -> dict[int, Item]:
    """Return an item for each of these events that has a finding which nobody has accepted, by the event's id."""
    accepted = _accepted_findings(tx, chosen)
    paid_classes = seasons.paid_classes(tx)
    found = {}
    for draw in tournaments.draws_of(tx, chosen):
        event = draw.event
        matters = partial(_unclear_stage_matters, paid_classes.get(event.id, set()))
        findings = tournaments.findings_of(tx, actor, draw, matters=matters)
        new_findings = Counter(_finding_keys(findings)) - accepted.get(event.id, Counter())
        if new_findings:
            found[event.id] = Item("event", event.id, event=event, findings=findings)
    return found


def _accepted_findings(tx: Reading, chosen: list[Event]) -> dict[int | None, Counter[str]]:
    """Return the keys of the findings that were last accepted for each of these events, by the event's id."""
    entries = audit.changes(
        tx,
        tables.audit.c.subject == "event",
        tables.audit.c.subject_id.in_([event.id for event in chosen]),
        tables.audit.c.action == Action.ACCEPT_FINDINGS,
    )
    return {entry.subject_id: Counter((entry.after or {})["code"]) for entry in reversed(entries)}


def _finding_keys(findings: Sequence[Fault]) -> list[str]:
    """Return a text for each finding that tells it from others: its code and its numbers, but no name."""
    keys = []
    for finding in findings:
        numbers = [str(value) for value in finding.text.values.values() if isinstance(value, int)]
        keys.append(" ".join([finding.code, *numbers]))
    return keys


def _unclear_stage_matters(paid_classes: set[str], event_class: EventClass, stage: Stage) -> bool:
    """Return whether an unclear stage belongs in the inbox: if it has rounds, or a series would pay for its places."""
    if tournaments.has_rounds(event_class, stage):
        return True
    is_paid = "" in paid_classes or class_key(event_class.name) in paid_classes
    return is_paid and stage.kind != "side"
