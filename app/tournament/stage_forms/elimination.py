"""Double and triple elimination, where two or three losses put a player out. A player has so many *lives*.

It is played as a bracket with a winners' and a losers' side, or is drawn anew each round. A sheet can list one side
after the other, so several orders of play are tried, and the one with the fewest breaches is taken.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import inf
from typing import NamedTuple

from app.faults import phrase, warning
from app.tournament.bouts import (
    Bout,
    PlayedRound,
    bouts_in,
    has_anyone_twice_in_a_round,
    in_order_of_play,
    in_rounds,
    names_of,
    players_of,
    rounds_of,
)
from app.tournament.labels import FINAL, BracketSide, Phase, is_grand_final, read_round, split_side
from app.tournament.places import rank
from app.tournament.stage_forms.knockout import Breach, breaches_in_order, outside_the_draw, plays_on_after_loss
from app.tournament.stage_forms.verdict import Doubt, StageInput, Tree, Verdict

_MOST_NAMED = 8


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

    A place is 1 plus the number who went out later. So none is certain while someone may have left without a word.
    """
    order, breaches = _likeliest_order(stage.bouts, lives)
    losses = Counter[int]()
    exits: dict[int, int] = {}  # The id of the bout that put each player out.
    for bout in order.bouts:
        losses[bout.loser_id] += 1
        if losses[bout.loser_id] == lives:
            exits[bout.loser_id] = bout.id

    players = players_of(stage.bouts)
    left = players - exits.keys()
    gone = left & stage.withdrawn if len(left) > 1 else set()
    left -= gone
    last = order.bouts[-1]
    if _is_single_final(stage, last, left, losses):
        exits[last.loser_id] = last.id
        left.remove(last.loser_id)

    # The merit of one who is out is how long the stage went on after that. For the others it is minus their lives left.
    merits: dict[int, float] = {player: losses[player] - lives for player in players | stage.entrants}
    if order.is_numbered:
        merits |= _rounds_after_leaving(order, exits, gone)
    else:
        time_left = _exits_after_leaving(order, exits, gone)
        merits |= _ahead_of_those_already_out(time_left, stage.bouts, exits, gone)

    has_had_its_final = _is_called_the_final(last) and last.loser_id not in left
    idle = _idle_players(stage, order, exits, left, losses)
    unaccounted: set[int] = set()
    if (stage.is_over or has_had_its_final) and not stage.is_closed and len(left) > 1:
        unaccounted = left - last.pair
    elif len(left) == 2 and not stage.is_closed:
        unaccounted = {player for player in idle if losses[player]}
    latecomers_bouts = [] if order.is_numbered else _bouts_after_the_end(stage.bouts, left, lives)

    is_won = len(left) == 1 and not latecomers_bouts
    is_finished = stage.is_closed or (is_won and (has_had_its_final or not stage.awaits_part_of_draw))
    is_whole_field_known = not stage.is_awaited and (bool(stage.entrants) or stage.is_over)
    if is_finished:  # All who are left share first place, whatever their losses.
        places = rank({player: max(merits[player], -1) for player in players})
    elif breaches or idle or unaccounted or latecomers_bouts:
        places = {}
    elif len(left) == 2 and is_whole_field_known:
        places = rank({player: merits[player] for player in players - left}, first=3)
    elif stage.entrants and order.is_numbered:  # A round is complete once the next has begun.
        places = {player: place for player, place in rank(merits).items() if merits[player] > 0}
    else:
        places = {}

    doubts = [*map(plays_on_after_loss, breaches), *map(outside_the_draw, latecomers_bouts)]
    if unaccounted:
        doubts.append(_lacks_a_loss(stage.bouts, unaccounted, (last.id,) if has_had_its_final else ()))
    return Verdict(
        standing=rank({player: merits[player] for player in players}),
        rounds=order.rounds,
        places=places,
        is_proved=is_won and not breaches,
        is_finished=is_finished,
        out=players - left,
        trees=[tree for tree in order.trees if tree.rounds],
        grid=[] if order.trees else order.rounds,
        doubts=doubts,
    )


def is_played_out(bouts: Sequence[Bout], lives: int, withdrawn: frozenset[int] = frozenset()) -> bool:
    """Return whether all the players but one have lost just `lives` times or withdrawn, and nobody has lost more."""
    losses = Counter(bout.loser_id for bout in bouts)
    left = {player for player in players_of(bouts) if losses[player] < lives}
    return max(losses.values()) == lives and 1 in (len(left), len(left - withdrawn))


def _is_called_the_final(bout: Bout) -> bool:
    """Return whether a bout's labels say that it is the final of the whole stage, and not that of one side."""
    if is_grand_final(bout.round) or is_grand_final(bout.stage):
        return True
    return read_round(bout.round) == FINAL and side_of_bout(bout) is None


