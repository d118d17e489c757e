"""The pages of matches: the list, one match with its arithmetic, correcting a match, and transcripts."""

import io
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from urllib.parse import urlencode

from fastapi import Response

from app.formats.transcripts import MAX_BYTES, read_transcript, report_on
from app.http.responses import transcript_download
from app.http.routes import PathId
from app.rating.formula import calculate_by_hand
from app.rules.facts import FURTHER_LABELS
from app.services import clubs, events, matches, players
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, parse
from app.services.imports import uploads
from app.services.inbox import disputes
from app.services.matches import MatchCorrection, SavedMatch
from app.services.players import MemberNumber, Reference
from app.web import picker
from app.web.changes import differences
from app.web.form import Form
from app.web.links import redirect
from app.web.match_form import own_club_name, read_match, stored_values
from app.web.route import page_router
from app.web.visit import Done, Visit, saved

router = page_router()


# Reading


@router.get("/matches")
def show_matches(tx: Reading, visit: Visit, form: Form) -> Response:
    """Show a page of the matches that fit the filter, the newest first."""
    chosen = form.as_filter(matches.MatchPage)
    player_ids = [player_id for player_id in (chosen.player_id, chosen.opponent_id) if player_id is not None]
    names = [players.get(tx, player_id).name for player_id in player_ids]
    return visit.page(
        "matches.html",
        page=matches.newest_first(tx, chosen, 50),
        chosen=chosen,
        players=names,
        event=None if chosen.event_id is None else events.get(tx, chosen.event_id),
        club=None if chosen.club_id is None else clubs.get(tx, chosen.club_id),
        clubs=clubs.list_all(tx),
        query=urlencode(chosen.model_dump(exclude_none=True, by_alias=True, exclude={"before"})),
    )


@router.get("/matches/{match_id}")
def show_match(tx: Reading, visit: Visit, match_id: PathId) -> Response:
    """Show a match with the arithmetic of its rating changes, its scoresheet, its log, and the user's forms for it."""
    match = matches.get(tx, match_id)
    formula = tx.regulations.on(match.played_on).formula
    arithmetic = None
    if match.winner.change is not None:
        winner = (match.winner.rating_before or 0, match.winner.experience or 0)
        loser = (match.loser.rating_before or 0, match.loser.experience or 0)
        arithmetic = calculate_by_hand(formula, match.length, winner, loser)

    user = visit.user
    log = []
    for change in matches.audit_entries(tx, user, match_id):
        changed_fields = differences(tx, change) if change.before else []
        log.append((change, changed_fields, None))  # The third is an entry's subject, which is plain here.
    return visit.page(
        "match.html",
        match=match,
        formula=formula,
        sum=arithmetic,
        is_todays_formula=formula == tx.regulations.on(tx.today).formula,
        further_labels=[(label.title, getattr(match, label.attribute)) for label in FURTHER_LABELS],
        scoresheet=matches.scoresheet_of(match),
        changes=log,
        disputes=disputes.of_match(tx, user, match_id) if user else [],
        may_dispute=user is not None and disputes.may_dispute(tx, user, match),
        may_change=user is not None and matches.may_change(tx, user, match_id),
    )


@router.get("/matches/{match_id}/transcript")
def download_transcript(tx: Reading, visit: Visit, match_id: PathId) -> Response:
    """Send a match's transcript as a download. Only the match's officers get the original file."""
    return transcript_download(matches.transcript_for(tx, visit.user, match_id), match_id)


# Correcting, voiding and restoring


@router.get("/matches/{match_id}/correct", Permission.RECORD_MATCHES)
def show_correction(tx: Reading, visit: Visit, match_id: PathId) -> Response:
    """Show the forms that correct, void or restore a match, with its open disputes."""
    values = stored_values(tx, visit.actor, match_id)
    stored = matches.stored(tx, match_id)
    return visit.page(
        "match_form.html",
        values=values,
        match=matches.get(tx, match_id),
        may_restore=matches.may_restore(tx, visit.actor, stored),
        disputes=[dispute for dispute in disputes.of_match(tx, visit.actor, match_id) if dispute.state == "open"],
        events=picker.offered_events(tx, visit.form, stored.event_id),
        club=own_club_name(tx, visit.actor),
    )


