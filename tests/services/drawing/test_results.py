"""A pairing's result, by each way in, and what corrections, merges and undoing do to a draw."""

import pytest

from tests.support.client import asked, choices, codes
from tests.support.clock import TODAY, YESTERDAY
from tests.support.evenings import SEEDED, Night
from tests.support.site import Visitor, first_choice_on


@pytest.fixture
def night(api):
    """Ada meets Dina, and Bo meets Cato."""
    night = Night(api, 4, SEEDED)
    night.draw()
    return night


def sheet(*pairs, event=""):
    return "date,winner,loser,length,event\n" + "".join(f"{TODAY},{pair},7,{event}\n" for pair in pairs)


def test_the_same_result_again_changes_nothing_and_another_is_refused(api, night):
    path = f"/pairings/{night.pairing_of('Ada')['id']}/result"
    assert api.expect(422, "PUT", path, json={"winner": "Bo"})["errors"][0]["code"] == "not_in_pairing"
    assert api.expect(422, "PUT", path, json={"winner": "Ada", "winner_score": 6, "loser_score": 5})["errors"]
    first = api.expect(200, "PUT", path, json={"winner": "Ada", "winner_score": 7, "loser_score": 1})
    changes = api.everything("/changes")
    for again in ({"winner": 1}, {"winner": "ada", "winner_score": 7, "loser_score": 1}):
        assert api.expect(200, "PUT", path, json=again) == first
    for other in ({"winner": "Dina"}, {"winner": "Ada", "winner_score": 7, "loser_score": 2}):
        assert api.expect(409, "PUT", path, json=other)["code"] == "already_played"
    assert api.everything("/changes") == changes


def test_two_who_meet_again_with_the_same_result_are_asked_nothing(lite):
    night = Night(lite, 2, {"form": "triple_elimination"})
    night.play_out()
    assert (len(lite.everything("/matches")), night.places) == (3, {"Ada": 1, "Bo": 2})


def test_only_the_host_taps_a_result(api):
    oslo, bergen = (api.post("/clubs", name=name)["id"] for name in ("Oslo", "Bergen"))
    night = Night(api, 2, SEEDED, host=api.user("secretary", oslo), club_id=oslo)
    night.draw()
    night.api = api.user("secretary", bergen)
    night.win("Ada", status=403)
    night.draw(403)


def test_a_typed_result_is_its_pairings_whatever_labels_the_form_has_kept(api, night):
    match = api.match("Dina", "Ada", TODAY, event_id=night.id, stage="Gruppe B", round="3")
    assert (match["stage"], match["round"], match["version"], match["warnings"]) == (None, "Semifinale", 1, [])
    assert [each["match_id"] for each in night.pairings()] == [match["id"], None]
    assert api.get(f"/matches/{match['id']}/changes")["items"][0]["after"]["round"] == "Semifinale"


def test_a_result_with_no_event_is_its_pairings_on_the_events_day_and_says_so(api, night):
    assert api.match("Ada", "Dina", YESTERDAY)["event_id"] is None
    match = api.match("Ada", "Dina", TODAY)
    assert (match["event_id"], codes(match["warnings"])) == (night.id, ["result_of_pairing"])
    api.patch(f"/matches/{match['id']}?rematch=true", event_id=None)
    assert ("Ada", "Dina") in night.open


@pytest.mark.parametrize("unlike", [{"length": 3}, {"rated": False}])
def test_a_match_with_no_event_that_is_unlike_its_pairing_is_asked_about(api, night, unlike):
    sent = {"played_on": str(TODAY), "winner": "Dina", "loser": "Ada", "length": 7} | unlike
    (question,) = api.post("/matches", 409, **sent)["questions"]
    assert choices(question) == ["pairing=result", "accept=unlike_pairing"]
    assert api.post("/matches?accept=unlike_pairing", **sent)["event_id"] is None
    assert ("Ada", "Dina") in night.open
    assert api.post("/matches?pairing=result&rematch=true", **sent)["round"] == "Semifinale"
    assert ("Ada", "Dina") not in night.open


def test_a_page_asks_about_a_match_that_is_unlike_its_pairing(lite):
    night = Night(lite, 2, SEEDED)
    night.draw()
    admin, typed = Visitor(lite).as_user(lite), {"played_on": TODAY, "winner": "Bo", "loser": "Ada", "length": 3}
    admin.post("/enter", **typed, choice=first_choice_on(admin.post("/enter", 409, **typed)))
    assert night.places == {"Bo": 1, "Ada": 2}


