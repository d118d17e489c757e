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
    winners: set[int]
    """Those who are entered as first, and those who won their last bout."""
    is_prize_list: bool
    """It has entered places, and nothing else."""
    has_list: bool
    has_result: bool
    """It has a final, or entered places."""


def default_class(bouts: Sequence[Bout], declarations: Declarations) -> str | None:
    """Return the name of the class that no class means, or None if what names no class is a class of its own.

    That is the event's only class. Among several it is the one that every match names, or if no match names any, the
    only one that is not for pairs or teams.
    """
    names: dict[str, str | None] = {}
    rows: Iterable[Any] = chain(bouts, *declarations)
    for name in dict.fromkeys(row.event_class for row in rows):
        names.setdefault(class_key(name), name)
    if names.keys() <= {""}:
        return None
    played = {class_key(bout.event_class) for bout in bouts}
    if len(played) > 1 and len(names.keys() - {""}) > 1:
        return None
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
    places = [entry for stage in own_stages for entry in stage.places]
    last_bouts = {player: bout for bout in own_bouts for player in bout.pair}
    winners = {player for player, bout in last_bouts.items() if bout.winner_id == player}
    other_rows: Iterable[Any] = chain(own_bouts, *declarations._replace(entered=()))
    return _Part(
        players=players_of(own_bouts) | listed | {entry.player_id for entry in places},
        winners=winners | {entry.player_id for entry in places if entry.place == 1},
        is_prize_list=bool(places) and all(class_key(row.event_class) != key for row in other_rows),
        has_list=bool(listed),
        has_result=bool(places) or any(read_round(bout.round) == FINAL for bout in own_bouts),
    )


def _are_two_classes(named: _Part, unnamed: _Part) -> bool:
    """Return whether two parts cannot be one class: they share no player, and each has a list or a result of its own.

    A mere prize list is a class of its own too, if it has other players or another winner.
    """
    if not unnamed.players:
        return False
    share_no_player = named.players.isdisjoint(unnamed.players)
    if named.is_prize_list:
        return share_no_player or not named.winners <= unnamed.winners
    return share_no_player and ((named.has_result and unnamed.has_result) or (named.has_list and unnamed.has_list))
