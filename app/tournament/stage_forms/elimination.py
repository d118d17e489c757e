"""Double and triple elimination: two or three losses put a player out. It is a bracket, or drawn anew each round."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from app.faults import phrase
from app.tournament.bouts import Bout, PlayedRound, in_order_of_play, in_rounds, players_of, rounds_of
from app.tournament.labels import BracketSide, Phase, is_grand_final, side_of
from app.tournament.places import ranked
from app.tournament.stage_forms.knockout import after_the_last_loss, plays_on
from app.tournament.stage_forms.verdict import StageInput, Tree, Verdict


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


def _later(order: Order, exits: dict[int, int]) -> dict[int, int]:
    """For each bout, how long the stage goes on after it: in rounds, or in eliminations on the longest chain."""
    if order.is_numbered:
        return {bout.id: left for left, each in enumerate(reversed(order.rounds)) for bout in each.bouts}
    found, ahead = {}, defaultdict[int, int](int)
    for bout in reversed(order.bouts):
        found[bout.id] = max(ahead[bout.winner_id], ahead[bout.loser_id])
        ahead[bout.winner_id] = ahead[bout.loser_id] = found[bout.id] + (exits.get(bout.loser_id) == bout.id)
    return found


def is_played_out(play: StageInput, lives: int) -> bool:
    losses = Counter(Counter(bout.loser_id for bout in play.bouts).values())
    return max(losses) == lives and losses[lives] == len(players_of(play.bouts)) - 1


def read_elimination(play: StageInput, lives: int) -> Verdict:
    """A place is 1 plus the number who went out later."""
    tried = ((each, list(after_the_last_loss(each.bouts, lives))) for each in orders(play.bouts, lives))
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
    elif len(players) - len(exits) == 2 and not (on or play.is_awaited) and (play.entrants or play.is_over):
        places = ranked({player: merits[player] for player in exits}, first=3)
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
