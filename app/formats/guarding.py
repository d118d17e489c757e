"""The apostrophe that keeps a spreadsheet from running a cell as a formula. Our import takes exactly that off again.

A spreadsheet that splits on another separator than the file's starts a cell after any of them, so each gets a guard.
A dash that ends a sum, as in 500,-, is left alone.
"""

import re

_START = r"(?:^|(?<=[;,\t\r\n])(?!'*-\Z))"
_FORMULA = r"""(?=[ '"]*[=+\-@＝＋－＠])"""
_OPEN, _GUARDED = re.compile(_START + _FORMULA), re.compile(f"{_START}'{_FORMULA}")


def guarded(text: str) -> str:
    return _OPEN.sub("'", text)


def unguarded(text: str) -> str:
    return _GUARDED.sub("", text) if "'" in text else text
