"""Matches: checking, recording, correcting, voiding and showing them, their transcripts, and what may be one twice.

The rules of the game are left to `app.rules`, ratings to `ledger`, and files of many results to `imports`.

Terms: a *new match* is a result as a secretary sends it. A *scoresheet* gives its games, and a *transcript* every
move. A *voided* match stays in the archive and counts for nothing.
"""

from app.services.matches.agreement import settle_file
from app.services.matches.attaching import Seats, attach_transcript
from app.services.matches.checking import (
    MatchCorrection,
    MatchReport,
    as_reported,
    blank_match,
    check,
    check_result,
    sheet_games,
)
from app.services.matches.correcting import (
    SavedMatch,
    change_all,
    correct,
    is_own,
    may_change,
    may_restore,
    own_match,
    restore,
    state_of,
    void,
    with_details_kept,
)
from app.services.matches.doubles import MOST_SHOWN, REMATCH, already_stored, are_equal, are_near, around, stored_around
from app.services.matches.external_ids import by_external_id, has_external_id, repeated_external_id
from app.services.matches.from_transcript import TranscriptOptions, record_transcript
from app.services.matches.histories import HistoryEntry, history
from app.services.matches.log import FEDERATION, changes, was_in
from app.services.matches.long_ago import asking_if_long_ago
from app.services.matches.merging import merge_events, merge_players
from app.services.matches.recording import Against, MatchBatch, OnEdit, SavedBatch, record, record_batch, recorded_with
from app.services.matches.searching import Cursor, MatchFilter, MatchPage, conditions_of, newest_first
from app.services.matches.transcripts import transcript_for
from app.services.matches.views import (
    MATCHES,
    Match,
    NamedMatch,
    RatedMatch,
    get,
    scoresheet_of,
    stored,
    stored_among,
    unknown,
    view,
)
from app.services.matches.wording import OUTCOMES, ResultLine, in_words
