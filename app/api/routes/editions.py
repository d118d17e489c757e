"""Editions."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from app.api.common import Editor, Listing, ListQuery, QueryReason, TheArchive, TheWindow, file_types, listing
from app.http.addresses import PathId
from app.http.files import download
from app.services.core.paging import page_of
from app.services.lists import editions, exports
from app.services.lists.editions import Edition, EditionFacts, EditionRow, NewEdition

router = APIRouter(tags=["Editions"])


@router.post("/editions", status_code=201)
def publish_edition(edition: NewEdition, actor: Editor, archive: TheArchive, response: Response) -> EditionFacts:
    """Freeze the list as of a date, with each row's movement since the edition before."""
    with archive.writing(actor) as tx:
        published = editions.publish(tx, edition)
    response.headers["Location"] = f"/api/v1/editions/{published.id}"
    return published


@router.get("/editions", response_model=Listing[Edition])
def list_editions(request: Request, archive: TheArchive, window: TheWindow) -> Any:
    """Newest first, without the withdrawn ones."""
    with archive.reading() as tx:
        return listing(request, page_of(editions.newest_first(tx), window))


@router.get("/editions/{edition_id}")
def read_edition(edition_id: PathId, archive: TheArchive) -> EditionFacts:
    with archive.reading() as tx:
        return editions.facts_of(tx, edition_id)


@router.get("/editions/{edition_id}/ranking", response_model=Listing[EditionRow], responses=file_types())
def read_edition_ranking(
    edition_id: PathId, request: Request, archive: TheArchive, query: Annotated[ListQuery, Query()]
) -> Any:
    with archive.reading() as tx:
        edition, rows = editions.frozen(tx, edition_id)
    if query.format == "json":
        return listing(request, page_of(rows, query.window))
    return download(exports.render(exports.edition_table(edition, rows), query.format, query.lang))


@router.delete("/editions/{edition_id}")
def withdraw_edition(edition_id: PathId, reason: QueryReason, actor: Editor, archive: TheArchive) -> Edition:
    with archive.writing(actor) as tx:
        return editions.withdraw(tx, edition_id, reason)
