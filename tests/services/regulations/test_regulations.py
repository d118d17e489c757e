"""Dated regulations, as every route and the settings see them."""

import csv
import io
import re
import zipfile
from contextlib import closing

import pytest
from sqlalchemy import text

from app.db import schema
from app.db.database import Database
from app.faults import InvalidError
from app.services.core.archive import Archive
from app.settings import Settings
from tests.support import oracle
from tests.support.client import codes, in_process
from tests.support.site import Visitor, fields_of, text_of

NEW = {"since": "2025-03-02", "start_rating": 1400, "scale": 600, "exponent": 1, "k_floor": 2, "reason": "Decided"}
CATOS_CHANCE = 300 / (122.5 * 3 + 600)
"""Under `NEW`, Cato starts at 1400, and meets Anne when she has 1500 + 0.5 * 15 * 3."""


@pytest.fixture
def two_days(api):
    """Anne beats Brit, and the day after, the newcomer Cato beats Anne."""
    api.players("Anne", "Brit", "Cato")
    api.match(1, 2, "2025-03-01", 9)
    api.match(3, 1, "2025-03-02", 3)
    return api


@pytest.fixture
def new_formula(two_days):
    """The regulation `NEW` holds from the second day."""
    two_days.post("/regulations", **NEW)
    return two_days


def test_a_dry_run_stores_nothing_and_shows_the_moves_of_the_real_change(two_days):
    before = two_days.standings()
    tried = two_days.post("/regulations?dry_run=true", 200, **NEW)
    assert two_days.standings() == before
    assert len(two_days.everything("/regulations")) == 1
    assert two_days.post("/regulations", **NEW)["moves"] == tried["moves"]
    ranks = [(move["name"], move["rank_before"], move["rank_after"]) for move in tried["moves"]]
    assert ranks == [("Cato", 1, 3), ("Anne", 2, 1), ("Brit", 3, 2)]


def test_a_match_is_rated_by_the_regulation_of_its_day(new_formula):
    api = new_formula
    assert api.get("/matches/1")["winner"]["k"] == 15
    cato = api.get("/matches/2")["winner"]
    assert cato["rating_before"] == 1400
    assert cato["expected"] == pytest.approx(CATOS_CHANCE)
    assert cato["k"] == 12  # 2 + 200 / 20
    assert cato["rating_after"] == pytest.approx(1400 + (1 - CATOS_CHANCE) * 12 * 3)
    assert api.get("/players/3")["start_rating"] == 1400
    assert api.get("/players/3/history")["items"][0]["expected"] == pytest.approx(CATOS_CHANCE)
    assert "300 / (122.5" in text_of(Visitor(api).get("/matches/2"))


def test_the_calculator_and_the_table_of_gains_follow_the_regulation_of_the_day(new_formula):
    api = new_formula
    asked = {"rating": 1500, "opponent_rating": 1500, "length": 9, "experience": 0}
    assert api.get("/calculator", **asked, as_of="2025-03-01")["if_won"] == 22.5
    assert api.get("/calculator", **asked, as_of="2025-03-02")["if_won"] == 54
    assert api.get("/formula/table", length=9, experience=0, difference=0)["items"][0]["winner_gain"] == 54


def test_the_comparison_of_formulas_follows_the_regulations(new_formula):
    unofficial = new_formula.everything("/formula/ranking", formula="nbf")
    assert [row["rating"] for row in unofficial] == pytest.approx([row["official_rating"] for row in unofficial])
    brier = new_formula.get("/formula/comparison")["formulas"][0]["brier"]
    assert brier == pytest.approx((0.25 + (1 - CATOS_CHANCE) ** 2) / 2)


def test_removing_a_regulation_brings_back_the_ratings_from_before_it(two_days):
    before = two_days.standings()
    added = two_days.post("/regulations", **NEW)
    two_days.expect(200, "DELETE", f"/regulations/{added['id']}", json={"reason": "A slip"})
    assert two_days.standings() == before


def test_a_later_regulation_follows_a_correction_of_the_figures_that_it_left(two_days):
    two_days.post("/regulations", since="2025-03-02", min_matches=1, reason="Decided")
    before = two_days.standings()
    two_days.patch("/regulations/1", start_rating=1000)
    assert two_days.standings() == {
        name: (pytest.approx(rating - 500), matches) for name, (rating, matches) in before.items()
    }
    figures = [(each["start_rating"], each["min_matches"]) for each in two_days.everything("/regulations")]
    assert figures == [(1000, 15), (1000, 1)]


@pytest.fixture
def new_limits(two_days):
    """The limits for the list and for the intermediate class change on the second day, and again far ahead."""
    two_days.post("/regulations", since="2025-03-02", min_matches=2, intermediate_below=1450, reason="Decided")
    two_days.post("/regulations", since="2999-01-01", min_matches=50, reason="Decided")
    return two_days


def test_a_list_and_a_class_follow_the_regulation_of_their_date(new_limits):
    assert list(new_limits.standings(official=True, as_of="2025-03-01")) == []
    assert list(new_limits.standings(official=True, as_of="2025-03-02")) == ["Anne"]
    assert new_limits.get("/players/1/eligibility", as_of="2025-03-01")["eligible"] == "yes"
    assert new_limits.get("/players/1/eligibility", as_of="2025-03-02")["eligible"] == "no"


