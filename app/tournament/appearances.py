"""An event's classes as plain rows for other features, with one for each player in each stage."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from app.tournament.bouts import has_named_rounds
from app.tournament.classes import EventClass
from app.tournament.labels import StageKind, class_key
from app.tournament.stages import Placing, Stage


class Appearance(NamedTuple):
    """One player in one stage, as a plain row for series, players' pages and the feed."""

    stage_order: int
    """The stage's index among all those of the event."""
    player_id: int
    event_class: str | None
    stage: str | None
    kind: StageKind
    entrants: int
    place: int | None
    wins: int
    losses: int
    team: str | None
    prize: str | None
    is_listed: bool
    """False for one who has matches in a stage whose places are those of teams."""
    is_present: bool
    """False for one who has only lost by walkover."""
    is_main: bool
    is_deciding: bool
    is_title: bool
    """A first place in the main stage of a class, or in its doubles."""
    is_finished: bool
    honour: str | None
    """The class's title, such as Norgesmester, for its winner."""
    symbol: str | None
    knows_entrants: bool = True
    """False where `entrants` is only the least that the field can be."""


def appearances_in(classes: Sequence[EventClass], *, only_named_rounds: bool = False) -> Iterator[Appearance]:
    """Yield a row for each player in each stage of an event's classes.

    With `only_named_rounds`, a stage gives places only if it has a named round, such as a final.
    """
    stages = [(event_class, stage) for event_class in classes for stage in event_class.stages]
    for stage_order, (event_class, stage) in enumerate(stages):
        gives_places = not only_named_rounds or has_named_rounds(stage.bouts)
        yield from _appearances_in_stage(event_class, stage, stage_order, gives_places)


def in_class(appearances: Iterable[Appearance], class_name: str | None) -> list[Appearance]:
    """Return the appearances in a class, however it is spelt. With no class, return them all."""
    wanted = class_key(class_name)
    return [appearance for appearance in appearances if not wanted or class_key(appearance.event_class) == wanted]


def _appearances_in_stage(
    event_class: EventClass, stage: Stage, stage_order: int, gives_places: bool
) -> Iterator[Appearance]:
    """Yield a row for each player who has a match in the stage, or is listed under it."""
    entrants = event_class.entrants_of(stage)
    knows_entrants = event_class.knows_entrants_of(stage)
    is_main = stage is event_class.main
    is_deciding = stage in event_class.deciding
    gives_title = is_main or (stage.kind == "main" and stage.has_teams)
    wins = Counter(bout.winner_id for bout in stage.bouts)
    listed = {placing.player_id: placing for placing in event_class.placings_in(stage)}
    present = _players_present(stage)
    players = stage.players
    for player in players | listed.keys():
        placing = listed.get(player) or Placing(None, player, "", wins[player], losses=0)
        if player not in players:  # Their matches are in a feeder, and count in its row.
            placing = replace(placing, wins=0, losses=0)
        place = placing.place if gives_places else None
        title = event_class.title if is_main and place == 1 else None
        yield Appearance(
            stage_order=stage_order,
            player_id=player,
            event_class=event_class.name,
            stage=stage.name,
            kind=stage.kind,
            entrants=entrants,
            place=place,
            wins=placing.wins,
            losses=placing.losses,
            team=placing.team,
            prize=placing.prize,
            is_listed=player in listed,
            is_present=player in present,
            is_main=is_main,
            is_deciding=is_deciding,
            is_title=gives_title and place == 1,
            is_finished=stage.finished,
            honour=title.title if title else None,
            symbol=title.symbol if title else None,
            knows_entrants=knows_entrants,
        )


def _players_present(stage: Stage) -> set[int]:
    """Return those who turned up: whoever has won a match, has lost one that was played, or has an entered place."""
    present = {bout.winner_id for bout in stage.bouts}
    present |= {bout.loser_id for bout in stage.bouts if not bout.is_walkover}
    if stage.entered:
        present |= {entry.player_id for entry in stage.entered.places}
    return present
