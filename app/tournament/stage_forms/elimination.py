"""Double and triple elimination, where two or three losses put a player out. A player has so many *lives*.

It is played as a bracket with a winners' and a losers' side, or is drawn anew each round. A sheet can list one side
after the other, so several orders of play are tried, and the one with the fewest breaches is taken.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from app.faults import phrase
from app.tournament.bouts import (
    Bout,
    PlayedRound,
    bouts_in,
    has_anyone_twice_in_a_round,
    in_order_of_play,
    in_rounds,
    players_of,
    rounds_of,
)
from app.tournament.labels import BracketSide, Phase, is_grand_final, split_side
from app.tournament.places import rank
from app.tournament.stage_forms.knockout import Breach, breaches_in_order, plays_on_after_loss
from app.tournament.stage_forms.verdict import StageInput, Tree, Verdict


class _Order(NamedTuple):
    """An order in which the stage's bouts may have been played."""

    rounds: list[PlayedRound]
    is_numbered: bool = False
    """The rounds are those that the labels give."""
    trees: Sequence[Tree] = ()
    """The two sides and the final, if it is a bracket."""

    @property
    def bouts(self) -> list[Bout]:
        """Return all the bouts, round after round."""
        return bouts_in(self.rounds)


def read_elimination(stage: StageInput, lives: int) -> Verdict:
    """Read a stage as one where `lives` losses put a player out, and return its standing, places and doubts.

    A place is 1 plus the number who went out later.
    """
    order, breaches = _likeliest_order(stage.bouts, lives)
    losses = Counter[int]()
    exits: dict[int, int] = {}  # The id of the bout that put each player out.
    for bout in order.bouts:
        losses[bout.loser_id] += 1
        if losses[bout.loser_id] == lives:
            exits[bout.loser_id] = bout.id

    # The merit of one who is out is how long the stage went on after that. For the others it is minus their lives left.
    players = players_of(stage.bouts)
    time_left = _time_left_after_each_bout(order, exits)
    merits = {player: losses[player] - lives for player in players | stage.entrants}
    merits |= {player: time_left[bout_id] for player, bout_id in exits.items()}

    players_left = len(players) - len(exits)
    is_finished = stage.is_closed or (players_left == 1 and not stage.is_awaited)
    is_whole_field_known = not stage.is_awaited and (bool(stage.entrants) or stage.is_over)
    if is_finished:  # All who are left share first place, whatever their losses.
        places = rank({player: max(merits[player], -1) for player in players})
    elif players_left == 2 and is_whole_field_known and not breaches:
        places = rank({player: merits[player] for player in exits}, first=3)
    elif stage.entrants and order.is_numbered and not breaches:  # A round is complete once the next has begun.
        places = {player: place for player, place in rank(merits).items() if merits[player] > 0}
    else:
        places = {}
    return Verdict(
        standing=rank({player: merits[player] for player in players}),
        rounds=order.rounds,
        places=places,
        is_proved=not breaches and is_played_out(stage.bouts, lives),
        is_finished=is_finished,
        out=set(exits),
        trees=[tree for tree in order.trees if tree.rounds],
        grid=[] if order.trees else order.rounds,
        doubts=[plays_on_after_loss(breach) for breach in breaches],
    )


def is_played_out(bouts: Sequence[Bout], lives: int) -> bool:
    """Return whether all the players but one have lost just `lives` times, and nobody has lost more."""
    losses = list(Counter(bout.loser_id for bout in bouts).values())
    return max(losses) == lives and losses.count(lives) == len(players_of(bouts)) - 1


def side_of_bout(bout: Bout) -> BracketSide | None:
    """Return the side of a double elimination that the bout's round or stage names, if either does."""
    side_by_round, _ = split_side(bout.round)
    side_by_stage, _ = split_side(bout.stage)
    return side_by_round or side_by_stage


def _time_left_after_each_bout(order: _Order, exits: Mapping[int, int]) -> dict[int, int]:
    """Return how long the stage goes on after each bout, by bout id.

    It is counted in rounds if they are numbered, and otherwise in eliminations on the longest chain of later bouts.
    """
    if order.is_numbered:
        latest_first = reversed(order.rounds)
        return {bout.id: rounds_left for rounds_left, played in enumerate(latest_first) for bout in played.bouts}
    time_left = {}
    exits_ahead: dict[int, int] = defaultdict(int)
    for bout in reversed(order.bouts):
        on_longest_chain = max(exits_ahead[bout.winner_id], exits_ahead[bout.loser_id])
        time_left[bout.id] = on_longest_chain
        if exits.get(bout.loser_id) == bout.id:
            on_longest_chain += 1
        exits_ahead[bout.winner_id] = on_longest_chain
        exits_ahead[bout.loser_id] = on_longest_chain
    return time_left


def _likeliest_order(bouts: Sequence[Bout], lives: int) -> tuple[_Order, list[Breach]]:
    """Return the order of play that has the fewest breaches, and those breaches. Of equals, the surest is taken."""
    orders = list(_possible_orders(bouts, lives))
    breaches = [list(breaches_in_order(order.bouts, lives)) for order in orders]
    fewest = min(breaches, key=len)
    return orders[breaches.index(fewest)], fewest


