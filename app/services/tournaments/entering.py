"""Places and prizes that an organiser enters, one stage at a time or from a sheet.

Entered places go before those that are derived from the matches. One that only repeats the derived place is not
stored, so that a later correction of a match still moves it. Its prize is then kept for the place instead.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from app.db import bulk, tables
from app.faults import Fault, InvalidError, fault, refuse_errors, warning
from app.formats.findings import JsonFault, JsonQuestions
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.places import MAX_PLACES, PlacesFile, WrittenPlace
from app.names import label_key, norwegian_order
from app.services import events, players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Input, Label, Reason, refuse_boolean
from app.services.players import KnownPlayer, PlayerReference, Roster
from app.services.tournaments.declarations import entered_stages
from app.services.tournaments.draws import Draw, draw_of
from app.services.tournaments.results import EventResults, read_results
from app.tournament.declarations import EnteredPlace, EnteredStage, Prize
from app.tournament.labels import caseless_key, class_key, is_playoff, says_main
from app.tournament.places import Places
from app.tournament.stages import Placing, Stage, lay_over

Count = Annotated[int, Field(ge=1, le=100_000), BeforeValidator(refuse_boolean)]
_StageKey = tuple[str, str]


class NewPlacing(Input):
    """One row of a prize list."""

    place: Count
    player: PlayerReference | SkipJsonSchema[None] = Field(
        default=None, description="Left out for a prize to whoever gets the place."
    )
    team: Label | None = Field(default=None, description="The rows of a pair or a team share this and the place.")
    prize: Label | None = None


class WhichStage(Input):
    """The stage that places are entered for, and how many took part in it."""

    event_class: Label | None = Field(default=None, alias="class", description="May be left out where there is one.")
    stage: Label | None = Field(default=None, description="The class's main stage, if left out.")
    entrants: Count | None = Field(default=None, description="Where more took part than are known. A team is one.")
    reason: Reason | None = None


class NewPlacings(WhichStage):
    """The places and prizes of one stage."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"placings": [{"place": 1, "player": "Bjørn Ås", "prize": "500 kr"}]}]}
    )

    placings: list[NewPlacing] = Field(
        max_length=MAX_PLACES, description="An empty list goes back to the derived places."
    )


class PlacesOptions(WhichStage, players.SheetOptions):
    """The options for a sheet of places. The class and the stage are for rows that name none."""


@dataclass(frozen=True, slots=True)
class ImportedPlacings(EventResults):
    """The event's results after a sheet of places, with the warnings and the players who were added."""

    warnings: list[JsonFault]
    stages: Annotated[list[Any], Field(exclude=True)]
    """Each `EnteredStage` of the sheet, for its preview."""
    new_players: list[str] = field(default_factory=list)
    dry_run: bool = False
    questions: JsonQuestions = field(default_factory=list)


class _PlaceRow(NamedTuple):
    """A numbered row of a prize list, with its player or why it has none."""

    number: int
    place: int
    player: KnownPlayer | Fault
    team: str | None
    prize: str | None


def entered_stage_for(draw: Draw, event_class: str | None, stage: str | None) -> EnteredStage:
    """Return what is entered for the stage that these labels mean, or an empty entry with the labels to store it under.

    Without a label, it is the class's main stage. Of a stage that joins several labels, the playoff's is taken.
    """
    class_name = draw.class_meant(event_class)
    played = draw.stage_named(class_name, stage)
    if played is None:
        return EnteredStage(class_name, stage, None)
    if played.entered:
        return played.entered
    label = max(played.labels, key=lambda label: (is_playoff(label), says_main(label)))
    return EnteredStage(class_name, label, None)


# One stage


def enter_places(tx: Writing, event_id: int, new: NewPlacings) -> None:
    """Replace the entered places and prizes of one stage, and log it. An empty list goes back to the derived places.

    All faulty rows are refused at once. The actor must be able to enter the event's places.
    """
    draw = draw_of(tx, events.get_for_placing(tx, tx.actor, event_id).id)
    target = entered_stage_for(draw, new.event_class, new.stage)
    roster = Roster.for_references(tx, [placing.player for placing in new.placings if placing.player is not None])
    rows = []
    prizes = []
    empty_rows = []
    for number, placing in enumerate(new.placings, start=1):
        if placing.player is not None:
            rows.append(_PlaceRow(number, placing.place, roster.find(placing.player), placing.team, placing.prize))
        elif placing.prize:
            prizes.append(Prize(placing.place, placing.prize))
        else:
            empty_rows.append(fault("required", "This must be filled in.", field="player").at(row=number))
    refuse_errors([*_check_rows(rows, new.entrants), *empty_rows])
    if new.entrants and not rows:
        _refuse_too_few_entrants(draw, draw.class_meant(new.event_class), target.stage, new.entrants)
    entered = target._replace(entrants=new.entrants, places=_entered_places(rows), prizes=prizes)
    _store_stages(tx, draw, [entered], new.reason)


