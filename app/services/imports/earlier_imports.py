"""What each import leaves for the later ones: the matches that it holds, and the club's answers about its rows.

An import *claims* the stored matches that it found in its file, and so did not add. It *holds* those and the matches
that it added. Claims are kept as runs of ids, so that importing a large file again stores next to nothing.

The answers spare a sheet that is imported each month from being asked twice. They stand in each import's receipt, and
go with its undoing. They contain no names.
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
from app.services.core.secrets import digest

Runs = list[tuple[int, int]]
"""Match ids, as the first and the last of each unbroken run."""

_IMPORTS_IN_FORCE = select(tables.imports.c.id).where(~tables.imports.c.undone)
_CLAIM_IS_IN_FORCE = tables.import_claims.c.import_id.in_(_IMPORTS_IN_FORCE)
_CLAIM_COVERS_MATCH = tables.matches.c.id.between(
    tables.import_claims.c.first_match_id, tables.import_claims.c.last_match_id
)

IS_HELD = tables.matches.c.import_id.in_(_IMPORTS_IN_FORCE) | exists().where(_CLAIM_IS_IN_FORCE, _CLAIM_COVERS_MATCH)
"""Whether an import that is not undone holds the match."""


def store_claims(tx: Writing, import_id: int, match_ids: Iterable[int]) -> None:
    """Store that an import has found these stored matches in its file."""
    claims = tables.import_claims
    columns = (claims.c.import_id.name, claims.c.first_match_id.name, claims.c.last_match_id.name)
    bulk.insert(tx.db, claims, columns, [(import_id, first, last) for first, last in _as_runs(match_ids)])


def claims_in_force(tx: Reading) -> dict[int, Runs]:
    """Return the claims of each import that is not undone, by the import's id and oldest first."""
    claims = tables.import_claims
    query = (
        select(claims.c.import_id, claims.c.first_match_id, claims.c.last_match_id)
        .where(_CLAIM_IS_IN_FORCE)
        .order_by(claims.c.import_id, claims.c.first_match_id)
    )
    runs_by_import = defaultdict(list)
    for import_id, first, last in tx.db.execute(query):
        runs_by_import[import_id].append((first, last))
    return dict(runs_by_import)


def claimed_by(import_id: int) -> Select[int]:
    """Return a query for the ids of the matches that an import claims."""
    return (
        select(tables.matches.c.id)
        .join_from(tables.import_claims, tables.matches, _CLAIM_COVERS_MATCH)
        .where(tables.import_claims.c.import_id == import_id)
        .correlate(None)
    )


def held_by(import_id: int) -> ColumnElement[bool]:
    """Return the condition that an import has added or claimed a match."""
    added = select(tables.matches.c.id).where(tables.matches.c.import_id == import_id).correlate(None)
    return tables.matches.c.id.in_(claimed_by(import_id).union_all(added))


def matches_in_files_with(tx: Reading, match_ids: set[int]) -> set[int]:
    """Return all the matches of the imports that hold any of these, and that are not undone."""
    sorted_ids = sorted(match_ids)
    claiming = {import_id: runs for import_id, runs in claims_in_force(tx).items() if _covers_any(runs, sorted_ids)}
    added_by = set[int | None]()
    for batch in bulk.batches(sorted_ids):
        their_imports = select(tables.matches.c.import_id).where(tables.matches.c.id.in_(batch)).distinct()
        added_by.update(tx.db.scalars(their_imports))
    holding = _IMPORTS_IN_FORCE.where(tables.imports.c.id.in_([*claiming, *filter(None, added_by)]))
    added = bulk.plain_rows(tx.db, select(tables.matches.c.id).where(tables.matches.c.import_id.in_(holding)))
    claimed = _ids_in({run for runs in claiming.values() for run in runs})
    return claimed.union(match_id for (match_id,) in added)


def _as_runs(match_ids: Iterable[int]) -> Runs:
    """Return the ids as runs in rising order, so that 1, 2, 3 and 7 give (1, 3) and (7, 7)."""
    runs: Runs = []
    for match_id in sorted(match_ids):
        if runs:
            first, last = runs[-1]
            if match_id == last + 1:
                runs[-1] = (first, match_id)
                continue
        runs.append((match_id, match_id))
    return runs


