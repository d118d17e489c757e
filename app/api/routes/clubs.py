"""Clubs."""

from typing import Annotated, Any

from fastapi import Query, Request, Response

from app.api.common import (
    Listing,
    ListQuery,
    QueryReason,
    TheArchive,
    TheWindow,
    api_router,
    file_types,
    listing,
    needs,
)
from app.api.conditions import Versions, tagged
from app.api.openapi import errors
from app.http.addresses import PathId
from app.services import clubs
from app.services.clubs import Club, NewClub
from app.services.core.actors import Actor, Permission
from app.services.core.fields import Day, Merge
from app.services.core.paging import page_of
from app.services.lists import downloads, reports

router = api_router("Clubs")
MayInvite = Annotated[Actor, needs(Permission.INVITE)]
MayManageClubs = Annotated[Actor, needs(Permission.MANAGE_CLUBS)]


class PeriodQuery(ListQuery):
    since: Day | None = None
    until: Day | None = None


@router.post("/clubs", status_code=201, responses=errors(401, 403, 409, 413, 422))
def add_club(club: NewClub, actor: MayManageClubs, archive: TheArchive) -> Club:
    with archive.writing(actor) as tx:
        return clubs.add(tx, club)


@router.get("/clubs", response_model=Listing[Club], responses=errors(422))
def list_clubs(request: Request, archive: TheArchive, window: TheWindow) -> Any:
    with archive.reading() as tx:
        return listing(request, page_of(clubs.everyone(tx), window))


@router.get("/clubs/{club_id}", responses=errors(404, 422))
def read_club(club_id: PathId, archive: TheArchive, response: Response) -> Club:
    with archive.reading() as tx:
        return tagged(response, clubs.get(tx, club_id))


@router.patch("/clubs/{club_id}", responses=errors(401, 403, 404, 409, 412, 413, 422))
def rename_club(
    club_id: PathId,
    club: clubs.ClubCorrection,
    actor: MayInvite,
    archive: TheArchive,
    response: Response,
    versions: Versions,
) -> Club:
    """Rename the club, or let its members report their own matches."""
    with archive.writing(actor) as tx:
        return tagged(response, clubs.correct(tx, club_id, club, versions=versions))


@router.post("/clubs/{club_id}/merge", responses=errors(401, 403, 404, 409, 413, 422))
def merge_clubs(club_id: PathId, merge: Merge, actor: MayManageClubs, archive: TheArchive) -> Club:
    """Move all that is the duplicate's to this club. The duplicate's id and name then lead here."""
    with archive.writing(actor) as tx:
        return clubs.merge(tx, club_id, merge)


@router.delete("/clubs/{club_id}", responses=errors(401, 403, 404, 409, 422))
def remove_club(club_id: PathId, reason: QueryReason, actor: MayManageClubs, archive: TheArchive) -> Club:
    """Only a club that nothing uses."""
    with archive.writing(actor) as tx:
        return clubs.remove(tx, club_id, reason)


@router.get("/clubs/{club_id}/table", response_model=Listing[reports.Tally], responses=file_types() | errors(404, 422))
def read_club_table(
    club_id: PathId, request: Request, archive: TheArchive, query: Annotated[PeriodQuery, Query()]
) -> Any:
    """The club's members, ranked by their wins in a period. Both days count."""
    if query.format != "json":
        return query.file(request, downloads.club, club_id, query.since, query.until)
    with archive.reading() as tx:
        return listing(
            request, page_of(reports.club_table(tx, club_id, query.since, query.until).players, query.window)
        )
