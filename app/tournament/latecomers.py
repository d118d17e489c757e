"""Finding a *latecomer*: a player whose first match in a cup is against the one who had already won it.

A bye skips one round. So a newcomer who meets the winner of a single match is ordinary, and is no latecomer. One who
meets the last of three or more has skipped at least two rounds, and only a person can say whether that was meant.
"""

from collections import Counter
from collections.abc import Sequence

from app.tournament.bouts import Bout, has_named_rounds, players_of
from app.tournament.classes import EventClass
from app.tournament.labels import caseless_key
from app.tournament.qualifying import is_feeder
from app.tournament.stage_forms.choosing import LIVES

_LIVES = {"knockout": 1, **LIVES}
_FEWEST_PLAYERS = 3


def latecomers_in(event_class: EventClass) -> dict[int, Bout]:
    """Return the first bout of each latecomer in a class's main stage, by player id.

    There are none where a list of entrants, pairings or entered places say who belongs, or named rounds give the final.
    """
    main, declarations = event_class.main, event_class.declarations
    if main is None or declarations.entrants or event_class.play or event_class.league or main.is_settled_by_host:
        return {}
    bouts = [bout for bout in main.bouts if bout not in main.verdict.casual]
    labels = {caseless_key(label) for label in main.labels}
    has_single_final = any(each.single_final for each in declarations.declared if caseless_key(each.stage) in labels)
    qualified = {player for stage in event_class.stages if is_feeder(stage) for player in players_of(stage.bouts)}
    found: dict[int, Bout] = {}
    for stage_form, lives in _LIVES.items():
        is_ruled_out = main.is_declared and main.form != stage_form
        if not is_ruled_out and not (lives == 1 and has_named_rounds(bouts)):
            found |= _latecomers(bouts, lives, declarations.withdrawn, has_single_final=has_single_final)
    return {player: bout for player, bout in found.items() if player not in qualified and not has_named_rounds([bout])}


def _latecomers(
    bouts: Sequence[Bout], lives: int, withdrawn: frozenset[int], *, has_single_final: bool
) -> dict[int, Bout]:
    """Return each latecomer's first bout, if `lives` losses put a player out. Return none if the bouts deny that.

    One who loses takes only second place. That counts after a final between two who had both played before, since a
    player who meets one newcomer after another is rather in a table.
    """
    found: dict[int, Bout] = {}
    losses = Counter[int]()
    have_played: set[int] = set()
    left: set[int] = set()
    has_had_a_final = False
    for bout in bouts:
        if any(losses[player] == lives for player in bout.pair):
            return {}
        newcomers = bout.pair - have_played
        is_won = len(left) == 1 and len(have_played) >= _FEWEST_PLAYERS
        if is_won and left < bout.pair and newcomers and (bout.winner_id in newcomers or has_had_a_final):
            found |= dict.fromkeys(newcomers, bout)
        else:
            has_had_a_final = not newcomers
            if bout.pair.isdisjoint(found):  # Others go on playing, so it had not been won.
                found.clear()
        have_played |= newcomers
        left |= newcomers - withdrawn
        losses[bout.loser_id] += 1
        if losses[bout.loser_id] == lives or (has_single_final and has_had_a_final and left == bout.pair):
            left.discard(bout.loser_id)
    return found
