"""A knockout's bracket. All its pairings are made at once, and each later seat names the pairing that feeds it."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from app.tournament.drawing.chance import Chance
from app.tournament.drawing.programme import StageRules
from app.tournament.pairings import Pairing, Seat


def first_round(seeds: Sequence[int], advance: int) -> list[tuple[int | None, int | None]]:
    """Return the first round's pairs from the top of the bracket, for players who are given with the best seed first.

    The best seeds get the byes, and no two of the `advance` best can meet. With one to advance, the two best can meet
    only in the final.
    """
    lines = list(range(advance))
    while len(lines) < max(len(seeds), 2 * advance):
        last = 2 * len(lines) - 1
        lines = [line for seed in lines for line in (seed, last - seed)]
    seated = [seeds[line] if line < len(seeds) else None for line in lines]
    return list(zip(seated[::2], seated[1::2], strict=True))


def draw_bracket(rules: StageRules, seeds: Sequence[int], draw: int) -> list[Pairing]:
    """Return all the pairings of a bracket, down to its final or to those who go on."""
    pairings: list[Pairing] = []
    seats = [(Seat(one), Seat(other)) for one, other in first_round(seeds, rules.advance)]
    number = 1
    while True:
        is_last = len(seats) == rules.advance
        is_final = is_last and not rules.leads_on
        added = [
            Pairing(stage=rules.label, draw=draw, round=number, slot=slot, first=one, second=other, is_final=is_final)
            for slot, (one, other) in enumerate(seats, start=len(pairings) + 1)
        ]
        pairings += added
        if is_last:
            return pairings
        winners = [Seat(source=pairing.slot) for pairing in added]
        seats = list(zip(winners[::2], winners[1::2], strict=True))
        number += 1


def move_winners_on(pairings: Sequence[Pairing], withdrawn: Collection[int]) -> list[Pairing]:
    """Return a bracket with each winner in their next seat. `pairings` are in the order of the rounds.

    A pairing that is played keeps its players. One who has withdrawn is absent from the seat that they come to.
    """
    by_slot: dict[int, Pairing] = {}
    for pairing in pairings:
        if pairing.result is None:
            first, second = (_seat_from_source(seat, by_slot, withdrawn) for seat in pairing.seats)
            pairing = pairing.with_seats(first, second).with_absences(withdrawn)
        by_slot[pairing.slot] = pairing
    return list(by_slot.values())


def _seat_from_source(seat: Seat, by_slot: dict[int, Pairing], withdrawn: Collection[int]) -> Seat:
    """Return a seat with the winner of its source in it, or with nobody while that is not decided."""
    if seat.source is None:
        return seat
    source = by_slot[seat.source]
    if source.winner_id is None:
        return Seat(None, seat.source, is_absent=source.is_decided)
    if source.winner_id == seat.player_id:
        return seat
    return Seat(source.winner_id, seat.source, is_absent=source.winner_id in withdrawn)


def can_change(pairing: Pairing, pairings: Sequence[Pairing]) -> bool:
    """Return whether neither this pairing of a bracket is played, nor any that it leads to."""
    fed_by = {seat.source: each for each in pairings for seat in each.seats}
    on_the_way: Pairing | None = pairing
    while on_the_way:
        if on_the_way.result:
            return False
        on_the_way = fed_by.get(on_the_way.slot)
    return True


def seat_late_entrant(pairings: Sequence[Pairing], player_id: int, chance: Chance) -> list[Pairing]:
    """Return a bracket with one more player, or as it is if its first round has no room.

    The player takes a bye's empty seat, by lot. Without one, they play for the seat of someone who has yet to play.
    """
    by_slot = {pairing.slot: pairing for pairing in pairings}
    in_first_round = [pairing for pairing in pairings if pairing.round == 1 and can_change(pairing, pairings)]
    starting_seats = {
        (pairing.slot, side): seat
        for pairing in in_first_round
        for side, seat in zip(("first", "second"), pairing.seats, strict=True)
        if seat.source is None
    }
    candidates = list(starting_seats)
    chance.shuffle(candidates)
    candidates.sort(key=lambda key: (starting_seats[key].player_id is not None, not starting_seats[key].is_absent))
    if not candidates:
        return list(pairings)

    slot, side = candidates[0]
    pairing, taken = by_slot[slot], starting_seats[slot, side]
    seat = Seat(player_id)
    if taken.player_id is not None:
        new_slot = max(by_slot) + 1
        by_slot[new_slot] = Pairing(
            stage=pairing.stage, draw=pairing.draw, round=0, slot=new_slot, first=taken, second=seat
        )
        seat = Seat(source=new_slot)
    by_slot[slot] = replace(pairing, first=seat) if side == "first" else replace(pairing, second=seat)
    return sorted(by_slot.values(), key=lambda each: (each.round, each.slot))
