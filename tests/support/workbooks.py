"""Workbooks written by other libraries than the one that reads them."""

import io
from datetime import date

import openpyxl
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P


def _saved(book):
    """Return a workbook's bytes."""
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def xlsx(rows=None, **sheets):
    """Return an xlsx file with these rows, or with a sheet for each keyword."""
    book = openpyxl.Workbook(write_only=True)
    for name, content in (sheets or {"Ark1": rows}).items():
        sheet = book.create_sheet(name)
        for row in content:
            sheet.append(row)
    return _saved(book)


def xls(rows):
    """Return an xls file with these rows."""
    book, day = xlwt.Workbook(), xlwt.easyxf(num_format_str="DD.MM.YYYY")
    sheet = book.add_sheet("Ark1")
    for number, row in enumerate(rows):
        for column, value in enumerate(row):
            style = day if isinstance(value, date) else xlwt.Style.default_style
            sheet.write(number, column, value, style)
    return _saved(book)


def ods(rows):
    """Return an ods file with these rows."""
    book, table = OpenDocumentSpreadsheet(), Table(name="Ark1")
    for row in rows:
        line = TableRow()
        table.addElement(line)
        for value in row:
            kinds = {date: {"valuetype": "date", "datevalue": value}, int: {"valuetype": "float", "value": value}}
            cell = TableCell(**kinds.get(type(value), {"valuetype": "string"}))
            line.addElement(cell)
            cell.addElement(P(text=str(value)))
    book.spreadsheet.addElement(table)
    return _saved(book)
