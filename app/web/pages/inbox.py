"""What waits for a user, and acting on it."""

from datetime import timedelta
from functools import partial
from typing import Any, Literal

import segno
from fastapi import Response

from app.faults import InvalidError, fault
from app.http.responses import json_download
from app.http.routes import PathId, site_url
from app.rules.result import Outcome
from app.services import clubs, events, players
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, parse
from app.services.core.listing import Window
from app.services.inbox import confirming, disputes, own_data, reporting, submission_views, waiting
from app.services.inbox.submission_views import Submission
from app.services.matches import MatchChanges, MatchReport
from app.web import picker
from app.web.form import Form
from app.web.links import redirect
from app.web.match_form import read_match
from app.web.pages.lists import show_club_table
from app.web.pages.matches import show_match
from app.web.pages.players import show_player
from app.web.route import page_router
from app.web.visit import Done, Visit, saved

router = page_router()


@router.get("/inbox", Permission.USE_INBOX)
def show_inbox(tx: Reading, visit: Visit) -> Response:
    return visit.page("inbox.html", items=waiting.items(tx, visit.actor))


@router.post("/inbox", Permission.USE_INBOX, again=show_inbox)
def confirm_ticked(tx: Writing, form: Form) -> Done:
    """All of them, or none."""
    if not (ids := form.value("submission", list[Id])):
        raise InvalidError(fault("required", "Tick the reports that you confirm."))
    ticked = {each: form.value(f"version-{each}", list[Id]) or None for each in ids}
    return Done("/inbox?done=all_confirmed", confirming.confirm_all(tx, ticked))


@router.get("/submissions/{submission_id}", Permission.USE_INBOX)
def show_submission(tx: Reading, visit: Visit, submission_id: PathId) -> Response:
    return visit.page("submission.html", own=submission_views.get(tx, visit.actor, submission_id))


@router.post("/submissions/{submission_id}/confirm", Permission.USE_INBOX, again=show_submission)
def confirm_submission(tx: Writing, form: Form, submission_id: PathId) -> Done:
    confirmed = confirming.confirm(tx, submission_id, same_as=form.value("same_as", Id | None), versions=form.versions)
    return Done(f"/matches/{confirmed.match_id}?done=confirmed", confirmed.warnings)


@router.post("/submissions/{submission_id}/reject", Permission.USE_INBOX, again=show_submission)
def reject_submission(tx: Writing, form: Form, submission_id: PathId) -> Done:
    confirming.reject(tx, submission_id, form.reason, versions=form.versions)
    return saved("/inbox", "rejected")


@router.post("/submissions/{submission_id}/withdraw", Permission.PLAY, again=show_submission)
def withdraw_submission(tx: Writing, submission_id: PathId) -> Done:
    reporting.withdraw(tx, submission_id)
    return saved("/reports", "report_withdrawn")


@router.post("/inbox/rejections/{submission_id}", Permission.PLAY, again=show_inbox)
def mark_as_read(tx: Writing, submission_id: PathId) -> Done:
    waiting.mark_as_read(tx, submission_id)
    return saved("/inbox", "rejection_read")


@router.post("/matches/{match_id}/dispute", Permission.PLAY, again=show_match)
def dispute_match(tx: Writing, form: Form, match_id: PathId) -> Response:
    disputes.dispute(tx, match_id, form.reason)
    return redirect(f"/matches/{match_id}", done="disputed")


@router.post("/inbox/disputes/{dispute_id}", Permission.RECORD_MATCHES, again=show_inbox)
def answer_dispute(tx: Writing, form: Form, dispute_id: PathId) -> Done:
    disputes.answer(tx, dispute_id, form.as_model(disputes.Answer).answer)
    return saved("/inbox", "answered")


@router.post("/inbox/events/{event_id}", Permission.EDIT_EVENTS, again=show_inbox)
def accept_findings(tx: Writing, event_id: PathId) -> Done:
    waiting.accept_findings(tx, event_id)
    return saved("/inbox", "findings_left")


_IN_THE_FORM = ("played_on", "winner", "loser", "length", "winner_score", "loser_score", "outcome", "event_id")


