"""Season tables, against sums that are worked out here from the rules in words."""

import io
from datetime import date, timedelta

import pytest
from pypdf import PdfReader

from tests.support.client import codes
from tests.support.inspecting import all_rows, everything_stored
from tests.support.site import Visitor, text_of

YEAR = {"name": "Serien 2025", "since": "2025-01-01", "until": "2025-12-31"}
OSLO = {"places": {"1": 6, "2": 4, "3": 2}, "consolation_places": {"1": 3, "2": 1}}
PLAYING = {"attendance": 1, "win": 2}


def add_series(api, rule, status=201, **more):
    """Post a series for 2025 with this rule, and return the answer."""
    return api.post("/series", status, **YEAR | {"rule": rule} | more)


def table(api, series_id=1, **query):
    """Return a series' table, as each row's rank, name and rounded points."""
    rows = api.everything(f"/series/{series_id}/table", **query)
    return [(row["rank"], row["name"], round(row["points"], 3)) for row in rows]


@pytest.fixture
def played(api, shared):
    """The tournaments of the shared sample are imported."""
    api.load((shared / "tournaments.csv").read_bytes())
    return api


def test_the_oslo_league_pays_for_places_in_the_main_draw_and_the_consolation(played):
    """Tuva has 6 + 2. Bo has 2, and 3 for the consolation. Ada has 2, and 1 for its final."""
    add_series(played, OSLO)
    assert table(played) == [
        (1, "Tuva Lien", 8),
        (2, "Max Vest", 6),
        (2, "Per Vik", 6),
        (4, "Bo Dal", 5),
        (5, "Liv Skog", 4),
        (5, "Sam Øst", 4),
        (5, "Siv Rud", 4),
        (8, "Ada Nes", 3),
        (9, "Eir Haug", 2),
    ]


def test_a_table_as_of_a_day_has_the_results_up_to_that_day(played):
    add_series(played, OSLO)
    assert table(played, as_of="2025-05-09") != table(played, as_of="2025-05-10")
    assert table(played, as_of="2025-05-10") == table(played, as_of="2025-06-07")


def test_the_pdf_prints_a_shared_rank_once(played):
    add_series(played, OSLO)
    file = played.download("/series/1/table", format="pdf").content
    pdf = PdfReader(io.BytesIO(file)).pages[0].extract_text()
    assert "2 Max Vest 6 1\nPer Vik 6 2\n4 Bo Dal 5 2" in pdf


def test_a_series_can_count_one_class_and_only_the_best_event(played):
    add_series(played, OSLO)
    played.patch("/series/1", rule=OSLO | {"best": 1}, **{"class": "mester"})
    assert table(played)[:3] == [(1, "Per Vik", 6), (2, "Liv Skog", 4), (3, "Bo Dal", 3)]


def test_master_points_grow_with_the_entrants_and_pass_over_guests(played):
    """8 entrants pay 4 and 2, and 10 pay √20 and half of it. Havcup pays √10 for its 5 known, and far more for 65."""
    add_series(played, {"master_points": True})
    assert table(played) == [
        (1, "Per Vik", 4.472),
        (2, "Tuva Lien", 4),
        (3, "Max Vest", 3.162),
        (4, "Liv Skog", 2.236),
        (5, "Siv Rud", 2),
    ]
    played.expect(200, "PUT", "/events/3/placings", json={"entrants": 65, "placings": []})
    max_id = played.get("/players", q="Max")["items"][0]["id"]
    played.patch(f"/players/{max_id}", guest=True, country="dk")
    assert table(played)[:2] == [(1, "Sam Øst", 5.701), (2, "Tuva Lien", 5.267)]
    assert "\r\n2;1;Tuva Lien;5,27;3\r\n" in played.download("/series/1/table", format="csv", lang="nb").text
    assert "Master points among 65 entrants: 1.27" in text_of(Visitor(played).get("/series/1/players/1"))


@pytest.fixture
def club(api):
    """A and B are members. The event on the 8th is the club's, and that on the 9th is not."""
    api.load("name,club\nA,Oslo\nB,Oslo\nC,Bergen\n")
    for host, day in ((1, "2025-03-08"), (2, "2025-03-09")):
        api.match("C", "A", day, event_id=api.post("/events", name=f"Cup {host}", starts_on=day, club_id=host)["id"])
    api.match("A", "C", "2025-03-01")
    api.match("A", "B", "2025-03-01", outcome="walkover")
    api.match("B", "A", "2025-03-15", rated=False)
    api.match("B", "A", "2026-01-01")
    add_series(api, PLAYING, club_id=1)
    return api


