"""Read the draws of any number of events, in two queries."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import select

from app.db import bulk
from app.db import tables as t
from app.names import norwegian_order
from app.services import events
from app.services.core.archive import Reading
from app.services.events import Event
from app.services.ledger import ORDER
from app.tournament.bouts import Bout
from app.tournament.classes import EnteredPlace, EnteredStage, EventClass, Stage, read_classes
from app.tournament.labels import key_of

m, s, x, p = t.matches.c, t.entered_stages.c, t.entered_places.c, t.players.c
_winner, _loser = t.players.alias("winner"), t.players.alias("loser")
BOUTS = (
    select(
        *(m.id, m.winner_id, m.loser_id, _winner.c.name, _loser.c.name, m.round, m.stage, m.event_class),
        *(m.winner_score, m.loser_score, m.outcome, m.played_on, m.event_id),
    )
    .join(_winner, _winner.c.id == m.winner_id)
    .join(_loser, _loser.c.id == m.loser_id)
    .where(~m.voided)
)
"""A `Bout`, and its event's id."""
_ENTERED = (
    select(s.id, s.event_id, s.event_class, s.stage, s.entrants, x.place, x.player_id, p.name, x.team, x.prize)
    .select_from(t.entered_stages.outerjoin(t.entered_places).outerjoin(t.players))
    .order_by(s.id, x.id)
)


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

    @property
    def is_finished(self) -> bool:
        deciding = [stage for each in self.classes for stage in each.deciding or each.stages]
        return bool(deciding) and all(stage.finished for stage in deciding)


def entered_stages(tx: Reading, event_ids: Sequence[int]) -> dict[int, dict[int, EnteredStage]]:
    """By event, and then by the id of the stored stage."""
    found: dict[int, dict[int, EnteredStage]] = defaultdict(dict)
    rows: Sequence[Any] = tx.db.execute(_ENTERED.where(s.event_id.in_(event_ids))).all()
    for stage_id, event_id, event_class, stage, entrants, *place in rows:
        own = found[event_id].setdefault(stage_id, EnteredStage(event_class, stage, entrants, []))
        if place[0] is not None:
            own.places.append(EnteredPlace(*place))
    return found


def draws_of(tx: Reading, chosen: Sequence[Event], as_of: date | None = None) -> list[Draw]:
    """As they stood at the end of `as_of`, where entered places count from the event's last day."""
    found = []
    for some in bulk.batches(chosen, 500):
        ids, bouts = [event.id for event in some], defaultdict(list)
        for row in tx.db.execute(BOUTS.where(m.event_id.in_(ids)).order_by(*ORDER)).all():
            bouts[row[-1]].append(Bout._make(row[:-1]))
        entered = entered_stages(tx, ids)
        for event in some:
            played, given = bouts[event.id], list(entered[event.id].values())
            is_over = event.ends_on < tx.today and event.ends_on <= (as_of or date.max)
            if as_of and as_of < tx.today:
                played, given = [bout for bout in played if bout.played_on <= as_of], given if is_over else []
            found.append(Draw(event, read_classes(played, given, is_over=is_over, order=norwegian_order), is_over))
    return found


def draw_of(tx: Reading, event_id: int) -> Draw:
    return draws_of(tx, [events.get(tx, event_id)])[0]


class Labels(NamedTuple):
    classes: list[str]
    stages: list[str]
    rounds: list[str]


def labels_of(tx: Reading, event_id: int | None) -> Labels:
    """Those that the event's matches have, in the order of first use."""
    query = select(m.event_class, m.stage, m.round).where(m.event_id == events.present_id(event_id or 0), ~m.voided)
    rows = tx.db.execute(query.order_by(m.id)).all() if event_id else []
    found: list[dict[str, str]] = [{}, {}, {}]
    for row in rows:
        for known, label in zip(found, row, strict=True):
            if label:
                known.setdefault(key_of(label), label)
    return Labels(*(list(known.values()) for known in found))
