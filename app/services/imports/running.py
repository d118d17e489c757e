"""Carry out an import whose file has been read. A dry run does all of it, and then rolls back."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from heapq import nsmallest
from itertools import chain, islice

from app.db import bulk, tables
from app.faults import Choice, ConflictError, Fault, InvalidError, fault, phrase, refuse_errors
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.fields import MAX_LISTED, RowFaults
from app.formats.sheets.results import Glimpse, Result
from app.services import ledger, matches, players, tournaments
from app.services.core.actors import Permission
from app.services.core.archive import Writing
from app.services.events import Event
from app.services.imports import (
    anonymised_players,
    day_order,
    earlier_imports,
    event_lookup,
    member_years,
    player_changes,
    player_entries,
    player_lists,
    receipts,
    result_rows,
)
from app.services.imports.ambiguous_rows import AmbiguousRows
from app.services.imports.comparing.pairing import FaultyRow
from app.services.imports.earlier_imports import EarlierAnswers
from app.services.imports.event_lookup import EventDay
from app.services.imports.planning import SheetPlanner, StoredIds
from app.services.imports.reading import ImportOptions, ReadFile
from app.services.imports.receipts import MOST_LISTED, Receipt
from app.services.players import KnownPlayer, PlayerLookup
from app.tournament.bouts import Bye

Progress = Callable[[str, int, int], None]
"""Called with a step's name, how many more rows it has done, and how many it has in all."""
_ByeRows = list[tuple[Result, KnownPlayer]]
_ROWS_BETWEEN_PROGRESS = 1000


def run(tx: Writing, file: ReadFile, options: ImportOptions, progress: Progress = lambda *_: None) -> Receipt:
    """Import a file of results or a player list, rate what it changes, and return its receipt.

    Refuses a user who may not import, and a file with faulty rows unless the options skip those. A dry run stores
    nothing, and its receipt has the questions that the import would ask.
    """
    tx.actor.authorise(Permission.IMPORT_FILES)
    with tx.trial_if(options.dry_run) as attempt:
        job = _begin(attempt, file, options)
        ratings_before = receipts.RatingsBefore.read(attempt)
        with ledger.updating_statements(job.tx, "import"):
            private = job.store(progress)
            job.remember_names()
            receipt = job.receipt
            receipt.rating_changes = ratings_before.largest_changes(job.tx, is_dry_run=options.dry_run)
            if not options.dry_run:
                tournaments.store_places(tx)
                receipts.store(job.tx, job.id, receipt, private)
    if options.dry_run:
        return replace(receipt, id=None, questions=attempt.questions)
    return receipt


def _begin(tx: Writing, file: ReadFile, options: ImportOptions) -> "_Import":
    """Add the import's own row, look up its default event and its players, and return it ready to store."""
    import_id = receipts.add_import(tx)
    default_event = event_lookup.chosen_event(tx, options) or options.event
    may_create = options.create_players or file.kind == "players"
    lookup = players.look_up_names(tx, file.people, options, may_create=may_create)
    return _Import(tx, import_id, file, options, default_event, lookup)


