"""A table whose columns are set with spaces, as in a printed list or an e-mail.

Names have spaces too, and an empty cell leaves no trace. So the columns must either line up under their headings,
or have at least two spaces between them and no empty cell.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from app.faults import InvalidError, fault

IsHeading = Callable[[str], bool]

_HEAD, _LONGEST_LINE = 60, 1000
_WIDE_GAP = re.compile(r"\s{2,}")
_TITLE = re.compile(r"\S+(?:\s\S+)*")
_UNCLEAR = fault(
    "unclear_columns",
    "The columns are set with spaces, and do not line up under their headings. "
    "Put a semicolon between the columns, or split them in a spreadsheet and save it as xlsx.",
)


def split(line: str) -> list[str]:
    """The parts of a line that have two or more spaces between them."""
    return _WIDE_GAP.split(line.strip())


def count_headings(line: str, is_heading: IsHeading) -> int:
    """How many known headings the line has, also where only one space stands between two of them."""
    parts = split(line[:_LONGEST_LINE])
    if len(parts) == 1 or re.search("[\t|;,]", line):
        return sum(map(is_heading, parts))
    return sum(is_heading(part) or sum(map(is_heading, part.split())) for part in parts)


def read_rows(lines: Sequence[str], is_heading: IsHeading) -> Iterator[list[str]]:
    """One row for each line. Raises where a value could belong to another column."""
    counts = [count_headings(line, is_heading) for line in lines[:_HEAD]]
    if not any(counts):
        return map(split, lines)
    top = counts.index(max(counts))
    headings = lines[top]
    rows = {number: line for number, line in enumerate(lines, start=1) if number > top + 1 and _is_row(line)}
    if cuts := _cuts(headings[:_LONGEST_LINE], list(rows.values()), is_heading):
        return (_cut(line, cuts) if n >= top and _fits(line, cuts) else split(line) for n, line in enumerate(lines))
    width = len(split(headings))
    if max(counts) > width:
        raise InvalidError(_UNCLEAR.at(row=top + 1))
    for number, line in rows.items():
        if len(split(line)) != width:
            raise InvalidError(_UNCLEAR.at(row=number))
    return map(split, lines)


def _is_row(line: str) -> bool:
    """A note has no wide gap, and a ruled line has no letter or digit."""
    return len(split(line)) > 1 and any(map(str.isalnum, line))


def _cut(line: str, cuts: list[int]) -> list[str]:
    return [line[start:end].strip() for start, end in pairwise([0, *cuts, len(line)])]


def _fits(line: str, cuts: list[int]) -> bool:
    """Whether no cut goes through a word."""
    return not any(line[at : at + 1].strip() for at in cuts)


def _cuts(headings: str, rows: list[str], is_heading: IsHeading) -> list[int] | None:
    """The places between the headings where every row has a space. None if the columns do not line up."""
    cuts = []
    for start, end, is_sure in _gaps(headings, is_heading):
        free = (at for at in reversed(range(start, end)) if all(_fits(row, [at]) for row in rows))
        cut = next(free, None)
        if cut is None and is_sure:
            return None
        if cut is not None and (is_sure or _has_text_on_both_sides(headings, rows, cut)):
            cuts.append(cut)
    has_joined_cells = any(_WIDE_GAP.search(cell) for row in rows for cell in _cut(row, cuts))
    return None if has_joined_cells else cuts


def _gaps(headings: str, is_heading: IsHeading) -> Iterator[tuple[int, int, bool]]:
    """Where each gap that may part two headings starts and ends, and whether it surely does.

    One space parts "Rating Kamper". It may part "Nr Navn", and it does not part "Spiller 1".
    """
    end_of_last = None
    for title in _TITLE.finditer(headings):
        if end_of_last is not None:
            yield end_of_last, title.start(), True
        end_of_last = title.end()
        words = [] if is_heading(title[0]) else re.finditer(r"\S+", title[0])
        for left, right in pairwise(words):
            known = is_heading(left[0]), is_heading(right[0])
            if any(known) and not is_heading(f"{left[0]} {right[0]}"):
                yield title.start() + left.end(), title.start() + right.start(), all(known)


def _has_text_on_both_sides(headings: str, rows: list[str], cut: int) -> bool:
    """Whether some row has text under the word before the cut, and under the word after it."""
    start = cut - len(headings[:cut].split()[-1])
    end = cut + 1 + len(headings[cut:].split()[0])
    return any(row[start:cut].strip() and row[cut:end].strip() for row in rows)
