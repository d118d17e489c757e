"""Routes for recording, reading, correcting and voiding matches."""

from typing import Annotated, Literal

from fastapi import Query

from app.api.parameters import Limit, PageWindow, QueryReason
from app.api.route import api_router
from app.http.routes import PathId
from app.services import matches
from app.services.core.actors import Actor, Permission
from app.services.core.archive import Reading, Writing
from app.services.core.audit import Change
from app.services.core.fields import Id, Why
from app.services.core.listing import Page, page_of
from app.services.imports.reading import LIST_BYTES
from app.services.inbox import disputes
from app.services.matches import Match, MatchCorrection, MatchReport, SavedMatch

router = api_router("Matches")
DisputesToSettle = Annotated[
    list[Id],
    Query(
        default_factory=list, description="The id of an open dispute that this settles, with the reason as its answer."
    ),
]

TranscriptRemoval = Annotated[
    Literal["remove"] | None, Query(description="For a transcript that the correction contradicts.")
]


class _MatchQuery(matches.MatchPage):
    """The filter for matches, and the page."""

    limit: Limit = 100


@router.post("/matches", Permission.RECORD_MATCHES, creates="/matches", asks=True)
def record_match(
    tx: Writing, report: MatchReport, options: Annotated[matches.PostOptions, Query()], has_new_key: bool
) -> SavedMatch:
    """Record a match, today's or an earlier one. Every later match is rated again."""
    return matches.record(tx, report, options, has_new_key=has_new_key)


@router.post("/matches/batch", Permission.RECORD_MATCHES, status_code=201, up_to=LIST_BYTES, asks=True)
def record_batch(
    tx: Writing,
    batch: matches.MatchBatch,
    options: Annotated[matches.BatchOptions, Query()],
    has_new_key: bool,
) -> matches.SavedBatch:
    """Record up to 1000 matches, or none of them. A fault or a question has its `row`, counted from 1."""
    return matches.record_batch(tx, batch, options, has_new_key=has_new_key)


@router.get("/matches")
def list_matches(tx: Reading, query: Annotated[_MatchQuery, Query()]) -> Page[Match]:
    """List the matches that fit the filter, newest first. Voided and unrated matches are among them."""
    return matches.newest_first(tx, query, query.limit)


@router.get("/matches/{match_id}")
def read_match(tx: Reading, match_id: PathId) -> Match:
    """Return one match, with what it did to each player's rating."""
    return matches.get(tx, match_id)


@router.patch("/matches/{match_id}", Permission.RECORD_MATCHES, asks=True)
def correct_match(
    tx: Writing,
    match_id: PathId,
    correction: MatchCorrection,
    settle: DisputesToSettle,
    transcript: TranscriptRemoval = None,
) -> SavedMatch:
    """Correct a match, and rate the later matches again. It also settles the disputes that `settle` names.

    A change of winner must send the scores and the games again, or clear them.
    """
    with disputes.settling(tx, match_id, settle, correction.reason):
        return matches.correct(tx, match_id, correction, remove_file=bool(transcript))


@router.delete("/matches/{match_id}", Permission.RECORD_MATCHES)
def void_match(tx: Writing, match_id: PathId, reason: QueryReason, settle: DisputesToSettle) -> SavedMatch:
    """Void a match, so that it counts for nothing. Nothing is erased. It also settles the disputes in `settle`."""
    with disputes.settling(tx, match_id, settle, reason):
        return matches.void(tx, match_id, reason)


@router.post("/matches/{match_id}/restore", Permission.RECORD_MATCHES, asks=True)
def restore_match(tx: Writing, match_id: PathId, why: Why) -> SavedMatch:
    """Let a voided match count again, if it still passes the rules. Only an admin may restore what an admin voided."""
    return matches.restore(tx, match_id, why.reason)


@router.get("/matches/{match_id}/changes")
def list_match_changes(tx: Reading, actor: Actor | None, match_id: PathId, window: PageWindow) -> Page[Change]:
    """List a match's changes, newest first: what changed, when, and for which club.

    `by` is the club, and `reason` is null. With a token, the match's officers get both, and its players the reason.
    """
    return page_of(matches.audit_entries(tx, actor, match_id), window)
