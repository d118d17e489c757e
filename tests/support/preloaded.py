"""What `forking` has ready in every process."""

import gc
from importlib import import_module

from app.db import schema
from app.web.templating import environment
from tests.support.passwords import use_a_quick_hash

for _module in (
    "alembic.command",
    "email_validator",
    "ftfy",
    "psycopg",
    "app.cli",
    "app.main",
    "h11",
    "app.services.operations.demo",
    "uvicorn",
    "uvloop",
    "app.services.operations.backups",
    "xlsxwriter",
    "app.formats.tables.pdf_file",
):
    import_module(_module)
for _pages in map(environment, ("en", "nb")):
    for _name in _pages.list_templates():
        _pages.get_template(_name)
use_a_quick_hash()
schema.known_revisions()
gc.freeze()
