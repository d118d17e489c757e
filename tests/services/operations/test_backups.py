"""A backup restores whole into either kind of database, and a wrong one is refused."""

import gzip
import io
import json
import re
from contextlib import closing
from datetime import UTC, datetime
from functools import partial

import pytest

from app.db import schema, tables
from app.faults import RefusalError
from app.formats import backup_file
from app.services.core.actors import OPERATOR
from app.services.core.archive import Archive
from app.services.operations import backups
from app.settings import Settings
from tests.support import sample
from tests.support.client import Api, in_process
from tests.support.inspecting import all_rows
from tests.support.migrating import REBUILD, next_release
from tests.support.processes import run

PASSING = {
    "sessions",
    "password_links",
    "address_links",
    "outgoing_mail",
    "sign_in_attempts",
    "uploads",
    "appearances",
    "placed_events",
    "known_browsers",
    "backup_failures",
}
"""The tables that a backup leaves out."""


def backup_of(api):
    """Return the bytes of a backup of the archive."""
    with api.archive.reading() as tx:
        out = io.BytesIO()
        backups.back_up(tx, out)
    return out.getvalue()


def comparable(rows):
    """Return rows in one order, with zoned times. SQLite keeps no zone, and the databases sort text differently."""
    in_utc = [
        {name: each.replace(tzinfo=each.tzinfo or UTC) if isinstance(each, datetime) else each for name, each in row}
        for row in map(dict.items, rows)
    ]
    return sorted(in_utc, key=lambda row: [str(row.get(key)) for key in ("alias", "digest")])


def restore(url, content):
    """Restore a backup's bytes into the database at this URL."""
    with closing(Archive(Settings(database_url=url))) as archive, archive.writing(OPERATOR) as tx:
        backups.restore(tx, io.BytesIO(content))


@pytest.mark.parametrize("target", ["sqlite", "postgresql"])
def test_a_backup_restores_into_either_kind(api, url, new_database, target, tmp_path):
    sample.fill(api)
    with api.archive.writing(OPERATOR) as tx:  # A change that is under way neither blocks it nor gets into it.
        club_id = tx.insert(tables.clubs, name="Half done", name_key="half done")
        assert run(url, "backup", tmp_path / "backup").returncode == 0
        tx.db.execute(tables.clubs.delete().where(tables.clubs.c.id == club_id))
    copy_url = new_database(target, bare=True)
    assert run(copy_url, "restore", tmp_path / "backup").stdout.startswith("Restored and verified 5 rated matches")
    with closing(Archive(Settings(database_url=copy_url))) as restored:
        ours = all_rows(api.archive)
        theirs = all_rows(restored)
    theirs["audit"] = [row for row in theirs["audit"] if row["action"] != "restore_backup"]
    assert {table.name for table in tables.metadata.sorted_tables if table.info["passing"]} == PASSING
    for name, rows in ours.items():
        assert rows or name in PASSING, f"sample.fill must put a row in {name}, or its backup is not tested."
        assert comparable(theirs[name]) == comparable([] if name in PASSING else rows), name
    with in_process(copy_url) as copy:
        copy = Api(copy.http, api.token)
        assert sample.views(copy) == sample.views(api)
        assert copy.download("/matches/4/transcript").content == api.download("/matches/4/transcript").content
        assert copy.match(1, 2)["id"] == 8


def rewritten(content, change):
    """Return a backup with `change` applied to the text of each line, and a checksum that fits."""
    header, *lines = [json.loads(change(line)) for line in gzip.decompress(content).decode().splitlines()[:-1]]
    out = io.BytesIO()
    backup_file.write_lines(out, header, lines)
    return out.getvalue()


def test_a_damaged_or_newer_backup_is_refused_and_leaves_the_database_empty(lite, url):
    lite.load("date,winner,loser,length\n2025-03-01,Anne,Brit,9\n")
    good = backup_of(lite)
    text = gzip.decompress(good)
    for content, code in (
        (b"", "damaged_backup"),
        (b"date,winner,loser", "damaged_backup"),
        (good[:-20], "damaged_backup"),
        (good[:200] + bytes([good[200] ^ 1]) + good[201:], "damaged_backup"),
        (gzip.compress(text.replace(b"Anne", b"Arne")), "damaged_backup"),
        (gzip.compress(b"".join(text.splitlines(keepends=True)[:-2])), "damaged_backup"),
        (rewritten(good, lambda line: line.replace('"played"', '"lost"')), "damaged_backup"),
        (
            rewritten(good, lambda line: re.sub(r'("tokens",.*\[\[1),1,', r"\1,9,", line)),
            "damaged_backup",
        ),
        (rewritten(good, lambda line: line.replace('"players":2', '"players":"two"')), "damaged_backup"),
        (rewritten(good, lambda line: line.replace("1522.5", "1622.5")), "wrong_rating"),
        (rewritten(good, lambda line: line.replace('"schema":"', '"schema":"9')), "newer_backup"),
    ):
        with pytest.raises(RefusalError) as caught:
            restore(url, content)
        assert caught.value.faults[0].code == code
    restore(url, good)
    with pytest.raises(RefusalError, match="in use"):
        restore(url, good)


@pytest.mark.parametrize("target", ["sqlite", "postgresql"])
@pytest.mark.parametrize("has_last_ids", [True, False], ids=["today", "as release 1.0.0 wrote it"])
def test_a_deleted_players_id_is_not_used_again_after_a_restore(api, new_database, target, has_last_ids):
    api.post("/players", name="Anne")
    receipt = api.load("name,member number\nBrit,2\nCato,3\n")
    assert [player["id"] for player in api.get("/players")["items"]] == [1, 2, 3]
    api.expect(200, "DELETE", f"/imports/{receipt['id']}?reason=Wrong+file")
    content = backup_of(api)
    if not has_last_ids:
        content = rewritten(content, lambda line: re.sub(r',"last_ids":\{.*?\}', "", line))
    copy_url = new_database(target, bare=True)
    restore(copy_url, content)
    with in_process(copy_url) as copy:
        assert copy.post("/players", name="Dina")["id"] == 4


def test_an_earlier_backup_passes_through_a_migration_that_rebuilds_tables(lite, new_database, tmp_path, monkeypatch):
    sample.fill(lite)
    monkeypatch.setattr(schema, "upgrade", partial(schema.upgrade, scripts=next_release(tmp_path, *REBUILD)))
    copy_url = new_database("sqlite", bare=True)
    restore(copy_url, backup_of(lite))
    with closing(Archive(Settings(database_url=copy_url))) as restored, restored.reading() as tx:
        assert schema.revision_of(tx.db) == "next"
        assert all_rows(restored)["matches"] == all_rows(lite.archive)["matches"]


def test_a_role_that_may_only_read_the_tables_can_back_up(new_database):
    url = new_database("postgresql")
    with in_process(url) as api:
        api.load("date,winner,loser,length\n2025-03-01,Anne,Brit,9\n")
        with api.archive.writing(OPERATOR) as tx:
            tx.db.exec_driver_sql("CREATE ROLE reader LOGIN; GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader")
    with (
        closing(Archive(Settings(database_url=url.replace("//nbf@", "//reader@")))) as archive,
        archive.reading() as tx,
    ):
        out = io.BytesIO()
        backups.back_up(tx, out)
    copy_url = new_database("sqlite", bare=True)
    restore(copy_url, out.getvalue())
    with in_process(copy_url) as copy:
        assert copy.players("Cato") == [3]
