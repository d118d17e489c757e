"""What a host declares about a class: how its stages are played, who has entered, and its title.

Each change replaces all that the class had of that kind, and is logged only if it differs. The last part of the module
keeps the declarations right when two events are merged.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, StrictBool
from sqlalchemy import Table, select

from app.db import tables
from app.faults import ConflictError, Fault, InvalidError, fault, refuse_errors
from app.formats.sheets.places import MAX_PLACES, EntrantsFile
from app.services import events, players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Input, Label, Length, Whole, one_of
from app.services.players import KnownPlayer, PlayerReference, Roster, SheetOptions
from app.services.tournaments import pairings
from app.services.tournaments.declarations import entered_stages, replace_rows
from app.services.tournaments.draws import Draw, draw_of, draw_to_change
from app.services.tournaments.outcomes import outcomes_of
from app.services.tournaments.withdrawals import store_withdrawals
from app.tournament.classes import EventClass
from app.tournament.declarations import DeclaredStage, EnteredStage
from app.tournament.labels import StageKind, caseless_key, class_key
from app.tournament.stage_forms.verdict import StageForm

# Stages

MOST_STAGES = 200
StageCount = Annotated[Whole, Field(ge=1, le=64)]
"""A stage's number of rounds, or of players who go on."""


class NewStage(Input):
    """How one stage is played."""

    stage: Label | None = Field(default=None, description="Null is the matches without one, or else the main stage.")
    kind: Annotated[StageKind, one_of(StageKind)] | None = Field(default=None, description="By default, by the label.")
    form: Annotated[StageForm, one_of(StageForm)] | None = Field(
        default=None, description="By default, by the matches."
    )
    finished: StrictBool = Field(default=False, description="The last round is played, though the event is not over.")
    length: Length | None = Field(default=None, description="Of the matches that are drawn. By default, 7.")
    final_length: Length | None = Field(default=None, description="By default, that of the other matches.")
    rounds: StageCount | None = Field(default=None, description="How many a Swiss has. It makes a table a Swiss.")
    advance: StageCount | None = Field(
        default=None, description="How many go on to the playoff. By default, 2 from a group and otherwise 4."
    )
    seeded: StrictBool = Field(default=False, description="Draw a knockout or the groups by rating, and not by lot.")
    single_final: StrictBool = Field(
        default=False, description="In an elimination, one match between the last two decides."
    )


class NewStages(Input):
    """How a class is played."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"stages": [{"form": "double_elimination"}]}]})

    event_class: Label | None = Field(
        default=None, alias="class", description="Left out, it is each class that has none of its own."
    )
    stages: list[NewStage] = Field(max_length=MOST_STAGES, description="These replace all that the class had.")


def declare_stages(tx: Writing, event_id: int, new: NewStages) -> None:
    """Replace the declared stages of a class, and log it. Without a class, they hold for each class that has none.

    A stage that is listed twice is refused, and so is an actor who may not change the event.
    """
    draw = draw_to_change(tx, tx.actor, event_id)
    class_name = None
    if new.event_class or draw.only_class:
        class_name = draw.class_meant(new.event_class)
    first_labels = _first_labels_of_joined_stages(draw.class_named(class_name))
    listed = [
        stage.model_dump() | {"stage": first_labels.get(caseless_key(stage.stage), stage.stage)} for stage in new.stages
    ]
    refuse_errors(_check_stages_differ([stage["stage"] for stage in listed]))

    stages = [stage for stage in listed if any(stage.values())]  # One that says nothing is not stored.
    before = [
        {name: getattr(stage, name) for name in NewStage.model_fields}
        for stage in declared_stages_for(draw, class_name)
    ]
    if stages != before:
        replace_rows(tx, tables.declared_stages, draw.event.id, draw.stored_class_names(class_name), stages)
        after = {"class": class_name, "stages": stages}
        audit.note(tx, Action.DECLARE_STAGES, "event", draw.event.id, before={"stages": before}, after=after)
        pairings.follow_stages(tx, draw)


def declared_stages_for(draw: Draw, event_class: str | None) -> Sequence[DeclaredStage]:
    """Return the stages that are declared for a class. With no name among several classes, those declared for all."""
    found = draw.class_named(event_class)
    if found is None and event_class is None and draw.classes:
        found = draw.classes[0]
    if found is None:
        return ()
    if event_class or draw.only_class:
        return found.declarations.declared
    return [stage for stage in found.declarations.declared if stage.event_class is None]


def _first_labels_of_joined_stages(event_class: EventClass | None) -> dict[str, str | None]:
    """Return the first label of each stage that joins several labels, by the key of the stage's joined name."""
    if event_class is None:
        return {}
    joined = [stage for stage in event_class.stages if len(stage.labels) > 1 and all(stage.labels)]
    return {caseless_key(stage.name): stage.labels[0] for stage in joined}


