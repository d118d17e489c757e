"""Know an anonymised player in an old sheet by the matches, so that the name need not be kept, nor comes back."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date
from typing import NamedTuple

from sqlalchemy import select

from app.db import tables
from app.faults import Fault, question, warning
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.results import Result
from app.names import name_key
from app.services import players
from app.services.core.archive import Reading, Writing
from app.services.players import KnownPlayer, PlayerLookup

_UNKNOWN = 0
"""Stands for an opponent who is new, or anonymised too."""


class _Played(NamedTuple):
    """A match of an anonymised player's."""

    match_id: int
    player_id: int
    length: int
    won: bool


class _Seat(NamedTuple):
    """One side of a row, with the anonymised players' matches against the same opponent that day."""

    row: Result
    won: bool
    same_meeting: list[_Played]

    def same_result(self) -> Iterator[_Played]:
        return (each for each in self.same_meeting if (each.length, each.won) == (self.row.details.length, self.won))


def recognise(tx: Writing, rows: list[Result], unchanged: dict[int, int], lookup: PlayerLookup) -> list[Fault]:
    """Let `lookup` take a name for the anonymised player whose matches its rows are, or ask. Return what to tell.

    Only a name that has been anonymised is taken unasked. Any other is asked about if one of its rows is like such
    a match, and no other row accounts for that. `unchanged` has the match of each row that is as last sent.
    """
    nameless = set(tx.db.scalars(select(tables.players.c.id).where(tables.players.c.anonymised, players.IS_LIVE)))
    if not nameless:
        return []
    meetings, last_played = _meetings_of(tx, nameless)
    seats = _seats_by_name(rows, lookup, nameless, meetings)
    _forget_answered_names(tx, lookup, nameless)
    accounted_for, told = set(unchanged.values()), []
    for who in sorted(seats, key=lambda who: not lookup.was_anonymised(who)):
        meant, is_answered = lookup.meant[who], bool(who.name) and name_key(who.name or "") in lookup.choices
        open_seats = [each for each in seats[who] if each.row.row not in unchanged]
        if isinstance(meant, KnownPlayer) and meant.id in nameless:
            accounted_for.update(
                x.match_id for seat in open_seats for x in seat.same_meeting if x.player_id == meant.id
            )
        elif is_answered or not open_seats:
            continue
        elif lookup.was_anonymised(who):
            told += _take_a_forgotten_name(tx, who, seats[who], open_seats[0], last_played, accounted_for, lookup)
        else:
            _ask_about_another_name(tx, who, open_seats, last_played, accounted_for, lookup)
    return told


def _meetings_of(tx: Reading, nameless: set[int]) -> tuple[dict[tuple[date, int], list[_Played]], dict[int, date]]:
    """Return the players' matches by day and opponent, and the day of each player's last."""
    meetings: dict[tuple[date, int], list[_Played]] = defaultdict(list)
    last_played = {}
    query = select(
        tables.matches.c.id,
        tables.matches.c.played_on,
        tables.matches.c.length,
        tables.matches.c.winner_id,
        tables.matches.c.loser_id,
    )
    query = query.where(players.plays_in(list(nameless))).order_by(tables.matches.c.played_on)
    for match_id, day, length, winner, loser in tx.db.execute(query):
        for own, other in ((winner, loser), (loser, winner)):
            if own in nameless:
                opponent = _UNKNOWN if other in nameless else other
                meetings[day, opponent].append(_Played(match_id, own, length, own == winner))
                last_played[own] = day
    return meetings, last_played


