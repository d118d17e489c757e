"""Players who may be one person, and those whom an officer has said are two."""

from itertools import islice
from typing import Any

from sqlalchemy import bindparam, func, select

from app.db import bulk, tables
from app.faults import ForbiddenError, InvalidError, fault
from app.names import near_pairs
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Input
from app.services.players.identity import Roster
from app.services.players.register import Player, stored, those

_PAIR: list[Any] = [bindparam("one"), bindparam("other")]
_FIRST_MEETING = select(func.min(tables.matches.c.id)).where(
    tables.matches.c.winner_id.in_(_PAIR), tables.matches.c.loser_id.in_(_PAIR), ~tables.matches.c.voided
)


class TwoPeople(Input):
    player_id: Id
    other_id: Id


def likely_duplicates(
    tx: Reading, limit: int | None = None, *, club_id: int | None = None
) -> list[tuple[Player, Player]]:
    """Pairs with near names, the older first. Two who have played each other, or who both have a number, are two."""

    def near() -> list[tuple[int, int]]:
        known = Roster(tx, ()).everyone
        pairs = ((known[old], known[new]) for old, new, _ in near_pairs([each.search_key for each in known]))
        return [(old.id, new.id) for old, new in pairs if not (old.member_number and new.member_number)]

    dismissed = {
        frozenset(pair)
        for pair in tx.db.execute(select(tables.distinct_players.c.one_id, tables.distinct_players.c.other_id))
    }
    open_pairs = (pair for pair in tx.remember("near names", near) if frozenset(pair) not in dismissed)
    if club_id is not None:
        members = set(tx.db.scalars(select(tables.players.c.id).where(tables.players.c.club_id == club_id)))
        open_pairs = (pair for pair in open_pairs if not members.isdisjoint(pair))
    pairs = list(islice((pair for pair in open_pairs if first_meeting(tx, *pair) is None), limit))
    ids = {each for pair in pairs for each in pair}
    found = {player.id: player for some in bulk.batches(ids) for player in those(tx, some)}
    return [(found[old], found[new]) for old, new in pairs]


def are_told_apart(tx: Reading, one: int, other: int) -> bool:
    pair = select(tables.distinct_players.c.id).where(
        tables.distinct_players.c.one_id.in_([one, other]),
        tables.distinct_players.c.other_id.in_([one, other]),
        tables.distinct_players.c.one_id != tables.distinct_players.c.other_id,
    )
    return tx.db.scalar(pair.limit(1)) is not None


def tell_apart(tx: Writing, request: TwoPeople) -> list[Player]:
    """They are no longer listed as likely duplicates. They can still be merged."""
    tx.actor.authorise(Permission.EDIT_PLAYERS)
    both = stored(tx, request.player_id), stored(tx, request.other_id)
    one, other = (each.id for each in both)
    if not any(tx.actor.acts_for(each.club_id) for each in both):
        raise ForbiddenError(fault("wrong_club", "This player is not your club's. Ask the player's club, or an admin."))
    if one == other:
        raise InvalidError(fault("same_player", "These are already one player.", field="other_id"))
    if not are_told_apart(tx, one, other):
        tx.insert(tables.distinct_players, one_id=one, other_id=other)
        audit.note(tx, Action.TELL_APART, "player", one, after={"other_id": other})
    return those(tx, [one, other])


def first_meeting(tx: Reading, one: int, other: int) -> int | None:
    """The id of a match between the two that is not voided."""
    match_id: int | None = tx.db.scalar(_FIRST_MEETING, {"one": one, "other": other})
    return match_id
