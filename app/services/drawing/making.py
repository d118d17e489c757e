"""Making a draw, taking it back, and swapping two players.

Pairing a large round takes a while. So `propose_draw` works in a snapshot, with no lock, and `make_draw` then stores
its proposal if the class is still as it was.
"""

from dataclasses import replace
from typing import NamedTuple

from pydantic import ConfigDict, Field

from app.db import tables
from app.faults import Choice, ConflictError, Fault, InvalidError, fault, phrase, question
from app.services import ledger, players, tournaments
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading, Writing
from app.services.core.fields import Id, Input, Label
from app.services.drawing.showing import ListedPairing, pairings_in
from app.services.players import KnownPlayer, PlayerReference, Roster
from app.services.tournaments import CHANCE, Draw
from app.tournament.classes import EventClass
from app.tournament.declarations import Declarations
from app.tournament.drawing import by_hand
from app.tournament.drawing.adopting import adopt
from app.tournament.drawing.chance import Chance
from app.tournament.drawing.mending import mend
from app.tournament.drawing.next_draw import draw_next, stages_to_draw, ties_to_settle, why_nothing_to_draw
from app.tournament.drawing.play import Play
from app.tournament.pairings import Pairing


class WhichClass(Input):
    """A class of an event."""

    model_config = ConfigDict(json_schema_extra={"examples": [{}]})

    event_class: Label | None = Field(default=None, alias="class", description="May be left out where there is one.")


class DrawAnswers(Input):
    """The answers to a draw's question."""

    goes_on: list[Id] = Field(default=[], description="A player who takes a last seat that is tied. May be repeated.")


class Proposal(NamedTuple):
    """A draw that is not stored yet."""

    before: Play
    """The class as the draw has found it."""
    pairings: list[Pairing]
    """All that the class is to have."""


def _class_of(draw: Draw, name: str | None) -> EventClass:
    """Return the class that a name means, or an empty one where the event has none yet. Refuse an unknown name."""
    if name:
        return draw.require_class(name)
    return draw.class_named(draw.class_meant(None)) or EventClass(None, [], None, [], Declarations(), None)


def play_to_draw(event_class: EventClass) -> Play:
    """Return a class as its next draw finds it, or refuse one that cannot be drawn.

    Before its first draw, it has the matches that are typed into it as its pairings.
    """
    if event_class.play:
        return event_class.play
    if event_class.league:
        raise ConflictError(fault("event_has_teams", "This event is a team league. Draw its schedule under Teams."))
    bouts = [bout for stage in event_class.stages for bout in stage.bouts if not bout.is_casual]
    play = Play.of(event_class.declarations._replace(pairings=()))
    return adopt(play, bouts, event_class.declarations.byes)


def has_something_to_draw(event_class: EventClass, play: Play) -> bool:
    """Return whether Draw would give pairings: new ones, or those that typed groups still lack."""
    return bool(stages_to_draw(play) or (play.open_pairings and not event_class.play))


def propose_draw(
    tx: Reading, event_id: int, which: WhichClass, answers: DrawAnswers, chance: Chance = CHANCE
) -> Proposal:
    """Work out a class's next draw, and store nothing. Refuse if there is nothing to draw. It checks no permission.

    Only invented events, such as the demo's, are given a `chance` with a seed.
    """
    event_class = _class_of(tournaments.draw_of(tx, event_id), which.event_class)
    before = play_to_draw(event_class)
    if not has_something_to_draw(event_class, before):
        raise ConflictError(why_nothing_to_draw(before))
    play = mend(before, chance)
    if stages_to_draw(play):
        states = ledger.states_before(tx, ledger.end_of(tx.today), play.entrants)
        ratings = {state.player_id: state.rating for state in states}
        play = draw_next(play, ratings, chance, answers.goes_on)
    return Proposal(replace(before), list(play.pairings))  # A copy has nothing worked out, and so is small to send.


def make_draw(
    tx: Writing, event_id: int, which: WhichClass, answers: DrawAnswers, proposal: Proposal
) -> list[ListedPairing]:
    """Store and log a proposed draw, and return its pairings. A tie for a last seat is asked about.

    It is refused if the class has changed since, as when another host has drawn, or if the actor is not the host.
    """
    draw = tournaments.draw_to_change(tx, tx.actor, event_id)
    event_class = _class_of(draw, which.event_class)
    before = play_to_draw(event_class)
    if not has_something_to_draw(event_class, before):
        raise ConflictError(why_nothing_to_draw(before))
    if before != proposal.before:
        raise ConflictError(fault("changed_meanwhile", "Something changed while this was being drawn. Draw again."))
    _ask_about_ties(tx, before, answers)

    play = before.with_pairings(proposal.pairings)
    unlisted = [{"player_id": player_id} for player_id in sorted(play.seated - play.entrants)]
    if unlisted:  # They have played in the rounds that were typed.
        listed = event_class.declarations.entrants
        stored_name = listed[0].event_class if listed else event_class.name
        tx.db.execute(tables.entrants.insert().values(event_id=draw.event.id, event_class=stored_name), unlisted)
    stored = tournaments.store_pairings(tx, draw, event_class, play)
    drawn = by_hand.last_draw_of(play)
    audit.note(tx, Action.DRAW, "event", draw.event.id, after=_where(event_class, play, drawn))

    old_ids = {pairing.id for pairing in event_class.declarations.pairings}
    return [
        pairing for pairing in pairings_in(tx, draw, event_class, stored, is_open=True) if pairing.id not in old_ids
    ]


