"""The pages of a series: its table, setting it up, points by hand, and closing it."""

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

_PLAIN_FIELDS = ("name", "since", "until", "club_id", "class")
_RULE_FIGURES = ("attendance", "win", "best", "qualify")
_RULE_SCALES = ("places", "consolation_places")
_SCALE_STEP = re.compile(
    r"(\d{1,3})\.?(?: ?[-–] ?(\d{1,3})\.?)? ?[:=] ?(\d{1,6}(?:[.,]\d{1,6}(?![\d.]* ?[-–:=]))?)[,; ]*", re.ASCII
)
"""One step of a scale, such as `1: 6` or `3-4: 2,5`. Its groups are the first place, the last place and the points."""
_FIELD_ROWS = range(1, seasons.MOST_FIELD_SIZES + 1)
"""The numbers of the form's rows for points by the size of the field, each with an `entrants-` and a `scale-` field."""
_BLANK_FIELD_ROWS = 3
_OFFERED_EVENTS = 200
_UNSAVED_ID = 0
"""The id of a series that is not stored yet."""


# Setting up a series. /new stands first, so that it is not taken for an id.


@router.get("/new", Permission.EDIT_SERIES)
def show_new_series(tx: Reading, visit: Visit) -> Response:
    """Show the form for a new series, filled in for this year, or for the season after the series in `?copy_of=`."""
    return _form_page(tx, visit, _first_draft(tx, visit))


@router.post("/new", Permission.EDIT_SERIES, again=show_new_series)
def add_series(visit: Visit, form: Form) -> Response:
    """Add the series in the form, or only show its table if the form asks for a preview."""

    def add(tx: Writing) -> Done:
        """Store the series, and lead to it."""
        series = seasons.add(tx, parse(NewSeries, _read_series(form)))
        return saved(f"/series/{series.id}")

    if form.text("preview"):
        return _show_preview(visit, _UNSAVED_ID)
    return visit.change(add)


@router.get("/{series_id}/edit", Permission.EDIT_SERIES)
def show_series_form(tx: Reading, visit: Visit, series_id: PathId) -> Response:
    """Show the edit form of a series. It opens only for those who may change the series."""
    if visit.request.method == "GET":
        seasons.get_for_editing(tx, visit.actor, series_id)
    return _form_page(tx, visit, seasons.get(tx, series_id))


@router.post("/{series_id}/edit", Permission.EDIT_SERIES, again=show_series_form)
def correct_series(visit: Visit, form: Form, series_id: PathId) -> Response:
    """Save what was changed in the edit form of a series, or only show its table if the form asks for a preview."""

    def correct(tx: Writing) -> Done:
        """Store the changes, and lead to the series."""
        series = seasons.get_for_editing(tx, tx.actor, series_id)
        _read_series(form)  # This writes a ready rule into the form's fields, since choosing one is a change too.
        field_rows = _field_row_values(series.rule, _sizes_by_row(form, series.rule))
        is_changed = form.rebase(_form_values(tx, series) | field_rows, series.version)
        if is_changed:
            seasons.correct(tx, series_id, parse(seasons.SeriesCorrection, _read_series(form)))
        return saved(f"/series/{series_id}", is_changed=is_changed)

    if form.text("preview"):
        return _show_preview(visit, series_id)
    return visit.change(correct)


def _show_preview(visit: Visit, series_id: int) -> Response:
    """Show the form of a series again, with the table that its fields would give. Nothing is stored."""
    with visit.reading() as tx:
        series = _first_draft(tx, visit) if series_id == _UNSAVED_ID else seasons.get(tx, series_id)
        draft = seasons.draft_series(tx, parse(NewSeries, _read_series(visit.form)), series_id)
        return _form_page(tx, visit, series, draft)


def _form_page(tx: Reading, visit: Visit, series: Series, draft: Series | None = None) -> Response:
    """Render the form of a series, with the table of `draft` below it if there is one."""
    table = None
    rows = None
    left_out = []
    if draft:
        table = seasons.table_of(tx, draft)
        rows = seasons.page_of_table(tx, table, Window()).items
        left_out = seasons.left_out_events(tx, table)
    values = _form_values(tx, series)
    field_rows = _field_rows_to_show(visit.form, values)
    return visit.page(
        "series_form.html",
        series=series,
        values=values,
        field_rows=field_rows,
        has_field_rows=len(field_rows) > _BLANK_FIELD_ROWS,
        left_out=left_out,
        table=table,
        rows=rows,
        ready=[(key, label) for key, (label, _) in READY_RULES.items()],
        clubs=visit.own_among(clubs.list_all(tx)),
        events=_offered_events(tx, series),
    )


