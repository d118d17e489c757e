"""What a host does to the pairings by hand: swapping two players, letting one back in, and taking a draw back."""

from app.faults import ConflictError, fault
from app.tournament.drawing import bracket
from app.tournament.drawing.play import Play
from app.tournament.drawing.stage_play import StagePlay
from app.tournament.pairings import Pairing, Seat

_CANNOT_SWAP = fault(
    "cannot_swap",
    "These two cannot be swapped. Each must have a pairing of their own in one round, or be in a group of their own, "
    "and have yet to play there.",
)


def last_draw_of(play: Play) -> list[Pairing]:
    """Return the pairings of the class's last draw, in the order of the rounds."""
    last_draw = play.last_draw
    return sorted((pairing for pairing in play.pairings if pairing.draw == last_draw), key=lambda each: each.round)


def take_back(play: Play) -> Play:
    """Return the class without its last draw. Refuse if it has none, or if one of that draw's matches is played."""
    taken = last_draw_of(play)
    if not taken:
        raise ConflictError(fault("nothing_drawn", "Nothing is drawn in this class."))
    for pairing in taken:
        if pairing.result:
            played = fault(
                "draw_is_played",
                "Match {match_id} of the last draw is played, so it stands. You can swap two who have not played.",
                match_id=pairing.match_id,
            )
            raise ConflictError(played)
    return play.with_pairings(pairing for pairing in play.pairings if pairing.draw != taken[0].draw)


def _can_change(play: Play, stage: StagePlay, pairing: Pairing) -> bool:
    """Return whether a pairing is unplayed, and nothing has been built on it that must stand."""
    if pairing.result or (stage.rules.leads_on and play.has_playoff_begun):
        return False
    if stage.rules.method == "bracket":
        return bracket.can_change(pairing, stage.pairings)
    return stage.rules.method == "schedule" or pairing.round == stage.last_round


def let_back_in(play: Play, player_id: int) -> Play:
    """Return the class with a player no longer absent from those of their pairings that can still be played."""
    pairings = []
    for stage in play.stages:
        for pairing in stage.pairings:
            if player_id in pairing.players and _can_change(play, stage, pairing):
                pairing = pairing.with_players_replaced({player_id: player_id})
            pairings.append(pairing)
    return play.with_pairings(pairings)


def swap(play: Play, one: int, other: int) -> tuple[Play, Pairing]:
    """Return the class with two players in each other's seats, and a pairing that has changed. Or refuse."""
    groups = [stage for stage in play.first if stage.rules.kind == "group" and {one, other} & stage.players]
    if len(groups) == 2 and play.have_played.isdisjoint({one, other}) and not (play.main and play.main.pairings):
        if not {one, other}.isdisjoint(play.withdrawn):
            raise ConflictError(_CANNOT_SWAP)
        swapped = [pairing.with_players_replaced({one: other, other: one}) for pairing in play.pairings]
        return play.with_pairings(swapped), groups[0].pairings[0]

    for stage in play.stages:
        if stage.rules.method == "schedule":
            continue
        for its_pairing, its_seat in _seats_to_swap(play, stage, one):
            for others_pairing, others_seat in _seats_to_swap(play, stage, other):
                are_both_starting = stage.rules.method == "bracket" and its_seat.source is others_seat.source is None
                if its_pairing is not others_pairing and (
                    its_pairing.round == others_pairing.round or are_both_starting
                ):
                    changed = {
                        id(its_pairing): _with_seat_replaced(its_pairing, its_seat, others_seat),
                        id(others_pairing): _with_seat_replaced(others_pairing, others_seat, its_seat),
                    }
                    return play.with_pairings(changed.get(id(each), each) for each in play.pairings), its_pairing
    raise ConflictError(_CANNOT_SWAP)


def _seats_to_swap(play: Play, stage: StagePlay, player_id: int) -> list[tuple[Pairing, Seat]]:
    """Return the seats that a player is present in and can still leave, each after its pairing."""
    return [
        (pairing, seat)
        for pairing in stage.pairings
        for seat in pairing.seats
        if seat.player_id == player_id and not seat.is_absent and _can_change(play, stage, pairing)
    ]


def _with_seat_replaced(pairing: Pairing, old: Seat, new: Seat) -> Pairing:
    """Return the pairing with one of its seats replaced."""
    if pairing.first == old:
        return pairing.with_seats(new, pairing.second)
    return pairing.with_seats(pairing.first, new)
