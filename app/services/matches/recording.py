"""Record matches, one or many. They get one replay, and are stored together or not at all."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Literal

from pydantic import ConfigDict, Field, SkipValidation
from sqlalchemy import bindparam, exists, func, select

from app.db import bulk
from app.db import tables as t
from app.db.rows import MatchRow
from app.faults import Choice, Fault, InvalidError, fault, phrase, question, warning
from app.services import events, ledger, players, tournaments
from app.services.core import audit, retries
from app.services.core.actions import Action
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Input, parse
from app.services.ledger import counts, place_of
from app.services.matches import agreement, correcting, doubles, external_ids, views
from app.services.matches.checking import (
    Checker,
    MatchReport,
    blank_match,
    check,
)
from app.services.matches.correcting import SavedMatch, as_saved, rated_sides, state_of
from app.services.matches.long_ago import asking_if_long_ago
from app.services.matches.wording import ResultLine, in_words

MOST_IN_A_BATCH = 1000
Against = Literal["all", "others", "none"]
"""Whose stored matches a new one is compared with. A program's new key says that it is none of its own."""
OnEdit = Literal["correct", "keep"]

m, _other = t.matches.c, t.matches.alias("other").c
_HAS_NEIGHBOURS = exists().where(doubles.is_around(_other, m.winner_id, m.loser_id), _other.id < bindparam("first"))
_IS_BEHIND = exists().where(t.checkpoints.c.holds_from > m.played_on)
_IS_GIVEN = m.id.in_(bindparam("ids", expanding=True))  # PostgreSQL would plan a range anew for each post.
_JUST_STORED = views.MATCHES.add_columns(_IS_BEHIND, _HAS_NEIGHBOURS).where(_IS_GIVEN).order_by(m.id)
_CORRECT = Choice(phrase("Correct the stored match"), "on_edit", "correct", is_for_all=True)
_KEEP = Choice(phrase("Keep the stored match"), "on_edit", "keep", is_for_all=True)


