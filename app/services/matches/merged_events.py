"""Merge two events without counting twice the matches that both hold."""

from collections import defaultdict
from dataclasses import replace

from sqlalchemy import select

from app.db import tables as t
from app.db.rows import MatchRow
from app.faults import Choice, phrase, question
from app.services import events
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Merge
from app.services.matches import doubles, recording, views
from app.services.matches.wording import in_words

m = t.matches.c


def _copies(tx: Reading, stays: int, goes: int) -> list[MatchRow]:
    """The duplicate's matches that the other event has too: on the same day, or on any day if that is true of all."""
    ours, theirs = (
        [
            replace(MatchRow.of(row), event_id=None)
            for row in tx.db.execute(select(t.matches).where(m.event_id == each, ~m.voided).order_by(m.id))
        ]
        for each in (stays, goes)
    )

    def paired(*, by_day: bool) -> list[MatchRow]:
        free, found = defaultdict(list), []
        for each in ours:
            free[each.winner_id, each.loser_id, by_day and each.played_on].append(each)
        for each in theirs:
            alike = free[each.winner_id, each.loser_id, by_day and each.played_on]
            if (place := next((n for n, x in enumerate(alike) if doubles.have_one_result(each, x)), None)) is not None:
                del alike[place]
                found.append(each)
        return found

    return on_any_day if len(on_any_day := paired(by_day=False)) == len(theirs) else paired(by_day=True)


def merge_events(tx: Writing, event_id: int, request: Merge, *, void_copies: bool = False) -> events.Event:
    stays, goes = events.to_merge(tx, tx.actor, event_id, request.duplicate_id)
    if copies := _copies(tx, stays.id, goes.id):
        asked = question(
            "same_matches",
            "{count:match|matches} of {name} may be in the other event too, such as match {match_id}: {match}.",
            count=len(copies),
            name=goes.name,
            match_id=copies[0].id,
            match=in_words(views.stored(tx, copies[0].id)),
        )
        voiding = Choice(phrase("They are the same: void the duplicate's"), "copies", "void", is_for_all=True)
        tx.ask(asked.offering(voiding, accept=phrase("They are different matches"), is_answered=void_copies))
    if void_copies:
        stored = [replace(each, event_id=goes.id) for each in copies]
        recording.change_all(tx, ((each, replace(each, voided=True)) for each in stored), request.reason)
    return events.merge(tx, event_id, request)
