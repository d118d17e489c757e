"""What waits for a user, and acting on it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Annotated

from fastapi import Response

from app.faults import ConflictError, InvalidError, fault, phrase
from app.http.addresses import PathId
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.core.fields import Id, Input, Why, parse
from app.services.inbox import disputes, submission_views, submissions, waiting
from app.web.access import needs, page_router
from app.web.links import redirect
from app.web.pages.matches import show_match
from app.web.visit import Done, Visit, saved

router = page_router()
SignedIn = Annotated[Visit, needs(Permission.USE_INBOX)]
MayPlay = Annotated[Visit, needs(Permission.PLAY)]
MayRecord = Annotated[Visit, needs(Permission.RECORD_MATCHES)]
MayEditEvents = Annotated[Visit, needs(Permission.EDIT_EVENTS)]


class _Ticked(Input):
    ids: list[Id]


@router.get("/inbox")
def show_inbox(visit: SignedIn) -> Response:
    with visit.reading() as tx:
        return visit.page("inbox.html", items=waiting.items(tx, visit.actor))


def _from_the_inbox(visit: Visit, action: Callable[[Writing], object]) -> Response:
    def act(tx: Writing) -> Done:
        action(tx)
        return saved("/inbox")

    return visit.change(act, partial(show_inbox, visit))


@router.post("/inbox")
def confirm_ticked(visit: SignedIn) -> Response:
    """All of them, or none."""

    def confirm(tx: Writing) -> Done:
        if not (ids := parse(_Ticked, {"ids": visit.form.sent.getlist("submission")}).ids):
            raise InvalidError(fault("required", "Tick the reports that you confirm."))
        warnings = []
        for each in ids:
            try:
                warnings += submissions.confirm(tx, each).warnings
            except (InvalidError, ConflictError) as error:
                named = phrase("Report {id}: {cause}", id=each, cause=error.faults[0].text)
                raise type(error)(replace(error.faults[0], text=named, field=None)) from None
        return Done("/inbox?done=confirmed", warnings)

    return visit.change(confirm, partial(show_inbox, visit))


@router.get("/submissions/{submission_id}")
def show_submission(submission_id: PathId, visit: SignedIn) -> Response:
    with visit.reading() as tx:
        return visit.page("submission.html", own=submission_views.get(tx, visit.actor, submission_id))


@router.post("/submissions/{submission_id}/confirm")
def confirm_submission(submission_id: PathId, visit: SignedIn) -> Response:
    def confirm(tx: Writing) -> Done:
        confirmed = submissions.confirm(tx, submission_id)
        return Done(f"/matches/{confirmed.match_id}?done=confirmed", confirmed.warnings)

    return visit.change(confirm, partial(show_submission, submission_id, visit))


@router.post("/submissions/{submission_id}/reject")
def reject_submission(submission_id: PathId, visit: SignedIn) -> Response:
    def reject(tx: Writing) -> Done:
        submissions.reject(tx, submission_id, visit.form.filled(Why).reason)
        return saved("/inbox")

    return visit.change(reject, partial(show_submission, submission_id, visit))


@router.post("/submissions/{submission_id}/withdraw")
def withdraw_submission(submission_id: PathId, visit: MayPlay) -> Response:
    return visit.change(
        lambda tx: saved(f"/submissions/{submissions.withdraw(tx, submission_id).id}"),
        partial(show_submission, submission_id, visit),
    )


@router.post("/matches/{match_id}/dispute")
def dispute_match(match_id: PathId, visit: MayPlay) -> Response:
    def dispute(tx: Writing) -> Response:
        disputes.dispute(tx, match_id, visit.form.filled(Why).reason)
        return redirect(f"/matches/{match_id}", done="disputed")

    return visit.change(dispute, partial(show_match, match_id, visit))


@router.post("/inbox/disputes/{dispute_id}")
def answer_dispute(dispute_id: PathId, visit: MayRecord) -> Response:
    return _from_the_inbox(visit, lambda tx: disputes.answer(tx, dispute_id, visit.form.filled(disputes.Answer).answer))


@router.post("/inbox/events/{event_id}")
def accept_findings(event_id: PathId, visit: MayEditEvents) -> Response:
    return _from_the_inbox(visit, lambda tx: waiting.accept_findings(tx, event_id))
