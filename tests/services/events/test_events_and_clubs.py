"""Events and clubs: the warning about a lookalike, searching, merging and removing."""

import pytest

from tests.support.client import codes
from tests.support.site import Visitor, text_of

WHY = {"reason": "One and the same"}


def add_event(api, name, first, last=None, **more):
    """Add an event in 2025, with days such as "03-01", and return it."""
    return api.post("/events", name=name, starts_on=f"2025-{first}", ends_on=f"2025-{last or first}", **more)


def test_an_event_like_another_on_the_same_days_gives_a_warning(lite):
    add_event(lite, "Tromsø Open", "03-01", "03-02")
    for name, day, expected in (
        ("Klubbkveld", "03-01", []),
        ("Tromsø Open", "03-03", []),
        ("Tromsoe open 2025", "03-02", ["similar_event"]),
    ):
        assert codes(add_event(lite, name, day)["warnings"]) == expected
    receipt = lite.load("date,winner,loser,length,event\n2025-03-01,A,B,7,Klubkveld\n")
    assert codes(receipt["warnings"]) == ["similar_event"]


def test_events_are_searched_and_filtered(api):
    add_event(api, "Tromsø Open", "03-01", "03-03", club_id=api.post("/clubs", name="Tromsø")["id"])
    add_event(api, "Oslo Open", "04-01")

    def ids(**query):
        return [each["id"] for each in api.everything("/events", **query)]

    assert ids(q="open") == [2, 1]
    assert ids(q="open tromso") == [1]
    assert ids(q="%") == []
    assert ids(club_id=1) == [1]
    assert ids(since="2025-03-03", until="2025-03-31") == [1]
    assert ids(since="2025-03-04") == [2]
    assert ids(limit=1) == [2, 1]
    assert "Tromsø Open" not in text_of(Visitor(api).get("/events?q=oslo"))


def test_a_merged_events_id_and_name_lead_to_the_one_that_stays(api):
    sheet = "date,winner,loser,length,event,round\n2025-03-01,A,C,7,NM,SF\n2025-03-02,A,B,7,Norgesmesterskapet,F\n"
    api.load(sheet)
    api.expect(200, "PUT", "/events/2/placings", json={"class": "Lag", "placings": [{"place": 1, "player": "C"}]})
    ratings = api.standings()
    merged = api.post("/events/1/merge", 200, duplicate_id=2, **WHY)
    assert merged["ends_on"] == "2025-03-02"
    assert api.get("/events/2") == merged
    assert api.everything("/events") == [merged]
    classes = api.get("/events/2/results")["classes"]
    assert [[placing["name"] for placing in event_class["placings"]] for event_class in classes] == [
        ["A", "B", "C"],
        ["C"],
    ]
    assert api.standings() == ratings
    assert Visitor(api).get("/events/2").url.path == "/events/1"
    again = api.load(sheet + "2025-03-02,C,D,7,Norgesmesterskapet,\n", on_overlap="skip")
    assert again["matches"] == 1
    assert again["edited_rows"] == []
    assert api.match("B", "D", event_id=2)["event_id"] == 1
    add_event(api, "NM 2025", "03-01")
    assert api.post("/events/3/merge", 200, duplicate_id=1, **WHY)["id"] == api.get("/events/2")["id"] == 3
    assert len(api.everything("/matches", event_id=2)) == 4
    assert api.post("/events/3/merge", 422, duplicate_id=2, **WHY)["code"] == "same_event"


@pytest.fixture
def two_hosts(lite):
    """Two clubs have an event each, and both have entered places for the same stage."""
    lite.players("A")
    for number in (1, 2):
        add_event(lite, "NM", "03-01", club_id=lite.post("/clubs", name=f"Club {number}")["id"])
        lite.expect(200, "PUT", f"/events/{number}/placings", json={"placings": [{"place": number, "player": "A"}]})
    return lite


def test_a_merge_never_drops_entered_places(two_hosts):
    assert two_hosts.post("/events/1/merge", 409, duplicate_id=2, **WHY)["code"] == "placings_conflict"


def test_a_secretary_cannot_merge_away_another_clubs_event(two_hosts):
    secretary = two_hosts.user("secretary", 1)
    assert secretary.post("/events/1/merge", 403, duplicate_id=2, **WHY)["code"] == "wrong_club"


def test_an_event_with_entered_places_cannot_be_removed(two_hosts):
    assert two_hosts.delete("/events/1", 409)["code"] == "event_in_use"


def test_only_what_nothing_uses_is_removed(api):
    club = api.post("/clubs", name="Oslo")["id"]
    for name in ("Used", "Spare", "Twin"):
        add_event(api, name, "03-01", club_id=club)
    api.match(*api.players("A", "B"), event_id=1)
    api.post("/events/2/merge", 200, duplicate_id=3, **WHY)
    assert api.delete("/events/1", 409)["code"] == "event_in_use"
    assert api.delete("/clubs/1", 409)["code"] == "club_in_use"
    assert api.delete("/events/2")["name"] == "Spare"
    assert [api.send("GET", f"/events/{event_id}").status_code for event_id in (1, 2, 3)] == [200, 404, 404]
    api.patch("/events/1", club_id=None)
    api.delete("/clubs/1")
    assert api.everything("/clubs") == []
    assert add_event(api, "New", "03-01")["id"] == 4


def test_a_merged_club_hands_over_its_members_and_its_reports(api):
    api.load("name,club\nA,Oslo BK\nB,Oslo\n")
    staying = api.user("secretary", 1)
    going = api.user("secretary", 2)
    going.match("A", "B", event_id=add_event(going, "Cup", "03-01", club_id=2)["id"])
    api.post("/editions", title="One", as_of="2025-03-01", official=False)
    assert api.post("/clubs/1/merge", 200, duplicate_id=2, **WHY) == api.get("/clubs/2") == api.everything("/clubs")[0]
    assert going.get("/me")["club_id"] == 1
    assert api.get("/events/1")["club"] == "Oslo BK"
    assert staying.patch("/matches/1", length=5)["length"] == 5
    for path, query in (("/ranking", {"club_id": 2}), ("/players", {"club_id": 2}), ("/clubs/2/table", {})):
        assert len(api.everything(path, **query)) == 2, path
    assert [row["club"] for row in api.everything("/editions/1/ranking")] == ["Oslo BK", "Oslo"]
    assert api.post("/players", name="C", club_id=2)["club_id"] == 1
    assert add_event(api, "Next", "04-01", club_id=2)["club_id"] == 1
    going.load("name,club\nB,Oslo\nD,Oslo\n", on_overlap="skip")
    assert {player["club"] for player in api.everything("/players")} == {"Oslo BK"}