@router.post("/players/{player_id}/invitation", Permission.INVITE, again=show_player)
def invite_player(tx: Writing, visit: Visit, player_id: PathId) -> Done:
    link, player = site_url(visit.request) + players.invite(tx, player_id).path, players.get(tx, player_id)
    code = segno.make(link, micro=False).svg_data_uri(scale=6, light="#fff")
    page = partial(visit.page, "invitation.html", player=player, link=link, code=code)
    return Done(f"/players/{player.id}?done=secret_shown", page=page)


@router.post("/players/{player_id}/login-name", Permission.INVITE, again=show_player)
def rename_login(tx: Writing, form: Form, player_id: PathId) -> Done:
    players.rename_login(tx, player_id, form.as_model(players.LoginName).name)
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


def _recent_events(tx: Reading) -> list[events.Event]:
    return events.newest_first(
        tx, events.EventFilter(since=tx.today - timedelta(tx.settings.report_days), until=tx.today)
    )


@router.get("/report", Permission.PLAY)
def show_report_form(tx: Reading, visit: Visit) -> Response:
    last = submission_views.reported_by(tx, visit.actor, Window(1)).items
    values = {"played_on": tx.today, "length": last[0].length if last else 7}
    return visit.page(
        "report.html",
        own=None,
        club=reporting.reporting_club(tx, visit.actor),
        values=values | {"event_id": last[0].event_id if last and last[0].played_on == tx.today else None},
        events=_recent_events(tx),
    )


def _read_report(tx: Writing, form: Form) -> dict[str, Any]:
    """Return the form's fields as those of a match. A loser may have written their own points first."""
    won = form.value("result", Literal["won", "lost"]) == "won"
    own, opponent = tx.actor.player_id, picker.find_player(tx, form, "opponent").id
    given = read_match(form) | {"winner": own if won else opponent, "loser": opponent if won else own}
    if not won and (given["winner_score"] or 0) < (given["loser_score"] or 0):
        given["winner_score"], given["loser_score"] = given["loser_score"], given["winner_score"]
    return given


def _after_reporting(tx: Writing, sent: Submission, done: str) -> Done:
    """Lead to the report. Where both players have now told of one match and agree, it is confirmed at once."""
    confirmed = confirming.confirm_if_both_agree(tx, sent.id)
    if confirmed:
        return Done(f"/matches/{confirmed.match_id}?done=confirmed", confirmed.warnings)
    return Done(f"/submissions/{sent.id}?done={done}")


@router.post("/report", Permission.PLAY, again=show_report_form)
def report_match(tx: Writing, form: Form) -> Done:
    report = parse(MatchReport, {name: value for name, value in _read_report(tx, form).items() if value is not None})
    sent = reporting.submit(tx, report, same_as=form.value("same_as", Id | None), is_typed_on_a_page=True)
    return _after_reporting(tx, sent, "reported")


@router.get("/submissions/{submission_id}/edit", Permission.PLAY)
def show_report_to_edit(tx: Reading, visit: Visit, submission_id: PathId) -> Response:
    row = reporting.own_waiting_report(tx, visit.actor, submission_id)
    own = submission_views.get(tx, visit.actor, row.id)
    values = {
        "opponent": players.reference_to(tx, row.opponent_id),
        "result": "won" if row.won else "lost",
        "length": own.length,
        "score": None if own.winner_score is None else f"{own.winner_score}-{own.loser_score}",
        "outcome": own.outcome,
        "played_on": own.played_on,
        "event_id": own.event_id,
    }
    if own.outcome is Outcome.WALKOVER:  # The form has no field for it but the score.
        values |= {"score": "w.o.", "outcome": Outcome.PLAYED}
    choices = _recent_events(tx)
    if own.event_id and own.event_id not in (each.id for each in choices):
        choices.append(events.get(tx, own.event_id))
    return visit.page("report.html", own=own, club=None, values=values, events=choices)


@router.post("/submissions/{submission_id}/edit", Permission.PLAY, again=show_report_to_edit)
def edit_report(tx: Writing, form: Form, submission_id: PathId) -> Done:
    given = _read_report(tx, form)
    changes = parse(MatchChanges, {name: given[name] for name in _IN_THE_FORM})
    same_as = form.value("same_as", Id | None)
    sent = reporting.edit(tx, submission_id, changes, same_as=same_as, versions=form.versions, is_typed_on_a_page=True)
    return _after_reporting(tx, sent, "report_edited")
