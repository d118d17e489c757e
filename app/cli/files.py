"""The commands that take files in: `import`, `undo`, `names` and `check`, and what they print."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from app.cli.common import (
    Accept,
    AsJson,
    IdArgument,
    accepted_codes,
    given_among,
    open_for_reading,
    open_for_writing,
    print_questions,
    print_table,
    tell,
    to_json,
)
from app.faults import Phrase, TooLargeError, fault, message_with_location
from app.services.core.actors import OPERATOR

if TYPE_CHECKING:
    from app.formats.transcripts import TranscriptReport
    from app.services.imports.reading import ImportOptions, ReadFile
    from app.services.imports.receipts import RatingChange, Receipt, Undoing
    from app.services.imports.running import Progress

commands = typer.Typer()
name_commands = typer.Typer(help="List and forget the names that imports remember.", no_args_is_help=True)

Rematch = Annotated[bool, typer.Option("--rematch", help="What is like a stored match is another match.")]
DayOrder = Annotated[
    Literal["top_first", "bottom_first"] | None, typer.Option(help="Which of a day's rows came first.")
]
Midnight = Annotated[Literal["next_day", "same_day"] | None, typer.Option(help="For a small hour after an evening.")]
Remarks = Annotated[list[str] | None, typer.Option(help="ROW=follow or ROW=ignore, for a remark; may repeat.")]

_MOST_LISTED = 50
"""How many names or days one line of a receipt lists."""
_FATE_OF_EDIT = {"keep": "left out, as an edit of", "correct": "a correction of", "add": "added, beside"}

# Importing.


@commands.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(help="Results or a player list; - reads standard input.")],
    create_players: Annotated[bool, typer.Option("--create-players", help="Add unknown names as players.")] = False,
    members_of: Annotated[str, typer.Option(help="The id of the club that new players join, none, or ask.")] = "none",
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
    member_through: Annotated[int | None, typer.Option(help="For a player list's rows without a year.")] = None,
    country_codes: Annotated[Literal["olympic", "iso"] | None, typer.Option(help="For a code such as BRN.")] = None,
    transcript: Annotated[Literal["remove"] | None, typer.Option(help="For one that a row contradicts.")] = None,
    day_order: DayOrder = None,
    midnight: Midnight = None,
    remark: Remarks = None,
    events: Annotated[Literal["one", "daily"] | None, typer.Option(help="For one event's name on days apart.")] = None,
    entrant: Annotated[Literal["add", "casual"] | None, typer.Option(help="For one who is not on the list.")] = None,
    pairing: Annotated[Literal["result"] | None, typer.Option(help="For a match that is unlike its pairing.")] = None,
    accept: Accept = None,
    as_json: AsJson = False,
) -> None:
    """Import CSV, TSV, a | table, JSON, xlsx, xls or ods. All rows are stored, or none."""
    arguments = dict(locals())  # First, while the arguments are the only locals.
    from app.services.imports import running

    with _progress_bar() as progress:
        read, options = read_sheet(file, arguments)
        accepted = accepted_codes(accept, rematch=rematch, entrant=entrant, pairing=pairing)
        with open_for_writing(create=True, accepted=accepted) as tx:
            receipt = running.run(tx, read, options, progress)
    if as_json:
        print(to_json(receipt))
    else:
        _print_receipt(receipt)


def read_sheet(file: Path, arguments: dict[str, Any]) -> tuple["ReadFile", "ImportOptions"]:
    """Read a file to import, or standard input for `-`. Return it with the import options among the arguments."""
    from app.services.core.fields import parse
    from app.services.imports import reading

    options = parse(reading.ImportOptions, given_among(arguments, reading.ImportOptions.model_fields))
    opened = sys.stdin.buffer if str(file) == "-" else file.open("rb")
    with opened as source:
        content = source if source.seekable() else io.BytesIO(source.read())
        return reading.read_file(content, file.name, options, reading.COMMAND_LINE_ROWS), options


@contextmanager
def _progress_bar() -> Iterator["Progress"]:
    """Show a bar for each step of an import, if standard error is a terminal. Yield the function that moves them."""
    from rich.console import Console
    from rich.progress import Progress as Bars

    with Bars(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bars:
        steps = {"Reading": bars.add_task("Reading", total=None)}

        def advance(step: str, done: int, total: int) -> None:
            """Move a step's bar on by `done`. A new step gets a bar, and ends that of the reading."""
            if step not in steps:
                bars.update(steps["Reading"], total=1, completed=1)
                steps[step] = bars.add_task(step, total=total)
            bars.advance(steps[step], done)

        yield advance


