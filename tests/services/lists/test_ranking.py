"""The ranking list: its order, who is on it, its pages and its CSV file. Also the calculator."""

import csv
import io
from datetime import date, timedelta

import pytest

from app.rating.formula import round_as_printed
from tests.support.norpunkt import GAINS


def add_player(api, name, rating, matches=20, last_played="2025-01-01", **facts):
    """Add a player with an opening balance on 1 January 2025, and return the id."""
    opening = {"rating": rating, "matches": matches, "date": "2025-01-01", "last_played": last_played}
    return api.players(name, opening=opening, **facts)[0]


def ranks(api, **query):
    """Return the rank and name of each row of the list."""
    return [(row["rank"], row["name"]) for row in api.everything("/ranking", **query)]


def test_equal_printed_ratings_share_a_rank_in_norwegian_order_across_pages(api):
    for name, rating in (("Åse", 1600.04), ("Øystein", 1600), ("Zoe", 1599.95), ("Best", 1700), ("Last", 1599.94)):
        add_player(api, name, rating)
    assert ranks(api, limit=2) == [(1, "Best"), (2, "Zoe"), (2, "Øystein"), (2, "Åse"), (5, "Last")]
    assert api.standings()["Åse"] == (1600.04, 20)


@pytest.fixture
def bergen(api):
    """Add four rated players and one without a rating. Return the id of the club that two of them belong to."""
    club = api.post("/clubs", name="Bergen")["id"]
    add_player(api, "Few", 1900, matches=14)
    add_player(api, "Away", 1800, last_played="2023-06-29", club_id=club)
    add_player(api, "Guest", 1700)
    add_player(api, "Member", 1600, matches=15, club_id=club)
    api.players("Never played")
    return club


@pytest.mark.usefixtures("bergen")
def test_the_official_list_leaves_out_those_with_few_matches_and_the_inactive(api):
    rows = api.everything("/ranking", as_of="2025-06-30")
    assert [(row["official"], row["unlisted"]) for row in rows] == [
        (False, "too_few_matches"),
        (False, "inactive"),
        (True, None),
        (True, None),
    ]
    assert ranks(api, as_of="2025-06-30", official=True) == [(1, "Guest"), (2, "Member")]


def test_a_clubs_list_has_its_own_ranks_beside_the_national_ones(api, bergen):
    members = api.everything("/ranking", club_id=bergen)
    assert [(row["rank"], row["national_rank"], row["club"]) for row in members] == [(1, 2, "Bergen"), (2, 4, "Bergen")]


@pytest.mark.usefixtures("bergen")
def test_nobody_is_listed_before_their_opening_balance(api):
    assert ranks(api, as_of="2024-12-31") == []


def test_the_list_of_an_unknown_club_is_refused(api):
    assert api.get("/ranking", 404, club_id=9)["code"] == "unknown_club"


def test_csv_has_the_headings_separators_and_decimals_of_its_language(lite):
    add_player(lite, "Bjørn Ås", 1611.25, matches=3)
    assert lite.download("/ranking", format="csv").content.decode() == (
        "\ufeffrank,player_id,name,club,rating,matches,last_played,official\r\n"
        "1,1,Bjørn Ås,,1611.3,3,2025-01-01,false\r\n"
    )
    response = lite.download("/ranking", format="csv", lang="nb", as_of="2025-06-30")
    heading, row = response.content.decode("utf-8-sig").splitlines()
    assert heading.startswith("Plass;Spiller-id;Navn;Klubb;Rating;Kamper;")
    assert row == "1;1;Bjørn Ås;;1611,3;3;2025-01-01;nei"
    assert response.headers["content-disposition"] == 'attachment; filename="ratingliste-2025-06-30.csv"'


def test_a_name_stays_text_in_a_spreadsheet(lite):
    names = ["=1+1", "+47", "-x", "@SUM(A1)"]
    for index, name in enumerate(names):
        add_player(lite, name, 1600 - index)
    rows = csv.DictReader(io.StringIO(lite.download("/ranking", format="csv").text))
    assert [row["name"] for row in rows] == [f"'{name}" for name in names]


def test_the_etag_holds_until_the_list_changes(api):
    players = api.players("A", "B")
    api.match(*players)
    known = {"If-None-Match": api.send("GET", "/ranking").headers["etag"]}
    assert api.send("GET", "/ranking", headers=known).status_code == 304
    api.match(*players)
    assert api.send("GET", "/ranking", headers=known).json()["items"][0]["matches"] == 2


def test_the_calculator_gives_a_matchs_stakes_and_refuses_impossible_figures(lite):
    asked = {"rating": 1650, "opponent_rating": 1500, "length": 9, "experience": 0}
    assert lite.get("/calculator", **asked) == pytest.approx({"expected": 2 / 3, "k": 15, "if_won": 15, "if_lost": -30})
    for wrong in ({"rating": "nan"}, {"rating": "1e400"}, {"length": 0}, {"experience": -1}):
        assert lite.get("/calculator", 422, **asked | wrong)["errors"][0]["field"] in wrong


def test_the_lookup_table_is_the_articles_unless_asked_otherwise(lite):
    cells = lite.everything("/formula/table")
    assert [
        (cell["length"], cell["experience"], cell["difference"], round_as_printed(cell["winner_gain"]))
        for cell in cells
    ] == GAINS
    assert lite.everything("/formula/table", length=4, experience=20, difference=0)[0]["winner_gain"] == 10


def test_a_page_holds_at_most_1000_rows(lite):
    assert lite.get("/ranking", 422, limit=1001)["code"] == "out_of_range"


def test_any_page_is_a_slice_of_the_whole_list_also_within_a_tie(lite):
    rows = "".join(
        f"{name},{1600 - number // 3 + number % 3 * 0.02},{14 + number % 4}\n"
        for number, name in enumerate("QWERTYUÅØÆIOP")
    )
    lite.load("name,rating,matches\n" + rows, date=str(date.today() - timedelta(9)), accept="similar_name")
    whole = lite.everything("/ranking")
    assert "".join(f"{row['rank']}{row['name']}" for row in whole) == "1E1Q1W4R4T4Y7U7Ø7Å10I10O10Æ13P"
    assert lite.everything("/ranking", limit=2) == whole
    official = lite.everything("/ranking", official=True, limit=1)
    assert [row["rank"] for row in official] == [1, 1, 3, 3, 5, 5, 7, 7, 7]
    for row in official:
        assert lite.get(f"/players/{row['player_id']}/profile")["official_rank"] == row["rank"]
