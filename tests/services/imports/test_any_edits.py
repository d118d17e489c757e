"""After any edits, importing again either stores nothing or, once answered, leaves what the sheet alone would give."""

import random

import pytest

from tests.support import oracle
from tests.support.editing import as_sheet, edit, import_and_answer, some_row


def facts(api):
    found = (m for m in api.everything("/matches") if not m["voided"])
    return sorted(
        [m["played_on"], m["winner"]["name"], m["loser"]["name"], m["length"], m["loser_score"], m["event"]]
        for m in found
    )


def meetings(rows):
    return {(day, frozenset(pair)) for day, *pair, _, _, _ in rows}


def next_version(dice, rows, days):
    """Return the rows after three edits. Some two players must still meet on the same day, or it is another sheet."""
    while True:
        edited = [list(row) for row in rows]
        for _ in range(3):
            edit(dice, edited, days)
        if meetings(edited) & meetings(rows):
            return edited


def season(api, dice, size, versions):
    days = dice.choice([2, 12])
    rows = sorted((some_row(dice, days) for _ in range(size)), key=lambda row: row[0])
    import_and_answer(api, as_sheet(rows), create_players=True)
    for _ in range(versions):
        rows = next_version(dice, rows, days)
        receipt = import_and_answer(api, as_sheet(rows), create_players=True)
        assert facts(api) == sorted(rows)
        if receipt["matches"] or receipt["corrected"] or receipt["voided"]:
            assert api.standings() == oracle.standings(row[1:4] for row in sorted(rows, key=lambda row: row[0]))


def test_small_sheets(another):
    for seed in range(40):
        with another("sqlite") as api:
            season(api, dice := random.Random(seed), dice.randint(2, 6), 1)


@pytest.mark.parametrize("seed", range(2))
def test_many_versions_of_a_long_sheet(api, seed):
    season(api, random.Random(seed), 25, 8)
