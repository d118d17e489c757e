"""Which matches an edition counts: those up to its day that the edition before did not have.

The audit log says what was entered or changed after an edition was published.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import chain
from types import SimpleNamespace
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Date, Integer, Select, bindparam, func, or_, select

from app.db import bulk, tables
from app.faults import Phrase, phrase
from app.formats.tables.table import Column, Table
from app.language import Language
from app.rating.formula import printed
from app.services import players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading
from app.services.core.clock import OSLO
from app.services.core.fields import MAX_ID
from app.services.ledger import COUNTS, counts
from app.services.lists.editions import Edition

_Id = int | ColumnElement[int]


class Published(NamedTuple):
    edition_id: int
    as_of: date


def logged_after(edition_id: _Id, subject: audit.Subject, *actions: Action) -> tuple[ColumnElement[bool], ...]:
    publishing = select(func.min(tables.audit.c.id)).where(audit.is_about("edition", edition_id))
    return (
        tables.audit.c.id > publishing.correlate(None).scalar_subquery(),
        tables.audit.c.subject == subject,
        tables.audit.c.action.in_(actions),
    )


def _ids_logged_after(edition_id: _Id, subject: audit.Subject, action: Action) -> Select[int | None]:
    return select(tables.audit.c.subject_id).where(*logged_after(edition_id, subject, action)).correlate(None)


def _typed_and_imported_after(edition_id: _Id) -> list[ColumnElement[bool]]:
    typed = _ids_logged_after(edition_id, "match", Action.RECORD)
    imported = _ids_logged_after(edition_id, "import", Action.IMPORT)
    return [
        tables.matches.c.id.in_(typed),
        tables.matches.c.import_id.is_not(None) & tables.matches.c.import_id.in_(imported),
    ]


def is_entered_after(edition_id: _Id) -> ColumnElement[bool]:
    return or_(*_typed_and_imported_after(edition_id))


# The queries are built once, and take `until` and the fields of the edition before.
_BEFORE, _THEN = bindparam("edition_id", type_=Integer), bindparam("as_of", type_=Date)
_IS_LATE = is_entered_after(_BEFORE)
_CHANGES = logged_after(_BEFORE, "match", Action.CORRECT, Action.VOID, Action.RESTORE)
_ALL = select(tables.matches.c.winner_id, tables.matches.c.loser_id).where(
    COUNTS, tables.matches.c.played_on <= bindparam("until")
)
_MOVES = _ALL.add_columns(
    tables.match_ratings.c.winner_after - tables.match_ratings.c.winner_before,
    tables.match_ratings.c.loser_after - tables.match_ratings.c.loser_before,
    tables.matches.c.id,
).join_from(tables.matches, tables.match_ratings)
_CHANGED = (
    _MOVES.add_columns(tables.audit.c.before)
    .join(tables.audit, tables.matches.c.id == tables.audit.c.subject_id)
    .where(
        tables.audit.c.id.in_(
            select(func.min(tables.audit.c.id)).where(*_CHANGES).group_by(tables.audit.c.subject_id).correlate(None)
        ),
        ~_IS_LATE,
    )
)
_NEW = [
    *map(_MOVES.where, _typed_and_imported_after(_BEFORE)),
    _MOVES.where(
        tables.matches.c.played_on > _THEN,
        tables.matches.c.id.not_in(select(tables.audit.c.subject_id).where(*_CHANGES)),
        ~_IS_LATE,
    ),
]
"""Apart, since each can use an index."""
_OLD = select(
    tables.matches.c.played_on, tables.matches.c.winner_id, tables.matches.c.loser_id, tables.matches.c.id
).where(tables.matches.c.played_on <= _THEN)
_VOIDED, _UNDONE = _ids_logged_after(_BEFORE, "match", Action.VOID), _ids_logged_after(_BEFORE, "import", Action.UNDO)
_GONE = [
    _OLD.where(tables.matches.c.voided, tables.matches.c.rated, ~_IS_LATE, way)
    for way in (
        tables.matches.c.id.in_(_VOIDED),
        tables.matches.c.import_id.in_(_UNDONE) & tables.matches.c.id.not_in(_VOIDED),
    )
]


def was_counted(state: dict[str, Any], last_day: date) -> bool:
    return counts(SimpleNamespace(**state)) and date.fromisoformat(state["played_on"]) <= last_day


def _entered_again(tx: Reading, before: Published) -> Iterator[int]:
    """The late matches that only replace ones which the edition had, as after undoing an import."""
    if not (rows := [row for query in _GONE for row in tx.db.execute(query, before._asdict())]):
        return
    # By name, since an undo removes the players that its import made.
    names = dict(tx.db.execute(select(tables.players.c.id, tables.players.c.name_key)).all())
    gone = Counter((day, frozenset((names[one], names[other]))) for day, one, other, _ in rows)
    for day, one, other, match_id in tx.db.execute(_OLD.where(COUNTS, _IS_LATE), before._asdict()):
        if gone[key := (day, frozenset((names[one], names[other])))]:
            gone[key] -= 1
            yield match_id


def _new_sides(tx: Reading, as_of: date, before: Published, player_id: int | None) -> Iterator[tuple[int, int, float]]:
    """Each match that the edition lacked, once for each player, with what it did to that player's rating.

    A match that it had is new to a player who has been corrected into it.
    """
    given, again = {"until": as_of} | before._asdict(), set(_entered_again(tx, before))
    own = (
        []
        if player_id is None
        else [(tables.matches.c.winner_id == player_id) | (tables.matches.c.loser_id == player_id)]
    )
    for winner, loser, won, lost, match_id, then in tx.db.execute(_CHANGED.where(*own), given).all():
        had = (
            {players.get_row(tx, then[side]).id for side in ("winner", "loser")}
            if was_counted(then, before.as_of)
            else ()
        )
        yield from (
            (match_id, player, change) for player, change in ((winner, won), (loser, lost)) if player not in had
        )
    for query in _NEW:
        for winner, loser, won, lost, match_id in tx.db.execute(
            query.where(*own), given, execution_options={"yield_per": bulk.BATCH}
        ):
            yield from () if match_id in again else ((match_id, winner, won), (match_id, loser, lost))


@dataclass(slots=True)
class NewMatches:
    matches: int = 0
    played: Counter[int] = field(default_factory=Counter)
    play: dict[int, float] = field(default_factory=dict)
    """What each player's new matches did to their rating."""