def _check_stages_differ(labels: Sequence[str | None]) -> Iterator[Fault]:
    """Yield a fault for each stage that is already listed in an earlier row."""
    seen = set()
    for row, label in enumerate(labels, start=1):
        if caseless_key(label) in seen:
            twice = fault("stage_twice", "The stage “{name}” is listed twice.", field="stage", name=label or "")
            yield twice.at(row=row)
        seen.add(caseless_key(label))


# Entrants

_EntrantRows = Sequence[tuple[int, KnownPlayer | Fault]]
"""Each row's number, with its player or why it has none."""


class NewEntrants(Input):
    """The players who have entered a class."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"players": ["Bjørn Ås"]}]})

    event_class: Label | None = Field(default=None, alias="class", description="May be left out where there is one.")
    players: list[PlayerReference] = Field(max_length=MAX_PLACES, description="These replace the list.")


def list_entrants(tx: Writing, event_id: int, new: NewEntrants) -> str | None:
    """Replace a class's list of entrants with known players, log it, and return the name of the class.

    An unknown or repeated player is refused, and so is an actor who may not change the event.
    """
    draw = draw_to_change(tx, tx.actor, event_id)
    roster = Roster.for_references(tx, new.players)
    class_name = draw.class_meant(new.event_class)
    rows = [(row, roster.find(reference)) for row, reference in enumerate(new.players, start=1)]
    _store_entrants(tx, draw, class_name, rows)
    return class_name


def list_typed_entrants(
    tx: Writing, event_id: int, event_class: str | None, typed: EntrantsFile, options: SheetOptions
) -> list[Fault]:
    """Replace a class's list of entrants with the names in a typed list, log it, and return the warnings.

    A name raises the questions that it would in any sheet, and may be added as a new player.
    """
    draw = draw_to_change(tx, tx.actor, event_id)
    listed = players.find_or_add_players(tx, typed.rows, options, typed.faults)
    rows = [(row, listed.found[who]) for row, who in typed.rows if who in listed.found]
    _store_entrants(tx, draw, draw.class_meant(event_class), rows)
    return listed.warnings


def entrant_ids(draw: Draw, event_class: str | None) -> list[int]:
    """Return the ids of the players on a class's list of entrants, in order and each once."""
    found = draw.class_named(event_class)
    if found is None:
        return []
    return list(dict.fromkeys(entrant.player_id for entrant in found.declarations.entrants))


def add_late_entrants(tx: Writing, draw: Draw, class_name: str | None, player_ids: Sequence[int]) -> None:
    """Put players last on a class's list of entrants, and log it. The caller checks that the actor may."""
    all_ids = list(dict.fromkeys([*entrant_ids(draw, class_name), *player_ids]))
    roster = Roster.for_references(tx, all_ids)
    _store_entrants(tx, draw, class_name, [(row, roster.find(each)) for row, each in enumerate(all_ids, start=1)])


