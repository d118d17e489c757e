"""Who plays whom: the pairings as programs read them, and as the pages show them with what is at stake."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby
from typing import Annotated, Literal

from pydantic import BaseModel, Field
from sqlalchemy import select

from app.db import tables
from app.faults import NotFoundError
from app.services import events, ledger, players, tournaments
from app.services.core import audit
from app.services.core.actions import Action
from app.services.core.archive import Reading
from app.services.core.fields import Label
from app.services.events import Event
from app.services.tournaments import Draw
from app.tournament.bouts import Bout
from app.tournament.classes import EventClass
from app.tournament.drawing.play import Play
from app.tournament.drawing.stage_play import StagePlay
from app.tournament.labels import class_key
from app.tournament.pairings import Pairing

_MOST_NEXT_PAIRINGS = 3

# For programs


class PairingFilter(BaseModel):
    """Which of an event's pairings to list."""

    event_class: Label | None = Field(default=None, alias="class", description="By default, all classes.")
    is_open: bool | None = Field(default=None, alias="open", description="Only those to be played, or only the played.")


@dataclass(frozen=True, slots=True)
class PairedPlayer:
    """One of a pairing's two players."""

    id: int
    name: str


@dataclass(frozen=True, slots=True)
class ListedPairing:
    """Two who are drawn to meet. `match_id` is null until they have played. A bye is in the event's results."""

    id: int
    event_class: Annotated[str | None, Field(serialization_alias="class")]
    stage: str | None
    round: str
    table: int | None
    length: int
    players: list[PairedPlayer]
    match_id: int | None


def list_pairings(tx: Reading, event_id: int, chosen: PairingFilter) -> list[ListedPairing]:
    """Return an event's pairings that are open or played, by class, stage and round. Refuse an unknown class."""
    draw = tournaments.draw_of(tx, event_id)
    classes = [draw.require_class(chosen.event_class)] if chosen.event_class else draw.classes
    listed = []
    for event_class in classes:
        if event_class.play:
            listed += pairings_in(tx, draw, event_class, event_class.play, is_open=chosen.is_open)
    return listed


def pairings_in(
    tx: Reading, draw: Draw, event_class: EventClass, play: Play, *, is_open: bool | None
) -> list[ListedPairing]:
    """Return a class's pairings as `play` has them: those that are open, those that are played, or with None both."""
    lengths = _lengths_played(tx, draw.event.id)
    names = _names_in(event_class)
    listed = []
    for stage in play.stages:
        for pairing in _to_play_or_played(stage):
            result = pairing.result
            if is_open not in (None, result is None):
                continue
            listed.append(
                ListedPairing(
                    id=pairing.id,
                    event_class=event_class.name,
                    stage=stage.rules.label,
                    round=stage.label_of(pairing.round),
                    table=pairing.table,
                    length=lengths[result.id] if result else stage.rules.length_of(pairing),
                    players=[PairedPlayer(player, names[player]) for player in pairing.players],
                    match_id=result.id if result else None,
                )
            )
    return listed


def _to_play_or_played(stage: StagePlay) -> list[Pairing]:
    """Return a stage's pairings that are open or played."""
    return [pairing for pairing in stage.pairings if pairing.result or (pairing.is_open and stage.open_pairings)]


def _lengths_played(tx: Reading, event_id: int) -> dict[int, int]:
    """Return the length of each of an event's matches, by id."""
    query = select(tables.matches.c.id, tables.matches.c.length).where(tables.matches.c.event_id == event_id)
    return dict(tx.db.execute(query).all())


def _names_in(event_class: EventClass) -> Mapping[int, str]:
    """Return the name of everyone who is entered for a class or has played in it, by id."""
    names = defaultdict(
        str, {placing.player_id: placing.name for stage in event_class.stages for placing in stage.placings}
    )
    return names | {entrant.player_id: entrant.name for entrant in event_class.declarations.entrants}


# How often a round was drawn, and who was swapped


@dataclass(frozen=True, slots=True)
class DrawNote:
    """Something that a host has done to a draw: `taken_back` so many `times`, or a `swap` of two `players`.

    `round` is null for a stage that is drawn all at once, and `stage` is null for the groups.
    """

    kind: Literal["taken_back", "swap"]
    event_class: Annotated[str | None, Field(serialization_alias="class")]
    stage: str | None
    round: str | None
    times: int
    is_drawn_again: bool
    """The last draw of that round stands, so it has been drawn one time more than it was taken back."""
    players: list[PairedPlayer]


def draw_notes(tx: Reading, event_id: int) -> list[DrawNote]:
    """Return how often each of an event's rounds was taken back, and then each swap. The audit log tells of them."""
    event = events.get(tx, event_id)
    merged_away = select(tables.merged_events.c.id).where(tables.merged_events.c.event_id == event.id)
    entries = audit.changes(
        tx,
        tables.audit.c.subject == "event",
        tables.audit.c.subject_id.in_([event.id, *tx.db.scalars(merged_away)]),
        tables.audit.c.action.in_([Action.DRAW, Action.TAKE_BACK_DRAW, Action.SWAP]),
    )
    taken_back = Counter[tuple[str | None, str | None, str | None]]()
    stands = {}
    swaps = []
    for entry in reversed(entries):
        after = entry.after or {}
        where = (after["class"], after["stage"], after["round"])
        if entry.action == Action.SWAP:
            with suppress(NotFoundError):  # One of the two has been struck off, and then removed from the archive.
                rows = [players.get_row(tx, player_id) for player_id in after["player_ids"]]
                swaps.append(DrawNote("swap", *where, 1, False, [PairedPlayer(row.id, row.name) for row in rows]))
            continue
        stands[where] = entry.action == Action.DRAW
        if not stands[where]:
            taken_back[where] += 1
    return [*(DrawNote("taken_back", *where, times, stands[where], []) for where, times in taken_back.items()), *swaps]


