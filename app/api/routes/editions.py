"""Editions."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Query, Request, Response

from app.api.common import (
    FormatQuery,
    Listing,
    ListQuery,
    QueryReason,
    TheArchive,
    TheWindow,
    api_router,
    file_types,
    listing,
    media_types,
    needs,
)
from app.api.openapi import errors
from app.http.addresses import PathId
from app.http.readers import file_from_helper
from app.http.routes import takes_up_to
from app.language import LanguageCode
from app.services.core.actors import Actor, Permission
from app.services.core.fields import Day, Label
from app.services.core.paging import page_of
from app.services.imports.reading import LIST_BYTES
from app.services.lists import downloads, editions, packs
from app.services.lists.editions import Edition, EditionFacts, EditionRow, NewEdition

router = api_router("Editions")
MayPublish = Annotated[Actor, needs(Permission.PUBLISH)]
_ZIP = media_types(packs.MEDIA_TYPE)


@router.post("/editions", status_code=201, responses=errors(401, 403, 409, 413, 422))
@takes_up_to(LIST_BYTES)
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


@dataclass(frozen=True)
class ProofFacts:
    """Send `proof` back when you publish."""

    proof: str
    edition: EditionFacts
    rows: list[EditionRow]


class _ProofQuery(FormatQuery):
    title: Label
    as_of: Day
    official: bool = True


@router.get("/editions/proof", response_model=ProofFacts, responses=file_types() | errors(401, 403, 422))
def read_proof(_: MayPublish, request: Request, archive: TheArchive, query: Annotated[_ProofQuery, Query()]) -> Any:
    """The edition as it would be published now."""
    new = NewEdition(title=query.title, as_of=query.as_of, official=query.official)
    if query.format != "json":
        return query.file(request, downloads.proof, new)
    with archive.reading() as tx:
        edition, rows = editions.preview(tx, new)
    return ProofFacts(editions.proof_of(edition, rows).token, editions.facts(edition, rows), rows)


def _latest(archive: TheArchive) -> int:
    with archive.reading() as tx:
        return editions.latest(tx).id


@router.get("/editions/latest", responses=errors(404))
def read_latest_edition(archive: TheArchive) -> EditionFacts:
    """Of those that are not withdrawn, the one with the latest date."""
    return read_edition(_latest(archive), archive)


@router.get("/editions/latest/ranking", response_model=Listing[EditionRow], responses=file_types() | errors(404, 422))
def read_latest_ranking(request: Request, archive: TheArchive, query: Annotated[ListQuery, Query()]) -> Any:
    return read_edition_ranking(_latest(archive), request, archive, query)


@router.get("/editions/latest/pack", response_class=Response, responses=_ZIP | errors(404, 422))
def download_latest_pack(request: Request, archive: TheArchive, lang: LanguageCode = "en") -> Response:
    return download_pack(_latest(archive), request, lang)


@router.get("/editions/{edition_id}/pack", response_class=Response, responses=_ZIP | errors(404, 422))
def download_pack(edition_id: PathId, request: Request, lang: LanguageCode = "en") -> Response:
    """An issue's material: the list, the movers, the events since the edition before, the seasons and the formula."""
    return file_from_helper(request, packs.pack_of, edition_id, lang)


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
    if query.format != "json":
        return query.file(request, downloads.edition, edition_id)
    with archive.reading() as tx:
        return listing(request, editions.frozen_page(tx, edition_id, query.window))


@router.delete("/editions/{edition_id}", responses=errors(401, 403, 404, 409, 422))
def withdraw_edition(edition_id: PathId, reason: QueryReason, actor: MayPublish, archive: TheArchive) -> Edition:
    with archive.writing(actor) as tx:
        return editions.withdraw(tx, edition_id, reason)
