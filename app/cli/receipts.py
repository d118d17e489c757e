"""What an import and an undo print."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from app.cli.common import print_table, tell
from app.cli.questions import print_questions
from app.faults import Phrase, located

if TYPE_CHECKING:
    from app.services.imports.receipts import RatingChange, Receipt, Undoing

_CHOICES = {"keep": "left out, as an edit of", "correct": "a correction of", "add": "added, beside"}


def print_receipt(receipt: "Receipt") -> None:
    counts = Phrase(
        "{matches:match|matches}, {new:new player|new players}",
        {"matches": receipt.matches, "new": len(receipt.new_players)},
    )
    print(f"Dry run, nothing stored: {counts}." if receipt.dry_run else f"Import {receipt.id}: {counts}.")
    more = ", …" if len(receipt.new_players) > 50 else ""
    for label, value in (
        ("New players", ", ".join(receipt.new_players[:50]) + more),
        ("Sheet", receipt.sheet),
        ("Remembered names", ", ".join(f"{name} = {player}" for name, player in receipt.remembered_names[:50])),
        ("Byes", receipt.byes),
        ("Matches corrected", receipt.corrected),
        ("Matches voided", receipt.voided),
        ("Days put in the file's order", ", ".join(map(str, receipt.reordered_days[:50]))),
        ("Players filled in", receipt.updated_players),
        ("Rows stored already", receipt.overlapping),
        ("Faulty rows left out", receipt.skipped_rows),
        ("Ignored columns", ", ".join(receipt.ignored_columns)),
    ):
        if value:
            print(f"{label}: {value}")
    if receipt.player_changes:
        changes = [
            [str(c.row), c.name, c.kind, f"{c.old or '–'} → {c.new}", "yes" if c.applied else "no"]
            for c in receipt.player_changes
        ]
        print_table(["Row", "Player", "Change", "From, to", "Applied"], changes, left={1, 2, 3, 4})
    if receipt.dry_run and (lines := list(_lines(receipt))):
        print_table(["Row", "Match", "Will be"], lines, left={1, 2})
    if receipt.dry_run:
        _print_ratings(receipt.rating_changes)
    for label, faults in (("Left out", receipt.skipped), ("Warning", receipt.warnings)):
        for found in faults:
            tell(f"{label}: {located(found)}")
    print_questions(receipt.questions)


def _print_ratings(changes: "list[RatingChange]") -> None:
    from app.rating.formula import printed

    rows = [
        [x.name, f"{printed(x.before):.1f}", f"{printed(x.after):.1f}", f"{printed(x.change):+.1f}"] for x in changes
    ]
    if rows:
        print_table(["Name", "Before", "After", "Change"], rows, left={0})


def _lines(receipt: "Receipt") -> Iterator[list[str]]:
    for edit in receipt.edited_rows:
        was = f"{_CHOICES[edit.choice]} match {edit.match_id}: {edit.old.in_words()}"
        yield [str(edit.row), str(edit.new.in_words()), was]
    for gone in receipt.missing_matches:
        fate = f"{'voided' if gone.voided else 'kept'}: match {gone.match_id} has left the file"
        yield ["", str(gone.result.in_words()), fate]
    for each in (*receipt.added_rows, *receipt.stored_rows):
        fate = f"left out, as match {each.match_id}" if each.match_id else "added"
        yield [str(each.row), str(each.result.in_words()), fate]


def print_undoing(done: "Undoing", *, is_dry: bool) -> None:
    later = ", ".join(map(str, done.later_imports))
    print(f"Matches voided: {done.voided}")
    for label, value in (
        (f"Matches kept, since a later import ({later}) holds them", done.kept),
        ("Matches kept, since they have come another way too", done.came_another_way),
        ("Matches whose corrections by hand go with the import", done.corrected_by_hand),
        ("Checkpoints taken back", done.checkpoints),
        ("Corrections taken back", done.restored),
        ("Players removed", ", ".join(done.removed_players)),
        ("Players kept, since they are corrected or in use", ", ".join(done.kept_players)),
        ("Events removed", ", ".join(done.removed_events)),
        ("Clubs removed", ", ".join(done.removed_clubs)),
    ):
        if value:
            print(f"{label}: {value}")
    if is_dry:
        _print_ratings(done.rating_changes)
