"""Team leagues: the table, what fits no fixture, the places, the schedule, merges, and the files."""

import io
import random
import zipfile
from itertools import permutations

import pytest
from pypdf import PdfReader
from python_calamine import CalamineWorkbook

from app.services import tournaments
from app.services.core.actors import OPERATOR
from tests.support.client import asked, choices, codes
from tests.support.clock import TODAY, YESTERDAY
from tests.support.leagues import League, count_table
from tests.support.match_files import SHORT_MATCH
from tests.support.mirror import Mirror
from tests.support.site import Visitor, text_of

THREE = ("Nord", "Sør", "Vest")
NO_PLACES = {"Nord": {None}, "Sør": {None}}


@pytest.mark.parametrize(("seed", "has_rounds", "size", "points"), [(1, True, 3, 2), (2, False, 3, 2), (3, True, 4, 3)])
def test_the_table_equals_an_independent_count_also_after_corrections_and_merges(api, seed, has_rounds, size, points):
    dice = random.Random(seed)
    league = League(api, (*THREE, "Øst"))
    league.save(matches_per_fixture=size, points_per_fixture=points)
    (twin,) = api.players("Misspelt Twin")
    mirror = Mirror()
    results = {}

    def check():
        in_order = sorted(results.items(), key=lambda item: (item[1][0], item[0]))
        table = league.table()
        assert set(table) == count_table(league.squads, [row for _, row in in_order], size, points)
        assert table == sorted(table, key=lambda row: row[0])

    for day, (one, other) in enumerate(dice.sample(list(permutations(league.squads, 2)), 10), start=1):
        pairs = [(home, away) for home in league.squads[one] for away in league.squads[other]]
        for pair in dice.sample(pairs, dice.choice([1, size - 1, size, size, size, size + 1])):
            winner, loser = (twin if each == 1 and day % 2 else each for each in dice.sample(pair, 2))
            facts = {"outcome": dice.choice(["played"] * 4 + ["walkover"]), "round": str(day) if has_rounds else None}
            results[league.match(winner, loser, day, **facts)["id"]] = (day, winner, loser)
    check()
    mirror.follow(api)

    api.post("/players/1/merge?accept=same_matches", 200, duplicate_id=twin, reason="One person")
    results = {key: (day, *(1 if each == twin else each for each in pair)) for key, (day, *pair) in results.items()}
    check()
    for match_id in dice.sample(sorted(results), 6):
        day, winner, loser = results.pop(match_id)
        if dice.random() < 0.3:
            api.delete(f"/matches/{match_id}")
        else:
            api.patch(f"/matches/{match_id}", winner=loser, loser=winner)
            results[match_id] = (day, loser, winner)
        check()
    stays = api.post("/events", name="Osloserien, vår", starts_on="2025-03-01")["id"]
    league.id = api.post(f"/events/{stays}/merge", 200, duplicate_id=league.id, reason="One league")["id"]
    check()
    mirror.follow(api)
    assert mirror.differences(api) == []


def test_points_rank_first_then_matches_won_and_the_rest_share_the_rank(lite):
    league = League(lite, (*THREE, "Øst"))
    league.fixture("Nord", "Sør", 2)
    league.fixture("Vest", "Øst", 3)
    league.match(4, 10, 2)
    league.match(11, 5, 2)
    league.match(10, 1, 3)
    assert league.table() == [
        (1, "Vest", 1, 2, 3, 0),
        (2, "Nord", 1, 2, 2, 2),
        (3, "Sør", 1, 0, 2, 3),
        (3, "Øst", 1, 0, 2, 4),
    ]
    scorers = [(each["rank"], each["name"], each["wins"]) for each in lite.everything(f"{league.path}/top-scorers")]
    assert (scorers[0], scorers[-1]) == ((1, "Anne Vest", 1), (10, "Bjørn Sør", 0))


@pytest.mark.parametrize(
    ("winner", "loser", "code"), [(1, 2, "same_squad"), (7, 4, "no_squad"), (5, 1, "fixture_is_full")]
)
def test_a_match_that_fits_no_fixture_is_rated_and_is_a_finding_until_it_is_marked(lite, winner, loser, code):
    league = League(lite)
    lite.players("Outsider")
    league.fixture("Nord", "Sør", 2, round="1")
    match = league.match(winner, loser, round="Runde 1")
    assert (codes(match["warnings"]), league.findings()) == ([code], [code])
    assert match["winner"]["change"] > 0
    assert league.table() == [(1, "Nord", 1, 2, 2, 1), (2, "Sør", 1, 0, 1, 2)]
    lite.patch(f"/matches/{match['id']}", casual=True)
    assert league.findings() == []


