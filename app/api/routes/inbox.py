"""Routes for players' logins, reports and disputes, and for what waits for the caller."""

from typing import Annotated

from fastapi import Query, Request

from app.api.parameters import PageWindow
from app.api.route import api_router
from app.api.routes.accounts import Link
from app.http.routes import PathId, site_url
from app.services import players
from app.services.accounts import Recipient, User
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Why
from app.services.core.listing import Page, page_of
from app.services.events import Event
from app.services.inbox import confirming, disputes, notices, reporting, submissions, waiting
from app.services.inbox.disputes import Dispute
from app.services.inbox.submissions import Submission
from app.services.matches import MatchChanges, MatchReport

router = api_router("Players' own reports")
SameAs = Annotated[Id | None, Query(description="From a question: the report or the match that this one is.")]


@router.post("/players/{player_id}/invitation", Permission.INVITE, status_code=201, errors=(429,))
def invite_player(tx: Writing, request: Request, player_id: PathId, recipient: Recipient | None = None) -> Link:
    """Invite a player to sign in: make a link that sets a password, once. It replaces any earlier one.

    With an `address`, it is mailed too.
    """
    link = players.invite(tx, player_id, recipient)
    return Link(site_url(request) + link.path, link.expires_at)


@router.patch("/players/{player_id}/invitation", Permission.INVITE)
def rename_login(tx: Writing, player_id: PathId, login: players.LoginName) -> User:
    """Correct the name that the player signs in with."""
    return players.rename_login(tx, player_id, login.name)


@router.delete("/players/{player_id}/invitation", Permission.INVITE)
def end_login(tx: Writing, player_id: PathId) -> User:
    """End the player's access, until a new invitation."""
    return players.end_login(tx, player_id)


@router.get("/inbox")
def read_inbox(tx: Reading, actor: Actor, window: PageWindow) -> Page[waiting.Item]:
    """List what waits for you, such as reports to confirm and disputes to answer."""
    return page_of(waiting.items(tx, actor), window)


@router.post("/notices/{notice_id}/read", Permission.PLAY)
def read_notice(tx: Writing, notice_id: PathId) -> notices.Notice:
    """Take an item of the kind `answer` or `changed` out of your inbox."""
    return notices.mark_as_read(tx, notice_id)


@router.post("/events/{event_id}/findings/accept", Permission.EDIT_EVENTS)
def accept_findings(tx: Writing, event_id: PathId) -> Event:
    """Accept an event's findings as they stand. That takes it out of the inbox, until it has a new finding."""
    return waiting.accept_findings(tx, event_id)


@router.post("/submissions", Permission.PLAY, creates="/submissions", asks=True)
def submit_match(tx: Writing, report: MatchReport, same_as: SameAs = None) -> Submission:
    """Report a match of your own. It counts for nothing until it is confirmed."""
    return reporting.submit(tx, report, same_as=same_as)


@router.get("/submissions")
def list_submissions(tx: Reading, actor: Actor, window: PageWindow) -> Page[Submission]:
    """List the reports of your own matches, and for an officer the club's, newest first."""
    return submissions.visible_to(tx, actor, window)


@router.get("/submissions/{submission_id}")
def read_submission(tx: Reading, actor: Actor, submission_id: PathId) -> Submission:
    """Return one player's report of a match, if you may see it."""
    return submissions.get(tx, actor, submission_id)


@router.patch("/submissions/{submission_id}", Permission.PLAY, asks=True)
def edit_submission(tx: Writing, submission_id: PathId, changes: MatchChanges, same_as: SameAs = None) -> Submission:
    """Change your own report while it waits. A change of winner must send the score again, or clear it."""
    return reporting.edit(tx, submission_id, changes, same_as=same_as)


@router.post("/submissions/{submission_id}/confirm", asks=True)
def confirm_submission(tx: Writing, submission_id: PathId, same_as: SameAs = None) -> Submission:
    """Confirm a player's report, so that its match is recorded. Confirming twice makes one match.

    You must be the opponent or an officer of the reporter's club, or in another club's event its host.
    """
    return confirming.confirm(tx, submission_id, same_as=same_as)


@router.post("/submissions/{submission_id}/reject")
def reject_submission(tx: Writing, submission_id: PathId, why: Why) -> Submission:
    """Reject a player's report that waits for you, with a reason. No match is recorded."""
    return confirming.reject(tx, submission_id, why.reason)


@router.post("/submissions/{submission_id}/read", Permission.PLAY)
def read_rejection(tx: Writing, submission_id: PathId) -> Submission:
    """Take a rejected or overruled report of your own out of your inbox."""
    return waiting.mark_as_read(tx, submission_id)


@router.delete("/submissions/{submission_id}", Permission.PLAY)
def withdraw_submission(tx: Writing, submission_id: PathId) -> Submission:
    """Withdraw your own report while it waits."""
    return reporting.withdraw(tx, submission_id)


@router.post("/matches/{match_id}/disputes", Permission.PLAY, status_code=201)
def dispute_match(tx: Writing, match_id: PathId, why: Why) -> Dispute:
    """Open a dispute, to say that a match of your own is wrong.

    Only the two who are in the match now, and its officers, see that.
    """
    return disputes.raise_dispute(tx, match_id, why.reason)


@router.get("/disputes")
def list_disputes(tx: Reading, actor: Actor, window: PageWindow) -> Page[Dispute]:
    """List the disputes of the matches that you played or may correct, newest first."""
    return page_of(disputes.visible_to(tx, actor), window)


@router.get("/disputes/{dispute_id}")
def read_dispute(tx: Reading, actor: Actor, dispute_id: PathId) -> Dispute:
    """Return one dispute, if you played its match or may correct it."""
    return disputes.get(tx, actor, dispute_id)


@router.post("/disputes/{dispute_id}/answer", Permission.RECORD_MATCHES)
def answer_dispute(tx: Writing, dispute_id: PathId, answer: disputes.Answer) -> Dispute:
    """Settle a dispute with an answer, without changing the match.

    To settle it by a correction or a voiding, send that with `settle`.
    """
    return disputes.answer(tx, dispute_id, answer.answer)
