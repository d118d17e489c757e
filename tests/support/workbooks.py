"""Workbooks written by other libraries than the one that reads them."""

import io
from datetime import date

import openpyxl
import xlwt
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P


def _saved(book):
    book.save(out := io.BytesIO())
    return out.getvalue()


def xlsx(rows=None, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, content in (sheets or {"Ark1": rows}).items():
        sheet = book.create_sheet(name)
        for row in content:
            sheet.append(row)
    return _saved(book)


def xls(rows):
    book, day = xlwt.Workbook(), xlwt.easyxf(num_format_str="DD.MM.YYYY")
    sheet = book.add_sheet("Ark1")
    for number, row in enumerate(rows):
        for place, value in enumerate(row):
            sheet.write(number, place, value, *([day] if isinstance(value, date) else []))
    return _saved(book)


def ods(rows):
    book, table = OpenDocumentSpreadsheet(), Table(name="Ark1")
    for row in rows:
        table.addElement(line := TableRow())
        for value in row:
            kinds = {date: {"valuetype": "date", "datevalue": value}, int: {"valuetype": "float", "value": value}}
            line.addElement(cell := TableCell(**kinds.get(type(value), {"valuetype": "string"})))
            cell.addElement(P(text=str(value)))
    book.spreadsheet.addElement(table)
    return _saved(book)
