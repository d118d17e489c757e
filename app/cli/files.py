"""import, undo and check."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from app.cli.common import as_json, print_questions, print_table, tell, writing
from app.cli.common import reading as open_reading
from app.faults import Phrase, TooLargeError, fault, located
from app.services.core.actors import OPERATOR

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


if TYPE_CHECKING:
    from app.formats.transcript_check import TranscriptReport
    from app.services.imports.reading import ImportOptions, ReadFile
    from app.services.imports.storing.results import Progress

commands = typer.Typer()
names = typer.Typer(help="List and forget the names that imports remember.", no_args_is_help=True)
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Accept = Annotated[
    list[str] | None, typer.Option(help="It is right as it stands, to questions of this code; may repeat.")
]
Rematch = Annotated[bool, typer.Option("--rematch", help="What is like a stored match is another match.")]
DayOrder = Annotated[
    Literal["top_first", "bottom_first"] | None, typer.Option(help="Which of a day's rows came first.")
]
Midnight = Annotated[Literal["next_day", "same_day"] | None, typer.Option(help="For a small hour after an evening.")]
Remarks = Annotated[list[str] | None, typer.Option(help="ROW=follow or ROW=ignore, for a remark; may repeat.")]


@contextmanager
def _progress_bar() -> Iterator["Progress"]:
    from rich.console import Console
    from rich.progress import Progress as Bars

    with Bars(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bars:
        steps = {"Reading": bars.add_task("Reading", total=None)}

        def advance(step: str, done: int, total: int) -> None:
            if step not in steps:
                bars.update(steps["Reading"], total=1, completed=1)
                steps[step] = bars.add_task(step, total=total)
            bars.advance(steps[step], done)

        yield advance


def accepted(codes: list[str] | None, *, rematch: bool = False) -> frozenset[str]:
    from app.services.core.fields import Acceptance, parse

    return parse(Acceptance, {"accept": codes or [], "rematch": rematch}).codes


def read_sheet(file: Path, given: dict[str, Any]) -> tuple["ReadFile", "ImportOptions"]:
    """With those of a command's arguments that are options of an import."""
    from app.services.core.fields import parse
    from app.services.imports import reading

    known = reading.ImportOptions.model_fields
    options = parse(reading.ImportOptions, {name: value for name in known if (value := given.get(name)) is not None})
    with sys.stdin.buffer if str(file) == "-" else file.open("rb") as source:
        content = source if source.seekable() else io.BytesIO(source.read())
        return reading.read_file(content, file.name, options, reading.COMMAND_LINE_ROWS), options


@commands.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(help="Results or a player list; - reads standard input.")],
    create_players: Annotated[bool, typer.Option("--create-players", help="Add unknown names as players.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would happen; store nothing.")] = False,
    on_overlap: Annotated[
        Literal["refuse", "skip", "add"] | None, typer.Option(help="For rows that equal stored matches.")
    ] = None,
    skip_faulty: Annotated[bool, typer.Option("--skip-faulty", help="Leave out faulty rows and list them.")] = False,
    date: Annotated[str | None, typer.Option(help="For rows without a date, as 2025-03-01.")] = None,
    length: Annotated[int | None, typer.Option(help="For rows without a length.")] = None,
    event: Annotated[str | None, typer.Option(help="For rows without an event.")] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="For dates such as 1/3/2025.")] = None,
    sheet: Annotated[str | None, typer.Option(help="Which sheet of a workbook.")] = None,
    first_row: Annotated[int | None, typer.Option(help="The first row of data.")] = None,
    column: Annotated[list[str] | None, typer.Option(help="HEADING=FIELD or LETTER=FIELD; may repeat.")] = None,
    player: Annotated[list[str] | None, typer.Option(help="NAME=ID or NAME=new; may repeat.")] = None,
    year: Annotated[int | None, typer.Option(help="For dates without a year.")] = None,
    on_edit: Annotated[
        Literal["keep", "correct", "add"] | None,
        typer.Option(help="For rows that were edited since an earlier import."),
    ] = None,
    edit: Annotated[list[str] | None, typer.Option(help="ROW=correct, ROW=keep or ROW=add; may repeat.")] = None,
    on_conflict: Annotated[
        Literal["keep", "correct"] | None, typer.Option(help="For edits to what someone else has corrected.")
    ] = None,
    conflict: Annotated[list[str] | None, typer.Option(help="ROW=correct or ROW=keep; may repeat.")] = None,
    same_as: Annotated[list[str] | None, typer.Option(help="ROW=ID: the row is this stored match; may repeat.")] = None,
    rematch_row: Annotated[list[int] | None, typer.Option(help="A row that is another match; may repeat.")] = None,
    rematch: Rematch = False,
    on_missing: Annotated[
        Literal["keep", "void"] | None, typer.Option(help="For an earlier import's matches that have left the file.")
    ] = None,
    void: Annotated[list[int] | None, typer.Option(help="The id of one such match to void; may repeat.")] = None,
    on_change: Annotated[
        Literal["refuse", "keep", "apply"], typer.Option(help="For a player list's transfers and new names.")
    ] = "refuse",
    transfer: Annotated[list[int] | None, typer.Option(help="The row of one transfer to apply; may repeat.")] = None,
    rename: Annotated[list[int] | None, typer.Option(help="The row of one new name to apply; may repeat.")] = None,
    club_since: Annotated[str | None, typer.Option(help="The day of the transfers; today if left out.")] = None,
    country_codes: Annotated[Literal["olympic", "iso"] | None, typer.Option(help="For a code such as BRN.")] = None,
    transcript: Annotated[Literal["remove"] | None, typer.Option(help="For one that a row contradicts.")] = None,
    day_order: DayOrder = None,
    midnight: Midnight = None,
    remark: Remarks = None,
    accept: Accept = None,
    as_json_: AsJson = False,
) -> None:
    """Import CSV, TSV, a | table, JSON, xlsx, xls or ods. All rows are stored, or none."""
    given = dict(locals())
    from app.services.imports import running

    with _progress_bar() as progress:
        read, options = read_sheet(file, given)
        with writing(create=True, accepted=accepted(accept, rematch=rematch)) as tx:
            receipt = running.run(tx, read, options, progress)
    if as_json_:
        print(as_json(receipt))
    else:
        print_receipt(receipt)


