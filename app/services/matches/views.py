"""Matches and histories as people read them, with every figure behind each change."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, Literal, TypeGuard

from pydantic import BaseModel, ConfigDict, Field, PlainValidator, WithJsonSchema
from sqlalchemy import ColumnElement, Select, and_, bindparam, case, exists, or_, select, union_all
from typing_extensions import TypedDict

from app.db import bulk
from app.db import tables as t
from app.db.prepared import Prepared
from app.db.rows import MatchRow
from app.faults import BadValueError, Fault, NotFoundError, fault
from app.names import fold
from app.rating.formula import k_factor, win_chance
from app.rules.result import Outcome
from app.rules.scoresheet import Game, add_up
from app.rules.scoring import GameKind
from app.services import clubs, events, players
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading
from app.services.core.fields import Day, Id, Label, Length, Name, TimeOfDay
from app.services.core.paging import Page
from app.services.ledger.order import COUNTS, END, GIVEN_PLACE, NEWEST_FIRST, PLACE, Place, time_of
from app.services.matches.checking import StartScore, sheet_games
from app.tournament.labels import key_of


@dataclass(frozen=True, slots=True)
class MatchPlayer:
    """One side of a match. The figures are null where the match is not rated."""

    id: int
    name: str
    rating_before: float | None = None
    expected: float | None = None
    experience: int | None = None
    k: float | None = None
    change: float | None = None
    rating_after: float | None = None


class StoredGame(TypedDict, total=False):
    """A line of the scoresheet, as it was sent."""

    won_by: Literal["winner", "loser"]
    points: int
    cube: int
    kind: GameKind


@dataclass(frozen=True)
class Match:
    id: int
    played_on: date
    played_at: TimeOfDay | None
    winner: MatchPlayer
    loser: MatchPlayer
    length: int
    winner_score: int | None
    loser_score: int | None
    outcome: Outcome
    rated: bool
    voided: bool
    round: str | None
    event_id: int | None
    event: str | None
    event_class: Annotated[str | None, Field(serialization_alias="class")]
    stage: str | None
    games: list[StoredGame] | None
    start_score: StartScore | None
    has_transcript: bool
    import_id: int | None
    version: int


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


def _cursor(text: object) -> Place:
    try:
        if parts := re.fullmatch(r"(\d{4}-\d\d-\d\d)_(-1|\d{1,5})_(\d{1,9})", str(text)):
            return Place(date.fromisoformat(parts[1]), int(parts[2]), int(parts[3]))
    except ValueError:
        pass
    raise BadValueError(fault("invalid_value", "This is not a place in the list. Start from the first page."))


Cursor = Annotated[Any, PlainValidator(_cursor), WithJsonSchema({"type": "string"})]
"""Where the last page ended, as `next` gives it. It is read into a `Place`."""


class MatchFilter(BaseModel):
    """Which matches to list. Both days count."""

    model_config = ConfigDict(validate_by_name=True)

    player_id: Id | None = None
    opponent_id: Id | None = None
    event_id: Id | None = None
    import_id: Id | None = None
    since: Day | None = None
    until: Day | None = None
    q: Name | None = Field(default=None, description="A player, an event, a class, a stage or a round.")
    club_id: Id | None = Field(default=None, description="A player was its member on the day.")
    event_class: Label | None = Field(default=None, alias="class")
    length: Length | None = None


class MatchPage(MatchFilter):
    before: Cursor = None


@dataclass(slots=True)
class NamedMatch(MatchRow):
    """A row of `MATCHES`."""

    winner_name: str
    loser_name: str
    event: str | None
    has_transcript: bool
    match_id: int | None
    """Null where the match has no figures."""


@dataclass(slots=True)
class RatedMatch(NamedMatch):
    """A row of `MATCHES` for a match that counts."""

    winner_before: float
    loser_before: float
    winner_experience: int
    loser_experience: int
    winner_after: float
    loser_after: float


def _named(row: object) -> NamedMatch:
    return RatedMatch.of(row)  # The figures may be null, so they are out of sight until `_is_rated` is asked.


def _is_rated(match: NamedMatch) -> TypeGuard[RatedMatch]:
    return match.match_id is not None


m = t.matches.c
_winner, _loser = t.players.alias("winner"), t.players.alias("loser")
MATCHES = (
    select(
        t.matches,
        t.match_ratings,
        _winner.c.name.label("winner_name"),
        _loser.c.name.label("loser_name"),
        t.events.c.name.label("event"),
        exists().where(t.transcripts.c.match_id == m.id).label("has_transcript"),
    )
    .select_from(t.matches)
    .join(_winner, _winner.c.id == m.winner_id)
    .join(_loser, _loser.c.id == m.loser_id)
    .outerjoin(t.match_ratings)
    .outerjoin(t.events, t.events.c.id == m.event_id)
)
_sent = t.submissions.c
IS_AS_SUBMITTED = and_(
    m.winner_id == case((_sent.won, _sent.player_id), else_=_sent.opponent_id),
    m.loser_id == case((_sent.won, _sent.opponent_id), else_=_sent.player_id),
    *(m.played_on == _sent.played_on, m.length == _sent.length, ~m.voided),
)
"""Joins a player's submission to the stored matches that it may be."""
_ONE = Prepared(MATCHES.where(m.id == bindparam("id")))


