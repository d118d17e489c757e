"""A mirror that follows `/changes` stays equal to the archive."""

from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from app.services.core import archive
from app.services.lists import changes
from app.services.operations import upkeep
from tests.support import clock
from tests.support.client import Api
from tests.support.evenings import SEEDED, Night, names_in
from tests.support.match_files import SHORT_MATCH
from tests.support.mirror import Mirror

RULE = {"attendance": 1, "win": 2, "places": {"1": 6, "2": 4}, "master_points": True}
YEAR = {"since": "2025-01-01", "until": "2025-12-31", "rule": RULE}
HEAD = "date,winner,loser,length,event,round\n"


@pytest.fixture
def set_clock(monkeypatch):
    """Sets the time of every transaction, in UTC. It begins at noon on 1 March 2025."""

    class Clock(datetime):
        @classmethod
        def now(cls, _=None):
            return cls.moment

    def set_to(text):
        Clock.moment = datetime.fromisoformat(text).replace(tzinfo=UTC)

    set_to("2025-03-01 11:00")
    monkeypatch.setattr(archive, "datetime", Clock)
    return set_to


def follow_every_change(monkeypatch, api):
    """Return a mirror that follows each change that the test makes, and must then be equal to the archive."""
    mirror = Mirror()
    expect = Api.expect

    def and_then_follow(client, status, method, path, **options):
        answer = expect(client, status, method, path, **options)
        if method != "GET":
            mirror.follow(api)
            assert mirror.differences(api) == [], (method, path, options)
        return answer

    monkeypatch.setattr(Api, "expect", and_then_follow)
    return mirror


def put(api, path, **body):
    """Send a PUT that must succeed, and return its JSON."""
    return api.expect(200, "PUT", path, json=body)


def change_everything(api):
    """Make every kind of public change at least once."""
    for name in ("Oslo", "Bergen"):
        api.post("/clubs", name=name)
    api.players("Kari Nordmann", "Bjørn Ås", "Cato", "Dina", club_id=1)
    api.players("Even", "Frida", "Gro", club_id=2)
    for name, day in (("Cup", "2025-03-01"), ("NM", "2025-04-01"), ("Twin", "2025-03-01"), ("Spare", "2025-05-01")):
        api.post("/events", name=name, starts_on=day, club_id=2 if name == "Twin" else 1)
    for about in ({"name": "Oslo", "club_id": 1}, {"name": "All"}, {"name": "Frozen"}, {"name": "Spare"}):
        api.post("/series", **YEAR, **about)
    put(api, "/events/2/entrants", players=[1, 2, 3, 6])
    api.match(1, 2, event_id=1, round="semifinale")
    api.match(3, 4, event_id=1, round="semifinale")
    api.match(1, 3, event_id=1, round="finale")
    api.match(5, 1, "2025-02-01")
    api.match(5, 6, event_id=3, rated=False)
    api.post(
        "/matches/batch", matches=[{"played_on": "2025-04-01", "winner": 2, "loser": 3, "length": 5, "event_id": 2}]
    )
    api.upload("/transcripts", SHORT_MATCH, played_on="2025-04-01", event_id=2)
    api.patch("/matches/3", winner=3, loser=1)
    api.patch("/matches/2", event_id=3)
    api.patch("/matches/6", event_id=None)
    api.delete("/matches/1")
    api.post("/matches/1/restore", 200, reason="It was played")
    api.post("/events/2/byes", 200, player=7, round="1")
    put(api, "/events/3/placings", placings=[{"place": 1, "player": 2, "prize": "Pokal"}])
    put(api, "/events/1/stages", stages=[{"form": "knockout"}])
    put(api, "/events/1/title", title="Mester")
    api.post("/series/3/points", player=5, points=3, date="2025-03-01", reason="Host")
    api.post("/series/3/close?accept=unfinished_event", 200)
    api.post("/editions", title="One", as_of="2025-03-31", official=False)
    for player, name in ((2, "Bjørn Berg"), (6, "Frida Li"), (7, "Gro Moe")):
        api.patch(f"/players/{player}", name=name)
    api.patch("/players/3", guest=True)
    api.patch("/players/5", club_id=1)
    api.players("Veteran", opening={"rating": 1710, "matches": 200, "date": "2025-01-01"})
    api.post("/players/2/checkpoints", date="2025-03-15", rating=1800, matches=50, reason="As printed")
    api.delete("/players/2/checkpoints/2")
    api.post("/regulations", since="2025-03-10", min_matches=1, reason="The board")
    api.patch("/regulations/1", start_rating=1400)
    api.expect(200, "PATCH", "/clubs/1", json={"name": "Oslo BK"})
    api.post("/clubs/1/merge", 200, duplicate_id=2, reason="One club")
    api.patch("/events/2", name="Norgesmesterskapet", starts_on="2025-02-15")
    api.load(HEAD + "2025-03-01,Dina,Hege,5,Cup,\n2025-06-01,Hege,Even,5,Summer,finale\n", accept="long_ago")
    api.post("/events/1/merge", 200, duplicate_id=3, reason="One event")
    api.post("/players/4/merge", 200, duplicate_id=7, reason="One player")
    api.delete("/imports/1")
    api.post("/players/1/anonymise", 200, reason="Asked for it")
    api.post("/series/3/reopen", 200, reason="Too early")
    for path in ("/events/4", "/series/4", "/editions/1", "/regulations/2"):
        api.delete(path)


