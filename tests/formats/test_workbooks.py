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

HEAD, ROW = ["date", "winner", "loser", "length", "score", "event"], ["2025-03-01", "A", "B", 7, "7-3", "Cup"]


def read(content, max_rows=1000, **options):
    return read_file(io.BytesIO(content), "", ImportOptions(**options), max_rows)


def faults(content):
    return [(each.row, each.field, each.code) for each in read(content).faults.first()]


def saved(book):
    book.save(out := io.BytesIO())
    return out.getvalue()


def test_an_error_or_a_formula_without_a_value_is_never_empty():
    rows = [[], [None, *HEAD], [None, *ROW[:4], "#N/A"], [None, *ROW[:5], "#DIV/0!"], [None, *ROW[:4], "=F3"]]
    assert faults(xlsx([*rows, [None, *ROW, "#REF!"], [None, "=Other!A1"]]))[:4] == [
        (3, "score", "invalid_score"),
        (4, "event", "error_cell"),
        (5, "score", "error_cell"),
        (7, "date", "error_cell"),
    ]


def test_an_error_in_xls():
    sheet = (book := xlwt.Workbook()).add_sheet("Ark1")
    for number, row in enumerate([HEAD, ROW[:4]]):
        for place, value in enumerate(row):
            sheet.write(number, place, value)
    sheet.row(1).set_cell_error(4, "#N/A!")
    assert faults(saved(book)) == [(2, "score", "invalid_score")]


@pytest.mark.parametrize(("shown", "code"), [("#N/A", "invalid_score"), (None, "error_cell")])
def test_an_error_or_a_bare_formula_in_ods(shown, code):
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
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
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
    book["Old"].sheet_state, book.active = "hidden", 1
    content = saved(book)
    assert [(file.sheet, len(file.results)) for file in (read(content), read(content, sheet="old"))] == [
        ("New", 1),
        ("Old", 2),
    ]
    assert preview(io.BytesIO(content), Layout(), 1000)[1] == [HEAD, list(map(str, ROW))]
