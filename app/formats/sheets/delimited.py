"""Tables in plain text: CSV, TSV, `|` tables and columns that are set with spaces, with whatever line ending.

Columns that are set with spaces, as in a printed list or an e-mail, need more care. Names have spaces too, and an
empty cell leaves no trace. So they must either line up under their headings, or have a *wide gap* of at least two
spaces between them and no empty cell.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

from app.faults import InvalidError, TooLargeError, fault

IsHeading = Callable[[str], bool]
"""Says whether a cell is a known heading."""

_SPACES = "  "
_DELIMITERS = ("\t", "|", ";", ",", _SPACES)
"""Of two that fit equally well, the first is taken."""
_SAMPLE_LINES = 60
_LONGEST_HEADING_LINE = 1000
_STATED_DELIMITER = re.compile(r'"?sep=([^\w"\n])"?[;,\t]*\s*', re.IGNORECASE)
_MARKDOWN = re.compile(
    r"(?<![\w*`])(?P<mark>\*{1,3}|_{1,3}|`)(?P<emphasised>[^\s|*_`](?:[^|]{0,200}?[^\s|])??)(?P=mark)(?![\w*`])"
    r"|\[(?P<linked>[^\]|]{1,200})\]\([^)|]{0,500}\)"
)
_WIDE_GAP = re.compile(r"\s{2,}")
_BETWEEN_WIDE_GAPS = re.compile(r"\S+(?:\s\S+)*")

_NOT_A_TABLE = fault("unreadable_file", "This is not a table that we can read. Save it as “CSV UTF-8” or as xlsx.")
_OPEN_QUOTE = fault("open_quote", "A quotation mark is never closed, or a cell is far too long. Correct the cell.")
_UNCLEAR_COLUMNS = fault(
    "unclear_columns",
    "The columns are set with spaces, and do not line up under their headings. "
    "Put a semicolon between the columns, or split them in a spreadsheet and save it as xlsx.",
)


def read_rows(text: str, max_rows: int, is_heading: IsHeading) -> tuple[Iterator[list[str]], bool]:
    """Return the text's rows, and whether their delimiter is one that people also type within a name.

    Binary data is refused at once, and an open quote or too many rows while the rows are read.
    """
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")  # StringIO would take four bytes a letter.
    del text
    sample = list(islice(lines, _SAMPLE_LINES))
    _refuse_binary("".join(sample)[:4000])
    stated = _STATED_DELIMITER.fullmatch(sample[0]) if sample else None
    if stated:
        delimiter = stated[1]
        del sample[0]
    else:
        delimiter = _guess_delimiter(sample, is_heading)
    every_line = chain(sample, lines)
    if delimiter == _SPACES:
        rows = _read_spaced_rows(list(every_line), is_heading)
    else:
        rows = _split_lines(every_line, delimiter)
    return _check_rows(rows, delimiter, max_rows), delimiter in (",", _SPACES)


def too_many_rows_error(limit: int) -> TooLargeError:
    """Return the error for a file with more rows than the limit."""
    return TooLargeError(fault("too_many_rows", "The file has more than {limit} rows. Split it.", limit=limit))


def _refuse_binary(head: str) -> None:
    """Raise `InvalidError` if the start of a file has too many control or undecodable characters to be text."""
    if len(re.findall("[\x00-\x08\ufffd]", head)) > max(len(head) / 50, 5):
        raise InvalidError(_NOT_A_TABLE)


def _guess_delimiter(sample: list[str], is_heading: IsHeading) -> str:
    """Return the delimiter that gives the most known headings in one line, or else the one that most lines have."""
    heading_counts = {}
    lines_split = {}
    for delimiter in _DELIMITERS:
        rows = [next(_split_lines([line[:5000]], delimiter), []) for line in sample]
        heading_counts[delimiter] = max((sum(map(is_heading, row)) for row in rows), default=0)
        lines_split[delimiter] = sum(len(row) > 1 for row in rows)
    heading_counts[_SPACES] = max((_count_spaced_headings(line, is_heading) for line in sample), default=0)

    most_headings = max(heading_counts.values())
    best = [delimiter for delimiter in _DELIMITERS if heading_counts[delimiter] == most_headings]
    has_lone_heading = most_headings == 1 and any(is_heading(line[:100]) for line in sample)
    if has_lone_heading and not lines_split[best[0]]:
        return best[0]  # A single column, whose commas belong to the names.
    enough_lines = max(lines_split[delimiter] for delimiter in best) * 0.6
    return next(delimiter for delimiter in best if lines_split[delimiter] >= enough_lines)


def _split_lines(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """Yield the rows that the lines hold with this delimiter. A cell in quotation marks may span several lines."""
    if delimiter == _SPACES:
        return map(_split_at_wide_gaps, lines)
    if delimiter == "|":
        lines = (_strip_markdown(line.strip().removeprefix("|")) + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")


def _strip_markdown(line: str) -> str:
    """Return a row of a Markdown table without its emphasis and links, which may be nested three deep."""
    for _ in range(3):
        line = _MARKDOWN.sub(lambda found: found["emphasised"] or found["linked"], line)
    return line


def _check_rows(rows: Iterable[list[str]], delimiter: str, max_rows: int) -> Iterator[list[str]]:
    """Yield the rows, and raise at an open quote or when there are far too many.

    Only rows beyond `max_rows` that have two cells filled in are counted here. The exact count comes later.
    """
    number = 0
    filled_rows = 0
    try:
        for number, row in enumerate(rows, start=1):
            if len(row) > 1 and "\n" in "".join(row):
                _refuse_swallowed_rows(row, delimiter, number)
            if number > max_rows:
                if len(row) - row.count("") > 1:
                    filled_rows += 1
                if filled_rows > max_rows:
                    raise too_many_rows_error(max_rows)
            yield row
    except csv.Error:
        raise InvalidError(_OPEN_QUOTE.at(row=number + 1)) from None


def _refuse_swallowed_rows(row: list[str], delimiter: str, number: int) -> None:
    """Raise `InvalidError` if a cell's later lines look like rows, which shows an open quote.

    A note may well have several lines.
    """
    enough_delimiters = max(len(row) - 2, 1)
    for cell in row:
        later_lines = cell.split("\n")[1:]
        if any(line.count(delimiter) >= enough_delimiters for line in later_lines):
            raise InvalidError(_OPEN_QUOTE.at(row=number))


# Columns that are set with spaces


class _Gap(NamedTuple):
    """The offsets of some spaces in the line of headings, and whether they surely part two headings."""

    start: int
    end: int
    is_sure: bool


def _read_spaced_rows(lines: Sequence[str], is_heading: IsHeading) -> Iterator[list[str]]:
    """Return one row for each line. Raises `InvalidError` where a value could belong to another column."""
    counts = [_count_spaced_headings(line, is_heading) for line in lines[:_SAMPLE_LINES]]
    if not any(counts):
        return map(_split_at_wide_gaps, lines)
    heading_index = counts.index(max(counts))
    heading_line = lines[heading_index]
    heading_row = heading_index + 1
    rows = {number: line for number, line in enumerate(lines, start=1) if number > heading_row and _is_row(line)}
    if cuts := _find_cuts(heading_line[:_LONGEST_HEADING_LINE], list(rows.values()), is_heading):
        return _cut_lines(lines, cuts, heading_index)

    width = len(_split_at_wide_gaps(heading_line))
    if max(counts) > width:  # Some headings have only one space between them.
        raise InvalidError(_UNCLEAR_COLUMNS.at(row=heading_row))
    for number, line in rows.items():
        if len(_split_at_wide_gaps(line)) != width:
            raise InvalidError(_UNCLEAR_COLUMNS.at(row=number))
    return map(_split_at_wide_gaps, lines)


def _split_at_wide_gaps(line: str) -> list[str]:
    """Return the parts of a line that have two or more spaces between them."""
    return _WIDE_GAP.split(line.strip())


def _count_spaced_headings(line: str, is_heading: IsHeading) -> int:
    """Return how many known headings the line has, also where only one space stands between two of them."""
    parts = _split_at_wide_gaps(line[:_LONGEST_HEADING_LINE])
    if len(parts) == 1 or re.search("[\t|;,]", line):
        return sum(map(is_heading, parts))
    count = 0
    for part in parts:
        if is_heading(part):
            count += 1
        else:
            count += sum(map(is_heading, part.split()))
    return count


def _is_row(line: str) -> bool:
    """Return whether the line is a row of the table. A note has no wide gap, and a ruled line no letter or digit."""
    return len(_split_at_wide_gaps(line)) > 1 and any(map(str.isalnum, line))


def _cut_lines(lines: Sequence[str], cuts: list[int], heading_index: int) -> Iterator[list[str]]:
    """Yield each line cut at these offsets. A line above the headings, or one that does not fit, is split at gaps."""
    for index, line in enumerate(lines):
        if index >= heading_index and _can_cut(line, cuts):
            yield _cut(line, cuts)
        else:
            yield _split_at_wide_gaps(line)


def _cut(line: str, cuts: list[int]) -> list[str]:
    """Return the line's stripped parts between these offsets."""
    return [line[start:end].strip() for start, end in pairwise([0, *cuts, len(line)])]


