"""Prove that the stored ratings equal a full replay of the facts, and the stored places what the facts give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import isclose
from typing import Any

from sqlalchemy import func, select

from app.db import tables
from app.faults import Fault, fault
from app.services import ledger, tournaments
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Permission
from app.services.core.archive import Reading, Writing
from app.services.ledger import BEGINNING, COUNTS
from app.services.players import IS_LIVE

_LISTED = 20


@dataclass(frozen=True, slots=True)
class Verification:
    matches: int
    players: int
    difference_count: int
    differences: list[Fault]
    """The first few."""


def verify(tx: Reading) -> Verification:
    """Needs no lock, so it can run beside a live service."""
    count, listed = 0, []
    for count, difference in enumerate(_differences(tx), start=1):
        if count <= _LISTED:
            listed.append(difference)
    matches = tx.db.scalar(select(func.count()).select_from(tables.matches).where(COUNTS))
    players = tx.db.scalar(select(func.count()).where(IS_LIVE))
    return Verification(matches or 0, players or 0, count, listed)


def repair(tx: Writing) -> None:
    tx.actor.authorise(Permission.MAINTAIN)
    tx.outdate_places(tx.db.scalars(select(tables.placed_events.c.event_id)))
    tournaments.store_places(tx)
    with ledger.updating_statements(tx, "correction"):
        audit.note(tx, Action.REPAIR, "archive", None, after={"matches": ledger.rebuild(tx)})


def _differences(tx: Reading) -> Iterator[Fault]:
    running = ledger.RunningStandings(tx, ledger.checkpoints_after(tx, BEGINNING))
    running.add(ledger.raw_states_before(tx, BEGINNING, None))
    for results, days in ledger.tail(tx, BEGINNING):
        query = select(tables.match_ratings).where(tables.match_ratings.c.match_id.in_([each[0] for each in results]))
        stored = {row[0]: row for row in tx.db.execute(query)}
        for figures in running.rate(results, days):
            if not _agree(stored.get(figures[0], ()), figures):
                yield fault("wrong_rating", "Match {id}: the stored figures differ from a replay.", id=figures[0])
    for match_id in tx.db.scalars(select(tables.matches.c.id).join(tables.match_ratings).where(~COUNTS)).all():
        yield fault("wrong_rating", "Match {id} is not rated, but has stored figures.", id=match_id)
    stored = {row[0]: row for row in tx.db.execute(select(tables.standings))}
    for standing in running.finish():
        if standing.last_played is None and standing.player_id in stored:  # Their start rating may yet change.
            standing = standing._replace(rating=stored[standing.player_id].rating)
        if not _agree(stored.get(standing[0], ()), standing):
            yield fault("wrong_rating", "Player {id}: the stored standing differs from a replay.", id=standing[0])
    for player_id in ledger.unbalanced_statements(tx):
        yield fault("wrong_statement", "Player {id}: the statement does not add up to the rating.", id=player_id)
    for event in tournaments.misplaced_events(tx):
        yield fault("wrong_place", "Event {id}: the stored places differ from its matches.", id=event.id)


def _agree(stored: Sequence[Any], replayed: Sequence[Any]) -> bool:
    return len(stored) == len(replayed) and (
        tuple(stored) == replayed
        or all(
            isclose(ours, theirs, rel_tol=0, abs_tol=1e-9) if isinstance(ours, float) else ours == theirs
            for ours, theirs in zip(stored, replayed, strict=True)
        )
    )
