"""What has happened between two editions: the matches that are new, and what they gave each player.

An edition counts the matches up to its day that the edition before did not have. The dates cannot tell which those
are, but the audit log says what was entered or changed after an edition was published. Such a match is *late*,
whenever it was played. A *side* is one match as one of its two players had it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import chain
from types import SimpleNamespace
from typing import Any

from sqlalchemy import ColumnElement, Date, Integer, ScalarSelect, Select, bindparam, func, or_, select

from app.db import bulk, tables
from app.rating.formula import round_as_printed
from app.services import players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading
from app.services.ledger import COUNTS, LOSERS_PLAY, WINNERS_PLAY, counts
from app.services.lists.editions import Edition

# What the audit log has after an edition.

_EditionId = int | ColumnElement[int]


def logged_after(edition_id: _EditionId, subject: audit.Subject, *actions: Action) -> tuple[ColumnElement[bool], ...]:
    """Return the conditions for audit entries with this subject and one of these actions, made after an edition."""
    return (
        tables.audit.c.id > publishing_entry_id(edition_id),
        tables.audit.c.subject == subject,
        tables.audit.c.action.in_(actions),
    )


def is_entered_after(edition_id: _EditionId) -> ColumnElement[bool]:
    """Return the condition that a match was recorded or imported after an edition was published."""
    return or_(_is_recorded_after(edition_id), _is_imported_after(edition_id))


def _is_recorded_after(edition_id: _EditionId) -> ColumnElement[bool]:
    """Return the condition that a match was recorded, with an audit entry of its own, after an edition."""
    return tables.matches.c.id.in_(_ids_logged_after(edition_id, "match", Action.RECORD))


def _is_imported_after(edition_id: _EditionId) -> ColumnElement[bool]:
    """Return the condition that a match came with an import that was made after an edition."""
    later_imports = _ids_logged_after(edition_id, "import", Action.IMPORT)
    return tables.matches.c.import_id.is_not(None) & tables.matches.c.import_id.in_(later_imports)


def _ids_logged_after(edition_id: _EditionId, subject: audit.Subject, action: Action) -> Select[int | None]:
    """Return a query for the ids of the matches or imports to which an action was done after an edition."""
    return select(tables.audit.c.subject_id).where(*logged_after(edition_id, subject, action)).correlate(None)


def publishing_entry_id(edition_id: _EditionId) -> ScalarSelect[int]:
    """Return a subquery for the id of the audit entry that published an edition."""
    first_entry = select(func.min(tables.audit.c.id)).where(audit.is_about("edition", edition_id))
    return first_entry.correlate(None).scalar_subquery()


def was_counted(snapshot: audit.State, last_day: date) -> bool:
    """Return whether a match, as the audit log shows it, was rated and was played by `last_day`."""
    return counts(SimpleNamespace(**snapshot)) and date.fromisoformat(snapshot["played_on"]) <= last_day


# The new matches. The queries are built once. They take the last day as `until`, and `_parameters_of` an edition.

_EDITION_ID = bindparam("edition_id", type_=Integer)
_EDITION_DAY = bindparam("as_of", type_=Date)
_IS_LATE = is_entered_after(_EDITION_ID)
_IS_LATER_CHANGE = logged_after(_EDITION_ID, "match", Action.CORRECT, Action.VOID, Action.RESTORE)

_RATED_PAIRS = select(tables.matches.c.winner_id, tables.matches.c.loser_id).where(
    COUNTS, tables.matches.c.played_on <= bindparam("until")
)
_RATING_CHANGES = _RATED_PAIRS.add_columns(
    WINNERS_PLAY,
    LOSERS_PLAY,
    tables.matches.c.id,
).join_from(tables.matches, tables.match_ratings)

_FIRST_LATER_CHANGES = (
    select(func.min(tables.audit.c.id)).where(*_IS_LATER_CHANGE).group_by(tables.audit.c.subject_id).correlate(None)
)
_CHANGED_MATCHES = (
    _RATING_CHANGES.add_columns(tables.audit.c.before)
    .join(tables.audit, tables.matches.c.id == tables.audit.c.subject_id)
    .where(tables.audit.c.id.in_(_FIRST_LATER_CHANGES), ~_IS_LATE)
)
"""The matches that were stored before the edition and have changed since, each with a snapshot of how it was."""

_IS_UNCHANGED = tables.matches.c.id.not_in(select(tables.audit.c.subject_id).where(*_IS_LATER_CHANGE))
_NEW_MATCHES = [
    _RATING_CHANGES.where(_is_recorded_after(_EDITION_ID)),
    _RATING_CHANGES.where(_is_imported_after(_EDITION_ID)),
    _RATING_CHANGES.where(tables.matches.c.played_on > _EDITION_DAY, _IS_UNCHANGED, ~_IS_LATE),
]
"""The late matches, and those that were played after the edition's day. Apart, each query can use an index."""