def _can_cut(line: str, cuts: list[int]) -> bool:
    """Return whether none of these offsets falls within a word of the line."""
    return not any(line[offset : offset + 1].strip() for offset in cuts)


def _find_cuts(heading_line: str, rows: list[str], is_heading: IsHeading) -> list[int] | None:
    """Return the offsets between the headings at which every row has a space, or None if the columns do not line up."""
    cuts = []
    for gap in _gaps(heading_line, is_heading):
        cut = _last_free_offset(gap, rows)
        if cut is None:
            if gap.is_sure:
                return None
        elif gap.is_sure or _has_text_on_both_sides(heading_line, rows, cut):
            cuts.append(cut)
    has_joined_cells = any(_WIDE_GAP.search(cell) for row in rows for cell in _cut(row, cuts))
    return None if has_joined_cells else cuts


def _last_free_offset(gap: _Gap, rows: list[str]) -> int | None:
    """Return the last offset within the gap at which no row has text, or None if there is none."""
    for offset in reversed(range(gap.start, gap.end)):
        if all(_can_cut(row, [offset]) for row in rows):
            return offset
    return None


def _gaps(heading_line: str, is_heading: IsHeading) -> Iterator[_Gap]:
    """Yield each gap that may part two headings, from the left.

    A wide gap surely does, and so does the space in "Rating Kamper". That in "Nr Navn" may, and that in "Spiller 1"
    does not.
    """
    end_of_last = None
    for part in _BETWEEN_WIDE_GAPS.finditer(heading_line):
        if end_of_last is not None:
            yield _Gap(end_of_last, part.start(), is_sure=True)
        end_of_last = part.end()
        if is_heading(part[0]):
            continue
        for left, right in pairwise(re.finditer(r"\S+", part[0])):
            are_known = is_heading(left[0]), is_heading(right[0])
            if any(are_known) and not is_heading(f"{left[0]} {right[0]}"):
                yield _Gap(part.start() + left.end(), part.start() + right.start(), is_sure=all(are_known))


def _has_text_on_both_sides(heading_line: str, rows: list[str], cut: int) -> bool:
    """Return whether some row has text both under the heading's word before the cut, and under the word after it."""
    word_before = heading_line[:cut].split()[-1]
    word_after = heading_line[cut:].split()[0]
    start = cut - len(word_before)
    end = cut + 1 + len(word_after)
    return any(row[start:cut].strip() and row[cut:end].strip() for row in rows)
