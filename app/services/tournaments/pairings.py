"""Keep the pairings of a drawn class in line with its matches, its entrants, its stages, and merges.

Whatever changes one of those calls a function here, in the same transaction. The rules are in `tournament.drawing`.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from random import SystemRandom
from typing import Any, NamedTuple

from sqlalchemy import bindparam, exists, select

from app.db import bulk, tables
from app.db.rows import MatchRow
from app.faults import ConflictError, fault
from app.rules.result import Outcome
from app.services import events, players
from app.services.core.archive import Reading, Writing
from app.services.events import Event
from app.services.tournaments.draws import Draw, draw_of, draws_of
from app.services.tournaments.pairing_rows import write_pairings
from app.tournament.bouts import Bout, round_key
from app.tournament.classes import EventClass
from app.tournament.drawing import by_hand, results
from app.tournament.drawing.mending import mend
from app.tournament.drawing.next_draw import (
    MOST_ENTRANTS,
    MOST_IN_A_SCHEDULE,
    too_many_entrants,
    too_many_in_a_schedule,
)
from app.tournament.drawing.play import Play
from app.tournament.labels import caseless_key, class_key, kind_of
from app.tournament.pairings import Pairing

CHANCE = SystemRandom()
"""The randomness of every draw. It has no seed, so nobody can foresee it."""

_DRAWN_AMONG = select(tables.events.c.id).where(
    tables.events.c.id.in_(bindparam("ids", expanding=True)),
    exists().where(tables.pairings.c.event_id == tables.events.c.id),
)
_SEATED = (tables.pairings.c.first_id, tables.pairings.c.second_id)
_EVENT_OF_RESULT = select(tables.matches.c.event_id).where(
    tables.matches.c.id == tables.pairings.c.match_id,
    tables.matches.c.winner_id.in_(_SEATED),
    tables.matches.c.loser_id.in_(_SEATED),
    tables.matches.c.casual.is_not(True),
    ~tables.matches.c.voided,
)
"""It gives the pairing's own event just when there is a `Pairing.result`."""
_UNPLAYED_WITHIN = select(tables.pairings.c.event_id, *_SEATED).where(
    tables.pairings.c.event_id.in_(
        select(tables.events.c.id).where(
            tables.events.c.ends_on >= bindparam("first"), tables.events.c.starts_on <= bindparam("last")
        )
    ),
    tables.pairings.c.first_id.in_(bindparam("ids", expanding=True)),
    tables.pairings.c.event_id.is_distinct_from(_EVENT_OF_RESULT.scalar_subquery()),
)


def store_pairings(tx: Writing, draw: Draw, event_class: EventClass, play: Play) -> Play:
    """Mend a class's pairings as `play` has them, give each open one a table, store them, and return them as stored."""
    others = [other.play for other in draw.classes if other.play and other is not event_class]
    taken = {pairing.table for other in others for pairing in other.open_pairings if pairing.table}
    play = results.with_tables(mend(play, CHANCE), taken)
    written = write_pairings(tx, draw.event.id, event_class.name, event_class.declarations.pairings, play.pairings)
    return play.with_pairings(written)


def mend_pairings(tx: Writing, event_ids: Iterable[int]) -> None:
    """Mend the pairings in those of the events that have any."""
    give_results(tx, [], event_ids)


# Results


class Seating(NamedTuple):
    """The pairing that a match is the result of."""

    event: Event
    pairing: Pairing
    round: str
    length: int

    def fits(self, match: MatchRow) -> bool:
        """Return whether a match is what the pairing asks for: one of its length, and no friendly."""
        return match.length == self.length and (match.rated or match.outcome == Outcome.WALKOVER)

    @property
    def labels(self) -> dict[str, Any]:
        """Return the event, class, stage and round that the match gets, by the names of a match's attributes."""
        pairing = self.pairing
        return {
            "event_id": self.event.id,
            "event_class": pairing.event_class,
            "stage": pairing.stage,
            "round": self.round,
        }


IsMeant = Callable[[MatchRow, Seating], bool]
"""Says whether a match that can be a pairing's result is meant to be."""


def _always(_match: MatchRow, _seating: Seating) -> bool:
    """Say that a match is meant to be its pairing's result."""
    return True


def give_results(
    tx: Writing, matches: Sequence[MatchRow], changed_event_ids: Iterable[int], is_meant: IsMeant = _always
) -> dict[int, Seating]:
    """Make each of some stored matches the result of its players' open pairing, and mend all the events concerned.

    Return the pairing of each match that has got one, by match id.
    """
    seatings: dict[int, Seating] = {}
    for event_id in _drawn_events(tx, matches, changed_event_ids):
        draw = draw_of(tx, event_id)
        for index, event_class in enumerate(draw.classes):
            if event_class.play:
                left = [match for match in matches if match.id not in seatings]
                play = _with_results(draw, event_class, event_class.play, left, seatings, is_meant)
                stored = store_pairings(tx, draw, event_class, play)
                draw.classes[index] = replace(event_class, play=stored)  # The next class must see the tables it took.
    return seatings