def _possible_orders(bouts: Sequence[Bout], lives: int) -> Iterator[_Order]:
    """Yield the orders in which the bouts may have been played, the surest first.

    They go by the rounds' numbers, by the sides in the labels, by who was unbeaten, and last by the order listed.
    """
    by_labels = None
    if any(side_of_bout(bout) for bout in bouts):
        by_labels = _bracket_by_labels(bouts)
    rounds = rounds_of(bouts)
    if len(rounds) == len(bouts):
        numbered = in_rounds([bout for bout in bouts if rounds[bout.id].phase is not Phase.KNOCKOUT])
        named = [bout for bout in bouts if rounds[bout.id].phase is Phase.KNOCKOUT]
        if numbered and not has_anyone_twice_in_a_round(numbered):
            trees = by_labels.trees if by_labels else ()
            yield _Order([*numbered, *_in_earliest_rounds(named)], is_numbered=True, trees=trees)
    if by_labels:
        yield by_labels
    if lives == 2:
        by_losses = _bracket_by_losses(bouts)
        if by_losses:
            yield by_losses
    yield _Order(_in_earliest_rounds(bouts))


def _bracket_by_labels(bouts: Sequence[Bout]) -> _Order:
    """Return the bouts as a bracket, with each on the side that its labels name.

    Often only the losers' side is labelled, and the final stands among the winners' rounds.
    """
    is_winners_side_labelled = any(side_of_bout(bout) == "winners" for bout in bouts)
    by_side: dict[BracketSide, list[Bout]] = {"winners": [], "losers": []}
    finals = []
    for bout in bouts:
        if side := side_of_bout(bout):
            by_side[side].append(bout)
        elif is_winners_side_labelled or is_grand_final(bout.round) or is_grand_final(bout.stage):
            finals.append(bout)
        else:
            by_side["winners"].append(bout)
    winners_in_order = bouts_in(_rounds_of_a_side(by_side["winners"]))
    winners_side, unlabelled_finals = _split_off_the_unbeaten(winners_in_order)
    return _bracket(winners_side, by_side["losers"], [*unlabelled_finals, *finals])


def _bracket_by_losses(bouts: Sequence[Bout]) -> _Order | None:
    """Return the bouts as a bracket with the unbeaten on the winners' side, or None if they make no bracket.

    They do if the unbeaten only meet each other, until the last of them meets one player in the final.
    """
    winners_side, rest = _split_off_the_unbeaten(bouts)
    unbeaten = players_of(bouts) - {bout.loser_id for bout in winners_side}
    finals = [bout for bout in rest if bout.pair & unbeaten]
    losers_side = [bout for bout in rest if not bout.pair & unbeaten]
    if len(unbeaten) == 1 and len({bout.pair for bout in finals}) == 1:
        return _bracket(winners_side, losers_side, finals)
    return None


def _split_off_the_unbeaten(bouts: Sequence[Bout]) -> tuple[list[Bout], list[Bout]]:
    """Return the bouts between two players who had not yet lost, and then the other bouts."""
    after_a_loss = {breach.later.id for breach in breaches_in_order(bouts, lives=1)}
    between_unbeaten = [bout for bout in bouts if bout.id not in after_a_loss]
    others = [bout for bout in bouts if bout.id in after_a_loss]
    return between_unbeaten, others


def _bracket(winners_side: Sequence[Bout], losers_side: Sequence[Bout], finals: Sequence[Bout]) -> _Order:
    """Return the order of a bracket: the winners' side, the losers' side and the final, each as a tree.

    A final that is played again is won by the champion, however the two are listed.
    """
    losses = Counter(bout.loser_id for bout in (*winners_side, *losers_side, *finals))
    deciding_final_last = sorted(finals, key=lambda bout: losses[bout.loser_id])
    trees = [
        Tree(phrase("Winners' side"), _rounds_of_a_side(winners_side)),
        Tree(phrase("Losers' side"), _rounds_of_a_side(losers_side)),
        Tree(phrase("Final"), _in_earliest_rounds(deciding_final_last)),
    ]
    return _Order([played for tree in trees for played in tree.rounds], trees=trees)


def _rounds_of_a_side(bouts: Sequence[Bout]) -> list[PlayedRound]:
    """Group one side's bouts into rounds: by their labels if those are sound, and else as early as each can be."""
    originals = {bout.id: bout for bout in bouts}
    stripped = []
    for bout in bouts:
        _, label_without_side = split_side(bout.round)
        stripped.append(bout._replace(round=label_without_side))
    known_rounds = rounds_of(stripped)
    stripped_rounds = in_rounds(stripped)
    if len(known_rounds) < len(bouts) or has_anyone_twice_in_a_round(stripped_rounds):
        return _in_earliest_rounds([originals[bout.id] for bout in in_order_of_play(stripped, known_rounds)])
    rounds = []
    for played in stripped_rounds:
        own_bouts = [originals[bout.id] for bout in played.bouts]
        rounds.append(PlayedRound(own_bouts[0].round, own_bouts))
    return rounds


def _in_earliest_rounds(bouts: Sequence[Bout]) -> list[PlayedRound]:
    """Group the bouts into rounds, with each in the first round that both its players are free for."""
    free_from: dict[int, int] = defaultdict(int)
    by_index = defaultdict(list)
    for bout in bouts:
        index = max(free_from[bout.winner_id], free_from[bout.loser_id])
        by_index[index].append(bout)
        free_from[bout.winner_id] = index + 1
        free_from[bout.loser_id] = index + 1
    rounds = []
    for played in by_index.values():
        labels = {bout.round for bout in played}
        shared_label = labels.pop() if len(labels) == 1 else None
        rounds.append(PlayedRound(shared_label, played))
    return rounds
