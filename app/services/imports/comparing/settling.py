"""Settle a file of results against the archive: what is added, what is left out, and which matches change."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from heapq import nsmallest
from itertools import chain, islice
from typing import Any

from app.db.rows import MatchRow
from app.faults import Fault, fault, refuse_errors, warning
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.reader import LISTED
from app.formats.sheets.results import Result
from app.rules.facts import facts_of
from app.services import matches
from app.services.core.archive import Writing
from app.services.events import Event
from app.services.imports.comparing import edits, overlap
from app.services.imports.comparing.lines import EditedRow, ListedRow, MissingMatch, ResultLine
from app.services.imports.reading import ImportOptions
from app.services.imports.storing.results import Days
from app.services.ledger import second_of
from app.services.players import KnownPlayer, PlayerLookup


class Settlement:
    """Works everything out when it is made, and stores nothing."""

    def __init__(
        self,
        tx: Writing,
        days: Days,
        lookup: PlayerLookup,
        options: ImportOptions,
        usual_event: Event | str | None,
        faulty: bool,
    ) -> None:
        self._tx, self._options = tx, options
        self._players = {who: found for who, found in lookup.meant.items() if isinstance(found, KnownPlayer)}
        self.ids = {who: player.id for who, player in self._players.items()}
        self._days, self._forms = days, overlap.CommonForms(tx, self.ids, usual_event)
        self._found = found = overlap.find(tx, days, self._forms, lookup.roster.by_id)
        self.adds_all = options.on_overlap == "add"
        changes = edits.Changes({}, [])
        if days and not self.adds_all:
            changes = edits.find(tx, found, self._forms, (min(days), max(days)), has_faulty_rows=faulty)
        self._old = matches.stored_among(tx, [*changes.edited.values(), *changes.missing])
        self._edited = {r.row: r for r in self._rows() if r.row in changes.edited} if changes.edited else {}
        self._choices = options.edit_choices
        self.edits = [self._edit(self._edited[row], changes.edited[row]) for row in sorted(self._edited)]
        self._voids = set(options.void)
        self.missing = [self._missing(match_id) for match_id in changes.missing]
        self.stored = {row: match_id for row, match_id in found.stored.items() if row not in self._edited}
        refuse_errors(self._check_choices())
        left_out = set() if self.adds_all else {*self.stored, *(e.row for e in self.edits if e.choice != "add")}
        self.added = self._without(left_out) if left_out else days
        self.corrected = [self._edited[edit.row] for edit in self.edits if edit.choice == "correct"]

    def _rows(self) -> Iterator[Result]:
        return chain.from_iterable(self._days.values())

    def _without(self, rows: set[int]) -> Days:
        return {day: kept for day, all_ in self._days.items() if (kept := [r for r in all_ if r.row not in rows])}

    def _line(self, result: Result) -> ResultLine:
        names = self._players[result.winner].name, self._players[result.loser].name
        return ResultLine.of_row(result, *names, self._forms.event_of(result.details))

    def _may_change(self, match: MatchRow) -> bool:
        return matches.is_own(self._tx, self._tx.actor, match) and matches.may_restore(self._tx, self._tx.actor, match)

    def _edit(self, result: Result, match_id: int) -> EditedRow:
        match = self._old[match_id]
        old, names = ResultLine.of_match(match), {match.winner_id: match.winner_name, match.loser_id: match.loser_name}
        winner, loser = self.players_after(result, match_id, self.ids)
        line = self._line(result)
        new = replace(line, winner=names.get(winner, line.winner), loser=names.get(loser, line.loser)).over(old)
        if match_id in self._found.earlier:  # Whoever voided or restored it by hand has the last word.
            new = replace(new, voided=old.voided)
        choice = self._choices.get(result.row) or self._options.on_edit
        if choice == "correct" and not self._may_change(match):
            choice = "keep"
        return EditedRow(result.row, match_id, old, new, new.differences(old), choice, self._may_change(match))

    def players_after(self, result: Result, match_id: int, ids: Mapping[WrittenPlayer, int]) -> tuple[int, int]:
        """An edited row's winner and loser. A new name in an anonymised player's place is that player."""
        match, written = self._old[match_id], (result.winner, result.loser)
        nameless = [each for each in (match.loser_id, match.winner_id) if each in self._forms.nameless]
        nameless = [each for each in nameless if each not in map(self.ids.get, written)]
        winner, loser = (nameless.pop() if self.ids[who] < 0 and nameless else ids[who] for who in written)
        return winner, loser

    def _missing(self, match_id: int) -> MissingMatch:
        match = self._old[match_id]
        is_chosen = match_id in self._voids or self._options.on_missing == "void"
        may = self._may_change(match)
        return MissingMatch(match_id, ResultLine.of_match(match), is_chosen and may, may)

    def _check_choices(self) -> Iterator[Fault]:
        """A preview may still carry choices from before its other settings changed."""
        if self._options.dry_run:
            return
        for row in sorted(self._choices.keys() - self._edited.keys())[:LISTED]:
            yield fault("not_an_edit", "Row {number} is not an edit of a stored match.", field="edit", number=row)
        for match_id in sorted(self._voids - {each.match_id for each in self.missing})[:LISTED]:
            yield fault("not_missing", "Match {id} has not left this file.", field="void", id=match_id)

    def playing(self) -> set[int]:
        """The players of the matches that are added or corrected."""
        found = {self.ids[who] for rows in self.added.values() for r in rows for who in (r.winner, r.loser)}
        for edit in self.edits:
            if edit.choice == "correct":
                found.update(self.players_after(self._edited[edit.row], edit.match_id, self.ids))
        return found

    def claimed(self) -> list[int]:
        return [] if self.adds_all else [*self.stored.values(), *(e.match_id for e in self.edits if e.choice != "add")]

    def changed_matches(
        self, ids: Mapping[WrittenPlayer, int], event_ids: Mapping[int, int]
    ) -> Iterator[tuple[MatchRow, MatchRow]]:
        """Each match before and after. `ids` has the new players, and `event_ids` each corrected row's event."""
        for edit in (each for each in self.edits if each.choice == "correct"):
            old, new = MatchRow.of(self._old[edit.match_id]), edit.new
            winner, loser = self.players_after(self._edited[edit.row], edit.match_id, ids)
            keeps_games = not {"length", "winner_score", "loser_score", "outcome"}.intersection(edit.differences)
            yield (
                old,
                replace(
                    old,
                    played_on=new.played_on,
                    played_second=second_of(new.played_at),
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

    def moved_to_another_event(self) -> list[Result]:
        return [self._edited[e.row] for e in self.edits if e.choice == "correct" and "event" in e.differences]

    def listed(self, limit: int) -> tuple[list[ListedRow], list[ListedRow]]:
        """The first rows that are added, and the first that are left out as stored."""
        added = nsmallest(limit, chain.from_iterable(self.added.values()))
        stored = nsmallest(limit, (r for r in self._rows() if r.row in self.stored and not self.adds_all))
        return (
            [ListedRow(r.row, self._line(r)) for r in added],
            [ListedRow(r.row, self._line(r), self.stored[r.row]) for r in stored],
        )

    def warnings(self) -> Iterator[Fault]:
        for edit in islice((each for each in self.edits if each.choice == "keep"), LISTED):
            yield _left_out(edit).at(row=edit.row)
        for each in islice((each for each in self.missing if not each.voided), LISTED):
            yield warning(
                "left_the_file",
                "Match {id} ({match}, on {day}) came from an earlier import, and is no longer in the file. "
                "It still counts. Void it if it was removed on purpose (on_missing=void).",
                id=each.match_id,
                match=each.result.summary([]),
                day=each.result.played_on,
            )
        yield from islice(self._doubts(), LISTED)
        for was, now in edits.redated_evenings(self._tx, self._found, self._forms).items():
            doubt = warning(
                "same_evening",
                "The rows of {now} are the same as the stored matches of {was}. "
                "If only the date was wrong, undo the earlier import.",
                now=now,
                was=was,
            )
            yield doubt.at(row=self._days[now][0].row)

    def _doubts(self) -> Iterator[Fault]:
        accounted = self._found.used | self._old.keys()
        for result in self._found.new if self._found.left_over else ():
            others = self._found.left_over.get(overlap.pairing(self._forms.of_row(result)[0]), [])
            while others and others[-1] in accounted:
                others.pop()
            if others and result.row not in self._edited:
                doubt = warning(
                    "rematch",
                    "Match {id} has the same day and players. "
                    "This row is added as another match; void one of them if it is the same.",
                    id=others.pop(),
                )
                yield doubt.at(row=result.row)


def _left_out(edit: EditedRow) -> Fault:
    values: dict[str, Any] = {
        "id": edit.match_id,
        "old": edit.old.summary(edit.differences),
        "new": edit.new.summary(edit.differences),
    }
    if not edit.may_change:
        return warning(
            "edited_row",
            "This row seems to be match {id}, edited from “{old}” to “{new}”. "
            "It is left out, because your club did not report that match. Ask the club that did, or an admin.",
            **values,
        )
    return warning(
        "edited_row",
        "This row seems to be match {id}, edited from “{old}” to “{new}”. "
        "It is left out. Choose to correct the match (on_edit=correct), or to add a rematch (on_edit=add).",
        **values,
    )
