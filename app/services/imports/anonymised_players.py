"""Ask whether a name in a sheet means an anonymised player, where its rows are like that player's matches.

The name is not kept, so only the matches can suggest the player. They never decide: no row goes to an anonymised
player without an answer. A row that is as the club last sent it needs none, since its names are not looked up.

A *side* is one of the two players of a row or a match. A *meeting* is a side's day and opponent.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from typing import NamedTuple

from sqlalchemy import select

from app.db import tables
from app.faults import Fault, question
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.results import Result
from app.names import name_key
from app.services import players
from app.services.core.archive import Reading, Writing
from app.services.players import KnownPlayer, PlayerLookup

_Meeting = tuple[date, int]
_UNKNOWN_OPPONENT = 0
"""Stands for an opponent who is new, or anonymised too."""


class _MatchSide(NamedTuple):
    """An anonymised player's side of a stored match."""

    match_id: int
    player_id: int
    length: int
    won: bool


class _RowSide(NamedTuple):
    """One side of a row, with the anonymised players' matches against the same opponent that day."""

    row: Result
    won: bool
    same_meeting: list[_MatchSide]

    def same_result(self) -> list[_MatchSide]:
        """Return those of the matches that also have the row's length, and were won or lost as the row says."""
        return [
            match for match in self.same_meeting if (match.length, match.won) == (self.row.details.length, self.won)
        ]


class _AnonymisedMatches(NamedTuple):
    """All matches of the anonymised players."""

    by_meeting: dict[_Meeting, list[_MatchSide]]
    last_played: dict[int, date]
    """The day of each player's last match."""


def ask_about_names(
    tx: Writing, rows: list[Result], unchanged: dict[int, int], lookup: PlayerLookup, *, skip_faulty: bool
) -> None:
    """Ask about each name whose rows are like an anonymised player's matches, unless the user has said whom it means.

    A name that has been anonymised is asked about if it has any row that is not as last sent. With `skip_faulty`, such
    rows are left out instead. Any other name is asked about if one of its rows is like such a match, and no other row
    accounts for that. `unchanged` has the match of each row that is as last sent.
    """
    query = select(tables.players.c.id).where(tables.players.c.anonymised, players.IS_LIVE)
    anonymised_ids = set(tx.db.scalars(query))
    if not anonymised_ids:
        return
    their_matches = _read_matches(tx, anonymised_ids)
    sides_by_name = _sides_by_name(rows, lookup, anonymised_ids, their_matches)
    _record_answered_names(tx, lookup, anonymised_ids)

    checker = _NameChecker(tx, lookup, their_matches.last_played, accounted_for=set(unchanged.values()))
    anonymised_names_first = sorted(sides_by_name, key=lambda who: not lookup.was_anonymised(who))
    for who in anonymised_names_first:
        sides = sides_by_name[who]
        open_sides = [side for side in sides if side.row.row not in unchanged]
        meant = lookup.meant[who]
        if isinstance(meant, KnownPlayer) and meant.id in anonymised_ids:
            checker.account_for(open_sides, meant.id)
        elif _is_answered(who, lookup) or not open_sides:
            continue
        elif not lookup.was_anonymised(who):
            checker.ask_about_other_name(who, open_sides)
        elif skip_faulty and isinstance(meant, Fault):
            checker.account_for(sides, _best_fitting_player(sides))
        else:
            checker.ask_about_anonymised_name(who, sides, open_sides[0])


class _NameChecker:
    """Asks for one name at a time whether it means an anonymised player."""

    def __init__(
        self, tx: Writing, lookup: PlayerLookup, last_played: dict[int, date], accounted_for: set[int]
    ) -> None:
        self._tx = tx
        self._lookup = lookup
        self._last_played = last_played
        self._accounted_for = accounted_for
        """The stored matches that some row is already taken to be."""

    def account_for(self, sides: list[_RowSide], player_id: int) -> None:
        """Note that these rows are the player's matches, so that no other name is asked about for their sake."""
        for side in sides:
            self._accounted_for.update(match.match_id for match in side.same_meeting if match.player_id == player_id)

    def ask_about_anonymised_name(self, who: WrittenPlayer, sides: list[_RowSide], first_open: _RowSide) -> None:
        """Ask whether an anonymised name means the player whom its rows fit best.

        Meanwhile the lookup takes it for that player, so that the file's other questions are found in the same pass.
        Nothing is stored while the question is open.
        """
        player = self._lookup.roster.by_id[_best_fitting_player(sides)]
        self._ask_who_played(who, first_open, player)
        if "anonymised" in self._tx.accepted:  # That answer says that it is someone else.
            return
        self._lookup.meant[who] = player
        self.account_for(sides, player.id)

    def ask_about_other_name(self, who: WrittenPlayer, sides: list[_RowSide]) -> None:
        """Ask whether a name means an anonymised player, if one of its rows is like a match that has no other row.

        Nothing is asked if the name means someone who had matches of their own by the time of that player's last.
        Such a likeness says little: in 419 of the 604 evenings that the players of the shared club-log.csv have had,
        someone else had one of the same results, against the same opponent and to the same length.
        """
        for side in sides:
            for match in side.same_result():
                if match.match_id in self._accounted_for:
                    continue
                if not self._had_played_by(who, self._last_played[match.player_id]):
                    self._ask_who_played(who, side, self._lookup.roster.by_id[match.player_id])
                return

    def _had_played_by(self, who: WrittenPlayer, day: date) -> bool:
        """Return whether a name means a stored player who has a match on this day or before."""
        player = _stored_player(who, self._lookup)
        if player is None:
            return False
        query = select(tables.matches.c.id).where(players.plays_in([player.id]), tables.matches.c.played_on <= day)
        return self._tx.db.scalar(query.limit(1)) is not None

    def _ask_who_played(self, who: WrittenPlayer, side: _RowSide, anonymised: KnownPlayer) -> None:
        """Ask whether a row is the anonymised player's or someone else's. A bare member number raises nothing."""
        if who.name is None:
            return
        player = _stored_player(who, self._lookup)
        someone_else = players.player_choice(who.name, player) if player else players.new_player_choice(who.name)
        asked = question("anonymised", "This row is like a match of {player}. Who played it?", player=anonymised.name)
        self._tx.ask(asked.at(row=side.row.row).offering(players.player_choice(who.name, anonymised), someone_else))


