"""The records: the highest ratings, longest winning streaks, most matches, biggest upsets and most days at the top.

Nothing is stored. They are counted in one walk through the days, from the ratings that the ledger has stored, so they
follow every change to the archive. That reads all the matches of the period, and is work for the helper process.

Terms: a *feat* is what one player has achieved towards a record. A club's records count what its players did while they
were its members.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from heapq import nsmallest
from itertools import groupby
from operator import itemgetter
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import func, select

from app.db import bulk, tables
from app.db.rows import PlayerRow
from app.rating.formula import Formula, round_as_printed
from app.rating.leaders import Leaders, Standing
from app.rating.replay import Checkpoint, lookup_tables
from app.services import clubs, ledger, players
from app.services.core.archive import Reading
from app.services.core.fields import Id

RecordName = Literal["peak", "win_streak", "matches", "upset", "days_at_the_top"]
_BEST = 10
"""How many rows each record has."""


class RecordChoice(BaseModel):
    """Which records are asked for."""

    year: int | None = Field(default=None, ge=1970, le=9999, description="All time, if left out.")
    club_id: Id | None = Field(default=None, description="Only what players did as members of this club.")


@dataclass(frozen=True, slots=True)
class RecordRow:
    """One of the ten best for a record."""

    record: RecordName
    rank: int
    player_id: int
    name: str
    value: float
    """A rating for `peak`, a chance from 0 to 1 for `upset`, and otherwise a count."""
    date: date
    """The day on which the value was reached."""
    match_id: int | None
    """The match with which it was reached. Null for `days_at_the_top`."""


@dataclass(frozen=True, slots=True)
class Records:
    """The records of a year or of all time, up to the end of `as_of`, for the whole country or for one club."""

    year: int | None
    club: str | None
    as_of: date
    rows: list[RecordRow]


def count_records(tx: Reading, choice: RecordChoice, as_of: date) -> Records:
    """Return the best ten for each record, up to the end of `as_of`. An unknown club is refused.

    As on a list, a player who is off the lists by the period's last day is left out.
    """
    club = None if choice.club_id is None else clubs.get(tx, choice.club_id)
    first, last = _first_day(tx), as_of
    if choice.year:
        first = max(first, date(choice.year, 1, 1))
        last = min(last, date(choice.year, 12, 31))

    roll = _Roll(tx, club.id if club else None, last)
    by_play = _PlayCount(roll.left_out)
    at_the_top = _TopCount(tx, roll, first, last)
    for day, played in _days(tx, first, last):
        members = roll.members_on(day)
        by_play.add_day(played, members, tx.regulations.on(day).formula)
        at_the_top.add_day(day, played, members)

    rows = [
        *_best_rows(roll, "peak", by_play.peaks.values()),
        *_best_rows(roll, "win_streak", by_play.longest_streaks.values()),
        *_best_rows(roll, "matches", by_play.match_counts()),
        *_best_rows(roll, "upset", by_play.upsets),
        *_best_rows(roll, "days_at_the_top", at_the_top.days.values()),
    ]
    return Records(choice.year, club.name if club else None, last, rows)


def years_with_records(tx: Reading) -> range:
    """Return the years from this one back to that of the first match or checkpoint."""
    return range(tx.today.year, _first_day(tx).year - 1, -1)


# Reading

_Played = tuple[date, int, int, int, int, float, float, int, int, float, float]
"""A rated match, with the columns of `_PLAYED`."""
_PLAYED = (
    select(
        tables.matches.c.played_on,
        tables.matches.c.id,
        tables.matches.c.winner_id,
        tables.matches.c.loser_id,
        tables.matches.c.length,
        tables.match_ratings.c.winner_before,
        tables.match_ratings.c.loser_before,
        tables.match_ratings.c.winner_experience,
        tables.match_ratings.c.loser_experience,
        tables.match_ratings.c.winner_after,
        tables.match_ratings.c.loser_after,
    )
    .join_from(tables.matches, tables.match_ratings)
    .order_by(*ledger.ORDER)
)
_DAYS_READ_AT_ONCE = 100


def _first_day(tx: Reading) -> date:
    """Return the day of the first match or checkpoint, or today if there is none."""
    days = [tx.today, tx.db.scalar(select(func.min(tables.matches.c.played_on))) or tx.today]
    holds_from = tx.db.scalar(select(func.min(tables.checkpoints.c.holds_from)))
    if holds_from:
        days.append(holds_from - timedelta(1))
    return min(days)


def _days(tx: Reading, first: date, last: date) -> Iterator[tuple[date, list[_Played]]]:
    """Yield every day from `first` to `last`, with its rated matches in the order of rating."""
    every_day = map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1))
    for days in bulk.batches(every_day, _DAYS_READ_AT_ONCE):
        rows = bulk.plain_rows(tx.db, _PLAYED.where(tables.matches.c.played_on.between(days[0], days[-1])))
        played_on = {day: list(played) for day, played in groupby(rows, itemgetter(0))}
        for day in days:
            yield day, played_on.get(day, [])


class _Roll:
    """The players, and which of them count on each day."""

    def __init__(self, tx: Reading, club_id: int | None, last: date) -> None:
        self.players = {row.id: PlayerRow.of(row) for row in tx.db.execute(select(tables.players))}
        self.left_out = {player.id for player in self.players.values() if _is_off_the_lists(player, last)}
        """Those who hold no record. Their matches still count for their opponents."""
        self._club_id = club_id
        self._former_clubs = {} if club_id is None else players.former_clubs(tx)
        self.transfer_days = {former.until for history in self._former_clubs.values() for former in history}
        self._members: set[int] | None = None

    def members_on(self, day: date) -> set[int]:
        """Return the ids of the club's members on a day, or of everyone without a club. Ask for every day in turn."""
        if self._members is None or day in self.transfer_days:
            self._members = {player.id for player in self.players.values() if self._is_member(player, day)}
        return self._members

    def _is_member(self, player: PlayerRow, day: date) -> bool:
        """Return whether the player belonged to the club on a day. Without a club, everyone does."""
        if self._club_id is None:
            return True
        for former in self._former_clubs.get(player.id, ()):
            if former.until > day:
                return former.club_id == self._club_id
        return player.club_id == self._club_id


