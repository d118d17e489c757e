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
    """Return the club's history, and its list as it would be printed."""
    ids = {}
    results = []
    for match_id, row in enumerate(club_log, start=1):
        winner = ids.setdefault(row["winner"], len(ids) + 1)
        loser = ids.setdefault(row["loser"], len(ids) + 1)
        results.append((match_id, winner, loser, int(row["length"])))
    days = [date.fromisoformat(row["date"]) for row in club_log]
    careers = oracle.careers(each[1:] for each in results)
    printed = {key: PrintedFigures(float(round(each.rating, 1)), each.matches) for key, each in careers.items()}
    return History(dict.fromkeys(ids.values()), Regulations(), [], results, days), printed


def plant_and_trace(sound, dice, kinds):
    """Plant a fault of each kind, and return how many of them are among the first three suspects."""
    history, printed = sound
    results, days = list(history.results), list(history.days)
    planted = []
    positions = sorted(dice.sample(range(len(results)), len(kinds)), reverse=True)
    for position, kind in zip(positions, kinds, strict=True):
        match_id, winner, loser, length = results[position]
        planted.append((kind, {winner, loser}))
        if kind == "missing":
            del results[position], days[position]
        elif kind == "doubled":
            results.insert(position, (10_000 + match_id, winner, loser, length))
            days.insert(position, days[position])
        else:
            results[position] = match_id, loser, winner, length
    suspects = trace(replace(history, results=results, days=days), printed, 0.05)
    first_three = [suspect.kind_and_players for suspect in suspects[:3]]
    return sum(fault in first_three for fault in planted)


KINDS = ["missing", "doubled", "swapped"]


def test_a_single_fault_is_nearly_always_found(sound):
    dice = random.Random(1996)
    assert sum(plant_and_trace(sound, dice, [kind]) for kind in KINDS * 30) >= 0.95 * 90


def test_of_three_faults_at_once_two_are_usually_found(sound):
    dice = random.Random(1996)
    found = [plant_and_trace(sound, dice, dice.sample(KINDS, 3)) for _ in range(10)]
    assert sum(found) >= 2 * len(found)
    assert sum(count >= 2 for count in found) >= 8


@pytest.mark.parametrize("decimals", [0, 1])
def test_a_swapped_match_is_itself_among_the_few_that_are_offered(sound, decimals):
    history, _ = sound
    careers = oracle.careers(each[1:] for each in history.results)
    printed = {key: PrintedFigures(float(round(each.rating, decimals)), each.matches) for key, each in careers.items()}
    offered_counts = []
    found = 0
    for position in random.Random(1996).sample(range(700, len(history.results)), 12):
        results = list(history.results)
        match_id, winner, loser, length = results[position]
        results[position] = match_id, loser, winner, length
        for suspect in trace(replace(history, results=results), printed, 0.5 / 10**decimals)[:1]:
            offered = [each.result[0] for each in (suspect, *suspect.alternatives)]
            offered_counts.append(len(offered))
            found += match_id in offered
    assert found >= 11
    assert min(offered_counts) == 1
    assert max(offered_counts) <= 6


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


def tiny_history(dice):
    """Return a random history of a few matches over four days, with checkpoints and a change of regulation."""
    days = [date(2025, 3, day) for day in range(1, 5)]
    match_ids = range(1, dice.randint(2, 5))
    results = [(match_id, *dice.sample(range(1, 5), 2), dice.choice([1, 7, 25])) for match_id in match_ids]
    checkpoint_days = {player: dice.choice(days) for player in dice.sample(range(1, 6), dice.randrange(3))}
    checkpoints = sorted(
        Checkpoint(day, dice.random() < 0.5, player, player, 1600, 2, days[0])
        for player, day in checkpoint_days.items()
    )
    starts = {player: dice.choice([None, None, 1400]) for player in range(1, 6)}
    regulations = Regulations([(None, {}), (dice.choice(days), {"start_rating": dice.choice([1500, 1000])})])
    return History(starts, regulations, checkpoints, results, sorted(dice.choices(days, k=len(results))))


@pytest.mark.parametrize("seed", range(3))
def test_any_list_beside_a_tiny_archive_gets_suspects_from_that_archive(seed):
    dice = random.Random(seed)
    for _ in range(25):
        history = tiny_history(dice)
        printed = {
            player: PrintedFigures(dice.choice([1500, dice.randint(900, 1900)]), dice.choice([None, 0, 1, 5]))
            for player in dice.sample(range(1, 6), dice.randint(1, 5))
        }
        suspects = trace(history, printed, 0.5)
        stored = [suspect.result for suspect in suspects if suspect.kind in ("doubled", "swapped")]
        assert len(set(stored)) == len(stored)
        assert set(stored) <= set(history.results)
