"""Lists of matches, newest first: all that fit a filter, or one player's history."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, cast

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, WithJsonSchema
from sqlalchemy import ColumnElement, Select, and_, bindparam, func, or_, select, union_all

from app.db import bulk, tables
from app.faults import BadValueError, fault
from app.names import fold
from app.rules.facts import LABELS
from app.services import clubs, events, players
from app.services.core import references
from app.services.core.actors import Actor
from app.services.core.archive import Reading
from app.services.core.fields import Day, Id, Label, Length, Name
from app.services.core.listing import Page
from app.services.ledger import COUNTS, END, GIVEN_POSITION, NEWEST_FIRST, POSITION, ReplayPosition
from app.services.matches.views import MATCHES, Match, RatedMatch, sides_of, view
from app.tournament.labels import class_key

_ROUND = r"(?i:runde|round)\s+(\d+)"
_TERM = re.compile(r"(?i:runde|round)\s+\d+\b|\S+")
_MOST_TERMS = 6


def _parse_cursor(text: object) -> ReplayPosition:
    """Return the position that a list's `next` address stands for, or refuse the text."""
    try:
        if parts := re.fullmatch(r"(\d{4}-\d\d-\d\d)_(-?\d{1,7})_(\d{1,9})", str(text)):
            return ReplayPosition(date.fromisoformat(parts[1]), int(parts[2]), int(parts[3]))
    except ValueError:
        pass
    raise BadValueError(fault("invalid_value", "This is not a place in the list. Start from the first page."))


Cursor = Annotated[Any, PlainValidator(_parse_cursor), WithJsonSchema({"type": "string"})]
"""Where the last page ended, as `next` gives it. It is read into a `ReplayPosition`."""


class MatchFilter(BaseModel):
    """Which matches to list. Both days count."""

    model_config = ConfigDict(validate_by_name=True)

    player_id: Id | None = None
    opponent_id: Id | None = None
    event_id: Id | None = None
    import_id: Id | None = None
    since: Day | None = None
    until: Day | None = None
    q: Name | None = Field(
        default=None, description="Each word must fit a player, the event, the class, the stage or the round."
    )
    club_id: Id | None = Field(default=None, description="A player was its member on the day.")
    event_class: Label | None = Field(default=None, alias="class")
    length: Length | None = None
    external_id: Label | None = Field(default=None, description="What a program calls it. Each club has its own ids.")


class MatchPage(MatchFilter):
    before: Cursor = None


def newest_query(conditions: Sequence[ColumnElement[bool]], *, of_player: bool) -> Select[*tuple[Any, ...]]:
    """Return the query for a page of the matches that fit. It takes a position to start before, and `limit`.

    With `of_player` it also takes `player`, whose wins and losses are two walks down an index, each a page long.
    """
    newest = (
        select(tables.matches.c.id)
        .where(POSITION < GIVEN_POSITION, *conditions)
        .order_by(*NEWEST_FIRST)
        .limit(bindparam("limit"))
    )
    walks = [newest]
    if of_player:
        sides = tables.matches.c.winner_id, tables.matches.c.loser_id
        walks = [newest.where(side == bindparam("player")) for side in sides]
    ids = union_all(*(select(walk.correlate(None).subquery()) for walk in walks))
    return MATCHES.where(tables.matches.c.id.in_(ids)).order_by(*NEWEST_FIRST).limit(bindparam("limit"))


def newest_page(
    tx: Reading, query: Select[*tuple[Any, ...]], player_id: int | None, before: ReplayPosition | None, limit: int
) -> Page[RatedMatch]:
    """Run a query from `newest_query`, and return one page with the cursor of the next."""
    found = tx.db.execute(query, (before or END)._asdict() | {"player": player_id, "limit": limit + 1})
    rows = [RatedMatch.of(row) for row in found]
    if len(rows) <= limit:
        return Page(rows, None)
    last = rows[limit - 1]
    return Page(rows[:limit], {"before": f"{last.played_on}_{last.played_second}_{last.id}"})


def _search_condition(tx: Reading, text: str) -> ColumnElement[bool]:
    """Return the condition that a text is in a match's player names, its event's name or a label.

    The pages print round 3 as "Runde 3", so that finds it too.
    """
    if numbered := re.fullmatch(_ROUND, text):
        return func.lower(tables.matches.c.round).in_(
            [f"{word}{numbered[1]}" for word in ("", "r", "runde ", "round ")]
        )
    names = tx.remember("event names", lambda: [(each.id, fold(each.name)) for each in events.newest_first(tx)])
    folded = fold(text) or text
    in_events = [event_id for event_id, name in names if folded in name]
    spellings = {text, text.lower(), text.capitalize(), text.upper()}  # SQLite knows only A to Z's case.
    columns = (tables.matches.c[label.attribute] for label in LABELS if label.kind == "text")
    labels = (column.icontains(each, autoescape=True) for column in columns for each in spellings)
    return or_(
        players.plays_in(players.matching_ids_query(text)),
        tables.matches.c.event_id.in_(in_events[: bulk.BATCH]),
        *labels,
    )