@router.post("/matches/{match_id}/correct", Permission.RECORD_MATCHES, again=show_correction)
def correct_match(tx: Writing, form: Form, match_id: PathId) -> Done:
    """Save what was changed in a match's correction form, and settle the disputes that are ticked.

    The form of a voided match also restores it, so no change in it is dropped.
    """
    if form.text("restore"):
        return _change_and_settle(tx, form, match_id, partial(_correct_and_restore, tx, form, match_id))
    return _change_and_settle(tx, form, match_id, partial(_correct, tx, form, match_id))


@router.post("/matches/{match_id}/void", Permission.RECORD_MATCHES, again=show_correction)
def void_match(tx: Writing, form: Form, match_id: PathId) -> Done:
    """Void a match, for the reason in the form, and settle the disputes that are ticked."""

    def void(versions: list[int]) -> SavedMatch:
        """Void the match, if it is still at one of the versions."""
        return matches.void(tx, match_id, form.reason, versions=versions)

    return _change_and_settle(tx, form, match_id, void)


def _change_and_settle(
    tx: Writing, form: Form, match_id: int, action: Callable[[list[int]], SavedMatch | None]
) -> Done:
    """Change a match with `action`, settle the form's ticked disputes, and lead to the match with a fitting notice.

    `action` gets the version that the form was opened at, in a list. It may return None if it changes nothing.
    """
    path = f"/matches/{match_id}"
    before = matches.get(tx, match_id)
    dispute_ids = form.value("settle", list[Id])
    answer = form.reason if dispute_ids else ""
    with disputes.settling(tx, match_id, dispute_ids, answer):
        after = action([form.value("version", Id)])
    if after is None or after.version == before.version:
        return saved(path, "answered", is_changed=bool(dispute_ids))
    if after.voided == before.voided:
        return saved(path, "corrected", warnings=after.warnings)
    if after.voided:
        return saved(path, "voided", warnings=after.warnings)
    return saved(path, "restored", warnings=after.warnings)


def _correct(tx: Writing, form: Form, match_id: int, versions: list[int]) -> SavedMatch | None:
    """Correct a match from its form, adding the players that it marks as new. Return None if nothing was changed."""
    present = stored_values(tx, tx.actor, match_id)
    is_changed = form.rebase(present, matches.get(tx, match_id).version)
    if not (is_changed or form.given("winner_new", "loser_new")):
        return None
    sides, warnings = picker.pick_or_add(tx, form, "winner", "loser")
    typed = parse(MatchCorrection, read_match(form) | sides | form.given("reason"))
    correction = matches.with_details_kept(tx, match_id, typed)
    remove_file = form.text("transcript") == "remove"
    match = matches.correct(
        tx, match_id, correction, versions=versions, remove_file=remove_file, is_typed_on_a_page=True
    )
    return replace(match, warnings=[*warnings, *match.warnings])


def _correct_and_restore(tx: Writing, form: Form, match_id: int, versions: list[int]) -> SavedMatch:
    """Correct a voided match from its form, and then restore it. The result has the warnings of both steps."""
    corrected = _correct(tx, form, match_id, versions)
    if corrected is None:
        return matches.restore(tx, match_id, form.reason, versions=versions)
    restored = matches.restore(tx, match_id, form.reason, versions=None)  # Correcting has checked the version.
    earlier_warnings = [warning for warning in corrected.warnings if warning not in restored.warnings]
    return replace(restored, warnings=[*earlier_warnings, *restored.warnings])


# Transcripts


@router.get("/transcript", Permission.RECORD_MATCHES)
def show_transcript_upload(visit: Visit) -> Response:
    """Show the form for uploading a transcript to record a match from."""
    return visit.page("transcript.html", report=None)


