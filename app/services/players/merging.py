"""Merge two players who are one person. The result equals one history all along."""

from collections.abc import Iterator
from dataclasses import replace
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
from app.services.players import checkpoints, logins, membership, register
from app.services.players.identity import Roster
from app.services.players.register import Player, get_many, get_row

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
    found = {player.id: player for some in bulk.batches(ids) for player in get_many(tx, some)}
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
    both = get_row(tx, request.player_id), get_row(tx, request.other_id)
    one, other = (each.id for each in both)
    if not any(tx.actor.acts_for(each.club_id) for each in both):
        raise ForbiddenError(fault("wrong_club", "This player is not your club's. Ask the player's club, or an admin."))
    if one == other:
        raise InvalidError(fault("same_player", "These are already one player.", field="other_id"))
    if not are_told_apart(tx, one, other):
        tx.insert(tables.distinct_players, one_id=one, other_id=other)
        audit.note(tx, Action.TELL_APART, "player", one, after={"other_id": other})
    return get_many(tx, [one, other])


def first_meeting(tx: Reading, one: int, other: int) -> int | None:
    """The id of a match between the two that is not voided."""
    match_id: int | None = tx.db.scalar(_FIRST_MEETING, {"one": one, "other": other})
    return match_id


def require_mergeable(tx: Writing, player_id: int, duplicate_id: int) -> tuple[PlayerRow, PlayerRow]:
    """The one who stays and the duplicate, or a refusal."""
    tx.actor.authorise(Permission.MERGE)
    stays, goes = register.get_row(tx, player_id), register.get_row(tx, duplicate_id)
    if stays.id == goes.id:
        raise InvalidError(fault("same_player", "These are already one player.", field="duplicate_id"))
    if conflicts := list(_conflicts(tx, stays, goes)):
        raise ConflictError(*conflicts)
    return stays, goes


def check_merge(tx: Reading, stays: PlayerRow, goes: PlayerRow) -> list[Fault]:
    """Return the warnings about matches that the other's checkpoints will override. Call it before they move."""
    return [*_hidden_matches(tx, stays, goes), *_hidden_matches(tx, goes, stays)]


def finish_merge(tx: Writing, stays: PlayerRow, goes: PlayerRow, reason: str) -> register.Player:
    """Merge all but the matches, which `matches.merge_players` has moved.

    The duplicate's row stays as a signpost, so that its id, name and number lead to the player.
    """
    before = register.facts_of(register.get(tx, stays.id))
    duplicate = register.facts_of(register.get(tx, goes.id))
    in_draws = (
        select(table.c.event_id).where(table.c.player_id == goes.id) for table in (tables.appearances, tables.entrants)
    )
    tx.outdate_places(tx.db.scalars(union(*in_draws)))
    warnings = logins.merge_logins(tx, stays.id, goes.id)
    _withdraw_reports_between(tx, stays.id, goes.id)
    if before["former_clubs"] or stays.club_id not in (None, goes.club_id):  # Two histories cannot both hold.
        membership.set_history(tx, goes.id, [])
    unknown_then = (tables.former_clubs.c.player_id == goes.id) & tables.former_clubs.c.club_id.is_(None)
    tx.db.execute(tables.former_clubs.update().where(unknown_then).values(club_id=stays.club_id))
    for column in tables.marked(Tie.OWNED, Tie.FACT):
        if column not in {tables.matches.c.winner_id, tables.matches.c.loser_id}:
            tx.db.execute(column.table.update().where(column == goes.id), {column.name: stays.id})
    tx.save(goes, replace(goes, merged_into=stays.id, member_number=stays.member_number and goes.member_number))
    tx.update(
        tables.players,
        stays.id,
        member_number=stays.member_number or goes.member_number,
        removed=stays.removed and goes.removed,
        club_id=stays.club_id if before["former_clubs"] else stays.club_id or goes.club_id,
        country=stays.country or goes.country,
        start_rating=min(stays, goes, key=lambda row: row.id).start_rating,
    )
    with ledger.accounting(tx, "merge"):
        checkpoints.rerate(tx, [stays.id, goes.id])
        merged = register.get(tx, stays.id)
        after = register.facts_of(merged) | {"duplicate_id": goes.id}
        audit.note(tx, Action.MERGE, "player", stays.id, reason=reason, before=before, after=after)
        signpost = {"merged_into": stays.id}
        audit.note(tx, Action.MERGE, "player", goes.id, reason=reason, before=duplicate, after=signpost)
    return replace(merged, warnings=warnings)


def _withdraw_reports_between(tx: Writing, one: int, other: int) -> None:
    """Withdraw their waiting reports against each other, since nobody plays against themself."""
    reports = tables.submissions.c
    between = reports.player_id.in_([one, other]), reports.opponent_id.in_([one, other]), reports.state == "pending"
    for report_id in tx.db.scalars(select(reports.id).where(*between)).all():
        tx.update(tables.submissions, report_id, state="withdrawn", settled_by=tx.actor.id)
        audit.note(tx, Action.WITHDRAW, "submission", report_id)


def _conflicts(tx: Reading, stays: PlayerRow, goes: PlayerRow) -> Iterator[Fault]:
    if match_id := first_meeting(tx, stays.id, goes.id):
        yield fault(
            "played_each_other",
            "These two played each other in match {match_id}, so they are two people. "
            "If that match is wrong, void it first.",
            match_id=match_id,
        )
    if stays.anonymised != goes.anonymised:
        yield fault("anonymised", "One of the two is anonymised. Anonymise the other first.")
    own = {x.id: checkpoints.checkpoints_where(tx, tables.checkpoints.c.player_id == x.id) for x in (stays, goes)}
    ours, theirs = ({(x.date, x.opening): (x.rating, x.matches) for x in each} for each in own.values())
    for day, _ in sorted(key for key in ours.keys() & theirs.keys() if ours[key] != theirs[key]):
        yield fault(
            "opening_conflict",
            "Both have a checkpoint on {day}, and these differ. Take back one of them first.",
            day=day,
        )


def _hidden_matches(tx: Reading, one: PlayerRow, other: PlayerRow) -> Iterator[Fault]:
    for last in ledger.checkpoints_until(tx, tx.today, tables.checkpoints.c.player_id == one.id)[-1:]:
        behind = checkpoints.plays_in([other.id]), ledger.COUNTS, tables.matches.c.played_on < last.holds_from
        if count := tx.db.scalar(select(func.count()).where(*behind)):
            yield warning(
                "behind_checkpoint",
                "The checkpoint of {name} on {day} comes after {count:match|matches} of {other}. Those do not move "
                "the merged player's rating or match count, unless you take that checkpoint back or enter another.",
                name=one.name,
                day=last.day,
                count=count,
                other=other.name,
            )