def test_of_two_rows_the_one_that_fits_is_the_pairings_result(api, night):
    short = f"date,winner,loser,length\n{TODAY},Ada,Dina,3\n"
    assert [(each["code"], each["row"]) for each in api.load(short, 409)["questions"]] == [("unlike_pairing", 2)]
    api.load(short + f"{TODAY},Dina,Ada,7\n{TODAY},Bo,Cato,7\n")
    assert night.open == [("Bo", "Dina")]


@pytest.mark.parametrize("elsewhere", [{"stage": "Jackpot"}, {"casual": True}, {"event_id": 2}])
def test_a_match_that_says_that_it_is_elsewhere_leaves_the_pairing_open(api, night, elsewhere):
    api.post("/events", name="Stigen", starts_on=str(TODAY))
    api.match("Dina", "Ada", TODAY, **{"event_id": night.id} | elsewhere)
    assert ("Ada", "Dina") in night.open
    night.win("Ada")
    night.play_out()
    assert (night.places["Ada"], night.results["findings"]) == (1, [])


@pytest.mark.parametrize("event", ["", "Klubbkveld"])
def test_a_sheet_plays_a_whole_bracket_in_any_order_and_undoing_it_opens_the_pairings_again(api, night, event):
    content = sheet("Dina,Bo", "Dina,Ada", "Bo,Cato", event=event)
    imported = api.load(content)
    assert night.places == {"Dina": 1, "Bo": 2, "Ada": 3, "Cato": 3}
    api.delete(f"/imports/{imported['id']}")
    assert night.open == [("Ada", "Dina"), ("Bo", "Cato")]


def test_a_growing_sheet_leaves_its_earlier_rows_as_their_pairings_have_them(api, night):
    api.load(sheet("Dina,Ada"))
    api.load(sheet("Dina,Ada", "Bo,Cato"))
    assert (night.open, len(api.everything("/matches"))) == ([("Bo", "Dina")], 2)


def test_a_match_that_was_typed_before_its_pairing_opened_is_asked_about_and_taken(api, night):
    early = api.match("Bo", "Ada", TODAY, event_id=night.id, round="Finale")
    assert codes(early["warnings"]) == ["outside_the_draw"]
    night.win("Ada")
    night.win("Bo")
    assert asked(night.win("Bo", status=409)) == ["already_stored"]
    path = f"/pairings/{night.pairing_of('Bo')['id']}/result"
    api.expect(200, "PUT", path, json={"winner": "Bo"}, params={"same_as": early["id"]})
    assert (night.places["Bo"], night.results["findings"], len(api.everything("/matches"))) == (1, [], 3)


def test_a_player_reports_a_pairing_in_another_clubs_event_and_the_opponent_confirms(api):
    oslo = api.post("/clubs", name="Oslo")["id"]
    night = Night(api, 4, SEEDED, club_id=oslo)
    night.draw()
    ada, dina = (api.user("player", player_id=night.ids[name]) for name in ("Ada", "Dina"))
    assert ada.submit("Ada", "Dina", TODAY, 403)["code"] == "self_reporting_off"
    api.expect(200, "PATCH", f"/clubs/{oslo}", json={"self_reporting": True})
    assert ada.submit("Ada", "Bo", TODAY, 403)["code"] == "self_reporting_off"
    bergen = api.post("/clubs", name="Bergen")["id"]
    api.expect(200, "PATCH", f"/clubs/{bergen}", json={"self_reporting": True})
    api.patch(f"/players/{night.ids['Ada']}", club_id=bergen)

    report = ada.submit("Ada", "Dina", TODAY)
    assert (report["event_id"], report["round"], report["waits_for_host"]) == (night.id, "Semifinale", False)
    assert ("Ada", "Dina") in night.open
    confirmed = dina.post(f"/submissions/{report['id']}/confirm", 200)
    assert night.pairings()[0]["match_id"] == confirmed["match_id"]


@pytest.fixture
def reporters(api):
    """Give a drawn event that takes reports, and the logins of Ada and Dina, who meet there."""
    oslo = api.post("/clubs", name="Oslo")["id"]
    bergen = api.post("/clubs", name="Bergen")["id"]
    night = Night(api, 4, SEEDED, club_id=oslo)
    night.draw()
    for club_id in (oslo, bergen):
        api.expect(200, "PATCH", f"/clubs/{club_id}", json={"self_reporting": True})
    for name in ("Ada", "Dina"):
        api.patch(f"/players/{night.ids[name]}", club_id=bergen)
    return night, *(api.user("player", player_id=night.ids[name]) for name in ("Ada", "Dina"))


