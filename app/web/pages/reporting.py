"""A player's door: the invitation, reporting a match, and one's own data."""

from datetime import timedelta
from functools import partial
from typing import Annotated, Any, Literal

import segno
from fastapi import Response

from app.faults import ConflictError, fault
from app.http.addresses import PathId, site_url
from app.http.files import json_download
from app.services import clubs, events, players
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.core.fields import Input, parse
from app.services.inbox import own_data, submission_views, submissions
from app.services.matches import MatchReport
from app.web import picker
from app.web.access import needs, page_router
from app.web.match_form import read_match
from app.web.pages.players import show_player
from app.web.pages.ranking import show_club_table
from app.web.visit import Done, Visit, saved

router = page_router()
MayPlay = Annotated[Visit, needs(Permission.PLAY)]
MayInvite = Annotated[Visit, needs(Permission.INVITE)]


class _Result(Input):
    result: Literal["won", "lost"]


@router.post("/players/{player_id}/invitation")
def invite_player(player_id: PathId, visit: MayInvite) -> Response:
    def invite(tx: Writing) -> Done:
        link, player = site_url(visit.request) + players.invite(tx, player_id).path, players.get(tx, player_id)
        code = segno.make(link, micro=False).svg_data_uri(scale=6, light="#fff")
        page = partial(visit.page, "invitation.html", player=player, link=link, code=code)
        return Done(f"/players/{player.id}?done=secret_shown", page=page)

    return visit.change(invite, partial(show_player, player_id, visit))


@router.post("/players/{player_id}/end-login")
def end_login(player_id: PathId, visit: MayInvite) -> Response:
    def end(tx: Writing) -> Done:
        players.end_login(tx, player_id)
        return Done(f"/players/{player_id}?done=access_ended")

    return visit.change(end, partial(show_player, player_id, visit))


@router.post("/clubs/{club_id}/self-reporting")
def switch_self_reporting(club_id: PathId, visit: MayInvite) -> Response:
    correction = clubs.ClubCorrection(self_reporting=bool(visit.form.text("self_reporting")))
    return visit.change(
        lambda tx: saved(f"/clubs/{clubs.correct(tx, club_id, correction).id}"),
        partial(show_club_table, club_id, visit),
    )


@router.get("/me/data")
def download_own_data(visit: MayPlay) -> Response:
    with visit.reading() as tx:
        return json_download(own_data.everything_about(tx, visit.actor), f"player-{visit.actor.player_id}.json")


@router.get("/report")
def show_report_form(visit: MayPlay) -> Response:
    with visit.reading() as tx:
        last = submission_views.reported_by(tx, visit.actor, 1)
        recent = events.EventFilter(since=tx.today - timedelta(tx.settings.report_days), until=tx.today)
        values = {"played_on": tx.today, "length": last[0].length if last else 7}
        return visit.page(
            "report.html",
            club=submissions.reporting_club(tx, visit.actor),
            values=values | {"event_id": last[0].event_id if last and last[0].played_on == tx.today else None},
            events=events.newest_first(tx, recent),
        )


def _reported(tx: Writing, visit: Visit) -> MatchReport:
    """The loser may have written their own points first."""
    won, opponent = visit.form.filled(_Result).result == "won", picker.one_player(tx, visit.form, "opponent").id
    given: dict[str, Any] = {name: value for name, value in read_match(visit.form).items() if value is not None}
    if not won and given.get("winner_score", 0) < given.get("loser_score", 0):
        given["winner_score"], given["loser_score"] = given["loser_score"], given["winner_score"]
    winner, loser = (tx.actor.player_id, opponent)[:: 1 if won else -1]
    return parse(MatchReport, given | {"winner": winner, "loser": loser})


@router.post("/report")
def report_match(visit: MayPlay) -> Response:
    def report(tx: Writing) -> Done:
        sent = submissions.submit(tx, _reported(tx, visit), rematch=bool(visit.form.text("rematch")))
        if sent.twin_id:  # Raising takes it back.
            raise ConflictError(
                fault("already_reported", "Your opponent has reported this match.", field="rematch", id=sent.twin_id)
            )
        return Done(
            f"/submissions/{sent.id}?done=reported", [each for each in sent.warnings if each.code != "already_stored"]
        )

    return visit.change(report, partial(show_report_form, visit))
