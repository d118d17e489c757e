"""Suggest which faults in our matches would explain how a printed list differs from ours.

The search is in `app.rating.tracing`. This reads what it needs, and puts what it finds into words.
"""

from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from sqlalchemy import select

from app.db import tables
from app.faults import Phrase, phrase
from app.rating.replay import Result
from app.rating.suspects import History, PrintedFigures, Suspect, SuspectKind
from app.rating.tracing import trace
from app.services import ledger, players
from app.services.core.archive import Reading

_MOST_UNEXPLAINED_COUNTS = 10
"""How many players are named for a count of matches that no suspect explains."""
_MATCHES_GAINED_BY_MENDING = {"missing": 1, "doubled": -1, "swapped": 0}


class CountGap(NamedTuple):
    """A player whose figures differ, with how many more matches they have in print than here."""

    player_id: int
    name: str
    lacking: int


@dataclass(frozen=True, slots=True)
class Alternative:
    """Another match whose wrong winner would explain the differences about as well. The stored winner is first."""

    player_ids: list[int]
    names: list[str]
    match_id: int
    url: str
    played_on: date

    def in_words(self) -> Phrase:
        """Return words that name the match."""
        return phrase("{one}'s win over {other} on {day}", one=self.names[0], other=self.names[1], day=self.played_on)


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A fault in our matches that would explain some of the differences.

    `url` is the page of the match, or of the pair's matches. One id alone means that the opponent is unknown.
    """

    kind: SuspectKind
    player_ids: list[int]
    names: list[str]
    match_id: int | None
    url: str
    played_on: date | None = None
    start_rating: float | None = None
    alternatives: list[Alternative] = field(default_factory=list)

    def in_words(self) -> Phrase:
        """Return the suggestion as a sentence."""
        if self.kind == "start_rating":
            return phrase(
                "Most newcomers are off in the same direction. The start rating may have been {rating}.",
                rating=self.start_rating,
            )
        is_opponent_unknown = len(self.names) < 2
        if is_opponent_unknown and self.kind == "missing":
            return phrase(
                "{name} has fewer matches here than in print. We cannot tell against whom.", name=self.names[0]
            )
        if is_opponent_unknown:
            return phrase("{name} has more matches here than in print. We cannot tell which.", name=self.names[0])
        pair = {"one": self.names[0], "other": self.names[1]}
        if self.kind == "missing":
            return phrase("A match between {one} and {other} may be missing.", **pair)
        if self.kind == "doubled":
            return phrase("{one}'s win over {other} on {day} may be one too many.", **pair, day=self.played_on)
        if self.alternatives:
            return phrase(
                "One of several matches may have the wrong winner. They fit about equally well, so check them all, "
                "beginning with {one}'s win over {other} on {day}.",
                **pair,
                day=self.played_on,
            )
        return phrase("{one}'s win over {other} on {day} may have the wrong winner.", **pair, day=self.played_on)


def suggest_causes(
    tx: Reading, day: date, figures: dict[int, PrintedFigures], gaps: list[CountGap], tolerance: float
) -> list[Suggestion]:
    """Return the faults that would bring our ratings nearer to the printed ones, and then the unexplained counts."""
    suggestions = [_suggestion_from(tx, suspect, day) for suspect in trace(_read_history(tx, day), figures, tolerance)]
    explained = Counter[int]()
    for suggestion in suggestions:
        for player_id in suggestion.player_ids:
            explained[player_id] += _MATCHES_GAINED_BY_MENDING[suggestion.kind]

    unexplained = []
    for player_id, name, lacking in gaps:
        still_lacking = lacking - explained[player_id]
        if still_lacking:
            kind: SuspectKind = "missing" if still_lacking > 0 else "doubled"
            url = f"/matches?player_id={player_id}&until={day}"
            unexplained.append(Suggestion(kind, [player_id], [name], None, url))
    return suggestions + unexplained[:_MOST_UNEXPLAINED_COUNTS]


def _suggestion_from(tx: Reading, suspect: Suspect, day: date) -> Suggestion:
    """Return a suspected fault as the user is told of it: with names, and the address of a page to check."""
    if suspect.kind == "start_rating":
        start_rating = tx.regulations.oldest_first[0].start_rating + suspect.shift
        return Suggestion(suspect.kind, [], [], None, "/regulations", start_rating=start_rating)
    match_id, winner, loser, _ = suspect.result
    pair = [winner, loser]
    if suspect.kind == "missing":
        pair.sort()
    name_of = players.names_of(tx, pair)
    names = [name_of[player_id] for player_id in pair]
    if match_id:
        alternatives = [_alternative_from(tx, other) for other in suspect.alternatives]
        url = f"/matches/{match_id}"
        return Suggestion(suspect.kind, pair, names, match_id, url, suspect.day, alternatives=alternatives)
    one, other = pair
    return Suggestion(suspect.kind, pair, names, None, f"/matches?player_id={one}&opponent_id={other}&until={day}")


def _alternative_from(tx: Reading, swap: Suspect) -> Alternative:
    """Return another swap that fits about as well, with its names and the address of its match."""
    match_id, winner, loser, _ = swap.result
    name_of = players.names_of(tx, [winner, loser])
    return Alternative([winner, loser], [name_of[winner], name_of[loser]], match_id, f"/matches/{match_id}", swap.day)


def _read_history(tx: Reading, day: date) -> History:
    """Read all that a replay up to the end of the day needs."""
    results: list[Result] = []
    days: list[date] = []
    for batch, batch_days in ledger.tail(tx, ledger.BEGINNING):
        end = bisect_right(batch_days, day)
        results += batch[:end]
        days += batch_days[:end]
        if end < len(batch):
            break
    start_ratings = dict(tx.db.execute(select(tables.players.c.id, tables.players.c.start_rating)).all())
    return History(start_ratings, tx.regulations, ledger.checkpoints_until(tx, day), results, days)
