"""A match as people read it: with names and every figure behind each change, or in a line of words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from datetime import date
from itertools import pairwise
from typing import Literal, Self, TypeGuard

from pydantic import ConfigDict
from sqlalchemy import bindparam, exists, select
from typing_extensions import TypedDict

from app.db import bulk, tables
from app.db.rows import MatchRow
from app.faults import Fault, NotFoundError, Phrase, fault, join_phrases, phrase
from app.rules.facts import LABELS, MatchFacts, facts_of
from app.rules.result import Game, Outcome, running_scores
from app.rules.scoring import Kind
from app.services.core.archive import Reading
from app.services.core.fields import WITH_FACTS, TimeOfDay
from app.services.ledger import time_of
from app.services.matches.checking import StartScore, sheet_games, start_points, time_as_text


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
    """Return a row of `MATCHES` as a match with names."""
    return RatedMatch.of(row)  # The figures may be null, so they are out of sight until `_is_rated` is asked.


def _is_rated(match: NamedMatch) -> TypeGuard[RatedMatch]:
    """Return whether the match counts, and so has figures."""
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
    """Word the error that no match has this id."""
    return fault("unknown_match", "There is no match with id {id}.", id=match_id)


def sides_of(tx: Reading, match: NamedMatch) -> tuple[MatchPlayer, MatchPlayer]:
    """Return the winner and the loser, each with the figures behind their rating change if the match counts."""
    if not _is_rated(match):
        return MatchPlayer(match.winner_id, match.winner_name), MatchPlayer(match.loser_id, match.loser_name)
    formula = tx.regulations.on(match.played_on).formula

    def side(player_id: int, name: str, before: float, other: float, experience: int, after: float) -> MatchPlayer:
        """Return one player's figures. `other` is the opponent's rating before the match."""
        expected, k = formula.win_chance(before, other, match.length), formula.k_factor(experience)
        return MatchPlayer(player_id, name, before, expected, experience, k, after - before, after)

    return (
        side(
            match.winner_id,
            match.winner_name,
            match.winner_before,
            match.loser_before,
            match.winner_experience,
            match.winner_after,
        ),
        side(
            match.loser_id,
            match.loser_name,
            match.loser_before,
            match.winner_before,
            match.loser_experience,
            match.loser_after,
        ),
    )


def view(tx: Reading, match: NamedMatch) -> Match:
    """Return a stored match as the API and the pages show it."""
    winner, loser = sides_of(tx, match)
    sheet = match.sheet or {}
    games = [game | {"kind": Kind(game["kind"])} if "kind" in game else game for game in sheet.get("games", ())]
    return Match(
        id=match.id,
        played_on=match.played_on,
        played_at=time_of(match.played_second),
        winner=winner,
        loser=loser,
        **facts_of(match, rated=match.rated and match.outcome != Outcome.WALKOVER),
        voided=match.voided,
        event_id=match.event_id,
        event=match.event,
        games=games or None,
        start_score=StartScore(**sheet["start_score"]) if "start_score" in sheet else None,
        has_transcript=match.has_transcript,
        import_id=match.import_id,
        version=match.version,
        external_id=match.external_id,
    )


def scoresheet_of(match: Match) -> list[tuple[Game, tuple[int, int], bool]]:
    """Return each game, with the score after it and whether it was the Crawford game."""
    games = sheet_games(match.games)
    scores = running_scores(match.length, games, start_points(match.start_score))
    return [
        (game, after.points, before.is_crawford and match.length > 1)
        for game, (before, after) in zip(games, pairwise(scores), strict=False)
    ]


def stored(tx: Reading, match_id: int) -> NamedMatch:
    """Return the row of one match, with names. Refuse an unknown id."""
    if row := tx.db.execute(_ONE, {"id": match_id}).first():
        return _named(row)
    raise NotFoundError(unknown_match(match_id))


def stored_among(tx: Reading, ids: Iterable[int]) -> dict[int, NamedMatch]:
    """Return the rows of some matches, with names, by id. Unknown ids are left out."""
    rows = (row for some in bulk.batches(ids) for row in tx.db.execute(MATCHES.where(tables.matches.c.id.in_(some))))
    return {match.id: match for match in map(_named, rows)}


def transcript_content(tx: Reading, match_id: int) -> bytes:
    """Return a match's transcript as it was uploaded, or refuse if it has none."""
    content = tx.db.scalar(select(tables.transcripts.c.content).where(tables.transcripts.c.match_id == match_id))
    if content is None:
        raise NotFoundError(fault("no_transcript", "This match has no transcript."))
    return content


def get(tx: Reading, match_id: int) -> Match:
    """Return one match as the API and the pages show it. Refuse an unknown id."""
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
    def of(cls, match: MatchRow, winner: str, loser: str, event: str | None) -> Self:
        """Return the line for a match, given the names of its players and its event."""
        rest = facts_of(match, voided=match.voided, event=event, played_at=time_of(match.played_second))
        return cls(played_on=match.played_on, winner=winner, loser=loser, **rest)

    @classmethod
    def of_match(cls, match: NamedMatch) -> Self:
        """Return the line for a stored match."""
        return cls.of(match, match.winner_name, match.loser_name, match.event)

    def differences(self, other: "ResultLine") -> list[str]:
        """Return the names of the fields in which two lines differ."""
        return [each.name for each in fields(self) if getattr(self, each.name) != getattr(other, each.name)]

    def in_words(self) -> Phrase:
        """Return the match as a sentence, such as "Kari beat Ola 7–3, to 7, 1 March 2025, Vårcup"."""
        return join_phrases(list(self._parts()), ", ")

    def _parts(self) -> Iterator[Phrase | str]:
        """Yield the parts of that sentence, leaving out what is not known."""
        result = phrase("{winner} beat {loser}", winner=self.winner, loser=self.loser)
        if self.winner_score is not None:
            result = join_phrases([result, f"{self.winner_score}–{self.loser_score}"])
        yield result
        yield phrase("to {length}", length=self.length)
        yield phrase("{day}", day=self.played_on)
        if self.played_at:
            yield time_as_text(self.played_at)
        if self.event:
            yield self.event
        for label in LABELS:
            value = getattr(self, label.attribute)
            if value is not None:
                yield join_phrases([label.title, str(value)])
        if self.outcome != Outcome.PLAYED:
            yield OUTCOMES[self.outcome]
        if not self.rated and self.outcome != Outcome.WALKOVER:
            yield phrase("Friendly (not rated)")
        if self.voided:
            yield phrase("Voided")


def in_words(match: NamedMatch) -> Phrase:
    """Return the match as a sentence, such as "Kari beat Ola 7–3, to 7, 1 March 2025, Vårcup"."""
    return ResultLine.of_match(match).in_words()
