"""Clubs: adding, renaming and listing them.

Who belongs to a club is left to `players` and `accounts`, and a club's table to `lists`.

Terms: a club's *name key* is its name without regard to case and spacing. No two clubs share one.
"""

from app.services.clubs.register import Club, NewClub, add, check_exists, everyone, find_or_add, get, id_of, rename

__all__ = ["Club", "NewClub", "add", "check_exists", "everyone", "find_or_add", "get", "id_of", "rename"]
