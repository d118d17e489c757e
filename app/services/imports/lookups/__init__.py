"""Which anonymised player and which event each row means. Other players are left to `players`."""
