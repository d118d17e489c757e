import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import exc, inspect, text

from app.db import schema, tables
from app.db.database import Database
from app.faults import ConflictError
from app.services.core.actors import OPERATOR
from tests.support.processes import ROOT, environment


def constraints(connection):
    """Alembic's comparison leaves these out."""
    inspector = inspect(connection)
    return {
        name: sorted((check["name"], check["sqltext"]) for check in inspector.get_check_constraints(name))
        for name in tables.metadata.tables
    }


def test_the_tables_and_the_migrations_agree(kind, new_database):
    migrated, direct = Database(new_database(kind)), Database(new_database(kind, bare=True))
    with closing(migrated), closing(direct), migrated.writing() as one, direct.writing() as other:
        tables.metadata.create_all(other)
        assert compare_metadata(MigrationContext.configure(one), tables.metadata) == []
        assert constraints(one) == constraints(other)


def test_the_database_holds_the_constraints(api):
    api.load("date,winner,loser,length,score\n2025-03-01,A,B,7,7-3\n")
    for change in (
        "matches SET loser_id = winner_id",
        "matches SET loser_id = 99",
        "matches SET length = 0",
        "matches SET loser_score = 7",
        "matches SET outcome = 'walkover'",
        "matches SET played_on = '1969-12-31'",
        "players SET member_number = '1'",
        "players SET opening_rating = 1600",
        "users SET role = 'king'",
    ):
        with pytest.raises(exc.IntegrityError), api.archive.writing(OPERATOR) as tx:
            tx.db.execute(text(f"UPDATE {change}"))


def test_alembic_upgrade_head(kind, new_database):
    url = new_database(kind, bare=True).replace("postgresql://", "postgres://")
    subprocess.run([sys.executable, "-m", "alembic", "upgrade", "head"], cwd=ROOT, env=environment(url), check=True)
    with closing(Database(url)) as database, database.reading() as connection:
        assert schema.is_current(connection)


def next_release(folder, last_line):
    scripts = shutil.copytree(schema.MIGRATIONS, folder / "migrations")
    (scripts / "versions" / "next.py").write_text(
        f"from alembic import op\nrevision, down_revision = 'next', {schema.known_revisions()[0]!r}\n"
        f"def upgrade():\n    op.execute('ALTER TABLE clubs ADD COLUMN town TEXT')\n    {last_line}\n"
    )
    return scripts


def test_a_sqlite_file_is_copied_aside_and_then_refused_by_the_older_release(lite, tmp_path):
    lite.post("/clubs", name="Oslo")
    database = lite.archive.database
    schema.migrate(database, next_release(tmp_path, "pass"))
    (copy,) = database.file.parent.glob("*.bak")
    with closing(sqlite3.connect(copy)) as earlier:
        assert earlier.execute("SELECT * FROM clubs").fetchall() == [(1, "Oslo", "oslo")]
    with pytest.raises(ConflictError, match="newer release"):
        schema.migrate(database)


def test_a_failed_migration_leaves_nothing_half_done(url, tmp_path):
    with closing(Database(url)) as database:
        with pytest.raises(ZeroDivisionError):
            schema.migrate(database, next_release(tmp_path, "1 / 0"))
        with database.reading() as connection:
            assert schema.is_current(connection)
            assert "town" not in [column["name"] for column in inspect(connection).get_columns("clubs")]
