"""Bytes to text."""

from charset_normalizer import from_bytes

_NARROW, _WIDE = ["utf_8", "cp1252", "latin_1"], ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
"""With more to choose from, a short Norwegian file is taken for Czech, DOS or Chinese. Latin-1 fits any bytes.

Valid UTF-8 goes before a reading that looks tidier, as Windows-1252 does where Cyrillic stands beside Latin.
"""


def decode(content: bytes) -> str:
    is_wide = b"\0" in content
    among = _NARROW + _WIDE if is_wide else _NARROW
    readings = from_bytes(content, cp_isolation=among, threshold=10, preemptive_behaviour=False)
    return str(min(readings, key=lambda each: is_wide or each.encoding != "utf_8", default=""))
