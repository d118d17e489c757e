"""A player reports a match, and may edit or withdraw the report while it waits."""

from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from sqlalchemy import func, select

from app.db import tables
from app.db.rows import SubmissionRow
from app.faults import Choice, ConflictError, Fault, ForbiddenError, InvalidError, fault, phrase, question
from app.services import clubs, events, matches, players, tournaments
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import parse
from app.services.core.references import is_pending
from app.services.core.versions import Versions, require_version
from app.services.inbox import telling
from app.services.inbox.lookalikes import Lookalikes, find_lookalikes
from app.services.inbox.submissions import (
    Submission,
    get,
    get_row,
    require_pending,
    version_of_submission,
    waiting_for,
    waits_for_host,
)
from app.services.matches import (
    TOLD_APART,
    MatchChanges,
    MatchReport,
    as_match_report,
    submission_in_words,
    told_apart_from,
    winner_and_loser,
)

_FIELDS_IN_COLUMNS = {"played_on", "winner", "loser", "length", "event_id"}
"""A submission has columns for these. The other fields of its match are its `particulars`."""
_SCORE_FIELDS = {"winner_score", "loser_score"}


def reporting_club(tx: Reading, actor: Actor) -> clubs.Club | None:
    """Return the player's club, if it lets its members report, or else None."""
    if not actor.player_id:
        return None
    club_id = players.get_row(tx, actor.player_id).club_id
    if not club_id:
        return None
    club = clubs.get(tx, club_id)
    return club if club.self_reporting else None


def host_taking_reports(tx: Reading, event: events.Event) -> clubs.Club | None:
    """Return an event's club if it takes reports, which it then does from anyone who has a pairing there."""
    if event.club_id is None:
        return None
    club = clubs.get(tx, event.club_id)
    return club if club.self_reporting else None


def _as_result_of_pairing(
    tx: Writing, report: MatchReport, pairing_id: int | None
) -> tuple[MatchReport, clubs.Club | None]:
    """Return a report with the event and the labels of its players' open pairing, and the host if it takes reports.

    If they have no open pairing, the report is returned as it is. One that is said to be another match is marked as
    casual, so that whoever confirms it is not asked again. A tap on an earlier pairing, `pairing_id`, gets no labels.
    """
    match, _ = matches.check_report(tx, report, matches.blank_match())
    seat = tournaments.open_pairing_for(tx, match)
    if seat is None:
        return report, None
    if pairing_id not in (None, seat.pairing.id):
        return report, host_taking_reports(tx, seat.event)
    if not matches.is_meant_for_pairing(tx, match, seat):
        return report.model_copy(update={"casual": True}), None
    return report.model_copy(update=seat.labels), host_taking_reports(tx, seat.event)


def submit(
    tx: Writing,
    report: MatchReport,
    *,
    same_as: int | None = None,
    pairing_id: int | None = None,
    is_typed_on_a_page: bool = False,
) -> Submission:
    """Store a player's report, to wait until someone confirms it.

    If `same_as` is the player's own report, this one replaces it. If it is the opponent's, the two become twins.
    Except on a page, they also do so unasked if they have the same day, winner and length. `pairing_id` is the pairing
    that was tapped, if any.

    Refuses a match that is not the player's own or is too old, a player whose club takes no reports, and one who has
    too many waiting.
    """
    tx.actor.authorise(Permission.PLAY)
    report, host = _as_result_of_pairing(tx, report, pairing_id)
    club = reporting_club(tx, tx.actor) or host
    if club is None:
        raise ForbiddenError(
            fault("self_reporting_off", "Your club does not take reports from players. Ask its secretary.")
        )
    row = SubmissionRow(
        id=0,
        user_id=tx.actor.id or 0,
        club_id=club.id,
        **_checked_columns(tx, report, None, is_typed_on_a_page=is_typed_on_a_page),
        state="pending",
        submitted_at=tx.now,
        expires_at=tx.now + timedelta(tx.settings.submission_days),
        twin_id=None,
        match_id=None,
        settled_by=None,
        reason=None,
    )
    alike = find_lookalikes(tx, row)
    same_match = _named_by_answer(same_as, alike.waiting)
    if same_match and same_match.player_id == row.player_id:
        return _store_edit(tx, same_match, report, same_as=None, is_typed_on_a_page=is_typed_on_a_page)
    _require_a_free_slot(tx)
    may_pair_unasked = not is_typed_on_a_page and "already_stored" not in tx.accepted
    if not same_match and may_pair_unasked:
        same_match = _opponents_equal_submission(row, alike)
    if same_match:
        row.twin_id = same_match.id
    else:
        row = _ask_about_lookalikes(tx, row, alike)
    submission_id = tx.add(row)
    audit.note(tx, Action.SUBMIT, "submission", submission_id, after=_audit_facts(row))
    _tell_who_can_confirm(tx, submission_id, row)
    return get(tx, tx.actor, submission_id)


