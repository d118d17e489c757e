"""What the commands share."""

import sys
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from app.disk import whole_file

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
