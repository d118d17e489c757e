"""Read results and player lists as secretaries keep them.

`delimited`, `spaced`, `workbook` and `json_file` turn a file into rows of text, and `other_formats` refuses the rest.
`headings` finds out what the columns mean, `sheet` picks the sheet, `gathering` its rows, and `results`, `members`,
`places` and `points` read the values with `cells` and `dates`. Rows are numbered as a spreadsheet numbers them.
Nothing is guessed: what could mean two things is a fault that names its row.
"""
