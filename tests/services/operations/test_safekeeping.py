"""The archive cannot be lost by a slip: the service's own backups, and what `backup` may replace."""

import gzip
import json
import os
import shutil
import stat
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from sqlalchemy import text

from app.db import schema
from app.faults import UnavailableError
from app.formats import backup_file
from app.services.core.archive import Archive
from app.settings import Settings
from tests.support.client import Api, in_process
from tests.support.clock import later
from tests.support.inspecting import all_rows
from tests.support.migrating import as_released
from tests.support.processes import ROOT, run
from tests.support.site import Visitor, text_of

RELEASE = ROOT / "tests" / "fixtures" / "release-1.1.0"
posix = pytest.mark.skipif(sys.platform == "win32", reason="File modes are POSIX.")


def names_in(folder):
    """Return the names of the folder's dated backups, oldest first."""
    return sorted(each.name for each in folder.glob("nbf-rating-*"))


def dated(days_ago, ending="-daily"):
    """Return the file name of a backup that was written this many days ago."""
    return f"nbf-rating-{datetime.now(UTC) - timedelta(days_ago):%Y%m%dT%H%M%S.%fZ}{ending}.jsonl.gz"


def header_of(path):
    """Return a backup's header."""
    with gzip.open(path) as file:
        return json.loads(file.readline())


def mode_of(path):
    """Return a file's permission bits."""
    return stat.S_IMODE(path.stat().st_mode)


def test_the_folder_is_beside_the_sqlite_file_or_in_the_working_folder_and_a_setting_moves_it(kind, url, tmp_path):
    usual = Path(url.removeprefix("sqlite:///")).parent if kind == "sqlite" else Path.cwd()
    for settings, folder in (({}, usual / "backups"), ({"backup_folder": tmp_path / "a" / "b"}, tmp_path / "a" / "b")):
        with in_process(url, **settings) as api:
            api.archive.backups.back_up_if_due()
        assert len(names_in(folder)) == 1


def test_a_day_without_changes_gets_one_backup_and_the_last_14_days_are_kept(lite):
    backups = lite.archive.backups
    backups.back_up_if_due()
    (first,) = backups.path.glob("*.gz")
    old = [shutil.copy(first, backups.path / dated(days)).name for days in range(20, 0, -1)]
    with later(hours=5):
        backups.back_up_if_due()
    assert names_in(backups.path) == [*old, first.name], "Today has one already."
    first.unlink()
    backups.back_up_if_due()
    assert names_in(backups.path)[:-1] == old[-13:]


def test_many_revocations_in_a_day_cost_no_earlier_day(lite):
    backups = lite.archive.backups
    backups.back_up_if_due()
    yesterday = next(backups.path.glob("*.gz")).rename(backups.path / dated(1))
    for _ in range(15):
        lite.delete(f"/tokens/{lite.post('/users/1/tokens')['id']}")
    assert names_in(backups.path)[:-1] == [yesterday.name]


def test_the_services_copies_age_out_and_no_other_file_does(lite):
    backups = lite.archive.backups
    database = lite.archive.database.file.path
    backups.back_up_if_due()
    (ours,) = backups.path.glob("*.gz")
    staying = [shutil.copy(ours, backups.path / name) for name in (dated(13, "-upgrade"), dated(99, ""))]
    staying += [shutil.copy(RELEASE / "backup.jsonl.gz", backups.path / dated(days)) for days in range(30, 50)]
    going = [ours.rename(backups.path / dated(15, "-upgrade"))]
    for revision, days, fate in (("0001", 15, going), ("0002", -900, going), ("0007", 13, staying)):
        copy = database.with_name(f"{database.name}.schema-{revision}.bak")
        fate.append(copy)
        copy.touch()
        written_at = time.time() - days * 86_400
        os.utime(copy, (written_at, written_at))
    backups.back_up_if_due()
    assert [each for each in staying if not each.exists()] == []
    assert [each for each in going if each.exists()] == []
    assert len(lite.get("/backups")["others"]) == 20


