"""Events: tournaments and club evenings, with their dates and their club. They can be merged, and removed if unused.

Class, stage and length are left to each match, places to `tournaments`, and an event's report to `lists`.

Terms: an *event* is a name over a run of days, and its club is the *host*. A match outside those days gets a warning.
"""

from app.services.events.register import (
    HOST,
    Event,
    EventCorrection,
    EventFilter,
    NewEvent,
    add,
    by_id,
    check_day,
    correct,
    find,
    fit_to_matches,
    former_names,
    get,
    hosted_by,
    may_change,
    merged_ids,
    newest_first,
    own_event,
    present_id,
    set_dates,
    those,
    unknown,
)
from app.services.events.tidying import check_merge, finish_merge, remove, to_merge, uses
