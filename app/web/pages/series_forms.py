"""Set up a series, from a ready rule or last season's, and see its table before saving."""

import re
from datetime import date
from typing import Any

from fastapi import Response
from starlette.datastructures import ImmutableMultiDict

from app.faults import InvalidError, fault
from app.http.routes import PathId
from app.services import clubs, events, seasons
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, parse
from app.services.core.listing import Window
from app.services.seasons import READY_RULES, NewSeries, Series, SeriesRule
from app.tournament.points import places_text
from app.web.form import Form, as_texts
from app.web.route import page_router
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
    if (source := visit.form.choice("copy_of", Id)) is not None:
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
