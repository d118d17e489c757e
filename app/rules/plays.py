"""Judge a play as it is written down: `24/18*/14`, `13/11(2)`, or one span over several dice.

A play is legal if it leaves a position that the roll allows, so the order and the grouping of its
moves do not matter. Hits follow from the position, because some programs never mark them.
"""

from collections.abc import Sequence
from typing import NamedTuple

from app.faults import Phrase, phrase
from app.rules.board import BAR, HOME, OFF, Position, Roll, dice_of, hit, landing, legal_plays

Move = tuple[int, int]
"""From a point, to a point."""


class Verdict(NamedTuple):
    after: Position | None
    """The position as played, legal or not; None where the checkers cannot stand so."""
    objection: Phrase | None = None


def judge(position: Position, roll: Roll, moves: Sequence[Move], written: str) -> Verdict:
    """Play `moves`, which the record shows as `written`, and say what is wrong with them, if anything."""
    if after := _play_whole_roll(position, dice_of(roll), sorted(moves)):
        return Verdict(after)
    after = _as_written(position, moves)
    legal = legal_plays(position, roll)
    if after in legal:
        return Verdict(after)
    if after:  # A span may have had to hit on its way.
        same = [
            play for play in legal if play.own == after.own and all(play.other[n] <= after.other[n] for n in range(BAR))
        ]
        if same:
            return Verdict(min(same, key=lambda play: (play.other[BAR], play)))
    return Verdict(after, _objection(position, roll, moves, written))


def _play_whole_roll(position: Position, dice: tuple[int, ...], moves: list[Move]) -> Position | None:
    """Settle the usual case without listing every play: legal steps that use all the dice are legal."""
    for order in (dice,) if len(dice) == 4 else (dice, dice[::-1]):
        own, other, left = list(position.own), position.other, moves.copy()
        for die in order:
            if not left:
                break
            start, goal = left.pop()
            end = landing(own, other, start, die)
            if end is None or end < goal:
                break
            if end > goal:
                if other[BAR - end]:
                    break
                left.append((end, goal))
                left.sort()
            elif other[BAR - end]:
                other = hit(other, end)
            own[start] -= 1
            own[end] += 1
        else:
            if not left:
                return Position(tuple(own), other)
    return None


def _as_written(position: Position, moves: Sequence[Move]) -> Position | None:
    own, other = list(position.own), position.other
    for start, end in moves:
        if start == OFF or end == BAR:
            return None
        own[start] -= 1
        own[end] += 1
        other = hit(other, end)
    if min(own) < 0 or any(own[end] and other[BAR - end] for _, end in moves if end != OFF):
        return None
    return Position(tuple(own), other)


def _objection(position: Position, roll: Roll, moves: Sequence[Move], written: str) -> Phrase:
    """Name the plainest rule that an illegal play breaks."""
    dice = f"{max(roll)}-{min(roll)}"
    if not moves:
        return phrase("No play is given for {dice}, but the roll can be played.", dice=dice)
    own = list(position.own)
    for start, end in sorted(moves, reverse=True):
        if end >= start:
            return phrase("{play} does not move a checker forwards.", play=written)
        if not own[start]:
            where = "bar" if start == BAR else start
            return phrase("{play} moves a checker from {point}, but none is there.", play=written, point=where)
        if own[BAR] and start != BAR:
            return phrase("{play} moves another checker while one is on the bar.", play=written)
        if end != OFF and position.other[BAR - end] > 1:
            return phrase("{play} lands on {point}, which the opponent holds.", play=written, point=end)
        own[start] -= 1
        own[end] += 1
    bears_off = own[OFF] > position.own[OFF]
    if bears_off and any(own[HOME + 1 :]):
        return phrase("{play} bears off before all the checkers are home.", play=written)
    pips, rolled = sum(start - end for start, end in moves), sum(dice_of(roll))
    if pips < rolled and (pips in roll or (roll[0] == roll[1] and pips % roll[0] == 0)):
        return phrase(
            "{play} uses too little of {dice}: as much of the roll as possible must be played.",
            play=written,
            dice=dice,
        )
    if pips > rolled or (pips < rolled and not bears_off):
        return phrase("{play} uses {pips:pip|pips}, but the roll was {dice}.", play=written, pips=pips, dice=dice)
    return phrase("{play} cannot be played with {dice} in this position.", play=written, dice=dice)
