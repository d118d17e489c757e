"""Which anonymised player, event, date and order each row means. Other players are left to `players`."""
