"""Matches."""

from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import TypeAdapter

from app.api.common import (
    TOKEN_OR_NONE,
    IdempotencyKey,
    Limit,
    Listing,
    QueryReason,
    Reader,
    TheArchive,
    TheWindow,
    api_router,
    listing,
    needs,
)
from app.api.conditions import Versions, etag_of, tagged
from app.api.openapi import errors
from app.http.addresses import PathId
from app.services import matches
from app.services.core.actors import Actor, Permission
from app.services.core.audit import Change
from app.services.core.fields import Id, Why
from app.services.core.paging import page_of
from app.services.inbox import disputes
from app.services.matches import Match, MatchCorrection, MatchReport, SavedMatch

router = api_router("Matches")
MayRecord = Annotated[Actor, needs(Permission.RECORD_MATCHES)]
Settled = Annotated[
    list[Id],
    Query(
        default_factory=list, description="The id of an open dispute that this settles, with the reason as its answer."
    ),
]
_SAVED = TypeAdapter(SavedMatch)


class _MatchQuery(matches.MatchPage):
    limit: Limit = 100


def created(match: SavedMatch) -> Response:
    """Written out here, because FastAPI would change threads once more to check what is already typed."""
    headers = {"Location": f"/api/v1/matches/{match.id}", "ETag": etag_of(match)}
    return Response(_SAVED.dump_json(match, by_alias=True), 201, headers, "application/json")


@router.post("/matches", status_code=201, response_model=SavedMatch, responses=errors(401, 403, 409, 413, 422))
def record_match(report: MatchReport, actor: MayRecord, archive: TheArchive, key: IdempotencyKey = None) -> Response:
    """Record a match, today's or an earlier one. Every later match is rated again."""
    with archive.writing(actor) as tx:
        return created(matches.record(tx, report, key=key))


@router.get("/matches", response_model=Listing[Match], responses=errors(404, 422))
def list_matches(request: Request, archive: TheArchive, query: Annotated[_MatchQuery, Query()]) -> Any:
    """Newest first, with voided and unrated matches."""
    with archive.reading() as tx:
        return listing(request, matches.newest_first(tx, query, query.limit))


@router.get("/matches/{match_id}", responses=errors(404, 422))
def read_match(match_id: PathId, archive: TheArchive, response: Response) -> Match:
    with archive.reading() as tx:
        return tagged(response, matches.get(tx, match_id))


@router.patch("/matches/{match_id}", responses=errors(401, 403, 404, 409, 412, 413, 422))
def correct_match(
    match_id: PathId,
    correction: MatchCorrection,
    actor: MayRecord,
    archive: TheArchive,
    response: Response,
    versions: Versions,
    settle: Settled,
) -> SavedMatch:
    """A change of winner must send the scores and the games again, or clear them."""
    with archive.writing(actor) as tx, disputes.settling(tx, match_id, settle, correction.reason):
        return tagged(response, matches.correct(tx, match_id, correction, versions=versions))


@router.delete("/matches/{match_id}", responses=errors(401, 403, 404, 409, 412, 422))
def void_match(
    match_id: PathId,
    reason: QueryReason,
    actor: MayRecord,
    archive: TheArchive,
    response: Response,
    versions: Versions,
    settle: Settled,
) -> SavedMatch:
    """The match then counts for nothing. Nothing is erased."""
    with archive.writing(actor) as tx, disputes.settling(tx, match_id, settle, reason):
        return tagged(response, matches.void(tx, match_id, reason, versions=versions))


@router.post("/matches/{match_id}/restore", responses=errors(401, 403, 404, 409, 412, 413, 422))
def restore_match(
    match_id: PathId, why: Why, actor: MayRecord, archive: TheArchive, response: Response, versions: Versions
) -> SavedMatch:
    with archive.writing(actor) as tx:
        return tagged(response, matches.restore(tx, match_id, why.reason, versions=versions))


@router.get(
    "/matches/{match_id}/changes",
    response_model=Listing[Change],
    responses=errors(401, 404, 422),
    openapi_extra=TOKEN_OR_NONE,
)
def list_match_changes(
    match_id: PathId, request: Request, reader: Reader, archive: TheArchive, window: TheWindow
) -> Any:
    """What changed, when, and for which club, newest first.

    `by` is the club, and `reason` is null. With a token, the match's officers get both, and its players the reason.
    """
    with archive.reading() as tx:
        return listing(request, page_of(matches.changes(tx, reader, match_id), window))
