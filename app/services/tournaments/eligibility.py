"""Who is outside the limits of the intermediate or the beginners' class, and the exceptions that the host has marked.

An exception may rest on a player's health. So only the host and the admins learn of either.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from sqlalchemy import func, select

from app.db import bulk, tables
from app.faults import Fault, InvalidError, fault, warning
from app.rating.eligibility import Ground, IntermediateRule, Verdict
from app.rating.formula import printed
from app.rating.timeline import Checkpoint
from app.services import events, ledger, players
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.actors import Actor
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Input
from app.services.events import Event
from app.services.ledger import NEWEST_FIRST, Step, start_of, states_before
from app.services.tournaments.draws import Draw, draw_of
from app.tournament.labels import is_for_beginners, is_intermediate


class NewException(Input):
    player_id: Id


@dataclass(frozen=True, slots=True)
class BarredEntrant:
    """`excepted` says that the host has let the player in."""

    player_id: int
    name: str
    excepted: bool


def has_limits(event_class: str | None) -> bool:
    return is_intermediate(event_class) or is_for_beginners(event_class)


def _among(
    tx: Reading, reader: Actor | None, event: Event, event_class: str | None, entrants: Collection[int]
) -> list[BarredEntrant]:
    """Judged as the first day began. For anyone but the host and the admins there are none."""
    if not (entrants and reader and events.may_change(tx, reader, event.id)):
        return []
    is_excepted = tables.players.c.id.in_(
        select(tables.exceptions.c.player_id).where(tables.exceptions.c.event_id == event.id)
    )
    outside = _barred if is_intermediate(event_class) else _no_beginners
    barred = select(tables.players.c.id, tables.players.c.name, is_excepted).where(
        tables.players.c.id.in_(list(outside(tx, entrants, event.starts_on)))
    )
    return [BarredEntrant(*row) for row in tx.db.execute(barred.order_by(tables.players.c.id))]


def _entrants(draw: Draw) -> set[int]:
    return {player for each in draw.classes if has_limits(each.name) for player in each.players}


def barred_entrants(
    tx: Reading, reader: Actor | None, draw: Draw, only: Collection[str | None] = ()
) -> list[BarredEntrant]:
    """In all classes, or in `only` those."""
    classes = (each for each in draw.classes if has_limits(each.name) and (each.name in only or not only))
    found = (_among(tx, reader, draw.event, each.name, each.players) for each in classes)
    return list(dict.fromkeys(each for own in found for each in own))


def not_eligible(
    tx: Reading, reader: Actor | None, event: Event, event_class: str | None, start: str, entrants: Collection[int]
) -> list[Fault]:
    return [
        warning(
            "not_eligible",
            "{where}{name} was outside the class's limits on the event's first day.",
            where=start,
            name=each.name,
        )
        for each in _among(tx, reader, event, event_class, entrants)
        if not each.excepted
    ]


def set_exception(tx: Writing, event_id: int, player_id: int, *, is_granted: bool) -> list[BarredEntrant]:
    """Mark an exception, or take it back. Returns all who are outside the limits."""
    draw, player = draw_of(tx, events.own_event(tx, tx.actor, event_id).id), players.stored(tx, player_id)
    if is_granted and player.id not in _entrants(draw):
        absent = fault("not_an_entrant", "{name} is in no class of this event that has limits.", name=player.name)
        raise InvalidError(absent.at(field="player_id"))
    had = tx.db.execute(
        tables.exceptions.delete().where(
            tables.exceptions.c.event_id == draw.event.id, tables.exceptions.c.player_id == player.id
        )
    ).rowcount
    if is_granted:
        tx.insert(tables.exceptions, event_id=draw.event.id, player_id=player.id)
    if had or is_granted:
        action = Action.GRANT_EXCEPTION if is_granted else Action.REMOVE_EXCEPTION
        audit.note(tx, action, "event", draw.event.id, after={"player_id": player.id})
    return barred_entrants(tx, tx.actor, draw)


def _no_beginners(tx: Reading, entrants: Collection[int], day: date) -> Iterator[int]:
    """One who has not played yet has only the start rating, which says nothing."""
    states, below = states_before(tx, start_of(day), entrants), tx.regulations.on(day).beginners_below
    return (each.player_id for each in states if each.matches and printed(each.rating) >= below)


def judged(
    rule: IntermediateRule, course: Sequence[Step | Checkpoint], start: float
) -> tuple[Verdict, Ground, Step | None]:
    """The verdict after a player's course, with the match that decides it."""
    if not course:
        return *rule.judge([(start, False)], 0)[:2], None
    steps = [(each.after, True) if isinstance(each, Step) else (each.rating, False) for each in course]
    last = course[-1]
    verdict, ground, index = rule.judge(steps, last.experience + 1 if isinstance(last, Step) else last.matches)
    deciding = None if index is None else course[index]
    return verdict, ground, deciding if isinstance(deciding, Step) else None


def _barred(tx: Reading, entrants: Collection[int], day: date) -> Iterator[int]:
    """Only a win or a checkpoint lifts a rating, so the recent ones and the start clear most entrants at once."""
    rule, c = tx.regulations.on(day).intermediate_rule, tables.checkpoints.c
    wins = (
        select(tables.match_ratings.c.winner_after)
        .join_from(tables.matches, tables.match_ratings)
        .where(tables.matches.c.winner_id == tables.players.c.id, tables.matches.c.played_on < day)
    )
    recent = wins.order_by(*NEWEST_FIRST).limit(rule.window + 1).correlate(tables.players).subquery()
    peaks = (
        select(func.max(recent.c.winner_after)).scalar_subquery(),
        select(func.max(c.rating)).where(c.player_id == tables.players.c.id).scalar_subquery(),
        func.coalesce(tables.players.c.start_rating, max(tx.regulations.start_ratings)),
    )
    for some in bulk.batches(entrants):
        found = {
            key: printed(max(x or 0 for x in own))
            for key, *own in tx.db.execute(select(tables.players.c.id, *peaks).where(tables.players.c.id.in_(some)))
        }
        doubtful = [key for key, peak in found.items() if peak >= min(rule.below, rule.ceiling)]
        for state in states_before(tx, start_of(day), doubtful):
            if printed(state.rating) >= rule.below:
                yield state.player_id
            elif found[state.player_id] > rule.ceiling:
                steps = ledger.steps_of(tx, state.player_id, day - timedelta(1), rule.window)
                course = [x for x in ledger.course_of(tx, state.player_id, steps, day) if x[0] <= day]
                yield from [state.player_id] if judged(rule, course, state.rating)[0] == "no" else []
