"""The demo's drawn events, as someone who tries the service finds them."""

from datetime import timedelta

from app.services.core.actors import OPERATOR
from app.services.operations import demo
from tests.support.clock import TODAY
from tests.support.site import Visitor, text_of


def fill(api):
    """Fill an archive with the demo, and return today's evening and last week's cup."""
    with api.archive.writing(OPERATOR) as tx:
        demo.fill(tx)
    return api.get("/events", until=str(TODAY))["items"][:2]


def pairings_in(api, event, **query):
    return api.get(f"/events/{event['id']}/pairings", **query)["items"]


def test_the_demo_has_an_evening_under_way_and_a_cup_to_copy_and_is_the_same_each_time(api, another):
    evening, cup = fill(api)
    assert (evening["starts_on"], cup["starts_on"]) == (str(TODAY), str(TODAY - timedelta(7)))

    front = text_of(Visitor(api).get("/"))
    assert "Demo Lyncup 22 January 2027 · 18:30 · Demo Kafé, Oslo" in front

    results = api.get(f"/events/{evening['id']}/results")
    assert ([each["entrants"] for each in results["classes"]], results["findings"]) == ([11], [])
    assert [pairing["round"] for pairing in pairings_in(api, evening, open=False)] == ["1"] * 5 + ["2"] * 5
    to_play = pairings_in(api, evening, open=True)
    assert {pairing["round"] for pairing in to_play} == {"3"}
    (player,) = [user for user in api.everything("/users") if user["name"] == "player"]
    assert player["player_id"] in [each["id"] for pairing in to_play for each in pairing["players"]]

    results = api.get(f"/events/{cup['id']}/results")
    stages = [(stage["kind"], stage["finished"]) for stage in results["classes"][0]["stages"]]
    assert (stages, results["findings"]) == ([("main", True), ("consolation", True)], [])
    copy = api.user("secretary", cup["club_id"]).post(f"/events/{cup['id']}/copy")
    assert (copy["name"], copy["starts_on"]) == (cup["name"], str(TODAY))

    (league,) = api.get("/events", q="Lagserie")["items"]
    played = [len(each["match_ids"]) for each in api.everything(f"/events/{league['id']}/fixtures")]
    assert (played, api.get(f"/events/{league['id']}/results")["findings"]) == ([3] * 7 + [2] + [0] * 4, [])

    with another("sqlite") as other:
        assert [pairings_in(other, event) for event in fill(other)] == [
            pairings_in(api, evening),
            pairings_in(api, cup),
        ]


def test_the_demo_has_a_norgescup_that_says_its_points_are_invented(lite):
    fill(lite)
    cups = [series for series in lite.everything("/series") if series["name"].startswith("Norgescup")]
    assert sorted(cup["class"] for cup in cups) == ["Mellomklasse", "Mesterklasse"]
    for cup in cups:
        assert "oppdiktede poeng" in cup["name"]
        assert {row["qualifies"] for row in lite.everything(f"/series/{cup['id']}/table")} == {True, False}
    rounds = lite.everything("/events", q="Norgescup")
    assert [lite.get(f"/events/{event['id']}/results")["findings"] for event in rounds] == [[], [], []]