def unknown(match_id: int) -> Fault:
    return fault("unknown_match", "There is no match with id {id}.", id=match_id)


def _sides(r: NamedMatch) -> tuple[MatchPlayer, MatchPlayer]:
    if _is_rated(r):
        return (
            MatchPlayer(r.winner_id, r.winner_name, *_figures(r, won=True)),
            MatchPlayer(r.loser_id, r.loser_name, *_figures(r, won=False)),
        )
    return MatchPlayer(r.winner_id, r.winner_name), MatchPlayer(r.loser_id, r.loser_name)


def _figures(r: RatedMatch, *, won: bool) -> tuple[float, float, int, float, float, float]:
    """Rating before, chance, experience, K, change, rating after."""
    before, other, experience, after = (
        (r.winner_before, r.loser_before, r.winner_experience, r.winner_after)
        if won
        else (r.loser_before, r.winner_before, r.loser_experience, r.loser_after)
    )
    return (
        before,
        win_chance(before, other, r.length),
        experience,
        k_factor(experience),
        after - before,
        after,
    )


def view(r: NamedMatch) -> Match:
    winner, loser = _sides(r)
    sheet = r.sheet or {}
    games = [game | {"kind": GameKind(game["kind"])} if "kind" in game else game for game in sheet.get("games", ())]
    return Match(
        id=r.id,
        played_on=r.played_on,
        played_at=time_of(r.played_second),
        winner=winner,
        loser=loser,
        length=r.length,
        winner_score=r.winner_score,
        loser_score=r.loser_score,
        outcome=Outcome(r.outcome),
        rated=r.rated and r.outcome != Outcome.WALKOVER,
        voided=r.voided,
        round=r.round,
        event_id=r.event_id,
        event=r.event,
        event_class=r.event_class,
        stage=r.stage,
        games=games or None,
        start_score=StartScore(**sheet["start_score"]) if "start_score" in sheet else None,
        has_transcript=r.has_transcript,
        import_id=r.import_id,
        version=r.version,
    )


def scoresheet_of(match: Match) -> list[tuple[Game, tuple[int, int], bool]]:
    """Each game, the score after it, and whether it was the Crawford game."""
    games = sheet_games(match.games)
    start = (match.start_score.winner, match.start_score.loser) if match.start_score else (0, 0)
    scores = add_up(match.length, games, start)
    return [(game, scores[n + 1].points, scores[n].is_crawford and match.length > 1) for n, game in enumerate(games)]


def stored(tx: Reading, match_id: int) -> NamedMatch:
    if rows := _ONE.rows(tx.db, {"id": match_id}):
        return _named(rows[0])
    raise NotFoundError(unknown(match_id))


def stored_among(tx: Reading, ids: Iterable[int]) -> dict[int, NamedMatch]:
    rows = (row for some in bulk.batches(ids) for row in tx.db.execute(MATCHES.where(m.id.in_(some))))
    return {match.id: match for match in map(_named, rows)}


def get(tx: Reading, match_id: int) -> Match:
    return view(stored(tx, match_id))


def _newest_query(conditions: Sequence[ColumnElement[bool]], *, of_player: bool) -> Select[*tuple[Any, ...]]:
    """A player's wins and losses are two walks down an index, each as long as the page."""
    newest = select(m.id).where(PLACE < GIVEN_PLACE, *conditions).order_by(*NEWEST_FIRST).limit(bindparam("limit"))
    sides = [[side == bindparam("player")] for side in (m.winner_id, m.loser_id)] if of_player else [[]]
    ids = union_all(*(select(newest.where(*side).correlate(None).subquery()) for side in sides))
    return MATCHES.where(m.id.in_(ids)).order_by(*NEWEST_FIRST).limit(bindparam("limit"))


