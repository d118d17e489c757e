"""The forms in which a host tells of an event's class: how it is played, its title, who plays, and byes."""

from collections.abc import Sequence
from typing import NamedTuple, get_args
from urllib.parse import urlencode

from fastapi import Response
from pydantic import BaseModel

from app.faults import Fault, InvalidError, StaleError, fault
from app.formats.sheets.places import read_entrants
from app.http.routes import PathId
from app.names import norwegian_order
from app.services import drawing, events, players, tournaments
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Label, parse
from app.services.core.versions import require_version, version_of
from app.services.lists import reports
from app.services.tournaments import MOST_STAGES, STAGE_PRESETS, Draw
from app.tournament.classes import EventClass
from app.tournament.declarations import DeclaredStage
from app.tournament.labels import caseless_key, class_key, kind_of
from app.tournament.stage_forms.table import MOST_GAPS
from app.tournament.stages import Stage
from app.web.form import Form
from app.web.pages.events import show_event
from app.web.route import page_router
from app.web.visit import Done, Visit, saved

router = page_router("/events/{event_id}")

_STAGE_TEXTS = ("stage", "kind", "form", "length", "final_length", "rounds", "advance")
_STAGE_TICKS = ("finished", "seeded", "single_final")
_ANSWERED = fault("stale_edit", "Someone has answered otherwise meanwhile, so nothing is saved. See the table below.")


def _own_draw(tx: Reading, actor: Actor, event_id: int) -> Draw:
    """Return an event's draw. Refuse an actor who may not change the event."""
    event = events.get_for_editing(tx, actor, event_id)
    return tournaments.draw_of(tx, event.id)


def chosen_class_name(draw: Draw, form: Form) -> str | None:
    """Return the name of the class that a page is about.

    That is the first class, unless the form names one or there is one without a name.
    """
    try:
        return draw.class_meant(form.filter_value("class", Label))
    except InvalidError:
        return draw.classes[0].name


def read_row(form: Form, number: int, columns: Sequence[str]) -> dict[str, object]:
    """Return the stripped texts of one row's fields that are not blank, such as `stage-1`, by column."""
    texts = {column: form.text(f"{column}-{number}").strip() for column in columns}
    return {column: text for column, text in texts.items() if text}


def locate_in_form(found: Fault, row_numbers: list[int]) -> Fault:
    """Return a fault about the nth placing or stage, moved to the form's field or row that it came from."""
    if not found.row:
        return found
    number = row_numbers[found.row - 1]
    column = (found.field or "").rpartition(".")[2]
    if column == "entrants":
        return found.at(row=number)
    return found.at(row=None, field=f"{column}-{number}")


# How a class is played, and its title


class _StageRow(NamedTuple):
    """One stage in the form for stages. The form ends with one more row, for a new stage."""

    declared: DeclaredStage
    is_played: bool
    """Matches have its label, which therefore cannot be changed here."""
    may_be_ended: bool
    """The host's word that its last round is played would finish it, or has."""


@router.get("/stages", Permission.EDIT_EVENTS)
def show_stages(tx: Reading, visit: Visit, form: Form, event_id: PathId) -> Response:
    """Show the forms that declare how a class's stages are played, and which title the class gives."""
    draw = _own_draw(tx, visit.actor, event_id)
    class_name = chosen_class_name(draw, form)
    event_class = draw.class_named(class_name)
    return visit.page(
        "stages.html",
        event=draw.event,
        event_id=event_id,
        class_name=class_name,
        own=event_class,
        rows=_stage_rows(event_class, class_name),
        version=_version_of_stages(event_class),
        ready=[(key, preset.description) for key, preset in STAGE_PRESETS.items()],
        symbols=[(symbol, symbol) for symbol in get_args(tournaments.Symbol)],
        labels=tournaments.labels_of(tx, event_id),
    )


@router.post("/stages", Permission.EDIT_EVENTS, again=show_stages)
def declare_stages(tx: Writing, visit: Visit, form: Form, event_id: PathId) -> Done:
    """Replace a class's declared stages with those of the form. Refuse if they have been changed meanwhile.

    A ready-made way of playing replaces the form's rows, except those of stages that stand beside the main one.
    """
    draw = _own_draw(tx, tx.actor, event_id)
    event_class = draw.class_named(chosen_class_name(draw, form))
    require_version(_version_of_stages(event_class), form.versions)
    rows = _read_stage_rows(form)
    if ready := STAGE_PRESETS.get(form.text("ready")):
        ready_stages = ready.stages(tournaments.language_of_stages(event_class, visit.language))
        stages = _lay_over_preset(ready_stages, list(rows.values()), _declared_stages(event_class))
        tournaments.declare_stages(tx, event_id, form.as_model(tournaments.NewStages, stages=stages))
        return saved(f"/events/{event_id}")
    try:
        tournaments.declare_stages(tx, event_id, form.as_model(tournaments.NewStages, stages=list(rows.values())))
    except InvalidError as error:
        raise InvalidError(*(locate_in_form(each, list(rows)) for each in error.faults)) from None
    return saved(f"/events/{event_id}")


