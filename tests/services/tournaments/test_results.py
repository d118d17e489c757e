"""Results through the API: the shared tournaments, and what reaches them."""

import csv
import io
from collections import defaultdict
from datetime import date

import pytest
from pypdf import PdfReader

from tests.support.client import codes
from tests.support.site import Visitor, text_of


@pytest.fixture
def played(api, shared):
    """An archive with the shared tournaments. `events` has their ids by name."""
    assert api.load((shared / "tournaments.csv").read_bytes())["warnings"] == []
    api.events = {event["name"]: event["id"] for event in api.everything("/events")}
    return api


def placed(rows, key="place"):
    """Return the place and the name in each row."""
    return [(row[key], row["name"]) for row in rows]


def test_the_shared_tournaments_give_their_places(played, shared):
    expected = defaultdict(set)
    with (shared / "tournaments-places.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            expected[row["event"], row["class"] or None, row["stage"]].add((int(row["place"]), row["name"]))
    results = {name: played.get(f"/events/{key}/results") for name, key in played.events.items()}
    stages = {
        (event, event_class["name"], stage["name"]): stage
        for event, found in results.items()
        for event_class in found["classes"]
        for stage in event_class["stages"]
    }
    assert {key: set(placed(stage["placings"])) for key, stage in stages.items()} == expected
    assert [found["findings"] for found in results.values()] == [[], [], []]
    (town,) = results["Bymesterskap"]["classes"]
    assert {stage["name"]: (stage["kind"], stage["form"], stage["finished"]) for stage in town["stages"]} == {
        "Gruppe A": ("group", "table", True),
        "Gruppe B": ("group", "table", True),
        "Sluttspill": ("main", "knockout", True),
    }
    rounds = stages["Vårkastet", "Mester", "Hovedturnering"]["rounds"]
    assert [(each["name"], len(each["match_ids"])) for each in rounds] == [
        ("Forrunde", 2),
        ("Kvartfinale", 4),
        ("Semifinale", 2),
        ("Finale", 1),
    ]
    winner = town["placings"][0]
    assert town["entrants"] == 8
    assert winner["name"] == "Tuva Lien"
    assert winner["wins"] == 2
    assert winner["losses"] == 0


def test_the_report_stands_in_the_order_of_the_places(played):
    (town,) = played.get(f"/events/{played.events['Bymesterskap']}/report")["classes"]
    assert placed(town["players"], "rank") == [
        *((1, "Tuva Lien"), (2, "Siv Rud"), (3, "Ada Nes"), (3, "Bo Dal")),
        *((5, "Eir Haug"), (5, "Geir Moe"), (7, "Kai Tind"), (7, "Per Vik")),
    ]
    (abroad,) = played.get(f"/events/{played.events['Havcup']}/report")["classes"]
    assert [row["rank"] for row in abroad["players"]] == [1, 2, 9, 17, 33]


def test_a_players_places_are_listed_newest_first(played):
    found = played.everything("/players/1/placings")
    fields = ("event", "class", "stage", "kind", "place", "entrants", "title")
    assert [tuple(placing[field] for field in fields) for placing in found] == [
        ("Havcup", "Championship", "Main", "main", 9, 5, False),
        ("Vårkastet", "Mester", "Hovedturnering", "main", 3, 10, False),
        ("Bymesterskap", None, "Sluttspill", "main", 1, 8, True),
        ("Bymesterskap", None, "Gruppe A", "group", 2, 4, False),
    ]
    assert "Titles: Bymesterskap (2025)" in text_of(Visitor(played).get("/players/1"))


def test_the_page_and_the_files_hold_the_draw(played):
    path = f"/events/{played.events['Vårkastet']}"
    page = text_of(Visitor(played).get(path))
    assert "Mester Winner Per Vik Liv Skog Eir Haug , Tuva Lien Oppsamling: Bo Dal" in page
    assert "The way of Per Vik Geir Moe , Tuva Lien (w.o.), Liv Skog (13–11)" in page
    rank = {row["name"]: row["rank"] for row in played.everything("/ranking", as_of="2025-05-09")}["Per Vik"]
    assert f"on the first day Per Vik: {rank} · Liv Skog: not on the list" in page
    assert "Final Per Vik 13 beat Liv Skog 11" in page
    sheet = played.download(f"{path}/results", format="csv", lang="nb").text
    assert "\r\nMester;Oppsamling;1;6;Bo Dal;3;0;;\r\n" in sheet
    pdf = PdfReader(io.BytesIO(played.download(f"{path}/results", format="pdf").content)).pages[0].extract_text()
    for word in ("Quarter-final", "Oppsamling", "w.o.", "10 entrants"):
        assert word in pdf


@pytest.fixture
def cup(api):
    """An archive with the players A to E, and an event with no matches."""
    api.players(*"ABCDE")
    api.post("/events", name="Cup", starts_on="2025-03-01")
    return api


def play(api, text, **facts):
    """Post matches in event 1, and return the codes of the last one's warnings. `A>B:F` is A beating B in round F."""
    for word in text.split():
        pair, _, round_label = word.partition(":")
        winner, loser = pair.split(">")
        saved = api.match(winner, loser, **{"round": round_label or None, "event_id": 1} | facts)
    return codes(saved["warnings"])


def standing(api):
    """Return the first class's names and places, such as `A1 B2 C?`. A question mark is a place that is not certain."""
    placings = api.get("/events/1/results")["classes"][0]["placings"]
    return " ".join(f"{placing['name']}{placing['place'] or '?'}" for placing in placings)


def test_a_correction_a_voiding_and_a_merge_reach_the_places_at_once(cup):
    play(cup, "A>C:SF", outcome="walkover")
    play(cup, "B>D:SF", rated=False)
    assert standing(cup) == "A? B? C3 D3"
    assert "No winner yet" in text_of(Visitor(cup).get("/events/1"))
    report = cup.get("/events/1/report")
    assert report["participants"] == 4
    assert [row["rank"] for row in report["classes"][0]["players"]] == [2, 2, 3, 3]
    play(cup, "E>B:F")
    cup.post("/players/1/merge", 200, duplicate_id=5, reason="One person")
    assert standing(cup) == "A1 B2 C3 D3"
    cup.patch("/matches/3", winner="B", loser="A")
    assert standing(cup) == "B1 A2 C3 D3"
    cup.delete("/matches/3")
    assert standing(cup) == "A? B? C3 D3"


def test_what_cannot_be_right_is_a_warning_and_a_finding(cup):
    assert play(cup, "A>C:SF A>B:F") == []
    assert play(cup, "C>D:F") == ["second_final", "plays_on_after_loss"]
    assert standing(cup) == "A? C? B? D?"
    assert play(cup, "B>D:SF") == []
    assert codes(cup.get("/events/1/results")["findings"]) == ["second_final"]
    assert "Kamp 3 er en finale til, etter kamp 2." in text_of(Visitor(cup, "nb").get("/events/1"))
    assert cup.patch("/matches/3", round="Bronsefinale")["warnings"] == []
    assert cup.get("/events/1/results")["findings"] == []
    assert standing(cup) == "A1 B2 C3 D4"
    receipt = cup.load("date,winner,loser,length,round,event\n2025-03-01,B,E,5,Final,Cup\n")
    assert [each["message"][:33] for each in receipt["warnings"]] == [
        "Cup: Match 5 is a second final, a",
        "Cup: The matches do not show how ",
    ]


def test_a_group_is_not_short_of_matches_while_they_are_being_entered(cup):
    assert play(cup, "A>B B>C", stage="Gruppe A") == []
    assert codes(cup.get("/events/1/results")["findings"]) == ["missing_match"]
    assert play(cup, "B>A:F") == ["missing_match"]
    cup.patch("/events/1", ends_on=str(date.today().replace(year=date.today().year + 1, day=1)))
    cup.delete("/matches/3")
    assert cup.get("/events/1/results")["findings"] == []


def test_the_intermediate_class_is_judged_as_the_first_day_began(api):
    """To 25 points, each win is worth about 10 to a veteran, and each loss costs about 30."""
    openings = {"High": 1660, "Fallen": 1690, "Carried": 1705, "Rising": 1645, "Low": 1400, "Mate": 1650}
    for name, rating in openings.items():
        api.players(name, opening={"rating": rating, "matches": 200, "date": "2025-01-01"})
    api.post("/events", name="NM", starts_on="2025-03-01", ends_on="2025-03-02")
    for winner, loser in [("Fallen", "Mate"), *[("Low", "Fallen"), ("Low", "Carried")] * 4]:
        api.match(winner, loser, "2025-02-01", 25)
    verdicts = {
        name: api.get(f"/players/{player_id}/eligibility")["reason"] for player_id, name in enumerate(openings, start=1)
    }
    assert verdicts["Fallen"] == "has_been_too_high"
    assert verdicts["Carried"] == "has_been_too_high"
    api.expect(200, "PUT", "/events/1/stages", json={"stages": [{"form": "free"}]})
    labels = {"event_id": 1, "class": "Mellomklassen"}
    assert api.match("Rising", "Low", length=25, **labels)["warnings"] == []
    assert api.match("Rising", "Low", "2025-03-02", **labels)["warnings"] == []
    assert codes(api.match("High", "Low", **labels)["warnings"]) == ["not_eligible"]
    api.match("Fallen", "Carried", **labels)
    assert [each["message"].split()[1] for each in api.get("/events/1/results")["findings"]] == [
        "High",
        "Fallen",
        "Carried",
    ]