def _field_rows_to_show(form: Form, values: dict[str, object]) -> range:
    """Return the numbers of the rows for points by the size of the field: those in use, and a few blank ones."""
    in_use = [row for row in _FIELD_ROWS if values[f"entrants-{row}"] or form.given(f"entrants-{row}", f"scale-{row}")]
    return _FIELD_ROWS[: max(in_use, default=0) + _BLANK_FIELD_ROWS]


def _first_draft(tx: Reading, visit: Visit) -> Series:
    """Return the unsaved series that a new form starts from: the season after `copy_of`, or else one for this year."""
    source_id = visit.form.filter_value("copy_of", Id)
    if source_id is not None:
        return seasons.next_season(seasons.get(tx, source_id))
    since = date(tx.today.year, 1, 1)
    until = date(tx.today.year, 12, 31)
    _, rule = READY_RULES["attendance"]
    return Series(_UNSAVED_ID, "", since, until, visit.actor.club_id, None, [], None, rule, closed=False)


def _offered_events(tx: Reading, series: Series) -> list[events.Event]:
    """Return the events that the form has a box for: the newest ones, and any others that the series counts."""
    return events.to_choose_among(tx, series.event_ids, _OFFERED_EVENTS)


def _form_values(tx: Reading, series: Series) -> dict[str, object]:
    """Return the values that the form of a series opens with."""
    plain = {name: series.facts[name] for name in _PLAIN_FIELDS}
    boxes = {f"event-{event.id}": event.id in series.event_ids for event in _offered_events(tx, series)}
    return plain | _rule_values(series.rule) | boxes


def _rule_values(rule: SeriesRule) -> dict[str, object]:
    """Return a rule as the values of the form's fields. A figure of zero is blank."""
    values: dict[str, object] = {}
    for name in _RULE_FIGURES:
        figure = getattr(rule, name)
        values[f"rule.{name}"] = f"{figure:.10g}" if figure else None
    for name in _RULE_SCALES:
        values[f"rule.{name}"] = places_text(getattr(rule, name))
    values["rule.master_points"] = rule.master_points
    return values | _field_row_values(rule, dict(enumerate(sorted(rule.by_entrants), start=1)))


def _field_row_values(rule: SeriesRule, sizes_by_row: dict[int, int]) -> dict[str, object]:
    """Return the values of the rows for points by the size of the field, with the rule's sizes in the given rows."""
    values: dict[str, object] = {}
    for row in _FIELD_ROWS:
        entrants = sizes_by_row.get(row)
        values[f"entrants-{row}"] = entrants
        values[f"scale-{row}"] = places_text(rule.by_entrants[entrants]) if entrants else ""
    return values


def _sizes_by_row(form: Form, rule: SeriesRule) -> dict[int, int]:
    """Return the stored rule's sizes of field, each by the row that it has in an edit form that was sent.

    Someone else may have added or removed a size meanwhile, and what was typed for one size must not land on another.
    A size that the form lacks gets a blank row, as long as there is one.
    """
    unplaced = {str(entrants): entrants for entrants in sorted(rule.by_entrants)}
    sizes_by_row = {}
    rows_in_use = set()
    for fields in (form.opened_with, dict(form.pairs())):
        for row in _FIELD_ROWS:
            size = str(fields.get(f"entrants-{row}", "")).strip()
            if size or fields.get(f"scale-{row}"):
                rows_in_use.add(row)
            if size in unplaced and row not in sizes_by_row:
                sizes_by_row[row] = unplaced.pop(size)
    other_rows = [row for row in _FIELD_ROWS if row not in sizes_by_row]
    other_rows.sort(key=lambda row: row in rows_in_use)
    return sizes_by_row | dict(zip(other_rows, unplaced.values(), strict=False))


def _read_series(form: Form) -> dict[str, Any]:
    """Return the form's fields as those of a series. A ready rule that was chosen is first written into the form."""
    _apply_ready_rule(form)
    values: dict[str, Any] = {"club_id": None, "class": None} | form.given(*_PLAIN_FIELDS)
    values["rule"] = _read_rule(form)
    ticked = [name for name, value in form.pairs() if name.startswith("event-") and value]
    values["event_ids"] = [name.removeprefix("event-") for name in ticked]
    return values


