"""Find what a player's report may be the same match as: a stored one, or another report. `matches` has the rule.

To be compared, a submission is given the shapes that a match has: a `MatchReport`, a `MatchRow` or a `ResultLine`.
"""

from dataclasses import replace
from typing import Literal, NamedTuple

from sqlalchemy import select

from app.db import tables
from app.db.rows import MatchRow, SubmissionRow
from app.faults import Phrase
from app.services import events, matches, players
from app.services.core.archive import Reading
from app.services.core.fields import parse
from app.services.matches import MatchReport, NamedMatch, Outline, ResultLine, Source

TOLD_APART = "told_apart"
"""Among a submission's particulars: the `matches` and `reports` that its player has said are other matches."""


class Lookalikes(NamedTuple):
    """What a submission may be the same match as."""

    stored: list[NamedMatch]
    waiting: list[SubmissionRow]
    """Oldest first. A report of the opponent's that is the twin of another is left out."""
    twins: list[SubmissionRow]
    """The opponent's waiting report, once the two are known to be one match."""
    other_matches: set[int]
    """The stored matches that it is known not to be."""


def find_lookalikes(tx: Reading, row: SubmissionRow) -> Lookalikes:
    """Find what a submission may be the same match as, apart from what either player has said is another."""
    nearby = _nearby_submissions(tx, row)
    pending = {other.id: other for other in nearby if other.state == "pending" and other.expires_at > tx.now}
    twins = [other for other in pending.values() if other.twin_id == row.id or other.id == row.twin_id]
    of_this_match = [row, *twins]
    of_other_matches = _told_apart_among(nearby, of_this_match)

    other_matches = {match_id for own in of_this_match for match_id in told_apart_from(own, "matches")}
    other_matches |= {other.match_id for other in of_other_matches if other.match_id}

    have_a_twin = set[int | None]()
    for other in pending.values():
        if other.twin_id in pending:
            have_a_twin.update((other.id, other.twin_id))
    ruled_out = {known.id for known in (*of_this_match, *of_other_matches)}
    waiting = []
    for other in pending.values():
        is_opponents_with_a_twin = other.player_id != row.player_id and other.id in have_a_twin
        if other.id not in ruled_out and not is_opponents_with_a_twin and _may_be_one_match(row, other):
            waiting.append(other)
    stored = matches.stored_lookalikes(tx, as_match_row(row), _source_of(row), other_matches)
    return Lookalikes(stored, waiting, twins, other_matches)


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
    match, _ = matches.check_result(as_match_report(row))
    return replace(match, winner_id=winner, loser_id=loser, event_id=row.event_id)


def in_words(tx: Reading, row: SubmissionRow) -> Phrase:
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


def _source_of(row: SubmissionRow) -> Source:
    """Return a submission's reporter, as the source of an account of a match."""
    return Source("report", row.player_id)


def _nearby_submissions(tx: Reading, row: SubmissionRow) -> list[SubmissionRow]:
    """Return the two players' other reports of each other within a day of this one, and its twin whatever its date."""
    pair = [row.player_id, row.opponent_id]
    is_near = tables.submissions.c.played_on.between(row.played_on - matches.A_DAY, row.played_on + matches.A_DAY)
    is_twin = (tables.submissions.c.twin_id == row.id) | (tables.submissions.c.id == row.twin_id)
    query = select(tables.submissions).where(
        tables.submissions.c.player_id.in_(pair),
        tables.submissions.c.opponent_id.in_(pair),
        tables.submissions.c.id != row.id,
        is_near | is_twin,
    )
    return [SubmissionRow.of(found) for found in tx.db.execute(query.order_by(tables.submissions.c.id))]


def _told_apart_among(nearby: list[SubmissionRow], of_this_match: list[SubmissionRow]) -> list[SubmissionRow]:
    """Return the nearby submissions that a player has said are of another match than these, and their twins."""
    own_ids = {own.id for own in of_this_match}
    told_apart = {other_id for own in of_this_match for other_id in told_apart_from(own, "reports")}
    told_apart |= {other.id for other in nearby if own_ids.intersection(told_apart_from(other, "reports"))}
    return [other for other in nearby if other.id in told_apart or other.twin_id in told_apart]


def _may_be_one_match(row: SubmissionRow, other: SubmissionRow) -> bool:
    """Return whether two submissions may be of one match, by the rule for one reporter or for two."""
    rule = matches.told_again if other.player_id == row.player_id else matches.told_by_another
    patterns = rule(Outline.of(as_match_row(row)), _source_of(row))
    return matches.fits(Outline.of(as_match_row(other)), patterns)
