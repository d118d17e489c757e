"""A season's table, each player's scores, points by hand, and closing."""

import io
from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import Response

from app.formats.sheets.points import read_points
from app.http.addresses import PathId
from app.http.routes import takes_up_to
from app.services import players, seasons
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.core.fields import Day, Id, Input, Why
from app.services.core.paging import page_of
from app.services.imports.reading import LIST_BYTES
from app.services.lists import exports
from app.web import picker
from app.web.access import Anyone, needs, page_router
from app.web.links import redirect
from app.web.visit import Done, Visit, saved

router = page_router("/series")
MayEditSeries = Annotated[Visit, needs(Permission.EDIT_SERIES)]
MayReopen = Annotated[Visit, needs(Permission.REWRITE_HISTORY)]


class _When(Input):
    as_of: Day | None = None


class _Columns(Input):
    later_events: Id = 0
    """How many of the last ones the grid passes over."""


class _Entry(Input):
    points_id: Id
    whole_sheet: bool = False


@router.get("")
def show_all_series(visit: Anyone) -> Response:
    with visit.reading() as tx:
        return visit.page("all_series.html", page=page_of(seasons.newest_first(tx), visit.form.window(100)))


@router.get("/{series_id}")
def show_series(series_id: PathId, visit: Anyone) -> Response:
    with visit.reading() as tx:
        table = seasons.table(tx, series_id, visit.form.usable(_When).as_of)
        may_change = visit.user and seasons.may_change(visit.user, table.series)
        return visit.page(
            "series.html",
            table=table,
            series=table.series,
            export=exports.series_table(table),
            page=seasons.page_of_table(tx, table, visit.form.window(100)),
            later_events=visit.form.usable(_Columns).later_events,
            may_change=may_change,
            entries=[each for each in seasons.points_of(tx, series_id) if not each.taken_back] if may_change else [],
            today=tx.today,
        )


@router.get("/{series_id}/players/{player_id}")
def show_scores(series_id: PathId, player_id: PathId, visit: Anyone) -> Response:
    with visit.reading() as tx:
        table, player = seasons.table(tx, series_id, visit.form.usable(_When).as_of), players.get(tx, player_id)
        rows = seasons.with_scores(tx, table, seasons.rows_of(tx, table, player.id))
    pages = [(row, page_of(row.scores, visit.form.window(200))) for row in rows]
    return visit.page("scores.html", series=table.series, player=player, rows=pages, export=exports.series_table(table))


def _change(visit: Visit, series_id: int, action: Callable[[Writing], object]) -> Response:
    def act(tx: Writing) -> Done:
        return saved(f"/series/{series_id}", warnings=getattr(action(tx), "warnings", ()))

    return visit.change(act, partial(show_series, series_id, visit))


@router.post("/{series_id}/points")
def add_points(series_id: PathId, visit: MayEditSeries) -> Response:
    def add(tx: Writing) -> object:
        points = visit.form.text("points").replace(",", ".").replace("−", "-")
        new = visit.form.filled(seasons.NewPoints, player=picker.reference(tx, visit.form, "player"), points=points)
        return seasons.add_points(tx, series_id, new)

    return _change(visit, series_id, add)


@router.post("/{series_id}/points/sheet")
@takes_up_to(LIST_BYTES)
def import_points(series_id: PathId, visit: MayEditSeries) -> Response:
    def read_and_add() -> Response:
        file, options = (
            read_points(io.BytesIO(visit.form.upload(visit.request)[1])),
            visit.form.filled(seasons.PointsOptions),
        )
        return _change(visit, series_id, lambda tx: seasons.add_sheet(tx, series_id, file, options))

    return visit.attempt(read_and_add, partial(show_series, series_id, visit))


@router.post("/{series_id}/points/back")
def take_back_points(series_id: PathId, visit: MayEditSeries) -> Response:
    def take_back(tx: Writing) -> object:
        entry, reason = visit.form.filled(_Entry), visit.form.filled(Why).reason
        return seasons.take_back(tx, series_id, entry.points_id, reason, whole_sheet=entry.whole_sheet)

    return _change(visit, series_id, take_back)


@router.post("/{series_id}/close")
def close_series(series_id: PathId, visit: MayEditSeries) -> Response:
    return visit.change(
        lambda tx: Done(f"/series/{series_id}?done=closed", seasons.close(tx, series_id).warnings),
        partial(show_series, series_id, visit),
    )


@router.post("/{series_id}/reopen")
def reopen_series(series_id: PathId, visit: MayReopen) -> Response:
    return _change(visit, series_id, lambda tx: seasons.reopen(tx, series_id, visit.form.filled(Why).reason))


@router.post("/{series_id}/remove")
def remove_series(series_id: PathId, visit: MayEditSeries) -> Response:
    def remove(tx: Writing) -> Response:
        seasons.remove(tx, series_id, visit.form.filled(Why).reason)
        return redirect("/series", done="removed")

    return visit.change(remove, partial(show_series, series_id, visit))
