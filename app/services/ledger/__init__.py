"""The one order of matches, where players stood in it, and the only writer of ratings and statements.

It neither checks nor stores a match: features change the facts, and then ask for a replay. The formula is
left to `app.rating`.

Terms: a *position* is a point in the order, and the *tail* is every rated match from a position on. A match *counts* if
it is rated. A player has *begun* with the first such match or checkpoint. A player's *state* is their rating, number
of matches and day last played at some position, and their *standing* is the latest state. Their *statement* has a line
for each change to the archive that moved their rating. `causes` says which part of that is *play*.

Begin with `ReplayPosition` in `order.py`, and then `replay_from` in `ratings.py`.
"""

from app.services.ledger.causes import LOSERS_PLAY, WINNERS_PLAY, pass_gains_on
from app.services.ledger.order import (
    BEGINNING,
    COUNTS,
    END,
    GIVEN_POSITION,
    NEWEST_FIRST,
    ORDER,
    POSITION,
    ReplayPosition,
    Step,
    checkpoints_after,
    checkpoints_until,
    counts,
    end_of,
    position_of,
    present_ratings,
    raw_states_before,
    second_of,
    start_of,
    start_ratings,
    states_before,
    steps_of,
    steps_with_checkpoints,
    time_of,
)
from app.services.ledger.ratings import (
    RunningStandings,
    add_first_standings,
    drop_standings,
    rebuild,
    replay_from,
    rerate_everyone,
    tail,
    unbalanced_statements,
    unrate,
    updating_statements,
)
