"""Routes for series, their tables, and points that are entered by hand."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from app.api.parameters import ListQuery, PageWindow, QueryReason, UploadedFile
from app.api.route import api_router
from app.api.writing import Writer
from app.formats.sheets.points import read_points
from app.http.responses import FinishedAnswer
from app.http.routes import PathId
from app.services import seasons
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id, Why
from app.services.core.listing import Page, page_of
from app.services.imports.reading import LIST_BYTES
from app.services.lists import downloads
from app.services.seasons import HandPoints, Series

router = api_router("Seasons")


class _TableQuery(ListQuery):
    """The day of a series' table."""

    as_of: Day | None = Field(default=None, description="The table at the end of this day.")


@router.post("/series", Permission.EDIT_SERIES, creates="/series")
def add_series(tx: Writing, series: seasons.NewSeries) -> Series:
    """Add a series, which is a season's points table with its rule. A secretary adds the club's, and an admin any."""
    return seasons.add(tx, series)


@router.get("/series")
def list_series(tx: Reading, window: PageWindow, club_id: Id | None = None) -> Page[Series]:
    """List all series, or one club's, newest first."""
    return page_of(seasons.newest_first(tx, club_id), window)


@router.get("/series/{series_id}")
def read_series(tx: Reading, series_id: PathId) -> Series:
    """Return one series, with its rule."""
    return seasons.get(tx, series_id)


@router.patch("/series/{series_id}", Permission.EDIT_SERIES)
def correct_series(tx: Writing, series_id: PathId, correction: seasons.SeriesCorrection) -> Series:
    """Change a series. Only the fields that are sent change."""
    return seasons.correct(tx, series_id, correction)


@router.delete("/series/{series_id}", Permission.EDIT_SERIES)
def remove_series(tx: Writing, series_id: PathId, reason: QueryReason) -> Series:
    """Remove a series. One that is closed, or has points entered by hand, is refused."""
    return seasons.remove(tx, series_id, reason)


@router.get("/series/{series_id}/table")
def read_series_table(
    tx: Reading, series_id: PathId, query: Annotated[_TableQuery, Query()]
) -> Page[seasons.Standing] | FinishedAnswer:
    """List the players who have points in a series, each with the scores behind the total, as JSON or as a file."""
    if query.format != "json":
        return query.make_file(tx, downloads.series_table, series_id, query.as_of)
    table = seasons.table(tx, series_id, query.as_of)
    return seasons.page_of_table(tx, table, query.window)


@router.get("/series/{series_id}/left-out")
def list_left_out_events(
    tx: Reading, series_id: PathId, window: PageWindow, as_of: Day | None = None
) -> Page[seasons.LeftOutEvent]:
    """List the events of a series' period that have begun and give nobody points, newest first, each with why."""
    return page_of(seasons.left_out_events(tx, seasons.table(tx, series_id, as_of)), window)


@router.post("/series/{series_id}/points", Permission.EDIT_SERIES, status_code=201)
def add_points(tx: Writing, series_id: PathId, points: seasons.NewPoints) -> HandPoints:
    """Give a player points by hand in a series. They always count, and may be negative."""
    return seasons.add_points(tx, series_id, points)


@router.post(
    "/series/{series_id}/points/sheet",
    Permission.EDIT_SERIES,
    status_code=201,
    responses={200: {"model": seasons.ImportedPoints, "description": "A dry run"}},
    up_to=LIST_BYTES,
    asks=True,
)
def import_points(
    writer: Writer,
    series_id: PathId,
    file: UploadedFile,
    options: Annotated[seasons.PointsOptions, Query()],
) -> seasons.ImportedPoints:
    """Give points by hand from a sheet with name and points. All rows are stored, or none."""
    sheet = read_points(file.file, options.layout, thousands=options.thousands)
    return seasons.add_sheet(writer.begin(), series_id, sheet, options)


@router.get("/series/{series_id}/points")
def list_points(tx: Reading, series_id: PathId, window: PageWindow) -> Page[HandPoints]:
    """List the points that were entered by hand in a series, newest first."""
    return page_of(seasons.points_of(tx, series_id), window)


@router.delete("/series/{series_id}/points/{points_id}", Permission.EDIT_SERIES)
def take_back_points(
    tx: Writing, series_id: PathId, points_id: PathId, reason: QueryReason, whole_sheet: bool = False
) -> HandPoints:
    """Take back points that were entered by hand. With `whole_sheet`, those that were imported with them go too."""
    return seasons.take_back(tx, series_id, points_id, reason, whole_sheet=whole_sheet)


@router.post("/series/{series_id}/close", Permission.EDIT_SERIES, asks=True)
def close_series(tx: Writing, series_id: PathId) -> Series:
    """Close a series, which freezes its table."""
    return seasons.close(tx, series_id)


@router.post("/series/{series_id}/reopen", Permission.REWRITE_HISTORY)
def reopen_series(tx: Writing, series_id: PathId, why: Why) -> Series:
    """Reopen a closed series, so that its table follows the matches again."""
    return seasons.reopen(tx, series_id, why.reason)


@router.get("/players/{player_id}/series")
def list_standings(tx: Reading, player_id: PathId, window: PageWindow) -> Page[seasons.PlayerStanding]:
    """List the player's rank and points in each series, newest first."""
    return page_of(seasons.standings_of(tx, player_id), window)
