"""The child process of `workbook`, which is run with the arguments FOLDER MAX_ROWS MAX_MEMORY.

It reads the workbook in the folder with calamine, and writes each sheet there as lines of JSON, in files that are named
0, 1 and so on. Its exit status says how that went. It is started for each workbook, so its imports must stay light.

A *lost* cell is one that calamine reads as empty although it is not: an error, or a formula with no stored value.
The second half of this module finds those in the file itself.
"""

import io
import json
import re
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import chain, repeat
from pathlib import Path
from posixpath import join, normpath
from typing import IO, TYPE_CHECKING
from xml.etree import ElementTree
from xml.parsers import expat

from app.disk import is_lack_of_room

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

DONE = 0
UNREADABLE = 10
TOO_MANY_ROWS = 11
TOO_LARGE = 12
NO_ROOM = 13

WORKBOOK_FILE = "workbook"
NAMES_FILE = "names"
"""A JSON object that has the sheets' names in order, and says whether each is visible."""
NO_VALUE = "#FORMULA!"
"""The text that stands for a formula with no stored value."""

_TITLE_ROWS = 60
_OUTPUT_BYTES_A_ROW = 500
_ERROR_OR_FORMULA = re.compile(rb"""t=["']e["']|[<:]f[ >/]|:formula=|type=["']error""")
_BLANK_FORMULA = re.compile(r'(?:\w+:)?=?""')
_ODS_CELL_TAGS = ("table:table-cell", "table:covered-table-cell")

LostCells = dict[int, dict[int, str]]
"""What to show in one sheet's lost cells, by row and column from 0."""


def main(folder: str, max_rows: str, max_memory: str) -> int:
    """Limit this process's memory, convert the workbook in the folder, and return the exit status."""
    _limit_memory(int(max_memory))
    try:
        return _convert(Path(folder), int(max_rows))
    except MemoryError:
        return TOO_LARGE
    except BaseException as error:  # A panic in calamine is not an Exception.
        if is_lack_of_room(error):
            return NO_ROOM
        if "limit exceeded" in str(error):
            return TOO_LARGE
        return UNREADABLE


def row_budget(max_rows: int) -> int:
    """Return how many rows the limits of size, memory and time are scaled to. A small limit still gets 200,000."""
    return max(max_rows, 200_000)


def _limit_memory(max_bytes: int) -> None:
    """Limit this process's address space, and forbid core dumps, where the system allows it."""
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):  # macOS may refuse.
            resource.setrlimit(resource.RLIMIT_AS, (max_bytes, max_bytes))


def _convert(folder: Path, max_rows: int) -> int:
    """Write each worksheet's rows and `NAMES_FILE` to the folder, and return the exit status.

    It gives up once the output outgrows the budget.
    """
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with (folder / WORKBOOK_FILE).open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    is_visible = {sheet.name: sheet.visible == SheetVisibleEnum.Visible for sheet in sheets}
    lost = _find_lost_cells(folder / WORKBOOK_FILE)
    bytes_left = row_budget(max_rows) * _OUTPUT_BYTES_A_ROW
    for index, name in enumerate(is_visible):
        filled_rows = 0
        with (folder / str(index)).open("w", encoding="ascii") as out:
            for cells in _text_rows(workbook.get_sheet_by_name(name), lost.get(name, {})):
                if len(cells) - cells.count("") > 1:  # A match takes two cells. The exact count comes later.
                    filled_rows += 1
                bytes_left -= out.write(json.dumps(cells) + "\n")
                if bytes_left < 0:
                    return TOO_MANY_ROWS if filled_rows > max_rows + _TITLE_ROWS else TOO_LARGE
    (folder / NAMES_FILE).write_text(json.dumps(is_visible), "ascii")
    return DONE