def _ask_about_ties(tx: Writing, play: Play, answers: DrawAnswers) -> None:
    """Ask who goes on, wherever the answers leave a tie for a last seat. Refuse answers that name too many."""
    for tie in ties_to_settle(play):
        seats = tie.seats_left - len(tie.tied.keys() & answers.goes_on)
        if seats < 0:
            too_many = fault("invalid_value", "Only {count} of those who are level can go on.", count=tie.seats_left)
            raise InvalidError(too_many.at(field="goes_on"))
        if seats == 0:
            continue
        names = players.references_to(tx, sorted(tie.tied.keys() - answers.goes_on))
        asked = question(
            "last_seat",
            "{names} are level, and the playoff has room for {count} of them. Who goes on?",
            names=", ".join(names.values()),
            count=seats,
        )
        choices = [Choice(phrase("{name} goes on", name=name), "goes_on", str(each)) for each, name in names.items()]
        tx.ask(asked.offering(*choices, accept=phrase("Draw lots")))


def _where(event_class: EventClass, play: Play, pairings: list[Pairing]) -> audit.State:
    """Return the class, the stage and the round that some pairings begin in, as the audit log keeps them."""
    first = min(pairings, key=lambda pairing: play.stages.index(play.stage_of(pairing)))
    stage = play.stage_of(first)
    is_drawn_anew = stage.rules.method in ("swiss", "elimination")
    return {
        "class": event_class.name,
        "stage": None if stage.rules.kind == "group" else stage.rules.label,
        "round": stage.label_of(first.round) if is_drawn_anew else None,
    }


def _drawn_class(tx: Writing, event_id: int, name: str | None) -> tuple[Draw, EventClass, Play]:
    """Return an event's draw, with one class and its play. Refuse one that is not drawn, or that is another host's."""
    draw = tournaments.draw_to_change(tx, tx.actor, event_id)
    event_class = _class_of(draw, name)
    if event_class.play is None:
        raise ConflictError(fault("nothing_drawn", "Nothing is drawn in this class."))
    return draw, event_class, event_class.play


def take_back_draw(tx: Writing, event_id: int, class_name: str | None, reason: str, *, seen: int | None = None) -> None:
    """Take back a class's last draw, and log it. Refuse if one of its matches is played.

    `seen` is the id of a pairing in the draw that the host has in mind. If another draw is the last now, it is refused.
    """
    draw, event_class, play = _drawn_class(tx, event_id, class_name)
    taken = by_hand.last_draw_of(play)
    if seen is not None and seen not in [pairing.id for pairing in taken]:
        raise ConflictError(fault("changed_meanwhile", "The draw has changed since you saw it, so nothing was done."))
    tournaments.store_pairings(tx, draw, event_class, by_hand.take_back(play))
    audit.note(tx, Action.TAKE_BACK_DRAW, "event", draw.event.id, reason=reason, after=_where(event_class, play, taken))


class Swap(WhichClass):
    """Two players who are to take each other's seats."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"players": ["Bjørn Ås", 2]}]})

    players: list[PlayerReference] = Field(min_length=2, max_length=2)


def swap_players(tx: Writing, event_id: int, swap: Swap) -> None:
    """Swap two players in pairings that are not played, or between two groups, and log it."""
    draw, event_class, play = _drawn_class(tx, event_id, swap.event_class)
    roster = Roster.for_references(tx, swap.players)
    found = [roster.find(reference) for reference in swap.players]
    if faults := [each.at(field="players") for each in found if isinstance(each, Fault)]:
        raise InvalidError(*faults)
    player_ids = [each.id for each in found if isinstance(each, KnownPlayer)]
    swapped, changed = by_hand.swap(play, *player_ids)
    tournaments.store_pairings(tx, draw, event_class, swapped)
    after = _where(event_class, play, [changed]) | {"player_ids": player_ids}
    audit.note(tx, Action.SWAP, "event", draw.event.id, after=after)
