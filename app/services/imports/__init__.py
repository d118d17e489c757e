"""Bring in a file of results or players, all or nothing, with one replay.

`reading.read_file` needs no database, so it runs before the write lock is taken. `running.run`
stores what it read, and `receipts` reads an import back or undoes it. Turning bytes into rows is left to
`app.formats.sheets`.

Terms: a *written player* is a name, number or key as the file has it, and the *lookup* says who that is. An
*overlap* is rows that are stored already. The *receipt* says what an import did. An *upload* is a file that waits
between the preview and the import.
"""
