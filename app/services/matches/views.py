"""A match as people read it, with every figure behind each change."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from datetime import date
from typing import Literal, Self, TypeGuard

from pydantic import ConfigDict
from sqlalchemy import bindparam, exists, select
from typing_extensions import TypedDict

from app.db import bulk, tables
from app.db.rows import MatchRow
from app.faults import Fault, NotFoundError, Phrase, fault, joined, phrase
from app.rules.facts import LABELS, MatchFacts, facts_of
from app.rules.result import Outcome
from app.rules.scoresheet import Game, add_up
from app.rules.scoring import Kind
from app.services.core.archive import Reading
from app.services.core.fields import WITH_FACTS, TimeOfDay
from app.services.ledger import time_of
from app.services.matches.checking import StartScore, sheet_games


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
    kind: Kind


@dataclass(kw_only=True)
class _Meeting:
    """A class of its own only so that these come first in the JSON."""

    id: int
    played_on: date
    played_at: TimeOfDay | None
    winner: MatchPlayer
    loser: MatchPlayer


@dataclass(kw_only=True)
class Match(MatchFacts, _Meeting):
    __pydantic_config__ = WITH_FACTS
    voided: bool
    event_id: int | None
    event: str | None
    games: list[StoredGame] | None
    start_score: StartScore | None
    has_transcript: bool
    import_id: int | None
    version: int
    external_id: str | None = None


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


_winner, _loser = tables.players.alias("winner"), tables.players.alias("loser")
MATCHES = (
    select(
        tables.matches,
        tables.match_ratings,
        _winner.c.name.label("winner_name"),
        _loser.c.name.label("loser_name"),
        tables.events.c.name.label("event"),
        exists().where(tables.transcripts.c.match_id == tables.matches.c.id).label("has_transcript"),
    )
    .select_from(tables.matches)
    .join(_winner, _winner.c.id == tables.matches.c.winner_id)
    .join(_loser, _loser.c.id == tables.matches.c.loser_id)
    .outerjoin(tables.match_ratings)
    .outerjoin(tables.events, tables.events.c.id == tables.matches.c.event_id)
)
_ONE = MATCHES.where(tables.matches.c.id == bindparam("id"))


def unknown_match(match_id: int) -> Fault:
    return fault("unknown_match", "There is no match with id {id}.", id=match_id)


def sides_of(tx: Reading, r: NamedMatch) -> tuple[MatchPlayer, MatchPlayer]:
    if not _is_rated(r):
        return MatchPlayer(r.winner_id, r.winner_name), MatchPlayer(r.loser_id, r.loser_name)
    formula = tx.regulations.on(r.played_on).formula

    def side(player_id: int, name: str, before: float, other: float, experience: int, after: float) -> MatchPlayer:
        expected, k = formula.win_chance(before, other, r.length), formula.k_factor(experience)
        return MatchPlayer(player_id, name, before, expected, experience, k, after - before, after)

    return (
        side(r.winner_id, r.winner_name, r.winner_before, r.loser_before, r.winner_experience, r.winner_after),
        side(r.loser_id, r.loser_name, r.loser_before, r.winner_before, r.loser_experience, r.loser_after),
    )


def view(tx: Reading, r: NamedMatch) -> Match:
    winner, loser = sides_of(tx, r)
    sheet = r.sheet or {}
    games = [game | {"kind": Kind(game["kind"])} if "kind" in game else game for game in sheet.get("games", ())]
    return Match(
        id=r.id,
        played_on=r.played_on,
        played_at=time_of(r.played_second),
        winner=winner,
        loser=loser,
        **facts_of(r, rated=r.rated and r.outcome != Outcome.WALKOVER),
        voided=r.voided,
        event_id=r.event_id,
        event=r.event,
        games=games or None,
        start_score=StartScore(**sheet["start_score"]) if "start_score" in sheet else None,
        has_transcript=r.has_transcript,
        import_id=r.import_id,
        version=r.version,
        external_id=r.external_id,
    )


def scoresheet_of(match: Match) -> list[tuple[Game, tuple[int, int], bool]]:
    """Each game, the score after it, and whether it was the Crawford game."""
    games = sheet_games(match.games)
    start = (match.start_score.winner, match.start_score.loser) if match.start_score else (0, 0)
    scores = add_up(match.length, games, start)
    return [(game, scores[n + 1].points, scores[n].is_crawford and match.length > 1) for n, game in enumerate(games)]


def stored(tx: Reading, match_id: int) -> NamedMatch:
    if row := tx.db.execute(_ONE, {"id": match_id}).first():
        return _named(row)
    raise NotFoundError(unknown_match(match_id))


def stored_among(tx: Reading, ids: Iterable[int]) -> dict[int, NamedMatch]:
    rows = (row for some in bulk.batches(ids) for row in tx.db.execute(MATCHES.where(tables.matches.c.id.in_(some))))
    return {match.id: match for match in map(_named, rows)}


def get(tx: Reading, match_id: int) -> Match:
    return view(tx, stored(tx, match_id))


OUTCOMES = {
    "played": phrase("Played"),
    "time_loss": phrase("Lost on time"),
    "retired": phrase("Retired"),
    "walkover": phrase("Walkover"),
}


@dataclass(kw_only=True)
class ResultLine(MatchFacts):
    """A match, a report or a row, with names in place of ids."""

    __pydantic_config__ = ConfigDict(json_schema_serialization_defaults_required=True)
    played_on: date
    played_at: TimeOfDay | None
    winner: str
    loser: str
    voided: bool
    event: str | None

    @classmethod
    def of(cls, r: MatchRow, winner: str, loser: str, event: str | None) -> Self:
        rest = facts_of(r, voided=r.voided, event=event, played_at=time_of(r.played_second))
        return cls(played_on=r.played_on, winner=winner, loser=loser, **rest)

    @classmethod
    def of_match(cls, r: NamedMatch) -> Self:
        return cls.of(r, r.winner_name, r.loser_name, r.event)

    def differences(self, other: "ResultLine") -> list[str]:
        return [each.name for each in fields(self) if getattr(self, each.name) != getattr(other, each.name)]

    def in_words(self) -> Phrase:
        """Such as "Kari beat Ola 7–3, to 7, 1 March 2025, Vårcup"."""
        return joined(list(self._parts()), ", ")

    def _parts(self) -> Iterator[Phrase | str]:
        result = phrase("{winner} beat {loser}", winner=self.winner, loser=self.loser)
        yield result if self.winner_score is None else joined([result, f"{self.winner_score}–{self.loser_score}"])
        yield phrase("to {length}", length=self.length)
        yield phrase("{day}", day=self.played_on)
        if self.played_at:
            yield self.played_at.isoformat("seconds" if self.played_at.second else "minutes")
        if self.event:
            yield self.event
        yield from (joined([x.title, str(value)]) for x in LABELS if (value := getattr(self, x.attribute)))
        if self.outcome != Outcome.PLAYED:
            yield OUTCOMES[self.outcome]
        if not self.rated and self.outcome != Outcome.WALKOVER:
            yield phrase("Friendly (not rated)")
        if self.voided:
            yield phrase("Voided")


def in_words(match: NamedMatch) -> Phrase:
    return ResultLine.of_match(match).in_words()