def _refuse_too_few_entrants(draw: Draw, class_name: str | None, stage: str | None, entrants: int) -> None:
    """Refuse a number of entrants that is lower than the number of players in the stage's matches."""
    played = draw.stage_named(class_name, stage)
    if played is None:
        return
    count = len(played.verdict.standing)
    if count > entrants:
        raise InvalidError(
            fault("too_few_entrants", "The matches have {count} players.", field="entrants", count=count)
        )


# A sheet


def enter_places_from_sheet(tx: Writing, event_id: int, file: PlacesFile, options: PlacesOptions) -> ImportedPlacings:
    """Replace the entered places of each stage that a sheet names, log it, and return the event's new results.

    Its names raise the questions that they would in any sheet, and may be added as players. A dry run stores nothing.
    """
    with tx.trial_if(options.dry_run) as attempt:
        return _enter_sheet(attempt, event_id, file, options)


def _enter_sheet(tx: Writing, event_id: int, file: PlacesFile, options: PlacesOptions) -> ImportedPlacings:
    """Check and store a sheet's places, whether or not it is a dry run, and return the event's new results."""
    event = events.get(tx, events.get_for_placing(tx, tx.actor, event_id).id)
    written = _rows_for_event(tx, event, file.places)
    warnings = list(file.warnings)
    left_out = len(file.places) - len(written)
    if left_out:
        warnings.append(warning("other_events", "Left out: {count:row|rows} of other events.", count=left_out))
    listed = players.find_or_add_players(tx, [(row.row, row.who) for row in written], options, file.faults)
    warnings += listed.warnings
    draw = draw_of(tx, event.id)
    stages = _stages_in_sheet(draw, written, listed.found, options)
    _store_stages(tx, draw, [_with_one_kind_of_prizes(stage) for stage in stages], options.reason)
    results = read_results(tx, tx.actor, event.id)
    return ImportedPlacings(
        event=results.event,
        classes=results.classes,
        findings=results.findings,
        warnings=warnings,
        stages=stages,
        new_players=listed.new,
        dry_run=options.dry_run,
        questions=tx.questions,
    )


def _rows_for_event(tx: Reading, event: events.Event, rows: Sequence[WrittenPlace]) -> list[WrittenPlace]:
    """Return the rows that name this event, by any of its names, or no event. Refuse a sheet with only other rows."""
    if not rows:
        return []
    name_keys = {label_key(event.name), *events.former_names(tx).get(event.id, ())}
    own = [row for row in rows if label_key(row.event or event.name) in name_keys]
    if own:
        return own
    other = fault("other_events", "No row of the sheet is for {name}. Check its column of events.", name=event.name)
    raise InvalidError(other)


def _stages_in_sheet(
    draw: Draw, written: Sequence[WrittenPlace], found: Mapping[WrittenPlayer, KnownPlayer], options: PlacesOptions
) -> list[EnteredStage]:
    """Return each stage that the rows name, with its places from the sheet. Refuse all faulty rows at once.

    A row whose player is not in `found` has been left out.
    """
    stages_by_labels: dict[tuple[str | None, str | None], EnteredStage] = {}
    rows_by_stage: dict[_StageKey, list[_PlaceRow]] = defaultdict(list)
    for row in written:
        if row.who not in found:
            continue
        labels = (row.event_class or options.event_class, row.stage or options.stage)
        if labels not in stages_by_labels:
            stages_by_labels[labels] = entered_stage_for(draw, *labels)
        key = _stage_key(stages_by_labels[labels])
        rows_by_stage[key].append(_PlaceRow(row.row, row.place, found[row.who], row.team, row.prize))
    if options.entrants and len(rows_by_stage) > 1:
        several = fault("invalid_value", "The sheet has several stages. Give each one's entrants afterwards.")
        raise InvalidError(several.at(field="entrants"))

    targets = {_stage_key(stage): stage for stage in stages_by_labels.values()}
    stages = []
    faults: list[Fault] = []
    for key, rows in rows_by_stage.items():
        entrants = options.entrants or targets[key].entrants
        faults += _check_rows(rows, entrants)
        stages.append(targets[key]._replace(entrants=entrants, places=_entered_places(rows)))
    refuse_errors(sorted(faults, key=lambda row_fault: row_fault.row or 0))
    return stages


