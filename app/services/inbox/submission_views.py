"""Submissions as their players and officers see them. To anyone else they do not exist."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, cast

from sqlalchemy import ColumnElement, false, or_, select, true

from app.db import tables as t
from app.db.rows import SubmissionRow
from app.faults import Fault, NotFoundError, fault, warning
from app.formats.findings import JsonFault
from app.rating.formula import FORMULA
from app.rules.facts import MatchFacts, facts_of
from app.rules.result import Outcome
from app.services import accounts, events, matches, players
from app.services.core.actors import Actor, Permission, Role
from app.services.core.archive import Reading
from app.services.core.fields import WITH_FACTS, parse
from app.services.core.paging import Page, Window, page_from
from app.services.core.references import is_pending
from app.services.ledger import end_of, states_before
from app.services.matches import MatchReport

s = t.submissions.c
SubmissionState = Literal["pending", "confirmed", "rejected", "withdrawn", "expired"]


@dataclass(frozen=True, slots=True)
class SubmittedPlayer:
    """`change` is what a pending match would do to the rating, if it were confirmed now."""

    id: int
    name: str
    change: float | None


@dataclass(kw_only=True)
class Submission(MatchFacts):
    """`reported_by` is a player's id, and `twin_id` the opponent's earlier report.

    `settled_by` is a user's name, or for a player who reads it, the officer's club. `may_settle` says that the reader
    may reject it. `may_confirm` is the same, except that a match in another club's event `waits_for_host`.
    """

    __pydantic_config__ = WITH_FACTS
    id: int
    state: SubmissionState
    match_id: int | None
    played_on: date
    winner: SubmittedPlayer
    loser: SubmittedPlayer
    event_id: int | None
    event: str | None
    reported_by: int
    club_id: int
    submitted_at: datetime
    expires_at: datetime
    settled_by: str | None
    reason: str | None
    twin_id: int | None
    may_settle: bool
    may_confirm: bool
    waits_for_host: bool
    warnings: list[JsonFault]


_IS_IN_ANOTHERS_EVENT = (
    select(t.events.c.id).where(t.events.c.id == s.event_id, events.HOST.is_distinct_from(s.club_id)).exists()
)


def _as_host(actor: Actor) -> ColumnElement[bool]:
    return select(t.events.c.id).where(t.events.c.id == s.event_id, events.hosted_by(actor)).exists()


def _as_officer(actor: Actor) -> ColumnElement[bool]:
    if actor.may(Permission.CHANGE_ANY):
        return true()
    return or_(s.club_id == actor.club_id if actor.acts_for(actor.club_id) else false(), _as_host(actor))


def _seen_by(actor: Actor) -> ColumnElement[bool]:
    own = actor.player_id or 0
    return or_(s.player_id == own, s.opponent_id == own, _as_officer(actor))


def waiting_for(tx: Reading, actor: Actor) -> ColumnElement[bool]:
    """Those that `actor` can confirm."""
    is_not_own = (s.player_id != (actor.player_id or 0)) & (s.user_id != (actor.id or 0))
    return is_pending(tx) & _seen_by(actor) & is_not_own & (~_IS_IN_ANOTHERS_EVENT | _as_host(actor))


def may_settle(tx: Reading, actor: Actor, row: SubmissionRow) -> bool:
    """For one who sees it. Nobody confirms their own, nor does a secretary with a second login under their own name."""
    is_namesake = actor.role is Role.SECRETARY and actor.player_id is None
    is_namesake = is_namesake and players.bears_name(actor.name, players.stored(tx, row.player_id).name)
    return actor.player_id != row.player_id and actor.id != row.user_id and not is_namesake


def waits_for_host(tx: Reading, row: SubmissionRow) -> bool:
    """A match can decide an event's winner and its host's season, so no other club confirms one into it."""
    return row.event_id is not None and bool(tx.db.scalar(select(s.id).where(s.id == row.id, _IS_IN_ANOTHERS_EVENT)))


def may_confirm(tx: Reading, actor: Actor, row: SubmissionRow) -> bool:
    """For one who may settle it."""
    return not waits_for_host(tx, row) or events.may_change(tx, actor, row.event_id or 0)


def _settled_by(tx: Reading, actor: Actor, user_id: int) -> str:
    user = accounts.user(tx, user_id)
    is_named = user.role is Role.PLAYER or user.id == actor.id or actor.acts_for(user.club_id)
    return user.name if is_named else user.club or matches.FEDERATION


def visible(tx: Reading, actor: Actor, submission_id: int) -> SubmissionRow:
    if row := tx.db.execute(select(t.submissions).where(s.id == submission_id, _seen_by(actor))).first():
        return SubmissionRow.of(row)
    raise NotFoundError(fault("unknown_submission", "You have no report with id {id}.", id=submission_id))


def twins_of(tx: Reading, row: SubmissionRow) -> list[SubmissionRow]:
    """The opponent's pending reports of the same match."""
    query = select(t.submissions).where((s.twin_id == row.id) | (s.id == (row.twin_id or 0)), is_pending(tx))
    return [SubmissionRow.of(each) for each in tx.db.execute(query)]


