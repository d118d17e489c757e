"""Places and prizes that an organiser enters, one stage at a time or from a sheet."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from app.db import bulk, tables
from app.faults import Fault, InvalidError, fault, refuse_errors, warning
from app.formats.findings import JsonFault, JsonQuestions
from app.formats.sheets.places import MAX_PLACES, PlacesFile, WrittenPlace
from app.names import label_key, norwegian_order
from app.services import events, players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Input, Label, Reason, not_a_flag
from app.services.players import KnownPlayer, PlayerReference, Roster
from app.services.tournaments.declarations import entered_stages
from app.services.tournaments.draws import Draw, draw_of
from app.services.tournaments.results import EventResults, read_results
from app.tournament.labels import is_playoff, key_of, says_main
from app.tournament.said import EnteredPlace, EnteredStage, Prize

Count = Annotated[int, Field(ge=1, le=100_000), BeforeValidator(not_a_flag)]


class NewPlacing(Input):
    place: Count
    player: PlayerReference | SkipJsonSchema[None] = Field(
        default=None, description="Left out for a prize to whoever gets the place."
    )
    team: Label | None = Field(default=None, description="The rows of a pair or a team share this and the place.")
    prize: Label | None = None


class WhichStage(Input):
    event_class: Label | None = Field(default=None, alias="class", description="May be left out where there is one.")
    stage: Label | None = Field(default=None, description="The class's main stage, if left out.")
    entrants: Count | None = Field(default=None, description="Where more took part than are known. A team is one.")
    reason: Reason | None = None


class NewPlacings(WhichStage):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"placings": [{"place": 1, "player": "Bjørn Ås", "prize": "500 kr"}]}]}
    )

    placings: list[NewPlacing] = Field(
        max_length=MAX_PLACES, description="An empty list goes back to the derived places."
    )


class PlacesOptions(WhichStage, players.SheetOptions):
    """The class and the stage are for rows that name none."""


@dataclass(frozen=True, slots=True)
class ImportedPlacings(EventResults):
    warnings: list[JsonFault]
    stages: Annotated[list[Any], Field(exclude=True)]
    """Each `EnteredStage` of the sheet, for its preview."""
    new_players: list[str] = field(default_factory=list)
    dry_run: bool = False
    questions: JsonQuestions = field(default_factory=list)


def entered_stage_for(draw: Draw, event_class: str | None, stage: str | None) -> EnteredStage:
    """The stage that these labels mean, with what is entered for it. Without a label it is the class's main stage."""
    played = draw.stage_named(name := draw.class_meant(event_class), stage)
    if played and played.entered:
        return played.entered
    label = max(played.labels, key=lambda each: (is_playoff(each), says_main(each))) if played else stage
    return EnteredStage(name, label, None)


def enter_places(tx: Writing, event_id: int, new: NewPlacings) -> None:
    draw = draw_of(tx, events.own_event(tx, tx.actor, event_id).id)
    meant = entered_stage_for(draw, new.event_class, new.stage)
    roster = Roster.for_references(tx, [each.player for each in new.placings if each.player is not None])
    rows = [
        _Row(n, each.place, roster.find(each.player), each.team, each.prize)
        for n, each in enumerate(new.placings, 1)
        if each.player is not None
    ]
    lacking = fault("required", "This must be filled in.", field="player")
    empty = [lacking.at(row=n) for n, each in enumerate(new.placings, 1) if each.player is None and not each.prize]
    refuse_errors([*_check(rows, new.entrants), *empty])
    played = draw.stage_named(draw.class_meant(new.event_class), meant.stage)
    if new.entrants and not rows and played and (count := len(played.verdict.standing)) > new.entrants:
        raise InvalidError(
            fault("too_few_entrants", "The matches have {count} players.", field="entrants", count=count)
        )
    prizes = [Prize(each.place, each.prize) for each in new.placings if each.player is None]
    _store(tx, draw, [meant._replace(entrants=new.entrants, places=_places(rows), prizes=prizes)], new.reason)