def _with_one_kind_of_prizes(stage: EnteredStage) -> EnteredStage:
    """Return the stage without its earlier prizes for places, if any of its players has a prize of their own."""
    if any(place.prize for place in stage.places):
        return stage._replace(prizes=())
    return stage


# Checking rows


def _check_rows(rows: Sequence[_PlaceRow], entrants: int | None) -> Iterator[Fault]:
    """Yield the faults in one stage's rows.

    They are an unknown or repeated player, a team with two places, and a row for which `entrants` leaves no room.
    """
    first_rows: dict[int, int] = {}
    first_of_teams: dict[str, _PlaceRow] = {}
    counted: set[str | int] = set()
    for row in rows:
        if isinstance(row.player, Fault):
            yield row.player.at(row=row.number, field="player")
        elif row.player.id in first_rows:
            first_row = first_rows[row.player.id]
            twice = fault("placed_twice", "{name} is placed in row {first} too.", name=row.player.name, first=first_row)
            yield twice.at(row=row.number, field="player")
            continue
        else:
            first_rows[row.player.id] = row.number
        if row.team:
            mate = first_of_teams.setdefault(caseless_key(row.team), row)
            if mate.place != row.place:
                split = fault(
                    "team_split", "{team} has another place in row {first}.", team=row.team, first=mate.number
                )
                yield split.at(row=row.number, field="place")
        counted.add(caseless_key(row.team) or row.number)  # A team is one entrant.
        if entrants and max(row.place, len(counted)) > entrants:
            no_room = fault(
                "too_few_entrants", "There is no room for this row among {count:entrant|entrants}.", count=entrants
            )
            yield no_room.at(row=row.number, field="entrants")


def _entered_places(rows: Sequence[_PlaceRow]) -> list[EnteredPlace]:
    """Return an entered place for each row that has a player."""
    return [
        EnteredPlace(row.place, row.player.id, row.player.name, row.team, row.prize)
        for row in rows
        if isinstance(row.player, KnownPlayer)
    ]


# Storing


def free_repeated_places(tx: Writing, event_ids: Collection[int], reason: str | None, *, only_tie_breaks: bool) -> None:
    """Drop the events' stored places that only repeat what the matches give, and log it. No place or prize changes.

    Such places were entered before their matches, or beside a tie-break before release 3.0.0. With `only_tie_breaks`,
    a stage in which every place agrees with the matches is left as it is.
    """
    if not event_ids:
        return
    for event_id, stored in entered_stages(tx, list(event_ids)).items():
        draw = draw_of(tx, event_id)
        stages = {_stage_key(stage): stage for stage in stored.values()}.values()
        chosen = [stage for stage in stages if not only_tie_breaks or _without_derived_places(draw, stage).places]
        _store_stages(tx, draw, chosen, reason)


def _store_stages(tx: Writing, draw: Draw, stages: Sequence[EnteredStage], reason: str | None) -> None:
    """Replace what is entered for each of these stages, and log it. A stage that would not change is left alone."""
    event_id = draw.event.id
    stored_by_id = entered_stages(tx, [event_id])[event_id]
    stored_ids = {_stage_key(stage): stage_id for stage_id, stage in stored_by_id.items()}
    for stage in stages:
        new = _without_derived_places(draw, stage)
        old_id = stored_ids.get(_stage_key(new))
        old = EnteredStage(new.event_class, new.stage, None) if old_id is None else stored_by_id[old_id]
        old_state = _audit_state(old)
        new_state = _audit_state(new)
        if old_state == new_state:
            continue
        if old_id is not None:
            tx.db.execute(tables.entered_places.delete().where(tables.entered_places.c.stage_id == old_id))
            tx.db.execute(tables.entered_stages.delete().where(tables.entered_stages.c.id == old_id))
        _insert_stage(tx, event_id, new)
        before = {"entrants": old_state["entrants"], "placings": old_state["placings"]}
        audit.note(tx, Action.ENTER_PLACES, "event", event_id, reason=reason, before=before, after=new_state)


def _insert_stage(tx: Writing, event_id: int, stage: EnteredStage) -> None:
    """Insert an entered stage with its places and prizes. One with none, and no number of entrants, gets no row."""
    rows = _stored_rows(stage)
    if not rows and not stage.entrants:
        return
    stage_id = tx.insert(
        tables.entered_stages,
        event_id=event_id,
        event_class=stage.event_class,
        stage=stage.stage,
        entrants=stage.entrants,
    )
    if rows:
        columns = ("stage_id", "place", "player_id", "team", "prize")
        bulk.insert(tx.db, tables.entered_places, columns, [(stage_id, *row) for row in rows])


