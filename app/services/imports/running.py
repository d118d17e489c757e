"""Carry out an import that has been read. A dry run does all of it, and then rolls back."""

from collections.abc import Collection
from dataclasses import replace

from sqlalchemy import select

from app.db import tables as t
from app.faults import ConflictError, Fault, fault
from app.formats.sheets.reader import LISTED, RowFaults
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.imports import event_lookup, members, overlap, receipts, results
from app.services.imports.player_lookup import OpenName, PlayerLookup
from app.services.imports.reading import ImportOptions, ReadFile
from app.services.imports.receipts import RatingChange, Receipt
from app.services.imports.results import Progress
from app.services.players.identity import KnownPlayer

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
            receipts.keep(tx, job.id, receipt, filled)
    return receipt


def open_names(tx: Reading, file: ReadFile, options: ImportOptions) -> list[OpenName]:
    """The names to ask about, with those that `options` has settled, so that a choice can be changed."""
    unsettled = options.model_copy(update={"player": [], "create_players": False})
    return PlayerLookup(tx, file, unsettled).open_names()


class _Import:
    def __init__(self, tx: Writing, file: ReadFile, options: ImportOptions) -> None:
        self.tx, self.file, self.options = tx, file, options
        self.event = event_lookup.chosen_event(tx, options) or options.event
        self.cast = PlayerLookup(tx, file, options)
        self.faults = RowFaults(dict(file.faults.by_row))
        self.ratings_before = _ratings(tx)
        self.id = tx.insert(t.imports, at=tx.now, undone=False, receipt={}, **tx.actor.as_reporter)
        self.receipt = Receipt(self.id, tx.now, file.name, file.kind, options.dry_run)
        self.receipt.ignored_columns, self.receipt.warnings = file.ignored_columns, list(file.warnings)

    def store_results(self, progress: Progress) -> dict[int, list[str]]:
        tx, cast, receipt, doubts = self.tx, self.cast, self.receipt, RowFaults()
        days = results.sound_days(self.file.results, cast.meant, tx.today, self.faults, doubts)
        self._settle_faults(has_sound_rows=bool(days))
        ids = {who: found.id for who, found in cast.meant.items() if isinstance(found, KnownPlayer)}
        stored = overlap.stored_rows(tx, days, ids, cast.roster.by_id)
        self._settle_overlap(
            stored,
            [
                fault("already_stored", "This row equals match {id}.", id=stored[row]).at(row=row)
                for row in sorted(stored)[:LISTED]
            ],
        )
        if stored and self.options.on_overlap == "skip":
            days = {day: kept for day, rows in days.items() if (kept := [r for r in rows if r.row not in stored])}
        playing = {ids[who] for rows in days.values() for result in rows for who in (result.winner, result.loser)}
        new = [player for player in cast.new_keys if player.id in playing]
        events = event_lookup.find_or_add(tx, days, self.event, self.id)
        event_lookup.check_days(days, events, doubts)
        receipt.warnings += [*doubts.first(), *results.check_direction(self.file.results)]
        self._note_new(new)
        made = cast.create(tx, self.id, new, {})
        ids = {who: made.get(player_id, player_id) for who, player_id in ids.items()}
        receipt.matches = sum(map(len, days.values()))
        event_ids = {event_day: event.id for event_day, event in events.items()}
        receipt.rerated = results.store(tx, days, ids, event_ids, self.id, progress)
        return {}

    def store_players(self) -> dict[int, list[str]]:
        entries = members.sound_entries(self.tx, self.file.members, self.cast, self.faults)
        self._settle_faults(has_sound_rows=bool(entries))
        same = [entry for entry in entries if entry.adds_nothing]
        self._settle_overlap(
            same,
            [
                fault("already_stored", "{name} is stored already.", name=entry.player.name).at(row=entry.row)
                for entry in same[:LISTED]
            ],
        )
        self._note_new([entry.player for entry in entries if entry.player.id < 0])
        self.receipt.updated_players = len(entries) - len(same) - len(self.receipt.new_players)
        return members.store(self.tx, entries, self.cast, self.id)

    def _settle_faults(self, *, has_sound_rows: bool) -> None:
        if self.faults.by_row and not (self.options.skip_faulty and has_sound_rows):
            raise self.faults.error()
        self.receipt.skipped_rows, self.receipt.skipped = (
            len(self.faults.by_row),
            self.faults.first(_LONG_LIST),
        )

    def _settle_overlap(self, rows: Collection[object], first: list[Fault]) -> None:
        self.receipt.overlapping = len(rows)
        if rows and self.options.on_overlap == "refuse":
            summary = fault(
                "overlap",
                "The file has {count:row|rows} stored already. "
                "Import only the rest (on_overlap=skip), or all if they are rematches (on_overlap=add).",
                field="on_overlap",
                count=len(rows),
            )
            raise ConflictError(summary, *first[: LISTED - 1], count=len(rows) + 1)

    def _note_new(self, new: list[KnownPlayer]) -> None:
        self.receipt.new_players = [player.name for player in new]
        self.receipt.warnings += self.cast.warn_of_near_names(new)

    def finish(self) -> Receipt:
        p, is_dry = t.players.c, self.options.dry_run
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
