"""Dated regulations, as every route and the settings see them."""

import csv
import io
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


@pytest.fixture
def two_days(api):
    """Anne beats Brit, and the day after, the newcomer Cato beats Anne."""
    api.players("Anne", "Brit", "Cato")
    api.match(1, 2, "2025-03-01", 9)
    api.match(3, 1, "2025-03-02", 3)
    return api


def test_a_match_is_rated_by_the_regulation_of_its_day(two_days):
    api, before = two_days, two_days.standings()
    tried = api.post("/regulations?dry_run=true", 200, **NEW)
    assert (api.standings(), len(api.everything("/regulations"))) == (before, 1)
    added = api.post("/regulations", **NEW)
    assert added["moves"] == tried["moves"]
    assert [(x["name"], x["rank_before"], x["rank_after"]) for x in tried["moves"]] == [
        ("Cato", 1, 3),
        ("Anne", 2, 1),
        ("Brit", 3, 2),
    ]
    # Anne has 1500 + 0.5 * 15 * 3. Cato's chance is 300 / (122.5 * 3 + 600), and his K is 2 + 200 / 20.
    chance = 300 / 967.5
    cato = api.get("/matches/2")["winner"]
    assert (cato["rating_before"], cato["expected"], cato["k"]) == (1400, pytest.approx(chance), 12)
    assert cato["rating_after"] == pytest.approx(1400 + (1 - chance) * 12 * 3)
    assert (api.get("/matches/1")["winner"]["k"], api.get("/players/3")["start_rating"]) == (15, 1400)
    assert api.get("/players/3/history")["items"][0]["expected"] == pytest.approx(chance)
    asked = {"rating": 1500, "opponent_rating": 1500, "length": 9, "experience": 0}
    assert [api.get("/calculator", **asked, as_of=day)["if_won"] for day in ("2025-03-01", "2025-03-02")] == [22.5, 54]
    assert api.get("/formula/table", length=9, experience=0, difference=0)["items"][0]["winner_gain"] == 54
    unofficial = api.everything("/formula/ranking", formula="nbf")
    assert [row["rating"] for row in unofficial] == pytest.approx([row["official_rating"] for row in unofficial])
    assert api.get("/formula/comparison")["formulas"][0]["brier"] == pytest.approx((0.25 + (1 - chance) ** 2) / 2)
    assert "300 / (122.5" in text_of(Visitor(api).get("/matches/2"))
    api.expect(200, "DELETE", f"/regulations/{added['id']}", json={"reason": "A slip"})
    assert api.standings() == before


def test_a_later_regulation_follows_a_correction_of_the_figures_that_it_left(two_days):
    two_days.post("/regulations", since="2025-03-02", min_matches=1, reason="Decided")
    before = two_days.standings()
    two_days.patch("/regulations/1", start_rating=1000)
    assert two_days.standings() == {name: (pytest.approx(x - 500), n) for name, (x, n) in before.items()}
    assert [(x["start_rating"], x["min_matches"]) for x in two_days.everything("/regulations")] == [
        (1000, 15),
        (1000, 1),
    ]


def test_a_list_and_a_class_follow_the_rule_of_their_date_and_an_edition_keeps_its_own(two_days):
    api = two_days
    api.post("/regulations", since="2025-03-02", min_matches=2, intermediate_below=1450, reason="Decided")
    api.post("/regulations", since="2999-01-01", min_matches=50, reason="Decided")
    assert [list(api.standings(official=True, as_of=day)) for day in ("2025-03-01", "2025-03-02")] == [[], ["Anne"]]
    assert [api.get("/players/1/eligibility", as_of=day)["eligible"] for day in ("2025-03-01", "2025-03-02")] == [
        "yes",
        "no",
    ]
    api.post("/editions", title="One", as_of="2025-03-02")
    api.patch("/regulations/2", min_matches=1, k_floor=10)
    assert api.get("/editions/1")["regulation"].items() >= {"min_matches": 2, "k_floor": 5}.items()
    assert (
        "22.5"
        in zipfile.ZipFile(io.BytesIO(api.download("/editions/1/pack").content))
        .read("formula/rating-gains.txt")
        .decode()
    )


@pytest.mark.parametrize(
    ("sent", "status", "field"),
    [
        *(({name: figure}, 422, name) for name, figure in (("scale", 0), ("exponent", 1.1), ("exponent", -0.1))),
        *(({name: figure}, 422, name) for name, figure in (("k_offset", 0), ("k_floor", -1), ("active_years", 0))),
        ({"k_floor": 0, "k_boost": 0}, 422, "k_boost"),
        ({"k_boost": 50_000}, 422, "k_boost"),
        ({}, 422, None),
        ({"since": "2025-01-01", "scale": 800}, 409, "since"),
    ],
)
def test_bad_input(lite, sent, status, field):
    lite.post("/regulations", since="2025-01-01", min_matches=1, reason="Decided")
    before = lite.everything("/regulations")
    refusal = lite.post("/regulations", status, **{"since": "2025-06-01", "reason": "Decided"} | sent)
    assert (refusal["errors"][0].get("field"), lite.everything("/regulations")) == (field, before)


def test_the_first_has_no_date_and_stays(lite):
    assert lite.delete("/regulations/1", 409)["code"] == lite.patch("/regulations/1", 422, since="2025-01-01")["code"]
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


def test_open_data_reproduces_the_list(two_days, another):
    api = two_days
    api.post("/regulations", **NEW)
    api.post("/players/1/checkpoints", date="2025-03-01", rating=1600.25, matches=40, reason="As printed")
    api.players("Dag", opening={"rating": 1700, "matches": 9, "date": "2025-03-02"}, guest_since="2025-03-03")
    api.patch("/players/2", unlisted_since="2025-04-01")
    api.match(4, 1, "2025-03-01")
    files = {name: api.download(f"/exports/{name}.csv").content for name in ("regulations", "players", "matches")}
    rules, people, results = (list(csv.DictReader(io.StringIO(each.decode("utf-8-sig")))) for each in files.values())
    checkpoints = [
        (x["opening_date"], x["name"], x["opening_rating"], int(x["opening_matches"]), "", True)
        for x in people
        if x["opening_date"]
    ]
    checkpoints += [
        (day, x["name"], rating, int(count), last, False)
        for x in people
        if x["checkpoints"]
        for day, rating, count, last in [x["checkpoints"].split()]
    ]
    played = [(x["date"], x["winner"], x["loser"], x["length"]) for x in results]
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
    removing = admin.edit(form := f"/regulations/{added['id']}/edit", remove="true", reason="A slip", preview="true")
    admin.post(form, 303, **fields_of(removing, form))
    assert len(two_days.everything("/regulations")) == 1
