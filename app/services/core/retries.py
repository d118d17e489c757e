"""Let a request count once: keep its answer under the key that its user sent, and give that to a retry.

A program's answer is kept whole and for ever (`keep_answer`, `answer_to`). Of a page's form, only the facts that
its next page needs are kept (`keep_facts`, `first_answer`).
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel
from pydantic_core import from_json, to_json
from sqlalchemy import bindparam, select

from app.db import tables
from app.faults import ConflictError, Fault, InvalidError, fault
from app.formats.findings import from_stored, to_stored
from app.services.core.actors import Actor
from app.services.core.archive import Reading, Writing
from app.services.core.secrets import digest, seal, unseal

RequestKind = Literal["match", "batch", "submission", "import", "form", "outbox"]
WHOLE_ANSWER = "answer"
"""The kind of the rows that `keep_answer` writes."""
REUSED = fault("idempotency_key_reused", "This Idempotency-Key was used with other content. Use a new key.")
_SEALED = fault(
    "secret_withheld",
    "This request has been carried out. Its answer holds a secret, and is given only to the token that sent it.",
)
_SECRET_FIELDS = ("token", "url")
"""Where an answer has a new token or a password link."""
_FORM_LIFETIME = timedelta(days=2)

_KEPT_ANSWER = select(tables.retries.c.fingerprint, tables.retries.c.answer).where(
    tables.retries.c.kind == bindparam("kind"), tables.retries.c.digest == bindparam("digest")
)


@dataclass(frozen=True, slots=True)
class KeyedRequest:
    """A program's request that came with a key. A key holds for one user on one route."""

    actor: Actor
    token: str = field(repr=False)
    route: str
    key: str
    content: object
    """What a retry must repeat."""

    @property
    def row_key(self) -> dict[str, str]:
        """Return the values of the columns that find this request's row in the table `retries`."""
        return {"kind": WHOLE_ANSWER, "digest": digest(f"{self.actor.id}:{self.route}:{self.key}")}

    @property
    def fingerprint(self) -> str:
        """Return a digest of the request's content, by which a retry is told from another request.

        It takes in the key, so that a name in the content cannot be found by trying names.
        """
        return digest(json.dumps([self.key, self.content], sort_keys=True, default=str))


class Answer(NamedTuple):
    """The response that a program's request got."""

    status: int
    headers: dict[str, str]
    body: bytes
    """In JSON."""


def keep_answer(tx: Writing, request: KeyedRequest, answer: Answer) -> None:
    """Store the answer under the request's key, with any secret in it encrypted by the caller's token."""
    body = from_json(answer.body)
    secret_fields = [name for name in _SECRET_FIELDS if isinstance(body, dict) and body.get(name)]
    for name in secret_fields:
        body[name] = seal(body[name], request.token)
    kept = {"status": answer.status, "headers": answer.headers, "body": body, "sealed": secret_fields}
    tx.db.execute(tables.retries.insert(), request.row_key | {"fingerprint": request.fingerprint, "answer": kept})


def answer_to(tx: Reading, request: KeyedRequest) -> Answer | None:
    """Return the answer that the request's key got the first time, or None for a new key.

    Refuse a key that came with other content, and an answer with a secret if it is asked for with another token.
    """
    row = tx.db.execute(_KEPT_ANSWER, request.row_key).first()
    if row is None:
        return None
    if row.fingerprint != request.fingerprint:
        raise InvalidError(REUSED)
    body = row.answer["body"]
    for name in row.answer["sealed"]:
        body[name] = unseal(body[name], request.token)
        if body[name] is None:
            raise ConflictError(_SEALED)
    return Answer(row.answer["status"], row.answer["headers"], to_json(body))


def rewrite_answers(tx: Writing, rewritten: Callable[[Any], Any]) -> None:
    """Replace the body of each stored answer with `rewritten(body)`.

    An answer that changes loses its ETag, and keeps its secret.
    """
    is_whole_answer = tables.retries.c.kind == WHOLE_ANSWER
    answers = select(tables.retries.c.digest, tables.retries.c.answer).where(is_whole_answer)
    changed = {}
    for key, answer in tx.db.execute(answers.execution_options(yield_per=20)):
        body = rewritten(answer["body"])
        for name in answer["sealed"]:
            body[name] = answer["body"][name]
        if body != answer["body"]:
            headers = {name: value for name, value in answer["headers"].items() if name != "ETag"}
            changed[key] = answer | {"body": body, "headers": headers}
    for key, answer in changed.items():
        update = tables.retries.update().where(is_whole_answer, tables.retries.c.digest == key)
        tx.db.execute(update, {"answer": answer})


class FirstAnswer(NamedTuple):
    """The facts and warnings that `keep_facts` stored about a request."""

    facts: tables.Json
    warnings: list[Fault]
    fingerprint: str | None

    def require_same(self, request: BaseModel) -> None:
        """Raise `InvalidError` unless this was the answer to a request with the same content."""
        if self.fingerprint != _fingerprint(request):
            raise InvalidError(REUSED)


def _fingerprint(request: BaseModel) -> str:
    """Return a digest of the request's fields. It omits defaults, so a later release's new field does not change it."""
    return digest(json.dumps(request.model_dump(mode="json", by_alias=True, exclude_defaults=True), sort_keys=True))


def first_answer(
    tx: Reading, actor: Actor, kind: RequestKind, key: str, request: BaseModel | None = None
) -> FirstAnswer | None:
    """Return what `keep_facts` stored under this actor's key, or None for a new key.

    If `request` is given, refuse a key that was used for another request.
    """
    row = tx.db.execute(_KEPT_ANSWER, {"kind": kind, "digest": digest(f"{actor.id}:{key}")}).first()
    if row is None:
        return None
    warnings = [from_stored(stored) for stored in row.answer["warnings"]]
    first = FirstAnswer(row.answer, warnings, row.fingerprint)
    if request:
        first.require_same(request)
    return first


def keep_facts(
    tx: Writing,
    kind: RequestKind,
    key: str,
    facts: tables.Json,
    warnings: Sequence[Fault] = (),
    request: BaseModel | None = None,
) -> None:
    """Store the facts and warnings of an answer under the actor's key, for `first_answer` to give to a retry.

    Those of a form expire after two days, and storing one deletes those that have expired.
    """
    expires_at = None
    if kind == "form":
        expires_at = tx.now + _FORM_LIFETIME
        tx.db.execute(tables.retries.delete().where(tables.retries.c.expires_at <= tx.now))
    row = {
        "kind": kind,
        "digest": digest(f"{tx.actor.id}:{key}"),
        "fingerprint": _fingerprint(request) if request else None,
        "answer": facts | {"warnings": [to_stored(warning) for warning in warnings]},
        "expires_at": expires_at,
    }
    tx.db.execute(tables.retries.insert(), row)
