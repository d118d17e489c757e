"""A match with its arithmetic, and correcting, voiding and restoring it."""

from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlencode

from fastapi import Response

from app.http.responses import transcript_download
from app.http.routes import PathId
from app.rating.formula import calculate_by_hand
from app.rules.facts import FURTHER_LABELS
from app.services import clubs, events, matches, players
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, parse
from app.services.inbox import disputes
from app.services.matches import MatchCorrection, SavedMatch, as_reported
from app.web import picker
from app.web.changes import differences
from app.web.form import Form
from app.web.match_form import KEPT, games_text, read_match
from app.web.route import page_router
from app.web.visit import Done, Visit, saved

router = page_router()


@router.get("/matches")
def show_matches(tx: Reading, visit: Visit, form: Form) -> Response:
    chosen = form.usable(matches.MatchPage)
    named = [players.get(tx, each).name for each in (chosen.player_id, chosen.opponent_id) if each is not None]
    return visit.page(
        "matches.html",
        page=matches.newest_first(tx, chosen, 50),
        chosen=chosen,
        players=named,
        event=None if chosen.event_id is None else events.get(tx, chosen.event_id),
        club=None if chosen.club_id is None else clubs.get(tx, chosen.club_id),
        clubs=clubs.list_all(tx),
        query=urlencode(chosen.model_dump(exclude_none=True, by_alias=True, exclude={"before"})),
    )


@router.get("/matches/{match_id}")
def show_match(tx: Reading, visit: Visit, match_id: PathId) -> Response:
    match = matches.get(tx, match_id)
    formula = tx.regulations.on(match.played_on).formula
    winner, loser = ((side.rating_before or 0, side.experience or 0) for side in (match.winner, match.loser))
    return visit.page(
        "match.html",
        match=match,
        formula=formula,
        sum=None if match.winner.change is None else calculate_by_hand(formula, match.length, winner, loser),
        is_todays_formula=formula == tx.regulations.on(tx.today).formula,
        further_labels=[(each.title, getattr(match, each.attribute)) for each in FURTHER_LABELS],
        scoresheet=matches.scoresheet_of(match),
        changes=[
            (c, differences(tx, c) if c.before else [], None) for c in matches.audit_entries(tx, visit.user, match_id)
        ],
        disputes=disputes.about(tx, visit.user, match_id) if visit.user else [],
        may_dispute=visit.user and disputes.may_dispute(tx, visit.user, match),
        may_change=visit.user and matches.may_change(tx, visit.user, match_id),
    )


@router.get("/matches/{match_id}/transcript")
def download_transcript(tx: Reading, visit: Visit, match_id: PathId) -> Response:
    return transcript_download(matches.transcript_for(tx, visit.user, match_id), match_id)


@router.post("/matches/{match_id}/transcript/remove", Permission.RECORD_MATCHES, again=show_match)
def remove_transcript(tx: Writing, form: Form, match_id: PathId) -> Done:
    match = matches.remove_transcript(tx, match_id, form.reason, versions=form.versions)
    return saved(f"/matches/{match_id}", "transcript_removed", warnings=match.warnings)


def _values(tx: Reading, visit: Visit, match_id: int) -> dict[str, object]:
    stored, match = matches.load_own_match(tx, visit.actor, match_id), matches.get(tx, match_id)
    return {name: as_reported(stored)[name] for name in (*KEPT, "played_at", "outcome")} | {
        "winner": players.reference_to(tx, match.winner.id),
        "loser": players.reference_to(tx, match.loser.id),
        "score": None if match.winner_score is None else f"{match.winner_score}-{match.loser_score}",
        "games": games_text(match.games),
        "friendly": not stored.rated,
    }


@router.get("/matches/{match_id}/correct", Permission.RECORD_MATCHES)
def show_correction(tx: Reading, visit: Visit, match_id: PathId) -> Response:
    return visit.page(
        "match_form.html",
        values=_values(tx, visit, match_id),
        match=matches.get(tx, match_id),
        may_restore=matches.may_restore(tx, visit.actor, matches.stored(tx, match_id)),
        disputes=[each for each in disputes.about(tx, visit.actor, match_id) if each.state == "open"],
        events=events.newest_first(tx),
        club=clubs.get(tx, visit.actor.club_id).name if visit.actor.club_id else None,
    )


def _change(tx: Writing, form: Form, match_id: int, action: Callable[[list[int]], SavedMatch | None]) -> Done:
    """With the disputes that the form settles. `action` gets the version that the form was opened at."""
    before = matches.get(tx, match_id)
    settled = form.value("settle", list[Id])
    with disputes.settling(tx, match_id, settled, form.reason if settled else ""):
        after = action([form.value("version", Id)])
    if after is None or after.version == before.version:
        return saved(f"/matches/{match_id}", "answered", is_changed=bool(settled))
    done = "corrected" if after.voided == before.voided else "voided" if after.voided else "restored"
    return saved(f"/matches/{match_id}", done, warnings=after.warnings)


@router.post("/matches/{match_id}/correct", Permission.RECORD_MATCHES, again=show_correction)
def correct_match(tx: Writing, visit: Visit, form: Form, match_id: PathId) -> Done:
    """The form of a voided match also restores it, so no change in it is dropped."""

    def correct(versions: list[int]) -> SavedMatch | None:
        is_changed = form.rebase(_values(tx, visit, match_id), matches.get(tx, match_id).version)
        if not (is_changed or form.given("winner_new", "loser_new")):
            return None
        sides, noted = picker.picked_or_added(tx, form, "winner", "loser")
        correction = parse(MatchCorrection, read_match(form) | sides | form.given("reason"))
        whole, removes = matches.with_details_kept(tx, match_id, correction), form.text("transcript") == "remove"
        match = matches.correct(tx, match_id, whole, versions=versions, remove_file=removes, is_typed_on_a_page=True)
        return replace(match, warnings=[*noted, *match.warnings])

    def correct_and_restore(versions: list[int]) -> SavedMatch:
        corrected = correct(versions)
        match = matches.restore(tx, match_id, form.reason, versions=None if corrected else versions)
        noted = [each for each in (corrected.warnings if corrected else ()) if each not in match.warnings]
        return replace(match, warnings=[*noted, *match.warnings])

    return _change(tx, form, match_id, correct_and_restore if form.text("restore") else correct)


@router.post("/matches/{match_id}/void", Permission.RECORD_MATCHES, again=show_correction)
def void_match(tx: Writing, form: Form, match_id: PathId) -> Done:
    return _change(tx, form, match_id, lambda v: matches.void(tx, match_id, form.reason, versions=v))