def _store_entrants(tx: Writing, draw: Draw, class_name: str | None, rows: _EntrantRows) -> None:
    """Replace a class's entrants and log it, unless they are as before. Refuse any faulty or repeated row.

    A player who is taken off the list has no longer withdrawn.
    """
    refuse_errors(_check_entrants(rows))
    before = entrant_ids(draw, class_name)
    player_ids = [player.id for _, player in rows if isinstance(player, KnownPlayer)]
    if player_ids != before:
        new_rows = [{"player_id": player_id} for player_id in player_ids]
        replace_rows(tx, tables.entrants, draw.event.id, draw.stored_class_names(class_name), new_rows)
        after = {"class": class_name, "player_ids": player_ids}
        audit.note(tx, Action.LIST_ENTRANTS, "event", draw.event.id, before={"player_ids": before}, after=after)
        if event_class := draw.class_named(class_name):
            taken_off = set(before) - set(player_ids)
            withdrawn = [withdrawal.player_id for withdrawal in event_class.declarations.withdrawals]
            store_withdrawals(tx, draw, event_class, [each for each in withdrawn if each not in taken_off])
        pairings.follow_entrants(tx, draw, class_name)


def _check_entrants(rows: _EntrantRows) -> Iterator[Fault]:
    """Yield a fault for each row that means no player, or a player who stands in an earlier row."""
    first_rows: dict[int, int] = {}
    for row, player in rows:
        if isinstance(player, Fault):
            yield player.at(row=row, field="players")
            continue
        first_row = first_rows.setdefault(player.id, row)
        if first_row != row:
            twice = fault("entrant_twice", "{name} is also in row {first}.", name=player.name, first=first_row)
            yield twice.at(row=row, field="players")


# Titles

Symbol = Literal["★", "☆", "♛", "♚", "◆", "●", "▲", "■", "♠", "♣", "♥"]
"""The marks that a title may have. The printed list's fonts have these."""