def _seats_by_name(
    rows: list[Result], lookup: PlayerLookup, nameless: set[int], meetings: dict[tuple[date, int], list[_Played]]
) -> dict[WrittenPlayer, list[_Seat]]:
    """Return all the seats of each name that has one which is like an anonymised player's."""
    ids = {
        who: found.id
        for who, found in lookup.meant.items()
        if isinstance(found, KnownPlayer) and found.id > 0 and found.id not in nameless
    }

    def sides() -> Iterator[tuple[WrittenPlayer, Result, bool, tuple[date, int]]]:
        for row in rows:
            yield row.winner, row, True, (row.day, ids.get(row.loser, _UNKNOWN))
            yield row.loser, row, False, (row.day, ids.get(row.winner, _UNKNOWN))

    seats: dict[WrittenPlayer, list[_Seat]] = {who: [] for who, _, _, meeting in sides() if meeting in meetings}
    for who, row, won, meeting in sides():
        if who in seats:
            seats[who].append(_Seat(row, won, meetings.get(meeting, [])))
    return seats


def _forget_answered_names(tx: Writing, lookup: PlayerLookup, nameless: Collection[int]) -> None:
    """Count a name among the anonymised ones once an answer says so, so that it is not asked about again."""
    names = [
        who.name
        for who, found in lookup.meant.items()
        if who.name and name_key(who.name) in lookup.choices and isinstance(found, KnownPlayer) and found.id in nameless
    ]
    if names:
        players.AnonymisedNames(tx).add(tx, names, ())


def _take_a_forgotten_name(
    tx: Writing,
    who: WrittenPlayer,
    seats: list[_Seat],
    first_open: _Seat,
    last_played: dict[int, date],
    accounted_for: set[int],
    lookup: PlayerLookup,
) -> list[Fault]:
    """Take it for the player whom its rows fit best. Ask unless all its rows up to that player's last match fit."""

    def fit(player_id: int) -> tuple[int, int]:
        same_result = sum(any(x.player_id == player_id for x in seat.same_result()) for seat in seats)
        same_meeting = sum(any(x.player_id == player_id for x in seat.same_meeting) for seat in seats)
        return same_meeting, same_result

    player = lookup.roster.by_id[max(sorted({x.player_id for seat in seats for x in seat.same_meeting}), key=fit)]
    is_certain = fit(player.id)[0] == sum(seat.row.day <= last_played[player.id] for seat in seats)
    if not is_certain:
        _ask(tx, who, first_open, player, lookup)
        if "anonymised" in tx.accepted:
            return []
    lookup.meant[who] = player
    accounted_for.update(x.match_id for seat in seats for x in seat.same_meeting if x.player_id == player.id)
    taken = warning("anonymised", "A name in this row is taken as {name}, who has these matches.", name=player.name)
    return [taken.at(row=first_open.row.row)] if is_certain else []


def _ask_about_another_name(
    tx: Writing,
    who: WrittenPlayer,
    seats: list[_Seat],
    last_played: dict[int, date],
    accounted_for: set[int],
    lookup: PlayerLookup,
) -> None:
    """Ask whether it is the anonymised player, unless it means someone who had a history of their own by then."""
    free = ((seat, each) for seat in seats for each in seat.same_result() if each.match_id not in accounted_for)
    first = next(free, None)
    if first is None:
        return
    seat, played = first
    meant = lookup.meant[who]
    if isinstance(meant, KnownPlayer) and meant.id > 0:
        earlier = select(tables.matches.c.id).where(players.plays_in([meant.id]))
        if tx.db.scalar(earlier.where(tables.matches.c.played_on <= last_played[played.player_id]).limit(1)):
            return
    _ask(tx, who, seat, lookup.roster.by_id[played.player_id], lookup)


def _ask(tx: Writing, who: WrittenPlayer, seat: _Seat, player: KnownPlayer, lookup: PlayerLookup) -> None:
    if who.name is None:
        return
    meant = lookup.meant[who]
    is_stored = isinstance(meant, KnownPlayer) and meant.id > 0
    other = (
        players.player_choice(who.name, meant)
        if isinstance(meant, KnownPlayer) and is_stored
        else players.new_player_choice(who.name)
    )
    asked = question("anonymised", "This row is like a match of {player}. Who played it?", player=player.name)
    tx.ask(asked.at(row=seat.row.row).offering(players.player_choice(who.name, player), other))
