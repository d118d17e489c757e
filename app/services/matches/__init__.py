"""Matches: checking, recording, correcting, voiding and showing them, and the module `transcripts`.

The rules of the game are left to `app.rules`, ratings to `ledger`, and files of many results to `imports`.

Terms: a *new match* is a result as a secretary sends it. A *scoresheet* gives its games, and a *transcript* every
move. A *voided* match stays in the archive and counts for nothing.
"""

from app.services.matches.log import FEDERATION, changes, was_in
from app.services.matches.recording import (
    STALE,
    SavedMatch,
    change_all,
    correct,
    is_own,
    may_change,
    may_restore,
    own_match,
    record,
    recorded_with,
    restore,
    state_of,
    void,
    with_details_kept,
)
from app.services.matches.views import (
    IS_AS_SUBMITTED,
    MATCHES,
    Cursor,
    HistoryEntry,
    Match,
    MatchFilter,
    MatchPage,
    NamedMatch,
    RatedMatch,
    conditions_of,
    get,
    history,
    newest_first,
    scoresheet_of,
    stored,
    stored_among,
    unknown,
    view,
)

__all__ = [
    "FEDERATION",
    "IS_AS_SUBMITTED",
    "MATCHES",
    "STALE",
    "Cursor",
    "HistoryEntry",
    "Match",
    "MatchFilter",
    "MatchPage",
    "NamedMatch",
    "RatedMatch",
    "SavedMatch",
    "change_all",
    "changes",
    "conditions_of",
    "correct",
    "get",
    "history",
    "is_own",
    "may_change",
    "may_restore",
    "newest_first",
    "own_match",
    "record",
    "recorded_with",
    "restore",
    "scoresheet_of",
    "state_of",
    "stored",
    "stored_among",
    "unknown",
    "view",
    "void",
    "was_in",
    "with_details_kept",
]
