"""With no list of entrants, a newcomer who meets the winner of a draw that is played out is asked about."""

import pytest

from tests.support.client import asked, choices
from tests.support.hosting import play, prepare, put, results, standing
from tests.support.site import Visitor, first_choice_on

KNOCKOUT = "A>C B>D A>B"
DOUBLE_ELIMINATION = "A>D B>C A>B C>D B>C B>A A>B"


def match(word, **facts):
    winner, loser = word.split(">")
    return {"played_on": "2025-03-01", "winner": winner, "loser": loser, "length": 7, "event_id": 1} | facts


def sheet(text):
    return "date,winner,loser,length,event\n" + "".join(f"2025-03-01,{w},{lo},7,Cup\n" for w, _, lo in text.split())


@pytest.mark.parametrize(
    ("played", "form", "late", "places"),
    [
        (KNOCKOUT, None, "K>A", "A1 B2 C3 D3"),
        (KNOCKOUT, "knockout", "K>A", "A1 B2 C3 D3"),
        (KNOCKOUT, None, "A>K", "A1 B2 C3 D3"),
        ("B>C A>B", None, "K>A", "A1 B2 C3"),
        (DOUBLE_ELIMINATION, None, "K>A", "A1 B2 C3 D4"),
        (DOUBLE_ELIMINATION, "double_elimination", "K>A", "A1 B2 C3 D4"),
    ],
)
def test_a_newcomer_who_meets_the_winner_is_asked_about(lite, played, form, late, places):
    put(prepare(lite), "stages", stages=[{"form": form}])
    play(lite, played)
    (question,) = lite.post("/matches", 409, **match(late))["questions"]
    assert (question["code"], choices(question)) == ("not_an_entrant", ["entrant=add", "entrant=casual"])
    assert lite.post("/matches?entrant=casual", **match(late))["casual"] is True
    assert (standing(lite), results(lite)["findings"]) == (places, [])


def test_a_newcomer_who_is_said_to_be_in_the_draw_wins_it(lite):
    play(prepare(lite), KNOCKOUT)
    admin, typed = Visitor(lite).as_user(lite), match("K>A", accept="long_ago")
    admin.post("/enter", **typed, choice=first_choice_on(admin.post("/enter", 409, **typed)))
    assert (standing(lite), lite.everything("/events/1/entrants")) == ("K1 A2 B3 C4 D4", [])


@pytest.mark.parametrize(
    "in_order",
    [
        "A>B C>A",
        "A>B A>C D>E D>A",
        "A>C B>D A>B E>F E>A",
        "A>C B>D A>B E>G F>H E>F E>A",
        "A>B A>C A>D B>C B>D C>D",
        DOUBLE_ELIMINATION,
    ],
)
def test_a_draw_that_is_typed_in_order_with_its_byes_is_asked_nothing(lite, in_order):
    play(prepare(lite), in_order)
    assert standing(lite).count("1") == 1


@pytest.mark.parametrize(("form", "labels"), [("free", {}), ("table", {}), (None, {"stage": "Jackpot"})])
def test_anyone_may_join_what_is_no_cup(lite, form, labels):
    put(prepare(lite), "stages", stages=[{"form": form}])
    play(lite, KNOCKOUT + " K>A", **labels)
    assert len(lite.everything("/matches")) == 4


def test_a_sheet_is_asked_about_its_latecomers_unless_those_who_are_out_play_on(api):
    prepare(api)
    assert api.load(sheet(KNOCKOUT + " K>A C>K"), 200, dry_run=True)["questions"] == []
    content = sheet(KNOCKOUT + " K>A J>K")
    assert [each["row"] for each in api.load(content, 409)["questions"]] == [5, 6]
    api.load(content, entrant="casual")
    assert standing(api) == "A1 B2 C3 D3"


def test_a_correction_that_brings_a_latecomer_in_is_asked_about(lite):
    play(prepare(lite), KNOCKOUT, **{"class": "Mesterklassen"})
    lite.match("K", "A")
    assert asked(lite.patch("/matches/4", 409, event_id=1)) == ["not_an_entrant"]
