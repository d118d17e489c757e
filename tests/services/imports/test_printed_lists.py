"""Comparing with a printed list, and adopting it."""

import pytest

from app.services.core.actors import OPERATOR
from tests.support.client import asked, codes, in_process
from tests.support.processes import run
from tests.support.site import Visitor, fields_of, text_of

DAY = {"as_of": "2025-12-31"}
ADOPT = DAY | {"adopt": True, "reason": "Moving in", "source": "Norpunkt 4/2025"}


def as_csv(rows):
    """Return rows of the club log as a sheet of results."""
    return "\n".join(["date,winner,loser,length", *(",".join(row.values()) for row in rows)])


@pytest.fixture
def printed(shared):
    """The club log's list, as a Norwegian magazine has it."""
    rows = [line.split(",") for line in (shared / "club-log-ratings.csv").read_text("utf-8").splitlines()]
    name, rating, matches = (rows[0].index(each) for each in ("name", "rating", "matches"))
    lines = (f"{n};{row[name]};{float(row[rating]):.1f};{row[matches]}" for n, row in enumerate(rows[1:], start=1))
    return "Plass;Navn;Rating;Kamper\n" + "\n".join(line.replace(".", ",") for line in lines)


def test_a_lost_and_a_swapped_match_are_traced_and_the_list_is_adopted_and_undone(api, club_log, printed):
    lost, swapped = club_log[1265], club_log[1380]
    rows = [
        row | {"winner": row["loser"], "loser": row["winner"]} if row is swapped else row
        for row in club_log
        if row is not lost
    ]
    api.load(as_csv(rows), accept="similar_name")
    before = api.standings()
    found = api.upload("/reconciliations", printed, 200, **DAY)
    assert {(each["kind"], frozenset(each["names"]), each["match_id"]) for each in found["suggestions"]} == {
        ("missing", frozenset([lost["winner"], lost["loser"]]), None),
        ("swapped", frozenset([swapped["winner"], swapped["loser"]]), 1380),
    }
    gaps = [abs(row["printed_rating"] - row["rating"]) for row in found["rows"]]
    assert found["compared"] == found["equal"] + len(gaps) == 39
    assert gaps == sorted(gaps, reverse=True)
    assert api.standings() == before
    adopted = api.upload("/reconciliations", printed, **ADOPT)
    again = api.upload("/reconciliations", printed, 200, **DAY)
    assert (again["equal"], again["rows"], again["suggestions"]) == (39, [], [])
    assert api.delete(f"/imports/{adopted['id']}")["undoing"]["checkpoints"] == 39
    assert api.standings() == before


