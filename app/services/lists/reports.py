"""Reports over many players: a club's period, and how well the formula predicts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import Select, select

from app.db import bulk, tables
from app.faults import refuse_errors
from app.rating.calibration import Calibration, calibrate
from app.rating.formula import Formula
from app.rules.result import check_period
from app.services import clubs, players
from app.services.core.archive import Reading
from app.services.core.ranking import ranked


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


def calibration(tx: Reading) -> Calibration:
    query = select(
        tables.matches.c.played_on,
        tables.match_ratings.c.winner_before,
        tables.match_ratings.c.loser_before,
        tables.matches.c.length,
    ).join_from(tables.match_ratings, tables.matches)
    rows, formula_on = (
        tx.db.execute(query.execution_options(yield_per=bulk.BATCH)),
        cache(lambda day: tx.regulations.on(day).formula),
    )
    return calibrate((formula_on(day).win_chance(won, lost, length), length) for day, won, lost, length in rows)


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
    formula: Formula,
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
        for worth in [formula.stakes(difference, 0, length, matches)]
    ]