def test_a_mirror_is_equal_to_the_archive_after_each_kind_of_change(api, monkeypatch):
    mirror = follow_every_change(monkeypatch, api)
    change_everything(api)
    assert mirror.parts["events", 1, "results"]["classes"][0]["title"] == "Mester"


def test_a_mirror_has_the_pairings_after_each_change_to_a_draw(lite, monkeypatch):
    mirror = follow_every_change(monkeypatch, lite)
    today = str(clock.TODAY)
    lite.post("/series", name="Year", since=today, until=today, rule=RULE)
    night = Night(lite, 5, SEEDED)
    early = lite.match("Ada", "Bo", today, 5)["id"]
    night.draw()
    lite.delete(f"{night.path}/draw")
    night.draw()
    lite.post(f"{night.path}/swaps", 200, players=["Cato", "Dina"])
    night.declare(SEEDED | {"length": 5})
    night.withdraw("Eir")
    night.withdraw("Eir", withdrawn=False)
    tapped = night.win("Eir")["id"]
    lite.patch(f"/matches/{tapped}", winner="Cato", loser="Eir")
    lite.delete(f"/matches/{tapped}")
    lite.post(f"/matches/{tapped}/restore", 200, reason="It was played")
    sheet = f"date,winner,loser,length\n{today},Dina,Bo,5\n"
    lite.delete(f"/imports/{lite.load(sheet)['id']}")
    lite.match("Bo", "Dina", today, 5)
    lite.match("Ada", "Cato", today, 5)
    final = f"/pairings/{night.pairing_of('Ada', 'Bo')['id']}/result"
    put(lite, f"{final}?same_as={early}", winner="Ada")
    lite.patch(f"/matches/{tapped}", length=9)
    lite.patch(f"/players/{night.ids['Dina']}", name="Dina Rud")
    lite.post(f"/players/{lite.players('Bosse')[0]}/merge", 200, duplicate_id=night.ids["Bo"], reason="One player")
    lite.post(f"/players/{night.ids['Eir']}/anonymise", 200, reason="Asked for it")
    twin = lite.post("/events", name="Twin", starts_on=today)["id"]
    lite.post(f"/events/{twin}/merge", 200, duplicate_id=night.id, reason="One event")
    assert [names_in(each) for each in mirror.parts["events", twin, "pairings"] if each["match_id"]] == [
        ("Anonym 5", "Cato"),
        ("Ada", "Cato"),
        ("Bosse", "Dina Rud"),
        ("Ada", "Bosse"),
    ]


