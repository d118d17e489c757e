"""A match's result as it stood at some time, which the audit log knows. The players have their present names."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import NamedTuple

from sqlalchemy import func, select

from app.db import bulk, tables
from app.faults import Phrase, phrase
from app.services import matches, players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading


class NamedPlayer(NamedTuple):
    """A player's present id, and the present name, with namesakes told apart."""

    id: int
    name: str


def name_players(tx: Reading, ids: Collection[int]) -> dict[int, NamedPlayer]:
    """Return whom each id in the audit log means today. A merged duplicate's id gives the player who stays.

    Undoing an import may have deleted the player, who is then known only by the id.
    """
    staying = tables.players.alias("staying")
    staying_id = func.coalesce(tables.players.c.merged_into, tables.players.c.id)
    query = select(tables.players.c.id, staying.c.id, staying.c.name).join(staying, staying.c.id == staying_id)
    labels = players.namesake_labels(tx)
    named = {player_id: NamedPlayer(player_id, f"(id {player_id})") for player_id in ids}
    for batch in bulk.batches(ids):
        for logged_id, present_id, name in tx.db.execute(query.where(tables.players.c.id.in_(batch))):
            named[logged_id] = NamedPlayer(present_id, labels.get(present_id, name))
    return named


@dataclass(frozen=True, slots=True)
class PastResult:
    """Who beat whom in a match, when, and to what length."""

    winner: NamedPlayer
    loser: NamedPlayer
    played_on: date
    length: int
    winner_score: int | None
    loser_score: int | None

    @classmethod
    def of(cls, state: audit.State, named: Mapping[int, NamedPlayer]) -> "PastResult":
        """Return the result in a match's logged state. `named` must have its two players."""
        return cls(
            named[state["winner"]],
            named[state["loser"]],
            date.fromisoformat(state["played_on"]),
            state["length"],
            state.get("winner_score"),
            state.get("loser_score"),
        )

    def in_words(self) -> Phrase:
        """Return the result without its score, as a part of a sentence."""
        return phrase(
            "{winner} beat {loser}, to {length}, on {day}",
            winner=self.winner.name,
            loser=self.loser.name,
            length=self.length,
            day=self.played_on,
        )


class MatchHistories:
    """What has been done to some matches since they were entered. It reads the database only as it is made."""

    def __init__(self, tx: Reading, match_ids: Collection[int]) -> None:
        self._present = {each.id: matches.as_reported(each) for each in matches.stored_among(tx, match_ids).values()}
        self._changes: dict[int | None, list[audit.Change]] = defaultdict(list)
        states = list(self._present.values())
        for change in _changes_to(tx, match_ids):
            self._changes[change.subject_id].append(change)
            states.append(change.before or {})
        self._named = name_players(tx, {state[side] for state in states for side in ("winner", "loser")})

    def change_at(self, match_id: int, moment: datetime) -> audit.Change | None:
        """Return the correction, void or restoring that was logged for a match at this very moment, if any."""
        return next((change for change in self._changes[match_id] if change.at == moment), None)

    def result_before(self, change: audit.Change) -> PastResult:
        """Return the result that one of these matches had before a change."""
        return PastResult.of(change.before or {}, self._named)

    def result_after(self, match_id: int, moment: datetime) -> PastResult:
        """Return the result that a match had once all was done that was done at this moment."""
        for change in self._changes[match_id]:
            if change.at > moment:
                return self.result_before(change)
        return PastResult.of(self._present[match_id], self._named)


def _changes_to(tx: Reading, match_ids: Collection[int]) -> Iterable[audit.Change]:
    """Yield the logged corrections, voids and restorings of these matches. Each match has its oldest first."""
    is_change = tables.audit.c.action.in_([Action.CORRECT, Action.VOID, Action.RESTORE])
    for batch in bulk.batches(match_ids):
        is_of_one = (tables.audit.c.subject == "match") & tables.audit.c.subject_id.in_(batch)
        yield from reversed(audit.changes(tx, is_of_one, is_change))
