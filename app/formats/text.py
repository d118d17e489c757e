"""Bytes to text."""

import re

from ftfy import guess_bytes


def decode(content: bytes) -> str:
    """The text, without its byte order mark. Raises UnicodeDecodeError for UTF-16 that is cut off or damaged."""
    text, _ = guess_bytes(content)
    return text.removeprefix("\ufeff")


_START = r"(?:^|(?<=[;,\t\r\n])(?!'*-\Z))"
_FORMULA = r"""(?=[ '"]*[=+\-@＝＋－＠])"""
_OPEN, _GUARDED = re.compile(_START + _FORMULA), re.compile(f"{_START}'{_FORMULA}")


def guard_formulas(text: str) -> str:
    return _OPEN.sub("'", text)


def unguard_formulas(text: str) -> str:
    return _GUARDED.sub("", text) if "'" in text else text
