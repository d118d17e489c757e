"""Places that an organiser enters, one stage at a time or from a sheet."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, ConfigDict, Field

from app.db import bulk
from app.db import tables as t
from app.faults import Fault, InvalidError, fault, refuse_errors, warning
from app.formats.findings import JsonFault, JsonQuestions
from app.formats.sheets.places import MAX_PLACES, PlacesFile, WrittenPlace
from app.names import label_key
from app.services import events, players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Input, Label, Reason, not_a_flag
from app.services.core.versions import version_of
from app.services.players import KnownPlayer, PlayerReference, Roster
from app.services.tournaments.draws import draw_of, entered_stages
from app.services.tournaments.results import EventResults, results
from app.tournament.classes import EnteredPlace, EnteredStage, Stage
from app.tournament.labels import key_of

Count = Annotated[int, Field(ge=1, le=100_000), BeforeValidator(not_a_flag)]


class NewPlacing(Input):
    place: Count
    player: PlayerReference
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


class _Stages:
    """An event's stages as they are stored, read once for any number of questions."""

    def __init__(self, tx: Reading, event_id: int) -> None:
        self.event_id = event_id
        self._classes = {key_of(each.name): each for each in draw_of(tx, event_id).classes}
        self._played = {(key, key_of(x.name)): x for key, each in self._classes.items() for x in each.stages}
        self.entered = {_key(each): (n, each) for n, each in entered_stages(tx, [event_id])[event_id].items()}

    def played(self, event_class: str | None, stage: str | None) -> Stage | None:
        """Without a name, the class's main stage."""
        if stage is None:
            return known.main if (known := self._classes.get(key_of(event_class))) else None
        return self._played.get((key_of(event_class), key_of(stage)))

    def meant(self, event_class: str | None, stage: str | None) -> EnteredStage:
        """The stage that these labels mean, with what is entered for it."""
        if event_class is None and len(self._classes) == 1:
            event_class = next(iter(self._classes.values())).name
        if played := self.played(event_class, stage):
            stage = played.entered.stage if played.entered else played.name
        blank = EnteredStage(event_class, stage, None, [])
        return self.entered.get(_key(blank), (0, blank))[1]


def entered_for(tx: Reading, event_id: int, event_class: str | None, stage: str | None) -> tuple[EnteredStage, int]:
    """What is entered for a stage, and its version."""
    entered = _Stages(tx, events.get(tx, event_id).id).meant(event_class, stage)
    return entered, version_of(_state(entered))


def enter(tx: Writing, event_id: int, new: NewPlacings) -> None:
    stored = _Stages(tx, events.own_event(tx, tx.actor, event_id).id)
    meant = stored.meant(new.event_class, new.stage)
    roster = Roster.fitting_all(tx, [each.player for each in new.placings])
    rows = [
        _Row(n, each.place, roster.find(each.player), each.team, each.prize) for n, each in enumerate(new.placings, 1)
    ]
    refuse_errors(_check(rows, new.entrants))
    if new.entrants and not rows:
        played = stored.played(meant.event_class, meant.stage)
        if played and (count := len({player for bout in played.bouts for player in bout.pair})) > new.entrants:
            raise InvalidError(
                fault("too_few_entrants", "The matches have {count} players.", field="entrants", count=count)
            )
    _store(tx, stored, meant._replace(entrants=new.entrants, places=_places(rows)), new.reason)


def enter_sheet(tx: Writing, event_id: int, file: PlacesFile, options: PlacesOptions) -> ImportedPlacings:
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
    listed = players.meant_or_added(tx, [(each.row, each.who) for each in own], options, file.faults)
    stored = _Stages(tx, event.id)
    stages: dict[tuple[str, str], list[_Row]] = defaultdict(list)
    meant: dict[tuple[str | None, str | None], EnteredStage] = {}
    for each in (each for each in own if each.who in listed.found):
        labels = each.event_class or options.event_class, each.stage or options.stage
        if labels not in meant:
            meant[labels] = stored.meant(*labels)
        stages[_key(meant[labels])].append(_Row(each.row, each.place, listed.found[each.who], each.team, each.prize))
    if options.entrants and len(stages) > 1:
        one_stage = fault("invalid_value", "The sheet has several stages. Give each one's entrants afterwards.")
        raise InvalidError(one_stage.at(field="entrants"))
    targets = {_key(each): each._replace(entrants=options.entrants or each.entrants) for each in meant.values()}
    faults = [each for key, rows in stages.items() for each in _check(rows, targets[key].entrants)]
    refuse_errors(sorted(faults, key=lambda each: each.row or 0))
    entered = [targets[key]._replace(places=_places(rows)) for key, rows in stages.items()]
    for stage in entered:
        _store(tx, stored, stage, options.reason)
    now = results(tx, tx.actor, event.id)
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


def _state(stage: EnteredStage) -> dict[str, Any]:
    places = [{"place": x.place, "player": x.player_id, "team": x.team, "prize": x.prize} for x in stage.places]
    return {"class": stage.event_class, "stage": stage.stage, "entrants": stage.entrants, "placings": places}


def _store(tx: Writing, stored: _Stages, new: EnteredStage, reason: str | None) -> None:
    event_id, (stage_id, old) = (
        stored.event_id,
        stored.entered.get(_key(new), (0, new._replace(entrants=None, places=[]))),
    )
    if _state(old) == _state(new):
        return
    tx.db.execute(t.entered_places.delete().where(t.entered_places.c.stage_id == stage_id))
    tx.db.execute(t.entered_stages.delete().where(t.entered_stages.c.id == stage_id))
    if new.places or new.entrants:
        about = {"event_class": new.event_class, "stage": new.stage, "entrants": new.entrants}
        stage_id = tx.insert(t.entered_stages, event_id=event_id, **about)
    if new.places:
        rows = [(stage_id, each.place, each.player_id, each.team, each.prize) for each in new.places]
        bulk.insert(tx.db, t.entered_places, ("stage_id", "place", "player_id", "team", "prize"), rows)
    tx.outdate_places([event_id])
    before = {key: value for key, value in _state(old).items() if key in ("entrants", "placings")}
    audit.note(tx, Action.ENTER_PLACES, "event", event_id, reason=reason, before=before, after=_state(new))