_PLAYED_BY_THEN = select(
    tables.matches.c.played_on, tables.matches.c.winner_id, tables.matches.c.loser_id, tables.matches.c.id
).where(tables.matches.c.played_on <= _EDITION_DAY)
_VOIDED = _PLAYED_BY_THEN.where(tables.matches.c.voided, tables.matches.c.rated, ~_IS_LATE)
_VOIDED_IDS = _ids_logged_after(_EDITION_ID, "match", Action.VOID)
_UNDONE_IMPORT_IDS = _ids_logged_after(_EDITION_ID, "import", Action.UNDO)

_Side = tuple[int, int, float]
"""A match's id, the id of one of its players, and that player's play in it."""


@dataclass(slots=True)
class NewMatches:
    """The matches that an edition counts, in all and by player."""

    matches: int = 0
    played: Counter[int] = field(default_factory=Counter)
    """How many of them each player had."""
    play: dict[int, float] = field(default_factory=dict)
    """What each player's new matches gave when they were entered: see `ledger/causes.py`."""


def count_new_matches(
    tx: Reading, as_of: date, previous: Edition | None, later: Edition | None = None, player_id: int | None = None
) -> NewMatches:
    """Count the rated matches up to `as_of` that the previous edition lacked, and sum what they did to each rating.

    `later` is an edition of a later date, whose matches are not counted once more. They are play all the same.
    `player_id` limits the comparison with an edition to that player's matches.
    """
    uncounted = None
    if later:
        uncounted = {(match_id, player) for match_id, player, _ in _new_sides(tx, as_of, later, player_id)}
    if previous:
        return _count_sides(_new_sides(tx, as_of, previous, player_id), uncounted)
    if uncounted is None:
        return _count_all_matches(tx, as_of)
    return _count_sides((match_id, player, 0.0) for match_id, player in sorted(uncounted))


def split_change(then: float, now: float, play: float | None) -> tuple[float, float, float]:
    """Return the change between two printed ratings, the part of it that is play, and the rest, which is adjustment.

    `play` is what the player's new matches gave, or None without any. The two parts add up to the change as printed.
    The play is rounded as the rating would be printed with no corrections, so that none of those can move it.
    """
    change_in_tenths = round((round_as_printed(now) - round_as_printed(then)) * 10)
    play_in_tenths = round((round_as_printed(then + (play or 0.0)) - round_as_printed(then)) * 10)
    return change_in_tenths / 10, play_in_tenths / 10, (change_in_tenths - play_in_tenths) / 10


def _count_all_matches(tx: Reading, as_of: date) -> NewMatches:
    """Count every rated match up to a day, as a first edition does. It sums no rating changes."""
    count = NewMatches()
    result = tx.db.execute(_RATED_PAIRS, {"until": as_of}, execution_options={"yield_per": bulk.BATCH})
    for pairs in result.partitions():
        count.played.update(chain.from_iterable(pairs))
    count.matches = count.played.total() // 2
    return count


def _count_sides(sides: Iterable[_Side], only: set[tuple[int, int]] | None = None) -> NewMatches:
    """Sum the rating changes of all the sides, and count the sides whose match and player are in `only`, or all.

    A match is counted if both its sides are, and they must follow each other.
    """
    count = NewMatches()
    last_match_id = None
    for match_id, player_id, change in sides:
        count.play[player_id] = count.play.get(player_id, 0.0) + change
        if only is None or (match_id, player_id) in only:
            count.played[player_id] += 1
            if match_id == last_match_id:
                count.matches += 1
            last_match_id = match_id
    return count


def _parameters_of(edition: Edition) -> dict[str, Any]:
    """Return the values that the queries above take for the edition to compare with."""
    return {"edition_id": edition.id, "as_of": edition.as_of}


