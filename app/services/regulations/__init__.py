"""The federation's rules through the years: adding, correcting and removing a regulation, and what that would move.

What a regulation means is left to `app.rating`, and every transaction has them all as `tx.regulations`.

Terms: a regulation's *figures* are its numbers, such as the start rating. It stores only those that it changes, and the
others follow the regulation before it. The *first* regulation has no date, and has every figure.

Begin with `add` and `_apply_change` in `register.py`.
"""

from app.services.regulations.register import (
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
