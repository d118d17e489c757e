"""An edition's corrections: what has changed in all that the edition before was based on, in words for the magazine.

They name no user, and give no reason. They are worked out for the proof, and are stored with the edition.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, timedelta
from types import SimpleNamespace

from sqlalchemy import ColumnElement, func, select

from app.db import tables
from app.faults import Phrase, phrase
from app.formats.tables.table import Column, Table
from app.language import Language, language
from app.rating.formula import round_as_printed
from app.rating.regulation import TITLES
from app.services import matches
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading
from app.services.core.fields import MAX_ID
from app.services.ledger import counts
from app.services.lists import editions
from app.services.lists.between_editions import (
    is_entered_after,
    late_matches,
    logged_after,
    publishing_entry_id,
    undone_matches,
    was_counted,
)
from app.services.lists.editions import Correction, Edition
from app.services.lists.past_results import PastResult, name_players
from app.settings import OSLO

_MOST_CORRECTIONS = 30
"""How many corrections a table prints."""
_MOST_SINGLE_RESULTS = 10
"""More late results than these, or more undone ones, are only counted."""


def _correction(made_on: date, text: Phrase, match_id: int | None = None) -> Correction:
    """Return a correction with its sentence in both languages."""
    return Correction(made_on, language("en").say(text), language("nb").say(text), match_id)


def corrections_of(tx: Reading, edition: Edition) -> list[Correction]:
    """Return an edition's corrections as they were published. One that was published without has them worked out."""
    if edition.corrections is not None or edition.previous_id is None:
        return edition.corrections or []
    return corrections_since(tx, editions.get(tx, edition.previous_id), edition)


def corrections_since(tx: Reading, previous: Edition, edition: Edition) -> list[Correction]:
    """Return what was corrected between the publishing of two editions, oldest first. For a proof, up to now."""
    publishing_entry = select(func.min(tables.audit.c.id)).where(audit.is_about("edition", edition.id))
    is_before_publishing = tables.audit.c.id < (tx.db.scalar(publishing_entry) or MAX_ID)
    reaches_edition = tables.audit.c.rerated_from <= edition.as_of
    newest_first = [
        *_match_corrections(tx, previous, is_before_publishing),
        *_other_corrections(tx, previous, is_before_publishing, reaches_edition),
    ]
    found = [*reversed(newest_first), *_changed_regulations(tx, previous, is_before_publishing)]
    if not edition.id:  # These go by the archive as it is now, which does not tell how it was at an old edition.
        found += [
            *_new_regulations(tx, previous, edition),
            *_late_results(tx, previous),
            *_undone_results(tx, previous),
        ]
    return sorted(dict.fromkeys(found), key=lambda correction: correction.made_on)


def corrections_table(edition: Edition, corrections: list[Correction], words: Language) -> Table:
    """Return the first corrections as a table for export, with a note of how many more there are."""
    notes = []
    if len(corrections) > _MOST_CORRECTIONS:
        notes.append(phrase("… and {count} more.", count=len(corrections) - _MOST_CORRECTIONS))
    if corrections:
        notes.append(phrase("A correction also moves those who have played the two since."))
    else:
        notes.append(phrase("Nothing was corrected."))
    shown = corrections[:_MOST_CORRECTIONS]
    return Table(
        title=phrase("Corrections"),
        subtitle=phrase("Since {title}", title=edition.previous_title),
        file_name=phrase("corrections"),
        columns=(Column("made_on", phrase("Date"), "date"), Column("text", phrase("Correction"), "text")),
        rows=[SimpleNamespace(made_on=each.made_on, text=each.text_in(words.code)) for each in shown],
        notes=notes,
    )