def conditions_of(tx: Reading, chosen: MatchFilter) -> list[ColumnElement[bool]]:
    """Return the SQL conditions for all that a filter asks. Refuse an unknown player or club."""
    conditions = []
    if chosen.import_id is not None:
        conditions.append(tables.matches.c.import_id == chosen.import_id)
    if chosen.event_id is not None:
        event = events.find(tx, chosen.event_id)  # The id may be a merged event's.
        conditions.append(tables.matches.c.event_id == (event.id if event else chosen.event_id))
    if chosen.since:
        conditions.append(tables.matches.c.played_on >= chosen.since)
    if chosen.until:
        conditions.append(tables.matches.c.played_on <= chosen.until)
    for player_id in (chosen.player_id, chosen.opponent_id):
        if player_id is not None:
            conditions.append(players.plays_in([players.get_row(tx, player_id).id]))
    if chosen.length:
        conditions.append(tables.matches.c.length == chosen.length)
    if chosen.external_id:
        conditions.append(_has_external_id(chosen.external_id))
    if chosen.club_id is not None:
        conditions.append(_has_a_member_of(clubs.get(tx, chosen.club_id).id))
    if chosen.event_class:
        conditions.append(_is_in_class(tx, chosen.event_class))
    if chosen.q:
        conditions.append(_fits_the_search(tx, chosen.q))
    return conditions


def _has_external_id(external_id: str) -> ColumnElement[bool]:
    """Return the condition that any club's program or sheet calls a match so."""
    own = select(tables.matches.c.id).where(tables.matches.c.external_id == external_id).correlate(None)
    sent = select(tables.sent_versions.c.match_id).where(tables.sent_versions.c.external_id == external_id)
    return tables.matches.c.id.in_(union_all(own, sent))


def _has_a_member_of(club_id: int) -> ColumnElement[bool]:
    """Return the condition that one of a match's players belonged to the club on that day."""
    sides = tables.matches.c.winner_id, tables.matches.c.loser_id
    return or_(*(players.was_member(side, club_id, tables.matches.c.played_on) for side in sides))


def _is_in_class(tx: Reading, event_class: str) -> ColumnElement[bool]:
    """Return the condition that a match is in this class, however that is spelt."""
    known = tx.remember("classes", lambda: tx.db.scalars(select(tables.matches.c.event_class).distinct()).all())
    spellings = [each for each in known if class_key(each) == class_key(event_class)]
    return tables.matches.c.event_class.in_(spellings)


def _fits_the_search(tx: Reading, search: str) -> ColumnElement[bool]:
    """Return the condition that a match fits a search as a whole, or fits each of its words."""
    as_a_whole = _search_condition(tx, search)
    terms = _TERM.findall(search)[:_MOST_TERMS]
    if len(terms) < 2:
        return as_a_whole
    return or_(as_a_whole, and_(*(_search_condition(tx, term) for term in terms)))


def newest_first(tx: Reading, chosen: MatchFilter, limit: int, *, reported_by: Actor | None = None) -> Page[Match]:
    """Return a page of the matches that fit, with the voided and unrated ones. A `MatchPage` says where to start."""
    conditions = conditions_of(tx, chosen.model_copy(update={"player_id": None}))
    if reported_by:
        conditions.append(references.owned_by(reported_by, tables.matches))
    player_id = None if chosen.player_id is None else players.get_row(tx, chosen.player_id).id
    query = newest_query(conditions, of_player=player_id is not None)
    before = chosen.before if isinstance(chosen, MatchPage) else None
    page = newest_page(tx, query, player_id, before, limit)
    return Page([view(tx, row) for row in page.items], page.following)


@dataclass(frozen=True, slots=True)
class Opponent:
    id: int
    name: str


@dataclass(frozen=True, slots=True)
class HistoryEntry:
    match_id: int
    played_on: date
    opponent: Opponent
    length: int
    won: bool
    rating_before: float
    opponent_rating: float
    expected: float
    experience: int
    k: float
    change: float
    rating_after: float
    event_id: int | None = None
    event: str | None = None
    round: str | None = None
    score: Annotated[tuple[int, int] | None, Field(description="The player's points, and the opponent's.")] = None


_OWN_FIGURES = ("rating_before", "expected", "experience", "k", "change", "rating_after")
_HISTORY = newest_query([COUNTS], of_player=True)


def history(
    tx: Reading,
    player_id: int,
    *,
    before: ReplayPosition | None = None,
    limit: int = 100,
    chosen: MatchFilter | None = None,
) -> Page[HistoryEntry]:
    """Return a page of a player's rated matches, newest first, with every figure behind each change."""
    player_id = players.get_row(tx, player_id).id
    conditions = conditions_of(tx, chosen) if chosen else []
    query = newest_query([COUNTS, *conditions], of_player=True) if conditions else _HISTORY
    page = newest_page(tx, query, player_id, before, limit)
    return Page([_history_entry(tx, row, player_id) for row in page.items], page.following)


def _history_entry(tx: Reading, match: RatedMatch, player_id: int) -> HistoryEntry:
    """Return a rated match as one of its two players sees it."""
    won = match.winner_id == player_id
    own, other = sides_of(tx, match)
    score = match.winner_score, match.loser_score
    if not won:
        own, other = other, own
        score = match.loser_score, match.winner_score
    return HistoryEntry(
        match_id=match.id,
        played_on=match.played_on,
        opponent=Opponent(other.id, other.name),
        length=match.length,
        won=won,
        opponent_rating=cast(float, other.rating_before),
        **{name: getattr(own, name) for name in _OWN_FIGURES},
        event_id=match.event_id,
        event=match.event,
        round=match.round,
        score=None if None in score else cast(tuple[int, int], score),
    )
