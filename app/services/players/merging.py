"""Duplicates: finding players who may be one person, and then merging them or noting that they are two.

A merge gives the result that one history all along would have given. `matches.merge_players` leads it: it calls
`require_mergeable` and `check_merge`, moves the matches, and then calls `finish_merge`. In each of them `stays` is the
player who remains, and `goes` is the duplicate.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from itertools import islice
from typing import Any

from sqlalchemy import bindparam, func, select, union

from app.db import bulk, tables
from app.db.columns import Tie
from app.db.rows import PlayerRow
from app.faults import ConflictError, Fault, ForbiddenError, InvalidError, fault, warning
from app.names import near_pairs
from app.services import ledger
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Input
from app.services.players import checkpoints, dues, logins, membership, register
from app.services.players.identity import Roster, get_row
from app.services.players.register import Player

_PAIR: list[Any] = [bindparam("one"), bindparam("other")]
_FIRST_MEETING = select(func.min(tables.matches.c.id)).where(
    tables.matches.c.winner_id.in_(_PAIR), tables.matches.c.loser_id.in_(_PAIR), ~tables.matches.c.voided
)


class TwoPeople(Input):
    """Two players with near names who are not one person."""

    player_id: Id
    other_id: Id


# Finding duplicates


def likely_duplicates(
    tx: Reading, limit: int | None = None, *, club_id: int | None = None
) -> list[tuple[Player, Player]]:
    """Return pairs of players with near names, each with the older first. With `club_id`, one must be its member.

    Two who have played each other, who both have a member number, or who have been told apart, are two people.
    """
    told_apart_query = select(tables.distinct_players.c.one_id, tables.distinct_players.c.other_id)
    told_apart = {frozenset(pair) for pair in tx.db.execute(told_apart_query)}
    yesterday = tx.today - timedelta(1)  # No match changes a name, so today's posts need not empty the cache.
    near = tx.remember_past(yesterday, "near names", lambda: _pairs_with_near_names(tx))
    candidates = [pair for pair in near if frozenset(pair) not in told_apart]
    if club_id is not None:
        members = set(tx.db.scalars(select(tables.players.c.id).where(tables.players.c.club_id == club_id)))
        candidates = [pair for pair in candidates if not members.isdisjoint(pair)]
    never_met = (pair for pair in candidates if _first_meeting(tx, *pair) is None)  # A query each, so it is lazy.
    pairs = list(islice(never_met, limit))
    ids = {player_id for pair in pairs for player_id in pair}
    by_id = {player.id: player for batch in bulk.batches(ids) for player in register.get_many(tx, batch)}
    return [(by_id[older_id], by_id[newer_id]) for older_id, newer_id in pairs]


def tell_apart(tx: Writing, request: TwoPeople) -> list[Player]:
    """Store and log that two players are two people, and return both. The actor must act for the club of one.

    They are no longer listed as likely duplicates, but can still be merged.
    """
    tx.actor.authorise(Permission.EDIT_PLAYERS)
    one = get_row(tx, request.player_id)
    other = get_row(tx, request.other_id)
    if not (tx.actor.acts_for(one.club_id) or tx.actor.acts_for(other.club_id)):
        raise ForbiddenError(fault("wrong_club", "This player is not your club's. Ask the player's club, or an admin."))
    if one.id == other.id:
        raise InvalidError(fault("same_player", "These are already one player.", field="other_id"))
    if not are_told_apart(tx, one.id, other.id):
        tx.insert(tables.distinct_players, one_id=one.id, other_id=other.id)
        audit.note(tx, Action.TELL_APART, "player", one.id, after={"other_id": other.id})
    return register.get_many(tx, [one.id, other.id])


def are_told_apart(tx: Reading, one: int, other: int) -> bool:
    """Return whether an officer has said that the players with these ids are two people."""
    query = select(tables.distinct_players.c.id).where(
        tables.distinct_players.c.one_id.in_([one, other]),
        tables.distinct_players.c.other_id.in_([one, other]),
        tables.distinct_players.c.one_id != tables.distinct_players.c.other_id,
    )
    return tx.db.scalar(query.limit(1)) is not None


def _pairs_with_near_names(tx: Reading) -> list[tuple[int, int]]:
    """Return the ids of all pairs with near names, the older first, except where both have a member number."""
    everyone = Roster(tx, ()).everyone
    pairs = []
    for older_index, newer_index, _ in near_pairs([player.search_key for player in everyone]):
        older = everyone[older_index]
        newer = everyone[newer_index]
        if not (older.member_number and newer.member_number):
            pairs.append((older.id, newer.id))
    return pairs


def _first_meeting(tx: Reading, one: int, other: int) -> int | None:
    """Return the lowest id of a match between two players that is not voided, or None if they have not met."""
    match_id: int | None = tx.db.scalar(_FIRST_MEETING, {"one": one, "other": other})
    return match_id


# Before a merge


def require_mergeable(tx: Writing, player_id: int, duplicate_id: int) -> tuple[PlayerRow, PlayerRow]:
    """Return the rows of the player who stays and of the duplicate, or refuse if the actor may not merge them.

    Two cannot be merged if they have played each other, if only one is anonymised, or if their checkpoints disagree.
    """
    tx.actor.authorise(Permission.MERGE)
    stays = get_row(tx, player_id)
    goes = get_row(tx, duplicate_id)
    if stays.id == goes.id:
        raise InvalidError(fault("same_player", "These are already one player.", field="duplicate_id"))
    conflicts = list(_find_conflicts(tx, stays, goes))
    if conflicts:
        raise ConflictError(*conflicts)
    return stays, goes


def check_merge(tx: Reading, stays: PlayerRow, goes: PlayerRow) -> list[Fault]:
    """Return warnings about each player's matches that the other's checkpoints will override.

    Call it before the matches move.
    """
    return [*_check_matches_behind(tx, stays, goes), *_check_matches_behind(tx, goes, stays)]


def _find_conflicts(tx: Reading, stays: PlayerRow, goes: PlayerRow) -> Iterator[Fault]:
    """Yield each reason why two players cannot be merged."""
    match_id = _first_meeting(tx, stays.id, goes.id)
    if match_id:
        yield fault(
            "played_each_other",
            "These two played each other in match {match_id}, so they are two people. "
            "If that match is wrong, void it first.",
            match_id=match_id,
        )
    if stays.anonymised != goes.anonymised:
        yield fault("anonymised", "One of the two is anonymised. Anonymise the other first.")
    ours = _checkpoint_figures(tx, stays.id)
    theirs = _checkpoint_figures(tx, goes.id)
    for day, is_opening in sorted(ours.keys() & theirs.keys()):
        if ours[day, is_opening] != theirs[day, is_opening]:
            yield fault(
                "opening_conflict",
                "Both have a checkpoint on {day}, and these differ. Take back one of them first.",
                day=day,
            )


def _checkpoint_figures(tx: Reading, player_id: int) -> dict[tuple[date, bool], tuple[float, int]]:
    """Return the rating and match count of each of a player's checkpoints, by its date and whether it is an opening."""
    return {
        (checkpoint.date, checkpoint.opening): (checkpoint.rating, checkpoint.matches)
        for checkpoint in checkpoints.checkpoints_where(tx, tables.checkpoints.c.player_id == player_id)
    }


