"""The `nbf-rating` command.

Results go to standard output, and progress and messages to standard error. The exit status is 0 when
done, 1 when input is refused or a check fails, and 2 for wrong usage. Each command imports what it
needs when it runs, so that `--help` and `check` start at once.
"""

import io
import sys
from typing import Annotated

import typer

from app import __version__
from app.cli import accounts, common, files, lists, operations, reconciling
from app.faults import RefusalError, located

cli = typer.Typer(
    help="The rating service for Norwegian backgammon. NBF_DATABASE_URL names the database.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
cli.add_typer(operations.serving_commands)
cli.add_typer(files.commands)
cli.add_typer(lists.commands)
cli.add_typer(reconciling.commands)
cli.add_typer(operations.archive_commands)
cli.add_typer(files.names, name="names")
cli.add_typer(accounts.users, name="user")
cli.add_typer(accounts.tokens, name="token")


@cli.callback(invoke_without_command=True)
def _version(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    if version:
        print(__version__)
        raise typer.Exit


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would write a pipe in a code page without č.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    _run(sys.argv[1:])


def _run(arguments: list[str]) -> None:
    try:
        cli(arguments, prog_name="nbf-rating")
    except RefusalError as error:
        is_asked = bool(error.faults[0].choices)
        if is_asked and common.can_ask() and (flags := common.ask(error.questions)):
            return _run([*arguments, *flags])
        for found in (each for each in error.faults if not each.choices):
            print(located(found), file=sys.stderr)
        if more := error.count - len(error.faults):
            print(f"… and {more} more.", file=sys.stderr)
        common.print_questions(error.questions)
        sys.exit(1)
    except OSError as error:
        sys.exit(f"{error.filename or 'Error'}: {error.strerror or error}")
