"""The service's own backups follow changes, say when they fail or are late, and are ordered by what they hold."""

import gzip
import shutil

import pytest

from app.services.operations import upkeep
from tests.support.client import in_process
from tests.support.clock import later
from tests.support.inspecting import metric
from tests.support.processes import run
from tests.support.site import Visitor, text_of


def texts_in(folder):
    """Return the text of each backup in the folder, by its file name."""
    return {each.name: gzip.decompress(each.read_bytes()).decode() for each in folder.glob("*.gz")}


def newest_text(api):
    """Return the text of the backup that the service lists first."""
    return texts_in(api.archive.backups.path)[api.get("/backups")["items"][0]["file_name"]]


def health(api):
    """Return the code that /healthz/backup gives a stranger, or "ok"."""
    response = api.http.get("/healthz/backup")
    assert response.status_code == (503 if "code" in response.json() else 200)
    return response.json().get("code", "ok")


def test_a_change_is_backed_up_within_an_hour_but_not_each_minute(api):
    backups = api.archive.backups
    backups.back_up_if_due()
    api.players("Anne")
    for minutes, is_held in ((1, False), (30, False), (58, True)):
        with later(minutes=minutes):
            backups.back_up_if_due()
            assert ("Anne" in newest_text(api)) == is_held
    assert len(texts_in(backups.path)) == 1


def test_a_fetch_makes_no_backup_due(lite):
    backups = lite.archive.backups
    backups.back_up_if_due()
    before = texts_in(backups.path)
    lite.download("/backups/latest")
    with later(hours=3):
        assert health(lite) == "ok"
        backups.back_up_if_due()
    assert texts_in(backups.path) == before


def test_back_up_now_takes_one_that_the_next_does_not_replace(api):
    folder = api.archive.backups.path
    admin = Visitor(api).as_user(api)
    api.players("Anne")
    page = text_of(admin.edit("/admin/backups"))
    assert "The backup is taken." in page
    assert "The newest backup is 0 minutes old." in page
    api.players("Brit")
    second = api.post("/backups")
    assert second["occasion"] == "requested"
    assert second["size"] == (folder / second["file_name"]).stat().st_size
    api.players("Cato")
    with later(hours=1):
        api.archive.backups.back_up_if_due()
    held = [[name for name in ("Anne", "Brit", "Cato") if name in text] for _, text in sorted(texts_in(folder).items())]
    assert held == [["Anne"], ["Anne", "Brit"], ["Anne", "Brit", "Cato"]]
    assert [each["action"] for each in api.get("/audit", subject="backup")["items"]] == ["back_up", "back_up"]
    with later(days=15):
        api.archive.backups.back_up_if_due()
    assert list(folder.glob("*-requested*")) == []


def test_a_failure_shows_to_a_monitor_without_its_cause_until_a_backup_succeeds(url, tmp_path):
    folder = tmp_path / "secret-place"
    with in_process(url, backup_folder=folder) as api:
        admin = Visitor(api).as_user(api)
        api.archive.backups.back_up_if_due()
        assert (health(api), metric(api, "nbf_backup_failing")) == ("ok", 0)
        (folder / ".lock").unlink(missing_ok=True)
        (folder / ".lock").mkdir()

        assert api.post("/backups", 503)["detail"] == f"The backup failed: {folder}: Is a directory"
        since = api.get("/backups")["failure"]["since"]
        assert "Is a directory" in text_of(admin.edit("/admin/backups", 503))
        api.archive.backups.back_up_if_due()
        assert (health(api), metric(api, "nbf_backup_failing")) == ("backup_failing", 1)
        public = api.http.get("/healthz/backup").text
        assert [word for word in ("secret-place", "directory") if word in public] == []
        assert api.http.get("/healthz").status_code == 200
        assert api.get("/audit", subject="backup")["items"] == []

        shutil.rmtree(folder)
        folder.write_text("A file")
        api.archive.backups.back_up_if_due()
        assert api.get("/backups")["failure"] == {"since": since, "cause": f"{folder}: File exists"}
        folder.unlink()
        api.archive.backups.back_up_if_due()
        assert (health(api), metric(api, "nbf_backup_failing")) == ("ok", 0)


def test_a_backup_is_overdue_when_a_change_has_waited_an_hour_or_a_day_has_had_none(api):
    assert metric(api, "nbf_backup_timestamp_seconds") == 0
    with later(minutes=61):
        assert health(api) == "backup_overdue", "It has never had one."
    api.archive.backups.back_up_if_due()
    for hours, expected in ((24, "ok"), (27, "backup_overdue")):
        with later(hours=hours):
            assert health(api) == expected
    api.players("Anne")
    with later(minutes=55):
        assert (health(api), metric(api, "nbf_backup_overdue")) == ("ok", 0)
    with later(minutes=61):
        assert (health(api), metric(api, "nbf_backup_overdue")) == ("backup_overdue", 1)
        assert "A backup is overdue." in text_of(Visitor(api).as_user(api).get("/admin/backups"))
        api.archive.backups.back_up_if_due()
        assert health(api) == "ok"


@pytest.mark.parametrize("days_wrong", [3650, 3, -3, -3650])
def test_a_backup_with_a_wrong_date_is_not_the_newest_for_long_and_keeps_no_name(lite, days_wrong):
    backups = lite.archive.backups
    (player,) = lite.players("Hilde Aune")
    with later(days=days_wrong):
        lite.post("/backups")
        lite.delete(f"/tokens/{lite.post('/users/1/tokens')['id']}")
    backups.back_up_if_due()
    assert "-20270115T" in lite.get("/backups")["items"][0]["file_name"]
    assert health(lite) == "ok"

    with later(days=days_wrong):  # So the time of the anonymising does not help either.
        lite.post(f"/players/{player}/anonymise", 200, reason="Asked")
        assert "Hilde" not in newest_text(lite)
    assert "Hilde" not in newest_text(lite)
    for day in range(1, 15):
        with later(days=day):
            upkeep.run_once(lite.archive)
            assert f"-202701{15 + day}T" in lite.get("/backups")["items"][0]["file_name"]
    texts = texts_in(backups.path)
    assert len(texts) == 14
    assert [name for name, text in texts.items() if "Hilde" in text] == []


def test_a_clock_that_jumps_ahead_costs_no_daily_backups(lite):
    for day in (-2, -1, 0, 3650):
        with later(days=day):
            lite.archive.backups.back_up_if_due()
    assert len(texts_in(lite.archive.backups.path)) == 4


def test_an_anonymised_name_is_gone_after_14_days_also_if_the_service_stood_still(lite):
    (player,) = lite.players("Hilde Aune")
    with later(days=-1):
        lite.archive.backups.back_up_if_due()
    lite.post(f"/players/{player}/anonymise", 200, reason="Asked")
    for days, holding in ((13, [True, False, False]), (15, [False, False, False])):
        with later(days=days):
            lite.archive.backups.back_up_if_due()
        assert ["Hilde" in text for _, text in sorted(texts_in(lite.archive.backups.path).items())] == holding


def test_keep_spares_the_backups_that_hold_the_most_whatever_their_dates(lite, tmp_path):
    url = lite.archive.settings.database_url
    folder = tmp_path / "kept"
    folder.mkdir()
    for name, year in (("Anne", 2099), ("Brit", 1970)):
        lite.players(name)
        run(url, "backup", folder / f"nbf-rating-{year}0101T000000.000000Z.jsonl.gz")
    assert run(url, "backup", folder, "--keep", 2).returncode == 0
    assert [name[11:15] for name in sorted(texts_in(folder))] == ["1970", "2027"]
