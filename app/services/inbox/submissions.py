"""A player reports a match, and the opponent or an officer makes it one."""

from dataclasses import replace
from datetime import timedelta

from sqlalchemy import func, select

from app.db import tables as t
from app.db.rows import SubmissionRow
from app.faults import ConflictError, Fault, ForbiddenError, InvalidError, fault
from app.services import clubs, matches, players
from app.services.core import audit, retries
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission, Role
from app.services.core.archive import Reading, Writing
from app.services.core.references import is_pending
from app.services.inbox.submission_views import Submission, as_match, get, may_confirm, may_settle, twins_of, visible
from app.services.matches import MatchReport, check

s = t.submissions.c
_IN_COLUMNS = {"played_on", "winner", "loser", "length", "event_id"}


def reporting_club(tx: Reading, actor: Actor) -> clubs.Club | None:
    """The player's club, if it lets its members report."""
    club_id = players.stored(tx, actor.player_id).club_id if actor.player_id else None
    return club if club_id and (club := clubs.get(tx, club_id)).self_reporting else None


def _check_limits(tx: Writing, report: MatchReport) -> None:
    days, most = tx.settings.report_days, tx.settings.max_pending
    if (tx.today - report.played_on).days > days:
        old = fault(
            "too_old", "You can report matches from the last {days:day|days}. Ask your club's secretary.", days=days
        )
        raise InvalidError(old.at(field="played_on"))
    if (
        tx.db.execute(select(func.count()).where(s.player_id == tx.actor.player_id, is_pending(tx))).scalar_one()
        >= most
    ):
        raise ConflictError(
            fault(
                "too_many_pending",
                "You have {count:report|reports} waiting. Have some confirmed, or withdraw them.",
                count=most,
            )
        )


def _twin_of(tx: Reading, new: SubmissionRow) -> int | None:
    mirrored = s.player_id == new.opponent_id, s.opponent_id == new.player_id, s.won != new.won
    paired = select(s.twin_id).where(s.twin_id.is_not(None), is_pending(tx))
    is_single = func.coalesce(s.twin_id, 0).not_in(select(s.id).where(is_pending(tx)).correlate(None))
    same = s.played_on == new.played_on, s.length == new.length, is_single, s.id.not_in(paired)
    return tx.db.scalar(select(func.min(s.id)).where(is_pending(tx), *mirrored, *same))


def submit(tx: Writing, report: MatchReport, *, key: str | None = None, rematch: bool = False) -> Submission:
    """Unless it is a `rematch`, the opponent's report of the same match becomes its twin, and both give one match."""
    tx.actor.authorise(Permission.PLAY)
    if key and (first := retries.first_answer(tx, tx.actor, "submission", key, report)):
        return get(tx, tx.actor, first.facts["id"])
    if (club := reporting_club(tx, tx.actor)) is None:
        raise ForbiddenError(
            fault("self_reporting_off", "Your club does not take reports from players. Ask its secretary.")
        )
    match, warnings = check(tx, report, matches.blank_match())
    sides, own = [match.winner_id, match.loser_id], tx.actor.player_id
    if own not in sides:
        raise ForbiddenError(fault("not_your_match", "You can report only a match that you played yourself."))
    _check_limits(tx, report)
    row = SubmissionRow(
        id=0,
        user_id=tx.actor.id or 0,
        player_id=own,
        opponent_id=sides[sides[0] == own],
        club_id=club.id,
        won=sides[0] == own,
        played_on=report.played_on,
        length=report.length,
        event_id=match.event_id,
        particulars=report.model_dump(mode="json", by_alias=True, exclude=_IN_COLUMNS, exclude_defaults=True),
        state="pending",
        submitted_at=tx.now,
        expires_at=tx.now + timedelta(tx.settings.submission_days),
        twin_id=None,
        match_id=None,
        settled_by=None,
        reason=None,
    )
    submission_id = tx.add(replace(row, twin_id=None if rematch else _twin_of(tx, row)))
    about = {"winner": sides[0], "loser": sides[1], "played_on": report.played_on.isoformat(), "length": report.length}
    audit.note(tx, Action.SUBMIT, "submission", submission_id, after=about)
    if key:
        retries.keep(tx, "submission", key, {"id": submission_id}, request=report)
    return _with(warnings, get(tx, tx.actor, submission_id))


def _with(warnings: list[Fault], submission: Submission) -> Submission:
    return replace(submission, warnings=[*submission.warnings, *warnings])


def _to_settle(tx: Writing, submission_id: int) -> SubmissionRow:
    if not tx.actor.may(Permission.PLAY):
        tx.actor.authorise(Permission.RECORD_MATCHES)
    if not may_settle(tx, tx.actor, row := visible(tx, tx.actor, submission_id)):
        raise ForbiddenError(
            fault("own_submission", "This is your own report. Your opponent or another officer settles it.")
        )
    return row


def _require_pending(tx: Writing, row: SubmissionRow) -> None:
    if row.state != "pending":
        raise ConflictError(fault("not_pending", "This report has been confirmed, rejected or withdrawn already."))
    if row.expires_at <= tx.now:
        raise ConflictError(fault("expired", "This report has expired. A secretary can still enter the match."))


def _settle(tx: Writing, row: SubmissionRow, action: Action, state: str, **more: object) -> None:
    tx.update(t.submissions, row.id, state=state, settled_by=tx.actor.id, **more)
    audit.note(tx, action, "submission", row.id)


def confirm(tx: Writing, submission_id: int) -> Submission:
    """The match is checked again, and recorded for the reporter and their club. Confirming twice makes one."""
    if (row := _to_settle(tx, submission_id)).state == "confirmed":
        return get(tx, tx.actor, row.id)
    _require_pending(tx, row)
    if not may_confirm(tx, tx.actor, row):
        raise ForbiddenError(
            fault("waits_for_host", "This match is in another club's event, so only its host can confirm it.")
        )
    saved = matches.record(tx, as_match(row), reporter=Actor(row.user_id, "", Role.PLAYER, row.club_id))
    audit.note(tx, Action.CONFIRM, "match", saved.id)
    for each in (row, *(twin for twin in twins_of(tx, row) if may_confirm(tx, tx.actor, twin))):
        _settle(tx, each, Action.CONFIRM, "confirmed", match_id=saved.id)
    return _with(saved.warnings, get(tx, tx.actor, row.id))


def reject(tx: Writing, submission_id: int, reason: str) -> Submission:
    _require_pending(tx, row := _to_settle(tx, submission_id))
    _settle(tx, row, Action.REJECT, "rejected", reason=reason)
    return get(tx, tx.actor, row.id)


def withdraw(tx: Writing, submission_id: int) -> Submission:
    tx.actor.authorise(Permission.PLAY)
    if (row := visible(tx, tx.actor, submission_id)).player_id != tx.actor.player_id:
        raise ForbiddenError(
            fault("not_your_submission", "Only the one who reported a match withdraws it. You can reject it.")
        )
    _require_pending(tx, row)
    _settle(tx, row, Action.WITHDRAW, "withdrawn")
    return get(tx, tx.actor, row.id)
