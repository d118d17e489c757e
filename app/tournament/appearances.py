"""An event's classes as plain rows, one for each player in each stage, for series, players' pages and the feed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from app.tournament.classes import EventClass
from app.tournament.forms.knockout import has_named_rounds
from app.tournament.labels import StageKind
from app.tournament.stages import Placing


class Appearance(NamedTuple):
    stage_order: int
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


def appearances_in(classes: Sequence[EventClass], *, only_named_rounds: bool = False) -> Iterator[Appearance]:
    for order, (each, stage) in enumerate((one, its) for one in classes for its in one.stages):
        about = each.name, stage.name, stage.kind, each.entrants_of(stage)
        is_main, is_deciding = stage is each.main, stage in each.deciding
        gives_title = is_main or (stage.kind == "main" and stage.has_teams)
        gives_places = not only_named_rounds or has_named_rounds(stage.bouts)
        wins, listed = Counter(x.winner_id for x in stage.bouts), {x.player_id: x for x in each.placings_in(stage)}
        present = {
            *wins,
            *(x.loser_id for x in stage.bouts if not x.is_walkover),
            *(x.player_id for x in (stage.entered.places if stage.entered else ())),
        }
        players = stage.players
        for player in players | listed.keys():
            own = listed.get(player) or Placing(None, player, "", wins[player], 0)
            own = own if player in players else replace(own, wins=0, losses=0)
            place = own.place if gives_places else None
            yield Appearance(
                *(order, player, *about, place, own.wins, own.losses, own.team, own.prize),
                *(
                    player in listed,
                    player in present,
                    is_main,
                    is_deciding,
                    gives_title and place == 1,
                    stage.finished,
                ),
                *(each.title[1:] if each.title and is_main and place == 1 else (None, None)),
            )