# For the pages


@dataclass(frozen=True, slots=True)
class Side:
    """A player in a pairing. The stakes are how the rating would move, and only an open pairing has them."""

    id: int
    name: str
    reference: str
    """What to send in a form to mean the player."""
    is_absent: bool
    is_out_if_lost: bool
    if_won: float | None
    if_lost: float | None


@dataclass(frozen=True, slots=True)
class Line:
    """A pairing that has a player. It has one side if that player has a bye, or waits for an opponent."""

    id: int
    table: int | None
    length: int
    sides: list[Side]
    is_open: bool
    is_waiting: bool
    result: Bout | None


@dataclass(frozen=True, slots=True)
class SheetRound:
    """One round of one stage. It is *current* if it has a match to be played now, or is the stage's latest."""

    stage: str | None
    label: str
    lines: list[Line]
    is_current: bool


@dataclass(frozen=True, slots=True)
class Sheet:
    """A class's pairings, round by round."""

    event: Event
    event_class: EventClass
    rounds: list[SheetRound]
    notes: list[DrawNote]


def sheet_of(tx: Reading, draw: Draw, event_class: EventClass) -> Sheet:
    """Return a class's pairings for a page. A class that is not drawn has no rounds."""
    is_only_class = draw.only_class is not None
    notes = [
        note
        for note in draw_notes(tx, draw.event.id)
        if is_only_class or class_key(note.event_class) == class_key(event_class.name)
    ]
    rounds = list(_rounds_of(tx, event_class, event_class.play)) if event_class.play else []
    return Sheet(draw.event, event_class, rounds, notes)


def _rounds_of(tx: Reading, event_class: EventClass, play: Play) -> Iterator[SheetRound]:
    """Yield the rounds in which anyone is seated, stage by stage."""
    names = _names_in(event_class)
    playing = {player for pairing in play.open_pairings for player in pairing.players}
    states = {state.player_id: state for state in ledger.states_before(tx, ledger.end_of(tx.today), playing)}
    references = players.references_to(tx, list(playing))
    formula = tx.regulations.on(tx.today).formula

    def line_of(stage: StagePlay, pairing: Pairing) -> Line:
        """Return a pairing with its players' names and stakes."""
        length = stage.rules.length_of(pairing)
        is_open = pairing.is_open and bool(stage.open_pairings)
        sides = []
        for player in pairing.players:
            if_won = if_lost = None
            if is_open:
                (opponent,) = set(pairing.players) - {player}
                stakes = formula.stakes(states[player].rating, states[opponent].rating, length, states[player].matches)
                if_won, if_lost = stakes.if_won, stakes.if_lost
            is_absent = player not in pairing.present and not pairing.result
            is_out_if_lost = is_open and stage.rules.lives > 1 and stage.is_last_chance(player, pairing)
            sides.append(
                Side(player, names[player], references.get(player, ""), is_absent, is_out_if_lost, if_won, if_lost)
            )
        return Line(pairing.id, pairing.table, length, sides, is_open, pairing.is_waiting, pairing.result)

    for stage in play.stages:
        current = _current_rounds(play, stage)
        for number, pairings in groupby(stage.pairings, lambda pairing: pairing.round):
            lines = [line_of(stage, pairing) for pairing in pairings if pairing.players]
            if stage.rules.method != "bracket":
                lines.sort(key=lambda line: (line.table is None, line.table))
            if lines:
                yield SheetRound(stage.rules.label, stage.label_of(number), lines, number in current)


def _current_rounds(play: Play, stage: StagePlay) -> set[int]:
    """Return the numbers of the rounds of a stage that are being played, or else of its latest round.

    In a schedule those are the rounds that hold someone's next match. A stage whose playoff is drawn has none.
    """
    if not stage.open_pairings:
        is_past = stage.rules.leads_on and play.main is not None and bool(play.main.pairings)
        return set() if is_past else {stage.last_round}
    next_rounds: dict[int, int] = {}
    for pairing in stage.open_pairings:
        for player in pairing.players:
            next_rounds.setdefault(player, pairing.round)
    return set(next_rounds.values())


@dataclass(frozen=True, slots=True)
class NextPairing:
    """A pairing that a player has yet to play."""

    event: Event
    event_class: str | None
    round: SheetRound
    line: Line


def next_pairings_of(tx: Reading, player_id: int) -> list[NextPairing]:
    """Return a player's first few open pairings, in the events that did not end before yesterday."""
    is_seated = (tables.pairings.c.first_id == player_id) | (tables.pairings.c.second_id == player_id)
    has_seat = select(tables.pairings.c.id).where(tables.pairings.c.event_id == tables.events.c.id, is_seated).exists()
    under_way = events.find_all(tx, events.lasts_until(tx.today - timedelta(1)), has_seat)
    if not under_way:
        return []
    found = []
    for draw in tournaments.draws_of(tx, under_way, names=players.namesake_labels(tx)):
        for event_class in draw.classes:
            for each in _rounds_of(tx, event_class, event_class.play) if event_class.play else ():
                own = [line for line in each.lines if line.is_open and player_id in [side.id for side in line.sides]]
                found += [NextPairing(draw.event, event_class.name, each, line) for line in own]
    return found[:_MOST_NEXT_PAIRINGS]
