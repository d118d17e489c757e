"""Write a table as a file.

A `Table` defines its columns once, and each writer follows it: `text_files` for CSV, tab-separated text and HTML,
`xlsx_file` for a workbook, and `pdf_file` for pages. `printing` has the text of the cells as they are read in print.
Which tables there are is left to `app.services.lists`. Begin with `table`.

`xlsx_file` and `pdf_file` load heavy libraries, so import them only where such a file is written.
"""