def _ids_in(runs: Iterable[Sequence[int]]) -> set[int]:
    """Return every id that the runs cover."""
    ids = set[int]()
    for first, last in runs:
        ids.update(range(first, last + 1))
    return ids


def _covers_any(runs: Runs, sorted_ids: Sequence[int]) -> bool:
    """Return whether any of the ids lies within one of the runs."""
    return any(bisect_left(sorted_ids, first) < bisect_right(sorted_ids, last) for first, last in runs)


def _key_of_event(name_key: str) -> str:
    """Return the text under which an answer about an event's name is filed."""
    return f"events {digest(name_key)}"


class EarlierAnswers:
    """What the club has answered about rows in its earlier imports, and what this import adds to that.

    An answer is filed under its topic, such as "midnight", and its row's day, time and players. One about an event's
    name is filed under a digest of the name, which may hold that of a person.
    """

    def __init__(self, tx: Writing, player_ids: Mapping[WrittenPlayer, int]) -> None:
        self._tx = tx
        self._player_ids = player_ids
        self._new_answers: list[tuple[str, Result, str]] = []
        self._new_about_events: dict[str, str] = {}
        self._newly_kept: list[int] = []

    def get(self, topic: str, row: Result) -> str | None:
        """Return what the club last answered on this topic for this row, or None if it has not."""
        if not self._answers_by_key:
            return None
        return self._answers_by_key.get(self._key(topic, row, {}))

    def remember(self, topic: str, row: Result, answer: str) -> None:
        """Note an answer about a row, to be stored with this import."""
        self._new_answers.append((topic, row, answer))

    def get_for_event(self, name_key: str) -> str | None:
        """Return whether the club last said that this name is one event or one a day, or None if it has not said."""
        return self._answers_by_key.get(_key_of_event(name_key))

    def remember_for_event(self, name_key: str, answer: str) -> None:
        """Note an answer about an event's name, to be stored with this import."""
        self._new_about_events[_key_of_event(name_key)] = answer

    def kept_matches(self) -> Iterator[set[int]]:
        """Yield for each earlier import the matches that its file lacked, and that were to go on counting."""
        return (_ids_in(answers["kept"]) for answers in self._answers_of_each_import)

    def remember_kept_matches(self, match_ids: Iterable[int]) -> None:
        """Note that these matches are to go on counting although this file lacks them."""
        self._newly_kept += match_ids

    def to_store(self, new_player_ids: Mapping[int, int]) -> tables.Json | None:
        """Return this import's answers as JSON for its receipt, or None if it has none.

        `new_player_ids` has the id that each new player got, by the negative id that the player had.
        """
        rows = {self._key(topic, row, new_player_ids): answer for topic, row, answer in self._new_answers}
        rows |= self._new_about_events
        if not rows and not self._newly_kept:
            return None
        return {"rows": rows, "kept": _as_runs(self._newly_kept)}

    @cached_property
    def _answers_of_each_import(self) -> list[Any]:
        """Read the stored answers of the club's imports that are not undone, oldest first."""
        is_the_clubs = tables.imports.c.reporter_club_id.is_not_distinct_from(self._tx.actor.club_id)
        query = (
            select(tables.imports.c.receipt["answers"])
            .where(is_the_clubs, ~tables.imports.c.undone)
            .order_by(tables.imports.c.id)
        )
        return [answers for answers in self._tx.db.scalars(query) if answers]

    @cached_property
    def _answers_by_key(self) -> dict[str, str]:
        """Return the newest stored answer under each key."""
        newest: dict[str, str] = {}
        for answers in self._answers_of_each_import:
            newest |= answers["rows"]
        return newest

    def _key(self, topic: str, row: Result, new_player_ids: Mapping[int, int]) -> str:
        """Return the text under which an answer about a row is filed."""
        winner = self._player_ids.get(row.winner, 0)
        loser = self._player_ids.get(row.loser, 0)
        return f"{topic} {row.day} {row.at} {new_player_ids.get(winner, winner)} {new_player_ids.get(loser, loser)}"
