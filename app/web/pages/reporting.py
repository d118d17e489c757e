"""A player's door: the invitation, reporting a match, and one's own data."""

from datetime import timedelta
from functools import partial
from typing import Any, Literal

import segno
from fastapi import Response

from app.http.addresses import PathId, site_url
from app.http.files import json_download
from app.services import clubs, events, players
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, parse
from app.services.core.paging import Window
from app.services.inbox import disputes, own_data, submission_views, submissions
from app.services.matches import MatchReport
from app.web import picker
from app.web.form import Form
from app.web.match_form import read_match
from app.web.pages.players import show_player
from app.web.pages.ranking import show_club_table
from app.web.route import page_router
from app.web.visit import Done, Visit, saved

router = page_router()


@router.post("/players/{player_id}/invitation", Permission.INVITE, again=show_player)
def invite_player(tx: Writing, visit: Visit, player_id: PathId) -> Done:
    link, player = site_url(visit.request) + players.invite(tx, player_id).path, players.get(tx, player_id)
    code = segno.make(link, micro=False).svg_data_uri(scale=6, light="#fff")
    page = partial(visit.page, "invitation.html", player=player, link=link, code=code)
    return Done(f"/players/{player.id}?done=secret_shown", page=page)


@router.post("/players/{player_id}/login-name", Permission.INVITE, again=show_player)
def rename_login(tx: Writing, form: Form, player_id: PathId) -> Done:
    players.rename_login(tx, player_id, form.filled(players.LoginName).name)
    return saved(f"/players/{player_id}", "renamed")


@router.post("/players/{player_id}/end-login", Permission.INVITE, again=show_player)
def end_login(tx: Writing, player_id: PathId) -> Done:
    players.end_login(tx, player_id)
    return Done(f"/players/{player_id}?done=access_ended")


@router.post("/clubs/{club_id}/self-reporting", Permission.INVITE, again=show_club_table)
def switch_self_reporting(tx: Writing, form: Form, club_id: PathId) -> Done:
    correction = clubs.ClubCorrection(self_reporting=bool(form.text("self_reporting")))
    return saved(f"/clubs/{clubs.correct(tx, club_id, correction).id}")


@router.get("/me/data", Permission.PLAY)
def download_own_data(tx: Reading, visit: Visit) -> Response:
    return json_download(own_data.everything_about(tx, visit.actor), f"player-{visit.actor.player_id}.json")


@router.get("/reports", Permission.PLAY)
def show_own_reports(tx: Reading, visit: Visit, form: Form) -> Response:
    page = submission_views.reported_by(tx, visit.actor, form.window(50))
    return visit.page("own_reports.html", page=page, disputes=disputes.raised_by(tx, visit.actor))


@router.get("/report", Permission.PLAY)
def show_report_form(tx: Reading, visit: Visit) -> Response:
    last = submission_views.reported_by(tx, visit.actor, Window(1)).items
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
    won, opponent = (
        visit.form.value("result", Literal["won", "lost"]) == "won",
        picker.one_player(tx, visit.form, "opponent").id,
    )
    given: dict[str, Any] = {name: value for name, value in read_match(visit.form).items() if value is not None}
    if not won and given.get("winner_score", 0) < given.get("loser_score", 0):
        given["winner_score"], given["loser_score"] = given["loser_score"], given["winner_score"]
    winner, loser = (tx.actor.player_id, opponent)[:: 1 if won else -1]
    return parse(MatchReport, given | {"winner": winner, "loser": loser})


@router.post("/report", Permission.PLAY, again=show_report_form)
def report_match(tx: Writing, visit: Visit, form: Form) -> Done:
    """Where both players have told of one match and agree, it is confirmed at once."""
    same_as = form.value("same_as", Id | None)
    sent = submissions.submit(tx, _reported(tx, visit), same_as=same_as, pairs_unasked=False)
    is_agreed = not any(each.code in ("reports_differ", "already_stored") for each in sent.warnings)
    if sent.twin_id and is_agreed and submission_views.get(tx, tx.actor, sent.twin_id).may_confirm:
        confirmed = submissions.confirm(tx, sent.twin_id)
        return Done(f"/matches/{confirmed.match_id}?done=confirmed", confirmed.warnings)
    return Done(f"/submissions/{sent.id}?done=reported")
