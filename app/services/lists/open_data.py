"""All matches and all players, with every column that it takes to recompute the list.

The import reads both files back, in either language. A player's key keeps namesakes apart, and
`entry_order` keeps the order of a day's matches.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from sqlalchemy import ColumnElement, select

from app.db import bulk
from app.db import tables as t
from app.db.rows import MatchRow, PlayerRow
from app.faults import phrase
from app.formats.sheets.members import joined_aliases, joined_clubs
from app.formats.tables.table import Column, Table
from app.services import matches
from app.services.core.archive import Reading
from app.services.ledger.order import ORDER, time_of
from app.services.players import IS_LIVE, former_clubs
from app.services.players.identity import ALIASES

_MATCHES = (
    Column("date", phrase("Date"), "date"),
    Column("time", phrase("Time"), "text"),
    Column("winner", phrase("Winner"), "text"),
    Column("loser", phrase("Loser"), "text"),
    Column("length", phrase("Length"), "whole"),
    Column("winner_score", phrase("Winner's points"), "whole"),
    Column("loser_score", phrase("Loser's points"), "whole"),
    Column("outcome", phrase("Outcome"), "text"),
    Column("rated", phrase("Rated"), "flag"),
    Column("voided", phrase("Voided"), "flag"),
    Column("event", phrase("Event"), "text"),
    Column("event_class", phrase("Class"), "text"),
    Column("stage", phrase("Stage"), "text"),
    Column("round", phrase("Round"), "text"),
    Column("winner_key", phrase("Winner's key"), "text"),
    Column("loser_key", phrase("Loser's key"), "text"),
    Column("entry_order", phrase("Entry order"), "whole"),
)
_PLAYERS = (
    Column("name", phrase("Name"), "text"),
    Column("club", phrase("Club"), "text"),
    Column("member_number", phrase("Member number"), "text"),
    Column("aliases", phrase("Aliases"), "text"),
    Column("start_rating", phrase("Start rating"), "exact"),
    Column("opening_rating", phrase("Opening rating"), "exact"),
    Column("opening_matches", phrase("Opening matches"), "whole"),
    Column("opening_date", phrase("Opening date"), "date"),
    Column("opening_last_played", phrase("Last played"), "date"),
    Column("player_key", phrase("Player key"), "text"),
    Column("country", phrase("Country"), "text"),
    Column("guest", phrase("Guest"), "flag"),
    Column("former_clubs", phrase("Former clubs"), "text"),
)
p = t.players.c


@dataclass(slots=True)
class _MatchLine:
    date: date
    time: str | None
    winner: str
    loser: str
    length: int
    winner_score: int | None
    loser_score: int | None
    outcome: str
    rated: bool
    voided: bool
    event: str | None
    event_class: str | None
    stage: str | None
    round: str | None
    winner_key: str
    loser_key: str
    entry_order: int


@dataclass(slots=True)
class _PlayerLine(PlayerRow):
    club: str | None
    player_key: str
    aliases: str
    former_clubs: str


def all_matches(tx: Reading, chosen: matches.MatchFilter | None = None) -> Table:
    """In rating order. The rows are read as they are written, so `tx` must stay open until then."""
    rows = _match_rows(tx, matches.conditions_of(tx, chosen) if chosen else [])
    return Table("", "", phrase("matches {day}", day=tx.today.isoformat()), _MATCHES, rows)


def _match_rows(tx: Reading, which: list[ColumnElement[bool]]) -> Iterator[_MatchLine]:
    people = {row.id: row for row in map(PlayerRow.of, tx.db.execute(select(t.players)))}
    people = {key: people[row.merged_into or key] for key, row in people.items()}
    events: dict[int | None, str] = dict(tx.db.execute(select(t.events.c.id, t.events.c.name)).all())
    query = select(t.matches).where(*which).order_by(*ORDER).execution_options(yield_per=bulk.BATCH)
    for row in map(MatchRow.of, tx.db.execute(query)):
        winner, loser, at = people[row.winner_id], people[row.loser_id], time_of(row.played_second)
        if winner is loser or winner.removed or loser.removed:  # Voided, and no longer between two players.
            continue
        if row.outcome == "played" and row.sheet and "start_score" in row.sheet:
            row.winner_score = row.length  # The file has no scoresheet to explain an otherwise impossible score.
        yield _MatchLine(
            date=row.played_on,
            time=at.isoformat() if at else None,
            winner=winner.name,
            loser=loser.name,
            length=row.length,
            winner_score=row.winner_score,
            loser_score=row.loser_score,
            outcome=row.outcome,
            rated=row.rated,
            voided=row.voided,
            event=events.get(row.event_id),
            event_class=row.event_class,
            stage=row.stage,
            round=row.round,
            winner_key=winner.key,
            loser_key=loser.key,
            entry_order=row.id,
        )


def all_players(tx: Reading) -> Table:
    aliases, former = defaultdict(list), former_clubs(tx)
    for alias, player_id in tx.db.execute(ALIASES):
        aliases[player_id].append(alias)
    query = select(t.players, t.clubs.c.name.label("club")).outerjoin(t.clubs, t.clubs.c.id == p.club_id)
    rows = [
        _PlayerLine(
            **PlayerRow.of(row)._asdict(),
            club=row.club,
            player_key=row.key,
            aliases=joined_aliases(aliases[row.id]),
            former_clubs=joined_clubs((each.until, each.club) for each in former[row.id]),
        )
        for row in tx.db.execute(query.where(IS_LIVE).order_by(p.id))
    ]
    return Table("", "", phrase("players {day}", day=tx.today.isoformat()), _PLAYERS, rows)
