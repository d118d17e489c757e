"""Players' logins, reports and disputes, and what waits for the caller."""

from typing import Annotated, Any

from fastapi import Query, Request, Response

from app.api.common import AnyUser, IdempotencyKey, Listing, TheArchive, TheWindow, api_router, listing, needs
from app.api.openapi import errors
from app.api.routes.accounts import Link
from app.http.addresses import PathId, site_url
from app.http.files import json_download
from app.services import players
from app.services.accounts import User
from app.services.core.actors import Actor, Permission
from app.services.core.fields import Why
from app.services.core.paging import page_of
from app.services.events import Event
from app.services.inbox import disputes, own_data, submission_views, submissions, waiting
from app.services.inbox.disputes import Dispute
from app.services.inbox.submission_views import Submission
from app.services.matches import MatchReport

router = api_router("Players' own reports")
MayPlay = Annotated[Actor, needs(Permission.PLAY)]
MayInvite = Annotated[Actor, needs(Permission.INVITE)]
MayRecord = Annotated[Actor, needs(Permission.RECORD_MATCHES)]
MayEditEvents = Annotated[Actor, needs(Permission.EDIT_EVENTS)]
Rematch = Annotated[bool, Query(description="It is another match than the one that the opponent has reported.")]


@router.post("/players/{player_id}/invitation", status_code=201, responses=errors(401, 403, 404, 409, 422))
def invite_player(player_id: PathId, request: Request, actor: MayInvite, archive: TheArchive) -> Link:
    """A link with which the player sets a password, once. It replaces any earlier one."""
    with archive.writing(actor) as tx:
        link = players.invite(tx, player_id)
    return Link(site_url(request) + link.path, link.expires_at)


@router.delete("/players/{player_id}/invitation", responses=errors(401, 403, 404, 409, 422))
def end_login(player_id: PathId, actor: MayInvite, archive: TheArchive) -> User:
    """End the player's access, until a new invitation."""
    with archive.writing(actor) as tx:
        return players.end_login(tx, player_id)


@router.get("/me/data", response_model=dict[str, list[dict[str, Any]]], responses=errors(401, 403))
def download_own_data(actor: MayPlay, archive: TheArchive) -> Response:
    """All that is stored about you as a player, by table."""
    with archive.reading() as tx:
        return json_download(own_data.everything_about(tx, actor), f"player-{actor.player_id}.json")


@router.get("/inbox", response_model=Listing[waiting.Item], responses=errors(401, 403, 422))
def read_inbox(request: Request, actor: AnyUser, archive: TheArchive, window: TheWindow) -> Any:
    """What waits for you."""
    with archive.reading() as tx:
        return listing(request, page_of(waiting.items(tx, actor), window))


@router.post("/events/{event_id}/findings/accept", responses=errors(401, 403, 404, 409, 422))
def accept_findings(event_id: PathId, actor: MayEditEvents, archive: TheArchive) -> Event:
    """Take the event out of the inbox, until it has a new finding."""
    with archive.writing(actor) as tx:
        return waiting.accept_findings(tx, event_id)


@router.post("/submissions", status_code=201, responses=errors(401, 403, 409, 413, 422))
def submit_match(
    report: MatchReport,
    actor: MayPlay,
    archive: TheArchive,
    response: Response,
    key: IdempotencyKey = None,
    rematch: Rematch = False,
) -> Submission:
    """Report a match of your own. It counts for nothing until it is confirmed."""
    with archive.writing(actor) as tx:
        submitted = submissions.submit(tx, report, key=key, rematch=rematch)
    response.headers["Location"] = f"/api/v1/submissions/{submitted.id}"
    return submitted


@router.get("/submissions", response_model=Listing[Submission], responses=errors(401, 403, 422))
def list_submissions(request: Request, actor: AnyUser, archive: TheArchive, window: TheWindow) -> Any:
    """Those of your own matches, and for an officer the club's. Newest first."""
    with archive.reading() as tx:
        return listing(request, submission_views.those(tx, actor, window))


@router.get("/submissions/{submission_id}", responses=errors(401, 403, 404, 422))
def read_submission(submission_id: PathId, actor: AnyUser, archive: TheArchive) -> Submission:
    with archive.reading() as tx:
        return submission_views.get(tx, actor, submission_id)


@router.post("/submissions/{submission_id}/confirm", responses=errors(401, 403, 404, 409, 422))
def confirm_submission(submission_id: PathId, actor: AnyUser, archive: TheArchive) -> Submission:
    """As the opponent or an officer of the reporter's club, or in another club's event as its host.

    Confirming twice makes one match.
    """
    with archive.writing(actor) as tx:
        return submissions.confirm(tx, submission_id)


@router.post("/submissions/{submission_id}/reject", responses=errors(401, 403, 404, 409, 413, 422))
def reject_submission(submission_id: PathId, why: Why, actor: AnyUser, archive: TheArchive) -> Submission:
    with archive.writing(actor) as tx:
        return submissions.reject(tx, submission_id, why.reason)


@router.delete("/submissions/{submission_id}", responses=errors(401, 403, 404, 409, 422))
def withdraw_submission(submission_id: PathId, actor: MayPlay, archive: TheArchive) -> Submission:
    with archive.writing(actor) as tx:
        return submissions.withdraw(tx, submission_id)


@router.post("/matches/{match_id}/disputes", status_code=201, responses=errors(401, 403, 404, 409, 413, 422))
def dispute_match(match_id: PathId, why: Why, actor: MayPlay, archive: TheArchive) -> Dispute:
    """Say that a match of your own is wrong. Only the two who are in it now, and its officers, see that."""
    with archive.writing(actor) as tx:
        return disputes.dispute(tx, match_id, why.reason)


@router.get("/disputes", response_model=Listing[Dispute], responses=errors(401, 403, 422))
def list_disputes(request: Request, actor: AnyUser, archive: TheArchive, window: TheWindow) -> Any:
    """Those of the matches that you played or may correct. Newest first."""
    with archive.reading() as tx:
        return listing(request, page_of(disputes.those(tx, actor), window))


@router.get("/disputes/{dispute_id}", responses=errors(401, 403, 404, 422))
def read_dispute(dispute_id: PathId, actor: AnyUser, archive: TheArchive) -> Dispute:
    with archive.reading() as tx:
        return disputes.get(tx, actor, dispute_id)


@router.post("/disputes/{dispute_id}/answer", responses=errors(401, 403, 404, 409, 413, 422))
def answer_dispute(dispute_id: PathId, answer: disputes.Answer, actor: MayRecord, archive: TheArchive) -> Dispute:
    """Settle it without changing the match. To settle it by a correction or a voiding, send that with `settle`."""
    with archive.writing(actor) as tx:
        return disputes.answer(tx, dispute_id, answer.answer)
