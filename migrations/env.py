"""Run migrations in one transaction under the write lock, for the service and for the `alembic` command."""

from contextlib import closing
from typing import Literal

from alembic import context
from sqlalchemy import Connection

from app.db import schema
from app.db.columns import Instant
from app.db.schema import changing_schema, keeping_ids
from app.db.tables import metadata
from app.services.core import first_regulation
from app.services.core.archive import Archive
from app.settings import load_settings


def render(kind: str, item: object, _: object) -> str | Literal[False]:
    """Write our own type as SQLAlchemy's, so that a migration needs nothing from `app`."""
    return "sa.DateTime(timezone=True)" if kind == "type" and isinstance(item, Instant) else False


def run(connection: Connection) -> None:
    context.configure(connection=connection, target_metadata=metadata, render_as_batch=True, render_item=render)
    with keeping_ids(connection):
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    with closing(Archive(load_settings())) as archive, archive.database.writing() as locked, changing_schema(locked):
        if schema.revision_of(locked) and not schema.is_current(locked):
            archive.backups.back_up_before_migrating(locked)
        run(locked)
        if schema.is_current(locked):
            first_regulation.add_if_missing(locked, archive.settings)
