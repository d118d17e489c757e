"""The tables, the migrations, the row classes and the marks on the columns agree with each other."""

from contextlib import closing
from dataclasses import fields
from datetime import datetime
from graphlib import TopologicalSorter

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import JSON, Column, ForeignKey, Integer, LargeBinary, String, Text, exc, inspect, text

from app.db import rows, tables
from app.db.columns import Holds, Instant, Tie
from app.db.database import Database
from app.rules.result import Outcome
from app.services.core.actors import OPERATOR

TABLES = list(tables.metadata.tables.values())


def check_constraints(connection):
    """Return each table's CHECK constraints, which Alembic's comparison leaves out."""
    inspector = inspect(connection)
    return {
        name: sorted((check["name"], check["sqltext"]) for check in inspector.get_check_constraints(name))
        for name in tables.metadata.tables
    }


def test_the_tables_and_the_migrations_agree(kind, new_database):
    migrated = Database(new_database(kind))
    direct = Database(new_database(kind, bare=True))
    with closing(migrated), closing(direct), migrated.writing() as one, direct.writing() as other:
        tables.metadata.create_all(other)
        assert compare_metadata(MigrationContext.configure(one), tables.metadata) == []
        assert check_constraints(one) == check_constraints(other)


def test_the_database_itself_refuses_an_impossible_row(api):
    api.load("date,winner,loser,length,score\n2025-03-01,A,B,7,7-3\n")
    for change in (
        "matches SET loser_id = winner_id",
        "matches SET loser_id = 99",
        "matches SET length = 0",
        "matches SET loser_score = 7",
        "matches SET outcome = 'walkover'",
        "matches SET played_on = '1969-12-31'",
        "players SET member_number = '1'",
        "users SET role = 'king'",
    ):
        with pytest.raises(exc.IntegrityError), api.archive.writing(OPERATOR) as tx:
            tx.db.execute(text(f"UPDATE {change}"))


def test_no_tables_refer_to_each_other_in_a_circle():
    """No order of loading would then restore a backup. Put the reference in a table of its own."""
    parents = {table.name: {key.column.table.name for key in table.foreign_keys} - {table.name} for table in TABLES}
    assert len(list(TopologicalSorter(parents).static_order())) == len(TABLES)


_WITHOUT_A_KEY = (
    "audit.subject_id",
    "placed_events.event_id",
    "appearances.event_id",
    "sent_versions.event_id",
    "gains.winner_line_id",
    "gains.loser_line_id",
    "squad_members.last_match_id",
)


def is_accounted_for(column):
    """Return whether the column has the mark that it needs, and a foreign key if its name says that it refers."""
    mark = column.info.get("mark")
    parents = {key.column.table.name for key in column.foreign_keys}
    if "players" in parents:
        return isinstance(mark, Tie)
    if isinstance(column.type, String | JSON | LargeBinary):
        if mark is Holds.NAME_COPY:
            return "player_id" in column.table.c
        return isinstance(mark, Holds)
    return bool(parents) or not column.name.endswith("_id") or str(column) in _WITHOUT_A_KEY


def test_every_column_with_text_or_a_player_says_what_merging_and_anonymising_do_with_it():
    assert [str(column) for table in TABLES for column in table.c if not is_accounted_for(column)] == []


def test_a_column_without_its_mark_would_be_noticed():
    unmarked = Column("note", Text), Column("coach_id", Integer), Column("coach", ForeignKey(tables.players.c.id))
    assert not any(map(is_accounted_for, unmarked))


def test_anonymising_has_a_step_for_every_column_that_needs_its_own():
    """Write the step in `anonymising`, and a test of it, before you add a column here."""
    assert set(map(str, tables.columns_marked(Holds.IDENTITY))) == {
        *("players.name", "players.name_key", "players.search_key", "players.member_number", "users.name"),
        *("users.name_key", "transcripts.content", "uploads.file_name", "uploads.content", "clubs.name_key"),
        *("players.country", "appearances.event_class", "appearances.stage", "appearances.team", "appearances.prize"),
        *("appearances.honour", "sent_versions.winner_digest", "sent_versions.loser_digest"),
        *("mail_preferences.address", "mail_preferences.unconfirmed_address", "outgoing_mail.address"),
        "password_links.mailed_to",
    }


@pytest.mark.parametrize("row", [each for each in vars(rows).values() if hasattr(each, "table")])
def test_a_row_has_the_columns_of_its_table(row):
    def annotation(column):
        """Return the type that a row's field must have for this column."""
        if column is tables.matches.c.outcome:
            return Outcome
        kind = {Instant: datetime, JSON: tables.Json}.get(type(column.type)) or column.type.python_type
        return kind | None if column.nullable else kind

    assert {field.name: field.type for field in fields(row)} == {
        column.name: annotation(column) for column in row.table.c
    }
