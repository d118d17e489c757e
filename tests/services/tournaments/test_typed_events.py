"""An event that is typed or imported gets the right winner, or a question."""

import pytest

from app.db import tables
from app.services.core.actors import OPERATOR
from tests.support.client import asked, choices, codes
from tests.support.hosting import SEASON, TODAY, pdf_text, play, points, prepare, put, results, standing
from tests.support.inspecting import all_rows
from tests.support.site import Visitor, fields_of, first_choice_on, text_of

DOUBLE_ELIMINATION = "A>D B>C A>B C>D B>C B>A A>B"
STRANGERS_WIN = {"played_on": "2025-03-01", "winner": "K", "loser": "A", "length": 7, "event_id": 1}


def withdraw(api, player_id, status=200, **sent):
    return api.expect(status, "PATCH", f"/events/1/entrants/{player_id}", json={"withdrawn": True} | sent)


def listed(api):
    """Return the names on the list of entrants, with a minus after each who has withdrawn."""
    return "".join(sorted(row["name"] + "-" * row["withdrawn"] for row in api.everything("/events/1/entrants")))


def winners_by_day(api):
    """Return each event's first day with its winners, oldest first."""
    found = []
    for event in reversed(api.everything("/events")):
        (only_class,) = api.get(f"/events/{event['id']}/results")["classes"]
        found.append((event["starts_on"][5:], [row["name"] for row in only_class["placings"] if row["place"] == 1]))
    return found


def sheet(*rows):
    return "date,time,winner,loser,length,event\n" + "".join(f"2025-{row},5,Mandagscup\n" for row in rows)


# The shared sheets


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("qualification-then-main-draw.csv", "Ada Nes1 Dina Vik2 Bo Dal3 Eir Haug3 Cato Rud5 Finn Moe5"),
        ("gold-and-silver-playoffs.csv", "Ada Nes1 Bo Dal2 Cato Rud3 Dina Vik4"),
    ],
)
def test_a_shared_sheet_with_two_stages_gives_its_places(lite, shared, name, expected):
    assert lite.load((shared / "inputs" / name).read_bytes())["warnings"] == []
    assert standing(lite) == expected


def test_the_shared_dropout_is_named_and_then_placed_last(api, shared):
    api.load((shared / "inputs" / "double-elimination-dropout.csv").read_bytes())
    finding = put(api, "stages", stages=[{"form": "double_elimination"}])["findings"][0]
    assert (finding["code"], "Dina Vik" in finding["message"]) == ("lacks_a_loss", True)
    assert standing(api).count("?") == 4
    (dina,) = api.everything("/players", q="Dina")
    assert withdraw(api, dina["id"])["findings"] == []
    assert standing(api) == "Ada Nes1 Bo Dal2 Cato Rud3 Dina Vik4"


def test_the_shared_weekly_event_is_asked_about_once(api, shared):
    content = (shared / "inputs" / "weekly-event-same-name.csv").read_bytes()
    (question,) = api.load(content, 409)["questions"]
    assert (question["code"], question["row"], choices(question)) == ("one_event", 5, ["events=daily", "events=one"])
    assert api.everything("/events") == []
    api.load(content, events="daily")
    assert api.load(content + b"2025-03-17;Jon Myr;Oda Brun;5;Mandagscup\n")["matches"] == 1
    assert winners_by_day(api) == [("03-03", ["Ivar Sand"]), ("03-10", ["Nils Eide"]), ("03-17", ["Jon Myr"])]


# One event, or one a day


def test_days_that_follow_each_other_are_one_event_and_a_later_sheet_is_asked_about(lite):
    lite.load(sheet("03-01,,Ada,Bo", "03-02,,Ada,Cato"))
    lite.load(sheet("03-03,,Dina,Eir"))
    assert asked(lite.load(sheet("03-10,,Finn,Gro"), 409)) == ["one_event"]
    lite.load(sheet("03-10,,Finn,Gro"), events="one")
    lite.load(sheet("03-17,,Hege,Ivar"))
    assert [(each["starts_on"], each["ends_on"]) for each in lite.everything("/events")] == [
        ("2025-03-01", "2025-03-17")
    ]


