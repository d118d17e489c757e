"""Keys that releases up to 2.0.0 stored. They kept the ids of what was made, so a retry gets that as it is now."""

from collections.abc import Callable, Mapping
from typing import Any

from pydantic import BaseModel

from app.api.writing import upload_digest
from app.faults import Fault, InvalidError
from app.services import matches
from app.services.core import retries
from app.services.core.actors import Actor
from app.services.core.archive import Reading
from app.services.core.fields import parse
from app.services.core.retries import FirstAnswer, KeyedRequest, RequestKind
from app.services.imports import receipts
from app.services.imports.reading import ImportOptions
from app.services.inbox import submissions
from app.services.matches import MatchReport, SavedBatch, SavedMatch

_Values = Mapping[str, Any]
"""What FastAPI has read for the route's function, by the parameters' names."""


class _SentBatch(BaseModel):
    """A batch, in the shape that its stored fingerprint was taken of."""

    matches: list[MatchReport]


class _SentImport(ImportOptions):
    """An import's options and its file's digest, in the shape that the stored fingerprint was taken of."""

    file: str


def find_earlier_result(tx: Reading, request: KeyedRequest, values: _Values) -> object | None:
    """Return what an earlier release made for this key, or None. Refuse a key that came with other content then."""
    if request.route not in _ROUTES:
        return None
    kind, read_result = _ROUTES[request.route]
    first = retries.first_answer(tx, request.actor, kind, request.key)
    if not first:
        return None
    return read_result(tx, request.actor, first, values)


def _saved_match(tx: Reading, match_id: int, warnings: list[Fault], rerated: int) -> SavedMatch:
    """Return the match as it is now, with the warnings and the count of rerated matches from its first answer."""
    return SavedMatch(**vars(matches.get(tx, match_id)), warnings=warnings, rerated=rerated)


def _earlier_match(tx: Reading, _actor: Actor, first: FirstAnswer, values: _Values) -> SavedMatch:
    """Return the match that the key's first request recorded. Refuse a retry with another match."""
    first.require_same(values["report"])
    return _saved_match(tx, first.facts["match_id"], first.warnings, first.facts["rerated"])


def _earlier_transcript(tx: Reading, actor: Actor, first: FirstAnswer, values: _Values) -> SavedMatch:
    """Return the match that the key's first request recorded. Refuse a retry whose file is not that match's."""
    saved = _saved_match(tx, first.facts["match_id"], first.warnings, first.facts["rerated"])
    if not saved.has_transcript or matches.transcript_for(tx, actor, saved.id) != values["file"].file.read():
        raise InvalidError(retries.REUSED)
    return saved


def _earlier_batch(tx: Reading, _actor: Actor, first: FirstAnswer, values: _Values) -> SavedBatch:
    """Return the matches that the key's first batch recorded, each with its warnings. Refuse another batch."""
    first.require_same(_SentBatch(matches=[parse(MatchReport, each) for each in values["batch"].matches]))
    rerated = first.facts["rerated"]
    items = []
    for row, match_id in enumerate(first.facts["ids"], start=1):
        warnings = [each.at(row=None) for each in first.warnings if each.row == row]
        items.append(_saved_match(tx, match_id, warnings, rerated))
    return SavedBatch(items, rerated)


def _earlier_submission(tx: Reading, actor: Actor, first: FirstAnswer, values: _Values) -> submissions.Submission:
    """Return the submission that the key's first request made. Refuse a retry with another match."""
    first.require_same(values["report"])
    return submissions.get(tx, actor, first.facts["id"])


def _earlier_import(tx: Reading, actor: Actor, first: FirstAnswer, values: _Values) -> receipts.Receipt:
    """Return the receipt of the key's first import. Refuse a retry with another file or other options."""
    first.require_same(_SentImport.model_construct(**dict(values["options"]), file=upload_digest(values["file"])))
    return receipts.get(tx, actor, first.facts["id"])


_ROUTES: dict[str, tuple[RequestKind, Callable[[Reading, Actor, FirstAnswer, _Values], object]]] = {
    "/api/v1/matches": ("match", _earlier_match),
    "/api/v1/transcripts": ("match", _earlier_transcript),
    "/api/v1/matches/batch": ("batch", _earlier_batch),
    "/api/v1/submissions": ("submission", _earlier_submission),
    "/api/v1/imports": ("import", _earlier_import),
}
"""For each route that took a key then: the kind that it was stored under, and how its result is read."""
