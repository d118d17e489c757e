"""What the commands share."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

if TYPE_CHECKING:
    from app.services.core.archive import Archive, Reading, Writing


@contextmanager
def opened(*, migrate: bool = True) -> Iterator["Archive"]:
    from app.services.core.archive import Archive
    from app.settings import load_settings

    with closing(Archive(load_settings())) as archive:
        yield archive.migrated() if migrate else archive


@contextmanager
def reading() -> Iterator["Reading"]:
    with opened() as archive, archive.reading() as tx:
        yield tx


@contextmanager
def writing(*, migrate: bool = True) -> Iterator["Writing"]:
    from app.services.core.actors import OPERATOR

    with opened(migrate=migrate) as archive, archive.writing(OPERATOR) as tx:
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


@contextmanager
def output(path: Path | None, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """Standard output, or a file that appears whole or not at all."""
    if path is None or (path.exists() and not path.is_file()):
        with nullcontext(sys.stdout.buffer) if path is None else path.open("wb") as stream:
            yield stream
        return
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
