"""The ranking list, now or as of any date: whole, for one club, or a page at a time."""

from bisect import bisect_left
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from operator import itemgetter

from sqlalchemy import Boolean, Date, Double, Select, bindparam, func, select, union_all

from app.db import bulk, tables
from app.rating.formula import round_as_printed
from app.rating.regulation import ListingRule, Unlisted
from app.services import clubs, players, tournaments
from app.services.core.archive import Reading
from app.services.core.listing import Page, Window, page_of, sort_and_rank
from app.services.ledger import checkpoints_after, end_of, states_before
from app.services.players import Player

_MOST_SEARCHED = 200
_MOST_ABSENTEES = 20
_BELOW_ALL = -1e9
"""A rating that nobody is under."""
_TIE_MARGIN = 0.2
"""Ratings that are further apart than this are never printed alike."""


@dataclass(slots=True)
class RankingRow:
    """One player's line on a ranking list."""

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
    rating_change: float | None = None
    """Against the same list at the end of the day `since`. Null without `since`, or for one who was not on it."""
    rank_change: int | None = None
    """The places gained since then. It is null when `rating_change` is."""


@dataclass(frozen=True, slots=True)
class Ranking:
    """The list of one day: the official list or that of everyone, for the whole country or for one club."""

    as_of: date
    official: bool
    club: str | None
    rule: ListingRule
    rows: list[RankingRow]


@dataclass(frozen=True, slots=True)
class RankingPage:
    """One page of a ranking."""

    about: Ranking
    """The ranking that it is a page of, without its rows."""
    total: int
    """How many players the whole ranking has, whatever was searched for."""
    page: Page[RankingRow]
    fitting: int
    """How many of them fit the search. Without one, all do."""


@dataclass(frozen=True, slots=True)
class Absentee:
    """A player who fits a search, but is not on the list that was searched."""

    player: Player
    row: RankingRow | None
    """The player's line on that day's list of everyone. With none, they had no rating, or were taken off."""
    is_taken_off: bool


def ranking(tx: Reading, *, as_of: date | None = None, official: bool = False, club_id: int | None = None) -> Ranking:
    """Return the list of everyone with a rated match or a checkpoint by the end of `as_of`, or the official list.

    With `club_id`, it holds only that club's members, ranked among themselves, and an unknown club is refused. The
    national rows are cached, so a caller must not alter them.
    """
    day = as_of or tx.today
    rule = tx.regulations.on(day).listing_rule
    order = RankOrder(tx, day, official)
    if club_id is None:
        return Ranking(day, official, None, rule, tx.remember(("ranking", day, official), order.rows))
    club = clubs.get(tx, club_id)
    rows = order.rows_of(players.Members(tx, club.id).on(day))
    return Ranking(day, official, club.name, rule, rows)


def page(
    tx: Reading, window: Window, *, as_of: date | None, official: bool, club_id: int | None, search: str | None
) -> RankingPage:
    """Return one page of a ranking, or of those on it who fit a search.

    A page of the whole national list reads the names of only its own players, and today nothing of those below it.
    """
    if club_id is not None or search:
        whole = ranking(tx, as_of=as_of, official=official, club_id=club_id)
        fitting = filter_by_search(tx, whole, search)
        return RankingPage(replace(whole, rows=[]), len(whole.rows), page_of(fitting.rows, window), len(fitting.rows))
    day = as_of or tx.today
    end = window.offset + window.limit
    total = count_listed(tx, day, official=official)
    order = RankOrder(tx, day, official, down_to=_lowest_among_first(tx, day, official, end))
    has_next_page = end < total
    shown = Page(order.rows(window.offset, end), {"offset": end} if has_next_page else None)
    about = Ranking(day, official, None, tx.regulations.on(day).listing_rule, [])
    return RankingPage(about, total, shown, total)


def count_listed(tx: Reading, day: date, *, official: bool) -> int:
    """Return how many players the national list of a day has."""
    if day < tx.today:
        return len(RankOrder(tx, day, official))
    count = select(func.count()).select_from(_ratings_on_todays_list(tx, official).subquery())
    return tx.remember(("listed", official), lambda: tx.db.execute(count, {"day": day}).scalar_one())


def _lowest_among_first(tx: Reading, day: date, official: bool, count: int) -> float:
    """Return a rating that none of the first `count` players on the national list of a day is under."""
    if day < tx.today:
        return _BELOW_ALL
    query = _ratings_on_todays_list(tx, official).order_by(tables.standings.c.rating.desc()).offset(count - 1).limit(1)
    return tx.remember(("lowest", official, count), lambda: tx.db.scalar(query, {"day": day}) or _BELOW_ALL)


