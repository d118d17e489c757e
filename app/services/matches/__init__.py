"""Matches: checking, recording, correcting, voiding and showing them, and their transcripts.

Begin with `plans` and `applying`. Every way of changing a match works out a *plan*, and `apply_plan` compares, asks,
writes, logs and replays. `recording`, `correcting`, `transcripts` and `merging` are such ways, and `imports` and
`inbox` have others. The questions are in `lookalikes`, `doubts`, `outsiders` and `latecomers`, and `same_match` has
the rule for what may be one match twice. `views` and `searching` show matches, `access` says who may change and see
what, `drawn` makes a match the result of its pairing, `reports` ties a player's report to its match, `notices` tells
players of a change, and `tonight` says who is likely to play next.

The rules of the game are left to `app.rules`, and ratings to `ledger`.

Terms: a *scoresheet* gives a match's games, and a *transcript* every move. A *voided* match stays in the archive and
counts for nothing. An *account* is what one *source* tells of a match. A *sender* is a club's sheet or program, which
sends *versions* of its matches again and again.
"""

from app.services.matches.access import (
    FEDERATION,
    audit_entries,
    is_own,
    load_own_match,
    may_change,
    may_restore,
    was_in,
)
from app.services.matches.applying import SavedMatch, apply_plan, keep_receipt, receipt, saved_matches
from app.services.matches.checking import (
    MatchChanges,
    MatchCorrection,
    MatchReport,
    as_reported,
    blank_match,
    check_report,
    check_result,
    repeated_external_id,
    require_score_again,
    sheet_games,
    state_of,
)
from app.services.matches.correcting import correct, restore, void, with_details_kept
from app.services.matches.doubts import ask_about_scores
from app.services.matches.drawn import is_meant_for_pairing
from app.services.matches.edits import Edit, EditAnswer, compare, edited_row, edited_twice, filled_in
from app.services.matches.lookalikes import MOST_SHOWN, REMATCH, already_stored, stored_lookalikes
from app.services.matches.merging import (
    VOID_COPIES,
    Copy,
    MergeAnswers,
    MergePreview,
    copies_in_events,
    copies_of_players,
    merge_events,
    merge_players,
    preview_merge,
)
from app.services.matches.plans import Change, Plan
from app.services.matches.recording import (
    BatchOptions,
    MatchBatch,
    PostOptions,
    RowAnswers,
    SavedBatch,
    SenderAnswers,
    record,
    record_batch,
)
from app.services.matches.reports import (
    TOLD_APART,
    as_match_report,
    as_match_row,
    is_overruled,
    mark_as_confirmed,
    submission_in_words,
    submissions_disagree,
    told_apart_from,
    winner_and_loser,
)
from app.services.matches.same_match import (
    A_DAY,
    Outline,
    Pile,
    Source,
    entered_twice,
    fits,
    meaning_of_round,
    pair_up,
    told_again,
    told_by_another,
)
from app.services.matches.searching import (
    Cursor,
    HistoryEntry,
    MatchFilter,
    MatchPage,
    conditions_of,
    history,
    newest_first,
)
from app.services.matches.sent_versions import (
    Past,
    SentVersion,
    Spellings,
    Wording,
    by_external_id,
    digest_of,
    has_external_id,
    last_versions,
    last_wordings,
    past_of,
)
from app.services.matches.tonight import likely_players
from app.services.matches.transcripts import (
    Seats,
    TranscriptOptions,
    attach_transcript,
    record_transcript,
    remove_transcript,
    transcript_for,
)
from app.services.matches.views import (
    MATCHES,
    OUTCOMES,
    Match,
    NamedMatch,
    RatedMatch,
    ResultLine,
    get,
    in_words,
    scoresheet_of,
    stored,
    stored_among,
    unknown_match,
    view,
)
