"""Take a sheet of results through the comparison, ask its questions, and give the changes that the answers call for."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cache, partial
from heapq import nsmallest
from itertools import chain

from app.db.rows import MatchRow
from app.faults import Fault, QuestionCode, fault
from app.formats.sheets.fields import MAX_LISTED
from app.formats.sheets.results import Result
from app.services import matches, players
from app.services.core.archive import Writing
from app.services.core.fields import MAX_ID
from app.services.events import Event
from app.services.imports import missing_matches, stored
from app.services.imports.comparing import asking, pairing, redating
from app.services.imports.comparing.edits import Answer, PairedRow, SettledRow, Settler, StoredMatch
from app.services.imports.comparing.lines import EditChoice, EditedRow, ListedRow, MissingMatch
from app.services.imports.comparing.pairing import Candidate, FaultyRow
from app.services.imports.comparing.rows import RowDigests, RowShapes
from app.services.imports.earlier_imports import EarlierAnswers
from app.services.imports.event_lookup import EventDay
from app.services.imports.reading import ImportOptions
from app.services.imports.result_rows import Days, in_entry_order
from app.services.matches import Change, SentVersion, Spellings, Wording
from app.services.players import KnownPlayer, PlayerLookup


class SheetPlanner:
    """Works out one sheet's plan. Call `find_unchanged`, then `compare`, and last `changes`. It stores nothing."""

    def __init__(self, tx: Writing, options: ImportOptions, usual_event: Event | str | None) -> None:
        self._tx, self._options = tx, options
        self._events = stored.event_names(tx, usual_event)
        self._digests, self._spellings = RowDigests(self._events), Spellings(tx)
        self._past = matches.past_of(tx)
        self._edit_choices, self._conflict_choices = options.edit_choices, options.conflict_choices
        self._named: dict[int, int] = {}
        """The match of each row whose external id is known."""
        self._stored: dict[int, StoredMatch] = {}
        self._settled: dict[int, tuple[Result, SettledRow]] = {}
        """The rows that are paired with a match, and are not as last sent."""
        self._said_to_be_stored: list[Result] = []
        self._said_to_be_new: set[int] = set()
        self._of_faulty_rows: set[int] = set()
        self.unchanged: dict[int, int] = {}
        """The match of each row that is as the club last sent it."""
        self.match_of: dict[int, int] = {}
        """The stored match of each row that is not added."""
        self.first_seen: dict[int, int] = {}
        """The match of each row that equals one which the club has not sent before."""
        self.days: Days = {}
        self.added: Days = {}
        self.edits: list[EditedRow] = []
        self.missing: list[MissingMatch] = []

    def find_unchanged(self, rows: Sequence[Result]) -> None:
        """Find the rows that are as the club last sent them. Nothing more is done with those, or with their names."""
        self._named = stored.named_matches(self._tx, rows)
        named = [row for row in rows if row.row in self._named]
        external_ids = {self._named[row.row]: row.external_id for row in named}
        self._stored = stored.with_their_pasts(self._tx, external_ids, self._past)
        for row in named:
            last = self._stored[self._named[row.row]].last
            if last and self._spellings.is_unchanged(row.winner, row.loser, self._digests.of(row), last.wording):
                self.unchanged[row.row] = self._named[row.row]
        if self._options.overlap != "add":
            self.unchanged |= stored.as_last_sent(self._tx, rows, self._digests, self._spellings, self._past)

    def compare(self, days: Days, lookup: PlayerLookup, faulty: Counter[FaultyRow], earlier: EarlierAnswers) -> None:
        """Decide what becomes of each sound row, and of each match that has left the file."""
        meant = {who: found for who, found in lookup.meant.items() if isinstance(found, KnownPlayer)}
        ids = {who: player.id for who, player in meant.items()}
        self._shapes = RowShapes(matches.blank_match(self._tx.actor, self._tx.import_id), ids, self._events)
        self._names = {player.id: player.name for player in meant.values()}
        self._settler = Settler(self._events, cache(self._name_of), self.may_change)
        self.days, self.match_of = days, dict(self.unchanged)
        self._take_named_and_answered_rows()
        if days and self._options.overlap != "add":
            gone = self._pair_the_other_rows(faulty)
            lacking = self._settle_redated_evenings(gone)
            self._settle_missing(gone, lacking, faulty, earlier)
        self.added = self._without(self.match_of)
        self.edits = [each.edit for _, (_, each) in sorted(self._settled.items()) if each.edit]
        earlier.keep_matches(each.match_id for each in self.edits if each.choice == "add")

    def _rows(self) -> Iterator[Result]:
        return chain.from_iterable(self.days.values())

    def _without(self, numbers: Collection[int]) -> Days:
        if not numbers:
            return self.days
        left = {day: [row for row in rows if row.row not in numbers] for day, rows in self.days.items()}
        return {day: rows for day, rows in left.items() if rows}

    def _name_of(self, player_id: int) -> str:
        return self._names.get(player_id) or players.get_row(self._tx, player_id).name

    def may_change(self, match: MatchRow) -> bool:
        return matches.is_own(self._tx, self._tx.actor, match) and matches.may_restore(self._tx, self._tx.actor, match)

    def answer_for(self, row: int) -> EditChoice | None:
        accepted: EditChoice | None = "keep" if "edited_row" in self._tx.accepted else None
        return self._edit_choices.get(row) or self._options.on_edit or accepted

    def _take_named_and_answered_rows(self) -> None:
        """Settle the rows whose match is known from their external id, or from the answer `same_as`."""
        questions = []
        for row in self._rows():
            if row.row in self.unchanged:
                continue
            if row.row in self._named:
                questions += self._settle(row, self._named[row.row], self.answer_for(row.row)).questions
            elif row.row in self._options.stored_as:
                self.match_of[row.row] = self._options.stored_as[row.row]
                self._said_to_be_stored.append(row)
        self._tx.ask(*sorted(questions, key=lambda each: each.row or 0))

    def _settle(self, row: Result, match_id: int, choice: EditChoice | None) -> SettledRow:
        """Compare a row with its match, and note what becomes of it."""
        match, said = self._stored[match_id], self._shapes.match_of(row)
        if match.last:  # A name that is written as before means whom it meant, whoever has it now.
            winner = self._spellings.player_meant(row.winner, match.last) or said.winner_id
            loser = self._spellings.player_meant(row.loser, match.last) or said.loser_id
            if winner != loser:
                said.winner_id, said.loser_id = winner, loser
        answer = Answer(choice, self._conflict_choices.get(row.row) or self._options.on_conflict)
        settled = self._settler.settle(PairedRow(row.row, said, match, may_add=row.row not in self._named), answer)
        self._settled[row.row] = row, settled
        if settled.edit and settled.edit.choice == "add":
            self._said_to_be_new.add(row.row)
        else:
            self.match_of[row.row] = match_id
        return settled

    def _pair_the_other_rows(self, faulty: Counter[FaultyRow]) -> set[int]:
        """Pair and settle the rows whose match is not known. Return the matches that have left the file."""
        open_days = self._without(self.match_of)
        known = {*self.match_of.values(), *self._named.values()}
        candidates = self._candidates(open_days, {day for day, _ in faulty if day}, known)
        days_and_pairs = {part for each in candidates for form in each.forms for part in (form.day, form.players)}
        rows = {
            row.row: row
            for row in chain.from_iterable(open_days.values() if candidates else ())
            if row.day in days_and_pairs or self._shapes.players_in(row) in days_and_pairs
        }
        outlines = {number: self._shapes.outline_of(row) for number, row in rows.items()}
        pairs = pairing.pair_rows(outlines, candidates, known, faulty, partial(stored.in_files_with, self._tx))
        self._of_faulty_rows = pairs.of_faulty_rows
        questions = []
        for number, match_id in sorted((pairs.equal | pairs.edited).items()):
            settled = self._settle(rows[number], match_id, self.answer_for(number))
            questions += settled.questions
            if not settled.edit and not self._was_sent_before(self._stored[match_id]):
                self.first_seen[number] = match_id
        self._tx.ask(*questions)
        self._take_rematches()
        return pairs.gone

    def _candidates(self, open_days: Days, faulty_days: set[date], known: set[int]) -> list[Candidate]:
        """Read the matches that the open rows may be. Imported matches go first, and then the oldest."""
        pairs = set()
        if self._past.snapshots:
            pairs = {self._shapes.players_in(row) for rows in open_days.values() for row in rows}
        has_ids = any(row.external_id for row in self._rows())
        ids = stored.candidate_ids(self._tx, open_days.keys() | faulty_days, pairs, self._past, sheet_has_ids=has_ids)
        found = stored.with_their_pasts(self._tx, dict.fromkeys(ids - known), self._past)
        self._stored |= found
        outlines_of = self._events.outlines_of
        return [
            Candidate(
                each.match.id,
                present=list(outlines_of(each.match)),
                sent=list(outlines_of(each.last.match)) if each.last else (),
                former=[outline for form in each.former for outline in outlines_of(form)],
            )
            for each in sorted(found.values(), key=lambda each: (each.match.import_id is None, each.match.id))
        ]

    def _was_sent_before(self, each: StoredMatch) -> bool:
        is_from_an_own_import = each.match.import_id and each.match.reporter_club_id == self._tx.actor.club_id
        return bool(each.last or is_from_an_own_import)

    def _take_rematches(self) -> None:
        """Add the rows that equal a stored match, where `rematch_row` says that they are another."""
        for number in self._options.rematches & (self.match_of.keys() - self._named.keys()):
            if number in self.unchanged or (number in self._settled and not self._settled[number][1].edit):
                for paired in (self.match_of, self.unchanged, self.first_seen, self._settled):
                    paired.pop(number, None)
                self._said_to_be_new.add(number)

    def _settle_redated_evenings(self, gone: set[int]) -> list[int]:
        """Ask about each day that repeats a stored evening. Return the matches that a moved evening has lost."""
        placed = self.match_of.keys() | self._said_to_be_new
        new_days = [rows for rows in self.days.values() if not any(row.row in placed for row in rows)]
        evenings = stored.evenings(self._tx, [self._first_pairs_of(rows) for rows in new_days], self._past)
        if not any(evenings):
            return []
        results = ({row.row: self._shapes.outline_of(row) for row in in_entry_order(rows)} for rows in new_days)
        accounted_for = {*self.match_of.values(), *(x.match.id for _, x in self._settled.values()), *gone}
        repeated = list(redating.find(results, evenings, accounted_for | self._of_faulty_rows))
        match_ids = [match_id for evening in repeated for match_id in evening.matches.values()]
        self._stored |= stored.with_their_pasts(self._tx, dict.fromkeys(match_ids), self._past)
        numbers = {number for evening in repeated for number in evening.matches}
        rows = {row.row: row for day in new_days for row in day if row.row in numbers}
        return [match_id for evening in repeated for match_id in self._settle_evening(evening, rows)]

    def _first_pairs_of(self, rows: list[Result]) -> list[frozenset[int]]:
        return list(dict.fromkeys(map(self._shapes.players_in, rows[: stored.PAIRS_LOOKED_UP])))

    def _settle_evening(self, evening: redating.Evening, rows: Mapping[int, Result]) -> list[int]:
        """Only an answer about this very evening moves its matches or leaves its rows out, since it may be another."""
        first = min(evening.matches)
        is_another = "same_evening" in self._tx.accepted or self._options.on_edit == "add"
        choice = self._edit_choices.pop(first, "add" if is_another else None)
        may_move = all(self.may_change(self._stored[match_id].match) for match_id in evening.matches.values())
        self._tx.ask(
            asking.about_an_evening(first, rows[first].day, evening.day, may_move=may_move, is_answered=bool(choice))
        )
        if choice in (None, "add"):
            self._said_to_be_new.update(evening.matches)
            return []
        for number, match_id in evening.matches.items():
            questions = self._settle(rows[number], match_id, choice).questions
            self._tx.ask(*(each for each in questions if each.code == "edited_twice"))
        return evening.lacking if choice == "correct" and may_move else []

    def _settle_missing(
        self, gone: set[int], lacking: list[int], faulty: Counter[FaultyRow], earlier: EarlierAnswers
    ) -> None:
        is_voiding = self._options.void or self._options.on_missing == "void"
        if gone and not is_voiding:
            held = set(self.claimed())
            for kept in earlier.kept_matches():  # A new version of a file that lacked these may lack them too.
                if kept.isdisjoint(held):
                    gone = gone - kept
        missing = missing_matches.still_counting(self._tx, gone, (min(self.days), max(self.days)), faulty, self._past)
        missing |= dict.fromkeys(lacking, False)
        self.missing = missing_matches.settle(self._tx, missing, self._options, self.may_change)
        earlier.keep_matches(missing.keys() - {each.match_id for each in self.missing if each.voided})

    def _corrections(self) -> Iterator[tuple[Result, MatchRow, MatchRow]]:
        """Yield each row that corrects its match, with the match before and after."""
        for row, settled in self._settled.values():
            if settled.edit and settled.edit.choice == "correct":
                yield row, self._stored[settled.match.id].match, settled.match

    @property
    def stores_anything(self) -> bool:
        return bool(self.added or any(self._corrections()) or any(each.voided for each in self.missing))

    def playing(self) -> set[int]:
        """Return the players of the matches that are added or corrected."""
        ids = self._shapes.ids
        found = {ids[who] for rows in self.added.values() for row in rows for who in (row.winner, row.loser)}
        return found.union(*((new.winner_id, new.loser_id) for _, _, new in self._corrections()))

    def moved_to_another_event(self) -> list[tuple[Result, int | None]]:
        """Return each such row, with the event that its match leaves."""
        return [(row, old.event_id) for row, old, new in self._corrections() if new.event_id != old.event_id]

    def events_of_changed_matches(self) -> set[int | None]:
        voided = matches.stored_among(self._tx, [each.match_id for each in self.missing if each.voided])
        return {each.event_id for each in (*voided.values(), *(old for _, old, _ in self._corrections()))}

    def rows_that_may_bring_an_event(self) -> Iterator[Result]:
        yield from chain.from_iterable(self.added.values())
        yield from (row for row, _ in self.moved_to_another_event())
        yield from self._said_to_be_stored

    def count_equal_rows(self) -> int:
        """Count the rows that are left out as stored, but not those whose external id says so."""
        return len(self.match_of.keys() - self._named.keys() - {each.row for each in self.edits})

    def claimed(self) -> list[int]:
        """Return the stored matches that the file holds."""
        return [*self.match_of.values(), *self._of_faulty_rows]

    def changes(self, new_players: Mapping[int, int], event_ids: Mapping[EventDay, int]) -> Iterator[Change]:
        """Yield the plan's changes, given the ids that the new players have got and each day's events."""

        def with_stored_ids(match: MatchRow, row: Result, unknown_event: int | None = None) -> MatchRow:
            match.winner_id = new_players.get(match.winner_id, match.winner_id)
            match.loser_id = new_players.get(match.loser_id, match.loser_id)
            if match.event_id and match.event_id < 0:
                match.event_id = event_ids.get((row.details.named_event, row.day), unknown_event)
            return match

        for number, (row, settled) in sorted(self._settled.items()):
            if number in self.match_of:
                old = MatchRow.of(self._stored[settled.match.id].match)
                version = with_stored_ids(settled.version, row, old.event_id)
                if min(version.winner_id, version.loser_id) < 0:  # The edit is not taken, so its newcomer is not added.
                    version = replace(version, winner_id=old.winner_id, loser_id=old.loser_id)
                change = Change(old, with_stored_ids(settled.match, row), number, self._version(version, row))
                change.is_rematch = number in self._options.rematches
                yield change
        for match in matches.stored_among(self._tx, [x.match_id for x in self.missing if x.voided]).values():
            yield Change(MatchRow.of(match), replace(MatchRow.of(match), voided=True))
        new_rows = (row for day in sorted(self.added) for row in in_entry_order(self.added[day]))
        for row in chain(self._said_to_be_stored, new_rows):
            yield self._addition(with_stored_ids(self._shapes.match_of(row), row), row)

    def _version(self, match: MatchRow, row: Result) -> SentVersion:
        digest_of = self._spellings.digest_of
        return SentVersion(match, Wording(digest_of(row.winner), digest_of(row.loser), self._digests.of(row)))

    def _addition(self, match: MatchRow, row: Result) -> Change:
        options, not_asked = self._options, list[QuestionCode]()
        change = Change(None, match, row.row, self._version(match, row), is_logged=False, not_asked=not_asked)
        change.same_as = options.stored_as.get(row.row)
        change.is_rematch = row.row in options.rematches
        if change.same_as is None and (options.on_overlap == "add" or row.row in self._said_to_be_new):
            not_asked.append("already_stored")
        if row.winner.key:  # Our own export has the matches behind the checkpoints that its player list has brought.
            not_asked.append("behind_checkpoint")
        return change

    def unused_choices(self, used: Collection[int]) -> Iterator[Fault]:
        """Yield a fault for each answer about an edit that names no edited row. Those in `used` are about an order."""
        answered = self._edit_choices.keys() | self._conflict_choices.keys()
        for row in sorted(answered - self._settled.keys() - self.unchanged.keys() - set(used))[:MAX_LISTED]:
            yield fault("not_an_edit", "Row {number} is not an edit of a stored match.", field="edit", number=row)

    def days_out_of_order(self) -> Iterator[tuple[date, list[Result]]]:
        """Yield the days that have stored matches and may not be rated as their rows stand, with their rows in turn."""
        if not self.match_of:
            return
        put_in_order = stored.days_put_in_order(self._tx, self.days)
        for day, rows in self.days.items():
            in_turn = in_entry_order(rows)
            ids = [self.match_of.get(row.row, MAX_ID) for row in in_turn]
            if min(ids) < MAX_ID and (ids != sorted(ids) or day in put_in_order):
                yield day, in_turn

    def listed(self, limit: int) -> tuple[list[ListedRow], list[ListedRow]]:
        """Return the first rows that are added, and the first that are left out as stored."""
        edited = {each.row for each in self.edits}
        added = nsmallest(limit, chain.from_iterable(self.added.values()))
        left_out = nsmallest(limit, (row for row in self._rows() if row.row in self.match_of and row.row not in edited))
        as_stored = matches.stored_among(self._tx, [self.match_of[row.row] for row in left_out])
        return (
            [ListedRow(row.row, self._settler.line_of(self._shapes.match_of(row))) for row in added],
            [
                ListedRow(row.row, matches.ResultLine.of_match(as_stored[match_id]), match_id)
                for row in left_out
                if (match_id := self.match_of[row.row]) in as_stored
            ],
        )
