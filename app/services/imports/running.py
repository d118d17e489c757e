"""Carry out an import that has been read. A dry run does all of it, and then rolls back."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import date
from heapq import nsmallest
from itertools import islice

from app.db import tables as t
from app.db.rows import ImportRow
from app.faults import ConflictError, Fault, fault, refuse_errors
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.reader import LISTED, RowFaults
from app.formats.sheets.results import Glimpse, Result
from app.services import ledger, matches, players, tournaments
from app.services.core import retries
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.events import Event
from app.services.imports import receipts
from app.services.imports.answers import EarlierAnswers
from app.services.imports.comparing import asking, claims
from app.services.imports.comparing.settling import LONG_LIST, Settlement
from app.services.imports.lookups import event_lookup, nameless
from app.services.imports.lookups.row_doubts import RowDoubts
from app.services.imports.reading import ImportOptions, ReadFile
from app.services.imports.receipts import Receipt
from app.services.imports.storing import byes, members, ordering, player_changes, results
from app.services.imports.storing.reordering import Reordering
from app.services.imports.storing.results import Progress
from app.services.ledger import counts
from app.services.players import KnownPlayer


class _Sent(ImportOptions):
    """What a retry must repeat."""

    file: str


def run(
    tx: Writing, file: ReadFile, options: ImportOptions, progress: Progress = lambda *_: None, *, key: str | None = None
) -> Receipt:
    """The same user's second try with the same `key` gets the first receipt."""
    tx.actor.authorise(Permission.IMPORT_FILES)
    sent = _Sent.model_construct(**dict(options), file=file.digest)
    if key and not options.dry_run and (first := retries.first_answer(tx, tx.actor, "import", key, sent)):
        return receipts.get(tx, tx.actor, first.facts["id"])
    with tx.trial_if(options.dry_run) as attempt:
        job = _Import(attempt, file, options)
        with ledger.accounting(job.tx, "import"):
            private = job.store_players() if file.kind == "players" else job.store_results(progress)
            receipt = job.finish()
            if not options.dry_run:
                tournaments.store_places(tx)
                receipts.keep(job.tx, job.id, receipt, private)
    if options.dry_run:
        return replace(receipt, id=None, questions=attempt.questions)
    if key:
        retries.keep(tx, "import", key, {"id": job.id}, request=sent)
    return receipt


