"""An undo takes back what an import did, except what a later import or a person has built on."""

import pytest

from tests.support import oracle
from tests.support.inspecting import everything_stored
from tests.support.processes import run
from tests.support.site import Visitor, text_of

HEAD = "date,winner,loser,length,event\n"
MARCH = "2025-03-01,Anne,Brit,7,Klubbkveld\n2025-03-08,Brit,Cato,5,Klubbkveld\n"
APRIL = "2025-04-05,Dina,Anne,9,Klubbkveld\n"
OPENING = "name,rating,matches,date\n{},1700,80,2025-01-01\n"


def names(api, path):
    """Return the names of all that a route lists."""
    return [each["name"] for each in api.everything(path)]


def dates(api):
    """Return each event's first and last day."""
    return [(each["starts_on"], each["ends_on"]) for each in api.everything("/events")]


def test_the_matches_that_a_later_import_holds_are_kept_until_that_is_undone_too(api):
    api.load(HEAD + MARCH + "2025-02-01,Egil,Anne,3,\n", events="one")
    api.load(HEAD + MARCH + APRIL, on_missing="keep")
    done = api.delete("/imports/1")["undoing"]
    assert done["voided"] == 1
    assert done["kept"] == 2
    assert done["later_imports"] == [2]
    assert done["removed_players"] == ["Egil"]
    assert api.standings() == oracle.standings([("Anne", "Brit", 7), ("Brit", "Cato", 5), ("Dina", "Anne", 9)])
    assert api.delete("/imports/2")["undoing"]["voided"] == 3
    assert api.standings() == {}
    assert names(api, "/players") == []
    assert names(api, "/events") == []
    assert [match["voided"] for match in api.everything("/matches")] == [True] * 4
    assert api.load(HEAD + MARCH, events="one")["new_players"] == ["Anne", "Brit", "Cato"]


def test_undoing_the_later_import_leaves_the_earlier_as_it_was(api):
    api.load(HEAD + MARCH + "2025-03-05,Cato,Anne,3,\n", events="one")
    before = api.standings(), dates(api)
    receipt = api.load(
        HEAD + MARCH.replace("Cato", "Kato") + APRIL,
        on_overlap="skip",
        on_edit="correct",
        void=2,
        accept="similar_name",
    )
    assert receipt["corrected"] == 1
    assert receipt["voided"] == 1
    assert dates(api) == [("2025-03-01", "2025-04-05")]
    assert api.delete("/imports/2")["undoing"]["restored"] == 2
    assert (api.standings(), dates(api)) == before
    assert names(api, "/players") == ["Anne", "Brit", "Cato"]


def test_the_preview_is_what_the_undo_does_and_changes_nothing(api, url):
    api.load("name,club\nAnne,Oslo\nLiv,Bergen\n")
    api.load(HEAD + MARCH, events="one")
    admin = Visitor(api).as_user(api)
    before = everything_stored(api)
    shown = text_of(admin.get("/import/2/undo"))
    assert "Matches voided 2 Players removed: Brit, Cato Events removed: Klubbkveld" in shown
    assert "Clubs removed: Bergen" in run(url, "undo", 1, "--dry-run").stdout
    planned = api.get("/imports/1/undo")["undoing"]
    assert planned["removed_players"] == ["Liv"]
    assert planned["kept_players"] == ["Anne"]
    assert planned["removed_clubs"] == ["Bergen"]
    assert everything_stored(api) == before
    assert api.delete("/imports/1")["undoing"] == planned == api.get("/imports/1")["undoing"]
    assert api.delete("/imports/2")["undoing"]["removed_clubs"] == ["Oslo"]


def test_players_and_events_that_are_used_or_corrected_stay(lite):
    lite.load(HEAD + MARCH + "2025-03-09,Dina,Egil,7,Cup\n2025-03-09,Dina,Egil,7,Other\n", events="one")
    lite.match("Anne", "Brit", event_id=1)
    lite.patch("/players/3", name="Cato Moe")
    lite.patch("/events/2", name="Vårcup")
    lite.delete("/imports/1")
    assert names(lite, "/players") == ["Anne", "Brit", "Cato Moe"]
    assert names(lite, "/events") == ["Vårcup", "Klubbkveld"]


