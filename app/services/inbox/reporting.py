"""A player reports a match, and may edit or withdraw the report while it waits."""

from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from sqlalchemy import func, select

from app.db import tables
from app.db.rows import SubmissionRow
from app.faults import Choice, ConflictError, Fault, ForbiddenError, InvalidError, fault, phrase, question
from app.services import clubs, matches, players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import parse
from app.services.core.references import is_pending
from app.services.core.versions import Versions, require_version
from app.services.inbox.lookalikes import (
    TOLD_APART,
    Lookalikes,
    as_match,
    in_words,
    lookalikes,
    sides_of,
    told_apart_from,
)
from app.services.inbox.submissions import Submission, get, get_row, require_pending, version_of_submission
from app.services.matches import MatchChanges, MatchReport

_IN_COLUMNS = {"played_on", "winner", "loser", "length", "event_id"}
_SCORE = {"winner_score", "loser_score"}


def reporting_club(tx: Reading, actor: Actor) -> clubs.Club | None:
    """Return the player's club, if it lets its members report."""
    club_id = players.get_row(tx, actor.player_id).club_id if actor.player_id else None
    return club if club_id and (club := clubs.get(tx, club_id)).self_reporting else None


def submit(
    tx: Writing, report: MatchReport, *, same_as: int | None = None, is_typed_on_a_page: bool = False
) -> Submission:
    """Store a player's report, to wait until someone confirms it.

    If `same_as` is the player's own report, this one replaces it. If it is the opponent's, the two become twins.
    Except on a page, they also do so unasked if they have the same day, winner and length.
    """
    tx.actor.authorise(Permission.PLAY)
    club = reporting_club(tx, tx.actor)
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
    alike = lookalikes(tx, row)
    same = _named_by(same_as, alike)
    if same and same.player_id == row.player_id:
        return _store_edit(tx, same, report, same_as=None, is_typed_on_a_page=is_typed_on_a_page)
    _require_room(tx)
    if not same and not is_typed_on_a_page and "already_stored" not in tx.accepted:
        same = _opponents_equal_report(row, alike)
    row = replace(row, twin_id=same.id) if same else _ask_about(tx, row, alike)
    submission_id = tx.add(row)
    audit.note(tx, Action.SUBMIT, "submission", submission_id, after=_for_the_log(row))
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
    """Change some fields of one's own waiting report. `same_as` is the opponent's report of the same match."""
    row = own_pending_submission(tx, tx.actor, submission_id)
    require_version(version_of_submission(row), versions)
    before = as_match(row).model_dump(by_alias=True)
    sent = changes.model_dump(exclude_unset=True, by_alias=True)
    if "games" in sent and not sent["games"]:
        before["start_score"] = None
    report = parse(MatchReport, before | sent)
    edited = _store_edit(tx, row, report, same_as=same_as, is_typed_on_a_page=is_typed_on_a_page)
    if edited.winner.id != sides_of(row)[0]:
        matches.require_score_again(before, sent)
    return edited


def withdraw(tx: Writing, submission_id: int, *, versions: Versions = None) -> Submission:
    row = own_pending_submission(tx, tx.actor, submission_id)
    require_version(version_of_submission(row), versions)
    tx.update(tables.submissions, row.id, state="withdrawn", settled_by=tx.actor.id)
    audit.note(tx, Action.WITHDRAW, "submission", row.id)
    return get(tx, tx.actor, row.id)


def own_pending_submission(tx: Reading, actor: Actor, submission_id: int) -> SubmissionRow:
    """Return the report, or refuse if it is another player's or no longer waits."""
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
    own = tx.actor.player_id
    if own not in (match.winner_id, match.loser_id):
        raise ForbiddenError(fault("not_your_match", "You can report only a match that you played yourself."))
    if report.external_id:
        raise InvalidError(fault("unknown_field", "A player's report has no external id.", field="external_id"))
    if old is None or old.played_on != report.played_on:
        _require_a_recent_day(tx, report.played_on)
    if is_typed_on_a_page:
        was = matches.check_result(as_match(old))[0] if old else None
        matches.ask_about_scores(tx, [matches.Change(was, match, warnings=warnings)])
    won = match.winner_id == own
    return {
        "player_id": own,
        "opponent_id": match.loser_id if won else match.winner_id,
        "won": won,
        "played_on": report.played_on,
        "length": report.length,
        "event_id": match.event_id,
        "particulars": report.model_dump(mode="json", by_alias=True, exclude=_IN_COLUMNS, exclude_defaults=True),
    }


