"""The child process of `workbook`: FOLDER MAX_ROWS MAX_MEMORY. It writes each sheet as JSON lines."""

import io
import json
import re
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import chain
from pathlib import Path
from posixpath import join, normpath
from typing import IO, TYPE_CHECKING, Any
from xml.etree import ElementTree
from xml.parsers import expat

from app.disk import is_lack_of_room

NO_VALUE = "#FORMULA!"
Lost = dict[int, dict[int, str]]
"""What to show in place of nothing, by row and column from 0."""
_SUSPECT = re.compile(rb"""t=["']e["']|[<:]f[ >/]|:formula=|type=["']error""")
_BLANK_FORMULA = re.compile(r'(?:\w+:)?=?""')


def lost_cells(path: Path) -> dict[str, Lost]:
    """By the sheet's name."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            return _in_xls(path)
    with zipfile.ZipFile(path) as packed:
        if "content.xml" in packed.namelist():
            return _scan(packed, "content.xml", _Ods()).sheets
        return {name: _scan(packed, part, _Xlsx()).sheets[""] for name, part in _xlsx_parts(packed).items()}


def _in_xls(path: Path) -> dict[str, Lost]:
    import xlrd

    found: dict[str, Lost] = defaultdict(lambda: defaultdict(dict))
    for sheet in xlrd.open_workbook(path, logfile=io.StringIO(), ragged_rows=True, ignore_workbook_corruption=True):
        for row in range(sheet.nrows):
            for column, kind in enumerate(sheet.row_types(row)):
                if kind == xlrd.XL_CELL_ERROR:
                    found[sheet.name][row][column] = xlrd.error_text_from_code.get(
                        sheet.cell_value(row, column), "#N/A"
                    )
    return found


def _xlsx_parts(packed: zipfile.ZipFile) -> dict[str, str]:
    parts = {name.lower().replace("\\", "/"): name for name in packed.namelist()}
    if not (book := next((name for name in parts if name.rpartition("/")[2] == "workbook.xml"), None)):
        return {}
    folder = book.rpartition("/")[0]
    links = ElementTree.fromstring(packed.read(parts[join(folder, "_rels/workbook.xml.rels")]))
    targets = {each.get("Id"): normpath(join(folder, each.get("Target", "").lower())).lstrip("/") for each in links}
    return {
        sheet.get("name", ""): parts[targets[link]]
        for sheet in ElementTree.fromstring(packed.read(parts[book])).iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and targets.get(link) in parts
    }


class _Scanner:
    def __init__(self) -> None:
        self.sheets: dict[str, Lost] = defaultdict(lambda: defaultdict(dict))
        self.row = self.column = -1
        self.text: list[str] = []

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        raise NotImplementedError

    def end(self, tag: str) -> None:
        raise NotImplementedError


def _is_suspect(part: IO[bytes]) -> bool:
    tail = b""
    while block := part.read(1 << 20):
        if _SUSPECT.search(tail + block):
            return True
        tail = block[-20:]
    return False


def _scan(packed: zipfile.ZipFile, name: str, scanner: _Scanner) -> _Scanner:
    with packed.open(name) as part:
        if _is_suspect(part):
            part.seek(0)
            parser = expat.ParserCreate()
            parser.StartElementHandler, parser.EndElementHandler = scanner.start, scanner.end
            parser.CharacterDataHandler = scanner.text.append
            parser.ParseFile(part)
    return scanner


class _Xlsx(_Scanner):
    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.text.clear()
        tag = tag.rpartition(":")[2]
        if tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 2)) - 1, -1
        elif tag == "c":
            self.kind, self.inside = attributes.get("t"), dict[str, str]()
            letters = attributes.get("r", "").rstrip("0123456789")
            by_name = sum((ord(letter) - 64) * 26**n for n, letter in enumerate(reversed(letters)))
            self.column = by_name - 1 if letters else self.column + 1

    def end(self, tag: str) -> None:
        tag = tag.rpartition(":")[2]
        if tag in ("f", "v", "t") and self.column >= 0:
            self.inside[tag] = "".join(self.text)
        elif tag == "c" and self.kind == "e":
            self.sheets[""][self.row][self.column] = self.inside.get("v") or "#N/A"
        elif tag == "c" and "f" in self.inside and not _BLANK_FORMULA.fullmatch(self.inside["f"]):
            # A formula that gave an empty text says that its value is text.
            has_value = self.inside.get("v") or "t" in self.inside or (self.kind == "str" and "v" in self.inside)
            if not has_value:
                self.sheets[""][self.row][self.column] = NO_VALUE


class _Ods(_Scanner):
    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self.name, self.row = attributes.get("table:name", ""), 0
        elif tag == "table:table-row":
            self.height, self.column = int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            self.cell, self.has_paragraph = attributes, False
            self.text.clear()
        elif tag == "text:p":
            self.has_paragraph = True

    def end(self, tag: str) -> None:
        if tag == "table:table-row":
            self.row += self.height
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            width, shown = int(self.cell.get("table:number-columns-repeated", 1)), self._shown()
            for row in range(self.row, self.row + self.height) if shown else ():
                self.sheets[self.name][row] |= dict.fromkeys(range(self.column, self.column + width), shown)
            self.column += width

    def _shown(self) -> str:
        text, formula = "".join(self.text).strip(), self.cell.get("table:formula")
        if self.cell.get("calcext:value-type") == "error" or (formula and text.startswith(("#", "Err:"))):
            return text or "#N/A"
        is_lost = formula and not (self.has_paragraph or "office:value-type" in self.cell)
        return NO_VALUE if is_lost and not _BLANK_FORMULA.fullmatch(formula or "") else ""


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
