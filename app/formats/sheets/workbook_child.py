"""The child process of `workbook`: FOLDER MAX_ROWS MAX_MEMORY. It writes each sheet as JSON lines."""

import json
import sys
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

UNREADABLE, TOO_MANY_ROWS, TOO_LARGE = 10, 11, 12
_TITLE_ROWS = 60
_BYTES_A_ROW = 500


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, timedelta):
        minutes = round(cell.total_seconds() / 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:00"
    return str(cell)


def _convert(folder: Path, max_rows: int) -> int:
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    with (folder / "workbook").open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    names = [each.name for each in workbook.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    room = max(max_rows, 200_000) * _BYTES_A_ROW
    for index, name in enumerate(names):
        sheet = workbook.get_sheet_by_name(name)
        if sheet.end and sheet.end[0] > max_rows + _TITLE_ROWS:
            return TOO_MANY_ROWS
        with (folder / str(index)).open("w", encoding="ascii") as out:
            for row in sheet.iter_rows() if sheet.end else ():
                # The rows start at the top of the sheet, but the columns at the first one in use.
                cells = [""] * (sheet.start or (0, 0))[1] + [_text(cell) for cell in row]
                while cells and not cells[-1]:
                    cells.pop()
                room -= out.write(json.dumps(cells) + "\n")
                if room < 0:
                    return TOO_LARGE
    (folder / "names").write_text(json.dumps(names), "ascii")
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
        return TOO_LARGE if "limit exceeded" in str(error) else UNREADABLE


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