def test_an_edition_keeps_the_regulation_that_it_was_published_under(new_limits):
    api = new_limits
    api.post("/editions", title="One", as_of="2025-03-02")
    api.patch("/regulations/2", min_matches=1, k_floor=10)
    assert api.get("/editions/1")["regulation"].items() >= {"min_matches": 2, "k_floor": 5}.items()
    pack = zipfile.ZipFile(io.BytesIO(api.download("/editions/1/pack").content))
    assert "22.5" in pack.read("formula/rating-gains.txt").decode()


@pytest.mark.parametrize(
    ("sent", "status", "field"),
    [
        ({"scale": 0}, 422, "scale"),
        ({"exponent": 1.1}, 422, "exponent"),
        ({"exponent": -0.1}, 422, "exponent"),
        ({"k_offset": 0}, 422, "k_offset"),
        ({"k_floor": -1}, 422, "k_floor"),
        ({"active_years": 0}, 422, "active_years"),
        ({"k_floor": 0, "k_boost": 0}, 422, "k_boost"),
        ({"k_boost": 50_000}, 422, "k_boost"),
        ({}, 422, None),
        ({"since": "2025-01-01", "scale": 800}, 409, "since"),
    ],
)
def test_a_wrong_regulation_is_refused_at_its_field_and_not_stored(lite, sent, status, field):
    lite.post("/regulations", since="2025-01-01", min_matches=1, reason="Decided")
    before = lite.everything("/regulations")
    refusal = lite.post("/regulations", status, **{"since": "2025-06-01", "reason": "Decided"} | sent)
    assert refusal["errors"][0].get("field") == field
    assert lite.everything("/regulations") == before


def test_the_first_regulation_cannot_be_removed(lite):
    assert lite.delete("/regulations/1", 409)["code"] == "first_regulation"


def test_the_first_regulation_takes_no_date(lite):
    assert lite.patch("/regulations/1", 422, since="2025-01-01")["code"] == "first_regulation"


def test_the_first_regulation_keeps_every_figure(lite):
    assert lite.patch("/regulations/1", 422, scale=None)["code"] == "required"


def test_the_settings_fill_in_the_first_and_must_then_agree(new_database):
    url = new_database("sqlite", bare=True)
    Archive(Settings(database_url=url, start_rating=1000, min_matches=3)).migrate().close()
    with in_process(url, start_rating=1000, min_matches=3) as api:
        assert api.post("/players", name="Anne")["rating"] == 1000
        assert codes(api.patch("/regulations/1", start_rating=1100)["warnings"]) == ["setting_disagrees"]
    with in_process(url) as api:
        assert api.get("/regulations/1").items() >= {"start_rating": 1100, "min_matches": 3, "active_years": 2}.items()
    with (
        closing(Archive(Settings(database_url=url, start_rating=1000))) as archive,
        pytest.raises(InvalidError, match=r"NBF_START_RATING is 1000.*/regulations"),
    ):
        archive.migrate()


def test_the_upgrade_keeps_different_start_ratings_and_an_imports_opening_balances(kind, new_database):
    url = new_database(kind, bare=True)
    receipt = '{"kind": "players", "file_name": "a", "filled": {"3": ["opening_date", "opening_rating"]}}'
    with closing(Database(url)) as database, database.writing() as db:
        schema.upgrade(db, "0007")
        db.execute(
            text("INSERT INTO imports (at, undone, receipt) VALUES ('2025-01-01 00:00:00', false, :r)"), {"r": receipt}
        )
        db.execute(
            text(
                "INSERT INTO audit (at, action, subject, subject_id)"
                " VALUES ('2025-01-01 00:00:00', 'import', 'import', 1)"
            )
        )
        for name, start, opening in (
            ("a", 1500, "NULL, NULL, NULL, NULL"),
            ("b", 1300, "NULL, NULL, NULL, NULL"),
            ("c", 1500, "1700, 9, '2025-01-01', '2024-01-01'"),
        ):
            columns = "key, name, name_key, search_key, anonymised, start_rating"
            columns += ", opening_rating, opening_matches, opening_date, opening_last_played"
            db.execute(
                text(f"INSERT INTO players ({columns}) VALUES (:n, :n, :n, :n, false, {start}, {opening})"), {"n": name}
            )
        db.execute(
            text(
                "INSERT INTO standings SELECT id, coalesce(opening_rating, start_rating),"
                " coalesce(opening_matches, 0), opening_last_played FROM players"
            )
        )
    with in_process(url) as api:
        assert [each["rating"] for each in api.everything("/players")] == [1500, 1300, 1700]
        api.patch("/regulations/1", start_rating=1000)
        api.delete("/imports/1")
        assert [each["rating"] for each in api.everything("/players")] == [1000, 1300, 1000]
        assert api.patch("/players/2", own_start_rating=None)["rating"] == 1000


