"""Carry out an import that has been read. A dry run does all of it, and then rolls back."""

from dataclasses import replace
from itertools import islice

from sqlalchemy import select

from app.db import tables as t
from app.db.rows import ImportRow
from app.faults import ConflictError, Fault, fault, warning
from app.formats.sheets.reader import LISTED, RowFaults
from app.services import matches, players, tournaments
from app.services.core import references
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.imports import receipts
from app.services.imports.comparing import claims
from app.services.imports.comparing.settling import Settlement
from app.services.imports.lookups import event_lookup, nameless
from app.services.imports.reading import ImportOptions, ReadFile
from app.services.imports.receipts import RatingChange, Receipt
from app.services.imports.storing import members, player_changes, results
from app.services.imports.storing.results import Progress
from app.services.players import KnownPlayer, OpenName, PlayerLookup

_LONG_LIST = 1000


def run(tx: Writing, file: ReadFile, options: ImportOptions, progress: Progress = lambda *_: None) -> Receipt:
    tx.actor.authorise(Permission.IMPORT_FILES)
    with tx.db.begin_nested() as attempt:
        job = _Import(tx, file, options)
        filled = job.store_players() if file.kind == "players" else job.store_results(progress)
        receipt = job.finish()
        if options.dry_run:
            attempt.rollback()
        else:
            tournaments.store_places(tx)
            receipts.keep(job.tx, job.id, receipt, filled)
    return receipt


def open_names(tx: Reading, file: ReadFile) -> list[OpenName]:
    """The names to ask about, with those that are settled by now, so that a choice can be changed."""
    return PlayerLookup(tx, file.people, {}, may_create=file.kind == "players").open_names()