def _text_rows(sheet: "CalamineSheet", lost: LostCells) -> Iterator[list[str]]:
    """Yield the sheet's rows from A1 as text, with the lost cells put in, and without empty cells at the end."""
    # calamine's rows start at the top of the sheet, but its columns at the first one in use.
    _, first_column = sheet.start or (0, 0)
    margin = [""] * first_column
    last_row, _ = sheet.end or (-1, -1)
    read_rows = sheet.iter_rows() if sheet.end else ()
    lost_rows_below = repeat((), max(lost, default=-1) - last_row)
    for number, row in enumerate(chain(read_rows, lost_rows_below)):
        cells = margin + [_to_text(value) for value in row]
        for column, shown in lost.get(number, {}).items():
            cells += [""] * (column + 1 - len(cells))
            cells[column] = shown
        while cells and not cells[-1]:
            cells.pop()
        yield cells


def _to_text(value: object) -> str:
    """Return a cell's value as text: a whole number without decimals, and a duration as hours and minutes."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, timedelta):
        minutes = round(value.total_seconds() / 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:00"
    return str(value)


# Finding the lost cells


def _find_lost_cells(path: Path) -> dict[str, LostCells]:
    """Return the lost cells of an xlsx, xls or ods workbook, by the sheet's name."""
    with path.open("rb") as file:
        is_zip = file.read(2) == b"PK"
    if not is_zip:
        return _find_errors_in_xls(path)
    with zipfile.ZipFile(path) as packed:
        if "content.xml" in packed.namelist():
            ods = _OdsScanner()
            ods.scan(packed, "content.xml")
            return ods.lost
        lost = {}
        for name, part in _xlsx_parts(packed).items():
            xlsx = _XlsxScanner()
            xlsx.scan(packed, part)
            lost[name] = xlsx.lost
        return lost


def _find_errors_in_xls(path: Path) -> dict[str, LostCells]:
    """Return the cells of an xls workbook that hold an error, by the sheet's name."""
    import xlrd

    lost: dict[str, LostCells] = defaultdict(lambda: defaultdict(dict))
    for sheet in xlrd.open_workbook(path, logfile=io.StringIO(), ragged_rows=True, ignore_workbook_corruption=True):
        for row in range(sheet.nrows):
            for column, kind in enumerate(sheet.row_types(row)):
                if kind == xlrd.XL_CELL_ERROR:
                    code = sheet.cell_value(row, column)
                    lost[sheet.name][row][column] = xlrd.error_text_from_code.get(code, "#N/A")
    return lost


def _xlsx_parts(packed: zipfile.ZipFile) -> dict[str, str]:
    """Return the name of the file within an xlsx workbook that holds each sheet, by the sheet's name."""
    parts = {name.lower().replace("\\", "/"): name for name in packed.namelist()}
    book = next((path for path in parts if path.rpartition("/")[2] == "workbook.xml"), None)
    if not book:
        return {}
    folder, _, _ = book.rpartition("/")
    links = ElementTree.fromstring(packed.read(parts[join(folder, "_rels/workbook.xml.rels")]))
    targets = {link.get("Id"): normpath(join(folder, link.get("Target", "").lower())).lstrip("/") for link in links}
    by_sheet = {}
    for sheet in ElementTree.fromstring(packed.read(parts[book])).iterfind(".//{*}sheet"):
        for attribute, link_id in sheet.items():
            if attribute.endswith("}id") and targets.get(link_id) in parts:
                by_sheet[sheet.get("name", "")] = parts[targets[link_id]]
    return by_sheet


def _may_have_lost_cells(part: IO[bytes]) -> bool:
    """Return whether the XML has any sign of an error or a formula. This is far quicker than parsing it."""
    tail = b""
    while block := part.read(1 << 20):
        if _ERROR_OR_FORMULA.search(tail + block):
            return True
        tail = block[-20:]
    return False


class _Scanner:
    """Goes through one XML file of a workbook, and keeps track of the cell that it is in."""

    def __init__(self) -> None:
        self.row = -1
        self.column = -1
        self.text: list[str] = []

    def scan(self, packed: zipfile.ZipFile, name: str) -> None:
        """Call `start` and `end` for each element of the named file, unless it has no sign of a lost cell."""
        with packed.open(name) as part:
            if _may_have_lost_cells(part):
                part.seek(0)
                parser = expat.ParserCreate()
                parser.StartElementHandler = self.start
                parser.EndElementHandler = self.end
                parser.CharacterDataHandler = self.text.append
                parser.ParseFile(part)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        """Take note of an element that begins."""
        raise NotImplementedError

    def end(self, tag: str) -> None:
        """Take note of an element that ends."""
        raise NotImplementedError


