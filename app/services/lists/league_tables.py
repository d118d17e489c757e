"""A team league's table, fixtures and top scorers, as clients read them and as tables for export."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from app.faults import Phrase, phrase
from app.formats.tables.table import Column, Table
from app.language import Period
from app.services.events import Event
from app.services.tournaments import Draw
from app.tournament.league.fixtures import Fixture

_RANK = Column("rank", phrase("Rank"), "rank", short_heading=phrase("No."))
_TEAM = Column("team", phrase("Team"), "text")


@dataclass(frozen=True, slots=True)
class ListedFixture:
    """The matches between two teams in one round, or on one day. `winner` is null until it is decided.

    Only one that is `scheduled` has a true home team. `played_on` is its first day, and the wins are null before that.
    """

    round: str | None
    played_on: date | None
    home: str
    away: str
    home_wins: int | None
    away_wins: int | None
    winner: str | None
    scheduled: bool
    match_ids: list[int]


def listed_fixtures(fixtures: Iterable[Fixture]) -> list[ListedFixture]:
    """Return fixtures as clients read them."""
    return [
        ListedFixture(
            round=fixture.round,
            played_on=min(fixture.days, default=None),
            home=fixture.home.name,
            away=fixture.away.name,
            home_wins=fixture.wins_of(fixture.home) if fixture.bouts else None,
            away_wins=fixture.wins_of(fixture.away) if fixture.bouts else None,
            winner=fixture.winner.name if fixture.winner else None,
            scheduled=fixture.is_scheduled,
            match_ids=[bout.id for bout in fixture.bouts],
        )
        for fixture in fixtures
    ]


def tables_of(draw: Draw) -> list[tuple[Phrase, Table]]:
    """Return a league's table, fixtures and top scorers, each after its heading. Any other event has none."""
    if draw.league is None:
        return []
    return [
        (phrase("Table"), team_table(draw)),
        (phrase("Fixtures"), fixtures_table(draw)),
        (phrase("Top scorers"), top_scorers_table(draw)),
    ]


def team_table(draw: Draw) -> Table:
    """Return an event's team table for export. It has no rows unless the event is a league."""
    notes = [phrase("More points rank first, then more matches won. Only decided fixtures are counted as played.")]
    if not draw.is_finished:
        notes.insert(0, phrase("The league is not finished."))
    return Table(
        title=draw.event.name,
        subtitle=_subtitle(phrase("Table"), draw.event),
        file_name=phrase("table {name}", name=draw.event.name),
        columns=(
            _RANK,
            _TEAM,
            Column("fixtures", phrase("Fixtures"), "whole"),
            Column("points", phrase("Points"), "whole"),
            Column("matches_won", phrase("Matches won"), "whole", short_heading=phrase("Wins")),
            Column("matches_lost", phrase("Matches lost"), "whole", short_heading=phrase("Losses")),
        ),
        rows=draw.league.table if draw.league else [],
        notes=notes,
    )


def fixtures_table(draw: Draw) -> Table:
    """Return an event's fixtures for export, in the order of play.

    A spreadsheet has each team's wins in a column of its own, since it could take a score for a date.
    """
    return Table(
        title=draw.event.name,
        subtitle=_subtitle(phrase("Fixtures"), draw.event),
        file_name=phrase("fixtures {name}", name=draw.event.name),
        columns=(
            Column("round", phrase("Round"), "text"),
            Column("played_on", phrase("Date"), "date"),
            Column("home", phrase("Home team"), "text"),
            Column("away", phrase("Away team"), "text"),
            Column("home_wins", phrase("Home wins"), "whole", short_heading=phrase("Home")),
            Column("away_wins", phrase("Away wins"), "whole", short_heading=phrase("Away")),
        ),
        rows=listed_fixtures(draw.league.fixtures if draw.league else []),
    )


def top_scorers_table(draw: Draw) -> Table:
    """Return an event's top scorers for export."""
    return Table(
        title=draw.event.name,
        subtitle=_subtitle(phrase("Top scorers"), draw.event),
        file_name=phrase("top scorers {name}", name=draw.event.name),
        columns=(
            _RANK,
            Column("player_id", phrase("Player id"), "whole", in_print=False),
            Column("name", phrase("Name"), "text"),
            _TEAM,
            Column("wins", phrase("Wins"), "whole"),
            Column("losses", phrase("Losses"), "whole"),
        ),
        rows=draw.league.top_scorers if draw.league else [],
        notes=[phrase("Equally many wins share a rank.")],
    )


def _subtitle(heading: Phrase, event: Event) -> Phrase:
    """Return a table's heading with the event's days."""
    return phrase("{name}: {text}", name=heading, text=Period(event.starts_on, event.ends_on))
