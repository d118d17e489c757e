"""A knockout: one loss puts a player out, and a place is 1 plus the number who went further.

Three kinds of bout do not fit one. A *breach* is a bout of a player who is out. A *stray* is left out of the bracket:
with named rounds it is a final between other players than the first final's, and otherwise any breach. A *loose end*
has no known round, and does not lead up to the final.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from app.faults import phrase, warning
from app.tournament.bouts import (
    Bout,
    PlayedRound,
    bouts_in,
    has_named_rounds,
    in_order_of_play,
    in_rounds,
    players_of,
    rounds_of,
)
from app.tournament.labels import FINAL, Phase, Round, caseless_key
from app.tournament.places import Places, fit_around, rank, rank_after
from app.tournament.stage_forms.depths import Depths, places_from_entrant_count, read_depths
from app.tournament.stage_forms.verdict import Doubt, StageInput, Tree, Verdict


class Breach(NamedTuple):
    """The loss that put a player out, and a bout that they played after it."""

    loss: Bout
    later: Bout


def read_knockout(stage: StageInput) -> Verdict:
    """Read a stage as a knockout, and return its standing, places and doubts.

    If the semi-finals' losers meet, they play for bronze, whatever that bout is called.
    """
    whole = _read_without_bronze(stage)
    if whole.is_proved:
        return whole
    losses = Counter(bout.loser_id for bout in stage.bouts)
    in_order = in_order_of_play(stage.bouts, rounds_of(stage.bouts))
    candidates = [bout for bout in reversed(in_order) if losses[bout.winner_id] == 1 and losses[bout.loser_id] == 2]
    for bronze in candidates[:2]:
        rest = _read_without_bronze(stage._replace(bouts=[bout for bout in stage.bouts if bout is not bronze]))
        if rest.is_proved and _is_between_semi_final_losers(bronze, rest, in_order):
            return _add_bronze_match(rest, bronze, stage.bouts)
    return whole


def _is_between_semi_final_losers(bronze: Bout, rest: Verdict, in_order: Sequence[Bout]) -> bool:
    """Return whether a bout is between just the losers of the semi-finals. Unless those are named, it follows them."""
    semi_finals = bouts_in(played for played in rest.rounds if played.depth == 1)
    earlier = in_order
    if not has_named_rounds(semi_finals):
        earlier = in_order[: in_order.index(bronze)]
    return {bout.loser_id for bout in semi_finals[:3] if bout in earlier} == bronze.pair


def _add_bronze_match(rest: Verdict, bronze: Bout, all_bouts: Sequence[Bout]) -> Verdict:
    """Return the verdict on the other bouts, with third and fourth place decided by the bronze match."""
    places = {bronze.winner_id: 3, bronze.loser_id: 4}
    played = PlayedRound(bronze.round, [bronze])
    return replace(
        rest,
        standing=fit_around(places, rest.standing),
        places=fit_around(places, rest.places),
        rounds=[*rest.rounds, played],
        trees=[*rest.trees, Tree(phrase("Bronze match"), [played])],
        doubts=list(doubts_about_crowded_rounds(all_bouts, rounds_of(all_bouts))),
    )


def _read_without_bronze(stage: StageInput) -> Verdict:
    """Read a stage as a knockout in which no bout is a bronze match."""
    bouts = stage.bouts
    rounds = rounds_of(bouts)
    finals = [bout for bout in bouts if rounds.get(bout.id) == FINAL]
    has_names = has_named_rounds(bouts)
    if has_names:
        strays = [bout for bout in finals if bout.pair != finals[0].pair]
        depths, loose_ends = _read_bracket(stage, rounds, strays)
        depth_of_bout = depths.of_bout | {stray.id: 0 for stray in strays}
        breaches = list(_breaches_by_depth(bouts, rounds, depth_of_bout))
    else:
        breaches = list(breaches_in_order(in_order_of_play(bouts, rounds), lives=1))
        strays = [breach.later for breach in breaches]
        depths, loose_ends = _read_bracket(stage, rounds, strays)

    put_out = {breach.loss.loser_id for breach in breaches} | {stray.loser_id for stray in strays}
    is_winner_in_doubt = depths.unopposed in put_out
    if depths.final:
        has_rival_final = has_names and bool(strays)
        is_winner_in_doubt = has_rival_final or _is_winner_in_doubt(depths.final, finals, put_out, loose_ends)

    is_decided = depths.final is not None or depths.unopposed is not None
    out = depths.lost_at.keys() - depths.waiting
    stray_rounds = in_rounds(strays)
    return Verdict(
        standing=rank_after(depths.standing, dict.fromkeys(players_of(strays), 0)),
        rounds=[*depths.rounds, *stray_rounds],
        places=_certain_places(stage, depths, out, is_winner_in_doubt),
        is_proved=not (breaches or strays or loose_ends or is_winner_in_doubt),
        is_finished=stage.is_closed or (is_decided and not is_winner_in_doubt),
        out=out,
        trees=[Tree(None, depths.rounds), *(Tree(None, [played]) for played in stray_rounds)],
        doubts=[
            *doubts_about_crowded_rounds(bouts, rounds),
            *map(plays_on_after_loss, breaches),
            *map(outside_the_draw, loose_ends),
        ],
    )


def _read_bracket(stage: StageInput, rounds: Mapping[int, Round], strays: Sequence[Bout]) -> tuple[Depths, list[Bout]]:
    """Return the depths of the stage's bouts without the strays, and the loose ends among them."""
    stray_ids = {stray.id for stray in strays}
    drawn = [bout for bout in stage.bouts if bout.id not in stray_ids]
    drawn_rounds = {bout.id: rounds[bout.id] for bout in drawn if bout.id in rounds}
    # While the event goes on, one match with no list of entrants is only a beginning.
    may_end = not stage.is_awaited and (stage.is_over or len(stage.bouts) > 1 or bool(stage.entrants))
    depths = read_depths(drawn, drawn_rounds, may_end=may_end, withdrawn=stage.withdrawn)
    return depths, list(_loose_ends(drawn, rounds, depths))