def _print_receipt(receipt: "Receipt") -> None:
    """Print what an import did, or would do in a dry run. Its warnings and questions go to standard error."""
    _print_summary(receipt)
    _print_player_changes(receipt)
    _print_member_years(receipt)
    if receipt.dry_run:
        fates = list(_fates_of_rows(receipt))
        if fates:
            print_table(["Row", "Match", "Will be"], fates, left={1, 2})
        _print_rating_changes(receipt.rating_changes)
    for skipped in receipt.skipped:
        tell(f"Left out: {message_with_location(skipped)}")
    for warning in receipt.warnings:
        tell(f"Warning: {message_with_location(warning)}")
    print_questions(receipt.questions)


def _print_summary(receipt: "Receipt") -> None:
    """Print an import's counts of matches and new players, and a line for each other thing that it did."""
    counts = Phrase(
        "{matches:match|matches}, {new:new player|new players}",
        {"matches": receipt.matches, "new": len(receipt.new_players)},
    )
    if receipt.dry_run:
        print(f"Dry run, nothing stored: {counts}.")
    else:
        print(f"Import {receipt.id}: {counts}.")
    new_players = ", ".join(receipt.new_players[:_MOST_LISTED])
    if len(receipt.new_players) > _MOST_LISTED:
        new_players += ", …"
    remembered = (f"{name} = {player}" for name, player in receipt.remembered_names[:_MOST_LISTED])
    _print_labelled(
        ("New players", new_players),
        ("Sheet", receipt.sheet),
        ("Remembered names", ", ".join(remembered)),
        ("Byes", receipt.byes),
        ("Matches corrected", receipt.corrected),
        ("Matches voided", receipt.voided),
        ("Days put in the file's order", ", ".join(map(str, receipt.reordered_days[:_MOST_LISTED]))),
        ("Players filled in", receipt.updated_players),
        ("Memberships renewed", receipt.renewed),
        ("Rows stored already", receipt.overlapping),
        ("Faulty rows left out", receipt.skipped_rows),
        ("Ignored columns", ", ".join(receipt.ignored_columns)),
    )


def _print_labelled(*lines: tuple[str, object]) -> None:
    """Print each label with its value on a line, unless the value is empty or zero."""
    for label, value in lines:
        if value:
            print(f"{label}: {value}")


def _print_player_changes(receipt: "Receipt") -> None:
    """Print a table of the transfers and new names in a player list, if it has any."""
    rows = []
    for change in receipt.player_changes:
        applied = "yes" if change.applied else "no"
        rows.append([str(change.row), change.name, change.kind, f"{change.old or '–'} → {change.new}", applied])
    if rows:
        print_table(["Row", "Player", "Change", "From, to", "Applied"], rows, left={1, 2, 3, 4})


def _print_member_years(receipt: "Receipt") -> None:
    """Print a table of the years in a dry run's player list that differ from the stored ones, if it has any."""
    rows = []
    for year in receipt.member_years:
        if year.outcome != "same":
            applied = "yes" if year.outcome == "set" else "no"
            rows.append([str(year.row), year.name, f"{year.stored or '–'} → {year.listed}", applied])
    if rows:
        print_table(["Row", "Player", "Member through", "Applied"], rows, left={1, 2, 3})


def _fates_of_rows(receipt: "Receipt") -> Iterator[list[str]]:
    """Yield the lines of a dry run's table: a row's number, its match, and what the import will do with it."""
    for edit in receipt.edited_rows:
        fate = f"{_FATE_OF_EDIT[edit.choice]} match {edit.match_id}: {edit.old.in_words()}"
        yield [str(edit.row), str(edit.new.in_words()), fate]
    for missing in receipt.missing_matches:
        fate = "voided" if missing.voided else "kept"
        yield ["", str(missing.result.in_words()), f"{fate}: match {missing.match_id} has left the file"]
    for each in (*receipt.added_rows, *receipt.stored_rows):
        fate = f"left out, as match {each.match_id}" if each.match_id else "added"
        yield [str(each.row), str(each.result.in_words()), fate]


