"""A match with its arithmetic, and correcting, voiding and restoring it."""

from collections.abc import Callable
from math import sqrt

from fastapi import APIRouter, Response

from app.http.addresses import PathId
from app.names import tidy
from app.rules.scoresheet import Game, add_up
from app.services import events, matches, players
from app.services.core.archive import Writing
from app.services.core.fields import Day, Id, Input, Why, parse
from app.services.matches import Cursor, Match
from app.services.matches.checking import MatchCorrection, StartScore, as_reported, sheet_games
from app.web.changes import differences
from app.web.match_form import games_text, read_match
from app.web.visit import Anyone, Secretary, Visit, redirect

router = APIRouter()


class _Filter(Input):
    player_id: Id | None = None
    opponent_id: Id | None = None
    event_id: Id | None = None
    import_id: Id | None = None
    until: Day | None = None
    before: Cursor = None


class _Version(Input):
    version: Id


@router.get("/matches")
def show_matches(visit: Anyone) -> Response:
    with visit.reading() as tx:
        return visit.page("matches.html", page=matches.newest_first(tx, **dict(visit.filled(_Filter)), limit=50))


def _scoresheet(match: Match) -> list[tuple[Game, tuple[int, int], bool]]:
    """Each game, the score after it, and whether it was the Crawford game."""
    games = sheet_games(match.games)
    start = (match.start_score.winner, match.start_score.loser) if match.start_score else (0, 0)
    scores = add_up(match.length, games, start)
    return [(game, scores[n + 1].points, scores[n].is_crawford and match.length > 1) for n, game in enumerate(games)]


@router.get("/matches/{match_id}")
def show_match(match_id: PathId, visit: Anyone) -> Response:
    with visit.reading() as tx:
        match = matches.get(tx, match_id)
        return visit.page(
            "match.html",
            match=match,
            root=sqrt(match.length),
            scoresheet=_scoresheet(match),
            changes=[(c, differences(tx, c) if c.before else []) for c in matches.changes(tx, match_id)],
            may_change=visit.user and matches.may_change(tx, visit.user, match_id),
        )


@router.get("/matches/{match_id}/correct")
def show_correction(match_id: PathId, visit: Secretary) -> Response:
    with visit.reading() as tx:
        stored = matches.stored(tx, match_id)
        visit.actor.require_owner(stored.reporter_id, stored.reporter_club_id)
        match = matches.view(stored)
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
        action(tx, [visit.filled(_Version).version])
        return redirect(f"/matches/{match_id}", done="saved")

    return visit.change(change, lambda: show_correction(match_id, visit))


@router.post("/matches/{match_id}/correct")
def correct_match(match_id: PathId, visit: Secretary) -> Response:
    def correct(tx: Writing, versions: list[int]) -> None:
        values, match = read_match(visit) | visit.given("reason"), matches.get(tx, match_id)
        # The form omits the cubes, the kinds and the start score, so those are carried over.
        if games_text(values["games"]) == games_text(match.games):
            values["games"] = match.games
        if values["games"] and (start := match.start_score):
            is_swapped = tidy(visit.text("winner")) == players.reference_to(tx, match.loser.id)
            values["start_score"] = StartScore(winner=start.loser, loser=start.winner) if is_swapped else start
        matches.correct(tx, match_id, parse(MatchCorrection, values), versions=versions)

    return _change(visit, match_id, correct)


@router.post("/matches/{match_id}/void")
def void_match(match_id: PathId, visit: Secretary) -> Response:
    return _change(visit, match_id, lambda tx, v: matches.void(tx, match_id, visit.filled(Why).reason, versions=v))


@router.post("/matches/{match_id}/restore")
def restore_match(match_id: PathId, visit: Secretary) -> Response:
    return _change(visit, match_id, lambda tx, v: matches.restore(tx, match_id, visit.filled(Why).reason, versions=v))