def as_match(row: SubmissionRow) -> MatchReport:
    winner, loser = (row.player_id, row.opponent_id)[:: 1 if row.won else -1]
    sent = {
        "played_on": row.played_on,
        "winner": winner,
        "loser": loser,
        "length": row.length,
        "event_id": row.event_id,
    }
    return parse(MatchReport, row.particulars | sent)


def _changes(tx: Reading, row: SubmissionRow, winner: int, loser: int) -> tuple[float, float]:
    then = {state.player_id: state for state in states_before(tx, end_of(row.played_on), [winner, loser])}
    one, other = then[winner], then[loser]
    return (
        FORMULA.stakes(one.rating, other.rating, row.length, one.matches).if_won,
        FORMULA.stakes(other.rating, one.rating, row.length, other.matches).if_lost,
    )


def _doubts(tx: Reading, row: SubmissionRow) -> list[Fault]:
    alike = select(t.matches.c.id).join(t.submissions, matches.IS_AS_SUBMITTED).where(s.id == row.id)
    found = [
        warning(
            "already_stored",
            "Match {match_id} has the same day, winner, loser and length. Confirm only a rematch.",
            match_id=each,
        )
        for each in tx.db.scalars(alike.order_by(t.matches.c.id).limit(1))
    ]
    same = s.player_id == row.player_id, s.opponent_id == row.opponent_id, s.won == row.won, s.length == row.length
    earlier = select(s.id).where(is_pending(tx), *same, s.played_on == row.played_on, s.id < row.id)
    found += [
        warning(
            "reported_twice",
            "Report {id} is by the same player, with the same day, winner and length. Confirm only a rematch.",
            id=each,
        )
        for each in tx.db.scalars(earlier.order_by(s.id).limit(1))
    ]
    return found + [each for twin in twins_of(tx, row) for each in _beside_twin(row, twin)]


def _beside_twin(row: SubmissionRow, twin: SubmissionRow) -> Iterator[Fault]:
    yield warning(
        "already_reported",
        "The other player has reported this too, as report {id}. Confirming either makes one match.",
        id=twin.id,
    )
    ours, theirs = as_match(row), as_match(twin)
    if (ours.rated, ours.outcome) != (theirs.rated, theirs.outcome):
        yield warning(
            "reports_differ", "Report {id} differs on whether the match is rated, or how it ended.", id=twin.id
        )
    scores = [(each.winner_score, each.loser_score) for each in (ours, theirs) if each.loser_score is not None]
    if len(set(scores)) > 1:
        score = f"{theirs.winner_score}–{theirs.loser_score}"
        yield warning("reports_differ", "Report {id} gives the score as {score}.", id=twin.id, score=score)


def _view(tx: Reading, actor: Actor, row: SubmissionRow) -> Submission:
    match, state = as_match(row), "expired" if row.state == "pending" and row.expires_at <= tx.now else row.state
    sides = [players.stored(tx, each) for each in (row.player_id, row.opponent_id)[:: 1 if row.won else -1]]
    is_rated = match.rated and match.outcome is not Outcome.WALKOVER
    changes = _changes(tx, row, sides[0].id, sides[1].id) if is_rated and state == "pending" else (None, None)
    winner, loser = (SubmittedPlayer(each.id, each.name, change) for each, change in zip(sides, changes, strict=True))
    return Submission(
        id=row.id,
        state=cast(SubmissionState, state),
        match_id=row.match_id,
        played_on=row.played_on,
        winner=winner,
        loser=loser,
        **facts_of(match, rated=is_rated),
        event_id=row.event_id,
        event=events.get(tx, row.event_id).name if row.event_id else None,
        reported_by=row.player_id,
        club_id=row.club_id,
        submitted_at=row.submitted_at,
        expires_at=row.expires_at,
        settled_by=_settled_by(tx, actor, row.settled_by) if row.settled_by else None,
        reason=row.reason,
        twin_id=row.twin_id,
        may_settle=(settles := state == "pending" and may_settle(tx, actor, row)),
        may_confirm=settles and may_confirm(tx, actor, row),
        waits_for_host=state == "pending" and waits_for_host(tx, row),
        warnings=_doubts(tx, row) if state == "pending" else [],
    )


def get(tx: Reading, actor: Actor, submission_id: int) -> Submission:
    return _view(tx, actor, visible(tx, actor, submission_id))


def those(tx: Reading, actor: Actor, window: Window, *which: ColumnElement[bool]) -> Page[Submission]:
    """Newest first."""
    query = select(t.submissions).where(_seen_by(actor), *which).order_by(s.id.desc())
    rows = tx.db.execute(query.offset(window.offset).limit(window.limit + 1)).all()
    return page_from([_view(tx, actor, SubmissionRow.of(row)) for row in rows], window)


def reported_by(tx: Reading, actor: Actor, limit: int) -> list[Submission]:
    return those(tx, actor, Window(limit), s.player_id == actor.player_id).items


def against(tx: Reading, actor: Actor) -> list[Submission]:
    """The pending ones in which the user is the opponent."""
    return those(tx, actor, Window(50), is_pending(tx), s.opponent_id == actor.player_id).items
