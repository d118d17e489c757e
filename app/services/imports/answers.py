"""What a club has answered about rows before, so that a sheet which is imported each month is not asked twice.

The answers stand in each import's receipt, and go with its undoing. They hold no names.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from sqlalchemy import select

from app.db import tables
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.results import Result
from app.services.core.archive import Writing
from app.services.imports.comparing import claims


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
        return (claims.ids_in(each["kept"]) for each in self._stored)

    def keep_matches(self, ids: Iterable[int]) -> None:
        self._kept += ids

    def to_store(self, made: Mapping[int, int]) -> tables.Json | None:
        """`made` has the id that each new player got."""
        rows = {self._key(about, row, made): answer for about, row, answer in self._new}
        return {"rows": rows, "kept": claims.as_runs(self._kept)} if rows or self._kept else None
