"""The bouts that a knockout cannot account for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from app.faults import warning
from app.tournament.bouts import Bout, players_of
from app.tournament.forms.depths import Depths
from app.tournament.forms.verdict import Doubt
from app.tournament.labels import key_of
from app.tournament.rounds import FINAL, Phase, Round


def plays_on(loss: Bout, later: Bout) -> Doubt:
    found = warning(
        "plays_on_after_loss",
        "{where}{name} was put out in match {lost}, and plays on in match {match_id}. "
        "Check the winner, the stage and the round.",
        name=loss.loser,
        lost=loss.id,
        match_id=later.id,
    )
    return Doubt(found, (loss.id, later.id))


def outside_the_draw(bout: Bout) -> Doubt:
    text = warning(
        "outside_the_draw",
        "{where}Match {match_id} does not fit the draw. Check its stage and round.",
        match_id=bout.id,
    )
    return Doubt(text, (bout.id,))


def after_the_last_loss(bouts: Iterable[Bout], lives: int) -> Iterator[tuple[Bout, Bout]]:
    """Each bout of a player who is out, after the one that put them out."""
    losses, exits = defaultdict[int, int](int), dict[int, Bout]()
    for bout in bouts:
        if loss := exits.get(bout.winner_id) or exits.get(bout.loser_id):
            yield loss, bout
        losses[bout.loser_id] += 1
        if losses[bout.loser_id] == lives:
            exits[bout.loser_id] = bout


def after_a_loss(
    bouts: Sequence[Bout], rounds: Mapping[int, Round], depth: Mapping[int, int]
) -> Iterator[tuple[Bout, Bout]]:
    """The same by depth, once for each player. One who plays a named round again has re-entered."""
    ways = defaultdict(list)
    for bout in sorted(bouts, key=lambda each: -depth[each.id]):
        ways[bout.winner_id].append(bout)
        ways[bout.loser_id].append(bout)
    for player, way in ways.items():
        won, loss = {depth[each.id] for each in way if each.winner_id == player}, None
        for bout in way:
            is_named = bout.id in rounds and rounds[bout.id].phase is not Phase.NUMBERED
            if loss and not (is_named and depth[bout.id] == depth[loss.id]):
                yield loss, bout
                break
            if bout.loser_id == player and not (is_named and depth[bout.id] in won):
                loss = bout


def loose_ends(bouts: Sequence[Bout], rounds: Mapping[int, Round], depths: Depths) -> Iterator[Bout]:
    """Where the bouts with a known round reach a final, those others that do not lead up to it."""
    drawn = [bout for bout in bouts if bout.id in rounds]
    final = next((bout for bout in drawn if rounds[bout.id] == FINAL), None)
    if depths.deepest_named < 0 and drawn[1:] and len(players_of(drawn) - {x.loser_id for x in drawn}) == 1:
        final = drawn[-1]
    known, is_after = depths.lost_at.keys() | {bout.winner_id for bout in drawn}, False
    for bout in bouts if final else ():
        is_odd = is_after or bout.winner_id not in known or "final" in key_of(bout.round)
        if is_odd and bout.id not in rounds:
            yield bout
        is_after = is_after or (bout is final and len(drawn) > 1)


def crowded(bouts: Sequence[Bout], rounds: Mapping[int, Round]) -> Iterator[Doubt]:
    named = defaultdict(list)
    for bout in (each for each in bouts if each.id in rounds and rounds[each.id].phase is Phase.KNOCKOUT):
        named[rounds[bout.id]].append(bout)
    for each, played in named.items():
        if len(played) <= (room := -each.step // 2) or not each.place:
            continue
        if each == FINAL:
            found = warning(
                "second_final",
                "{where}Match {match_id} is a second final, after match {first}. "
                "Check the class, the stage and the round.",
                match_id=played[1].id,
                first=played[0].id,
            )
        else:
            found = warning(
                "crowded_round",
                "{where}“{round}” has {count} matches, and room for {room}. Check the class, the stage and the round.",
                round=played[0].round,
                count=len(played),
                room=room,
            )
        yield Doubt(found, tuple(bout.id for bout in played))
