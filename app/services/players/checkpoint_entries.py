"""A checkpoint that an admin enters by hand, or takes back."""

from pydantic import ConfigDict, Field

from app.db import tables
from app.faults import ConflictError, NotFoundError, fault, refuse_errors
from app.services import ledger
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Label, Reason
from app.services.players import checkpoints, register
from app.services.players.checkpoints import Opening, PlayerCheckpoint


class NewCheckpoint(Opening):
    """A player's rating and match count at the end of a day, from an official list."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"date": "2024-12-31", "rating": 1650.5, "matches": 200, "reason": "As printed"}]
        }
    )

    last_played: Day | None = Field(default=None, description="If left out: the last match that we hold, or `date`.")
    source: Label | None = Field(default=None, description="Where the figures come from. Everyone sees it.")
    reason: Reason


def checkpoints_of(tx: Reading, player_id: int) -> list[PlayerCheckpoint]:
    """Newest first."""
    return checkpoints.checkpoints_where(tx, tables.checkpoints.c.player_id == register.get_row(tx, player_id).id)[::-1]


def _state(checkpoint: PlayerCheckpoint) -> audit.State:
    return {"checkpoint": checkpoint.figures.model_dump(mode="json"), "source": checkpoint.source}


def add_checkpoint(tx: Writing, player_id: int, new: NewCheckpoint) -> PlayerCheckpoint:
    tx.actor.authorise(Permission.SET_RATINGS)
    player = register.get_row(tx, player_id)
    refuse_errors(checkpoints.check_figures(new, tx.today))
    if player.removed:
        raise ConflictError(register.REMOVED)
    if any(each.date == new.date and not each.opening for each in checkpoints_of(tx, player.id)):
        taken = fault(
            "date_taken",
            "{name} already has a checkpoint on {day}. Take that back first.",
            name=player.name,
            day=new.date,
        )
        raise ConflictError(taken.at(field="date"))
    (then,) = ledger.states_before(tx, ledger.end_of(new.date), [player.id])
    whole = new.model_copy(update={"last_played": new.last_played or then.last_played})
    with ledger.accounting(tx, "checkpoint"):
        checkpoints.store_checkpoints(tx, [whole.as_checkpoint(player.id, is_opening=False)], new.source)
        added = max(checkpoints_of(tx, player.id), key=lambda each: each.id)
        audit.note(tx, Action.ADD_CHECKPOINT, "player", player.id, reason=new.reason, after=_state(added))
    return added


def take_back_checkpoint(tx: Writing, player_id: int, checkpoint_id: int, reason: str) -> PlayerCheckpoint:
    tx.actor.authorise(Permission.SET_RATINGS)
    if not (found := [each for each in checkpoints_of(tx, player_id) if each.id == checkpoint_id]):
        unknown = fault(
            "unknown_checkpoint",
            "This player has no checkpoint with id {id}. It may be taken back already.",
            id=checkpoint_id,
        )
        raise NotFoundError(unknown)
    with ledger.accounting(tx, "checkpoint"):
        checkpoints.delete_checkpoints(tx, tables.checkpoints.c.id == checkpoint_id)
        was = _state(found[0])
        audit.note(
            tx,
            Action.REMOVE_CHECKPOINT,
            "player",
            found[0].player_id,
            reason=reason,
            before=was,
            after=dict.fromkeys(was),
        )
    return found[0]