@commands.command()
def undo(
    import_id: Annotated[int, typer.Argument(metavar="ID", min=0, max=2**31 - 1)],
    reason: Annotated[str | None, typer.Option(help="Why, for the audit log. Needed unless it is a dry run.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would happen; change nothing.")] = False,
    rematch: Rematch = False,
    accept: Accept = None,
) -> None:
    """Undo an import."""
    if reason is None and not dry_run:
        raise typer.BadParameter("Give --reason, or --dry-run.")
    from app.services.core.fields import Why, parse
    from app.services.imports import undoing

    with writing(accepted=accepted(accept, rematch=rematch)) as tx:
        if dry_run:
            receipt = undoing.preview(tx, import_id)
        else:
            receipt = undoing.undo(tx, import_id, parse(Why, {"reason": reason}).reason)
    if receipt.undoing:
        print_undoing(receipt.undoing, is_dry=dry_run)
    tell("Dry run, nothing changed." if dry_run else f"Import {import_id} is undone.")


@names.command("list")
def list_names() -> None:
    """List whom the names in imported files have been said to mean."""
    from app.services import players

    with open_reading() as tx:
        found = players.remembered_names(tx, OPERATOR)
    rows = [[str(each.id), each.name, f"{each.player} (id {each.player_id})"] for each in found]
    print_table(["Id", "Name", "Means"], rows, left={1, 2})


@names.command("forget")
def forget_name(name_id: Annotated[int, typer.Argument(metavar="ID", min=0, max=2**31 - 1)]) -> None:
    """Forget a name by its id in `names list`, so that the next import asks again."""
    from app.services import players

    with writing() as tx:
        forgotten = players.forget_name(tx, name_id)
    tell(f"“{forgotten.name}” no longer means {forgotten.player}.")


@commands.command()
def check(files: list[Path], as_json_: AsJson = False) -> None:
    """Check match transcripts (.mat, .txt) play by play. Exits with 1 on an error. Needs no database."""
    has_errors = False
    for path in files:
        report = _report(path)
        has_errors |= any(each.severity == "error" for each in report.findings)
        if as_json_:
            print(json.dumps({"file": str(path)} | json.loads(as_json(report)), ensure_ascii=False))
            continue
        (left, right), (one, other) = report.players, report.score
        state = "finished" if report.finished else "not finished"
        summary = f"{left or '?'} {one}-{other} {right or '?'}, to {report.length}, {state} after game {report.games}"
        print(f"{path}: {summary if report.games else 'no match'}")
        for each in report.findings:
            print(f"  {each.severity}: {located(each)} [{each.code}]")
    raise typer.Exit(int(has_errors))


def _report(path: Path) -> "TranscriptReport":
    """A file that cannot be opened gets a report too, so that the others are still checked."""
    from app.formats.transcript_check import TranscriptReport, report_on
    from app.formats.transcripts import read_transcript

    try:
        with path.open("rb") as file:
            return report_on(read_transcript(file, path.name))
    except TooLargeError as error:
        found = error.faults[0]
    except OSError as error:
        found = fault("unreadable", "The file cannot be opened: {why}.", why=error.strerror)
    return TranscriptReport(0, ("", ""), (0, 0), 0, False, [found])
