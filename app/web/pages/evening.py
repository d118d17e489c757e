"""Enter an evening's matches one after another, or a match from its transcript."""

import io
from collections.abc import Iterator

from fastapi import APIRouter, Response

from app.faults import Fault, InvalidError
from app.formats.transcript_check import report_on
from app.formats.transcripts import MAX_BYTES, read_transcript
from app.services import clubs, events, matches, players
from app.services.core.archive import Writing
from app.services.core.fields import Day, Input, parse
from app.services.core.secrets import digest, new_secret
from app.services.imports import uploads
from app.services.matches import transcripts
from app.services.matches.checking import NewMatch
from app.services.players.identity import Roster
from app.web.match_form import KEPT, read_match
from app.web.visit import Secretary, Visit, redirect

router = APIRouter()


class _Evening(Input):
    played_on: Day | None = None


@router.get("/enter")
def show_evening(visit: Secretary) -> Response:
    try:
        chosen = visit.filled(_Evening).played_on
    except InvalidError:  # The form says so beside the field.
        chosen = None
    with visit.reading() as tx:
        day, actor = chosen or tx.today, visit.actor
        return visit.page(
            "evening.html",
            values={"played_on": day.isoformat(), "length": 7} | visit.given(*KEPT),
            day=day,
            form_id=new_secret(),
            events=events.newest_first(tx),
            club=clubs.get(tx, actor.club_id).name if actor.club_id else None,
            saved=matches.recorded_with(tx, actor, visit.text("saved")),
            matches=matches.newest_first(tx, reported_by=actor, since=day, until=day, limit=200),
        )


def _add_newcomers(tx: Writing, visit: Visit, report: NewMatch) -> Iterator[Fault]:
    for side, name in (("winner", report.winner), ("loser", report.loser)):
        choice = visit.text(f"{side}_new")
        if choice and isinstance(name, str) and not Roster.fitting(tx, name, name).named(name):
            club_id = tx.actor.club_id if choice == "member" else None
            yield from players.add(tx, players.NewPlayer(name=name, club_id=club_id)).warnings


@router.post("/enter")
def record_match(visit: Secretary) -> Response:
    def record(tx: Writing) -> Response:
        report = parse(NewMatch, {name: value for name, value in read_match(visit).items() if value is not None})
        # The same form with the same content is a double click or a reload.
        key = digest(visit.text("form_id") + report.model_dump_json())
        matches.record(tx, report, key=key, noted=list(_add_newcomers(tx, visit, report)))
        return redirect("/enter", **visit.given(*KEPT), saved=key)

    return visit.change(record, lambda: show_evening(visit))


@router.get("/transcript")
def show_transcript_upload(visit: Secretary) -> Response:
    return visit.page("transcript.html", report=None)


@router.post("/transcript")
def upload_transcript(visit: Secretary) -> Response:
    return visit.change(
        lambda tx: redirect(f"/transcript/{uploads.hold(tx, *visit.upload(MAX_BYTES))}"),
        lambda: show_transcript_upload(visit),
    )


@router.get("/transcript/{ticket}")
def show_transcript(ticket: str, visit: Secretary) -> Response:
    with visit.reading() as tx:
        name, content = uploads.fetch(tx, visit.actor, ticket)
        file = read_transcript(io.BytesIO(content))
        return visit.page(
            "transcript.html",
            report=report_on(file),
            file_name=name,
            played_on=file.played_on,
            ticket=ticket,
            events=events.newest_first(tx),
        )


@router.post("/transcript/{ticket}")
def record_transcript(ticket: str, visit: Secretary) -> Response:
    def record(tx: Writing) -> Response:
        if (saved := matches.recorded_with(tx, tx.actor, ticket)) is None:
            file = read_transcript(io.BytesIO(uploads.fetch(tx, tx.actor, ticket)[1]))
            options = visit.filled(transcripts.TranscriptOptions, rated=not visit.text("friendly"))
            saved = transcripts.record(tx, file, options, key=ticket)
            uploads.use_up(tx, ticket)
        return redirect("/enter", played_on=saved.played_on, saved=ticket)

    return visit.change(record, lambda: show_transcript(ticket, visit))
