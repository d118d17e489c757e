"""Reports over many players: an event's results, an event's entrants, and a club's results in a period.

An event's report has the players in the order of their places, with what the event did to their ratings.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Annotated, NamedTuple, get_args

from pydantic import Field
from sqlalchemy import select

from app.db import tables
from app.faults import NotFoundError, excerpt, fault, phrase, refuse_errors
from app.formats.tables.table import Column, Table
from app.language import Period
from app.names import norwegian_order
from app.rules.result import check_period
from app.services import clubs, events, players, tournaments
from app.services.core.archive import Reading
from app.services.core.listing import sort_and_rank
from app.services.ledger import COUNTS, ORDER, start_of, states_before
from app.services.lists import rankings
from app.services.matches import MATCHES, Match, RatedMatch, view
from app.services.tournaments import Draw
from app.tournament.classes import EventClass
from app.tournament.labels import StageKind

_MOST_GAINS = 3
"""How many of a class's biggest gains its report names."""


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


_Side = tuple[int, str, bool, float]
"""One match as one player had it: the player's id and name, whether it was won, and the rating change."""


def _tally_by_player(sides: Iterable[_Side]) -> dict[int, Tally]:
    """Sum each player's wins, losses and rating change, and return the tallies by player, with rank 0."""
    tallies: dict[int, Tally] = {}
    for player_id, name, won, change in sides:
        tally = tallies.setdefault(player_id, Tally(0, player_id, name))
        if won:
            tally.wins += 1
        else:
            tally.losses += 1
        tally.rating_change += change
    return tallies


def _ranks_before(tx: Reading, event: events.Event, ids: set[int]) -> dict[int, int]:
    """Return the players' national ranks as an event's first day began: on the official list, if there was one."""
    if not ids:
        return {}
    day = min(event.starts_on - timedelta(1), tx.today)
    order = rankings.RankOrder(tx, day, official=True)
    if not order:
        order = rankings.RankOrder(tx, day, official=False)
    return order.ranks_of(ids)


# An event's report.


@dataclass(frozen=True, slots=True)
class ClassReport:
    """One class of an event, with its players in the order of their places."""

    name: str | None
    participants: int
    matches: int
    players: list[Tally]
    biggest_upset: Match | None
    biggest_gains: list[Tally] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class EventReport:
    """What an event did to the ratings, class by class."""

    event: events.Event
    participants: int
    matches: int
    classes: list[ClassReport]
    biggest_upset: Match | None
    """The win that the formula thought least likely, if any underdog won."""


class _Merit(NamedTuple):
    """How far a player came in a class. The lower, the better."""

    tier: int
    """`_OWN_TIER` for a place in the class itself. The other stages follow by their kind."""
    place: int


_OWN_TIER = 0
_LAST_TIER = 9
"""For those who have only casual matches, or no place at all."""


def event_report(tx: Reading, event_id: int) -> EventReport:
    """Return the report of the event with this id. An unknown event is refused."""
    return report_of_draw(tx, tournaments.draw_of(tx, event_id))


def report_of_draw(tx: Reading, draw: Draw) -> EventReport:
    """Return an event's report: each class's players by place, with their rating changes, and the biggest upsets."""
    query = MATCHES.where(tables.matches.c.event_id == draw.event.id, COUNTS).order_by(*ORDER)
    matches = [RatedMatch.of(row) for row in tx.db.execute(query)]
    classes = []
    for event_class in draw.classes:
        own_ids = {bout.id for stage in event_class.stages for bout in stage.bouts}
        classes.append(_class_report(tx, event_class, [match for match in matches if match.id in own_ids]))
    tallies = [tally for class_report in classes for tally in class_report.players]
    ids = {tally.player_id for tally in tallies}
    ranks = _ranks_before(tx, draw.event, ids)
    for tally in tallies:
        tally.national_rank = ranks.get(tally.player_id)
    return EventReport(draw.event, len(ids), len(matches), classes, _biggest_upset(tx, matches))


