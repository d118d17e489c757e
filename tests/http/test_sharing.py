"""The cache of finished answers, and the limit by address."""

import subprocess
from datetime import timedelta

from fastapi.testclient import TestClient

from app.services.lists import comparing
from tests.support.client import Api
from tests.support.inspecting import metric
from tests.support.processes import wait_until
from tests.support.site import Visitor

SHEET = "date,winner,loser,length\n2025-03-01,Anne,Brit,7\n"


def jobs_done(api):
    """Return how many jobs the helper has finished."""
    return metric(api, "nbf_lane_jobs_total", outcome="done")


def test_a_file_is_made_once_for_each_revision_also_for_head(api):
    api.load(SHEET)
    api.post("/editions", title="One", as_of="2025-06-30", official=False)
    for path in ("/editions/1/ranking?format=pdf", "/exports/matches.csv?lang=nb", "/editions/1/pack?lang=nb"):
        before = jobs_done(api)
        first = api.send("GET", path)
        head = api.send("HEAD", path + "&_=1")
        known = api.send("GET", path, headers={"If-None-Match": first.headers["etag"]})
        assert int(head.headers["content-length"]) == len(first.content)
        assert known.status_code == 304
        assert jobs_done(api) == before + 1
        api.match("Brit", "Anne")
        assert (api.send("GET", path).content == first.content) == path.startswith("/editions/1/ranking")
        assert jobs_done(api) == before + 2


def test_what_a_route_ignores_makes_no_new_work_and_no_refusal(lite):
    before = jobs_done(lite)
    for path in ("/formula/comparison?utm_junk=", "/ranking?format=txt&limit=x"):
        assert [lite.send("GET", f"{path}{number}").status_code for number in range(3)] == [200] * 3
    assert jobs_done(lite) == before + 2


def test_the_cache_keeps_within_its_bytes_and_drops_the_least_recently_used(another):
    with another("sqlite", cache_megabytes=1) as api:
        api.load(SHEET + "2025-03-01,Anne,Brit,7\n" * 4000)
        before = jobs_done(api)
        counts = []
        for year in (2025, 2026, 2025, 2027, 2025, 2026):
            assert 2**20 / 3 < len(api.download("/exports/matches.csv", until=f"{year}-12-31").content) < 2**19
            counts.append(jobs_done(api) - before)
        assert counts == [1, 2, 2, 3, 3, 4]


def test_what_is_one_users_is_never_given_to_another(lite):
    lite.load(SHEET)
    proof = "/editions/proof?title=One&as_of=2025-06-30&official=false&format=txt"
    assert lite.send("GET", proof).status_code == 200
    assert Api(lite.http).send("GET", proof).status_code == 401
    assert "Sign out chief" in Visitor(lite).as_user(lite).get("/formulas-compared").text
    assert "Sign out chief" not in Visitor(lite).get("/formulas-compared").text


def test_an_address_has_an_allowance_of_different_work(another):
    with another("sqlite", costly_limit=3) as api:
        api.load(SHEET)
        hall, next_door, elsewhere = (
            TestClient(api.http.app, client=(address, 1)) for address in ("2001:db8::1", "2001:db8::2", "2001:db8:1::1")
        )
        for turn in range(12):
            api.match("Anne", "Brit")
            pages = "/", "/players/1", "/how-it-works", f"/api/v1/formula/ranking?formula=fibs&limit=1&offset={turn}"
            assert {hall.get(path).status_code for path in (*pages, "/api/v1/ranking?format=txt")} == {200}
        more = "/api/v1/ranking?format=csv"
        refused = next_door.get(more)
        assert refused.status_code == 429
        assert refused.json()["code"] == "too_many_downloads"
        assert 0 < int(refused.headers["retry-after"]) <= 300
        assert hall.get("/api/v1/ranking?format=html", headers={"Authorization": f"Bearer {api.token}"}).is_success
        assert [each.get(more).status_code for each in (elsewhere, hall)] == [200, 200], "What is kept costs nothing."


def test_anonymising_waits_for_no_reader_and_the_name_leaves_the_disk_when_the_reader_does(another):
    with another("sqlite", lock_wait_seconds=120) as api:
        api.load(SHEET.replace("Anne", "Hemmeligsen"))
        file = api.archive.database.file

        def is_on_disk():
            # By another process: closing a file here would drop this process's SQLite locks on it.
            return subprocess.run(["grep", "-qi", "hemmeligsen", *file.path.parent.glob("*.db*")]).returncode == 0

        with api.archive.reading() as long_export:
            assert long_export.revision
            api.post("/players/1/anonymise", 200, reason="Asked for it")
            assert api.match(1, 2)["winner"]["name"] == "Anonym 1"
            assert is_on_disk() is True
        wait_until(lambda: not is_on_disk(), "the name is gone")


def test_a_large_archives_figures_are_kept_for_some_minutes(lite):
    lite.load(SHEET + "2025-03-01,Brit,Anne,7\n" * 10_000)
    first = Visitor(lite).get("/formulas-compared").text
    lite.match("Anne", "Brit")
    later = Visitor(lite).get("/formulas-compared").text
    assert "10001 matches" in first
    assert "may lack the latest" not in first
    assert "10001 matches" in later
    assert "may lack the latest" in later
    with lite.archive.reading() as tx:
        tx.now += timedelta(minutes=11)
        assert comparing.cached_comparison(tx).comparison.matches == 10_002
