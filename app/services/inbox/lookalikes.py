"""What a player's report may be the same match as: a stored one, or another report."""

from dataclasses import replace
from typing import NamedTuple

from sqlalchemy import select

from app.db import tables as t
from app.db.rows import MatchRow, SubmissionRow
from app.faults import Phrase
from app.services import events, matches, players
from app.services.core.archive import Reading
from app.services.core.fields import parse
from app.services.core.references import is_pending
from app.services.matches import MatchReport, NamedMatch, ResultLine

s = t.submissions.c
TOLD_APART = "told_apart"
"""Among a report's particulars: the `matches` and `reports` that its player has said are others."""


def as_match(row: SubmissionRow) -> MatchReport:
    winner, loser = (row.player_id, row.opponent_id)[:: 1 if row.won else -1]
    own = {"played_on": row.played_on, "winner": winner, "loser": loser, "length": row.length, "event_id": row.event_id}
    return parse(MatchReport, {name: value for name, value in row.particulars.items() if name != TOLD_APART} | own)


def as_row(row: SubmissionRow) -> MatchRow:
    winner, loser = (row.player_id, row.opponent_id)[:: 1 if row.won else -1]
    return replace(matches.check_result(as_match(row))[0], winner_id=winner, loser_id=loser, event_id=row.event_id)


def as_line(tx: Reading, row: SubmissionRow) -> ResultLine:
    match = as_row(row)
    winner, loser = (players.stored(tx, each).name for each in (match.winner_id, match.loser_id))
    return ResultLine.of(match, winner, loser, events.get(tx, row.event_id).name if row.event_id else None)


def in_words(tx: Reading, row: SubmissionRow) -> Phrase:
    return as_line(tx, row).in_words()


def disagree(tx: Reading, one: SubmissionRow, other: SubmissionRow) -> bool:
    """What only one of them mentions is no disagreement."""
    lines = as_line(tx, one), as_line(tx, other)
    differing = lines[0].differences(lines[1])
    return one.won == other.won or any(None not in (getattr(x, name) for x in lines) for name in differing)


class Lookalikes(NamedTuple):
    stored: list[NamedMatch]
    waiting: list[SubmissionRow]
    """Without a report that is the twin of another."""
    twins: list[SubmissionRow]
    """The opponent's waiting report, once the two are known to be one match."""


def _others(row: SubmissionRow, kind: str) -> list[int]:
    return list(row.particulars.get(TOLD_APART, {}).get(kind, ()))


def lookalikes(tx: Reading, row: SubmissionRow) -> Lookalikes:
    """A player's own earlier reports must be equal, and anyone else's account only near."""
    own, pair = as_row(row), [row.player_id, row.opponent_id]
    theirs = select(t.submissions, is_pending(tx)).where(s.player_id.in_(pair), s.opponent_id.in_(pair), s.id != row.id)
    days = matches.around(own)
    found = tx.db.execute(theirs.where(s.played_on.between(days["since"], days["until"])).order_by(s.id)).all()
    reports, pending = {x.id: SubmissionRow.of(x) for x in found}, {x.id for x in found if x[-1]}
    twins = [x for x in reports.values() if x.id in pending and (x.twin_id == row.id or x.id == row.twin_id)]
    ours = {row.id, *(x.id for x in twins)}
    other_matches = {key for x in (row, *twins) for key in _others(x, "matches")}
    other_reports = {key for x in (row, *twins) for key in _others(x, "reports")}
    other_reports |= {x.id for x in reports.values() if ours.intersection(_others(x, "reports"))}
    paired = {key for x in reports.values() if {x.id, x.twin_id} <= pending for key in (x.id, x.twin_id)}

    def is_like(match: MatchRow, sources: list[SubmissionRow]) -> bool:
        if other_reports.intersection(key for x in sources for key in (x.id, x.twin_id)):
            return False
        is_own = any(x.player_id == row.player_id for x in sources)
        return matches.are_equal(own, match) if is_own else matches.are_near(own, match)

    stored = [
        each
        for each in matches.stored_around(tx, own)
        if each.id not in other_matches and is_like(each, [x for x in reports.values() if x.match_id == each.id])
    ]
    waiting = [
        x
        for x in reports.values()
        if x.id in pending - ours and (x.id not in paired or x.player_id == row.player_id) and is_like(as_row(x), [x])
    ]
    return Lookalikes(stored, waiting, twins)
