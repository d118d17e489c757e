"""The story in one player's numbers: the profile, head-to-head, and the intermediate class."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from operator import attrgetter, itemgetter
from typing import NamedTuple

from sqlalchemy import false, select, true, union_all

from app.db import bulk
from app.db import tables as t
from app.faults import InvalidError, fault
from app.names import norwegian_order
from app.rating.eligibility import Ground, IntermediateRule, Verdict
from app.rating.formula import FORMULA, Stakes
from app.rating.listing import ListingRule, Unlisted
from app.services import players
from app.services.core.archive import Reading
from app.services.lists import rankings
from app.services.players import Player


class Step(NamedTuple):
    """One rated match of a career."""

    experience: int
    match_id: int
    played_on: date
    opponent_id: int
    length: int
    won: bool
    before: float
    after: float


def career(tx: Reading, player_id: int) -> list[Step]:
    """Oldest first. A page asks for it several times."""
    return tx.remember(("career", player_id), lambda: _career(tx, player_id))


def _career(tx: Reading, player_id: int) -> list[Step]:
    m, r = t.matches.c, t.match_ratings.c
    sides = [
        select(
            r[f"{own}_experience"],
            m.id,
            m.played_on,
            m[f"{other}_id"],
            m.length,
            won,
            *r[f"{own}_before", f"{own}_after"],
        )
        .join_from(t.matches, t.match_ratings)
        .where(m[f"{own}_id"] == player_id)
        for own, other, won in (("winner", "loser", true()), ("loser", "winner", false()))
    ]
    return sorted(map(Step._make, bulk.plain_rows(tx.db, union_all(*sides))), key=itemgetter(0))


def course(tx: Reading, player: Player) -> list[tuple[date, float]]:
    """The rating over time, from where it began. Empty without a rated match."""
    steps = career(tx, player.id)
    began = [(player.opening.date if player.opening else first.played_on, first.before) for first in steps[:1]]
    return began + [(step.played_on, step.after) for step in steps]


@dataclass(frozen=True, slots=True)
class Peak:
    rating: float
    date: date
    match_id: int | None
    """Null where the opening balance or the start rating is the peak."""


@dataclass(frozen=True, slots=True)
class LengthRecord:
    length: int
    wins: int
    losses: int


@dataclass(slots=True)
class OpponentRecord:
    id: int
    name: str
    wins: int
    losses: int


@dataclass(frozen=True, slots=True)
class Profile:
    """Wins and losses count the rated matches that we hold, and not those of an opening balance."""

    player: Player
    rank: int | None
    official_rank: int | None
    official: bool
    unlisted: Unlisted | None
    listing_rule: ListingRule
    peak: Peak | None
    wins: int
    losses: int
    by_length: list[LengthRecord]
    opponents: list[OpponentRecord]
    """Most played first."""


def profile(tx: Reading, player_id: int) -> Profile:
    player = players.get(tx, player_id)
    steps = career(tx, player.id)
    rank, official_rank = (rankings.Ladder(tx, None, official).rank_of(player.id) for official in (False, True))
    peaks = [Peak(player.opening.rating, player.opening.date, None)] if player.opening else []
    if steps and not player.opening:
        peaks.append(Peak(player.start_rating, steps[0].played_on, None))
    if best := max(steps, key=attrgetter("after"), default=None):
        peaks.append(Peak(best.after, best.played_on, best.match_id))
    met, beaten = Counter(map(attrgetter("opponent_id"), steps)), Counter(x.opponent_id for x in steps if x.won)
    names = players.names_of(tx, met)
    opponents = [OpponentRecord(key, names[key], won := beaten.get(key, 0), count - won) for key, count in met.items()]
    unlisted = tx.listing_rule.why_unlisted(player.matches, player.last_played, tx.today, guest=player.guest)
    wins = beaten.total()
    return Profile(
        *(player, rank, official_rank, unlisted is None, unlisted, tx.listing_rule),
        max(peaks, key=lambda peak: peak.rating, default=None),
        *(wins, len(steps) - wins, _by_length(steps)),
        sorted(opponents, key=lambda each: (-each.wins - each.losses, norwegian_order(each.name))),
    )


def _by_length(steps: list[Step]) -> list[LengthRecord]:
    counts = Counter(map(attrgetter("length", "won"), steps))
    return [LengthRecord(n, counts[n, True], counts[n, False]) for n in sorted({length for length, _ in counts})]


@dataclass(frozen=True, slots=True)
class HeadToHead:
    """The record as `player` sees it, and what a match of `length` would be worth to each now."""

    player: Player
    opponent: Player
    wins: int
    losses: int
    rating_change: float
    by_length: list[LengthRecord]
    length: int
    player_stakes: Stakes
    opponent_stakes: Stakes


def head_to_head(tx: Reading, player_id: int, opponent_id: int, length: int) -> HeadToHead:
    one, other = players.get(tx, player_id), players.get(tx, opponent_id)
    if one.id == other.id:
        raise InvalidError(fault("same_player", "Choose two different players."))
    steps = [step for step in career(tx, one.id) if step.opponent_id == other.id]
    wins = sum(step.won for step in steps)
    return HeadToHead(
        *(
            one,
            other,
            wins,
            len(steps) - wins,
            sum(step.after - step.before for step in steps),
            _by_length(steps),
        ),
        length,
        FORMULA.stakes(one.rating, other.rating, length, one.matches),
        FORMULA.stakes(other.rating, one.rating, length, other.matches),
    )


@dataclass(frozen=True, slots=True)
class DecidingMatch:
    match_id: int
    played_on: date
    rating_after: float


@dataclass(frozen=True, slots=True)
class Eligibility:
    eligible: Verdict
    reason: Ground
    as_of: date
    rating: float | None
    """Null before the player's opening balance."""
    deciding_match: DecidingMatch | None
    rule: IntermediateRule


def eligibility(tx: Reading, player_id: int, rule: IntermediateRule, as_of: date | None = None) -> Eligibility:
    player, day = players.get(tx, player_id), as_of or tx.today
    if player.opening and day < player.opening.date:
        return Eligibility("unknown", "hidden_by_opening", day, None, None, rule)
    origin, carried = (player.opening.rating, player.opening.matches) if player.opening else (player.start_rating, 0)
    steps = [step for step in career(tx, player.id) if step.played_on <= day]
    verdict, ground, index = rule.judge(origin, carried, [step.after for step in steps])
    match = None if index is None else DecidingMatch(steps[index].match_id, steps[index].played_on, steps[index].after)
    return Eligibility(verdict, ground, day, steps[-1].after if steps else origin, match, rule)
