"""Find what a player's report may be the same match as: a stored one, or another report. `matches` has the rule."""

from typing import NamedTuple

from sqlalchemy import select

from app.db import tables
from app.db.rows import SubmissionRow
from app.services import matches
from app.services.core.archive import Reading
from app.services.matches import NamedMatch, Outline, Source, as_match_row, told_apart_from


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