class _XlsxScanner(_Scanner):
    """Collects the lost cells of one xlsx sheet. A cell `c` has its formula in `f`, and its value in `v` or `t`."""

    def __init__(self) -> None:
        super().__init__()
        self.lost: LostCells = defaultdict(dict)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        """Move to the row or the cell that begins. One without a reference follows the one before."""
        self.text.clear()
        tag = tag.rpartition(":")[2]
        if tag == "row":
            self.row = int(attributes["r"]) - 1 if "r" in attributes else self.row + 1
            self.column = -1
        elif tag == "c":
            self.cell_type = attributes.get("t")
            self.children: dict[str, str] = {}
            letters = attributes.get("r", "").rstrip("0123456789")
            self.column = _column_index(letters) if letters else self.column + 1

    def end(self, tag: str) -> None:
        """Keep the text of a cell's formula or value, and add a cell that ends to `lost` if it is lost."""
        tag = tag.rpartition(":")[2]
        if tag in ("f", "v", "t") and self.column >= 0:
            self.children[tag] = "".join(self.text)
        elif tag == "c" and self.cell_type == "e":
            self.lost[self.row][self.column] = self.children.get("v") or "#N/A"
        elif tag == "c" and self._is_formula_without_value():
            self.lost[self.row][self.column] = NO_VALUE

    def _is_formula_without_value(self) -> bool:
        """Return whether the present cell has a formula, other than `=""`, and no stored value."""
        if "f" not in self.children or _BLANK_FORMULA.fullmatch(self.children["f"]):
            return False
        gave_empty_text = self.cell_type == "str" and "v" in self.children
        return not (self.children.get("v") or "t" in self.children or gave_empty_text)


def _column_index(letters: str) -> int:
    """Return the index of the column with these letters: 0 for A, and 26 for AA."""
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


class _OdsScanner(_Scanner):
    """Collects the lost cells of all sheets of an ods workbook, where one element may stand for many equal cells."""

    def __init__(self) -> None:
        super().__init__()
        self.lost: dict[str, LostCells] = defaultdict(lambda: defaultdict(dict))

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        """Take note of the sheet, the row, the cell or the cell's paragraph that begins."""
        if tag == "table:table":
            self.sheet = attributes.get("table:name", "")
            self.row = 0
        elif tag == "table:table-row":
            self.height = int(attributes.get("table:number-rows-repeated", 1))
            self.column = 0
        elif tag in _ODS_CELL_TAGS:
            self.cell = attributes
            self.has_paragraph = False
            self.text.clear()
        elif tag == "text:p":
            self.has_paragraph = True

    def end(self, tag: str) -> None:
        """Move past the row or the cell that ends, and add a lost cell to `lost` with all its repeats."""
        if tag == "table:table-row":
            self.row += self.height
        elif tag in _ODS_CELL_TAGS:
            width = int(self.cell.get("table:number-columns-repeated", 1))
            if shown := self._text_if_lost():
                for row in range(self.row, self.row + self.height):
                    self.lost[self.sheet][row] |= dict.fromkeys(range(self.column, self.column + width), shown)
            self.column += width

    def _text_if_lost(self) -> str:
        """Return the present cell's error, `NO_VALUE` for a formula with no stored value, or nothing for any other."""
        text = "".join(self.text).strip()
        formula = self.cell.get("table:formula")
        if self.cell.get("calcext:value-type") == "error" or (formula and text.startswith(("#", "Err:"))):
            return text or "#N/A"
        has_value = self.has_paragraph or "office:value-type" in self.cell
        if formula and not has_value and not _BLANK_FORMULA.fullmatch(formula):
            return NO_VALUE
        return ""


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
