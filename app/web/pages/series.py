"""Set up a series, from a ready rule or last season's, and see its table before saving."""

import re
from datetime import date
from typing import Any

from fastapi import Response
from starlette.datastructures import ImmutableMultiDict

from app.faults import InvalidError, fault
from app.formats.sheets.points import POINTS, PointsFile, read_points
from app.http.routes import PathId
from app.services import clubs, events, players, seasons
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id, parse
from app.services.core.listing import Window, page_of
from app.services.imports import uploads
from app.services.imports.reading import LIST_BYTES
from app.services.lists import exports
from app.services.seasons import READY_RULES, NewSeries, Series, SeriesRule
from app.tournament.points import places_text
from app.web import picker
from app.web.form import Form, as_texts
from app.web.links import redirect
from app.web.route import page_router
from app.web.sheet_preview import SheetPage
from app.web.visit import Done, Visit, saved

router = page_router("/series")
_STEP = re.compile(
    r"(\d{1,3})\.?(?: ?[-–] ?(\d{1,3})\.?)? ?[:=] ?(\d{1,6}(?:[.,]\d{1,6}(?![\d.]* ?[-–:=]))?)[,; ]*", re.ASCII
)
_OFFERED_EVENTS = 200


def _rule_values(rule: SeriesRule) -> dict[str, object]:
    figures = {
        name: f"{value:.10g}" if (value := getattr(rule, name)) else None for name in ("attendance", "win", "best")
    }
    scales = {name: places_text(getattr(rule, name)) for name in ("places", "consolation_places")}
    return {f"rule.{name}": value for name, value in (figures | scales | {"master_points": rule.master_points}).items()}


def _offered(tx: Reading, series: Series) -> list[events.Event]:
    return [e for n, e in enumerate(events.newest_first(tx)) if n < _OFFERED_EVENTS or e.id in series.event_ids]


def _values(tx: Reading, series: Series) -> dict[str, object]:
    plain = {name: series.facts[name] for name in ("name", "since", "until", "club_id", "class")}
    return plain | _rule_values(series.rule) | {f"event-{e.id}": e.id in series.event_ids for e in _offered(tx, series)}


def _scale(form: Form, name: str) -> dict[int, str]:
    text = " ".join(form.text(name).split())
    steps = _STEP.findall(text)
    places = [(place, points) for first, last, points in steps for place in range(int(first), int(last or first) + 1)]
    if _STEP.sub("", text) or len(dict(places)) < len(places) or any(int(a) > int(b or a) for a, b, _ in steps):
        raise InvalidError(
            fault("invalid_value", "Write each place once, with its points: 1: 6, 2: 4, 3-4: 2", field=name)
        )
    return {place: points.replace(",", ".") for place, points in places}


def _read(form: Form) -> dict[str, Any]:
    """A ready rule is written into the form's own fields, where it can be changed. The events that count stay."""
    if ready := READY_RULES.get(form.text("ready")):
        own = {name: text for name, text in as_texts(_rule_values(ready[1])).items() if name != "rule.best"}
        form.sent = ImmutableMultiDict(dict(form.pairs()) | own | {"ready": ""})
    rule: dict[str, Any] = {
        name: text.replace(",", ".")
        for name in ("attendance", "win", "best")
        if (text := form.text(f"rule.{name}").strip())
    }
    rule |= {name: _scale(form, f"rule.{name}") for name in ("places", "consolation_places")}
    return (
        dict.fromkeys(("club_id", "class"))
        | form.given("name", "since", "until", "club_id", "class")
        | {"rule": rule | {"master_points": bool(form.text("rule.master_points"))}}
        | {"event_ids": [name[6:] for name, ticked in form.pairs() if name.startswith("event-") and ticked]}
    )


def _first_draft(tx: Reading, visit: Visit) -> Series:
    if (source := visit.form.filter_value("copy_of", Id)) is not None:
        return seasons.next_season(seasons.get(tx, source))
    period = date(tx.today.year, 1, 1), date(tx.today.year, 12, 31)
    return Series(0, "", *period, visit.actor.club_id, None, [], None, READY_RULES["attendance"][1], closed=False)


