"""After any edits, importing again either stores nothing or, once answered, leaves what the sheet alone would give."""

import random

import pytest

from tests.support import oracle
from tests.support.editing import as_sheet, edit, import_and_answer, some_row


def facts(api):
    """Return the matches that count, sorted, and written as the rows of the sheet are."""
    found = (match for match in api.everything("/matches") if not match["voided"])
    return sorted(
        [
            match["played_on"],
            match["winner"]["name"],
            match["loser"]["name"],
            match["length"],
            match["loser_score"],
            match["event"],
        ]
        for match in found
    )


def meetings(rows):
    """Return the day and the two players of each row."""
    return {(day, frozenset(pair)) for day, *pair, _, _, _ in rows}


def edited_copy(dice, rows, days):
    """Return the rows after three edits. Some two players must still meet on the same day, or it is another sheet."""
    while True:
        edited = [list(row) for row in rows]
        for _ in range(3):
            edit(dice, edited, days)
        if meetings(edited) & meetings(rows):
            return edited


def check_a_season(api, dice, size, copies):
    """Import a random sheet and then edited copies of it, and check the matches and the ratings after each."""
    days = dice.choice([2, 12])
    rows = sorted((some_row(dice, days) for _ in range(size)), key=lambda row: row[0])
    import_and_answer(api, as_sheet(rows), create_players=True)
    for _ in range(copies):
        rows = edited_copy(dice, rows, days)
        receipt = import_and_answer(api, as_sheet(rows), create_players=True)
        assert facts(api) == sorted(rows)
        if receipt["matches"] or receipt["corrected"] or receipt["voided"]:
            assert api.standings() == oracle.standings(row[1:4] for row in sorted(rows, key=lambda row: row[0]))


def test_a_small_sheet_that_is_edited_once_leaves_what_it_says(another):
    for seed in range(40):
        with another("sqlite") as api:
            dice = random.Random(seed)
            check_a_season(api, dice, size=dice.randint(2, 6), copies=1)


@pytest.mark.parametrize("seed", range(2))
def test_a_long_sheet_that_is_edited_again_and_again_leaves_what_it_says(api, seed):
    check_a_season(api, random.Random(seed), size=25, copies=8)
