"""What the commands share: options, opening the archive, printing, and a service's questions.

A question is asked on a terminal. Elsewhere it is printed with the flags that answer it.
"""

import shlex
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

import typer

from app.disk import write_atomically
from app.faults import Choice, Fault, message_with_location, unanswered

if TYPE_CHECKING:
    from app.services.core.archive import Archive, Reading, Writing

# Options.

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Accept = Annotated[
    list[str] | None, typer.Option(help="It is right as it stands, to questions of this code; may repeat.")
]
IdArgument = Annotated[int, typer.Argument(metavar="ID", min=0, max=2**31 - 1)]


def accepted_codes(codes: list[str] | None, **answers: object) -> frozenset[str]:
    """Return the codes of the questions that `--accept` and such flags as `--rematch` answer. Refuse an unknown one."""
    from app.services.core.fields import Acceptance, parse

    return parse(Acceptance, {"accept": codes or [], **answers}).codes


def given_among(arguments: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Return those of a command's arguments that have one of the names and are not None."""
    return {name: arguments[name] for name in names if arguments.get(name) is not None}


# Opening the archive.


@contextmanager
def open_archive(*, create: bool = False, migrate: bool = True) -> Iterator["Archive"]:
    """Open the archive that the settings name, migrate it unless told not to, and close it afterwards.

    Unless it may `create` one, it refuses a database that is not there: the folder may be the wrong one.
    """
    from app.services.core.archive import Archive
    from app.settings import load_settings

    with closing(Archive(load_settings())) as archive:
        if not create:
            archive.require_existing()
        if migrate:
            archive.migrate()
        yield archive


@contextmanager
def open_for_reading() -> Iterator["Reading"]:
    """Open the archive, which must exist, and yield a transaction that only reads."""
    with open_archive() as archive, archive.reading() as tx:
        yield tx


@contextmanager
def open_for_writing(
    *, create: bool = False, migrate: bool = True, accepted: Collection[str] = ()
) -> Iterator["Writing"]:
    """Open the archive, and yield a transaction in the operator's name, which commits if the block succeeds.

    `accepted` are the codes of the questions that are answered beforehand.
    """
    from app.services.core.actors import OPERATOR

    with open_archive(create=create, migrate=migrate) as archive, archive.writing(OPERATOR, accepted) as tx:
        yield tx


# Output.


def tell(message: str) -> None:
    """Print a message to standard error, where it does not mix with the results."""
    print(message, file=sys.stderr)


def to_json(value: Any, kind: Any = None) -> str:
    """Return a value as JSON, with the API's field names. `kind` is its type, where the value cannot show it."""
    from pydantic import TypeAdapter

    return TypeAdapter(kind or type(value)).dump_json(value, by_alias=True).decode()


def print_table(headings: list[str], rows: list[list[str]], *, left: set[int]) -> None:
    """Print a table as plain aligned text, which no terminal's width cuts short.

    The columns whose indexes are in `left` hold words, and are aligned to the left. The others are aligned right.
    """
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(headings, *rows, strict=True)]
    for row in (headings, *rows):
        padded = []
        for index, (cell, width) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            padded.append(cell + padding if index in left else padding + cell)
        print("  ".join(padded).rstrip())


def is_stream(path: Path) -> bool:
    """Return whether a path is something like /dev/stdout or a pipe: it exists, but is neither file nor folder."""
    return path.exists() and not path.is_file() and not path.is_dir()


def open_output(path: Path | None) -> AbstractContextManager[IO[bytes]]:
    """Open a path for writing bytes, or standard output if it is None. A file appears whole or not at all."""
    if path is None:
        return nullcontext(sys.stdout.buffer)
    if is_stream(path):
        return path.open("wb")
    return write_atomically(path)


# Questions.


def print_questions(questions: Iterable[Fault]) -> None:
    """Print each unanswered question to standard error, with the flags that give each of its answers."""
    for question in unanswered(questions):
        tell(f"Question: {message_with_location(question)}")
        for choice in question.choices:
            tell(f"  {shlex.join(_flags_for(choice))}  {choice.label}")


def can_ask() -> bool:
    """Return whether there is a terminal on which to ask questions and read the answers."""
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask_questions(questions: Iterable[Fault]) -> list[str]:
    """Ask the unanswered questions on the terminal, and return the flags for the answers, or none if the user stops.

    A question that an earlier answer covers is not asked.
    """
    chosen: list[Choice] = []
    for question in unanswered(questions):
        if any(choice in chosen for choice in question.choices):
            continue
        answer = _ask(question)
        if answer is None:
            return []
        chosen.append(answer)
    return [flag for choice in chosen for flag in _flags_for(choice)]


def _ask(question: Fault) -> Choice | None:
    """Show a question with numbered choices, and read lines until one is chosen. Return None for an empty line."""
    tell(message_with_location(question))
    numbered = {str(number): choice for number, choice in enumerate(question.choices, start=1)}
    for number, choice in numbered.items():
        tell(f"  {number}. {choice.label}")
    while True:
        print("Which number? Enter alone stops: ", end="", file=sys.stderr, flush=True)
        answer = sys.stdin.readline().strip()
        if not answer:
            return None
        if answer in numbered:
            return numbered[answer]


def _flags_for(choice: Choice) -> list[str]:
    """Return the arguments that give a choice on the command line, such as `--on-edit correct`."""
    flag = f"--{choice.parameter.replace('_', '-')}"
    if choice.value == "true":
        return [flag]
    return [flag, choice.value]