def exported_rows(api, name):
    """Return the rows of one of the open data files, as dicts."""
    content = api.download(f"/exports/{name}.csv").content
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def checkpoints_of(player):
    """Yield the opening balance and the one checkpoint in a player's exported row, as the oracle takes them."""
    if player["opening_date"]:
        yield player["opening_date"], player["name"], player["opening_rating"], int(player["opening_matches"]), "", True
    if player["checkpoints"]:
        day, rating, matches, last_played = player["checkpoints"].split()
        yield day, player["name"], rating, int(matches), last_played, False


def test_open_data_reproduces_the_list(two_days, another):
    api = two_days
    api.post("/regulations", **NEW)
    api.post("/players/1/checkpoints", date="2025-03-01", rating=1600.25, matches=40, reason="As printed")
    api.players("Dag", opening={"rating": 1700, "matches": 9, "date": "2025-03-02"}, guest_since="2025-03-03")
    api.patch("/players/2", unlisted_since="2025-04-01")
    api.match(4, 1, "2025-03-01")
    rules = exported_rows(api, "regulations")
    checkpoints = [checkpoint for player in exported_rows(api, "players") for checkpoint in checkpoints_of(player)]
    played = [(row["date"], row["winner"], row["loser"], row["length"]) for row in exported_rows(api, "matches")]
    found = oracle.through_the_years(played, {each["since"]: each for each in rules}, checkpoints)
    assert api.standings(as_of="2025-03-31") == oracle.comparable(found)
    for lang in ("en", "nb"):
        with another("sqlite") as copy:
            copy.post("/regulations", **NEW)
            for name in ("players", "matches"):
                copy.load(api.download(f"/exports/{name}.csv", lang=lang).content)
            for day in ("2025-03-02", "2025-03-03", "2025-04-01"):
                assert copy.everything("/ranking", as_of=day) == api.everything("/ranking", as_of=day)


def test_the_page_saves_only_what_its_preview_showed(two_days):
    admin = Visitor(two_days).as_user(two_days)
    preview = admin.edit("/regulations/new", since="2025-03-02", exponent="0,25", reason="Decided", preview="true")
    assert "2 players would get another rating or rank" in text_of(preview)
    fields = fields_of(preview, "/regulations/new")
    assert "What would move" in admin.post("/regulations/new", **fields | {"scale": "800"}).text
    assert len(two_days.everything("/regulations")) == 1
    admin.post("/regulations/new", 303, **fields)
    added = two_days.everything("/regulations")[1]
    assert added["changed"] == ["exponent"]
    assert "Exponent 0.25" in text_of(admin.get("/how-it-works"))
    form = f"/regulations/{added['id']}/edit"
    removing = admin.edit(form, remove="true", reason="A slip", preview="true")
    admin.post(form, 303, **fields_of(removing, form))
    assert len(two_days.everything("/regulations")) == 1


def test_the_form_shows_the_figures_that_the_other_regulations_give_on_its_day(lite):
    lite.post("/regulations", since="2020-01-01", min_matches=10, reason="Decided")
    lite.post("/regulations", since="2022-01-01", active_years=3, reason="Decided")
    lite.post("/regulations", since="2090-01-01", min_matches=40, reason="Decided")
    admin = Visitor(lite).as_user(lite)

    def hint_on(page):
        return re.search(r"Matches to be on the official list (.*?) Years since", text_of(page))[1]

    assert hint_on(admin.get("/regulations/new")) == "Today: 10"
    typed = {"scale": "800", "reason": "Decided", "preview": "true"}
    assert re.fullmatch("Before .*2019.*: 15", hint_on(admin.edit("/regulations/new", since="2019-01-01", **typed)))
    moved_later = admin.edit("/regulations/2/edit", since="2023-01-01", **typed)
    assert re.fullmatch("Before .*2023.*: 15", hint_on(moved_later))


def test_a_preview_shows_what_moves_on_the_list_of_its_own_day_though_a_later_rule_hides_it_today(two_days):
    two_days.post("/regulations", since="2025-06-01", min_matches=15, reason="Decided")
    lower = {"since": "2025-03-02", "min_matches": 2, "reason": "Decided"}
    tried = two_days.post("/regulations?dry_run=true", 200, **lower)
    assert tried["moves"] == []
    assert (tried["past"]["as_of"], tried["past"]["official"]) == ("2025-03-02", True)
    ranks = [(move["name"], move["rank_before"], move["rank_after"]) for move in tried["past"]["moves"]]
    assert ranks == [("Anne", None, 1)]
    page = text_of(Visitor(two_days).as_user(two_days).edit("/regulations/new", preview="true", **lower))
    assert re.search(r"On the past list of .*2025.*, 1 player would .* Anne .* – → 1", page)
    first = two_days.patch("/regulations/1?dry_run=true", min_matches=2)
    assert (first["past"]["as_of"], [move["name"] for move in first["past"]["moves"]]) == ("2025-05-31", ["Anne"])


def test_a_change_too_small_to_be_printed_is_no_move(two_days):
    tried = two_days.post("/regulations?dry_run=true", 200, since="2025-03-01", k_floor=5.00001, reason="Decided")
    assert tried["moves"] == tried["past"]["moves"] == []
