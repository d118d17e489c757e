"""Bytes to text."""

from charset_normalizer import from_bytes

_NARROW, _WIDE = ["utf_8", "cp1252", "latin_1"], ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
"""With more to choose from, a short Norwegian file is taken for Czech, DOS or Chinese. Latin-1 fits any bytes."""


def decode(content: bytes) -> str:
    among = _NARROW + _WIDE if b"\0" in content else _NARROW
    return str(from_bytes(content, cp_isolation=among, threshold=10, preemptive_behaviour=False).best() or "")
