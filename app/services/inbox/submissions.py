"""Submissions as their players and officers see them. To anyone else they do not exist."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal, cast

from sqlalchemy import ColumnElement, false, or_, select, true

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
from app.services.inbox.lookalikes import as_match, in_words, is_overruled, lookalikes, reports_disagree, sides_of
from app.services.ledger import end_of, states_before

SubmissionState = Literal["pending", "confirmed", "rejected", "withdrawn", "expired"]


@dataclass(frozen=True, slots=True)
class SubmittedPlayer:
    """`change` is what a pending match would do to the rating, if it were confirmed now."""

    id: int
    name: str
    change: float | None


@dataclass(kw_only=True)
class Submission(MatchFacts):
    """`reported_by` is a player's id, and `twin_id` the opponent's report of the same match, if that came first.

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


_IS_IN_ANOTHERS_EVENT = (
    select(tables.events.c.id)
    .where(
        tables.events.c.id == tables.submissions.c.event_id, events.HOST.is_distinct_from(tables.submissions.c.club_id)
    )
    .exists()
)


def _as_host(actor: Actor) -> ColumnElement[bool]:
    return (
        select(tables.events.c.id)
        .where(tables.events.c.id == tables.submissions.c.event_id, events.editable_by(actor))
        .exists()
    )


def _as_officer(actor: Actor) -> ColumnElement[bool]:
    if actor.may(Permission.CHANGE_ANY):
        return true()
    return or_(
        tables.submissions.c.club_id == actor.club_id if actor.acts_for(actor.club_id) else false(), _as_host(actor)
    )


def _seen_by(actor: Actor) -> ColumnElement[bool]:
    own = actor.player_id or 0
    return or_(tables.submissions.c.player_id == own, tables.submissions.c.opponent_id == own, _as_officer(actor))


def waiting_for(tx: Reading, actor: Actor) -> ColumnElement[bool]:
    """Those that `actor` can confirm."""
    is_not_own = (tables.submissions.c.player_id != (actor.player_id or 0)) & (
        tables.submissions.c.user_id != (actor.id or 0)
    )
    return is_pending(tx) & _seen_by(actor) & is_not_own & (~_IS_IN_ANOTHERS_EVENT | _as_host(actor))


def may_settle(tx: Reading, actor: Actor, row: SubmissionRow) -> bool:
    """For one who sees it. Nobody confirms their own, nor does a secretary with a second login under their own name."""
    is_namesake = actor.role is Role.SECRETARY and actor.player_id is None
    is_namesake = is_namesake and players.bears_name(actor.name, players.get_row(tx, row.player_id).name)
    return actor.player_id != row.player_id and actor.id != row.user_id and not is_namesake


def waits_for_host(tx: Reading, row: SubmissionRow) -> bool:
    """A match can decide an event's winner and its host's season, so no other club confirms one into it."""
    return row.event_id is not None and bool(
        tx.db.scalar(select(tables.submissions.c.id).where(tables.submissions.c.id == row.id, _IS_IN_ANOTHERS_EVENT))
    )


def may_confirm(tx: Reading, actor: Actor, row: SubmissionRow) -> bool:
    """For one who may settle it."""
    return not waits_for_host(tx, row) or events.may_change(tx, actor, row.event_id or 0)


def _settled_by(tx: Reading, actor: Actor, user_id: int) -> str:
    user = accounts.get_user(tx, user_id)
    is_named = user.role is Role.PLAYER or user.id == actor.id or actor.acts_for(user.club_id)
    return user.name if is_named else user.club or matches.FEDERATION


def get_row(tx: Reading, actor: Actor, submission_id: int) -> SubmissionRow:
    if row := tx.db.execute(
        select(tables.submissions).where(tables.submissions.c.id == submission_id, _seen_by(actor))
    ).first():
        return SubmissionRow.of(row)
    raise NotFoundError(fault("unknown_submission", "You have no report with id {id}.", id=submission_id))


def require_pending(tx: Reading, row: SubmissionRow) -> None:
    if row.state != "pending":
        raise ConflictError(fault("not_pending", "This report has been confirmed, rejected or withdrawn already."))
    if row.expires_at <= tx.now:
        raise ConflictError(fault("expired", "This report has expired. A secretary can still enter the match."))


def version_of_submission(row: SubmissionRow) -> int:
    """Return a number that changes when the reporter edits the report."""
    return version_of(as_match(row).model_dump_json(exclude_defaults=True))