def enter_places_from_sheet(tx: Writing, event_id: int, file: PlacesFile, options: PlacesOptions) -> ImportedPlacings:
    """Replace the places of each stage that the sheet names."""
    with tx.trial_if(options.dry_run) as attempt:
        return _enter_sheet(attempt, event_id, file, options)


def _enter_sheet(tx: Writing, event_id: int, file: PlacesFile, options: PlacesOptions) -> ImportedPlacings:
    event = events.get(tx, events.own_event(tx, tx.actor, event_id).id)
    own = _rows_of(tx, event, file.places) if file.places else []
    warnings = list(file.warnings)
    if len(own) < len(file.places):
        left_out = len(file.places) - len(own)
        warnings.append(warning("other_events", "Left out: {count:row|rows} of other events.", count=left_out))
    listed = players.find_or_add_players(tx, [(each.row, each.who) for each in own], options, file.faults)
    draw = draw_of(tx, event.id)
    stages: dict[tuple[str, str], list[_Row]] = defaultdict(list)
    meant: dict[tuple[str | None, str | None], EnteredStage] = {}
    for each in (each for each in own if each.who in listed.found):
        labels = each.event_class or options.event_class, each.stage or options.stage
        if labels not in meant:
            meant[labels] = entered_stage_for(draw, *labels)
        stages[_key(meant[labels])].append(_Row(each.row, each.place, listed.found[each.who], each.team, each.prize))
    if options.entrants and len(stages) > 1:
        one_stage = fault("invalid_value", "The sheet has several stages. Give each one's entrants afterwards.")
        raise InvalidError(one_stage.at(field="entrants"))
    targets = {_key(each): each._replace(entrants=options.entrants or each.entrants) for each in meant.values()}
    faults = [each for key, rows in stages.items() for each in _check(rows, targets[key].entrants)]
    refuse_errors(sorted(faults, key=lambda each: each.row or 0))
    entered = [targets[key]._replace(places=_places(rows)) for key, rows in stages.items()]
    _store(tx, draw, [x._replace(prizes=()) if any(p.prize for p in x.places) else x for x in entered], options.reason)
    now = read_results(tx, tx.actor, event.id)
    warnings += listed.warnings
    return ImportedPlacings(
        now.event, now.classes, now.findings, warnings, entered, listed.new, options.dry_run, tx.questions
    )


def _key(stage: EnteredStage) -> tuple[str, str]:
    return key_of(stage.event_class), key_of(stage.stage)


def _rows_of(tx: Reading, event: events.Event, places: Sequence[WrittenPlace]) -> list[WrittenPlace]:
    names = {label_key(event.name), *events.former_names(tx).get(event.id, ())}
    if own := [each for each in places if label_key(each.event or event.name) in names]:
        return own
    other = fault("other_events", "No row of the sheet is for {name}. Check its column of events.", name=event.name)
    raise InvalidError(other)


class _Row(NamedTuple):
    number: int
    place: int
    player: KnownPlayer | Fault
    team: str | None
    prize: str | None


def _places(rows: Sequence[_Row]) -> list[EnteredPlace]:
    return [
        EnteredPlace(row.place, row.player.id, row.player.name, row.team, row.prize)
        for row in rows
        if isinstance(row.player, KnownPlayer)
    ]


