"""An archive's first regulation. The settings fill it in once, and after that they may only repeat it."""

from collections.abc import Iterator
from dataclasses import asdict

from sqlalchemy import Connection, select

from app.db import tables
from app.faults import Fault, fault
from app.rating.regulation import Regulation
from app.settings import Settings

_FIRST_FIGURES = select(tables.regulations.c.figures).where(tables.regulations.c.since.is_(None))


def stored(connection: Connection) -> tables.Json | None:
    """Return the figures of the archive's first regulation, or None if it has none yet."""
    return connection.scalar(_FIRST_FIGURES)


def add_if_missing(connection: Connection, settings: Settings) -> None:
    """Store a first regulation from the settings, unless the archive has one.

    Players from an older release who have this start rating then follow the regulation. The others keep their own.
    """
    if stored(connection) is not None:
        return
    first = Regulation(**settings.first_figures)
    connection.execute(tables.regulations.insert().values(figures=asdict(first)))
    has_same_start = tables.players.c.start_rating == first.start_rating
    connection.execute(tables.players.update().where(has_same_start).values(start_rating=None))


def disagreements(figures: tables.Json, settings: Settings) -> Iterator[Fault]:
    """Yield a fault for each setting that is set, and differs from the first regulation's `figures`."""
    for name, value in settings.first_figures.items():
        if value != figures[name]:
            yield fault(
                "setting_disagrees",
                "{setting} is {value}, but the archive's first regulation has {stored}, and the service does not start "
                "until they agree. Remove the setting. "
                "An admin changes the rules on the page Regulations (/regulations).",
                setting="NBF_" + name.upper(),
                value=format(value, ".10g"),
                stored=format(figures[name], ".10g"),
            )