def _is_winner_in_doubt(final: Bout, finals: Sequence[Bout], put_out: set[int], loose_ends: Sequence[Bout]) -> bool:
    """Return whether other bouts speak against the final's winner being the winner of the stage.

    `finals` are all the bouts that are labelled as the final, which may be the best of three.
    """
    finals_won = Counter(bout.winner_id for bout in finals)
    loser_won_as_many = finals_won[final.loser_id] >= max(finals_won[final.winner_id], 1)
    plays_in_unknown_round = any(bout.round and final.winner_id in bout.pair for bout in loose_ends)
    return final.winner_id in put_out or final in loose_ends or loser_won_as_many or plays_in_unknown_round


def _certain_places(stage: StageInput, depths: Depths, out: set[int], is_winner_in_doubt: bool) -> Places:
    """Return the places that can no longer change. Once a playoff has closed the stage, all who are left are first."""
    if stage.is_closed:
        merits = dict.fromkeys(depths.standing, -1) | {player: depths.lost_at[player] for player in out}
        return rank(merits)
    if depths.final or depths.unopposed is not None:
        return {} if is_winner_in_doubt else dict(depths.standing)
    places: Places = {}
    if stage.entrants:
        places = places_from_entrant_count(depths.rounds, len(stage.entrants | players_of(stage.bouts)))
    for player in out:
        if depths.lost_at[player] <= depths.deepest_named:
            places[player] = depths.standing[player]
    return {player: place for player, place in places.items() if player not in depths.waiting}


def breaches_in_order(bouts: Iterable[Bout], lives: int) -> Iterator[Breach]:
    """Yield a breach for each bout of a player who has already lost `lives` times, going by the order given."""
    losses = Counter[int]()
    last_losses: dict[int, Bout] = {}
    for bout in bouts:
        loss = last_losses.get(bout.winner_id) or last_losses.get(bout.loser_id)
        if loss:
            yield Breach(loss, bout)
        losses[bout.loser_id] += 1
        if losses[bout.loser_id] == lives:
            last_losses[bout.loser_id] = bout


