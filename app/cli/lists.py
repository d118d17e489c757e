"""ranking, export and calibration."""

import shutil
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from datetime import datetime
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from app.cli.common import as_json, output, print_table, reading
from app.rating.calibration import Group
from app.rating.formula import printed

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
    from app.services.lists import reports

    with reading() as tx:
        result = reports.calibration(tx)
    if result.overall is None:
        print("No rated match has had a favourite yet.")
        return
    for heading, groups in (("Chance", [*result.by_chance, result.overall]), ("Length", result.by_length)):
        print_groups(heading, groups)
        print()
    print(f"Brier score over {result.matches} matches: {result.brier:.4f} (a coin: {result.coin_brier:.4f})")
