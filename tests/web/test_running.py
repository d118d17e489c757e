"""The pages of an event that is drawn here, with no scripts."""

import pytest

from tests.support.clock import TODAY
from tests.support.evenings import PLAYOFF, SEEDED, Night
from tests.support.site import Visitor, fields_of, first_choice_on, text_of


@pytest.fixture
def host(lite):
    return Visitor(lite).as_user(lite)


def press(host, night, action, status=200, **fields):
    """Send one of the forms on the host's page."""
    path = f"{night.path}/run/{action}"
    return host.post(path, status, **fields_of(host.get(f"{night.path}/run"), path) | fields)


def test_a_winner_is_tapped_as_a_plain_form(lite, host):
    night = Night(lite, 2, SEEDED)
    press(host, night, "draw")
    done = press(host, night, f"results/{night.pairing_of('Bo')['id']}", winner="Bo", score="7-5")
    assert "Winner Bo" in text_of(done)
    assert lite.get("/matches/1")["loser_score"] == 5


def test_the_sheet_the_big_screen_and_the_players_page_show_the_table_and_what_the_match_then_gives(lite):
    night = Night(lite, 2, SEEDED)
    night.draw()
    visitor = Visitor(lite)
    pages = [visitor.get(path) for path in (f"{night.path}/pairings", f"{night.path}/screen", "/players/2")]
    assert all('<img class="qr' in page.text for page in pages[:2])
    match = night.win("Bo")
    for page in pages:
        assert "Table 1 · to 7" in text_of(page)
        assert f"/ −{-match['loser']['change']:.1f} Bo +{match['winner']['change']:.1f} /" in text_of(page)
    assert "Table 1" not in text_of(visitor.get("/players/2"))


def test_the_events_page_says_how_often_it_was_drawn_and_who_was_swapped(lite, host):
    night = Night(lite, 4, SEEDED)
    press(host, night, "draw")
    stale = fields_of(host.get(f"{night.path}/run"), f"{night.path}/run/take-back")
    press(host, night, "take-back", reason="Eir was not ticked")
    press(host, night, "draw")
    assert "has changed since you saw it" in text_of(
        host.post(f"{night.path}/run/take-back", 409, **stale | {"reason": "Again"})
    )
    press(host, night, "swap", one=1, other=2)
    shown = text_of(Visitor(lite).get(night.path))
    assert "Drawn 2 times. The host has swapped Ada and Bo." in shown
    assert "Eir was not ticked" not in shown


def test_two_last_seats_are_settled_one_tap_at_a_time(lite, host):
    night = Night(lite, 3, {"stage": "Gruppe A"}, PLAYOFF)
    night.draw()
    for pair in ("Ada Bo", "Bo Cato", "Cato Ada"):
        night.win(*pair.split())
    action = f"{night.path}/run/draw"
    asked = press(host, night, "draw", 409)
    assert "Ada, Bo, Cato are level, and the playoff has room for 2 of them" in text_of(asked)
    again = host.post(action, 409, **fields_of(asked, action), choice="goes_on=3")
    host.post(action, **fields_of(again, action), choice=first_choice_on(again))
    assert night.open == [("Ada", "Cato")]


def test_those_who_go_home_are_left_out_of_the_consolation(lite, host):
    night = Night(lite, 8, SEEDED, {"stage": "Oppsamling"})
    night.draw()
    for name in ("Ada", "Bo", "Cato"):
        night.win(name)
    assert "Finn goes home Gro goes home Hege goes home" in text_of(host.get(f"{night.path}/run"))
    host.post(f"{night.path}/run/withdraw", player_id=night.ids["Gro"])
    press(host, night, "draw")
    assert night.pairing_of("Finn", "Hege")["stage"] == "Oppsamling"


def test_two_hosts_tick_at_once_and_neither_undoes_the_other(lite, host):
    night = Night(lite, 2, SEEDED)
    siri, tor = lite.players("Siri", "Tor")
    path = f"{night.path}/run/setup"
    opened = fields_of(host.get(path), path) | {"listed": [1, 2]}
    host.post(path, **opened | {"came": [1, siri], "length": 5})
    host.post(path, **opened | {"came": [1, 2, tor]})
    assert {each["name"] for each in lite.everything(f"{night.path}/entrants")} == {"Ada", "Siri", "Tor"}
    assert {each["length"] for each in night.draw()["items"]} == {5}


def choose_way(host, night, **choices):
    """Save the page of who has come with other choices, and return the names of the class's stages."""
    path = f"{night.path}/run/setup"
    host.post(path, **fields_of(host.get(path), path) | {"came": list(night.ids.values())} | choices)
    return [stage["name"] for stage in night.results["classes"][0]["stages"]]


