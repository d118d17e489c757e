"""The pages of the inbox and of what fills it: players' own reports of matches, their disputes, and their logins."""

from functools import partial

from fastapi import Response

from app.faults import InvalidError, fault
from app.http.routes import PathId, site_url
from app.rules.result import Outcome
from app.services import accounts, clubs, events, players
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, parse
from app.services.inbox import confirming, disputes, notices, reporting, submissions, waiting
from app.services.matches import MatchChanges
from app.web.form import Form
from app.web.links import qr_code, redirect
from app.web.match_form import read_submission, score_text
from app.web.pages.entering import lead_to, reportable_events
from app.web.pages.lists import show_club_table
from app.web.pages.matches import show_match
from app.web.pages.players import show_player
from app.web.route import page_router
from app.web.visit import Done, Visit, saved

router = page_router()

_EDITABLE_FIELDS = ("played_on", "winner", "loser", "length", "winner_score", "loser_score", "outcome", "event_id")
"""The fields of a match that a player's form has. Editing a report leaves its other fields as they are."""


# The inbox


@router.get("/inbox", Permission.USE_INBOX)
def show_inbox(tx: Reading, visit: Visit) -> Response:
    """Show everything that waits for the user, such as reports to confirm and disputes to answer."""
    return visit.page("inbox.html", items=waiting.items(tx, visit.actor))


@router.post("/inbox", Permission.USE_INBOX, again=show_inbox)
def confirm_ticked(tx: Writing, form: Form) -> Done:
    """Confirm all the reports that are ticked in the inbox, or none if one is refused. At least one must be ticked."""
    submission_ids = form.value("submission", list[Id])
    if not submission_ids:
        raise InvalidError(fault("required", "Tick the reports that you confirm."))
    versions_by_id = {each: form.value(f"version-{each}", list[Id]) or None for each in submission_ids}
    warnings = confirming.confirm_all(tx, versions_by_id)
    return saved("/inbox", "all_confirmed", warnings=warnings)


@router.post("/inbox/rejections/{submission_id}", Permission.PLAY, again=show_inbox)
def mark_as_read(tx: Writing, submission_id: PathId) -> Done:
    """Take the notice that a report was rejected out of its player's inbox."""
    waiting.mark_as_read(tx, submission_id)
    return saved("/inbox", "rejection_read")


@router.post("/inbox/notices", Permission.PLAY, again=show_inbox)
def mark_notices_as_read(tx: Writing, form: Form) -> Done:
    """Take the answers and the changed results that the inbox has shown out of it."""
    notices.mark_all_as_read(tx, form.value("notice", list[Id]))
    return saved("/inbox", "notices_read")


@router.post("/inbox/events/{event_id}", Permission.EDIT_EVENTS, again=show_inbox)
def accept_findings(tx: Writing, event_id: PathId) -> Done:
    """Accept an event's present findings, which takes it out of the inbox until it has a new one."""
    waiting.accept_findings(tx, event_id)
    return saved("/inbox", "findings_left")


# Disputes


@router.post("/matches/{match_id}/dispute", Permission.PLAY, again=show_match)
def dispute_match(tx: Writing, form: Form, match_id: PathId) -> Response:
    """Send a player's word that one of their matches is wrong to its officers."""
    disputes.raise_dispute(tx, match_id, form.reason)
    return redirect(f"/matches/{match_id}", done="disputed")


@router.post("/inbox/disputes/{dispute_id}", Permission.RECORD_MATCHES, again=show_inbox)
def answer_dispute(tx: Writing, form: Form, dispute_id: PathId) -> Done:
    """Settle a dispute with an answer, and leave the match as it is."""
    answer = form.as_model(disputes.Answer).answer
    disputes.answer(tx, dispute_id, answer)
    return saved("/inbox", "answered")


# Settling a player's report


@router.get("/submissions/{submission_id}", Permission.USE_INBOX)
def show_submission(tx: Reading, visit: Visit, submission_id: PathId) -> Response:
    """Show one player's report of a match, with the forms that the user may settle it with."""
    return visit.page("submission.html", own=submissions.get(tx, visit.actor, submission_id))


@router.post("/submissions/{submission_id}/confirm", Permission.USE_INBOX, again=show_submission)
def confirm_submission(tx: Writing, form: Form, submission_id: PathId) -> Done:
    """Confirm a player's report, as a new match or as the stored one in `same_as`, and lead to that match."""
    same_as = form.value("same_as", Id | None)
    confirmed = confirming.confirm(tx, submission_id, same_as=same_as, versions=form.versions)
    return saved(f"/matches/{confirmed.match_id}", "confirmed", warnings=confirmed.warnings)


