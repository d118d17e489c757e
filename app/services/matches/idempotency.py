"""Let a retry count once. Keys belong to the user who sent them, and never expire."""

import json
from typing import NamedTuple

from pydantic import BaseModel
from sqlalchemy import bindparam, select

from app.db import tables as t
from app.faults import Fault, InvalidError, fault
from app.formats.findings import from_stored, to_stored
from app.services.core.actors import Actor
from app.services.core.archive import Reading, Writing
from app.services.core.secrets import digest

_FIND = select(t.idempotency_keys).where(t.idempotency_keys.c.digest == bindparam("digest"))
_KEEP = t.idempotency_keys.insert()


class Answer(NamedTuple):
    match_id: int
    warnings: list[Fault]
    rerated: int


def fingerprint(request: BaseModel) -> str:
    """Leaves out defaults, so that a field added in a later release does not change it."""
    return digest(json.dumps(request.model_dump(mode="json", by_alias=True, exclude_defaults=True), sort_keys=True))


def earlier_answer(tx: Reading, actor: Actor, key: str, request: BaseModel | None = None) -> Answer | None:
    if not (row := tx.db.execute(_FIND, {"digest": digest(f"{actor.id}:{key}")}).first()):
        return None
    if request and row.fingerprint != fingerprint(request):
        raise InvalidError(
            fault(
                "idempotency_key_reused",
                "This Idempotency-Key was used for match {id}, with other content. Use a new key for a new match.",
                id=row.match_id,
            )
        )
    return Answer(row.match_id, [from_stored(each) for each in row.answer["warnings"]], row.answer["rerated"])


def keep(tx: Writing, key: str, request: BaseModel, answer: Answer) -> None:
    tx.db.execute(
        _KEEP,
        {
            "digest": digest(f"{tx.actor.id}:{key}"),
            "fingerprint": fingerprint(request),
            "match_id": answer.match_id,
            "answer": {"warnings": [to_stored(each) for each in answer.warnings], "rerated": answer.rerated},
        },
    )
