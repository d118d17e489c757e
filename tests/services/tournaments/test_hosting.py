"""What a host declares about an event: its stage forms, entrants, byes, titles and prizes."""

import csv
import re
from collections import defaultdict

import pytest

from tests.support.client import asked, codes
from tests.support.hosting import SEASON, TODAY, pdf_text, play, points, prepare, put, results, standing
from tests.support.inspecting import all_rows
from tests.support.site import Visitor, fields_of, text_of

SWISS = "A>B:1 C>D:1 E>C:2 A>D:2 E>B:3 C>A:3"


def events_in_inbox(api):
    return [item["event"]["name"] for item in api.everything("/inbox") if item["event"]]


@pytest.fixture
def every_stage_form(api, shared):
    """An archive into which the shared events have been imported twice. `events` has their ids by name."""
    content = (shared / "formats.csv").read_bytes()
    assert api.load(content)["byes"] == 3
    assert api.load(content, on_overlap="skip")["byes"] == 0
    api.events = {event["name"]: event["id"] for event in api.everything("/events")}
    return api


def test_the_shared_stage_forms_give_their_places(every_stage_form, shared):
    api = every_stage_form
    expected = defaultdict(dict)
    with (shared / "formats-places.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            expected[row["event"]][row["name"]] = int(row["place"])
    visitor = Visitor(api)
    found = {}
    for name, event_id in api.events.items():
        (only_class,) = api.get(f"/events/{event_id}/results")["classes"]
        found[name] = {placing["name"]: placing["place"] for placing in only_class["placings"] if placing["place"]}
        assert ("Winner" in text_of(visitor.get(f"/events/{event_id}"))) == bool(found[name])
        assert name in visitor.get(f"/events/{event_id}/screen").text
    assert found == expected | {"Spillekveld": {}, "Mestercup": {}}


def test_the_page_and_the_pdf_show_the_losses_in_a_cup_with_several_lives(every_stage_form):
    api = every_stage_form
    page = text_of(Visitor(api).get(f"/events/{api.events['Nettmesterskap']}"))
    assert "The way of Eir Haug Mia Holt , Ada Nes (lost), Kai Berg , Bo Dal , Ada Nes , Cato Rud" in page
    assert "Losers' side" in pdf_text(api, f"/events/{api.events['Fjordcup']}/results")
    assert "Losses" in pdf_text(api, f"/events/{api.events['Begynnercup']}/results")


def test_a_club_evening_without_places_reaches_the_inbox_only_when_a_series_needs_them(every_stage_form):
    api = every_stage_form
    assert events_in_inbox(api) == ["Mestercup"]
    event_ids = [api.events["Nettmesterskap"], api.events["Spillekveld"]]
    api.post("/series", **SEASON, event_ids=event_ids, rule={"places": {13: 1}})
    assert {name for name, own in points(api).items() if own} == {"Jon Myr", "Liv Skog", "Nils Foss", "Pia Strand"}
    assert events_in_inbox(api) == ["Spillekveld", "Mestercup"]


def test_a_sheets_byes_stay_until_the_last_import_of_it_is_undone(every_stage_form):
    api = every_stage_form
    api.delete("/imports/1")
    assert len(all_rows(api.archive)["byes"]) == 3
    api.delete("/imports/2")
    assert all_rows(api.archive)["byes"] == []


def test_a_declared_stage_form_resolves_an_unclear_stage_and_names_a_match_that_breaks_it(api):
    play(prepare(api), "A>B:1 C>D:1 A>C:2 B>D:2")
    assert standing(api) == "A? B? C? D?"
    assert codes(results(api)["findings"]) == ["unclear_form"]
    put(api, "stages", stages=[{"stage": None, "form": "table"}])
    assert standing(api) == "A1 B2 C2 D4"
    put(api, "stages", stages=[{"form": "free"}])
    assert standing(api) == "A? B? C? D?"
    assert results(api)["findings"] == []
    put(api, "stages", stages=[{"form": "knockout"}])
    assert standing(api) == "A1 C2 B3 D4"
    assert "plays_on_after_loss" in play(api, "D>E:3")
    assert any("match 5" in each["message"] for each in results(api)["findings"])
    assert "How it is played: Free play → Knockout" in text_of(Visitor(api).as_user(api).get("/admin/audit"))


@pytest.mark.parametrize(
    ("method", "what", "sent", "named"),
    [
        ("PUT", "stages", {"stages": [{"form": "ladder"}]}, "ladder"),
        ("PUT", "stages", {"stages": [{"stage": "X", "kind": "bonus"}]}, "bonus"),
        ("PUT", "stages", {"stages": [{"stage": "Cup", "kind": "main"}, {"stage": "CUP"}]}, "CUP"),
        ("PUT", "entrants", {"players": ["K", 2, 11]}, "K is also in row 1"),
        ("PUT", "entrants", {"players": ["Nobody"]}, "Nobody"),
        ("PUT", "title", {"title": "Mester", "symbol": "<b>"}, "<b>"),
        ("PUT", "placings", {"placings": [{"place": 1}]}, "filled in"),
        ("POST", "byes", {"round": "Runde 1", "player": "B"}, "B plays match 1"),
    ],
)
def test_bad_input_is_named_and_stores_nothing(lite, method, what, sent, named):
    play(prepare(lite), "A>B:1")
    before = all_rows(lite.archive)
    assert named in lite.expect(422, method, f"/events/1/{what}", json=sent)["errors"][0]["message"]
    assert all_rows(lite.archive) == before


def test_a_swiss_gets_its_places_once_the_host_says_who_had_a_bye(api):
    play(prepare(api), SWISS)
    ratings = api.standings()
    admin = Visitor(api).as_user(api)
    assert codes(results(api)["findings"]) == ["bye_or_absent"] * 3
    assert "1" not in standing(api)
    api.post("/events/1/byes", 200, round="1", player="E")
    admin.post("/enter", event_id=1, round="2", winner="B", bye="true")
    form = {"player-1": 4, "round-1": "3", "rest": "absent"}
    assert "D, Round 3" in text_of(admin.get("/events/1"))
    admin.post("/events/1/byes", **form)
    assert standing(api) == "E1 C2 A3 B4 D5"
    assert results(api)["findings"] == []
    assert api.standings() == ratings
    assert play(api, "D>B:2") == ["bye_and_match"]
    api.expect(200, "DELETE", "/events/1/byes/2")
    assert [bye["name"] for bye in results(api)["classes"][0]["stages"][0]["byes"]] == ["E", "D"]


def test_a_sheets_bye_for_one_who_plays_in_that_round_is_refused(lite):
    sheet = "date,event,round,winner,loser,length\n2025-03-01,Cup,1,Ada,Bo,5\n2025-03-01,Cup,1,Bo,bye,\n"
    assert [(fault["row"], fault["code"]) for fault in lite.load(sheet, 422)["errors"]] == [(3, "bye_and_match")]
    assert lite.everything("/matches") == []


def test_entrants_have_their_ratings_as_the_day_began_and_show_who_is_still_in(api):
    prepare(api, TODAY).match("K", "J", "2025-03-01")
    before = {row["name"]: (row["rating"], row["rank"]) for row in api.everything("/ranking")}
    play(api, "A>B:1 C>D:1 K>J:1")
    assert "Still in" not in text_of(Visitor(api).get("/events/1"))
    listed = put(api, "entrants", players=list("ABCDEFGHIJK"))["items"]
    assert listed == api.everything("/events/1/entrants")
    assert {row["name"]: (row["rating"], row["rank"]) for row in listed} == dict.fromkeys(
        "ABCDEFGHI", (1500, None)
    ) | before
    assert standing(api) == "A? C? K? E? F? G? H? I? B9 D9 J9"
    assert "Still in: 8" in text_of(Visitor(api).get("/events/1/screen"))
    assert api.download("/events/1/entrants", format="csv").text.splitlines()[2] == "1,A,1500.0,,"
    api.post("/players/5/merge", 200, duplicate_id=6, reason="One person")
    assert results(api)["classes"][0]["entrants"] == 10


def test_a_pasted_list_asks_about_names_and_only_the_host_sees_who_is_outside_the_limits(lite):
    lite.players("Kari Li", member_number="7", opening={"rating": 1400, "matches": 50, "date": "2025-01-01"})
    lite.players("Ola Berg", "Siv Rud")
    lite.post("/events", name="NM", starts_on="2025-03-01")
    admin = Visitor(lite).as_user(lite)
    page = "/events/1/entrants?class=Nybegynner"
    names = "Nr\tNavn\n7\n\n2. Berg, Ola\n3\tSiv Ruud\tOslo"
    assert "player=Siv Ruud=3" in admin.edit(page, 422, names=names).text
    shown = text_of(admin.edit(page, names=names, choice="player=Siv Ruud=3"))
    assert "Ola Berg 1500.0 – Siv Rud 1500.0 – Kari Li outside the limits 1400.0" in shown
    assert "outside" not in Visitor(lite).get(page).text
    assert "changed the list meanwhile" in admin.edit(page, 412, names="Ola Berg", version="1").text
    assert lite.post("/events/1/exceptions", 200, player_id=1) == [
        {"player_id": 1, "name": "Kari Li", "excepted": True}
    ]


def test_a_new_events_form_gives_enter_results_its_stages(lite):
    admin = Visitor(lite).as_user(lite)
    admin.post("/events", name="NM", starts_on="2025-03-01", ready="munkebjerg")
    offered = admin.get("/enter?event_id=1").text
    assert all(f'<option value="{each}">' in offered for each in ("Main", "Fighter", "Playoff", "1", "Final"))
    admin.edit("/events/1/stages", ready="triple_elimination")
    admin.edit("/events/1/stages", 412, ready="free", version="1")
    lite.match(*lite.players("A", "B"), event_id=1, stage="Hoved", **{"class": "Ny"})
    (only_class,) = results(lite)["classes"]
    assert only_class["name"] == "Ny"
    assert [stage["form"] for stage in only_class["stages"]] == ["triple_elimination"]
    assert codes(results(lite)["findings"]) == ["no_winner"]


def test_a_title_stands_on_the_list_until_the_next_winner_and_an_edition_keeps_it(api):
    play(prepare(api), "A>B:F")
    put(api, "title", title="Norgesmester")
    api.post("/editions", title="One", as_of="2025-06-01", official=False)
    api.post("/events", name="Next", starts_on="2026-03-01")
    put(api, "title", event=2, title="Norgesmester")

    def holders(path="/ranking", **query):
        return [(row["name"], row["symbol"], row["title"]) for row in api.everything(path, **query) if row["symbol"]]

    assert holders() == [("A", "★", "Norgesmester")]
    api.match("B", "A", "2026-03-01", event_id=2, round="F")
    assert holders() == [("B", "★", "Norgesmester")]
    assert holders(as_of="2025-12-31") == holders("/editions/1/ranking") == [("A", "★", "Norgesmester")]
    assert re.search(r"A\s*★.*★\s*Norgesmester", pdf_text(api, "/editions/1/ranking"), re.DOTALL)
    assert "★" not in api.download("/ranking", format="csv").text
    assert "★ Norgesmester." in text_of(Visitor(api).get("/"))
    assert "★ Norgesmester." in text_of(Visitor(api).get("/embed/ranking"))
    assert "★ Norgesmester , Cup (2025)" in text_of(Visitor(api).get("/players/1"))
    put(api, "title", event=2)
    assert holders() == [("A", "★", "Norgesmester")]


def test_a_prize_belongs_to_its_place_and_a_list_of_prizes_keeps_the_others_places(api):
    play(prepare(api), "A>C:SF B>D:SF A>B:F")
    api.post("/series", **SEASON, rule={"places": {1: 6, 2: 4, 3: 2}})
    api.upload("/events/1/placings/sheet", "plass;navn;premie\n1;A;Gull\n2;B;Sølv\n", 200)
    assert points(api) == {"A": 6, "B": 4, "C": 2, "D": 2}
    assert api.patch("/matches/3", winner="B", loser="A")["warnings"] == []
    assert standing(api, "prize") == "BGull ASølv C? D?"
    put(api, "placings", placings=[{"place": 1, "player": "A"}, {"place": 3, "prize": "Bok"}])
    assert standing(api) == "A1 B2 C3 D3"
    assert standing(api, "prize") == "A? B? CBok DBok"
    assert codes(results(api)["findings"]) == ["places_contradicted"]


def test_the_places_form_keeps_a_colleagues_prize_and_a_corrected_final(lite):
    play(prepare(lite), "A>B:F")
    admin = Visitor(lite).as_user(lite)
    opened = fields_of(admin.get("/events/1/places"), "/events/1/places")
    admin.edit("/events/1/places", **{"prize-2": "Sølv"})
    lite.patch("/matches/1", winner="B", loser="A")
    again = admin.post("/events/1/places", 412, **opened | {"prize-1": "Gull"})
    admin.post("/events/1/places", **fields_of(again, "/events/1/places"))
    assert standing(lite, "prize") == "BGull ASølv"
    assert results(lite)["classes"][0]["stages"][0]["entered"] is False


def test_two_classes_get_no_third_without_a_name(lite):
    play(prepare(lite), "A>B:F", **{"class": "Mester"})
    play(lite, "C>D:F", **{"class": "Åpen"})
    assert put(lite, "placings", 422, placings=[{"place": 1, "player": "A"}])["code"] == "which_class"
    Visitor(lite).as_user(lite).edit("/events/1/places", **{"prize-1": "Gull"})
    assert [(each["name"], each["placings"][0]["prize"]) for each in results(lite)["classes"]] == [
        ("Mester", "Gull"),
        ("Åpen", None),
    ]


@pytest.mark.parametrize(("played", "listed"), [("Mester", None), (None, "Mester")])
@pytest.mark.parametrize(("stays", "goes"), [(1, 2), (2, 1)])
def test_merging_with_an_event_that_has_only_a_prize_list_gives_one_winner(lite, stays, goes, played, listed):
    play(prepare(lite), "A>C:SF B>D:SF A>B:F", stage="Cup", **{"class": played})
    lite.post("/events", name="Cupen", starts_on="2025-03-01")
    put(lite, "placings", event=2, placings=[{"place": 1, "player": "A", "prize": "Gull"}], **{"class": listed})
    lite.post(f"/events/{stays}/merge", 200, duplicate_id=goes, reason="One")
    assert len(results(lite)["classes"]) == 1
    assert standing(lite, "prize") == "AGull B? C? D?"


def test_a_season_that_is_closed_on_the_day_has_a_finished_stages_points_and_asks_about_another(api):
    play(prepare(api, TODAY), "A>C B>D")
    api.post("/series", **SEASON, rule={"attendance": 1, "win": 2, "places": {1: 6, 2: 4, 3: 2}})
    assert asked(api.post("/series/1/close", 409)) == ["unfinished_event"]
    play(api, "A>B")
    api.post("/series/1/close", 200)
    assert points(api) == {"A": 11, "B": 7, "C": 3, "D": 3}


def test_a_ready_rule_keeps_the_number_of_events_that_count(lite):
    Visitor(lite).as_user(lite).post("/series/new", **SEASON, ready="oslo", **{"rule.best": "5"})
    assert lite.get("/series/1")["rule"]["best"] == 5


def test_a_swiss_is_finished_on_its_day_when_the_host_says_so_and_a_stray_bye_does_not_count(api):
    play(prepare(api, TODAY), "A>B:1 C>D:1 E>F:1 A>C:2 B>E:2 D>F:2")
    api.post("/events/1/byes", 200, round="33", player="C")
    assert "1" not in standing(api)
    admin = Visitor(api).as_user(api)
    assert "Say that the last round is played" in admin.get("/events/1").text
    admin.edit("/events/1/stages", **{"finished-1": "true"})
    assert standing(api) == "A1 B2 C2 D4 E4 F6"
    assert codes(results(api)["findings"]) == ["stray_bye"]


def test_a_second_tab_does_not_turn_a_bye_into_an_absence(lite):
    play(prepare(lite), SWISS)
    admin = Visitor(lite).as_user(lite)
    gap = {"player-1": 5, "round-1": "1"}
    admin.post("/events/1/byes", **gap, **{"was-1": "bye"})
    admin.post("/events/1/byes", **gap, rest="absent")
    admin.post("/events/1/byes", 412, **gap, **{"was-1": "absent"})
    assert [bye["absent"] for bye in results(lite)["classes"][0]["stages"][0]["byes"]] == [False]


def test_a_match_outside_the_listed_classes_or_the_declared_stages_is_a_warning(lite):
    admin = Visitor(prepare(lite)).as_user(lite)
    admin.edit("/events/1/stages?class=Mester", ready="munkebjerg")
    for name in ("Mester", "Ny"):
        put(lite, "entrants", players=list("ABCD"), **{"class": name})
    assert play(lite, "A>B:1", stage="Main", **{"class": "Mester"}) == []
    assert play(lite, "C>D:1", **{"class": "Mester"}) == ["unknown_stage"]
    assert play(lite, "A>C:1") == ["no_class"]
    screens = [text_of(admin.get(f"/events/1/screen?turn={turn}")) for turn in range(3)]
    assert sum("Ny" in screen for screen in screens) == 1
    put(lite, "title", title="Norgesmester", **{"class": "Mester"})
    assert put(lite, "title", 422, title="Nymester", **{"class": "Ny"})["code"] == "symbol_taken"
    lite.post("/events", name="Twin", starts_on="2025-03-01")
    assert "Listed as entrants 8" in text_of(admin.get("/events/2/merge?duplicate_id=1"))