def _is_single_final(stage: StageInput, last: Bout, left: set[int], losses: Counter[int]) -> bool:
    """Return whether the last bout is a single final, which puts its loser out with a life to spare."""
    if not stage.single_final or left != last.pair:
        return False
    if _is_called_the_final(last) and len(stage.bouts) > 1:
        return True
    if stage.awaits_part_of_draw:
        return False
    if players_of(stage.bouts) == left:
        return bool(stage.entrants) or stage.is_over
    were_both_unbeaten = losses[last.winner_id] + losses[last.loser_id] == 1
    return not were_both_unbeaten


def _idle_players(
    stage: StageInput, order: _Order, exits: Mapping[int, int], left: set[int], losses: Counter[int]
) -> set[int]:
    """Return those who are left, but whose last bout has been followed by two eliminations, one after the other.

    They may have gone home. The unbeaten player who waits for a single final is not among them.
    """
    if len(left) < 2:
        return set()
    exits_ahead: dict[int, int] = defaultdict(int)
    since_last_bout: dict[int, int] = {}
    for bout in reversed(order.bouts):
        on_longest_chain = max(exits_ahead[player] for player in bout.pair)
        for player in bout.pair:
            since_last_bout.setdefault(player, on_longest_chain)
            exits_ahead[player] = on_longest_chain + (exits.get(bout.loser_id) == bout.id)
    return {player for player in left if since_last_bout[player] > 1 and (losses[player] or not stage.single_final)}


def _bouts_after_the_end(bouts: Sequence[Bout], left: set[int], lives: int) -> list[Bout]:
    """Return the bouts of the one who is left, if four or more others had played the stage out before the first."""
    if len(left) != 1:
        return []
    first = next(index for index, bout in enumerate(bouts) if bout.pair & left)
    before, after = bouts[:first], bouts[first:]
    if len(players_of(before)) >= 4 and len(players_of(after)) == 2 and is_played_out(before, lives):
        return list(after)
    return []


def _lacks_a_loss(bouts: Sequence[Bout], players: set[int], match_ids: tuple[int, ...]) -> Doubt:
    """Return the doubt about players who have stopped playing, and are not out."""
    names = sorted(name for player, name in names_of(bouts).items() if player in players)
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED:] = ["…"]
    finding = warning(
        "lacks_a_loss",
        "{where}No place is certain, since someone has stopped playing without being out: {names}. "
        "Enter the matches that are missing, or say under Entrants who has withdrawn.",
        names=", ".join(names),
    )
    return Doubt(finding, match_ids)


def side_of_bout(bout: Bout) -> BracketSide | None:
    """Return the side of a double elimination that the bout's round or stage names, if either does."""
    side_by_round, _ = split_side(bout.round)
    side_by_stage, _ = split_side(bout.stage)
    return side_by_round or side_by_stage


def _rounds_after_leaving(order: _Order, exits: Mapping[int, int], withdrawn: set[int]) -> dict[int, float]:
    """Return how many rounds followed each player's going out. One who has withdrawn left between two rounds."""
    time_left: dict[int, float] = {}
    for rounds_left, played in enumerate(reversed(order.rounds)):
        for bout in played.bouts:
            if exits.get(bout.loser_id) == bout.id:
                time_left[bout.loser_id] = rounds_left
            for player in bout.pair & withdrawn:
                time_left.setdefault(player, rounds_left - 0.5)
    return time_left


def _exits_after_leaving(order: _Order, exits: Mapping[int, int], withdrawn: set[int]) -> dict[int, float]:
    """Return how many eliminations there are on the longest chain of bouts after each player's going out.

    One who has withdrawn has no next bout to continue a chain, and leaves just before the longest of any later round.
    """
    time_left: dict[int, float] = {}
    exits_ahead: dict[int, int] = defaultdict(int)
    longest = 0
    for played in reversed(_in_earliest_rounds(order.bouts)):
        for player in (players_of(played.bouts) & withdrawn) - time_left.keys():
            time_left[player] = longest - 0.5
            exits_ahead[player] = longest
        for bout in played.bouts:
            on_longest_chain = max(exits_ahead[bout.winner_id], exits_ahead[bout.loser_id])
            if exits.get(bout.loser_id) == bout.id:
                time_left[bout.loser_id] = on_longest_chain
                on_longest_chain += 1
            exits_ahead[bout.winner_id] = on_longest_chain
            exits_ahead[bout.loser_id] = on_longest_chain
            longest = max(longest, on_longest_chain)
    return time_left


def _ahead_of_those_already_out(
    time_left: Mapping[int, float], as_listed: Sequence[Bout], exits: Mapping[int, int], withdrawn: set[int]
) -> dict[int, float]:
    """Return `time_left`, with each who has withdrawn put ahead of all whose exits are listed before their last bout.

    A bout may have been played later than its earliest round, as the final of the winners' side often is.
    """
    moved = dict(time_left)
    least_so_far = inf
    for bout in as_listed:
        for player in bout.pair & withdrawn:
            moved[player] = min(moved[player], least_so_far - 0.5)
        if exits.get(bout.loser_id) == bout.id:
            least_so_far = min(least_so_far, time_left[bout.loser_id])
    return moved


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