@pytest.mark.parametrize("changes_seen", [0, 1, 20, 35])
def test_a_mirror_that_has_been_away_catches_up(lite, monkeypatch, changes_seen):
    mirror = Mirror()
    expect = Api.expect

    def and_follow_at_first(client, status, method, path, **options):
        answer = expect(client, status, method, path, **options)
        if method != "GET" and mirror.last_seen < changes_seen:
            mirror.follow(lite)
        return answer

    monkeypatch.setattr(Api, "expect", and_follow_at_first)
    change_everything(lite)
    assert mirror.differences(lite) != []
    mirror.follow(lite)
    assert mirror.differences(lite) == []


def test_the_first_change_leads_to_the_first_regulation(lite):
    lite.players("Anne", "Brit")
    assert ["/api/v1/regulations" in each["routes"] for each in lite.everything("/changes")] == [True, False]


def test_a_match_names_only_what_it_can_change(lite):
    lite.players("Anne", "Brit")
    for name, day in (("Before", "2025-02-01"), ("Cup", "2025-03-01"), ("After", "2025-04-01")):
        event_id = lite.post("/events", name=name, starts_on=day)["id"]
        put(lite, f"/events/{event_id}/entrants", players=[1, 2])
    for name in ("Closed", "Open"):
        lite.post("/series", name=name, **YEAR)
    lite.post("/series/1/close?accept=unfinished_event", 200)
    lite.match(1, 2, event_id=2)
    assert {each.removeprefix("/api/v1") for each in lite.everything("/changes")[-1]["routes"]} == {
        *("/matches/1", "/matches?since=2025-03-01", "/players", "/series/2/table"),
        *("/events/2/results", "/events/2/entrants", "/events/3/entrants"),
    }


def test_a_page_with_very_many_routes_ends_early_and_leads_on(lite, monkeypatch):
    lite.players("Anne", "Brit", "Cato")
    monkeypatch.setattr(changes, "_MOST_ROUTES", 1)
    assert len(lite.get("/changes")["items"]) == 1
    assert [each["subject_id"] for each in lite.everything("/changes")] == [1, 2, 3]


@pytest.mark.parametrize("later", ["2025-03-01 23:00", "2025-03-09 12:00"], ids=["at midnight", "after a week's stop"])
def test_a_mirror_learns_what_changes_at_midnight_in_oslo(set_clock, api, later):
    api.players("Anne", "Brit", "Cato", "Newcomer")
    api.post("/events", name="Cup", starts_on="2025-03-01")
    api.post("/events", name="NM", starts_on="2025-04-01")
    put(api, "/events/1/stages", stages=[{"form": "table"}])
    put(api, "/events/2/entrants", players=[1, 2, 3, 4])
    api.match(1, 2, event_id=1)
    api.match(1, 3, event_id=1)
    api.post("/series", name="Year", **YEAR)
    api.post("/regulations", since="2025-03-02", start_rating=1400, min_matches=2, reason="The board")
    mirror = Mirror()
    mirror.follow(api)
    set_clock("2025-03-01 22:59")
    upkeep.run_once(api.archive)
    assert api.everything("/changes", after=mirror.last_seen) == []

    set_clock(later)
    outdated = {part for part, _, _ in mirror.differences(api)}
    assert outdated == {("players", 4), ("events", 1, "results"), ("events", 2, "entrants"), ("series", 1, "table")}
    for _ in range(2):
        upkeep.run_once(api.archive)
    assert [each["action"] for each in api.everything("/changes", after=mirror.last_seen)] == ["new_day"]
    mirror.follow(api)
    assert mirror.differences(api) == []


def test_a_day_that_was_noted_under_a_wrong_clock_does_not_stop_the_later_ones(lite):
    lite.players("Anne")
    for days in (400, 1, 1, 2):
        with time_machine.travel(clock.START + timedelta(days)):
            upkeep.note_new_day(lite.archive)
    assert [each["action"] for each in lite.everything("/audit")].count("new_day") == 3
