"""Work out the plan for a posted match or a batch. A match with a known external id is a sender's new version."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field, SkipValidation

from app.db import tables
from app.db.rows import MatchRow
from app.faults import BadValueError, Choice, Fault, InvalidError, NeedsAnswerError, excerpt, fault, phrase, warning
from app.formats.sheets.cells import WrittenPlayer
from app.names import name_key
from app.services import players
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.core.fields import Id, Input, parse
from app.services.matches import access, edits, sent_versions, views
from app.services.matches.applying import SavedMatch, apply_plan, saved_matches
from app.services.matches.checking import Checker, MatchReport, blank_match, check_report, repeated_external_id
from app.services.matches.edits import EditAnswer
from app.services.matches.plans import Change, Plan
from app.services.matches.sent_versions import SentVersion, Spellings, Wording
from app.services.matches.views import NamedMatch, ResultLine
from app.services.players import MemberNumber, Reference, Roster, SheetOptions


def _row_and_id(text: str) -> str:
    """Return the text, or refuse it unless it is written as ROW=ID."""
    if not re.fullmatch(r"\d{1,9}=\d{1,9}", text, re.ASCII):
        raise BadValueError(fault("invalid_mapping", "Write “{value}” as ROW=ID.", value=excerpt(text)))
    return text


class SenderAnswers(Input):
    """For a match that a sheet or a program sends again."""

    on_conflict: EditAnswer | None = Field(
        default=None, description="For a change to what someone else has corrected: keep theirs, or correct it."
    )
    transcript: Literal["remove"] | None = Field(default=None, description="For one that a changed row contradicts.")


class RowAnswers(Input):
    """For single rows of a batch or a sheet that may be stored already."""

    rematch_row: list[Id] = Field(default=[], description="A row that is another match. May be repeated.")
    same_as: list[Annotated[str, AfterValidator(_row_and_id)]] = Field(
        default=[], description="ROW=ID says that a row is this stored match. May be repeated."
    )

    @cached_property
    def rematches(self) -> frozenset[int]:
        """The rows that have been said to be other matches."""
        return frozenset(self.rematch_row)

    @cached_property
    def stored_as(self) -> dict[int, int]:
        """The match that each row has been said to be."""
        return {int(row): int(match_id) for row, match_id in (each.split("=") for each in self.same_as)}


class RecordingOptions(SenderAnswers):
    """The answers that a post and a batch share."""

    on_edit: EditAnswer | None = Field(default=None, description="For an `external_id` that was sent with other facts.")
    create_players: bool = Field(default=False, description="Add the names that nobody has as new players.")
    members_of: players.MembersOf = players.NO_CLUB
    player: list[str] = Field(default=[], description="NAME=ID or NAME=new settles a name. May be repeated.")

    @property
    def about_names(self) -> dict[str, object]:
        """The answers about names, which a sheet takes too."""
        return self.model_dump(include=set(SheetOptions.model_fields))


class PostOptions(RecordingOptions):
    """The answers that a post takes."""

    same_as: Id | None = Field(default=None, description="From a question: the stored match that this one is.")


class BatchOptions(RecordingOptions, RowAnswers):
    pass


MOST_IN_A_BATCH = 1000
_SIDES = ("winner", "loser")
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


@dataclass(frozen=True, slots=True)
class SavedBatch:
    items: list[SavedMatch]
    """In the order sent."""
    rerated: int


@dataclass(slots=True)
class _Posted:
    """One match of a request, on its way to a `Change`."""

    row: int | None
    report: MatchReport
    wording: Wording | None = None
    """Only a match with an external id has this, and the fields below."""
    stored: NamedMatch | None = None
    last: MatchRow | None = None
    """What the sender has last said of the stored match."""
    is_first_version: bool = False
    """The sender has sent none, so `last` is the match as it was first entered."""
    is_as_last_sent: bool = False
    warnings: list[Fault] = field(default_factory=list)


def record(
    tx: Writing,
    report: MatchReport,
    options: PostOptions | None = None,
    *,
    has_new_key: bool = False,
    is_typed_on_a_page: bool = False,
    noted: Sequence[Fault] = (),
    told_apart: Collection[int] = (),
) -> SavedMatch:
    """Store and rate a match.

    `noted` are warnings that the caller has found already, and `told_apart` stored matches that it is known not to be.
    """
    tx.actor.authorise(Permission.RECORD_MATCHES)
    options = options or PostOptions()
    changes, faults = _changes_for(tx, [_Posted(None, report, warnings=list(noted))], options)
    _raise_if_any(faults)
    changes[0].same_as = options.same_as
    if not is_typed_on_a_page:  # A page goes on showing a question that has been answered.
        _spare_the_search_for_rematches(tx, changes)
    plan = replace(
        _plan_of(changes, options),
        has_new_key=has_new_key,
        is_typed_on_a_page=is_typed_on_a_page,
        told_apart=told_apart,
    )
    return saved_matches(tx, changes, apply_plan(tx, plan))[0]


def record_batch(tx: Writing, batch: MatchBatch, options: BatchOptions, *, has_new_key: bool = False) -> SavedBatch:
    """Store and rate all the matches, or none. A refusal has the faults and the questions of all rows."""
    tx.actor.authorise(Permission.RECORD_MATCHES)
    posted, unreadable = _read_batch(batch)
    changes, faults = _changes_for(tx, posted, options)
    for change in changes:
        change.same_as = options.stored_as.get(change.row or 0)
        change.is_rematch = change.row in options.rematches
    _spare_the_search_for_rematches(tx, changes)
    rerated = apply_plan(tx, replace(_plan_of(changes, options), has_new_key=has_new_key))
    _raise_if_any(sorted([*unreadable, *faults], key=lambda each: each.row or 0))
    return SavedBatch(saved_matches(tx, changes, rerated), rerated)


def _spare_the_search_for_rematches(tx: Writing, changes: list[Change]) -> None:
    """Look for no lookalikes where the request has said that its matches are others."""
    for change in changes:
        if "already_stored" in tx.accepted and change.same_as is None:
            change.not_asked = ["already_stored"]


def _raise_if_any(faults: list[Fault]) -> None:
    """Raise if there are faults: as questions if all are about anonymised names, and otherwise as errors."""
    if faults and all(each.code == "anonymised" for each in faults):
        raise NeedsAnswerError(faults)
    if faults:
        raise InvalidError(*faults)


def _plan_of(changes: list[Change], options: RecordingOptions) -> Plan:
    """Return the plan for some changes. It counts as a correction unless it adds a match."""
    adds_a_match = any(each.old is None for each in changes)
    return Plan(changes, "match" if adds_a_match else "correction", removes_contradicted_files=bool(options.transcript))


def _read_batch(batch: MatchBatch) -> tuple[list[_Posted], list[Fault]]:
    """Return the rows that can be read, and the faults of the others."""
    if not 1 <= len(batch.matches) <= MOST_IN_A_BATCH:
        wrong = fault(
            "batch_size",
            "A batch takes from 1 to {most} matches, and this has {count}.",
            most=MOST_IN_A_BATCH,
            count=len(batch.matches),
        )
        raise InvalidError(wrong.at(field="matches"))
    posted = []
    faults: list[Fault] = []
    first_rows: dict[str, int] = {}
    for row, sent in enumerate(batch.matches, start=1):
        try:
            report = parse(MatchReport, sent)
        except InvalidError as error:
            faults += (each.at(row=row) for each in error.faults)
            continue
        if report.external_id and first_rows.setdefault(report.external_id, row) != row:
            faults.append(repeated_external_id(report.external_id, first_rows[report.external_id]).at(row=row))
        else:
            posted.append(_Posted(row, report))
    return posted, faults


def _changes_for(tx: Writing, posted: list[_Posted], options: RecordingOptions) -> tuple[list[Change], list[Fault]]:
    """Return the change that each sound match makes, and the faults of the others."""
    _find_last_versions(tx, [each for each in posted if each.report.external_id])
    to_check = [each for each in posted if not each.is_as_last_sent]
    unresolved = {}
    if options.create_players or options.player:
        unresolved = _resolve_names(tx, to_check, options)
    checker = Checker(tx, [each.report for each in to_check])
    blank = blank_match(tx.actor)
    changes = []
    faults: list[Fault] = []
    for each in posted:
        if each.stored and each.stored.voided:
            each.warnings.append(
                warning("voided", "This is match {match_id}, which has been voided.", match_id=each.stored.id)
            )
        if each.stored and each.is_as_last_sent:
            changes.append(Change(each.stored, each.stored, each.row, warnings=each.warnings))
            continue
        try:
            match, warnings = check_report(checker, each.report, blank)
        except InvalidError as error:
            faults += (_with_its_cause(found, each, unresolved).at(row=each.row) for found in error.faults)
            continue
        sent = SentVersion(match, each.wording) if each.wording else None
        change = Change(None, match, each.row, sent=sent, warnings=[*warnings, *each.warnings])
        if each.stored and each.last:
            change.old = MatchRow.of(each.stored)
            change.new = _as_corrected(tx, change, each, each.stored, each.last, checker, options)
        changes.append(change)
    return changes, faults


def _as_written(reference: Reference) -> WrittenPlayer:
    """Return a posted id, name or member number as a sheet would have it."""
    if isinstance(reference, MemberNumber):
        return WrittenPlayer(None, number=reference.member_number)
    if isinstance(reference, int):
        return WrittenPlayer(None, id=reference)
    return WrittenPlayer(reference)


def _find_last_versions(tx: Writing, posted: list[_Posted]) -> None:
    """Give each match with an external id its stored match and last version, and the players that its names meant."""
    if not posted:
        return
    club_id = tx.actor.club_id
    match_ids = sent_versions.by_external_id(tx, club_id, [each.report.external_id or "" for each in posted])
    stored = views.stored_among(tx, match_ids.values())
    versions = sent_versions.last_versions(tx, club_id, stored)
    never_sent = [match_id for name, match_id in match_ids.items() if (match_id, name) not in versions]
    past = sent_versions.past_of(tx, tables.matches.c.id.in_(never_sent))
    spellings = Spellings(tx)
    for each in posted:
        report = each.report
        winner, loser = _as_written(report.winner), _as_written(report.loser)
        rest = report.model_dump(mode="json", exclude=set(_SIDES), exclude_defaults=True)
        rest_digest = sent_versions.digest_of(json.dumps(rest, sort_keys=True))
        each.wording = Wording(spellings.digest_of(winner), spellings.digest_of(loser), rest_digest)
        match_id = match_ids.get(report.external_id or "")
        if match_id is None:
            continue
        each.stored = stored[match_id]
        last = versions.get((match_id, report.external_id))
        if last is None:
            each.last, each.is_first_version = past.snapshots.get(match_id, [each.stored])[0], True
            continue
        each.last = last.match
        each.is_as_last_sent = spellings.is_unchanged(winner, loser, rest_digest, last.wording)
        meant = {"winner": spellings.player_meant(winner, last), "loser": spellings.player_meant(loser, last)}
        each.report = report.model_copy(update={side: player_id for side, player_id in meant.items() if player_id})


def _resolve_names(tx: Writing, posted: list[_Posted], options: RecordingOptions) -> dict[str, Fault]:
    """Replace each name that is answered or new with an id, adding new players if that is allowed.

    Return why each of the other unknown names means nobody.
    """
    about_names = parse(players.SheetOptions, options.about_names)
    first_rows: dict[str, int] = {}
    for each in posted:
        for reference in (each.report.winner, each.report.loser):
            if isinstance(reference, str):
                first_rows.setdefault(reference, each.row or 0)
    roster, answered = Roster.for_references(tx, list(first_rows)), about_names.choices
    open_names = {name: row for name, row in first_rows.items() if name_key(name) in answered or not roster.named(name)}
    if not open_names:
        return {}
    met = [(str(each.report.winner), str(each.report.loser)) for each in posted]
    newcomers = players.add_unknown_names(tx, open_names, met, about_names)
    posted[0].warnings += newcomers.warnings
    for each in posted:
        sides = {"winner": each.report.winner, "loser": each.report.loser}
        names = {side: reference for side, reference in sides.items() if isinstance(reference, str)}
        ids = {side: newcomers.ids[name] for side, name in names.items() if name in newcomers.ids}
        each.report = each.report.model_copy(update=ids)
    return newcomers.faults


def _with_its_cause(found: Fault, posted: _Posted, unresolved: dict[str, Fault]) -> Fault:
    """Return why a name could not be added, if that is known, and otherwise the fault as it is."""
    reference = getattr(posted.report, found.field) if found.field in _SIDES else None
    if isinstance(reference, str) and reference in unresolved:
        return unresolved[reference].at(field=found.field)
    return found


def _as_corrected(
    tx: Writing,
    change: Change,
    posted: _Posted,
    stored: NamedMatch,
    last: MatchRow,
    checker: Checker,
    options: RecordingOptions,
) -> MatchRow:
    """Ask about what a sender has changed in a stored match, and return the match as the answers leave it."""
    new = replace(change.new, voided=last.voided)  # A post cannot void a match, nor restore one.
    if posted.is_first_version:  # What the sender has never said, it cannot have taken back.
        new = edits.filled_in(new, last)
    edit = edits.compare(last, new, MatchRow.of(stored))
    if not edit:
        return edit.stored
    may_change = access.is_own(tx, tx.actor, stored)
    event = checker.events.get(change.new.event_id or 0)
    winner, loser = (checker.roster.by_id[each].name for each in (new.winner_id, new.loser_id))
    lines = ResultLine.of_match(stored), ResultLine.of(change.new, winner, loser, event.name if event else None)
    keeps_all = options.on_edit == "keep" or "edited_row" in tx.accepted
    if edit.uncontested or not may_change:
        asked = edits.edited_row(stored.id, *lines, may_change=may_change).at(row=change.row)
        choices = (_CORRECT, _KEEP) if may_change else (_KEEP,)
        tx.ask(asked.offering(*choices, is_answered=bool(options.on_edit)))
        if not may_change:
            change.warnings.append(replace(asked, severity="warning", row=None))
            return edit.stored
    if edit.contested:
        is_answered = bool(options.on_conflict) or keeps_all
        tx.ask(edits.edited_twice(stored.id, *lines, is_answered=is_answered).at(row=change.row))
    return edit.applied(uncontested=options.on_edit == "correct", contested=options.on_conflict == "correct")
