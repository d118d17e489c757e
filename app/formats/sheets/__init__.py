"""Read results, player lists and other lists as secretaries keep them.

A file passes through four steps. Begin with `sheet.read_sheet`, which does the first three.

1. `delimited`, `workbook` and `json_file` turn it into rows of text, and `other_formats` refuses what is no table.
2. `sheet` picks the sheet and its row of headings, and `headings` says which field each column holds.
3. `gathering` collects the cells of those columns in a `Sheet`, and leaves out the titles, totals and notes.
4. `results`, `members`, `places`, `points` or `printed_list` reads the values, with `fields`, `cells` and `dates`.

A *field* is what a column means, such as `winner`, whatever its heading is. A *row* is numbered from 1, as a
spreadsheet numbers it, and a *column* is an index from 0. A *tidy* cell has been through `names.tidy`.

Nothing is guessed: what could mean two things is a fault that names its row. Which stored player or event a name
means is left to the services.
"""
