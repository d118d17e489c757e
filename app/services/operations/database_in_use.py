"""Refuse to restore into a database that holds something, and say exactly what to do instead.

The steps only ever set a database aside. Whoever follows them with the wrong database has lost nothing.
"""

import shlex
from pathlib import Path

from sqlalchemy import Connection, func, inspect, select, sql, true

from app.db import schema, tables
from app.faults import ConflictError, Fault, fault
from app.services.core.actions import Action
from app.services.core.archive import Reading

_CODE = "database_in_use"
_FILLED_BY_A_FIRST_START = {
    *(name for name, table in tables.metadata.tables.items() if table.info["passing"]),
    *(table.name for table in (tables.audit, tables.users, tables.tokens, tables.retries)),
}


def require_empty(tx: Reading) -> None:
    """Refuse a database in which a table holds rows, or whose tables are another program's or a newer release's."""
    schema.is_current(tx.db)  # It refuses a newer one.
    names = set(inspect(tx.db).get_table_names()) - {"alembic_version"}
    if names and schema.revision_of(tx.db) is None:
        raise ConflictError(
            fault(
                _CODE,
                "The database is in use by another program: it has the table {table}. "
                "Name a new, empty database in NBF_DATABASE_URL.",
                table=min(names),
            )
        )
    names.discard(tables.regulations.name)  # Even a new archive has a regulation.
    filled = {name for name in names if tx.db.scalar(select(true()).select_from(sql.table(name)).limit(1))}
    if filled:
        raise ConflictError(*_describe_contents(tx.db, filled), *_steps(tx))


def _describe_contents(connection: Connection, filled: set[str]) -> list[Fault]:
    """Return the lines that say what the database holds, given the tables that have rows, and lead to the steps."""
    users, players, matches = (
        connection.scalar(select(func.count()).select_from(table))
        for table in (tables.users, tables.players, tables.matches)
    )
    is_work = tables.audit.c.subject.not_in(["user", "backup"]) & (tables.audit.c.action != Action.NEW_DAY)
    has_work = connection.scalar(select(tables.audit.c.id).where(is_work).limit(1)) is not None
    if filled <= _FILLED_BY_A_FIRST_START and users == 1 and not has_work:
        return [
            fault(
                _CODE,
                "The database is in use, but holds only the admin that the first start made. Nothing was restored. "
                "To make room for the backup:",
            )
        ]
    return [
        fault(
            _CODE,
            "The database is in use: it holds an archive with {players:player|players}, {matches:match|matches} and "
            "{users:user|users}. Nothing was restored.",
            players=players,
            matches=matches,
            users=users,
        ),
        fault(_CODE, "To look at the backup beside this archive, name a new, empty database in NBF_DATABASE_URL."),
        fault(
            _CODE,
            "If the backup is to take its place, keep what you set aside below. "
            "Only that has what was entered after the backup.",
        ),
    ]


def _steps(tx: Reading) -> list[Fault]:
    """Return the steps that set this database aside and restore in its place, with the commands to copy."""
    label = f"before_restore_{tx.now:%Y%m%d_%H%M%S}"
    if tx.archive.database.file:
        command = _command_for_sqlite(tx.archive.database.file.path, label)
        set_aside = fault(_CODE, "2. Move the database's files into a folder of their own: {command}", command=command)
    else:
        set_aside = fault(
            _CODE,
            "2. As PostgreSQL's admin (on Debian: sudo -u postgres psql), set it aside and make a new one: {sql}",
            sql=_sql_for_postgres(tx.db, label),
        )
    return [
        fault(_CODE, "1. Stop the service."),
        set_aside,
        fault(_CODE, "3. Run this restore again."),
        fault(_CODE, "4. Start the service, and sign in with a user and password from the backup."),
    ]


def _command_for_sqlite(path: Path, label: str) -> str:
    """Return the shell command that moves a SQLite file, with its -wal, -shm and -lock, into a new folder beside it."""
    file = shlex.quote(str(path))
    folder = shlex.quote(str(path.with_name(label)))
    return f"mkdir {folder} && mv {file} {file}-[wsl]* {folder}"


def _sql_for_postgres(connection: Connection, label: str) -> str:
    """Return the SQL that renames the connection's database, and makes an empty one of its name for the same user."""
    quote = connection.dialect.identifier_preparer.quote_identifier
    name, user = connection.execute(select(func.current_database(), func.current_user())).one()
    return (
        f"ALTER DATABASE {quote(name)} RENAME TO {quote(f'{label}_{name}')}; "
        f"CREATE DATABASE {quote(name)} OWNER {quote(user)} ENCODING 'UTF8' TEMPLATE template0;"
    )
