"""Decide what becomes of each row that is paired with a stored match, by the answers. It reads no database."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from app.db.rows import MatchRow
from app.faults import Fault
from app.services import matches
from app.services.imports.comparing import asking
from app.services.imports.comparing.lines import EditChoice, EditedRow
from app.services.imports.comparing.rows import EventNames, laid_over
from app.services.matches import Edit, EditAnswer, NamedMatch, ResultLine, SentVersion


@dataclass(frozen=True, slots=True)
class StoredMatch:
    """A match, with all that is known of its earlier forms."""

    match: NamedMatch
    last: SentVersion | None
    """What the club has last sent of it."""
    former: Sequence[MatchRow] = ()
    """What it was before each change by hand, oldest first."""


@dataclass(frozen=True, slots=True)
class PairedRow:
    number: int
    said: MatchRow
    """The row as a match."""
    stored: StoredMatch
    may_add: bool = True
    """False where an external id says that it is this match."""


@dataclass(frozen=True, slots=True)
class Answer:
    edit: EditChoice | None = None
    conflict: EditAnswer | None = None
    """For what someone else has changed too."""


@dataclass(slots=True)
class SettledRow:
    version: MatchRow
    """What is to be kept as the sheet's last word on the match."""
    match: MatchRow
    """The match as the answers leave it."""
    edit: EditedRow | None = None
    """None where the row changes nothing."""
    questions: list[Fault] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Settler:
    events: EventNames
    name_of: Callable[[int], str]
    """Returns a player's name."""
    may_change: Callable[[MatchRow], bool]

    def settle(self, row: PairedRow, answer: Answer) -> SettledRow:
        """Compare a row with its match. Until it is answered, the match stays as it is."""
        stored, last = row.stored, row.stored.last
        earlier = [*([last.match] if last else []), stored.match, *stored.former]
        said = replace(row.said, event_id=self.events.as_in(row.said.event_id, earlier))
        version = laid_over(said, last.match) if last else said
        edit = _edit_by(said, stored)
        if not edit:
            return SettledRow(version, edit.stored)
        may_change = self.may_change(stored.match)
        choice = None if answer.edit == "add" and not row.may_add else answer.edit
        match = edit.stored
        if may_change and choice != "add":
            match = edit.applied(uncontested=choice == "correct", contested=answer.conflict == "correct")
        is_corrected = match != edit.stored
        listed = self._listed(row, match if is_corrected else edit.applied(), may_change)
        if is_corrected or choice == "add":
            listed = replace(listed, choice="correct" if is_corrected else "add")
        shown = replace(listed, new=self.line_of(version))  # A question quotes the row itself.
        questions = []
        if edit.uncontested or not may_change:
            questions.append(asking.about_an_edit(shown, may_add=row.may_add, is_answered=bool(choice)))
        if edit.contested and may_change:
            is_answered = bool(answer.conflict) or choice in ("keep", "add")
            may_add = row.may_add and not edit.uncontested
            questions.append(asking.about_a_conflict(shown, may_add=may_add, is_answered=is_answered))
        return SettledRow(version, match, listed, questions)

    def line_of(self, match: MatchRow) -> ResultLine:
        winner, loser = self.name_of(match.winner_id), self.name_of(match.loser_id)
        return ResultLine.of(match, winner, loser, self.events.name_of(match.event_id))

    def _listed(self, row: PairedRow, new: MatchRow, may_change: bool) -> EditedRow:
        match = row.stored.match
        old_line, new_line = ResultLine.of_match(match), self.line_of(new)
        differences = new_line.differences(old_line)
        if not differences and (new.winner_id, new.loser_id) != (match.winner_id, match.loser_id):
            differences = ["winner", "loser"]  # They are namesakes.
        return EditedRow(row.number, match.id, old_line, new_line, differences, "keep", may_change)


def _edit_by(said: MatchRow, stored: StoredMatch) -> Edit:
    """Return what a row would change in its match.

    Where the club has sent no version, a row changes nothing if it agrees with any form that the match has had.
    Otherwise it is compared with the match as it was first entered.
    """
    match = MatchRow.of(stored.match)
    if stored.last:
        return matches.compare(stored.last.match, laid_over(said, stored.last.match), match)
    for form in (match, *stored.former):
        # A typed match often lacks what a sheet has, so there only a clash counts.
        known = form if match.import_id else matches.filled_in(form, said)
        if not matches.compare(known, laid_over(said, known), known):
            return Edit(match)
    first = stored.former[0] if stored.former else match
    return matches.compare(first, laid_over(said, first), match)
