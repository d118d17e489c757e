"""Work out the plan for correcting, voiding or restoring one match."""

from dataclasses import replace

from app.db.rows import MatchRow
from app.faults import ConflictError, ForbiddenError, fault
from app.services import players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import parse
from app.services.core.versions import Versions
from app.services.matches import access, sent_versions, views
from app.services.matches.applying import SavedMatch, apply_plan, saved_matches
from app.services.matches.checking import (
    FIELDS_BY_SIDE,
    MatchCorrection,
    MatchReport,
    StartScore,
    as_reported,
    check_report,
    require_score_again,
    sheet_games,
    state_of,
)
from app.services.matches.plans import Change, Plan
from app.services.players import KnownPlayer, Roster


def correct(
    tx: Writing,
    match_id: int,
    correction: MatchCorrection,
    *,
    versions: Versions = None,
    remove_file: bool = False,
    is_typed_on_a_page: bool = False,
) -> SavedMatch:
    """Change some fields and check the whole match again. It keeps its position in the order of entry.

    With `versions`, the match must still be at one of them. `remove_file` is for a transcript that it contradicts.
    """
    match = access.load_for_change(tx, match_id, versions)
    sent = correction.model_dump(exclude_unset=True, exclude={"reason"}, by_alias=True)
    report = as_reported(match)
    if "games" in sent and not sent["games"]:
        report["start_score"] = None
    if sent.get("games") and (match.sheet or {}).get("gives_score"):
        report["winner_score"] = report["loser_score"] = None
    corrected, warnings = check_report(tx, parse(MatchReport, report | sent), match)
    if corrected.winner_id != players.get_row(tx, match.winner_id).id:
        require_score_again(report, sent)
    if not sent.keys() & FIELDS_BY_SIDE:
        corrected.sheet = match.sheet
    _require_a_free_external_id(tx, match, corrected)
    changes = [Change(match, corrected, warnings=warnings)]
    plan = Plan(
        changes,
        "correction",
        correction.reason,
        removes_contradicted_files=remove_file,
        is_typed_on_a_page=is_typed_on_a_page,
    )
    return saved_matches(tx, changes, apply_plan(tx, plan))[0]


def _require_a_free_external_id(tx: Reading, old: MatchRow, new: MatchRow) -> None:
    """Refuse a new external id that another of the club's matches has."""
    if new.external_id is None or new.external_id == old.external_id:
        return
    holder = sent_versions.by_external_id(tx, new.reporter_club_id, [new.external_id]).get(new.external_id)
    if holder not in (None, old.id):
        taken = fault("external_id_taken", "Match {match_id} has this external id.", match_id=holder)
        raise ConflictError(taken.at(field="external_id"))


def with_details_kept(tx: Reading, match_id: int, correction: MatchCorrection) -> MatchCorrection:
    """Complete a correction whose scoresheet has only each game's points.

    The cubes and kinds stay if the points are the same. The start score stays, and follows its players.
    """
    match = views.get(tx, match_id)
    kept = correction.model_dump(exclude_unset=True, by_alias=True)
    old_points = [(game.won_by, game.value) for game in sheet_games(match.games)]
    new_points = [(game.won_by, game.value) for game in sheet_games(correction.games)]
    if old_points == new_points:
        kept["games"] = match.games
    start = match.start_score
    if new_points and start:
        reference = match.winner.id if correction.winner is None else correction.winner
        winner = Roster.for_pair(tx, reference, reference).find(reference)
        if isinstance(winner, KnownPlayer) and winner.id == match.loser.id:
            start = StartScore(winner=start.loser, loser=start.winner)
        kept["start_score"] = start
    return parse(MatchCorrection, kept)


def void(tx: Writing, match_id: int, reason: str, *, versions: Versions = None) -> SavedMatch:
    """Make a match count for nothing. It stays in the archive, and can be restored."""
    match = access.load_for_change(tx, match_id, versions)
    if match.voided and tx.actor.may(Permission.REWRITE_HISTORY) and not access.was_voided_by_an_admin(tx, match):
        # The match is as it was, but from now on only an admin may restore it.
        audit.note(tx, Action.VOID, "match", match_id, reason=reason, before=state_of(match), after=state_of(match))
    return apply_correction(tx, Change(match, replace(match, voided=True)), reason)


def restore(tx: Writing, match_id: int, reason: str, *, versions: Versions = None) -> SavedMatch:
    """Let a voided match count again, if it still passes the rules."""
    match = access.load_for_change(tx, match_id, versions)
    if not access.may_restore(tx, tx.actor, match):
        raise ForbiddenError(fault("wrong_role", "An admin voided this match, so only an admin may restore it."))
    players.restore_removed(tx, (match.winner_id, match.loser_id))
    restored, warnings = check_report(tx, parse(MatchReport, as_reported(match)), replace(match, voided=False))
    return apply_correction(tx, Change(match, replace(restored, sheet=match.sheet), warnings=warnings), reason)


def apply_correction(tx: Writing, change: Change, reason: str | None = None) -> SavedMatch:
    """Carry out the plan that has this one change to a stored match."""
    rerated = apply_plan(tx, Plan([change], "correction", reason))
    return saved_matches(tx, [change], rerated)[0]
