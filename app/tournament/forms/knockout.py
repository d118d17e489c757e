"""A knockout: one loss puts a player out, and a place is 1 plus the number who went further."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from app.faults import phrase
from app.tournament.bouts import Bout, PlayedRound, in_order_of_play, in_rounds, players_of, rounds_of
from app.tournament.forms import breaches
from app.tournament.forms.depths import by_entrants, read_depths
from app.tournament.forms.verdict import Play, Tree, Verdict
from app.tournament.places import around, followed_by, ranked
from app.tournament.rounds import FINAL, Phase


def has_named_rounds(bouts: Sequence[Bout]) -> bool:
    return any(each.phase is Phase.KNOCKOUT for each in rounds_of(bouts).values())


def read(play: Play) -> Verdict:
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
                doubts=list(breaches.crowded(play.bouts, rounds_of(play.bouts))),
            )
    return whole


def _read(play: Play) -> Verdict:
    bouts, rounds = play.bouts, rounds_of(play.bouts)
    finals = [bout for bout in bouts if rounds.get(bout.id) == FINAL]
    has_names, on = has_named_rounds(bouts), list[tuple[Bout, Bout]]()
    if has_names:
        strays = [bout for bout in finals if bout.pair != finals[0].pair]
    else:
        on = list(breaches.after_the_last_loss(in_order_of_play(bouts, rounds), 1))
        strays = [later for _, later in on]
    aside = {bout.id for bout in strays}
    drawn = [bout for bout in bouts if bout.id not in aside]
    may_end = not play.is_awaited and (play.is_over or len(bouts) > 1 or bool(play.entrants))
    depths = read_depths(drawn, {x.id: rounds[x.id] for x in drawn if x.id in rounds}, may_end=may_end)
    loose = list(breaches.loose_ends(drawn, rounds, depths))
    on += breaches.after_a_loss(bouts, rounds, depths.of_bout | dict.fromkeys(aside, 0)) if has_names else ()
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
            *breaches.crowded(bouts, rounds),
            *(breaches.plays_on(*each) for each in on),
            *map(breaches.outside_the_draw, loose),
        ],
    )
