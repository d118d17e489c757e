"""The two pages where matches are entered one after another: a secretary's evening, and a player's own report.

With scripts, their forms go through the outbox. `enter_match` and `report_match` carry a form out in either case.
"""

from dataclasses import asdict
from datetime import date, timedelta
from typing import Any

from fastapi import Response

from app.faults import Fault, InvalidError, fault
from app.services import drawing, events, matches, tournaments
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id, Input, parse
from app.services.core.listing import Window
from app.services.inbox import confirming, reporting, submissions
from app.services.inbox.submissions import Submission
from app.services.matches import MatchReport, SavedMatch
from app.web import picker
from app.web.form import Form
from app.web.links import redirect
from app.web.match_form import KEPT_FIELDS, own_club_name, read_match, read_submission
from app.web.route import page_router
from app.web.visit import Done, Visit, saved

router = page_router()

_USUAL_LENGTH = 7


class _Evening(Input):
    """The day and the event that matches are being entered for."""

    played_on: Day | None = None
    event_id: Id | None = None


# A secretary's evening


@router.get("/enter", Permission.RECORD_MATCHES)
def show_evening(tx: Reading, visit: Visit, form: Form) -> Response:
    """Show the form for entering matches one after another, with the match just saved and the day's others."""
    try:
        evening = form.as_model(_Evening)
    except InvalidError:  # The form says so beside the field.
        evening = _Evening()
    day = evening.played_on or tx.today
    of_the_day = matches.MatchFilter(since=day, until=day)
    kept = _kept_for_next_match(form)
    if evening.event_id and (event := events.find(tx, evening.event_id)):
        kept["event_id"] = str(event.id)  # The event may have been merged into this one.
    return visit.page(
        "evening.html",
        **evening_values(tx, day, evening.event_id, kept),
        events=picker.offered_events(tx, form),
        club=own_club_name(tx, visit.actor),
        saved=matches.receipt(tx, visit.actor, form.text("saved")),
        matches=matches.newest_first(tx, of_the_day, 200, reported_by=visit.actor).items,
    )


def evening_values(tx: Reading, day: date, event_id: int | None, kept: dict[str, str]) -> dict[str, Any]:
    """Return what evening.html needs that is the same for every user."""
    return {
        "values": {"played_on": day.isoformat(), "length": _USUAL_LENGTH} | kept,
        "kept_fields": KEPT_FIELDS,
        "day": day,
        "labels": tournaments.labels_of(tx, event_id),
        "likely_players": [asdict(group) for group in matches.likely_players(tx, day, event_id)],
    }


@router.post("/enter", Permission.RECORD_MATCHES, again=show_evening)
def record_match(tx: Writing, form: Form) -> Response:
    """Record the match or the bye in the form, and lead to the form for the next. The same form counts once."""
    receipt_key = form.fingerprint("/enter")
    if not matches.receipt(tx, tx.actor, receipt_key):
        match = enter_match(tx, form)
        if match is None:
            return redirect("/enter", **_kept_for_next_match(form), done="bye")
        matches.keep_receipt(tx, receipt_key, match)
    return redirect("/enter", **_kept_for_next_match(form), saved=receipt_key)


def enter_match(tx: Writing, form: Form) -> SavedMatch | None:
    """Record the form's match, with the players that it marks as new, and return it. For a bye, return None."""
    tx.actor.authorise(Permission.RECORD_MATCHES)
    if form.text("bye"):
        _record_bye(tx, form)
        return None
    sides, warnings = picker.pick_or_add(tx, form, *_player_fields(form))
    given = {name: value for name, value in read_match(form).items() if value is not None}
    if form.text("pairing_id"):
        result = parse(drawing.PairingResult, given | sides)
        answers = parse(drawing.ResultAnswers, form.given("same_as"))
        return drawing.record_result(tx, form.value("pairing_id", Id), result, answers, is_typed_on_a_page=True)
    report = parse(MatchReport, given | sides)
    options = parse(matches.PostOptions, form.given("same_as"))
    return matches.record(tx, report, options, is_typed_on_a_page=True, noted=warnings)


