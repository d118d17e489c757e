"""A team league's forms, without scripts."""

from tests.support.clock import TODAY
from tests.support.leagues import League
from tests.support.site import Visitor, fields_of, first_choice_on, text_of

FIRST_ROUND = "/events/1/fixture?home=1&away=2&round=1"


def row(number, home, away, won, points=""):
    return {f"home-{number}": home, f"away-{number}": away, f"won-{number}": won, f"points-{number}": points}


def test_a_host_types_the_squads_and_a_fault_stands_by_its_team(lite):
    lite.players("Kari Nordmann", "Bjørn Ås")
    lite.post("/events", name="Osloserien", starts_on=str(TODAY))
    host = Visitor(lite).as_user(lite)
    typed = {"name-1": "Nord", "players-1": "Kari Nordmann", "name-3": "Sør", "players-3": "Bjørn Ås\nSolveig Tangen"}
    refused = host.edit("/events/1/teams", 422, **typed)
    assert first_choice_on(refused) == "player=Solveig Tangen=new"
    assert "Row 3" not in text_of(refused)
    refused = host.edit("/events/1/teams", 422, **typed | {"players-3": "Kari Nordmann"})
    assert 'id="f-events-1-teams-players-3-note" role="alert"' in refused.text
    assert "Kari Nordmann is in the squad of Nord" in text_of(refused)

    opened = fields_of(host.get("/events/1/teams"), "/events/1/teams")
    host.edit("/events/1/teams", **typed, create_players="true")
    teams = lite.get("/events/1/teams")["teams"]
    assert [[each["name"] for each in team["players"]] for team in teams] == [
        ["Kari Nordmann"],
        ["Bjørn Ås", "Solveig Tangen"],
    ]
    assert "changed the teams meanwhile" in text_of(host.post("/events/1/teams", 412, **opened | typed))
    assert "Sør: Bjørn Ås, Solveig Tangen" in text_of(host.get("/admin/audit"))


def test_a_fixture_is_saved_whole_or_not_at_all_and_can_be_finished_later(lite):
    league = League(lite, ends_on=TODAY)
    host = Visitor(lite).as_user(lite)
    first_two = row(1, 1, 4, "away", 7) | row(3, 2, 5, "home walkover") | {"played_on": "2025-03-01"}
    refused = host.edit(FIRST_ROUND, 422, **first_two | {"points-1": 13})
    assert 'id="f-events-1-fixture-points-1-note" role="alert"' in refused.text
    assert league.scores() == []

    host.edit(FIRST_ROUND, **first_two)
    stored = [(each["winner"]["id"], each["loser_score"], each["outcome"]) for each in lite.everything("/matches")]
    assert sorted(stored) == [(2, None, "walkover"), (4, 7, "played")]
    asked = host.edit(FIRST_ROUND, 409, **row(1, 1, 4, "away", 7), played_on="2025-03-01")
    host.post("/events/1/fixture", **fields_of(asked, "/events/1/fixture"), choice=first_choice_on(asked))
    assert league.scores() == [("1", 1, 1)]

    which = {"home": 1, "away": 2, "round": 1}
    refused = host.post("/events/1/fixture/stand-in", 422, **which, team_id=1, player="Anne Sør")
    assert "Anne Sør is in the squad of Sør" in text_of(refused)
    host.post("/events/1/fixture/stand-in", **which, team_id=1, player="Solveig Tangen", player_new="guest")
    assert "2–1 Won by Nord." in text_of(host.edit(FIRST_ROUND, **row(1, 7, 6, "home")))


def test_a_league_is_not_offered_as_tonights_event_or_as_one_to_copy(lite):
    League(lite).match(1, 4)
    League(lite, ("Øst", "Vest"), ends_on=TODAY)
    page = text_of(Visitor(lite).as_user(lite).get("/events"))
    assert ("Start tonight's event" in page, "Run Osloserien" in page, "one like" in page) == (True, False, False)


def test_a_days_fixture_can_be_given_a_round(lite):
    league = League(lite)
    league.match(1, 4)
    league.match(5, 2)
    host = Visitor(lite).as_user(lite)
    assert "/events/1/fixture?home=1&amp;away=2&amp;day=2025-03-01" in host.get("/events/1").text
    sent = {"home": 1, "away": 2, "day": "2025-03-01", "new_round": 4, "reason": "It goes on"}
    other = Visitor(lite).as_user(lite, lite.user("secretary").get("/me")["id"])
    other.post("/events/1/fixture/round", 403, **sent)
    host.post("/events/1/fixture/round", **sent)
    assert league.scores() == [("4", 1, 1)]
    assert "Choose two different teams." in text_of(host.http.get("/events/1/fixture?home=1&away=1&round=1"))


def test_the_other_pages_of_an_event_work_for_a_league(lite):
    league = League(lite)
    rows = [f"2025-03-{day:02},{name} Nord,{name} Sør,13,Osloserien" for day in (1, 15) for name in ("Anne", "Bjørn")]
    lite.load("\n".join(["date,winner,loser,length,event", *rows]))
    host = Visitor(lite).as_user(lite)
    for page in ("run", "run/setup", "entrants", "pairings", "screen"):
        host.get(f"{league.path}/{page}")
    assert "Winner Nord" in text_of(host.edit(f"{league.path}/places"))
    host.get(f"{league.path}/stages")
    assert (league.places(), league.findings()) == ({"Nord": {1}, "Sør": {2}}, [])


def test_a_host_moves_a_player_and_is_asked_about_the_played_matches(lite):
    league = League(lite)
    league.fixture("Nord", "Sør", 2)
    host = Visitor(lite).as_user(lite)
    asked = host.edit("/events/1/teams", 409, **{"players-1": "Bjørn Nord\nCato Nord"})
    saved = host.post("/events/1/teams", **fields_of(asked, "/events/1/teams"), choice=first_choice_on(asked))
    assert "Anne Nord has left Nord." in text_of(saved)
    assert league.table()[0] == (1, "Nord", 1, 2, 2, 1)


def test_a_fixtures_screen_has_no_findings_about_other_fixtures(lite):
    league = League(lite, ("Nord", "Sør", "Vest"))
    league.fixture("Nord", "Sør", 2, round="1")
    league.match(1, 5, round="1")
    host = Visitor(lite).as_user(lite)
    assert "matches already" in text_of(host.get(FIRST_ROUND))
    assert "matches already" not in text_of(host.get("/events/1/fixture?home=1&away=3&round=2"))
