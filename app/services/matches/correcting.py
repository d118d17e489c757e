"""Correct, void and restore a match. Each is one audit entry and one replay."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date

from sqlalchemy import select

from app.db import tables as t
from app.db.rows import MatchRow
from app.faults import Fault, ForbiddenError, InvalidError, fault, warning
from app.formats.findings import JsonFault
from app.services import events, ledger, players, tournaments
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission, Role
from app.services.core.archive import Reading, Writing
from app.services.core.fields import parse
from app.services.core.versions import Versions, require_version
from app.services.ledger import Place, counts, place_of
from app.services.matches import agreement, doubles, external_ids, views
from app.services.matches.checking import (
    MatchCorrection,
    MatchReport,
    StartScore,
    as_reported,
    check,
    sheet_games,
)
from app.services.matches.long_ago import asking_if_long_ago
from app.services.matches.views import Match
from app.services.players import KnownPlayer, Roster

m = t.matches.c
_BY_SIDE = ("winner_score", "loser_score", "games", "start_score")


@dataclass(kw_only=True)
class SavedMatch(Match):
    warnings: list[JsonFault]
    rerated: int
    """How many later matches were rated again."""


def as_saved(tx: Reading, match_id: int, warnings: list[Fault], rerated: int) -> SavedMatch:
    return SavedMatch(**vars(views.get(tx, match_id)), warnings=warnings, rerated=rerated)


def rated_sides(match: MatchRow) -> list[tuple[date, int, None]]:
    return [(match.played_on, each, None) for each in (match.winner_id, match.loser_id) if counts(match)]


def ask_about_checkpoints(tx: Writing, old: MatchRow, new: MatchRow) -> list[Fault]:
    """Ask if the change puts the match behind a checkpoint. Returns a warning if it lay there already."""
    if _rated_as(old) == _rated_as(new):
        return []
    were, are = (
        {x.text.values["name"]: x for x in players.behind_checkpoints(tx, rated_sides(each))} for each in (old, new)
    )
    tx.ask(*(asked for name, asked in are.items() if name not in were))
    return [
        warning(
            "behind_checkpoint",
            "{name} has a checkpoint on {set_on}, so this does not move that player's present rating.",
            name=name,
            set_on=each.text.values["set_on"],
        )
        for name, each in were.items()
        if name in are or not counts(new)
    ]


def may_change(tx: Reading, actor: Actor, match_id: int) -> bool:
    return is_own(tx, actor, views.stored(tx, match_id))


def is_own(tx: Reading, actor: Actor, match: MatchRow) -> bool:
    """A match is its reporting club's, and its event's host's."""
    if actor.owns(match.reporter_id, match.reporter_club_id):
        return True
    return match.event_id is not None and actor.acts_for(events.get(tx, match.event_id).club_id)


def may_restore(tx: Reading, actor: Actor, match: MatchRow) -> bool:
    """What an admin has voided, by hand or by undoing its import, only an admin restores."""
    return not match.voided or actor.may(Permission.REWRITE_HISTORY) or not _was_voided_by_an_admin(tx, match)


def _was_voided_by_an_admin(tx: Reading, match: MatchRow) -> bool:
    a = t.audit.c
    voiding = audit.is_about("match", match.id) & (a.action == Action.VOID)
    undoing = audit.is_about("import", match.import_id or 0) & (a.action == Action.UNDO)
    roles = select(t.users.c.role).select_from(t.audit).outerjoin(t.users).order_by(a.id.desc()).limit(1)
    last = (tx.db.scalars(roles.where(which)).all() for which in (voiding, undoing))
    return any({None, Role.ADMIN}.intersection(role) for role in last)


def correct(
    tx: Writing, match_id: int, correction: MatchCorrection, *, versions: Versions = None, remove_file: bool = False
) -> SavedMatch:
    """Change some fields and check the whole match again. It keeps its place in the order of entry.

    With `versions`, the match must still be at one of them. `remove_file` is for a transcript that it contradicts.
    """
    match = to_change(tx, match_id, versions)
    sent = correction.model_dump(exclude_unset=True, exclude={"reason"}, by_alias=True)
    report = as_reported(match)
    if "games" in sent and not sent["games"]:
        report["start_score"] = None
    if sent.get("games") and (match.sheet or {}).get("gives_score"):
        report["winner_score"] = report["loser_score"] = None
    corrected, warnings = check(tx, parse(MatchReport, report | sent), match)
    stale = [name for name in _BY_SIDE if report[name] is not None and name not in sent]
    if stale and corrected.winner_id != players.stored(tx, match.winner_id).id:
        resend = fault("winner_changed", "The winner has changed, so send this again, or clear it.")
        raise InvalidError(*(resend.at(field=name) for name in stale))
    if not sent.keys() & _BY_SIDE:
        corrected.sheet = match.sheet
    external_ids.require_free(tx, match, corrected)
    agreement.settle_file(tx, match, corrected, remove=remove_file)
    doubles.ask_about_a_change(tx, match, corrected)
    is_moved = corrected.played_on != match.played_on and counts(corrected)
    with asking_if_long_ago(tx, corrected.played_on if is_moved else None):
        return change(tx, match, corrected, Action.CORRECT, correction.reason, warnings)


