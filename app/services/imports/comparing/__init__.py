"""Which rows are stored already, which are edits, and what becomes of each."""
