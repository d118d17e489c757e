"""Namesakes and near names: anonymising one of them, and telling them apart."""

import pytest

from tests.support.client import codes
from tests.support.inspecting import everything_stored
from tests.support.site import Visitor, text_of

SHEET = "date,winner,loser,length\n2025-03-01,Ola Hansen (#90210),Kari,7\n2025-03-02,Kari,Ola Hansen (#90210),5\n"


@pytest.fixture
def namesakes(api):
    """Players 1 and 2 are both Ola Hansen. The name also stands in texts that may be about either."""
    api.load("name,member number\nOla Hansen,90210\nOla Hansen,2\nKari,3\n")
    api.load(SHEET)
    api.match(2, 3, round="Ola Hansen pokal")
    api.patch("/matches/1", length=9, reason="Ola Hansen (nr. 90210) remembered it")
    api.patch("/matches/3", length=9, reason="The other Ola Hansen phoned")
    api.post("/users", name="Ola Hansen", role="editor")
    api.post("/events", name="Ola Hansens minnecup", starts_on="2025-03-01")
    return api


def doubtful_texts(api):
    """Return the four texts with the name that are not tied to player 1."""
    return [
        api.get("/users/2")["name"],
        api.get("/events/1")["name"],
        api.get("/matches/3")["round"],
        api.get("/matches/3/changes")["items"][0]["reason"],
    ]


def test_only_what_is_tied_to_the_player_goes_and_the_rest_is_listed(namesakes):
    api = namesakes
    before = doubtful_texts(api)
    preview = api.get("/players/1/anonymise")
    assert {each["text"] for each in preview["texts"] if not each["goes"]} == set(before)
    assert codes(api.post("/players/1/anonymise", 200, reason="Asked")["warnings"]) == ["doubtful_text"] * 4
    assert doubtful_texts(api) == before
    assert api.get("/players/2")["name"] == "Ola Hansen"
    assert api.get("/matches/1/changes")["items"][0]["reason"] == "Anonym 1 (nr. …) remembered it"
    assert "90210" not in everything_stored(api)


def test_the_admin_decides_on_the_doubtful_texts(namesakes):
    admin = Visitor(namesakes).as_user(namesakes)
    before = doubtful_texts(namesakes)
    assert "This namesake is not touched: Ola Hansen No club · #2" in text_of(admin.get("/players/1/anonymise"))
    (key,) = [each["key"] for each in namesakes.get("/players/1/anonymise")["texts"] if each["place"] == "events"]
    admin.edit("/players/1/anonymise", text=key, reason="Asked", is_sure="true")
    assert doubtful_texts(namesakes) == [before[0], "Anonym 1 minnecup", *before[2:]]


@pytest.mark.parametrize(
    "options", [{"player": "Per Vik=1"}, {"player": "Per Vik=1", "create_players": False, "skip_faulty": True}]
)
def test_an_old_sheet_does_not_bring_the_name_back(lite, options):
    sheet = SHEET.replace("Ola Hansen", "Per Vik")
    lite.load(sheet)
    lite.post("/players/1/anonymise", 200, reason="Asked")
    receipt = lite.load(sheet + "2025-04-01,Per Vik (#90210),Kari,3\n", on_overlap="skip", **options)
    assert receipt["matches"] == 1
    assert lite.get("/players/1")["matches"] == 3
    assert [word for word in ("Per Vik", "90210") if word in everything_stored(lite)] == []


def test_a_duplicates_number_is_shown_and_can_be_freed_or_taken_over(api):
    api.load("name,member number\nLiv Berg,1\nLiv Bergh,2\nLiv Berge,3\n")
    for duplicate in (2, 3):
        api.post("/players/1/merge", 200, duplicate_id=duplicate, reason="One person")
    assert api.get("/players/1")["other_member_numbers"] == ["2", "3"]
    api.patch("/players/1", 422, other_member_numbers=["9"])
    assert api.patch("/players/1", member_number="2", other_member_numbers=["2"])["other_member_numbers"] == []
    api.players("Ny", member_number="3")


