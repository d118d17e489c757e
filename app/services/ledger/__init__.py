"""The one order of matches, where players stood in it, and the only writer of ratings and statements.

It neither checks nor stores a match: features change the facts, and then ask for a replay. The formula is
left to `app.rating`.

Terms: a *place* is a point in the order, and the *tail* is every match from a place on. A match *counts* if it is
rated. A player has *begun* with the first such match or checkpoint, and the *standing* is the latest state.
"""

from app.services.ledger.order import (
    BEGINNING,
    COUNTS,
    END,
    GIVEN_PLACE,
    NEWEST_FIRST,
    ORDER,
    PLACE,
    Place,
    counts,
    end_of,
    place_of,
    second_of,
    start_of,
    time_of,
)
from app.services.ledger.ratings import (
    RunningStandings,
    drop_standings,
    enrol,
    rebuild,
    replay_from,
    rerate_everyone,
    tail,
    unrate,
)
from app.services.ledger.statements import accounting, unbalanced
from app.services.ledger.states import (
    Step,
    checkpoints_after,
    checkpoints_until,
    course_of,
    origins_before,
    present_ratings,
    start_ratings,
    states_before,
    steps_of,
)
