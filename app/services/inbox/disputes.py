"""A player says that a stored match is wrong. The rating stands until an officer acts.

A dispute is open until an officer settles it on purpose, and its state and answer never change after that.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, or_, select

from app.db import tables
from app.db.rows import MatchRow
from app.faults import ConflictError, ForbiddenError, InvalidError, NotFoundError, fault
from app.services import clubs, events, matches
from app.services.core import audit, references
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Input, Reason
from app.services.inbox import telling
from app.services.matches import Match


class Answer(Input):
    """An officer's answer to a dispute."""

    answer: Reason


@dataclass(frozen=True, slots=True)
class Dispute:
    """A player's word that a stored match is wrong.

    Where a correction or a voiding settled it, `answer` is the reason that was given for that.

    `clubs` have it in their inbox: the one that entered the match, and the event's host. With none, only admins have.
    """

    id: int
    state: Literal["open", "answered", "corrected", "voided"]
    match_id: int
    player_id: int
    name: str
    reason: str
    raised_at: datetime
    answer: str | None
    match: Match
    clubs: list[str]


IS_OPEN = tables.disputes.c.state == "open"


def raise_dispute(tx: Writing, match_id: int, reason: str) -> Dispute:
    """Store a player's dispute of a match, to wait for an officer.

    Refuses a match that the user did not play, that is voided, or that the user has an open dispute of.
    """
    tx.actor.authorise(Permission.PLAY)
    match = matches.get(tx, match_id)
    if tx.actor.player_id not in (match.winner.id, match.loser.id):
        raise ForbiddenError(fault("not_your_match", "You can dispute only a match that you played yourself."))
    if not may_dispute(tx, tx.actor, match):
        raise ConflictError(fault("already_disputed", "This match is voided, or your dispute of it is still open."))
    opponent = match.loser if match.winner.id == tx.actor.player_id else match.winner
    dispute_id = tx.insert(
        tables.disputes,
        match_id=match_id,
        player_id=tx.actor.player_id,
        opponent_id=opponent.id,
        reason=reason,
        raised_at=tx.now,
        state="open",
    )
    audit.note(tx, Action.DISPUTE, "dispute", dispute_id)
    this_one = select(tables.disputes.c.id).join(tables.matches).where(tables.disputes.c.id == dispute_id)
    telling.tell_officers(tx, lambda officer: this_one.where(waiting_for(officer)))
    return get(tx, tx.actor, dispute_id)


def may_dispute(tx: Reading, actor: Actor, match: Match) -> bool:
    """Return whether the user played in a match that is not voided, and has no open dispute of it."""
    if match.voided or actor.player_id not in (match.winner.id, match.loser.id):
        return False
    is_own = tables.disputes.c.player_id == actor.player_id
    return not visible_to(tx, actor, tables.disputes.c.match_id == match.id, is_own, IS_OPEN)


def answer(tx: Writing, dispute_id: int, text: str) -> Dispute:
    """Settle an open dispute with an answer, without changing the match. Only one who may correct the match can."""
    dispute = _get_to_settle(tx, dispute_id)
    _settle(tx, dispute, "answered", text)
    return get(tx, tx.actor, dispute_id)


@contextmanager
def settling(tx: Writing, match_id: int, dispute_ids: Collection[int], reason: str) -> Iterator[None]:
    """Settle these disputes of a match after the `with` block has corrected or voided it. `reason` is their answer.

    Refuses beforehand a dispute that is settled, is about another match, or is not the user's to settle.
    """
    chosen = [_get_to_settle(tx, dispute_id) for dispute_id in set(dispute_ids)]
    for dispute in chosen:
        if dispute.match_id != match_id:
            raise InvalidError(
                fault("other_match", "Dispute {id} is about another match.", field="settle", id=dispute.id)
            )
    yield
    for dispute in chosen:
        match = matches.stored(tx, match_id)
        if match.voided:
            state = "voided"
        elif match.version == dispute.match.version:
            state = "answered"
        else:
            state = "corrected"
        _settle(tx, dispute, state, reason)


def get(tx: Reading, actor: Actor, dispute_id: int) -> Dispute:
    """Return a dispute. Raises `NotFoundError` if there is none with this id that the user may see."""
    if found := visible_to(tx, actor, tables.disputes.c.id == dispute_id):
        return found[0]
    raise NotFoundError(fault("unknown_dispute", "You have no dispute with id {id}.", id=dispute_id))


