"""A pairing: two seats in a round that is drawn here, and the match that is played for them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from app.tournament.bouts import Bout


class Seat(NamedTuple):
    """One side of a pairing. With neither a player nor a source it is empty, and the other side has a bye."""

    player_id: int | None = None
    source: int | None = None
    """In a bracket, the slot of the pairing whose winner takes this seat."""
    is_absent: bool = False
    """Its player had withdrawn before the match was played, or its source has no winner."""

    @property
    def is_known(self) -> bool:
        """Return whether it is known who has the seat, or that nobody has."""
        return self.player_id is not None or self.source is None or self.is_absent


EMPTY_SEAT = Seat()


@dataclass(frozen=True, kw_only=True)
class Pairing:
    """Two seats in a round. It is *waiting* for a seat to be known, *open* until it is played, and then *decided*.

    One in which a seat is empty or absent is decided without a match.
    """

    id: int = 0
    """0 until it is stored. It gets a new id when its players change, so a result for the old ones finds nothing."""
    event_class: str | None = None
    stage: str | None
    draw: int
    """Which of the class's draws has made it, from 1."""
    round: int
    """From 1. A match that a late entrant plays for a seat in a full bracket is in round 0."""
    slot: int = 0
    """Its number in a bracket."""
    first: Seat
    second: Seat = EMPTY_SEAT
    is_final: bool = False
    table: int | None = None
    match_id: int | None = None
    bout: Bout | None = None
    """The match with that id, if it stands in the event. This is not stored."""

    @property
    def seats(self) -> tuple[Seat, Seat]:
        """Return both seats."""
        return self.first, self.second

    @cached_property
    def players(self) -> list[int]:
        """Return the ids of those who are seated, absent or not."""
        return [seat.player_id for seat in self.seats if seat.player_id is not None]

    @cached_property
    def present(self) -> list[int]:
        """Return the ids of those who are seated, and not absent."""
        return [seat.player_id for seat in self.seats if seat.player_id is not None and not seat.is_absent]

    @cached_property
    def result(self) -> Bout | None:
        """Return its match, unless that has been voided, moved out of the draw or given other players."""
        if self.bout and self.bout.pair == frozenset(self.players):
            return self.bout
        return None

    @property
    def is_waiting(self) -> bool:
        """Return whether an earlier pairing has yet to give it a player."""
        return not (self.first.is_known and self.second.is_known)

    @cached_property
    def is_open(self) -> bool:
        """Return whether its match is yet to be played, by two who are known."""
        return len(self.present) == 2 and self.result is None

    @cached_property
    def is_decided(self) -> bool:
        """Return whether it has been played, or needs no match."""
        return not (self.is_waiting or self.is_open)

    @cached_property
    def winner_id(self) -> int | None:
        """Return who has won the match or has had a bye, or None if nobody has."""
        if self.result:
            return self.result.winner_id
        if self.is_decided and self.present:
            return self.present[0]
        return None

    @cached_property
    def losers(self) -> list[int]:
        """Return who has lost the match or was absent from it. That is nobody until it is decided."""
        if not self.is_decided:
            return []
        return [player for player in self.players if player != self.winner_id]

    def with_seats(self, first: Seat, second: Seat) -> Self:
        """Return it with these seats."""
        if (first, second) == self.seats:
            return self
        return replace(self, first=first, second=second)

    def with_absences(self, withdrawn: Collection[int]) -> Self:
        """Return it with those who have withdrawn absent from their seats, unless it is decided already."""
        if self.is_decided or not withdrawn:
            return self
        first, second = (seat._replace(is_absent=seat.is_absent or seat.player_id in withdrawn) for seat in self.seats)
        return self.with_seats(first, second)

    def with_players_replaced(self, new_ids: Mapping[int, int | None]) -> Self:
        """Return it with each player in `new_ids` replaced by another, or by nobody."""
        seats = []
        for seat in self.seats:
            if seat.player_id is not None and seat.player_id in new_ids:
                seats.append(Seat(new_ids[seat.player_id], seat.source))
            else:
                seats.append(seat)
        return self.with_seats(*seats)
