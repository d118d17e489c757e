"""What was corrected between two editions, in words for the magazine. It names no user, and gives no reason."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from types import SimpleNamespace
from typing import Any

from sqlalchemy import func, select

from app.db import tables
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
from app.services.ledger import counts
from app.services.lists import counting
from app.services.lists.editions import Edition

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
    of_a_match = counting.logged_after(previous.id, "match", Action.CORRECT, Action.VOID, Action.RESTORE)
    is_old = tables.audit.c.subject_id.in_(
        select(tables.matches.c.id)
        .where(tables.matches.c.id == tables.audit.c.subject_id, ~counting.is_entered_after(previous.id))
        .correlate(tables.audit)
    )
    courses: dict[int | None, list[audit.Change]] = {}
    for each in audit.changes(tx, *of_a_match, *within, is_old):
        courses.setdefault(each.subject_id, []).append(each)
    for match_id, own in courses.items():
        was, now, day = own[-1].before or {}, own[0].after or {}, own[0].at.astimezone(OSLO).date()
        if not counting.was_counted(was, previous.as_of):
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


def between(tx: Reading, previous: Edition, edition: Edition) -> list[Correction]:
    """Oldest first. For a proof, up to now."""
    published = tx.db.scalar(select(func.min(tables.audit.c.id)).where(audit.is_about("edition", edition.id))) or MAX_ID
    found = [
        *_of_matches(tx, previous, tables.audit.c.id < published),
        *_others(tx, previous, tables.audit.c.id < published, tables.audit.c.rerated_from <= edition.as_of),
    ]
    return sorted(dict.fromkeys(reversed(found)), key=lambda each: each.made_on)


def as_table(edition: Edition, found: list[Correction], words: Language) -> Table:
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
