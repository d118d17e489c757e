"""Work out the draws of any number of events from their matches and declarations, in a few queries."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import select

from app.db import bulk, tables
from app.faults import InvalidError, excerpt, fault
from app.names import norwegian_order
from app.services import events
from app.services.core.actors import Actor
from app.services.core.archive import Reading
from app.services.events import Event
from app.services.ledger import ORDER
from app.services.tournaments.declarations import read_declarations
from app.services.tournaments.league_rows import read_setups
from app.tournament.bouts import Bout
from app.tournament.classes import EventClass
from app.tournament.declarations import Declarations, DeclaredStage
from app.tournament.labels import caseless_key, class_key, round_number
from app.tournament.league.reading import read_league_classes
from app.tournament.league.standings import League
from app.tournament.reading import read_classes
from app.tournament.stage_forms.choosing import LIVES
from app.tournament.stages import Stage

_EVENTS_IN_A_BATCH = 500
_MOST_ROUNDS = 50
"""How far the round numbers that are offered follow those in use."""

_winner = tables.players.alias("winner")
_loser = tables.players.alias("loser")
BOUTS = (
    select(
        tables.matches.c.id,
        tables.matches.c.winner_id,
        tables.matches.c.loser_id,
        _winner.c.name,
        _loser.c.name,
        tables.matches.c.round,
        tables.matches.c.stage,
        tables.matches.c.event_class,
        tables.matches.c.winner_score,
        tables.matches.c.loser_score,
        tables.matches.c.outcome,
        tables.matches.c.played_on,
        tables.matches.c.casual,
        tables.matches.c.event_id,
    )
    .join(_winner, _winner.c.id == tables.matches.c.winner_id)
    .join(_loser, _loser.c.id == tables.matches.c.loser_id)
    .where(~tables.matches.c.voided)
)
"""A query for the matches that are not voided. Each row has the fields of a `Bout`, and then its event's id."""


@dataclass(frozen=True, slots=True)
class Draw:
    """An event with its classes, their stages and their places."""

    event: Event
    classes: list[EventClass]
    is_over: bool
    """The event's last day has passed."""

    @property
    def only_class(self) -> EventClass | None:
        """Return the event's class if it has exactly one, and otherwise None."""
        return self.classes[0] if len(self.classes) == 1 else None

    @property
    def league(self) -> League | None:
        """Return the event's team league, or None if it has no teams."""
        return self.classes[0].league if self.classes else None

    def class_named(self, name: str | None) -> EventClass | None:
        """Return the class with this name in any spelling, or None. No name finds only a class without one."""
        for event_class in self.classes:
            if class_key(event_class.name) == class_key(name):
                return event_class
        return None

    def require_class(self, name: str) -> EventClass:
        """Return the class with this name in any spelling, or refuse a name that no class has."""
        event_class = self.class_named(name)
        if event_class is None:
            raise InvalidError(fault("unknown_class", "This event has no class “{name}”.", field="class", name=name))
        return event_class

    def class_of(self, name: str | None) -> EventClass | None:
        """Return the class that a match or a bye with this class counts in, or None if it would begin a new one.

        No name means the only class, and a first name is given to an only class that has none.
        """
        if known := self.class_named(name):
            return known
        if name is None:
            return next((event_class for event_class in self.classes if event_class.is_default), None)
        if self.only_class and self.only_class.name is None:
            return self.only_class
        return None

    def stage_named(self, event_class: str | None, name: str | None) -> Stage | None:
        """Return a class's stage with this name, or its main stage for no name. None if there is no such stage."""
        if known := self.class_named(event_class):
            return known.stage_named(name)
        return None

    def class_meant(self, name: str | None) -> str | None:
        """Return a class's name as the event spells it, or as it is given if the event has no such class yet.

        No name means the only class. It is refused where there are several, and each has a name.
        """
        if known := self.class_named(name):
            return known.name
        if name is not None or not self.classes:
            return name
        if self.league:
            return self.classes[0].name
        if self.only_class:
            return self.only_class.name
        names = excerpt(", ".join(event_class.name or "" for event_class in self.classes), 300)
        raise InvalidError(fault("which_class", "Say which class it is: {names}.", field="class", names=names))

    def stored_class_names(self, name: str | None) -> list[str | None]:
        """Return the names under which a class's declarations may be stored, with `name` first.

        What was declared before the only class had a name is stored under None, and is that class's too.
        """
        event_class = self.class_named(name)
        if event_class and event_class.is_default:
            return [name, None]
        return [name]

    @property
    def all_stages(self) -> list[Stage]:
        """Return the stages of all the classes."""
        return [stage for event_class in self.classes for stage in event_class.stages]

    @property
    def has_results(self) -> bool:
        """Return whether any stage has matches or entered places."""
        return any(stage.bouts or stage.is_entered for stage in self.all_stages)

    @property
    def is_finished(self) -> bool:
        """Return whether each class's deciding stages are finished. In a class with none, all its stages count."""
        deciding = [stage for event_class in self.classes for stage in event_class.deciding or event_class.stages]
        return bool(deciding) and all(stage.finished for stage in deciding)


def draw_of(tx: Reading, event_id: int, names: Mapping[int, str] | None = None) -> Draw:
    """Return an event's draw as it stands now, or refuse an unknown id. `names` replace some players' own."""
    (draw,) = draws_of(tx, [events.get(tx, event_id)], names=names)
    return draw