def open_pairing_for(tx: Reading, match: MatchRow) -> Seating | None:
    """Return the open pairing that a match would be the result of, or None."""
    for draw in draws_of(tx, list(events.by_id(tx, _drawn_events(tx, [match], [])).values())):
        for event_class in draw.classes:
            seatings: dict[int, Seating] = {}
            if event_class.play:
                _with_results(draw, event_class, event_class.play, [match], seatings, _always)
            if seatings:
                return seatings[match.id]
    return None


def _drawn_events(tx: Reading, matches: Sequence[MatchRow], other_ids: Iterable[int]) -> list[int]:
    """Return the drawn events among the matches' own and `other_ids`.

    For the matches with no event, add those that are held on their days, and in which their two players have yet to
    play a pairing. So an ordinary match reads no draw.
    """
    found: set[int] = set()
    named_ids = {*other_ids, *(match.event_id for match in matches if match.event_id)}
    for batch in bulk.batches(named_ids):
        found.update(tx.db.scalars(_DRAWN_AMONG, {"ids": batch}))
    loose = [match for match in matches if match.event_id is None]
    days = [match.played_on for match in loose]
    pairs = {frozenset((match.winner_id, match.loser_id)) for match in loose}
    for batch in bulk.batches({player_id for pair in pairs for player_id in pair}):
        rows = tx.db.execute(_UNPLAYED_WITHIN, {"first": min(days), "last": max(days), "ids": batch})
        found.update(event_id for event_id, *seated in rows if frozenset(seated) in pairs)
    return sorted(found)


def _with_results(
    draw: Draw,
    event_class: EventClass,
    play: Play,
    matches: Iterable[MatchRow],
    seatings: dict[int, Seating],
    is_meant: IsMeant,
) -> Play:
    """Return the class with those of the matches that are results of its pairings, and add each to `seatings`.

    A result may open the next pairing of a bracket, which another of the matches may then be the result of.
    """
    in_draw = {pairing.match_id for other in draw.classes for pairing in other.declarations.pairings if pairing.result}
    by_pair = defaultdict(list)
    for match in matches:
        if match.id not in in_draw and _may_be_in(draw, event_class, match):
            by_pair[frozenset((match.winner_id, match.loser_id))].append(match)
    while True:
        bouts: dict[Pairing, Bout] = {}
        for pairing in play.open_pairings:
            candidates = by_pair[frozenset(pairing.players)]
            if not candidates:
                continue
            stage = play.stage_of(pairing)
            seating = Seating(draw.event, pairing, stage.label_of(pairing.round), stage.rules.length_of(pairing))
            if result := _take_result(candidates, seating, is_meant):
                bouts[pairing] = Bout(result.id, result.winner_id, result.loser_id, winner="", loser="")
                seatings[result.id] = seating
        if not bouts:
            return play
        play = mend(results.with_results(play, bouts), CHANCE)


def _take_result(candidates: list[MatchRow], seating: Seating, is_meant: IsMeant) -> MatchRow | None:
    """Take matches out of `candidates`, the likeliest first, until one is meant as the result, and return that."""
    candidates.sort(key=lambda each: (round_key(each.round) != round_key(seating.round), not seating.fits(each)))
    while candidates:
        match = candidates.pop(0)
        if is_meant(match, seating):
            return match
    return None


def _may_be_in(draw: Draw, event_class: EventClass, match: MatchRow) -> bool:
    """Return whether a match says nothing that puts it elsewhere: in another event, class or side event, or outside."""
    event = draw.event
    is_on_its_days = match.event_id is None and event.starts_on <= match.played_on <= event.ends_on
    if match.casual or not (match.event_id == event.id or is_on_its_days):
        return False
    named = draw.class_named(match.event_class) if match.event_class else None
    if named and named is not event_class and named.declarations.entrants:
        return False
    kinds = {caseless_key(stage.stage): stage.kind for stage in event_class.declarations.declared}
    return (kinds.get(caseless_key(match.stage)) or kind_of(match.stage)) != "side"


# After a change to the entrants, a withdrawal or the stages. `before` is the event's draw as it was.


