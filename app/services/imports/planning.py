"""Work out what a sheet of results means for the stored matches: ask its questions, and give the changes to make.

Rows are known by their numbers, and matches by their ids.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cache, partial
from heapq import nsmallest
from itertools import chain
from typing import NamedTuple

from app.db.rows import MatchRow
from app.faults import Fault, QuestionCode, fault
from app.formats.sheets.fields import MAX_LISTED
from app.formats.sheets.results import Result
from app.services import matches, players
from app.services.core.archive import Writing
from app.services.core.fields import MAX_ID
from app.services.events import Event
from app.services.imports import earlier_imports, missing_matches, stored
from app.services.imports.comparing import pairing, redating
from app.services.imports.comparing.edits import (
    EditAnswers,
    EditChoice,
    EditedRow,
    PairedRow,
    RowComparer,
    RowDecision,
    StoredMatch,
)
from app.services.imports.comparing.pairing import Candidate, FaultyRow
from app.services.imports.comparing.rows import RowConverter, RowDigests
from app.services.imports.earlier_imports import EarlierAnswers
from app.services.imports.event_lookup import EventDay
from app.services.imports.reading import ImportOptions
from app.services.imports.receipts import ListedRow, MissingMatch
from app.services.imports.result_rows import Days, in_entry_order
from app.services.matches import Change, SentVersion, Spellings, Wording
from app.services.players import KnownPlayer, PlayerLookup


class StoredIds(NamedTuple):
    """The ids that a sheet's new players and its events have, once they are stored."""

    of_new_players: Mapping[int, int]
    """By the negative id that each had."""
    of_events: Mapping[EventDay, int]

    def put_into(self, match: MatchRow, row: Result, fallback_event_id: int | None = None) -> None:
        """Replace the negative ids in a row's match with the stored ones."""
        match.winner_id = self.of_new_players.get(match.winner_id, match.winner_id)
        match.loser_id = self.of_new_players.get(match.loser_id, match.loser_id)
        if match.event_id and match.event_id < 0:
            match.event_id = self.of_events.get((row.details.named_event, row.day), fallback_event_id)


class _Correction(NamedTuple):
    """A row that corrects its match, with the match before and after."""

    row: Result
    old: MatchRow
    new: MatchRow


