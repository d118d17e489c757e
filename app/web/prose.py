"""An admin's plain text as headings, lists and paragraphs. It knows no other markup, so the text stays text."""

from itertools import groupby
from typing import Literal, NamedTuple

Kind = Literal["heading", "list", "paragraph"]
_MARKS: dict[Kind, str] = {"heading": "# ", "list": "- ", "paragraph": ""}
"""What a line of each kind begins with. The first that fits decides."""


class Block(NamedTuple):
    """Lines of one kind that follow each other, without their marks."""

    kind: Kind
    lines: list[str]


def blocks_of(text: str) -> list[Block]:
    """Split a text into blocks. A blank line ends a block, and so does a line of another kind."""
    blocks = []
    for section in text.split("\n\n"):
        for kind, lines in groupby(section.split("\n"), _kind_of):
            blocks.append(Block(kind, [line.removeprefix(_MARKS[kind]) for line in lines]))
    return blocks


def lines_not_in(text: str, other: str) -> str:
    """Return the lines of a text that another version of it lacks, so that a small change to a long text stands out."""
    other_lines = set(other.split("\n"))
    return "\n".join(line for line in text.split("\n") if line not in other_lines)


def _kind_of(line: str) -> Kind:
    """Return the kind of block that a line belongs to, by how it begins."""
    return next(kind for kind, mark in _MARKS.items() if line.startswith(mark))
