"""Reports over many players: a club's period, and how well the formula predicts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Annotated, Any, get_args

from pydantic import Field
from sqlalchemy import Select, select

from app.db import tables
from app.faults import NotFoundError, excerpt, fault, phrase, refuse_errors
from app.formats.tables.table import Column, Table
from app.language import Period
from app.names import norwegian_order
from app.rules.result import check_period
from app.services import clubs, events, players, tournaments
from app.services.core.archive import Reading
from app.services.core.ranking import ranked
from app.services.ledger import COUNTS, ORDER, start_of, states_before
from app.services.lists import rankings
from app.services.matches import MATCHES, Match, RatedMatch, view
from app.services.tournaments import Draw
from app.tournament.classes import EventClass
from app.tournament.labels import StageKind, key_of


@dataclass(slots=True)
class Tally:
    """A player's rated matches in an event or a period. The rank is the place in an event, and by wins in a period."""

    rank: int
    player_id: int
    name: str
    wins: int = 0
    losses: int = 0
    rating_change: float = 0.0
    event_class: Annotated[str | None, Field(serialization_alias="class")] = None
    national_rank: int | None = None
    """In an event, as its first day began."""


def tallied(results: Iterable[Sequence[Any]]) -> dict[int, Tally]:
    """From (player id, name, won, rating change) of each match."""
    tallies: dict[int, Tally] = {}
    for player_id, name, won, change in results:
        tally = tallies.setdefault(player_id, Tally(0, player_id, name))
        tally.wins, tally.losses = tally.wins + won, tally.losses + (not won)
        tally.rating_change += change
    return tallies


@dataclass(frozen=True, slots=True)
class ClubTable:
    club: clubs.Club
    since: date | None
    until: date
    players: list[Tally]


def club_table(tx: Reading, club_id: int, since: date | None, until: date | None) -> ClubTable:
    """The rated matches that players had as members, in a period and against anyone. Both days count."""
    club, last = clubs.get(tx, club_id), until or tx.today
    refuse_errors(check_period(since, last))

    members = players.Members(tx, club.id)

    def side(name: str) -> Select[*tuple[Any, ...]]:
        return (
            select(
                tables.players.c.id,
                tables.players.c.name,
                tables.matches.c.played_on,
                tables.match_ratings.c[f"{name}_after"] - tables.match_ratings.c[f"{name}_before"],
            )
            .join_from(tables.players, tables.matches, tables.matches.c[f"{name}_id"] == tables.players.c.id)
            .join(tables.match_ratings)
            .where(tables.players.c.id.in_(members.ids), tables.matches.c.played_on.between(since or date.min, last))
        )

    results = (
        (player_id, player, name == "winner", change)
        for name in ("winner", "loser")
        for player_id, player, day, change in tx.db.execute(side(name))
        if members.has(player_id, day)
    )
    return ClubTable(club, since, last, ranked(tallied(results).values(), lambda each: each.wins))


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


def report_of_draw(tx: Reading, draw: Draw) -> EventReport:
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
    return report_of_draw(tx, tournaments.draw_of(tx, event_id))


def list_before(tx: Reading, event: events.Event) -> rankings.RankOrder:
    """The national list as the first day began: the official one, if there was one."""
    day = min(event.starts_on - timedelta(1), tx.today)
    return rankings.RankOrder(tx, day, official=True) or rankings.RankOrder(tx, day, official=False)


@dataclass(frozen=True, slots=True)
class RatedEntrant:
    """`rank` is null for one who was not on the list."""

    player_id: int
    name: str
    rating: float
    rank: int | None
    event_class: Annotated[str | None, Field(serialization_alias="class")]


def entrants_of(tx: Reading, draw: tournaments.Draw, event_class: str | None = None) -> list[RatedEntrant]:
    """Of one class or of all, with the highest rating first."""
    if not (own := draw.class_named(event_class)) and event_class:
        raise NotFoundError(fault("unknown_class", "The event has no class “{name}”.", name=excerpt(event_class)))
    classes = [own] if own and event_class else draw.classes
    ids = {each.player_id for one in classes for each in one.said.entrants}
    ratings = {each.player_id: each.rating for each in states_before(tx, start_of(draw.event.starts_on), ids)}
    ranks, found = list_before(tx, draw.event).ranks_of(ids) if ids else {}, []
    for one in classes:
        names = {each.player_id: each.name for each in one.said.entrants}
        rows = (RatedEntrant(key, name, ratings[key], ranks.get(key), one.name) for key, name in names.items())
        found += sorted(rows, key=lambda row: (-row.rating, norwegian_order(row.name), row.player_id))
    return found


def entrants_table(tx: Reading, event_id: int, event_class: str | None) -> Table:
    event = (draw := tournaments.draw_of(tx, event_id)).event
    return Table(
        title=event.name,
        subtitle=phrase("{day}", day=Period(event.starts_on, event.ends_on)),
        file_name=phrase("entrants {name} {day}", name=event.name, day=event.starts_on.isoformat()),
        columns=(
            Column("player_id", phrase("Player id"), "whole", in_print=False),
            Column("name", phrase("Name"), "text"),
            Column("rating", phrase("Rating"), "rating"),
            Column("rank", phrase("National rank"), "whole"),
            Column("event_class", phrase("Class"), "text"),
        ),
        rows=entrants_of(tx, draw, event_class),
        notes=[phrase("Ratings and ranks are those as the first day began.")],
    )
