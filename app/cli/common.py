"""What the commands share."""

import shlex
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from app.disk import whole_file
from app.faults import Choice, Fault, located, unanswered

if TYPE_CHECKING:
    from app.services.core.archive import Archive, Reading, Writing


@contextmanager
def opened(*, create: bool = False, migrate: bool = True) -> Iterator["Archive"]:
    """Unless it may `create` one, a command refuses a database that is not there: the folder may be the wrong one."""
    from app.services.core.archive import Archive
    from app.settings import load_settings

    with closing(Archive(load_settings())) as archive:
        if not create:
            archive.existing()
        yield archive.migrated() if migrate else archive


@contextmanager
def reading() -> Iterator["Reading"]:
    with opened() as archive, archive.reading() as tx:
        yield tx


@contextmanager
def writing(*, create: bool = False, migrate: bool = True, accepted: Collection[str] = ()) -> Iterator["Writing"]:
    from app.services.core.actors import OPERATOR

    with opened(create=create, migrate=migrate) as archive, archive.writing(OPERATOR, accepted) as tx:
        yield tx


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def as_json(value: Any, kind: Any = None) -> str:
    from pydantic import TypeAdapter

    return TypeAdapter(kind or type(value)).dump_json(value, by_alias=True).decode()


def print_table(headings: list[str], rows: list[list[str]], *, left: set[int]) -> None:
    """Plain aligned text that no terminal width cuts short. The columns in `left` hold words."""
    from rich.cells import cell_len

    widths = [max(map(cell_len, column)) for column in zip(headings, *rows, strict=True)]
    for row in (headings, *rows):
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = (cell + gaps[n] if n in left else gaps[n] + cell for n, cell in enumerate(row))
        print("  ".join(cells).rstrip())


def is_stream(path: Path) -> bool:
    """Such as /dev/stdout or a pipe."""
    return path.exists() and not path.is_file() and not path.is_dir()


def output(path: Path | None) -> AbstractContextManager[IO[bytes]]:
    """Standard output, a stream, or a file that appears whole or not at all."""
    if path is None:
        return nullcontext(sys.stdout.buffer)
    return path.open("wb") if is_stream(path) else whole_file(path)


def _flags(choice: Choice) -> list[str]:
    flag = f"--{choice.parameter.replace('_', '-')}"
    return [flag] if choice.value == "true" else [flag, choice.value]


def print_questions(asked: Iterable[Fault]) -> None:
    for each in unanswered(asked):
        tell(f"Question: {located(each)}")
        for choice in each.choices:
            tell(f"  {shlex.join(_flags(choice))}  {choice.label}")


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask(asked: Iterable[Fault]) -> list[str]:
    """The flags for the answers. None at all if one is not given."""
    chosen: list[Choice] = []
    for each in unanswered(asked):
        if any(choice in chosen for choice in each.choices):
            continue
        tell(located(each))
        numbered = {str(n): choice for n, choice in enumerate(each.choices, start=1)}
        for number, choice in numbered.items():
            tell(f"  {number}. {choice.label}")
        answer = "?"
        while answer not in numbered:
            print("Which number? Enter alone stops: ", end="", file=sys.stderr, flush=True)
            if not (answer := sys.stdin.readline().strip()):
                return []
        chosen.append(numbered[answer])
    return [flag for choice in chosen for flag in _flags(choice)]
