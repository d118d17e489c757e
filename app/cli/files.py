"""import, undo and check."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.cli.common import as_json, print_table, tell, writing
from app.faults import Phrase, TooLargeError, fault, located

if TYPE_CHECKING:
    from app.formats.transcript_check import TranscriptCheck
    from app.services.imports.receipts import Receipt
    from app.services.imports.results import Progress

commands = typer.Typer()
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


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


@commands.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(help="Results or a player list; - reads standard input.")],
    create_players: Annotated[bool, typer.Option("--create-players", help="Add unknown names as players.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would happen; store nothing.")] = False,
    on_overlap: Annotated[
        Literal["refuse", "skip", "add"], typer.Option(help="For rows that equal stored matches.")
    ] = "refuse",
    skip_faulty: Annotated[bool, typer.Option("--skip-faulty", help="Leave out faulty rows and list them.")] = False,
    date: Annotated[str | None, typer.Option(help="For rows without a date, as 2025-03-01.")] = None,
    length: Annotated[int | None, typer.Option(help="For rows without a length.")] = None,
    event: Annotated[str | None, typer.Option(help="For rows without an event.")] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="For dates such as 1/3/2025.")] = None,
    sheet: Annotated[str | None, typer.Option(help="Which sheet of a workbook.")] = None,
    first_row: Annotated[int | None, typer.Option(help="The first row of data.")] = None,
    column: Annotated[list[str] | None, typer.Option(help="HEADING=FIELD or LETTER=FIELD; may repeat.")] = None,
    player: Annotated[list[str] | None, typer.Option(help="NAME=ID or NAME=new; may repeat.")] = None,
    as_json_: AsJson = False,
) -> None:
    """Import CSV, TSV, a | table, xlsx, xls or ods. All rows are stored, or none."""
    given = dict(locals())
    from app.services.core.fields import parse
    from app.services.imports import reading, running

    options = parse(
        reading.ImportOptions,
        {k: v for k in reading.ImportOptions.model_fields if (v := given.get(k)) is not None},
    )
    with _progress_bar() as progress:
        with sys.stdin.buffer if str(file) == "-" else file.open("rb") as source:
            content = source if source.seekable() else io.BytesIO(source.read())
            read = reading.read_file(content, file.name, options, reading.COMMAND_LINE_ROWS)
        with writing() as tx:
            receipt = running.run(tx, read, options, progress)
    if as_json_:
        print(as_json(receipt))
    else:
        _print_receipt(receipt)


def _print_receipt(receipt: "Receipt") -> None:
    from app.rating.formula import printed

    counts = Phrase(
        "{matches:match|matches}, {new:new player|new players}",
        {"matches": receipt.matches, "new": len(receipt.new_players)},
    )
    print(f"Dry run, nothing stored: {counts}." if receipt.dry_run else f"Import {receipt.id}: {counts}.")
    more = ", …" if len(receipt.new_players) > 50 else ""
    for label, value in (
        ("New players", ", ".join(receipt.new_players[:50]) + more),
        ("Players filled in", receipt.updated_players),
        ("Rows stored already", receipt.overlapping),
        ("Faulty rows left out", receipt.skipped_rows),
        ("Ignored columns", ", ".join(receipt.ignored_columns)),
    ):
        if value:
            print(f"{label}: {value}")
    if receipt.dry_run and receipt.rating_changes:
        rows = [
            [
                each.name,
                f"{printed(each.before):.1f}",
                f"{printed(each.after):.1f}",
                f"{printed(each.change):+.1f}",
            ]
            for each in receipt.rating_changes
        ]
        print_table(["Name", "Before", "After", "Change"], rows, left={0})
    for label, faults in (("Left out", receipt.skipped), ("Warning", receipt.warnings)):
        for found in faults:
            tell(f"{label}: {located(found)}")


@commands.command()
def undo(
    import_id: Annotated[int, typer.Argument(metavar="ID", min=0, max=2**31 - 1)],
    reason: Annotated[str, typer.Option(help="Why, for the audit log.")],
) -> None:
    """Undo an import."""
    from app.services.core.fields import Why, parse
    from app.services.imports import receipts

    with writing() as tx:
        receipts.undo(tx, import_id, parse(Why, {"reason": reason}).reason)
    tell(f"Import {import_id} is undone.")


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


def _report(path: Path) -> "TranscriptCheck":
    """A file that cannot be opened gets a report too, so that the others are still checked."""
    from app.formats.transcript_check import TranscriptCheck, report_on
    from app.formats.transcripts import read_transcript

    try:
        with path.open("rb") as file:
            return report_on(read_transcript(file))
    except TooLargeError as error:
        found = error.faults[0]
    except OSError as error:
        found = fault("unreadable", "The file cannot be opened: {why}.", why=error.strerror)
    return TranscriptCheck(0, ("", ""), (0, 0), 0, False, [found])
