"""The commands that give lists and figures out: `ranking`, `export`, `calibration` and `compare`."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, redirect_stdout
from dataclasses import replace
from datetime import datetime
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from app.cli.common import Accept, AsJson, accepted_codes, open_for_reading, open_output, print_table, tell, to_json
from app.cli.files import DayOrder, Midnight, Remarks, read_sheet
from app.disk import temp_folder
from app.faults import InvalidError, fault, message_with_location
from app.rating.calibration import Group
from app.rating.compared_formulas import FormulaName
from app.rating.formula import round_as_printed

if TYPE_CHECKING:
    from app.formats.tables.table import Table
    from app.rating.comparison import Comparison
    from app.services.core.archive import Reading
    from app.services.lists.comparing import FormulaRanking, ScoredPeriod
    from app.services.lists.rankings import RankingRow
    from app.services.lists.rendering import Export

commands = typer.Typer()

Output = Annotated[Path | None, typer.Option("--output", "-o", help="A file, in place of standard output.")]
Lang = Annotated[Literal["en", "nb"], typer.Option(help="The language of a file.")]


@commands.command()
def ranking(
    file_format: Annotated[
        Literal["table", "json", "csv", "xlsx", "pdf", "txt", "html"] | None,
        typer.Option("--format", help="By default what the output's name ends in, but table for .txt."),
    ] = None,
    as_of: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], metavar="DATE")] = None,
    official: Annotated[bool, typer.Option("--official", help="Only those who meet the listing rule.")] = False,
    lang: Lang = "en",
    path: Output = None,
    columns: Annotated[str | None, typer.Option(help="For a file: fields, with commas between.")] = None,
    top: Annotated[int | None, typer.Option(min=1, help="Only the first rows.")] = None,
) -> None:
    """Print or save the ranking list."""
    from app.services.lists import rankings

    chosen: Any = file_format or _format_by_ending(path)
    is_binary = chosen in ("xlsx", "pdf")
    if is_binary and path is None and sys.stdout.isatty():
        raise typer.BadParameter(f"A {chosen} file cannot be shown here. Name one with --output.")
    day = as_of.date() if as_of else None
    with open_for_reading() as tx:
        listed = rankings.ranking(tx, as_of=day, official=official)
    if chosen not in ("table", "json"):
        from app.formats.tables.table import narrow_table
        from app.services.lists import exports, rendering

        table = narrow_table(exports.ranking_table(listed), columns, top)
        _save(rendering.render(table, chosen, lang), path)
        return
    if columns:
        raise typer.BadParameter("--columns needs a file format, such as --format txt.")
    rows = listed.rows[:top]
    with redirect_stdout(StringIO()) as text:
        if chosen == "json":
            items = to_json(rows, list[rankings.RankingRow])
            print(f'{{"items":{items},"next":null}}')
        else:
            _print_ranking(rows)
    with open_output(path) as out:
        out.write(text.getvalue().encode())


def _format_by_ending(path: Path | None) -> str:
    """Return the format that an output file's name ends in. For .txt, any other ending or no file, it is `table`."""
    if path is None:
        return "table"
    ending = path.suffix.lower().removeprefix(".")
    if ending in ("json", "csv", "xlsx", "pdf", "html"):
        return ending
    return "table"


def _print_ranking(rows: "list[RankingRow]") -> None:
    """Print the rows of a ranking as an aligned table."""
    cells = [
        [
            str(row.rank),
            row.name,
            row.club or "",
            f"{round_as_printed(row.rating):.1f}",
            str(row.matches),
            str(row.last_played),
            "yes" if row.official else "no",
        ]
        for row in rows
    ]
    print_table(["Rank", "Name", "Club", "Rating", "Matches", "Last played", "Official"], cells, left={1, 2, 5, 6})


def _save(export: "Export", path: Path | None) -> None:
    """Copy an export to a file, or to standard output if `path` is None, and close it."""
    with export.content, open_output(path) as out:
        shutil.copyfileobj(export.content, out)


@commands.command()
def export(what: Literal["players", "matches"], lang: Lang = "en", path: Output = None) -> None:
    """Write all players or all matches as CSV that `import` reads back."""
    from app.services.lists import open_data, rendering

    read_table = open_data.all_players if what == "players" else open_data.all_matches
    with open_for_reading() as tx:
        _save(rendering.render(read_table(tx), "csv", lang), path)


@commands.command()
def calibration() -> None:
    """Compare the favourites' expected and actual wins."""
    from app.services.lists import comparing

    with open_for_reading() as tx:
        result = comparing.calibration(tx)
    if result.overall is None:
        print("No rated match has had a favourite yet.")
        return
    _print_groups("Chance", [*result.by_chance, result.overall])
    print()
    _print_groups("Length", result.by_length)
    print()
    print(f"Brier score over {result.matches} matches: {result.brier:.4f} (a coin: {result.coin_brier:.4f})")


def _print_groups(heading: str, groups: list[Group]) -> None:
    """Print a table of the favourites' expected and actual share of the wins, in each group of matches."""
    rows = []
    for group in groups:
        interval = f"{group.low:.1%} to {group.high:.1%}"
        rows.append([group.label, str(group.matches), f"{group.expected:.1%}", f"{group.actual:.1%}", interval])
    print_table([heading, "Matches", "Expected", "Actual", "95 % interval"], rows, left={0})