def _class_report(tx: Reading, event_class: EventClass, matches: Sequence[RatedMatch]) -> ClassReport:
    """Return the report of one class from its rated matches. The national ranks are not filled in."""
    tallies = _in_place_order(event_class, matches)
    gainers = [tally for tally in tallies if tally.rating_change > 0]
    gainers.sort(key=lambda tally: -tally.rating_change)
    return ClassReport(
        name=event_class.name,
        participants=len(tallies),
        matches=len(matches),
        players=tallies,
        biggest_upset=_biggest_upset(tx, matches),
        biggest_gains=gainers[:_MOST_GAINS],
    )


def _biggest_upset(tx: Reading, matches: Sequence[RatedMatch]) -> Match | None:
    """Return the match whose winner had the smallest chance, or None if no lower-rated player won."""

    def winners_chance(match: RatedMatch) -> float:
        """Return the chance that the winner had, by the formula of the match's day."""
        formula = tx.regulations.on(match.played_on).formula
        return formula.win_chance(match.winner_before, match.loser_before, match.length)

    upsets = [match for match in matches if match.winner_before < match.loser_before]
    if not upsets:
        return None
    return view(tx, min(upsets, key=winners_chance))


def _in_place_order(event_class: EventClass, matches: Sequence[RatedMatch]) -> list[Tally]:
    """Return a ranked tally for everyone in a class, also those without a rated match, in the order of their places.

    Where a place is not certain, it is the standing so far. Those without a place in the class follow the rest.
    """
    tallies = _tally_by_player(_sides_of(matches))
    merits = _merits_in(event_class)
    for player_id, name in _participants_in(event_class):
        tally = tallies.setdefault(player_id, Tally(0, player_id, name))
        tally.name = name
        tally.event_class = event_class.name
        merits.setdefault(player_id, _Merit(_LAST_TIER, 0))
    ordered = sorted(
        tallies.values(), key=lambda tally: (merits[tally.player_id], norwegian_order(tally.name), tally.player_id)
    )
    _set_ranks(ordered, merits)
    return ordered


def _set_ranks(ordered: list[Tally], merits: dict[int, _Merit]) -> None:
    """Set the rank of each of the sorted tallies: the place in the class, or else the next rank that is free."""
    above = None
    for count_above, tally in enumerate(ordered):
        merit = merits[tally.player_id]
        if above and merits[above.player_id] == merit:
            tally.rank = above.rank
        elif above and merit.tier != _OWN_TIER:
            tally.rank = max(count_above, above.rank) + 1
        else:
            tally.rank = merit.place or 1
        above = tally


def _sides_of(matches: Sequence[RatedMatch]) -> Iterator[_Side]:
    """Yield each match twice: as its winner had it, and as its loser had it."""
    for match in matches:
        yield match.winner_id, match.winner_name, True, match.winner_after - match.winner_before
        yield match.loser_id, match.loser_name, False, match.loser_after - match.loser_before


def _participants_in(event_class: EventClass) -> Iterator[tuple[int, str]]:
    """Yield the id and name of everyone with a match or a placing in a class. A player may come more than once."""
    for stage in event_class.stages:
        for bout in stage.bouts:
            yield bout.winner_id, bout.winner
            yield bout.loser_id, bout.loser
        for placing in stage.placings:
            yield placing.player_id, placing.name


def _merits_in(event_class: EventClass) -> dict[int, _Merit]:
    """Return how far each player came: the place in the class, or else in the first stage that gives the player one."""
    merits = {each.player_id: _Merit(_OWN_TIER, each.place) for each in event_class.placings if each.place}
    for stage in [*event_class.deciding, *event_class.stages]:
        if stage.is_casual:
            tier = _LAST_TIER
        elif stage in event_class.deciding:
            tier = _OWN_TIER
        else:
            tier = 1 + get_args(StageKind).index(stage.kind)
        for placing in stage.placings:
            place = placing.place
            if not place and not stage.is_settled_by_host:
                place = stage.verdict.standing.get(placing.player_id)
            if place:
                merits.setdefault(placing.player_id, _Merit(tier, place))
    return merits


# An event's entrants.


@dataclass(frozen=True, slots=True)
class RatedEntrant:
    """An entrant, with the rating and rank as the event began. `rank` is null for one who was not on the list."""

    player_id: int
    name: str
    rating: float
    rank: int | None
    event_class: Annotated[str | None, Field(serialization_alias="class")]
    withdrawn: bool