def test_every_likely_pair_is_listed_until_it_is_marked_as_two_people(api):
    endings = ("lmar", "nsen", "ttvik", "rup", "skog")
    words = [first + vowel + ending for first in "BDFHK" for vowel in "aeiou" for ending in endings]
    near_pairs = [f"{word} {word[::-1]}berg,\n{word} {word[::-1]}berge,\n" for word in words]
    api.load("name,club\n" + "".join(near_pairs), accept="similar_name")
    api.players("Liv Berg", "Liv Bergh", "Liv Berge")
    pairs = {(one["id"], other["id"]) for one, other in api.everything("/duplicates", limit=90)}
    assert pairs >= {*((first, first + 1) for first in range(1, 250, 2)), (251, 252), (251, 253), (252, 253)}
    api.post("/duplicates/two-people", 200, player_id=253, other_id=251)
    assert pairs - {(one["id"], other["id"]) for one, other in api.everything("/duplicates")} == {(251, 253)}
    assert api.get("/players/251/merge", duplicate_id=253)["were_told_apart"]


def test_the_preview_of_a_merge_is_the_merge_and_changes_nothing(api):
    api.load("date,winner,loser,length\n2025-03-01,Liv,Tor,7\n2025-03-02,Liv B,Per,7\n2025-03-03,Liv B,Per,7\n")
    before = everything_stored(api)
    preview = api.get("/players/1/merge", duplicate_id=3)
    assert preview["matches_moved"] == 2
    assert preview["others_rerated"] == 1
    assert everything_stored(api) == before
    assert api.post("/players/1/merge", 200, duplicate_id=3, reason="One person") == preview["merged"]


@pytest.mark.parametrize(
    "answers", [["Tuva Lein=new:Tuva Lien"], ["Tuva Lein=new:Tuva Lien", "Tuva Lien=new:Tuva Lein"]]
)
def test_two_spellings_of_one_new_player_are_joined(lite, answers):
    sheet = "date,winner,loser,length\n2025-03-01,Tuva Lein,Geir,7\n2025-03-02,Tuva Lien,Geir,7\n"
    admin = Visitor(lite).as_user(lite)
    assert 'value="player=Tuva Lein=new:Tuva Lien"' in admin.post("/import", pasted=sheet).text
    lite.load(sheet, player=answers)
    assert [player["matches"] for player in lite.everything("/players")] == [2, 2]
    assert lite.load(sheet, on_overlap="skip")["matches"] == 0


def test_a_row_like_an_anonymised_players_match_moves_no_other_row_to_that_player(lite):
    lite.load("date,winner,loser,length\n2025-03-01,Kari,Ola,7\n")
    lite.players("Ola")
    lite.post("/players/2/anonymise", 200, reason="Asked")
    sheet = "date,winner,loser,length\n2025-03-01,Kari,{0},7\n2025-04-01,{0},Kari,5\n"
    assert lite.load(sheet.format("Ola"))["matches"] == 1  # The first row is as last sent.
    assert lite.get("/players/3")["matches"] == 1
    assert "anonymised" in codes(lite.load(sheet.format("Nils"), 409)["questions"])
    lite.load(sheet.format("Nils"), on_edit="add", player="Nils=new")
    assert lite.get("/players/2")["matches"] == 1


def test_a_namesakes_number_shields_the_name_and_the_own_number_is_found_anywhere(namesakes):
    namesakes.patch("/matches/2", length=9, reason="Was put on Ola Hansen (#2)")
    namesakes.patch("/matches/3", length=5, reason="Reported by member 90210")
    assert "Reported by member …" in [each["scrubbed"] for each in namesakes.get("/players/1/anonymise")["texts"]]
    namesakes.post("/players/1/anonymise", 200, reason="Asked")
    assert namesakes.get("/matches/2/changes")["items"][0]["reason"] == "Was put on Ola Hansen (#2)"