def _apply_ready_rule(form: Form) -> None:
    """Write a ready rule, if one was chosen, into the form's own fields, where it can be changed.

    The number of events that count, and of players who go to the final, stay as they were typed.
    """
    if ready := READY_RULES.get(form.text("ready")):
        _, rule = ready
        rule_fields = as_texts(_rule_values(rule))
        del rule_fields["rule.best"], rule_fields["rule.qualify"]
        form.sent = ImmutableMultiDict(dict(form.pairs()) | rule_fields | {"ready": ""})


def _read_rule(form: Form) -> dict[str, Any]:
    """Return the form's `rule.` fields as those of a `SeriesRule`. Raise if a scale is unreadable."""
    rule: dict[str, Any] = {}
    for name in _RULE_FIGURES:
        if text := form.text(f"rule.{name}").strip():
            rule[name] = text.replace(",", ".")
    for name in _RULE_SCALES:
        rule[name] = _read_scale(form, f"rule.{name}")
    rule["master_points"] = bool(form.text("rule.master_points"))
    rule["by_entrants"] = _read_field_rows(form)
    return rule


def _read_field_rows(form: Form) -> dict[int, dict[int, str]]:
    """Return the scale for each size of field. Raise if a row is half filled in, or has the size of an earlier one."""
    scales: dict[int, dict[int, str]] = {}
    for row in _FIELD_ROWS:
        size_field, scale_field = f"entrants-{row}", f"scale-{row}"
        if not form.given(size_field, scale_field):
            continue
        for name in (size_field, scale_field):
            if not form.given(name):
                raise InvalidError(fault("required", "This must be filled in.", field=name))
        entrants = form.value(size_field, seasons.Count)
        if entrants in scales:
            raise InvalidError(fault("invalid_value", "Another row has this number of entrants.", field=size_field))
        scales[entrants] = _read_scale(form, scale_field)
    return scales


def _read_scale(form: Form, name: str) -> dict[int, str]:
    """Return the points for each place, from a field such as `1: 6, 3-4: 2`. Raise if it is not written so."""
    text = " ".join(form.text(name).split())
    unreadable = fault("invalid_value", "Write each place once, with its points: 1: 6, 2: 4, 3-4: 2", field=name)
    if _SCALE_STEP.sub("", text):
        raise InvalidError(unreadable)
    scale: dict[int, str] = {}
    for first, last, points in _SCALE_STEP.findall(text):
        places = range(int(first), int(last or first) + 1)
        if not places or any(place in scale for place in places):
            raise InvalidError(unreadable)
        scale |= dict.fromkeys(places, points.replace(",", "."))
    return scale


# Tables


@router.get("")
def show_all_series(tx: Reading, visit: Visit, form: Form) -> Response:
    """Show the list of all series, the newest first."""
    return visit.page("all_series.html", page=page_of(seasons.newest_first(tx), form.window(100)))


@router.get("/{series_id}")
def show_series(tx: Reading, visit: Visit, form: Form, series_id: PathId) -> Response:
    """Show the table of a series, now or on a chosen day, and to its officers the points by hand and their forms."""
    table = seasons.table(tx, series_id, form.filter_value("as_of", Day))
    may_change = visit.user is not None and seasons.may_change(visit.user, table.series)
    points_by_hand = []
    if may_change:
        points_by_hand = [entry for entry in seasons.points_of(tx, series_id) if not entry.taken_back]
    return visit.page(
        "series.html",
        table=table,
        series=table.series,
        export=exports.series_table(table),
        page=seasons.page_of_table(tx, table, form.window(100)),
        left_out=seasons.left_out_events(tx, table),
        later_events=form.filter_value("later_events", Id) or 0,
        may_change=may_change,
        entries=points_by_hand,
        today=tx.today,
    )


@router.get("/{series_id}/players/{player_id}")
def show_scores(tx: Reading, visit: Visit, form: Form, series_id: PathId, player_id: PathId) -> Response:
    """Show each of the scores that make up one player's points in a series."""
    table = seasons.table(tx, series_id, form.filter_value("as_of", Day))
    player = players.get(tx, player_id)
    rows = seasons.with_scores(tx, table, seasons.rows_of(tx, table, player.id))
    pages = [(row, page_of(row.scores, form.window(200))) for row in rows]
    return visit.page("scores.html", series=table.series, player=player, rows=pages, export=exports.series_table(table))


