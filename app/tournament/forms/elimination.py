"""Double and triple elimination: two or three losses put a player out. It is a bracket, or drawn anew each round."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from app.faults import phrase
from app.tournament.bouts import Bout, PlayedRound, in_rounds, players_of, rounds_of
from app.tournament.forms.breaches import after_the_last_loss, plays_on
from app.tournament.forms.verdict import Play, Tree, Verdict
from app.tournament.labels import BracketSide, side_of
from app.tournament.places import ranked
from app.tournament.rounds import Phase


class _Order(NamedTuple):
    rounds: list[PlayedRound]
    is_numbered: bool = False
    trees: Sequence[Tree] = ()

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
    if len(rounds_of(bare)) < len(bare) or _has_anyone_twice(rounds := in_rounds(bare)):
        return _one_after_another(bouts)
    return [PlayedRound(own[each.bouts[0].id].round, [own[bout.id] for bout in each.bouts]) for each in rounds]


def _by_sides(bouts: Sequence[Bout]) -> _Order:
    """A sheet may list one side after the other, with the final among the winners' rounds."""
    winners, losers = (_rounds_of_a_side([x for x in bouts if side_of_bout(x) == s]) for s in ("winners", "losers"))
    late = {bout.id for _, bout in after_the_last_loss(_Order(winners).bouts, 1)}
    winners = [each._replace(bouts=kept) for each in winners if (kept := [x for x in each.bouts if x.id not in late])]
    finals = _one_after_another([bout for bout in bouts if bout.id in late or not side_of_bout(bout)])
    titles = phrase("Winners' side"), phrase("Losers' side"), phrase("Final")
    return _Order([*winners, *losers, *finals], trees=[*map(Tree, titles, (winners, losers, finals))])


def _orders(bouts: Sequence[Bout]) -> Iterator[_Order]:
    """The orders of play that the labels allow, surest first."""
    rounds, sides = rounds_of(bouts), _by_sides(bouts) if any(map(side_of_bout, bouts)) else None
    if len(rounds) == len(bouts):
        numbered = in_rounds([bout for bout in bouts if rounds[bout.id].phase is not Phase.KNOCKOUT])
        named = [bout for bout in bouts if rounds[bout.id].phase is Phase.KNOCKOUT]
        if numbered and not _has_anyone_twice(numbered):
            yield _Order([*numbered, *_one_after_another(named)], True, sides.trees if sides else ())
    yield from [sides] if sides else []
    yield _Order(_one_after_another(bouts))


def _later(order: _Order, exits: dict[int, int]) -> dict[int, int]:
    """For each bout, how long the stage goes on after it: in rounds, or in eliminations on the longest chain."""
    if order.is_numbered:
        return {bout.id: left for left, each in enumerate(reversed(order.rounds)) for bout in each.bouts}
    found, ahead = {}, defaultdict[int, int](int)
    for bout in reversed(order.bouts):
        found[bout.id] = max(ahead[bout.winner_id], ahead[bout.loser_id])
        ahead[bout.winner_id] = ahead[bout.loser_id] = found[bout.id] + (exits.get(bout.loser_id) == bout.id)
    return found


def is_played_out(play: Play, lives: int) -> bool:
    losses = Counter(Counter(bout.loser_id for bout in play.bouts).values())
    return max(losses) == lives and losses[lives] == len(players_of(play.bouts)) - 1


def read(play: Play, lives: int) -> Verdict:
    """A place is 1 plus the number who went out later."""
    tried = ((each, list(after_the_last_loss(each.bouts, lives))) for each in _orders(play.bouts))
    order, on = min(tried, key=lambda each: len(each[1]))
    losses, exits = Counter[int](), dict[int, int]()
    for bout in order.bouts:
        losses[bout.loser_id] += 1
        exits |= {bout.loser_id: bout.id} if losses[bout.loser_id] == lives else {}
    later, players = _later(order, exits), players_of(play.bouts)
    merits = {x: later[exits[x]] if x in exits else losses[x] - lives for x in players | play.entrants}
    is_finished = play.is_closed or (len(players) - len(exits) == 1 and not play.is_awaited)
    if is_finished:
        places = ranked({player: max(merits[player], -1) for player in players})
    else:  # A round is complete once the next has begun.
        is_known = play.entrants and order.is_numbered and not on
        places = {x: place for x, place in ranked(merits).items() if is_known and merits[x] > 0}
    return Verdict(
        ranked({player: merits[player] for player in players}),
        order.rounds,
        places,
        is_proved=not on and is_played_out(play, lives),
        is_finished=is_finished,
        out=set(exits),
        trees=[each for each in order.trees if each.rounds],
        grid=[] if order.trees else order.rounds,
        doubts=[plays_on(*each) for each in on],
    )