def test_the_dates_that_a_host_has_given_an_event_answer_the_question(lite):
    lite.post("/events", name="Mandagscup", starts_on="2025-03-01", ends_on="2025-03-31")
    lite.load(sheet("03-03,,Ada,Bo", "03-10,,Ada,Cato"))
    assert len(lite.everything("/events")) == 1


def test_a_final_after_midnight_stays_with_its_evening(lite):
    rows = ("03-03,20:00,Ada,Bo", "03-04,00:30,Cato,Ada", "03-10,20:00,Bo,Dina")
    lite.load(sheet(*rows), events="daily")
    assert winners_by_day(lite) == [("03-03", ["Cato"]), ("03-10", ["Bo"])]


# The list of entrants


def test_a_win_by_someone_who_is_not_listed_is_asked_about_and_takes_no_title(api):
    put(prepare(api), "entrants", players=list("ABCD"), **{"class": "Mesterklassen"})
    put(api, "title", title="Norgesmester")
    play(api, DOUBLE_ELIMINATION)
    (question,) = api.post("/matches", 409, **STRANGERS_WIN)["questions"]
    assert choices(question) == ["entrant=add", "entrant=casual"]
    assert api.post("/matches?entrant=casual", **STRANGERS_WIN)["casual"] is True
    assert standing(api) == "A1 B2 C3 D4"
    assert results(api)["findings"] == []
    assert [(each["name"], each["entrants"]) for each in results(api)["classes"]] == [("Mesterklassen", 4)]
    assert [row["name"] for row in api.everything("/ranking") if row["symbol"]] == ["A"]
    assert api.standings()["K"][1] == 1
    assert "These matches are outside the draw" in text_of(Visitor(api).get("/events/1"))
    put(api, "entrants", players=list("ABCDK"))
    assert standing(api) == "A1 B2 C3 D4"


def test_only_the_host_adds_a_late_entrant_and_a_side_event_is_open_to_all(lite):
    put(prepare(lite), "entrants", players=list("ABC"))
    other = lite.user("secretary", lite.post("/clubs", name="Bergen")["id"])
    (question,) = other.post("/matches?entrant=add", 409, **STRANGERS_WIN)["questions"]
    assert choices(question) == ["entrant=casual"]
    other.post("/matches", **STRANGERS_WIN | {"loser": "J", "stage": "Jackpot"})
    admin = Visitor(lite).as_user(lite)
    typed = STRANGERS_WIN | {"accept": "long_ago"}
    admin.post("/enter", **typed, choice=first_choice_on(admin.post("/enter", 409, **typed)))
    assert listed(lite) == "ABCK"


def test_a_program_that_sends_a_casual_match_again_is_not_asked_twice(lite):
    put(prepare(lite), "entrants", players=list("ABC"))
    sent = STRANGERS_WIN | {"external_id": "a"}
    lite.post("/matches?entrant=casual", **sent)
    again = lite.send("POST", "/matches?on_edit=correct", json=sent | {"length": 9}).json()
    assert (again["length"], again["casual"]) == (9, True)


def test_a_list_that_leaves_out_the_last_winner_names_no_winner_until_the_match_is_marked(lite):
    play(prepare(lite), "A>B K>A")
    put(lite, "entrants", players=list("AB"))
    assert codes(results(lite)["findings"]) == ["not_an_entrant"]
    assert "1" not in standing(lite)
    lite.patch("/matches/2", casual=True)
    assert standing(lite) == "A1 B2"


@pytest.mark.parametrize(("stays", "goes"), [(1, 2), (2, 1)])
def test_merging_a_list_under_a_class_with_matches_under_none_gives_one_class(lite, stays, goes):
    play(prepare(lite), "A>C:SF B>D:SF")
    lite.post("/events", name="Cupen", starts_on="2025-03-01")
    put(lite, "entrants", event=2, players=list("ABCD"), **{"class": "Mesterklassen"})
    play(lite, "A>B:F", event_id=2, **{"class": "mester klasse"})
    lite.post(f"/events/{stays}/merge", 200, duplicate_id=goes, reason="One")
    lite.post("/series", **SEASON, rule={"places": {1: 6, 2: 4, 3: 2}}, **{"class": "Mesterklasse"})
    assert len(results(lite)["classes"]) == 1
    assert points(lite) == {"A": 6, "B": 4, "C": 2, "D": 2}
    assert lite.get("/events/1/report")["classes"][0]["matches"] == 3