def test_a_stand_ins_match_counts_once_the_player_is_in_the_squad(lite):
    league = League(lite)
    (stand_in,) = lite.players("Stand In")
    league.match(1, 4)
    league.match(stand_in, 5)
    league.squads["Nord"].append(stand_in)
    league.save()
    assert (league.table()[0], league.findings()) == ((1, "Nord", 1, 2, 2, 0), [])


def test_a_player_who_changes_team_leaves_the_played_matches_with_the_old_one(api):
    league = League(api, THREE)
    league.fixture("Nord", "Sør", 2)
    league.fixture("Nord", "Vest", 2, day=8)
    before = league.table()
    league.squads["Vest"].insert(0, league.squads["Nord"].pop(0))
    (question,) = league.save(409)["questions"]
    assert choices(question) == ["played=stay", "accept=left_the_squad"]
    saved = league.save(answer="played=stay")
    assert saved["teams"][0]["former_players"] == [{"id": 1, "name": "Anne Nord", "last_day": "2025-03-08"}]
    assert (league.table(), league.findings()) == (before, ["no_winner"])

    league.fixture("Vest", "Sør", 3, day=15)
    counted = [(1, "Nord", 2, 4, 4, 2), (2, "Vest", 2, 2, 4, 2), (3, "Sør", 2, 0, 1, 5)]
    assert (league.table(), league.places()) == (counted, {"Nord": {1}, "Vest": {2}, "Sør": {3}})
    best = api.everything(f"{league.path}/top-scorers")[0]
    assert (best["player_id"], best["team"], best["wins"]) == (1, "Vest", 3)

    for squad in ([1, 2, 3], [2, 3]):  # Back to the first team, and then out of the league.
        league.squads |= {"Nord": squad, "Vest": [7, 8, 9]}
        league.save(answer="played=stay")
        assert league.table() == counted
    (twin,) = api.players("Misspelt Twin")
    api.post(f"/players/{twin}/merge", 200, duplicate_id=1, reason="One person")
    assert league.table() == counted


def test_a_last_match_for_the_old_team_stays_with_it_when_it_is_corrected_to_a_later_day(api):
    league = League(api, THREE)
    league.fixture("Nord", "Sør", 2)
    before = league.table()
    league.squads["Vest"].insert(0, league.squads["Nord"].pop(0))
    league.save(answer="played=stay")
    for match_id in (1, 2, 3):
        api.patch(f"/matches/{match_id}", played_on="2025-03-22")
    assert league.table() == before
    league.fixture("Vest", "Sør", 3, day=15)
    assert league.table() == [(1, "Vest", 1, 2, 3, 0), (2, "Nord", 1, 2, 2, 1), (3, "Sør", 2, 0, 1, 5)]


def test_a_player_who_was_in_the_wrong_squad_takes_the_matches_along_also_after_a_wrong_answer(lite):
    league = League(lite, THREE)
    league.match(1, 4)
    wrong, right = dict(league.squads), league.squads | {"Nord": [2, 3], "Vest": [1, 7]}
    for league.squads, answer in ((right, "played=stay"), (wrong, ""), (right, "accept=left_the_squad")):
        league.save(answer=answer)
    assert league.table()[0] == (1, "Vest", 0, 0, 1, 0)


def test_a_team_that_has_played_is_not_removed_unasked(lite):
    league = League(lite, THREE)
    league.fixture("Nord", "Vest", 2)
    del league.squads["Vest"]
    assert asked(league.save(409)) == ["removed_team"]
    league.save(answer="accept=removed_team")
    assert league.table() == [(1, "Nord", 0, 0, 0, 0), (1, "Sør", 0, 0, 0, 0)]


