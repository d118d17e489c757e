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
from app.services.inbox import submission_views
from app.services.matches import MatchReport, SavedBatch, SavedMatch

_Values = Mapping[str, Any]


class _SentBatch(BaseModel):
    matches: list[MatchReport]


class _SentImport(ImportOptions):
    file: str


def find_earlier_result(tx: Reading, request: KeyedRequest, values: _Values) -> object | None:
    """What an earlier release made for this key, or None. Raises if the key came with other content then."""
    if request.route not in _ROUTES:
        return None
    kind, read = _ROUTES[request.route]
    first = retries.first_answer(tx, request.actor, kind, request.key)
    return read(tx, request.actor, first, values) if first else None


def _saved(tx: Reading, match_id: int, warnings: list[Fault], rerated: int) -> SavedMatch:
    return SavedMatch(**vars(matches.get(tx, match_id)), warnings=warnings, rerated=rerated)


def _match(tx: Reading, _: Actor, first: FirstAnswer, values: _Values) -> SavedMatch:
    first.require_same(values["report"])
    return _saved(tx, first.facts["match_id"], first.warnings, first.facts["rerated"])


def _transcript(tx: Reading, actor: Actor, first: FirstAnswer, values: _Values) -> SavedMatch:
    saved = _saved(tx, first.facts["match_id"], first.warnings, first.facts["rerated"])
    if not saved.has_transcript or matches.transcript_for(tx, actor, saved.id) != values["file"].file.read():
        raise InvalidError(retries.REUSED)
    return saved


def _batch(tx: Reading, _: Actor, first: FirstAnswer, values: _Values) -> SavedBatch:
    first.require_same(_SentBatch(matches=[parse(MatchReport, each) for each in values["batch"].matches]))
    rerated, items = first.facts["rerated"], []
    for row, match_id in enumerate(first.facts["ids"], start=1):
        warnings = [each.at(row=None) for each in first.warnings if each.row == row]
        items.append(_saved(tx, match_id, warnings, rerated))
    return SavedBatch(items, rerated)


def _submission(tx: Reading, actor: Actor, first: FirstAnswer, values: _Values) -> submission_views.Submission:
    first.require_same(values["report"])
    return submission_views.get(tx, actor, first.facts["id"])


def _import(tx: Reading, actor: Actor, first: FirstAnswer, values: _Values) -> receipts.Receipt:
    first.require_same(_SentImport.model_construct(**dict(values["options"]), file=upload_digest(values["file"])))
    return receipts.get(tx, actor, first.facts["id"])


_ROUTES: dict[str, tuple[RequestKind, Callable[[Reading, Actor, FirstAnswer, _Values], object]]] = {
    "/api/v1/matches": ("match", _match),
    "/api/v1/transcripts": ("match", _transcript),
    "/api/v1/matches/batch": ("batch", _batch),
    "/api/v1/submissions": ("submission", _submission),
    "/api/v1/imports": ("import", _import),
}
