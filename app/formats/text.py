"""Text on its way into and out of files: decoding it, and guarding it from being run as a spreadsheet's formula.

A *guard* is the apostrophe before a cell that begins like a formula. Our import takes exactly that off again.
"""

import re

_CELL_START = r"(?:^|(?<=[;,\t\r\n])(?!'*-\Z))"
_FORMULA_AHEAD = r"""(?=[ '"]*[=+\-@＝＋－＠])"""
_NEEDS_GUARD = re.compile(_CELL_START + _FORMULA_AHEAD)
_GUARD = re.compile(f"{_CELL_START}'{_FORMULA_AHEAD}")


def decode(content: bytes) -> str:
    """Return the text, in whatever encoding it seems to have, without its byte order mark.

    Raises UnicodeDecodeError for UTF-16 that is cut off or damaged.
    """
    from ftfy import guess_bytes  # It is slow to import, and writing a file does without it.

    text, _ = guess_bytes(content)
    return text.removeprefix("\ufeff")


def guard_formulas(text: str) -> str:
    """Return the text with an apostrophe wherever a spreadsheet could take what follows for a formula.

    A spreadsheet that splits on another separator than the file's starts a cell after any of them, so each gets a
    guard. A dash that ends a sum, as in 500,-, is left alone.
    """
    return _NEEDS_GUARD.sub("'", text)


def unguard_formulas(text: str) -> str:
    """Return the text without the apostrophes that `guard_formulas` adds."""
    if "'" not in text:
        return text
    return _GUARD.sub("", text)
