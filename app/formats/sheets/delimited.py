"""CSV, TSV, `|` tables and pasted text, with whatever line ending."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise

from app.faults import InvalidError, TooLargeError, fault

IsHeading = Callable[[str], bool]

_HEAD, _LONGEST_LINE = 60, 1000
_WIDE_GAP = re.compile(r"\s{2,}")
_TITLE = re.compile(r"\S+(?:\s\S+)*")
_UNCLEAR = fault(
    "unclear_columns",
    "The columns are set with spaces, and do not line up under their headings. "
    "Put a semicolon between the columns, or split them in a spreadsheet and save it as xlsx.",
)


def _split_at_wide_gaps(line: str) -> list[str]:
    """The parts of a line that have two or more spaces between them."""
    return _WIDE_GAP.split(line.strip())


def count_headings(line: str, is_heading: IsHeading) -> int:
    """How many known headings the line has, also where only one space stands between two of them."""
    parts = _split_at_wide_gaps(line[:_LONGEST_LINE])
    if len(parts) == 1 or re.search("[\t|;,]", line):
        return sum(map(is_heading, parts))
    return sum(is_heading(part) or sum(map(is_heading, part.split())) for part in parts)


def _read_spaced_rows(lines: Sequence[str], is_heading: IsHeading) -> Iterator[list[str]]:
    """One row for each line. Raises where a value could belong to another column."""
    counts = [count_headings(line, is_heading) for line in lines[:_HEAD]]
    if not any(counts):
        return map(_split_at_wide_gaps, lines)
    top = counts.index(max(counts))
    headings = lines[top]
    rows = {number: line for number, line in enumerate(lines, start=1) if number > top + 1 and _is_row(line)}
    if cuts := _cuts(headings[:_LONGEST_LINE], list(rows.values()), is_heading):
        return (
            _cut(line, cuts) if n >= top and _fits(line, cuts) else _split_at_wide_gaps(line)
            for n, line in enumerate(lines)
        )
    width = len(_split_at_wide_gaps(headings))
    if max(counts) > width:
        raise InvalidError(_UNCLEAR.at(row=top + 1))
    for number, line in rows.items():
        if len(_split_at_wide_gaps(line)) != width:
            raise InvalidError(_UNCLEAR.at(row=number))
    return map(_split_at_wide_gaps, lines)


def _is_row(line: str) -> bool:
    """A note has no wide gap, and a ruled line has no letter or digit."""
    return len(_split_at_wide_gaps(line)) > 1 and any(map(str.isalnum, line))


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


_SPACES = "  "
_DELIMITERS = ("\t", "|", ";", ",", _SPACES)
_MARKDOWN = re.compile(
    r"(?<![\w*`])(?P<mark>\*{1,3}|_{1,3}|`)(?P<emphasised>[^\s|*_`](?:[^|]{0,200}?[^\s|])??)(?P=mark)(?![\w*`])"
    r"|\[(?P<linked>[^\]|]{1,200})\]\([^)|]{0,500}\)"
)
_SAMPLE = 60
_NOT_A_TABLE = fault("unreadable_file", "This is not a table that we can read. Save it as “CSV UTF-8” or as xlsx.")


def too_many_rows(limit: int) -> TooLargeError:
    return TooLargeError(fault("too_many_rows", "The file has more than {limit} rows. Split it.", limit=limit))


def read_rows(text: str, max_rows: int, is_heading: Callable[[str], bool]) -> tuple[Iterator[list[str]], bool]:
    """The rows, and whether their delimiter is one that people also type within a name.

    The delimiter is the one that gives the most known headings, or else the one that most lines have.

    Only rows with two cells filled in count towards `max_rows` here. The exact count comes later.
    """
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")  # StringIO would take four bytes a letter.
    del text
    sample = list(islice(lines, _SAMPLE))
    head = "".join(sample)[:4000]
    if len(re.findall("[\x00-\x08\ufffd]", head)) > max(len(head) / 50, 5):
        raise InvalidError(_NOT_A_TABLE)
    if sample and (stated := re.fullmatch(r'"?sep=([^\w"\n])"?[;,\t]*\s*', sample[0], re.IGNORECASE)):
        delimiter, sample = stated[1], sample[1:]
    else:
        delimiter = _delimiter(sample, is_heading)
    every_line = chain(sample, lines)
    rows = _read_spaced_rows(list(every_line), is_heading) if delimiter == _SPACES else _split(every_line, delimiter)
    return _checked(rows, delimiter, max_rows), delimiter in (",", _SPACES)


def _checked(rows: Iterable[list[str]], delimiter: str, max_rows: int) -> Iterator[list[str]]:
    number = filled = 0
    try:
        for number, row in enumerate(rows, start=1):
            if len(row) > 1 and "\n" in "".join(row):
                _refuse_swallowed_rows(row, delimiter, number)
            if number > max_rows and (filled := filled + (len(row) - row.count("") > 1)) > max_rows:
                raise too_many_rows(max_rows)
            yield row
    except csv.Error:
        raise _open_quote(number + 1) from None


def _plain(line: str) -> str:
    """A row of a Markdown table, without its emphasis and links."""
    for _ in range(3):
        line = _MARKDOWN.sub(lambda found: found["emphasised"] or found["linked"], line)
    return line


def _split(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    if delimiter == _SPACES:
        return map(_split_at_wide_gaps, lines)
    if delimiter == "|":
        lines = (_plain(line.strip().removeprefix("|")) + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")


def _delimiter(sample: list[str], is_heading: Callable[[str], bool]) -> str:
    headings, lines = {}, {}
    for delimiter in _DELIMITERS:
        rows = [next(_split([line[:5000]], delimiter), []) for line in sample]
        headings[delimiter] = max((sum(map(is_heading, row)) for row in rows), default=0)
        lines[delimiter] = sum(len(row) > 1 for row in rows)
    headings[_SPACES] = max((count_headings(line, is_heading) for line in sample), default=0)
    best = [delimiter for delimiter in _DELIMITERS if headings[delimiter] == max(headings.values())]
    if any(is_heading(line[:100]) for line in sample) and headings[best[0]] == 1 and not lines[best[0]]:
        return best[0]  # A single column, whose commas belong to the names.
    return next(delimiter for delimiter in best if lines[delimiter] >= max(lines[d] for d in best) * 0.6)


def _refuse_swallowed_rows(row: list[str], delimiter: str, number: int) -> None:
    """A note may have several lines. A cell whose later lines look like rows has an unclosed quote."""
    for cell in row:
        if any(line.count(delimiter) >= max(len(row) - 2, 1) for line in cell.split("\n")[1:]):
            raise _open_quote(number)


def _open_quote(row: int) -> InvalidError:
    found = fault("open_quote", "A quotation mark is never closed, or a cell is far too long. Correct the cell.")
    return InvalidError(found.at(row=row))
