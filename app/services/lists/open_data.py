"""All matches and all players, with every column that it takes to recompute the list.

The import reads both files back, in either language. A player's key keeps namesakes apart, and
`entry_order` keeps the order of a day's matches.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import chain
from typing import Any

from sqlalchemy import ColumnElement, case, func, select

from app.db import bulk
from app.db import tables as t
from app.db.rows import PlayerRow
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
    staying = t.players.alias()
    known = select(p.id, staying.c.name, staying.c.key).join(
        staying, staying.c.id == func.coalesce(p.merged_into, p.id)
    )
    people = {player_id: (name, key) for player_id, name, key in tx.db.execute(known.where(~staying.c.removed))}
    events: dict[int | None, str] = dict(tx.db.execute(select(t.events.c.id, t.events.c.name)).all())
    m, clock = t.matches.c, cache(lambda second: at.isoformat() if (at := time_of(second)) else None)
    # The file has no scoresheet to explain a score that only a start score makes possible.
    has_start_score = (m.outcome == "played") & m.sheet.is_not(None) & m.sheet["start_score"].as_string().is_not(None)
    query = select(
        *(m.played_on, m.played_second, m.winner_id, m.loser_id, m.length),
        *(case((has_start_score, m.length), else_=m.winner_score), m.loser_score, m.outcome, m.rated, m.voided),
        *(m.event_id, m.event_class, m.stage, m.round, m.id),
    )
    rows: Any = tx.db.execute(query.where(*which).order_by(*ORDER).execution_options(yield_per=bulk.BATCH))
    for row in chain.from_iterable(rows.partitions()):
        day, second, one, other, length, won, lost, outcome, rated, voided, event, event_class, stage, label, entry = (
            row
        )
        winner, loser = people.get(one), people.get(other)
        if winner and loser and winner != loser:  # Or else it is voided, and no longer between two players.
            yield _MatchLine(
                day, clock(second), winner[0], loser[0], length, won, lost, outcome, rated, voided,
                events.get(event), event_class, stage, label, winner[1], loser[1], entry,
            )  # fmt: skip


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
