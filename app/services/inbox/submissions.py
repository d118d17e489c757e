"""A player reports a match, and the opponent or an officer makes it one."""

from dataclasses import replace
from datetime import timedelta

from sqlalchemy import func, select

from app.db import tables as t
from app.db.rows import SubmissionRow
from app.faults import Choice, ConflictError, Fault, ForbiddenError, InvalidError, fault, phrase, question
from app.services import clubs, matches, players
from app.services.core import audit, retries
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission, Role
from app.services.core.archive import Reading, Writing
from app.services.core.references import is_pending
from app.services.inbox.lookalikes import TOLD_APART, as_match, as_row, disagree, in_words, lookalikes
from app.services.inbox.submission_views import Submission, get, may_confirm, may_settle, visible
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


def _compared(
    tx: Writing, new: SubmissionRow, same_as: int | None, *, pairs_unasked: bool, is_keyed: bool
) -> SubmissionRow:
    """The report with its twin, or else with what it has been told apart from."""
    alike, is_rematch = lookalikes(tx, new), "already_stored" in tx.accepted
    theirs = [each for each in alike.waiting if each.player_id != new.player_id]
    mirrored = [x.id for x in theirs if (x.played_on, x.length, x.won) == (new.played_on, new.length, not new.won)]
    if same_as is not None and same_as not in (each.id for each in theirs):
        gone = fault("not_pending", "Report {report_id} no longer waits, or is not like this one.", report_id=same_as)
        raise ConflictError(gone)
    if twin_id := same_as or (mirrored[0] if mirrored and pairs_unasked and not is_rematch else None):
        return replace(new, twin_id=twin_id)
    for match in alike.stored[:1]:
        if not (is_keyed and match.reporter_id == new.user_id):
            tx.ask(matches.already_stored(match).offering(matches.REMATCH))
    for other in (theirs or ([] if is_keyed else alike.waiting[-1:]))[: matches.MOST_SHOWN]:
        asked = question(
            "already_stored",
            "Report {report_id} waits already: {match}. Is this the same match?",
            report_id=other.id,
            match=in_words(tx, other),
        )
        same = [Choice(phrase("It is the same match as report {id}", id=other.id), "same_as", str(other.id))]
        tx.ask(asked.offering(*(same if theirs else ()), matches.REMATCH))
    others = {"matches": [each.id for each in alike.stored], "reports": [each.id for each in alike.waiting]}
    return replace(new, particulars=new.particulars | {TOLD_APART: others}) if any(others.values()) else new


def submit(
    tx: Writing, report: MatchReport, *, key: str | None = None, same_as: int | None = None, pairs_unasked: bool = True
) -> Submission:
    """The opponent's report `same_as` becomes its twin, and both give one match.

    With `pairs_unasked`, so does one with the same day, winner and length.
    """
    tx.actor.authorise(Permission.PLAY)
    if key and (first := retries.first_answer(tx, tx.actor, "submission", key, report)):
        return get(tx, tx.actor, first.facts["id"])
    if (club := reporting_club(tx, tx.actor)) is None:
        raise ForbiddenError(
            fault("self_reporting_off", "Your club does not take reports from players. Ask its secretary.")
        )
    match = check(tx, report, matches.blank_match())[0]
    sides, own = [match.winner_id, match.loser_id], tx.actor.player_id
    if own not in sides:
        raise ForbiddenError(fault("not_your_match", "You can report only a match that you played yourself."))
    if report.external_id:
        raise InvalidError(fault("unknown_field", "A player's report has no external id.", field="external_id"))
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
    submission_id = tx.add(_compared(tx, row, same_as, pairs_unasked=pairs_unasked, is_keyed=bool(key)))
    about = {"winner": sides[0], "loser": sides[1], "played_on": report.played_on.isoformat(), "length": report.length}
    audit.note(tx, Action.SUBMIT, "submission", submission_id, after=about)
    if key:
        retries.keep(tx, "submission", key, {"id": submission_id}, request=report)
    return get(tx, tx.actor, submission_id)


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


def confirm(tx: Writing, submission_id: int, *, same_as: int | None = None) -> Submission:
    """The match is checked again, and recorded for the reporter and their club. Confirming twice makes one.

    With `same_as`, the report is taken as that stored match, and nothing is recorded.
    """
    if (row := _to_settle(tx, submission_id)).state == "confirmed":
        return get(tx, tx.actor, row.id)
    _require_pending(tx, row)
    if not may_confirm(tx, tx.actor, row):
        raise ForbiddenError(
            fault("waits_for_host", "This match is in another club's event, so only its host can confirm it.")
        )
    alike, warnings = lookalikes(tx, row), []
    for match in alike.stored[: matches.MOST_SHOWN]:
        same = Choice(phrase("It is match {id}: store nothing more", id=match.id), "same_as", str(match.id))
        tx.ask(matches.already_stored(match).offering(same, matches.REMATCH, is_answered=bool(same_as)))
    if same_as is None:
        reporter = Actor(row.user_id, "", Role.PLAYER, row.club_id)
        saved = matches.record(tx, _with_own_score(tx, row, alike.twins), reporter=reporter, against="none")
        same_as, warnings = saved.id, saved.warnings
        audit.note(tx, Action.CONFIRM, "match", saved.id)
    elif same_as not in (each.id for each in alike.stored):
        raise InvalidError(
            fault("invalid_value", "Match {match_id} is not like this report.", field="same_as", match_id=same_as)
        )
    for each in (row, *(twin for twin in alike.twins if may_confirm(tx, tx.actor, twin))):
        _settle(tx, each, Action.CONFIRM, "confirmed", match_id=same_as)
    return _with(warnings, get(tx, tx.actor, row.id))


def _with_own_score(tx: Writing, row: SubmissionRow, twins: list[SubmissionRow]) -> MatchReport:
    """A player who confirms a report without a score keeps the one that they have reported themselves."""
    report = as_match(row)
    for twin in twins:
        if twin.player_id == tx.actor.player_id and as_row(row).loser_score is None and not disagree(tx, row, twin):
            own = as_row(twin)
            return report.model_copy(update={"winner_score": own.winner_score, "loser_score": own.loser_score})
    return report


def confirm_all(tx: Writing, ids: list[int]) -> list[Fault]:
    """All of them, or none. Returns the warnings. A report that raises a question must be confirmed by itself."""
    warnings = []
    for each in ids:
        try:
            row = _to_settle(tx, each)
            twins = lookalikes(tx, row).twins if row.state == "pending" else []
            if any(twin.id in ids and disagree(tx, row, twin) for twin in twins):
                raise ConflictError(fault("reports_differ", "The two players' versions differ. Tick only one of them."))
            warnings += confirm(tx, each).warnings
            if asked := list(tx.questions):
                tx.questions.clear()
                raise ConflictError(fault("needs_answer", "{question} Open the report to say.", question=asked[0].text))
        except (InvalidError, ConflictError) as error:
            named = phrase("Report {report_id}: {cause}", report_id=each, cause=error.faults[0].text)
            raise type(error)(replace(error.faults[0], text=named, field=None)) from None
    return warnings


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
