"""What reading results and reading players have in common: fields, and faults by the thousand."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import repeat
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

T = TypeVar("T")
MAX_LISTED = 100
_FORMULA = fault("error_cell", "The cell has a formula with no stored value. Open the workbook, and save it again.")


@dataclass(slots=True)
class RowFaults:
    """Faults by row. Rows with the same fault share one object, so a million cost little."""

    by_row: dict[int, tuple[Fault, ...]] = field(default_factory=dict)

    def add(self, row: int, *faults: Fault) -> None:
        if faults:
            self.by_row[row] = tuple(dict.fromkeys(self.by_row.get(row, ()) + faults))

    @property
    def count(self) -> int:
        return sum(map(len, self.by_row.values()))

    def first(self, limit: int = MAX_LISTED) -> list[Fault]:
        return [each.at(row=row) for row in sorted(self.by_row)[:limit] for each in self.by_row[row]][:limit]

    def error(self) -> RefusalError:
        """With the questions of all rows, and not only of the first."""
        first_rows = {id(each): (row, each) for row in sorted(self.by_row, reverse=True) for each in self.by_row[row]}
        distinct = sorted(first_rows.values(), key=lambda pair: pair[0])
        asked = questions_among(each.at(row=row) for row, each in distinct if each.choices)[:MAX_LISTED]
        if all(each.choices and each.code in get_args(QuestionCode) for _, each in distinct):
            return NeedsAnswerError(asked)
        error = InvalidError(*self.first(), count=self.count)
        error.questions = asked
        return error

    def raise_unless_skipped(self, *, skip_faulty: bool, has_sound_rows: bool) -> None:
        if self.by_row and not (skip_faulty and has_sound_rows):
            raise self.error()


def read_field(sheet: Sheet, reader: Callable[..., T], *names: str) -> Iterator[T | Fault]:
    """Each row's value from the named columns, or its fault. Equal cells are read once."""

    @cache
    def read(*cells: str) -> T | Fault:
        try:
            for name, cell in zip(names, cells, strict=True):
                if cell == NO_VALUE and not sheet.is_open_data:
                    return _FORMULA.at(field=name)
            return reader(*cells)
        except BadValueError as error:
            return error.fault if error.fault.field else error.fault.at(field=names[0])

    return map(read, *(sheet.columns.get(name) or repeat("", len(sheet.rows)) for name in names))