def edit(
    tx: Writing,
    submission_id: int,
    changes: MatchChanges,
    *,
    same_as: int | None = None,
    versions: Versions = None,
    is_typed_on_a_page: bool = False,
) -> Submission:
    """Change some fields of the user's own waiting report. `same_as` is the opponent's report of the same match.

    Refuses another player's report, one that no longer waits, and a new winner without the score being sent again.
    """
    row = own_pending_submission(tx, tx.actor, submission_id)
    require_version(version_of_submission(row), versions)
    before = as_match_report(row).model_dump(by_alias=True)
    sent = changes.model_dump(exclude_unset=True, by_alias=True)
    if "games" in sent and not sent["games"]:
        before["start_score"] = None
    report = parse(MatchReport, before | sent)
    edited = _store_edit(tx, row, report, same_as=same_as, is_typed_on_a_page=is_typed_on_a_page)
    former_winner, _ = winner_and_loser(row)
    if edited.winner.id != former_winner:
        matches.require_score_again(before, sent)
    return edited


def withdraw(tx: Writing, submission_id: int, *, versions: Versions = None) -> Submission:
    """Mark the user's own waiting report as withdrawn. Refuses another player's, and one that no longer waits."""
    row = own_pending_submission(tx, tx.actor, submission_id)
    require_version(version_of_submission(row), versions)
    tx.update(tables.submissions, row.id, state="withdrawn", settled_by=tx.actor.id)
    audit.note(tx, Action.WITHDRAW, "submission", row.id)
    return get(tx, tx.actor, row.id)


def own_pending_submission(tx: Reading, actor: Actor, submission_id: int) -> SubmissionRow:
    """Return a submission's row, or refuse if it is another player's or no longer waits."""
    actor.authorise(Permission.PLAY)
    row = get_row(tx, actor, submission_id)
    if row.player_id != actor.player_id:
        raise ForbiddenError(
            fault("not_your_submission", "Only the one who reported a match edits or withdraws it. You can reject it.")
        )
    require_pending(tx, row)
    return row


def _checked_columns(
    tx: Writing, report: MatchReport, old: SubmissionRow | None, *, is_typed_on_a_page: bool
) -> dict[str, Any]:
    """Check a report against the rules, and return the columns that hold it. `old` is the report that it replaces."""
    match, warnings = matches.check_report(tx, report, matches.blank_match())
    own_id = tx.actor.player_id
    if own_id not in (match.winner_id, match.loser_id):
        raise ForbiddenError(fault("not_your_match", "You can report only a match that you played yourself."))
    if report.external_id:
        raise InvalidError(fault("unknown_field", "A player's report has no external id.", field="external_id"))
    if old is None or old.played_on != report.played_on:
        _require_a_recent_day(tx, report.played_on)
    if is_typed_on_a_page:
        old_match = None
        if old:
            old_match, _ = matches.check_result(as_match_report(old))
        matches.ask_about_scores(tx, [matches.Change(old_match, match, warnings=warnings)])
    won = match.winner_id == own_id
    return {
        "player_id": own_id,
        "opponent_id": match.loser_id if won else match.winner_id,
        "won": won,
        "played_on": report.played_on,
        "length": report.length,
        "event_id": match.event_id,
        "particulars": report.model_dump(mode="json", by_alias=True, exclude=_FIELDS_IN_COLUMNS, exclude_defaults=True),
    }


def _require_a_recent_day(tx: Writing, day: date) -> None:
    """Refuse a day that lies further back than players may report."""
    days = tx.settings.report_days
    if (tx.today - day).days > days:
        too_old = fault(
            "too_old", "You can report matches from the last {days:day|days}. Ask your club's secretary.", days=days
        )
        raise InvalidError(too_old.at(field="played_on"))


def _require_a_free_slot(tx: Writing) -> None:
    """Refuse a player who has as many reports waiting as the settings allow."""
    count_waiting = select(func.count()).where(tables.submissions.c.player_id == tx.actor.player_id, is_pending(tx))
    if tx.db.execute(count_waiting).scalar_one() >= tx.settings.max_pending:
        raise ConflictError(
            fault(
                "too_many_pending",
                "You have {count:report|reports} waiting. Have some confirmed, or withdraw them.",
                count=tx.settings.max_pending,
            )
        )


def _named_by_answer(same_as: int | None, offered: list[SubmissionRow]) -> SubmissionRow | None:
    """Return the waiting report that `same_as` names, or None without that answer. Refuses one that was not offered."""
    if same_as is None:
        return None
    for other in offered:
        if other.id == same_as:
            return other
    raise ConflictError(
        fault("not_pending", "Report {report_id} no longer waits, or is not like this one.", report_id=same_as)
    )


