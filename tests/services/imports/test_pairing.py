"""Which stored match each row is, and which evenings have got another date. None of this needs a database."""

from collections import Counter, defaultdict
from datetime import date

import pytest

from app.services.imports.comparing import pairing, redating
from app.services.matches import Outline

KARI, OLA, EVA, NILS = 1, 2, 3, 4
MONDAY, FRIDAY = date(2025, 3, 3), date(2025, 3, 7)
BLANK = Outline(MONDAY, KARI, OLA, 7, *[None] * 7)


def result(winner, loser, **facts):
    """Return the outline of a match to 7 on Monday."""
    return BLANK._replace(winner=winner, loser=loser, **facts)


def pair(rows, *candidates, faulty=()):
    """Pair rows, numbered from 2, with candidates that all came in one file."""
    in_the_file = {each.match_id for each in candidates}
    return pairing.pair_rows(dict(enumerate(rows, start=2)), candidates, [], Counter(faulty), lambda _: in_the_file)


def stored(match_id, outline, **outlines):
    """Return a candidate that is stored as this outline."""
    return pairing.Candidate(match_id, [outline], **outlines)


def test_each_match_accounts_for_one_row_so_a_third_equal_row_is_new():
    pairs = pair([BLANK] * 3, stored(10, BLANK), stored(11, BLANK))
    assert (pairs.equal, pairs.edited, pairs.gone) == ({2: 10, 3: 11}, {}, set())


def test_an_equal_row_takes_its_match_before_an_edited_row_above_it_can():
    pairs = pair([BLANK._replace(length=9), BLANK], stored(10, BLANK), stored(11, BLANK._replace(length=5)))
    assert (pairs.equal, pairs.edited) == ({3: 10}, {2: 11})


def test_a_row_finds_its_match_as_it_was_sent_though_an_officer_has_changed_everything():
    corrected = result(EVA, NILS, day=FRIDAY)
    assert pair([BLANK], stored(10, corrected, sent=[BLANK])).equal == {2: 10}


def test_a_row_with_one_other_name_is_an_edit_only_in_a_later_copy_of_the_same_file():
    anchor, renamed = result(EVA, NILS), result(KARI, NILS)
    assert pair([anchor, renamed], stored(10, anchor), stored(11, BLANK)).edited == {3: 11}
    assert pair([renamed], stored(10, anchor), stored(11, BLANK)).edited == {}


def test_a_match_with_no_row_has_left_the_file_unless_its_row_is_faulty():
    anchor = result(EVA, NILS)
    candidates = stored(10, anchor), stored(11, BLANK)
    assert pair([anchor], *candidates).gone == {11}
    assert pair([anchor], *candidates, faulty=[(MONDAY, BLANK.players)]).gone == set()


def repeated(rows, imported=(), anyones=None):
    """Return the match of each row, where Friday's rows repeat an evening."""
    friday = {number: row._replace(day=FRIDAY) for number, row in enumerate(rows, start=2)}
    evenings = redating.StoredEvenings(imported, {MONDAY: anyones or {}}, [])
    return [each.matches for each in redating.find([friday], evenings, set())]


def test_a_clubs_own_day_is_repeated_by_all_its_rows_in_any_order_however_few():
    monday = {10: BLANK, 11: result(EVA, NILS)}
    assert repeated([result(EVA, NILS), BLANK], imported=[monday]) == [{2: 11, 3: 10}]
    assert repeated([BLANK], imported=[monday]) == []


def test_anyones_day_is_repeated_only_by_three_results_in_the_same_order():
    three = [BLANK, result(OLA, EVA), result(KARI, EVA)]
    assert repeated(three, anyones=dict(enumerate(three, start=10))) == [{2: 10, 3: 11, 4: 12}]
    assert repeated(three[::-1], anyones=dict(enumerate(three, start=10))) == []
    assert repeated(three[:2], anyones=dict(enumerate(three[:2], start=10))) == []


@pytest.fixture
def real_days(club_log):
    """The matches of each day in the club log, oldest first. None of these days is a copy of another."""
    player_ids = {}
    days = defaultdict(dict)
    for match_id, row in enumerate(club_log):
        winner = player_ids.setdefault(row["winner"], len(player_ids) + 1)
        loser = player_ids.setdefault(row["loser"], len(player_ids) + 1)
        day = date.fromisoformat(row["date"])
        days[day][match_id] = result(winner, loser, day=day, length=int(row["length"]))
    return days


def count_days_asked_about(days, as_stored):
    """Count the days that are taken for an earlier one. `as_stored` makes stored evenings of the earlier days."""
    earlier = {}
    count = 0
    for day, results in days.items():
        count += len(list(redating.find([results], as_stored(earlier), set())))
        earlier[day] = results
    return count


@pytest.mark.parametrize(("least", "by_chance"), [(3, 0), (2, 1)])
def test_three_results_are_the_fewest_that_never_repeat_anyones_real_evening(real_days, monkeypatch, least, by_chance):
    monkeypatch.setattr(redating, "_LEAST_RESULTS_FOR_ANYONES_EVENING", least)
    assert count_days_asked_about(real_days, lambda earlier: redating.StoredEvenings([], earlier, [])) == by_chance


@pytest.mark.parametrize(("least", "by_chance"), [(5, 0), (4, 0), (3, 2), (2, 18)])
def test_five_results_beside_an_edit_leave_a_step_of_margin_on_real_evenings(real_days, monkeypatch, least, by_chance):
    def as_latest_import(earlier):
        return redating.StoredEvenings([], {}, list(earlier.values()))

    monkeypatch.setattr(redating, "_LEAST_RESULTS_BESIDE_AN_EDIT", least)
    assert count_days_asked_about(real_days, as_latest_import) == by_chance