def of_match(tx: Reading, actor: Actor, match_id: int) -> list[Dispute]:
    """Return the disputes of a match that the user may see, newest first."""
    return visible_to(tx, actor, tables.disputes.c.match_id == match_id)


def raised_by(tx: Reading, actor: Actor) -> list[Dispute]:
    """Return the disputes that the user has raised, newest first."""
    return visible_to(tx, actor, tables.disputes.c.player_id == actor.player_id)


def visible_to(tx: Reading, actor: Actor, *conditions: ColumnElement[bool]) -> list[Dispute]:
    """Return the disputes that the user may see and that meet the conditions, newest first.

    The two who were in the match when a dispute was raised see it, and so do the match's officers.
    """
    own_id = actor.player_id or 0
    is_seen = or_(tables.disputes.c.player_id == own_id, tables.disputes.c.opponent_id == own_id, _is_officer(actor))
    query = (
        select(
            tables.disputes.c.id,
            tables.disputes.c.state,
            tables.disputes.c.match_id,
            tables.disputes.c.player_id,
            tables.players.c.name,
            tables.disputes.c.reason,
            tables.disputes.c.raised_at,
            tables.disputes.c.answer,
        )
        .join_from(tables.disputes, tables.matches)
        .join(tables.players, tables.players.c.id == tables.disputes.c.player_id)
        .where(is_seen, *conditions)
        .order_by(tables.disputes.c.id.desc())
    )
    rows: Sequence[Any] = tx.db.execute(query).all()
    matches_by_id = matches.stored_among(tx, {row.match_id for row in rows})
    found = []
    for row in rows:
        match = matches_by_id[row.match_id]
        found.append(Dispute(**row._asdict(), match=matches.view(tx, match), clubs=_responsible_clubs(tx, match)))
    return found


def waiting_for(actor: Actor) -> ColumnElement[bool]:
    """Return the condition that a dispute is open, and that the user may settle it. The query must join its match."""
    return IS_OPEN & _is_officer(actor)


def _is_officer(actor: Actor) -> ColumnElement[bool]:
    """Return the condition that the user may correct a match, as its owner or as the host of its event."""
    is_owner = references.owned_by(actor, tables.matches)
    if not actor.acts_for(actor.club_id):
        return is_owner
    hosted_event = select(tables.events.c.id).where(
        tables.events.c.id == tables.matches.c.event_id, tables.events.c.club_id.in_([actor.club_id])
    )
    return or_(is_owner, hosted_event.exists())


def _responsible_clubs(tx: Reading, match: MatchRow) -> list[str]:
    """Return the names of the club that entered a match and of its event's host, each once."""
    club_ids = [match.reporter_club_id]
    if match.event_id:
        club_ids.append(events.get(tx, match.event_id).club_id)
    return list(dict.fromkeys(clubs.get(tx, club_id).name for club_id in club_ids if club_id))


def _get_to_settle(tx: Writing, dispute_id: int) -> Dispute:
    """Return a dispute, or refuse if it is settled already or the user may not correct its match."""
    tx.actor.authorise(Permission.RECORD_MATCHES)
    dispute = get(tx, tx.actor, dispute_id)
    matches.load_own_match(tx, tx.actor, dispute.match_id)
    if dispute.state != "open":
        raise ConflictError(fault("dispute_settled", "This dispute has been settled already."))
    return dispute


def _settle(tx: Writing, dispute: Dispute, state: str, text: str) -> None:
    """Store a dispute's final state and its answer, write the audit entry, and leave a notice for its player."""
    tx.update(tables.disputes, dispute.id, state=state, answer=text)
    audit.note(tx, Action.ANSWER, "dispute", dispute.id)
    if dispute.player_id != tx.actor.player_id:
        is_about_its_change = (tables.notices.c.match_id == dispute.match_id) & tables.notices.c.dispute_id.is_(None)
        # The answer shows the match as it is now, so one notice will do.
        tx.db.execute(
            tables.notices.delete().where(tables.notices.c.player_id == dispute.player_id, is_about_its_change)
        )
        tx.insert(tables.notices, player_id=dispute.player_id, match_id=dispute.match_id, dispute_id=dispute.id)
        telling.tell_player(tx, dispute.player_id)