def test_a_list_under_the_wrong_date_says_so(lite, club_log, printed):
    lite.load(as_csv(club_log), accept="similar_name")
    days = club_log[len(club_log) // 2]["date"], DAY["as_of"]
    found = [lite.upload("/reconciliations", printed, 200, as_of=day) for day in days]
    assert [codes(each["warnings"]) for each in found] == [["many_counts_differ"], []]


@pytest.fixture
def three(lite):
    """Anne has 1522.5, Brit 1477.5, and Cato only an opening balance."""
    lite.match(*lite.players("Anne", "Brit"), length=9)
    lite.players("Cato", opening={"rating": 1600, "matches": 20, "date": "2025-01-01"})
    return lite


def test_it_is_compared_to_as_many_decimals_as_it_has_and_takes_no_lock(three):
    with (
        in_process(three.archive.settings.database_url, lock_wait_seconds=0.01) as impatient,
        three.archive.writing(OPERATOR),
    ):
        for anne, brit, equal in (
            ("1523", "1478", 2),
            ("1522", "1477", 2),
            ("1522.5", "1478", 1),
            ("1 522,50", "1477.49", 1),
        ):
            sheet = f"name;rating\nAnne;{anne}\nBrit;{brit}"
            assert impatient.upload("/reconciliations", sheet, 200, **DAY)["equal"] == equal


def test_players_on_only_one_list_are_shown_and_adopting_adds_an_unknown_one_only_when_told(three):
    sheet = "name,rating,matches\nAnne,1522.5,1\nBrit,1477.5,1\nDagny Ås,1400,30"
    found = three.upload("/reconciliations", sheet, 200, **DAY)
    assert [tuple(row.values()) for row in found["rows"]] == [
        (None, "Dagny Ås", 1400, None, 30, None),
        (3, "Cato", None, 1600, None, 20),
    ]
    assert (found["compared"], found["suggestions"], asked(found)) == (2, [], ["unknown_player"])
    assert three.upload("/reconciliations", "name,rating\nCato,1600", 200, **DAY)["rows"] == []
    assert asked(three.upload("/reconciliations", sheet, 422, **ADOPT)) == ["unknown_player"]
    adopted = three.upload("/reconciliations", sheet, create_players=True, **ADOPT)
    assert (three.standings()["Dagny Ås"], codes(adopted["warnings"])) == ((1400, 30), ["not_on_the_printed_list"])
    assert three.delete(f"/imports/{adopted['id']}")["undoing"]["removed_players"] == ["Dagny Ås"]


def test_undoing_an_adopted_list_says_whose_rating_moves_and_keeps_no_anonymised_name(three):
    number = three.upload("/reconciliations", "name,rating\nAnne,1530\nBrit,1477.5\nCato,1600", **ADOPT)["id"]
    page = Visitor(three).as_user(three).get(f"/import/{number}/undo")
    assert "After Anne 1530.0 −7.5 1522.5" in text_of(page)
    said = " ".join(run(three.archive.settings.database_url, "undo", number, "--dry-run").stdout.split())
    assert "Checkpoints taken back: 3" in said
    assert "Anne 1530.0 1522.5 -7.5" in said
    (moved,) = three.delete(f"/imports/{number}")["undoing"]["rating_changes"]
    assert moved == {"player_id": 1, "name": "Anne", "before": 1530, "after": 1522.5, "change": -7.5}
    three.post("/players/1/anonymise", 200, reason="Asked for it")
    assert "Anne" not in str(three.get(f"/imports/{number}"))


def test_our_own_files_agree_with_us(three):
    for each in (
        {"format": "csv"},
        {"format": "csv", "lang": "nb"},
        {"format": "xlsx"},
        {"format": "txt", "lang": "nb"},
    ):
        found = three.upload("/reconciliations", three.download("/ranking", **each).content, 200, **DAY)
        assert (found["equal"], found["rows"]) == (3, []), each


@pytest.mark.parametrize(
    ("sheet", "query", "code"),
    [
        ("name,rating\nAnne,1500\nanne,1400", {}, "repeated_player"),
        ("name,rating\nDag,1500\nDag,1400", {}, "repeated_player"),
        ("name,club\nAnne,Oslo", {}, "unknown_headings"),
        ("name,rating,matches\nAnne,,3", {}, "no_ratings"),
        ("name,rating\nAnne,high", {}, "invalid_number"),
        ("name,rating\nAnne,1500", {"as_of": "2999-01-01"}, "future_date"),
        ("name,rating\nAnne,1500", {"reason": None}, "required"),
    ],
)
def test_a_faulty_list_or_option_is_refused_and_nothing_is_adopted(three, sheet, query, code):
    before = three.standings()
    sent = {name: value for name, value in (ADOPT | query).items() if value}
    assert three.upload("/reconciliations", sheet, 422, **sent)["code"] == code
    assert (three.standings(), three.everything("/imports")) == (before, [])


def test_the_page_suggests_a_cause_and_adopts_the_list(three):
    admin = Visitor(three).as_user(three)
    page = admin.post("/reconcile", pasted="navn;rating;kamper\nAnne;1477,5;1\nBrit;1522,5;1", **DAY)
    assert "Anne's win over Brit on 1 March 2025 may have the wrong winner" in text_of(page)
    done = admin.post(page.url.path, **fields_of(page, page.url.path) | {"reason": "Moving in", "source": "Norpunkt 4"})
    assert "The printed list is adopted" in done.text
    assert three.standings()["Anne"] == (1477.5, 1)
    assert three.everything("/players/1/checkpoints")[0]["source"] == "Norpunkt 4"


def test_one_name_in_two_clubs_is_asked_about_once(api, shared):
    content = (shared / "inputs" / "list-namesakes-in-two-clubs.csv").read_bytes()
    assert asked(api.upload("/reconciliations", content, 200, create_players=True, **DAY)) == ["two_clubs"]
    assert asked(api.upload("/reconciliations", content, 409, create_players=True, **ADOPT)) == ["two_clubs"]
    adopted = api.upload("/reconciliations", content, create_players=True, player="Ola Berg (Sør BK)=new", **ADOPT)
    assert sorted(api.standings("player_id").values()) == [(1455, 22), (1530, 31), (1612, 40)]
    again = api.upload("/reconciliations", content, 200, **DAY)
    assert (again["equal"], again["questions"]) == (3, [])
    api.delete(f"/imports/{adopted['id']}")
    assert (api.everything("/players"), api.everything("/remembered-names")) == ([], [])


def test_a_garbled_name_is_not_added(three):
    problem = three.upload("/reconciliations", "name,rating\n?ukasz Nowak,1500", 422, create_players=True, **ADOPT)
    assert asked(problem) == ["damaged_text"]


def test_adopting_fills_in_clubs_but_transfers_nobody_and_an_undo_takes_them_back(api):
    def clubs_by_name():
        return {player["name"]: player["club"] for player in api.everything("/players")}

    api.players("Anne")
    api.players("Brit", club_id=api.post("/clubs", name="Oslo")["id"])
    content = "navn;klubb;rating\nAnne;oslo;1600\nBrit;Bergen;1550\nCato;Tromsø;1500\nDag;;1450"
    adopted = api.upload("/reconciliations", content, create_players=True, accept="two_clubs", **ADOPT)
    assert clubs_by_name() == {"Anne": "Oslo", "Brit": "Oslo", "Cato": "Tromsø", "Dag": None}
    (other_club,) = [each for each in adopted["warnings"] if each["code"] == "club_differs"]
    assert "for: Brit." in other_club["message"]
    api.delete(f"/imports/{adopted['id']}")
    assert clubs_by_name() == {"Anne": None, "Brit": "Oslo"}
    assert [club["name"] for club in api.everything("/clubs")] == ["Oslo"]


def test_updating_the_comparison_keeps_the_source_and_the_reason(three):
    admin = Visitor(three).as_user(three)
    page = admin.post("/reconcile", files={"file": ("list.csv", b"name,rating\nAnne,1530")}, **DAY)
    typed = {"source": "Norpunkt 4/2025", "reason": "Moving in"}
    updated = admin.post(page.url.path, **fields_of(page, page.url.path) | typed | {"update": "true"})
    assert fields_of(updated, page.url.path).items() >= typed.items()
    assert "Moving" not in str(updated.url)
    assert three.everything("/imports") == []


def test_picking_a_player_by_search_keeps_the_source_and_the_reason(three):
    admin = Visitor(three).as_user(three)
    page = admin.post("/reconcile", files={"file": ("list.csv", b"name,rating\nZacharias,1530")}, **DAY)
    path = page.url.path
    typed = {"source": "Norpunkt 4/2025", "reason": "Moving in"}
    unanswered = admin.post(path, **fields_of(page, path) | typed | {"update": "true"})
    (search,) = (name for name in fields_of(unanswered, path) if name.startswith("pick-"))
    picked = admin.post(path, **fields_of(unanswered, path) | {search: "Anne", "update": "true"})
    assert fields_of(picked, path).items() >= typed.items()
    assert "Moving" not in str(picked.url)
    admin.post(path, **fields_of(picked, path))
    (checkpoint,) = three.everything("/players/1/checkpoints")
    assert (checkpoint["rating"], checkpoint["source"]) == (1530, "Norpunkt 4/2025")


def test_swaps_that_the_list_cannot_tell_apart_are_all_offered(lite):
    """Among veterans a match moves about 5 points, and which of three it was makes under half a point's difference."""
    lite.players("Anne", "Brit", opening={"rating": 1500, "matches": 900, "date": "2025-01-01"})
    for day in ("2025-03-01", "2025-03-08", "2025-03-15"):
        lite.match(1, 2, day, 1)
    content = b"name,rating,matches\nAnne,1503,903\nBrit,1497,903"
    (suggestion,) = lite.upload("/reconciliations", content, 200, **DAY)["suggestions"]
    assert {each["match_id"] for each in (suggestion, *suggestion["alternatives"])} == {1, 2, 3}
    page = Visitor(lite).as_user(lite).post("/reconcile", files={"file": ("list.csv", content)}, **DAY)
    assert "They fit about equally well" in text_of(page)
    assert all(f'href="/matches/{match_id}"' in page.text for match_id in (1, 2, 3))
