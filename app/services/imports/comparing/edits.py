"""Decide by the user's answers what becomes of a row that is paired with a stored match. It reads no database."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from app.db.rows import MatchRow
from app.faults import Choice, Fault, phrase
from app.services import matches
from app.services.imports.comparing.rows import EventNames, laid_over
from app.services.matches import Edit, EditAnswer, NamedMatch, ResultLine, SentVersion

EditChoice = Literal["keep", "correct", "add"]

_LABELS_FOR_A_ROW = {
    "correct": phrase("Correct the stored match"),
    "keep": phrase("Keep the stored match"),
    "add": phrase("Add as a rematch"),
}
_LABELS_FOR_ALL_ROWS = {
    "correct": phrase("Correct the stored matches"),
    "keep": phrase("Keep the stored matches"),
    "add": phrase("Add the rows as rematches"),
}


@dataclass(frozen=True, slots=True)
class StoredMatch:
    """A stored match, with all that is known of its past."""

    match: NamedMatch
    last_sent: SentVersion | None
    """What the club has last sent of it."""
    snapshots: Sequence[MatchRow] = ()
    """What it was before each change by hand, oldest first."""


@dataclass(frozen=True, slots=True)
class PairedRow:
    """A row of the sheet, and the stored match that it is taken to be."""

    number: int
    as_match: MatchRow
    stored: StoredMatch
    may_add: bool = True
    """Whether it may be added as a rematch instead. It may not where an external id says that it is this match."""


@dataclass(frozen=True, slots=True)
class EditAnswers:
    """What the user has answered for one row. None is no answer."""

    edit: EditChoice | None = None
    """For the fields that only the sheet has changed."""
    conflict: EditAnswer | None = None
    """For the fields that someone else has changed too."""


@dataclass(frozen=True, slots=True)
class EditedRow:
    """A row that differs from its stored match, and what was chosen for it."""

    row: int
    match_id: int
    old: ResultLine
    new: ResultLine
    differences: list[str]
    choice: EditChoice
    may_change: bool
    """False where another club reported the match."""


@dataclass(slots=True)
class RowDecision:
    """What becomes of a paired row and of its match."""

    sent_version: MatchRow
    """What is to be kept as the sheet's last word on the match."""
    match: MatchRow
    """The match as the answers leave it."""
    edit: EditedRow | None = None
    """None where the row changes nothing."""
    questions: list[Fault] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class RowComparer:
    """Compares the rows of one sheet with their matches."""

    events: EventNames
    name_of: Callable[[int], str]
    """Returns a player's name."""
    may_change: Callable[[MatchRow], bool]
    """Returns whether the user may correct a match."""

    def decide(self, row: PairedRow, answers: EditAnswers) -> RowDecision:
        """Compare a row with its match, and return what the answers make of it, with the questions that it raises.

        Until the questions are answered, the match stays as it is.
        """
        stored = row.stored
        as_match = self._with_known_event(row)
        sent_version = as_match
        if stored.last_sent:
            sent_version = laid_over(as_match, stored.last_sent.match)
        edit = _find_edit(as_match, stored)
        if not edit:
            return RowDecision(sent_version, edit.stored)

        may_change = self.may_change(stored.match)
        if answers.edit == "add" and not row.may_add:
            answers = replace(answers, edit=None)
        match = edit.stored
        if may_change and answers.edit != "add":
            match = edit.applied(uncontested=answers.edit == "correct", contested=answers.conflict == "correct")

        if match != edit.stored:
            edited_row = self._describe_edit(row, match, "correct", may_change)
        elif answers.edit == "add":
            edited_row = self._describe_edit(row, edit.applied(), "add", may_change)
        else:
            edited_row = self._describe_edit(row, edit.applied(), "keep", may_change)
        quoted = replace(edited_row, new=self.line_of(sent_version))  # A question quotes the row itself.
        return RowDecision(sent_version, match, edited_row, _questions_about(quoted, edit, answers, row.may_add))

    def line_of(self, match: MatchRow) -> ResultLine:
        """Return a match with the names of its players and its event, as a receipt or a question shows it."""
        winner = self.name_of(match.winner_id)
        loser = self.name_of(match.loser_id)
        return ResultLine.of(match, winner, loser, self.events.name_of(match.event_id))

    def _with_known_event(self, row: PairedRow) -> MatchRow:
        """Return the row as a match, with the id of a stored event where its match is or was in one of that name."""
        stored = row.stored
        known = [stored.match, *stored.snapshots]
        if stored.last_sent:
            known.insert(0, stored.last_sent.match)
        return replace(row.as_match, event_id=self.events.resolve_among(row.as_match.event_id, known))

    def _describe_edit(self, row: PairedRow, new: MatchRow, choice: EditChoice, may_change: bool) -> EditedRow:
        """Return the receipt's entry for a row that changes its match to `new`, or that would if it were taken."""
        old = row.stored.match
        old_line = ResultLine.of_match(old)
        new_line = self.line_of(new)
        differences = new_line.differences(old_line)
        if not differences and (new.winner_id, new.loser_id) != (old.winner_id, old.loser_id):
            differences = ["winner", "loser"]  # They are namesakes.
        return EditedRow(row.number, old.id, old_line, new_line, differences, choice, may_change)