@router.post("/submissions/{submission_id}/reject", Permission.USE_INBOX, again=show_submission)
def reject_submission(tx: Writing, form: Form, submission_id: PathId) -> Done:
    """Reject a player's report, with a reason that the player is shown."""
    confirming.reject(tx, submission_id, form.reason, versions=form.versions)
    return saved("/inbox", "rejected")


@router.post("/submissions/{submission_id}/withdraw", Permission.PLAY, again=show_submission)
def withdraw_submission(tx: Writing, submission_id: PathId) -> Done:
    """Withdraw the player's own report, which still waits for confirmation."""
    reporting.withdraw(tx, submission_id)
    return saved("/reports", "report_withdrawn")


# A player's own reports


@router.get("/reports", Permission.PLAY)
def show_own_submissions(tx: Reading, visit: Visit, form: Form) -> Response:
    """Show the reports and the disputes that the player has sent."""
    page = submissions.reported_by(tx, visit.actor, form.window(50))
    return visit.page("own_reports.html", page=page, disputes=disputes.raised_by(tx, visit.actor))


@router.get("/submissions/{submission_id}/edit", Permission.PLAY)
def show_submission_form(tx: Reading, visit: Visit, submission_id: PathId) -> Response:
    """Show the edit form of the player's own report, as long as it waits for confirmation."""
    row = reporting.own_pending_submission(tx, visit.actor, submission_id)
    submission = submissions.get(tx, visit.actor, row.id)
    values = {
        "opponent": players.reference_to(tx, row.opponent_id),
        "result": "won" if row.won else "lost",
        "length": submission.length,
        "score": score_text(submission.winner_score, submission.loser_score),
        "outcome": submission.outcome,
        "played_on": submission.played_on,
        "event_id": submission.event_id,
    }
    if submission.outcome is Outcome.WALKOVER:  # The form has no field for it but the score.
        values |= {"score": "w.o.", "outcome": Outcome.PLAYED}
    offered_events = reportable_events(tx)
    if submission.event_id and submission.event_id not in (event.id for event in offered_events):
        offered_events.append(events.get(tx, submission.event_id))
    return visit.page("report.html", own=submission, may_report=True, values=values, events=offered_events)


@router.post("/submissions/{submission_id}/edit", Permission.PLAY, again=show_submission_form)
def edit_submission(tx: Writing, form: Form, submission_id: PathId) -> Done:
    """Change the player's own waiting report. It is confirmed at once if it now agrees with the opponent's."""
    given = read_submission(tx, form)
    changes = parse(MatchChanges, {name: given[name] for name in _EDITABLE_FIELDS})
    same_as = form.value("same_as", Id | None)
    submission = reporting.edit(
        tx, submission_id, changes, same_as=same_as, versions=form.versions, is_typed_on_a_page=True
    )
    return lead_to(confirming.confirm_if_both_agree(tx, submission.id) or submission, "report_edited")


# A player's login


@router.post("/players/{player_id}/invitation", Permission.INVITE, again=show_player)
def invite_player(tx: Writing, visit: Visit, form: Form, player_id: PathId) -> Done:
    """Make the link with which a player sets a password, and show it once, as text and as a QR code.

    If the form has an address, the link is mailed too.
    """
    invitation = players.invite(tx, player_id, form.as_model(accounts.Recipient))
    link = site_url(visit.request) + invitation.path
    player = players.get(tx, player_id)
    page = partial(visit.page, "invitation.html", player=player, link=link, code=qr_code(link))
    return Done(f"/players/{player.id}?done=secret_shown", page=page)


@router.post("/players/{player_id}/login-name", Permission.INVITE, again=show_player)
def rename_login(tx: Writing, form: Form, player_id: PathId) -> Done:
    """Change the user name that a player signs in with."""
    players.rename_login(tx, player_id, form.as_model(players.LoginName).name)
    return saved(f"/players/{player_id}", "renamed")


@router.post("/players/{player_id}/end-login", Permission.INVITE, again=show_player)
def end_login(tx: Writing, player_id: PathId) -> Done:
    """End a player's access, so that they can no longer sign in."""
    players.end_login(tx, player_id)
    return saved(f"/players/{player_id}", "access_ended")


@router.post("/clubs/{club_id}/self-reporting", Permission.INVITE, again=show_club_table)
def switch_self_reporting(tx: Writing, form: Form, club_id: PathId) -> Done:
    """Set whether a club's members may report their own matches."""
    correction = clubs.ClubCorrection(self_reporting=bool(form.text("self_reporting")))
    club = clubs.correct(tx, club_id, correction)
    return saved(f"/clubs/{club.id}")
