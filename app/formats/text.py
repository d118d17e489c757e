"""Decode text files. A detector would guess, and it takes short Norwegian files for Czech."""

import codecs

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def declared_encoding(head: bytes) -> str | None:
    """The encoding that a byte order mark shows, or that every other byte being zero does."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[:200:2], head[1:200:2]
    for zeros, letters, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if zeros.count(0) > len(zeros) * 0.7 and 0 not in letters:
            return encoding
    return None


def decode(content: bytes) -> str:
    """By the byte order mark, else as UTF-8, else as Windows-1252. Bytes that fit nothing become U+FFFD."""
    if encoding := declared_encoding(content[:200]):
        return content.decode(encoding, errors="replace")
    try:
        return content.decode("utf-8")
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace")
