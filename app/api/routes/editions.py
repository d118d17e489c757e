"""Editions."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from app.api.common import Listing, ListQuery, QueryReason, TheArchive, TheWindow, file_types, listing, needs
from app.api.openapi import errors
from app.http.addresses import PathId
from app.http.files import download
from app.services.core.actors import Actor, Permission
from app.services.core.paging import page_of
from app.services.lists import editions, exports
from app.services.lists.editions import Edition, EditionFacts, EditionRow, NewEdition

router = APIRouter(tags=["Editions"])
MayPublish = Annotated[Actor, needs(Permission.PUBLISH)]


@router.post("/editions", status_code=201, responses=errors(401, 403, 409, 413, 422))
def publish_edition(edition: NewEdition, actor: MayPublish, archive: TheArchive, response: Response) -> EditionFacts:
    """Freeze the list as of a date, with each row's movement since the edition before."""
    with archive.writing(actor) as tx:
        published = editions.publish(tx, edition)
    response.headers["Location"] = f"/api/v1/editions/{published.id}"
    return published


@router.get("/editions", response_model=Listing[Edition], responses=errors(422))
def list_editions(request: Request, archive: TheArchive, window: TheWindow) -> Any:
    """Newest first, without the withdrawn ones."""
    with archive.reading() as tx:
        return listing(request, page_of(editions.newest_first(tx), window))


@router.get("/editions/{edition_id}", responses=errors(404, 422))
def read_edition(edition_id: PathId, archive: TheArchive) -> EditionFacts:
    with archive.reading() as tx:
        return editions.facts_of(tx, edition_id)


@router.get(
    "/editions/{edition_id}/ranking", response_model=Listing[EditionRow], responses=file_types() | errors(404, 422)
)
def read_edition_ranking(
    edition_id: PathId, request: Request, archive: TheArchive, query: Annotated[ListQuery, Query()]
) -> Any:
    with archive.reading() as tx:
        edition, rows = editions.frozen(tx, edition_id)
    if query.format == "json":
        return listing(request, page_of(rows, query.window))
    return download(exports.render(exports.edition_table(edition, rows), query.format, query.lang))


@router.delete("/editions/{edition_id}", responses=errors(401, 403, 404, 409, 422))
def withdraw_edition(edition_id: PathId, reason: QueryReason, actor: MayPublish, archive: TheArchive) -> Edition:
    with archive.writing(actor) as tx:
        return editions.withdraw(tx, edition_id, reason)
