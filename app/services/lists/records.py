"""The records: the highest ratings, longest winning streaks, most matches, biggest upsets and most days at the top.

Nothing is stored. They are counted in one walk through the days, from the ratings that the ledger has stored, so they
follow every change to the archive. That reads all the matches of the period, and is work for the helper process.

Terms: a *feat* is what one player has achieved towards a record. A club's records count what its players did while they
were its members.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from heapq import nsmallest
from itertools import groupby
from math import inf
from operator import itemgetter
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import Text, func, select, type_coerce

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
    opponent_id: int | None = None
    """The other player in that match."""
    opponent: str | None = None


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
    by_play = _PlayCount(roll)
    at_the_top = _TopCount(tx, roll, first, last)
    for day, played in _days(tx, first, last):
        members = roll.members_on(day)
        if played:
            by_play.add_day(day, played, members, tx.regulations.on(day).formula)
        at_the_top.add_day(day, played, members)

    rows = [
        *_best_rows(roll, "peak", by_play.peaks()),
        *_best_rows(roll, "win_streak", by_play.longest_streaks()),
        *_best_rows(roll, "matches", by_play.match_counts()),
        *_best_rows(roll, "upset", by_play.upsets),
        *_best_rows(roll, "days_at_the_top", at_the_top.finish(last)),
    ]
    return Records(choice.year, club.name if club else None, last, _with_opponents(tx, roll, rows))


def years_with_records(tx: Reading) -> range:
    """Return the years from this one back to that of the first match or checkpoint."""
    return range(tx.today.year, _first_day(tx).year - 1, -1)


# Reading

_Played = tuple[object, int, int, int, int, float, float, int, int, float, float]
"""A rated match, with the columns of `_PLAYED`."""
_PLAYED = (
    select(
        type_coerce(tables.matches.c.played_on, Text),  # As the driver gives it, to save converting each row.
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
        played_on = {str(day): list(played) for day, played in groupby(rows, itemgetter(0))}
        for day in days:
            yield day, played_on.get(str(day), [])


class _Roll:
    """The players, and which of them count on each day."""

    def __init__(self, tx: Reading, club_id: int | None, last: date) -> None:
        self.players = {row.id: PlayerRow.of(row) for row in tx.db.execute(select(tables.players))}
        self.left_out = {player.id for player in self.players.values() if player.is_off_the_lists_on(last)}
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


# Counting

_Feat = tuple[float, date, int | None, int]
"""A value, the day and the match with which it was reached, and the player's id. It is a plain tuple, for speed."""


@dataclass(slots=True)
class _Tally:
    """What one player has achieved so far. Each day and match is that with which the figure above it was reached."""

    matches: int = 0
    last_day: date = date.min
    last_match_id: int = 0
    peak: float = -inf
    peak_day: date = date.min
    peak_match_id: int = 0
    longest_streak: int = 0
    streak_day: date = date.min
    streak_match_id: int = 0
    streak: int = 0


class _PlayCount:
    """Counts the four records that follow from rated matches alone."""

    def __init__(self, roll: _Roll) -> None:
        self.upsets: list[_Feat] = []
        """Only the best so far."""
        self._left_out = roll.left_out
        self._tallies = {player_id: _Tally() for player_id in roll.players}

    def add_day(self, day: date, played: list[_Played], members: set[int], formula: Formula) -> None:
        """Count one day's matches for those who are members that day."""
        self._add_to_tallies(day, played, members)
        self._add_upsets(day, played, members, formula)

    def peaks(self) -> Iterator[_Feat]:
        """Yield each player's highest rating after a match."""
        for player_id, tally in self._tallies.items():
            if tally.matches:
                yield tally.peak, tally.peak_day, tally.peak_match_id, player_id

    def longest_streaks(self) -> Iterator[_Feat]:
        """Yield each player's longest run of wins, with its last match. Of two equally long, it is the first."""
        for player_id, tally in self._tallies.items():
            if tally.longest_streak:
                yield tally.longest_streak, tally.streak_day, tally.streak_match_id, player_id

    def match_counts(self) -> Iterator[_Feat]:
        """Yield each player's number of matches, with the last of them."""
        for player_id, tally in self._tallies.items():
            if tally.matches:
                yield tally.matches, tally.last_day, tally.last_match_id, player_id

    def _add_to_tallies(self, day: date, played: list[_Played], members: set[int]) -> None:
        """Add each match to its players' tallies. Both sides are written out, since this runs for every match."""
        tallies = self._tallies
        for _, match_id, winner_id, loser_id, _, _, _, _, _, winner_after, loser_after in played:
            winner, loser = tallies[winner_id], tallies[loser_id]
            loser.streak = 0
            if winner_id in members:
                winner.matches += 1
                winner.last_day, winner.last_match_id = day, match_id
                if winner_after > winner.peak:
                    winner.peak, winner.peak_day, winner.peak_match_id = winner_after, day, match_id
                winner.streak += 1
                if winner.streak > winner.longest_streak:
                    winner.longest_streak, winner.streak_day, winner.streak_match_id = winner.streak, day, match_id
            if loser_id in members:
                loser.matches += 1
                loser.last_day, loser.last_match_id = day, match_id
                if loser_after > loser.peak:
                    loser.peak, loser.peak_day, loser.peak_match_id = loser_after, day, match_id

    def _add_upsets(self, day: date, played: list[_Played], members: set[int], formula: Formula) -> None:
        """Keep the wins by the lower-rated player that had the least chance, under the day's formula."""
        weights, _ = lookup_tables(formula)
        upsets = [
            (formula.chance_at((winner_before - loser_before) * weights[length]), day, match_id, winner_id)
            for _, match_id, winner_id, _, length, winner_before, loser_before, _, _, _, _ in played
            if winner_before < loser_before and winner_id in members and winner_id not in self._left_out
        ]
        self.upsets = sorted([*self.upsets, *upsets])[:_BEST]


