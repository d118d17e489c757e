"""A knockout: one loss puts a player out, and a place is 1 plus the number who went further."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from app.faults import phrase, warning
from app.tournament.bouts import Bout, PlayedRound, in_order_of_play, in_rounds, players_of, rounds_of
from app.tournament.labels import FINAL, Phase, Round, caseless_key
from app.tournament.places import around, followed_by, ranked
from app.tournament.stage_forms.depths import Depths, by_entrants, read_depths
from app.tournament.stage_forms.verdict import Doubt, StageInput, Tree, Verdict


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
        is_odd = is_after or bout.winner_id not in known or "final" in caseless_key(bout.round)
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


def has_named_rounds(bouts: Sequence[Bout]) -> bool:
    return any(each.phase is Phase.KNOCKOUT for each in rounds_of(bouts).values())


def read_knockout(play: StageInput) -> Verdict:
    """The semi-finals' losers who meet play for bronze, whatever that is called."""
    if (whole := _read(play)).is_proved:
        return whole
    losses = Counter(bout.loser_id for bout in play.bouts)
    in_order = in_order_of_play(play.bouts, rounds_of(play.bouts))
    for bronze in [x for x in reversed(in_order) if (losses[x.winner_id], losses[x.loser_id]) == (1, 2)][:2]:
        rest = _read(play._replace(bouts=[bout for bout in play.bouts if bout is not bronze]))
        semi_finals = [bout for each in rest.rounds if each.depth == 1 for bout in each.bouts]
        before = play.bouts if has_named_rounds(semi_finals) else in_order[: in_order.index(bronze)]
        if rest.is_proved and {x.loser_id for x in semi_finals[:3] if x in before} == bronze.pair:
            own, played = {bronze.winner_id: 3, bronze.loser_id: 4}, PlayedRound(bronze.round, [bronze])
            return replace(
                rest,
                standing=around(own, rest.standing),
                places=around(own, rest.places),
                rounds=[*rest.rounds, played],
                trees=[*rest.trees, Tree(phrase("Bronze match"), [played])],
                doubts=list(crowded(play.bouts, rounds_of(play.bouts))),
            )
    return whole


def _read(play: StageInput) -> Verdict:
    bouts, rounds = play.bouts, rounds_of(play.bouts)
    finals = [bout for bout in bouts if rounds.get(bout.id) == FINAL]
    has_names, on = has_named_rounds(bouts), list[tuple[Bout, Bout]]()
    if has_names:
        strays = [bout for bout in finals if bout.pair != finals[0].pair]
    else:
        on = list(after_the_last_loss(in_order_of_play(bouts, rounds), 1))
        strays = [later for _, later in on]
    aside = {bout.id for bout in strays}
    drawn = [bout for bout in bouts if bout.id not in aside]
    may_end = not play.is_awaited and (play.is_over or len(bouts) > 1 or bool(play.entrants))
    depths = read_depths(drawn, {x.id: rounds[x.id] for x in drawn if x.id in rounds}, may_end=may_end)
    loose = list(loose_ends(drawn, rounds, depths))
    on += after_a_loss(bouts, rounds, depths.of_bout | dict.fromkeys(aside, 0)) if has_names else ()
    final, put_out = depths.final, {loss.loser_id for loss, _ in on} | {bout.loser_id for bout in strays}
    in_finals = Counter(bout.winner_id for bout in finals)
    is_disputed = final is not None and (
        final.winner_id in put_out
        or final in loose
        or (has_names and bool(strays))
        or in_finals[final.loser_id] >= max(in_finals[final.winner_id], 1)
        or any(bout.round and final.winner_id in bout.pair for bout in loose)
    )
    out = depths.lost_at.keys() - depths.waiting
    if play.is_closed:
        places = ranked({player: depths.lost_at[player] if player in out else -1 for player in depths.standing})
    elif final:
        places = {} if is_disputed else depths.standing
    else:
        places = by_entrants(depths.rounds, len(play.entrants | players_of(bouts))) if play.entrants else {}
        places |= {x: depths.standing[x] for x in out if depths.lost_at[x] <= depths.deepest_named}
    return Verdict(
        followed_by(depths.standing, dict.fromkeys(players_of(strays), 0)),
        [*depths.rounds, *in_rounds(strays)],
        {player: place for player, place in places.items() if player not in depths.waiting or play.is_closed},
        is_proved=not (on or strays or loose or is_disputed),
        is_finished=play.is_closed or (final is not None and not is_disputed),
        out=out,
        trees=[Tree(None, depths.rounds), *(Tree(None, [each]) for each in in_rounds(strays))],
        doubts=[
            *crowded(bouts, rounds),
            *(plays_on(*each) for each in on),
            *map(outside_the_draw, loose),
        ],
    )