def _opponents_equal_submission(row: SubmissionRow, alike: Lookalikes) -> SubmissionRow | None:
    """Return the opponent's report with the same day, winner and length, unless this may repeat the player's own."""
    if any(other.player_id == row.player_id for other in alike.waiting):
        return None
    for other in alike.waiting:
        has_same_day_and_length = (other.played_on, other.length) == (row.played_on, row.length)
        if has_same_day_and_length and winner_and_loser(other) == winner_and_loser(row):
            return other
    return None


def _ask_about_lookalikes(tx: Writing, row: SubmissionRow, alike: Lookalikes) -> SubmissionRow:
    """Ask about a report's lookalikes. Return it with a note that they are others, as only then is it stored."""
    if alike.stored:
        tx.ask(matches.already_stored(alike.stored[0]).offering(matches.REMATCH))
    for other in alike.waiting[: matches.MOST_SHOWN]:
        tx.ask(_waiting_question(tx, row, other))
    told_apart = {
        "matches": [*told_apart_from(row, "matches"), *(match.id for match in alike.stored)],
        "reports": [*told_apart_from(row, "reports"), *(other.id for other in alike.waiting)],
    }
    if not any(told_apart.values()):
        return row
    return replace(row, particulars=row.particulars | {TOLD_APART: told_apart})


def _waiting_question(tx: Reading, row: SubmissionRow, other: SubmissionRow) -> Fault:
    """Return the question whether a report is the same match as another that waits, with the answers that fit."""
    asked = question(
        "already_stored",
        "Report {report_id} waits already: {match}. Is this the same match?",
        report_id=other.id,
        match=submission_in_words(tx, other),
    )
    if other.player_id != row.player_id:
        label = phrase("It is the same match as report {id}", id=other.id)
    elif row.id:  # Both are stored, so the player withdraws one if they are the same.
        return asked.offering(matches.REMATCH)
    else:
        label = phrase("It is the same match: change report {id} to this", id=other.id)
    return asked.offering(Choice(label, "same_as", str(other.id)), matches.REMATCH)


def _store_edit(
    tx: Writing, old: SubmissionRow, report: MatchReport, *, same_as: int | None, is_typed_on_a_page: bool
) -> Submission:
    """Give a waiting report new content, and ask about what it has thereby become like."""
    new = replace(old, **_checked_columns(tx, report, old, is_typed_on_a_page=is_typed_on_a_page))
    if TOLD_APART in old.particulars:
        new.particulars[TOLD_APART] = old.particulars[TOLD_APART]
    if new == old:
        return get(tx, tx.actor, old.id)
    were_alike = find_lookalikes(tx, old)
    if new.opponent_id != old.opponent_id:
        new.twin_id = None
        tx.db.execute(tables.submissions.update().where(tables.submissions.c.twin_id == old.id).values(twin_id=None))
    alike = find_lookalikes(tx, new)
    if alike.twins:  # It has its twin, so the opponent's other reports are other matches.
        alike = alike._replace(waiting=[other for other in alike.waiting if other.player_id == new.player_id])
    of_the_opponent = [other for other in alike.waiting if other.player_id != new.player_id]
    if twin := _named_by_answer(same_as, of_the_opponent):
        new.twin_id = twin.id
    else:
        newly_alike = alike._replace(
            stored=[match for match in alike.stored if match not in were_alike.stored],
            waiting=[other for other in alike.waiting if other not in were_alike.waiting],
        )
        new = _ask_about_lookalikes(tx, new, newly_alike)
    tx.save(old, new)
    audit.note(tx, Action.CORRECT, "submission", old.id, before=_audit_facts(old), after=_audit_facts(new))
    _tell_who_can_confirm(tx, old.id, new)
    return get(tx, tx.actor, old.id)


def _tell_who_can_confirm(tx: Writing, submission_id: int, row: SubmissionRow) -> None:
    """Queue a mail for the opponent and the officers who now have a report in their inbox."""
    if not waits_for_host(tx, replace(row, id=submission_id)):
        telling.tell_player(tx, row.opponent_id)
    this_one = select(tables.submissions.c.id).where(tables.submissions.c.id == submission_id)
    telling.tell_officers(tx, lambda officer: this_one.where(waiting_for(tx, officer)))


def _audit_facts(row: SubmissionRow) -> dict[str, Any]:
    """Return what the audit log keeps of a submission: its players, day, length and score."""
    winner, loser = winner_and_loser(row)
    logged = {"winner": winner, "loser": loser, "played_on": row.played_on.isoformat(), "length": row.length}
    return logged | {name: value for name, value in row.particulars.items() if name in _SCORE_FIELDS}
