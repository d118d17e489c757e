"""Correcting a player, transferring them, and who may."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from pydantic import Field, StrictBool

from app.db import tables
from app.db.rows import PlayerRow
from app.faults import ConflictError, ForbiddenError, InvalidError, NotFoundError, fault, refuse_errors
from app.services import clubs, ledger
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Country, Day, Id, Input, Label, Name, Rating, Reason, parse
from app.services.core.versions import Versions, require_version
from app.services.players import logins, membership
from app.services.players.checkpoints import Opening, rerate, set_opening
from app.services.players.membership import NewFormerClub
from app.services.players.register import (
    REMOVED,
    NewPlayer,
    Player,
    check_aliases,
    check_club,
    facts_of,
    get,
    get_row,
    refuse_non_name,
    set_aliases,
    validated_columns,
)


class PlayerCorrection(Input):
    """Only the fields that are sent change; null clears one."""

    name: Name | None = None
    club_id: Id | None = None
    member_number: Label | None = None
    aliases: list[Name] | None = Field(default=None, max_length=50)
    opening: Opening | None = None
    other_member_numbers: list[Label] | None = Field(default=None, description="Leave one out to free it.")
    reason: Reason | None = None
    country: Country | None = None
    guest: StrictBool | None = Field(default=None, description="Alone, it holds for all time.")
    guest_since: Day | None = Field(default=None, description="The first day as a guest.")
    guest_until: Day | None = Field(default=None, description="The first day on which a guest is one no longer.")
    unlisted_since: Day | None = Field(default=None, description="From this day, the player is on no list.")
    own_start_rating: Rating | None = Field(default=None, description="Null for the regulation's. Only for an admin.")
    club_since: Day | None = Field(
        default=None, description="With `club_id`, a transfer on this day. `club_id` alone corrects the present club."
    )
    former_clubs: list[NewFormerClub] | None = Field(default=None, max_length=50, description="Only for an admin.")


def may_change(actor: Actor, row: PlayerRow) -> bool:
    """Control goes with the membership. A player without a club is corrected by the club that added them."""
    return actor.acts_for(row.club_id) if row.club_id else actor.owns(row.reporter_id, row.reporter_club_id)


def may_take_over(actor: Actor, row: PlayerRow, club_id: int | None) -> bool:
    return row.club_id is None and not row.anonymised and actor.acts_for(club_id)


def require_editor(actor: Actor, row: PlayerRow, new_club_id: int | None) -> None:
    if not (may_change(actor, row) or may_take_over(actor, row, new_club_id)):
        raise ForbiddenError(fault("wrong_club", "This player is not your club's. Ask the player's club, or an admin."))


def _authorise(tx: Writing, row: PlayerRow, correction: PlayerCorrection) -> None:
    sent = correction.model_fields_set
    tx.actor.authorise(Permission.SET_RATINGS if sent & {"opening", "own_start_rating"} else Permission.EDIT_PLAYERS)
    if "former_clubs" in sent:
        tx.actor.authorise(Permission.REWRITE_HISTORY)
    require_editor(tx.actor, row, clubs.present_id(tx, correction.club_id))


def _check_taking_in(tx: Writing, row: PlayerRow, aliases: list[str], new: NewPlayer) -> None:
    """A player without a club joins only the secretary's own, and keeps the name and the number in that step."""
    if wrong := check_club(tx.actor, clubs.present_id(tx, new.club_id)):
        raise ForbiddenError(wrong)
    is_kept = new.name == row.name and row.member_number in (None, new.member_number) and {*aliases} <= {*new.aliases}
    if not (is_kept or may_change(tx.actor, row)):
        raise ForbiddenError(
            fault(
                "wrong_club",
                "You can take this player into your club, but not change the name or the number in the same step.",
            )
        )


def _history_after(
    tx: Reading, row: PlayerRow, known: Sequence[Any], correction: PlayerCorrection
) -> list[NewFormerClub]:
    history = sorted(map(NewFormerClub.model_validate, known), key=lambda each: each.until)
    refuse_errors(membership.check_history(tx, history))
    if correction.club_since is None:
        return history
    if "club_id" not in correction.model_fields_set:
        raise InvalidError(fault("required", "A transfer needs both the club and the day.", field="club_id"))
    new_club = clubs.present_id(tx, correction.club_id)
    return membership.after_transfer(tx, history, row.club_id, new_club, correction.club_since)


