"""Making pairings of the matches that were typed before a class's first draw, so that the draw can go on from there."""

from collections.abc import Sequence

from app.faults import ConflictError, fault
from app.tournament.bouts import Bout, Bye, has_anyone_twice_in_a_round, in_rounds, players_of
from app.tournament.drawing.play import Play
from app.tournament.drawing.programme import StageRules
from app.tournament.drawing.schedule import add_missing_pairings
from app.tournament.drawing.stage_play import StagePlay
from app.tournament.labels import caseless_key, kind_of, round_number
from app.tournament.pairings import Pairing, Seat


def adopt(play: Play, bouts: Sequence[Bout], byes: Sequence[Bye]) -> Play:
    """Return a class that has no pairings, with its typed matches as played ones.

    Groups are adopted, and so are the numbered rounds of a Swiss or an elimination. A match with neither stage nor
    round stays outside the draw, as does one in a side event. Any other is refused.
    """
    left = [bout for bout in bouts if (bout.stage or bout.round) and kind_of(bout.stage) != "side"]
    pairings: list[Pairing] = []
    for rules in play.programme.first:
        labels = {caseless_key(rules.label)}
        if len(play.programme.first) == 1:
            labels.add("")
        own = [bout for bout in left if caseless_key(bout.stage) in labels]
        if not own or not _can_be_adopted(rules, own):
            continue
        left = [bout for bout in left if caseless_key(bout.stage) not in labels]
        if rules.method == "schedule":
            played = [_pairing_of(rules, bout) for bout in own]
            pairings += add_missing_pairings(rules, played, sorted(players_of(own)), draw=0)
        else:
            pairings += _adopt_rounds(play, rules, own, [bye for bye in byes if caseless_key(bye.stage) in labels])
    if left:
        typed = fault(
            "typed_already",
            "Match {match_id} was typed into this class, and a draw cannot go on from it. Type the rest too, or clear "
            "its stage and round to leave it outside the draw.",
            match_id=left[0].id,
        )
        raise ConflictError(typed)
    return play.with_pairings(pairings)


def _can_be_adopted(rules: StageRules, bouts: Sequence[Bout]) -> bool:
    """Return whether the matches show all that the stage's next draw depends on."""
    if rules.method == "schedule":
        return len({bout.pair for bout in bouts}) == len(bouts)
    are_numbered = all(round_number(bout.round) for bout in bouts)
    return rules.method != "bracket" and are_numbered and not has_anyone_twice_in_a_round(in_rounds(bouts))


def _adopt_rounds(play: Play, rules: StageRules, bouts: Sequence[Bout], byes: Sequence[Bye]) -> list[Pairing]:
    """Return the pairings of numbered rounds, with their byes.

    Refuse a round that leaves out someone who was in, unless that is the one who sat out in an elimination.
    """
    marked = {(round_number(bye.round), bye.player_id): bye for bye in byes}
    pairings: list[Pairing] = []
    for played in in_rounds(bouts):
        number = round_number(played.label) or 0
        so_far = StagePlay(rules, list(pairings), play.withdrawn, newcomers=play.entrants | players_of(bouts))
        left_out = so_far.contenders - players_of(played.bouts)
        unmarked = [player for player in left_out if (number, player) not in marked]
        if len(unmarked) > (0 if rules.is_table else 1):
            lacking = fault(
                "nothing_to_draw",
                "Round {number} lacks {count:entrant|entrants}. Enter their results, or mark a bye or an absence.",
                number=number,
                count=len(unmarked),
            )
            raise ConflictError(lacking)
        pairings += [_pairing_of(rules, bout) for bout in played.bouts]
        for player in sorted(left_out):
            if player in unmarked or not marked[number, player].is_absent:
                pairings.append(Pairing(stage=rules.label, draw=0, round=number, first=Seat(player)))
    return pairings


def _pairing_of(rules: StageRules, bout: Bout) -> Pairing:
    """Return the played pairing of a typed match. No draw has made it, so its draw is number 0."""
    return Pairing(
        stage=rules.label,
        draw=0,
        round=round_number(bout.round) or 1,
        first=Seat(bout.winner_id),
        second=Seat(bout.loser_id),
        match_id=bout.id,
        bout=bout,
    )
