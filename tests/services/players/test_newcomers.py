"""Whose members the new players in a sheet or a list become."""

import pytest

from tests.support.client import asked
from tests.support.site import Visitor, fields_of, first_choice_on, text_of

RESULTS = "date,winner,loser,length\n2025-03-01,Nora Ny,Per Fersk,7\n2025-03-01,Nora Ny,Gamle Ola,7\n"
SHEETS = {
    "results": ("/imports", RESULTS, 201, {}),
    "members": ("/imports", "name,member number\nNora Ny,1\nPer Fersk,2\n", 201, {}),
    "places": ("/events/1/placings/sheet", "place,name\n1,Nora Ny\n2,Per Fersk\n3,Gamle Ola\n", 200, {}),
    "points": (
        "/series/1/points/sheet",
        "name,points\nNora Ny,2\nPer Fersk,1\n",
        201,
        {"date": "2025-03-01", "reason": "So far"},
    ),
}
JOINED = {"Gamle Ola": None, "Nora Ny": "Oslo", "Per Fersk": "Oslo"}


def set_up_club(api):
    """Add Oslo with an event and a season, Bergen, and a player without a club. Return Oslo's secretary."""
    for name in ("Oslo", "Bergen"):
        api.post("/clubs", name=name)
    api.players("Gamle Ola")
    secretary = api.user("secretary", 1)
    secretary.post("/events", name="Cup", starts_on="2025-04-01", club_id=1)
    secretary.post("/series", name="Year", since="2025-01-01", until="2025-12-31", club_id=1, rule={"win": 1})
    return secretary


def clubs_of(api):
    return {player["name"]: player["club"] for player in api.everything("/players")}


@pytest.mark.parametrize("sheet", SHEETS)
def test_one_answer_gives_a_sheets_new_players_a_club(api, sheet):
    secretary = set_up_club(api)
    path, content, status, options = SHEETS[sheet]
    options = options | {"create_players": True}
    (question,) = secretary.upload(path, content, 409, members_of="ask", **options)["questions"]
    assert "Nora Ny, Per Fersk" in question["message"]
    assert [choice["value"] for choice in question["choices"]] == ["1", "none"]
    assert secretary.upload(path, content, 403, members_of=2, **options)["code"] == "wrong_club"
    assert secretary.upload(path, content, 422, members_of=9, **options)["code"] == "unknown_club"
    assert secretary.upload(path, content, 422, members_of="Oslo", **options)["code"] == "invalid_value"
    assert clubs_of(api) == {"Gamle Ola": None}
    secretary.upload(path, content, status, members_of=1, **options)
    assert clubs_of(api) == JOINED


def test_a_program_that_says_nothing_is_not_asked_and_a_post_can_name_the_club(lite):
    secretary = set_up_club(lite)
    secretary.load(RESULTS)
    sent = {"played_on": "2025-03-02", "winner": "Siste Mann", "loser": "Nora Ny", "length": 5}
    assert asked(secretary.post("/matches?create_players=true&members_of=ask", 409, **sent)) == ["whose_members"]
    secretary.post("/matches?create_players=true&members_of=1", **sent)
    assert clubs_of(lite) == dict.fromkeys(JOINED) | {"Siste Mann": "Oslo"}


def test_what_a_sheet_says_of_clubs_goes_before_the_answer(lite):
    secretary = set_up_club(lite)
    secretary.load("name,club\nNora Ny,Oslo\nUten Klubb,\n", members_of="ask")
    places = "place,name\n1,Per Fersk (Oslo)\n2,Vest Lending (Bergen)\n"
    secretary.upload("/events/1/placings/sheet", places, 200, create_players=True, members_of=1)
    assert clubs_of(lite) == JOINED | {"Uten Klubb": None, "Vest Lending": None}


def test_the_preview_asks_once_and_the_clubs_season_then_has_the_newcomers(lite):
    set_up_club(lite)
    secretary = Visitor(lite).as_user(lite, 2)
    path = secretary.post("/import", pasted=RESULTS).url.path
    preview = text_of(secretary.get(f"{path}?create_players=true"))
    assert preview.count("Whose members are the new players") == 1
    assert "Confirm the import" not in preview
    secretary.edit(f"{path}?create_players=true&members_of=1")
    assert clubs_of(lite) == JOINED
    assert [(row["name"], row["points"]) for row in lite.everything("/series/1/table")] == [("Nora Ny", 2)]
    lite.delete("/imports/1")
    assert clubs_of(lite) == {"Gamle Ola": None}


def test_the_list_of_entrants_asks_once(lite):
    set_up_club(lite)
    secretary = Visitor(lite).as_user(lite, 2)
    path = "/events/1/entrants"
    question = secretary.edit(path, 409, names="Nora Ny\nPer Fersk\nGamle Ola", create_players="true")
    secretary.post(path, **fields_of(question, path), choice=first_choice_on(question))
    assert clubs_of(lite) == JOINED


def test_a_newcomer_among_the_places_can_join_the_secretarys_club(lite):
    set_up_club(lite)
    browser, page = Visitor(lite).as_user(lite, 2), "/events/1/places"
    typed = {"place-1": "1", "player-1": "Nora Ny"}
    assert "New member of Oslo" in text_of(browser.edit(page, 422, **typed))
    browser.edit(page, **typed | {"player-1_new": "member"})
    assert clubs_of(lite) == {"Gamle Ola": None, "Nora Ny": "Oslo"}


def test_an_empty_table_of_a_club_says_that_its_evenings_count_only_members(lite):
    set_up_club(lite)
    lite.load(RESULTS)
    lite.post("/series", name="All", since="2025-01-01", until="2025-12-31", rule={"win": 1})
    told = "Nobody has points yet. A match outside any event gives points only to those who were the club's members"
    assert told in text_of(Visitor(lite).get("/series/1"))
    assert told not in text_of(Visitor(lite).get("/series/2"))
