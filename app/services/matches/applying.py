"""The one path for every change to a match: compare, ask, write, log and replay.

A post, a batch, a correction, a transcript, a confirmed report, an import, a merge and an undo each check their own
input and rights, and hand a plan to `apply_plan`. So a question that is added here is asked on every way in.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import func, select

from app.db import bulk, tables
from app.db.rows import MatchRow, as_values
from app.formats.findings import JsonFault
from app.services import ledger, tournaments
from app.services.core import audit, retries
from app.services.core.actions import Action
from app.services.core.actors import Actor
from app.services.core.archive import ChangedMatch, MatchAction, RatingChanges, Reading, Writing
from app.services.ledger import ReplayPosition, counts, position_of, time_of
from app.services.matches import doubts, drawn, latecomers, lookalikes, notices, outsiders, sent_versions, views
from app.services.matches.checking import state_of
from app.services.matches.plans import Change, Plan
from app.services.matches.views import Match

_AT_ONCE = 2000
"""Changes. The players and days of so many still fit in one query."""


@dataclass(slots=True)
class _Replay:
    """What a plan's changes ask of the ledger."""

    start: ReplayPosition | None = None
    touched: set[int] = field(default_factory=set)
    """The players who may have lost a match, and so may not be in the tail."""
    own_count: int = 0
    """How many matches in the tail are the plan's own."""
    earliest_dated: Change | None = None
    """Of the changes that put a rated match on a new date, the one with the earliest."""


def apply_plan(tx: Writing, plan: Plan) -> int:
    """Carry out a plan with one replay, and return how many other matches were rated again.

    Its questions go to `tx`, which stores nothing unless all are answered.
    """
    last_old_id = _last_id(tx)
    replay = _Replay()
    count = 0
    with ledger.updating_statements(tx, plan.cause) as rating_changes:
        for changes in bulk.batches(plan.changes, _AT_ONCE):
            lookalikes.ask_about_new_matches(tx, plan, changes, last_old_id)
            real = [each for each in changes if _changes_anything(each)]
            doubts.ask_about_transcripts(tx, plan, real)
            doubts.ask_about_checkpoints(tx, real)
            outsiders.ask_about_outsiders(tx, plan, real)
            if plan.is_typed_on_a_page:
                doubts.ask_about_scores(tx, real)
            _free_entered_places(tx, plan, real)
            _write(tx, real)
            if plan.cause != "merge":
                latecomers.ask_about_latecomers(tx, real)
                if drawn.follow(tx, changes):
                    real = [each for each in changes if _changes_anything(each)]
            sent_versions.keep(tx, ((each.new.id, each.sent) for each in changes if each.sent))
            lookalikes.ask_about_changed_matches(tx, real)
            _note_what_moves(real, replay, rating_changes)
            audit.note_matches(tx, (entry for each in real for entry in _log_entries(each)), plan.reason)
            if plan.cause != "merge":  # A merge changes who is who, and nobody's result.
                notices.tell_players(tx, real)
            count += len(real)
        if count >= bulk.BATCH:
            bulk.refresh_statistics(tx.db, tables.matches, tables.players, tables.sent_versions)
        if replay.start is None:
            return 0
        with doubts.asking_if_long_ago(tx, plan, replay.earliest_dated):
            rated = ledger.replay_from(tx, replay.start, touched=replay.touched, progress=plan.on_rated)
    return rated - replay.own_count


def _last_id(tx: Reading) -> int:
    """Return the highest id that a match has, or 0."""
    return tx.db.scalar(select(func.max(tables.matches.c.id))) or 0


def _changes_anything(change: Change) -> bool:
    """Return whether there is anything to write for a change."""
    if change.old is None or change.file or change.removes_file:
        return True
    if change.old == change.new:
        return False
    return not change.is_logged or state_of(change.old) != state_of(change.new)


def _free_entered_places(tx: Writing, plan: Plan, changes: list[Change]) -> None:
    """Before results are corrected or voided, let the entered places that only repeat them follow the matches.

    A void frees only what came with a tie-break, and an undo nothing. Other places may have come before the matches.
    """
    if plan.cause == "merge":
        return
    corrected, voided = set(), set()
    for old, new in ((each.old, each.new) for each in changes):
        if old is None or old.event_id is None:
            continue
        if (old.winner_id, old.loser_id) != (new.winner_id, new.loser_id):
            corrected.add(old.event_id)
        elif new.voided and not old.voided and plan.cause == "correction":
            voided.add(old.event_id)
    tournaments.free_repeated_places(tx, corrected, plan.reason, only_tie_breaks=False)
    tournaments.free_repeated_places(tx, voided, plan.reason, only_tie_breaks=True)


def _write(tx: Writing, changes: list[Change]) -> None:
    """Store the matches and their transcripts, and drop what was derived from them as they were."""
    changed = [(each.old, each.new) for each in changes if each.old]
    _update(tx, changed)
    _insert(tx, [each.new for each in changes if each.old is None])
    for change in changes:
        if change.file or change.removes_file:
            doubts.replace_transcript(tx, change.new.id, change.file)
    tx.outdate_places([*(old.event_id for old, _ in changed), *(each.new.event_id for each in changes)])


