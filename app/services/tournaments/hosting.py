"""The host says how a class is played."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, StrictBool
from sqlalchemy import select

from app.db import tables
from app.faults import ConflictError, Fault, InvalidError, Phrase, fault, phrase, refuse_errors
from app.formats.sheets.entrants import EntrantsFile
from app.formats.sheets.places import MAX_PLACES
from app.services import events, players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Input, Label, one_of
from app.services.players import KnownPlayer, PlayerReference, Roster, SheetOptions
from app.services.tournaments.declarations import entered_stages, replace_rows
from app.services.tournaments.draws import Draw, draw_of
from app.services.tournaments.outcomes import outcomes_of
from app.tournament.forms.verdict import Form
from app.tournament.labels import StageKind, key_of
from app.tournament.said import DeclaredStage

MOST_STAGES = 200


class NewStage(Input):
    stage: Label | None = Field(default=None, description="Null is the matches without one, or else the main stage.")
    kind: Annotated[StageKind, one_of(StageKind)] | None = Field(default=None, description="By default, by the label.")
    form: Annotated[Form, one_of(Form)] | None = Field(default=None, description="By default, by the matches.")
    finished: StrictBool = Field(default=False, description="The last round is played, though the event is not over.")


class NewStages(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"stages": [{"form": "double_elimination"}]}]})

    event_class: Label | None = Field(
        default=None, alias="class", description="Left out, it is each class that has none of its own."
    )
    stages: list[NewStage] = Field(max_length=MOST_STAGES, description="These replace all that the class had.")


_PLAYOFF = NewStage(stage="Sluttspill", form="knockout")
STAGE_PRESETS: dict[str, tuple[Phrase, list[NewStage]]] = {
    "knockout": (phrase("Cup: out after one loss"), [NewStage(form="knockout")]),
    "double_elimination": (phrase("Double elimination: out after two losses"), [NewStage(form="double_elimination")]),
    "triple_elimination": (phrase("Triple elimination: out after three losses"), [NewStage(form="triple_elimination")]),
    "munkebjerg": (
        phrase("Munkebjerg: main, fighter and a playoff"),
        [*(NewStage(stage=name, kind="qualifying", form="knockout") for name in ("Main", "Fighter")), _PLAYOFF],
    ),
    "table": (phrase("Swiss or all against all: most wins"), [NewStage(form="table")]),
    "swiss_and_cup": (phrase("Swiss, then a playoff"), [NewStage(stage="Monrad", form="table"), _PLAYOFF]),
    "groups_and_cup": (
        phrase("Groups, then a playoff"),
        [*(NewStage(stage=f"Gruppe {letter}", kind="group") for letter in "AB"), _PLAYOFF],
    ),
    "free": (phrase("Club evening: no places"), [NewStage(form="free")]),
}
"""The forms that the federation plays."""


def declared_stages_for(draw: Draw, event_class: str | None) -> Sequence[DeclaredStage]:
    own = draw.class_named(event_class) or (draw.classes[0] if event_class is None and draw.classes else None)
    found = own.said.declared if own else ()
    return found if event_class or len(draw.classes) == 1 else [each for each in found if each.event_class is None]


def declare_stages(tx: Writing, event_id: int, new: NewStages) -> None:
    draw = draw_of(tx, events.own_event(tx, tx.actor, event_id).id)
    name = draw.class_meant(new.event_class) if new.event_class or len(draw.classes) == 1 else None
    own = draw.class_named(name)
    joined = {key_of(x.name): x.labels[0] for x in (own.stages if own else ()) if x.labels[1:] and all(x.labels)}
    stages = [each.model_dump() | {"stage": joined.get(key_of(each.stage), each.stage)} for each in new.stages]
    keys = [key_of(each["stage"]) for each in stages]
    refuse_errors(
        fault("stage_twice", "The stage “{name}” is listed twice.", field="stage", name=each["stage"] or "").at(
            row=n + 1
        )
        for n, each in enumerate(stages)
        if keys[n] in keys[:n]
    )
    before = [
        {"stage": x.stage, "kind": x.kind, "form": x.form, "finished": x.finished}
        for x in declared_stages_for(draw, name)
    ]
    if (stages := [each for each in stages if any(each.values())]) != before:
        replace_rows(tx, tables.declared_stages, draw.event.id, draw.spellings(name), stages)
        after = {"class": name, "stages": stages}
        audit.note(tx, Action.DECLARE_STAGES, "event", draw.event.id, before={"stages": before}, after=after)


_Rows = Sequence[tuple[int, KnownPlayer | Fault]]


class NewEntrants(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"players": ["Bjørn Ås"]}]})

    event_class: Label | None = Field(default=None, alias="class", description="May be left out where there is one.")
    players: list[PlayerReference] = Field(max_length=MAX_PLACES, description="These replace the list.")


def entrant_ids(draw: Draw, event_class: str | None) -> list[int]:
    own = draw.class_named(event_class)
    return list(dict.fromkeys(each.player_id for each in own.said.entrants)) if own else []


def _check(rows: _Rows) -> Iterator[Fault]:
    first_rows: dict[int, int] = {}
    for row, player in rows:
        if isinstance(player, Fault):
            yield player.at(row=row, field="players")
        elif (first := first_rows.setdefault(player.id, row)) != row:
            twice = fault("entrant_twice", "{name} is also in row {first}.", name=player.name, first=first)
            yield twice.at(row=row, field="players")


def _store(tx: Writing, draw: Draw, name: str | None, rows: _Rows) -> None:
    refuse_errors(_check(rows))
    before, ids = entrant_ids(draw, name), [each.id for _, each in rows if isinstance(each, KnownPlayer)]
    if ids != before:
        replace_rows(tx, tables.entrants, draw.event.id, draw.spellings(name), ({"player_id": each} for each in ids))
        after = {"class": name, "player_ids": ids}
        audit.note(tx, Action.LIST_ENTRANTS, "event", draw.event.id, before={"player_ids": before}, after=after)


def list_entrants(tx: Writing, event_id: int, new: NewEntrants) -> str | None:
    """Returns the class."""
    draw, roster = draw_of(tx, events.own_event(tx, tx.actor, event_id).id), Roster.for_references(tx, new.players)
    _store(tx, draw, name := draw.class_meant(new.event_class), list(enumerate(map(roster.find, new.players), 1)))
    return name


def list_typed_entrants(
    tx: Writing, event_id: int, event_class: str | None, typed: EntrantsFile, options: SheetOptions
) -> list[Fault]:
    """A name raises the questions that it would in any sheet. Returns the warnings."""
    draw = draw_of(tx, events.own_event(tx, tx.actor, event_id).id)
    listed = players.find_or_add_players(tx, typed.rows, options, typed.faults)
    rows = [(row, listed.found[who]) for row, who in typed.rows if who in listed.found]
    _store(tx, draw, draw.class_meant(event_class), rows)
    return listed.warnings


Symbol = Literal["★", "☆", "♛", "♚", "◆", "●", "▲", "■", "♠", "♣", "♥"]
"""The printed list's fonts have these."""


