"""ranking, export and calibration."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stdout
from dataclasses import replace
from datetime import datetime
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from app.cli.common import as_json, output, print_table, reading, tell
from app.cli.files import Accept, AsJson, DayOrder, Midnight, Remarks, accepted, read_sheet
from app.faults import InvalidError, fault, located
from app.rating.calibration import Group
from app.rating.formula import printed
from app.rating.formulas import FormulaName

if TYPE_CHECKING:
    from app.formats.tables.table import Table
    from app.services.core.archive import Reading


if TYPE_CHECKING:
    from app.services.lists.exports import Export

commands = typer.Typer()

Output = Annotated[Path | None, typer.Option("--output", "-o", help="A file, in place of standard output.")]
Lang = Annotated[Literal["en", "nb"], typer.Option(help="The language of a file.")]


def _save(export: "Export", path: Path | None) -> None:
    with export.content, output(path) as out:
        shutil.copyfileobj(export.content, out)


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
    from app.formats.tables import choosing
    from app.services.lists import exports, rankings

    suffix = path.suffix.lower()[1:] if path else ""
    chosen: Any = file_format or (suffix if suffix in ("json", "csv", "xlsx", "pdf", "html") else "table")
    if chosen in ("xlsx", "pdf") and path is None and sys.stdout.isatty():
        raise typer.BadParameter(f"A {chosen} file cannot be shown here. Name one with --output.")
    with reading() as tx:
        listed = rankings.ranking(tx, as_of=as_of.date() if as_of else None, official=official)
    if chosen in exports.MEDIA_TYPES:
        file = exports.render(choosing.chosen(exports.ranking_table(listed), columns, top), chosen, lang)
        _save(file, path)
        return
    if columns:
        raise typer.BadParameter("--columns needs a file format, such as --format txt.")
    listed = replace(listed, rows=listed.rows[:top])
    with redirect_stdout(StringIO()) as text:
        if chosen == "json":
            print(f'{{"items":{as_json(listed.rows, list[rankings.RankingRow])},"next":null}}')
        else:
            rows = [
                [
                    str(r.rank),
                    r.name,
                    r.club or "",
                    f"{printed(r.rating):.1f}",
                    str(r.matches),
                    str(r.last_played),
                    "yes" if r.official else "no",
                ]
                for r in listed.rows
            ]
            print_table(
                ["Rank", "Name", "Club", "Rating", "Matches", "Last played", "Official"],
                rows,
                left={1, 2, 5, 6},
            )
    with output(path) as out:
        out.write(text.getvalue().encode())


@commands.command()
def export(what: Literal["players", "matches"], lang: Lang = "en", path: Output = None) -> None:
    """Write all players or all matches as CSV that `import` reads back."""
    from app.services.lists import exports, open_data

    with reading() as tx:
        table = open_data.all_players(tx) if what == "players" else open_data.all_matches(tx)
        _save(exports.render(table, "csv", lang), path)


def print_groups(heading: str, groups: list[Group]) -> None:
    """The favourites' share of the wins."""
    rows = [
        [g.label, str(g.matches), f"{g.expected:.1%}", f"{g.actual:.1%}", f"{g.low:.1%} to {g.high:.1%}"]
        for g in groups
    ]
    print_table([heading, "Matches", "Expected", "Actual", "95 % interval"], rows, left={0})


@commands.command()
def calibration() -> None:
    """Compare the favourites' expected and actual wins."""
    from app.services.lists import comparing

    with reading() as tx:
        result = comparing.calibration(tx)
    if result.overall is None:
        print("No rated match has had a favourite yet.")
        return
    for heading, groups in (("Chance", [*result.by_chance, result.overall]), ("Length", result.by_length)):
        print_groups(heading, groups)
        print()
    print(f"Brier score over {result.matches} matches: {result.brier:.4f} (a coin: {result.coin_brier:.4f})")


@contextmanager
def _in_scratch(file: Path, given: dict[str, Any]) -> Iterator["Reading"]:
    """The file goes through the real import, into an archive that is thrown away, so it is read by the same rules."""
    from app.services.core.actors import OPERATOR
    from app.services.core.archive import Archive
    from app.services.imports import running
    from app.settings import load_settings

    read, options = read_sheet(file, given | {"create_players": True})
    if read.kind != "results":
        raise InvalidError(fault("no_results", "This is a list of players. It takes a file of match results."))
    with TemporaryDirectory() as folder:
        settings = load_settings().model_copy(update={"database_url": f"sqlite:///{folder}/scratch.db"})
        with closing(Archive(settings).migrated()) as archive:
            with archive.writing(OPERATOR, accepted(given["accept"])) as tx:
                receipt = running.run(tx, read, options)
            for each in (*receipt.skipped, *receipt.warnings):
                tell(f"{each.severity}: {located(each)}")
            if any("merge" in each.message for each in receipt.warnings):
                tell("Here, --player 'NAME=new:OTHER' makes two names one player.")
            with archive.reading() as tx:
                yield tx


def _print(table: "Table") -> None:
    from app.formats.tables import printing
    from app.formats.tables.table import say
    from app.language import language

    rows, words = list(table.rows), language("en")
    print(*(say(each, words) for each in (table.title, table.subtitle, table.stamp) if each), sep=" · ", end="\n\n")
    if rows:
        cells = printing.cells(table, rows, words)
        left = {n for n, column in enumerate(cells) if column.kind == "text"}
        print_table(
            [words.say(column.short_heading or column.heading) for column in cells],
            printing.lines(cells, rows),
            left=left,
        )
        print()
    print(*map(words.say, table.notes), sep="\n")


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
    as_json_: AsJson = False,
) -> None:
    """Compare the formulas' forecasts, on the archive or on a file of results. A file needs no database."""
    given = dict(locals())
    from app.language import language
    from app.services.core.fields import parse
    from app.services.lists import comparing

    if since if formula else start is not None or exponent is not None:
        raise typer.BadParameter("--start and --exponent need --formula, and --since cannot have it.")
    period = parse(comparing.ScoredPeriod, given)
    choice = parse(comparing.FormulaChoice, given | {"as_of": until}) if formula else None
    with _in_scratch(file, given) if file else reading() as tx:
        found = comparing.unofficial_ranking(tx, choice) if choice else comparing.compare(tx, period)
    if isinstance(found, comparing.FormulaRanking) and as_json_:
        print(f'{{"items":{as_json(found.rows, list[comparing.FormulaRow])},"next":null,"official":false}}')
    elif isinstance(found, comparing.FormulaRanking):
        table = comparing.ranking_table(found)
        _print(replace(table, notes=table.notes[1:]) if file else table)  # A file has no official list.
    elif as_json_:
        print(as_json(comparing.comparison_report(found, language("en"))))
    else:
        _print(comparing.comparison_table(found, language("en"), period))
        if found.by_length:
            print()
            print_groups("Length", found.by_length)
