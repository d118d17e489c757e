"""What each release stored, and what it offered to programs, works in this one."""

import gzip
import json
import re
from contextlib import closing
from hashlib import sha256

import pytest
from sqlalchemy import text

from app.db import schema
from app.db.database import Database
from app.services import accounts
from tests.support import sample
from tests.support.client import Api, asked, in_process
from tests.support.earlier_senders import POSTED, POSTED_TWICE, SHEET
from tests.support.processes import ROOT, run

FIXTURES = ROOT / "tests" / "fixtures"
RELEASES = sorted(FIXTURES.glob("release-*"))
_CORRECTED = {
    "release-1.0.0": [f"/events/1/report/{x}" for x in ("participants", "classes/0/participants", "classes/0/players")],
    "release-1.1.0": ["/formula/comparison/summary"],
}
"""Wrong results that a release gave. 1.0.0 ranked an event by wins, and left out those who only had a walkover.

The summary of 1.1.0 gave no verdict on the square root.
"""
_WIDENED = (
    "/paths//api/v1/clubs/{club_id}/patch/requestBody",
    "/components/schemas/NewPlacing/required",
    *(f"/paths//api/v1/imports/post/parameters/on_{x}/schema/default" for x in ("overlap", "edit", "missing")),
    *(f"/paths//api/v1/players/{{player_id}}/eligibility/get/parameters/{x}/" for x in ("below", "ceiling", "window")),
)
"""The first two take more than they did. The others have no default, since the service asks, or has a regulation."""
_MEMBER_NUMBER = {"$ref": "#/components/schemas/MemberNumber"}
_WORDING = {"description", "summary", "title", "example", "examples", "tags", "info"}


def renamed(old_name):
    """Two schemas were both titled Score, and no generated client had either. See the changelog."""
    return {"comparison": "FormulaScore", "scoring": "SeasonScore"}[old_name[1]]