def _match_corrections(tx: Reading, previous: Edition, *conditions: ColumnElement[bool]) -> Iterator[Correction]:
    """Yield a correction for each match that the previous edition had, and that is now rated otherwise or not at all.

    A match that it lacked gets one too, if a correction has made it count by that edition's day.
    `conditions` limit the audit entries that are read.
    """
    is_later_change = logged_after(previous.id, "match", Action.CORRECT, Action.VOID, Action.RESTORE)
    is_of_old_match = tables.audit.c.subject_id.in_(
        select(tables.matches.c.id)
        .where(tables.matches.c.id == tables.audit.c.subject_id, ~is_entered_after(previous.id))
        .correlate(tables.audit)
    )
    changes_by_match = defaultdict(list)
    for change in audit.changes(tx, *is_later_change, *conditions, is_of_old_match):
        changes_by_match[change.subject_id].append(change)
    for match_id, changes in changes_by_match.items():
        newest, oldest = changes[0], changes[-1]
        was = oldest.before or {}
        now = newest.after or {}
        made_on = newest.at.astimezone(OSLO).date()
        if not was_counted(was, previous.as_of):
            if was_counted(now, previous.as_of):
                text = phrase("The edition before lacked this: {match}.", match=_describe_result(tx, now))
                yield _correction(made_on, text, match_id)
            continue
        old_result = _describe_result(tx, was)
        if not counts(SimpleNamespace(**now)):
            yield _correction(made_on, phrase("No longer counts: {match}.", match=old_result), match_id)
            continue
        new_result = _describe_result(tx, now)
        if old_result != new_result:
            yield _correction(made_on, phrase("{new}. We had: {old}.", new=new_result, old=old_result), match_id)


def _describe_result(tx: Reading, snapshot: audit.State) -> Phrase:
    """Return who beat whom, to what length and on which day, with the players' present names."""
    named = name_players(tx, [snapshot["winner"], snapshot["loser"]])
    return PastResult.of(snapshot, named).in_words()


def _late_results(tx: Reading, previous: Edition) -> Iterator[Correction]:
    """Yield a correction for each result that came too late for the previous edition, or one for all if they are many.

    Each has the day of its match.
    """
    match_ids = late_matches(tx, previous)
    if len(match_ids) > _MOST_SINGLE_RESULTS:
        text = phrase(
            "{count} results from up to {day} came too late for the edition before.",
            count=len(match_ids),
            day=previous.as_of,
        )
        yield _correction(previous.as_of, text)
        return
    stored = matches.stored_among(tx, match_ids)
    for match_id in match_ids:
        result = _describe_result(tx, matches.as_reported(stored[match_id]))
        yield _correction(stored[match_id].played_on, phrase("Entered late: {match}.", match=result), match_id)


def _undone_results(tx: Reading, previous: Edition) -> list[Correction]:
    """Return a correction for each of the previous edition's results whose import is undone, or one for all if many.

    Each has the day of its match. A result that is entered again as it was has none.
    """
    replacements = undone_matches(tx, previous)
    stored = matches.stored_among(tx, [*replacements, *filter(None, replacements.values())])
    named = name_players(tx, {player for match in stored.values() for player in (match.winner_id, match.loser_id)})
    results = {key: PastResult.of(matches.as_reported(match), named).in_words() for key, match in stored.items()}
    texts = {}
    for old_id, new_id in replacements.items():
        if new_id is None:
            texts[old_id] = phrase("No longer counts: {match}.", match=results[old_id])
        elif results[new_id] != results[old_id]:
            texts[new_id] = phrase("{new}. We had: {old}.", new=results[new_id], old=results[old_id])
    if len(texts) > _MOST_SINGLE_RESULTS:
        text = phrase("{count} results from up to {day} are changed or gone.", count=len(texts), day=previous.as_of)
        return [_correction(previous.as_of, text)]
    return [_correction(stored[match_id].played_on, text, match_id) for match_id, text in texts.items()]


def _new_regulations(tx: Reading, previous: Edition, edition: Edition) -> Iterator[Correction]:
    """Yield a correction for each figure that has changed between the days of two editions. It has that day."""
    is_between = (tables.regulations.c.since > previous.as_of) & (tables.regulations.c.since <= edition.as_of)
    for since in filter(None, tx.db.scalars(select(tables.regulations.c.since).where(is_between))):
        before, after = tx.regulations.on(since - timedelta(1)), tx.regulations.on(since)
        for name in TITLES:
            if getattr(before, name) != getattr(after, name):
                yield _correction(since, _describe_figure(name, getattr(before, name), getattr(after, name), since))


def _changed_regulations(tx: Reading, previous: Edition, *conditions: ColumnElement[bool]) -> Iterator[Correction]:
    """Yield a correction for each change to a regulation that held by the previous edition's day, or now does."""
    is_later_change = logged_after(previous.id, "regulation", Action.ADD, Action.CORRECT, Action.REMOVE)
    changes_by_regulation = defaultdict(list)
    for change in audit.changes(tx, *is_later_change, *conditions):
        changes_by_regulation[change.subject_id].append(change)
    for changes in changes_by_regulation.values():
        made_on = changes[0].at.astimezone(OSLO).date()
        was, now = changes[-1].before or {}, changes[0].after or {}
        days = [date.fromisoformat(state["since"]) for state in (was, now) if state.get("since")]
        if days and min(days) > previous.as_of:
            continue
        if len(set(days)) == 2:
            yield _correction(
                made_on, phrase("The regulation of {old} now holds from {new}.", old=days[0], new=days[1])
            )
        since = days[-1] if days else None
        inherited = tx.regulations.on(since - timedelta(1) if since else date.min)
        for name in TITLES:
            old, new = (getattr(inherited, name) if state.get(name) is None else state[name] for state in (was, now))
            if old != new:
                yield _correction(made_on, _describe_figure(name, old, new, since))


