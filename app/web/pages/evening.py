"""Enter an evening's matches one after another, or a match from its transcript."""

import io
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Response

from app.faults import ConflictError, Fault, InvalidError, about_field, fault
from app.formats.transcript_check import report_on
from app.formats.transcripts import MAX_BYTES, read_transcript
from app.http.problems import response_to
from app.services import clubs, events, matches, players
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.core.fields import Day, Id, Input, parse
from app.services.core.secrets import digest, new_secret
from app.services.imports import uploads
from app.services.matches import attaching, transcripts
from app.services.matches.checking import NewMatch
from app.web.access import needs
from app.web.links import redirect
from app.web.match_form import KEPT, read_match
from app.web.visit import Visit

router = APIRouter()
MayRecord = Annotated[Visit, needs(Permission.RECORD_MATCHES)]


class _Evening(Input):
    played_on: Day | None = None


class _Sameness(Input):
    same_as: Id | None = None
    """The stored match that a transcript is, or 0 for none."""


@router.get("/enter")
def show_evening(visit: MayRecord) -> Response:
    try:
        chosen = visit.form.filled(_Evening).played_on
    except InvalidError:  # The form says so beside the field.
        chosen = None
    with visit.reading() as tx:
        day, actor = chosen or tx.today, visit.actor
        return visit.page(
            "evening.html",
            values={"played_on": day.isoformat(), "length": 7} | visit.form.given(*KEPT),
            day=day,
            form_id=new_secret(),
            events=events.newest_first(tx),
            club=clubs.get(tx, actor.club_id).name if actor.club_id else None,
            saved=matches.recorded_with(tx, actor, visit.form.text("saved")),
            matches=matches.newest_first(tx, reported_by=actor, since=day, until=day, limit=200),
        )


@router.post("/enter")
def record_match(visit: MayRecord) -> Response:
    def record(tx: Writing) -> Response:
        report = parse(NewMatch, {name: value for name, value in read_match(visit.form).items() if value is not None})
        # The same form with the same content is a double click or a reload.
        key = digest(visit.form.text("form_id") + report.model_dump_json())
        noted: list[Fault] = []
        for side, player in (("winner", report.winner), ("loser", report.loser)):
            if choice := visit.form.text(f"{side}_new"):
                with about_field(side):
                    noted += players.add_newcomer(tx, player, is_member=choice == "member")
        matches.record(tx, report, key=key, noted=noted)
        return redirect("/enter", **visit.form.given(*KEPT), saved=key)

    return visit.change(record, lambda: show_evening(visit))


@router.get("/transcript")
def show_transcript_upload(visit: MayRecord) -> Response:
    return visit.page("transcript.html", report=None)


@router.post("/transcript")
def upload_transcript(visit: MayRecord) -> Response:
    return visit.change(
        lambda tx: redirect(f"/transcript/{uploads.hold(tx, *visit.form.upload(MAX_BYTES))}"),
        lambda: show_transcript_upload(visit),
    )


def _transcript_options(visit: Visit) -> transcripts.TranscriptOptions:
    return visit.form.filled(transcripts.TranscriptOptions, rated=not visit.form.text("friendly"))


@router.get("/transcript/{ticket}")
def show_transcript(ticket: str, visit: MayRecord) -> Response:
    with visit.reading() as tx:
        name, content = uploads.fetch(tx, visit.actor, ticket)
        file, lookalikes = read_transcript(io.BytesIO(content), name), []
        try:
            with suppress(InvalidError):  # The form asks who the players are.
                lookalikes = transcripts.lookalikes(tx, file, _transcript_options(visit))
        except ConflictError as error:
            visit.form.error = visit.form.error or response_to(error)._replace(status=200)
        return visit.page(
            "transcript.html",
            report=report_on(file),
            file_name=name,
            played_on=file.played_on,
            ticket=ticket,
            lookalikes=lookalikes,
            events=events.newest_first(tx),
        )


@router.post("/transcript/{ticket}")
def record_transcript(ticket: str, visit: MayRecord) -> Response:
    def record(tx: Writing) -> Response:
        if (saved := matches.recorded_with(tx, tx.actor, ticket)) is None:
            file = read_transcript(io.BytesIO(uploads.fetch(tx, tx.actor, ticket)[1]))
            options, same_as = _transcript_options(visit), visit.form.filled(_Sameness).same_as
            if same_as:
                attaching.attach(tx, same_as, file, visit.form.filled(attaching.Seats))
                uploads.use_up(tx, ticket)
                return redirect(f"/matches/{same_as}", done="saved")
            if same_as is None and transcripts.lookalikes(tx, file, options):
                raise ConflictError(fault("required", "This may be a stored match. Say which it is.", field="same_as"))
            saved = transcripts.record(tx, file, options, key=ticket)
            uploads.use_up(tx, ticket)
        return redirect("/enter", played_on=saved.played_on, saved=ticket)

    return visit.change(record, lambda: show_transcript(ticket, visit))
