"""Bytes to rows, and rows to bytes. Files are recognised by their content, and nothing here sees a database.

`sheets` reads the tables that people upload, and `tables` writes those that they download. `transcripts` reads and
checks a match file, with `jellyfish` as its parser. `backup_file` packs a backup, `findings` turns faults into JSON,
and `text` has what all text files need. Who is meant by a name, and what is stored, is left to the services.

Begin with `transcripts` for match files, `sheets.sheet` for imports, and `tables.table` for exports.
"""
