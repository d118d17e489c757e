"""Files in which every row could be compared with every other."""

import io
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from random import Random
from string import ascii_lowercase

from app.services.core.actors import OPERATOR
from app.services.core.archive import Archive
from app.services.imports import reading, running
from benchmarks import archives
from benchmarks.measuring import Line, in_turns, seconds

_NOBODY = "name,club\nOla Berg,\n"


def _rounds(count: int) -> tuple[str, str]:
    """Return a file to store and a file to measure, each with many rounds of one pair on one day.

    The new file shares one row with the stored one, so the rest are looked at as edits too.
    """
    start = "date,winner,loser,length,round\n2025-03-01,A,B,7,1\n"
    stored, new = ("".join(f"2025-03-01,A,B,7,{word} {number}\n" for number in range(count)) for word in ("old", "new"))
    return start + stored, start + new


def _namesakes(count: int) -> tuple[str, str]:
    """Return a file to store, and a list of many players with one name and different member numbers."""
    return _NOBODY, "name,member no\n" + "".join(f"Ola Li,{number + 1}\n" for number in range(count))


def _long_names(count: int) -> tuple[str, str]:
    """Return a file to store, and a list of many players with random names of about 200 letters."""
    dice = Random(1)
    names = (" ".join("".join(dice.choices(ascii_lowercase, k=8)) for _ in range(22)) for _ in range(count))
    return _NOBODY, "name,club\n" + "".join(f"{name},\n" for name in names)


FILES: dict[str, Callable[[int], tuple[str, str]]] = {
    "rounds of one pair on one day": _rounds,
    "namesakes with member numbers": _namesakes,
    "names of 200 letters": _long_names,
}
"""Each gives a file to store first, and the file to measure."""


def import_measured(
    archive: Archive, texts: tuple[str, str], measure: Callable[[Callable[[], object]], float]
) -> float:
    """Import the first text, and return what `measure` gives for importing the second. Both are rolled back."""
    options = reading.ImportOptions(create_players=True, on_overlap="skip")
    stored, new = (reading.read_file(io.BytesIO(text.encode()), "", options) for text in texts)
    with archive.writing(OPERATOR) as change, change.trial() as tx:
        running.run(tx, stored, options)
        return measure(lambda: running.run(tx, new, options))


def growing(url: str) -> Iterator[Line]:
    """Time the import of each awkward file, against one with a quarter of its rows."""
    with closing(archives.opened(url)) as archive:
        for name, files in FILES.items():
            large, small = in_turns(
                [partial(import_measured, archive, files(rows), seconds) for rows in (8000, 2000)], 3
            )
            yield Line(f"Importing 8,000 {name}, against 2,000", large, small, "s", at_most=6)
