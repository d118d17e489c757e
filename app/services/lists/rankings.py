"""The ranking list, now or as of any date."""

from bisect import bisect_left
from collections.abc import Container
from dataclasses import dataclass, replace
from datetime import date
from operator import itemgetter
from typing import Any

from sqlalchemy import Boolean, Date, bindparam, select

from app.db import bulk, tables
from app.rating.formula import printed
from app.rating.listing import ListingRule, Unlisted
from app.services import clubs, players, tournaments
from app.services.core.archive import Reading
from app.services.core.paging import Page, Window, page_of
from app.services.core.ranking import ranked
from app.services.ledger import end_of, states_before
from app.services.players import Player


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
    symbol: str | None = None
    """One for each title that the player holds."""
    title: str | None = None


@dataclass(frozen=True, slots=True)
class Ranking:
    as_of: date
    official: bool
    club: str | None
    rule: ListingRule
    rows: list[RankingRow]


_NAMES = select(tables.players.c.id, tables.players.c.name, tables.players.c.club_id, tables.players.c.country)
_DAY = bindparam("day", type_=Date)
_RUNGS = (
    select(tables.standings, players.is_guest_on(_DAY).cast(Boolean))
    .join(tables.players)
    .where(tables.players.c.merged_into.is_(None), tables.standings.c.last_played.is_not(None))
    .where(tables.players.c.unlisted_since.is_(None) | (tables.players.c.unlisted_since > _DAY))
)


class RankOrder:
    """The national list's order, without the names. A page of it, or one player's rank, costs little more."""

    def __init__(self, tx: Reading, as_of: date | None, official: bool) -> None:
        self._tx, self._day = tx, as_of or tx.today
        self._why_unlisted = why_unlisted = tx.regulations.on(self._day).listing_rule.on(self._day)
        self._rungs = everyone = tx.remember(("rungs", self._day), lambda: _rungs(tx, self._day))
        if official:
            self._rungs = tx.remember(
                ("official rungs", self._day), lambda: [x for x in everyone if not why_unlisted(x[2], x[3], x[4])]
            )

    def __len__(self) -> int:
        return len(self._rungs)

    def _above(self, rating: float) -> int:
        return bisect_left(self._rungs, -printed(rating), key=lambda rung: -printed(rung[1]))

    def ranks_of(self, ids: Container[int] | None = None) -> dict[int, int]:
        """Of some players, or of all, as far as they are on the list."""
        return {rung[0]: self._above(rung[1]) + 1 for rung in self._rungs if ids is None or rung[0] in ids}

    def rows(self, start: int = 0, end: int | None = None) -> list[RankingRow]:
        if not (wanted := self._rungs[start:end]):
            return []
        first, after_ties = self._above(wanted[0][1]), self._above(printed(wanted[-1][1]) - 0.1)
        rungs, moved = self._rungs[first:after_ties], players.former_clubs_on(self._tx, self._day)
        people: dict[int, Any] = {}
        for some in bulk.batches(rung[0] for rung in rungs):
            people |= {row[0]: row for row in bulk.plain_rows(self._tx.db, _NAMES.where(tables.players.c.id.in_(some)))}
        rows, why_unlisted = [], self._why_unlisted
        club_names: dict[int | None, str] = {each.id: each.name for each in clubs.everyone(self._tx)}
        for key, rating, matches, last, guest in rungs:
            _, name, club_id, country = people[key]
            club_id, why = moved[key].club_id if key in moved else club_id, why_unlisted(matches, last, guest)
            club = club_names.get(club_id)
            rows.append(RankingRow(0, key, name, club, rating, matches, last, not why, why, club_id, 0, guest, country))
        for row in (ordered := ranked(rows, _as_printed, first)):
            row.national_rank = row.rank
        if holders := self._tx.remember(("titles", self._day), lambda: tournaments.title_holders(self._tx, self._day)):
            for row in (each for each in ordered if each.player_id in holders):
                row.symbol, row.title = holders[row.player_id]
        return ordered[start - first :][: len(wanted)]


def _rungs(tx: Reading, day: date) -> list[Any]:
    """Highest first: the player's id, rating, matches, day last played, and whether it is a guest."""
    rungs = bulk.plain_rows(tx.db, _RUNGS, day=day)
    if day < tx.today:
        is_guest = {rung[0]: rung[4] for rung in rungs}
        then = states_before(tx, end_of(day))
        rungs = [
            (*state, is_guest[state.player_id]) for state in then if state.last_played and state.player_id in is_guest
        ]
    return sorted(rungs, key=itemgetter(1), reverse=True)


def ranking(tx: Reading, *, as_of: date | None = None, official: bool = False, club_id: int | None = None) -> Ranking:
    """Everyone with a rated match or a checkpoint by the end of `as_of`, or only the official list."""
    day = as_of or tx.today
    rows = tx.remember(("ranking", day, official), lambda: RankOrder(tx, day, official).rows())
    rule = tx.regulations.on(day).listing_rule
    if club_id is None:
        return Ranking(day, official, None, rule, rows)
    club = clubs.get(tx, club_id)
    members = ranked((replace(row) for row in rows if row.club_id == club.id), _as_printed)
    return Ranking(day, official, club.name, rule, members)


def filter_by_search(tx: Reading, whole: Ranking, search: str | None) -> Ranking:
    """Only the players who fit a search. They keep their ranks."""
    if not search:
        return whole
    fitting = players.matching_ids(tx, search)
    return replace(whole, rows=[row for row in whole.rows if row.player_id in fitting])


@dataclass(frozen=True, slots=True)
class Absentee:
    """`row` is the player's line on that day's list of everyone. With none, they had no rating, or were taken off."""

    player: Player
    row: RankingRow | None
    is_taken_off: bool


def absentees(tx: Reading, search: str, *, as_of: date, official: bool, club_id: int | None) -> list[Absentee]:
    """The first few who fit a search and are not on the list, as they stood on its day."""
    listed = {row.player_id for row in ranking(tx, as_of=as_of, official=official, club_id=club_id).rows}
    absent = [each for each in players.search(tx, search, Window(200)).items if each.id not in listed][:20]
    rows = {row.player_id: row for row in ranking(tx, as_of=as_of).rows} if absent else {}
    return [Absentee(x, rows.get(x.id), x.unlisted_since is not None and x.unlisted_since <= as_of) for x in absent]


def has_official_list(tx: Reading, as_of: date | None) -> bool:
    """Until somebody qualifies, the list of everyone is the one to show."""
    return bool(RankOrder(tx, as_of, official=True))


@dataclass(frozen=True, slots=True)
class RankingPage:
    about: Ranking
    """Without its rows."""
    total: int
    page: Page[RankingRow]


def page(
    tx: Reading, window: Window, *, as_of: date | None, official: bool, club_id: int | None, search: str | None
) -> RankingPage:
    if club_id is not None or search:
        whole = ranking(tx, as_of=as_of, official=official, club_id=club_id)
        return RankingPage(
            replace(whole, rows=[]), len(whole.rows), page_of(filter_by_search(tx, whole, search).rows, window)
        )
    ladder, end = RankOrder(tx, as_of, official), window.offset + window.limit
    shown = Page(ladder.rows(window.offset, end), {"offset": end} if end < len(ladder) else None)
    day = as_of or tx.today
    return RankingPage(Ranking(day, official, None, tx.regulations.on(day).listing_rule, []), len(ladder), shown)


def _as_printed(row: RankingRow) -> float:
    return printed(row.rating)
