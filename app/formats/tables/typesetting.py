"""Run typst. Every text goes in as data, never as markup."""

import json
import re
from importlib.metadata import version
from importlib.resources import files
from io import BytesIO
from threading import Lock
from typing import Any

import typst
from pypdf import PdfWriter

from app.faults import UnavailableError, excerpt, fault, phrase
from app.formats.tables.letters import printable
from app.language import Language

_INSTALLED = version("typst")
_REMEMBERED_RUNS = 11
"""typst keeps the work of its last runs, at tens of MB for a full page. Only so many empty runs make it let go."""
_typesetting = Lock()  # One at a time bounds the memory.


def check_typst(installed: str) -> None:
    if tuple(map(int, re.findall(r"\d+", installed)[:3])) < (0, 15, 2):
        raise UnavailableError(
            fault(
                "old_typst", "A PDF needs typst 0.15.2 or newer, and this is {version}. Upgrade it.", version=installed
            )
        )


def typeset(name: str, data: dict[str, Any], language: Language) -> bytes:
    """The template also gets `lang`, and in `respelt` a footnote on the names that no font could print."""
    check_typst(_INSTALLED)
    template = files(__package__).joinpath(name).read_bytes()
    with _typesetting:
        respelt: dict[str, None] = {}
        data = printable(data, respelt)
        note = phrase("Spelt in Latin letters, since the server has no font for: {names}.", names=", ".join(respelt))
        data |= {"lang": language.code, "respelt": excerpt(language.say(note), 400) if respelt else ""}
        document = typst.compile(template, sys_inputs={"data": json.dumps(data)}, pdf_tags=False)
        for _ in range(_REMEMBERED_RUNS):
            typst.compile(b"", ignore_system_fonts=True, pdf_tags=False)
    return document


def joined(parts: list[bytes]) -> bytes:
    if len(parts) == 1:
        return parts[0]
    whole = PdfWriter(clone_from=BytesIO(parts[0]))
    for part in parts[1:]:
        whole.append(BytesIO(part))
    whole.write(out := BytesIO())
    return out.getvalue()