def _check_matches_behind(tx: Reading, one: PlayerRow, other: PlayerRow) -> Iterator[Fault]:
    """Yield a warning if `other` has rated matches from before the last checkpoint of `one`."""
    oldest_first = ledger.checkpoints_until(tx, tx.today, tables.checkpoints.c.player_id == one.id)
    if not oldest_first:
        return
    last = oldest_first[-1]
    count_behind = select(func.count()).where(
        checkpoints.plays_in([other.id]), ledger.COUNTS, tables.matches.c.played_on < last.holds_from
    )
    count = tx.db.scalar(count_behind)
    if count:
        yield warning(
            "behind_checkpoint",
            "The checkpoint of {name} on {day} comes after {count:match|matches} of {other}. Those do not move "
            "the merged player's rating or match count, unless you take that checkpoint back or enter another.",
            name=one.name,
            day=last.day,
            count=count,
            other=other.name,
        )


# Merging


def finish_merge(tx: Writing, stays: PlayerRow, goes: PlayerRow, reason: str) -> Player:
    """Move all that the duplicate has to the player who stays, replay the ratings, log it, and return that player.

    `matches.merge_players` has moved the matches already. The duplicate's row remains as a signpost, so that its id,
    name and number lead to the player.
    """
    before = register.facts_of(register.get(tx, stays.id)) | {"member_through": stays.member_through}
    duplicate_before = register.facts_of(register.get(tx, goes.id)) | {"member_through": goes.member_through}
    has_history = bool(before["former_clubs"])
    _outdate_places_of(tx, goes.id)
    warnings = logins.merge_logins(tx, stays.id, goes.id)
    _withdraw_submissions_between(tx, stays.id, goes.id)
    _prepare_duplicates_history(tx, stays, goes, stays_has_history=has_history)
    _repoint_references(tx, stays.id, goes.id)
    _merge_rows(tx, stays, goes, stays_has_history=has_history)
    with ledger.updating_statements(tx, "merge"):
        checkpoints.rerate(tx, [stays.id, goes.id])
        merged = register.get(tx, stays.id)
        after = register.facts_of(merged) | {"duplicate_id": goes.id}
        after["member_through"] = get_row(tx, stays.id).member_through
        audit.note(tx, Action.MERGE, "player", stays.id, reason=reason, before=before, after=after)
        signpost = {"merged_into": stays.id}
        audit.note(tx, Action.MERGE, "player", goes.id, reason=reason, before=duplicate_before, after=signpost)
    return replace(merged, warnings=warnings)


