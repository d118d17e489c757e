"""Who may see and settle a submission, and what they see of it.

Its two players see it, and so do the officers of the reporter's club and of its event's host. To anyone else it does
not exist.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from typing import Literal, cast

from sqlalchemy import ColumnElement, or_, select, true

from app.db import tables
from app.db.rows import SubmissionRow
from app.faults import ConflictError, Fault, NotFoundError, fault, warning
from app.formats.findings import JsonFault
from app.rules.facts import MatchFacts, facts_of
from app.rules.result import Outcome
from app.services import accounts, events, matches, players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission, Role
from app.services.core.archive import Reading
from app.services.core.fields import WITH_FACTS
from app.services.core.listing import Page, Window, page_from
from app.services.core.references import is_pending
from app.services.core.versions import version_of
from app.services.inbox.lookalikes import find_lookalikes
from app.services.ledger import end_of, states_before
from app.services.matches import (
    as_match_report,
    is_overruled,
    submission_in_words,
    submissions_disagree,
    winner_and_loser,
)

SubmissionState = Literal["pending", "confirmed", "rejected", "withdrawn", "expired"]

_LAST_SECOND_OF_DAY = 86_399
_MOST_AGAINST_A_PLAYER = 50
_MOST_IN_AN_EVENT = 100


@dataclass(frozen=True, slots=True)
class SubmittedPlayer:
    """A player in a report. `change` is what a pending match would do to the rating, if it were confirmed now."""

    id: int
    name: str
    change: float | None


@dataclass(kw_only=True)
class Submission(MatchFacts):
    """A player's report of a match.

    `reported_by` is a player's id, and `twin_id` the opponent's report of the same match, if that came first.

    A confirmed report has its `match` as that is stored now. It is `overruled` if the match says something else.

    `settled_by` is a user's name, or for a player who reads it, the officer's club. `may_settle` says that the reader
    may reject it. `may_confirm` is the same, except that a match in another club's event `waits_for_host`.
    """

    __pydantic_config__ = WITH_FACTS
    id: int
    state: SubmissionState
    version: int
    match_id: int | None
    match: matches.Match | None
    overruled: bool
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


def get(tx: Reading, actor: Actor, submission_id: int) -> Submission:
    """Return a submission as this user sees it. Raises `NotFoundError` if there is none that the user may see."""
    return _view(tx, actor, get_row(tx, actor, submission_id))


def get_row(tx: Reading, actor: Actor, submission_id: int) -> SubmissionRow:
    """Return a submission's row. Raises `NotFoundError` if there is none that the user may see."""
    query = select(tables.submissions).where(tables.submissions.c.id == submission_id, _is_seen_by(actor))
    row = tx.db.execute(query).first()
    if row is None:
        raise NotFoundError(fault("unknown_submission", "You have no report with id {id}.", id=submission_id))
    return SubmissionRow.of(row)


def visible_to(tx: Reading, actor: Actor, window: Window, *conditions: ColumnElement[bool]) -> Page[Submission]:
    """Return a page of the submissions that the user may see and that meet the conditions, newest first."""
    query = select(tables.submissions).where(_is_seen_by(actor), *conditions).order_by(tables.submissions.c.id.desc())
    rows = tx.db.execute(query.offset(window.offset).limit(window.limit + 1)).all()
    return page_from([_view(tx, actor, SubmissionRow.of(row)) for row in rows], window)


def reported_by(tx: Reading, actor: Actor, window: Window) -> Page[Submission]:
    """Return a page of the user's own submissions, newest first."""
    return visible_to(tx, actor, window, tables.submissions.c.player_id == actor.player_id)


def pending_against(tx: Reading, actor: Actor) -> list[Submission]:
    """Return the newest waiting submissions in which the user is the opponent."""
    is_opponent = tables.submissions.c.opponent_id == actor.player_id
    return visible_to(tx, actor, Window(_MOST_AGAINST_A_PLAYER), is_pending(tx), is_opponent).items


def pending_in_event(tx: Reading, actor: Actor, event_id: int) -> list[Submission]:
    """Return the newest waiting submissions in an event, of those that the user may see."""
    is_in_event = tables.submissions.c.event_id == event_id
    return visible_to(tx, actor, Window(_MOST_IN_AN_EVENT), is_pending(tx), is_in_event).items


def version_of_submission(row: SubmissionRow) -> int:
    """Return a number that changes when the reporter edits the submission."""
    return version_of(as_match_report(row).model_dump_json(exclude_defaults=True))


# Who may do what.


def require_pending(tx: Reading, row: SubmissionRow) -> None:
    """Refuse a submission that has been settled, or that has expired."""
    if row.state != "pending":
        raise ConflictError(fault("not_pending", "This report has been confirmed, rejected or withdrawn already."))
    if row.expires_at <= tx.now:
        raise ConflictError(fault("expired", "This report has expired. A secretary can still enter the match."))


