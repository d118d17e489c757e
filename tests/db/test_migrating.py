"""A migration happens whole or not at all, and keeps the rows and ids that are stored."""

import gzip
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.script import ScriptDirectory
from sqlalchemy import exc, inspect, text

from app.db import schema, tables
from app.db.database import Database
from app.faults import ConflictError
from tests.support.client import in_process
from tests.support.migrating import REBUILD, as_released, next_release
from tests.support.processes import ROOT, environment

RELEASE = ROOT / "tests" / "fixtures" / "release-1.0.0"


def migrate(database, scripts=schema.MIGRATIONS):
    """Migrate the database without a backup."""
    schema.migrate(database, lambda _: None, scripts)


def unpack_first_release(folder):
    """Put the first release's filled SQLite file in the folder, and return its path."""
    file = folder / "old.db"
    file.write_bytes(gzip.decompress((RELEASE / "sqlite.db.gz").read_bytes()))
    return file


def test_the_file_names_give_the_revisions_in_alembics_order():
    assert schema.known_revisions() == [each.revision for each in ScriptDirectory(schema.MIGRATIONS).walk_revisions()]


def test_a_migrated_database_is_refused_by_the_older_release(lite, tmp_path):
    migrate(lite.archive.database, next_release(tmp_path, "pass"))
    with pytest.raises(ConflictError, match="newer release"):
        lite.archive.migrate()


def test_a_failed_migration_leaves_nothing_half_done(kind, new_database, tmp_path):
    url = new_database(kind)
    with closing(Database(url)) as database:
        with pytest.raises(ZeroDivisionError):
            migrate(database, next_release(tmp_path, "1 / 0"))
        with database.reading() as connection:
            assert schema.is_current(connection)
            assert "town" not in [column["name"] for column in inspect(connection).get_columns("clubs")]


def test_alembics_own_command_sets_up_an_empty_database(kind, new_database):
    url = new_database(kind, bare=True).replace("postgresql://", "postgres://")
    command = [sys.executable, "-m", "alembic", "--config", ROOT / "alembic.ini", "upgrade", "head"]
    subprocess.run(command, env=environment(url), check=True)
    with closing(Database(url)) as database, database.reading() as connection:
        assert schema.is_current(connection)


@pytest.fixture
def released(tmp_path):
    """The first release's database at today's schema, where players, users and matches up to id 40 are deleted."""
    file = unpack_first_release(tmp_path)
    with closing(Database(f"sqlite:///{file}")) as database:
        migrate(database)
        with database.writing() as connection:
            connection.execute(
                text("UPDATE sqlite_sequence SET seq = 40 WHERE name IN ('players', 'users', 'matches')")
            )
        yield database


def contents(database):
    """Return every row, and everything that SQLite knows of each table."""
    with database.reading() as connection:
        inspector = inspect(connection)
        found = {}
        for name in [*tables.metadata.tables, "sqlite_sequence"]:
            parts = [
                *inspector.get_foreign_keys(name),
                *inspector.get_check_constraints(name),
                *inspector.get_unique_constraints(name),
                *connection.execute(
                    text("SELECT sql FROM sqlite_master WHERE type = 'index' AND tbl_name = :name"), {"name": name}
                ),
                *connection.execute(text(f"PRAGMA table_info({name})")),
                *connection.execute(text(f"SELECT * FROM {name}")),
            ]
            found[name] = sorted(map(repr, parts))
        return found


def players_page(connection):
    """Return where in the file the table of players begins, which changes when the table is rebuilt."""
    return connection.execute(text("SELECT rootpage FROM sqlite_master WHERE name = 'players'")).all()


def test_a_rebuilt_table_keeps_its_rows_its_constraints_and_its_last_id(released, tmp_path):
    before = contents(released)
    with released.reading() as connection:
        page_before = players_page(connection)
    migrate(released, next_release(tmp_path, "op.drop_column('clubs', 'town')", *REBUILD))
    assert contents(released) == before
    with released.writing() as connection:
        assert players_page(connection) != page_before
        connection.execute(text("UPDATE alembic_version SET version_num = :now"), {"now": schema.known_revisions()[0]})
        with pytest.raises(exc.IntegrityError, match="FOREIGN KEY"):
            connection.execute(text("UPDATE matches SET loser_id = 99"))
    with in_process(str(released.url)) as api:
        assert api.post("/players", name="New")["id"] == 41
        assert api.post("/users", name="new", role="editor")["id"] > 40
        assert api.match(1, 41)["id"] == 41


@pytest.mark.parametrize(
    ("last_line", "error", "message"),
    [
        ("op.execute('DELETE FROM users WHERE id = 1')", ConflictError, "refer to a missing row of users"),
        ("1 / 0", ZeroDivisionError, "division"),
    ],
)
def test_a_rebuild_that_fails_leaves_the_file_as_it_was(released, tmp_path, last_line, error, message):
    before = contents(released)
    with pytest.raises(error, match=message):
        migrate(released, next_release(tmp_path, *REBUILD, last_line))
    assert contents(released) == before
    with released.writing() as connection:
        assert schema.is_current(connection)
        assert connection.scalar(text("PRAGMA foreign_keys")) == 1


def test_the_first_releases_keys_and_imports_are_carried_over(tmp_path):
    file = unpack_first_release(tmp_path)
    with closing(sqlite3.connect(file)) as old, old:
        old.execute("UPDATE players SET name = 'Yu（森）', name_key = 'yu（森）', search_key = 'yu（森）' WHERE id = 3")
    with in_process(f"sqlite:///{file}") as api:
        assert [api.match(name, 2)["winner"]["id"] for name in ("Yu（森）", "yu (森)")] == [3, 3]
        assert [each["import_id"] for each in api.everything("/audit", subject="club")] == [1, 1]
        assert api.delete("/imports/2")["undoing"]["voided"] == 3


def expiring_token_ids(url):
    """Upgrade the database by starting the service on it, and return the ids of the tokens that then expire."""
    with in_process(url) as api:
        return [token["id"] for token in api.everything("/tokens") if token["expires_at"]]


def test_the_upgrade_lets_the_token_that_the_first_start_printed_expire(kind, new_database):
    url = as_released(new_database, kind)
    link_made_with_the_token = text(
        "UPDATE audit SET user_id = NULL, at = (SELECT min(created_at) FROM tokens) WHERE action = 'add_password_link'"
    )
    with closing(Database(url)) as database, database.writing() as connection:
        connection.execute(link_made_with_the_token)
    assert expiring_token_ids(url) == [1]


def test_the_upgrade_lets_no_other_token_expire(kind, new_database):
    assert expiring_token_ids(as_released(new_database, kind)) == []