def count_new_matches(
    tx: Reading, as_of: date, before: Published | None, later: Published | None = None, player_id: int | None = None
) -> NewMatches:
    """`later` is an edition of a later date, whose matches are not counted once more. They are play all the same."""
    found, uncounted = NewMatches(), later and {each[:2] for each in _new_sides(tx, as_of, later, player_id)}
    if before is None and uncounted is None:
        for rows in tx.db.execute(_ALL, {"until": as_of}, execution_options={"yield_per": bulk.BATCH}).partitions():
            found.played.update(chain.from_iterable(rows))
        found.matches = found.played.total() // 2
        return found
    last_match = None
    for match_id, player, change in (
        _new_sides(tx, as_of, before, player_id) if before else ((*x, 0.0) for x in sorted(uncounted or ()))
    ):
        found.play[player] = found.play.get(player, 0.0) + change
        if uncounted is None or (match_id, player) in uncounted:
            found.played[player] += 1
            found.matches, last_match = found.matches + (match_id == last_match), match_id
    return found


def split_change(then: float, now: float, play: float | None) -> tuple[float, float, float]:
    """The change between the printed ratings, the part that is play, and the rest. `play` is None without a match."""
    change = round((printed(now) - printed(then)) * 10)
    adjustment = change if play is None else round(printed(now - then - play) * 10)
    return change / 10, (change - adjustment) / 10, adjustment / 10


MOST = 30


@dataclass(frozen=True, slots=True)
class Correction:
    made_on: date
    text: Phrase
    match_id: int | None = None


def _result(tx: Reading, state: audit.State) -> Phrase:
    winner, loser = (players.get_row(tx, state[side]).name for side in ("winner", "loser"))
    day = date.fromisoformat(state["played_on"])
    return phrase(
        "{winner} beat {loser}, to {length}, on {day}", winner=winner, loser=loser, length=state["length"], day=day
    )


def _of_matches(tx: Reading, previous: Edition, *within: Any) -> Iterator[Correction]:
    """Those that the edition before had, and that are now rated otherwise."""
    of_a_match = logged_after(previous.id, "match", Action.CORRECT, Action.VOID, Action.RESTORE)
    is_old = tables.audit.c.subject_id.in_(
        select(tables.matches.c.id)
        .where(tables.matches.c.id == tables.audit.c.subject_id, ~is_entered_after(previous.id))
        .correlate(tables.audit)
    )
    courses: dict[int | None, list[audit.Change]] = {}
    for each in audit.changes(tx, *of_a_match, *within, is_old):
        courses.setdefault(each.subject_id, []).append(each)
    for match_id, own in courses.items():
        was, now, day = own[-1].before or {}, own[0].after or {}, own[0].at.astimezone(OSLO).date()
        if not was_counted(was, previous.as_of):
            continue
        if not counts(SimpleNamespace(**now)):
            yield Correction(day, phrase("No longer counts: {match}.", match=_result(tx, was)), match_id)
        elif (old := _result(tx, was)) != (new := _result(tx, now)):
            yield Correction(day, phrase("{new}. We had: {old}.", new=new, old=old), match_id)