class MatchBatch(Input):
    """Equal matches within it are rematches."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"matches": [{"played_on": "2025-03-01", "winner": 1, "loser": 2, "length": 5}]}]
        }
    )

    matches: list[SkipValidation[MatchReport]] = Field(json_schema_extra={"minItems": 1, "maxItems": MOST_IN_A_BATCH})


class _ReadBatch(Input):
    matches: list[MatchReport]


@dataclass(frozen=True, slots=True)
class SavedBatch:
    items: list[SavedMatch]
    """In the order sent."""
    rerated: int


@dataclass(slots=True)
class _Entry:
    """A checked report. `stored` is the match that has its external id."""

    row: int | None
    match: MatchRow
    warnings: list[Fault]
    stored: views.NamedMatch | None


def record(
    tx: Writing,
    report: MatchReport,
    *,
    key: str | None = None,
    noted: Sequence[Fault] = (),
    reporter: Actor | None = None,
    against: Against = "all",
    on_edit: OnEdit | None = None,
) -> SavedMatch:
    """Store and rate a match. The same user's second try with the same `key` gets the first answer.

    `noted` are warnings that the caller has found already. `reporter` is the player whose report the caller has
    checked the actor's right to confirm.
    """
    if reporter is None:
        (reporter := tx.actor).authorise(Permission.RECORD_MATCHES)
    if key and (earlier := recorded_with(tx, tx.actor, key, report)):
        return earlier
    entries, faults = _checked(tx, {None: report}, reporter)
    if faults:
        raise InvalidError(*faults)
    entries[0].warnings += noted
    (saved,) = _stored(tx, entries, reporter, against, on_edit)
    if key:
        retries.keep(tx, "match", key, {"match_id": saved.id, "rerated": saved.rerated}, saved.warnings, request=report)
    return saved


def recorded_with(tx: Reading, actor: Actor, key: str, report: MatchReport | None = None) -> SavedMatch | None:
    """The answer that `actor` got for `key`, if any. Raises if that was for another report than this one."""
    first = retries.first_answer(tx, actor, "match", key, report)
    return as_saved(tx, first.facts["match_id"], first.warnings, first.facts["rerated"]) if first else None


def record_batch(
    tx: Writing, batch: MatchBatch, *, key: str | None = None, against: Against = "all", on_edit: OnEdit | None = None
) -> SavedBatch:
    """A refusal has the faults and the questions of all rows."""
    tx.actor.authorise(Permission.RECORD_MATCHES)
    reports, faults = _read(batch)
    request = _ReadBatch.model_construct(matches=list(reports.values()))
    if key and not faults and (first := retries.first_answer(tx, tx.actor, "batch", key, request)):
        stored, rerated = views.stored_among(tx, first.facts["ids"]), first.facts["rerated"]
        own = (
            (key, [x.at(row=None) for x in first.warnings if x.row == n]) for n, key in enumerate(first.facts["ids"], 1)
        )
        return SavedBatch(
            [SavedMatch(**vars(views.view(tx, stored[x])), warnings=found, rerated=rerated) for x, found in own],
            rerated,
        )
    entries, more = _checked(tx, reports, tx.actor)
    saved = _stored(tx, entries, tx.actor, against, on_edit) if entries else []
    if faults := sorted([*faults, *more], key=lambda each: each.row or 0):
        raise InvalidError(*faults)
    if key:
        warnings = [x.at(row=n) for n, each in enumerate(saved, start=1) for x in each.warnings]
        retries.keep(tx, "batch", key, {"ids": [x.id for x in saved], "rerated": saved[0].rerated}, warnings, request)
    return SavedBatch(saved, saved[0].rerated)


def _read(batch: MatchBatch) -> tuple[dict[int | None, MatchReport], list[Fault]]:
    if not 1 <= len(batch.matches) <= MOST_IN_A_BATCH:
        wrong = fault(
            "batch_size",
            "A batch takes from 1 to {most} matches, and this has {count}.",
            most=MOST_IN_A_BATCH,
            count=len(batch.matches),
        )
        raise InvalidError(wrong.at(field="matches"))
    reports, faults = dict[int | None, MatchReport](), list[Fault]()
    for row, sent in enumerate(batch.matches, start=1):
        try:
            reports[row] = parse(MatchReport, sent)
        except InvalidError as error:
            faults += (each.at(row=row) for each in error.faults)
    return reports, faults


def _checked(tx: Reading, reports: dict[int | None, MatchReport], reporter: Actor) -> tuple[list[_Entry], list[Fault]]:
    known, blank = Checker(tx, list(reports.values())), blank_match(reporter)
    ids = external_ids.by_external_id(tx, reporter.club_id, {x.external_id for x in reports.values() if x.external_id})
    earlier, first_rows, entries, faults = (
        views.stored_among(tx, ids.values()),
        dict[str, int | None](),
        [],
        list[Fault](),
    )
    for row, report in reports.items():
        if (name := report.external_id) and (first := first_rows.setdefault(name, row)) != row:
            faults.append(external_ids.repeated_external_id(name, first or 0).at(row=row))
        stored = earlier[ids[name]] if name and name in ids else None
        try:
            entry = _Entry(row, *check(known, report, MatchRow.of(stored) if stored else blank), stored)
            entries += [entry] if not name or first_rows[name] == row else []
        except InvalidError as error:
            faults += (each.at(row=row) for each in error.faults)
    return entries, faults


def _stored(
    tx: Writing, entries: list[_Entry], reporter: Actor, against: Against, on_edit: OnEdit | None
) -> list[SavedMatch]:
    new = [each for each in entries if not each.stored]
    edited = [each for each in entries if each.stored and _is_to_correct(tx, each, each.stored, on_edit)]
    for each, match_id in zip(new, _inserted(tx, [each.match for each in new]), strict=True):
        each.match.id = match_id
    rerated = _rated(tx, new, edited, reporter)
    tx.outdate_places(each.match.event_id for each in new)
    shown = _compared(tx, new, against) | views.stored_among(tx, [x.match.id for x in entries if x.stored])
    findings = tournaments.warnings_about(tx, [each.match for each in (*new, *edited)])
    return [
        SavedMatch(
            **vars(views.view(tx, shown[x.match.id])), warnings=x.warnings + findings[x.match.id], rerated=rerated
        )
        for x in entries
    ]


def _inserted(tx: Writing, new: list[MatchRow]) -> Sequence[int]:
    """Returns their ids."""
    if len(new) < 2:
        return [tx.add(each) for each in new]
    last, columns = tx.db.scalar(select(func.max(m.id))) or 0, [name for name in MatchRow.given() if name != "sheet"]
    rows = [(*attrgetter(*columns)(each), bulk.as_json(each.sheet)) for each in new]
    bulk.insert(tx.db, t.matches, [*columns, "sheet"], rows)
    return tx.db.scalars(select(m.id).where(m.id > last).order_by(m.id)).all()


def _is_to_correct(tx: Writing, entry: _Entry, old: views.NamedMatch, on_edit: OnEdit | None) -> bool:
    """For a match that is sent again. One that has been voided stays so."""
    if old.voided:
        entry.warnings.append(warning("voided", "This is match {match_id}, which has been voided.", match_id=old.id))
    if state_of(old) == state_of(new := entry.match):
        return False
    names = players.names_of(tx, (new.winner_id, new.loser_id))
    sent = ResultLine.of(
        replace(new, voided=False),
        names[new.winner_id],
        names[new.loser_id],
        events.get(tx, new.event_id).name if new.event_id else None,
    )
    asked = question(
        "edited_row",
        "The row says: {new}. Match {match_id} says: {old}.",
        new=sent.in_words(),
        match_id=old.id,
        old=in_words(old),
    )
    tx.ask(asked.at(row=entry.row).offering(_CORRECT, _KEEP, is_answered=bool(on_edit)))
    if on_edit == "correct":
        agreement.settle_file(tx, correcting.own_match(tx, tx.actor, old.id), new, remove=False)
        entry.warnings += correcting.ask_about_checkpoints(tx, old, new)
    return on_edit == "correct"


def _rated(tx: Writing, new: list[_Entry], edited: list[_Entry], reporter: Actor) -> int:
    """Returns how many other matches were rated again."""
    counting, rerated = [each for each in new if counts(each.match)], 0
    own: dict[int, int | None] = {player: x.match.id for x in counting for _, player, _ in rated_sides(x.match)}
    redated = [x for x in edited if x.stored and counts(x.match) and x.match.played_on != x.stored.played_on]
    first = min([*counting, *redated], key=lambda each: place_of(each.match), default=None)
    with ledger.accounting(
        tx, "match" if new else "correction", match_id=next((x.match.id for x in (first, *edited) if x), None), own=own
    ):
        starts, touched = [place_of(first.match)] if first else [], set[int]()
        for each in edited:
            old = MatchRow.of(each.stored)
            starts += filter(None, [correcting.store_change(tx, old, each.match, Action.CORRECT, None)])
            touched |= {old.winner_id, old.loser_id}
        if starts:
            with asking_if_long_ago(tx, first.match.played_on, first.row) if first else nullcontext():
                rerated = ledger.replay_from(tx, min(starts), touched=touched)
        audit.note_new(
            replace(tx, actor=reporter), Action.RECORD, "match", {x.match.id: state_of(x.match) for x in new}
        )
    return max(rerated - len(counting) - sum(counts(each.match) for each in edited), 0)


def _compared(tx: Writing, new: list[_Entry], against: Against) -> dict[int, views.NamedMatch]:
    """Ask about the new matches that are like earlier ones, or lie behind a checkpoint. Returns them as stored."""
    if not new:
        return {}
    first, days = new[0].match.id, [each.match.played_on for each in new]
    given = doubles.days_around(min(days), max(days)) | {"first": first, "ids": [each.match.id for each in new]}
    rows = tx.db.execute(_JUST_STORED, given).all()
    if behind := [each for each, row in zip(new, rows, strict=True) if row[-2]]:
        sides = [(day, player, x.row) for x in behind for day, player, _ in rated_sides(x.match)]
        tx.ask(*players.behind_checkpoints(tx, sides))
    named = set[int]()  # A stored match can be only one of the rows.
    for entry in (each for each, row in zip(new, rows, strict=True) if row[-1] and against != "none"):
        alike = (x for x in doubles.like_a_typed_match(tx, entry.match) if x.id < first and x.id not in named)
        if same := next((x for x in alike if _may_be(entry.match, x, against)), None):
            named.add(same.id)
            tx.ask(doubles.already_stored(same).at(row=entry.row).offering(doubles.REMATCH))
    return {each.match.id: views.RatedMatch.of(row) for each, row in zip(new, rows, strict=True)}


def _may_be(new: MatchRow, stored: views.NamedMatch, against: Against) -> bool:
    """Two external ids from one club are two matches. One who gives ids may send old matches under a new key."""
    if new.external_id:
        return not stored.external_id or new.reporter_club_id != stored.reporter_club_id
    return against == "all" or stored.reporter_id != new.reporter_id or stored.has_transcript or bool(stored.import_id)