def _breaches_by_depth(
    bouts: Sequence[Bout], rounds: Mapping[int, Round], depth_of_bout: Mapping[int, int]
) -> Iterator[Breach]:
    """Yield the first breach of each player who plays on after a loss, going by the bouts' depths.

    One who plays a named round again has re-entered, which is no breach.
    """
    bouts_by_player = defaultdict(list)
    for bout in sorted(bouts, key=lambda bout: -depth_of_bout[bout.id]):
        bouts_by_player[bout.winner_id].append(bout)
        bouts_by_player[bout.loser_id].append(bout)
    for player, own_bouts in bouts_by_player.items():
        depths_won = {depth_of_bout[bout.id] for bout in own_bouts if bout.winner_id == player}
        loss = None
        for bout in own_bouts:
            depth = depth_of_bout[bout.id]
            allows_re_entry = bout.id in rounds and rounds[bout.id].phase is not Phase.NUMBERED
            if loss and not (allows_re_entry and depth == depth_of_bout[loss.id]):
                yield Breach(loss, bout)
                break
            if bout.loser_id == player and not (allows_re_entry and depth in depths_won):
                loss = bout


def _loose_ends(bouts: Sequence[Bout], rounds: Mapping[int, Round], depths: Depths) -> Iterator[Bout]:
    """Yield the bouts without a known round that do not lead up to the final, if those with a round reach one."""
    with_round = [bout for bout in bouts if bout.id in rounds]
    final = next((bout for bout in with_round if rounds[bout.id] == FINAL), None)
    unbeaten = players_of(with_round) - {bout.loser_id for bout in with_round}
    if depths.deepest_named < 0 and len(with_round) > 1 and len(unbeaten) == 1:
        final = with_round[-1]
    if final is None:
        return
    in_the_draw = depths.lost_at.keys() | {bout.winner_id for bout in with_round}
    is_after_final = False
    for bout in bouts:
        if bout.id not in rounds:
            is_another_final = "final" in caseless_key(bout.round)
            if is_after_final or bout.winner_id not in in_the_draw or is_another_final:
                yield bout
        if bout is final and len(with_round) > 1:
            is_after_final = True


def plays_on_after_loss(breach: Breach) -> Doubt:
    """Return the doubt about a player who plays on after being put out."""
    finding = warning(
        "plays_on_after_loss",
        "{where}{name} was put out in match {lost}, and plays on in match {match_id}. "
        "Check the winner, the stage and the round.",
        name=breach.loss.loser,
        lost=breach.loss.id,
        match_id=breach.later.id,
    )
    return Doubt(finding, (breach.loss.id, breach.later.id))


def outside_the_draw(bout: Bout) -> Doubt:
    """Return the doubt about a bout that does not fit the draw."""
    finding = warning(
        "outside_the_draw",
        "{where}Match {match_id} does not fit the draw. Check its stage and round.",
        match_id=bout.id,
    )
    return Doubt(finding, (bout.id,))


def doubts_about_crowded_rounds(bouts: Sequence[Bout], rounds: Mapping[int, Round]) -> Iterator[Doubt]:
    """Yield a doubt for each named round that has more bouts than there is room for, such as two finals."""
    by_named_round = defaultdict(list)
    for bout in bouts:
        if bout.id in rounds and rounds[bout.id].phase is Phase.KNOCKOUT:
            by_named_round[rounds[bout.id]].append(bout)
    for named_round, played in by_named_round.items():
        players_left = -named_round.step
        room = players_left // 2
        only_leads_to_placement = named_round.place == 0
        if len(played) <= room or only_leads_to_placement:
            continue
        if named_round == FINAL:
            finding = warning(
                "second_final",
                "{where}Match {match_id} is a second final, after match {first}. "
                "Check the class, the stage and the round.",
                match_id=played[1].id,
                first=played[0].id,
            )
        else:
            finding = warning(
                "crowded_round",
                "{where}“{round}” has {count} matches, and room for {room}. Check the class, the stage and the round.",
                round=played[0].round,
                count=len(played),
                room=room,
            )
        yield Doubt(finding, tuple(bout.id for bout in played))
