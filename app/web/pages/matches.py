"""A match with its arithmetic, and correcting, voiding and restoring it."""

import io
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import urlencode

from fastapi import Response

from app.faults import InvalidError, fault
from app.formats.transcripts import MAX_BYTES, read_transcript, report_on
from app.http.responses import transcript_download
from app.http.routes import PathId
from app.rating.formula import calculate_by_hand
from app.rules.facts import FURTHER_LABELS
from app.services import clubs, events, matches, players, tournaments
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id, Input, parse
from app.services.imports import uploads
from app.services.inbox import disputes
from app.services.matches import MatchCorrection, MatchReport, SavedMatch, as_reported
from app.services.players import MemberNumber, Reference
from app.web import picker
from app.web.changes import differences
from app.web.form import Form
from app.web.links import redirect
from app.web.match_form import KEPT_FIELDS, games_text, read_match
from app.web.route import page_router
from app.web.visit import Done, Visit, saved
from app.web.visit import saved as saved_at

router = page_router()


@router.get("/matches")
def show_matches(tx: Reading, visit: Visit, form: Form) -> Response:
    chosen = form.as_filter(matches.MatchPage)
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
    return {name: as_reported(stored)[name] for name in (*KEPT_FIELDS, "played_at", "outcome")} | {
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
        sides, noted = picker.pick_or_add(tx, form, "winner", "loser")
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


class _Evening(Input):
    played_on: Day | None = None
    event_id: Id | None = None


def _own_club(tx: Reading, visit: Visit) -> str | None:
    return clubs.get(tx, visit.actor.club_id).name if visit.actor.club_id else None


@router.get("/enter", Permission.RECORD_MATCHES)
def show_evening(tx: Reading, visit: Visit, form: Form) -> Response:
    try:
        chosen = form.as_model(_Evening)
    except InvalidError:  # The form says so beside the field.
        chosen = _Evening()
    day, actor = chosen.played_on or tx.today, visit.actor
    return visit.page(
        "evening.html",
        values={"played_on": day.isoformat(), "length": 7} | form.given(*KEPT_FIELDS, "friendly"),
        day=day,
        events=events.newest_first(tx),
        club=_own_club(tx, visit),
        labels=tournaments.labels_of(tx, chosen.event_id),
        saved=matches.receipt(tx, actor, form.text("saved")),
        matches=matches.newest_first(tx, matches.MatchFilter(since=day, until=day), 200, reported_by=actor),
    )


def _record_bye(tx: Writing, form: Form) -> Response:
    if form.given("loser", "score"):
        raise InvalidError(fault("invalid_value", "A bye has no loser and no score. Leave them empty.", field="loser"))
    player, _ = picker.pick_or_add(tx, form, "winner")
    try:
        new = parse(tournaments.NewBye, form.given("class", "stage", "round") | {"player": player["winner"]})
        tournaments.add_bye(tx, form.value("event_id", Id), new)
    except InvalidError as error:
        raise InvalidError(*(x.at(field="winner") if x.field == "player" else x for x in error.faults)) from None
    return redirect("/enter", **form.given(*KEPT_FIELDS, "friendly"), done="bye")


@router.post("/enter", Permission.RECORD_MATCHES, again=show_evening)
def record_match(tx: Writing, form: Form) -> Response:
    key = form.fingerprint("/enter")
    if form.text("bye"):
        return _record_bye(tx, form)
    if not matches.receipt(tx, tx.actor, key):
        sides, noted = picker.pick_or_add(tx, form, "winner", "loser")
        given = {name: value for name, value in read_match(form).items() if value is not None}
        report, options = parse(MatchReport, given | sides), parse(matches.PostOptions, form.given("same_as"))
        matches.keep_receipt(tx, key, matches.record(tx, report, options, is_typed_on_a_page=True, noted=noted))
    return redirect("/enter", **form.given(*KEPT_FIELDS, "friendly"), saved=key)


@router.get("/transcript", Permission.RECORD_MATCHES)
def show_transcript_upload(visit: Visit) -> Response:
    return visit.page("transcript.html", report=None)


@router.post("/transcript", Permission.RECORD_MATCHES, again=show_transcript_upload, up_to=MAX_BYTES)
def upload_transcript(tx: Writing, visit: Visit, form: Form) -> Response:
    return redirect(f"/transcript/{uploads.hold(tx, *form.upload(visit.request))}")


@router.post("/matches/{match_id}/transcript", Permission.RECORD_MATCHES, again=show_match, up_to=MAX_BYTES)
def upload_to_a_match(tx: Writing, visit: Visit, form: Form, match_id: PathId) -> Response:
    matches.load_own_match(tx, tx.actor, match_id)
    return redirect(f"/transcript/{uploads.hold(tx, *form.upload(visit.request))}", match_id=match_id)


def _transcript_options(visit: Visit, seats: dict[str, Reference]) -> matches.TranscriptOptions:
    written = {
        seat: f"(#{who.member_number})" if isinstance(who, MemberNumber) else str(who) for seat, who in seats.items()
    }
    return visit.form.as_model(matches.TranscriptOptions, **written, rated=not visit.form.text("friendly"))


@router.get("/transcript/{ticket}", Permission.RECORD_MATCHES)
def show_transcript(tx: Reading, visit: Visit, form: Form, ticket: str) -> Response:
    name, content = uploads.fetch(tx, visit.actor, ticket)
    file, match_id = read_transcript(io.BytesIO(content), name), form.filter_value("match_id", Id)
    return visit.page(
        "transcript.html",
        report=report_on(file),
        file_name=name,
        played_on=file.played_on,
        ticket=ticket,
        match=None if match_id is None else matches.get(tx, match_id),
        club=_own_club(tx, visit),
        events=events.newest_first(tx),
    )


@router.post("/transcript/{ticket}", Permission.RECORD_MATCHES, again=show_transcript)
def record_transcript(tx: Writing, visit: Visit, form: Form, ticket: str) -> Response | Done:
    if (saved := matches.receipt(tx, tx.actor, ticket)) is None:
        file = read_transcript(io.BytesIO(uploads.fetch(tx, tx.actor, ticket)[1]))
        seats, noted = picker.pick_or_add(tx, form, *form.given("left", "right"))
        options = _transcript_options(visit, seats)
        if match_id := form.value("match_id", Id | None):
            given = form.as_model(matches.Seats, left=options.left, right=options.right)
            saved = matches.attach_transcript(tx, match_id, file, given)
        else:
            saved = matches.record_transcript(tx, file, options, is_typed_on_a_page=True, noted=noted)
            matches.keep_receipt(tx, ticket, saved)
        uploads.use_up(tx, ticket)
        if match_id or options.same_as:
            return saved_at(f"/matches/{saved.id}", warnings=saved.warnings)
    return redirect("/enter", saved=ticket)
