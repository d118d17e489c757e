"""When two events or two players are merged, a match that both have counts once, with the fuller account."""

import pytest

from tests.support import oracle
from tests.support.client import asked
from tests.support.match_files import SHORT_MATCH
from tests.support.site import Visitor, text_of

KARI, BJORN, EVA, TWIN = "Kari Nordmann", "Bjørn Ås", "Eva Lund", "K. Olsen"
DAY = "2025-03-01"
BARE, FULL = 1, 2


@pytest.fixture
def api(api):
    api.players(KARI, BJORN, EVA, TWIN)
    for name in ("Cup", "Spring Cup"):
        api.post("/events", name=name, starts_on=DAY)
    return api


def merge(api, things, stays, goes, answers="", status=200):
    return api.post(f"/{things}/{stays}/merge?{answers}", status, duplicate_id=goes, reason="One and the same")


def counting(api, *facts):
    standing = [each for each in api.everything("/matches") if not each["voided"]]
    return {tuple(match[fact] for fact in facts) for match in standing}


@pytest.mark.parametrize(("stays", "goes"), [(BARE, FULL), (FULL, BARE)])
def test_merged_events_keep_the_rounds_and_the_consolation_whichever_stays(api, stays, goes):
    api.match(KARI, BJORN, event_id=BARE)
    api.match(BJORN, EVA, length=5, event_id=BARE)
    api.match(KARI, BJORN, event_id=FULL, round="Final", winner_score=7, loser_score=4)
    api.match(BJORN, EVA, length=5, event_id=FULL, round="1", stage="Consolation")
    assert asked(merge(api, "events", stays, goes, status=409)) == ["same_matches"]
    merge(api, "events", stays, goes, "copies=void")
    assert counting(api, "round", "stage", "loser_score") == {("Final", None, 4), ("1", "Consolation", None)}
    assert api.standings() == oracle.standings([(KARI, BJORN, 7), (BJORN, EVA, 5)])


@pytest.mark.parametrize(("stays", "goes"), [(BARE, FULL), (FULL, BARE)])
def test_a_match_to_5_in_one_event_and_to_7_in_the_other_counts_once_as_the_fuller_has_it(api, stays, goes):
    api.match(KARI, BJORN, length=5, event_id=BARE)
    api.match(KARI, BJORN, length=7, event_id=FULL, winner_score=7, loser_score=6)
    merge(api, "events", stays, goes, "copies=void")
    assert api.standings() == oracle.standings([(KARI, BJORN, 7)])


def test_one_of_several_copies_can_be_kept_as_another_match(api):
    for event_id in (BARE, FULL):
        api.match(KARI, BJORN, event_id=event_id)
        last = api.match(EVA, BJORN, event_id=event_id)
    merge(api, "events", BARE, FULL, f"copies=void&keep={last['id']}")
    assert api.standings() == oracle.standings([(KARI, BJORN, 7), (EVA, BJORN, 7), (EVA, BJORN, 7)])


def test_the_page_shows_both_accounts_before_two_events_are_merged(api):
    api.match(KARI, BJORN, length=5, event_id=BARE)
    api.match(KARI, BJORN, length=7, event_id=FULL, round="Semi-final", winner_score=7, loser_score=6)
    page = text_of(Visitor(api).as_user(api).get(f"/events/{BARE}/merge?duplicate_id={FULL}"))
    assert "to 5" in page
    assert page.count("Semi-final") == 2  # As the duplicate has it, and as it will be kept.


def test_merged_players_keep_the_fuller_account_and_its_transcript_as_the_preview_says(api):
    api.match(TWIN, BJORN, length=5)
    api.upload("/transcripts", SHORT_MATCH)
    [copy] = api.get("/players/4/merge", duplicate_id=1)["copies"]
    assert (copy["match_id"], copy["duplicate_match_id"]) == (1, 2)
    assert [copy[each]["length"] for each in ("result", "duplicate_result", "merged")] == [5, 3, 3]
    merge(api, "players", 4, 1, "copies=void")
    assert counting(api, "id", "length", "has_transcript") == {(1, 3, True)}
    assert api.standings() == oracle.standings([(TWIN, BJORN, 3)])


def test_a_program_whose_copy_was_voided_goes_on_with_the_match_that_stays(api):
    api.match(KARI, BJORN)
    sent = {"played_on": DAY, "winner": TWIN, "loser": BJORN, "length": 7, "external_id": "a"}
    api.post("/matches", **sent)
    merge(api, "players", 1, 4, "copies=void")
    assert api.post("/matches", **sent)["id"] == 1
    assert api.post("/matches?on_edit=correct", **sent | {"length": 9})["id"] == 1
    assert api.standings() == oracle.standings([(KARI, BJORN, 9)])


@pytest.mark.parametrize("corrected", [1, 2])
@pytest.mark.parametrize(
    ("correction", "results"),
    [
        ({"winner": BJORN, "loser": KARI, "winner_score": None, "loser_score": None}, [(BJORN, KARI, 7)]),
        ({"length": 5, "winner_score": None, "loser_score": None}, [(KARI, BJORN, 5)]),
        ({"rated": False}, []),
    ],
)
def test_an_officers_correction_of_either_copy_outlasts_the_merge(api, corrected, correction, results):
    for event_id in (BARE, FULL):
        api.match(KARI, BJORN, event_id=event_id, round="2", winner_score=7, loser_score=2)
    api.patch(f"/matches/{corrected}", **correction)
    assert asked(merge(api, "events", BARE, FULL, status=409)) == ["same_matches"]
    merge(api, "events", BARE, FULL, "copies=void")
    assert len(counting(api, "id")) == 1
    assert api.standings() == oracle.standings(results)


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_merged_match_of_two_imports_counts_until_both_are_undone(api, order):
    sheets = (f"date,winner,loser,length,event\n{DAY},{KARI},{BJORN},7,{name}\n" for name in ("Cup", "Spring Cup"))
    imports = [api.load(sheet, on_overlap="add")["id"] for sheet in sheets]
    merge(api, "events", BARE, FULL, "copies=void")
    api.delete(f"/imports/{imports[order[0]]}")
    assert api.standings() == oracle.standings([(KARI, BJORN, 7)])
    api.delete(f"/imports/{imports[order[1]]}")
    assert api.standings() == {}


def test_undoing_the_import_of_a_merged_copy_loses_no_correction_and_warns_of_none(api):
    api.match(KARI, BJORN, event_id=BARE)
    imported = api.load(f"date,winner,loser,length,event\n{DAY},{KARI},{BJORN},7,Spring Cup\n", on_edit="add")
    api.patch("/matches/2", length=5)
    merge(api, "events", BARE, FULL, "copies=void")
    assert api.delete(f"/imports/{imported['id']}")["undoing"]["corrected_by_hand"] == 0
    assert api.standings() == oracle.standings([(KARI, BJORN, 5)])
    assert "Came another way too" in text_of(Visitor(api).get("/matches/1"))