def test_a_clubs_series_has_its_events_and_its_members_other_evenings(club):
    assert table(club) == [(1, "A", 5 + 1 + 1), (2, "B", 3), (2, "C", 3)]
    assert [row["events"] for row in club.everything("/series/1/table")] == [3, 1, 1]
    club.patch("/players/1", club_id=2, club_since="2025-03-15")
    club.patch("/matches/1", winner="A", loser="C")
    assert table(club) == [(1, "A", 5 + 3), (2, "B", 3), (3, "C", 1)]
    club.patch("/series/1", rule=PLAYING | {"best": 1, "places": {"1": 1}})
    scores = club.get("/series/1/table")["items"][0]["scores"]
    assert [(score["kind"], score["points"], score["counts"]) for score in scores] == [
        ("evening", 5, True),
        ("event", 4, False),
    ]
    assert "Taking part: 1 · 1 win: 2 · Place 1: 1 does not count (4)" in text_of(
        Visitor(club).get("/series/1/players/1")
    )
    assert [(each["series"], each["rank"]) for each in club.everything("/players/3/series")] == [("Serien 2025", 3)]
    assert "Serien 2025" in Visitor(club).get("/clubs/1").text
    assert "Serien 2025" in Visitor(club).get("/players/1").text
    assert "Serien 2025" not in Visitor(club).get("/clubs/2").text


def test_a_series_that_names_its_events_counts_those_alone(club):
    club.patch("/series/1", event_ids=[2], rule=PLAYING)
    assert table(club) == [(1, "C", 3), (2, "A", 1)]


def test_an_unfinished_event_gives_only_what_is_certain(lite):
    lite.players(*"ABCD")
    day = date.today() - timedelta(2)
    lite.post("/events", name="Cup", starts_on=str(day), ends_on=str(day + timedelta(9)))
    add_series(lite, OSLO | {"master_points": True}, event_ids=[1])
    lite.match("C", "D", day, event_id=1, stage="Oppsamling")
    lite.match("A", "C", day, event_id=1, round="SF")
    assert table(lite) == [(1, "C", 2)]
    assert codes(lite.post("/series/1/close", 409)["questions"]) == ["unfinished_event"]
    assert lite.post("/series/1/close?accept=unfinished_event", 200)["closed"]


def test_points_by_hand_always_count_and_can_be_taken_back(club):
    club.patch("/series/1", rule=PLAYING | {"best": 1})
    given = club.post("/series/1/points", player="B", points=2.004, date="2025-04-01", reason="Host")
    assert table(club)[:2] == [(1, "A", 5), (1, "B", 5.004)]
    assert table(club, as_of="2025-03-31")[1] == (2, "B", 3)
    sheet = "Nr.;Navn;Poeng\n1;C;10,500\n2;Ny Spiller;-1E+00\n3;A;\n;Sum;9,5\n"
    about = {"date": "2025-01-01", "reason": "So far", "thousands": False}
    before = all_rows(club.archive)
    assert club.upload("/series/1/points/sheet", sheet, 422, **about)["errors"][0]["row"] == 3
    assert club.upload("/series/1/points/sheet", "navn;poeng\nA;1.2.5\n", 422, **about)["code"] == "invalid_number"
    assert all_rows(club.archive) == before
    last = club.upload("/series/1/points/sheet", sheet, create_players=True, **about)["items"][-1]
    assert club.upload("/series/1/points/sheet", sheet, 409, **about)["code"] == "already_stored"
    assert table(club)[::3] == [(1, "C", 13.5), (4, "Ny Spiller", -1)]
    assert club.delete("/series/1", 409)["code"] == "series_in_use"
    club.expect(200, "DELETE", f"/series/1/points/{last['id']}", params={"reason": "Wrong", "whole_sheet": True})
    assert table(club) == [(1, "A", 5), (1, "B", 5.004), (3, "C", 3)]
    assert club.delete(f"/series/1/points/{given['id']}")["taken_back"]
    log = text_of(Visitor(club).as_user(club).get("/admin/audit?subject=series"))
    assert "Points: Ny Spiller -1; C +10.5" in log
    assert "Only the best event counts." in log
    club.delete("/series/1")


