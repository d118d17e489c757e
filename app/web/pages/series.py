"""A season's table, each player's scores, points by hand, and closing."""

from fastapi import Response

from app.formats.sheets.points import POINTS, PointsFile, read_points
from app.http.routes import PathId
from app.services import players, seasons
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id
from app.services.core.listing import page_of
from app.services.imports import uploads
from app.services.imports.reading import LIST_BYTES
from app.services.lists import exports
from app.web import picker
from app.web.form import Form
from app.web.links import redirect
from app.web.route import page_router
from app.web.sheet_preview import SheetPage
from app.web.visit import Done, Visit, saved

router = page_router("/series")


@router.get("")
def show_all_series(tx: Reading, visit: Visit, form: Form) -> Response:
    return visit.page("all_series.html", page=page_of(seasons.newest_first(tx), form.window(100)))


@router.get("/{series_id}")
def show_series(tx: Reading, visit: Visit, form: Form, series_id: PathId) -> Response:
    table = seasons.table(tx, series_id, form.choice("as_of", Day))
    may_change = visit.user and seasons.may_change(visit.user, table.series)
    return visit.page(
        "series.html",
        table=table,
        series=table.series,
        export=exports.series_table(table),
        page=seasons.page_of_table(tx, table, form.window(100)),
        later_events=form.choice("later_events", Id) or 0,
        may_change=may_change,
        entries=[each for each in seasons.points_of(tx, series_id) if not each.taken_back] if may_change else [],
        today=tx.today,
    )


@router.get("/{series_id}/players/{player_id}")
def show_scores(tx: Reading, visit: Visit, form: Form, series_id: PathId, player_id: PathId) -> Response:
    table, player = seasons.table(tx, series_id, form.choice("as_of", Day)), players.get(tx, player_id)
    rows = seasons.with_scores(tx, table, seasons.rows_of(tx, table, player.id))
    pages = [(row, page_of(row.scores, form.window(200))) for row in rows]
    return visit.page("scores.html", series=table.series, player=player, rows=pages, export=exports.series_table(table))


@router.post("/{series_id}/points", Permission.EDIT_SERIES, again=show_series)
def add_points(tx: Writing, form: Form, series_id: PathId) -> Done:
    points = form.text("points").replace(",", ".").replace("−", "-")
    new = form.filled(seasons.NewPoints, player=picker.reference(tx, form, "player"), points=points)
    seasons.add_points(tx, series_id, new)
    return saved(f"/series/{series_id}")


@router.post("/{series_id}/points/sheet", Permission.EDIT_SERIES, again=show_series, up_to=LIST_BYTES)
def upload_points(tx: Writing, visit: Visit, form: Form, series_id: PathId) -> Response:
    seasons.get_for_editing(tx, tx.actor, series_id)
    ticket = uploads.hold(tx, *form.upload(visit.request))
    return redirect(f"/series/{series_id}/points/sheet/{ticket}", **form.given("date", "reason"))


def _sheet_of(series_id: int) -> SheetPage[seasons.PointsOptions, PointsFile]:
    return SheetPage(
        "points_preview.html",
        seasons.PointsOptions,
        lambda file, _, options: read_points(file, options.layout, thousands=options.thousands),
        lambda tx, file, options: seasons.add_sheet(tx, series_id, file, options),
        lambda done: ([(each.name, each.points) for each in done.items], [each.id for each in done.taken_back]),
        lambda done: saved(f"/series/{series_id}", warnings=done.warnings),
        POINTS,
    )


@router.get("/{series_id}/points/sheet/{ticket}", Permission.EDIT_SERIES)
def show_sheet_of_points(visit: Visit, series_id: PathId, ticket: str) -> Response:
    return _sheet_of(series_id).show(visit, ticket, series_id=series_id)


@router.post("/{series_id}/points/sheet/{ticket}", Permission.EDIT_SERIES, again=show_sheet_of_points)
def import_points(visit: Visit, series_id: PathId, ticket: str) -> Response:
    return _sheet_of(series_id).send(visit, ticket)


@router.post("/{series_id}/points/back", Permission.EDIT_SERIES, again=show_series)
def take_back_points(tx: Writing, form: Form, series_id: PathId) -> Done:
    is_all = bool(form.text("whole_sheet"))
    seasons.take_back(tx, series_id, form.value("points_id", Id), form.reason, whole_sheet=is_all)
    return saved(f"/series/{series_id}", "points_gone")


@router.post("/{series_id}/close", Permission.EDIT_SERIES, again=show_series)
def close_series(tx: Writing, series_id: PathId) -> Done:
    return Done(f"/series/{seasons.close(tx, series_id).id}?done=closed")


@router.post("/{series_id}/reopen", Permission.REWRITE_HISTORY, again=show_series)
def reopen_series(tx: Writing, form: Form, series_id: PathId) -> Done:
    return saved(f"/series/{series_id}", "reopened", warnings=seasons.reopen(tx, series_id, form.reason).warnings)


@router.post("/{series_id}/remove", Permission.EDIT_SERIES, again=show_series)
def remove_series(tx: Writing, form: Form, series_id: PathId) -> Response:
    seasons.remove(tx, series_id, form.reason)
    return redirect("/series", done="removed")
