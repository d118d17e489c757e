"""A match with its arithmetic, and correcting, voiding and restoring it."""

from collections.abc import Callable
from math import sqrt
from typing import Annotated

from fastapi import APIRouter, Response

from app.http.addresses import PathId
from app.services import events, matches, players
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.core.fields import Id, Input, Why, parse
from app.services.matches.checking import MatchCorrection, as_reported
from app.web.access import Anyone, needs
from app.web.changes import differences
from app.web.links import redirect
from app.web.match_form import games_text, read_match
from app.web.visit import Visit

router = APIRouter()
MayRecord = Annotated[Visit, needs(Permission.RECORD_MATCHES)]


class _Version(Input):
    version: Id


@router.get("/matches")
def show_matches(visit: Anyone) -> Response:
    with visit.reading() as tx:
        return visit.page(
            "matches.html", page=matches.newest_first(tx, **dict(visit.form.filled(matches.MatchFilter)), limit=50)
        )


@router.get("/matches/{match_id}")
def show_match(match_id: PathId, visit: Anyone) -> Response:
    with visit.reading() as tx:
        match = matches.get(tx, match_id)
        return visit.page(
            "match.html",
            match=match,
            root=sqrt(match.length),
            scoresheet=matches.scoresheet_of(match),
            changes=[(c, differences(tx, c) if c.before else []) for c in matches.changes(tx, match_id)],
            may_change=visit.user and matches.may_change(tx, visit.user, match_id),
        )


@router.get("/matches/{match_id}/correct")
def show_correction(match_id: PathId, visit: MayRecord) -> Response:
    with visit.reading() as tx:
        stored, match = matches.own_match(tx, visit.actor, match_id), matches.get(tx, match_id)
        values = as_reported(stored) | {
            "winner": players.reference_to(tx, match.winner.id),
            "loser": players.reference_to(tx, match.loser.id),
            "score": None if match.winner_score is None else f"{match.winner_score}-{match.loser_score}",
            "games": games_text(match.games),
            "friendly": not stored.rated,
        }
        return visit.page("match_form.html", match=match, values=values, events=events.newest_first(tx))


def _change(visit: Visit, match_id: int, action: Callable[[Writing, list[int]], object]) -> Response:
    def change(tx: Writing) -> Response:
        action(tx, [visit.form.filled(_Version).version])
        return redirect(f"/matches/{match_id}", done="saved")

    return visit.change(change, lambda: show_correction(match_id, visit))


@router.post("/matches/{match_id}/correct")
def correct_match(match_id: PathId, visit: MayRecord) -> Response:
    def correct(tx: Writing, versions: list[int]) -> None:
        correction = parse(MatchCorrection, read_match(visit.form) | visit.form.given("reason"))
        matches.correct(tx, match_id, matches.with_details_kept(tx, match_id, correction), versions=versions)

    return _change(visit, match_id, correct)


@router.post("/matches/{match_id}/void")
def void_match(match_id: PathId, visit: MayRecord) -> Response:
    return _change(visit, match_id, lambda tx, v: matches.void(tx, match_id, visit.form.filled(Why).reason, versions=v))


@router.post("/matches/{match_id}/restore")
def restore_match(match_id: PathId, visit: MayRecord) -> Response:
    return _change(
        visit, match_id, lambda tx, v: matches.restore(tx, match_id, visit.form.filled(Why).reason, versions=v)
    )
