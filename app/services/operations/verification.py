"""Prove that the stored ratings equal a full replay of the facts, and the stored places what the facts give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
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

_MOST_LISTED = 20


@dataclass(frozen=True, slots=True)
class Verification:
    """How many rated matches and players were checked, and where the stored figures differ from a replay."""

    matches: int
    players: int
    difference_count: int
    differences: list[Fault]
    """The first few."""


def verify(tx: Reading) -> Verification:
    """Derive all ratings, standings and places anew, check the statements, and return where the stored ones differ.

    It changes nothing and needs no lock, so it can run beside a live service.
    """
    differences = chain(_rating_differences(tx), _statement_differences(tx), _place_differences(tx))
    listed = list(islice(differences, _MOST_LISTED))
    count = len(listed) + sum(1 for _ in differences)
    matches = tx.db.scalar(select(func.count()).select_from(tables.matches).where(COUNTS))
    players = tx.db.scalar(select(func.count()).where(IS_LIVE))
    return Verification(matches or 0, players or 0, count, listed)


def repair(tx: Writing) -> None:
    """Derive all places and ratings anew and store them, mend the statements, and log it. Only an admin may."""
    tx.actor.authorise(Permission.MAINTAIN)
    tx.outdate_places(tx.db.scalars(select(tables.placed_events.c.event_id)))
    tournaments.store_places(tx)
    with ledger.updating_statements(tx, "correction"):
        rated = ledger.rebuild(tx)
        audit.note(tx, Action.REPAIR, "archive", None, after={"matches": rated})


def _rating_differences(tx: Reading) -> Iterator[Fault]:
    """Replay every match in memory, and yield a fault for each match and each player whose stored figures differ."""
    running = ledger.RunningStandings(tx, ledger.checkpoints_after(tx, BEGINNING))
    running.add(ledger.raw_states_before(tx, BEGINNING, None))
    for results, days in ledger.tail(tx, BEGINNING):
        match_ids = [match_id for match_id, _, _, _ in results]
        query = select(tables.match_ratings).where(tables.match_ratings.c.match_id.in_(match_ids))
        stored_figures = {row.match_id: row for row in tx.db.execute(query)}
        for match_id, figures in zip(match_ids, running.rate(results, days), strict=True):
            if not _rows_agree(stored_figures.get(match_id, ()), figures):
                yield fault("wrong_rating", "Match {id}: the stored figures differ from a replay.", id=match_id)

    for match_id in tx.db.scalars(select(tables.matches.c.id).join(tables.match_ratings).where(~COUNTS)).all():
        yield fault("wrong_rating", "Match {id} is not rated, but has stored figures.", id=match_id)

    stored_standings = {row.player_id: row for row in tx.db.execute(select(tables.standings))}
    for standing in running.finish():
        player_id = standing.player_id
        if standing.last_played is None and player_id in stored_standings:  # Their start rating may yet change.
            standing = standing._replace(rating=stored_standings[player_id].rating)
        if not _rows_agree(stored_standings.get(player_id, ()), standing):
            yield fault("wrong_rating", "Player {id}: the stored standing differs from a replay.", id=player_id)


def _statement_differences(tx: Reading) -> Iterator[Fault]:
    """Yield a fault for each player whose statement does not add up to their rating."""
    for player_id in ledger.unbalanced_statements(tx):
        yield fault("wrong_statement", "Player {id}: the statement does not add up to the rating.", id=player_id)


def _place_differences(tx: Reading) -> Iterator[Fault]:
    """Yield a fault for each event whose stored places differ from what its matches give."""
    for event in tournaments.misplaced_events(tx):
        yield fault("wrong_place", "Event {id}: the stored places differ from its matches.", id=event.id)


def _rows_agree(stored: Sequence[Any], replayed: Sequence[Any]) -> bool:
    """Return whether a stored row has the same values as the replayed one. Floats may differ by 1e-9."""
    if len(stored) != len(replayed):
        return False
    if tuple(stored) == replayed:  # The usual case, and the quick one.
        return True
    return all(map(_values_agree, stored, replayed))


def _values_agree(stored: Any, replayed: Any) -> bool:
    """Return whether two values are equal, or for floats, within 1e-9 of each other."""
    if isinstance(stored, float):
        return isclose(stored, replayed, rel_tol=0, abs_tol=1e-9)
    return bool(stored == replayed)
