"""Writing any table as a file, in any format and language. `exports` defines the tables."""

import re
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO, Literal

from app.formats.tables.table import Table
from app.formats.tables.text_files import write_csv, write_html, write_txt
from app.language import LanguageCode, language

FileFormat = Literal["csv", "xlsx", "pdf", "txt", "html"]
PRINT_FORMATS: tuple[FileFormat, ...] = ("txt", "html", "pdf")
"""The formats for readers and for layout. They leave out the columns that only a program needs."""
MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "pdf": "application/pdf",
    "txt": "text/plain; charset=utf-8",
    "html": "text/html; charset=utf-8",
}

LARGEST_IN_MEMORY = 4 << 20
"""Bytes. A larger file lies on disk."""
_LONGEST_STEM = 120
"""Bytes of a file's name, without its ending."""


@dataclass(frozen=True, slots=True)
class Export:
    """A finished file, which its receiver must close."""

    file_name: str
    media_type: str
    content: IO[bytes]
    """At its start. A large file lies on disk, and closing it removes it."""


def render(table: Table, file_format: FileFormat, lang: LanguageCode) -> Export:
    """Write a table to a temporary file in the given format and language, and return it open, with its name."""
    words = language(lang)
    content = SpooledTemporaryFile(LARGEST_IN_MEMORY)  # noqa: SIM115
    if file_format == "xlsx":  # These libraries are loaded only by a worker that needs them.
        from app.formats.tables.xlsx_file import write_xlsx as write
    elif file_format == "pdf" and table.draws:
        from app.formats.tables.pdf_file import write_draws as write
    elif file_format == "pdf":
        from app.formats.tables.pdf_file import write_pdf as write
    else:
        write = {"csv": write_csv, "txt": write_txt, "html": write_html}[file_format]
    write(table, words, content)
    content.seek(0)
    stem = file_stem(words.say(table.file_name))
    return Export(f"{stem}.{file_format}", MEDIA_TYPES[file_format], content)


def file_stem(text: str) -> str:
    """Return text as a file name without an ending: lower-case words with hyphens, short enough for any file system."""
    hyphenated = "-".join(re.findall(r"\w+", text.lower()))
    return hyphenated.encode()[:_LONGEST_STEM].decode(errors="ignore")
