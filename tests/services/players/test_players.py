"""One identity for each player: searching, merging and anonymising."""

import pytest

from tests.support import oracle
from tests.support.client import codes
from tests.support.inspecting import everything_stored
from tests.support.match_files import SHORT_MATCH
from tests.support.site import Visitor


def merge(api, stays, goes, status=200):
    return api.post(f"/players/{stays}/merge", status, duplicate_id=goes, reason="One person")


def opening(day, rating=1600):
    return {"rating": rating, "matches": 30, "date": day}


def test_a_search_finds_a_player_by_words_of_the_name_or_by_a_whole_number_or_alias(api):
    api.post("/players", name="Bjørn Ås", member_number="214", aliases=["bamse"])
    api.players("Kari 100%", "Åse Li")

    def found(text):
        return [player["id"] for player in api.everything("/players", q=text)]

    assert found("Bjoern Aas") == [1]
    assert found("ås, b") == [1]
    assert found("214") == [1]
    assert found("bamse") == [1]
    assert found("21") == []
    assert found("%") == [2]
    assert found("") == [1, 2, 3]


def test_a_member_number_and_an_alias_belong_to_one_player(api):
    api.post("/players", name="A", member_number="214", aliases=["bamse"])
    problem = api.post("/players", 409, name="B", member_number="214", aliases=["bamse"])
    assert codes(problem["errors"]) == ["member_number_taken", "alias_taken"]


def test_a_merge_equals_one_history_all_along(api):
    kari, ola = api.players("Kari Nordmann", "Ola")
    twin = api.post("/players", name="Kari Nordman", member_number="7")
    assert codes(twin["warnings"]) == ["similar_name"]
    for day, pair in enumerate([(3, ola), (ola, kari), (3, ola), (kari, ola)], start=1):
        api.match(*pair, f"2025-03-0{day}")
    assert [[each["id"] for each in pair] for pair in api.everything("/duplicates")] == [[kari, 3]]
    assert merge(api, kari, 3)["member_number"] == "7"
    assert api.standings("player_id") == oracle.standings([(1, 2, 7), (2, 1, 7), (1, 2, 7), (1, 2, 7)])
    assert api.get("/players/3") == api.get("/players/1")
    assert len(api.everything("/players/3/history")) == 4
    for old in (3, "Kari Nordman", {"member_number": "7"}):
        assert api.match(old, ola)["winner"]["id"] == kari


def test_a_merge_carries_an_opening_balance_over(api):
    api.match(*api.players("Kari", "Ola"))
    (duplicate,) = api.players("K. Nordmann", opening=opening("2025-01-01"))
    merge(api, 1, duplicate)
    assert api.standings() == oracle.standings([("Kari", "Ola", 7)], {"Kari": (1600, 30)})


def test_a_merge_keeps_the_older_records_start_rating(api):
    api.match(*api.players("Kari", "Ola"), length=9)
    (newer,) = api.players("K. Nordmann", own_start_rating=1000)
    merge(api, newer, 1)
    assert api.standings() == {"K. Nordmann": (1522.5, 1), "Ola": (1477.5, 1)}


def test_two_who_have_met_are_merged_only_once_the_match_is_voided_and_it_then_stays_so(api):
    api.match(*api.players("A", "B"))
    assert merge(api, 1, 2, 409)["code"] == "played_each_other"
    api.delete("/matches/1")
    merge(api, 1, 2)
    assert api.post("/matches/1/restore", 422, reason="Again")["code"] == "same_player"


def test_two_with_different_opening_balances_on_one_day_are_not_merged(api):
    (one,) = api.players("C", opening=opening("2025-04-01", 1600))
    (other,) = api.players("D", opening=opening("2025-04-01", 1700))
    assert merge(api, one, other, 409)["code"] == "opening_conflict"


@pytest.fixture
def well_known(api):
    """Kari Nordmann's name stands wherever a name can."""
    results = "date,winner,loser,length,event\n2025-03-01,Kari Nordmann,Bjørn Ås,7,Kari Nordmanns cup\n"
    api.expect(201, "POST", "/imports", params={"create_players": True}, files={"file": ("kari_nordmann.csv", results)})
    api.patch("/players/1", aliases=["Nordlyset"], member_number="90210", reason="Asked by NORDMANN, Kari")
    merge(api, 1, api.post("/players", name="Kari Nordman")["id"])
    api.patch("/players/1", name="Kari Nordmann Sæther")
    marked = SHORT_MATCH.replace("52: 13/8 13/11", "52: Illegal play (3;0;1;0;0;Kari Nordmann;Bjørn Ås;0;2;)")
    api.upload("/transcripts", marked.replace("Kari Nordmann", "nordic_star").encode("utf-16"), left=1, rematch=True)
    api.patch("/matches/1", round="Kari Nordmann's round", reason="Kari Nordmann rang")
    api.post("/editions", title="One", as_of="2025-06-30", official=False)
    return api


def test_anonymising_removes_the_name_everywhere_and_moves_no_rating(well_known):
    api = well_known
    before = api.standings("player_id")
    assert api.post("/players/1/anonymise", 200, reason="Kari Nordmann asked")["name"] == "Anonym 1"
    stored = everything_stored(api).lower()
    if file := api.archive.database.file:
        stored += "".join(path.read_bytes().decode("latin-1") for path in file.path.parent.glob("*.db*")).lower()
    assert [word for word in ("kari", "nordm", "nordic", "nordlyset", "sæther", "'90210'") if word in stored] == []
    assert "bjørn ås" in stored
    assert api.standings("player_id") == before
    assert api.everything("/editions/1/ranking")[0]["name"] == "Anonym 1"
    report = api.upload("/transcripts/check", api.download("/matches/2/transcript").content, 200)
    assert report["players"] == ["Anonym 1", "Bjørn Ås"]
    assert report["score"] == [3, 1]
    assert len(report["findings"]) == 1
    assert api.patch("/players/1", 409, name="Kari")["code"] == "anonymised"


def test_anonymising_drops_an_upload_that_awaits_confirmation(lite):
    lite.players("Kari", "Ola")
    admin = Visitor(lite).as_user(lite)
    preview = admin.post("/import", pasted="date,winner,loser,length\n2025-03-01,Kari,Ola,7").url.path
    lite.post("/players/1/anonymise", 200, reason="Asked")
    assert "That upload has been used already, or has expired" in admin.get(preview).text


def test_anonymising_spares_a_namesake(lite):
    lite.load("name,member number\nOla Li,1\nOla Li,2\nOla Li Hansen,3\n")
    lite.post("/players/1/anonymise", 200, reason="Asked")
    assert [player["name"] for player in lite.everything("/players")] == ["Anonym 1", "Ola Li", "Ola Li Hansen"]
    assert lite.get("/imports/1")["new_players"][2] == "Ola Li Hansen"


def test_anonymising_spares_what_only_looks_like_an_alias(lite):
    lite.load("date,winner,loser,length,event,round\n2025-09-05,Anne,Brit,7,Oslo Open,R1\n")
    lite.patch("/matches/1", length=5)
    before = lite.get("/matches/1"), lite.everything("/matches/1/changes")
    (cato,) = lite.players("Cato", aliases=["09", "R", "Open"])
    lite.post(f"/players/{cato}/anonymise", 200, reason="Asked")
    assert (lite.get("/matches/1"), lite.everything("/matches/1/changes")) == before