def _ratings_on_todays_list(tx: Reading, official: bool) -> Select[float]:
    """Return the query for the ratings of those who are on today's national list. It takes today as `day`."""
    reasons_to_leave_out = [tables.players.c.merged_into.is_not(None), tables.players.c.unlisted_since <= _DAY]
    query = select(tables.standings.c.rating).where(tables.standings.c.last_played.is_not(None))
    if official:
        rule = tx.regulations.on(tx.today).listing_rule
        reasons_to_leave_out.append(players.is_guest_on(_DAY))
        query = query.where(
            tables.standings.c.matches >= rule.min_matches,
            tables.standings.c.last_played >= rule.active_since(tx.today),
        )
    # Each reason has an index, which an OR of them would not use.
    left_out = union_all(*(select(tables.players.c.id).where(reason) for reason in reasons_to_leave_out))
    return query.where(tables.standings.c.player_id.not_in(left_out))


def filter_by_search(tx: Reading, whole: Ranking, search: str | None) -> Ranking:
    """Return the ranking with only the players who fit a search, or all of it without one. They keep their ranks."""
    if not search:
        return whole
    fitting = players.matching_ids(tx, search)
    return replace(whole, rows=[row for row in whole.rows if row.player_id in fitting])


def absentees(tx: Reading, search: str, *, as_of: date, official: bool, club_id: int | None) -> list[Absentee]:
    """Return the first few players who fit a search but are not on the list, as they stood on its day."""
    listed_ids = {row.player_id for row in ranking(tx, as_of=as_of, official=official, club_id=club_id).rows}
    fitting = players.search(tx, search, Window(_MOST_SEARCHED)).items
    absent = [player for player in fitting if player.id not in listed_ids]
    if not absent:
        return []
    rows_of_everyone = {row.player_id: row for row in ranking(tx, as_of=as_of).rows}
    found = []
    for player in absent[:_MOST_ABSENTEES]:
        is_taken_off = player.is_off_the_lists_on(as_of)
        found.append(Absentee(player, rows_of_everyone.get(player.id), is_taken_off))
    return found


def has_official_list(tx: Reading, as_of: date | None) -> bool:
    """Return whether anybody is on the official list on a day. Until then, the list of everyone is the one to show."""
    return count_listed(tx, as_of or tx.today, official=True) > 0


def _printed_rating(row: RankingRow) -> float:
    """Return the row's rating as it is printed, which decides who shares a rank."""
    return round_as_printed(row.rating)


_Standing = tuple[int, float, int, date | None, bool]
"""A player's id, rating, matches, day last played, and whether the player is a guest.

It is a plain tuple, since the first reader after each change loads one for every player.
"""
_id_of: Callable[[_Standing], int] = itemgetter(0)
_rating_of: Callable[[_Standing], float] = itemgetter(1)

_DAY = bindparam("day", type_=Date)
_MAY_BE_LISTED = tables.players.c.merged_into.is_(None) & (
    tables.players.c.unlisted_since.is_(None) | (tables.players.c.unlisted_since > _DAY)
)
_STANDINGS = (
    select(tables.standings, players.is_guest_on(_DAY).cast(Boolean))
    .join(tables.players)
    .where(_MAY_BE_LISTED, tables.standings.c.last_played >= bindparam("played_since", type_=Date))
)
_STANDINGS_DOWN_TO = _STANDINGS.where(tables.standings.c.rating >= bindparam("lowest", type_=Double))
_DETAILS = select(tables.players.c.id, tables.players.c.name, tables.players.c.club_id, tables.players.c.country)


