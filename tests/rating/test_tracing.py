"""Faults are planted in the real club log, and must be traced from the list that the sound log gives."""

import random
from dataclasses import replace
from datetime import date

import pytest

from app.rating.regulation import Regulations
from app.rating.replay import Checkpoint
from app.rating.suspects import History, PrintedFigures
from app.rating.tracing import trace
from tests.support import oracle


@pytest.fixture(scope="module")
def sound(club_log):
    """The history, and its list as it would be printed."""
    ids = {}
    results = [
        (n, *(ids.setdefault(row[side], len(ids) + 1) for side in ("winner", "loser")), int(row["length"]))
        for n, row in enumerate(club_log, start=1)
    ]
    days = [date.fromisoformat(row["date"]) for row in club_log]
    careers = oracle.careers(each[1:] for each in results)
    printed = {key: PrintedFigures(float(round(each.rating, 1)), each.matches) for key, each in careers.items()}
    return History(dict.fromkeys(ids.values()), Regulations(), [], results, days), printed


def traced(sound, dice, kinds):
    """How many of the planted faults are among the first three suspects."""
    history, printed = sound
    results, days, planted = list(history.results), list(history.days), []
    for place, kind in zip(sorted(dice.sample(range(len(results)), len(kinds)), reverse=True), kinds, strict=True):
        match_id, winner, loser, length = results[place]
        planted.append((kind, {winner, loser}))
        if kind == "missing":
            del results[place], days[place]
        elif kind == "doubled":
            results.insert(place, (10_000 + match_id, winner, loser, length))
            days.insert(place, days[place])
        else:
            results[place] = match_id, loser, winner, length
    found = [each.kind_and_players for each in trace(replace(history, results=results, days=days), printed, 0.05)[:3]]
    return sum(each in found for each in planted)


KINDS = ["missing", "doubled", "swapped"]


def test_single_faults(sound):
    dice = random.Random(1996)
    assert sum(traced(sound, dice, [kind]) for kind in KINDS * 30) >= 0.95 * 90


def test_three_faults_at_once(sound):
    dice = random.Random(1996)
    found = [traced(sound, dice, dice.sample(KINDS, 3)) for _ in range(10)]
    assert sum(found) >= 2 * len(found)
    assert sum(each >= 2 for each in found) >= 8


def test_a_list_that_agrees_gives_no_suspect(sound):
    assert trace(*sound, 0.05) == []


def test_an_offset_that_all_share_points_to_the_start_rating(sound):
    history, printed = sound
    lower = {key: each._replace(rating=each.rating - 200) for key, each in printed.items()}
    assert [(each.kind, each.shift) for each in trace(history, lower, 0.05)] == [("start_rating", -200)]


def test_an_only_match_may_be_the_one_too_many():
    history = History({1: None, 2: None}, Regulations(), [], [(1, 1, 2, 7)], [date(2025, 3, 1)])
    found = trace(history, dict.fromkeys((1, 2), PrintedFigures(1500, 0)), 0.05)
    assert [each.kind_and_players for each in found] == [("doubled", {1, 2})]


@pytest.mark.parametrize("seed", range(3))
def test_any_list_beside_a_tiny_archive_gets_suspects_from_that_archive(seed):
    dice, days = random.Random(seed), [date(2025, 3, n) for n in range(1, 5)]
    for _ in range(25):
        results = [(n, *dice.sample(range(1, 5), 2), dice.choice([1, 7, 25])) for n in range(1, dice.randint(2, 5))]
        own = [(key, dice.choice(days)) for key in dice.sample(range(1, 6), dice.randrange(3))]
        checkpoints = sorted(Checkpoint(day, dice.random() < 0.5, key, key, 1600, 2, days[0]) for key, day in own)
        starts = {key: dice.choice([None, None, 1400]) for key in range(1, 6)}
        regulations = Regulations([(None, {}), (dice.choice(days), {"start_rating": dice.choice([1500, 1000])})])
        history = History(starts, regulations, checkpoints, results, sorted(dice.choices(days, k=len(results))))
        printed = {
            key: PrintedFigures(dice.choice([1500, dice.randint(900, 1900)]), dice.choice([None, 0, 1, 5]))
            for key in dice.sample(range(1, 6), dice.randint(1, 5))
        }
        stored = [each.result for each in trace(history, printed, 0.5) if each.kind in ("doubled", "swapped")]
        assert len(set(stored)) == len(stored)
        assert set(stored) <= set(results)
