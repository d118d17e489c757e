"""CSV, TSV, `|` tables and pasted text, with whatever line ending."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from app.faults import InvalidError, TooLargeError, fault
from app.formats.sheets import spaced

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
    rows = spaced.read_rows(list(every_line), is_heading) if delimiter == _SPACES else _split(every_line, delimiter)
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
        return map(spaced.split, lines)
    if delimiter == "|":
        lines = (_plain(line.strip().removeprefix("|")) + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")


def _delimiter(sample: list[str], is_heading: Callable[[str], bool]) -> str:
    headings, lines = {}, {}
    for delimiter in _DELIMITERS:
        rows = [next(_split([line[:5000]], delimiter), []) for line in sample]
        headings[delimiter] = max((sum(map(is_heading, row)) for row in rows), default=0)
        lines[delimiter] = sum(len(row) > 1 for row in rows)
    headings[_SPACES] = max((spaced.count_headings(line, is_heading) for line in sample), default=0)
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