def test_a_report_that_is_unlike_its_pairing_is_asked_about_once(reporters):
    night, ada, dina = reporters
    assert asked(ada.submit("Ada", "Dina", TODAY, 409, length=3)) == ["unlike_pairing"]
    report = ada.submit("Ada", "Dina", TODAY, answer="accept=unlike_pairing", length=3)
    assert dina.post(f"/submissions/{report['id']}/confirm", 200)["match"]["event_id"] is None
    assert ("Ada", "Dina") in night.open


@pytest.mark.parametrize(("winner", "told"), [("Ada", []), ("Dina", ["overruled"])])
def test_the_hosts_tap_settles_the_reports_of_that_pairing(api, reporters, winner, told):
    night, ada, dina = reporters
    report = ada.submit("Ada", "Dina", TODAY, winner_score=7, loser_score=2)
    dina.submit("Ada", "Dina", TODAY)
    match = night.win(winner)
    assert [(each["state"], each["match_id"]) for each in api.everything("/submissions")] == [
        ("confirmed", match["id"])
    ] * 2
    assert [each["kind"] for each in ada.everything("/inbox")] == told
    dina.post(f"/submissions/{report['id']}/confirm", 200)
    assert len(api.everything("/matches")) == 1


def test_an_imported_result_settles_its_report_and_leaves_that_of_another_match(api, reporters):
    _, ada, _ = reporters
    ada.submit("Ada", "Dina", TODAY)
    ada.submit("Ada", "Dina", TODAY, answer="rematch=true")
    api.load(sheet("Ada,Dina"))
    assert [each["state"] for each in api.everything("/submissions")] == ["pending", "confirmed"]


def test_a_players_tap_that_comes_after_the_hosts_is_not_taken_for_their_next_pairing(lite):
    oslo = lite.post("/clubs", name="Oslo")["id"]
    lite.expect(200, "PATCH", f"/clubs/{oslo}", json={"self_reporting": True})
    night = Night(lite, 2, {"form": "triple_elimination"}, club_id=oslo)
    night.draw()
    ada = Visitor(lite).as_user(lite, lite.user("player", player_id=1).get("/me")["id"])
    tap = {"pairing_id": night.pairing_of("Ada")["id"], "event_id": night.id, "played_on": TODAY, "length": 7}
    night.win("Ada")
    night.draw()
    assert "Match 1 is stored already" in ada.post("/report", 409, **tap, opponent="Bo", result="won").text


def test_confirming_one_of_two_reports_of_a_pairing_settles_both(api, reporters):
    _, ada, dina = reporters
    report = ada.submit("Ada", "Dina", TODAY)
    dina.submit("Ada", "Dina", TODAY)
    dina.post(f"/submissions/{report['id']}/confirm", 200)
    assert [each["state"] for each in api.everything("/submissions")] == ["confirmed"] * 2


# Corrections


def test_a_wrong_tap_is_corrected_and_a_tap_for_the_old_pairing_finds_nothing(api, night):
    wrong = night.win("Dina")
    night.win("Bo")
    stale = night.pairing_of("Bo")
    api.patch(f"/matches/{wrong['id']}", winner="Ada", loser="Dina")
    assert night.open == [("Ada", "Bo")]
    api.expect(404, "PUT", f"/pairings/{stale['id']}/result", json={"winner": "Bo"})


def test_a_wrong_tap_that_is_found_after_the_final_names_no_winner_until_the_final_is_corrected_too(api, night):
    wrong = night.win("Dina")
    night.win("Bo")
    final = night.win("Dina")
    corrected = api.patch(f"/matches/{wrong['id']}", winner="Ada", loser="Dina")
    assert codes(corrected["warnings"]) == codes(night.results["findings"]) == ["plays_on_after_loss"]
    assert 1 not in night.places.values()
    api.patch(f"/matches/{final['id']}", winner="Ada")
    assert (night.places, night.results["findings"]) == ({"Ada": 1, "Bo": 2, "Cato": 3, "Dina": 3}, [])


