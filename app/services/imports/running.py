"""Carry out an import that has been read. A dry run does all of it, and then rolls back."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from heapq import nsmallest
from itertools import chain, islice

from app.db import bulk, tables
from app.db.rows import ImportRow
from app.faults import ConflictError, fault, refuse_errors
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.fields import MAX_LISTED, RowFaults
from app.formats.sheets.results import Glimpse, Result
from app.services import ledger, matches, players, tournaments
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.events import Event
from app.services.imports import (
    anonymised_players,
    byes,
    day_order,
    earlier_imports,
    event_lookup,
    player_lists,
    receipts,
    result_rows,
)
from app.services.imports.ambiguous_rows import RowDoubts
from app.services.imports.comparing import asking
from app.services.imports.comparing.lines import LONG_LIST
from app.services.imports.comparing.pairing import FaultyRow
from app.services.imports.day_order import Reordering
from app.services.imports.earlier_imports import EarlierAnswers
from app.services.imports.planning import SheetPlanner
from app.services.imports.reading import ImportOptions, ReadFile
from app.services.imports.receipts import Receipt
from app.services.imports.result_rows import Progress
from app.services.players import KnownPlayer


def run(tx: Writing, file: ReadFile, options: ImportOptions, progress: Progress = lambda *_: None) -> Receipt:
    """Import a file, and return its receipt."""
    tx.actor.authorise(Permission.IMPORT_FILES)
    with tx.trial_if(options.dry_run) as attempt:
        job = _Import(attempt, file, options)
        with ledger.updating_statements(job.tx, "import"):
            private = job.store_players() if file.kind == "players" else job.store_results(progress)
            receipt = job.finish()
            if not options.dry_run:
                tournaments.store_places(tx)
                receipts.keep(job.tx, job.id, receipt, private)
    if options.dry_run:
        return replace(receipt, id=None, questions=attempt.questions)
    return receipt


class _Import:
    def __init__(self, tx: Writing, file: ReadFile, options: ImportOptions) -> None:
        self.id = tx.add(ImportRow(0, **tx.actor.as_reporter, at=tx.now, undone=False, receipt={}))
        self.tx, self.file, self.options = replace(tx, import_id=self.id), file, options
        self.event = event_lookup.chosen_event(tx, options) or options.event
        may_create = options.create_players or file.kind == "players"
        self.lookup = players.look_up_names(tx, file.people, options, may_create=may_create)
        self.faults = RowFaults(dict(file.faults.by_row))
        self.rating_changes = receipts.RatingChanges(tx)
        self.receipt = Receipt(self.id, tx.now, file.name, file.kind, options.dry_run, sheet=file.sheet or None)
        self.receipt.ignored_columns = file.ignored_columns
        self.receipt.warnings = list(file.warnings)

    def store_results(self, progress: Progress) -> tables.Json:
        """Check the rows, work out their plan, and apply it. Return what a later import or an undo must know."""
        tx, lookup, receipt, remarks = self.tx, self.lookup, self.receipt, RowFaults()
        earlier = EarlierAnswers(tx, self._ids())
        doubts = RowDoubts(tx, self.file.results, self.options, earlier)
        rows = event_lookup.check_ids(tx, doubts.as_meant(self.file.results, self.file.remarks), self.faults)
        planner = SheetPlanner(tx, self.options, self.event)
        planner.find_unchanged(rows)
        receipt.warnings += anonymised_players.recognise(tx, rows, planner.unchanged, lookup)[:MAX_LISTED]
        days = result_rows.sound_days(rows, lookup.meant, tx.today, self.faults, remarks, planner.unchanged)
        resting = byes.sound_byes(event_lookup.check_ids(tx, self.file.byes, self.faults), lookup.meant, self.faults)
        in_question = {
            who
            for row in (*rows, *self.file.byes)
            if row.row not in planner.unchanged
            for who in (row.winner, row.loser)
        }
        if self.faults.by_row and not (self.options.skip_faulty and days):  # The refusal has these questions too.
            doubts.ask_about_order(days)
            self._ask_about_names(list(lookup.new_keys), in_question)
        self._settle_faults(has_sound_rows=bool(days))
        planner.compare(days, lookup, self._faulty_rows(), earlier)
        if planner.stores_anything:
            doubts.ask_about_order(days)
        playing = planner.playing() | {player.id for _, player in resting}
        new = [player for player in lookup.new_keys if player.id in playing]
        self._ask_about_names(new, in_question)
        self._fill_in_receipt(planner)
        refusal = self._ask_about_overlap(planner)
        events = self._find_events(planner, [row for row, _ in resting], remarks)
        receipt.warnings += remarks.first()
        made = lookup.create(tx, new, {})
        self._apply(planner, made, {key: event.id for key, event in events.items()}, progress)
        moved = self._put_in_order(planner, earlier, is_known=doubts.is_order_known)
        if refusal:
            raise refusal
        receipt.byes, left_out = byes.store(tx, resting, made, events, skip_faulty=self.options.skip_faulty)
        receipt.warnings += left_out
        earlier_imports.keep(tx, self.id, set(planner.claimed()))
        touched = list(dict.fromkeys(events.values()))
        receipt.warnings += [each for event in touched for each in event.warnings][:MAX_LISTED]
        receipt.warnings += tournaments.warnings_after_import(tx, touched)[:MAX_LISTED]
        return {"answers": earlier.to_store(made), "seconds": moved}

    def _ids(self) -> dict[WrittenPlayer, int]:
        return {who: found.id for who, found in self.lookup.meant.items() if isinstance(found, KnownPlayer)}

    def _faulty_rows(self) -> Counter[FaultyRow]:
        """Count the faulty rows by what could be read of them."""
        glimpses = list(self.file.glimpses.values())
        for row in self.file.results if self.faults.by_row else ():
            if row.row in self.faults.by_row:
                glimpses.append(Glimpse(row.day if row.day <= self.tx.today else None, (row.winner, row.loser)))
        return Counter((each.day, self.lookup.stored_among(each.players)) for each in glimpses)

    def _find_events(
        self, planner: SheetPlanner, resting: list[Result], remarks: RowFaults
    ) -> dict[event_lookup.EventDay, Event]:
        event_lookup.rename_those_left(self.tx, planner.moved_to_another_event(), self.event)
        with_events = defaultdict(list)
        for row in chain(planner.rows_that_may_bring_an_event(), resting):
            with_events[row.day].append(row)
        events = event_lookup.find_or_add(self.tx, with_events, self.event, self.id)
        event_lookup.check_days(with_events, events, remarks)
        return events

    def _apply(
        self,
        planner: SheetPlanner,
        made: dict[int, int],
        event_ids: dict[event_lookup.EventDay, int],
        progress: Progress,
    ) -> None:
        total, left_events = self.receipt.matches, planner.events_of_changed_matches()

        def changes() -> Iterator[matches.Change]:
            for some in bulk.batches(planner.changes(made, event_ids), 1000):
                yield from some
                progress("Storing", len(some), total)

        plan = matches.Plan(
            changes(),
            "import",
            removes_contradicted_files=bool(self.options.transcript),
            on_rated=lambda count: progress("Rating", count, total),
        )
        self.receipt.rerated = matches.apply_plan(self.tx, plan)
        event_lookup.fit_to_matches(self.tx, left_events)

    def _put_in_order(self, planner: SheetPlanner, earlier: EarlierAnswers, *, is_known: bool) -> dict[int, int]:
        """Rate each day in the order of its rows. Return the `played_second` that each match had, for an undo."""
        receipt, order = self.receipt, Reordering(self.tx, planner, earlier)
        for day, rows in planner.days_out_of_order() if is_known else ():
            order.settle(day, rows)
        if not self.options.dry_run:  # A preview may still carry choices from before its other settings changed.
            refuse_errors(planner.unused_choices(order.asked_rows))
        receipt.reordered_days = order.swapped_days
        receipt.rerated = max(receipt.rerated, day_order.place(self.tx, order.seconds) - receipt.matches)
        return order.seconds_before

    def _fill_in_receipt(self, planner: SheetPlanner) -> None:
        receipt = self.receipt
        receipt.matches = sum(map(len, planner.added.values()))
        receipt.overlapping = len(planner.match_of) + sum(each.choice == "add" for each in planner.edits)
        receipt.corrected = sum(each.choice == "correct" for each in planner.edits)
        receipt.voided = sum(each.voided for each in planner.missing)
        receipt.edited_rows, receipt.missing_matches = planner.edits[:LONG_LIST], planner.missing[:LONG_LIST]
        if self.options.dry_run:
            receipt.added_rows, receipt.stored_rows = planner.listed(LONG_LIST)

    def _ask_about_overlap(self, planner: SheetPlanner) -> ConflictError | None:
        """Ask about rows that equal matches which the club has not sent before. Return the refusal, if there is one.

        The refusal waits until all questions are found. For rows that the club has sent, the question counts as
        answered, and a preview shows it only so that they can be added as rematches after all.
        """
        count, unknown = planner.count_equal_rows(), planner.first_seen
        if not count:
            return None
        if self.options.overlap != "refuse" or not unknown:
            self.tx.ask(asking.about_overlap(count, is_answered=True))
            return None
        asked = asking.about_overlap(len(unknown), is_answered=False)
        self.tx.ask(asked)
        first = [
            fault("already_stored", "This row equals match {match_id}.", match_id=unknown[row]).at(row=row)
            for row in nsmallest(MAX_LISTED - 1, unknown)
        ]
        return ConflictError(asked, *first, count=len(unknown) + 1)

    def store_players(self) -> tables.Json:
        entries = player_lists.sound_entries(self.tx, self.file.members, self.lookup, self.faults, self.options)
        self._ask_about_names([entry.player for entry in entries if entry.player.id < 0], self.lookup.meant)
        self._settle_faults(has_sound_rows=bool(entries))
        changes = self.receipt.player_changes = [change for entry in entries for change in entry.changes]
        self.receipt.overlapping = sum(entry.adds_nothing and not entry.changes for entry in entries)
        self.receipt.updated_players = sum(entry.player.id > 0 and not entry.adds_nothing for entry in entries)
        self.receipt.warnings += islice(player_lists.alias_warnings(entries, self.lookup), MAX_LISTED)
        listed: dict[int, list[str]] = {entry.player.id: [] for entry in entries if entry.player.id > 0}
        filled = player_lists.store(self.tx, entries, self.lookup, self.id)
        player_lists.apply(self.tx, changes, self.options)
        return {"filled": listed | filled}

    def _settle_faults(self, *, has_sound_rows: bool) -> None:
        self.faults.raise_unless_skipped(skip_faulty=self.options.skip_faulty, has_sound_rows=has_sound_rows)
        self.receipt.skipped_rows, self.receipt.skipped = len(self.faults.by_row), self.faults.first(LONG_LIST)

    def _ask_about_names(self, new: list[KnownPlayer], in_question: Collection[WrittenPlayer]) -> None:
        """Ask whom the names `in_question` mean, where that is in doubt. `new` are the players that will be added."""
        lookup, ids = self.lookup.narrowed_to(in_question), self._ids()
        new = [player for player in new if player in lookup.new_keys]
        met = {(ids.get(x.winner, 0), ids.get(x.loser, 0)) for x in self.file.results} if new else set()
        self.receipt.new_players = [player.name for player in new]
        self.receipt.warnings += players.ask_who_is_meant(self.tx, lookup, new, met)

    def finish(self) -> Receipt:
        players.remember_names(self.tx, self.lookup.answers)
        self.receipt.remembered_names = [(name, player.label) for name, player in self.lookup.recalled.items()]
        return replace(self.receipt, rating_changes=self.rating_changes.largest(self.tx, is_dry=self.options.dry_run))
