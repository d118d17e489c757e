"""reconcile."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.cli.common import as_json, opened, print_questions, print_table, tell
from app.cli.files import Accept, AsJson, accepted
from app.faults import located
from app.services.core.actors import OPERATOR

if TYPE_CHECKING:
    from app.services.imports.reconciling import Reconciliation

commands = typer.Typer()


@commands.command()
def reconcile(
    file: Annotated[Path, typer.Argument(help="Names, ratings and perhaps match counts; - reads standard input.")],
    as_of: Annotated[str, typer.Option(help="The list's date, as 2025-03-01.")],
    adopt: Annotated[bool, typer.Option("--adopt", help="Make the list that day's checkpoints.")] = False,
    reason: Annotated[str | None, typer.Option(help="Why it is adopted, for the audit log.")] = None,
    source: Annotated[str | None, typer.Option(help="What the list is called, for the players' pages.")] = None,
    official: Annotated[bool | None, typer.Option("--official/--everyone", help="Which list it is.")] = None,
    create_players: Annotated[bool, typer.Option("--create-players", help="Add unknown names as players.")] = False,
    skip_faulty: Annotated[bool, typer.Option("--skip-faulty", help="Leave out faulty rows and list them.")] = False,
    date_order: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="For dates such as 1/3/2025.")] = None,
    sheet: Annotated[str | None, typer.Option(help="Which sheet of a workbook.")] = None,
    first_row: Annotated[int | None, typer.Option(help="The first row of data.")] = None,
    column: Annotated[list[str] | None, typer.Option(help="HEADING=FIELD or LETTER=FIELD; may repeat.")] = None,
    player: Annotated[list[str] | None, typer.Option(help="NAME=ID or NAME=new; may repeat.")] = None,
    accept: Accept = None,
    as_json_: AsJson = False,
) -> None:
    """Compare our list of a day with a printed one, and say why they differ. Only --adopt stores anything."""
    given = dict(locals())
    if adopt and not reason:
        raise typer.BadParameter("--adopt needs --reason.")
    from app.services.core.fields import parse
    from app.services.imports import adopting, reconciling

    known = reconciling.ListOptions.model_fields
    options = parse(reconciling.ListOptions, {name: x for name in known if (x := given.get(name)) is not None})
    content = sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()
    printed = reconciling.read(io.BytesIO(content), file.name, options)
    with opened() as archive:
        found = adopting.reconcile(archive, OPERATOR, accepted(accept), printed, options)
    if as_json_:
        print(as_json(found))
    else:
        _print(found)


def _print(found: "Reconciliation") -> None:
    from app.language import language
    from app.rating.formula import printed

    def shown(figure: float | None, decimals: int = found.decimals) -> str:
        return "–" if figure is None else f"{printed(figure, decimals):.{decimals}f}"

    words = language("en")
    print(words.say(found.in_words()))
    if found.rows:
        print()
        rows = [
            [x.name, shown(x.printed_rating), shown(x.rating), shown(x.printed_matches, 0), shown(x.matches, 0)]
            for x in found.rows
        ]
        print_table(["Name", "Printed", "Ours", "Printed matches", "Ours"], rows, left={0})
    if found.suggestions:
        print(
            "\nThe likeliest causes:", *(f"  {words.say(x.in_words())} ({x.url})" for x in found.suggestions), sep="\n"
        )
    for each in found.warnings:
        tell(f"warning: {located(each)}")
    print_questions(found.questions)
    tell(
        f"The list is adopted as import {found.id}. `nbf-rating undo {found.id}` takes it back."
        if found.id
        else "Nothing is stored."
    )
