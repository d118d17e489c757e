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
def _field_names(row_class: Any) -> list[str]:
    """Return the names of a dataclass's fields, in their order."""
    return [field.name for field in fields(row_class)]


@dataclass(slots=True)
class StoredRow:
    """A whole row of `table`. One that is not stored yet has the id 0."""

    table: ClassVar[Table[Any]]
    id: int

    @classmethod
    def of(cls, result: object) -> Self:
        """Build one from a query's row. The fields are taken by name, and other columns are passed over."""
        return cls(**{name: getattr(result, name) for name in _field_names(cast(Any, cls))})

    @classmethod
    def insert_columns(cls) -> list[str]:
        """Return the names of the columns that an insert gives: all but the id."""
        return _field_names(cast(Any, cls))[1:]

    def _asdict(self) -> dict[str, Any]:
        """Return the fields by name, as the method of that name does on a query's row."""
        return {name: getattr(self, name) for name in _field_names(cast(Any, type(self)))}


@dataclass(slots=True)
class ReportedRow(StoredRow):
    """A row that says who entered it, and for which club."""

    reporter_id: int | None
    reporter_club_id: int | None


@dataclass(slots=True)
class ImportRow(ReportedRow):
    """An imported file, with its receipt."""

    table = tables.imports
    at: datetime
    undone: bool
    receipt: Json


@dataclass(slots=True)
class PlayerRow(ReportedRow):
    """A player, or a duplicate that has been merged into one."""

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
    member_through: int | None

    def is_off_the_lists_on(self, day: date) -> bool:
        """Return whether the player has been taken off the lists by that day."""
        return self.unlisted_since is not None and self.unlisted_since <= day

    def is_guest_on(self, day: date) -> bool:
        """Return whether the player is marked as a guest, and the day is from `guest_since` and before `guest_until`.

        A date that is not set is no limit.
        """
        since = self.guest_since or date.min
        until = self.guest_until or date.max
        return self.guest and since <= day < until


@dataclass(slots=True)
class EventRow(ReportedRow):
    """A tournament or a club evening."""

    table = tables.events
    import_id: int | None
    name: str
    starts_on: date
    ends_on: date
    club_id: int | None
    venue: str | None
    starts_at: str | None
    link: str | None
    for_members: bool


@dataclass(slots=True)
class MatchRow(MatchFacts, ReportedRow):
    """A match. Its length, score, outcome and labels are the fields of `MatchFacts`."""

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
    """Return a tuple of the named columns for each match, as `bulk.insert` takes them.

    `sheet` must be among the columns, and becomes JSON.
    """
    values_of = attrgetter(*columns)
    sheet_index = columns.index("sheet")
    rows = []
    for match in matches:
        values = values_of(match)
        if match.sheet is not None:
            values = (*values[:sheet_index], bulk.as_json(match.sheet), *values[sheet_index + 1 :])
        rows.append(values)
    return rows


@dataclass(slots=True)
class SubmissionRow(StoredRow):
    """A player's report of their own match."""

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
