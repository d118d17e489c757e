"""The questions about a sheet that has been edited, or that holds what is stored."""

from datetime import date

from app.faults import Choice, Fault, fault, phrase, question
from app.services import matches
from app.services.imports.comparing.lines import EditedRow, MissingMatch

_FOR_A_ROW = {
    "correct": phrase("Correct the stored match"),
    "keep": phrase("Keep the stored match"),
    "add": phrase("Add as a rematch"),
}
_FOR_ALL = {
    "correct": phrase("Correct the stored matches"),
    "keep": phrase("Keep the stored matches"),
    "add": phrase("Add the rows as rematches"),
}


def _edit_choices(row: int, *answers: str) -> list[Choice]:
    own = [Choice(_FOR_A_ROW[each], "edit", f"{row}={each}") for each in answers]
    return own + [Choice(_FOR_ALL[each], "on_edit", each, is_for_all=True) for each in answers]


def about_overlap(count: int, *, is_answered: bool) -> Fault:
    return fault("overlap", "The file has {count:row|rows} stored already.", field="on_overlap", count=count).offering(
        Choice(phrase("Import only the rest"), "on_overlap", "skip", is_for_all=True),
        Choice(phrase("Import them as rematches"), "on_overlap", "add", is_for_all=True),
        is_answered=is_answered,
    )


def about_an_edit(edit: EditedRow, *, may_add: bool, is_answered: bool) -> Fault:
    answers = ["correct", "keep"] if edit.may_change else ["keep"]
    if may_add:
        answers.append("add")
    asked = matches.edited_row(edit.match_id, edit.old, edit.new, may_change=edit.may_change)
    return asked.at(row=edit.row).offering(*_edit_choices(edit.row, *answers), is_answered=is_answered)


def about_a_conflict(edit: EditedRow, *, may_add: bool, is_answered: bool) -> Fault:
    choices = [
        Choice(phrase("Keep the correction"), "conflict", f"{edit.row}=keep"),
        Choice(phrase("The row is right"), "conflict", f"{edit.row}=correct"),
    ]
    if may_add:
        choices.append(Choice(_FOR_A_ROW["add"], "edit", f"{edit.row}=add"))
    return matches.edited_twice(edit.match_id, edit.old, edit.new, *choices, is_answered=is_answered).at(row=edit.row)


def about_an_order(row: int, day: date, *, is_answered: bool) -> Fault:
    asked = question(
        "edited_row",
        "The rows of {day} stand in another order than their stored matches, and that moves the ratings.",
        day=day,
    )
    return asked.at(row=row).offering(*_edit_choices(row, "correct", "keep"), is_answered=is_answered)


def about_a_missing_match(
    missing: MissingMatch, *, is_in_period: bool, voids_the_period: bool, is_answered: bool
) -> Fault:
    asked = question(
        "left_the_file",
        "Match {match_id} was in an earlier file like this one, and is not in this: {match}.",
        match_id=missing.match_id,
        match=missing.result.in_words(),
    )
    voiding = [Choice(phrase("Void match {id}", id=missing.match_id), "void", str(missing.match_id))]
    if is_in_period:
        voiding.append(Choice(phrase("Void those in the file's period"), "on_missing", "void", is_for_all=True))
    keeping = Choice(phrase("Let them count"), "on_missing", "keep", is_for_all=True)
    if is_in_period or not voids_the_period:
        return asked.offering(*voiding, keeping, is_answered=is_answered)
    return asked.offering(*voiding, accept=phrase("Let those outside the period count"), is_answered=is_answered)


def about_an_evening(row: int, now: date, was: date, *, may_move: bool, is_answered: bool) -> Fault:
    asked = question("same_evening", "The rows of {now} repeat the stored matches of {was}.", now=now, was=was)
    moving = Choice(phrase("The date was wrong: move the stored matches to {day}", day=now), "edit", f"{row}=correct")
    keeping = Choice(phrase("They are stored already: leave the rows out"), "edit", f"{row}=keep")
    choices = [moving, keeping] if may_move else [keeping]
    return asked.at(row=row).offering(*choices, accept=phrase("It is another evening"), is_answered=is_answered)
