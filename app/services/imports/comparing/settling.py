"""Settle a file of results against the archive: what is added, what is left out, and which matches change."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from datetime import date
from heapq import nsmallest
from itertools import chain, islice

from app.db import bulk
from app.db.rows import MatchRow
from app.faults import Fault, fault, refuse_errors
from app.formats.sheets.reader import LISTED
from app.formats.sheets.results import Glimpse, Result
from app.rules.facts import facts_of
from app.services import matches
from app.services.core.archive import Writing
from app.services.core.fields import MAX_ID
from app.services.core.versions import version_of
from app.services.events import Event
from app.services.imports.answers import EarlierAnswers
from app.services.imports.comparing import asking, lines, overlap, pairing
from app.services.imports.comparing.lines import EditChoice, EditedRow, ListedRow, MissingMatch
from app.services.imports.reading import ImportOptions
from app.services.imports.storing.results import Days, in_entry_order
from app.services.ledger import second_of
from app.services.matches import ResultLine
from app.services.players import KnownPlayer, PlayerLookup

LONG_LIST = 1000


class Settlement:
    """Works everything out and asks its questions when it is made, and stores nothing."""

    def __init__(
        self,
        tx: Writing,
        days: Days,
        lookup: PlayerLookup,
        options: ImportOptions,
        earlier: EarlierAnswers,
        usual_event: Event | str | None,
        faulty: Collection[Glimpse],
    ) -> None:
        self._tx, self._options, self._earlier, self._days = tx, options, earlier, days
        self._players = {who: found for who, found in lookup.meant.items() if isinstance(found, KnownPlayer)}
        self._names = {player.id: player.name for player in self._players.values()}
        self.ids = {who: player.id for who, player in self._players.items()}
        self._forms, self._choices = overlap.CommonForms(tx, self.ids, usual_event), options.edit_choices
        faulty_days, adds = {each.day for each in faulty if each.day}, options.overlap == "add"
        self._found = found = overlap.find(tx, days, self._forms, lookup.roster.by_id, faulty_days, by_id_alone=adds)
        self.named_rows = found.named_rows
        self.adds_all = adds and not found.named_rows
        changes = pairing.Changes(
            {row: form.match_id for row, form in found.differing.items() if row in found.named_rows}
        )
        if days and not adds:
            seen = Counter((each.day, lookup.stored_among(each.players)) for each in faulty)
            is_voiding = options.void or options.on_missing == "void"
            changes = pairing.find(tx, found, self._forms, days, seen, () if is_voiding else earlier.kept_matches())
        self.stored = {row: key for row, key in found.stored.items() if self.adds_all or row not in changes.edited}
        self._sides: dict[int, tuple[int, int]] = {}
        """Each edited row's winner and loser."""
        self.edits = self._settle_edits(changes)
        self.missing = self._settle_missing(changes.missing)
        self._of_faulty_rows = changes.of_faulty_rows
        self.match_of = (
            {} if self.adds_all else self.stored | {e.row: e.match_id for e in self.edits if e.choice != "add"}
        )
        """The stored match of each row that is not added."""
        self.added = self._without(self.match_of) if self.match_of else days
        self.corrected = [self._edited[edit.row] for edit in self.edits if edit.choice == "correct"]
        self.stores_anything = bool(self.added or self.corrected or any(each.voided for each in self.missing))

    def _rows(self) -> Iterator[Result]:
        return chain.from_iterable(self._days.values())

    def _without(self, rows: Collection[int]) -> Days:
        return {day: kept for day, all_ in self._days.items() if (kept := [r for r in all_ if r.row not in rows])}

    def _line(self, result: Result) -> ResultLine:
        names = self._players[result.winner].name, self._players[result.loser].name
        return lines.line_of(result, *names, self._forms.event_of(result.details))

    def may_change(self, match: MatchRow) -> bool:
        return matches.is_own(self._tx, self._tx.actor, match) and matches.may_restore(self._tx, self._tx.actor, match)

    def answer_for(self, row: int) -> EditChoice | None:
        accepted: EditChoice | None = "keep" if "edited_row" in self._tx.accepted else None
        answer = self._choices.get(row) or self._options.on_edit or accepted
        return None if answer == "add" and row in self.named_rows else answer

    def _settle_edits(self, changes: pairing.Changes) -> list[EditedRow]:
        paired = changes.edited | {row: x.match_id for evening in changes.redated for row, x in evening.matches.items()}
        self._old = matches.stored_among(self._tx, paired.values())
        self._edited = {r.row: r for r in self._rows() if r.row in paired} if paired else {}
        edits, asked = [], []
        for row, match_id in sorted(changes.edited.items()):
            about = f"edit {match_id} {version_of(self._forms.of_row(result := self._edited[row]))}"
            answer = self.answer_for(row)
            if not (edit := self._edit(result, match_id, answer or "keep")).differences and edit.choice != "add":
                self.stored[row] = match_id
                continue
            edits.append(edit)
            if answer or not self._earlier.get(about, result):
                asked.append((bool(answer), row, edit))
            if edit.choice == "keep":
                self._earlier.keep(about, result, "keep")
        for is_answered, _, edit in sorted(nsmallest(LISTED, asked), key=lambda each: each[1]):
            self._tx.ask(asking.about_an_edit(edit, may_add=edit.row not in self.named_rows, is_answered=is_answered))
        for evening in changes.redated:
            edits += (settled := self._settle_evening(evening.matches))
            if any(each.choice == "correct" for each in settled):
                changes.missing |= dict.fromkeys(evening.lacking, False)
        self._earlier.keep_matches(edit.match_id for edit in edits if edit.choice == "add")
        return edits

    def _settle_evening(self, evening: Mapping[int, overlap.StoredForm]) -> list[EditedRow]:
        first, may_move = min(evening), all(self.may_change(self._old[x.match_id]) for x in evening.values())
        answer = self._choices.get(first) or ("add" if "same_evening" in self._tx.accepted else self._options.on_edit)
        now, was = self._edited[first].day, evening[first].key.day
        if answer or not self._earlier.get("evening", self._edited[first]):
            self._tx.ask(asking.about_an_evening(first, now, was, may_move=may_move, is_answered=bool(answer)))
        if (choice := answer or ("keep" if self._earlier.get("evening", self._edited[first]) else "add")) == "add":
            return []
        if choice == "keep":
            self._earlier.keep("evening", self._edited[first], "keep")
        return [self._edit(self._edited[row], form.match_id, choice) for row, form in sorted(evening.items())]

    def _edit(self, result: Result, match_id: int, choice: EditChoice) -> EditedRow:
        match, row = self._old[match_id], self._forms.of_row(result)
        last = next(iter(self._found.earlier.get(match_id, ())), None)
        sides = self._sides[result.row] = self._players_after(result, match)
        if last and (row[0].winner, row[0].loser) == (last.key.winner, last.key.loser) and all(row[0][1:3]):
            sides = self._sides[result.row] = match.winner_id, match.loser_id
        old, names = ResultLine.of_match(match), {match.winner_id: match.winner_name, match.loser_id: match.loser_name}
        winner, loser = (names.get(each) or self._names[each] for each in sides)
        new = lines.laid_over(replace(self._line(result), winner=winner, loser=loser), old)
        new = lines.with_corrections_kept(new, old, row, last) if last else new
        differences = new.differences(old) or (
            ["winner", "loser"] if sides != (match.winner_id, match.loser_id) else []
        )
        may = self.may_change(match)
        return EditedRow(result.row, match_id, old, new, differences, choice if may or choice == "add" else "keep", may)

    def _players_after(self, result: Result, match: MatchRow) -> tuple[int, int]:
        """A new name in an anonymised player's place is that player."""
        written = self.ids[result.winner], self.ids[result.loser]
        nameless = [x for x in (match.loser_id, match.winner_id) if x in self._forms.nameless and x not in written]
        winner, loser = (nameless.pop() if each < 0 and nameless else each for each in written)
        return winner, loser

    def _settle_missing(self, missing: dict[int, bool]) -> list[MissingMatch]:
        """Those that are voided, and the first of the others. Another club's are only listed."""
        options, named = self._options, set(self._options.void)
        if not options.dry_run:  # A preview may still carry choices from before its other settings changed.
            wrong = sorted(named - missing.keys())[:LISTED]
            refuse_errors(
                fault("not_missing", "Match {match_id} has not left this file.", field="void", match_id=x)
                for x in wrong
            )
        voids_the_period, keeps = options.on_missing == "void", options.on_missing == "keep"
        chosen = {key for key, is_in_period in missing.items() if key in named or (voids_the_period and is_in_period)}
        others = sorted(missing.keys() - chosen, key=lambda key: (not missing[key], key))
        self._old |= matches.stored_among(self._tx, chosen)
        own = list(islice((x for some in bulk.batches(others, LONG_LIST) for x in self._own_among(some)), LONG_LIST))
        listed = []
        for match in map(self._old.__getitem__, sorted({*chosen, *own, *others[:LONG_LIST]})):
            may = self.may_change(match)
            listed.append(MissingMatch(match.id, ResultLine.of_match(match), may and match.id in chosen, may))
        asked = nsmallest(LISTED, (x for x in listed if x.may_change), lambda x: (x.voided, not missing[x.match_id]))
        for each in sorted(asked, key=lambda each: each.match_id):
            about = {"is_in_period": missing[each.match_id], "voids_the_period": voids_the_period}
            self._tx.ask(asking.about_a_missing_match(each, **about, is_answered=each.voided or keeps))
        self._earlier.keep_matches(others)
        return listed

    def _own_among(self, ids: list[int]) -> Iterator[int]:
        self._old |= (found := matches.stored_among(self._tx, ids))
        return (key for key in ids if self.may_change(found[key]))

    def unused_choices(self, used: Collection[int]) -> Iterator[Fault]:
        for row in sorted(self._choices.keys() - self._edited.keys() - set(used))[:LISTED]:
            yield fault("not_an_edit", "Row {number} is not an edit of a stored match.", field="edit", number=row)

    def playing(self) -> set[int]:
        """The players of the matches that are added or corrected."""
        found = {self.ids[who] for rows in self.added.values() for r in rows for who in (r.winner, r.loser)}
        return found.union(*(self._sides[each.row] for each in self.corrected))

    def claimed(self) -> list[int]:
        return [*self.match_of.values(), *self._of_faulty_rows]

    def days_out_of_order(self) -> Iterator[tuple[date, list[Result]]]:
        """The days that have stored matches and may not be rated as their rows stand, each with its rows in turn."""
        for day, rows in self._days.items() if self.match_of else ():
            in_turn = in_entry_order(rows)
            ids = [self.match_of.get(row.row, MAX_ID) for row in in_turn]
            if min(ids) < MAX_ID and (ids != sorted(ids) or day in self._found.placed_days):
                yield day, in_turn

    def changed_matches(
        self, made: Mapping[int, int], event_ids: Mapping[int, int]
    ) -> Iterator[tuple[MatchRow, MatchRow]]:
        """Each match before and after. `made` has the new players' ids, and `event_ids` each corrected row's event."""
        for edit in (each for each in self.edits if each.choice == "correct"):
            old, new = MatchRow.of(self._old[edit.match_id]), edit.new
            winner, loser = (made.get(each, each) for each in self._sides[edit.row])
            keeps_games = not {"length", "winner_score", "loser_score", "outcome"}.intersection(edit.differences)
            keeps_place = not {"played_on", "played_at"}.intersection(edit.differences)
            yield (
                old,
                replace(
                    old,
                    played_on=new.played_on,
                    played_second=old.played_second if keeps_place else second_of(new.played_at),
                    winner_id=winner,
                    loser_id=loser,
                    **facts_of(new),
                    voided=new.voided,
                    event_id=event_ids.get(edit.row, old.event_id),
                    sheet=old.sheet if keeps_games and winner != old.loser_id else None,
                ),
            )
        for old in (MatchRow.of(self._old[each.match_id]) for each in self.missing if each.voided):
            yield old, replace(old, voided=True)

    def moved_to_another_event(self) -> list[tuple[Result, int | None]]:
        """Each such row, with the event that its match leaves."""
        moved = (e for e in self.edits if e.choice == "correct" and "event" in e.differences)
        return [(self._edited[e.row], self._old[e.match_id].event_id) for e in moved]

    def listed(self, limit: int) -> tuple[list[ListedRow], list[ListedRow]]:
        """The first rows that are added, and the first that are left out as stored."""
        added = nsmallest(limit, chain.from_iterable(self.added.values()))
        stored = nsmallest(limit, (r for r in self._rows() if r.row in self.stored and not self.adds_all))
        return (
            [ListedRow(r.row, self._line(r)) for r in added],
            [ListedRow(r.row, self._line(r), self.stored[r.row]) for r in stored],
        )
