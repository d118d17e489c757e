"""Which class a match or a declaration belongs to when it names none."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from app.tournament.bouts import Bout, players_of
from app.tournament.declarations import Declarations
from app.tournament.labels import FINAL, class_key, read_round


class _Part(NamedTuple):
    """What stands under one class's name, or under none."""

    players: set[int]
    has_bouts: bool
    has_list: bool
    has_places: bool
    has_final: bool


def default_class(bouts: Sequence[Bout], declarations: Declarations) -> str | None:
    """Return the name of the class that no class means, or None if what names no class is a class of its own.

    That is the event's only class, not counting one for pairs or teams. Among several it is the only one that is
    played, if every match names it.
    """
    names: dict[str, str | None] = {}
    rows: Iterable[Any] = chain(bouts, *declarations)
    for name in dict.fromkeys(row.event_class for row in rows):
        names.setdefault(class_key(name), name)
    if names.keys() <= {""}:
        return None
    played = {class_key(bout.event_class) for bout in bouts}
    for_teams = {
        class_key(stage.event_class) for stage in declarations.entered if any(entry.team for entry in stage.places)
    }
    candidates = names.keys() - (for_teams - played) - {""}
    if len(candidates) > 1:
        candidates = played
    if len(candidates) != 1:
        return None
    (key,) = candidates
    if _are_two_classes(_part_under(key, bouts, declarations), _part_under("", bouts, declarations)):
        return None
    return names[key]


def _part_under(key: str, bouts: Sequence[Bout], declarations: Declarations) -> _Part:
    """Return what stands under the class with this key."""
    own_bouts = [bout for bout in bouts if class_key(bout.event_class) == key]
    listed = {entrant.player_id for entrant in declarations.entrants if class_key(entrant.event_class) == key}
    own_stages = [stage for stage in declarations.entered if class_key(stage.event_class) == key]
    placed = {entry.player_id for stage in own_stages for entry in stage.places}
    return _Part(
        players=players_of(own_bouts) | listed | placed,
        has_bouts=bool(own_bouts),
        has_list=bool(listed),
        has_places=bool(placed),
        has_final=any(read_round(bout.round) == FINAL for bout in own_bouts),
    )


def _are_two_classes(named: _Part, unnamed: _Part) -> bool:
    """Return whether two parts cannot be one class: they share no player, and each has a list or a winner of its own.

    A prize list of other players is a class of its own too.
    """
    if not unnamed.players or not named.players.isdisjoint(unnamed.players):
        return False
    is_prize_list = named.has_places and not named.has_bouts
    have_a_winner_each = all(part.has_final or part.has_places for part in (named, unnamed))
    return is_prize_list or have_a_winner_each or (named.has_list and unnamed.has_list)
