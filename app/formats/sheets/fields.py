"""Read a field in every row of a sheet, and keep the faults of the rows, of which there may be thousands."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import repeat
from operator import itemgetter
from typing import TypeVar, get_args

from app.faults import (
    BadValueError,
    Fault,
    InvalidError,
    NeedsAnswerError,
    QuestionCode,
    RefusalError,
    fault,
    questions_among,
)
from app.formats.sheets.gathering import Sheet
from app.formats.sheets.workbook_child import NO_VALUE

ValueT = TypeVar("ValueT")

MAX_LISTED = 100
"""How many faults, warnings or rows of one kind an answer lists."""
_FORMULA_WITHOUT_VALUE = fault(
    "error_cell", "The cell has a formula with no stored value. Open the workbook, and save it again."
)


def read_field(sheet: Sheet, reader: Callable[..., ValueT], *names: str) -> Iterator[ValueT | Fault]:
    """Yield, for each row, what `reader` makes of the row's cells in the named columns, or the fault that it raises.

    A column that the sheet lacks gives blank cells, and equal cells are read only once. A fault that names no field
    gets the first of `names`.
    """

    @cache
    def read(*cells: str) -> ValueT | Fault:
        """Return the value in one row's cells, or their fault."""
        for name, cell in zip(names, cells, strict=True):
            if cell == NO_VALUE and not sheet.is_open_data:
                return _FORMULA_WITHOUT_VALUE.at(field=name)
        try:
            return reader(*cells)
        except BadValueError as error:
            if error.fault.field:
                return error.fault
            return error.fault.at(field=names[0])

    columns = [sheet.columns.get(name) or repeat("", len(sheet.rows)) for name in names]
    return map(read, *columns)


def faults_among(values: Iterable[object]) -> list[Fault]:
    """Return those of a row's values that are faults."""
    return [value for value in values if isinstance(value, Fault)]


@dataclass(slots=True)
class RowFaults:
    """Faults by row. Rows with the same fault share one object, so a million cost little."""

    by_row: dict[int, tuple[Fault, ...]] = field(default_factory=dict)

    def add(self, row: int, *faults: Fault) -> None:
        """Add the faults to the row, except those that it already has."""
        if faults:
            self.by_row[row] = tuple(dict.fromkeys(self.by_row.get(row, ()) + faults))

    @property
    def count(self) -> int:
        """Return the number of faults in all rows."""
        return sum(map(len, self.by_row.values()))

    def first(self, limit: int = MAX_LISTED) -> list[Fault]:
        """Return at most `limit` faults from the top of the sheet, each with its row set."""
        top_rows = sorted(self.by_row)[:limit]
        return [found.at(row=row) for row in top_rows for found in self.by_row[row]][:limit]

    def error(self) -> RefusalError:
        """Return the error that refuses the file: `NeedsAnswerError` if all faults are questions, else `InvalidError`.

        It has the questions of all rows, and not only of those whose faults it lists.
        """
        distinct = self._distinct()
        questions = questions_among(found.at(row=row) for row, found in distinct if found.choices)[:MAX_LISTED]
        if all(found.choices and found.code in get_args(QuestionCode) for _, found in distinct):
            return NeedsAnswerError(questions)
        error = InvalidError(*self.first(), count=self.count)
        error.questions = questions
        return error

    def raise_unless_skipped(self, *, skip_faulty: bool, has_sound_rows: bool) -> None:
        """Raise `error` if any row is faulty, unless such rows are to be skipped and some sound ones remain."""
        if self.by_row and not (skip_faulty and has_sound_rows):
            raise self.error()

    def _distinct(self) -> list[tuple[int, Fault]]:
        """Return each fault object once, with the first row that has it, in the order of those rows."""
        first_seen = {}
        for row in sorted(self.by_row, reverse=True):  # An earlier row overwrites a later one.
            for found in self.by_row[row]:
                first_seen[id(found)] = (row, found)
        return sorted(first_seen.values(), key=itemgetter(0))