@pytest.mark.parametrize("step", ["anonymise", "revoke", "disable", "end the access", "replace the password"])
def test_restoring_the_newest_backup_brings_nothing_back(api, new_database, step):
    (player,) = api.players("Hilde Aune")
    user = api.user("player", player_id=player)
    Visitor(api).as_user(api, 2)
    api.archive.backups.back_up_if_due()
    steps = {
        "anonymise": lambda: api.post(f"/players/{player}/anonymise", 200, reason="Asked"),
        "revoke": lambda: api.delete("/tokens/2"),
        "disable": lambda: api.expect(200, "PATCH", "/users/2", json={"disabled": True}),
        "end the access": lambda: api.delete(f"/players/{player}/invitation"),
        "replace the password": lambda: Visitor(api).as_user(api, 2),
    }
    steps[step]()
    (newest,) = api.archive.backups.path.glob("*.gz")
    lines = [line for line in map(json.loads, gzip.decompress(newest.read_bytes()).splitlines()) if "table" in line]
    stored = {line["table"]: [dict(zip(line["columns"], row, strict=True)) for row in line["rows"]] for line in lines}
    now = all_rows(api.archive)
    for table, column in (("players", "name"), ("users", "disabled"), ("users", "password_hash")):
        assert [row[column] for row in stored[table]] == [row[column] for row in now[table]]
    is_revoked = stored["tokens"][1]["revoked_at"] is not None
    is_refused = user.send("GET", "/me").status_code == 401
    ends_the_token = step != "replace the password"
    assert is_revoked == ends_the_token
    assert is_refused == ends_the_token


def test_a_command_that_revokes_from_another_folder_leaves_the_servers_folder_due(new_database, tmp_path):
    url = new_database("postgresql")
    with in_process(url) as api:
        api.archive.backups.back_up_if_due()
        before = names_in(api.archive.backups.path)
        assert run(url, "token", "revoke", api.post("/users/1/tokens")["id"], cwd=tmp_path).returncode == 0
        api.archive.backups.back_up_if_due()
        assert names_in(api.archive.backups.path) != before


def test_a_failure_reaches_the_admins_inbox_until_a_backup_succeeds(url, tmp_path):
    in_the_way = tmp_path / "backups"
    in_the_way.write_text("A file")
    with in_process(url, backup_folder=in_the_way) as api:
        secretary = api.user("secretary")
        api.delete(f"/tokens/{api.post('/users/1/tokens')['id']}")
        (item,) = api.everything("/inbox")
        assert item["kind"] == "backup"
        assert item["backup"]["cause"] == f"{in_the_way}: File exists"
        page = Visitor(api).as_user(api).get("/inbox")
        assert "Inbox 1" in text_of(page)
        assert "The backups have failed" in text_of(page)
        assert secretary.everything("/inbox") == []
        in_the_way.unlink()
        api.archive.backups.back_up_if_due()
        assert api.everything("/inbox") == []


@pytest.mark.parametrize("command", ["backup good.gz", "verify", "ranking", "token add admin", "user list", "compare"])
def test_a_command_in_the_wrong_folder_creates_nothing(command, tmp_path):
    (tmp_path / "good.gz").write_text("Good")
    done = run(None, *command.split(), cwd=tmp_path)
    assert done.returncode == 1
    assert "There is no archive at" in done.stderr
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"good.gz": "Good"}


def test_a_command_leaves_an_empty_postgresql_database_empty(new_database):
    url = new_database("postgresql", bare=True)
    assert "There is no archive at" in run(url, "verify").stderr
    with closing(Archive(Settings(database_url=url))) as archive:
        assert all_rows(archive) == {}


def test_a_backup_never_replaces_or_deletes_another_archives(lite, url, tmp_path):
    ours = lite.archive.settings.database_url
    good = tmp_path / "good.jsonl.gz"
    folder = tmp_path / "kept"
    assert [run(ours, "backup", target).returncode for target in (good, good, f"{folder}/")] == [0, 0, 0]
    real = names_in(folder)
    content = good.read_bytes()
    run(url, "user", "add", "stray", "--role", "admin")
    refused = run(url, "backup", good)
    assert refused.returncode == 1
    assert "not an earlier backup of this archive" in refused.stderr
    assert good.read_bytes() == content
    assert run(url, "backup", folder, "--keep", 1).returncode == 0
    assert names_in(folder)[:-1] == real