def test_a_closed_table_is_changed_by_anonymising_alone(club):
    club.patch("/players/2", name="Bente Brikke")
    club.post("/series/1/points", player=2, points=1, date="2025-04-01", reason="Bente Brikke baked")
    frozen = club.everything("/series/1/table")
    early = table(club, as_of="2025-03-08")
    secretary = club.user("secretary", 1)
    assert secretary.post("/series/1/close", 200)["closed"]
    club.delete("/matches/3")
    club.patch("/players/1", name="Anne", club_id=2)
    club.post(f"/players/{club.players('Bente B')[0]}/merge", 200, duplicate_id=2, reason="One person")
    club.post("/events/2/merge?accept=same_matches", 200, duplicate_id=1, reason="One event")
    assert club.everything("/series/1/table") == frozen
    assert table(club, as_of="2025-03-08") == early
    assert club.everything("/players/4/series")[0]["rank"] == 2
    for refused in (
        club.patch("/series/1", 409, name="Another"),
        club.post("/series/1/points", 409, player=1, points=1, date="2025-04-01", reason="Late"),
        club.delete("/series/1/points/1", 409),
        club.delete("/series/1", 409),
        club.post("/series/1/close", 409),
    ):
        assert refused["code"] == "series_closed"
    club.post("/players/4/anonymise", 200, reason="Asked for it")
    assert "Bente" not in everything_stored(club)
    assert table(club)[1] == (2, "Anonym 4", 4)
    secretary.post("/series/1/reopen", 403, reason="A slip")
    club.post("/series/1/reopen", 200, reason="A slip")
    assert table(club) == [(1, "Anonym 4", 4)]


def test_a_named_event_is_followed_through_a_merge_and_cannot_be_removed(api):
    for name in ("Cup", "Cupen"):
        api.post("/events", name=name, starts_on="2024-03-01")
    add_series(api, PLAYING, event_ids=[1, 2])
    api.post("/events/1/merge", 200, duplicate_id=2, reason="One event")
    assert api.get("/series/1")["event_ids"] == [1]
    assert api.delete("/events/1", 409)["code"] == "event_in_use"
    api.match(*api.players("A", "B"), "2024-03-01", event_id=1)
    assert table(api) == [(1, "A", 3), (2, "B", 1)]


@pytest.mark.parametrize(
    ("rule", "more", "code"),
    [
        ({"best": 3, "places": {"1": 0}}, {}, "no_points"),
        ({"win": -1}, {}, "out_of_range"),
        ({"places": {"0": 1}}, {}, "out_of_range"),
        ({"places": {"first": 1}}, {}, "invalid_number"),
        (PLAYING, {"until": "2024-12-31"}, "invalid_period"),
        (PLAYING, {"event_ids": [7]}, "unknown_event"),
        (PLAYING, {"club_id": 7}, "unknown_club"),
    ],
)
def test_a_wrong_series_is_refused_and_not_stored(lite, rule, more, code):
    assert add_series(lite, rule, 422, **more)["code"] == code
    assert lite.everything("/series") == []


def test_a_secretary_keeps_only_the_clubs_own(lite):
    own = lite.post("/clubs", name="Oslo")["id"]
    other = lite.post("/clubs", name="Bergen")["id"]
    secretary = lite.user("secretary", own)
    add_series(secretary, PLAYING, club_id=own)
    for club_id in (None, other):
        add_series(secretary, PLAYING, 403, club_id=club_id)
        secretary.patch("/series/1", 403, club_id=club_id)


def test_the_form_copies_a_season_to_the_next_year(lite):
    add_series(lite, OSLO, name="Serien 2025/26")
    admin = Visitor(lite).as_user(lite)
    admin.edit("/series/new?copy_of=1")
    copy = lite.get("/series/2")
    assert copy["name"] == "Serien 2026/27"
    assert copy["until"] == "2026-12-31"
    assert copy["rule"] == lite.get("/series/1")["rule"]


def test_the_form_reads_a_scale_of_places_and_shows_a_wrong_one_again(lite):
    add_series(lite, OSLO)
    admin = Visitor(lite).as_user(lite)
    admin.edit("/series/1/edit", **{"rule.places": "1:6,2:4,5; 3.–4.: 2", "rule.win": "0,5"})
    rule = lite.get("/series/1")["rule"]
    assert rule["places"] == {"1": 6, "2": 4.5, "3": 2, "4": 2}
    assert rule["win"] == 0.5
    assert 'value="6 4 2"' in admin.edit("/series/1/edit", 422, **{"rule.places": "6 4 2"}).text


def test_a_ready_rule_in_the_form_replaces_the_whole_rule(lite):
    add_series(lite, OSLO)
    admin = Visitor(lite).as_user(lite)
    admin.edit("/series/1/edit", ready="master")
    assert lite.get("/series/1")["rule"]["master_points"] is True
    assert lite.get("/series/1")["rule"]["places"] == {}
