"""One player's figures: the profile, the record against one opponent, and the right to the intermediate class."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import date
from operator import attrgetter
from typing import Any

from app.faults import InvalidError, fault
from app.names import norwegian_order
from app.rating.formula import Stakes
from app.rating.regulation import Ground, IntermediateRule, ListingRule, Unlisted, Verdict
from app.rating.replay import Checkpoint
from app.services import ledger, players, tournaments
from app.services.core.archive import Reading
from app.services.ledger import Step
from app.services.lists import rankings
from app.services.players import Player
from app.tournament.labels import is_intermediate


def _rated_matches(tx: Reading, player_id: int) -> list[Step]:
    """Return a player's rated matches, oldest first. They are cached, since one page asks for them several times."""
    return tx.remember(("career", player_id), lambda: ledger.steps_of(tx, player_id))


# The profile.


@dataclass(frozen=True, slots=True)
class Peak:
    """The highest rating that a player has had."""

    rating: float
    date: date
    match_id: int | None
    """Null where a checkpoint or the start rating is the peak."""


@dataclass(frozen=True, slots=True)
class LengthRecord:
    """A player's wins and losses in matches of one length."""

    length: int
    wins: int
    losses: int


@dataclass(slots=True)
class OpponentRecord:
    """An opponent, with the player's wins and losses against them."""

    id: int
    name: str
    wins: int
    losses: int


@dataclass(frozen=True, slots=True)
class Profile:
    """A player's ranks, peak and record.

    Wins and losses count the rated matches that we hold, and not those that only a checkpoint counts.
    """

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
    """Return a player's present ranks, peak, and wins and losses by length and by opponent. Refuse an unknown id."""
    player = players.get(tx, player_id)
    steps = _rated_matches(tx, player.id)
    rule = tx.regulations.on(tx.today).listing_rule
    unlisted = _why_unlisted(player, rule, tx.today)
    opponents = _records_by_opponent(tx, steps)
    wins = sum(opponent.wins for opponent in opponents)
    return Profile(
        player=player,
        rank=_present_rank(tx, player.id, official=False),
        official_rank=_present_rank(tx, player.id, official=True),
        official=unlisted is None,
        unlisted=unlisted,
        listing_rule=rule,
        peak=_peak(tx, player.id, steps),
        wins=wins,
        losses=len(steps) - wins,
        by_length=_records_by_length(steps),
        opponents=opponents,
    )


CurvePoint = tuple[date, float, Step | Checkpoint | None]


def rating_curve(tx: Reading, player: Player) -> list[CurvePoint]:
    """Return the points of a player's rating over time: the day, the rating, and the match or checkpoint that gave it.

    The first point is where the rating began. Without a rated match there are none.
    """
    steps = _rated_matches(tx, player.id)
    if not steps:
        return []
    course = ledger.steps_with_checkpoints(tx, player.id, steps, date.max)
    points: list[CurvePoint] = []
    first_match = steps[0]
    if course[0] is first_match:
        points.append((first_match.played_on, first_match.before, None))
    for each in course:
        if isinstance(each, Step):
            points.append((each.played_on, each.after, each))
        else:
            points.append((each.day, each.rating, each))
    return points


def _present_rank(tx: Reading, player_id: int, *, official: bool) -> int | None:
    """Return a player's rank on today's official list or list of everyone, or None if the player is not on it."""
    return rankings.RankOrder(tx, None, official).ranks_of({player_id}).get(player_id)


def _why_unlisted(player: Player, rule: ListingRule, today: date) -> Unlisted | None:
    """Return why a player is not on the official list today, or None if the player is on it."""
    if player.is_off_the_lists_on(today):
        return "off_the_lists"
    return rule.why_unlisted(player.matches, player.last_played, today, guest=player.is_guest_on(today))


def _peak(tx: Reading, player_id: int, steps: list[Step]) -> Peak | None:
    """Return a player's highest rating: at a checkpoint, at the start or after a match. None if there is neither."""
    checkpoints = players.checkpoints_of(tx, player_id)
    candidates = [Peak(checkpoint.rating, checkpoint.date, None) for checkpoint in reversed(checkpoints)]
    if steps:
        first = steps[0]
        best = max(steps, key=attrgetter("after"))
        candidates.append(Peak(first.before, first.played_on, None))
        candidates.append(Peak(best.after, best.played_on, best.match_id))
    return max(candidates, key=lambda peak: peak.rating, default=None)


