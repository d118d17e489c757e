"""The orders in which an elimination's bouts may have been played. A sheet can list one side after the other."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from app.faults import phrase
from app.tournament.bouts import Bout, PlayedRound, in_order_of_play, in_rounds, players_of, rounds_of
from app.tournament.forms.breaches import after_the_last_loss
from app.tournament.forms.verdict import Tree
from app.tournament.labels import BracketSide, is_grand_final, side_of
from app.tournament.rounds import Phase


class Order(NamedTuple):
    rounds: list[PlayedRound]
    is_numbered: bool = False
    trees: Sequence[Tree] = ()
    """The two sides and the final, if it is a bracket."""

    @property
    def bouts(self) -> list[Bout]:
        return [bout for each in self.rounds for bout in each.bouts]


def side_of_bout(bout: Bout) -> BracketSide | None:
    return side_of(bout.round)[0] or side_of(bout.stage)[0]


def _one_after_another(bouts: Sequence[Bout]) -> list[PlayedRound]:
    """Each bout in the first round that its players are free for."""
    free, found = defaultdict[int, int](int), defaultdict(list)
    for bout in bouts:
        found[level := max(free[bout.winner_id], free[bout.loser_id])].append(bout)
        free[bout.winner_id] = free[bout.loser_id] = level + 1
    return [PlayedRound(x[0].round if len({b.round for b in x}) == 1 else None, x) for x in found.values()]


def _has_anyone_twice(rounds: Sequence[PlayedRound]) -> bool:
    return any(len(players_of(each.bouts)) < 2 * len(each.bouts) for each in rounds)


def _rounds_of_a_side(bouts: Sequence[Bout]) -> list[PlayedRound]:
    own, bare = {bout.id: bout for bout in bouts}, [bout._replace(round=side_of(bout.round)[1]) for bout in bouts]
    known = rounds_of(bare)
    if len(known) < len(bare) or _has_anyone_twice(rounds := in_rounds(bare)):
        return _one_after_another([own[bout.id] for bout in in_order_of_play(bare, known)])
    return [PlayedRound(own[each.bouts[0].id].round, [own[bout.id] for bout in each.bouts]) for each in rounds]


def _bracket(winners: Sequence[Bout], losers: Sequence[Bout], finals: Sequence[Bout]) -> Order:
    """A final that is played again is won by the champion, however the two are listed."""
    losses = Counter(bout.loser_id for bout in (*winners, *losers, *finals))
    last = _one_after_another(sorted(finals, key=lambda bout: losses[bout.loser_id]))
    sides = _rounds_of_a_side(winners), _rounds_of_a_side(losers), last
    titles = phrase("Winners' side"), phrase("Losers' side"), phrase("Final")
    return Order([each for side in sides for each in side], trees=[*map(Tree, titles, sides)])


def _unbeaten_against_unbeaten(bouts: Sequence[Bout]) -> tuple[list[Bout], list[Bout]]:
    """Those bouts, and the others."""
    late = {bout.id for _, bout in after_the_last_loss(bouts, 1)}
    return [bout for bout in bouts if bout.id not in late], [bout for bout in bouts if bout.id in late]


def _by_labels(bouts: Sequence[Bout]) -> Order:
    """Often only the losers' side is labelled, and the final stands among the winners' rounds."""
    has_winners = any(side_of_bout(bout) == "winners" for bout in bouts)
    sides = defaultdict(list)
    for bout in bouts:
        is_final = has_winners or is_grand_final(bout.round) or is_grand_final(bout.stage)
        sides[side_of_bout(bout) or ("finals" if is_final else "winners")].append(bout)
    winners, late = _unbeaten_against_unbeaten(Order(_rounds_of_a_side(sides["winners"])).bouts)
    return _bracket(winners, sides["losers"], [*late, *sides["finals"]])


def _by_losses(bouts: Sequence[Bout]) -> Iterator[Order]:
    """It is a bracket if the unbeaten only meet each other, until the last of them meets one player in the final."""
    winners, rest = _unbeaten_against_unbeaten(bouts)
    unbeaten = players_of(bouts) - {bout.loser_id for bout in winners}
    finals = [bout for bout in rest if bout.pair & unbeaten]
    if len(unbeaten) == len({bout.pair for bout in finals}) == 1:
        yield _bracket(winners, [bout for bout in rest if not bout.pair & unbeaten], finals)


def orders(bouts: Sequence[Bout], lives: int) -> Iterator[Order]:
    """The surest first."""
    rounds, sides = rounds_of(bouts), _by_labels(bouts) if any(map(side_of_bout, bouts)) else None
    if len(rounds) == len(bouts):
        numbered = in_rounds([bout for bout in bouts if rounds[bout.id].phase is not Phase.KNOCKOUT])
        named = [bout for bout in bouts if rounds[bout.id].phase is Phase.KNOCKOUT]
        if numbered and not _has_anyone_twice(numbered):
            yield Order([*numbered, *_one_after_another(named)], True, sides.trees if sides else ())
    yield from [sides] if sides else []
    yield from _by_losses(bouts) if lives == 2 else ()
    yield Order(_one_after_another(bouts))
