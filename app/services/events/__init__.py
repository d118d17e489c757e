"""Events: tournaments and club evenings, with their dates and their club.

Class, stage and length are left to each match, and an event's report to `lists`.

Terms: an *event* is a name over a run of days. A match outside those days gets a warning.
"""

from app.services.events.register import (
    Event,
    EventCorrection,
    NewEvent,
    add,
    check_day,
    correct,
    find,
    fit_to_matches,
    former_names,
    get,
    may_change,
    newest_first,
    set_dates,
    unknown,
)

__all__ = [
    "Event",
    "EventCorrection",
    "NewEvent",
    "add",
    "check_day",
    "correct",
    "find",
    "fit_to_matches",
    "former_names",
    "get",
    "may_change",
    "newest_first",
    "set_dates",
    "unknown",
]