@pytest.mark.parametrize(
    ("label", "differing"),
    [("1", {"played_on": "2025-03-20"}), ("1", {"winner": 4, "loser": 1}), (None, {"winner": 4, "loser": 1})],
)
def test_a_second_account_of_two_players_in_a_fixture_is_asked_about(api, label, differing):
    league = League(api)
    stored = league.match(1, 4, round=label)
    again = {name: stored[name] for name in ("played_on", "length", "event_id", "round")} | {"winner": 1, "loser": 4}
    again |= differing | {"winner_score": 13, "loser_score": 5}
    other = api.user("admin")
    (question,) = other.post("/matches", 409, **again)["questions"]
    assert choices(question) == ["same_as=1", "rematch=true"]
    same = other.send("POST", "/matches?same_as=1", json=again).json()
    assert (same["id"], same["winner"]["id"], same["played_on"]) == (1, 1, "2025-03-01")
    assert same["loser_score"] == (5 if again["winner"] == 1 else None)
    other.post("/matches", **again | {"round": "2", "played_on": "2025-03-25"})


def test_a_stand_in_from_another_squad_is_a_finding(lite):
    league = League(lite, THREE)
    league.match(1, 4, round="1")
    assert codes(league.match(7, 5, round="1")["warnings"]) == ["two_opponents"]


def test_a_fixture_goes_on_another_day_only_within_a_round(lite):
    league = League(lite)
    ids = [league.match(1, 4)["id"], league.match(5, 2)["id"]]
    last = league.match(3, 6, day=8)
    assert (codes(last["warnings"]), league.scores()) == (["split_fixture"], [(None, 1, 1), (None, 1, 0)])
    for match_id in (*ids, last["id"]):
        lite.patch(f"/matches/{match_id}", round="1")
    assert (league.findings(), league.scores()) == ([], [("1", 2, 1)])


def test_matches_without_a_round_find_their_fixture_on_the_schedule(lite):
    league = League(lite, ends_on=TODAY)
    lite.post(f"{league.path}/schedule")
    league.match(1, 4)
    league.match(5, 2)
    league.match(3, 6, day=8, round="1")
    league.match(4, 1, day=15, round="2")
    league.match(5, 2, day=15)
    assert (league.scores(), league.findings(), league.places()) == ([("1", 2, 1), ("2", 2, 0)], [], NO_PLACES)
    league.match(6, 3, day=15)
    assert league.places() == {"Sør": {1}, "Nord": {2}}
    assert codes(league.match(1, 5, day=22, round="3")["warnings"]) == ["not_scheduled"]


def test_an_import_a_transcript_and_a_report_count_as_a_post_does(lite):
    league = League(lite, ends_on=TODAY)
    receipt = lite.load("date,winner,loser,length,event,round\n2025-03-01,Anne Nord,Anne Sør,13,Osloserien,1\n")
    lite.players("Kari Nordmann", "Bjørn Ås")
    told = lite.upload("/transcripts", SHORT_MATCH, event_id=league.id, round="1")
    league.squads["Nord"].append(told["winner"]["id"])
    league.squads["Sør"].append(told["loser"]["id"])
    league.save()
    lite.expect(200, "PATCH", f"/clubs/{lite.post('/clubs', name='Oslo')['id']}", json={"self_reporting": True})
    lite.patch("/players/6", club_id=1)
    report = lite.user("player", player_id=6).submit(6, 3, YESTERDAY, event_id=league.id, round="1")
    lite.post(f"/submissions/{report['id']}/confirm", 200)
    assert league.table()[0] == (1, "Nord", 1, 2, 2, 1)
    lite.delete(f"/imports/{receipt['id']}")
    assert league.table() == [(1, "Nord", 0, 0, 1, 1), (1, "Sør", 0, 0, 1, 1)]