def follow_entrants(tx: Writing, before: Draw, class_name: str | None) -> None:
    """Seat a drawn class's late entrants, and unseat those who are struck off.

    Refuse to strike off one who has played, and a late entrant for whom there is no room.
    """
    old = before.class_of(class_name)
    if not (old and old.play):
        return
    draw = draw_of(tx, before.event.id)
    new = draw.class_named(class_name)
    if not (new and new.play):
        return
    if struck_off := (old.play.entrants - new.play.entrants) & old.play.have_played:
        played = fault(
            "has_played",
            "{name} has played in the draw, and stays on the list. Withdraw them instead.",
            name=_name_of(tx, struck_off),
        )
        raise ConflictError(played)
    if len(new.play.entrants) > MOST_ENTRANTS:
        raise ConflictError(too_many_entrants())
    schedules = [stage for stage in new.play.first if stage.rules.method == "schedule"]
    if schedules and len(new.play.entrants) > MOST_IN_A_SCHEDULE * len(schedules):
        raise ConflictError(too_many_in_a_schedule())

    play = mend(new.play, CHANCE)
    waiting = {player for stage in play.first if stage.rules.method != "bracket" for player in stage.unseated}
    if too_late := play.entrants - old.play.entrants - play.seated - waiting:
        no_room = fault(
            "too_late_to_enter",
            "The draw has gone too far to let {name} in. Their matches can still be entered, outside the draw.",
            name=_name_of(tx, too_late),
        )
        raise ConflictError(no_room)
    store_pairings(tx, draw, new, play)


def _name_of(tx: Reading, player_ids: Collection[int]) -> str:
    """Return the name of one of some players."""
    return players.get_row(tx, min(player_ids)).name


def follow_withdrawal(tx: Writing, event_id: int, class_name: str | None, player_id: int) -> None:
    """Make one who has withdrawn absent from their unplayed pairings, or present again if that is taken back."""
    draw = draw_of(tx, event_id)
    event_class = draw.class_named(class_name)
    if event_class and event_class.play:
        play = event_class.play
        if player_id not in play.withdrawn:
            play = by_hand.let_back_in(play, player_id)
        store_pairings(tx, draw, event_class, play)


def follow_stages(tx: Writing, before: Draw) -> None:
    """Refuse declared stages that contradict what is drawn, and otherwise mend the pairings."""
    drawn = [event_class for event_class in before.classes if event_class.play]
    if not drawn:
        return
    draw = draw_of(tx, before.event.id)
    for old in drawn:
        new = draw.class_of(old.name)
        if not (old.play and new and new.play and old.play.drawn_shape == new.play.drawn_shape):
            contradicts = fault(
                "stage_is_drawn",
                "This would change a stage that is drawn. Take the draw back first, or change only the lengths, the "
                "rounds that are left, and the stages to come.",
            )
            raise ConflictError(contradicts)
    mend_pairings(tx, [draw.event.id])


# Merges


def is_drawn(tx: Reading, event_id: int) -> bool:
    """Return whether an event has any pairings."""
    return bool(_drawn_events(tx, [], [event_id]))


def events_with_seat_for(tx: Reading, player_id: int) -> list[int]:
    """Return the ids of the events in which a player has a pairing."""
    return sorted({event_id for event_id, _ in _classes_with_seat_for(tx, player_id)})


def _classes_with_seat_for(tx: Reading, player_id: int) -> set[tuple[int, str]]:
    """Return the event's id and the class's key, for each class in which a player has a pairing."""
    is_seated = (tables.pairings.c.first_id == player_id) | (tables.pairings.c.second_id == player_id)
    rows = tx.db.execute(select(tables.pairings.c.event_id, tables.pairings.c.event_class).where(is_seated).distinct())
    return {(event_id, class_key(name)) for event_id, name in rows}


def refuse_two_seats(tx: Reading, one_id: int, other_id: int) -> None:
    """Refuse to merge two players who both have a seat in one draw."""
    if shared := _classes_with_seat_for(tx, one_id) & _classes_with_seat_for(tx, other_id):
        event_id, _ = min(shared)
        both = fault(
            "both_in_a_draw",
            "Both are in the draw of {event}. If they are one person, first take the one who has not played there off "
            "its list of entrants.",
            event=events.get(tx, event_id).name,
        )
        raise ConflictError(both)


def refuse_two_draws(tx: Reading, one_id: int, other_id: int) -> None:
    """Refuse to merge two events that both have pairings, unless those are in classes with different names."""

    def drawn_classes(event_id: int) -> set[str]:
        """Return the keys of the classes that an event has pairings in."""
        names = select(tables.pairings.c.event_class).where(tables.pairings.c.event_id == event_id).distinct()
        return {class_key(name) for name in tx.db.scalars(names)}

    ours, theirs = drawn_classes(one_id), drawn_classes(other_id)
    if ours and theirs and (ours & theirs or "" in ours | theirs):
        raise ConflictError(fault("both_are_drawn", "Both have a draw of their own, so they are two events."))


def hand_pairing_over(tx: Writing, copy_id: int, match_id: int) -> None:
    """Make a match the result of the pairing that its copy was the result of."""
    tx.db.execute(tables.pairings.update().where(tables.pairings.c.match_id == copy_id).values(match_id=match_id))