def may_settle(tx: Reading, actor: Actor, row: SubmissionRow) -> bool:
    """Return whether a user who sees a submission may settle it.

    Nobody settles their own, nor does a secretary with a second login under their own name.
    """
    if actor.player_id == row.player_id or actor.id == row.user_id:
        return False
    if actor.role is Role.SECRETARY and actor.player_id is None:
        return not players.bears_name(actor.name, players.get_row(tx, row.player_id).name)
    return True


def may_confirm(tx: Reading, actor: Actor, row: SubmissionRow) -> bool:
    """Return whether a user who may settle a submission may also confirm it. One that waits for a host takes that."""
    return not waits_for_host(tx, row) or events.may_change(tx, actor, row.event_id or 0)


def waits_for_host(tx: Reading, row: SubmissionRow) -> bool:
    """Return whether a submission is in an event that another club than the reporter's hosts.

    A match can decide an event's winner and its host's season, so no other club confirms one into it. The result of
    an open pairing is let in, since the host has asked for it.
    """
    if row.event_id is None:
        return False
    query = select(tables.submissions.c.id).where(tables.submissions.c.id == row.id, _is_in_another_clubs_event())
    return tx.db.scalar(query) is not None


def waiting_for(tx: Reading, actor: Actor) -> ColumnElement[bool]:
    """Return the condition that a submission waits, and that this user can confirm it."""
    is_another_players = tables.submissions.c.player_id != (actor.player_id or 0)
    is_another_users = tables.submissions.c.user_id != (actor.id or 0)
    needs_no_other_host = ~_is_in_another_clubs_event() | _is_hosted_by(actor)
    return is_pending(tx) & _is_seen_by(actor) & is_another_players & is_another_users & needs_no_other_host


def has_unread_news(actor: Actor) -> ColumnElement[bool]:
    """Return the condition that a submission is the user's own, is rejected or overruled, and is not marked as read."""
    is_own = tables.submissions.c.player_id == (actor.player_id or 0)
    is_bad_news = (tables.submissions.c.state == "rejected") | _has_audit_entry(Action.OVERRULE)
    return is_own & is_bad_news & ~_has_audit_entry(Action.READ_REJECTION)


def _is_seen_by(actor: Actor) -> ColumnElement[bool]:
    """Return the condition that the user is one of a submission's players, or one of its officers."""
    own_id = actor.player_id or 0
    return or_(tables.submissions.c.player_id == own_id, tables.submissions.c.opponent_id == own_id, _is_officer(actor))


def _is_officer(actor: Actor) -> ColumnElement[bool]:
    """Return the condition that the user is an admin, or an officer of the reporter's club or of the event's host."""
    if actor.may(Permission.CHANGE_ANY):
        return true()
    if actor.acts_for(actor.club_id):
        return or_(tables.submissions.c.club_id == actor.club_id, _is_hosted_by(actor))
    return _is_hosted_by(actor)


def _is_hosted_by(actor: Actor) -> ColumnElement[bool]:
    """Return the condition that a submission is in an event which the user hosts."""
    return _is_in_an_event(events.editable_by(actor))


