"""A player's rated matches, with every figure behind each change."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated, cast

from pydantic import Field

from app.services import players
from app.services.core.archive import Reading
from app.services.core.paging import Page
from app.services.ledger import COUNTS, Place
from app.services.matches.searching import MatchFilter, conditions_of, newest_page, newest_query
from app.services.matches.views import RatedMatch, sides_of


@dataclass(frozen=True, slots=True)
class Opponent:
    id: int
    name: str


@dataclass(frozen=True, slots=True)
class HistoryEntry:
    match_id: int
    played_on: date
    opponent: Opponent
    length: int
    won: bool
    rating_before: float
    opponent_rating: float
    expected: float
    experience: int
    k: float
    change: float
    rating_after: float
    event_id: int | None = None
    event: str | None = None
    round: str | None = None
    score: Annotated[tuple[int, int] | None, Field(description="The player's points, and the opponent's.")] = None


_OWN_FIGURES = ("rating_before", "expected", "experience", "k", "change", "rating_after")
_HISTORY = newest_query([COUNTS], of_player=True)


def history(
    tx: Reading, player_id: int, *, before: Place | None = None, limit: int = 100, chosen: MatchFilter | None = None
) -> Page[HistoryEntry]:
    """A player's rated matches, newest first."""
    player_id = players.stored(tx, player_id).id
    conditions = conditions_of(tx, chosen) if chosen else []
    query = newest_query([COUNTS, *conditions], of_player=True) if conditions else _HISTORY
    page = newest_page(tx, query, player_id, before, limit)
    return Page([_entry(tx, row, player_id) for row in page.items], page.following)


def _entry(tx: Reading, match: RatedMatch, player_id: int) -> HistoryEntry:
    turn = 1 if match.winner_id == player_id else -1
    (own, other), score = sides_of(tx, match)[::turn], (match.winner_score, match.loser_score)[::turn]
    return HistoryEntry(
        match_id=match.id,
        played_on=match.played_on,
        opponent=Opponent(other.id, other.name),
        length=match.length,
        won=turn == 1,
        opponent_rating=cast(float, other.rating_before),
        **{name: getattr(own, name) for name in _OWN_FIGURES},
        event_id=match.event_id,
        event=match.event,
        round=match.round,
        score=None if None in score else cast(tuple[int, int], score),
    )
