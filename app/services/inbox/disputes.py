"""A player says that a stored match is wrong. The rating stands until an officer acts.

A dispute is open until an officer settles it on purpose, and its state and answer never change after that.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, false, or_, select

from app.db import tables
from app.db.rows import MatchRow
from app.faults import ConflictError, ForbiddenError, InvalidError, NotFoundError, fault
from app.services import clubs, events, matches
from app.services.core import audit, references
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Input, Reason
from app.services.matches import Match


class Answer(Input):
    answer: Reason


@dataclass(frozen=True, slots=True)
class Dispute:
    """Where a correction or a voiding settled it, `answer` is the reason that was given for that.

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


def _as_officer(actor: Actor) -> ColumnElement[bool]:
    """Those who may correct the match."""
    e = tables.events.c
    is_host = select(e.id).where(e.id == tables.matches.c.event_id, e.club_id.in_([actor.club_id])).exists()
    return or_(references.owned_by(actor, tables.matches), is_host if actor.acts_for(actor.club_id) else false())


def _clubs_of(tx: Reading, match: MatchRow) -> list[str]:
    host = events.get(tx, match.event_id).club_id if match.event_id else None
    return list(dict.fromkeys(clubs.get(tx, each).name for each in (match.reporter_club_id, host) if each))


def waiting_for(actor: Actor) -> ColumnElement[bool]:
    return IS_OPEN & _as_officer(actor)


def visible_to(tx: Reading, actor: Actor, *which: ColumnElement[bool]) -> list[Dispute]:
    """Newest first. The two who were in the match when it was raised see a dispute, and so do the match's officers."""
    own = actor.player_id or 0
    is_seen = or_(tables.disputes.c.player_id == own, tables.disputes.c.opponent_id == own, _as_officer(actor))
    query = select(
        tables.disputes.c.id,
        tables.disputes.c.state,
        tables.disputes.c.match_id,
        tables.disputes.c.player_id,
        tables.players.c.name,
        tables.disputes.c.reason,
        tables.disputes.c.raised_at,
        tables.disputes.c.answer,
    )
    query = query.join_from(tables.disputes, tables.matches).join(
        tables.players, tables.players.c.id == tables.disputes.c.player_id
    )
    rows: Sequence[Any] = tx.db.execute(query.where(is_seen, *which).order_by(tables.disputes.c.id.desc())).all()
    stored = matches.stored_among(tx, {row.match_id for row in rows})
    pairs = ((row, stored[row.match_id]) for row in rows)
    return [Dispute(**row._asdict(), match=matches.view(tx, x), clubs=_clubs_of(tx, x)) for row, x in pairs]


def of_match(tx: Reading, actor: Actor, match_id: int) -> list[Dispute]:
    return visible_to(tx, actor, tables.disputes.c.match_id == match_id)


def raised_by(tx: Reading, actor: Actor) -> list[Dispute]:
    return visible_to(tx, actor, tables.disputes.c.player_id == actor.player_id)


def get(tx: Reading, actor: Actor, dispute_id: int) -> Dispute:
    if found := visible_to(tx, actor, tables.disputes.c.id == dispute_id):
        return found[0]
    raise NotFoundError(fault("unknown_dispute", "You have no dispute with id {id}.", id=dispute_id))


def may_dispute(tx: Reading, actor: Actor, match: Match) -> bool:
    is_own = actor.player_id in (match.winner.id, match.loser.id) and not match.voided
    return is_own and not visible_to(
        tx, actor, tables.disputes.c.match_id == match.id, tables.disputes.c.player_id == actor.player_id, IS_OPEN
    )


def raise_dispute(tx: Writing, match_id: int, reason: str) -> Dispute:
    tx.actor.authorise(Permission.PLAY)
    match = matches.get(tx, match_id)
    if tx.actor.player_id not in (match.winner.id, match.loser.id):
        raise ForbiddenError(fault("not_your_match", "You can dispute only a match that you played yourself."))
    if not may_dispute(tx, tx.actor, match):
        raise ConflictError(fault("already_disputed", "This match is voided, or your dispute of it is still open."))
    own, other = (match.winner.id, match.loser.id)[:: 1 if match.winner.id == tx.actor.player_id else -1]
    dispute_id = tx.insert(
        tables.disputes,
        match_id=match_id,
        player_id=own,
        opponent_id=other,
        reason=reason,
        raised_at=tx.now,
        state="open",
    )
    audit.note(tx, Action.DISPUTE, "dispute", dispute_id)
    return get(tx, tx.actor, dispute_id)


def _to_settle(tx: Writing, dispute_id: int) -> Dispute:
    tx.actor.authorise(Permission.RECORD_MATCHES)
    found = get(tx, tx.actor, dispute_id)
    matches.load_own_match(tx, tx.actor, found.match_id)
    if found.state != "open":
        raise ConflictError(fault("dispute_settled", "This dispute has been settled already."))
    return found


def _settle(tx: Writing, dispute_id: int, state: str, text: str) -> None:
    tx.update(tables.disputes, dispute_id, state=state, answer=text)
    audit.note(tx, Action.ANSWER, "dispute", dispute_id)


def answer(tx: Writing, dispute_id: int, text: str) -> Dispute:
    """Settle it without changing the match."""
    _settle(tx, _to_settle(tx, dispute_id).id, "answered", text)
    return get(tx, tx.actor, dispute_id)


@contextmanager
def settling(tx: Writing, match_id: int, dispute_ids: Collection[int], reason: str) -> Iterator[None]:
    """Around a correction or a voiding that settles these disputes of the match. Its reason becomes their answer."""
    chosen = [_to_settle(tx, each) for each in set(dispute_ids)]
    for each in (each for each in chosen if each.match_id != match_id):
        raise InvalidError(fault("other_match", "Dispute {id} is about another match.", field="settle", id=each.id))
    yield
    for each in chosen:
        now = matches.stored(tx, match_id)
        state = "voided" if now.voided else "answered" if now.version == each.match.version else "corrected"
        _settle(tx, each.id, state, reason)