class _Import:
    """One import on its way. Each step adds what it has done to `receipt`."""

    def __init__(
        self,
        tx: Writing,
        import_id: int,
        file: ReadFile,
        options: ImportOptions,
        default_event: Event | str | None,
        lookup: PlayerLookup,
    ) -> None:
        self.tx = replace(tx, import_id=import_id)
        self.id = import_id
        self.file = file
        self.options = options
        self.default_event = default_event
        self.lookup = lookup
        self.faults = RowFaults(dict(file.faults.by_row))
        self.row_warnings = RowFaults()
        self.receipt = Receipt(
            id=import_id,
            at=tx.now,
            file_name=file.name,
            kind=file.kind,
            dry_run=options.dry_run,
            sheet=file.sheet or None,
            ignored_columns=file.ignored_columns,
            warnings=list(file.warnings),
        )

    def store(self, progress: Progress) -> tables.Json:
        """Store the file's players or its results. Return what a later import or an undo must know."""
        if self.file.kind == "players":
            return self.store_players()
        return self.store_results(progress)

    def store_results(self, progress: Progress) -> tables.Json:
        """Check the rows, work out their plan, and apply it. Return what a later import or an undo must know."""
        tx = self.tx
        lookup = self.lookup
        earlier = EarlierAnswers(tx, self._player_ids())

        # Decide what each row means, and check it.
        ambiguous = AmbiguousRows(tx, self.file.results, self.options, earlier)
        rows = event_lookup.check_event_ids(tx, ambiguous.resolve(self.file.remarks), self.faults)
        planner = SheetPlanner(tx, self.options, self.default_event)
        planner.find_unchanged(rows)
        anonymised_players.ask_about_names(tx, rows, planner.unchanged, lookup, skip_faulty=self.options.skip_faulty)
        days = result_rows.check_results(
            rows, lookup.meant, tx.today, self.faults, self.row_warnings, planner.unchanged
        )
        bye_rows = event_lookup.check_event_ids(tx, self.file.byes, self.faults)
        byes = result_rows.check_byes(bye_rows, lookup.meant, self.faults)
        names_to_check = _names_in([*rows, *self.file.byes], except_rows=planner.unchanged)
        will_be_refused = self.faults.by_row and not (self.options.skip_faulty and days)
        if will_be_refused:  # The refusal has these questions too.
            ambiguous.ask_about_order(days)
            self._ask_about_names(list(lookup.new_keys), names_to_check)
        self._refuse_or_skip_faulty_rows(has_sound_rows=bool(days))

        # Compare the rows with the stored matches, and ask what is in doubt.
        planner.compare(days, lookup, self._count_faulty_rows(), earlier)
        if planner.stores_anything:
            ambiguous.ask_about_order(days)
        playing = planner.player_ids() | {player.id for _, player in byes}
        new_players = [player for player in lookup.new_keys if player.id in playing]
        self._ask_about_names(new_players, names_to_check)
        self._put_plan_in_receipt(planner)
        overlap_refusal = self._ask_about_overlap(planner)

        # Store the events, the players and the matches. Storing finds the remaining questions.
        events = self._find_or_add_events(planner, byes, earlier)
        self.receipt.warnings += self.row_warnings.first()
        memberships = players.memberships_for(tx, lookup, new_players, self.options.members_of)
        new_player_ids = lookup.create(tx, new_players, memberships)
        event_ids = {event_day: event.id for event_day, event in events.items()}
        self._apply_plan(planner, StoredIds(new_player_ids, event_ids), progress)
        seconds_before = self._put_days_in_order(planner, earlier, is_order_known=ambiguous.is_order_known)
        if overlap_refusal:
            raise overlap_refusal
        self._store_byes(byes, new_player_ids, event_ids)
        earlier_imports.store_claims(tx, self.id, set(planner.claimed()))
        self._warn_about_events(list(dict.fromkeys(events.values())))
        return {"answers": earlier.to_store(new_player_ids), "seconds": seconds_before}

    def store_players(self) -> tables.Json:
        """Check and store a player list. Return the columns that it filled in for each stored player, for an undo."""
        entries = player_lists.check_members(self.tx, self.file.members, self.lookup, self.faults, self.options)
        self._ask_about_names([entry.player for entry in entries if entry.is_new], self.lookup.meant)
        self._refuse_or_skip_faulty_rows(has_sound_rows=bool(entries))
        changes = [change for entry in entries for change in entry.changes]
        of_stored_players = [entry for entry in entries if not entry.is_new]
        self.receipt.player_changes = changes
        self.receipt.updated_players = sum(not entry.adds_nothing for entry in of_stored_players)
        self.receipt.warnings += islice(player_lists.alias_warnings(entries, self.lookup), MAX_LISTED)
        self._give_newcomers_a_club(entries)
        unchanged_rows = {entry.row for entry in entries if entry.adds_nothing and not entry.changes}
        by_player_id = player_entries.store(self.tx, entries, self.lookup, self.id)
        years = member_years.store(self.tx, by_player_id)  # Before a transfer hands a player over.
        self.receipt.overlapping = len(unchanged_rows - {year.row for year in years if year.outcome != "same"})
        self.receipt.renewed = sum(year.outcome == "set" for year in years)
        self.receipt.warnings += member_years.warnings_about(years)
        if self.options.dry_run:
            self.receipt.member_years = years[:MOST_LISTED]
        player_changes.apply_changes(self.tx, changes, self.options)
        return {"filled": {entry.player.id: list(entry.columns) for entry in of_stored_players}}

    def _give_newcomers_a_club(self, entries: list[player_entries.Entry]) -> None:
        """Put the club from the options in the entries of a list's new players, but for guests.

        A list that names any club has said who belongs where, so a blank there is no club.
        """
        if any(member.who.club for member in self.file.members):
            return
        newcomers = {entry.player: entry for entry in entries if entry.is_new and not entry.columns.get("guest")}
        for player, columns in players.memberships_for(
            self.tx, self.lookup, newcomers, self.options.members_of
        ).items():
            newcomers[player].columns.update(columns)

    def remember_names(self) -> None:
        """Store the user's answers about names for the club's later imports, and list the earlier ones that it used."""
        players.remember_names(self.tx, self.lookup.answers)
        self.receipt.remembered_names = [(name, player.label) for name, player in self.lookup.recalled.items()]

    def _player_ids(self) -> dict[WrittenPlayer, int]:
        """Return the id of each written player that means someone. A new player's is negative."""
        return {who: player.id for who, player in self.lookup.meant.items() if isinstance(player, KnownPlayer)}

    def _ask_about_names(self, new_players: list[KnownPlayer], names: Collection[WrittenPlayer]) -> None:
        """Ask whom these names mean, where that is in doubt, and list the new players among them in the receipt."""
        lookup = self.lookup.narrowed_to(names)
        new_players = [player for player in new_players if player in lookup.new_keys]
        opponents = set()
        if new_players:
            ids = self._player_ids()
            opponents = {(ids.get(row.winner, 0), ids.get(row.loser, 0)) for row in self.file.results}
        self.receipt.new_players = [player.name for player in new_players]
        self.receipt.warnings += players.ask_who_is_meant(self.tx, lookup, new_players, opponents)

    def _refuse_or_skip_faulty_rows(self, *, has_sound_rows: bool) -> None:
        """Refuse a file with faulty rows, or list them as skipped if the options say so and any row is sound."""
        self.faults.raise_unless_skipped(skip_faulty=self.options.skip_faulty, has_sound_rows=has_sound_rows)
        self.receipt.skipped_rows = len(self.faults.by_row)
        self.receipt.skipped = self.faults.first(MOST_LISTED)

    def _count_faulty_rows(self) -> Counter[FaultyRow]:
        """Count the faulty rows by what could be read of them. A date in the future counts as unread."""
        glimpses = list(self.file.glimpses.values())
        if self.faults.by_row:
            for row in self.file.results:
                if row.row in self.faults.by_row:
                    day = row.day if row.day <= self.tx.today else None
                    glimpses.append(Glimpse(day, (row.winner, row.loser)))
        return Counter((glimpse.day, self.lookup.stored_among(glimpse.players)) for glimpse in glimpses)

    def _put_plan_in_receipt(self, planner: SheetPlanner) -> None:
        """Count and list in the receipt what the plan adds, corrects, voids and leaves out."""
        receipt = self.receipt
        receipt.matches = sum(map(len, planner.added.values()))
        receipt.overlapping = len(planner.match_of) + sum(edit.choice == "add" for edit in planner.edits)
        receipt.corrected = sum(edit.choice == "correct" for edit in planner.edits)
        receipt.voided = sum(missing.voided for missing in planner.missing)
        receipt.edited_rows = planner.edits[:MOST_LISTED]
        receipt.missing_matches = planner.missing[:MOST_LISTED]
        if self.options.dry_run:
            receipt.added_rows = planner.first_added_rows(MOST_LISTED)
            receipt.stored_rows = planner.first_stored_rows(MOST_LISTED)

    def _ask_about_overlap(self, planner: SheetPlanner) -> ConflictError | None:
        """Ask about rows that equal matches which the club has not sent before. Return the refusal, if there is one.

        The refusal waits until all questions are found. For rows that the club has sent, the question counts as
        answered, and a preview shows it only so that they can be added as rematches after all.
        """
        equal_rows = planner.count_equal_rows()
        if not equal_rows:
            return None
        first_seen = planner.first_seen
        if self.options.overlap != "refuse" or not first_seen:
            self.tx.ask(_overlap_question(equal_rows, is_answered=True))
            return None
        asked = _overlap_question(len(first_seen), is_answered=False)
        self.tx.ask(asked)
        first_rows = [
            fault("already_stored", "This row equals match {match_id}.", match_id=first_seen[number]).at(row=number)
            for number in nsmallest(MAX_LISTED - 1, first_seen)
        ]
        return ConflictError(asked, *first_rows, count=len(first_seen) + 1)

    def _find_or_add_events(
        self, planner: SheetPlanner, byes: _ByeRows, earlier: EarlierAnswers
    ) -> dict[EventDay, Event]:
        """Return the events of the rows that are to be stored, adding and renaming events where the rows say so."""
        event_lookup.rename_emptied_events(self.tx, planner.moved_to_another_event(), self.default_event)
        days = defaultdict(list)
        for row in chain(planner.rows_that_may_bring_an_event(), (row for row, _ in byes)):
            days[row.day].append(row)
        events = event_lookup.find_or_add(self.tx, days, self.default_event, self.id, self.options, earlier)
        event_lookup.warn_about_days_outside(days, events, self.row_warnings)
        return events

    def _apply_plan(self, planner: SheetPlanner, ids: StoredIds, progress: Progress) -> None:
        """Store and rate the plan's changes, and fit the dates of the events whose matches were corrected or voided."""
        total = self.receipt.matches
        changed_events = planner.events_of_changed_matches()

        def changes() -> Iterator[matches.Change]:
            """Yield the plan's changes, and tell of the progress as they are taken."""
            for batch in bulk.batches(planner.changes(ids), _ROWS_BETWEEN_PROGRESS):
                yield from batch
                progress("Storing", len(batch), total)

        plan = matches.Plan(
            changes(),
            "import",
            removes_contradicted_files=bool(self.options.transcript),
            on_rated=lambda count: progress("Rating", count, total),
        )
        self.receipt.rerated = matches.apply_plan(self.tx, plan)
        event_lookup.fit_to_matches(self.tx, changed_events)

    def _put_days_in_order(
        self, planner: SheetPlanner, earlier: EarlierAnswers, *, is_order_known: bool
    ) -> dict[int, int]:
        """Rate each day in the order of its rows. Return the `played_second` that each match had, for an undo.

        This is the last step to use the answers about edits, so it refuses those that no row has needed.
        """
        reordering = day_order.Reordering(self.tx, planner, earlier)
        if is_order_known:
            for day, rows in planner.days_out_of_order():
                reordering.decide(day, rows)
        if not self.options.dry_run:  # A preview may still carry choices from before its other settings changed.
            refuse_errors(planner.check_edit_answers(reordering.asked_rows))
        rerated = day_order.store_seconds(self.tx, reordering.seconds)
        self.receipt.reordered_days = reordering.swapped_days
        self.receipt.rerated = max(self.receipt.rerated, rerated - self.receipt.matches)
        return reordering.seconds_before

    def _store_byes(self, byes: _ByeRows, new_player_ids: Mapping[int, int], event_ids: Mapping[EventDay, int]) -> None:
        """Store the sheet's byes, and warn of those that are left out.

        Refuses a bye in a round where the player also has a match, unless the options skip faulty rows.
        """
        byes_by_event = defaultdict(list)
        for row, player in byes:
            details = row.details
            player_id = new_player_ids.get(player.id, player.id)
            bye = Bye(row.row, player_id, player.name, details.round, details.stage, details.event_class)
            byes_by_event[event_ids[details.named_event, row.day]].append(bye)
        left_out = []
        for event_id, event_byes in byes_by_event.items():
            added, faults = tournaments.add_imported_byes(self.tx, event_id, event_byes)
            self.receipt.byes += added
            left_out += faults
        clashes = [finding for finding in left_out if finding.code == "bye_and_match"]
        if clashes and not self.options.skip_faulty:
            raise InvalidError(*clashes[:MAX_LISTED], count=len(clashes))
        self.receipt.warnings += [replace(finding, severity="warning") for finding in left_out[:MAX_LISTED]]

    def _warn_about_events(self, events: list[Event]) -> None:
        """Add to the receipt the warnings from adding these events, and those about their results."""
        self.receipt.warnings += [warning for event in events for warning in event.warnings][:MAX_LISTED]
        self.receipt.warnings += tournaments.warnings_after_import(self.tx, events)[:MAX_LISTED]


def _names_in(rows: list[Result], except_rows: Collection[int]) -> set[WrittenPlayer]:
    """Return the players as they are written in the rows, apart from the rows with these numbers."""
    return {who for row in rows if row.row not in except_rows for who in (row.winner, row.loser)}


def _overlap_question(count: int, *, is_answered: bool) -> Fault:
    """Return the question `overlap`: whether so many rows that equal stored matches are those, or rematches."""
    return fault("overlap", "The file has {count:row|rows} stored already.", field="on_overlap", count=count).offering(
        Choice(phrase("Import only the rest"), "on_overlap", "skip", is_for_all=True),
        Choice(phrase("Import them as rematches"), "on_overlap", "add", is_for_all=True),
        is_answered=is_answered,
    )
