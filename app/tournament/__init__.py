"""How a tournament is read from its matches. Pure, with the standard library only."""
