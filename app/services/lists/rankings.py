"""The ranking list, now or as of any date."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from sqlalchemy import select

from app.db import tables as t
from app.names import norwegian_order
from app.rating.formula import printed
from app.rating.listing import ListingRule, Unlisted, shared_ranks
from app.services import clubs, players
from app.services.core.archive import Reading
from app.services.ledger.order import end_of, states_before


@dataclass(slots=True)
class RankingRow:
    rank: int
    player_id: int
    name: str
    club: str | None
    rating: float
    matches: int
    last_played: date | None
    official: bool
    unlisted: Unlisted | None
    """Why the player is not on the official list."""
    club_id: int | None
    national_rank: int
    guest: bool = False
    country: str | None = None


@dataclass(frozen=True, slots=True)
class Ranking:
    as_of: date
    official: bool
    club: str | None
    rule: ListingRule
    rows: list[RankingRow]


p = t.players.c
_PLAYERS = (
    select(p.id, p.name, p.club_id, t.clubs.c.name, p.opening_date, p.guest, p.country)
    .outerjoin(t.clubs, t.clubs.c.id == p.club_id)
    .where(p.merged_into.is_(None))
)


def ranking(tx: Reading, *, as_of: date | None = None, official: bool = False, club_id: int | None = None) -> Ranking:
    """Everyone with a rated match or an opening balance by the end of `as_of`, or only the official list."""
    day = as_of or tx.today
    rows = tx.remember(("ranking", day, official), lambda: _national(tx, day, official))
    if club_id is None:
        return Ranking(day, official, None, tx.listing_rule, rows)
    club = clubs.get(tx, club_id)
    members = _ranked([replace(row) for row in rows if row.club_id == club.id])
    return Ranking(day, official, club.name, tx.listing_rule, members)


def narrowed(tx: Reading, whole: Ranking, search: str | None) -> Ranking:
    """Only the players who fit a search. They keep their ranks."""
    if not search:
        return whole
    fitting = players.ids_fitting(tx, search)
    return replace(whole, rows=[row for row in whole.rows if row.player_id in fitting])


def has_official_list(tx: Reading, as_of: date | None) -> bool:
    """Until somebody qualifies, the list of everyone is the one to show."""
    return bool(ranking(tx, as_of=as_of, official=True).rows)


def _national(tx: Reading, day: date, official: bool) -> list[RankingRow]:
    rule, rows, moved = tx.listing_rule, [], players.clubs_then(tx, day)
    people = {row[0]: row for row in tx.db.execute(_PLAYERS).all()}
    states: Iterable[Any] = (
        tx.db.execute(select(t.standings)).all() if day >= tx.today else states_before(tx, end_of(day))
    )
    for player_id, rating, matches, last_played in states:
        if last_played is None or player_id not in people:
            continue
        _, name, club_id, club, opened, guest, country = people[player_id]
        then = moved.get(player_id)
        unlisted = rule.why_unlisted(matches, last_played, day, guest=guest)
        if not (opened and opened > day) and not (official and unlisted):
            listed = not unlisted, unlisted, then.club_id if then else club_id, 0, guest, country
            rows.append(
                RankingRow(0, player_id, name, then.club if then else club, rating, matches, last_played, *listed)
            )
    rows.sort(key=lambda row: (-printed(row.rating), norwegian_order(row.name), row.player_id))
    for row in _ranked(rows):
        row.national_rank = row.rank
    return rows


def _ranked(rows: list[RankingRow]) -> list[RankingRow]:
    """Players whose printed ratings are equal share a rank."""
    for row, rank in zip(rows, shared_ranks(printed(row.rating) for row in rows), strict=True):
        row.rank = rank
    return rows