class _Import:
    def __init__(self, tx: Writing, file: ReadFile, options: ImportOptions) -> None:
        self.id = tx.add(ImportRow(0, **tx.actor.as_reporter, at=tx.now, undone=False, receipt={}))
        self.tx, self.file, self.options = replace(tx, import_id=self.id), file, options
        self.event = event_lookup.chosen_event(tx, options) or options.event
        may_create = options.create_players or file.kind == "players"
        self.lookup = PlayerLookup(tx, file.people, options.choices, may_create=may_create)
        self.about_nameless = nameless.recognise(tx, file.results, self.lookup, options.choices)
        self.faults = RowFaults(dict(file.faults.by_row))
        self.ratings_before = _ratings(tx)
        self.receipt = Receipt(self.id, tx.now, file.name, file.kind, options.dry_run, sheet=file.sheet or None)
        self.receipt.ignored_columns, self.receipt.warnings = file.ignored_columns, list(file.warnings)

    def store_results(self, progress: Progress) -> dict[int, list[str]]:
        tx, lookup, receipt, doubts = self.tx, self.lookup, self.receipt, RowFaults()
        rows = event_lookup.check_ids(tx, self.file.results, self.faults)
        days = results.sound_days(rows, lookup.meant, tx.today, self.faults, doubts)
        self._settle_faults(has_sound_rows=bool(days))
        settled = Settlement(tx, days, lookup, self.options, self.event, faulty=bool(self.faults.by_row))
        self._note(settled)
        with_events = {day: list(added) for day, added in settled.added.items()}
        for result in (moved := settled.moved_to_another_event()):
            with_events.setdefault(result.day, []).append(result)
        events = event_lookup.find_or_add(tx, with_events, self.event, self.id)
        event_ids = {event_day: event.id for event_day, event in events.items()}
        event_lookup.check_days(with_events, events, doubts)
        results.check_midnight(days, doubts)
        receipt.warnings += [*doubts.first(), *results.check_direction(self.file.results)]
        playing = settled.playing()
        self._note_new(new := [player for player in lookup.new_keys if player.id in playing])
        made = lookup.create(tx, new, {})
        ids = {who: made.get(player_id, player_id) for who, player_id in settled.ids.items()}
        new_events = {result.row: event_ids[result.details.named_event, result.day] for result in moved}
        rerated = matches.change_all(tx, settled.changed_matches(ids, new_events))
        receipt.rerated = max(rerated, results.store(tx, settled.added, ids, event_ids, self.id, progress))
        claims.keep(tx, self.id, settled.claimed())
        receipt.warnings += _reported_by_players(tx, self.id)
        touched = list(dict.fromkeys(events.values()))
        receipt.warnings += [each for event in touched for each in event.warnings][:LISTED]
        receipt.warnings += tournaments.warnings_after_import(tx, touched)[:LISTED]
        return {}

    def _note(self, settled: Settlement) -> None:
        receipt, stored = self.receipt, settled.stored
        first = [
            fault("already_stored", "This row equals match {id}.", id=stored[row]).at(row=row)
            for row in sorted(stored)[:LISTED]
        ]
        receipt.warnings += (doubts := list(settled.warnings()))
        edited = [replace(each, severity="error") for each in doubts if each.code == "edited_row"]
        self._settle_overlap(len(stored) + len(settled.edits), edited + first)
        receipt.matches, receipt.corrected = sum(map(len, settled.added.values())), len(settled.corrected)
        receipt.voided = sum(each.voided for each in settled.missing)
        receipt.edited_rows, receipt.missing_matches = settled.edits[:_LONG_LIST], settled.missing[:_LONG_LIST]
        if self.options.dry_run:
            receipt.added_rows, receipt.stored_rows = settled.listed(_LONG_LIST)

    def store_players(self) -> dict[int, list[str]]:
        listed_members, left_out = members.without_forgotten(self.file.members, self.lookup)
        self.receipt.warnings += left_out[:LISTED]
        entries = members.sound_entries(self.tx, listed_members, self.lookup, self.faults, self.options)
        self._settle_faults(has_sound_rows=bool(entries))
        changes = self.receipt.player_changes = [change for entry in entries for change in entry.changes]
        same = [entry for entry in entries if entry.adds_nothing and not entry.changes]
        self._settle_overlap(
            len(same),
            [
                fault("already_stored", "{name} is stored already.", name=entry.player.name).at(row=entry.row)
                for entry in same[:LISTED]
            ],
        )
        self._note_new([entry.player for entry in entries if entry.player.id < 0])
        self.receipt.updated_players = sum(entry.player.id > 0 and not entry.adds_nothing for entry in entries)
        self.receipt.warnings += islice(members.alias_warnings(entries, self.lookup), LISTED)
        listed: dict[int, list[str]] = {entry.player.id: [] for entry in entries if entry.player.id > 0}
        filled = members.store(self.tx, entries, self.lookup, self.id)
        player_changes.apply(self.tx, changes, self.options)
        return listed | filled

    def _settle_faults(self, *, has_sound_rows: bool) -> None:
        if self.faults.by_row and not (self.options.skip_faulty and has_sound_rows):
            raise self.faults.error()
        self.receipt.skipped_rows, self.receipt.skipped = (
            len(self.faults.by_row),
            self.faults.first(_LONG_LIST),
        )

    def _settle_overlap(self, count: int, first: list[Fault]) -> None:
        self.receipt.overlapping = count
        if count and self.options.on_overlap == "refuse":
            summary = fault(
                "overlap",
                "The file has {count:row|rows} stored already. "
                "Import only the rest (on_overlap=skip), or all if they are rematches (on_overlap=add).",
                field="on_overlap",
                count=count,
            )
            raise ConflictError(summary, *first[: LISTED - 1], count=count + 1)

    def _note_new(self, new: list[KnownPlayer]) -> None:
        self.receipt.new_players = [player.name for player in new]
        self.receipt.warnings += [
            *self.lookup.warn_of_near_names(new),
            *islice(self.lookup.doubts(), LISTED),
            *self.about_nameless[:LISTED],
        ]

    def finish(self) -> Receipt:
        p, is_dry = t.players.c, self.options.dry_run
        players.remember_names(self.tx, self.lookup.answers)
        self.receipt.remembered_names = [(name, player.label) for name, player in self.lookup.recalled.items()]
        changes = []
        query = select(p.id, p.name, p.start_rating, t.standings.c.rating).join(t.standings)
        for player_id, name, start, after in self.tx.db.execute(query).all():
            if (before := self.ratings_before.get(player_id, start)) != after:
                shown_id = None if is_dry and player_id not in self.ratings_before else player_id
                changes.append(RatingChange(shown_id, name, before, after, after - before))
        changes.sort(key=lambda each: -abs(each.change))
        largest = sorted(changes[:_LONG_LIST], key=lambda each: -each.change)
        return replace(self.receipt, id=None if is_dry else self.id, rating_changes=largest)


def _ratings(tx: Reading) -> dict[int, float]:
    return dict(tx.db.execute(select(t.standings.c.player_id, t.standings.c.rating)).all())


def _reported_by_players(tx: Writing, import_id: int) -> list[Fault]:
    """Of the reports that the importer may see."""
    s = t.submissions.c
    found = select(s.id).join(t.matches, matches.IS_AS_SUBMITTED).where(t.matches.c.import_id == import_id)
    if not tx.actor.may(Permission.CHANGE_ANY):
        found = found.where(s.club_id == tx.actor.club_id)
    return [
        warning(
            "already_reported",
            "A player has reported one of these matches, as report {id}. Reject that, unless it is a rematch.",
            id=each,
        )
        for each in tx.db.scalars(found.where(references.is_pending(tx)).distinct().order_by(s.id).limit(LISTED))
    ]
