"""The child process of `workbook`: FOLDER MAX_ROWS MAX_MEMORY. It writes each sheet as JSON lines."""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from app.disk import is_lack_of_room
from app.formats.sheets.workbook_errors import Lost, lost_cells

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

UNREADABLE, TOO_MANY_ROWS, TOO_LARGE, NO_ROOM = 10, 11, 12, 13
_TITLE_ROWS = 60
_BYTES_A_ROW = 500


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, timedelta):
        minutes = round(cell.total_seconds() / 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:00"
    return str(cell)


def _rows(sheet: "CalamineSheet", lost: Lost) -> Iterator[list[str]]:
    # The rows start at the top of the sheet, but the columns at the first one in use.
    margin, height = [""] * (sheet.start or (0, 0))[1], sheet.end[0] + 1 if sheet.end else 0
    below: list[list[Any]] = [[]] * (max(lost, default=-1) + 1 - height)
    for number, row in enumerate(chain(sheet.iter_rows() if height else (), below)):
        cells = margin + [_text(cell) for cell in row]
        for place, shown in lost.get(number, {}).items():
            cells += [""] * (place + 1 - len(cells))
            cells[place] = shown
        while cells and not cells[-1]:
            cells.pop()
        yield cells


def _convert(folder: Path, max_rows: int) -> int:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with (folder / "workbook").open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    sheets = [each for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    is_visible = {each.name: each.visible == SheetVisibleEnum.Visible for each in sheets}
    room, lost = max(max_rows, 200_000) * _BYTES_A_ROW, lost_cells(folder / "workbook")
    for index, name in enumerate(is_visible):
        filled = 0
        with (folder / str(index)).open("w", encoding="ascii") as out:
            for cells in _rows(workbook.get_sheet_by_name(name), lost.get(name, {})):
                filled += len(cells) - cells.count("") > 1  # A match takes two cells. The exact count comes later.
                room -= out.write(json.dumps(cells) + "\n")
                if room < 0:
                    return TOO_MANY_ROWS if filled > max_rows + _TITLE_ROWS else TOO_LARGE
    (folder / "names").write_text(json.dumps(is_visible), "ascii")
    return 0


def main(folder: str, max_rows: str, max_memory: str) -> int:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):  # macOS may refuse.
            resource.setrlimit(resource.RLIMIT_AS, (int(max_memory), int(max_memory)))
    try:
        return _convert(Path(folder), int(max_rows))
    except MemoryError:
        return TOO_LARGE
    except BaseException as error:  # A panic in calamine is not an Exception.
        if is_lack_of_room(error):
            return NO_ROOM
        return TOO_LARGE if "limit exceeded" in str(error) else UNREADABLE


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