class RankOrder:
    """The national list's order on one day, without the names. A page of it, or one player's rank, costs little more.

    Its length is the number of players on the list, so it is false when the list is empty.
    With `down_to`, today's is only the top of the list: all who rank as high as that rating, and perhaps a few more.
    """

    def __init__(self, tx: Reading, as_of: date | None, official: bool, down_to: float = _BELOW_ALL) -> None:
        self._lowest = down_to - _TIE_MARGIN
        self._tx = tx
        self._day = as_of or tx.today
        self._official = official

    def __len__(self) -> int:
        return len(self._standings)

    def ranks_of(self, ids: Container[int] | None = None) -> dict[int, int]:
        """Return the ranks of the given players, or of all, by id. Those who are not on the list are left out."""
        return {
            player_id: self._count_above(rating) + 1
            for player_id, rating, _, _, _ in self._standings
            if ids is None or player_id in ids
        }

    def places_among(self, ids: Container[int] | None) -> dict[int, tuple[int, float]]:
        """Return the rank and the rating of the given players, or of all, by id. They are ranked among themselves."""
        places: dict[int, tuple[int, float]] = {}
        rank_by_printed_rating: dict[float, int] = {}
        for player_id, rating, _, _, _ in self._standings:
            if ids is None or player_id in ids:
                rank = rank_by_printed_rating.setdefault(round_as_printed(rating), len(places) + 1)
                places[player_id] = rank, rating
        return places

    def rows(self, start: int = 0, end: int | None = None) -> list[RankingRow]:
        """Return the slice `start:end` of the list as full rows, with ranks, names, clubs and titles."""
        wanted = self._standings[start:end]
        if not wanted:
            return []
        # Those who share a rank stand in the order of their names, so a tie at either end must be read whole.
        start_with_ties = self._count_above(_rating_of(wanted[0]))
        end_with_ties = self._count_above(round_as_printed(_rating_of(wanted[-1])) - 0.1)
        unranked = self._unranked_rows(self._standings[start_with_ties:end_with_ties])
        rows = sort_and_rank(unranked, _printed_rating, start_with_ties)
        for row in rows:
            row.national_rank = row.rank
        self._add_titles(rows)
        skipped = start - start_with_ties
        return rows[skipped:][: len(wanted)]

    def rows_of(self, ids: Container[int]) -> list[RankingRow]:
        """Return the full rows of those of these players who are on the list, ranked among themselves."""
        rows = self._unranked_rows([standing for standing in self._standings if _id_of(standing) in ids])
        for row in rows:
            row.national_rank = self._count_above(row.rating) + 1
        self._add_titles(rows)
        return sort_and_rank(rows, _printed_rating)

    @cached_property
    def _standings(self) -> list[_Standing]:
        """Return the standings of those on the list, highest first. They are shared until the archive changes."""
        which = (self._day, self._official, self._lowest)
        return self._tx.remember(("standings", *which), lambda: _read_standings(self._tx, *which))

    def _count_above(self, rating: float) -> int:
        """Return how many players on the list have a higher printed rating than this."""
        return bisect_left(
            self._standings, -round_as_printed(rating), key=lambda standing: -round_as_printed(_rating_of(standing))
        )

    def _unranked_rows(self, standings: list[_Standing]) -> list[RankingRow]:
        """Return a row for each standing, with the player's name and club of that day, and 0 for both ranks."""
        former_clubs = players.former_clubs_on(self._tx, self._day)
        details = {}
        for ids in bulk.batches(player_id for player_id, _, _, _, _ in standings):
            query = _DETAILS.where(tables.players.c.id.in_(ids))
            for player_id, name, club_id, country in bulk.plain_rows(self._tx.db, query):
                details[player_id] = name, club_id, country
        club_names: dict[int | None, str] = {club.id: club.name for club in clubs.list_all(self._tx)}
        why_unlisted = self._tx.regulations.on(self._day).listing_rule.on(self._day)
        rows = []
        for player_id, rating, matches, last_played, is_guest in standings:
            name, club_id, country = details[player_id]
            if player_id in former_clubs:
                club_id = former_clubs[player_id].club_id
            unlisted = why_unlisted(matches, last_played, is_guest)
            row = RankingRow(
                rank=0,
                player_id=player_id,
                name=name,
                club=club_names.get(club_id),
                rating=rating,
                matches=matches,
                last_played=last_played,
                official=not unlisted,
                unlisted=unlisted,
                club_id=club_id,
                national_rank=0,
                guest=is_guest,
                country=country,
            )
            rows.append(row)
        return rows

    def _add_titles(self, rows: list[RankingRow]) -> None:
        """Set the symbol and the title in the rows of those who are reigning champions on the day."""
        holders = self._tx.remember(("titles", self._day), lambda: tournaments.title_holders(self._tx, self._day))
        for row in rows:
            if row.player_id in holders:
                row.symbol, row.title = holders[row.player_id]


def _read_standings(tx: Reading, day: date, official: bool, lowest: float) -> list[_Standing]:
    """Return the standings of those on the list at the end of a day, best first. Today, none under `lowest` is read."""
    played_since = date.min
    if official:  # Most players in a long archive stopped playing long ago.
        played_since = tx.regulations.on(day).listing_rule.active_since(day)
    if day < tx.today:
        standings = _wind_back(tx, bulk.plain_rows(tx.db, _STANDINGS, day=day, played_since=played_since), day)
    else:
        standings = bulk.plain_rows(tx.db, _STANDINGS_DOWN_TO, day=day, played_since=played_since, lowest=lowest)
    if official:
        standings = _only_official(tx, day, standings)
    return sorted(standings, key=_rating_of, reverse=True)


def _wind_back(tx: Reading, present: list[_Standing], day: date) -> list[_Standing]:
    """Return the standings at the end of an earlier day, given the present ones.

    Only those who have played since, or have got a checkpoint, are looked up. The others stand as they did.
    """
    with_checkpoint = {checkpoint.player_id for checkpoint in checkpoints_after(tx, end_of(day))}
    standings = []
    is_guest = {}
    for standing in present:
        player_id, _, _, last_played, guest = standing
        if player_id in with_checkpoint or (last_played and last_played > day):
            is_guest[player_id] = guest
        else:
            standings.append(standing)
    for state in states_before(tx, end_of(day), is_guest):
        if state.last_played:
            standings.append((*state, is_guest[state.player_id]))
    return standings


def _only_official(tx: Reading, day: date, standings: list[_Standing]) -> list[_Standing]:
    """Return those of the standings that meet the day's listing rule."""
    why_unlisted = tx.regulations.on(day).listing_rule.on(day)
    official = []
    for standing in standings:
        _, _, matches, last_played, is_guest = standing
        if not why_unlisted(matches, last_played, is_guest):
            official.append(standing)
    return official