def _read_matches(tx: Reading, anonymised_ids: set[int]) -> _AnonymisedMatches:
    """Read the anonymised players' matches by day and opponent, and the day of each player's last."""
    query = (
        select(
            tables.matches.c.id,
            tables.matches.c.played_on,
            tables.matches.c.length,
            tables.matches.c.winner_id,
            tables.matches.c.loser_id,
        )
        .where(players.plays_in(list(anonymised_ids)))
        .order_by(tables.matches.c.played_on)
    )
    by_meeting = defaultdict(list)
    last_played = {}
    for match_id, day, length, winner, loser in tx.db.execute(query):
        for player_id, opponent_id in ((winner, loser), (loser, winner)):
            if player_id in anonymised_ids:
                opponent = _UNKNOWN_OPPONENT if opponent_id in anonymised_ids else opponent_id
                by_meeting[day, opponent].append(_MatchSide(match_id, player_id, length, won=player_id == winner))
                last_played[player_id] = day
    return _AnonymisedMatches(by_meeting, last_played)


def _sides_by_name(
    rows: list[Result], lookup: PlayerLookup, anonymised_ids: set[int], their_matches: _AnonymisedMatches
) -> dict[WrittenPlayer, list[_RowSide]]:
    """Return all the sides of each name that has at least one with the same meeting as an anonymised player's."""
    by_meeting = their_matches.by_meeting
    opponent_ids = {
        who: player.id
        for who, player in lookup.meant.items()
        if isinstance(player, KnownPlayer) and player.id > 0 and player.id not in anonymised_ids
    }

    def all_sides() -> Iterator[tuple[WrittenPlayer, Result, bool, _Meeting]]:
        """Yield both sides of each row: the name, the row, whether that side won, and its meeting."""
        for row in rows:
            yield row.winner, row, True, (row.day, opponent_ids.get(row.loser, _UNKNOWN_OPPONENT))
            yield row.loser, row, False, (row.day, opponent_ids.get(row.winner, _UNKNOWN_OPPONENT))

    sides: dict[WrittenPlayer, list[_RowSide]] = {
        who: [] for who, _, _, meeting in all_sides() if meeting in by_meeting
    }
    for who, row, won, meeting in all_sides():
        if who in sides:
            sides[who].append(_RowSide(row, won, by_meeting.get(meeting, [])))
    return sides


def _record_answered_names(tx: Writing, lookup: PlayerLookup, anonymised_ids: set[int]) -> None:
    """Store a name among the anonymised ones once an answer says so, so that its rows are known as last sent."""
    names = [
        who.name
        for who, player in lookup.meant.items()
        if who.name and _is_answered(who, lookup) and isinstance(player, KnownPlayer) and player.id in anonymised_ids
    ]
    if names:
        players.AnonymisedNames(tx).add(tx, names, ())


def _best_fitting_player(sides: list[_RowSide]) -> int:
    """Return the anonymised player whose matches are most like these rows. The lowest id wins a tie."""
    player_ids = sorted({match.player_id for side in sides for match in side.same_meeting})
    return max(player_ids, key=lambda player_id: _count_fitting_rows(sides, player_id))


def _count_fitting_rows(sides: list[_RowSide], player_id: int) -> tuple[int, int]:
    """Count the rows with the same meeting as one of the player's matches, and those with the same result too."""
    same_meeting = sum(any(match.player_id == player_id for match in side.same_meeting) for side in sides)
    same_result = sum(any(match.player_id == player_id for match in side.same_result()) for side in sides)
    return same_meeting, same_result


def _is_answered(who: WrittenPlayer, lookup: PlayerLookup) -> bool:
    """Return whether the user has said, with `player=NAME=…`, whom this name means."""
    if not who.name:
        return False
    return name_key(who.name) in lookup.choices


def _stored_player(who: WrittenPlayer, lookup: PlayerLookup) -> KnownPlayer | None:
    """Return the stored player whom a name means, or None if it means a new player or nobody."""
    player = lookup.meant[who]
    if isinstance(player, KnownPlayer) and player.id > 0:
        return player
    return None
