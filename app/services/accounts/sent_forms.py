"""What a form was answered, so that sending it again changes nothing and leads to the same page."""

from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import select

from app.db import tables as t
from app.faults import Fault
from app.formats.findings import from_stored, to_stored
from app.services.core.actors import Actor
from app.services.core.archive import Reading, Writing
from app.services.core.secrets import digest

LIFETIME = timedelta(days=2)
s = t.sent_forms.c


class Answer(NamedTuple):
    location: str
    warnings: list[Fault]


def answer_to(tx: Reading, sender: Actor, fingerprint: str) -> Answer | None:
    kept = tx.db.scalar(select(s.answer).where(s.digest == digest(f"{sender.id}:{fingerprint}")))
    return Answer(kept["location"], [from_stored(each) for each in kept["warnings"]]) if kept else None


def keep(tx: Writing, fingerprint: str, answer: Answer) -> None:
    tx.db.execute(t.sent_forms.delete().where(s.expires_at <= tx.now))
    kept = {"location": answer.location, "warnings": [to_stored(each) for each in answer.warnings]}
    row = {"digest": digest(f"{tx.actor.id}:{fingerprint}"), "user_id": tx.actor.id, "expires_at": tx.now + LIFETIME}
    tx.db.execute(t.sent_forms.insert(), row | {"answer": kept})