@router.post("/title", Permission.GIVE_TITLES, again=show_stages)
def set_title(tx: Writing, form: Form, event_id: PathId) -> Done:
    """Set or remove the title that a class's winner gets."""
    tournaments.set_title(tx, event_id, form.as_model(tournaments.NewTitle))
    return saved(f"/events/{event_id}")


def _declared_stages(event_class: EventClass | None) -> Sequence[DeclaredStage]:
    """Return the stages that the host has declared for a class. A class that does not exist yet has none."""
    return event_class.declarations.declared if event_class else ()


def _version_of_stages(event_class: EventClass | None) -> int:
    """Return a number that follows a class's declared stages, to tell if they have been changed meanwhile."""
    return version_of([tuple(row._replace(event_class=None)) for row in _declared_stages(event_class)])


def _stage_rows(event_class: EventClass | None, class_name: str | None) -> list[_StageRow]:
    """Return a row for each stage that is played or declared. A class with neither gets one for its main draw."""
    played: dict[str, Stage] = {}
    declared: dict[str, DeclaredStage] = {}
    for stage in event_class.stages if event_class else []:
        if any(not bout.is_casual for bout in stage.bouts):
            for label in stage.labels:
                played[caseless_key(label)] = stage
                declared[caseless_key(label)] = DeclaredStage(class_name, label)
    declared |= {caseless_key(own.stage): own for own in _declared_stages(event_class)}
    if not declared:
        declared[""] = DeclaredStage(class_name, None)
    rows = []
    for key, own in declared.items():
        may_be_ended = own.finished or (key in played and played[key].waits_for_last_round)
        rows.append(_StageRow(own, is_played=key in played, may_be_ended=may_be_ended))
    return rows[: MOST_STAGES - 1]


def _read_stage_rows(form: Form) -> dict[int, dict[str, object]]:
    """Return what is filled in of each row in the form for stages, by its number. A ticked `remove` leaves a row out.

    The field `named-N` says that row N must have a name, as any but the main draw's must.
    """
    rows = {}
    for number in form.row_numbers("stage", MOST_STAGES):
        row = read_row(form, number, _STAGE_TEXTS)
        row |= {name: True for name in _STAGE_TICKS if form.text(f"{name}-{number}")}
        if not row or form.text(f"remove-{number}"):
            continue
        if form.text(f"named-{number}") and "stage" not in row:
            raise InvalidError(fault("required", "Give the stage a name.").at(field=f"stage-{number}"))
        if form.text(f"named-{number}") or row.keys() - {"stage"}:  # A played stage's label alone declares nothing.
            rows[number] = row
    return rows


def _lay_over_preset(
    preset: Sequence[BaseModel], rows: Sequence[dict[str, object]], stored: Sequence[DeclaredStage]
) -> list[dict[str, object]]:
    """Return a ready-made way's stages, with what the host has just changed in the form's rows laid over them.

    The rows of consolations and side events are kept whole, and so is any word that a last round is played.
    """
    stages = {}
    for ready in preset:
        values = ready.model_dump()
        stages[caseless_key(values["stage"])] = values
    stored_by_key = {caseless_key(own.stage): own._asdict() for own in stored}
    for row in rows:
        label = str(row.get("stage", "")) or None
        key = caseless_key(label)
        before = stored_by_key.get(key, {})
        changed = {name: value for name, value in row.items() if str(value) != str(before.get(name))}
        if (row.get("kind") or kind_of(label)) in ("consolation", "side"):
            changed = row
        if row.get("finished"):
            changed["finished"] = True
        if changed:
            stages[key] = stages.get(key, {"stage": label}) | changed
    return list(stages.values())


# Entrants and byes