# Points by hand


@router.post("/{series_id}/points", Permission.EDIT_SERIES, again=show_series)
def add_points(tx: Writing, form: Form, series_id: PathId) -> Done:
    """Give a player points by hand in a series. They may be negative."""
    points = form.text("points").replace(",", ".").replace("−", "-")
    player = picker.read_reference(tx, form, "player")
    seasons.add_points(tx, series_id, form.as_model(seasons.NewPoints, player=player, points=points))
    return saved(f"/series/{series_id}")


@router.post("/{series_id}/points/back", Permission.EDIT_SERIES, again=show_series)
def take_back_points(tx: Writing, form: Form, series_id: PathId) -> Done:
    """Take back one entry of points by hand, or all that came from the same sheet."""
    whole_sheet = bool(form.text("whole_sheet"))
    seasons.take_back(tx, series_id, form.value("points_id", Id), form.reason, whole_sheet=whole_sheet)
    return saved(f"/series/{series_id}", "points_gone")


@router.post("/{series_id}/points/sheet", Permission.EDIT_SERIES, again=show_series, up_to=LIST_BYTES)
def upload_points(tx: Writing, visit: Visit, form: Form, series_id: PathId) -> Response:
    """Hold an uploaded or pasted sheet of points, and lead to its preview."""
    seasons.get_for_editing(tx, tx.actor, series_id)
    ticket = uploads.hold(tx, *form.upload(visit.request))
    return redirect(f"/series/{series_id}/points/sheet/{ticket}", **form.given("date", "reason"))


@router.get("/{series_id}/points/sheet/{ticket}", Permission.EDIT_SERIES)
def show_sheet_of_points(visit: Visit, series_id: PathId, ticket: str) -> Response:
    """Show the points that an uploaded sheet would give, with its questions and settings."""
    return _points_sheet(series_id).show(visit, ticket, series_id=series_id)


@router.post("/{series_id}/points/sheet/{ticket}", Permission.EDIT_SERIES, again=show_sheet_of_points)
def import_points(visit: Visit, series_id: PathId, ticket: str) -> Response:
    """Store an uploaded sheet's points as its preview showed them, or update the preview if the form asks for that."""
    return _points_sheet(series_id).send(visit, ticket)


def _points_sheet(series_id: int) -> SheetPage[seasons.PointsOptions, PointsFile]:
    """Return the preview page for a sheet of points in one series."""
    return SheetPage(
        template="points_preview.html",
        options_model=seasons.PointsOptions,
        read=lambda file, _, options: read_points(file, options.layout, thousands=options.thousands),
        run=lambda tx, file, options: seasons.add_sheet(tx, series_id, file, options),
        summarise=_summarise_points,
        lead_on=lambda imported: saved(f"/series/{series_id}", warnings=imported.warnings),
        list_kind=POINTS,
    )


def _summarise_points(imported: Any) -> object:
    """Return the points that a sheet gives and those that it takes back, for comparing them with its preview."""
    given = [(entry.name, entry.points) for entry in imported.items]
    taken_back = [entry.id for entry in imported.taken_back]
    return given, taken_back


# Closing and removing


@router.post("/{series_id}/close", Permission.EDIT_SERIES, again=show_series)
def close_series(tx: Writing, series_id: PathId) -> Done:
    """Close a series, which freezes its table."""
    series = seasons.close(tx, series_id)
    return saved(f"/series/{series.id}", "closed")


@router.post("/{series_id}/reopen", Permission.REWRITE_HISTORY, again=show_series)
def reopen_series(tx: Writing, form: Form, series_id: PathId) -> Done:
    """Open a closed series again, for the reason in the form."""
    series = seasons.reopen(tx, series_id, form.reason)
    return saved(f"/series/{series_id}", "reopened", warnings=series.warnings)


@router.post("/{series_id}/remove", Permission.EDIT_SERIES, again=show_series)
def remove_series(tx: Writing, form: Form, series_id: PathId) -> Response:
    """Remove a series, for the reason in the form."""
    seasons.remove(tx, series_id, form.reason)
    return redirect("/series", done="removed")
