"""Which matches an edition counts: those up to its day that the edition before did not have.

The audit log says what was entered or changed after an edition was published.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from itertools import chain
from types import SimpleNamespace
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Date, Integer, Select, bindparam, func, or_, select

from app.db import bulk
from app.db import tables as t
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading
from app.services.ledger import COUNTS, counts

m, a = t.matches.c, t.audit.c
_Id = int | ColumnElement[int]


class Published(NamedTuple):
    edition_id: int
    as_of: date


def logged_after(edition_id: _Id, subject: audit.Subject, *actions: Action) -> tuple[ColumnElement[bool], ...]:
    publishing = select(func.min(a.id)).where(audit.is_about("edition", edition_id))
    return a.id > publishing.correlate(None).scalar_subquery(), a.subject == subject, a.action.in_(actions)


def _ids_logged_after(edition_id: _Id, subject: audit.Subject, action: Action) -> Select[int | None]:
    return select(a.subject_id).where(*logged_after(edition_id, subject, action)).correlate(None)


def _typed_and_imported_after(edition_id: _Id) -> list[ColumnElement[bool]]:
    typed = _ids_logged_after(edition_id, "match", Action.RECORD)
    imported = _ids_logged_after(edition_id, "import", Action.IMPORT)
    return [m.id.in_(typed), m.import_id.is_not(None) & m.import_id.in_(imported)]


def is_entered_after(edition_id: _Id) -> ColumnElement[bool]:
    return or_(*_typed_and_imported_after(edition_id))


# The queries are built once, and take `until` and the fields of the edition before.
_BEFORE, _THEN = bindparam("edition_id", type_=Integer), bindparam("as_of", type_=Date)
_IS_LATE = is_entered_after(_BEFORE)
_CHANGES = logged_after(_BEFORE, "match", Action.CORRECT, Action.VOID, Action.RESTORE)
_ALL = select(m.winner_id, m.loser_id).where(COUNTS, m.played_on <= bindparam("until"))
_CHANGED = (
    _ALL.add_columns(a.before)
    .join_from(t.audit, t.matches, m.id == a.subject_id)
    .where(a.id.in_(select(func.min(a.id)).where(*_CHANGES).group_by(a.subject_id).correlate(None)), ~_IS_LATE)
)
_NEW = [
    *map(_ALL.where, _typed_and_imported_after(_BEFORE)),
    _ALL.where(m.played_on > _THEN, m.id.not_in(select(a.subject_id).where(*_CHANGES)), ~_IS_LATE),
]
"""Apart, since each can use an index."""
_OLD = select(m.played_on, m.winner_id, m.loser_id).where(m.played_on <= _THEN)
_VOIDED, _UNDONE = _ids_logged_after(_BEFORE, "match", Action.VOID), _ids_logged_after(_BEFORE, "import", Action.UNDO)
_GONE = [
    _OLD.where(m.voided, m.rated, ~_IS_LATE, way)
    for way in (m.id.in_(_VOIDED), m.import_id.in_(_UNDONE) & m.id.not_in(_VOIDED))
]


def _was_counted(state: dict[str, Any], last_day: date) -> bool:
    return counts(SimpleNamespace(**state)) and date.fromisoformat(state["played_on"]) <= last_day


def _entered_again(tx: Reading, before: Published) -> Iterator[tuple[int, int]]:
    """The players of each late match that only replaces one which the edition had, as after undoing an import."""
    if not (rows := [row for query in _GONE for row in tx.db.execute(query, before._asdict())]):
        return
    # By name, since an undo removes the players that its import made.
    names = dict(tx.db.execute(select(t.players.c.id, t.players.c.name_key)).all())
    gone = Counter((day, frozenset((names[one], names[other]))) for day, one, other in rows)
    for day, one, other in tx.db.execute(_OLD.where(COUNTS, _IS_LATE), before._asdict()):
        if gone[key := (day, frozenset((names[one], names[other])))]:
            gone[key] -= 1
            yield one, other


def matches_played(tx: Reading, as_of: date, before: Published | None) -> Counter[int]:
    """By player."""
    played: Counter[int] = Counter()
    given = {"until": as_of} | (before._asdict() if before else {})
    if before:
        for winner, loser, then in tx.db.execute(_CHANGED, given):
            played.update(() if _was_counted(then or {}, before.as_of) else (winner, loser))
        played.subtract(player for pair in _entered_again(tx, before) for player in pair)
    for query in _NEW if before else [_ALL]:
        for rows in tx.db.execute(query, given, execution_options={"yield_per": bulk.BATCH}).partitions():
            played.update(chain.from_iterable(rows))
    return played