def test_a_removed_player_comes_back_with_a_restored_match_and_can_be_anonymised(api):
    api.load(HEAD + "2025-03-01,Anne Li (#7),Brit Moe,7,\n2025-03-02,Cato Vik,Brit Moe,7,\n")
    api.delete("/imports/1")
    assert api.get("/players/1")["removed"] is True
    assert api.patch("/players/1", 409, name="X")["code"] == "player_removed"
    assert "Anne" not in api.download("/exports/matches.csv").text + api.download("/exports/players.csv").text
    assert "Anne Li Removed" in text_of(Visitor(api).get("/players/1"))
    again = api.post("/players", name="Anne Li", member_number="7")["id"]
    api.post(f"/players/{again}/anonymise", 200, reason="Asked")
    assert "Anne" not in everything_stored(api)
    api.post("/matches/2/restore", 200, reason="This one was right")
    assert api.standings() == oracle.standings([("Cato Vik", "Brit Moe", 7)])


def test_a_listed_player_who_has_been_corrected_since_stays(api):
    api.load("name,club\nLiv,Oslo\nTor,Oslo\n")
    api.patch("/players/1", club_id=api.post("/clubs", name="Bergen")["id"])
    api.delete("/imports/1")
    assert [(player["name"], player["club"]) for player in api.everything("/players")] == [("Liv", "Bergen")]
    assert names(api, "/clubs") == ["Bergen"]


@pytest.mark.parametrize("stays", [1, 3])
def test_an_opening_balance_goes_even_after_a_merge(api, stays):
    api.match(*api.players("Liv Berg", "Tor"))
    api.load(OPENING.format("Liv Bergh"), accept="similar_name")
    api.post(f"/players/{stays}/merge", 200, duplicate_id=4 - stays, reason="One person")
    api.delete("/imports/1")
    assert api.standings("player_id") == oracle.standings([(stays, 2, 7)])


def test_an_opening_balance_that_the_duplicate_had_by_hand_stays(lite):
    lite.players("Liv Berg", opening={"rating": 1700, "matches": 80, "date": "2025-01-01"})
    lite.load(OPENING.format("Liv Bergh"), accept="similar_name")
    lite.post("/players/2/merge", 200, duplicate_id=1, reason="One person")
    lite.delete("/imports/1")
    assert lite.standings() == {"Liv Bergh": (1700, 80)}


def test_each_club_gets_its_own_event_and_its_dates_cover_its_matches(api):
    oslo, bergen = (api.user("secretary", api.post("/clubs", name=name)["id"]) for name in ("Oslo", "Bergen"))
    oslo.load(HEAD + MARCH, events="one")
    bergen.load(HEAD + "2025-03-02,Egil,Frøya,7,Klubbkveld\n")
    assert oslo.load(HEAD + APRIL)["warnings"] == []
    api.post("/events", name="NM", starts_on="2025-05-01")
    bergen.load(HEAD + "2025-05-01,Egil,Anne,7,NM\n")
    assert [(each["name"], each["club"], each["starts_on"], each["ends_on"]) for each in api.everything("/events")] == [
        ("NM", None, "2025-05-01", "2025-05-01"),
        ("Klubbkveld", "Bergen", "2025-03-02", "2025-03-02"),
        ("Klubbkveld", "Oslo", "2025-03-01", "2025-04-05"),
    ]


@pytest.mark.parametrize("order", [(3, 2), (2, 3)])
def test_undoing_two_later_copies_of_a_sheet_in_either_order_leaves_the_first(lite, order):
    lite.load(HEAD + MARCH + "2025-03-05,Cato,Anne,3,\n", events="one")
    before = lite.standings()
    for length in ("9", "11"):
        lite.load(HEAD + MARCH.replace("7", length), on_overlap="skip", on_edit="correct", on_missing="void")
    for import_id in order:
        lite.delete(f"/imports/{import_id}")
    assert (
        lite.standings() == before == oracle.standings([("Anne", "Brit", 7), ("Cato", "Anne", 3), ("Brit", "Cato", 5)])
    )


def test_the_players_of_a_later_list_stay_until_that_is_undone(lite):
    lite.load("name,club\nTuva,\nSiv,\n")
    lite.load("name,club\nTuva,\nPer,\n", on_overlap="skip")
    assert lite.delete("/imports/1")["undoing"]["removed_players"] == ["Siv"]
    assert lite.delete("/imports/2")["undoing"]["removed_players"] == ["Tuva", "Per"]