def test_a_squad_gets_its_place_when_all_have_met_and_not_before(api):
    league = League(api, THREE)
    (bench,) = api.players("Never Played")
    league.squads["Nord"].append(bench)
    league.save()
    series = api.post("/series", name="Året", since="2025-01-01", until="2025-12-31", rule={"places": {"1": 6, "2": 4}})
    league.fixture("Nord", "Sør", 2, 1)
    league.fixture("Nord", "Vest", 3, 2)
    assert (league.places(), league.findings()) == (NO_PLACES | {"Vest": {None}}, ["no_winner"])
    assert api.everything(f"/players/{bench}/placings") == []
    assert "Won by" not in api.http.get("/feed.atom?lang=en").text

    league.fixture("Vest", "Sør", 2, 3)
    assert (league.places(), league.findings()) == ({"Nord": {1}, "Vest": {2}, "Sør": {3}}, [])
    assert "Won by Nord (Anne Nord, Bjørn Nord, Cato Nord, Never Played)" in api.http.get("/feed.atom?lang=en").text
    for _ in ("worked out", "stored"):
        (placing,) = api.everything(f"/players/{bench}/placings")
        assert (placing["place"], placing["team"], placing["entrants"]) == (1, "Nord", 3)
        points = {row["player_id"]: row["points"] for row in api.everything(f"/series/{series['id']}/table")}
        assert (points[bench], points[7], points.get(4, 0)) == (6, 4, 0)
        with api.archive.writing(OPERATOR) as tx:
            tournaments.store_places(tx)
            assert list(tournaments.misplaced_events(tx)) == []
    league.squads["Vest"].append(league.squads["Nord"].pop())
    league.save()
    assert api.everything(f"/players/{bench}/placings")[0]["place"] == 2


def test_the_host_can_end_a_league_and_break_a_tie(lite):
    league = League(lite, ends_on=TODAY)
    league.fixture("Nord", "Sør", 2, 1)
    league.fixture("Sør", "Nord", 2, 2)
    assert league.places() == NO_PLACES
    lite.expect(200, "PUT", f"{league.path}/stages", json={"stages": [{"finished": True}]})
    assert league.places() == {"Nord": {1}, "Sør": {1}}
    lite.expect(200, "PUT", f"{league.path}/placings", json={"placings": [{"place": 1, "player": 5}]})
    assert (league.places(), league.findings()) == ({"Sør": {1}, "Nord": {2}}, [])
    assert "Sør: Anne Sør" in text_of(Visitor(lite).get("/"))
    lite.patch("/matches/4", winner=1, loser=4)
    assert league.findings() == ["places_contradicted"]


@pytest.mark.parametrize(
    ("squads", "code"),
    [
        ({"Nord": [1]}, "too_few_teams"),
        ({"Nord": [1], "NORD": [2]}, "team_twice"),
        ({"Nord": [1], "Sør": [2, 1]}, "in_two_squads"),
        ({"Nord": [1], "Sør": []}, "required"),
        ({"Nord": [1], "Sør": ["Nobody Known"]}, "unknown_player"),
    ],
)
def test_faulty_teams_are_refused(lite, squads, code):
    league = League(lite)
    league.squads = squads
    assert codes(league.save(422)["errors"]) == [code]


def test_a_team_keeps_its_fixtures_under_a_new_name_and_takes_them_with_it(api):
    league = League(api, THREE)
    drawn = api.post(f"{league.path}/schedule")["items"]
    assert api.post(f"{league.path}/schedule", 409)["code"] == "nothing_to_draw"
    league.squads["Vestkanten"] = league.squads.pop("Vest")
    league.save()
    assert str(league.fixtures()) == str(drawn).replace("Vest", "Vestkanten")
    del league.squads["Vestkanten"]
    league.save()
    assert {(each["home"], each["away"]) for each in league.fixtures()} == {("Nord", "Sør"), ("Sør", "Nord")}

    copy = api.post(f"{league.path}/copy")["id"]
    assert [team["name"] for team in api.get(f"/events/{copy}/teams")["teams"]] == ["Nord", "Sør"]
    assert api.everything(f"/events/{copy}/fixtures") == []
    api.delete(league.path)
    api.get(f"{league.path}/team-table", 404)
    api.expect(200, "PUT", f"/events/{copy}/teams", json={"teams": []})
    assert api.everything(f"/events/{copy}/team-table") == []


def test_a_league_and_a_draw_of_single_players_exclude_each_other(lite):
    league = League(lite)
    cup = lite.post("/events", name="Cup", starts_on=str(TODAY))["id"]
    for event_id in (league.id, cup):
        lite.expect(200, "PUT", f"/events/{event_id}/entrants", json={"players": [1, 2]})
        lite.expect(200, "PUT", f"/events/{event_id}/stages", json={"stages": [{"form": "knockout"}]})
    assert league.match(3, 4)["warnings"] == []
    assert lite.post(f"{league.path}/draw", 409)["code"] == "event_has_teams"
    lite.post(f"/events/{cup}/draw")
    assert lite.post(f"{league.path}/merge", 409, duplicate_id=cup, reason="One")["code"] == "both_are_drawn"
    league.path = f"/events/{cup}"
    assert league.save(409)["code"] == "event_is_drawn"


