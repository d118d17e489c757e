"""A list of entrants as it is typed or pasted: one on each line."""

import re
from typing import NamedTuple

from app.faults import BadValueError, TooLargeError, fault
from app.formats.sheets import cells, headings
from app.formats.sheets.cells import WrittenPlayer
from app.formats.sheets.members import with_club_apart
from app.formats.sheets.places import MAX_PLACES
from app.formats.sheets.reader import RowFaults
from app.names import tidy

_NUMBERING = re.compile(r"^(?:\d{1,4}[.):]?|[-•*])\s+(?=\S)")


class EntrantsFile(NamedTuple):
    rows: list[tuple[int, WrittenPlayer]]
    faults: RowFaults


def read_entrants(text: str) -> EntrantsFile:
    """Of a line's cells, the first with a letter is the name. A line with only a number is a member number."""
    lines = [(row, line) for row, line in enumerate(text.splitlines(), start=1) if line.strip()]
    if len(lines) > MAX_PLACES:
        raise TooLargeError(fault("too_many_rows", "The list has more than {limit} players.", limit=MAX_PLACES))
    found = EntrantsFile([], RowFaults())
    for row, line in lines:
        parts = [_NUMBERING.sub("", tidy(each)) for each in re.split(r"[\t;]", line)]
        if row == lines[0][0] and any(headings.meaning(each) == "name" for each in parts):
            continue
        name = next((each for each in parts if any(map(str.isalpha, each))), "")
        try:
            who = cells.who(name, "" if name else tidy(line).strip("(#)"), "")
            found.rows.append((row, with_club_apart(who)))
        except BadValueError as error:
            found.faults.add(row, error.fault)
    return found
