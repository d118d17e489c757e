"""Running typst: a template and its data go in, and a PDF comes out.

Every text reaches typst as data, never as markup. A letter that no font has is spelt in Latin ones.
"""

import json
import re
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from io import BytesIO
from threading import Lock
from typing import Any

import typst
from anyascii import anyascii
from cachetools import LRUCache, cached
from pypdf import PdfWriter

from app.faults import UnavailableError, excerpt, fault, phrase
from app.language import Language

_INSTALLED_TYPST = version("typst")
_REMEMBERED_RUNS = 11
"""typst keeps the work of its last runs, at tens of MB for a full page. Only so many empty runs make it let go."""
_LONGEST_REMEMBERED = 3000
"""A run with no more characters of data is left in memory. It takes little room, and the empty runs would be slow."""
_MOST_KEPT_BYTES = 6_000_000
"""That is room for the PDFs of a full pack in both languages."""
_ONE_LETTER_DOCUMENT = b"#set document(date: datetime(year: 2000, month: 1, day: 1))\n#sys.inputs.letter"
_typesetting = Lock()  # One at a time bounds the memory.
_fonts = cache(typst.Fonts)  # Or each run would search the machine for fonts anew.


def check_typst(installed: str) -> None:
    """Raise `UnavailableError` if this version of typst is older than 0.15.2."""
    numbers = tuple(map(int, re.findall(r"\d+", installed)[:3]))
    if numbers < (0, 15, 2):
        raise UnavailableError(
            fault(
                "old_typst", "A PDF needs typst 0.15.2 or newer, and this is {version}. Upgrade it.", version=installed
            )
        )


def typeset(template_name: str, data: dict[str, Any], language: Language) -> bytes:
    """Run typst on one of this package's templates with the data, and return the PDF.

    The template also gets `lang`, and in `respelt` a footnote on the names that no font could print.
    """
    check_typst(_INSTALLED_TYPST)
    with _typesetting:
        respelt: list[str] = []
        data = _make_printable(data, respelt)
        data |= {"lang": language.code, "respelt": _respelling_note(respelt, language)}
        return compile_template(template_name, json.dumps(data))


@cached(LRUCache(_MOST_KEPT_BYTES, getsizeof=len))
def compile_template(template_name: str, data: str) -> bytes:
    """Return the PDF that a template makes of data in JSON.

    The latest are kept, so a pack that is fetched again after a correction sets only the pages that have changed.
    """
    template = files(__package__).joinpath(template_name).read_bytes()
    document = typst.compile(template, font_paths=_fonts(), sys_inputs={"data": data}, pdf_tags=False)
    if len(data) > _LONGEST_REMEMBERED:
        for _ in range(_REMEMBERED_RUNS):
            typst.compile(b"", font_paths=_fonts(), pdf_tags=False)
    return document


def join_documents(documents: list[bytes]) -> bytes:
    """Return one PDF with the pages of all these."""
    first, *others = documents
    if not others:
        return first
    joined = PdfWriter(clone_from=BytesIO(first))
    for document in others:
        joined.append(BytesIO(document))
    out = BytesIO()
    joined.write(out)
    return out.getvalue()


def _make_printable(data: Any, respelt: list[str]) -> Any:
    """Return nested data with each letter that no font has spelt in Latin ones, where a PDF would show an empty box.

    The texts that had to change are added to `respelt`, in their new spelling.
    """
    if isinstance(data, dict):
        return {key: _make_printable(value, respelt) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_make_printable(value, respelt) for value in data]
    if not isinstance(data, str) or data.isascii() or all(map(_can_print, data)):
        return data
    text = "".join(map(_spell_letter, data))
    respelt.append(text)
    return text


def _spell_letter(letter: str) -> str:
    """Return the letter if a font has it, and otherwise its Latin spelling or a question mark."""
    if _can_print(letter):
        return letter
    return anyascii(letter) or "?"


@cache
def _can_print(letter: str) -> bool:
    """Return whether a font on this machine has the letter.

    typst draws a box in silence, except in PDF/A, which forbids that. So this tries to set the letter as PDF/A.
    """
    if letter.isascii():
        return True
    try:
        typst.compile(
            _ONE_LETTER_DOCUMENT,
            font_paths=_fonts(),
            sys_inputs={"letter": letter},
            pdf_standards="a-2b",
            pdf_tags=False,
        )
    except typst.TypstError:
        return False
    return True


def _respelling_note(respelt: list[str], language: Language) -> str:
    """Return the footnote that lists the respelt texts, or nothing if there are none."""
    if not respelt:
        return ""
    names = ", ".join(dict.fromkeys(respelt))
    note = phrase("Spelt in Latin letters, since the server has no font for: {names}.", names=names)
    return excerpt(language.say(note), 400)
