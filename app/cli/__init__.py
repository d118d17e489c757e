"""The `nbf-rating` command. It reads arguments and prints results, and leaves every rule to `app.services`.

Results go to standard output, and progress and messages to standard error. The exit status is 0 when
done, 1 when input is refused or a check fails, and 2 for wrong usage. Each command imports what it
needs when it runs, so that `--help` and `check` start at once.

Begin with `main`, below. The other modules each hold a group of commands, and `common` has what they share.
"""

import io
import sys
from typing import Annotated

import typer

from app import __version__
from app.cli import accounts, doctor, files, lists, operations, reconciling
from app.cli.common import ask_questions, can_ask, print_questions, tell
from app.faults import RefusalError, message_with_location

cli = typer.Typer(
    help="The rating service for Norwegian backgammon. Its settings are in the environment, or in nbf-rating.env.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
# The help lists the commands in this order.
cli.add_typer(operations.serving_commands)
cli.add_typer(files.commands)
cli.add_typer(lists.commands)
cli.add_typer(reconciling.commands)
cli.add_typer(operations.archive_commands)
cli.add_typer(doctor.commands)
cli.add_typer(files.name_commands, name="names")
cli.add_typer(accounts.user_commands, name="user")
cli.add_typer(accounts.token_commands, name="token")


@cli.callback(invoke_without_command=True)
def _print_version(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Print the release's number and exit, if `--version` is given."""
    if version:
        print(__version__)
        raise typer.Exit


def main() -> None:
    """Run the command that the process's arguments name, with UTF-8 output, and exit with its status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would write a pipe in a code page without č.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    _run(sys.argv[1:])


def _run(arguments: list[str]) -> None:
    """Run a command. A refusal or a failed file operation becomes a message and exit status 1.

    A command that stops at questions is run again with the answers, if there is a terminal to ask on.
    """
    try:
        cli(arguments, prog_name="nbf-rating")
    except RefusalError as error:
        is_question = bool(error.faults[0].choices)
        if is_question and can_ask():
            answers = ask_questions(error.questions)
            if answers:
                _run([*arguments, *answers])
                return
        _print_refusal(error)
        sys.exit(1)
    except OSError as error:
        sys.exit(f"{error.filename or 'Error'}: {error.strerror or error}")


def _print_refusal(error: RefusalError) -> None:
    """Print a refusal's faults to standard error, and then its questions with the flags that answer them."""
    for found in error.faults:
        if not found.choices:
            tell(message_with_location(found))
    left_out = error.count - len(error.faults)
    if left_out:
        tell(f"… and {left_out} more.")
    print_questions(error.questions)
