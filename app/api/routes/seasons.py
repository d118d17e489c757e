"""Series and their tables."""

from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import Field

from app.api.common import (
    Listing,
    ListQuery,
    OnlyFile,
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
from app.formats.sheets.points import read_points
from app.http.addresses import PathId
from app.http.routes import takes_up_to
from app.services import seasons
from app.services.core.actors import Actor, Permission
from app.services.core.fields import Day, Id, Why
from app.services.core.paging import page_of
from app.services.imports.reading import LIST_BYTES
from app.services.lists import downloads
from app.services.seasons import HandPoints, Series

router = api_router("Seasons")
MayEditSeries = Annotated[Actor, needs(Permission.EDIT_SERIES)]
MayReopen = Annotated[Actor, needs(Permission.REWRITE_HISTORY)]


class _TableQuery(ListQuery):
    as_of: Day | None = Field(default=None, description="The table at the end of this day.")


@router.post("/series", status_code=201, responses=errors(401, 403, 409, 413, 422))
def add_series(series: seasons.NewSeries, actor: MayEditSeries, archive: TheArchive, response: Response) -> Series:
    """A secretary sets up the club's, and an admin any."""
    with archive.writing(actor) as tx:
        added = seasons.add(tx, series)
    response.headers["Location"] = f"/api/v1/series/{added.id}"
    return added


@router.get("/series", response_model=Listing[Series], responses=errors(404, 422))
def list_series(request: Request, archive: TheArchive, window: TheWindow, club_id: Id | None = None) -> Any:
    """Newest first."""
    with archive.reading() as tx:
        return listing(request, page_of(seasons.newest_first(tx, club_id), window))


@router.get("/series/{series_id}", responses=errors(404, 422))
def read_series(series_id: PathId, archive: TheArchive, response: Response) -> Series:
    with archive.reading() as tx:
        return tagged(response, seasons.get(tx, series_id))


@router.patch("/series/{series_id}", responses=errors(401, 403, 404, 409, 412, 413, 422))
def correct_series(
    series_id: PathId,
    correction: seasons.SeriesCorrection,
    actor: MayEditSeries,
    archive: TheArchive,
    response: Response,
    versions: Versions,
) -> Series:
    with archive.writing(actor) as tx:
        return tagged(response, seasons.correct(tx, series_id, correction, versions=versions))


@router.delete("/series/{series_id}", responses=errors(401, 403, 404, 409, 422))
def remove_series(series_id: PathId, reason: QueryReason, actor: MayEditSeries, archive: TheArchive) -> Series:
    """Only one that is open, and has no points by hand."""
    with archive.writing(actor) as tx:
        return seasons.remove(tx, series_id, reason)


@router.get(
    "/series/{series_id}/table", response_model=Listing[seasons.Standing], responses=file_types() | errors(404, 422)
)
def read_series_table(
    series_id: PathId, request: Request, archive: TheArchive, query: Annotated[_TableQuery, Query()]
) -> Any:
    """Those who have points, each with the scores behind the total."""
    if query.format != "json":
        return query.file(request, downloads.series, series_id, query.as_of)
    with archive.reading() as tx:
        return listing(request, seasons.page_of_table(tx, seasons.table(tx, series_id, query.as_of), query.window))


@router.post("/series/{series_id}/points", status_code=201, responses=errors(401, 403, 404, 409, 413, 422))
def add_points(series_id: PathId, points: seasons.NewPoints, actor: MayEditSeries, archive: TheArchive) -> HandPoints:
    """They always count, and may be negative."""
    with archive.writing(actor) as tx:
        return seasons.add_points(tx, series_id, points)


@router.post("/series/{series_id}/points/sheet", status_code=201, responses=errors(401, 403, 404, 409, 413, 422))
@takes_up_to(LIST_BYTES)
def import_points(
    series_id: PathId,
    actor: MayEditSeries,
    file: OnlyFile,
    options: Annotated[seasons.PointsOptions, Query()],
    archive: TheArchive,
) -> seasons.ImportedPoints:
    """From a sheet with name and points. All rows are stored, or none."""
    read = read_points(file.file)
    with archive.writing(actor) as tx:
        return seasons.add_sheet(tx, series_id, read, options)


@router.get("/series/{series_id}/points", response_model=Listing[HandPoints], responses=errors(404, 422))
def list_points(series_id: PathId, request: Request, archive: TheArchive, window: TheWindow) -> Any:
    """Those that were entered by hand, newest first."""
    with archive.reading() as tx:
        return listing(request, page_of(seasons.points_of(tx, series_id), window))


@router.delete("/series/{series_id}/points/{points_id}", responses=errors(401, 403, 404, 409, 422))
def take_back_points(
    series_id: PathId,
    points_id: PathId,
    reason: QueryReason,
    actor: MayEditSeries,
    archive: TheArchive,
    whole_sheet: bool = False,
) -> HandPoints:
    """With `whole_sheet`, also those that were imported with them."""
    with archive.writing(actor) as tx:
        return seasons.take_back(tx, series_id, points_id, reason, whole_sheet=whole_sheet)


@router.post("/series/{series_id}/close", responses=errors(401, 403, 404, 409, 422))
def close_series(series_id: PathId, actor: MayEditSeries, archive: TheArchive) -> Series:
    """Freeze the table."""
    with archive.writing(actor) as tx:
        return seasons.close(tx, series_id)


@router.post("/series/{series_id}/reopen", responses=errors(401, 403, 404, 409, 413, 422))
def reopen_series(series_id: PathId, why: Why, actor: MayReopen, archive: TheArchive) -> Series:
    """The table follows the matches again."""
    with archive.writing(actor) as tx:
        return seasons.reopen(tx, series_id, why.reason)


@router.get("/players/{player_id}/series", response_model=Listing[seasons.PlayerStanding], responses=errors(404, 422))
def list_standings(player_id: PathId, request: Request, archive: TheArchive, window: TheWindow) -> Any:
    """The player's rank and points in each series, newest first."""
    with archive.reading() as tx:
        return listing(request, page_of(seasons.standings_of(tx, player_id), window))