def draw_to_change(tx: Reading, actor: Actor, event_id: int) -> Draw:
    """Return an event's draw, or refuse an actor who may not change the event."""
    return draw_of(tx, events.get_for_editing(tx, actor, event_id).id)


def draws_of(
    tx: Reading, chosen: Sequence[Event], as_of: date | None = None, names: Mapping[int, str] | None = None
) -> list[Draw]:
    """Return the events' draws in the order given, as they stand now or stood at the end of `as_of`.

    `names` replace some players' own, by id, such as with the labels that tell namesakes apart.
    """
    draws = []
    for batch in bulk.batches(chosen, _EVENTS_IN_A_BATCH):
        event_ids = [event.id for event in batch]
        bouts_by_event = _read_bouts(tx, event_ids)
        declarations_by_event = read_declarations(tx, event_ids)
        setups = read_setups(tx, declarations_by_event, names or {})
        for event in batch:
            bouts = bouts_by_event[event.id]
            declarations = declarations_by_event.get(event.id, Declarations())
            if names:
                bouts = _rename_in_bouts(bouts, names)
                declarations = _rename_in_declarations(declarations, names)
            is_over = event.ends_on < tx.today and event.ends_on <= (as_of or date.max)
            if as_of and as_of < tx.today:
                bouts = [bout for bout in bouts if bout.played_on <= as_of]
                if not is_over:
                    declarations = _as_before_the_end(declarations)
            if setup := setups.get(event.id):
                classes = read_league_classes(setup, bouts, declarations, is_over=is_over, order=norwegian_order)
            else:
                classes = read_classes(bouts, declarations, is_over=is_over, order=norwegian_order)
            draws.append(Draw(event, classes, is_over))
    return draws


def _read_bouts(tx: Reading, event_ids: list[int]) -> dict[int, list[Bout]]:
    """Return the events' matches that are not voided, in the order of rating, by event id."""
    query = BOUTS.where(tables.matches.c.event_id.in_(event_ids)).order_by(*ORDER)
    by_event = defaultdict(list)
    for *fields, event_id in tx.db.execute(query).all():
        by_event[event_id].append(Bout._make(fields))
    return by_event


def _as_before_the_end(declarations: Declarations) -> Declarations:
    """Return the declarations without places, byes, withdrawals and finished marks, which count from the last day."""
    unfinished = [stage._replace(finished=False) for stage in declarations.declared]
    return declarations._replace(entered=(), byes=(), withdrawals=(), declared=unfinished)


def _rename_in_bouts(bouts: list[Bout], names: Mapping[int, str]) -> list[Bout]:
    """Return the bouts with `names` for the players who are in it."""
    return [
        bout._replace(winner=names.get(bout.winner_id, bout.winner), loser=names.get(bout.loser_id, bout.loser))
        for bout in bouts
    ]


def _rename_in_declarations(declarations: Declarations, names: Mapping[int, str]) -> Declarations:
    """Return the declarations with `names` for the players who are in it."""

    def renamed(rows: Sequence[Any]) -> list[Any]:
        """Return places, entrants or byes with the other names."""
        return [row._replace(name=names.get(row.player_id, row.name)) for row in rows]

    entered = [stage._replace(places=renamed(stage.places)) for stage in declarations.entered]
    return declarations._replace(
        entered=entered,
        entrants=renamed(declarations.entrants),
        byes=renamed(declarations.byes),
        withdrawals=renamed(declarations.withdrawals),
    )


# Labels to offer in a form


class Labels(NamedTuple):
    """The names of classes, stages and rounds that a form offers for an event."""

    classes: list[str]
    stages: list[str]
    rounds: list[str]


def labels_of(tx: Reading, event_id: int | None) -> Labels:
    """Return the classes, stages and rounds that an event's matches or declarations have, and the next round numbers.

    With no event, or an unknown one, the lists are empty.
    """
    event = events.find(tx, event_id) if event_id else None
    if not event:
        return Labels([], [], [])
    query = (
        select(tables.matches.c.event_class, tables.matches.c.stage, tables.matches.c.round)
        .where(tables.matches.c.event_id == event.id, ~tables.matches.c.voided)
        .order_by(tables.matches.c.id)
    )
    matches = tx.db.execute(query).all()
    declarations = read_declarations(tx, [event.id]).get(event.id, Declarations())

    classes = [match.event_class for match in matches]
    classes += [declaration.event_class for one_kind in declarations for declaration in one_kind]
    stages = [match.stage for match in matches]
    stages += [stage.stage for stage in declarations.declared]
    rounds = [match.round for match in matches]
    rounds += _unused_round_numbers(rounds, declarations.declared)
    return Labels(_distinct(classes, class_key), _distinct(stages), _distinct(rounds))


def _unused_round_numbers(rounds: list[str | None], declared: Sequence[DeclaredStage]) -> list[str]:
    """Return the round numbers that are not in use, up to two past the highest, if the event numbers its rounds."""
    used = {round_number(label) or 0 for label in rounds}
    has_numbered_stage = any(stage.form in (*LIVES, "table") or stage.kind == "qualifying" for stage in declared)
    if not (any(used) or has_numbered_stage):
        return []
    highest = min(max(used, default=0), _MOST_ROUNDS)
    return [str(number) for number in range(1, highest + 3) if number not in used]


def _distinct(labels: Iterable[str | None], key: Callable[[str], str] = caseless_key) -> list[str]:
    """Return the first spelling of each label, in order. Empty ones are left out."""
    by_key: dict[str, str] = {}
    for label in labels:
        if label:
            by_key.setdefault(key(label), label)
    return list(by_key.values())