def with_details_kept(tx: Reading, match_id: int, correction: MatchCorrection) -> MatchCorrection:
    """Complete a correction whose scoresheet has only each game's points.

    The cubes and kinds stay if the points are the same. The start score stays, and follows its players.
    """
    match, kept = views.get(tx, match_id), correction.model_dump(exclude_unset=True, by_alias=True)
    old, new = ([(game.won_by, game.value) for game in sheet_games(each.games)] for each in (match, correction))
    if old == new:
        kept["games"] = match.games
    if new and (start := match.start_score):
        reference = match.winner.id if correction.winner is None else correction.winner
        winner = Roster.fitting(tx, reference, reference).find(reference)
        is_swapped = isinstance(winner, KnownPlayer) and winner.id == match.loser.id
        kept["start_score"] = StartScore(winner=start.loser, loser=start.winner) if is_swapped else start
    return parse(MatchCorrection, kept)


def void(tx: Writing, match_id: int, reason: str, *, versions: Versions = None) -> SavedMatch:
    """Make a match count for nothing. It stays in the archive, and can be restored."""
    match = to_change(tx, match_id, versions)
    if match.voided and tx.actor.may(Permission.REWRITE_HISTORY) and not _was_voided_by_an_admin(tx, match):
        audit.note(tx, Action.VOID, "match", match_id, reason=reason, before=state_of(match), after=state_of(match))
    return change(tx, match, replace(match, voided=True), Action.VOID, reason, [])


def restore(tx: Writing, match_id: int, reason: str, *, versions: Versions = None) -> SavedMatch:
    """Let a voided match count again, if it still passes the rules."""
    match = to_change(tx, match_id, versions)
    if not may_restore(tx, tx.actor, match):
        raise ForbiddenError(fault("wrong_role", "An admin voided this match, so only an admin may restore it."))
    players.bring_back(tx, (match.winner_id, match.loser_id))
    restored, warnings = check(tx, parse(MatchReport, as_reported(match)), replace(match, voided=False))
    doubles.ask_about_a_change(tx, match, restored)
    return change(tx, match, replace(restored, sheet=match.sheet), Action.RESTORE, reason, warnings)


def own_match(tx: Reading, actor: Actor, match_id: int) -> MatchRow:
    """The match, or a refusal if `actor` may not change it."""
    actor.authorise(Permission.RECORD_MATCHES)
    match = tx.stored(MatchRow, match_id, views.unknown(match_id))
    if not is_own(tx, actor, match):
        actor.require_owner(match.reporter_id, match.reporter_club_id)
    return match


def to_change(tx: Writing, match_id: int, versions: Versions) -> MatchRow:
    match = own_match(tx, tx.actor, match_id)
    require_version(match.version, versions)
    return match


def state_of(match: MatchRow) -> audit.State:
    return as_reported(match) | {"voided": match.voided}


def _rated_as(match: MatchRow) -> tuple[Place, int, int, int] | None:
    """All that the ratings depend on."""
    return (place_of(match), match.winner_id, match.loser_id, match.length) if counts(match) else None


def change(
    tx: Writing, old: MatchRow, new: MatchRow, action: Action, reason: str | None, warnings: list[Fault]
) -> SavedMatch:
    rerated, warnings = 0, [*warnings, *ask_about_checkpoints(tx, old, new)]
    with ledger.accounting(tx, "correction", match_id=old.id):
        if start := store_change(tx, old, new, action, reason):
            rerated = ledger.replay_from(tx, start, touched=(old.winner_id, old.loser_id)) - counts(new)
    return as_saved(tx, old.id, [*warnings, *tournaments.warnings_about(tx, [new])[new.id]], rerated)


def change_all(tx: Writing, changes: Iterable[tuple[MatchRow, MatchRow]], reason: str | None = None) -> int:
    """Store checked changes, with one replay, within the caller's `accounting`. Returns how many were rated."""
    starts, touched = [], set()
    for old, new in changes:
        action = Action.CORRECT if old.voided == new.voided else Action.VOID if new.voided else Action.RESTORE
        if start := store_change(tx, old, new, action, reason):
            starts.append(start)
            touched |= {old.winner_id, old.loser_id}
    return ledger.replay_from(tx, min(starts), touched=touched) if starts else 0


def store_change(tx: Writing, old: MatchRow, new: MatchRow, action: Action, reason: str | None) -> Place | None:
    """Returns the place that a replay must start from, if the ratings are affected."""
    if state_of(old) == state_of(new):
        return None
    tx.save(old, replace(new, version=old.version + 1))
    tx.outdate_places([old.event_id, new.event_id])
    start = None if _rated_as(old) == _rated_as(new) else min(place_of(match) for match in (old, new) if counts(match))
    if start:
        ledger.unrate(tx, m.id == old.id)
        tx.reckonings[0].own |= {player: old.id for each in (old, new) for _, player, _ in rated_sides(each)}
        tx.reckonings[0].reaches(start.day)
    audit.note(tx, action, "match", old.id, reason=reason, before=state_of(old), after=state_of(new))
    return start
