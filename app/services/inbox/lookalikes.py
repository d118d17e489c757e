"""Find what a player's report may be the same match as: a stored one, or another report. `matches` has the rule."""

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
"""Among a report's particulars: the `matches` and `reports` that its player has said are others."""


def sides_of(row: SubmissionRow) -> tuple[int, int]:
    """Return the ids of the winner and the loser."""
    return (row.player_id, row.opponent_id) if row.won else (row.opponent_id, row.player_id)


def source_of(row: SubmissionRow) -> Source:
    return Source("report", row.player_id)


def as_match(row: SubmissionRow) -> MatchReport:
    winner, loser = sides_of(row)
    own = {"played_on": row.played_on, "winner": winner, "loser": loser, "length": row.length, "event_id": row.event_id}
    return parse(MatchReport, {name: value for name, value in row.particulars.items() if name != TOLD_APART} | own)


def as_row(row: SubmissionRow) -> MatchRow:
    winner, loser = sides_of(row)
    return replace(matches.check_result(as_match(row))[0], winner_id=winner, loser_id=loser, event_id=row.event_id)


def as_line(tx: Reading, row: SubmissionRow) -> ResultLine:
    match = as_row(row)
    winner, loser = (players.get_row(tx, each).name for each in (match.winner_id, match.loser_id))
    return ResultLine.of(match, winner, loser, events.get(tx, row.event_id).name if row.event_id else None)


def in_words(tx: Reading, row: SubmissionRow) -> Phrase:
    return as_line(tx, row).in_words()


def disagree(one: ResultLine, other: ResultLine) -> bool:
    """Return whether two accounts of a match contradict each other. What only one of them says is no contradiction."""
    return any(None not in (getattr(one, name), getattr(other, name)) for name in one.differences(other))


def reports_disagree(tx: Reading, one: SubmissionRow, other: SubmissionRow) -> bool:
    """Return whether two players' reports of their match contradict each other."""
    return one.won == other.won or disagree(as_line(tx, one), as_line(tx, other))


def is_overruled(tx: Reading, row: SubmissionRow, match: NamedMatch) -> bool:
    """Return whether the stored match contradicts what a player reported of it."""
    has_other_players = (match.winner_id, match.loser_id) != sides_of(row)
    return has_other_players or disagree(as_line(tx, row), ResultLine.of_match(match))


class Lookalikes(NamedTuple):
    stored: list[NamedMatch]
    waiting: list[SubmissionRow]
    """Oldest first. A report of the opponent's that is the twin of another is left out."""
    twins: list[SubmissionRow]
    """The opponent's waiting report, once the two are known to be one match."""
    other_matches: set[int]
    """The stored matches that it is known not to be."""


def told_apart_from(row: SubmissionRow, kind: Literal["matches", "reports"]) -> list[int]:
    return list(row.particulars.get(TOLD_APART, {}).get(kind, ()))


def _nearby_reports(tx: Reading, row: SubmissionRow) -> list[SubmissionRow]:
    """Return the two players' other reports of each other within a day of this one, and its twin whatever its date."""
    pair = [row.player_id, row.opponent_id]
    is_near = tables.submissions.c.played_on.between(row.played_on - matches.A_DAY, row.played_on + matches.A_DAY)
    is_twin = (tables.submissions.c.twin_id == row.id) | (tables.submissions.c.id == row.twin_id)
    query = select(tables.submissions).where(
        tables.submissions.c.player_id.in_(pair),
        tables.submissions.c.opponent_id.in_(pair),
        tables.submissions.c.id != row.id,
    )
    return [
        SubmissionRow.of(each)
        for each in tx.db.execute(query.where(is_near | is_twin).order_by(tables.submissions.c.id))
    ]


def _may_be(row: SubmissionRow, other: SubmissionRow) -> bool:
    rule = matches.told_again if other.player_id == row.player_id else matches.told_by_another
    return matches.fits(Outline.of(as_row(other)), rule(Outline.of(as_row(row)), source_of(row)))


def lookalikes(tx: Reading, row: SubmissionRow) -> Lookalikes:
    """Find what a report may be the same match as, apart from what either player has said is another."""
    nearby = _nearby_reports(tx, row)
    pending = {each.id: each for each in nearby if each.state == "pending" and each.expires_at > tx.now}
    twins = [each for each in pending.values() if each.twin_id == row.id or each.id == row.twin_id]
    own_ids = {row.id, *(each.id for each in twins)}

    other_reports = {key for each in (row, *twins) for key in told_apart_from(each, "reports")}
    other_reports |= {each.id for each in nearby if own_ids.intersection(told_apart_from(each, "reports"))}
    others = [each for each in nearby if each.id in other_reports or each.twin_id in other_reports]
    other_matches = {key for each in (row, *twins) for key in told_apart_from(each, "matches")}
    other_matches |= {each.match_id for each in others if each.match_id}

    paired = {key for each in pending.values() if each.twin_id in pending for key in (each.id, each.twin_id)}
    waiting = [
        each
        for each in pending.values()
        if each.id not in own_ids
        and each not in others
        and (each.id not in paired or each.player_id == row.player_id)
        and _may_be(row, each)
    ]
    stored = matches.stored_lookalikes(tx, as_row(row), source_of(row), other_matches)
    return Lookalikes(stored, waiting, twins, other_matches)