def _is_off_the_lists(player: PlayerRow, day: date) -> bool:
    """Return whether the player has been taken off the lists by a day."""
    return player.unlisted_since is not None and player.unlisted_since <= day


def _is_guest(player: PlayerRow, day: date) -> bool:
    """Return whether the player is a guest on a day. `players.is_guest_on` is this in SQL."""
    return player.guest and (player.guest_since or date.min) <= day < (player.guest_until or date.max)


# Counting

_Feat = tuple[float, date, int | None, int]
"""A value, the day and the match with which it was reached, and the player's id. It is a plain tuple, for speed."""


class _PlayCount:
    """Counts the four records that follow from rated matches alone."""

    def __init__(self, left_out: set[int]) -> None:
        self.peaks: dict[int, _Feat] = {}
        self.longest_streaks: dict[int, _Feat] = {}
        self.upsets: list[_Feat] = []
        """Only the best so far."""
        self._left_out = left_out
        self._streaks: dict[int, int] = defaultdict(int)
        self._counts: dict[int, int] = defaultdict(int)
        self._last_matches: dict[int, _Played] = {}

    def add_day(self, played: list[_Played], members: set[int], formula: Formula) -> None:
        """Count one day's matches for those who are members that day."""
        if played:
            self._add_matches(played, members)
            self._add_streaks(played, members)
            self._add_upsets(played, members, formula)

    def match_counts(self) -> Iterator[_Feat]:
        """Yield each player's number of matches, with the last of them."""
        for player_id, (day, match_id, *_) in self._last_matches.items():
            yield self._counts[player_id], day, match_id, player_id

    def _add_matches(self, played: list[_Played], members: set[int]) -> None:
        """Count each match for both of its players, and note a rating that is their highest so far."""
        peaks, counts, last_matches = self.peaks, self._counts, self._last_matches
        for match in played:
            day, match_id, winner_id, loser_id, _, _, _, _, _, winner_after, loser_after = match
            for player_id, rating in ((winner_id, winner_after), (loser_id, loser_after)):
                if player_id in members:
                    counts[player_id] += 1
                    last_matches[player_id] = match
                    if player_id not in peaks or rating > peaks[player_id][0]:
                        peaks[player_id] = rating, day, match_id, player_id

    def _add_streaks(self, played: list[_Played], members: set[int]) -> None:
        """Lengthen each winner's streak, and end each loser's. Of two equally long, a player keeps the first."""
        streaks, longest = self._streaks, self.longest_streaks
        for day, match_id, winner_id, loser_id, _, _, _, _, _, _, _ in played:
            streaks[loser_id] = 0
            if winner_id in members:
                streaks[winner_id] += 1
                if winner_id not in longest or streaks[winner_id] > longest[winner_id][0]:
                    longest[winner_id] = streaks[winner_id], day, match_id, winner_id

    def _add_upsets(self, played: list[_Played], members: set[int], formula: Formula) -> None:
        """Keep the wins by the lower-rated player that had the least chance, under the day's formula."""
        weights, _ = lookup_tables(formula)
        upsets = [
            (formula.chance_at((winner_before - loser_before) * weights[length]), day, match_id, winner_id)
            for day, match_id, winner_id, _, length, winner_before, loser_before, _, _, _, _ in played
            if winner_before < loser_before and winner_id in members and winner_id not in self._left_out
        ]
        self.upsets = sorted([*self.upsets, *upsets])[:_BEST]