def _insert(tx: Writing, new: list[MatchRow]) -> None:
    """Insert matches, and give each its id."""
    if not new:
        return
    last_id = _last_id(tx)
    bulk.insert(tx.db, tables.matches, MatchRow.insert_columns(), as_values(new, MatchRow.insert_columns()))
    new_ids = bulk.plain_rows(
        tx.db, select(tables.matches.c.id).where(tables.matches.c.id > last_id).order_by(tables.matches.c.id)
    )
    for match, (match_id,) in zip(new, new_ids, strict=True):
        match.id = match_id


def _update(tx: Writing, changed: list[tuple[MatchRow, MatchRow]]) -> None:
    """Overwrite changed matches, raise their versions, and drop their ratings until the replay."""
    if not changed:
        return
    for old, new in changed:
        new.version = old.version if _only_moves_within_its_day(old, new) else old.version + 1
    bulk.upsert(tx.db, tables.matches, as_values([new for _, new in changed], tables.matches.c.keys()))
    ledger.unrate(tx, tables.matches.c.id.in_([old.id for old, _ in changed]))
    renamed = [old for old, new in changed if old.external_id and old.external_id != new.external_id]
    sent_versions.forget_external_ids(tx, renamed)


def _only_moves_within_its_day(old: MatchRow, new: MatchRow) -> bool:
    """Return whether a match without a time just gets another turn, which nobody who edits it can see."""
    if old.played_second == new.played_second or time_of(old.played_second) != time_of(new.played_second):
        return False
    return replace(old, played_second=new.played_second) == new


def _note_what_moves(changes: list[Change], replay: _Replay, rating_changes: RatingChanges) -> None:
    """Work out where the replay must start, and tell the statements whose own matches have changed."""
    for change in changes:
        if not change.moves_ratings:
            continue
        old, new = change.old, change.new
        for match in (each for each in (old, new) if each and counts(each)):
            if replay.start is None or position_of(match) < replay.start:
                replay.start = position_of(match)
                if rating_changes.cause in ("match", "correction"):
                    rating_changes.match_id = match.id
            if old is None or not _only_moves_within_its_day(old, new):
                linked_match_id = match.id if change.is_logged else None
                rating_changes.own[match.winner_id] = linked_match_id
                rating_changes.own[match.loser_id] = linked_match_id
                if change.is_logged or rating_changes.cause != "merge":  # A merge alters no match by moving it.
                    rating_changes.note_action(match.id, _action_of(change))
            if rating_changes.cause in ("match", "correction"):
                day, second, _ = position_of(match)
                rating_changes.changed.append(ChangedMatch(match.id, day, second, (match.winner_id, match.loser_id)))
        if old:
            replay.touched.update((old.winner_id, old.loser_id))
        if counts(new):
            replay.own_count += 1
            is_newly_dated = (old is None or old.played_on != new.played_on) and "long_ago" not in change.not_asked
            if is_newly_dated and (not replay.earliest_dated or new.played_on < replay.earliest_dated.new.played_on):
                replay.earliest_dated = change
    if replay.start:
        rating_changes.note_rerating_from(replay.start.day)


def _action_of(change: Change) -> MatchAction:
    """Return what a change does to its match, in the words of a statement."""
    if change.old is None:
        return "entered"
    if change.old.voided == change.new.voided:
        return "corrected"
    return "voided" if change.new.voided else "restored"


def _log_entries(change: Change) -> Iterator[audit.Entry]:
    """Yield the audit entries that tell of a change: none, one, or two if a transcript goes with a correction."""
    if not change.is_logged:
        return
    match_id, after = change.new.id, state_of(change.new)
    if change.old is None:
        yield audit.Entry(Action.RECORD, match_id, None, after)
        return
    before = state_of(change.old)
    if change.file:
        yield audit.Entry(Action.ATTACH_TRANSCRIPT, match_id, before, after)
        return
    if change.removes_file:
        yield audit.Entry(Action.REMOVE_TRANSCRIPT, match_id, None, None)
    if change.old.voided != change.new.voided:
        yield audit.Entry(Action.VOID if change.new.voided else Action.RESTORE, match_id, before, after)
    elif before != after:
        yield audit.Entry(Action.CORRECT, match_id, before, after)


@dataclass(kw_only=True)
class SavedMatch(Match):
    """A match as a write has left it."""

    warnings: list[JsonFault]
    rerated: int
    """How many later matches were rated again."""


def saved_matches(tx: Writing, changes: Sequence[Change], rerated: int) -> list[SavedMatch]:
    """Return the matches of an applied plan as they are stored, with their warnings and their events' findings."""
    stored = views.stored_among(tx, [each.new.id for each in changes])
    findings = tournaments.warnings_about(tx, [each.new for each in changes if each.new is not each.old])
    return [
        SavedMatch(
            **vars(views.view(tx, stored[each.new.id])),
            warnings=[*each.warnings, *findings[each.new.id]],
            rerated=rerated,
        )
        for each in changes
    ]


def keep_receipt(tx: Writing, key: str, saved: SavedMatch) -> None:
    """Keep what a form has saved, so that the next page can show it, and the form counts once however old it gets."""
    retries.keep_facts(tx, "match", key, {"match_id": saved.id, "rerated": saved.rerated}, saved.warnings)


def receipt(tx: Reading, actor: Actor, key: str) -> SavedMatch | None:
    """Return the match that `actor` has saved under `key`, if any."""
    first = retries.first_answer(tx, actor, "match", key)
    if first is None:
        return None
    match = views.get(tx, first.facts["match_id"])
    return SavedMatch(**vars(match), warnings=first.warnings, rerated=first.facts["rerated"])