@router.get("/entrants")
def show_entrants(tx: Reading, visit: Visit, form: Form, event_id: PathId) -> Response:
    """Show a class's entrants, and to the event's officers the form that lists them."""
    draw = tournaments.draw_of(tx, event_id)
    class_name = chosen_class_name(draw, form)
    listed_ids = tournaments.entrant_ids(draw, class_name)
    references = players.references_to(tx, listed_ids)
    version = version_of(listed_ids)
    rows = [row for row in reports.entrants_of(tx, draw) if class_key(row.event_class) == class_key(class_name)]
    barred = tournaments.barred_entrants(tx, visit.user, draw, [class_name])
    event_class = draw.class_named(class_name)
    withdrawn_ids = event_class.declarations.withdrawn if event_class else frozenset()
    names = players.references_to(tx, list(withdrawn_ids.union(event_class.players if event_class else ())))
    in_class = sorted(names.items(), key=lambda player: norwegian_order(player[1]))
    return visit.page(
        "entrants.html",
        event=draw.event,
        event_id=event_id,
        class_name=class_name,
        rows=rows,
        withdrawn=[(player_id, name) for player_id, name in in_class if player_id in withdrawn_ids],
        staying=[(player_id, name) for player_id, name in in_class if player_id not in withdrawn_ids],
        typed_names="\n".join(references[player_id] for player_id in listed_ids),
        version=version,
        is_outdated=form.versions not in (None, [version]),
        barred={entrant.player_id: entrant for entrant in barred},
        unpaid=drawing.unpaid_entrants(tx, visit.user, draw.event),
        may_change=events.may_change(tx, visit.user, event_id),
        labels=tournaments.labels_of(tx, event_id),
    )


@router.post("/entrants", Permission.EDIT_EVENTS, again=show_entrants)
def list_entrants(tx: Writing, form: Form, event_id: PathId) -> Done:
    """Replace a class's list of entrants with the names that were typed. Refuse if it has been changed meanwhile."""
    draw = _own_draw(tx, tx.actor, event_id)
    class_name = draw.class_meant(form.value("class", Label | None))
    require_version(version_of(tournaments.entrant_ids(draw, class_name)), form.versions)
    typed = read_entrants(form.text("names"))
    options = form.as_model(players.SheetOptions, members_of=form.text("members_of") or players.ASK)
    warnings = tournaments.list_typed_entrants(tx, event_id, class_name, typed, options)
    query = urlencode({"class": class_name or "", "done": "saved"})
    return Done(f"/events/{event_id}/entrants?{query}", warnings)


@router.post("/withdrawals", Permission.EDIT_EVENTS, again=show_entrants)
def set_withdrawn(tx: Writing, form: Form, event_id: PathId) -> Done:
    """Save that a player has withdrawn from a class, or with the field `take_back` that they have not."""
    class_name = form.value("class", Label | None)
    is_withdrawn = not form.text("take_back")
    tournaments.set_withdrawn(
        tx, event_id, form.value("player_id", Id), is_withdrawn=is_withdrawn, class_name=class_name
    )
    query = urlencode({"class": class_name or "", "done": "saved"})
    return Done(f"/events/{event_id}/entrants?{query}")


@router.post("/byes", Permission.EDIT_EVENTS, again=show_event)
def mark_byes(tx: Writing, form: Form, event_id: PathId) -> Done:
    """Save whether a player had a bye or was absent, for each round of a Swiss in which they have no match.

    The field `rest` answers for the rows that have no answer of their own. If someone has meanwhile contradicted a
    row's own answer, nothing is saved.
    """
    events.get_for_editing(tx, tx.actor, event_id)
    is_changed = False
    for number in form.row_numbers("player", MOST_GAPS):
        own_answer = form.text(f"was-{number}")
        answer = own_answer or form.text("rest")
        if not answer:
            continue
        row = {
            "round": form.text(f"round-{number}"),
            "player": form.value(f"player-{number}", Id),
            "absent": answer != "bye",
        }
        bye = parse(tournaments.NewBye, form.given("class", "stage") | row)
        stands = tournaments.add_bye(tx, event_id, bye, replaces=False)
        if stands:
            is_changed = True
        elif own_answer:
            raise StaleError(_ANSWERED)
    return saved(f"/events/{event_id}", is_changed=is_changed)


@router.post("/byes/{bye_id}/remove", Permission.EDIT_EVENTS, again=show_event)
def remove_bye(tx: Writing, event_id: PathId, bye_id: PathId) -> Done:
    """Remove a bye or an absence from an event."""
    tournaments.remove_bye(tx, event_id, bye_id)
    return saved(f"/events/{event_id}", "removed")