class _TopCount:
    """Counts the days at whose end each player led the official list, alone or with others."""

    def __init__(self, tx: Reading, roll: _Roll, first: date, last: date) -> None:
        self.days: dict[int, _Feat] = {}
        self._regulations = tx.regulations
        self._players = roll.players
        ends_of_visits = {player.guest_until for player in roll.players.values()}
        self._days_of_entry = {*tx.regulations.days, *roll.transfer_days, *ends_of_visits}
        """The days on which a player can come onto the list with no match or checkpoint."""
        self._checkpoints: dict[tuple[date, bool], list[Checkpoint]] = defaultdict(list)
        for checkpoint in ledger.checkpoints_until(tx, last):
            self._checkpoints[checkpoint.day, checkpoint.is_opening].append(checkpoint)
        self._leaders = Leaders()
        states = ledger.states_before(tx, ledger.end_of(first - timedelta(1)))
        self._leaders.update(
            {state.player_id: (state.rating, state.matches, state.last_played) for state in states if state.last_played}
        )

    def add_day(self, day: date, played: list[_Played], members: set[int]) -> None:
        """Apply a day's opening balances, matches and other checkpoints, and count the day for those who then lead."""
        self._apply_checkpoints(day, is_opening=True)
        standings: dict[int, Standing] = {}
        for _, _, winner_id, loser_id, _, _, _, winner_matches, loser_matches, winner_after, loser_after in played:
            standings[winner_id] = winner_after, winner_matches + 1, day
            standings[loser_id] = loser_after, loser_matches + 1, day
        self._leaders.update(standings)
        self._apply_checkpoints(day, is_opening=False)
        if day in self._days_of_entry:
            self._leaders.reconsider_everyone()

        why_unlisted = self._regulations.on(day).listing_rule.on(day)

        def is_listed(player_id: int, standing: Standing) -> bool:
            """Return whether the player is on this day's official list."""
            player = self._players[player_id]
            _, matches, last_played = standing
            if player_id not in members or _is_off_the_lists(player, day):
                return False
            return not why_unlisted(matches, last_played, _is_guest(player, day))

        for player_id in self._leaders.find(is_listed):
            days_before = self.days[player_id][0] if player_id in self.days else 0
            self.days[player_id] = days_before + 1, day, None, player_id

    def _apply_checkpoints(self, day: date, *, is_opening: bool) -> None:
        """Apply a day's opening balances, or its other checkpoints. Neither sets the day last played back."""
        for checkpoint in self._checkpoints.get((day, is_opening), ()):
            last_played = checkpoint.last_played
            if checkpoint.player_id in self._leaders.standings:
                _, _, played_before = self._leaders.standings[checkpoint.player_id]
                last_played = max(last_played, played_before)
            self._leaders.update({checkpoint.player_id: (checkpoint.rating, checkpoint.matches, last_played)})


def _best_rows(roll: _Roll, record: RecordName, feats: Iterable[_Feat]) -> list[RecordRow]:
    """Return the ten best feats as rows. Of equal ones the earliest stands first, and they share a rank as printed."""
    direction, decimals = -1, 1
    if record == "upset":  # The least is the best, and it is printed in percent.
        direction, decimals = 1, 3
    shown = [
        (direction * value, day, match_id, player_id)
        for value, day, match_id, player_id in feats
        if player_id not in roll.left_out
    ]
    rows: list[RecordRow] = []
    rank_of_printed: dict[float, int] = {}
    for directed, day, match_id, player_id in nsmallest(_BEST, shown):
        value = direction * directed
        rank = rank_of_printed.setdefault(round_as_printed(value, decimals), len(rows) + 1)
        rows.append(RecordRow(record, rank, player_id, roll.players[player_id].name, value, day, match_id))
    return rows
