"""The story in one player's numbers: the profile, head-to-head, and the intermediate class."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import date
from operator import attrgetter
from typing import Any

from app.faults import InvalidError, fault
from app.names import norwegian_order
from app.rating.eligibility import Ground, IntermediateRule, Verdict
from app.rating.formula import Stakes
from app.rating.listing import ListingRule, Unlisted
from app.services import ledger, players, tournaments
from app.services.core.archive import Reading
from app.services.ledger import Step
from app.services.lists import rankings
from app.services.players import Player


def career(tx: Reading, player_id: int) -> list[Step]:
    """Oldest first. A page asks for it several times."""
    return tx.remember(("career", player_id), lambda: ledger.steps_of(tx, player_id))


def rating_curve(tx: Reading, player: Player) -> list[tuple[date, float, bool]]:
    """The rating over time, from where it began, and whether a checkpoint set it. Empty without a rated match."""
    if not (steps := career(tx, player.id)):
        return []
    found = ledger.course_of(tx, player.id, steps, date.max)
    began = [(steps[0].played_on, steps[0].before, False)] if found[0] is steps[0] else []
    return began + [(x.played_on, x.after, False) if isinstance(x, Step) else (x.day, x.rating, True) for x in found]


@dataclass(frozen=True, slots=True)
class Peak:
    rating: float
    date: date
    match_id: int | None
    """Null where a checkpoint or the start rating is the peak."""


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
    """Wins and losses count the rated matches that we hold, and not those that only a checkpoint counts."""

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


def why_unlisted(
    player: Player, rule: ListingRule, day: date, matches: int, last_played: date | None
) -> Unlisted | None:
    """On a day when the player had these figures."""
    if player.unlisted_since and player.unlisted_since <= day:
        return "off_the_lists"
    return rule.why_unlisted(matches, last_played, day, guest=player.is_guest_on(day))


def profile(tx: Reading, player_id: int) -> Profile:
    player = players.get(tx, player_id)
    steps = career(tx, player.id)
    rank, official_rank = (
        rankings.RankOrder(tx, None, official).ranks_of({player.id}).get(player.id) for official in (False, True)
    )
    checkpoints = players.checkpoints_of(tx, player.id)
    peaks = [Peak(steps[0].before, steps[0].played_on, None)] if steps else []
    peaks[:0] = (Peak(each.rating, each.date, None) for each in reversed(checkpoints))
    if best := max(steps, key=attrgetter("after"), default=None):
        peaks.append(Peak(best.after, best.played_on, best.match_id))
    met, beaten = Counter(map(attrgetter("opponent_id"), steps)), Counter(x.opponent_id for x in steps if x.won)
    names = players.names_of(tx, met)
    opponents = [OpponentRecord(key, names[key], won := beaten.get(key, 0), count - won) for key, count in met.items()]
    rule = tx.regulations.on(tx.today).listing_rule
    unlisted = why_unlisted(player, rule, tx.today, player.matches, player.last_played)
    wins = beaten.total()
    return Profile(
        *(player, rank, official_rank, unlisted is None, unlisted, rule),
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
    wins, formula = sum(step.won for step in steps), tx.regulations.on(tx.today).formula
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
        formula.stakes(one.rating, other.rating, length, one.matches),
        formula.stakes(other.rating, one.rating, length, other.matches),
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
    """Null before the checkpoint that a player begins with."""
    deciding_match: DecidingMatch | None
    rule: IntermediateRule


def eligibility(tx: Reading, player_id: int, as_of: date | None = None, **limits: Any) -> Eligibility:
    """`limits` stand in for those of the day's regulation."""
    player, day = players.get(tx, player_id), as_of or tx.today
    rule = replace(tx.regulations.on(day).intermediate_rule, **{name: x for name, x in limits.items() if x is not None})
    steps = career(tx, player.id)
    if not (so_far := ledger.course_of(tx, player.id, steps, day)):
        first = next(iter(ledger.course_of(tx, player.id, steps[:1], date.max)), None)
        if first and not isinstance(first, Step):
            return Eligibility("unknown", "hidden_by_opening", day, None, None, rule)
    (state,) = ledger.states_before(tx, ledger.end_of(day), [player.id])
    verdict, ground, step = tournaments.judge_intermediate(rule, so_far, state.rating)
    deciding = DecidingMatch(step.match_id, step.played_on, step.after) if step else None
    return Eligibility(verdict, ground, day, state.rating, deciding, rule)