class _Import:
    def __init__(self, tx: Writing, file: ReadFile, options: ImportOptions) -> None:
        self.id = tx.add(ImportRow(0, **tx.actor.as_reporter, at=tx.now, undone=False, receipt={}))
        self.tx, self.file, self.options = replace(tx, import_id=self.id), file, options
        self.event = event_lookup.chosen_event(tx, options) or options.event
        may_create = options.create_players or file.kind == "players"
        self.lookup = players.looked_up(tx, file.people, options, may_create=may_create)
        self.faults = RowFaults(dict(file.faults.by_row))
        self.rating_changes = receipts.RatingChanges(tx)
        self.receipt = Receipt(self.id, tx.now, file.name, file.kind, options.dry_run, sheet=file.sheet or None)
        self.receipt.ignored_columns = file.ignored_columns
        self.receipt.warnings = [*file.warnings, *nameless.recognise(tx, file.results, self.lookup)[:LISTED]]

    def store_results(self, progress: Progress) -> t.Json:
        tx, lookup, receipt, remarks = self.tx, self.lookup, self.receipt, RowFaults()
        ids = {who: found.id for who, found in lookup.meant.items() if isinstance(found, KnownPlayer)}
        doubts = RowDoubts(tx, self.file.results, self.options, earlier := EarlierAnswers(tx, ids))
        rows = event_lookup.check_ids(tx, doubts.as_meant(self.file.results, self.file.remarks), self.faults)
        days = results.sound_days(rows, lookup.meant, tx.today, self.faults, remarks)
        resting = byes.sound_byes(event_lookup.check_ids(tx, self.file.byes, self.faults), lookup.meant, self.faults)
        if self.faults.by_row and not (self.options.skip_faulty and days):  # The refusal has these questions too.
            doubts.ask_about_order(days)
            self._note_new(list(lookup.new_keys), ids)
        self._settle_faults(has_sound_rows=bool(days))
        settled = Settlement(tx, days, lookup, self.options, earlier, self.event, self._faulty_rows())
        if settled.stores_anything:
            doubts.ask_about_order(days)
        playing = settled.playing() | {player.id for _, player in resting}
        self._note_new(new := [player for player in lookup.new_keys if player.id in playing], ids)
        refusal = self._note(settled)
        events = self._find_events(settled, [row for row, _ in resting], remarks)
        receipt.warnings += remarks.first()
        made = lookup.create(tx, new, {})
        tx.ask(*_behind_checkpoints(tx, settled))
        with matches.asking_if_long_ago(tx, *_earliest_new_date(settled)):
            self._store(settled, made, {key: event.id for key, event in events.items()}, progress)
            moved = self._put_in_order(settled, earlier, is_known=doubts.is_order_known)
        if refusal:
            raise refusal
        receipt.byes, left_out = byes.store(tx, resting, made, events, skip_faulty=self.options.skip_faulty)
        receipt.warnings += left_out
        claims.keep(tx, self.id, settled.claimed())
        touched = list(dict.fromkeys(events.values()))
        receipt.warnings += [each for event in touched for each in event.warnings][:LISTED]
        receipt.warnings += tournaments.warnings_after_import(tx, touched)[:LISTED]
        return {"answers": earlier.to_store(made), "seconds": moved}

    def _faulty_rows(self) -> list[Glimpse]:
        later = (each for each in self.file.results if each.row in self.faults.by_row) if self.faults.by_row else ()
        return [
            *self.file.glimpses.values(),
            *(Glimpse(x.day if x.day <= self.tx.today else None, (x.winner, x.loser)) for x in later),
        ]

    def _find_events(
        self, settled: Settlement, resting: list[Result], remarks: RowFaults
    ) -> dict[event_lookup.EventDay, Event]:
        with_events = {day: list(added) for day, added in settled.added.items()}
        event_lookup.rename_those_left(self.tx, moved := settled.moved_to_another_event(), self.event)
        for result in (*(row for row, _ in moved), *resting):
            with_events.setdefault(result.day, []).append(result)
        events = event_lookup.find_or_add(self.tx, with_events, self.event, self.id)
        event_lookup.check_days(with_events, events, remarks)
        return events

    def _store(
        self, settled: Settlement, made: dict[int, int], event_ids: dict[event_lookup.EventDay, int], progress: Progress
    ) -> None:
        new_events = {x.row: event_ids[x.details.named_event, x.day] for x, _ in settled.moved_to_another_event()}
        changes = list(settled.changed_matches(made, new_events))
        for old, new in changes:
            matches.settle_file(self.tx, old, new, remove=bool(self.options.transcript))
        rerated = matches.change_all(self.tx, changes)
        ids = {who: made.get(player_id, player_id) for who, player_id in settled.ids.items()}
        self.receipt.rerated = max(rerated, results.store(self.tx, settled.added, ids, event_ids, self.id, progress))
        event_lookup.fit_to_matches(self.tx, (old.event_id for old, _ in changes))

    def _put_in_order(self, settled: Settlement, earlier: EarlierAnswers, *, is_known: bool) -> dict[int, int]:
        """Returns the `played_second` that each match had, for an undo."""
        receipt, order = self.receipt, Reordering(self.tx, settled, earlier)
        for day, rows in settled.days_out_of_order() if is_known else ():
            order.settle(day, rows)
        if not self.options.dry_run:  # A preview may still carry choices from before its other settings changed.
            refuse_errors(settled.unused_choices(order.asked_rows))
        receipt.reordered_days = order.swapped_days
        receipt.rerated = max(receipt.rerated, ordering.place(self.tx, order.seconds) - receipt.matches)
        return order.seconds_before

    def _note(self, settled: Settlement) -> ConflictError | None:
        """Returns the refusal of rows that are stored already, which waits until all questions are found."""
        receipt, stored = self.receipt, settled.stored
        receipt.overlapping = len(stored) + len(settled.edits)
        receipt.matches, receipt.corrected = sum(map(len, settled.added.values())), len(settled.corrected)
        receipt.voided = sum(each.voided for each in settled.missing)
        receipt.edited_rows, receipt.missing_matches = settled.edits[:LONG_LIST], settled.missing[:LONG_LIST]
        if self.options.dry_run:
            receipt.added_rows, receipt.stored_rows = settled.listed(LONG_LIST)
        if not (
            stored := {row: key for row, key in stored.items() if row not in settled.named_rows}
            if settled.named_rows
            else stored
        ):
            return None
        asked = asking.about_overlap(len(stored), is_answered=self.options.overlap != "refuse")
        self.tx.ask(asked)
        first = [
            fault("already_stored", "This row equals match {match_id}.", match_id=stored[row]).at(row=row)
            for row in nsmallest(LISTED - 1, stored)
        ]
        return None if asked.is_answered else ConflictError(asked, *first, count=len(stored) + 1)

    def store_players(self) -> t.Json:
        entries = members.sound_entries(self.tx, self.file.members, self.lookup, self.faults, self.options)
        self._note_new([entry.player for entry in entries if entry.player.id < 0], {})
        self._settle_faults(has_sound_rows=bool(entries))
        changes = self.receipt.player_changes = [change for entry in entries for change in entry.changes]
        self.receipt.overlapping = sum(entry.adds_nothing and not entry.changes for entry in entries)
        self.receipt.updated_players = sum(entry.player.id > 0 and not entry.adds_nothing for entry in entries)
        self.receipt.warnings += islice(members.alias_warnings(entries, self.lookup), LISTED)
        listed: dict[int, list[str]] = {entry.player.id: [] for entry in entries if entry.player.id > 0}
        filled = members.store(self.tx, entries, self.lookup, self.id)
        player_changes.apply(self.tx, changes, self.options)
        return {"filled": listed | filled}

    def _settle_faults(self, *, has_sound_rows: bool) -> None:
        self.faults.settle(skip_faulty=self.options.skip_faulty, has_sound_rows=has_sound_rows)
        self.receipt.skipped_rows, self.receipt.skipped = len(self.faults.by_row), self.faults.first(LONG_LIST)

    def _note_new(self, new: list[KnownPlayer], ids: Mapping[WrittenPlayer, int]) -> None:
        met = {(ids.get(x.winner, 0), ids.get(x.loser, 0)) for x in self.file.results} if new else set()
        self.receipt.new_players = [player.name for player in new]
        self.receipt.warnings += players.ask_who_is_meant(self.tx, self.lookup, new, met)

    def finish(self) -> Receipt:
        players.remember_names(self.tx, self.lookup.answers)
        self.receipt.remembered_names = [(name, player.label) for name, player in self.lookup.recalled.items()]
        return replace(self.receipt, rating_changes=self.rating_changes.largest(self.tx, is_dry=self.options.dry_run))


def _earliest_new_date(settled: Settlement) -> tuple[date | None, int | None]:
    """Of a match that counts, with its row."""
    added = ((row.day, row.row) for day in sorted(settled.added) for row in settled.added[day] if counts(row.details))
    moved = [(x.new.played_on, x.row) for x in settled.edits if x.choice == "correct" and "played_on" in x.differences]
    return min([*islice(added, 1), *moved], default=(None, None))


def _behind_checkpoints(tx: Writing, settled: Settlement) -> Iterable[Fault]:
    """Our own export has the matches behind the checkpoints that its player list has brought."""
    days = sorted(settled.added)
    if not (days and (ahead := ledger.checkpoints_after(tx, ledger.start_of(days[0])))):
        return ()
    last = max(ahead).holds_from
    rows = (
        row for day in days if day < last for row in settled.added[day] if counts(row.details) and not row.winner.key
    )
    return players.behind_checkpoints(
        tx, [(x.day, settled.ids[who], x.row) for x in rows for who in (x.winner, x.loser)]
    )
