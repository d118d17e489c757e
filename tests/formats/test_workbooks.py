"""What only a workbook can hold: errors, formulas and hidden sheets."""

import io

import openpyxl
import pytest
import xlsxwriter
import xlwt
from odf.opendocument import load
from odf.table import TableCell

from app.formats.sheets.sheet import Layout, preview
from app.services.imports.reading import ImportOptions, read_file
from tests.support.workbooks import ods, xlsx

HEAD = ["date", "winner", "loser", "length", "score", "event"]
ROW = ["2025-03-01", "A", "B", 7, "7-3", "Cup"]


def read(content, max_rows=1000, **options):
    """Return the file as an import reads it."""
    return read_file(io.BytesIO(content), "", ImportOptions(**options), max_rows)


def faults(content):
    """Return the row, field and code of each fault in the file."""
    return [(each.row, each.field, each.code) for each in read(content).faults.first()]


def saved(book):
    """Return the bytes of a workbook."""
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def test_an_error_or_a_formula_without_a_value_is_never_empty():
    rows = [
        [],
        [None, *HEAD],
        [None, *ROW[:4], "#N/A"],
        [None, *ROW[:5], "#DIV/0!"],
        [None, *ROW[:4], "=F3"],
        [None, *ROW, "#REF!"],  # In a column that is not read.
        [None, "=Other!A1"],
    ]
    assert faults(xlsx(rows))[:4] == [
        (3, "score", "invalid_score"),
        (4, "event", "error_cell"),
        (5, "score", "error_cell"),
        (7, "date", "error_cell"),
    ]


def test_an_error_in_xls_is_a_fault():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Ark1")
    for number, row in enumerate([HEAD, ROW[:4]]):
        for column, value in enumerate(row):
            sheet.write(number, column, value)
    sheet.row(1).set_cell_error(4, "#N/A!")
    assert faults(saved(book)) == [(2, "score", "invalid_score")]


@pytest.mark.parametrize(("shown", "code"), [("#N/A", "invalid_score"), (None, "error_cell")])
def test_an_error_or_a_bare_formula_in_ods_is_a_fault(shown, code):
    book = load(io.BytesIO(ods([HEAD, [*ROW[:4], shown]])))
    cell = book.getElementsByType(TableCell)[-1]
    cell.setAttribute("formula", "of:=NA()")
    if shown:
        cell.setAttribute("stringvalue", "")
    else:
        cell.removeChild(cell.firstChild)
        cell.removeAttribute("valuetype")
    assert faults(saved(book)) == [(2, "score", code)]


def test_empty_rows_and_blank_formulas_do_not_count_towards_the_limit():
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, [*HEAD, "check"])
        sheet.write_row(1, 0, ROW)
        for number in range(2, 3000):
            sheet.write_formula(number, 1, '=""', value="")
            sheet.write_formula(number, 6, f'=IF(A{number}="","",1)', value="")
    text = "\n".join([",".join(HEAD), ",".join(map(str, ROW)), *[",,,,,", ""] * 3000])
    for content in (out.getvalue(), text.encode()):
        file = read(content, max_rows=100)
        assert len(file.results) == 1
        assert file.faults.by_row == {}


def test_a_hidden_sheet_is_read_only_when_it_is_asked_for():
    book = openpyxl.load_workbook(io.BytesIO(xlsx(Old=[HEAD, ROW, ROW], Notes=[["Kaffe"]], New=[HEAD, ROW])))
    book["Old"].sheet_state = "hidden"
    book.active = 1
    content = saved(book)

    by_default = read(content)
    assert (by_default.sheet, len(by_default.results)) == ("New", 1)
    asked_for = read(content, sheet="old")
    assert (asked_for.sheet, len(asked_for.results)) == ("Old", 2)
    _, top_rows = preview(io.BytesIO(content), Layout(), 1000)
    assert top_rows == [HEAD, list(map(str, ROW))]