def missing(old, new, path=""):
    """The places where `new` lacks or changes something that `old` has. More is fine."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [place for key in old for place in missing(old[key], new.get(key, ...), f"{path}/{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [place for n, pair in enumerate(zip(old, new, strict=True)) for place in missing(*pair, f"{path}/{n}")]
    return [] if new == (pytest.approx(old, abs=1e-9) if isinstance(old, float) else old) else [path]


def promises(schema, key=""):
    """The schema without its wording, and with the lists that may grow as mappings."""
    if key == "parameters":
        return {each["name"]: promises(each) for each in schema}
    if key == "enum":
        return dict.fromkeys(schema)
    if key == "anyOf":
        return {each.get("$ref") or each.get("type"): promises(each) for each in schema}
    if isinstance(schema, dict):
        kept = {
            name: promises(each, name) for name, each in schema.items() if key == "properties" or name not in _WORDING
        }
        return kept | {"required": sorted(schema.get("required", ()))} if "properties" in schema else kept
    return schema


def with_a_named_member_number(text):
    """Its schema was written out in each place, and no generated client could use it. See the changelog."""
    schema = json.loads(text)
    for model in schema["components"]["schemas"].values():
        for field in model.get("properties", {}).values():
            for kinds in (field.get("anyOf", []), *(each.get("anyOf", []) for each in field.get("anyOf", []))):
                kinds[:] = [_MEMBER_NUMBER if each.get("title") == "MemberNumber" else each for each in kinds]
    return schema


def breaks(old, new):
    """A response may gain fields, but a request may not gain required ones."""
    found = missing(promises(old), promises(new))
    for name, model in old["components"]["schemas"].items():
        if model.get("additionalProperties") is not False:  # Requests refuse unknown fields.
            now = new["components"]["schemas"].get(name, {}).get("required", ())
            if set(model.get("required", ())) <= set(now):
                found = [place for place in found if not place.startswith(f"/components/schemas/{name}/required")]
    return found


def test_the_fixtures_of_at_least_one_release_are_found():
    assert RELEASES


@pytest.fixture(params=["database", "backup into sqlite", "backup into postgresql"])
def take_over(request, new_database, tmp_path):
    """Give a function that returns the URL of a database with what a folder of fixtures holds."""

    def from_database(folder):
        (tmp_path / "old.db").write_bytes(gzip.decompress((folder / "sqlite.db.gz").read_bytes()))
        return f"sqlite:///{tmp_path}/old.db"

    def from_backup(folder):
        url = new_database(request.param.split()[-1], bare=True)
        assert run(url, "restore", folder / "backup.jsonl.gz").returncode == 0
        return url

    return from_database if request.param == "database" else from_backup


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_what_a_release_stored_opens_whole(release, take_over):
    url = take_over(release)
    corrected = _CORRECTED.get(release.name, ())
    with in_process(url) as api:
        assert api.get("/events/1/results")["classes"][0]["placings"][0]["place"] == 1
        for path, view in json.loads((release / "views.json").read_text("utf-8")).items():
            assert [place for place in missing(view, api.get(path), path) if place not in corrected] == []
        assert api.expect(201, "POST", "/matches", **sample.RETRIED)["id"] == 5
        assert accounts.sign_in(api.archive, "chief", sample.PASSWORD, "")
        api.match(1, 2, "2025-02-01")
        assert api.user("player", player_id=3).get("/me")["role"] == "player"
    assert run(url, "verify").returncode == 0


def lengths(api):
    """Return the length of each match that counts, by id."""
    return {each["id"]: each["length"] for each in api.everything("/matches") if not each["voided"]}


@pytest.mark.parametrize("version", ["1.0.0", "1.1.0", "2.0.0"])
def test_a_sheet_that_an_earlier_release_imported_is_its_senders_last_version(version, take_over):
    with in_process(take_over(FIXTURES / f"senders-{version}")) as api:
        secretary = api.user("secretary", 1)
        stored = lengths(api)
        assert stored.items() >= {1: 9, 3: 7, 4: 7}.items()
        # Those releases did not keep the words of a row, so a player who has a new name is asked about, once.
        assert "is now named Brit Gran" in secretary.load(SHEET, 422)["detail"]
        assert secretary.load(SHEET, player="Brit Dahl=2")["matches"] == 0
        assert secretary.load(SHEET)["matches"] == 0
        assert lengths(api) == stored

        edited = SHEET.replace("Anne Berg,7", "Anne Berg,13")
        assert asked(secretary.load(edited, 409)) == ["edited_row"]
        secretary.load(edited, on_edit="correct")
        assert asked(secretary.load(edited.replace("Brit Dahl,5", "Brit Dahl,3"), 409)) == ["edited_twice"]
        assert secretary.load(edited + "2025-03-18,Cato Eng,Anne Berg,3\n")["matches"] == 1
        assert lengths(api) == stored | {3: 13, max(stored) + 1: 3}
        assert len(api.everything("/players")) == 4


def test_a_post_that_release_2_took_with_an_external_id_is_its_senders_last_version(take_over):
    with in_process(take_over(FIXTURES / "senders-2.0.0")) as api:
        program = api.user("secretary", 1)
        assert [program.post("/matches", **each)["length"] for each in (POSTED, POSTED_TWICE)] == [11, 9]
        assert asked(program.post("/matches", 409, **POSTED | {"length": 3})) == ["edited_twice"]
        assert asked(program.post("/matches", 409, **POSTED_TWICE | {"length": 7})) == ["edited_row"]
        assert lengths(api) == {1: 9, 3: 7, 4: 7, 5: 11, 6: 9}


def test_a_statement_from_release_2_tells_results_and_voids(tmp_path):
    stored = FIXTURES / "release-2.0.0" / "sqlite.db.gz"
    (tmp_path / "old.db").write_bytes(gzip.decompress(stored.read_bytes()))
    with in_process(f"sqlite:///{tmp_path}/old.db") as api:
        statement = api.download("/players/3/statement", format="txt", lang="en").text
    assert "\tBeat Veteran on 1 March 2025, to 7.\t" in statement
    assert "\tVoided: Beat Veteran on 1 March 2025, to 7.\t" in statement


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_what_a_release_offered_is_still_offered(release, lite):
    old, new = (
        with_a_named_member_number(
            re.sub(r"app__\w+__(\w+)__Score", renamed, (release / "openapi.json").read_text("utf-8"))
        ),
        lite.http.get("/openapi.json").json(),
    )
    assert [place for place in breaks(old, new) if not place.startswith(_WIDENED)] == []
    assert (
        lite.expect(200, "PATCH", f"/clubs/{lite.post('/clubs', name='Oslo')['id']}", json={"name": "A"})["name"] == "A"
    )
    models = new["components"]["schemas"]
    models["NewClub"]["required"].append("town")
    models["Club"]["required"].append("town")
    del models["Edition"]["properties"]["title"], new["paths"]["/api/v1/calculator"]
    assert len([x for x in breaks(old, new) if not x.startswith(_WIDENED)]) == 3, (
        "The comparison itself must see a break, and only a break."
    )


def test_a_token_from_the_first_schema_works_after_the_migrations(kind, new_database):
    url, secret = new_database(kind, bare=True), "nbf_from_the_first_release"
    with closing(Database(url)) as database, database.writing() as connection:
        schema.upgrade(connection, "0001")
        connection.execute(
            text("INSERT INTO users (name, name_key, role, disabled) VALUES ('Kari', 'kari', 'editor', false)")
        )
        insert = text("INSERT INTO tokens (user_id, digest, created_at) VALUES (1, :digest, '2025-01-01 00:00:00')")
        connection.execute(insert, {"digest": sha256(secret.encode()).hexdigest()})
    with in_process(url) as api:
        assert Api(api.http, secret).get("/me")["name"] == "Kari"
