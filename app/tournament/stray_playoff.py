"""Finding the bouts of a playoff that were entered with no stage, or with that of a feeder.

The form for results keeps its stage from one match to the next, so the semi-finals often stand under the last group.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from app.tournament.bouts import Bout, players_of, rounds_of
from app.tournament.labels import FINAL, Phase
from app.tournament.stage_forms.knockout import read_knockout
from app.tournament.stage_forms.verdict import StageInput


class Feeder(NamedTuple):
    """The bouts under the label of one group or qualifying stage."""

    bouts: Sequence[Bout]
    is_group: bool
    is_table: bool
    """It is a group or a Swiss."""


class LabelledClass(NamedTuple):
    """A class's bouts as their labels have them."""

    feeders: Sequence[Feeder]
    unlabelled: Sequence[Bout]
    """Those with no stage, where the playoff has a label."""
    playoff: Sequence[Bout]
    expects_playoff: bool
    """A main stage is played or declared."""
    positions: Mapping[int, int]
    """Each bout's turn in the order played, by its id."""
    withdrawn: frozenset[int]


def stray_playoff_ids(labelled: LabelledClass) -> set[int]:
    """Return the ids of the bouts that belong to the playoff, though their labels say otherwise.

    One in a named round is known by who plays in it. The others must together make the playoff a sound knockout.
    """
    named = [*_named_without_a_stage(labelled), *_named_in_feeders(labelled)]
    ids = {bout.id for bout in named}
    rest = labelled._replace(
        feeders=[feeder._replace(bouts=_without(feeder.bouts, ids)) for feeder in labelled.feeders],
        playoff=[*labelled.playoff, *named],
    )
    across_groups = _across_complete_groups(rest)
    unlabelled = _without(labelled.unlabelled, ids)
    for candidates in ([*across_groups, *unlabelled], across_groups, unlabelled):
        if candidates and _completes_playoff(rest, candidates):
            return ids | {bout.id for bout in candidates}
    return ids


def _without(bouts: Sequence[Bout], ids: set[int]) -> list[Bout]:
    """Return the bouts that have none of the ids."""
    return [bout for bout in bouts if bout.id not in ids]


def _in_named_rounds(bouts: Sequence[Bout]) -> list[Bout]:
    """Return those of one stage's bouts that are in a named round, such as the semi-final."""
    rounds = rounds_of(bouts)
    return [bout for bout in bouts if bout.id in rounds and rounds[bout.id].phase is Phase.KNOCKOUT]


def _has_final(bouts: Sequence[Bout]) -> bool:
    """Return whether any of the bouts is called the final."""
    return FINAL in rounds_of(bouts).values()


def _named_without_a_stage(labelled: LabelledClass) -> list[Bout]:
    """Return the bouts that have a named round and no stage, if they are the playoff and not its qualifying.

    They are if their players come from the feeders, or if they have a final and the playoff has no bouts.
    """
    named = _in_named_rounds(labelled.unlabelled)
    in_feeders = players_of(bout for feeder in labelled.feeders for bout in feeder.bouts)
    if not _has_final(named):
        follows_tables = all(feeder.is_table for feeder in labelled.feeders)
        return named if players_of(named) <= in_feeders and (follows_tables or not labelled.playoff) else []
    if labelled.playoff and (_has_final(labelled.playoff) or not players_of(named) <= in_feeders):
        return []
    return named


def _named_in_feeders(labelled: LabelledClass) -> list[Bout]:
    """Return the feeders' bouts in named rounds, except where those are a feeder's own, such as a group's final."""
    lacks_final = not _has_final(labelled.playoff)
    strays: list[Bout] = []
    within_a_table: list[Bout] = []
    for feeder in labelled.feeders:
        named = _in_named_rounds(feeder.bouts)
        if len(named) in (0, len(feeder.bouts)):
            continue
        elsewhere = [bout for other in labelled.feeders if other is not feeder for bout in other.bouts]
        visitors = players_of(elsewhere) - players_of(_without(feeder.bouts, {bout.id for bout in named}))
        if not feeder.is_table:  # One who has lost elsewhere may rightly drop into it.
            visitors -= {bout.loser_id for bout in elsewhere}
        is_only_table = feeder.is_table and not elsewhere
        if visitors & players_of(named) or (is_only_table and labelled.expects_playoff and lacks_final):
            strays += named
        elif feeder.is_table and lacks_final:
            within_a_table += named
    begun = [*strays, *_in_named_rounds([*labelled.playoff, *labelled.unlabelled])]
    if begun:
        start = min(labelled.positions[bout.id] for bout in begun)
        strays += [bout for bout in within_a_table if labelled.positions[bout.id] > start]
    return strays


def _across_complete_groups(labelled: LabelledClass) -> list[Bout]:
    """Return the groups' bouts that have a player from another group, and the second meetings that follow those.

    There are none unless all have met within each group, since a slip in a group's label looks the same.
    """
    groups = [feeder.bouts for feeder in labelled.feeders if feeder.is_group]
    in_order = sorted(
        ((bout, group) for group, bouts in enumerate(groups) for bout in bouts),
        key=lambda pair: labelled.positions[pair[0].id],
    )
    playoff_start = min((labelled.positions[bout.id] for bout in labelled.playoff), default=len(labelled.positions))
    homes: dict[int, int] = {}
    meetings: list[set[frozenset[int]]] = [set() for _ in groups]
    strays: list[Bout] = []
    for bout, group in in_order:
        has_visitor = {homes.setdefault(player, group) for player in bout.pair} != {group}
        has_playoff_begun = bool(strays) or labelled.positions[bout.id] > playoff_start
        if has_visitor or (has_playoff_begun and bout.pair in meetings[group]):
            strays.append(bout)
        else:
            meetings[group].add(bout.pair)
    for group, pairs in enumerate(meetings):
        members = {player for player, home in homes.items() if home == group} - labelled.withdrawn
        met = sum(pair <= members for pair in pairs)
        if not pairs or met < len(members) * (len(members) - 1) // 2:
            return []
    return strays


def _completes_playoff(labelled: LabelledClass, candidates: Sequence[Bout]) -> bool:
    """Return whether the bouts follow their players' feeders, and make the playoff a knockout with every leader in it.

    Beside bouts that are surely the playoff's, they must fill it up to 4, 8, 16 … players.
    """
    ids = {bout.id for bout in candidates}
    feeders = [feeder._replace(bouts=_without(feeder.bouts, ids)) for feeder in labelled.feeders]
    last_turns: dict[int, int] = {}
    for bout in (bout for feeder in feeders for bout in feeder.bouts):
        for player in bout.pair:
            last_turns[player] = max(labelled.positions[bout.id], last_turns.get(player, 0))
    for bout in candidates:
        if any(player not in last_turns or last_turns[player] > labelled.positions[bout.id] for player in bout.pair):
            return False

    whole = sorted([*labelled.playoff, *candidates], key=lambda bout: labelled.positions[bout.id])
    players = players_of(whole)
    if labelled.playoff and len(players).bit_count() != 1:
        return False
    if any(feeder.is_table and players.isdisjoint(_leaders(feeder, labelled.withdrawn)) for feeder in feeders):
        return False
    return read_knockout(StageInput(whole, withdrawn=labelled.withdrawn)).is_proved


def _leaders(table: Feeder, withdrawn: frozenset[int]) -> set[int]:
    """Return those with most wins in a table, of the players who have not withdrawn."""
    wins = Counter(bout.winner_id for bout in table.bouts)
    staying = players_of(table.bouts) - withdrawn
    most = max((wins[player] for player in staying), default=0)
    return {player for player in staying if wins[player] == most}