def _is_in_an_event(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    """Return the condition that a submission has an event, and that the event meets `condition`."""
    return select(tables.events.c.id).where(tables.events.c.id == tables.submissions.c.event_id, condition).exists()


@cache
def _is_in_another_clubs_event() -> ColumnElement[bool]:
    """Return the condition that a submission is in an event which the reporter's club does not host.

    It does not hold where that host has drawn the two against each other.
    """
    pair = [tables.submissions.c.player_id, tables.submissions.c.opponent_id]
    pairing = select(tables.pairings.c.id).where(
        tables.pairings.c.event_id == tables.submissions.c.event_id,
        tables.pairings.c.first_id.in_(pair),
        tables.pairings.c.second_id.in_(pair),
        tables.pairings.c.match_id.is_(None),
    )
    return _is_in_an_event(events.HOST.is_distinct_from(tables.submissions.c.club_id)) & ~pairing.exists()


def _has_audit_entry(action: Action) -> ColumnElement[bool]:
    """Return the condition that the audit log has an entry with this action about a submission."""
    is_about_it = audit.is_about("submission", tables.submissions.c.id)
    return select(tables.audit.c.id).where(is_about_it, tables.audit.c.action == action).exists()


# What a user sees.


def _view(tx: Reading, actor: Actor, row: SubmissionRow) -> Submission:
    """Return a submission with its names, its match, its warnings, and what this user may do with it."""
    report = as_match_report(row)
    state = cast(SubmissionState, row.state)
    if state == "pending" and row.expires_at <= tx.now:
        state = "expired"
    is_waiting = state == "pending"
    is_rated = report.rated and report.outcome is not Outcome.WALKOVER
    winner, loser = _submitted_players(tx, row, with_changes=is_rated and is_waiting)
    stored = matches.stored(tx, row.match_id) if row.match_id else None
    user_may_settle = is_waiting and may_settle(tx, actor, row)
    return Submission(
        id=row.id,
        state=state,
        version=version_of_submission(row),
        match_id=row.match_id,
        match=matches.view(tx, stored) if stored else None,
        overruled=stored is not None and is_overruled(tx, row, stored),
        played_on=row.played_on,
        winner=winner,
        loser=loser,
        **facts_of(report, rated=is_rated),
        event_id=row.event_id,
        event=events.get(tx, row.event_id).name if row.event_id else None,
        reported_by=row.player_id,
        club_id=row.club_id,
        submitted_at=row.submitted_at,
        expires_at=row.expires_at,
        settled_by=_name_of_settler(tx, actor, row),
        reason=row.reason,
        twin_id=row.twin_id,
        may_settle=user_may_settle,
        may_confirm=user_may_settle and may_confirm(tx, actor, row),
        waits_for_host=is_waiting and waits_for_host(tx, row),
        warnings=list(_warnings_before_confirming(tx, row)) if is_waiting else [],
    )


def _submitted_players(
    tx: Reading, row: SubmissionRow, *, with_changes: bool
) -> tuple[SubmittedPlayer, SubmittedPlayer]:
    """Return a submission's winner and loser, and if that is asked for, what the match would do to their ratings."""
    winner, loser = (players.get_row(tx, player_id) for player_id in winner_and_loser(row))
    if not with_changes:
        return SubmittedPlayer(winner.id, winner.name, None), SubmittedPlayer(loser.id, loser.name, None)
    gain, loss = _rating_changes(tx, row, winner.id, loser.id)
    return SubmittedPlayer(winner.id, winner.name, gain), SubmittedPlayer(loser.id, loser.name, loss)


def _rating_changes(tx: Reading, row: SubmissionRow, winner_id: int, loser_id: int) -> tuple[float, float]:
    """Return how the winner's and the loser's ratings would move, if the match were rated as the last of its day."""
    end_of_day = end_of(row.played_on)._replace(second=_LAST_SECOND_OF_DAY)
    states = {state.player_id: state for state in states_before(tx, end_of_day, [winner_id, loser_id])}
    winner = states[winner_id]
    loser = states[loser_id]
    formula = tx.regulations.on(row.played_on).formula
    return (
        formula.stakes(winner.rating, loser.rating, row.length, winner.matches).if_won,
        formula.stakes(loser.rating, winner.rating, row.length, loser.matches).if_lost,
    )


def _name_of_settler(tx: Reading, actor: Actor, row: SubmissionRow) -> str | None:
    """Return the name of the user who settled a submission, if any has. Outsiders get only an officer's club."""
    if not row.settled_by:
        return None
    user = accounts.get_user(tx, row.settled_by)
    if user.role is Role.PLAYER or user.id == actor.id or actor.acts_for(user.club_id):
        return user.name
    return user.club or matches.FEDERATION


def _warnings_before_confirming(tx: Reading, row: SubmissionRow) -> Iterator[Fault]:
    """Yield what the one who confirms a submission must know: its lookalikes, its twin, and an odd score or date."""
    alike = find_lookalikes(tx, row)
    if alike.stored:
        match = alike.stored[0]
        yield warning(
            "already_stored", "This may be match {match_id}: {match}.", match_id=match.id, match=matches.in_words(match)
        )
    earlier_or_opponents = [other for other in alike.waiting if other.id < row.id or other.player_id != row.player_id]
    if earlier_or_opponents:
        other = earlier_or_opponents[0]
        yield warning(
            "reported_twice",
            "This may be the same match as report {report_id}: {match}.",
            report_id=other.id,
            match=submission_in_words(tx, other),
        )
    for twin in alike.twins:
        yield warning(
            "already_reported",
            "Both players have reported this: the other is report {report_id}. Confirming either makes one match.",
            report_id=twin.id,
        )
        if submissions_disagree(tx, row, twin):
            yield warning(
                "reports_differ",
                "Report {report_id} says: {match}. The version that is confirmed is stored.",
                report_id=twin.id,
                match=submission_in_words(tx, twin),
            )
    _, about_the_result = matches.check_result(as_match_report(row))
    yield from about_the_result
    if row.event_id:
        yield from events.check_day(events.get(tx, row.event_id), row.played_on)