def _find_edit(row: MatchRow, stored: StoredMatch) -> Edit:
    """Return what a row would change in its match.

    Where the club has no sent version, a row changes nothing if it agrees with the match or with any snapshot of it.
    Otherwise it is compared with the match as it was first entered.
    """
    match = MatchRow.of(stored.match)
    if stored.last_sent:
        last_sent = stored.last_sent.match
        return matches.compare(last_sent, laid_over(row, last_sent), match)
    for known in (match, *stored.snapshots):
        if not match.import_id:  # A typed match often lacks what a sheet has, so there only a clash counts.
            known = matches.filled_in(known, row)
        if not matches.compare(known, laid_over(row, known), known):
            return Edit(match)
    first_entered = stored.snapshots[0] if stored.snapshots else match
    return matches.compare(first_entered, laid_over(row, first_entered), match)


def _questions_about(edited_row: EditedRow, edit: Edit, answers: EditAnswers, may_add: bool) -> list[Fault]:
    """Return the questions `edited_row` and `edited_twice`, as far as the edit raises them, answered or not."""
    questions = []
    if edit.uncontested or not edited_row.may_change:
        questions.append(_edit_question(edited_row, may_add=may_add, is_answered=bool(answers.edit)))
    if edit.contested and edited_row.may_change:
        is_answered = bool(answers.conflict) or answers.edit in ("keep", "add")
        offers_rematch = may_add and not edit.uncontested
        questions.append(_conflict_question(edited_row, may_add=offers_rematch, is_answered=is_answered))
    return questions


def _edit_question(edit: EditedRow, *, may_add: bool, is_answered: bool) -> Fault:
    """Return the question `edited_row`, with the choices that are open to the user."""
    offered: list[EditChoice] = ["correct", "keep"] if edit.may_change else ["keep"]
    if may_add:
        offered.append("add")
    asked = matches.edited_row(edit.match_id, edit.old, edit.new, may_change=edit.may_change)
    return asked.at(row=edit.row).offering(*edit_choices(edit.row, *offered), is_answered=is_answered)


def _conflict_question(edit: EditedRow, *, may_add: bool, is_answered: bool) -> Fault:
    """Return the question `edited_twice`, about a field that both the sheet and someone else have changed."""
    choices = [
        Choice(phrase("Keep the correction"), "conflict", f"{edit.row}=keep"),
        Choice(phrase("The row is right"), "conflict", f"{edit.row}=correct"),
    ]
    if may_add:
        choices.append(Choice(_LABELS_FOR_A_ROW["add"], "edit", f"{edit.row}=add"))
    return matches.edited_twice(edit.match_id, edit.old, edit.new, *choices, is_answered=is_answered).at(row=edit.row)


def edit_choices(row_number: int, *offered: EditChoice) -> list[Choice]:
    """Return the offered answers as a question's choices: first for this row alone, and then for all edited rows."""
    for_the_row = [Choice(_LABELS_FOR_A_ROW[answer], "edit", f"{row_number}={answer}") for answer in offered]
    for_all_rows = [Choice(_LABELS_FOR_ALL_ROWS[answer], "on_edit", answer, is_for_all=True) for answer in offered]
    return for_the_row + for_all_rows
