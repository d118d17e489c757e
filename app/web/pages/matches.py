"""A match with its arithmetic, and correcting, voiding and restoring it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Response

from app.http.addresses import PathId
from app.http.files import transcript_download
from app.rating.formula import FORMULA
from app.rules.facts import FURTHER_LABELS
from app.services import clubs, events, matches, players
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Input, Why, parse
from app.services.inbox import disputes
from app.services.matches import MatchCorrection, SavedMatch, as_reported
from app.web import picker
from app.web.access import Anyone, needs, page_router
from app.web.changes import differences
from app.web.match_form import KEPT, games_text, read_match
from app.web.visit import Done, Visit, saved

router = page_router()
MayRecord = Annotated[Visit, needs(Permission.RECORD_MATCHES)]


class _Version(Input):
    version: Id


class _Settled(Input):
    settle: list[Id]


@router.get("/matches")
def show_matches(visit: Anyone) -> Response:
    chosen = visit.form.usable(matches.MatchPage)
    with visit.reading() as tx:
        named = [players.get(tx, each).name for each in (chosen.player_id, chosen.opponent_id) if each is not None]
        return visit.page(
            "matches.html",
            page=matches.newest_first(tx, chosen, 50),
            chosen=chosen,
            players=named,
            event=None if chosen.event_id is None else events.get(tx, chosen.event_id),
            club=None if chosen.club_id is None else clubs.get(tx, chosen.club_id),
            clubs=clubs.everyone(tx),
            query=urlencode(chosen.model_dump(exclude_none=True, by_alias=True, exclude={"before"})),
        )


@router.get("/matches/{match_id}")
def show_match(match_id: PathId, visit: Anyone) -> Response:
    with visit.reading() as tx:
        match = matches.get(tx, match_id)
        return visit.page(
            "match.html",
            match=match,
            formula=FORMULA,
            further_labels=[(each.title, getattr(match, each.attribute)) for each in FURTHER_LABELS],
            scoresheet=matches.scoresheet_of(match),
            changes=[
                (c, differences(tx, c) if c.before else [], None) for c in matches.changes(tx, visit.user, match_id)
            ],
            disputes=disputes.about(tx, visit.user, match_id) if visit.user else [],
            may_dispute=visit.user and disputes.may_dispute(tx, visit.user, match),
            may_change=visit.user and matches.may_change(tx, visit.user, match_id),
        )


@router.get("/matches/{match_id}/transcript")
def download_transcript(match_id: PathId, visit: Anyone) -> Response:
    with visit.reading() as tx:
        return transcript_download(matches.transcript_for(tx, visit.user, match_id), match_id)


def _values(tx: Reading, visit: Visit, match_id: int) -> dict[str, object]:
    stored, match = matches.own_match(tx, visit.actor, match_id), matches.get(tx, match_id)
    return {name: as_reported(stored)[name] for name in (*KEPT, "played_at", "outcome")} | {
        "winner": players.reference_to(tx, match.winner.id),
        "loser": players.reference_to(tx, match.loser.id),
        "score": None if match.winner_score is None else f"{match.winner_score}-{match.loser_score}",
        "games": games_text(match.games),
        "friendly": not stored.rated,
    }


@router.get("/matches/{match_id}/correct")
def show_correction(match_id: PathId, visit: MayRecord) -> Response:
    with visit.reading() as tx:
        return visit.page(
            "match_form.html",
            values=_values(tx, visit, match_id),
            match=matches.get(tx, match_id),
            disputes=[each for each in disputes.about(tx, visit.actor, match_id) if each.state == "open"],
            events=events.newest_first(tx),
            club=clubs.get(tx, visit.actor.club_id).name if visit.actor.club_id else None,
        )


def _change(visit: Visit, match_id: int, action: Callable[[Writing, list[int]], SavedMatch | None]) -> Response:
    def change(tx: Writing) -> Done:
        before = matches.get(tx, match_id).version
        settled = parse(_Settled, {"settle": visit.form.sent.getlist("settle")}).settle
        with disputes.settling(tx, match_id, settled, visit.form.filled(Why).reason if settled else ""):
            after = action(tx, [visit.form.filled(_Version).version])
        if after is None or after.version == before:
            return saved(f"/matches/{match_id}", is_changed=bool(settled))
        return saved(f"/matches/{match_id}", warnings=after.warnings)

    return visit.change(change, lambda: show_correction(match_id, visit))


@router.post("/matches/{match_id}/correct")
def correct_match(match_id: PathId, visit: MayRecord) -> Response:
    def correct(tx: Writing, versions: list[int]) -> SavedMatch | None:
        is_changed = visit.form.rebase(_values(tx, visit, match_id), matches.get(tx, match_id).version)
        if not (is_changed or visit.form.given("winner_new", "loser_new")):
            return None
        sides, noted = picker.picked_or_added(tx, visit.form, "winner", "loser")
        correction = parse(MatchCorrection, read_match(visit.form) | sides | visit.form.given("reason"))
        match = matches.correct(tx, match_id, matches.with_details_kept(tx, match_id, correction), versions=versions)
        return replace(match, warnings=[*noted, *match.warnings])

    return _change(visit, match_id, correct)


@router.post("/matches/{match_id}/void")
def void_match(match_id: PathId, visit: MayRecord) -> Response:
    return _change(visit, match_id, lambda tx, v: matches.void(tx, match_id, visit.form.filled(Why).reason, versions=v))


@router.post("/matches/{match_id}/restore")
def restore_match(match_id: PathId, visit: MayRecord) -> Response:
    return _change(
        visit, match_id, lambda tx, v: matches.restore(tx, match_id, visit.form.filled(Why).reason, versions=v)
    )
