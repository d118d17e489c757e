"""Reports over many players: an event, a club's period, and how well the formula predicts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import Select, select

from app.db import bulk
from app.db import tables as t
from app.faults import InvalidError, fault
from app.names import label_key, norwegian_order
from app.rating.calibration import Calibration, calibrate
from app.rating.formula import stakes, win_chance
from app.rating.listing import shared_ranks
from app.services import clubs, events
from app.services.core.archive import Reading
from app.services.ledger.order import COUNTS, ORDER
from app.services.matches import MATCHES, Match, RatedMatch, view

m, r, p = t.matches.c, t.match_ratings.c, t.players.c


@dataclass(slots=True)
class Tally:
    """A player's rated matches in an event or a period. Players with equally many wins share a rank."""

    rank: int
    player_id: int
    name: str
    wins: int = 0
    losses: int = 0
    rating_change: float = 0.0
    event_class: Annotated[str | None, Field(serialization_alias="class")] = None


def _ranked(results: Iterable[Sequence[Any]], event_class: str | None = None) -> list[Tally]:
    """From (player id, name, won, rating change) of each match."""
    tallies: dict[int, Tally] = {}
    for player_id, name, won, change in results:
        tally = tallies.setdefault(player_id, Tally(0, player_id, name, event_class=event_class))
        tally.wins, tally.losses = tally.wins + won, tally.losses + (not won)
        tally.rating_change += change
    rows = sorted(tallies.values(), key=lambda each: (-each.wins, norwegian_order(each.name), each.player_id))
    for row, rank in zip(rows, shared_ranks(each.wins for each in rows), strict=True):
        row.rank = rank
    return rows


@dataclass(frozen=True, slots=True)
class ClassReport:
    name: str | None
    participants: int
    matches: int
    players: list[Tally]
    biggest_upset: Match | None


@dataclass(frozen=True, slots=True)
class EventReport:
    event: events.Event
    participants: int
    matches: int
    classes: list[ClassReport]
    biggest_upset: Match | None
    """The win that the formula thought least likely, if any underdog won."""


def _biggest_upset(matches: Sequence[RatedMatch]) -> Match | None:
    upsets = [each for each in matches if each.winner_before < each.loser_before]
    biggest = min(upsets, key=lambda u: win_chance(u.winner_before, u.loser_before, u.length), default=None)
    return view(biggest) if biggest else None


def _sides(matches: Sequence[RatedMatch]) -> Iterable[tuple[int, str, bool, float]]:
    for each in matches:
        yield each.winner_id, each.winner_name, True, each.winner_after - each.winner_before
        yield each.loser_id, each.loser_name, False, each.loser_after - each.loser_before


def event_report(tx: Reading, event_id: int) -> EventReport:
    event = events.get(tx, event_id)
    query = MATCHES.where(m.event_id == event_id, COUNTS).order_by(*ORDER)
    matches = [RatedMatch.of(row) for row in tx.db.execute(query)]
    by_class = defaultdict(list)
    for match in matches:
        by_class[label_key(match.event_class or "")].append(match)
    classes = []
    for played in by_class.values():
        players = _ranked(_sides(played), played[0].event_class)
        classes.append(ClassReport(played[0].event_class, len(players), len(played), players, _biggest_upset(played)))
    participants = len({side[0] for side in _sides(matches)})
    return EventReport(event, participants, len(matches), classes, _biggest_upset(matches))


@dataclass(frozen=True, slots=True)
class ClubTable:
    club: clubs.Club
    since: date | None
    until: date
    players: list[Tally]


def club_table(tx: Reading, club_id: int, since: date | None, until: date | None) -> ClubTable:
    """The present members' rated matches in a period, against anyone. Both days count."""
    club, last = clubs.get(tx, club_id), until or tx.today
    if since and since > last:
        raise InvalidError(fault("invalid_period", "The last day cannot come before the first.", field="until"))

    def side(name: str) -> Select[*tuple[Any, ...]]:
        return (
            select(p.id, p.name, r[f"{name}_after"] - r[f"{name}_before"])
            .join_from(t.players, t.matches, m[f"{name}_id"] == p.id)
            .join(t.match_ratings)
            .where(p.club_id == club_id, m.played_on.between(since or date.min, last))
        )

    results = (
        (player_id, player, name == "winner", change)
        for name in ("winner", "loser")
        for player_id, player, change in tx.db.execute(side(name))
    )
    return ClubTable(club, since, last, _ranked(results))


def calibration(tx: Reading) -> Calibration:
    query = select(r.winner_before, r.loser_before, m.length).join(t.matches).execution_options(yield_per=bulk.BATCH)
    return tx.remember("calibration", lambda: calibrate(tx.db.execute(query)))


@dataclass(frozen=True, slots=True)
class TableCell:
    """`difference` is the winner's rating minus the loser's."""

    length: int
    experience: int
    difference: float
    expected: float
    winner_gain: float


ARTICLE_LENGTHS, ARTICLE_EXPERIENCE, ARTICLE_DIFFERENCES = (15, 9, 7), (0, 50, 300), (150, 75, 0, -75, -150)


def lookup_table(
    lengths: Sequence[int] | None = None,
    experience: Sequence[int] | None = None,
    differences: Sequence[float] | None = None,
) -> list[TableCell]:
    """By default, the table of the 1996 article."""
    return [
        TableCell(length, matches, difference, worth.expected, worth.if_won)
        for length in lengths or ARTICLE_LENGTHS
        for matches in experience or ARTICLE_EXPERIENCE
        for difference in differences or ARTICLE_DIFFERENCES
        for worth in [stakes(difference, 0, length, matches)]
    ]