def test_a_void_opens_its_pairing_again_and_restoring_it_closes_it(api, night):
    match = night.win("Dina")
    night.win("Bo")
    api.delete(f"/matches/{match['id']}")
    assert night.open == [("Ada", "Dina")]
    api.post(f"/matches/{match['id']}/restore", 200, reason="It was right")
    assert night.open == [("Bo", "Dina")]


@pytest.mark.parametrize("change", [None, {"casual": True}, {"event_id": None}, {"loser": "Bo"}])
def test_a_pairing_that_has_lost_its_match_takes_one_with_no_event(api, night, change):
    path = f"/matches/{api.match('Ada', 'Dina', TODAY)['id']}"
    if change:
        api.patch(path, **change)
    else:
        api.delete(path)
    assert "result_of_pairing" in codes(api.match("Dina", "Ada", TODAY)["warnings"])


def test_other_labels_on_a_played_match_change_no_place(api, night):
    night.play_out()
    for match in api.everything("/matches"):
        api.patch(f"/matches/{match['id']}", stage="Gruppe C", round="1", **{"class": f"K{match['id']}"})
    assert (night.places, night.results["findings"]) == ({"Ada": 1, "Bo": 2, "Cato": 3, "Dina": 3}, [])


# Merging and anonymising


def test_a_seat_follows_a_merge_and_shows_no_anonymised_name(api, night):
    night.win("Dina")
    (real,) = api.players("Dina Lund")
    api.post(f"/players/{real}/merge", 200, duplicate_id=night.ids["Dina"], reason="The same")
    night.win("Bo")
    assert night.open == [("Bo", "Dina Lund")]
    api.post(f"/players/{real}/anonymise", 200, reason="Asked")
    assert "Dina" not in str(night.pairings())


def test_one_who_is_ticked_twice_is_merged_once_the_idle_seat_is_given_up(api, night):
    (twin,) = api.players("Ada B")
    night.enter(*night.ids, twin)
    merge = {"duplicate_id": twin, "reason": "The same"}
    assert api.post("/players/1/merge", 409, **merge)["code"] == "both_in_a_draw"
    night.enter(*night.ids)
    api.post("/players/1/merge", 200, **merge)
    night.play_out()
    assert night.places == {"Ada": 1, "Bo": 2, "Cato": 3, "Dina": 3}


def test_a_draw_outlasts_being_merged_into_a_typed_copy_of_its_event(api, night):
    night.play_out()
    api.post("/events", name="Torsdagscup", starts_on=str(TODAY))
    for pair in ("Ada Dina", "Bo Cato", "Ada Bo"):
        api.match(*pair.split(), TODAY, event_id=2)
    api.post("/events/2/merge?copies=void", 200, duplicate_id=night.id, reason="One evening")
    assert (night.places, night.results["findings"]) == ({"Ada": 1, "Bo": 2, "Cato": 3, "Dina": 3}, [])
    assert sorted(each["match_id"] for each in night.pairings()) == [4, 5, 6]


@pytest.mark.parametrize(("stays", "goes"), [(1, 2), (2, 1)])
def test_a_result_that_was_typed_into_a_duplicate_event_finds_its_pairing_with_the_merge(api, night, stays, goes):
    api.post("/events", name="Torsdagscup", starts_on=str(TODAY))
    api.match("Dina", "Ada", TODAY, event_id=2)
    api.post(f"/events/{stays}/merge", 200, duplicate_id=goes, reason="One evening")
    assert night.open == [("Bo", "Cato")]


def test_two_draws_are_not_merged(api, night):
    Night(api, 4, SEEDED).draw()
    assert api.post("/events/1/merge", 409, duplicate_id=2, reason="One evening")["code"] == "both_are_drawn"


def test_a_no_show_gets_no_further_by_a_bye_and_earns_no_points(lite):
    night = Night(lite, 6, SEEDED)
    night.draw()
    night.withdraw("Ada")
    night.play_out()
    assert night.places == {"Bo": 1, "Dina": 2, "Cato": 3, "Ada": 4, "Eir": 4, "Finn": 4}
    lite.post("/series", name="Cup", since=str(TODAY), until=str(TODAY), rule={"places": {1: 6, 2: 4, 3: 2, 4: 1}})
    points = {row["name"]: row["points"] for row in lite.everything("/series/1/table")}
    assert points == {"Bo": 6, "Dina": 4, "Cato": 2, "Eir": 1, "Finn": 1}
