"""Making a draw through the API, and what it refuses."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from app.faults import ConflictError
from app.services import drawing
from app.services.core.actors import OPERATOR
from tests.support.client import Api, asked, choices, codes
from tests.support.clock import TODAY
from tests.support.evenings import NAMES, PLAYOFF, SEEDED, Night, names_in

SWISS = {"form": "table", "rounds": 2}


def test_a_knockout_is_drawn_once_and_each_pairing_appears_when_its_players_are_known(api):
    night = Night(api, 5, SEEDED | {"length": 5, "final_length": 9})
    drawn = night.draw()["items"]
    assert [(names_in(each), each["round"], each["table"], each["length"], each["match_id"]) for each in drawn] == [
        (("Dina", "Eir"), "Kvartfinale", 1, 5, None),
        (("Bo", "Cato"), "Semifinale", 2, 5, None),
    ]
    assert Api(api.http).get(f"{night.path}/pairings")["items"] == drawn
    assert night.draw(409)["code"] == "nothing_to_draw"
    night.win("Eir")
    assert (night.pairing_of("Ada", "Eir")["table"], night.open) == (1, [("Ada", "Eir"), ("Bo", "Cato")])
    night.win("Eir")
    night.win("Bo")
    final = night.win("Eir", winner_score=9, loser_score=2)
    assert (final["round"], final["length"], final["event_id"], final["played_on"]) == ("Finale", 9, 1, str(TODAY))
    assert final["winner"]["change"] > 0
    assert night.places == {"Eir": 1, "Bo": 2, "Ada": 3, "Cato": 3, "Dina": 5}
    assert night.results["findings"] == []
    assert "finished" in night.draw(409)["detail"]
    assert len(night.pairings(open=False)) == 4


def test_a_swiss_gives_a_bye_that_is_a_win_and_ends_after_its_rounds(lite):
    night = Night(lite, 3, SWISS)
    night.play_out()
    (stage,) = night.results["classes"][0]["stages"]
    assert (stage["finished"], [each["name"] for each in stage["rounds"]]) == (True, ["1", "2"])
    assert len({bye["name"] for bye in stage["byes"]}) == 2
    assert sum(placing["wins"] for placing in stage["placings"]) == 4


@pytest.mark.parametrize(
    ("count", "stages", "code"),
    [(4, [], "no_form"), (1, [SEEDED], "nothing_to_draw"), (4, [{"stage": "Fighter"}], "cannot_be_drawn")],
)
def test_a_draw_that_cannot_be_made_says_why(lite, count, stages, code):
    assert Night(lite, count, *stages).draw(409)["code"] == code


def test_a_draw_is_taken_back_until_a_match_of_it_is_played_and_everyone_sees_how_often(api):
    night = Night(api, 4, SWISS)
    assert api.delete(f"{night.path}/draw", 409)["code"] == "nothing_drawn"
    for _ in range(2):
        stale = night.draw()["items"][0]
        assert api.delete(f"{night.path}/draw")["items"] == []
    night.draw()
    gone = api.expect(404, "PUT", f"/pairings/{stale['id']}/result", json={"winner": stale["players"][0]["id"]})
    assert gone["code"] == "unknown_pairing"
    (note,) = Api(api.http).everything(f"{night.path}/draw-notes")
    assert (note["kind"], note["round"], note["times"], note["is_drawn_again"]) == ("taken_back", "1", 2, True)
    night.win("Ada")
    assert api.delete(f"{night.path}/draw", 409)["code"] == "draw_is_played"
    night.win(night.open[0][0])
    night.draw()
    api.delete(f"{night.path}/draw")
    assert [each["round"] for each in night.pairings()] == ["1", "1"]


def test_two_players_are_swapped_and_everyone_sees_it(api):
    night = Night(api, 4, SEEDED)
    night.draw()
    api.post(f"{night.path}/swaps", 200, players=["Dina", "Bo"])
    assert night.open == [("Ada", "Bo"), ("Cato", "Dina")]
    (note,) = Api(api.http).everything(f"{night.path}/draw-notes")
    assert (note["kind"], names_in(note)) == ("swap", ("Bo", "Dina"))
    night.win("Ada")
    assert api.post(f"{night.path}/swaps", 409, players=["Ada", "Cato"])["code"] == "cannot_swap"


def test_an_event_can_be_read_when_a_player_who_was_swapped_in_it_is_removed(lite):
    night = Night(lite, 3, SEEDED)
    added = lite.load("name\nDina\n")["id"]
    night.enter(*night.ids, "Dina")
    night.draw()
    lite.post(f"{night.path}/swaps", 200, players=["Ada", "Bo"])
    lite.post(f"{night.path}/swaps", 200, players=["Cato", "Dina"])
    night.enter(*night.ids)
    lite.delete(f"/imports/{added}")
    lite.get("/players/4", 404)
    assert [names_in(note) for note in lite.everything(f"{night.path}/draw-notes")] == [("Ada", "Bo")]
    for page in ("", "/pairings", "/screen"):
        assert lite.http.get(night.path + page).status_code == 200


def test_two_players_change_groups(lite):
    night = Night(lite, 4, *({"stage": f"Gruppe {letter}", "seeded": True} for letter in "AB"))
    night.draw()
    assert night.open == [("Ada", "Dina"), ("Bo", "Cato")]
    lite.post(f"{night.path}/swaps", 200, players=["Dina", "Bo"])
    assert night.open == [("Ada", "Bo"), ("Cato", "Dina")]


def test_of_two_hosts_who_draw_at_once_one_makes_the_draw(api):
    night = Night(api, 8, SWISS)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: api.send("POST", f"{night.path}/draw"), range(4)))
    assert sorted(answer.status_code for answer in answers) == [201, 409, 409, 409]
    assert {answer.json().get("code") for answer in answers} == {None, "nothing_to_draw"}
    assert len(night.open) == 4


def test_a_draw_is_not_stored_if_the_class_has_changed_while_it_was_worked_out(lite):
    night = Night(lite, 4, SWISS)
    arguments = (night.id, drawing.WhichClass(), drawing.DrawAnswers())
    with lite.archive.reading() as tx:
        proposal = drawing.propose_draw(tx, *arguments)
    night.enter("Ada", "Bo", "Cato")
    with pytest.raises(ConflictError, match="Draw again"), lite.archive.writing(OPERATOR) as tx:
        drawing.make_draw(tx, *arguments, proposal)
    assert night.pairings() == []


def tied_group(api):
    """Ada wins it, and the other three beat each other in a ring."""
    night = Night(api, 4, {"stage": "Gruppe A", "advance": 2}, PLAYOFF)
    night.draw()
    for pair in ("Ada Bo", "Ada Cato", "Ada Dina", "Bo Cato", "Cato Dina", "Dina Bo"):
        night.win(*pair.split())
    return night


def test_a_tie_for_the_last_seat_is_the_hosts_to_settle(api):
    night = tied_group(api)
    refusal = night.draw(409)
    assert asked(refusal) == ["last_seat"]
    assert choices(refusal["questions"][0]) == ["goes_on=2", "goes_on=3", "goes_on=4", "accept=last_seat"]
    assert night.draw(422, goes_on=[2, 3])["errors"][0]["field"] == "goes_on"
    night.draw(goes_on=3)
    assert night.open == [("Ada", "Cato")]
    night.win("Cato")
    assert (night.places, night.results["findings"]) == ({"Cato": 1, "Ada": 2, "Bo": 3, "Dina": 3}, [])


def test_places_that_the_host_enters_settle_a_tie_too(lite):
    night = tied_group(lite)
    placings = [{"place": place, "player": name} for place, name in enumerate(("Ada", "Dina", "Bo", "Cato"), 1)]
    lite.expect(200, "PUT", f"{night.path}/placings", json={"stage": "Gruppe A", "placings": placings})
    night.draw()
    assert night.open == [("Ada", "Dina")]


def test_each_class_is_drawn_by_itself_at_tables_of_its_own(api):
    api.players("Ada", "Bo", "Cato", "Dina")
    path = f"/events/{api.post('/events', name='NM', starts_on=str(TODAY))['id']}"
    api.expect(200, "PUT", f"{path}/stages", json={"stages": [{"form": "knockout"}]})
    for name, players in (("Mester", [1, 2]), ("Åpen", [3, 4])):
        api.expect(200, "PUT", f"{path}/entrants", json={"class": name, "players": players})
    assert api.post(f"{path}/draw", 422)["errors"][0]["code"] == "which_class"
    drawn = [api.post(f"{path}/draw", **{"class": name})["items"] for name in ("mester", "Åpen")]
    assert [(each["class"], each["table"]) for (each,) in drawn] == [("Mester", 1), ("Åpen", 2)]
    assert api.match(4, 3, TODAY, event_id=1)["class"] == "Åpen"
    assert [each["class"] for each in api.everything(f"{path}/pairings", open=True)] == ["Mester"]
    assert api.everything(f"{path}/pairings", open=True, **{"class": "Åpen"}) == []


def test_pairings_that_one_batch_opens_in_two_classes_get_different_tables(api):
    api.players(*NAMES[:8])
    path = f"/events/{api.post('/events', name='NM', starts_on=str(TODAY))['id']}"
    api.expect(200, "PUT", f"{path}/stages", json={"stages": [{"form": "knockout"}]})
    drawn = []
    for name, players in (("Mester", [1, 2, 3, 4]), ("Åpen", [5, 6, 7, 8])):
        api.expect(200, "PUT", f"{path}/entrants", json={"class": name, "players": players})
        drawn += api.post(f"{path}/draw", **{"class": name})["items"]
    assert drawn == api.everything(f"{path}/pairings")
    pairs = [[player["id"] for player in pairing["players"]] for pairing in drawn]
    results = [{"played_on": str(TODAY), "winner": one, "loser": other, "length": 7} for one, other in pairs]
    api.post("/matches/batch", matches=results[0::2])
    api.post("/matches/batch", matches=results[1::2])
    finals = api.everything(f"{path}/pairings", open=True)
    assert [(each["class"], each["table"]) for each in finals] == [("Mester", 1), ("Åpen", 2)]


# Entrants and stages that change


def test_a_late_entrant_takes_a_bye_and_a_no_show_is_struck_off(api):
    night = Night(api, 3, SEEDED)
    night.draw()
    api.players("Siri")
    night.enter("Ada", "Bo", "Cato", "Siri")
    assert night.open == [("Ada", "Siri"), ("Bo", "Cato")]
    night.win("Siri")
    assert night.enter("Bo", "Cato", "Siri", status=409)["code"] == "has_played"
    night.enter("Ada", "Bo", "Siri")
    assert night.open == [("Bo", "Siri")]
    night.win("Bo")
    assert night.places == {"Bo": 1, "Siri": 2, "Ada": 3}
    assert night.enter("Ada", "Bo", "Cato", "Siri", status=409)["code"] == "too_late_to_enter"


def test_one_who_comes_between_two_rounds_of_a_swiss_plays_the_next(lite):
    night = Night(lite, 3, SWISS)
    night.draw()
    night.win(*night.open[0])
    lite.players("Siri")
    night.enter("Ada", "Bo", "Cato", "Siri")
    assert night.open == []
    assert len(night.draw()["items"]) == 2


def test_a_withdrawal_lets_the_opponent_go_on_with_no_match_and_can_be_taken_back(api):
    night = Night(api, 4, SEEDED)
    night.draw()
    closed = night.pairing_of("Dina")
    night.win("Bo")
    night.withdraw("Dina")
    assert night.open == [("Ada", "Bo")]
    assert (
        api.expect(409, "PUT", f"/pairings/{closed['id']}/result", json={"winner": "Ada"})["code"]
        == "pairing_is_closed"
    )
    night.withdraw("Dina", withdrawn=False)
    assert night.open == [("Ada", "Dina")]
    night.withdraw("Dina")
    night.win("Ada")
    assert (night.places, len(api.everything("/matches"))) == ({"Ada": 1, "Bo": 2, "Cato": 3, "Dina": 3}, 2)


def test_a_drawn_stage_keeps_its_form_but_can_get_another_length_and_what_follows_it(lite):
    night = Night(lite, 4, {"stage": "Monrad", "form": "table", "rounds": 3})
    night.draw()
    for other in ([{"stage": "Monrad", "form": "knockout"}], [SEEDED], []):
        assert night.declare(*other, status=409)["code"] == "stage_is_drawn"
    night.declare({"stage": "Monrad", "form": "table", "rounds": 1, "length": 3, "advance": 2}, PLAYOFF)
    assert {each["length"] for each in night.pairings()} == {3}
    night.play_out()
    assert [each["round"] for each in night.pairings()] == ["1", "1", "Finale"]


# Typed first, and then drawn


def test_a_swiss_that_was_begun_on_paper_is_drawn_on_from_its_typed_rounds(api):
    night = Night(api, 4, SWISS)
    api.match("Ada", "Bo", TODAY, event_id=night.id, round="1")
    assert "Round 1 lacks 2 entrants" in night.draw(409)["detail"]
    api.match("Cato", "Dina", TODAY, event_id=night.id, round="Runde 1")
    night.draw()
    assert night.open == [("Ada", "Cato"), ("Bo", "Dina")]
    night.play_out()
    assert night.places == {"Ada": 1, "Bo": 2, "Cato": 2, "Dina": 4}


def test_typed_groups_get_their_missing_pairings_and_a_playoff(lite):
    night = Night(lite, 3, {"stage": "Gruppe A"}, PLAYOFF)
    for loser in ("Bo", "Cato"):
        lite.match("Ada", loser, TODAY, event_id=night.id, stage="gruppe a")
    assert [names_in(each) for each in night.draw()["items"]] == [("Bo", "Cato")]
    night.play_out()
    assert night.places == {"Ada": 1, "Bo": 2, "Cato": 3}


def test_a_typed_knockout_is_not_drawn_over_but_a_warm_up_is_no_obstacle(lite):
    night = Night(lite, 4, SEEDED)
    typed = lite.match("Dina", "Ada", TODAY, event_id=night.id, round="Semifinale")
    assert night.draw(409)["code"] == "typed_already"
    lite.patch(f"/matches/{typed['id']}", round=None)
    night.play_out()
    assert (night.places, codes(night.results["findings"])) == ({"Ada": 1, "Bo": 2, "Cato": 3, "Dina": 3}, [])


# Before the draw


def test_an_event_is_copied_with_its_stages_and_without_its_entrants(api):
    night = Night(api, 4, SWISS | {"length": 5, "finished": True})
    copy = api.post(f"{night.path}/copy", starts_on="2027-01-22")
    assert (copy["name"], copy["starts_on"], copy["ends_on"]) == ("Klubbkveld", "2027-01-22", "2027-01-22")
    night.path = f"/events/{copy['id']}"
    assert api.everything(f"{night.path}/entrants") == []
    night.enter("Ada", "Bo")
    assert [each["length"] for each in night.draw()["items"]] == [5]


def test_a_player_signs_up_for_the_host_alone_to_see_and_is_no_entrant_by_that(api):
    (ada,) = api.players("Ada")
    player = api.user("player", player_id=ada)
    coming, past = (api.post("/events", name="Cup", starts_on=day)["id"] for day in ("2027-02-01", "2027-01-01"))
    for _ in range(2):
        player.expect(200, "PUT", f"/events/{coming}/sign-up")
    assert api.everything(f"/events/{coming}/sign-ups") == [{"player_id": ada, "name": "Ada", "class": None}]
    assert api.everything(f"/events/{coming}/entrants") == []
    assert "sign_up" not in [change["action"] for change in api.everything("/changes")]
    assert player.expect(409, "PUT", f"/events/{past}/sign-up")["code"] == "event_is_over"
    player.expect(200, "DELETE", f"/events/{coming}/sign-up")
    assert api.everything(f"/events/{coming}/sign-ups") == []
