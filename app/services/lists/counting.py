"""Which matches an edition counts: those up to its day that the edition before did not have.

The audit log says what was entered or changed after an edition was published.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from itertools import chain
from types import SimpleNamespace
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, func, or_, select, true

from app.db import bulk
from app.db import tables as t
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading
from app.services.ledger import COUNTS, counts

m, a = t.matches.c, t.audit.c


class Published(NamedTuple):
    edition_id: int
    as_of: date


@lru_cache
def logged_after(edition_id: int, subject: audit.Subject, *actions: Action) -> tuple[ColumnElement[bool], ...]:
    publishing = select(func.min(a.id)).where(audit.is_about("edition", edition_id)).correlate(None).scalar_subquery()
    return a.id > publishing, a.subject == subject, a.action.in_(actions)


@lru_cache
def _ids_logged_after(edition_id: int, subject: audit.Subject, action: Action) -> Select[int | None]:
    return select(a.subject_id).where(*logged_after(edition_id, subject, action)).correlate(None)


@lru_cache
def _typed_and_imported_after(edition_id: int) -> list[ColumnElement[bool]]:
    typed = _ids_logged_after(edition_id, "match", Action.RECORD)
    imported = _ids_logged_after(edition_id, "import", Action.IMPORT)
    return [m.id.in_(typed), m.import_id.is_not(None) & m.import_id.in_(imported)]


@lru_cache
def is_entered_after(edition_id: int) -> ColumnElement[bool]:
    return or_(*_typed_and_imported_after(edition_id))


def _was_counted(state: dict[str, Any], last_day: date) -> bool:
    return counts(SimpleNamespace(**state)) and date.fromisoformat(state["played_on"]) <= last_day


def _entered_again(tx: Reading, before: Published) -> Iterator[tuple[int, int]]:
    """The players of each late match that only replaces one which the edition had, as after undoing an import."""
    voided = _ids_logged_after(before.edition_id, "match", Action.VOID)
    undone = _ids_logged_after(before.edition_id, "import", Action.UNDO)
    is_late, results = is_entered_after(before.edition_id), select(m.played_on, m.winner_id, m.loser_id)
    is_gone = m.voided, m.rated, m.played_on <= before.as_of, ~is_late
    ways = m.id.in_(voided), m.import_id.in_(undone) & m.id.not_in(voided)
    if not (rows := [row for way in ways for row in tx.db.execute(results.where(*is_gone, way))]):
        return
    # By name, since an undo removes the players that its import made.
    names = dict(tx.db.execute(select(t.players.c.id, t.players.c.name_key)).all())
    gone = Counter((day, frozenset((names[one], names[other]))) for day, one, other in rows)
    for day, one, other in tx.db.execute(results.where(COUNTS, is_late, m.played_on <= before.as_of)):
        if gone[key := (day, frozenset((names[one], names[other])))]:
            gone[key] -= 1
            yield one, other


def matches_played(tx: Reading, as_of: date, before: Published | None) -> Counter[int]:
    """By player."""
    played: Counter[int] = Counter()
    which, parts = [COUNTS, m.played_on <= as_of], list[ColumnElement[bool]]([true()])
    if before:
        is_late = is_entered_after(before.edition_id)
        changes = logged_after(before.edition_id, "match", Action.CORRECT, Action.VOID, Action.RESTORE)
        first = select(func.min(a.id)).where(*changes).group_by(a.subject_id).correlate(None)
        changed = select(m.winner_id, m.loser_id, a.before).join_from(t.audit, t.matches, m.id == a.subject_id)
        for winner, loser, then in tx.db.execute(changed.where(a.id.in_(first), *which, ~is_late)):
            played.update(() if _was_counted(then or {}, before.as_of) else (winner, loser))
        played.subtract(player for pair in _entered_again(tx, before) for player in pair)
        is_unchanged = m.id.not_in(select(a.subject_id).where(*changes))
        # Apart, since each can use an index.
        parts = [*_typed_and_imported_after(before.edition_id), (m.played_on > before.as_of) & is_unchanged & ~is_late]
    for part in parts:
        pairs = select(m.winner_id, m.loser_id).where(*which, part).execution_options(yield_per=bulk.BATCH)
        for rows in tx.db.execute(pairs).partitions():
            played.update(chain.from_iterable(rows))
    return played
