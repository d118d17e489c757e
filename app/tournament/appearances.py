"""An event's classes as plain rows, one for each player in each stage, for series, players' pages and the feed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from app.tournament.classes import EventClass, Placing
from app.tournament.labels import StageKind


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
    """False for one who has matches in a stage whose entered places leave them out."""
    is_present: bool
    """False for one who has only lost by walkover."""
    is_main: bool
    is_deciding: bool
    is_title: bool
    """A first place in the main stage of a class, or in its doubles."""
    is_certain: bool
    is_finished: bool


def appearances_in(classes: Sequence[EventClass], *, is_over: bool) -> Iterator[Appearance]:
    for order, (each, stage) in enumerate((one, its) for one in classes for its in one.stages):
        about = each.name, stage.name, stage.kind, each.entrants_of(stage)
        is_main, is_deciding = stage is each.main, any(stage is other for other in each.deciding)
        gives_title = is_main or (stage.kind == "main" and stage.has_teams)
        state = stage.is_certain(is_over=is_over), stage.finished
        wins, listed = Counter(bout.winner_id for bout in stage.bouts), {x.player_id: x for x in stage.placings}
        present = {
            *wins,
            *(x.loser_id for x in stage.bouts if not x.is_walkover),
            *(listed if stage.is_entered else ()),
        }
        for player in stage.players:
            own = listed.get(player) or Placing(None, player, "", wins[player], 0)
            is_listed, is_title = player in listed, gives_title and own.place == 1
            yield Appearance(
                *(order, player, *about, own.place, own.wins, own.losses, own.team, own.prize),
                *(is_listed, player in present, is_main, is_deciding, is_title, *state),
            )
