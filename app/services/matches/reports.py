"""A player's report as a match, and tying it to the match that it tells of. The rest of its life is left to `inbox`.

To be compared, a submission is given the shapes that a match has: a `MatchReport`, a `MatchRow` or a `ResultLine`.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from sqlalchemy import select

from app.db import tables
from app.db.rows import MatchRow, SubmissionRow
from app.faults import Phrase
from app.services import accounts, events, players
from app.services.core import audit, mail_queue
from app.services.core.actions import Action
from app.services.core.archive import Reading, Writing
from app.services.core.fields import parse
from app.services.core.references import is_pending
from app.services.matches import views
from app.services.matches.checking import MatchReport, check_result
from app.services.matches.same_match import Outline
from app.services.matches.views import NamedMatch, ResultLine

TOLD_APART = "told_apart"
"""Among a submission's particulars: the `matches` and `reports` that its player has said are other matches."""


def settle_by_results(tx: Writing, results: Sequence[MatchRow]) -> None:
    """Tie the waiting reports of some pairings to the stored matches that have just become their results.

    A report that its player has told apart from another is of a later match, and goes on waiting.
    """
    if not results:
        return
    match_ids = {_pairing_of(match): match.id for match in results}
    is_in_their_events = tables.submissions.c.event_id.in_({match.event_id for match in results})
    waiting = select(tables.submissions).where(is_pending(tx), is_in_their_events).order_by(tables.submissions.c.id)
    for row in map(SubmissionRow.of, tx.db.execute(waiting).all()):
        reported = as_match_row(row)
        match_id = match_ids.get(_pairing_of(reported))
        if match_id and not reported.casual and not told_apart_from(row, "reports"):
            mark_as_confirmed(tx, row, match_id)


def _pairing_of(match: MatchRow) -> tuple[object, ...]:
    """Return what tells one pairing's match from another's: its players, event, class, stage and round."""
    outline = Outline.of(match)
    return outline.players, outline.event, outline.event_class, outline.stage, outline.round


def mark_as_confirmed(tx: Writing, row: SubmissionRow, match_id: int) -> None:
    """Tie a submission to its match. If someone else has chosen another result, the reporter's inbox tells of that."""
    tx.update(tables.submissions, row.id, state="confirmed", settled_by=tx.actor.id, match_id=match_id)
    must_be_told = row.player_id != tx.actor.player_id and is_overruled(tx, row, views.stored(tx, match_id))
    audit.note(tx, Action.OVERRULE if must_be_told else Action.CONFIRM, "submission", row.id)
    login = accounts.login_of(tx, row.player_id)
    if must_be_told and login:
        mail_queue.queue_notices(tx.db, tx.settings, [login.id], tx.now)


def told_apart_from(row: SubmissionRow, kind: Literal["matches", "reports"]) -> list[int]:
    """Return the ids of the stored matches, or of the reports, that the player has said are not this match."""
    return list(row.particulars.get(TOLD_APART, {}).get(kind, ()))


def submissions_disagree(tx: Reading, one: SubmissionRow, other: SubmissionRow) -> bool:
    """Return whether two players' reports of their match contradict each other."""
    return one.won == other.won or _lines_disagree(_as_line(tx, one), _as_line(tx, other))


def is_overruled(tx: Reading, row: SubmissionRow, match: NamedMatch) -> bool:
    """Return whether the stored match contradicts what a player reported of it."""
    has_other_players = (match.winner_id, match.loser_id) != winner_and_loser(row)
    return has_other_players or _lines_disagree(_as_line(tx, row), ResultLine.of_match(match))


def winner_and_loser(row: SubmissionRow) -> tuple[int, int]:
    """Return the ids of the winner and the loser, as a submission has them."""
    if row.won:
        return row.player_id, row.opponent_id
    return row.opponent_id, row.player_id


def as_match_report(row: SubmissionRow) -> MatchReport:
    """Return a submission as the input that would record its match."""
    winner, loser = winner_and_loser(row)
    particulars = {name: value for name, value in row.particulars.items() if name != TOLD_APART}
    columns = {
        "played_on": row.played_on,
        "winner": winner,
        "loser": loser,
        "length": row.length,
        "event_id": row.event_id,
    }
    return parse(MatchReport, particulars | columns)


def as_match_row(row: SubmissionRow) -> MatchRow:
    """Return a submission as a match that is not stored."""
    winner, loser = winner_and_loser(row)
    match, _ = check_result(as_match_report(row))
    return replace(match, winner_id=winner, loser_id=loser, event_id=row.event_id)


def submission_in_words(tx: Reading, row: SubmissionRow) -> Phrase:
    """Return a submission's result as a phrase with the players' names, for a question or a warning."""
    return _as_line(tx, row).in_words()


def _as_line(tx: Reading, row: SubmissionRow) -> ResultLine:
    """Return a submission's result with the names of its players and its event."""
    match = as_match_row(row)
    winner = players.get_row(tx, match.winner_id).name
    loser = players.get_row(tx, match.loser_id).name
    event = events.get(tx, row.event_id).name if row.event_id else None
    return ResultLine.of(match, winner, loser, event)


def _lines_disagree(one: ResultLine, other: ResultLine) -> bool:
    """Return whether two accounts of a match contradict each other. What only one of them says is no contradiction."""
    return any(None not in (getattr(one, name), getattr(other, name)) for name in one.differences(other))
