"""Bring in a file of results or players, all or nothing, with one replay.

`reading.read_file` needs no database, so it runs before the write lock is taken. `running.run`
stores what it read, and `receipts` reads an import back or undoes it.
"""
