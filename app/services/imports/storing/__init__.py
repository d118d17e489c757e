"""Check and store the rows: results, or a player list with its transfers and new names."""
