"""Find the cells that calamine reads as empty although they are not: errors, and formulas with no stored value.

It runs in the child process of `workbook`.
"""

import io
import re
import zipfile
from collections import defaultdict
from pathlib import Path
from posixpath import join, normpath
from typing import IO
from xml.etree import ElementTree
from xml.parsers import expat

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
