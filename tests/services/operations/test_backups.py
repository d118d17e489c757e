import gzip
import io
import json
from contextlib import closing

import pytest

from app.db import tables
from app.faults import RefusalError
from app.formats import backup_file
from app.services.core.actors import OPERATOR
from app.services.core.archive import Archive
from app.services.operations import backups
from app.settings import Settings
from tests.support import sample
from tests.support.client import Api, in_process
from tests.support.inspecting import all_rows
from tests.support.processes import run


def backup_of(api):
    with api.archive.reading() as tx:
        backups.back_up(tx, out := io.BytesIO())
    return out.getvalue()


def restore(url, content):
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
    assert run(copy_url, "restore", tmp_path / "backup").stdout.startswith("Restored and verified 4 rated matches")
    with closing(Archive(Settings(database_url=copy_url))) as restored:
        ours, theirs = ({name: len(rows) for name, rows in all_rows(each).items()} for each in (api.archive, restored))
    assert theirs == ours | {"sessions": 0, "audit": ours["audit"] + 1}
    assert {name for name, count in ours.items() if not count} == {"password_links", "sign_in_attempts", "uploads"}
    with in_process(copy_url) as copy:
        copy = Api(copy.http, api.token)
        assert sample.views(copy) == sample.views(api)
        assert copy.download("/matches/4/transcript").content == api.download("/matches/4/transcript").content
        assert copy.match(1, 2)["id"] == 7


def rewritten(content, change):
    """With a checksum that fits."""
    header, *lines = [json.loads(change(line)) for line in gzip.decompress(content).decode().splitlines()[:-1]]
    backup_file.write_lines(out := io.BytesIO(), header, lines)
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
        (rewritten(good, lambda line: line.replace("1522.5", "1622.5")), "wrong_rating"),
        (rewritten(good, lambda line: line.replace('"schema":"', '"schema":"9')), "newer_backup"),
    ):
        with pytest.raises(RefusalError) as caught:
            restore(url, content)
        assert caught.value.faults[0].code == code
    restore(url, good)
    with pytest.raises(RefusalError, match="in use"):
        restore(url, good)
