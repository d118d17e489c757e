"""Files that people bring in place of a table. Each is refused by its name, with what to bring instead."""

import re
from collections.abc import Iterable

from app.faults import InvalidError, fault

_PAIRING_FILES = (
    (r"(?m)^001 [ \d]{3}\d |\A012 .*\s+0\d2 ", "FIDE Tournament Report File (TRF)"),
    (r'\A\s*\[(?:Event|Site|White) "', "Portable Game Notation (PGN)"),
    (r"\A\s*<\?xml(?![\s\S]*(?:<html|:spreadsheet))", "XML"),
)
"""How the text of a pairing program's file looks, and what its format is called."""
_DOCUMENTS = (
    (r"\A%PDF", "PDF"),
    (r"\A\{\\rtf", "RTF"),
    (r"\A\s*<\?xml[\s\S]*:spreadsheet", "XML Spreadsheet 2003"),
    (r"(?i)\A\s*<(?:!doctype html|html|table|meta|\?xml)", "HTML"),
)
_PACKED_DOCUMENTS = {"word/document.xml": "Word (docx)", "Index/Document.iwa": "Apple Numbers / Pages"}
"""The zipped documents, by a file that stands within them."""
_TRANSCRIPT = re.compile(r"(?mi)^ *\d+ point match\s+game 1\s*$|\A\s*\(\s*;\s*(?:FF|GM)\[")
_SITE_ID = re.compile(r"(?:player|participant|entrant|opponent|team|winner|loser)[ _]?[12ab]?[ _]?ids?", re.IGNORECASE)

BRACKET_SITE = fault(
    "bracket_site_export",
    "This is a bracket site's export, which has the site's own ids in place of names. "
    "Bring a sheet with one row for each match: the date, the winner's name, the loser's name and the length.",
)


def is_site_id(heading: str) -> bool:
    """Return whether a heading or a JSON key is a bracket site's id for a player, such as player1_id or winnerId."""
    return bool(_SITE_ID.fullmatch(heading))


def refuse_text(text: str) -> None:
    """Raise `InvalidError` if the text is in a known format that is no table, such as PGN, HTML or a transcript."""
    head = text[:4000]
    for pattern, name in _PAIRING_FILES:
        if re.search(pattern, head):
            raise InvalidError(
                fault(
                    "unreadable_file",
                    "This file is in the format {name}, which we do not read. Bring a sheet with one row for each "
                    "match: the date, the winner's name, the loser's name and the length.",
                    name=name,
                )
            )
    for pattern, name in _DOCUMENTS:
        if re.search(pattern, head):
            raise _document_error(name)
    if _TRANSCRIPT.search(head):
        raise InvalidError(
            fault("unreadable_file", "This is the transcript of one match, and no table. Upload it as a transcript.")
        )


def refuse_packed(names: Iterable[str]) -> None:
    """Raise `InvalidError` if a zip file with these files in it is a document of Word, Numbers or Pages."""
    for name in names:
        if name in _PACKED_DOCUMENTS:
            raise _document_error(_PACKED_DOCUMENTS[name])


def _document_error(name: str) -> InvalidError:
    """Return the error for a document in the named format, which says to copy its table into a spreadsheet."""
    return InvalidError(
        fault(
            "unreadable_file",
            "This file is in the format {name}, which we do not read. "
            "Copy its table into a spreadsheet, and save that as xlsx.",
            name=name,
        )
    )
