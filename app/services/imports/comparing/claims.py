"""The stored matches that an import found in its file, and so did not add.

An import *holds* the matches that it added and those that it claims. Claims are kept as runs of ids, so that
importing a large file again stores next to nothing.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, Select, exists, select

from app.db import bulk, tables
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
