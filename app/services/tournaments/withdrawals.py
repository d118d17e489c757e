"""Players who leave a class before they are put out of it. `app.tournament` places them, and no rating moves."""

from collections.abc import Sequence

from pydantic import ConfigDict, Field, StrictBool

from app.db import tables
from app.faults import NotFoundError, fault
from app.services import players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Writing
from app.services.core.fields import Input, Label
from app.services.tournaments import pairings
from app.services.tournaments.declarations import replace_rows
from app.services.tournaments.draws import Draw, draw_to_change
from app.tournament.classes import EventClass


class EntrantChange(Input):
    """Whether a player has withdrawn from a class."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"withdrawn": True}]})

    event_class: Label | None = Field(
        default=None, alias="class", description="May be left out where the player is in one."
    )
    withdrawn: StrictBool = Field(description="False takes a withdrawal back.")


def set_withdrawn(
    tx: Writing, event_id: int, player_id: int, *, is_withdrawn: bool, class_name: str | None = None
) -> None:
    """Mark a player as withdrawn from a class, or take that back, and log it unless it is so already.

    The player must be on the class's list or have played in it, and the actor must be able to change the event.
    """
    draw = draw_to_change(tx, tx.actor, event_id)
    player = players.get_row(tx, player_id)
    event_class = _class_with(draw, player.id, class_name)
    if event_class is None:
        raise NotFoundError(
            fault("not_an_entrant", "{name} is not on this class's list, and has not played in it.", name=player.name)
        )
    if is_withdrawn == (player.id in event_class.declarations.withdrawn):
        return
    others = [each.player_id for each in event_class.declarations.withdrawals if each.player_id != player.id]
    logged = {"class": event_class.name, "player_id": player.id}
    if is_withdrawn:
        store_withdrawals(tx, draw, event_class, [*others, player.id])
        audit.note(tx, Action.WITHDRAW_ENTRANT, "event", draw.event.id, after=logged)
    else:
        store_withdrawals(tx, draw, event_class, others)
        audit.note(tx, Action.REINSTATE_ENTRANT, "event", draw.event.id, after=logged)
    pairings.follow_withdrawal(tx, draw.event.id, event_class.name, player.id)


def store_withdrawals(tx: Writing, draw: Draw, event_class: EventClass, player_ids: Sequence[int]) -> None:
    """Replace a class's withdrawals with these, which are in the order in which they left. The caller logs it."""
    rows = [{"player_id": player_id} for player_id in dict.fromkeys(player_ids)]
    replace_rows(tx, tables.withdrawals, draw.event.id, draw.stored_class_names(event_class.name), rows)


def _class_with(draw: Draw, player_id: int, class_name: str | None) -> EventClass | None:
    """Return the class with this name, or with no name the player's only one. None if the player is not in it."""
    own_classes = [each for each in draw.classes if player_id in each.players | each.declarations.withdrawn]
    if class_name is None and len(own_classes) < 2:
        return next(iter(own_classes), None)
    named = draw.class_named(draw.class_meant(class_name))
    return next((event_class for event_class in own_classes if event_class is named), None)
