"""Bytes to text."""

from charset_normalizer import from_bytes

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "latin_1"]
"""With more to choose from, a short Norwegian file is taken for Czech, or for DOS. Latin-1 fits any bytes."""


def decode(content: bytes) -> str:
    return str(from_bytes(content, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False).best() or "")
