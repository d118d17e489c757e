"""The opponent or an officer confirms a player's report, which makes it a match, or rejects it."""

from collections.abc import Mapping
from dataclasses import replace

from app.db import tables
from app.db.rows import SubmissionRow
from app.faults import ConflictError, Fault, ForbiddenError, InvalidError, StaleError, fault, phrase, unanswered
from app.services import matches
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission, Role
from app.services.core.archive import Writing
from app.services.core.versions import Versions, require_version
from app.services.inbox import telling
from app.services.inbox.lookalikes import find_lookalikes
from app.services.inbox.submissions import (
    Submission,
    get,
    get_row,
    may_confirm,
    may_settle,
    require_pending,
    version_of_submission,
)
from app.services.matches import (
    Change,
    MatchReport,
    Plan,
    as_match_report,
    as_match_row,
    submissions_disagree,
)

_EDITED = fault("stale_edit", "The player has changed this report since you read it. Look it over again.")


def confirm(tx: Writing, submission_id: int, *, same_as: int | None = None, versions: Versions = None) -> Submission:
    """Check a submission again, record it as a match of the reporter's club, and mark it and its twin as confirmed.

    With `same_as`, it is taken as that stored match, and nothing is recorded. Confirming twice makes one match.
    Refuses the user's own submission, one that no longer waits or has been edited since it was read, and one in an
    event that only another club may confirm.
    """
    row = _get_to_settle(tx, submission_id)
    if row.state == "confirmed":
        return get(tx, tx.actor, row.id)
    require_pending(tx, row)
    require_version(version_of_submission(row), versions, _EDITED)
    if not may_confirm(tx, tx.actor, row):
        raise ForbiddenError(
            fault("waits_for_host", "This match is in another club's event, so only its host can confirm it.")
        )
    alike = find_lookalikes(tx, row)
    twins = [twin for twin in alike.twins if may_confirm(tx, tx.actor, twin)]  # While their pairing is open.
    reporter = Actor(row.user_id, "", Role.PLAYER, row.club_id)
    match, warnings = matches.check_report(tx, _match_to_record(tx, row, alike.twins), matches.blank_match(reporter))
    change = Change(None, match, reported_by=row.player_id, same_as=same_as, warnings=warnings)
    plan = Plan([change], "match", told_apart=alike.other_matches, confirmed_by=tx.actor)
    rerated = matches.apply_plan(replace(tx, actor=reporter), plan)
    (saved,) = matches.saved_matches(tx, [change], rerated)
    if same_as is None:
        audit.note(tx, Action.CONFIRM, "match", saved.id)
    for confirmed in (row, *twins):
        matches.mark_as_confirmed(tx, confirmed, saved.id)
    return replace(get(tx, tx.actor, row.id), warnings=saved.warnings)


def confirm_if_both_agree(tx: Writing, own_id: int) -> Submission | None:
    """Confirm the opponent's twin of the user's own submission, if the two agree and are like no stored match.

    Return the confirmed twin, or None if nothing was confirmed.
    """
    row = get_row(tx, tx.actor, own_id)
    alike = find_lookalikes(tx, row)
    if alike.stored:
        return None
    for twin in alike.twins:
        if not submissions_disagree(tx, row, twin) and may_confirm(tx, tx.actor, twin):
            return confirm(tx, twin.id)
    return None


def confirm_all(tx: Writing, ticked: Mapping[int, Versions]) -> list[Fault]:
    """Confirm all these submissions or none, and return the warnings. Each has the version that the user has seen.

    A refusal names the submission that caused it. One that raises a question must be confirmed by itself.
    """
    warnings = []
    for submission_id in ticked:
        try:
            warnings += _confirm_one_of(tx, submission_id, ticked).warnings
        except (InvalidError, ConflictError, StaleError) as error:
            cause = error.faults[0]
            named = phrase("Report {report_id}: {cause}", report_id=submission_id, cause=cause.text)
            raise type(error)(replace(cause, text=named, field=None)) from None
    return warnings


def reject(tx: Writing, submission_id: int, reason: str, *, versions: Versions = None) -> Submission:
    """Mark a submission as rejected, with a reason that its player will see.

    Refuses the user's own submission, and one that no longer waits or has been edited since it was read.
    """
    row = _get_to_settle(tx, submission_id)
    require_pending(tx, row)
    require_version(version_of_submission(row), versions, _EDITED)
    tx.update(tables.submissions, row.id, state="rejected", settled_by=tx.actor.id, reason=reason)
    audit.note(tx, Action.REJECT, "submission", row.id)
    telling.tell_player(tx, row.player_id)
    return get(tx, tx.actor, row.id)


def _get_to_settle(tx: Writing, submission_id: int) -> SubmissionRow:
    """Return a submission's row, or refuse if the user may neither confirm nor reject it."""
    if not tx.actor.may(Permission.PLAY):
        tx.actor.authorise(Permission.RECORD_MATCHES)
    row = get_row(tx, tx.actor, submission_id)
    if not may_settle(tx, tx.actor, row):
        raise ForbiddenError(
            fault("own_submission", "This is your own report. Your opponent or another officer settles it.")
        )
    return row


def _confirm_one_of(tx: Writing, submission_id: int, ticked: Mapping[int, Versions]) -> Submission:
    """Confirm one of several ticked submissions. Refuses if a ticked twin disagrees, or if it raises a question."""
    row = _get_to_settle(tx, submission_id)
    if row.state == "pending":
        twins = find_lookalikes(tx, row).twins
        if any(twin.id in ticked and submissions_disagree(tx, row, twin) for twin in twins):
            raise ConflictError(fault("reports_differ", "The two players' versions differ. Tick only one of them."))
    confirmed = confirm(tx, submission_id, versions=ticked[submission_id])
    if asked := unanswered(tx.questions):
        tx.questions.clear()
        raise ConflictError(fault("needs_answer", "{question} Open the report to say.", question=asked[0].text))
    return confirmed


def _match_to_record(tx: Writing, row: SubmissionRow, twins: list[SubmissionRow]) -> MatchReport:
    """Return the match to record. A player who confirms a report without a score keeps the one in their own."""
    report = as_match_report(row)
    for twin in twins:
        is_own = twin.player_id == tx.actor.player_id
        if is_own and as_match_row(row).loser_score is None and not submissions_disagree(tx, row, twin):
            own = as_match_row(twin)
            return report.model_copy(update={"winner_score": own.winner_score, "loser_score": own.loser_score})
    return report