class _TopCount:
    """Counts the days at whose end each player led the official list, alone or with others.

    A *spell* is a run of days on which nothing happens that can change the leaders. They are found once for each.
    """

    def __init__(self, tx: Reading, roll: _Roll, first: date, last: date) -> None:
        self._regulations = tx.regulations
        self._players = roll.players
        self._days_led: dict[int, _Feat] = {}
        self._leader_ids: list[int] = []
        self._spell_began = first
        self._oldest_play = date.max
        """The earliest day on which one of the leaders last played."""
        self._days_of_change: set[date | None] = {first, *tx.regulations.days, *roll.transfer_days}
        """The days on which a player can come onto the list, or be taken off it, with no match or checkpoint."""
        for player in roll.players.values():
            self._days_of_change.update((player.guest_since, player.guest_until, player.unlisted_since))
        self._checkpoints: dict[date, list[Checkpoint]] = defaultdict(list)
        for checkpoint in ledger.checkpoints_until(tx, last):
            self._checkpoints[checkpoint.day].append(checkpoint)
        self._leaders = Leaders()
        states = ledger.states_before(tx, ledger.end_of(first - timedelta(1)))
        self._leaders.update(
            {state.player_id: (state.rating, state.matches, state.last_played) for state in states if state.last_played}
        )

    def add_day(self, day: date, played: list[_Played], members: set[int]) -> None:
        """Apply a day's opening balances, matches and other checkpoints, and begin a new spell if there is cause."""
        rule = self._regulations.on(day).listing_rule
        has_news = played or day in self._checkpoints or day in self._days_of_change
        if not has_news and rule.active_since(day) <= self._oldest_play:
            return
        self._apply_checkpoints(day, is_opening=True)
        standings: dict[int, Standing] = {}
        for _, _, winner_id, loser_id, _, _, _, winner_matches, loser_matches, winner_after, loser_after in played:
            standings[winner_id] = winner_after, winner_matches + 1, day
            standings[loser_id] = loser_after, loser_matches + 1, day
        self._leaders.update(standings)
        self._apply_checkpoints(day, is_opening=False)
        if day in self._days_of_change:
            self._leaders.reconsider_everyone()

        why_unlisted = rule.on(day)

        def is_listed(player_id: int, standing: Standing) -> bool:
            """Return whether the player is on this day's official list."""
            player = self._players[player_id]
            _, matches, last_played = standing
            if player_id not in members or player.is_off_the_lists_on(day):
                return False
            return not why_unlisted(matches, last_played, player.is_guest_on(day))

        self._end_spell(day - timedelta(1))
        self._spell_began = day
        self._leader_ids = self._leaders.find(is_listed)
        self._oldest_play = min((self._leaders.standings[each][2] for each in self._leader_ids), default=date.max)

    def finish(self, last: date) -> Iterable[_Feat]:
        """End the count with the period's last day, and return each leader's number of days."""
        self._end_spell(last)
        return self._days_led.values()

    def _end_spell(self, last: date) -> None:
        """Add the days of the present spell, up to and including `last`, to each of its leaders."""
        length = (last - self._spell_began).days + 1
        for player_id in self._leader_ids:
            days_before = self._days_led[player_id][0] if player_id in self._days_led else 0
            self._days_led[player_id] = days_before + length, last, None, player_id

    def _apply_checkpoints(self, day: date, *, is_opening: bool) -> None:
        """Apply a day's opening balances, or its other checkpoints. Neither sets the day last played back."""
        for checkpoint in self._checkpoints.get(day, ()):
            if checkpoint.is_opening != is_opening:
                continue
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


def _with_opponents(tx: Reading, roll: _Roll, rows: list[RecordRow]) -> list[RecordRow]:
    """Return the rows, each with the other player in its match if it has one."""
    query = select(tables.matches.c.id, tables.matches.c.winner_id, tables.matches.c.loser_id).where(
        tables.matches.c.id.in_([row.match_id for row in rows if row.match_id])
    )
    sides = {match_id: {winner_id, loser_id} for match_id, winner_id, loser_id in tx.db.execute(query)}

    def with_opponent(row: RecordRow) -> RecordRow:
        """Return one row with its opponent."""
        if row.match_id is None:
            return row
        (opponent_id,) = sides[row.match_id] - {row.player_id}
        return replace(row, opponent_id=opponent_id, opponent=roll.players[opponent_id].name)

    return [with_opponent(row) for row in rows]
