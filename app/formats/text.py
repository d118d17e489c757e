"""Bytes to text."""

from ftfy import guess_bytes


def decode(content: bytes) -> str:
    """The text, without its byte order mark. Raises UnicodeDecodeError for UTF-16 that is cut off or damaged."""
    text, _ = guess_bytes(content)
    return text.removeprefix("\ufeff")