def entrants_of(tx: Reading, draw: Draw, event_class: str | None = None) -> list[RatedEntrant]:
    """Return the entrants of one class or of all, with their ratings and ranks as the event began.

    Within each class the highest rating comes first. A class that the event lacks raises NotFoundError.
    """
    classes = draw.classes
    if event_class:
        named = draw.class_named(event_class)
        if not named:
            raise NotFoundError(fault("unknown_class", "The event has no class “{name}”.", name=excerpt(event_class)))
        classes = [named]
    ids = {entrant.player_id for one in classes for entrant in one.declarations.entrants}
    ratings = {state.player_id: state.rating for state in states_before(tx, start_of(draw.event.starts_on), ids)}
    ranks = _ranks_before(tx, draw.event, ids)
    entrants = []
    for one in classes:
        names = {entrant.player_id: entrant.name for entrant in one.declarations.entrants}
        withdrawn = one.declarations.withdrawn
        rows = [
            RatedEntrant(player_id, name, ratings[player_id], ranks.get(player_id), one.name, player_id in withdrawn)
            for player_id, name in names.items()
        ]
        entrants += sorted(rows, key=lambda row: (-row.rating, norwegian_order(row.name), row.player_id))
    return entrants


def entrants_table(tx: Reading, event_id: int, event_class: str | None) -> Table:
    """Return the entrants of an event, or of one of its classes, as a table for export.

    It has a column for who has withdrawn if anyone has.
    """
    draw = tournaments.draw_of(tx, event_id)
    event = draw.event
    rows = entrants_of(tx, draw, event_class)
    columns = [
        Column("player_id", phrase("Player id"), "whole", in_print=False),
        Column("name", phrase("Name"), "text"),
        Column("rating", phrase("Rating"), "rating"),
        Column("rank", phrase("National rank"), "whole"),
        Column("event_class", phrase("Class"), "text"),
    ]
    if any(row.withdrawn for row in rows):
        columns.append(Column("withdrawn", phrase("Has withdrawn"), "flag"))
    return Table(
        title=event.name,
        subtitle=phrase("{day}", day=Period(event.starts_on, event.ends_on)),
        file_name=phrase("entrants {name} {day}", name=event.name, day=event.starts_on.isoformat()),
        columns=columns,
        rows=rows,
        notes=[phrase("Ratings and ranks are those as the first day began.")],
    )


# A club's results in a period.


@dataclass(frozen=True, slots=True)
class ClubTable:
    """A club's members, ranked by their wins in a period."""

    club: clubs.Club
    since: date | None
    until: date
    players: list[Tally]


def club_table(tx: Reading, club_id: int, since: date | None, until: date | None) -> ClubTable:
    """Return a club's members ranked by wins, from the rated matches that they had as members against anyone.

    Both days of the period count, and it ends today by default. An unknown club or a backward period is refused.
    """
    club = clubs.get(tx, club_id)
    last_day = until or tx.today
    refuse_errors(check_period(since, last_day))
    tallies = _tally_by_player(_sides_of_members(tx, club.id, since or date.min, last_day))
    return ClubTable(club, since, last_day, sort_and_rank(tallies.values(), lambda tally: tally.wins))


def _sides_of_members(tx: Reading, club_id: int, first_day: date, last_day: date) -> Iterator[_Side]:
    """Yield the rated wins, and then the losses, that players had in a period while they were members of a club."""
    members = players.Members(tx, club_id)
    for side in ("winner", "loser"):
        rating_change = tables.match_ratings.c[f"{side}_after"] - tables.match_ratings.c[f"{side}_before"]
        query = (
            select(tables.players.c.id, tables.players.c.name, tables.matches.c.played_on, rating_change)
            .join_from(tables.players, tables.matches, tables.matches.c[f"{side}_id"] == tables.players.c.id)
            .join(tables.match_ratings)
            .where(tables.players.c.id.in_(members.ids), tables.matches.c.played_on.between(first_day, last_day))
        )
        for player_id, name, day, change in tx.db.execute(query):
            if members.has(player_id, day):
                yield player_id, name, side == "winner", change
