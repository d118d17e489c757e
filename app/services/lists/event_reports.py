"""An event's report: the players in the order of their places, with what the event did to their ratings."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import get_args

from app.db import tables
from app.names import norwegian_order
from app.services import events, tournaments
from app.services.core.archive import Reading
from app.services.ledger import COUNTS, ORDER
from app.services.lists import rankings
from app.services.lists.reports import Tally, tallied
from app.services.matches import MATCHES, Match, RatedMatch, view
from app.services.tournaments import Draw
from app.tournament.classes import EventClass
from app.tournament.labels import StageKind, key_of

_GAINS = 3


@dataclass(frozen=True, slots=True)
class ClassReport:
    name: str | None
    participants: int
    matches: int
    players: list[Tally]
    biggest_upset: Match | None
    biggest_gains: list[Tally] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class EventReport:
    event: events.Event
    participants: int
    matches: int
    classes: list[ClassReport]
    biggest_upset: Match | None
    """The win that the formula thought least likely, if any underdog won."""


def _biggest_upset(tx: Reading, matches: Sequence[RatedMatch]) -> Match | None:
    upsets = [each for each in matches if each.winner_before < each.loser_before]

    def chance(match: RatedMatch) -> float:
        return tx.regulations.on(match.played_on).formula.win_chance(
            match.winner_before, match.loser_before, match.length
        )

    return view(tx, min(upsets, key=chance)) if upsets else None


def _sides(matches: Sequence[RatedMatch]) -> Iterable[tuple[int, str, bool, float]]:
    for each in matches:
        yield each.winner_id, each.winner_name, True, each.winner_after - each.winner_before
        yield each.loser_id, each.loser_name, False, each.loser_after - each.loser_before


def _merits(event_class: EventClass) -> dict[int, tuple[int, int]]:
    """Each player's tier and place. The class's own places are tier 0, and the other stages follow by kind."""
    merits = {each.player_id: (0, each.place) for each in event_class.placings if each.place}
    for stage in [*event_class.deciding, *event_class.stages]:
        tier = 0 if stage in event_class.deciding else 1 + get_args(StageKind).index(stage.kind)
        for each in stage.placings:
            if place := each.place or (not stage.is_entered and stage.verdict.standing.get(each.player_id)):
                merits.setdefault(each.player_id, (9 if stage.is_casual else tier, place))
    return merits


def _in_place_order(event_class: EventClass, rated: Sequence[RatedMatch]) -> list[Tally]:
    """Where a place is not certain, it is the standing so far. Those without a place in the class follow the rest."""
    tallies, merits = tallied(_sides(rated)), _merits(event_class)
    for stage in event_class.stages:
        sides = [side for bout in stage.bouts for side in ((bout.winner_id, bout.winner), (bout.loser_id, bout.loser))]
        for player_id, name in (*sides, *((each.player_id, each.name) for each in stage.placings)):
            row = tallies.setdefault(player_id, Tally(0, player_id, name))
            row.name, row.event_class = name, event_class.name
            merits.setdefault(player_id, (9, 0))
    rows = sorted(tallies.values(), key=lambda row: (merits[row.player_id], norwegian_order(row.name), row.player_id))
    for n, row in enumerate(rows):
        (tier, place), above = merits[row.player_id], rows[n - 1] if n else None
        if above and merits[above.player_id] == (tier, place):
            row.rank = above.rank
        else:
            row.rank = max(n, above.rank) + 1 if tier and above else place or 1
    return rows


def report_of(tx: Reading, draw: Draw) -> EventReport:
    query = MATCHES.where(tables.matches.c.event_id == draw.event.id, COUNTS).order_by(*ORDER)
    matches = [RatedMatch.of(row) for row in tx.db.execute(query)]
    by_class = defaultdict(list)
    for match in matches:
        by_class[key_of(match.event_class)].append(match)
    classes = []
    for each in draw.classes:
        rated = by_class[key_of(each.name)]
        players = _in_place_order(each, rated)
        gains = sorted((row for row in players if row.rating_change > 0), key=lambda row: -row.rating_change)
        classes.append(
            ClassReport(each.name, len(players), len(rated), players, _biggest_upset(tx, rated), gains[:_GAINS])
        )
    ids = {row.player_id for each in classes for row in each.players}
    ranks = list_before(tx, draw.event).ranks_of(ids) if ids else {}
    for row in (row for each in classes for row in each.players):
        row.national_rank = ranks.get(row.player_id)
    return EventReport(draw.event, len(ids), len(matches), classes, _biggest_upset(tx, matches))


def event_report(tx: Reading, event_id: int) -> EventReport:
    return report_of(tx, tournaments.draw_of(tx, event_id))


def list_before(tx: Reading, event: events.Event) -> rankings.Ladder:
    """The national list as the first day began: the official one, if there was one."""
    day = min(event.starts_on - timedelta(1), tx.today)
    return rankings.Ladder(tx, day, official=True) or rankings.Ladder(tx, day, official=False)
