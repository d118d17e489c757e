"""What waits for a user, and acting on it."""

from fastapi import Response

from app.faults import InvalidError, fault
from app.http.routes import PathId
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id
from app.services.inbox import confirming, disputes, reporting, submission_views, waiting
from app.web.form import Form
from app.web.links import redirect
from app.web.pages.matches import show_match
from app.web.route import page_router
from app.web.visit import Done, Visit, saved

router = page_router()


@router.get("/inbox", Permission.USE_INBOX)
def show_inbox(tx: Reading, visit: Visit) -> Response:
    return visit.page("inbox.html", items=waiting.items(tx, visit.actor))


@router.post("/inbox", Permission.USE_INBOX, again=show_inbox)
def confirm_ticked(tx: Writing, form: Form) -> Done:
    """All of them, or none."""
    if not (ids := form.value("submission", list[Id])):
        raise InvalidError(fault("required", "Tick the reports that you confirm."))
    ticked = {each: form.value(f"version-{each}", list[Id]) or None for each in ids}
    return Done("/inbox?done=all_confirmed", confirming.confirm_all(tx, ticked))


@router.get("/submissions/{submission_id}", Permission.USE_INBOX)
def show_submission(tx: Reading, visit: Visit, submission_id: PathId) -> Response:
    return visit.page("submission.html", own=submission_views.get(tx, visit.actor, submission_id))


@router.post("/submissions/{submission_id}/confirm", Permission.USE_INBOX, again=show_submission)
def confirm_submission(tx: Writing, form: Form, submission_id: PathId) -> Done:
    confirmed = confirming.confirm(tx, submission_id, same_as=form.value("same_as", Id | None), versions=form.versions)
    return Done(f"/matches/{confirmed.match_id}?done=confirmed", confirmed.warnings)


@router.post("/submissions/{submission_id}/reject", Permission.USE_INBOX, again=show_submission)
def reject_submission(tx: Writing, form: Form, submission_id: PathId) -> Done:
    confirming.reject(tx, submission_id, form.reason, versions=form.versions)
    return saved("/inbox", "rejected")


@router.post("/submissions/{submission_id}/withdraw", Permission.PLAY, again=show_submission)
def withdraw_submission(tx: Writing, submission_id: PathId) -> Done:
    reporting.withdraw(tx, submission_id)
    return saved("/reports", "report_withdrawn")


@router.post("/inbox/rejections/{submission_id}", Permission.PLAY, again=show_inbox)
def mark_as_read(tx: Writing, submission_id: PathId) -> Done:
    waiting.mark_as_read(tx, submission_id)
    return saved("/inbox", "rejection_read")


@router.post("/matches/{match_id}/dispute", Permission.PLAY, again=show_match)
def dispute_match(tx: Writing, form: Form, match_id: PathId) -> Response:
    disputes.dispute(tx, match_id, form.reason)
    return redirect(f"/matches/{match_id}", done="disputed")


@router.post("/inbox/disputes/{dispute_id}", Permission.RECORD_MATCHES, again=show_inbox)
def answer_dispute(tx: Writing, form: Form, dispute_id: PathId) -> Done:
    disputes.answer(tx, dispute_id, form.filled(disputes.Answer).answer)
    return saved("/inbox", "answered")


@router.post("/inbox/events/{event_id}", Permission.EDIT_EVENTS, again=show_inbox)
def accept_findings(tx: Writing, event_id: PathId) -> Done:
    waiting.accept_findings(tx, event_id)
    return saved("/inbox", "findings_left")
