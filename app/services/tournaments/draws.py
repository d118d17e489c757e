"""Read the draws of any number of events, in a few queries."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import select

from app.db import bulk, tables
from app.faults import InvalidError, excerpt, fault
from app.names import norwegian_order
from app.services import events
from app.services.core.archive import Reading
from app.services.events import Event
from app.services.ledger import ORDER
from app.services.tournaments.declarations import read_declarations
from app.tournament.bouts import Bout
from app.tournament.classes import EventClass, read_classes
from app.tournament.forms.choosing import LIVES
from app.tournament.labels import key_of
from app.tournament.rounds import round_number
from app.tournament.said import Said
from app.tournament.stages import Stage

_winner, _loser = tables.players.alias("winner"), tables.players.alias("loser")
BOUTS = (
    select(
        *(
            tables.matches.c.id,
            tables.matches.c.winner_id,
            tables.matches.c.loser_id,
            _winner.c.name,
            _loser.c.name,
            tables.matches.c.round,
            tables.matches.c.stage,
            tables.matches.c.event_class,
        ),
        *(
            tables.matches.c.winner_score,
            tables.matches.c.loser_score,
            tables.matches.c.outcome,
            tables.matches.c.played_on,
            tables.matches.c.event_id,
        ),
    )
    .join(_winner, _winner.c.id == tables.matches.c.winner_id)
    .join(_loser, _loser.c.id == tables.matches.c.loser_id)
    .where(~tables.matches.c.voided)
)
"""A `Bout`, and its event's id."""


@dataclass(frozen=True, slots=True)
class Draw:
    event: Event
    classes: list[EventClass]
    is_over: bool
    """Its last day has passed."""

    def class_named(self, name: str | None) -> EventClass | None:
        return next((each for each in self.classes if key_of(each.name) == key_of(name)), None)

    def stage_named(self, event_class: str | None, name: str | None) -> Stage | None:
        return known.stage_named(name) if (known := self.class_named(event_class)) else None

    def class_meant(self, name: str | None) -> str | None:
        """As the event spells it. No name means the only class, and is refused where each of several has one."""
        if known := self.class_named(name) or (self.classes[0] if name is None and len(self.classes) == 1 else None):
            return known.name
        if name is None and self.classes:
            names = excerpt(", ".join(each.name or "" for each in self.classes), 300)
            raise InvalidError(fault("which_class", "Say which class it is: {names}.", field="class", names=names))
        return name

    def spellings(self, name: str | None) -> list[str | None]:
        """Under which a class's rows may be stored. What was said before the only class had a name is its own."""
        return [name, None] if len(self.classes) == 1 and self.class_named(name) else [name]

    @property
    def has_results(self) -> bool:
        return any(stage.bouts or stage.is_entered for each in self.classes for stage in each.stages)

    @property
    def is_finished(self) -> bool:
        deciding = [stage for each in self.classes for stage in each.deciding or each.stages]
        return bool(deciding) and all(stage.finished for stage in deciding)


def _renamed(bouts: list[Bout], said: Said, names: Mapping[int, str]) -> tuple[list[Bout], Said]:
    def renamed(rows: Sequence[Any]) -> list[Any]:
        return [each._replace(name=names.get(each.player_id, each.name)) for each in rows]

    entered = [each._replace(places=renamed(each.places)) for each in said.entered]
    return (
        [x._replace(winner=names.get(x.winner_id, x.winner), loser=names.get(x.loser_id, x.loser)) for x in bouts],
        said._replace(entered=entered, entrants=renamed(said.entrants), byes=renamed(said.byes)),
    )


def draws_of(
    tx: Reading, chosen: Sequence[Event], as_of: date | None = None, names: Mapping[int, str] | None = None
) -> list[Draw]:
    """As they stood at the end of `as_of`, where entered places and byes count from the event's last day.

    `names` stand in for some players' own, such as the labels that tell namesakes apart.
    """
    found = []
    for some in bulk.batches(chosen, 500):
        ids, bouts = [event.id for event in some], defaultdict(list)
        for row in tx.db.execute(BOUTS.where(tables.matches.c.event_id.in_(ids)).order_by(*ORDER)).all():
            bouts[row[-1]].append(Bout._make(row[:-1]))
        said = read_declarations(tx, ids)
        for event in some:
            played, own = bouts[event.id], said.get(event.id, Said())
            played, own = _renamed(played, own, names) if names else (played, own)
            is_over = event.ends_on < tx.today and event.ends_on <= (as_of or date.max)
            if as_of and as_of < tx.today:
                played = [bout for bout in played if bout.played_on <= as_of]
                declared = [each._replace(finished=False) for each in own.declared]
                own = own if is_over else own._replace(entered=(), byes=(), declared=declared)
            found.append(Draw(event, read_classes(played, own, is_over=is_over, order=norwegian_order), is_over))
    return found


def draw_of(tx: Reading, event_id: int, names: Mapping[int, str] | None = None) -> Draw:
    return draws_of(tx, [events.get(tx, event_id)], names=names)[0]


class Labels(NamedTuple):
    classes: list[str]
    stages: list[str]
    rounds: list[str]


def labels_of(tx: Reading, event_id: int | None) -> Labels:
    """Those that the event's matches have or its host has declared, and the round numbers that come next."""
    if not (event := events.find(tx, event_id) if event_id else None):
        return Labels([], [], [])
    query = select(tables.matches.c.event_class, tables.matches.c.stage, tables.matches.c.round).where(
        tables.matches.c.event_id == event.id, ~tables.matches.c.voided
    )
    rows: list[Any] = list(tx.db.execute(query.order_by(tables.matches.c.id)))
    said = read_declarations(tx, [event.id]).get(event.id, Said())
    rows += [(each.event_class, None, None) for part in said for each in part]
    rows += [(None, each.stage, None) for each in said.declared]
    numbers = {round_number(row[2]) or 0 for row in rows}
    if any(numbers) or any(each.form in (*LIVES, "table") or each.kind == "qualifying" for each in said.declared):
        rows += [(None, None, str(n)) for n in range(1, min(max(numbers), 50) + 3) if n not in numbers]
    found: list[dict[str, str]] = [{}, {}, {}]
    for row in rows:
        for known, label in zip(found, row, strict=True):
            if label:
                known.setdefault(key_of(label), label)
    return Labels(*(list(known.values()) for known in found))
