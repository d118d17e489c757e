"""Which rows of a file are stored already.

Equal content never proves a duplicate, so each stored match accounts for one row at most. A row
equals a match with the same day, winner, loser and length, unless both give a time, a score or a
round and these differ. An anonymised player's old name is unknown, so any new name may stand for it.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, time
from typing import Any

from sqlalchemy import JSON, func, select, type_coerce

from app.db import bulk
from app.db import tables as t
from app.formats.sheets.cells import WrittenPlayer, round_number
from app.formats.sheets.results import Result
from app.names import label_key
from app.rules.result import Outcome
from app.services.core.actions import Action
from app.services.core.archive import Reading
from app.services.ledger.order import time_of
from app.services.players.identity import KnownPlayer

Key = tuple[date, int, int, int]
Marks = tuple[Any, ...]
Pool = dict[Key, dict[Marks, list[int]]]

m = t.matches.c
# A match that was voided by hand must not come back with next month's sheet. One of an undone import may.
_STANDS = ~m.voided | m.import_id.in_(select(t.imports.c.id).where(~t.imports.c.undone))
_STORED = select(
    m.id, m.played_on, m.winner_id, m.loser_id, m.length, m.played_second, m.outcome, m.loser_score, m.round, m.rated
).where(_STANDS)


def _marks(at: time | None, outcome: str, loser_score: int | None, round_: str | None, rated: bool) -> Marks:
    """The winner's score is left out, because it may be capped or not. `rated` only picks among equal matches."""
    return (
        at,
        outcome == Outcome.WALKOVER,
        loser_score,
        round_ and (round_number(round_) or label_key(round_)),
        rated,
    )


def _before_correction(tx: Reading, by_id: Mapping[int, KnownPlayer]) -> Iterator[tuple[int, Key, Marks]]:
    """A corrected match still accounts for the uncorrected row in the secretary's sheet."""
    a = t.audit.c
    first = select(func.min(a.id)).where(a.subject == "match", a.action == Action.CORRECT).group_by(a.subject_id)
    query = select(m.id, type_coerce(a.before, JSON)).join_from(t.audit, t.matches, m.id == a.subject_id)
    for match_id, was in tx.db.execute(query.where(a.id.in_(first), m.import_id.is_not(None), _STANDS)).all():
        at = time.fromisoformat(was["played_at"]) if was["played_at"] else None
        winner, loser = (by_id[was[side]].id if was[side] in by_id else 0 for side in ("winner", "loser"))
        key = date.fromisoformat(was["played_on"]), winner, loser, was["length"]
        yield match_id, key, _marks(at, was["outcome"], was["loser_score"], was["round"], was["rated"])


def stored_rows(
    tx: Reading,
    days: Mapping[date, Sequence[Result]],
    ids: Mapping[WrittenPlayer, int],
    by_id: Mapping[int, KnownPlayer],
) -> dict[int, int]:
    """The stored match that each overlapping row equals."""
    earlier_forms = list(_before_correction(tx, by_id))
    nameless = set(tx.db.scalars(select(t.players.c.id).where(t.players.c.anonymised)))

    def key_of(day: date, winner: int, loser: int, length: int) -> Key:
        one, other = (0 if player < 0 or player in nameless else player for player in (winner, loser))
        return day, one, other, length

    found: dict[int, int] = {}
    used: set[int] = set()
    for some_days in bulk.batches(days, 100):
        pool: Pool = defaultdict(lambda: defaultdict(list))
        stored = tx.db.execute(_STORED.where(m.played_on.in_(some_days)).order_by(m.id.desc())).all()
        for match_id, day, winner, loser, length, second, outcome, loser_score, round_, rated in stored:
            marks = _marks(time_of(second), outcome, loser_score, round_, rated)
            pool[key_of(day, winner, loser, length)][marks].append(match_id)
        for match_id, key, marks in earlier_forms:
            pool[key_of(*key)][marks].append(match_id)
        for exactly in (True, False) if pool else ():
            for result in (each for day in some_days for each in days[day] if each.row not in found):
                details = result.details
                if choices := pool.get(key_of(result.day, ids[result.winner], ids[result.loser], details.length)):
                    marks = _marks(result.at, details.outcome, details.loser_score, details.round, details.rated)
                    if equal := _take(choices, marks, used, exactly=exactly):
                        found[result.row] = equal
    return found


def _take(choices: dict[Marks, list[int]], marks: Marks, used: set[int], *, exactly: bool) -> int | None:
    for theirs in (marks,) if exactly else choices:
        if all(one == other or None in (one, other) for one, other in zip(marks[:-1], theirs[:-1], strict=True)):
            while choices.get(theirs):
                if (match_id := choices[theirs].pop()) not in used:
                    used.add(match_id)
                    return match_id
    return None
