"""Ask before a date far behind a published edition moves the ratings, since its year may be mistyped."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta

from sqlalchemy import select

from app.db import tables as t
from app.faults import phrase, question
from app.services import ledger
from app.services.core.archive import Writing

_LONG = timedelta(180)
e = t.editions.c
_NEWEST = select(e.title, e.as_of).where(~e.withdrawn).order_by(e.as_of.desc(), e.id.desc()).limit(1)


@contextmanager
def asking_if_long_ago(tx: Writing, day: date | None, row: int | None = None) -> Iterator[None]:
    """Around a change that puts a rated match on `day`, or on no new day."""
    edition = tx.db.execute(_NEWEST).first() if day and tx.today - day > _LONG else None
    if not (day and edition and edition.as_of - day > _LONG):
        yield
        return
    before = ledger.present_ratings(tx)
    yield
    count = sum(rating != before.get(key) for key, rating in ledger.present_ratings(tx).items())
    about = {"day": day, "title": edition.title}
    asked = question("long_ago", "{day} is long before the edition {title}. Is the year right?", **about)
    if count:
        asked = question(
            "long_ago",
            "{day} is long before the edition {title}, and the ratings of {count:player|players} would move. "
            "Is the year right?",
            count=count,
            **about,
        )
    tx.ask(asked.at(row=row).offering(accept=phrase("The date is right")))