def _new_sides(tx: Reading, as_of: date, edition: Edition, player_id: int | None) -> Iterator[_Side]:
    """Yield each match up to `as_of` that an edition lacked, once for each player, with that player's rating change.

    A match that it had is new to a player who has been corrected into it. With `player_id`, only that player's matches.
    """
    parameters = {"until": as_of} | _parameters_of(edition)
    entered_again = _ids_entered_again(tx, edition)
    conditions = []
    if player_id is not None:
        conditions.append((tables.matches.c.winner_id == player_id) | (tables.matches.c.loser_id == player_id))

    changed = tx.db.execute(_CHANGED_MATCHES.where(*conditions), parameters).all()
    for winner_id, loser_id, winner_change, loser_change, match_id, snapshot in changed:
        counted_for = set()
        if was_counted(snapshot, edition.as_of):
            counted_for = {players.get_row(tx, snapshot[side]).id for side in ("winner", "loser")}
        if winner_id not in counted_for:
            yield match_id, winner_id, winner_change
        if loser_id not in counted_for:
            yield match_id, loser_id, loser_change

    for query in _NEW_MATCHES:
        rows = tx.db.execute(query.where(*conditions), parameters, execution_options={"yield_per": bulk.BATCH})
        for winner_id, loser_id, winner_change, loser_change, match_id in rows:
            if match_id not in entered_again:
                yield match_id, winner_id, winner_change
                yield match_id, loser_id, loser_change


def _undone_query(tx: Reading, edition: Edition) -> Select[date, int, int, int]:
    """Return a query for the matches that an edition had, and that are voided since by undoing their import.

    The imports are read first. There are seldom any, and PostgreSQL would read all matches to find that out.
    """
    import_ids = tx.db.scalars(_UNDONE_IMPORT_IDS, _parameters_of(edition)).all()
    return _VOIDED.where(tables.matches.c.import_id.in_(import_ids), tables.matches.c.id.not_in(_VOIDED_IDS))


def _replacements(tx: Reading, edition: Edition) -> Iterator[tuple[int, int]]:
    """Yield the id of each match that the edition had and that is entered again, with that of the late match."""
    parameters = _parameters_of(edition)
    queries = (_VOIDED.where(tables.matches.c.id.in_(_VOIDED_IDS)), _undone_query(tx, edition))
    taken_back = [row for query in queries for row in tx.db.execute(query, parameters)]
    if not taken_back:
        return
    # The players are compared by name, since an undo removes the players that its import made.
    names = dict(tx.db.execute(select(tables.players.c.id, tables.players.c.name_key)).all())
    unreplaced = defaultdict(list)
    for day, winner_id, loser_id, match_id in taken_back:
        unreplaced[day, frozenset((names[winner_id], names[loser_id]))].append(match_id)
    for day, winner_id, loser_id, match_id in tx.db.execute(_PLAYED_BY_THEN.where(COUNTS, _IS_LATE), parameters):
        old_ids = unreplaced[day, frozenset((names[winner_id], names[loser_id]))]
        if old_ids:
            yield old_ids.pop(), match_id


def _ids_entered_again(tx: Reading, edition: Edition) -> set[int]:
    """Return the ids of the late matches that only replace ones which the edition had, as after undoing an import."""
    return {new_id for _, new_id in _replacements(tx, edition)}


def late_matches(tx: Reading, edition: Edition) -> list[int]:
    """Return the ids of the rated matches that were played by an edition's day, and entered after it. Oldest first."""
    late = set()
    for is_late in (_is_recorded_after(_EDITION_ID), _is_imported_after(_EDITION_ID)):  # Apart, they can use indexes.
        rows = tx.db.execute(_PLAYED_BY_THEN.where(COUNTS, is_late), _parameters_of(edition))
        late |= {(row.played_on, row.id) for row in rows}
    entered_again = _ids_entered_again(tx, edition)
    return [match_id for _, match_id in sorted(late) if match_id not in entered_again]


def undone_matches(tx: Reading, edition: Edition) -> dict[int, int | None]:
    """Return the ids of the edition's matches that have gone with their import since, oldest first.

    Each has the id of the late match that its two players have got on that day, if there is one.
    """
    last_void_or_restoring = (
        select(tables.audit.c.action)
        .where(audit.is_about("match", tables.matches.c.id), tables.audit.c.action.in_([Action.VOID, Action.RESTORE]))
        .order_by(tables.audit.c.id.desc())
        .limit(1)
        .scalar_subquery()
    )
    query = _undone_query(tx, edition).where(last_void_or_restoring.is_distinct_from(Action.VOID))
    undone = tx.db.execute(query.order_by(tables.matches.c.played_on, tables.matches.c.id), _parameters_of(edition))
    undone_ids = [row.id for row in undone]
    replacements = dict(_replacements(tx, edition))
    return {match_id: replacements.get(match_id) for match_id in undone_ids}
