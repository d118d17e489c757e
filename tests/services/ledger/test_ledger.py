"""Long tails, and finding and mending damage."""

import random

import pytest
from sqlalchemy import text

from app.db import bulk
from app.services.core.actors import OPERATOR
from app.services.operations import verification
from tests.support import oracle


def count_differences(api):
    """Return how many differences from a full replay `verify` finds."""
    with api.archive.reading() as tx:
        return verification.verify(tx).difference_count


def test_voiding_the_first_match_rerates_a_tail_of_several_batches(api):
    dice = random.Random(1)
    results = [(*dice.sample("ABCDEFGH", 2), 5) for _ in range(bulk.BATCH + 500)]
    api.load(
        "winner,loser,length\n" + "".join(f"{winner},{loser},{length}\n" for winner, loser, length in results),
        date="2025-03-01",
    )
    assert api.delete("/matches/1")["rerated"] == len(results) - 1
    assert api.standings() == oracle.standings(results[1:])


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE match_ratings SET winner_after = winner_after + 0.000001 WHERE match_id = 1",
        "UPDATE matches SET length = 9 WHERE id = 1",
        "UPDATE matches SET voided = true WHERE id = 1",
        "UPDATE standings SET matches = 0",
        "DELETE FROM match_ratings",
        "DELETE FROM standings",
    ],
)
def test_verify_finds_damage_and_repair_mends_it(api, damage):
    api.load("date,winner,loser,length\n2025-03-01,A,B,7\n2025-03-02,B,C,7\n")
    with api.archive.writing(OPERATOR) as tx:
        tx.db.execute(text(damage))
    assert count_differences(api) > 0
    with api.archive.writing(OPERATOR) as tx:
        verification.repair(tx)
    assert count_differences(api) == 0
    oldest_first = reversed(api.everything("/matches"))
    results = [
        (match["winner"]["name"], match["loser"]["name"], match["length"])
        for match in oldest_first
        if not match["voided"]
    ]
    assert api.standings() == oracle.standings(results)
