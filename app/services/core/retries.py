"""Let a request count once: keep its answer under the key that its user sent, and give that to a retry."""

import json
from collections.abc import Sequence
from datetime import timedelta
from typing import Literal, NamedTuple

from pydantic import BaseModel
from sqlalchemy import select

from app.db import tables as t
from app.faults import Fault, InvalidError, fault
from app.formats.findings import from_stored, to_stored
from app.services.core.actors import Actor
from app.services.core.archive import Reading, Writing
from app.services.core.secrets import digest

RequestKind = Literal["match", "batch", "submission", "import", "form"]
_FORMS_LAST = timedelta(days=2)
"""A program's key never expires."""
r = t.retries.c


class FirstAnswer(NamedTuple):
    facts: t.Json
    warnings: list[Fault]


def _fingerprint(request: BaseModel) -> str:
    """Leaves out defaults, so that a field added in a later release does not change it."""
    return digest(json.dumps(request.model_dump(mode="json", by_alias=True, exclude_defaults=True), sort_keys=True))


def first_answer(
    tx: Reading, actor: Actor, kind: RequestKind, key: str, request: BaseModel | None = None
) -> FirstAnswer | None:
    """None for a new key. Raises if the key was used for another `request`."""
    query = select(r.fingerprint, r.answer).where(r.kind == kind, r.digest == digest(f"{actor.id}:{key}"))
    if not (row := tx.db.execute(query).first()):
        return None
    if request and row.fingerprint != _fingerprint(request):
        reused = fault("idempotency_key_reused", "This Idempotency-Key was used with other content. Use a new key.")
        raise InvalidError(reused)
    return FirstAnswer(row.answer, [from_stored(each) for each in row.answer["warnings"]])


def keep(
    tx: Writing,
    kind: RequestKind,
    key: str,
    facts: t.Json,
    warnings: Sequence[Fault] = (),
    request: BaseModel | None = None,
) -> None:
    if kind == "form":
        tx.db.execute(t.retries.delete().where(r.expires_at <= tx.now))
    row = {
        "kind": kind,
        "digest": digest(f"{tx.actor.id}:{key}"),
        "fingerprint": request and _fingerprint(request),
        "answer": facts | {"warnings": [to_stored(each) for each in warnings]},
        "expires_at": tx.now + _FORMS_LAST if kind == "form" else None,
    }
    tx.db.execute(t.retries.insert(), row)
