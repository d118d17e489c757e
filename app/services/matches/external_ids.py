"""The names that other programs have for matches. Each is unique within the reporting club."""

from collections.abc import Iterable

from sqlalchemy import ColumnElement, select

from app.db import bulk
from app.db import tables as t
from app.db.rows import MatchRow
from app.faults import ConflictError, Fault, excerpt, fault
from app.services.core.archive import Reading

m = t.matches.c
_NAMED = select(m.external_id, m.id).order_by(m.id)


def has_external_id(club_id: int | None) -> ColumnElement[bool]:
    """Those who report for no club share their ids."""
    return m.external_id.is_not(None) & m.reporter_club_id.is_not_distinct_from(club_id)


def by_external_id(tx: Reading, club_id: int | None, ids: Iterable[str]) -> dict[str, int]:
    """Where a merge of clubs has left two matches with one, it means the newer."""
    queries = (_NAMED.where(has_external_id(club_id), m.external_id.in_(some)) for some in bulk.batches(ids))
    return dict(row for query in queries for row in bulk.plain_rows(tx.db, query))


def repeated_external_id(text: str, first: int) -> Fault:
    return fault(
        "repeated_external_id",
        "The external id “{value}” is also in row {first}.",
        field="external_id",
        value=excerpt(text),
        first=first,
    )


def require_free(tx: Reading, old: MatchRow, new: MatchRow) -> None:
    changed = [new.external_id] if new.external_id and new.external_id != old.external_id else []
    for holder in by_external_id(tx, new.reporter_club_id, changed).values():
        taken = fault("external_id_taken", "Match {match_id} has this external id.", match_id=holder)
        raise ConflictError(taken.at(field="external_id"))
