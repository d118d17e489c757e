"""The same match twice, and a date that may be mistyped: nothing is stored until someone has answered."""

import re
from datetime import date, timedelta

import pytest

from app.db import tables
from app.db.columns import Tie
from app.web import words
from tests.support import oracle
from tests.support.client import asked, choices
from tests.support.inspecting import everything_stored
from tests.support.site import Visitor, text_of

MATCH = {"played_on": "2025-03-01", "winner": 1, "loser": 2, "length": 7}
FULL = MATCH | {"played_at": "19:30", "winner_score": 7, "loser_score": 3, "round": "Finale"}


def test_a_post_that_is_sent_twice_asks_and_a_rematch_takes_one_parameter(api):
    api.players("Anne", "Brit")
    api.post("/matches", **MATCH)
    before = everything_stored(api)
    problem = api.post("/matches", 409, **MATCH)
    assert problem["code"] == "needs_answer"
    assert problem["questions"] == [
        {
            "code": "already_stored",
            "message": "Match 1 is stored already: Anne beat Brit, to 7, 2025-03-01. Is this the same match?",
            "match_id": 1,
            "choices": [
                {"label": "It is match 1: only fill in what that lacks", "parameter": "same_as", "value": "1"},
                {"label": "It is another match", "parameter": "rematch", "value": "true"},
            ],
        }
    ]
    assert everything_stored(api) == before
    api.post("/matches?rematch=true", **MATCH)
    api.post("/matches?accept=already_stored", **MATCH)
    api.expect(201, "POST", "/matches", json=MATCH, headers={"Idempotency-Key": "new"})
    assert api.standings() == oracle.standings([("Anne", "Brit", 7)] * 4)


def test_a_key_does_not_vouch_for_another_secretarys_match(lite):
    lite.players("Anne", "Brit")
    one, other = lite.user("secretary"), lite.user("secretary")
    one.expect(201, "POST", "/matches", json=FULL, headers={"Idempotency-Key": "a"})
    assert asked(other.expect(409, "POST", "/matches", json=FULL, headers={"Idempotency-Key": "b"})) == [
        "already_stored"
    ]


@pytest.mark.parametrize(
    ("other", "status"),
    [
        ({"played_at": None, "winner_score": None, "loser_score": None, "round": "F"}, 409),
        ({"rated": False}, 409),
        ({"played_at": "20:30"}, 201),
        ({"loser_score": 4}, 201),
        ({"round": "Semifinale"}, 201),
        ({"winner": 2, "loser": 1}, 201),
        ({"played_on": "2025-03-02"}, 201),
    ],
)
def test_a_time_a_label_or_a_score_that_differs_tells_a_rematch_apart(lite, other, status):
    lite.players("Anne", "Brit")
    lite.post("/matches", **FULL)
    lite.post("/matches", status, **FULL | other)


def test_a_voided_match_is_no_obstacle(lite):
    lite.match(*lite.players("Anne", "Brit"))
    lite.delete("/matches/1")
    lite.post("/matches", **MATCH)


@pytest.fixture
def published(api):
    api.players("Anne", "Brit", "Cato", "Dina", "Egil")
    api.match(2, 3, "2025-06-01")
    api.match(4, 5, "2025-06-01")
    api.post("/editions", title="Norpunkt 3", as_of="2025-06-30", official=False)
    return api


def test_a_date_long_before_an_edition_asks_and_says_how_many_ratings_would_move(published):
    last_free = date(2025, 6, 30) - timedelta(180)
    early = MATCH | {"played_on": str(last_free - timedelta(1))}
    (question,) = published.post("/matches", 409, **early)["questions"]
    assert "the ratings of 3 players would move" in question["message"]
    assert choices(question) == ["accept=long_ago"]
    published.post("/matches", **early, rated=False)
    published.post("/matches", **MATCH | {"played_on": str(last_free)})
    published.post("/matches?accept=long_ago", **early | {"length": 5})


def test_it_says_nothing_of_ratings_where_none_would_move(published):
    (question,) = published.patch("/matches/1", 409, played_on="2015-06-01")["questions"]
    assert question["message"] == "2015-06-01 is long before the edition Norpunkt 3. Is the year right?"