def _page(
    tx: Reading, query: Select[*tuple[Any, ...]], player_id: int | None, before: Place | None, limit: int
) -> Page[RatedMatch]:
    found = tx.db.execute(query, (before or END)._asdict() | {"player": player_id, "limit": limit + 1})
    rows = [RatedMatch.of(row) for row in found]
    if len(rows) <= limit:
        return Page(rows, None)
    last = rows[limit - 1]
    return Page(rows[:limit], {"before": f"{last.played_on}_{last.played_second}_{last.id}"})


def conditions_of(tx: Reading, chosen: MatchFilter) -> list[ColumnElement[bool]]:
    conditions = [] if chosen.import_id is None else [m.import_id == chosen.import_id]
    if chosen.event_id is not None:
        conditions.append(m.event_id == (event.id if (event := events.find(tx, chosen.event_id)) else chosen.event_id))
    conditions += [m.played_on >= chosen.since] if chosen.since else []
    conditions += [m.played_on <= chosen.until] if chosen.until else []
    for player_id in (each for each in (chosen.player_id, chosen.opponent_id) if each is not None):
        conditions.append(players.plays_in([players.stored(tx, player_id).id]))
    conditions += [m.length == chosen.length] if chosen.length else []
    if chosen.club_id is not None:
        club_id = clubs.get(tx, chosen.club_id).id
        conditions.append(or_(*(players.was_member(side, club_id, m.played_on) for side in (m.winner_id, m.loser_id))))
    if chosen.event_class:
        known = tx.remember("classes", lambda: tx.db.scalars(select(m.event_class).distinct()).all())
        conditions.append(m.event_class.in_([x for x in known if key_of(x) == key_of(chosen.event_class)]))
    if search := chosen.q:
        in_events = [each.id for each in events.newest_first(tx) if fold(search) in fold(each.name)]
        spellings = {
            search,
            search.lower(),
            search.capitalize(),
            search.upper(),
        }  # SQLite knows the case of A to Z only.
        labels = (
            label.icontains(each, autoescape=True) for label in (m.event_class, m.stage, m.round) for each in spellings
        )
        fitting = sorted(players.ids_fitting(tx, search))[: bulk.BATCH]
        conditions.append(or_(players.plays_in(fitting), m.event_id.in_(in_events[: bulk.BATCH]), *labels))
    return conditions


def newest_first(
    tx: Reading,
    *,
    player_id: int | None = None,
    opponent_id: int | None = None,
    event_id: int | None = None,
    import_id: int | None = None,
    reported_by: Actor | None = None,
    since: date | None = None,
    until: date | None = None,
    before: Place | None = None,
    limit: int = 100,
    q: str | None = None,
    club_id: int | None = None,
    event_class: str | None = None,
    length: int | None = None,
) -> Page[Match]:
    """All matches that fit, with the voided and unrated ones."""
    conditions = conditions_of(
        tx,
        MatchFilter.model_construct(
            opponent_id=opponent_id,
            event_id=event_id,
            import_id=import_id,
            since=since,
            until=until,
            q=q,
            club_id=club_id,
            event_class=event_class,
            length=length,
        ),
    )
    if reported_by and not reported_by.may(Permission.CHANGE_ANY):
        club_id = reported_by.club_id
        conditions.append(m.reporter_club_id == club_id if club_id else m.reporter_id == reported_by.id)
    if player_id is not None:
        player_id = players.stored(tx, player_id).id
    page = _page(tx, _newest_query(conditions, of_player=player_id is not None), player_id, before, limit)
    return Page([view(row) for row in page.items], page.following)


_HISTORY = _newest_query([COUNTS], of_player=True)


def history(
    tx: Reading, player_id: int, *, before: Place | None = None, limit: int = 100, chosen: MatchFilter | None = None
) -> Page[HistoryEntry]:
    """A player's rated matches, newest first."""
    player_id = players.stored(tx, player_id).id
    conditions = conditions_of(tx, chosen) if chosen else []
    query = _newest_query([COUNTS, *conditions], of_player=True) if conditions else _HISTORY
    page = _page(tx, query, player_id, before, limit)
    return Page([_entry(row, player_id) for row in page.items], page.following)


def _entry(r: RatedMatch, player_id: int) -> HistoryEntry:
    won = r.winner_id == player_id
    before, expected, experience, k, change, after = _figures(r, won=won)
    opponent = Opponent(r.loser_id, r.loser_name) if won else Opponent(r.winner_id, r.winner_name)
    theirs = r.loser_before if won else r.winner_before
    own, other = (r.winner_score, r.loser_score)[:: 1 if won else -1]
    return HistoryEntry(
        *(r.id, r.played_on, opponent, r.length, won, before, theirs, expected, experience, k, change, after),
        *(r.event_id, r.event, r.round, None if own is None or other is None else (own, other)),
    )