def _lasting(changes: list[audit.Change]) -> list[audit.Change]:
    """Without those about a thing that has ended as it began, such as a list that was adopted and then undone."""

    def text(state: audit.State | None) -> str:
        return json.dumps({name: x for name, x in (state or {}).items() if x is not None}, sort_keys=True)

    def is_taken_back(own: list[audit.Change]) -> bool:
        is_undone = {Action.IMPORT, Action.UNDO} <= {each.action for each in own}
        return is_undone or sorted(text(each.before) for each in own) == sorted(text(each.after) for each in own)

    courses = defaultdict(list)
    for each in changes:
        courses[each.subject, each.subject_id].append(each)
    gone = {key for key, own in courses.items() if own[1:] and is_taken_back(own)}
    return [each for each in changes if (each.subject, each.subject_id) not in gone]


def _others(tx: Reading, previous: Edition, *within: Any) -> Iterator[Correction]:
    """The other changes that have rated again what the edition before had."""
    published = (
        select(func.min(tables.audit.c.id))
        .where(audit.is_about("edition", previous.id))
        .correlate(None)
        .scalar_subquery()
    )
    for each in _lasting(audit.changes(tx, tables.audit.c.id > published, *within, tables.audit.c.subject != "match")):
        day, after = each.at.astimezone(OSLO).date(), each.after or {}
        if each.subject == "regulation":
            yield Correction(day, phrase("The regulations were changed."))
        elif set_to := after.get("checkpoint"):
            name, since = players.get_row(tx, each.subject_id or 0).name, date.fromisoformat(set_to["date"])
            text = phrase(
                "The rating of {name} was set to {rating} on {day}.",
                name=name,
                rating=printed(set_to["rating"]),
                day=since,
            )
            yield Correction(day, text)
        elif each.subject == "player" and each.action not in (Action.ADD, Action.MERGE):
            name = players.get_row(tx, each.subject_id or 0).name
            yield Correction(day, phrase("A checkpoint or the start rating of {name} was changed.", name=name))
        elif "duplicate_id" in after and each.subject == "player":
            name = players.get_row(tx, each.subject_id or 0).name
            yield Correction(day, phrase("{name} stood with two records, which are now one.", name=name))
        elif after.get("checkpoints"):
            yield Correction(day, phrase("The ratings of a printed list were adopted."))
        elif (
            each.action == Action.UNDO
            and tx.db.scalars(select(tables.imports.c.at).where(tables.imports.c.id == each.subject_id)).one()
            < previous.published_at
        ):
            yield Correction(day, phrase("An earlier import was undone."))


def corrections_since(tx: Reading, previous: Edition, edition: Edition) -> list[Correction]:
    """Oldest first. For a proof, up to now."""
    published = tx.db.scalar(select(func.min(tables.audit.c.id)).where(audit.is_about("edition", edition.id))) or MAX_ID
    found = [
        *_of_matches(tx, previous, tables.audit.c.id < published),
        *_others(tx, previous, tables.audit.c.id < published, tables.audit.c.rerated_from <= edition.as_of),
    ]
    return sorted(dict.fromkeys(reversed(found)), key=lambda each: each.made_on)


def corrections_table(edition: Edition, found: list[Correction], words: Language) -> Table:
    notes = (
        [phrase("A correction also moves those who have played the two since.")]
        if found
        else [phrase("Nothing was corrected.")]
    )
    return Table(
        title=phrase("Corrections"),
        subtitle=phrase("Since {title}", title=edition.previous_title),
        file_name=phrase("corrections"),
        columns=(Column("made_on", phrase("Date"), "date"), Column("text", phrase("Correction"), "text")),
        rows=[SimpleNamespace(made_on=each.made_on, text=words.say(each.text)) for each in found[:MOST]],
        notes=[*([phrase("… and {count} more.", count=len(found) - MOST)] if found[MOST:] else []), *notes],
    )
