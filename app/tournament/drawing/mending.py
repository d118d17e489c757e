"""Bringing a class's pairings into line with what has happened. It never changes a pairing that is played.

One function, `mend`, is called after every change: a result, a correction, a void, a withdrawal, or another list of
entrants. It does not need to know which it was. It changes as few pairings as it can, since they may be under way.
"""

from dataclasses import replace

from app.tournament.drawing import bracket
from app.tournament.drawing.chance import Chance, shuffled
from app.tournament.drawing.play import Play
from app.tournament.drawing.programme import StageRules
from app.tournament.drawing.rounds import fill_round, free_players, is_down_to_final, room_for_matches
from app.tournament.drawing.schedule import add_missing_pairings
from app.tournament.drawing.stage_play import StagePlay
from app.tournament.pairings import Pairing


def mend(play: Play, chance: Chance) -> Play:
    """Return the class with its unplayed pairings as the results, the entrants and the withdrawals now have them."""
    play = _unseat_those_struck_off(play)
    play = _seat_late_entrants(play, chance)
    for rules in play.programme.stages:  # In the order of play, since each depends on those before it.
        if rules is play.programme.playoff:
            play = _reseat_playoff(play)
        pairings = [pairing.with_absences(play.withdrawn) for pairing in play.pairings_in(rules)]
        if rules.method == "bracket":
            pairings = bracket.move_winners_on(pairings, play.withdrawn)
        if pairings != play.pairings_in(rules):
            play = play.with_stage(rules, pairings)
        if rules.method in ("swiss", "elimination"):
            play = _mend_last_round(play, rules, chance)
    return play


def _unseat_those_struck_off(play: Play) -> Play:
    """Empty the seats of those who have been taken off the list of entrants without having played."""
    struck_off = play.seated - play.entrants - play.have_played
    if not struck_off:
        return play
    emptied = [pairing.with_players_replaced(dict.fromkeys(struck_off)) for pairing in play.pairings]
    return play.with_pairings(pairing for pairing in emptied if pairing.players or pairing.slot)


def _seat_late_entrants(play: Play, chance: Chance) -> Play:
    """Give late entrants a seat in a bracket, or in the smallest group. A round that is drawn anew finds its own."""
    for player in shuffled(play.late_entrants, chance):
        stage = min(play.first, key=lambda each: len(each.players))
        if stage.rules.method == "bracket":
            play = play.with_stage(stage.rules, bracket.seat_late_entrant(stage.pairings, player, chance))
        elif stage.rules.method == "schedule":
            players = [*sorted(stage.players), player]
            play = play.with_stage(
                stage.rules, add_missing_pairings(stage.rules, stage.pairings, players, play.last_draw)
            )
    return play


def _awaits_a_replacement(play: Play) -> bool:
    """Return whether a pairing's match has been voided. Who goes on is not known until its result is entered anew."""
    return any(pairing.match_id for pairing in play.open_pairings)


def _mend_last_round(play: Play, rules: StageRules, chance: Chance) -> Play:
    """Draw again the unplayed pairings of a stage's last round that are now wrong, with those who lack one."""
    stage = next(each for each in play.stages if each.rules is rules)
    if not stage.pairings or _awaits_a_replacement(play) or (rules.leads_on and play.has_playoff_begun):
        return play
    number = stage.last_round
    wrong = [pairing for pairing in stage.in_round(number) if _is_wrong(stage, pairing)]
    takes_losers = stage is play.fighter or stage is play.consolation
    if not wrong and (takes_losers or not _has_someone_to_seat(stage)):
        return play
    draw = max(pairing.draw for pairing in stage.in_round(number))
    kept = [pairing for pairing in stage.pairings if pairing not in wrong]
    without_wrong = replace(stage, pairings=kept, newcomers=stage.newcomers | stage.contenders)
    return play.with_stage(rules, fill_round(without_wrong, number, draw, chance))


def _is_wrong(stage: StagePlay, pairing: Pairing) -> bool:
    """Return whether an unplayed pairing has a player who was out or does not belong, or is a final no longer."""
    if pairing.result:
        return False
    for player in pairing.players:
        was_out = player in stage.last_losses and stage.last_losses[player].round < pairing.round
        if was_out or player in stage.intruders:
            return True
    return pairing.is_open and pairing.is_final and not is_down_to_final(stage)


def _has_someone_to_seat(stage: StagePlay) -> bool:
    """Return whether a round is under way, and has someone without a seat, or two who sit out and could play."""
    pairings = stage.in_round(stage.last_round)
    is_over = any(pairing.result for pairing in pairings) and not stage.open_pairings
    if is_over or stage.rules.has_ended:
        return False
    seated = {player for pairing in pairings for player in pairing.players}
    return room_for_matches(stage, stage.last_round) > 0 or not free_players(stage, stage.last_round) <= seated


def _reseat_playoff(play: Play) -> Play:
    """Give the seats of those who no longer go on, and have not played there, to those who do.

    If a tie leaves that open and the playoff has not begun, it is taken away, for the host to draw again.
    """
    playoff = play.main
    if playoff is None or not (playoff.pairings and play.qualifiers):
        return play
    missing = [player for each in play.qualifiers for player in sorted(each.sure) if player not in playoff.players]
    leaving = list(
        dict.fromkeys(player for stage in play.feeders for player in sorted(stage.players & playoff.intruders))
    )
    if len(missing) != len(leaving):
        return play if play.has_playoff_begun else play.with_stage(playoff.rules, [])
    have_played = {player for bout in playoff.results for player in bout.pair}
    new_ids = {old: new for old, new in zip(leaving, missing, strict=True) if old not in have_played}
    return play.with_stage(playoff.rules, [pairing.with_players_replaced(new_ids) for pairing in playoff.pairings])
