"""The command `reconcile`, which compares our list with a printed one."""

import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from app.cli.common import (
    Accept,
    AsJson,
    accepted_codes,
    given_among,
    open_archive,
    print_questions,
    print_table,
    tell,
    to_json,
)
from app.faults import message_with_location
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
    as_json: AsJson = False,
) -> None:
    """Compare our list of a day with a printed one, and say why they differ. Only --adopt stores anything."""
    arguments = dict(locals())  # First, while the arguments are the only locals.
    if adopt and not reason:
        raise typer.BadParameter("--adopt needs --reason.")
    from app.services.core.fields import parse
    from app.services.imports import adopting, reconciling

    options = parse(reconciling.ListOptions, given_among(arguments, reconciling.ListOptions.model_fields))
    content = sys.stdin.buffer.read() if str(file) == "-" else file.read_bytes()
    printed = reconciling.read(io.BytesIO(content), file.name, options)
    with open_archive() as archive:
        outcome = adopting.reconcile(archive, OPERATOR, accepted_codes(accept), printed, options)
    if as_json:
        print(to_json(outcome))
    else:
        _print_reconciliation(outcome)


def _print_reconciliation(outcome: "Reconciliation") -> None:
    """Print who differs from the printed list and the likeliest causes, and tell whether the list was adopted."""
    from app.language import language

    words = language("en")
    print(words.say(outcome.in_words()))
    if outcome.rows:
        rows = [
            [
                row.name,
                _format_figure(row.printed_rating, outcome.decimals),
                _format_figure(row.rating, outcome.decimals),
                _format_figure(row.printed_matches, 0),
                _format_figure(row.matches, 0),
            ]
            for row in outcome.rows
        ]
        print()
        print_table(["Name", "Printed", "Ours", "Printed matches", "Ours"], rows, left={0})
    if outcome.suggestions:
        print("\nThe likeliest causes:")
        for suggestion in outcome.suggestions:
            print(f"  {words.say(suggestion.in_words())} ({suggestion.url})")
            for alternative in suggestion.alternatives:
                print(f"    or {words.say(alternative.in_words())} ({alternative.url})")
    for warning in outcome.warnings:
        tell(f"warning: {message_with_location(warning)}")
    print_questions(outcome.questions)
    if outcome.id:
        tell(f"The list is adopted as import {outcome.id}. `nbf-rating undo {outcome.id}` takes it back.")
    else:
        tell("Nothing is stored.")


def _format_figure(figure: float | None, decimals: int) -> str:
    """Return a figure as text with so many decimals, or a dash for None."""
    from app.rating.formula import round_as_printed

    if figure is None:
        return "–"
    return f"{round_as_printed(figure, decimals):.{decimals}f}"