def _outdate_places_of(tx: Writing, player_id: int) -> None:
    """Delete the stored places of the events in which the player appears or is an entrant."""
    appears_in = select(tables.appearances.c.event_id).where(tables.appearances.c.player_id == player_id)
    is_entrant_in = select(tables.entrants.c.event_id).where(tables.entrants.c.player_id == player_id)
    tx.outdate_places(tx.db.scalars(union(appears_in, is_entrant_in)))


def _withdraw_submissions_between(tx: Writing, one: int, other: int) -> None:
    """Withdraw and log two players' waiting reports against each other, since nobody plays against themself."""
    waiting = select(tables.submissions.c.id).where(
        tables.submissions.c.player_id.in_([one, other]),
        tables.submissions.c.opponent_id.in_([one, other]),
        tables.submissions.c.state == "pending",
    )
    for submission_id in tx.db.scalars(waiting).all():
        tx.update(tables.submissions, submission_id, state="withdrawn", settled_by=tx.actor.id)
        audit.note(tx, Action.WITHDRAW, "submission", submission_id)


def _prepare_duplicates_history(tx: Writing, stays: PlayerRow, goes: PlayerRow, *, stays_has_history: bool) -> None:
    """Delete the duplicate's former clubs if the player who stays has some, or another club. Both cannot hold.

    If they are kept, a time without a club becomes a time in the club of the player who stays.
    """
    if stays_has_history or stays.club_id not in (None, goes.club_id):
        membership.set_history(tx, goes.id, [])
    had_no_club = (tables.former_clubs.c.player_id == goes.id) & tables.former_clubs.c.club_id.is_(None)
    tx.db.execute(tables.former_clubs.update().where(had_no_club).values(club_id=stays.club_id))


def _repoint_references(tx: Writing, staying_id: int, duplicate_id: int) -> None:
    """Make the rows that belong to the duplicate, or record a fact about it, refer to the player who stays.

    The matches are left alone.
    """
    for column in tables.columns_marked(Tie.OWNED, Tie.FACT):
        if column not in {tables.matches.c.winner_id, tables.matches.c.loser_id}:
            tx.db.execute(column.table.update().where(column == duplicate_id), {column.name: staying_id})


def _merge_rows(tx: Writing, stays: PlayerRow, goes: PlayerRow, *, stays_has_history: bool) -> None:
    """Turn the duplicate's row into a signpost, and give the player who stays any number, club or country it lacks.

    The start rating is that of the older row, and `member_through` is the later of the two. A player with a history who
    has left their last club stays without one.
    """
    number_left_behind = goes.member_number if stays.member_number else None
    tx.save(goes, replace(goes, merged_into=stays.id, member_number=number_left_behind, member_through=None))
    club_id = stays.club_id
    if club_id is None and not stays_has_history:
        club_id = goes.club_id
    older = min(stays, goes, key=lambda row: row.id)
    tx.update(
        tables.players,
        stays.id,
        member_number=stays.member_number or goes.member_number,
        removed=stays.removed and goes.removed,
        club_id=club_id,
        country=stays.country or goes.country,
        start_rating=older.start_rating,
        member_through=dues.later_year(stays.member_through, goes.member_through),
    )
