"""The one order of matches (`order`), and the only writer of ratings (`ratings`).

It neither checks nor stores a match: features change the facts, and then ask for a replay. The formula is
left to `app.rating`.

Terms: a *place* is a point in the order, and the *tail* is every match from a place on. A match *counts* if it is
rated. A player's *origin* is the start rating or the opening balance, and the *standing* is the latest state.
"""

from app.services.ledger.ratings import (
    RunningStandings,
    drop_standings,
    enrol,
    enter,
    enter_if_last,
    rebuild,
    replay_from,
    tail,
    unrate,
)

__all__ = [
    "RunningStandings",
    "drop_standings",
    "enrol",
    "enter",
    "enter_if_last",
    "rebuild",
    "replay_from",
    "tail",
    "unrate",
]
