"""Events: tournaments and club evenings, with their dates, club and venue. They can be merged, and removed if unused.

Class, stage and length are left to each match, places to `tournaments`, and an event's report to `lists`.

Terms: an *event* is a name over a run of days, and its club is the *host*. A match outside those days gets a warning.

Begin with `Event` and `add` in `register.py`.
"""

from app.services.events.merging import check_merge, count_uses, finish_merge, pair_to_merge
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
    editable_by,
    find,
    find_all,
    fit_to_matches,
    former_names,
    get,
    get_for_editing,
    get_for_placing,
    lasts_until,
    may_change,
    may_place,
    merged_ids,
    nearest_to,
    newest_first,
    page_of_events,
    present_id,
    remove,
    set_dates,
    to_choose_among,
    unknown_id,
)