def _form_page(tx: Reading, visit: Visit, series: Series, draft: Series | None = None) -> Response:
    return visit.page(
        "series_form.html",
        series=series,
        values=_values(tx, series),
        table=(table := draft and seasons.table_of(tx, draft)),
        rows=table and seasons.page_of_table(tx, table, Window()).items,
        ready=[(key, label) for key, (label, _) in READY_RULES.items()],
        clubs=visit.own_among(clubs.list_all(tx)),
        events=_offered(tx, series),
    )


def _preview(visit: Visit, series_id: int) -> Response | None:
    if not visit.form.text("preview"):
        return None
    with visit.reading() as tx:
        series = seasons.get(tx, series_id) if series_id else _first_draft(tx, visit)
        return _form_page(tx, visit, series, seasons.draft_series(tx, parse(NewSeries, _read(visit.form)), series_id))


@router.get("/new", Permission.EDIT_SERIES)
def show_new_series(tx: Reading, visit: Visit) -> Response:
    return _form_page(tx, visit, _first_draft(tx, visit))


@router.post("/new", Permission.EDIT_SERIES, again=show_new_series)
def add_series(visit: Visit, form: Form) -> Response:
    return _preview(visit, 0) or visit.change(
        lambda tx: saved(f"/series/{seasons.add(tx, parse(NewSeries, _read(form))).id}")
    )


@router.get("/{series_id}/edit", Permission.EDIT_SERIES)
def show_series_form(tx: Reading, visit: Visit, series_id: PathId) -> Response:
    if visit.request.method == "GET":
        seasons.get_for_editing(tx, visit.actor, series_id)
    return _form_page(tx, visit, seasons.get(tx, series_id))


@router.post("/{series_id}/edit", Permission.EDIT_SERIES, again=show_series_form)
def correct_series(visit: Visit, form: Form, series_id: PathId) -> Response:
    def correct(tx: Writing) -> Done:
        series = seasons.get_for_editing(tx, tx.actor, series_id)
        _read(form)  # A ready rule is a change too.
        if is_changed := form.rebase(_values(tx, series), series.version):
            seasons.correct(tx, series_id, parse(seasons.SeriesCorrection, _read(form)))
        return saved(f"/series/{series_id}", is_changed=is_changed)

    return _preview(visit, series_id) or visit.change(correct)


@router.get("")
def show_all_series(tx: Reading, visit: Visit, form: Form) -> Response:
    return visit.page("all_series.html", page=page_of(seasons.newest_first(tx), form.window(100)))


@router.get("/{series_id}")
def show_series(tx: Reading, visit: Visit, form: Form, series_id: PathId) -> Response:
    table = seasons.table(tx, series_id, form.filter_value("as_of", Day))
    may_change = visit.user and seasons.may_change(visit.user, table.series)
    return visit.page(
        "series.html",
        table=table,
        series=table.series,
        export=exports.series_table(table),
        page=seasons.page_of_table(tx, table, form.window(100)),
        later_events=form.filter_value("later_events", Id) or 0,
        may_change=may_change,
        entries=[each for each in seasons.points_of(tx, series_id) if not each.taken_back] if may_change else [],
        today=tx.today,
    )


@router.get("/{series_id}/players/{player_id}")
def show_scores(tx: Reading, visit: Visit, form: Form, series_id: PathId, player_id: PathId) -> Response:
    table, player = seasons.table(tx, series_id, form.filter_value("as_of", Day)), players.get(tx, player_id)
    rows = seasons.with_scores(tx, table, seasons.rows_of(tx, table, player.id))
    pages = [(row, page_of(row.scores, form.window(200))) for row in rows]
    return visit.page("scores.html", series=table.series, player=player, rows=pages, export=exports.series_table(table))


@router.post("/{series_id}/points", Permission.EDIT_SERIES, again=show_series)
def add_points(tx: Writing, form: Form, series_id: PathId) -> Done:
    points = form.text("points").replace(",", ".").replace("−", "-")
    new = form.as_model(seasons.NewPoints, player=picker.read_reference(tx, form, "player"), points=points)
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
