"""Clubs: adding, renaming, merging, removing and listing them.

Who belongs to a club is left to `players` and `accounts`, and a club's table to `lists`.

Terms: a club's *name key* is its name without regard to case and spacing. No two clubs share one.

Begin with `add` and `correct` in `register.py`.
"""

from app.services.clubs.register import (
    Club,
    ClubCorrection,
    NewClub,
    add,
    check_exists,
    correct,
    count_uses,
    find_or_add,
    get,
    id_of,
    ids_by_name,
    list_all,
    merge,
    pair_to_merge,
    present_id,
    remove,
)
