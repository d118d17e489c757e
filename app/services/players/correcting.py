"""Correcting a player, transferring a player to another club, and who may do either."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from pydantic import Field, StrictBool

from app.db import tables
from app.db.rows import PlayerRow
from app.faults import (
    ConflictError,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    fault,
    phrase,
    question,
    refuse_errors,
)
from app.services import clubs, ledger
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Country, Day, Id, Input, Label, Name, Rating, Reason, parse
from app.services.core.versions import Versions, require_version
from app.services.players import dues, logins, membership, register
from app.services.players.checkpoints import Opening, rerate, set_opening
from app.services.players.dues import MemberYear
from app.services.players.identity import REMOVED, get_row
from app.services.players.membership import NewFormerClub
from app.services.players.register import NewPlayer, Player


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
    guest: StrictBool | None = Field(
        default=None, description="Alone, true holds for all time, and false ends the time as a guest today."
    )
    guest_since: Day | None = Field(default=None, description="The first day as a guest.")
    guest_until: Day | None = Field(default=None, description="The first day on which a guest is one no longer.")
    unlisted_since: Day | None = Field(default=None, description="From this day, the player is on no list.")
    own_start_rating: Rating | None = Field(default=None, description="Null for the regulation's. Only for an admin.")
    club_since: Day | None = Field(
        default=None, description="With `club_id`, a transfer on this day. `club_id` alone corrects the present club."
    )
    former_clubs: list[NewFormerClub] | None = Field(default=None, max_length=50, description="Only for an admin.")
    member_through: MemberYear | None = None


def correct(tx: Writing, player_id: int, correction: PlayerCorrection, *, versions: Versions = None) -> Player:
    """Check, store and log the fields that a correction sends, and return the player with any warnings.

    A new opening balance or start rating replays the ratings. The correction is refused if the actor may not change
    the player, or if `versions` are given and the player has changed since. One that changes only `member_through`
    leaves no public entry in the log.
    """
    row = get_row(tx, player_id)
    _authorise(tx, row, correction)
    present = register.get(tx, row.id)
    require_version(present.version, versions)

    before = register.facts_of(present)
    facts = _corrected_facts(present, correction, tx.today)
    history = _corrected_history(tx, row, facts.pop("former_clubs") or (), correction)
    kept_numbers = set(facts.pop("other_member_numbers") or ())
    _free_other_numbers(tx, present, kept_numbers, facts["member_number"])
    corrected = parse(NewPlayer, facts)
    _refuse_forbidden_change(tx, row, present.aliases, corrected)
    _ask_about_second_guest_period(tx, present, corrected)

    tx.update(tables.players, row.id, **register.validated_columns(tx, corrected, row.id))
    membership.set_history(tx, row.id, history)
    if set(corrected.aliases) != set(present.aliases):  # Untouched aliases still belong to their import.
        register.set_aliases(tx, row.id, corrected.aliases)
    has_new_start_rating = corrected.own_start_rating != row.start_rating
    with ledger.updating_statements(tx, "correction" if has_new_start_rating else "checkpoint"):
        set_opening(tx, row.id, present.opening, corrected.opening)
        if has_new_start_rating:
            rerate(tx, [row.id])
        saved = register.get(tx, row.id)
        if saved.club_id != row.club_id:
            logins.hand_over_login(tx, row.id, saved.club_id)
        after = register.facts_of(saved)
        is_year_sent = "member_through" in correction.model_fields_set
        if after != before or not is_year_sent:
            audit.note(tx, Action.CORRECT, "player", row.id, reason=correction.reason, before=before, after=after)
    if is_year_sent:
        dues.set_year(tx, row.id, corrected.member_through, correction.reason)
    new_aliases = set(corrected.aliases) - set(present.aliases)
    return replace(saved, warnings=register.check_aliases(tx, row.id, new_aliases))


def take_back_transfer(tx: Writing, player_id: int, day: date, reason: str) -> Player:
    """Remove the player's transfer on `day`, as a correction, and return the player. Only an admin may.

    The player then stays in the club that the transfer left, until the next transfer if there is one.
    """
    tx.actor.authorise(Permission.REWRITE_HISTORY)
    player = register.get(tx, player_id)
    transfer_days = [former.until for former in player.former_clubs]
    club_ids = [former.club_id for former in player.former_clubs] + [player.club_id]
    if day not in transfer_days:
        raise NotFoundError(fault("unknown_transfer", "{name} has no transfer on {day}.", name=player.name, day=day))
    index = transfer_days.index(day)
    del transfer_days[index]
    del club_ids[index + 1]  # The club that the transfer led to.
    *former_club_ids, present_club_id = club_ids
    history = [
        NewFormerClub(club_id=club_id, until=until)
        for club_id, until in zip(former_club_ids, transfer_days, strict=True)
    ]
    return correct(tx, player.id, PlayerCorrection(club_id=present_club_id, former_clubs=history, reason=reason))


# Who may


def may_change(actor: Actor, row: PlayerRow) -> bool:
    """Return whether the actor may correct the player: by acting for the player's club.

    A player without a club is corrected by whoever added them, or by that one's club.
    """
    if row.club_id:
        return actor.acts_for(row.club_id)
    return actor.owns(row.reporter_id, row.reporter_club_id)


def may_take_over(actor: Actor, row: PlayerRow, club_id: int | None) -> bool:
    """Return whether the actor may take the player into this club. The player must have no club, and a name."""
    return row.club_id is None and not row.anonymised and actor.acts_for(club_id)


def require_editor(actor: Actor, row: PlayerRow, new_club_id: int | None) -> None:
    """Refuse an actor who may neither correct the player nor take the player into the club `new_club_id`."""
    if not (may_change(actor, row) or may_take_over(actor, row, new_club_id)):
        raise ForbiddenError(fault("wrong_club", "This player is not your club's. Ask the player's club, or an admin."))


def _authorise(tx: Writing, row: PlayerRow, correction: PlayerCorrection) -> None:
    """Refuse the correction unless the actor may change this player, and each of the fields that are sent."""
    sent = correction.model_fields_set
    if sent & {"opening", "own_start_rating"}:
        tx.actor.authorise(Permission.SET_RATINGS)
    else:
        tx.actor.authorise(Permission.EDIT_PLAYERS)
    if "former_clubs" in sent:
        tx.actor.authorise(Permission.REWRITE_HISTORY)
    require_editor(tx.actor, row, clubs.present_id(tx, correction.club_id))


def _refuse_forbidden_change(tx: Writing, row: PlayerRow, aliases: list[str], corrected: NewPlayer) -> None:
    """Refuse to name an anonymised player, to change a removed one, to take one in wrongly, or to store a non-name."""
    is_renamed = corrected.name != row.name
    if row.anonymised and (is_renamed or corrected.aliases or corrected.member_number):
        raise ConflictError(fault("anonymised", "An anonymised player cannot be given a name or a number."))
    if row.anonymised and corrected.member_through:
        raise ConflictError(fault("anonymised", "An anonymised player cannot be given a membership."))
    if row.removed:
        raise ConflictError(REMOVED)
    if row.club_id is None:
        _authorise_taking_in(tx, row, aliases, corrected)
    if is_renamed:
        register.refuse_non_name(corrected.name)


def _authorise_taking_in(tx: Writing, row: PlayerRow, aliases: list[str], corrected: NewPlayer) -> None:
    """Refuse to put a player without a club into a club that is not the actor's.

    An actor who could not correct the player before must also keep the name, number and `aliases` in that step.
    """
    if wrong_club := register.check_club(tx.actor, clubs.present_id(tx, corrected.club_id)):
        raise ForbiddenError(wrong_club)
    keeps_identity = (
        corrected.name == row.name
        and row.member_number in (None, corrected.member_number)
        and set(aliases) <= set(corrected.aliases)
    )
    if not (keeps_identity or may_change(tx.actor, row)):
        raise ForbiddenError(
            fault(
                "wrong_club",
                "You can take this player into your club, but not change the name or the number in the same step.",
            )
        )


# The steps of a correction


def _corrected_facts(present: Player, correction: PlayerCorrection, today: date) -> dict[str, Any]:
    """Return the player's facts with the correction laid over them, or refuse guest dates that are unclear.

    A `guest` that is sent with no date, and differs from today's, sets the dates: true holds for all time, and false
    ends the period today, so that past lists stay as they were.
    """
    if correction.guest is False and correction.guest_since and not correction.guest_until:
        unclear = fault("invalid_value", "For one who is a guest no longer, give the day as guest_until.")
        raise InvalidError(unclear.at(field="guest_since"))
    facts = register.facts_of(present)
    sent = correction.model_fields_set
    is_guest_sent_alone = "guest" in sent and sent.isdisjoint({"guest_since", "guest_until"})
    if is_guest_sent_alone and bool(correction.guest) != present.guest:
        has_been_guest_before_today = present.guest and present.guest_since != today
        if has_been_guest_before_today:
            facts.update(guest_until=today)
        else:
            facts.update(guest_since=None, guest_until=None)
    facts.update(correction.model_dump(exclude_unset=True, exclude={"reason", "club_since"}))
    facts["aliases"] = facts["aliases"] or []
    facts["guest"] = bool(facts["guest"])
    return facts


def _ask_about_second_guest_period(tx: Writing, present: Player, corrected: NewPlayer) -> None:
    """Ask before a former guest is made one again. A player has one period, so the new one replaces the past one."""
    was_guest = present.guest_until is not None and present.guest_until <= tx.today
    is_marked = corrected.guest or corrected.guest_since or corrected.guest_until
    if was_guest and is_marked and (corrected.guest_until or date.max) > tx.today:
        asked = question(
            "guest_again",
            "{name} was a guest until {day}. Only one period is kept, so replacing it can change past lists.",
            name=present.name,
            day=present.guest_until,
        )
        tx.ask(asked.offering(accept=phrase("Replace the period")))


def _corrected_history(
    tx: Reading, row: PlayerRow, former_clubs: Sequence[Any], correction: PlayerCorrection
) -> list[NewFormerClub]:
    """Return the former clubs in order, with the correction's transfer if it has one. Refuse a faulty history."""
    history = sorted(map(NewFormerClub.model_validate, former_clubs), key=lambda former: former.until)
    refuse_errors(membership.check_history(tx, history))
    if correction.club_since is None:
        return history
    if "club_id" not in correction.model_fields_set:
        raise InvalidError(fault("required", "A transfer needs both the club and the day.", field="club_id"))
    new_club_id = clubs.present_id(tx, correction.club_id)
    return membership.after_transfer(tx, history, row.club_id, new_club_id, correction.club_since)


def _free_other_numbers(tx: Writing, player: Player, kept: set[str], own_number: str | None) -> None:
    """Clear the numbers of the player's merged duplicates that are not `kept`, or that become the player's own.

    A number in `kept` that no duplicate has is refused.
    """
    if not kept.issubset(player.other_member_numbers):
        added = fault("invalid_value", "A number can only be removed here.", field="other_member_numbers")
        raise InvalidError(added)
    freed = [number for number in player.other_member_numbers if number not in kept or number == own_number]
    if freed:
        tx.db.execute(tables.players.update().where(tables.players.c.member_number.in_(freed)), {"member_number": None})