def test_players_of_one_squad_can_be_merged_and_those_of_two_cannot(api):
    league = League(api)
    assert api.post("/players/1/merge", 409, duplicate_id=4, reason="One person")["code"] == "in_two_squads"
    api.post("/players/1/merge", 200, duplicate_id=2, reason="One person")
    assert [player["id"] for player in api.get(f"{league.path}/teams")["teams"][0]["players"]] == [1, 3]


def test_two_leagues_are_merged_only_if_their_teams_are_alike(api):
    league = League(api)
    league.fixture("Nord", "Sør", 2)
    copy = api.post(f"{league.path}/copy", starts_on="2025-03-01")["id"]
    api.post(f"/events/{copy}/schedule")
    league.save(points_per_fixture=3)
    assert api.post(f"{league.path}/merge", 409, duplicate_id=copy, reason="One")["code"] == "teams_differ"
    league.save()
    api.post(f"{league.path}/merge", 200, duplicate_id=copy, reason="One")
    assert (league.table()[0], len(league.fixtures())) == ((1, "Nord", 1, 2, 2, 1), 2)


def test_anonymising_reaches_a_team_that_is_named_after_the_player(api):
    league = League(api)
    league.squads["Team Anne Nord"] = league.squads.pop("Nord")
    league.save()
    league.fixture("Team Anne Nord", "Sør", 2)
    with api.archive.writing(OPERATOR) as tx:
        tournaments.store_places(tx)
    api.post("/players/1/anonymise", 200, reason="Asked for it")
    assert league.table()[0][1] == "Team Anonym 1"
    assert api.everything("/players/2/placings")[0]["team"] == "Team Anonym 1"
    assert "Anne Nord" not in str(api.everything("/audit"))


def test_the_files_the_frame_the_screen_and_the_pack_have_the_table_the_fixtures_and_the_top_scorers(lite):
    league = League(lite)
    league.squads["=<b>#Nord"] = league.squads.pop("Nord")
    league.save()
    league.fixture("=<b>#Nord", "Sør", 2, round="1")

    def download(part, file_format):
        return lite.download(f"{league.path}/{part}", format=file_format, lang="en").content

    assert download("team-table", "csv").decode("utf-8-sig").splitlines() == [
        "rank,team,fixtures,points,matches_won,matches_lost",
        "1,'=<b>#Nord,1,2,2,1",
        "2,Sør,1,0,1,2",
    ]
    assert "1,2025-03-01,'=<b>#Nord,Sør,2,1" in download("fixtures", "csv").decode()
    assert "1,1,Anne Nord,'=<b>#Nord,1,0" in download("top-scorers", "csv").decode()
    book = CalamineWorkbook.from_filelike(io.BytesIO(download("results", "xlsx")))
    assert book.sheet_names[1:] == ["Table", "Fixtures", "Top scorers"]
    assert book.get_sheet_by_name("Table").to_python()[1] == [1, "=<b>#Nord", 1, 2, 2, 1]

    edition = lite.post("/editions", title="One", as_of="2025-04-01", official=False)["id"]
    pack = zipfile.ZipFile(io.BytesIO(lite.download(f"/editions/{edition}/pack", lang="en").content))
    packed = {name.rpartition(".")[2]: pack.read(name) for name in pack.namelist() if "osloserien" in name}
    texts = [packed["txt"].decode(), PdfReader(io.BytesIO(packed["pdf"])).pages[0].extract_text()]
    texts += [
        text_of(Visitor(lite).get(path)) for path in (league.path, f"{league.path}/screen", f"/embed{league.path}")
    ]
    for text in texts:
        assert all(words in text for words in ("Fixtures", "Top scorers", "=<b>#Nord", "Anne Nord"))
    assert (packed["html"].count(b"<table>"), b"<b>" in packed["html"]) == (4, False)
    for part in ("team-table", "fixtures", "top-scorers"):
        assert "=<b>#Nord" in PdfReader(io.BytesIO(download(part, "pdf"))).pages[0].extract_text()