def _require_a_recent_day(tx: Writing, day: date) -> None:
    days = tx.settings.report_days
    if (tx.today - day).days > days:
        old = fault(
            "too_old", "You can report matches from the last {days:day|days}. Ask your club's secretary.", days=days
        )
        raise InvalidError(old.at(field="played_on"))


def _require_room(tx: Writing) -> None:
    waiting = tx.db.execute(
        select(func.count()).where(tables.submissions.c.player_id == tx.actor.player_id, is_pending(tx))
    ).scalar_one()
    if waiting >= tx.settings.max_pending:
        raise ConflictError(
            fault(
                "too_many_pending",
                "You have {count:report|reports} waiting. Have some confirmed, or withdraw them.",
                count=tx.settings.max_pending,
            )
        )


def _named_by(same_as: int | None, alike: Lookalikes) -> SubmissionRow | None:
    """Return the waiting report that an answer names, or refuse if the question would not have offered it."""
    if same_as is None:
        return None
    for other in alike.waiting:
        if other.id == same_as:
            return other
    raise ConflictError(
        fault("not_pending", "Report {report_id} no longer waits, or is not like this one.", report_id=same_as)
    )


def _opponents_equal_report(row: SubmissionRow, alike: Lookalikes) -> SubmissionRow | None:
    """Return the opponent's report with the same day, winner and length, unless this may repeat the player's own."""
    if any(each.player_id == row.player_id for each in alike.waiting):
        return None
    own = row.played_on, row.length, sides_of(row)
    return next((each for each in alike.waiting if (each.played_on, each.length, sides_of(each)) == own), None)


def _ask_about(tx: Writing, row: SubmissionRow, alike: Lookalikes) -> SubmissionRow:
    """Ask about a report's lookalikes. Return it with a note that they are others, as only then is it stored."""
    for match in alike.stored[:1]:
        tx.ask(matches.already_stored(match).offering(matches.REMATCH))
    for other in alike.waiting[: matches.MOST_SHOWN]:
        tx.ask(_about_a_waiting_report(tx, row, other))
    others = {
        "matches": [*told_apart_from(row, "matches"), *(each.id for each in alike.stored)],
        "reports": [*told_apart_from(row, "reports"), *(each.id for each in alike.waiting)],
    }
    return replace(row, particulars=row.particulars | {TOLD_APART: others}) if any(others.values()) else row


def _about_a_waiting_report(tx: Reading, row: SubmissionRow, other: SubmissionRow) -> Fault:
    asked = question(
        "already_stored",
        "Report {report_id} waits already: {match}. Is this the same match?",
        report_id=other.id,
        match=in_words(tx, other),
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
    were_alike = lookalikes(tx, old)
    if new.opponent_id != old.opponent_id:
        new.twin_id = None
        tx.db.execute(tables.submissions.update().where(tables.submissions.c.twin_id == old.id).values(twin_id=None))
    alike = lookalikes(tx, new)
    if alike.twins:  # It has its twin, so the opponent's other reports are other matches.
        alike = alike._replace(waiting=[each for each in alike.waiting if each.player_id == new.player_id])
    opponents = [each for each in alike.waiting if each.player_id != new.player_id]
    twin = _named_by(same_as, alike._replace(waiting=opponents))
    if twin:
        new.twin_id = twin.id
    else:
        stored = [each for each in alike.stored if each not in were_alike.stored]
        waiting = [each for each in alike.waiting if each not in were_alike.waiting]
        new = _ask_about(tx, new, alike._replace(stored=stored, waiting=waiting))
    tx.save(old, new)
    audit.note(tx, Action.CORRECT, "submission", old.id, before=_for_the_log(old), after=_for_the_log(new))
    return get(tx, tx.actor, old.id)


def _for_the_log(row: SubmissionRow) -> dict[str, Any]:
    winner, loser = sides_of(row)
    logged = {"winner": winner, "loser": loser, "played_on": row.played_on.isoformat(), "length": row.length}
    return logged | {name: value for name, value in row.particulars.items() if name in _SCORE}