@router.post("/transcript", Permission.RECORD_MATCHES, again=show_transcript_upload, up_to=MAX_BYTES)
def upload_transcript(tx: Writing, visit: Visit, form: Form) -> Response:
    """Hold an uploaded transcript, and lead to the page that checks it. No match is recorded yet."""
    ticket = uploads.hold(tx, *form.upload(visit.request))
    return redirect(f"/transcript/{ticket}")


@router.post("/matches/{match_id}/transcript", Permission.RECORD_MATCHES, again=show_match, up_to=MAX_BYTES)
def upload_transcript_for_match(tx: Writing, visit: Visit, form: Form, match_id: PathId) -> Response:
    """Hold a transcript that is uploaded for a stored match, and lead to the page that checks and attaches it."""
    matches.load_own_match(tx, tx.actor, match_id)
    ticket = uploads.hold(tx, *form.upload(visit.request))
    return redirect(f"/transcript/{ticket}", match_id=match_id)


@router.get("/transcript/{ticket}", Permission.RECORD_MATCHES)
def show_transcript(tx: Reading, visit: Visit, form: Form, ticket: str) -> Response:
    """Show what checking an uploaded transcript has found, and the form that records its match or attaches it."""
    file_name, content = uploads.fetch(tx, visit.actor, ticket)
    file = read_transcript(io.BytesIO(content), file_name)
    match_id = form.filter_value("match_id", Id)
    return visit.page(
        "transcript.html",
        report=report_on(file),
        file_name=file_name,
        played_on=file.played_on,
        ticket=ticket,
        match=None if match_id is None else matches.get(tx, match_id),
        club=own_club_name(tx, visit.actor),
        events=picker.offered_events(tx, form),
    )


@router.post("/transcript/{ticket}", Permission.RECORD_MATCHES, again=show_transcript)
def record_transcript(tx: Writing, form: Form, ticket: str) -> Response | Done:
    """Record the match in an uploaded transcript, or attach the file to the stored match that the form names.

    A new match leads to the form for entering the next, and a stored one to its own page. An upload that has been
    recorded before is not recorded again.
    """
    to_next_match = redirect("/enter", saved=ticket)
    if matches.receipt(tx, tx.actor, ticket) is not None:
        return to_next_match
    _, content = uploads.fetch(tx, tx.actor, ticket)
    file = read_transcript(io.BytesIO(content))
    seats, warnings = picker.pick_or_add(tx, form, *form.given("left", "right"))
    options = _read_transcript_options(form, seats)
    match_id = form.value("match_id", Id | None)
    if match_id:
        given_seats = form.as_model(matches.Seats, left=options.left, right=options.right)
        match = matches.attach_transcript(tx, match_id, file, given_seats)
    else:
        match = matches.record_transcript(tx, file, options, is_typed_on_a_page=True, noted=warnings)
        matches.keep_receipt(tx, ticket, match)
    uploads.use_up(tx, ticket)
    if match_id or options.same_as:
        return saved(f"/matches/{match.id}", warnings=match.warnings)
    return to_next_match


@router.post("/matches/{match_id}/transcript/remove", Permission.RECORD_MATCHES, again=show_match)
def remove_transcript(tx: Writing, form: Form, match_id: PathId) -> Done:
    """Remove a match's transcript, for the reason in the form."""
    match = matches.remove_transcript(tx, match_id, form.reason, versions=form.versions)
    return saved(f"/matches/{match_id}", "transcript_removed", warnings=match.warnings)


def _read_transcript_options(form: Form, seats: dict[str, Reference]) -> matches.TranscriptOptions:
    """Return the options in a transcript's form, with the players that `seats` gives for `left` and `right`."""
    names = {}
    for seat, player in seats.items():
        if isinstance(player, MemberNumber):
            names[seat] = f"(#{player.member_number})"
        else:
            names[seat] = str(player)
    return form.as_model(matches.TranscriptOptions, **names, rated=not form.text("friendly"))
