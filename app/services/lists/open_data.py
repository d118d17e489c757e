"""All matches and all players, with every column that it takes to recompute the list by the regulations.

The import reads both files back, in either language. A player's key keeps namesakes apart, and
`entry_order` keeps the order of a day's matches.
"""

from collections import defaultdict, namedtuple
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from itertools import chain
from typing import Any

from sqlalchemy import ColumnElement, case, func, select

from app.db import bulk, tables
from app.db.rows import PlayerRow
from app.faults import phrase
from app.formats.sheets.members import WrittenCheckpoint, joined_aliases, joined_checkpoints, joined_clubs
from app.formats.tables.table import Column, Table
from app.rules.facts import FACTS, FURTHER_LABELS, LABELS
from app.services import ledger, matches, players
from app.services.core.archive import Reading
from app.services.ledger import ORDER, time_of
from app.services.players import ALIASES, IS_LIVE, former_clubs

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
    *(Column(each.attribute, each.title, each.kind) for each in LABELS if each not in FURTHER_LABELS),
    Column("winner_key", phrase("Winner's key"), "text"),
    Column("loser_key", phrase("Loser's key"), "text"),
    Column("entry_order", phrase("Entry order"), "whole"),
    *(Column(each.attribute, each.title, each.kind) for each in FURTHER_LABELS),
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
    Column("guest_since", phrase("Guest from"), "date"),
    Column("guest_until", phrase("Guest until"), "date"),
    Column("unlisted_since", phrase("Off the lists from"), "date"),
    Column("checkpoints", phrase("Checkpoints"), "text"),
)


_AS_STORED = (*FACTS, "voided")
_OWN = ("time", "winner", "winner_key", "loser", "loser_key", "event", "entry_order", "date")
_MatchLine: Any = namedtuple("_MatchLine", [*_OWN, *_AS_STORED])  # type: ignore[misc]


@dataclass(slots=True)
class _PlayerLine(PlayerRow):
    club: str | None
    player_key: str
    aliases: str
    former_clubs: str
    checkpoints: str
    opening_rating: float | None = None
    opening_matches: int | None = None
    opening_date: date | None = None
    opening_last_played: date | None = None


def all_matches(tx: Reading, chosen: matches.MatchFilter | None = None) -> Table:
    """In rating order. The rows are read as they are written, so `tx` must stay open until then."""
    rows = _match_rows(tx, matches.conditions_of(tx, chosen) if chosen else [])
    return Table("", "", phrase("matches {day}", day=tx.today.isoformat()), _MATCHES, rows)


def _match_rows(tx: Reading, which: list[ColumnElement[bool]]) -> Iterator[object]:
    staying = tables.players.alias()
    known = select(tables.players.c.id, staying.c.name, staying.c.key).join(
        staying, staying.c.id == func.coalesce(tables.players.c.merged_into, tables.players.c.id)
    )
    people = {player_id: (name, key) for player_id, name, key in tx.db.execute(known.where(~staying.c.removed))}
    events: dict[int | None, str] = dict(tx.db.execute(select(tables.events.c.id, tables.events.c.name)).all())
    m, clock = tables.matches.c, cache(lambda second: at.isoformat() if (at := time_of(second)) else None)
    # The file has no scoresheet to explain a score that only a start score makes possible.
    has_start_score = (m.outcome == "played") & m.sheet.is_not(None) & m.sheet["start_score"].as_string().is_not(None)
    winner_score = case((has_start_score, m.length), else_=m.winner_score)
    stored = {**m, "winner_score": winner_score}
    query = select(
        m.played_second, m.winner_id, m.loser_id, m.event_id, m.id, m.played_on, *(stored[name] for name in _AS_STORED)
    )
    rows: Any = tx.db.execute(query.where(*which).order_by(*ORDER).execution_options(yield_per=bulk.BATCH))
    last_day, last_entry = None, 0
    for second, one, other, event, entry, day, *rest in chain.from_iterable(rows.partitions()):
        if second < 0 and day == last_day and entry <= last_entry:  # Its sheet has put it after a later one.
            entry = last_entry + 1
        last_day, last_entry = day, entry
        winner, loser = people.get(one), people.get(other)
        if winner and loser and winner != loser:  # Or else it is voided, and no longer between two players.
            yield _MatchLine._make((clock(second), *winner, *loser, events.get(event), entry, day, *rest))


def all_players(tx: Reading) -> Table:
    aliases, former = defaultdict(list), former_clubs(tx)
    for alias, player_id in tx.db.execute(ALIASES):
        aliases[player_id].append(alias)
    starts, opened, later = ledger.start_ratings(tx), players.openings(tx), defaultdict(list)
    for each in players.checkpoints_where(tx):
        if not (each.opening and each.figures == opened[each.player_id]):
            later[each.player_id].append(
                WrittenCheckpoint(each.date, each.rating, each.matches, each.last_played, each.opening)
            )
    query = select(tables.players, tables.clubs.c.name.label("club")).outerjoin(
        tables.clubs, tables.clubs.c.id == tables.players.c.club_id
    )
    rows = [
        _PlayerLine(
            **replace(PlayerRow.of(row), start_rating=starts[row.id])._asdict(),
            **{f"opening_{name}": figure for name, figure in opened.get(row.id, ())},
            checkpoints=joined_checkpoints(later[row.id]),
            club=row.club,
            player_key=row.key,
            aliases=joined_aliases(aliases[row.id]),
            former_clubs=joined_clubs((each.until, each.club) for each in former[row.id]),
        )
        for row in tx.db.execute(query.where(IS_LIVE).order_by(tables.players.c.id))
    ]
    return Table("", "", phrase("players {day}", day=tx.today.isoformat()), _PLAYERS, rows)
