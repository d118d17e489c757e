"""The settings fill in an archive's first regulation, once. After that they may only repeat it."""

from collections.abc import Iterator
from dataclasses import asdict

from sqlalchemy import Connection, select

from app.db import tables
from app.faults import Fault, fault
from app.rating.regulation import Regulation
from app.settings import Settings

_FIRST = select(tables.regulations.c.figures).where(tables.regulations.c.since.is_(None))


def stored(connection: Connection) -> tables.Json | None:
    return connection.scalar(_FIRST)


def add_if_missing(connection: Connection, settings: Settings) -> None:
    """Players from an older release who have this start rating follow the regulation. The others keep their own."""
    if stored(connection) is None:
        first, start = Regulation(**settings.first_figures), tables.players.c.start_rating
        connection.execute(tables.regulations.insert().values(figures=asdict(first)))
        connection.execute(tables.players.update().where(start == first.start_rating).values(start_rating=None))


def disagreements(figures: tables.Json, settings: Settings) -> Iterator[Fault]:
    for name, value in settings.first_figures.items():
        if value != figures[name]:
            setting, given, stored = f"NBF_{name.upper()}", f"{value:.10g}", f"{figures[name]:.10g}"
            yield fault(
                "setting_disagrees",
                "{setting} is {value}, but the archive's first regulation has {stored}, and the service does not start "
                "until they agree. Remove the setting. "
                "An admin changes the rules on the page Regulations (/regulations).",
                setting=setting,
                value=given,
                stored=stored,
            )