def _check(rows: Sequence[_Row], entrants: int | None) -> Iterator[Fault]:
    first_rows: dict[int, int] = {}
    teams: dict[str, _Row] = {}
    counted: set[str | int] = set()
    for row in rows:
        if isinstance(row.player, Fault):
            yield row.player.at(row=row.number, field="player")
        elif (first := first_rows.get(row.player.id)) is not None:
            twice = fault("placed_twice", "{name} is placed in row {first} too.", name=row.player.name, first=first)
            yield twice.at(row=row.number, field="player")
            continue
        else:
            first_rows[row.player.id] = row.number
        if row.team and (mate := teams.setdefault(key_of(row.team), row)).place != row.place:
            split = fault("team_split", "{team} has another place in row {first}.", team=row.team, first=mate.number)
            yield split.at(row=row.number, field="place")
        counted.add(key_of(row.team) or row.number)
        if entrants and max(row.place, len(counted)) > entrants:
            few = fault(
                "too_few_entrants", "There is no room for this row among {count:entrant|entrants}.", count=entrants
            )
            yield few.at(row=row.number, field="entrants")


def _without_what_follows(draw: Draw, new: EnteredStage) -> EnteredStage:
    """Places that only repeat those of the matches are not kept, and their prizes belong to the places."""
    own = draw.class_named(new.event_class) or (
        draw.classes[0] if len(draw.classes) == 1 and not new.event_class else None
    )
    if not (own and (stage := own.stage_named(new.stage)) and new.places) or any(each.team for each in new.places):
        return new
    listed = {each.player_id: each for each in own.placings_in(stage)}
    derived = {key: each.place for key, each in listed.items() if key not in stage.players} | stage.verdict.places
    given = {each.player_id: each for each in new.places}
    breaks_a_tie = bool(stage.verdict.winners & given.keys()) and not stage.verdict.winners <= given.keys()
    if breaks_a_tie or any(derived.get(key) != each.place for key, each in given.items()):
        return new
    sharing = defaultdict(list)
    for key in sorted(derived.keys() & listed.keys(), key=lambda key: (norwegian_order(listed[key].name), key)):
        sharing[derived[key]].append(key)
    prizes = list(new.prizes)
    for place in sorted({each.place for each in new.places if each.prize}):
        typed = {given[key].prize for key in sharing[place] if key in given}
        each_one = [given[key].prize if key in given else None for key in sharing[place]]
        prizes += (Prize(place, each) for each in (typed if len(typed) == 1 else each_one))
    return new._replace(places=(), prizes=sorted(prizes, key=lambda each: each.place))


def _rows(stage: EnteredStage) -> list[tuple[int, int | None, str | None, str | None]]:
    prizes = ((each.place, None, None, each.prize) for each in stage.prizes)
    return [*((each.place, each.player_id, each.team, each.prize) for each in stage.places), *prizes]


def _state(stage: EnteredStage) -> dict[str, Any]:
    places = [dict(zip(("place", "player", "team", "prize"), row, strict=True)) for row in _rows(stage)]
    return {"class": stage.event_class, "stage": stage.stage, "entrants": stage.entrants, "placings": places}


def _store(tx: Writing, draw: Draw, stages: Sequence[EnteredStage], reason: str | None) -> None:
    event_id = draw.event.id
    stored = {_key(each): (key, each) for key, each in entered_stages(tx, [event_id])[event_id].items()}
    for new in (_without_what_follows(draw, each) for each in stages):
        stage_id, old = stored.get(_key(new), (0, EnteredStage(new.event_class, new.stage, None)))
        if _state(old) == _state(new):
            continue
        tx.db.execute(tables.entered_places.delete().where(tables.entered_places.c.stage_id == stage_id))
        tx.db.execute(tables.entered_stages.delete().where(tables.entered_stages.c.id == stage_id))
        if (rows := _rows(new)) or new.entrants:
            about = {"event_class": new.event_class, "stage": new.stage, "entrants": new.entrants}
            stage_id = tx.insert(tables.entered_stages, event_id=event_id, **about)
        if rows:
            columns = "stage_id", "place", "player_id", "team", "prize"
            bulk.insert(tx.db, tables.entered_places, columns, [(stage_id, *row) for row in rows])
        before = {key: value for key, value in _state(old).items() if key in ("entrants", "placings")}
        audit.note(tx, Action.ENTER_PLACES, "event", event_id, reason=reason, before=before, after=_state(new))
