"""Enter an evening's matches one after another, or a match from its transcript."""

import io

from fastapi import Response

from app.faults import InvalidError, fault
from app.formats.transcripts import MAX_BYTES, read_transcript, report_on
from app.http.routes import PathId
from app.services import clubs, events, matches, tournaments
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Day, Id, Input, parse
from app.services.imports import uploads
from app.services.matches import MatchReport
from app.services.players import MemberNumber, Reference
from app.web import picker
from app.web.form import Form
from app.web.links import redirect
from app.web.match_form import KEPT, read_match
from app.web.pages.matches import show_match
from app.web.route import page_router
from app.web.visit import Done, Visit
from app.web.visit import saved as saved_at

router = page_router()


class _Evening(Input):
    played_on: Day | None = None
    event_id: Id | None = None


def _own_club(tx: Reading, visit: Visit) -> str | None:
    return clubs.get(tx, visit.actor.club_id).name if visit.actor.club_id else None


@router.get("/enter", Permission.RECORD_MATCHES)
def show_evening(tx: Reading, visit: Visit, form: Form) -> Response:
    try:
        chosen = form.filled(_Evening)
    except InvalidError:  # The form says so beside the field.
        chosen = _Evening()
    day, actor = chosen.played_on or tx.today, visit.actor
    return visit.page(
        "evening.html",
        values={"played_on": day.isoformat(), "length": 7} | form.given(*KEPT, "friendly"),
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
    player, _ = picker.picked_or_added(tx, form, "winner")
    try:
        new = parse(tournaments.NewBye, form.given("class", "stage", "round") | {"player": player["winner"]})
        tournaments.add_bye(tx, form.value("event_id", Id), new)
    except InvalidError as error:
        raise InvalidError(*(x.at(field="winner") if x.field == "player" else x for x in error.faults)) from None
    return redirect("/enter", **form.given(*KEPT, "friendly"), done="bye")


@router.post("/enter", Permission.RECORD_MATCHES, again=show_evening)
def record_match(tx: Writing, form: Form) -> Response:
    key = form.fingerprint("/enter")
    if form.text("bye"):
        return _record_bye(tx, form)
    if not matches.receipt(tx, tx.actor, key):
        sides, noted = picker.picked_or_added(tx, form, "winner", "loser")
        given = {name: value for name, value in read_match(form).items() if value is not None}
        report, options = parse(MatchReport, given | sides), parse(matches.PostOptions, form.given("same_as"))
        matches.keep_receipt(tx, key, matches.record(tx, report, options, is_typed_on_a_page=True, noted=noted))
    return redirect("/enter", **form.given(*KEPT, "friendly"), saved=key)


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
    return visit.form.filled(matches.TranscriptOptions, **written, rated=not visit.form.text("friendly"))


@router.get("/transcript/{ticket}", Permission.RECORD_MATCHES)
def show_transcript(tx: Reading, visit: Visit, form: Form, ticket: str) -> Response:
    name, content = uploads.fetch(tx, visit.actor, ticket)
    file, match_id = read_transcript(io.BytesIO(content), name), form.choice("match_id", Id)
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
        seats, noted = picker.picked_or_added(tx, form, *form.given("left", "right"))
        options = _transcript_options(visit, seats)
        if match_id := form.value("match_id", Id | None):
            given = form.filled(matches.Seats, left=options.left, right=options.right)
            saved = matches.attach_transcript(tx, match_id, file, given)
        else:
            saved = matches.record_transcript(tx, file, options, is_typed_on_a_page=True, noted=noted)
            matches.keep_receipt(tx, ticket, saved)
        uploads.use_up(tx, ticket)
        if match_id or options.same_as:
            return saved_at(f"/matches/{saved.id}", warnings=saved.warnings)
    return redirect("/enter", saved=ticket)
