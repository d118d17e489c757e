"""The places of an event that is over are looked up, and follow every change."""

from datetime import date, timedelta

import pytest

from app.db import tables
from app.services.core.actors import OPERATOR
from app.services.operations import upkeep, verification
from app.services.tournaments import draws
from tests.support.site import Visitor, text_of

CUP = """date,event,round,winner,loser,length
2025-03-01,Cup,Semi-final,Anne Li,Brit Moe,7
2025-03-01,Cup,Semi-final,Cato Vik,Dina Rud,7
2025-03-01,Cup,Final,Anne Li,Cato Vik,7
"""


@pytest.fixture
def cup(api):
    """A cup that Anne Li has won, and a series that gives points for its places."""
    api.load(CUP)
    api.post("/series", name="Year", since="2025-01-01", until="2025-12-31", rule={"places": {1: 6, 2: 4, 3: 1}})
    return api


def points(api):
    """Return the series' points by name."""
    return {row["name"]: row["points"] for row in api.get("/series/1/table")["items"]}


def test_the_players_page_the_feed_the_frames_and_the_series_work_out_no_draw(cup, monkeypatch):
    monkeypatch.setattr(draws, "read_classes", lambda *_, **__: pytest.fail("A draw was worked out."))
    assert "Titles: Cup" in text_of(Visitor(cup).get("/players/1")).replace(" :", ":")
    assert "Won by Anne Li." in cup.http.get("/feed.atom?lang=en").text
    assert "Cato Vik" in cup.http.get("/embed/events/1").text
    assert "Cato Vik" in cup.http.get("/embed/series/1").text
    assert points(cup) == {"Anne Li": 6, "Cato Vik": 4, "Brit Moe": 1, "Dina Rud": 1}


def merge_events(api):
    api.load("date,event,round,winner,loser,length\n2025-03-01,Other,Bronze match,Dina Rud,Brit Moe,7\n")
    api.post("/events/1/merge", 200, duplicate_id=2, reason="One event")


def merge_players(api):
    (anna,) = api.players("Anna Lie")
    api.post(f"/players/{anna}/merge", 200, duplicate_id=1, reason="One person")


CHANGES = {
    "correct": (lambda api: api.patch("/matches/3", winner=3, loser=1), {"Cato Vik": 6, "Anne Li": 4}),
    "void": (lambda api: api.delete("/matches/3"), {"Anne Li": None}),
    "move out": (lambda api: api.patch("/matches/3", event_id=None), {"Anne Li": None}),
    "post": (lambda api: api.match(4, 2, event_id=1, round="Bronze match"), {"Dina Rud": 1, "Brit Moe": None}),
    "enter places": (
        lambda api: api.expect(200, "PUT", "/events/1/placings", json={"placings": [{"place": 1, "player": 4}]}),
        {"Dina Rud": 6, "Anne Li": 4},
    ),
    "undo": (lambda api: api.delete("/imports/1"), {"Anne Li": None}),
    "merge events": (merge_events, {"Dina Rud": 1, "Brit Moe": None}),
    "merge players": (merge_players, {"Anna Lie": 6, "Anne Li": None}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_reaches_the_series_at_once_and_when_the_places_are_stored_again(cup, change):
    make, expected = CHANGES[change]
    make(cup)
    for _ in range(2):
        assert {name: points(cup).get(name) for name in expected} == expected
        upkeep.store_missing_places(cup.archive)
        cup.archive.values.clear()
    with cup.archive.reading() as tx:
        assert verification.verify(tx).differences == []


def test_verify_sees_a_wrong_place_and_repair_mends_it(cup):
    with cup.archive.writing(OPERATOR) as tx:
        tx.db.execute(tables.appearances.update().values(place=1))
        assert [each.code for each in verification.verify(tx).differences] == ["wrong_place"]
        verification.repair(tx)
        assert verification.verify(tx).differences == []


@pytest.fixture
def long_season(lite):
    """A series of 70 cups, in each of which Anne beats Brit in the final."""
    days = [date(2025, 1, 1) + timedelta(days=number) for number in range(70)]
    finals = [f"{day},Cup {day},Final,Anne,Brit,7\n" for day in days]
    lite.load("date,event,round,winner,loser,length\n" + "".join(finals))
    lite.post("/series", name="Year", since="2025-01-01", until="2025-12-31", rule={"win": 1})
    return lite


def test_a_long_season_shows_sixty_events_at_a_time(long_season):
    visitor = Visitor(long_season)

    def event_columns(page):
        on_screen, _, _ = visitor.get(page).text.partition('class="paper"')
        return on_screen.count('scope="col"')

    assert event_columns("/series/1") == 60
    assert event_columns("/series/1?later_events=60") == 10
    assert "later_events=60" in visitor.get("/series/1").text


def test_a_players_page_shows_25_places_at_a_time(long_season):
    visitor = Visitor(long_season)
    assert visitor.get("/players/2?offset=0").text.count("<small>of 2</small>") == 25
    assert visitor.get("/players/2?offset=50").text.count("<small>of 2</small>") == 20


def test_a_sheet_of_places_finds_its_players_as_an_import_does(cup):
    cup.players("Egil Moen", member_number="0042")
    cup.upload("/events/1/placings/sheet", "place,name,member number\n1,Egil Moen,42\n", 200)
    assert points(cup) == {"Egil Moen": 6, "Anne Li": 4, "Cato Vik": 1}


def test_names_that_are_joined_count_towards_the_limit_of_places(lite):
    lite.load(CUP)
    sheet = "place,name\n" + "".join(f"{place},Anne {place}/Brit {place}/Cato {place}\n" for place in range(1, 700))
    assert lite.upload("/events/1/placings/sheet", sheet, 413, create_players=True)["code"] == "too_many_rows"