class NewTitle(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"title": "Norgesmester", "symbol": "★"}]})

    event_class: Label | None = Field(default=None, alias="class", description="May be left out where there is one.")
    title: Label | None = Field(default=None, description="Null takes the title away.")
    symbol: Annotated[Symbol, one_of(Symbol)] = "★"


def _refuse_a_taken_symbol(tx: Reading, event_id: int, classes: list[str | None], new: NewTitle) -> None:
    h, own = tables.titles.c, {(event_id, key_of(each)) for each in classes}
    for event, name, title in tx.db.execute(select(h.event_id, h.event_class, h.title).where(h.symbol == new.symbol)):
        if new.title and key_of(title) != key_of(new.title) and (event, key_of(name)) not in own:
            taken = fault("symbol_taken", "This symbol stands for {title}. Choose another.", title=title)
            raise InvalidError(taken.at(field="symbol"))


def set_title(tx: Writing, event_id: int, new: NewTitle) -> None:
    tx.actor.authorise(Permission.GIVE_TITLES)
    draw = draw_of(tx, event_id)
    own = draw.class_named(name := draw.class_meant(new.event_class))
    _refuse_a_taken_symbol(tx, draw.event.id, draw.spellings(name), new)
    before = {"title": own.title.title, "symbol": own.title.symbol} if own and own.title else {}
    if (after := {"title": new.title, "symbol": new.symbol} if new.title else {}) != before:
        replace_rows(tx, tables.titles, draw.event.id, draw.spellings(name), [after] if after else [])
        audit.note(
            tx, Action.SET_TITLE, "event", draw.event.id, before=before, after={"class": name, "title": None} | after
        )


def title_holders(tx: Reading, day: date) -> dict[int, tuple[str, str]]:
    """Each reigning champion's symbols and titles. A title passes on when a later event with it has a winner."""
    e, won = tables.events.c, defaultdict(list)
    held = events.those(tx, e.id.in_(select(tables.titles.c.event_id)), e.starts_on <= day)
    latest: dict[tuple[str, str], int] = {}
    for event, _, _, appearances in outcomes_of(tx, held, tables.appearances.c.symbol.is_not(None), as_of=day):
        for each in sorted(x for x in appearances if x.symbol):
            if latest.setdefault((key_of(each.honour), each.symbol or ""), event.id) == event.id:
                won[each.player_id].append((each.symbol or "", each.honour or ""))
    return {player: ("".join(x for x, _ in own), " · ".join(x for _, x in own)) for player, own in won.items()}


_NO_CLASS = fault(
    "placings_conflict", "One has several classes, and the other has places without a class. Give those a class first."
)


def _fit_places(tx: Writing, listed: Draw, other: Draw) -> None:
    """An event with only a prize list takes the labels of the other."""
    for stage_id, entered in entered_stages(tx, [listed.event.id])[listed.event.id].items():
        own = other.class_named(entered.event_class)
        if own is None and not any(each.team for each in entered.places) and len(listed.classes) == 1:
            if entered.event_class is None and other.classes[1:]:
                raise ConflictError(_NO_CLASS)
            is_the_only = len(other.classes) == 1 and None in (entered.event_class, other.classes[0].name)
            own = other.classes[0] if is_the_only else None
        if own:
            stage = own.stage_named(entered.stage)
            labels = stage.entered[:2] if stage and stage.entered else (own.name, entered.stage)
            tx.update(tables.entered_stages, stage_id, event_class=labels[0], stage=labels[1])


def align_for_merge(tx: Writing, stays_id: int, goes_id: int) -> None:
    """Where both give a class a title, or a stage a form, that of the event that stays holds."""
    stays, goes = draw_of(tx, stays_id), draw_of(tx, goes_id)
    for listed, other in ((goes, stays), (stays, goes)):
        if other.has_results and not any(stage.bouts for each in listed.classes for stage in each.stages):
            _fit_places(tx, listed, other)
            break
    for table, names in ((tables.titles, ["event_class"]), (tables.declared_stages, ["event_class", "stage"])):
        labels = select(table.c.id, *(table.c[name] for name in names))
        ours, theirs = (tx.db.execute(labels.where(table.c.event_id == each)).all() for each in (stays_id, goes_id))
        taken = {tuple(map(key_of, row[1:])) for row in ours}
        tx.db.execute(table.delete().where(table.c.id.in_([x[0] for x in theirs if (*map(key_of, x[1:]),) in taken])))
