"""Letters that no font on the machine has. A PDF would show them as empty boxes, so it spells them in Latin ones."""

from functools import cache
from typing import Any

import typst
from anyascii import anyascii

_TRIAL = b"#set document(date: datetime(year: 2000, month: 1, day: 1))\n#sys.inputs.letter"
_fonts = cache(typst.Fonts)


@cache
def _can_print(letter: str) -> bool:
    """typst draws a box in silence, except in PDF/A, which forbids that."""
    try:
        typst.compile(_TRIAL, font_paths=_fonts(), sys_inputs={"letter": letter}, pdf_standards="a-2b", pdf_tags=False)
    except typst.TypstError:
        return False
    return True


def printable(data: Any, respelt: dict[str, None]) -> Any:
    """`data` with each of its texts made printable. Those that had to change are added to `respelt`."""
    if isinstance(data, dict):
        return {key: printable(value, respelt) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [printable(each, respelt) for each in data]
    if not isinstance(data, str) or data.isascii() or all(x.isascii() or _can_print(x) for x in data):
        return data
    text = "".join(x if x.isascii() or _can_print(x) else anyascii(x) or "?" for x in data)
    respelt[text] = None
    return text
