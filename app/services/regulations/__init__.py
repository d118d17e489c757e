"""The federation's rules through the years: adding, correcting and removing a regulation, and what that would move.

What a regulation means is left to `app.rating`, and every transaction has them all as `tx.regulations`.
"""

from app.services.regulations.register import (
    TITLES,
    DatedRegulation,
    Move,
    NewRegulation,
    RegulationCorrection,
    SavedRegulation,
    add,
    as_table,
    correct,
    get,
    oldest_first,
    remove,
)
