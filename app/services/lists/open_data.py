"""All matches and all players, with every column that it takes to recompute the list.

The import reads both files back, in either language. A player's key keeps namesakes apart, and
`entry_order` keeps the order of a day's matches.
"""

from collections import defaultdict
from collections.abc import Iterator
from types import SimpleNamespace

from sqlalchemy import select

from app.db import bulk
from app.db import tables as t
from app.faults import phrase
from app.formats.sheets.members import ALIAS_SEPARATOR
from app.formats.tables.table import Column, Table
from app.services.core.archive import Reading
from app.services.ledger.order import ORDER, time_of
from app.services.players import IS_LIVE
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
)
m, p = t.matches.c, t.players.c


def all_matches(tx: Reading) -> Table:
    """In rating order. The rows are read as they are written, so `tx` must stay open until then."""
    return Table("", "", phrase("matches {day}", day=tx.today.isoformat()), _MATCHES, _match_rows(tx))


def _match_rows(tx: Reading) -> Iterator[SimpleNamespace]:
    people = {row.id: row for row in tx.db.execute(select(p.id, p.name, p.key, p.merged_into))}
    people = {key: people[row.merged_into or key] for key, row in people.items()}
    query = select(t.matches, t.events.c.name.label("event")).outerjoin(t.events, t.events.c.id == m.event_id)
    for row in tx.db.execute(query.order_by(*ORDER).execution_options(yield_per=bulk.BATCH)):
        winner, loser, at = people[row.winner_id], people[row.loser_id], time_of(row.played_second)
        if winner is loser:  # Voided, and between two who have since been merged.
            continue
        match = SimpleNamespace(**row._asdict(), date=row.played_on, time=at and at.isoformat(), entry_order=row.id)
        match.winner, match.loser, match.winner_key, match.loser_key = (
            winner.name,
            loser.name,
            winner.key,
            loser.key,
        )
        if row.outcome == "played" and row.sheet and "start_score" in row.sheet:
            match.winner_score = row.length  # The file has no scoresheet to explain an otherwise impossible score.
        yield match


def all_players(tx: Reading) -> Table:
    aliases = defaultdict(list)
    for alias, player_id in tx.db.execute(ALIASES):
        aliases[player_id].append(alias)
    query = select(t.players, t.clubs.c.name.label("club")).outerjoin(t.clubs, t.clubs.c.id == p.club_id)
    rows = [
        SimpleNamespace(**row._asdict(), player_key=row.key, aliases=ALIAS_SEPARATOR.join(sorted(aliases[row.id])))
        for row in tx.db.execute(query.where(IS_LIVE).order_by(p.id))
    ]
    return Table("", "", phrase("players {day}", day=tx.today.isoformat()), _PLAYERS, rows)
