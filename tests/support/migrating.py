"""Databases of earlier releases, and the migrations of a later one."""

import gzip
import shutil
from contextlib import closing
from pathlib import Path

from app.db import schema
from app.db.database import Database
from app.formats import backup_file
from app.services.operations import backups
from tests.support.processes import ROOT


def next_release(folder, *lines):
    """Copy our migrations, add one that adds `clubs.town` and then runs `lines`, and return their folder."""
    scripts = shutil.copytree(schema.MIGRATIONS, folder / "migrations")
    body = "\n    ".join(["op.execute('ALTER TABLE clubs ADD COLUMN town TEXT')", *lines])
    (scripts / "versions" / "next.py").write_text(
        "import sqlalchemy as sa\nfrom alembic import op\n"
        f"revision, down_revision = 'next', {schema.known_revisions()[0]!r}\ndef upgrade():\n    {body}\n"
    )
    return scripts


REBUILD = [
    line
    for table in ("players", "users", "matches")
    for line in (f"with op.batch_alter_table({table!r}, recreate='always'):", "    pass")
]


def as_released(new_database, kind, release="release-1.1.0"):
    """Return the URL of a database as that release left it, not migrated."""
    url, folder = new_database(kind, bare=True), ROOT / "tests" / "fixtures" / release
    if kind == "sqlite":
        Path(url.removeprefix("sqlite:///")).write_bytes(gzip.decompress((folder / "sqlite.db.gz").read_bytes()))
        return url
    with (
        closing(Database(url)) as database,
        database.writing() as connection,
        (folder / "backup.jsonl.gz").open("rb") as file,
    ):
        lines = backup_file.read_lines(file)
        header = next(lines)
        schema.upgrade(connection, header["schema"])
        backups.load_all(connection, lines, header.get("last_ids", {}))
    return url