def _records_by_opponent(tx: Reading, steps: list[Step]) -> list[OpponentRecord]:
    """Return the wins and losses against each opponent in these matches, with the most played first."""
    meetings = Counter(map(attrgetter("opponent_id"), steps))
    wins_against = Counter(step.opponent_id for step in steps if step.won)
    names = players.names_of(tx, meetings)
    records = []
    for opponent_id, count in meetings.items():
        wins = wins_against.get(opponent_id, 0)
        records.append(OpponentRecord(opponent_id, names[opponent_id], wins, count - wins))
    return sorted(records, key=lambda record: (-record.wins - record.losses, norwegian_order(record.name)))


def _records_by_length(steps: list[Step]) -> list[LengthRecord]:
    """Return the wins and losses at each match length in these matches, with the shortest first."""
    counts = Counter(map(attrgetter("length", "won"), steps))
    lengths = sorted({length for length, _ in counts})
    return [LengthRecord(length, wins=counts[length, True], losses=counts[length, False]) for length in lengths]


# Head to head.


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
    """Return a player's record against an opponent, and the stakes of a new match of `length` between them.

    It refuses an unknown player, and two ids of the same player.
    """
    player = players.get(tx, player_id)
    opponent = players.get(tx, opponent_id)
    if player.id == opponent.id:
        raise InvalidError(fault("same_player", "Choose two different players."))
    steps = [step for step in _rated_matches(tx, player.id) if step.opponent_id == opponent.id]
    wins = sum(step.won for step in steps)
    formula = tx.regulations.on(tx.today).formula
    return HeadToHead(
        player=player,
        opponent=opponent,
        wins=wins,
        losses=len(steps) - wins,
        rating_change=sum(step.after - step.before for step in steps),
        by_length=_records_by_length(steps),
        length=length,
        player_stakes=formula.stakes(player.rating, opponent.rating, length, player.matches),
        opponent_stakes=formula.stakes(opponent.rating, player.rating, length, opponent.matches),
    )


# The intermediate class.


@dataclass(frozen=True, slots=True)
class DecidingMatch:
    """The match that decides whether a player may play in the intermediate class."""

    match_id: int
    played_on: date
    rating_after: float


@dataclass(frozen=True, slots=True)
class Eligibility:
    """Whether a player may play in the intermediate class on a day, and why."""

    eligible: Verdict
    reason: Ground
    as_of: date
    rating: float | None
    """Null before the checkpoint that a player begins with."""
    deciding_match: DecidingMatch | None
    rule: IntermediateRule
    series_id: int | None = None
    """The series in which the player has points, where that is the reason."""


def eligibility(tx: Reading, player_id: int, as_of: date | None = None, **limits: Any) -> Eligibility:
    """Return whether a player may play in the intermediate class at the end of a day, or today, and why.

    The class stays open to whoever has points in it that year, in a series of the federation's. `limits` that are not
    None stand in for those of the day's regulation. An unknown player is refused.
    """
    player = players.get(tx, player_id)
    day = as_of or tx.today
    given_limits = {name: limit for name, limit in limits.items() if limit is not None}
    rule = replace(tx.regulations.on(day).intermediate_rule, **given_limits)
    by_rating = _eligibility_by_rating(tx, player, day, rule)
    if by_rating.eligible == "yes":
        return by_rating
    series_ids = tournaments.series_with_points(tx, [player.id], is_intermediate, year=day.year, last_day=day)
    if not series_ids:
        return by_rating
    return replace(by_rating, eligible="yes", reason="has_points", deciding_match=None, series_id=series_ids[player.id])


def _eligibility_by_rating(tx: Reading, player: players.Player, day: date, rule: IntermediateRule) -> Eligibility:
    """Return whether a player's ratings up to the end of a day are within the intermediate class's limits."""
    recent = ledger.steps_of(tx, player.id, day, newest=rule.window + 1)  # The rule looks no further back.
    so_far = ledger.steps_with_checkpoints(tx, player.id, recent, day)
    if not so_far and _begins_with_checkpoint(tx, player.id, _rated_matches(tx, player.id)):
        return Eligibility("unknown", "hidden_by_opening", day, None, None, rule)
    (state,) = ledger.states_before(tx, ledger.end_of(day), [player.id])
    verdict, ground, step = tournaments.judge_intermediate(rule, so_far, state.rating)
    deciding_match = None
    if step:
        deciding_match = DecidingMatch(step.match_id, step.played_on, step.after)
    return Eligibility(verdict, ground, day, state.rating, deciding_match, rule)


def _begins_with_checkpoint(tx: Reading, player_id: int, steps: list[Step]) -> bool:
    """Return whether a player has a checkpoint before any rated match, so that the earlier ratings are unknown."""
    beginning = ledger.steps_with_checkpoints(tx, player_id, steps[:1], date.max)
    return bool(beginning) and not isinstance(beginning[0], Step)