def _without_derived_places(draw: Draw, new: EnteredStage) -> EnteredStage:
    """Return the stage without the places that only repeat what the matches give.

    Those players' prizes then become prizes for their places. The places of teams are always kept.
    """
    if not new.places or any(place.team for place in new.places):
        return new
    event_class = draw.class_named(new.event_class)
    if event_class is None and not new.event_class:
        event_class = draw.only_class
    stage = event_class.stage_named(new.stage) if event_class else None
    if event_class is None or stage is None:
        return new

    listed = {placing.player_id: placing for placing in event_class.placings_in(stage)}
    in_stage = stage.players
    derived = {player_id: placing.place for player_id, placing in listed.items() if player_id not in in_stage}
    derived |= stage.verdict.places
    fixed = _places_to_fix({place.player_id: place.place for place in new.places}, derived, stage)
    kept = [place for place in new.places if place.player_id in fixed]
    following = [place for place in new.places if place.player_id not in fixed]
    resulting = derived | lay_over(fixed, stage.verdict.places)
    prizes = [*new.prizes, *_prizes_for_places(following, resulting, listed)]
    return new._replace(places=kept, prizes=sorted(prizes, key=lambda prize: prize.place))


def _places_to_fix(entered: Places, derived: Mapping[int, int | None], stage: Stage) -> Places:
    """Return those of the entered places that must be stored for every player to get the place that was entered.

    While the stage is not played out, its derived places are no firm ground, so it is all of them or none.
    """
    differing = {player_id for player_id, place in entered.items() if derived.get(player_id) != place}
    winners = stage.verdict.winners
    if not winners <= entered.keys():  # To name only some of those who share first place breaks their tie.
        differing |= winners & entered.keys()
    if differing and not stage.verdict.is_finished:
        return entered
    outside_the_stage = entered.keys() - stage.verdict.places.keys()
    if differing & outside_the_stage:  # Each that is stored moves the others who went out before the stage.
        differing |= outside_the_stage
    while True:
        fixed = {player_id: entered[player_id] for player_id in differing}
        resulting = entered | lay_over(fixed, stage.verdict.places)
        displaced = {player_id for player_id, place in entered.items() if resulting[player_id] != place}
        if not displaced:
            return fixed
        differing |= displaced


def _prizes_for_places(
    places: Sequence[EnteredPlace], derived: Mapping[int, int | None], listed: Mapping[int, Placing]
) -> Iterator[Prize]:
    """Yield the entered players' prizes as prizes for their places. `derived` and `listed` are by player id.

    Where those who share a place have different prizes, each of them gets one, or an empty one, in order of name.
    """
    prizes_by_player = {place.player_id: place.prize for place in places}
    in_name_order = sorted(
        derived.keys() & listed.keys(), key=lambda player_id: (norwegian_order(listed[player_id].name), player_id)
    )
    sharing = defaultdict(list)
    for player_id in in_name_order:
        sharing[derived[player_id]].append(player_id)
    for place in sorted({entered.place for entered in places if entered.prize}):
        different = {prizes_by_player[player_id] for player_id in sharing[place] if player_id in prizes_by_player}
        if len(different) == 1:
            yield Prize(place, different.pop())
        else:
            for player_id in sharing[place]:
                yield Prize(place, prizes_by_player.get(player_id))


def _stage_key(stage: EnteredStage) -> _StageKey:
    """Return a value that is equal for all spellings of one class and stage."""
    return class_key(stage.event_class), caseless_key(stage.stage)


def _stored_rows(stage: EnteredStage) -> list[tuple[int, int | None, str | None, str | None]]:
    """Return the place, player id, team and prize of each of a stage's rows: the places first, and then the prizes."""
    places = [(place.place, place.player_id, place.team, place.prize) for place in stage.places]
    prizes = [(prize.place, None, None, prize.prize) for prize in stage.prizes]
    return [*places, *prizes]


def _audit_state(stage: EnteredStage) -> dict[str, Any]:
    """Return an entered stage as the audit log keeps it."""
    placings = [
        {"place": place, "player": player_id, "team": team, "prize": prize}
        for place, player_id, team, prize in _stored_rows(stage)
    ]
    return {"class": stage.event_class, "stage": stage.stage, "entrants": stage.entrants, "placings": placings}
