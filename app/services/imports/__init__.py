"""Bring in a file of results or players, all or nothing, with one replay.

`reading.read_file` needs no database, so it runs before the write lock is taken. `running.run` then takes what it read
through the steps `lookups`, `comparing` and `storing`, and hands the plan for its matches to `matches.apply_plan`.
`receipts` reads an import back, and `undoing` takes it back. Turning bytes into rows is left to `app.formats.sheets`.

Terms: a *written player* is a name, number or key as the file has it, and the *lookup* says who that is. The
*overlap* is the rows that are stored already, and an import *claims* their matches. An *edit* is a row that has
changed since the club last sent it, and a *missing* match has left the file. `answers` remembers what a club has
answered about rows, for the sheet's next version.
The *receipt* says what an import did. An *upload* is a file that waits between the preview and the import.
"""
