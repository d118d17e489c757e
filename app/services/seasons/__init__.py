"""Seasons: series, their points tables, points entered by hand, and closing.

What a rule gives for an event is left to `app.tournament`, and the files to `lists`. Nothing here moves a rating.

Terms: a *series* is a period or some events, with a *rule*. An *evening* is a day on which a club's members played
outside any event. A *score* is a player's points for one event or evening, or one entry of *hand points*. The table
is worked out when it is asked for, until the series is *closed*.

Begin with `Series` in `register.py`. Then `scoring.py` gives the scores, and `standings.py` adds them up.
`left_out.py` says why an event gives none.
"""

from app.services.seasons.hand_points import (
    HandPoints,
    ImportedPoints,
    NewPoints,
    PointsOptions,
    add_points,
    add_sheet,
    points_of,
    take_back,
)
from app.services.seasons.left_out import LeftOutEvent, left_out_events
from app.services.seasons.register import (
    MOST_FIELD_SIZES,
    READY_RULES,
    Count,
    NewSeries,
    Series,
    SeriesCorrection,
    SeriesRule,
    add,
    correct,
    draft_series,
    get,
    get_for_editing,
    may_change,
    newest_first,
    next_season,
    remove,
)
from app.services.seasons.scoring import paid_classes
from app.services.seasons.standings import (
    PlayerStanding,
    SeriesTable,
    Standing,
    close,
    page_of_table,
    reopen,
    rows_of,
    standings_of,
    table,
    table_of,
    try_change,
    with_scores,
)