# Withdrawals


def test_a_withdrawal_is_listed_logged_and_goes_with_the_entrant(api):
    put(prepare(api, TODAY), "entrants", players=list("ABCDE"))
    play(api, "A>C:SF B>D:SF")
    assert withdraw(api, 11, 404)["code"] == "not_an_entrant"
    withdraw(api, 2, 404, **{"class": "Another"})
    withdraw(api, 5)
    assert results(api)["classes"][0]["still_in"] == [1, 2]
    admin = Visitor(api).as_user(api)
    assert "B has withdrawn" in text_of(admin.post("/events/1/withdrawals", player_id=2))
    assert (listed(api), standing(api)) == ("AB-CDE-", "A1 B2 C3 D3")
    before = all_rows(api.archive)
    withdraw(api, 2)
    assert all_rows(api.archive) == before
    admin.post("/events/1/withdrawals", player_id=2, take_back="true")
    assert standing(api) == "A? B? C3 D3"
    assert "Withdrawal taken back" in text_of(admin.get("/admin/audit"))
    put(api, "entrants", players=list("ABCD"))
    assert all_rows(api.archive)["withdrawals"] == []


# Entered places


def test_breaking_a_tie_for_third_leaves_the_final_to_its_match(api):
    play(prepare(api), "A>C:SF B>D:SF A>B:F")
    prizes = {"A": "Gull", "B": "Sølv", "C": "Bronse", "D": "Bok"}
    placings = [{"place": place, "player": name, "prize": prizes[name]} for place, name in enumerate(prizes, start=1)]
    put(api, "placings", placings=placings)
    assert api.patch("/matches/3", winner="B", loser="A")["warnings"] == []
    assert (standing(api), standing(api, "prize")) == ("B1 A2 C3 D4", "BGull ASølv CBronse DBok")
    api.delete("/matches/3")
    assert standing(api) == "A? B? C3 D4"
    assert results(api)["classes"][0]["stages"][0]["finished"] is False


@pytest.mark.parametrize("is_voided", [False, True])
def test_a_tie_break_that_release_2_stored_with_all_the_places_leaves_the_final_to_its_match(api, is_voided):
    play(prepare(api), "A>C:SF B>D:SF A>B:F")
    with api.archive.writing(OPERATOR) as tx:
        stage_id = tx.insert(tables.entered_stages, event_id=1)
        for place, prize in enumerate(("Gull", "Sølv", "Bronse", "Bok"), start=1):
            tx.insert(tables.entered_places, stage_id=stage_id, place=place, player_id=place, prize=prize)
    assert (standing(api), standing(api, "prize")) == ("A1 B2 C3 D4", "AGull BSølv CBronse DBok")
    if is_voided:
        api.delete("/matches/3")
        assert play(api, "B>A:F") == []
    else:
        assert api.patch("/matches/3", winner="B", loser="A")["warnings"] == []
    assert (standing(api), standing(api, "prize")) == ("B1 A2 C3 D4", "BGull ASølv CBronse DBok")


def test_places_that_came_before_the_matches_outlast_a_void_and_follow_a_corrected_winner(lite):
    put(prepare(lite), "placings", placings=[{"place": 1, "player": "A"}, {"place": 2, "player": "B"}])
    play(lite, "A>B:F")
    lite.delete("/matches/1")
    assert standing(lite) == "A1 B2"
    play(lite, "A>B:F")
    lite.patch("/matches/2", winner="B", loser="A")
    assert standing(lite) == "B1 A2"


