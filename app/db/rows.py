"""The rows that services pass around, as objects, so that mypy sees a misspelt or forgotten field.

A test holds each class to its table. A query for a few columns is typed by unpacking its rows instead.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import date, datetime
from functools import cache
from operator import attrgetter
from typing import Any, ClassVar, Self, cast

from sqlalchemy import Table

from app.db import bulk, tables
from app.db.tables import Json
from app.rules.facts import MatchFacts
from app.rules.result import Outcome


@cache
def _names(kind: Any) -> list[str]:
    return [each.name for each in fields(kind)]


@dataclass(slots=True)
class StoredRow:
    """A row that is not stored yet has the id 0."""

    table: ClassVar[Table[Any]]
    id: int

    @classmethod
    def of(cls, result: object) -> Self:
        """From a query's row. The fields are taken by name, and other columns are passed over."""
        return cls(**{name: getattr(result, name) for name in _names(cast(Any, cls))})

    @classmethod
    def insert_columns(cls) -> list[str]:
        """The columns that an insert gives: all but the id."""
        return _names(cast(Any, cls))[1:]

    def _asdict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _names(cast(Any, type(self)))}


@dataclass(slots=True)
class ReportedRow(StoredRow):
    reporter_id: int | None
    reporter_club_id: int | None


@dataclass(slots=True)
class ImportRow(ReportedRow):
    table = tables.imports
    at: datetime
    undone: bool
    receipt: Json


@dataclass(slots=True)
class PlayerRow(ReportedRow):
    table = tables.players
    import_id: int | None
    key: str
    name: str
    name_key: str
    search_key: str
    club_id: int | None
    member_number: str | None
    start_rating: float | None
    merged_into: int | None
    anonymised: bool
    removed: bool
    country: str | None
    guest: bool
    guest_since: date | None
    guest_until: date | None
    unlisted_since: date | None

    def is_guest_on(self, day: date) -> bool:
        return self.guest and (self.guest_since or day) <= day < (self.guest_until or date.max)


@dataclass(slots=True)
class EventRow(ReportedRow):
    table = tables.events
    import_id: int | None
    name: str
    starts_on: date
    ends_on: date
    club_id: int | None


@dataclass(slots=True)
class MatchRow(MatchFacts, ReportedRow):
    table = tables.matches
    import_id: int | None
    played_on: date
    played_second: int
    winner_id: int
    loser_id: int
    voided: bool
    event_id: int | None
    sheet: Json | None
    version: int
    external_id: str | None

    def __post_init__(self) -> None:
        self.outcome = Outcome(self.outcome)


def as_values(matches: Iterable[MatchRow], columns: Sequence[str]) -> list[tuple[object, ...]]:
    """Return some columns of matches, as `bulk` takes them. The scoresheet must be among them, and becomes JSON."""
    values_of, at = attrgetter(*columns), columns.index("sheet")
    rows = []
    for match in matches:
        values = values_of(match)
        if match.sheet is not None:
            values = (*values[:at], bulk.as_json(match.sheet), *values[at + 1 :])
        rows.append(values)
    return rows


@dataclass(slots=True)
class SubmissionRow(StoredRow):
    table = tables.submissions
    user_id: int
    player_id: int
    opponent_id: int
    club_id: int
    won: bool
    played_on: date
    length: int
    event_id: int | None
    particulars: Json
    state: str
    submitted_at: datetime
    expires_at: datetime
    twin_id: int | None
    match_id: int | None
    settled_by: int | None
    reason: str | None
