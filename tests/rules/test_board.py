import random
from collections import Counter
from itertools import combinations_with_replacement

import pytest

from app.rules.board import BAR, START, Position, checkers, judge_play, legal_plays
from app.rules.scoring import Kind
from tests.support.boards import to_bgsage

ROLLS = list(combinations_with_replacement(range(1, 7), 2))


def position(own, other=None):
    """Return a position, given both sides' points as the player on roll numbers them."""
    return Position(checkers(own), checkers({25 - point or BAR: count for point, count in (other or {}).items()}))


def test_the_start_has_447_plays():
    assert sum(len(legal_plays(START, roll)) for roll in ROLLS) == 447


@pytest.mark.parametrize(
    ("own", "closed", "roll", "plays"),
    [
        ({24: 1, 8: 1, 6: 13}, (20, 19, 18, 16, 4), (6, 2), [{22: 1, 6: 13, 2: 1}]),
        ({5: 1, 2: 1}, (), (4, 2), [{1: 1}, {2: 1}]),
        ({24: 1}, (13,), (5, 6), [{18: 1}]),  # Either die but not both: the larger.
        ({24: 1}, (18, 19), (6, 5), [{24: 1}]),  # No landing in between.
        ({25: 1, 13: 1}, (19, 20), (6, 5), [{25: 1, 13: 1}]),
        ({25: 2, 13: 1}, (19,), (6, 5), [{25: 1, 20: 1, 13: 1}]),
        ({24: 1}, (12,), (4, 4), [{16: 1}]),
        ({7: 1, 1: 1}, (), (6, 1), [{1: 1}]),
        ({6: 1, 3: 1}, (1,), (5, 5), [{6: 1, 3: 1}]),  # A large die serves only the rearmost checker.
    ],
)
def test_a_roll_allows_just_these_plays(own, closed, roll, plays):
    other = dict.fromkeys(closed, 2)
    assert legal_plays(position(own, other), roll) == {position(play, other) for play in plays}


def test_a_lone_checker_is_hit():
    assert legal_plays(position({24: 1}, {18: 1, 19: 2}), (6, 5)) == {position({13: 1}, {25: 1, 19: 2})}


@pytest.mark.parametrize(
    ("loser", "kind"),
    [
        ({19: 14}, Kind.SINGLE),
        ({7: 15}, Kind.GAMMON),
        ({6: 1, 19: 14}, Kind.BACKGAMMON),
        ({25: 1, 19: 14}, Kind.BACKGAMMON),
    ],
)
def test_the_losers_checkers_decide_the_kind_of_win(loser, kind):
    assert position({}, loser).won() is kind


def _from_random_play(count):
    """Yield at least `count` positions from random games, each with a roll.

    About half the games start with a closed board against two checkers on the bar.
    """
    dice = random.Random(1996)
    closed = position(dict.fromkeys(range(1, 7), 2) | {24: 3}, {25: 2, 12: 5, 19: 8}).turned()
    while count > 0:
        now = dice.choice([START, closed])
        while not now.turned().won():
            roll = (dice.randint(1, 6), dice.randint(1, 6))
            yield now, roll
            now = dice.choice(sorted(legal_plays(now, roll))).turned()
            count -= 1


def test_the_plays_equal_those_of_bgsage_in_20000_positions():
    bgsage = pytest.importorskip("bgsage", reason="bgsage is not installed: pip install '.[bench]'")
    met = Counter()
    for now, roll in _from_random_play(20_000):
        theirs = bgsage.possible_moves(to_bgsage(now), *roll) or [to_bgsage(now)]
        assert {tuple(to_bgsage(play)) for play in legal_plays(now, roll)} == set(map(tuple, theirs)), (now, roll)
        met.update(all=1, bearing_off=not any(now.own[7:]), shut_out=now.own[BAR] > 0 and min(now.other[1:7]) > 1)
    assert met["all"] >= 20_000
    assert min(met["bearing_off"], met["shut_out"]) > 100


def test_a_written_play_passes_exactly_when_it_leaves_a_legal_position():
    dice = random.Random(7)
    verdicts = Counter()
    for now, roll in _from_random_play(4000):
        points = [point for point in range(1, 26) if now.own[point]]
        steps = roll * 2 if roll[0] == roll[1] else roll
        starts = [dice.choice(points[-3:]) for _ in steps]
        moves = [(start, max(start - die, 0)) for start, die in zip(starts, steps, strict=True)]
        if dice.random() < 0.2:
            del moves[0]
        after, objection = judge_play(now, roll, moves, "")
        assert (objection is None) == (after in legal_plays(now, roll)), (now, roll, moves)
        verdicts[objection is None] += 1
    assert min(verdicts[True], verdicts[False]) > 500


@pytest.mark.parametrize(
    ("now", "roll", "moves", "words"),
    [
        (START, (3, 1), [(13, 9), (6, 5)], "uses 5 pips, but the roll was 3-1"),
        (START, (3, 1), [(8, 5)], "as much of the roll as possible must be played"),
        (START, (3, 1), [(9, 6), (6, 5)], "from 9, but none is there"),
        (START, (5, 1), [(24, 19), (6, 5)], "lands on 19, which the opponent holds"),
        (START, (6, 1), [(6, 0), (6, 5)], "before all the checkers are home"),
        (START, (3, 1), [(6, 9), (6, 5)], "does not move a checker forwards"),
        (START, (3, 1), [], "the roll can be played"),
        (position({25: 1, 8: 2}), (3, 1), [(8, 5), (8, 7)], "while one is on the bar"),
    ],
)
def test_an_objection_names_the_rule(now, roll, moves, words):
    assert words in str(judge_play(now, roll, moves, "The play").objection)