def test_an_event_with_places_only_claims_no_matches_and_no_size(lite):
    lite.players("Kari", "Ola")
    Visitor(lite).as_user(lite).post("/events", name="Nordic Open", starts_on="2025-03-01", ready="groups_and_cup")
    placings = [{"place": 2, "player": "Kari"}, {"place": 17, "player": "Ola"}]
    (found,) = put(lite, "placings", placings=placings)["classes"]
    assert (found["entrants"], found["entrants_known"]) == (17, False)
    visitor = Visitor(lite)
    for shown in (text_of(visitor.get("/events/1")), pdf_text(lite, "/events/1/results")):
        assert "Ola" in shown
        assert [word for word in ("not finished", "entrants", "participants", "Wins") if word in shown] == []
    for path in ("/events/1/results", "/events/1/report"):
        assert "Wins" not in lite.download(path, format="txt").text
    report = lite.download("/events/1/report", format="csv").text
    assert [line.split(",")[2:6] for line in report.splitlines()[1:]] == [["Kari", "", "", ""], ["Ola", "", "", ""]]
    assert "of 17" not in text_of(visitor.get("/players/2"))
    put(lite, "placings", placings=placings, entrants=128)
    assert "128 entrants" in text_of(visitor.get("/events/1"))
    assert "17 of 128" in text_of(visitor.get("/players/2"))


def test_an_editor_adds_an_event_abroad_with_places_and_changes_no_other(api):
    prepare(api)
    editor = api.user("editor")
    browser = Visitor(api).as_user(api, editor.get("/me")["id"])
    page = browser.post("/events", name="Nordic Open", starts_on="2025-04-18")
    assert ("Enter places" in page.text, "How it is played" in page.text) == (True, False)
    browser.edit("/events/2/places", **{"place-1": 9, "player-1": "A", "entrants": 200})
    assert [(each["place"], each["entrants"]) for each in api.everything("/players/1/placings")] == [(9, 200)]
    editor.patch("/events/2", ends_on="2025-04-21")
    editor.upload("/events/2/placings/sheet", "place,name\n1,Nobody Known\n", 403, create_players=True)
    editor.post("/events", 403, name="Ours", starts_on="2025-04-18", club_id=api.post("/clubs", name="Oslo")["id"])
    put(editor, "placings", 403, placings=[])
    put(api.user("editor"), "placings", 403, event=2, placings=[])
    put(editor, "placings", event=2, placings=[])
    editor.delete("/events/2")


# Pages


def test_the_pages_name_all_who_are_left_and_the_screen_keeps_the_consolation(lite):
    put(prepare(lite, TODAY), "entrants", players=list("ABCDEFGHIJK"))
    play(lite, "A>B:1")
    assert "Still in: 10 A , C , D , E , F , G , H , I , J , K" in text_of(Visitor(lite).get("/events/1"))
    play(lite, "B>C", stage="Oppsamling")
    play(lite, "A>D:F")
    assert "<h3>Oppsamling</h3>" in Visitor(lite).get("/events/1/screen").text


@pytest.mark.parametrize("preset", ["", "table"])
@pytest.mark.parametrize("stage", [None, "Monrad"])
def test_the_last_round_is_offered_once_for_the_swiss_and_is_kept(lite, stage, preset):
    admin = Visitor(prepare(lite, TODAY)).as_user(lite)
    play(lite, "A>B:1 C>D:1 E>F:1 A>C:2 B>E:2 D>F:2", stage=stage)
    assert admin.get("/events/1/stages").text.count("The last round is played") == 1
    admin.edit("/events/1/stages", ready=preset, **{"finished-1": "true"})
    assert standing(lite) == "A1 B2 C2 D4 E4 F6"


def test_the_form_for_stages_keeps_their_settings_and_refuses_a_new_one_without_a_name(lite):
    settings = {"length": 5, "final_length": 11, "rounds": 4, "advance": 8, "seeded": True, "single_final": True}
    put(prepare(lite), "stages", stages=[{"stage": "Monrad"} | settings, {"stage": "Trøst"}])
    admin = Visitor(lite).as_user(lite)
    path = "/events/1/stages"
    assert "Give the stage a name." in admin.edit(path, 422, **{"form-3": "knockout"}).text
    assert 'id="f-events-1-stages-length-1-note" role="alert"' in admin.edit(path, 422, **{"length-1": "100"}).text
    admin.edit(path, **{"remove-2": "true", "stage-3": "Sluttspill", "length-3": "9"})
    shown = fields_of(admin.get(path), path)
    assert {name: shown[f"{name}-1"] for name in settings} == {
        name: str(each).lower() for name, each in settings.items()
    }
    assert (shown["stage-2"], shown["length-2"], shown["stage-3"]) == ("Sluttspill", "9", "")
    assert "Length of the final: 11" in text_of(admin.get("/admin/audit"))
