"""The stored matches that an import found in its file, and so did not add.

An import *holds* the matches that it added and those that it claims. Claims are kept as runs of ids, so that
importing a large file again stores next to nothing.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from sqlalchemy import ColumnElement, Select, exists, select

from app.db import bulk, tables
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.results import Result
from app.services.core.archive import Reading, Writing

Runs = list[tuple[int, int]]

STANDING_IMPORTS = select(tables.imports.c.id).where(~tables.imports.c.undone)


def as_runs(match_ids: Iterable[int]) -> Runs:
    runs: Runs = []
    for match_id in sorted(match_ids):
        if runs and runs[-1][1] == match_id - 1:
            runs[-1] = runs[-1][0], match_id
        else:
            runs.append((match_id, match_id))
    return runs


def ids_in(runs: Iterable[Sequence[int]]) -> set[int]:
    return set[int]().union(*(range(first, last + 1) for first, last in runs))


def keep(tx: Writing, import_id: int, match_ids: Iterable[int]) -> None:
    columns = (
        tables.import_claims.c.import_id.name,
        tables.import_claims.c.first_match_id.name,
        tables.import_claims.c.last_match_id.name,
    )
    bulk.insert(tx.db, tables.import_claims, columns, [(import_id, *run) for run in as_runs(match_ids)])


def standing(tx: Reading) -> dict[int, Runs]:
    """The claims of each import that is not undone, in order."""
    found = defaultdict(list)
    query = select(
        tables.import_claims.c.import_id, tables.import_claims.c.first_match_id, tables.import_claims.c.last_match_id
    ).where(tables.import_claims.c.import_id.in_(STANDING_IMPORTS))
    for import_id, first, last in tx.db.execute(
        query.order_by(tables.import_claims.c.import_id, tables.import_claims.c.first_match_id)
    ):
        found[import_id].append((first, last))
    return dict(found)


def count_within(runs: Runs, sorted_ids: Sequence[int]) -> int:
    return sum(bisect_right(sorted_ids, last) - bisect_left(sorted_ids, first) for first, last in runs)


def claimed_by(import_id: int) -> Select[int]:
    within = tables.matches.c.id.between(tables.import_claims.c.first_match_id, tables.import_claims.c.last_match_id)
    return (
        select(tables.matches.c.id)
        .join_from(tables.import_claims, tables.matches, within)
        .where(tables.import_claims.c.import_id == import_id)
        .correlate(None)
    )


def held_by(import_id: int) -> ColumnElement[bool]:
    return tables.matches.c.id.in_(
        claimed_by(import_id).union_all(
            select(tables.matches.c.id).where(tables.matches.c.import_id == import_id).correlate(None)
        )
    )


IS_HELD = tables.matches.c.import_id.in_(STANDING_IMPORTS) | exists().where(
    tables.import_claims.c.import_id.in_(STANDING_IMPORTS),
    tables.matches.c.id.between(tables.import_claims.c.first_match_id, tables.import_claims.c.last_match_id),
)
"""Whether an import that is not undone holds the match."""


class EarlierAnswers:
    def __init__(self, tx: Writing, ids: Mapping[WrittenPlayer, int]) -> None:
        self._tx, self._ids = tx, ids
        self._new: list[tuple[str, Result, str]] = []
        self._kept: list[int] = []

    @cached_property
    def _stored(self) -> list[Any]:
        own = tables.imports.c.reporter_club_id.is_not_distinct_from(self._tx.actor.club_id), ~tables.imports.c.undone
        return [
            each
            for each in self._tx.db.scalars(
                select(tables.imports.c.receipt["answers"]).where(*own).order_by(tables.imports.c.id)
            )
            if each
        ]

    @cached_property
    def _by_row(self) -> dict[str, str]:
        return {key: answer for each in self._stored for key, answer in each["rows"].items()}

    def _key(self, about: str, row: Result, made: Mapping[int, int]) -> str:
        players = (self._ids.get(who, 0) for who in (row.winner, row.loser))
        return " ".join(map(str, [about, row.day, row.at, *(made.get(each, each) for each in players)]))

    def get(self, about: str, row: Result) -> str | None:
        return self._by_row.get(self._key(about, row, {})) if self._by_row else None

    def keep(self, about: str, row: Result, answer: str) -> None:
        self._new.append((about, row, answer))

    def kept_matches(self) -> Iterator[set[int]]:
        """For each earlier import, the matches that its file lacked, and that were to go on counting."""
        return (ids_in(each["kept"]) for each in self._stored)

    def keep_matches(self, ids: Iterable[int]) -> None:
        self._kept += ids

    def to_store(self, made: Mapping[int, int]) -> tables.Json | None:
        """`made` has the id that each new player got."""
        rows = {self._key(about, row, made): answer for about, row, answer in self._new}
        return {"rows": rows, "kept": as_runs(self._kept)} if rows or self._kept else None
