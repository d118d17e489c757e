import shutil

from app.db import schema


def next_release(folder, *lines):
    """Our migrations and one more, which adds `clubs.town` and then runs `lines`."""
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
