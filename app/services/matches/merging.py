"""Merge two events, or two players, without counting twice the matches that both have."""

from collections import defaultdict
from dataclasses import replace

from sqlalchemy import ColumnElement, select

from app.db import tables as t
from app.db.rows import MatchRow
from app.faults import Choice, phrase, question
from app.services import events, ledger, players, tournaments
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Merge
from app.services.matches import correcting, doubles, views
from app.services.matches.wording import in_words

m = t.matches.c


def _standing(tx: Reading, which: ColumnElement[bool]) -> list[MatchRow]:
    return [MatchRow.of(row) for row in tx.db.execute(select(t.matches).where(which, ~m.voided).order_by(m.id))]


def _copies(ours: list[MatchRow], theirs: list[MatchRow], *, by_day: bool = True) -> list[int]:
    """Those of `theirs` that are among `ours` too. Both are given as the merge would leave them."""
    free, found = defaultdict(list), []
    for each in ours:
        free[each.winner_id, each.loser_id, by_day and each.played_on].append(each)
    for each in theirs:
        alike = free[each.winner_id, each.loser_id, by_day and each.played_on]
        if (place := next((n for n, x in enumerate(alike) if doubles.have_one_result(each, x)), None)) is not None:
            del alike[place]
            found.append(each.id)
    return found


def _settle(tx: Writing, copies: list[int], names: tuple[str, str], reason: str, *, void: bool) -> None:
    if not copies:
        return
    stored = views.stored_among(tx, copies)
    asked = question(
        "same_matches",
        "{count:match|matches} of the duplicate, {duplicate}, may be stored for {name} too, "
        "such as match {match_id}: {match}.",
        count=len(copies),
        name=names[0],
        duplicate=names[1],
        match_id=copies[0],
        match=in_words(stored[copies[0]]),
    )
    voiding = Choice(phrase("They are the same: void the duplicate's"), "copies", "void", is_for_all=True)
    tx.ask(asked.offering(voiding, accept=phrase("They are different matches"), is_answered=void))
    if void:
        correcting.change_all(tx, ((x, replace(x, voided=True)) for x in map(MatchRow.of, stored.values())), reason)


def merge_events(tx: Writing, event_id: int, request: Merge, *, void_copies: bool = False) -> events.Event:
    """A copy has the same day, or any day if all of the duplicate's matches are copies."""
    stays, goes = events.to_merge(tx, tx.actor, event_id, request.duplicate_id)
    ours = _standing(tx, m.event_id == stays.id)
    theirs = [replace(each, event_id=stays.id) for each in _standing(tx, m.event_id == goes.id)]
    if len(copies := _copies(ours, theirs, by_day=False)) < len(theirs):
        copies = _copies(ours, theirs)
    with ledger.accounting(tx, "merge"):
        _settle(tx, copies, (stays.name, goes.name), request.reason, void=void_copies)
    tournaments.line_up(tx, stays.id, goes.id)
    return events.merge(tx, event_id, request)


def merge_players(tx: Writing, player_id: int, request: Merge, *, void_copies: bool = False) -> players.Player:
    stays, goes = players.to_merge(tx, player_id, request.duplicate_id)
    theirs = [
        replace(each, winner_id=stays.id) if each.winner_id == goes.id else replace(each, loser_id=stays.id)
        for each in _standing(tx, players.plays_in([goes.id]))
    ]
    copies = _copies(_standing(tx, players.plays_in([stays.id])), theirs)
    with ledger.accounting(tx, "merge"):
        _settle(tx, copies, (stays.name, goes.name), request.reason, void=void_copies)
        return players.merge(tx, player_id, request)
