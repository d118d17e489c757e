"""A class's list of entrants."""

from collections.abc import Iterator, Sequence

from pydantic import ConfigDict, Field

from app.db import tables
from app.faults import Fault, fault, refuse_errors
from app.formats.sheets.entrants import EntrantsFile
from app.formats.sheets.places import MAX_PLACES
from app.services import events, players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Writing
from app.services.core.fields import Input, Label
from app.services.players import KnownPlayer, PlayerReference, Roster, SheetOptions
from app.services.tournaments.draws import Draw, draw_of
from app.services.tournaments.said import replace_rows

_Rows = Sequence[tuple[int, KnownPlayer | Fault]]


class NewEntrants(Input):
    model_config = ConfigDict(json_schema_extra={"examples": [{"players": ["Bjørn Ås"]}]})

    event_class: Label | None = Field(default=None, alias="class", description="May be left out where there is one.")
    players: list[PlayerReference] = Field(max_length=MAX_PLACES, description="These replace the list.")


def listed_for(draw: Draw, event_class: str | None) -> list[int]:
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
    before, ids = listed_for(draw, name), [each.id for _, each in rows if isinstance(each, KnownPlayer)]
    if ids != before:
        replace_rows(tx, tables.entrants, draw.event.id, draw.spellings(name), ({"player_id": each} for each in ids))
        after = {"class": name, "player_ids": ids}
        audit.note(tx, Action.LIST_ENTRANTS, "event", draw.event.id, before={"player_ids": before}, after=after)


def list_entrants(tx: Writing, event_id: int, new: NewEntrants) -> str | None:
    """Returns the class."""
    draw, roster = draw_of(tx, events.own_event(tx, tx.actor, event_id).id), Roster.fitting_all(tx, new.players)
    _store(tx, draw, name := draw.class_meant(new.event_class), list(enumerate(map(roster.find, new.players), 1)))
    return name


def list_typed_entrants(
    tx: Writing, event_id: int, event_class: str | None, typed: EntrantsFile, options: SheetOptions
) -> list[Fault]:
    """A name raises the questions that it would in any sheet. Returns the warnings."""
    draw = draw_of(tx, events.own_event(tx, tx.actor, event_id).id)
    listed = players.meant_or_added(tx, typed.rows, options, typed.faults)
    rows = [(row, listed.found[who]) for row, who in typed.rows if who in listed.found]
    _store(tx, draw, draw.class_meant(event_class), rows)
    return listed.warnings