@commands.command()
def compare(
    file: Annotated[Path | None, typer.Argument(help="Results, as for import. Without it, the archive.")] = None,
    since: Annotated[str | None, typer.Option(help="Score the matches from this day, as 2025-03-01.")] = None,
    until: Annotated[str | None, typer.Option(help="Stop after this day.")] = None,
    formula: Annotated[FormulaName | None, typer.Option(help="Print the list under this formula instead.")] = None,
    start: Annotated[float | None, typer.Option(help="With --formula: everyone's first rating.")] = None,
    exponent: Annotated[float | None, typer.Option(help="With --formula nbf: the power of the length.")] = None,
    skip_faulty: Annotated[bool, typer.Option("--skip-faulty", help="Leave out faulty rows and list them.")] = False,
    date: Annotated[str | None, typer.Option(help="For rows without a date.")] = None,
    year: Annotated[int | None, typer.Option(help="For dates without a year.")] = None,
    length: Annotated[int | None, typer.Option(help="For rows without a length.")] = None,
    date_order: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="For dates such as 1/3/2025.")] = None,
    sheet: Annotated[str | None, typer.Option(help="Which sheet of a workbook.")] = None,
    first_row: Annotated[int | None, typer.Option(help="The first row of data.")] = None,
    column: Annotated[list[str] | None, typer.Option(help="HEADING=FIELD or LETTER=FIELD; may repeat.")] = None,
    player: Annotated[list[str] | None, typer.Option(help="NAME=new:OTHER joins two spellings; may repeat.")] = None,
    day_order: DayOrder = None,
    midnight: Midnight = None,
    remark: Remarks = None,
    accept: Accept = None,
    as_json: AsJson = False,
) -> None:
    """Compare the formulas' forecasts, on the archive or on a file of results. A file needs no database."""
    arguments = dict(locals())  # First, while the arguments are the only locals.
    from app.services.core.fields import parse
    from app.services.lists import comparing

    has_since_with_formula = formula and since
    lacks_formula = not formula and (start is not None or exponent is not None)
    if has_since_with_formula or lacks_formula:
        raise typer.BadParameter("--start and --exponent need --formula, and --since cannot have it.")
    period = parse(comparing.ScoredPeriod, arguments)
    if formula:
        choice = parse(comparing.FormulaChoice, arguments | {"as_of": until})
        with _open_results(file, arguments) as tx:
            listed = comparing.unofficial_ranking(tx, choice)
        _print_unofficial_ranking(listed, as_json=as_json, is_from_file=file is not None)
    else:
        with _open_results(file, arguments) as tx:
            scores = comparing.compare(tx, period)
        _print_comparison(scores, period, as_json=as_json)


def _open_results(file: Path | None, arguments: dict[str, Any]) -> AbstractContextManager["Reading"]:
    """Open a transaction that reads the results to compare on: those of a file, or else the archive's."""
    if file is None:
        return open_for_reading()
    return _import_into_scratch_archive(file, arguments)


@contextmanager
def _import_into_scratch_archive(file: Path, arguments: dict[str, Any]) -> Iterator["Reading"]:
    """Import a file of results into an archive that is thrown away afterwards, and yield a transaction that reads it.

    It is the real import, so the file is read by the same rules. Its warnings are printed. A player list is refused.
    """
    from app.services.core.actors import OPERATOR
    from app.services.core.archive import Archive
    from app.services.imports import running
    from app.settings import load_settings

    read, options = read_sheet(file, arguments | {"create_players": True})
    if read.kind != "results":
        raise InvalidError(fault("no_results", "This is a list of players. It takes a file of match results."))
    with temp_folder() as folder:
        settings = load_settings().model_copy(update={"database_url": f"sqlite:///{folder}/scratch.db"})
        with closing(Archive(settings).migrate()) as archive:
            with archive.writing(OPERATOR, accepted_codes(arguments["accept"])) as tx:
                receipt = running.run(tx, read, options)
            for each in (*receipt.skipped, *receipt.warnings):
                tell(f"{each.severity}: {message_with_location(each)}")
            if any("merge" in each.message for each in receipt.warnings):
                tell("Here, --player 'NAME=new:OTHER' makes two names one player.")
            with archive.reading() as tx:
                yield tx


def _print_unofficial_ranking(listed: "FormulaRanking", *, as_json: bool, is_from_file: bool) -> None:
    """Print the list under another formula, as JSON or as a table."""
    from app.services.lists import comparing

    if as_json:
        items = to_json(listed.rows, list[comparing.FormulaRow])
        print(f'{{"items":{items},"next":null,"official":false}}')
        return
    table = comparing.ranking_table(listed)
    if is_from_file:
        table = replace(table, notes=table.notes[1:])  # The first note is about the official list, which a file lacks.
    _print_export_table(table)


def _print_comparison(scores: "Comparison", period: "ScoredPeriod", *, as_json: bool) -> None:
    """Print the formulas' scores, as JSON, or as a table followed by the favourites' wins at each length."""
    from app.language import language
    from app.services.lists import comparing

    if as_json:
        print(to_json(comparing.comparison_report(scores, language("en"))))
        return
    _print_export_table(comparing.comparison_table(scores, language("en"), period))
    if scores.by_length:
        print()
        _print_groups("Length", scores.by_length)


def _print_export_table(table: "Table") -> None:
    """Print a table that is laid out for export as plain English text, with its title and its notes."""
    from app.formats.tables import printing
    from app.formats.tables.table import say
    from app.language import language

    words = language("en")
    titles = [say(each, words) for each in (table.title, table.subtitle, table.stamp) if each]
    print(" · ".join(titles))
    print()
    rows = list(table.rows)
    if rows:
        cells = printing.format_columns(table, rows, words)
        headings = [words.say(column.short_heading or column.heading) for column in cells]
        left = {index for index, column in enumerate(cells) if column.kind == "text"}
        print_table(headings, printing.to_lines(cells, rows), left=left)
        print()
    print("\n".join(map(words.say, table.notes)))