def test_so_do_a_correction_of_the_date_and_a_row_but_not_after_the_edition_is_withdrawn(published):
    assert asked(published.patch("/matches/1", 409, played_on="2015-06-01")) == ["long_ago"]
    sheet = "date,winner,loser,length\n2015-06-02,Anne,Brit,7\n2025-07-01,Anne,Dina,7\n"
    assert [(x["code"], x["row"]) for x in published.load(sheet, 409)["questions"]] == [("long_ago", 2)]
    assert asked(published.load(sheet, 200, dry_run=True)) == ["long_ago"]
    published.patch("/matches/1?accept=long_ago", played_on="2015-06-01")
    published.patch("/matches/1", length=9)
    published.delete("/editions/1")
    published.load(sheet)


def test_a_page_asks_everything_at_once(published):
    stored = published.match(1, 2, "2015-03-01")
    admin, form = (
        Visitor(published).as_user(published),
        {"played_on": "2015-03-01", "winner": "Anne", "loser": "Brit", "length": 7},
    )
    page = admin.post("/enter", 409, **form)
    assert "Is the year right? The date is right" in text_of(page)
    assert f"Is this the same match? See the match It is match {stored['id']}: only fill in" in text_of(page)
    half = admin.post("/enter", 409, **form, **{"choice-1": "accept=long_ago"})
    assert 'value="accept=long_ago" checked' in half.text
    admin.post("/enter", **form, **{"choice-1": "accept=long_ago", "choice-2": "rematch=true"})
    assert published.get("/players/1")["matches"] == 2


@pytest.mark.parametrize("day", ["2025-03-01", "2025-03-08"])
@pytest.mark.parametrize(("answer", "standing"), [("copies=void", 3), ("accept=same_matches", 5)])
def test_merging_two_events_that_hold_the_same_matches_asks(api, day, answer, standing):
    api.players("Anne", "Brit", "Cato")
    for event, on, pairs in ((1, "2025-03-01", [(1, 2), (1, 3), (2, 3)]), (2, day, [(1, 2), (1, 3)])):
        api.post("/events", name=f"Cup {event}", starts_on=on)
        for pair in pairs:
            api.match(*pair, on, event_id=event)
    (question,) = api.post("/events/1/merge", 409, duplicate_id=2, reason="One event")["questions"]
    assert question["code"] == "same_matches"
    assert question["message"].startswith("2 matches of the duplicate, Cup 2, may be stored for Cup 1 too")
    api.post(f"/events/1/merge?{answer}", 200, duplicate_id=2, reason="One event")
    assert sum(not each["voided"] for each in api.everything("/matches", event_id=1)) == standing


@pytest.mark.parametrize("stays", [1, 2])
def test_an_empty_event_does_not_take_the_real_one_out_of_its_season(lite, stays):
    lite.post("/events", name="Cup", starts_on="2025-03-01")
    lite.post("/events", name="Cupen", starts_on="2024-03-01")
    lite.match(*lite.players("Anne", "Brit"), event_id=1)
    lite.post("/series", name="2025", since="2025-01-01", until="2025-12-31", rule={"win": 2})
    assert lite.post(f"/events/{stays}/merge", 200, duplicate_id=3 - stays, reason="One")["starts_on"] == "2025-03-01"
    assert [row["points"] for row in lite.everything("/series/1/table")] == [2]


def test_a_merges_preview_shows_each_field_and_season_that_changes(lite):
    lite.players("Anne", "Brit")
    for year in (2025, 2024):
        lite.match(
            1,
            2,
            f"{year}-03-01",
            length=year - 2020,
            event_id=lite.post("/events", name="Cup", starts_on=f"{year}-03-01")["id"],
        )
    lite.post("/series", name="Serien", since="2025-01-01", until="2025-12-31", rule={"win": 2})
    admin = Visitor(lite).as_user(lite)
    assert "First day: 1 March 2025 → 1 March 2024 Serien : The table changes" in text_of(
        admin.get("/events/1/merge?duplicate_id=2")
    )
    lite.players("Anna", guest=True, country="SE", aliases=["A"])
    lite.post("/series/1/points", player=3, points=1, date="2025-03-01", reason="Host")
    shown = text_of(admin.get("/admin/duplicates?player_id=1&duplicate_id=3"))
    assert "Points by hand 1" in shown
    assert "Aliases: – → A Country: – → SE Serien : The table changes" in shown
    assert lite.post("/players/1/merge", 200, duplicate_id=3, reason="One person")["guest"] is False