@pytest.mark.parametrize(
    ("language", "way", "names"),
    [
        ("en", "groups_and_cup", ["Group A", "Group B", "Playoff", "Consolation"]),
        ("nb", "groups_and_cup", ["Gruppe A", "Gruppe B", "Sluttspill", "Oppsamling"]),
        ("en", "swiss_and_cup", ["Swiss", "Playoff", "Consolation"]),
        ("nb", "swiss_and_cup", ["Monrad", "Sluttspill", "Oppsamling"]),
    ],
)
def test_the_stages_are_named_in_the_hosts_language_and_are_played_to_the_end(lite, language, way, names):
    night = Night(lite, 6)
    host = Visitor(lite, language).as_user(lite)
    assert choose_way(host, night, way=way, consolation="true", advance=6) == names  # All go on, so no tie stops it.
    night.play_out()
    assert night.places["Ada"] == 1
    assert {match["stage"] for match in lite.everything("/matches")} == set(names)


@pytest.mark.parametrize(
    ("first", "second", "names"), [("nb", "en", ["Monrad", "Sluttspill"]), ("en", "nb", ["Swiss", "Playoff"])]
)
def test_a_drawn_class_keeps_its_names_when_its_form_is_changed_in_the_other_language(lite, first, second, names):
    night = Night(lite, 4)
    choose_way(Visitor(lite, first).as_user(lite), night, way="swiss")
    night.draw()
    other_host = Visitor(lite, second).as_user(lite)
    assert choose_way(other_host, night, way="swiss_and_cup", length=5) == names
    assert {pairing["length"] for pairing in night.pairings()} == {5}


def test_a_ready_way_takes_over_the_stages_that_are_typed_in_the_other_language(lite, host):
    night = Night(lite, 2)
    lite.match("Ada", "Bo", TODAY, event_id=night.id, stage="Monrad", round="1")
    host.edit(f"{night.path}/stages", ready="swiss_and_cup")
    assert [stage["name"] for stage in night.results["classes"][0]["stages"]] == ["Monrad", "Sluttspill"]


def test_last_weeks_evening_is_copied_and_its_players_and_the_sign_ups_are_offered(lite):
    club_id = lite.post("/clubs", name="Oslo")["id"]
    night = Night(lite, 2, {"form": "double_elimination", "length": 5}, club_id=club_id)
    lite.patch(night.path, starts_on="2027-01-08", ends_on="2027-01-08")
    lite.players("Member", club_id=club_id)
    (keen,) = lite.players("Keen")
    secretary = Visitor(lite).as_user(lite, lite.post("/users", name="s", role="secretary", club_id=club_id)["id"])
    assert "Start one like Klubbkveld of" in text_of(secretary.get("/events"))
    secretary.post("/events/tonight", copy=night.id)
    player = Visitor(lite).as_user(lite, lite.post("/users", name="p", role="player", player_id=keen)["id"])
    assert "You are signed up." in text_of(player.post("/events/2/sign-up"))

    path = "/events/2/run/setup"
    setup = secretary.get(path)
    assert "Signed up Keen Played last time Ada Bo Members Member" in text_of(setup)
    fields = fields_of(setup, path)
    assert (fields["way"], fields["length"], "came" in fields) == ("double_elimination", "5", False)
    fields |= {"came": [1], "newcomers": "Nora Ny"}
    secretary.post(path, **fields, choice=first_choice_on(secretary.post(path, 409, **fields)))
    entrants = [lite.get(f"/players/{each['player_id']}") for each in lite.everything("/events/2/entrants")]
    assert {(each["name"], each["club"]) for each in entrants} == {("Ada", None), ("Nora Ny", "Oslo")}


def test_a_newcomer_who_may_be_a_known_player_is_asked_about(lite, host):
    lite.players("Kari Nordmann")
    night = Night(lite, 2, SEEDED)
    path = f"{night.path}/run/setup"
    asked = host.post(path, 409, **fields_of(host.get(path), path) | {"came": [1, 2], "newcomers": "Kari Nordman"})
    assert "Kari Nordmann" in text_of(asked)
    assert len(lite.everything("/players")) == 3


def test_an_early_round_of_a_cup_is_named_in_the_readers_language(lite):
    night = Night(lite, 11, SEEDED)
    night.draw()
    assert "1/8-final Ada" in text_of(Visitor(lite).get(f"{night.path}/pairings?lang=en"))
    assert "1/8-finale Ada" in text_of(Visitor(lite).get(f"{night.path}/pairings?lang=nb"))
