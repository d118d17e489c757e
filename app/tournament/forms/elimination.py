"""Double and triple elimination: two or three losses put a player out. It is a bracket, or drawn anew each round."""

from collections import Counter, defaultdict

from app.tournament.bouts import players_of
from app.tournament.forms.breaches import after_the_last_loss, plays_on
from app.tournament.forms.orders import Order, orders
from app.tournament.forms.verdict import Play, Verdict
from app.tournament.places import ranked


def _later(order: Order, exits: dict[int, int]) -> dict[int, int]:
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