def _print_rating_changes(changes: "list[RatingChange]") -> None:
    """Print a table of players' ratings before and after a change, if there are any."""
    from app.rating.formula import round_as_printed

    rows = [
        [
            each.name,
            f"{round_as_printed(each.before):.1f}",
            f"{round_as_printed(each.after):.1f}",
            f"{round_as_printed(each.change):+.1f}",
        ]
        for each in changes
    ]
    if rows:
        print_table(["Name", "Before", "After", "Change"], rows, left={0})


# Undoing an import.


@commands.command()
def undo(
    import_id: IdArgument,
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

    with open_for_writing(accepted=accepted_codes(accept, rematch=rematch)) as tx:
        if dry_run:
            receipt = undoing.preview(tx, import_id)
        else:
            receipt = undoing.undo(tx, import_id, parse(Why, {"reason": reason}).reason)
    if receipt.undoing:
        _print_undoing(receipt.undoing, is_dry_run=dry_run)
    if dry_run:
        tell("Dry run, nothing changed.")
    else:
        tell(f"Import {import_id} is undone.")


def _print_undoing(done: "Undoing", *, is_dry_run: bool) -> None:
    """Print what an undo voided, kept and removed. After a dry run, print the rating changes too."""
    later_imports = ", ".join(map(str, done.later_imports))
    print(f"Matches voided: {done.voided}")
    _print_labelled(
        (f"Matches kept, since a later import ({later_imports}) holds them", done.kept),
        ("Matches kept, since they have come another way too", done.came_another_way),
        ("Matches whose corrections by hand go with the import", done.corrected_by_hand),
        ("Checkpoints taken back", done.checkpoints),
        ("Renewals taken back", done.renewals),
        ("Corrections taken back", done.restored),
        ("Players removed", ", ".join(done.removed_players)),
        ("Players kept, since they are corrected or in use", ", ".join(done.kept_players)),
        ("Events removed", ", ".join(done.removed_events)),
        ("Clubs removed", ", ".join(done.removed_clubs)),
    )
    if is_dry_run:
        _print_rating_changes(done.rating_changes)


# Remembered names.


@name_commands.command("list")
def list_names() -> None:
    """List whom the names in imported files have been said to mean."""
    from app.services import players

    with open_for_reading() as tx:
        remembered = players.remembered_names(tx, OPERATOR)
    rows = [[str(each.id), each.name, f"{each.player} (id {each.player_id})"] for each in remembered]
    print_table(["Id", "Name", "Means"], rows, left={1, 2})


@name_commands.command("forget")
def forget_name(name_id: IdArgument) -> None:
    """Forget a name by its id in `names list`, so that the next import asks again."""
    from app.services import players

    with open_for_writing() as tx:
        forgotten = players.forget_name(tx, name_id)
    tell(f"“{forgotten.name}” no longer means {forgotten.player}.")


# Checking transcripts.


@commands.command()
def check(files: list[Path], as_json: AsJson = False) -> None:
    """Check match transcripts (.mat, .txt) play by play. Exits with 1 on an error. Needs no database."""
    exit_status = 0
    for path in files:
        report = _check_transcript(path)
        if any(finding.severity == "error" for finding in report.findings):
            exit_status = 1
        if as_json:
            print(json.dumps({"file": str(path)} | json.loads(to_json(report)), ensure_ascii=False))
        else:
            _print_transcript_report(path, report)
    raise typer.Exit(exit_status)


def _check_transcript(path: Path) -> "TranscriptReport":
    """Check one transcript, and return its report.

    A file that is too large or cannot be opened gets a report too, so that the others are still checked.
    """
    from app.formats.transcripts import TranscriptReport, read_transcript, report_on

    try:
        with path.open("rb") as file:
            return report_on(read_transcript(file, path.name))
    except TooLargeError as error:
        found = error.faults[0]
    except OSError as error:
        found = fault("unreadable", "The file cannot be opened: {why}.", why=error.strerror)
    return TranscriptReport(0, ("", ""), (0, 0), 0, False, [found])


def _print_transcript_report(path: Path, report: "TranscriptReport") -> None:
    """Print a line with a transcript's players and score, and a line for each finding."""
    if report.games:
        left, right = report.players
        left_score, right_score = report.score
        state = "finished" if report.finished else "not finished"
        result = f"{left or '?'} {left_score}-{right_score} {right or '?'}"
        print(f"{path}: {result}, to {report.length}, {state} after game {report.games}")
    else:
        print(f"{path}: no match")
    for finding in report.findings:
        print(f"  {finding.severity}: {message_with_location(finding)} [{finding.code}]")