def _describe_figure(name: str, old: float, new: float, since: date | None) -> Phrase:
    """Return a sentence that says how one of a regulation's figures was changed, and from when."""
    if since is None:
        return phrase("{figure} is {new} from the beginning. It was {old}.", figure=TITLES[name], old=old, new=new)
    return phrase("{figure} is {new} from {day}. It was {old}.", figure=TITLES[name], old=old, new=new, day=since)


def _other_corrections(tx: Reading, previous: Edition, *conditions: ColumnElement[bool]) -> Iterator[Correction]:
    """Yield a correction for each change after the previous edition that is not of one match, such as a merge.

    `conditions` limit the audit entries that are read. A change that was taken back again is left out.
    """
    is_later = tables.audit.c.id > publishing_entry_id(previous.id)
    changes = audit.changes(tx, is_later, *conditions, tables.audit.c.subject.not_in(["match", "regulation"]))
    for change in _without_taken_back(changes):
        if text := _describe_change(tx, change, previous):
            yield _correction(change.at.astimezone(OSLO).date(), text)


def _describe_change(tx: Reading, change: audit.Change, previous: Edition) -> Phrase | None:
    """Return a sentence about a change to checkpoints, players or imports. None if it is no correction."""
    after = change.after or {}
    if change.subject == "player" and change.subject_id:
        player = name_players(tx, [change.subject_id])[change.subject_id]
        return describe_change_to_player(change, player.name)
    if after.get("checkpoints"):
        return phrase("The ratings of a printed list were adopted.")
    if change.action == Action.UNDO:
        imported_at = tx.db.scalars(select(tables.imports.c.at).where(tables.imports.c.id == change.subject_id)).one()
        if imported_at < previous.published_at:
            return phrase("An earlier import was undone.")
    return None


def describe_change_to_player(change: audit.Change, name: str) -> Phrase | None:
    """Return a sentence about a change to a player that has moved ratings, or None if the entry tells of none."""
    before, after = change.before or {}, change.after or {}
    if checkpoint := after.get("checkpoint"):
        return phrase(
            "The rating of {name} was set to {rating} on {day}.",
            name=name,
            rating=round_as_printed(checkpoint["rating"]),
            day=date.fromisoformat(checkpoint["date"]),
        )
    if checkpoint := before.get("checkpoint"):
        day = date.fromisoformat(checkpoint["date"])
        return phrase("The checkpoint of {name} on {day} was taken back.", name=name, day=day)
    if change.action not in (Action.ADD, Action.MERGE):
        return phrase("A checkpoint or the start rating of {name} was changed.", name=name)
    if "duplicate_id" in after:
        return phrase("{name} stood with two records, which are now one.", name=name)
    return None


def _without_taken_back(changes: list[audit.Change]) -> list[audit.Change]:
    """Return the changes without those to a thing that ended as it began, such as an import that was undone."""
    changes_by_thing = defaultdict(list)
    for change in changes:
        changes_by_thing[change.subject, change.subject_id].append(change)
    taken_back = {thing for thing, its_changes in changes_by_thing.items() if _cancel_out(its_changes)}
    return [change for change in changes if (change.subject, change.subject_id) not in taken_back]


def _cancel_out(changes: list[audit.Change]) -> bool:
    """Return whether several changes to one thing leave it as it was before the first of them."""
    if len(changes) < 2:
        return False
    actions = {change.action for change in changes}
    if Action.IMPORT in actions and Action.UNDO in actions:
        return True
    states_left = sorted(_comparable(change.before) for change in changes)
    states_reached = sorted(_comparable(change.after) for change in changes)
    return states_left == states_reached


def _comparable(state: audit.State | None) -> str:
    """Return a logged state as text that is the same for equal states. A null field counts as a missing one."""
    given = {name: value for name, value in (state or {}).items() if value is not None}
    return json.dumps(given, sort_keys=True)