def test_a_preview_has_a_word_for_every_table_that_a_merge_moves():
    columns = [
        *tables.columns_marked(Tie.OWNED, Tie.FACT),
        *tables.columns_referring_to(tables.events),
        *tables.columns_referring_to(tables.clubs),
    ]
    assert {each.table.name for each in columns} - words.USES.keys() == {"merged_events", "merged_clubs"}


@pytest.mark.parametrize(("answer", "count"), [("copies=void", 2), ("accept=same_matches", 3)])
def test_merging_two_players_who_have_the_same_match_asks(api, answer, count):
    api.players("Anne", "Brit", "Anna Gjest")
    for winner, day in ((1, "2025-03-01"), (3, "2025-03-01"), (3, "2025-03-02")):
        api.match(winner, 2, day)
    assert asked(api.post("/players/1/merge", 409, duplicate_id=3, reason="One person")) == ["same_matches"]
    api.post(f"/players/1/merge?{answer}", 200, duplicate_id=3, reason="One person")
    assert api.standings() == oracle.standings([("Anne", "Brit", 7)] * count)


def test_a_correction_or_a_restoring_that_makes_two_matches_equal_asks(api):
    api.players("Anne", "Brit", "Cato")
    api.match(1, 2), api.match(1, 3)
    change = {"loser": 2, "reason": "Wrong name"}
    assert asked(api.expect(409, "PATCH", "/matches/2", json=change)) == ["already_stored"]
    api.expect(200, "PATCH", "/matches/2?rematch=true", json=change)
    api.expect(200, "PATCH", "/matches/2", json={"round": "1", "reason": "Asked once"})
    api.expect(200, "DELETE", "/matches/1", params={"reason": "Twice"})
    assert asked(api.post("/matches/1/restore", 409, reason="Oops")) == ["already_stored"]
    api.post("/matches/1/restore?rematch=true", 200, reason="Oops")


def test_an_answer_on_a_page_covers_only_the_question_that_was_shown(lite):
    lite.players("Anne", "Brit", "Cato")
    lite.match(1, 2), lite.match(1, 3)
    admin, typed = Visitor(lite).as_user(lite), {"played_on": "2025-03-01", "length": 7, "winner": "Anne"}
    page = admin.post("/enter", 409, **typed, loser="Brit")
    assert "It is the same: store nothing" in text_of(page)
    typed |= {"choice": "rematch=true", "asked": re.search(r'name="asked" value="(.*?)"', page.text)[1]}
    assert "Anne beat Cato" in text_of(admin.post("/enter", 409, **typed, loser="Cato"))
    admin.post("/enter", **typed, loser="Brit")
    assert len(lite.everything("/matches")) == 3


def test_an_events_merge_is_refused_if_its_preview_is_out_of_date(lite):
    for name in ("Cup", "Empty"):
        lite.post("/events", name=name, starts_on="2025-03-01")
    admin = Visitor(lite).as_user(lite)
    version = re.search(r'name="version" value="(\d+)"', admin.get("/events/1/merge?duplicate_id=2").text)[1]
    lite.match(*lite.players("Anne", "Brit"), event_id=2)
    admin.post("/events/1/merge", 412, duplicate_id=2, reason="One", version=version)
    admin.edit("/events/1/merge?duplicate_id=2", reason="One")
    assert len(lite.everything("/events")) == 1


def test_a_merges_preview_says_that_a_member_becomes_a_guest(lite):
    lite.players("Anna", guest=True), lite.players("Anne")
    shown = Visitor(lite).as_user(lite).get("/admin/duplicates?player_id=1&duplicate_id=2")
    assert "so Anne will not be on the official list" in text_of(shown)