def _changes(tx: Reading, row: SubmissionRow, winner: int, loser: int) -> tuple[float, float]:
    then = {
        state.player_id: state
        for state in states_before(tx, end_of(row.played_on)._replace(second=86_399), [winner, loser])
    }
    one, other, formula = then[winner], then[loser], tx.regulations.on(row.played_on).formula
    return (
        formula.stakes(one.rating, other.rating, row.length, one.matches).if_won,
        formula.stakes(other.rating, one.rating, row.length, other.matches).if_lost,
    )


def _remarks(tx: Reading, row: SubmissionRow) -> Iterator[Fault]:
    """What the one who confirms it must know."""
    alike, report = lookalikes(tx, row), as_match(row)
    for match in alike.stored[:1]:
        yield warning(
            "already_stored", "This may be match {match_id}: {match}.", match_id=match.id, match=matches.in_words(match)
        )
    for other in [each for each in alike.waiting if each.id < row.id or each.player_id != row.player_id][:1]:
        yield warning(
            "reported_twice",
            "This may be the same match as report {report_id}: {match}.",
            report_id=other.id,
            match=in_words(tx, other),
        )
    for twin in alike.twins:
        yield warning(
            "already_reported",
            "Both players have reported this: the other is report {report_id}. Confirming either makes one match.",
            report_id=twin.id,
        )
        if reports_disagree(tx, row, twin):
            yield warning(
                "reports_differ",
                "Report {report_id} says: {match}. The version that is confirmed is stored.",
                report_id=twin.id,
                match=in_words(tx, twin),
            )
    yield from matches.check_result(report)[1]
    if row.event_id:
        yield from events.check_day(events.get(tx, row.event_id), row.played_on)


def _view(tx: Reading, actor: Actor, row: SubmissionRow) -> Submission:
    match, state = as_match(row), "expired" if row.state == "pending" and row.expires_at <= tx.now else row.state
    sides = [players.get_row(tx, each) for each in sides_of(row)]
    is_rated = match.rated and match.outcome is not Outcome.WALKOVER
    changes = _changes(tx, row, sides[0].id, sides[1].id) if is_rated and state == "pending" else (None, None)
    winner, loser = (SubmittedPlayer(each.id, each.name, change) for each, change in zip(sides, changes, strict=True))
    stored = matches.stored(tx, row.match_id) if row.match_id else None
    return Submission(
        id=row.id,
        state=cast(SubmissionState, state),
        version=version_of_submission(row),
        match_id=row.match_id,
        match=matches.view(tx, stored) if stored else None,
        overruled=stored is not None and is_overruled(tx, row, stored),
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
        warnings=list(_remarks(tx, row)) if state == "pending" else [],
    )


def get(tx: Reading, actor: Actor, submission_id: int) -> Submission:
    return _view(tx, actor, get_row(tx, actor, submission_id))


def visible_to(tx: Reading, actor: Actor, window: Window, *which: ColumnElement[bool]) -> Page[Submission]:
    """Newest first."""
    query = select(tables.submissions).where(_seen_by(actor), *which).order_by(tables.submissions.c.id.desc())
    rows = tx.db.execute(query.offset(window.offset).limit(window.limit + 1)).all()
    return page_from([_view(tx, actor, SubmissionRow.of(row)) for row in rows], window)


def reported_by(tx: Reading, actor: Actor, window: Window) -> Page[Submission]:
    return visible_to(tx, actor, window, tables.submissions.c.player_id == actor.player_id)


def _has_entry(action: Action) -> ColumnElement[bool]:
    return (
        select(tables.audit.c.id)
        .where(audit.is_about("submission", tables.submissions.c.id), tables.audit.c.action == action)
        .exists()
    )


def has_unread_news(actor: Actor) -> ColumnElement[bool]:
    """Return the condition that a report of the user's own is rejected or overruled, and is not marked as read."""
    is_bad_news = (tables.submissions.c.state == "rejected") | _has_entry(Action.OVERRULE)
    return (tables.submissions.c.player_id == (actor.player_id or 0)) & is_bad_news & ~_has_entry(Action.READ_REJECTION)


def pending_against(tx: Reading, actor: Actor) -> list[Submission]:
    """The pending ones in which the user is the opponent."""
    return visible_to(tx, actor, Window(50), is_pending(tx), tables.submissions.c.opponent_id == actor.player_id).items