def test_a_restored_archive_replaces_and_deletes_only_the_backups_that_it_has_made(new_database, tmp_path):
    url = as_released(new_database, "sqlite")
    early = tmp_path / "early"
    late = tmp_path / "late"
    shutil.copy(RELEASE / "backup.jsonl.gz", early)
    with in_process(url):
        run(url, "backup", late)
    restored = new_database("sqlite", bare=True)
    run(restored, "restore", early)
    own = tmp_path / "own"
    assert [run(restored, "backup", each).returncode for each in (early, late, own, own)] == [1, 1, 0, 0]
    folder = tmp_path / "kept"
    folder.mkdir()
    real = folder / "nbf-rating-20250101T000000.000000Z.jsonl.gz"
    shutil.copy(early, real)
    for _ in range(2):
        run(restored, "backup", folder, "--keep", 1)
    assert real.exists()
    assert len(names_in(folder)) == 2


def test_backup_reads_an_older_schema_as_it_is(kind, new_database, tmp_path):
    url = as_released(new_database, kind)
    file = tmp_path / "backup"
    assert run(url, "backup", file).returncode == 0
    with closing(Archive(Settings(database_url=url))) as archive, archive.reading() as tx:
        assert schema.revision_of(tx.db) == "0007"

    def rows(path):
        with path.open("rb") as source:
            _, *lines = backup_file.read_lines(source)
        return {
            line["table"]: sorted(str(sorted(zip(line["columns"], row, strict=True))) for row in line["rows"])
            for line in lines
        }

    assert header_of(file)["schema"] == "0007"
    assert rows(file) == rows(RELEASE / "backup.jsonl.gz")


def test_a_migration_takes_a_backup_first_or_does_not_happen(kind, new_database, tmp_path):
    folder = tmp_path / "backups"
    folder.write_text("In the way")
    with closing(Archive(Settings(database_url=as_released(new_database, kind), backup_folder=folder))) as archive:
        with pytest.raises(UnavailableError, match="must be backed up"):
            archive.migrate()
        folder.unlink()
        archive.migrate()
    (backup,) = folder.glob("*-upgrade.jsonl.gz")
    assert header_of(backup)["schema"] == "0007"


@posix
def test_the_database_its_side_files_and_the_backups_are_the_owners_alone(tmp_path):
    url = f"sqlite:///{tmp_path}/rating.db"
    with in_process(url) as api:
        api.archive.backups.back_up_if_due()
        assert {mode_of(each) for each in tmp_path.rglob("*") if each.is_file()} == {0o600}
        assert mode_of(tmp_path / "backups") == 0o700
        (tmp_path / "rating.db.schema-0001.bak").touch()
        files = list(tmp_path.glob("rating.db*"))
        for each in files:
            each.chmod(0o644)
        run(url, "verify")
        assert len(files) == 5
        assert {mode_of(each) for each in files if not each.name.endswith("-lock")} == {0o600}


@posix
def test_a_command_that_root_runs_leaves_its_files_to_the_databases_owner(lite):
    if os.geteuid() != 0:
        pytest.skip("It takes root to give a file away.")
    database = lite.archive.database.file.path
    os.chown(database, 4711, 4711)
    database.with_name("rating.db-lock").unlink()
    run(lite.archive.settings.database_url, "token", "revoke", 1)
    made = [database.with_name("rating.db-lock"), *database.parent.glob("backups*/**/*"), database.parent / "backups"]
    assert [each.stat().st_uid for each in made] == [4711] * 4


def test_postgresqls_own_settings_change_no_figure_and_no_date(cluster, new_database, tmp_path):
    url = new_database("postgresql")
    for setting in (
        "extra_float_digits = 0",
        "DateStyle = German",
        "TimeZone = 'Asia/Tokyo'",
        "client_encoding = LATIN1",
    ):
        cluster.execute(f"ALTER DATABASE {url.rpartition('/')[2]} SET {setting}")
    with in_process(url) as api:
        api.players("Máret Čuonjá", opening={"rating": 1500.1234567890123, "matches": 1, "date": "2025-01-02"})
        assert Api(api.http).standings() == {"Máret Čuonjá": (1500.1234567890123, 1)}
        with api.archive.reading() as tx:
            assert tx.db.scalar(text("SELECT '2025-01-02'::date::text")) == "2025-01-02"
    assert run(url, "backup", tmp_path / "backup").returncode == 0


def test_a_backup_is_written_through_a_link(new_database, tmp_path):
    link = tmp_path / "link.gz"
    target = tmp_path / "other-disk.gz"
    link.symlink_to(target)
    assert run(new_database("sqlite"), "backup", link).returncode == 0
    assert link.is_symlink()
    assert target.stat().st_size > 0
