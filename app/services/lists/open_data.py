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

from sqlalchemy import ColumnElement, Select, case, func, select

from app.db import bulk, tables
from app.db.rows import PlayerRow
from app.faults import phrase
from app.formats.sheets.members import WrittenCheckpoint, join_aliases, join_checkpoints, join_clubs
from app.formats.tables.table import Column, Table
from app.rules.facts import FACTS, FURTHER_LABELS, LABELS
from app.services import ledger, matches, players
from app.services.core.archive import Reading
from app.services.ledger import ORDER, time_of
from app.services.players import ALIASES, IS_LIVE, former_clubs

_MATCH_COLUMNS = (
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
_PLAYER_COLUMNS = (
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

_COPIED_FIELDS = (*FACTS, "voided")
"""The fields of a match's line that the query gives as they are written."""
_DERIVED_FIELDS = ("time", "winner", "winner_key", "loser", "loser_key", "event", "entry_order", "date")
_MatchLine: Any = namedtuple("_MatchLine", [*_DERIVED_FIELDS, *_COPIED_FIELDS])  # type: ignore[misc]


@dataclass(slots=True)
class _PlayerLine(PlayerRow):
    """A player's row, with the further columns of the file."""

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
    """Return all matches, or those that fit a filter, as a table for export in the order of rating.

    The rows are read as they are written, so `tx` must stay open until then.
    """
    conditions = matches.conditions_of(tx, chosen) if chosen else []
    file_name = phrase("matches {day}", day=tx.today.isoformat())
    return Table("", "", file_name, _MATCH_COLUMNS, _match_lines(tx, conditions))


def all_players(tx: Reading) -> Table:
    """Return all players who are neither merged nor removed as a table for export, with their checkpoints and clubs."""
    aliases = defaultdict(list)
    for alias, player_id in tx.db.execute(ALIASES):
        aliases[player_id].append(alias)
    former = former_clubs(tx)
    start_ratings = ledger.start_ratings(tx)
    openings = players.openings(tx)
    other_checkpoints = defaultdict(list)
    for each in players.checkpoints_where(tx):
        has_own_columns = each.opening and each.figures == openings[each.player_id]
        if not has_own_columns:
            written = WrittenCheckpoint(each.date, each.rating, each.matches, each.last_played, each.opening)
            other_checkpoints[each.player_id].append(written)
    query = (
        select(tables.players, tables.clubs.c.name.label("club"))
        .outerjoin(tables.clubs, tables.clubs.c.id == tables.players.c.club_id)
        .where(IS_LIVE)
        .order_by(tables.players.c.id)
    )
    lines = []
    for row in tx.db.execute(query):
        player = replace(PlayerRow.of(row), start_rating=start_ratings[row.id])
        opening = {f"opening_{name}": figure for name, figure in openings.get(row.id, ())}
        line = _PlayerLine(
            **player._asdict(),
            **opening,
            checkpoints=join_checkpoints(other_checkpoints[row.id]),
            club=row.club,
            player_key=row.key,
            aliases=join_aliases(aliases[row.id]),
            former_clubs=join_clubs((each.until, each.club) for each in former[row.id]),
        )
        lines.append(line)
    return Table("", "", phrase("players {day}", day=tx.today.isoformat()), _PLAYER_COLUMNS, lines)


def _match_lines(tx: Reading, conditions: list[ColumnElement[bool]]) -> Iterator[object]:
    """Yield the file's line for each match that meets the conditions, in the order of rating, reading in batches."""
    names_and_keys = _names_and_keys(tx)
    event_names: dict[int | None, str] = dict(tx.db.execute(select(tables.events.c.id, tables.events.c.name)).all())
    time_as_text = cache(_time_as_text)
    query = _matches_query().where(*conditions).order_by(*ORDER)
    result: Any = tx.db.execute(query.execution_options(yield_per=bulk.BATCH))
    last_day = None
    last_entry_order = 0
    for second, winner_id, loser_id, event_id, match_id, day, *copied in chain.from_iterable(result.partitions()):
        entry_order = match_id
        if second < 0 and day == last_day and entry_order <= last_entry_order:
            # The match has no time of day, and its sheet has put it after one that was entered later.
            entry_order = last_entry_order + 1
        last_day = day
        last_entry_order = entry_order
        winner = names_and_keys.get(winner_id)
        loser = names_and_keys.get(loser_id)
        if winner and loser and winner != loser:  # Or else it is voided, and no longer between two players.
            event = event_names.get(event_id)
            yield _MatchLine._make((time_as_text(second), *winner, *loser, event, entry_order, day, *copied))


def _matches_query() -> Select[*tuple[Any, ...]]:
    """Return a query for what each match's derived fields are made from, followed by its copied fields."""
    # The file has no scoresheet to explain a score that only a start score makes possible.
    has_start_score = (
        (tables.matches.c.outcome == "played")
        & tables.matches.c.sheet.is_not(None)
        & tables.matches.c.sheet["start_score"].as_string().is_not(None)
    )
    winner_score = case((has_start_score, tables.matches.c.length), else_=tables.matches.c.winner_score)
    columns = {**tables.matches.c, "winner_score": winner_score}
    return select(
        tables.matches.c.played_second,
        tables.matches.c.winner_id,
        tables.matches.c.loser_id,
        tables.matches.c.event_id,
        tables.matches.c.id,
        tables.matches.c.played_on,
        *(columns[name] for name in _COPIED_FIELDS),
    )


def _names_and_keys(tx: Reading) -> dict[int, tuple[str, str]]:
    """Return the name and key of each player who is not removed, by id. A duplicate has those of the one who stays."""
    staying = tables.players.alias()
    query = (
        select(tables.players.c.id, staying.c.name, staying.c.key)
        .join(staying, staying.c.id == func.coalesce(tables.players.c.merged_into, tables.players.c.id))
        .where(~staying.c.removed)
    )
    return {player_id: (name, key) for player_id, name, key in tx.db.execute(query)}


def _time_as_text(played_second: int) -> str | None:
    """Return a match's time of day in ISO format, or None if it has none."""
    played_at = time_of(played_second)
    return played_at.isoformat() if played_at else None