class NewTitle(Input):
    """The title that a class's winner gets, and its mark on the lists."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"title": "Norgesmester", "symbol": "★"}]})

    event_class: Label | None = Field(default=None, alias="class", description="May be left out where there is one.")
    title: Label | None = Field(default=None, description="Null takes the title away.")
    symbol: Annotated[Symbol, one_of(Symbol)] = "★"


def set_title(tx: Writing, event_id: int, new: NewTitle) -> None:
    """Give a class a title, such as Norgesmester, or take it away, and log it.

    A symbol that stands for another title is refused, and so is an actor who may not give titles.
    """
    tx.actor.authorise(Permission.GIVE_TITLES)
    draw = draw_of(tx, event_id)
    class_name = draw.class_meant(new.event_class)
    stored_names = draw.stored_class_names(class_name)
    _refuse_a_taken_symbol(tx, draw.event.id, stored_names, new)

    event_class = draw.class_named(class_name)
    before = {}
    if event_class and event_class.title:
        before = {"title": event_class.title.title, "symbol": event_class.title.symbol}
    title = {}
    if new.title:
        title = {"title": new.title, "symbol": new.symbol}
    if title != before:
        replace_rows(tx, tables.titles, draw.event.id, stored_names, [title] if title else [])
        after = {"class": class_name, "title": None} | title
        audit.note(tx, Action.SET_TITLE, "event", draw.event.id, before=before, after=after)


def title_holders(tx: Reading, day: date) -> dict[int, tuple[str, str]]:
    """Return the symbols and the titles of each champion who reigns on `day`, each joined in one text, by player id.

    A title passes on when a later event with it has a winner.
    """
    has_title = tables.events.c.id.in_(select(tables.titles.c.event_id))
    newest_first = events.find_all(tx, has_title, tables.events.c.starts_on <= day)
    latest_event_ids: dict[tuple[str, str], int] = {}
    symbols = defaultdict(list)
    titles = defaultdict(list)
    for outcome in outcomes_of(tx, newest_first, tables.appearances.c.symbol.is_not(None), as_of=day):
        for winner in sorted(appearance for appearance in outcome.appearances if appearance.symbol):
            symbol = winner.symbol or ""
            latest_event_id = latest_event_ids.setdefault((caseless_key(winner.honour), symbol), outcome.event.id)
            if latest_event_id == outcome.event.id:
                symbols[winner.player_id].append(symbol)
                titles[winner.player_id].append(winner.honour or "")
    return {player_id: ("".join(symbols[player_id]), " · ".join(titles[player_id])) for player_id in symbols}


def _refuse_a_taken_symbol(tx: Reading, event_id: int, class_names: list[str | None], new: NewTitle) -> None:
    """Refuse a title whose symbol stands for another title in any other class, of this event or another."""
    if not new.title:
        return
    own_classes = {(event_id, class_key(name)) for name in class_names}
    same_symbol = select(tables.titles.c.event_id, tables.titles.c.event_class, tables.titles.c.title).where(
        tables.titles.c.symbol == new.symbol
    )
    for other_event_id, class_name, title in tx.db.execute(same_symbol):
        if (
            caseless_key(title) != caseless_key(new.title)
            and (other_event_id, class_key(class_name)) not in own_classes
        ):
            taken = fault("symbol_taken", "This symbol stands for {title}. Choose another.", title=title)
            raise InvalidError(taken.at(field="symbol"))


# Before two events are merged

_PLACES_WITHOUT_A_CLASS = fault(
    "placings_conflict", "One has several classes, and the other has places without a class. Give those a class first."
)


def align_for_merge(tx: Writing, stays_id: int, goes_id: int) -> None:
    """Change two events' declarations so that they mean the same classes and stages, before the events are merged.

    An event with only a prize list takes the labels of the other. Where both give a class a title, or declare a stage,
    the declaration of the event that goes is deleted.
    """
    stays = draw_of(tx, stays_id)
    goes = draw_of(tx, goes_id)
    if stays.has_results and not _has_matches(goes):
        _relabel_entered_places(tx, goes, stays)
    elif goes.has_results and not _has_matches(stays):
        _relabel_entered_places(tx, stays, goes)
    _delete_overruled(tx, tables.titles, ["event_class"], stays_id, goes_id)
    _delete_overruled(tx, tables.declared_stages, ["event_class", "stage"], stays_id, goes_id)


def _has_matches(draw: Draw) -> bool:
    """Return whether the event has any match that is not voided."""
    return any(stage.bouts for stage in draw.all_stages)


def _relabel_entered_places(tx: Writing, prize_list: Draw, other: Draw) -> None:
    """Store the entered stages of `prize_list` under the class and the stage of `other` that each of them means."""
    event_id = prize_list.event.id
    for stage_id, entered in entered_stages(tx, [event_id])[event_id].items():
        event_class = _corresponding_class(entered, prize_list, other)
        if event_class is None:
            continue
        stage = event_class.stage_named(entered.stage)
        if stage and stage.entered:
            tx.update(tables.entered_stages, stage_id, event_class=stage.entered.event_class, stage=stage.entered.stage)
        else:
            tx.update(tables.entered_stages, stage_id, event_class=event_class.name, stage=entered.stage)


def _corresponding_class(entered: EnteredStage, prize_list: Draw, other: Draw) -> EventClass | None:
    """Return the class of `other` that an entered stage of `prize_list` belongs to, or None if it is one of its own.

    Two only classes are one if either has no name, unless the places are those of teams. Places without a class are
    refused where `other` has several.
    """
    if same_name := other.class_named(entered.event_class):
        return same_name
    if not prize_list.only_class or any(place.team for place in entered.places):
        return None
    if entered.event_class is None and len(other.classes) > 1:
        raise ConflictError(_PLACES_WITHOUT_A_CLASS)
    if other.only_class and None in (entered.event_class, other.only_class.name):
        return other.only_class
    return None


def _delete_overruled(tx: Writing, table: Table[Any], label_columns: list[str], stays_id: int, goes_id: int) -> None:
    """Delete those rows of the event that goes whose labels equal those of a row of the event that stays.

    The first of the `label_columns` is the class.
    """

    def label_keys(event_id: int) -> dict[int, tuple[str, ...]]:
        """Return the keys of the labels in each of an event's rows, by row id."""
        query = select(table.c.id, *(table.c[name] for name in label_columns)).where(table.c.event_id == event_id)
        return {row_id: (class_key(name), *map(caseless_key, labels)) for row_id, name, *labels in tx.db.execute(query)}

    taken = set(label_keys(stays_id).values())
    overruled_ids = [row_id for row_id, keys in label_keys(goes_id).items() if keys in taken]
    tx.db.execute(table.delete().where(table.c.id.in_(overruled_ids)))