def _guest_dates_cleared(present: Player, correction: PlayerCorrection) -> dict[str, None]:
    """A mark that is sent with no date, and is not today's, holds for all time."""
    if correction.guest is False and correction.guest_since and not correction.guest_until:
        unclear = fault("invalid_value", "For one who is a guest no longer, give the day as guest_until.")
        raise InvalidError(unclear.at(field="guest_since"))
    is_alone = (
        "guest" in correction.model_fields_set and not {"guest_since", "guest_until"} & correction.model_fields_set
    )
    return {"guest_since": None, "guest_until": None} if is_alone and bool(correction.guest) != present.guest else {}


def correct(tx: Writing, player_id: int, correction: PlayerCorrection, *, versions: Versions = None) -> Player:
    _authorise(tx, row := get_row(tx, player_id), correction)
    require_version((present := get(tx, row.id)).version, versions)
    before = facts_of(present)
    changed = (
        before
        | _guest_dates_cleared(present, correction)
        | correction.model_dump(exclude_unset=True, exclude={"reason", "club_since"})
    )
    history = _history_after(tx, row, changed.pop("former_clubs") or (), correction)
    _free_numbers(tx, present, set(changed.pop("other_member_numbers") or ()), changed["member_number"])
    player = parse(NewPlayer, changed | {"aliases": changed["aliases"] or [], "guest": bool(changed["guest"])})
    if row.anonymised and (player.name != row.name or player.aliases or player.member_number):
        raise ConflictError(fault("anonymised", "An anonymised player cannot be given a name or a number."))
    if row.removed:
        raise ConflictError(REMOVED)
    if row.club_id is None:
        _check_taking_in(tx, row, before["aliases"], player)
    if player.name != row.name:
        refuse_non_name(player.name)
    tx.update(tables.players, row.id, **validated_columns(tx, player, row.id))
    membership.set_history(tx, row.id, history)
    if set(player.aliases) != set(before["aliases"]):  # Untouched aliases still belong to their import.
        set_aliases(tx, row.id, player.aliases)
    with ledger.accounting(tx, "checkpoint" if player.own_start_rating == row.start_rating else "correction"):
        set_opening(tx, row.id, present.opening, player.opening)
        if player.own_start_rating != row.start_rating:
            rerate(tx, [row.id])
        if (after := get(tx, row.id)).club_id != row.club_id:
            logins.hand_over_login(tx, row.id, after.club_id)
        audit.note(tx, Action.CORRECT, "player", row.id, reason=correction.reason, before=before, after=facts_of(after))
    return replace(after, warnings=check_aliases(tx, row.id, set(player.aliases) - set(before["aliases"])))


def take_back_transfer(tx: Writing, player_id: int, day: date, reason: str) -> Player:
    """The player stays in the club before it, until the next transfer."""
    tx.actor.authorise(Permission.REWRITE_HISTORY)
    player = get(tx, player_id)
    days, clubs_in_turn = (
        [x.until for x in player.former_clubs],
        [*(x.club_id for x in player.former_clubs), player.club_id],
    )
    if day not in days:
        raise NotFoundError(fault("unknown_transfer", "{name} has no transfer on {day}.", name=player.name, day=day))
    del clubs_in_turn[days.index(day) + 1]
    days.remove(day)
    former = [NewFormerClub(club_id=club, until=until) for club, until in zip(clubs_in_turn, days, strict=False)]
    return correct(tx, player.id, PlayerCorrection(club_id=clubs_in_turn[-1], former_clubs=former, reason=reason))


def _free_numbers(tx: Writing, player: Player, kept: set[str], own: str | None) -> None:
    if not kept.issubset(player.other_member_numbers):
        added = fault("invalid_value", "A number can only be removed here.", field="other_member_numbers")
        raise InvalidError(added)
    if freed := [number for number in player.other_member_numbers if number not in kept or number == own]:
        tx.db.execute(tables.players.update().where(tables.players.c.member_number.in_(freed)), {"member_number": None})