def _player_fields(form: Form) -> tuple[str, ...]:
    """Return the fields that must name a player. A tap on a pairing's winner need not name the loser."""
    return ("winner",) if form.text("pairing_id") and not form.text("loser") else ("winner", "loser")


def _record_bye(tx: Writing, form: Form) -> None:
    """Record a bye in the form's event for the player in its winner field. Refuse a form with a loser or a score."""
    if form.given("loser", "score"):
        raise InvalidError(fault("invalid_value", "A bye has no loser and no score. Leave them empty.", field="loser"))
    sides, _ = picker.pick_or_add(tx, form, "winner")
    try:
        bye = parse(tournaments.NewBye, form.given("class", "stage", "round") | {"player": sides["winner"]})
        tournaments.add_bye(tx, form.value("event_id", Id), bye)
    except InvalidError as error:
        raise InvalidError(*map(_move_to_winner_field, error.faults)) from None


def _move_to_winner_field(found: Fault) -> Fault:
    """Return a fault about a bye's player as one about the form's winner field, and any other fault as it is."""
    if found.field == "player":
        return found.at(field="winner")
    return found


def _kept_for_next_match(form: Form) -> dict[str, str]:
    """Return the fields that are filled in, of those that stay from one match of an evening to the next."""
    return form.given(*KEPT_FIELDS)


# A player's own report


@router.get("/report", Permission.PLAY)
def show_new_submission(tx: Reading, visit: Visit) -> Response:
    """Show the form in which a player reports a match.

    It has the length of their last report, and also its event if that match was played today.
    """
    kept: dict[str, object] = {}
    if earlier := submissions.reported_by(tx, visit.actor, Window(1)).items:
        last = earlier[0]
        kept["length"] = last.length
        if last.played_on == tx.today:
            kept["event_id"] = last.event_id
    may_report = reporting.reporting_club(tx, visit.actor) is not None
    return visit.page("report.html", **report_values(tx, kept), may_report=may_report)


def report_values(tx: Reading, kept: dict[str, object]) -> dict[str, Any]:
    """Return what report.html needs for a new report that is the same for every user."""
    return {
        "own": None,
        "values": {"played_on": tx.today, "length": _USUAL_LENGTH, "event_id": None} | kept,
        "events": reportable_events(tx),
        "likely_players": [asdict(group) for group in matches.likely_players(tx, tx.today, None)],
    }


def reportable_events(tx: Reading) -> list[events.Event]:
    """Return the events that a player may still report a match from, and next week's, the newest first.

    Those to come are for a phone that has no network when they are played.
    """
    since = tx.today - timedelta(tx.settings.report_days)
    return events.newest_first(tx, events.EventFilter(since=since, until=tx.today + timedelta(7)))


@router.post("/report", Permission.PLAY, again=show_new_submission)
def submit_match(tx: Writing, form: Form) -> Done:
    """Store a player's report of a match, and lead to the report, or to its match if that is confirmed at once."""
    return lead_to(report_match(tx, form), "reported")


def report_match(tx: Writing, form: Form) -> Submission:
    """Store the report in a player's form, and return it. If the opponent has reported the same, it is confirmed."""
    tx.actor.authorise(Permission.PLAY)
    given = {name: value for name, value in read_submission(tx, form).items() if value is not None}
    report = parse(MatchReport, given)
    same_as = form.value("same_as", Id | None)
    pairing_id = form.value("pairing_id", Id | None)
    submission = reporting.submit(tx, report, same_as=same_as, pairing_id=pairing_id, is_typed_on_a_page=True)
    return confirming.confirm_if_both_agree(tx, submission.id) or submission


def lead_to(submission: Submission, done: str) -> Done:
    """Return the answer that leads to a confirmed report's match, or else to the report, with the notice `done`."""
    if submission.match_id:
        return saved(f"/matches/{submission.match_id}", "confirmed", warnings=submission.warnings)
    return saved(f"/submissions/{submission.id}", done)