class SheetPlanner:
    """Works out one sheet's plan. Call `find_unchanged`, then `compare`, and last `changes`. It stores nothing."""

    def __init__(self, tx: Writing, options: ImportOptions, default_event: Event | str | None) -> None:
        self._tx = tx
        self._options = options
        self._past = matches.past_of(tx)
        self._events = stored.event_names(tx, default_event)
        self._digests = RowDigests(self._events)
        self._spellings = Spellings(tx)
        self._edit_choices = options.edit_choices
        self._conflict_choices = options.conflict_choices

        self._by_external_id: dict[int, int] = {}
        """The match of each row whose external id is known."""
        self._stored: dict[int, StoredMatch] = {}
        """The matches that have been read so far."""
        self._decisions: dict[int, tuple[Result, RowDecision]] = {}
        """The rows that are paired with a match, and are not as last sent."""
        self._answered_as_stored: list[Result] = []
        """The rows that `same_as` names."""
        self._answered_as_new: set[int] = set()
        """The rows that are like a stored match, and are added all the same."""
        self._of_faulty_rows: set[int] = set()
        """The matches whose rows are in the file, but are left out."""

        self.unchanged: dict[int, int] = {}
        """The match of each row that is as the club last sent it."""
        self.match_of: dict[int, int] = {}
        """The stored match of each row that is not added."""
        self.first_seen: dict[int, int] = {}
        """The match of each row that equals one which the club has not sent before."""
        self.days: Days = {}
        """All sound rows."""
        self.added: Days = {}
        """The rows that become new matches."""
        self.edits: list[EditedRow] = []
        self.missing: list[MissingMatch] = []

    def find_unchanged(self, rows: Sequence[Result]) -> None:
        """Fill `unchanged` with the rows that are as the club last sent them.

        Nothing more is done with those, or with their names.
        """
        self._by_external_id = stored.find_by_external_id(self._tx, rows)
        identified = [(row, self._by_external_id[row.row]) for row in rows if row.row in self._by_external_id]
        self._read_matches({match_id: row.external_id for row, match_id in identified})
        for row, match_id in identified:
            last = self._stored[match_id].last_sent
            if last and self._spellings.is_unchanged(row.winner, row.loser, self._digests.of(row), last.wording):
                self.unchanged[row.row] = match_id
        if self._options.overlap != "add":
            self.unchanged |= stored.find_as_last_sent(self._tx, rows, self._digests, self._spellings, self._past)

    def compare(self, days: Days, lookup: PlayerLookup, faulty: Counter[FaultyRow], earlier: EarlierAnswers) -> None:
        """Decide what becomes of each sound row and of each match that has left the file, and ask what is in doubt."""
        self._use_players(lookup)
        self.days = days
        self.match_of = dict(self.unchanged)
        self._decide_identified_rows()
        if days and self._options.overlap != "add":
            gone = self._pair_the_other_rows(faulty)
            lost_by_moved_evenings = self._decide_redated_evenings(gone)
            self._decide_missing_matches(gone, lost_by_moved_evenings, faulty, earlier)
        self.added = self._days_without_stored_rows()
        self.edits = [decision.edit for _, decision in self._decisions_in_order() if decision.edit]
        earlier.remember_kept_matches(edit.match_id for edit in self.edits if edit.choice == "add")

    def changes(self, ids: StoredIds) -> Iterator[Change]:
        """Yield the plan's changes: those of the paired rows, then the voidings, and last the new matches."""
        for row, decision in self._decisions_in_order():
            if row.row in self.match_of:
                yield self._change_by_paired_row(row, decision, ids)
        for match in self._read_matches_to_void():
            yield Change(MatchRow.of(match), replace(MatchRow.of(match), voided=True))
        new_rows = (row for day in sorted(self.added) for row in in_entry_order(self.added[day]))
        for row in chain(self._answered_as_stored, new_rows):
            yield self._addition(row, ids)

    # What the plan comes to, once `compare` has run.

    @property
    def stores_anything(self) -> bool:
        """Return whether the plan adds, corrects or voids any match."""
        return bool(self.added or self._corrections() or any(missing.voided for missing in self.missing))

    def player_ids(self) -> set[int]:
        """Return the players of the matches that are added or corrected."""
        ids = self._converter.player_ids
        found = {ids[who] for rows in self.added.values() for row in rows for who in (row.winner, row.loser)}
        for correction in self._corrections():
            found.update((correction.new.winner_id, correction.new.loser_id))
        return found

    def moved_to_another_event(self) -> list[tuple[Result, int | None]]:
        """Return each row that moves its match to another event, with the event that the match leaves."""
        return [(row, old.event_id) for row, old, new in self._corrections() if new.event_id != old.event_id]

    def events_of_changed_matches(self) -> set[int | None]:
        """Return the events that the matches which are corrected or voided are in, before the plan is applied."""
        corrected = [correction.old for correction in self._corrections()]
        return {match.event_id for match in (*self._read_matches_to_void(), *corrected)}

    def rows_that_may_bring_an_event(self) -> Iterator[Result]:
        """Yield the rows whose events must be found or added: the new, the moved, and those that `same_as` names."""
        yield from chain.from_iterable(self.added.values())
        yield from (row for row, _ in self.moved_to_another_event())
        yield from self._answered_as_stored

    def count_equal_rows(self) -> int:
        """Count the rows that are left out as stored, but not those whose external id says so."""
        return len(self.match_of.keys() - self._by_external_id.keys() - {edit.row for edit in self.edits})

    def claimed(self) -> list[int]:
        """Return the stored matches that the file holds."""
        return [*self.match_of.values(), *self._of_faulty_rows]

    def check_edit_answers(self, rows_about_order: Collection[int]) -> Iterator[Fault]:
        """Yield a fault for each `edit=ROW=…` or `conflict=ROW=…` whose row is no edit and begins no reordered day."""
        answered = self._edit_choices.keys() | self._conflict_choices.keys()
        unused = answered - self._decisions.keys() - self.unchanged.keys() - set(rows_about_order)
        for number in sorted(unused)[:MAX_LISTED]:
            yield fault("not_an_edit", "Row {number} is not an edit of a stored match.", field="edit", number=number)

    def days_out_of_order(self) -> Iterator[tuple[date, list[Result]]]:
        """Yield the days that have stored matches and may not be rated as their rows stand, with their rows in turn."""
        if not self.match_of:
            return
        reordered_before = stored.reordered_days(self._tx, self.days)
        for day, rows in self.days.items():
            ordered_rows = in_entry_order(rows)
            match_ids = [self.match_of.get(row.row, MAX_ID) for row in ordered_rows]  # A new match gets a higher id.
            has_stored_matches = min(match_ids) < MAX_ID
            if has_stored_matches and (match_ids != sorted(match_ids) or day in reordered_before):
                yield day, ordered_rows

    def first_added_rows(self, limit: int) -> list[ListedRow]:
        """Return the first rows that become new matches, as a preview lists them."""
        rows = nsmallest(limit, chain.from_iterable(self.added.values()))
        return [ListedRow(row.row, self._comparer.line_of(self._converter.match_of(row))) for row in rows]

    def first_stored_rows(self, limit: int) -> list[ListedRow]:
        """Return the first rows that are left out as stored and are not edits, as a preview lists them."""
        edited = {edit.row for edit in self.edits}
        rows = nsmallest(limit, (row for row in self._rows() if row.row in self.match_of and row.row not in edited))
        by_id = matches.stored_among(self._tx, [self.match_of[row.row] for row in rows])
        listed = []
        for row in rows:
            match_id = self.match_of[row.row]
            if match_id in by_id:
                listed.append(ListedRow(row.row, matches.ResultLine.of_match(by_id[match_id]), match_id))
        return listed

    def may_change(self, match: MatchRow) -> bool:
        """Return whether the user may correct a match, and restore it if it is voided."""
        return matches.is_own(self._tx, self._tx.actor, match) and matches.may_restore(self._tx, self._tx.actor, match)

    def answer_for(self, number: int) -> EditChoice | None:
        """Return the answer to `edited_row` for a row: its own, or else the one for all rows, or None."""
        if choice := self._edit_choices.get(number) or self._options.on_edit:
            return choice
        return "keep" if "edited_row" in self._tx.accepted else None

    # The steps of `compare`.

    def _use_players(self, lookup: PlayerLookup) -> None:
        """Set up the conversion and the comparison of rows, now that it is known whom each name means."""
        known = {who: player for who, player in lookup.meant.items() if isinstance(player, KnownPlayer)}
        player_ids = {who: player.id for who, player in known.items()}
        blank = matches.blank_match(self._tx.actor, self._tx.import_id)
        self._names = {player.id: player.name for player in known.values()}
        self._converter = RowConverter(blank, player_ids, self._events)
        self._comparer = RowComparer(self._events, cache(self._name_of), self.may_change)

    def _decide_identified_rows(self) -> None:
        """Decide on the rows whose match is known from their external id, or from the answer `same_as`."""
        questions = []
        for row in self._rows():
            if row.row in self.unchanged:
                continue
            if row.row in self._by_external_id:
                questions += self._decide(row, self._by_external_id[row.row], self.answer_for(row.row)).questions
            elif row.row in self._options.stored_as:
                self.match_of[row.row] = self._options.stored_as[row.row]
                self._answered_as_stored.append(row)
        self._tx.ask(*sorted(questions, key=lambda asked: asked.row or 0))

    def _decide(self, row: Result, match_id: int, choice: EditChoice | None) -> RowDecision:
        """Compare a row with its match, and note what becomes of it. Its questions are returned, and not yet asked."""
        stored_match = self._stored[match_id]
        as_match = self._converter.match_of(row)
        if stored_match.last_sent:  # A name that is written as before means whom it meant, whoever has it now.
            winner = self._spellings.player_meant(row.winner, stored_match.last_sent) or as_match.winner_id
            loser = self._spellings.player_meant(row.loser, stored_match.last_sent) or as_match.loser_id
            if winner != loser:
                as_match.winner_id = winner
                as_match.loser_id = loser
        paired = PairedRow(row.row, as_match, stored_match, may_add=row.row not in self._by_external_id)
        answers = EditAnswers(choice, self._conflict_choices.get(row.row) or self._options.on_conflict)
        decision = self._comparer.decide(paired, answers)
        self._decisions[row.row] = (row, decision)
        if decision.edit and decision.edit.choice == "add":
            self._answered_as_new.add(row.row)
        else:
            self.match_of[row.row] = match_id
        return decision

    def _pair_the_other_rows(self, faulty: Counter[FaultyRow]) -> set[int]:
        """Pair the rows whose match is not known, and decide on them. Return the matches that have left the file."""
        open_days = self._days_without_stored_rows()
        known = {*self.match_of.values(), *self._by_external_id.values()}
        candidates = self._read_candidates(open_days, {day for day, _ in faulty if day}, known)
        rows = self._rows_near(candidates, open_days)
        outlines = {number: self._converter.outline_of(row) for number, row in rows.items()}
        in_files_with = partial(earlier_imports.matches_in_files_with, self._tx)
        pairs = pairing.pair_rows(outlines, candidates, known, faulty, in_files_with)
        self._of_faulty_rows = pairs.of_faulty_rows
        questions = []
        for number, match_id in sorted((pairs.equal | pairs.edited).items()):
            decision = self._decide(rows[number], match_id, self.answer_for(number))
            questions += decision.questions
            if not decision.edit and not self._was_sent_before(self._stored[match_id]):
                self.first_seen[number] = match_id
        self._tx.ask(*questions)
        self._unpair_rematches()
        return pairs.gone

    def _read_candidates(self, open_days: Days, faulty_days: set[date], known: set[int]) -> list[Candidate]:
        """Read the matches that the open rows may be. Imported matches go first, and then the oldest."""
        pairs = set()
        if self._past.snapshots:  # Only a match that was changed by hand is looked for by its players.
            pairs = {self._converter.players_in(row) for rows in open_days.values() for row in rows}
        has_ids = any(row.external_id for row in self._rows())
        ids = stored.candidate_ids(self._tx, open_days.keys() | faulty_days, pairs, self._past, sheet_has_ids=has_ids)
        found = self._read_matches(dict.fromkeys(ids - known))
        found.sort(key=lambda candidate: (candidate.match.import_id is None, candidate.match.id))
        return [self._as_candidate(candidate) for candidate in found]

    def _as_candidate(self, stored_match: StoredMatch) -> Candidate:
        """Return a match with its outlines: as it is, as the club last sent it, and as it has been."""
        outlines_of = self._events.outlines_of
        last_sent = stored_match.last_sent
        return Candidate(
            stored_match.match.id,
            present=list(outlines_of(stored_match.match)),
            sent=list(outlines_of(last_sent.match)) if last_sent else (),
            snapshots=[outline for snapshot in stored_match.snapshots for outline in outlines_of(snapshot)],
        )

    def _rows_near(self, candidates: list[Candidate], open_days: Days) -> dict[int, Result]:
        """Return the open rows that have the day or the two players of a candidate. No other row can be paired."""
        if not candidates:
            return {}
        outlines = [outline for candidate in candidates for outline in candidate.outlines]
        days = {outline.day for outline in outlines}
        pairs = {outline.players for outline in outlines}
        return {
            row.row: row
            for row in chain.from_iterable(open_days.values())
            if row.day in days or self._converter.players_in(row) in pairs
        }

    def _was_sent_before(self, stored_match: StoredMatch) -> bool:
        """Return whether the club has a sent version of the match, or has imported it itself."""
        match = stored_match.match
        is_from_own_import = match.import_id and match.reporter_club_id == self._tx.actor.club_id
        return bool(stored_match.last_sent or is_from_own_import)

    def _unpair_rematches(self) -> None:
        """Let the rows that equal a stored match be added after all, where `rematch_row` says that they are another."""
        for number in self._options.rematches & (self.match_of.keys() - self._by_external_id.keys()):
            if self._equals_its_match(number):
                for by_row in (self.match_of, self.unchanged, self.first_seen, self._decisions):
                    by_row.pop(number, None)
                self._answered_as_new.add(number)

    def _equals_its_match(self, number: int) -> bool:
        """Return whether a row is as last sent, or has been paired with a match that it does not change."""
        if number in self.unchanged:
            return True
        if number not in self._decisions:
            return False
        _, decision = self._decisions[number]
        return decision.edit is None

    def _decide_redated_evenings(self, gone: set[int]) -> list[int]:
        """Ask about each day that repeats a stored evening. Return the matches that a moved evening has lost."""
        decided = self.match_of.keys() | self._answered_as_new
        new_days = [rows for rows in self.days.values() if not any(row.row in decided for row in rows)]
        evenings = self._find_repeated_evenings(new_days, gone)
        if not evenings:
            return []
        self._read_matches(dict.fromkeys(match_id for evening in evenings for match_id in evening.matches.values()))
        numbers = {number for evening in evenings for number in evening.matches}
        rows = {row.row: row for row in chain.from_iterable(new_days) if row.row in numbers}
        lost = []
        for evening in evenings:
            lost += self._decide_evening(evening, rows)
        return lost

    def _find_repeated_evenings(self, new_days: list[list[Result]], gone: set[int]) -> list[redating.RepeatedEvening]:
        """Return the stored evenings that the new days repeat, among the matches that the file does not account for."""
        evenings = stored.read_evenings(self._tx, [self._first_pairs_of(rows) for rows in new_days], self._past)
        if not any(evenings):
            return []
        outlines = ({row.row: self._converter.outline_of(row) for row in in_entry_order(rows)} for rows in new_days)
        compared = [decision.match.id for _, decision in self._decisions.values()]
        accounted_for = {*self.match_of.values(), *compared, *gone, *self._of_faulty_rows}
        return list(redating.find(outlines, evenings, accounted_for))

    def _first_pairs_of(self, rows: list[Result]) -> list[frozenset[int]]:
        """Return the different pairs of players in the first few of a day's rows."""
        return list(dict.fromkeys(map(self._converter.players_in, rows[: stored.PAIRS_LOOKED_UP])))

    def _decide_evening(self, evening: redating.RepeatedEvening, rows: Mapping[int, Result]) -> list[int]:
        """Ask whether some rows are a stored evening, and follow the answer. Return the matches that it has lost.

        Only an answer about this very evening moves its matches or leaves its rows out, since it may be another.
        """
        first_row = min(evening.matches)
        choice = self._edit_choices.pop(first_row, None)
        if not choice and ("same_evening" in self._tx.accepted or self._options.on_edit == "add"):
            choice = "add"
        its_matches = [self._stored[match_id].match for match_id in evening.matches.values()]
        may_move = all(self.may_change(match) for match in its_matches if not match.voided)
        new_day = rows[first_row].day
        asked = redating.evening_question(first_row, new_day, evening.day, may_move=may_move, is_answered=bool(choice))
        self._tx.ask(asked)
        if choice in (None, "add"):
            self._answered_as_new.update(evening.matches)
            return []
        for number, match_id in evening.matches.items():
            decision = self._decide(rows[number], match_id, choice)
            self._tx.ask(*(conflict for conflict in decision.questions if conflict.code == "edited_twice"))
        if choice == "correct" and may_move:
            return evening.without_a_row
        return []

    def _decide_missing_matches(
        self, gone: set[int], lost_by_moved_evenings: list[int], faulty: Counter[FaultyRow], earlier: EarlierAnswers
    ) -> None:
        """Ask about the matches that have left the file, fill `missing`, and remember those that go on counting."""
        is_voiding = self._options.void or self._options.on_missing == "void"
        if gone and not is_voiding:
            claimed = set(self.claimed())
            for kept in earlier.kept_matches():  # A later copy of a file that lacked these may lack them too.
                if kept.isdisjoint(claimed):
                    gone = gone - kept
        period = (min(self.days), max(self.days))
        voidable_in_bulk = missing_matches.still_counting(self._tx, gone, period, faulty, self._past)
        voidable_in_bulk |= dict.fromkeys(lost_by_moved_evenings, False)
        self.missing = missing_matches.ask_and_list(self._tx, voidable_in_bulk, self._options, self.may_change)
        voided = {missing.match_id for missing in self.missing if missing.voided}
        earlier.remember_kept_matches(voidable_in_bulk.keys() - voided)

    # The steps of `changes`.

    def _change_by_paired_row(self, row: Result, decision: RowDecision, ids: StoredIds) -> Change:
        """Return the change that keeps a row as its match's sent version, and corrects the match if that is decided."""
        old = MatchRow.of(self._stored[decision.match.id].match)
        as_sent = decision.sent_version
        ids.put_into(as_sent, row, fallback_event_id=old.event_id)
        if min(as_sent.winner_id, as_sent.loser_id) < 0:  # The edit is not taken, so its newcomer is not added.
            as_sent = replace(as_sent, winner_id=old.winner_id, loser_id=old.loser_id)
        ids.put_into(decision.match, row)
        change = Change(old, decision.match, row.row, self._sent_version(as_sent, row))
        change.is_rematch = row.row in self._options.rematches
        return change

    def _addition(self, row: Result, ids: StoredIds) -> Change:
        """Return the change that adds a row as a match, or that joins it to the match which `same_as` names."""
        match = self._converter.match_of(row)
        ids.put_into(match, row)
        same_as = self._options.stored_as.get(row.row)
        not_asked: list[QuestionCode] = []
        if same_as is None and (self._options.on_overlap == "add" or row.row in self._answered_as_new):
            not_asked.append("already_stored")
        if row.winner.key:  # Our own export has the matches behind the checkpoints that its player list has brought.
            not_asked.append("behind_checkpoint")
        change = Change(None, match, row.row, self._sent_version(match, row), is_logged=False, not_asked=not_asked)
        change.same_as = same_as
        change.is_rematch = row.row in self._options.rematches
        return change

    def _sent_version(self, match: MatchRow, row: Result) -> SentVersion:
        """Return a match with the digests of its row's words, by which the row is known when it comes again."""
        digest_of = self._spellings.digest_of
        return SentVersion(match, Wording(digest_of(row.winner), digest_of(row.loser), self._digests.of(row)))

    # Shared by the steps.

    def _rows(self) -> Iterator[Result]:
        """Yield all sound rows, a day at a time."""
        return chain.from_iterable(self.days.values())

    def _days_without_stored_rows(self) -> Days:
        """Return the rows that have no stored match so far, by day."""
        if not self.match_of:
            return self.days
        remaining = {day: [row for row in rows if row.row not in self.match_of] for day, rows in self.days.items()}
        return {day: rows for day, rows in remaining.items() if rows}

    def _decisions_in_order(self) -> list[tuple[Result, RowDecision]]:
        """Return each compared row with its decision, in the order of the file."""
        return [self._decisions[number] for number in sorted(self._decisions)]

    def _corrections(self) -> list[_Correction]:
        """Return each row that corrects its match, with the match before and after."""
        return [
            _Correction(row, self._stored[decision.match.id].match, decision.match)
            for row, decision in self._decisions.values()
            if decision.edit and decision.edit.choice == "correct"
        ]

    def _read_matches(self, external_ids: dict[int, str | None]) -> list[StoredMatch]:
        """Read some matches, keep them for the later steps, and return them. Each id has the sheet's external id."""
        found = stored.read_matches(self._tx, external_ids, self._past)
        self._stored |= found
        return list(found.values())

    def _read_matches_to_void(self) -> list[MatchRow]:
        """Read the missing matches that the answers void."""
        match_ids = [missing.match_id for missing in self.missing if missing.voided]
        return list(matches.stored_among(self._tx, match_ids).values())

    def _name_of(self, player_id: int) -> str:
        """Return the name of a player in the sheet, or of any stored player."""
        return self._names.get(player_id) or players.get_row(self._tx, player_id).name
