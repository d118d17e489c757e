"""What the front page tells beside the list: the week's climbers and upset, the latest results, and what is coming.

The *week* is today and the six days before it. Only the matches and events of these last days are read.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from sqlalchemy import Date, bindparam, select

from app.db import bulk, tables
from app.rating.formula import round_as_printed
from app.services import events, ledger, players, tournaments
from app.services.core.archive import Reading
from app.services.events import Event
from app.services.lists import news

_MOST_CLIMBERS = 3
_MOST_RESULTS = 5
_MOST_EVENTS = 3
_WINNERS_STAY = timedelta(30)
"""How long after an event its winners are shown."""


class Named(NamedTuple):
    """A player's id and name."""

    id: int
    name: str


class Climber(NamedTuple):
    """A player, with their play in the week's matches, as `ledger/causes.py` defines it."""

    player: Named
    gain: float


class Result(NamedTuple):
    """A rated match, with the chance that its winner had."""

    id: int
    played_on: date
    winner: Named
    loser: Named
    length: int
    chance: float


class Victory(NamedTuple):
    """An event that is decided, with the class, the team and the player of each of its first places."""

    event: Event
    winners: list[tuple[str | None, str | None, Named]]


@dataclass(frozen=True, slots=True)
class Week:
    """The week's news."""

    day: date
    """Its last day."""
    matches: int
    """How many rated matches it has."""
    checkpoints: int
    """How many players have had their rating set in it. That moves them on the list, with no play."""
    climbers: list[Climber]
    upset: Result | None
    latest: list[Result]
    """The newest rated matches, also if they are older than the week."""
    victories: list[Victory]
    under_way: list[tuple[Event, bool]]
    """Each with whether it has pairings."""
    coming: list[Event]


class _Rated(NamedTuple):
    """A row of `_RATED`."""

    id: int
    played_on: date
    winner_id: int
    loser_id: int
    length: int
    winner_before: float
    loser_before: float
    winner_play: float
    loser_play: float


_RATED = select(
    *(tables.matches.c[name] for name in ("id", "played_on", "winner_id", "loser_id", "length")),
    tables.match_ratings.c.winner_before,
    tables.match_ratings.c.loser_before,
    ledger.WINNERS_PLAY,
    ledger.LOSERS_PLAY,
).join_from(tables.matches, tables.match_ratings)
_OF_THE_WEEK = _RATED.where(
    tables.matches.c.played_on > bindparam("since", type_=Date),
    tables.matches.c.played_on <= bindparam("today", type_=Date),
).order_by(*ledger.NEWEST_FIRST)
_LATEST = _RATED.order_by(*ledger.NEWEST_FIRST).limit(_MOST_RESULTS)


def a_week_before(day: date) -> date:
    """Return the day whose list the movement on the list of `day` is counted from."""
    return day - timedelta(7)


def this_week(tx: Reading) -> Week:
    """Return the news of the week that ends today. It is cached until the archive changes."""
    return tx.remember("week", lambda: _read_week(tx))


def _read_week(tx: Reading) -> Week:
    """Work out the news of the week that ends today."""
    since = a_week_before(tx.today)
    played = [_Rated._make(row) for row in bulk.plain_rows(tx.db, _OF_THE_WEEK, since=since, today=tx.today)]
    latest = [_Rated._make(row) for row in tx.db.execute(_LATEST)]
    checkpoints = ledger.checkpoints_after(tx, ledger.end_of(since))
    near = events.newest_first(tx, events.EventFilter(since=tx.today - _WINNERS_STAY))
    begun = [event for event in near if event.starts_on <= tx.today]
    outcomes = list(tournaments.outcomes_of(tx, begun, tables.appearances.c.place == 1))
    undecided = [outcome.event for outcome in outcomes if not outcome.is_decided]
    return Week(
        day=tx.today,
        matches=len(played),
        checkpoints=len({checkpoint.player_id for checkpoint in checkpoints if not checkpoint.is_opening}),
        climbers=_climbers(tx, played),
        upset=_biggest_upset(tx, played),
        latest=_results(tx, latest),
        victories=_victories(tx, outcomes),
        under_way=[(event, tournaments.is_drawn(tx, event.id)) for event in undecided if event.ends_on >= tx.today],
        coming=[event for event in reversed(near) if event.starts_on > tx.today][:_MOST_EVENTS],
    )


def _climbers(tx: Reading, played: list[_Rated]) -> list[Climber]:
    """Return those who have gained most by their play in the matches, but for any who are taken off the lists."""
    gains: dict[int, float] = defaultdict(float)
    for match in played:
        gains[match.winner_id] += match.winner_play
        gains[match.loser_id] += match.loser_play
    climbers: list[Climber] = []
    for player_id in sorted(gains, key=gains.__getitem__, reverse=True):
        if len(climbers) == _MOST_CLIMBERS or round_as_printed(gains[player_id]) <= 0:
            break
        player = players.get_row(tx, player_id)
        if not player.is_off_the_lists_on(tx.today):
            climbers.append(Climber(Named(player.id, player.name), gains[player_id]))
    return climbers


def _biggest_upset(tx: Reading, played: list[_Rated]) -> Result | None:
    """Return the match that was won with the least chance, or None if no favourite has lost."""
    upsets = [match for match in played if match.winner_before < match.loser_before]
    if not upsets:
        return None
    (result,) = _results(tx, [min(upsets, key=lambda match: _chance_of_winner(tx, match))])
    return result


def _chance_of_winner(tx: Reading, match: _Rated) -> float:
    """Return the chance that the formula of the match's day gave its winner."""
    return tx.regulations.on(match.played_on).formula.win_chance(match.winner_before, match.loser_before, match.length)


def _results(tx: Reading, chosen: list[_Rated]) -> list[Result]:
    """Return the matches with their players' names and their winners' chances."""
    names = players.names_of(tx, {player_id for match in chosen for player_id in (match.winner_id, match.loser_id)})
    return [
        Result(
            id=match.id,
            played_on=match.played_on,
            winner=Named(match.winner_id, names[match.winner_id]),
            loser=Named(match.loser_id, names[match.loser_id]),
            length=match.length,
            chance=_chance_of_winner(tx, match),
        )
        for match in chosen
    ]


def _victories(tx: Reading, outcomes: list[tournaments.EventOutcome]) -> list[Victory]:
    """Return the winners of those events that were decided last."""
    decided = [outcome for outcome in outcomes if outcome.is_decided]
    decided.sort(key=lambda outcome: outcome.event.ends_on, reverse=True)
    victories = []
    for outcome in decided[:_MOST_EVENTS]:
        firsts = news.winners_of(tx, outcome)
        winners = [(first.event_class, first.team, Named(first.player_id, name)) for first, name in firsts]
        victories.append(Victory(outcome.event, winners))
    return victories
