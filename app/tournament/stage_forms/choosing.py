"""A stage's form is declared, or proved by its matches, or else it is unclear and has no places."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Literal

from app.tournament.bouts import in_rounds, players_of, rounds_of
from app.tournament.labels import says_swiss
from app.tournament.places import around, followed_by, ranked
from app.tournament.stage_forms import elimination, knockout, table
from app.tournament.stage_forms.elimination import side_of_bout
from app.tournament.stage_forms.verdict import StageForm, StageInput, Tree, Verdict


def read_free_play(play: StageInput) -> Verdict:
    wins = Counter(bout.winner_id for bout in play.bouts)
    standing = ranked({player: -wins[player] for player in players_of(play.bouts)})
    return Verdict(standing, in_rounds(play.bouts), is_finished=play.is_over or play.is_closed)


StageFormOrUnclear = Literal[StageForm, "unclear"]
LIVES: dict[StageForm, int] = {"double_elimination": 2, "triple_elimination": 3}
_FORMS: dict[StageForm, Callable[[StageInput], Verdict]] = {
    "knockout": knockout.read_knockout,
    "table": table.read_table,
    **{form: partial(elimination.read_elimination, lives=lives) for form, lives in LIVES.items()},
    "free": read_free_play,
}


def _with_placement_matches(form: StageForm, play: StageInput) -> Verdict:
    """In any form, a match for a place gives that place and the next."""
    rounds = {key: each for key, each in rounds_of(play.bouts).items() if each.is_placement and form != "free"}
    placing, drawn = ([bout for bout in play.bouts if (bout.id in rounds) == is_so] for is_so in (True, False))
    found = _FORMS[form](play._replace(bouts=drawn)) if drawn else Verdict({}, [], is_proved=True, out=set())
    if not placing:
        return found
    if form in LIVES and not found.is_proved and (whole := _FORMS[form](play)).is_proved:
        return whole  # Its losers' final is called a bronze match.
    last = {rounds[bout.id].place: bout for bout in placing if rounds[bout.id].place}
    own = {player: place + n for place, x in last.items() for n, player in enumerate((x.winner_id, x.loser_id))}
    leading = {x for x, place in found.places.items() if place <= 2 and (found.out is not None or found.trees)}
    odd = [bout for bout in placing if bout.pair & leading]
    is_disputed, played = any(bout.pair & found.winners for bout in odd), in_rounds(placing)
    return replace(
        found,
        standing=followed_by(around(own, found.standing), dict.fromkeys(players_of(placing), 0)),
        rounds=found.rounds + played,
        places={} if is_disputed else around(own, found.places),
        is_proved=found.is_proved and not odd and len(own) == 2 * len(last),
        is_finished=found.is_finished and not is_disputed,
        out=found.out if found.out is None else found.out | players_of(placing),
        trees=[*found.trees, *(Tree(None, [each]) for each in played)],
        doubts=[*found.doubts, *knockout.crowded(placing, rounds), *map(knockout.outside_the_draw, odd)],
    )


def _read(form: StageForm, play: StageInput) -> Verdict:
    found = _with_placement_matches(form, play)
    return found if found.is_finished else replace(found, places={x: n for x, n in found.places.items() if n > 1})


def _possible(play: StageInput) -> Iterator[StageForm]:
    """A group or a Swiss says by its label that it is a table, and a winners' side that it is no knockout."""
    rounds = rounds_of(play.bouts)
    drawn = [bout for bout in play.bouts if bout.id not in rounds or not rounds[bout.id].is_placement]
    says_table = play.is_group or any(says_swiss(bout.stage) for bout in drawn)
    if says_table and not all(knockout.has_named_rounds([bout]) for bout in drawn):
        yield "table"
        return
    plain: list[StageForm] = [] if any(map(side_of_bout, drawn)) else ["knockout", "table"]
    plain = plain[:1] if len(drawn) == 1 else plain
    tried = [play, play._replace(bouts=drawn)] if drawn else []
    by_losses = [form for form, lives in LIVES.items() if any(elimination.is_played_out(x, lives) for x in tried)]
    yield from by_losses + plain if len(players_of(drawn)) == 2 else plain + by_losses


def _judged(play: StageInput, declared: StageForm | None) -> tuple[StageFormOrUnclear, Verdict]:
    """An undeclared form must account for every match, and no other that does may give other places."""
    if declared:
        return declared, _read(declared, play)
    read = {form: _read(form, play) for form in _possible(play)}
    if play.lacks_the_leaders:  # It may be a playoff under way, but it decides nothing.
        read = {form: each for form, each in read.items() if not each.is_finished}
    proved = [(form, each) for form, each in read.items() if each.is_proved]
    if proved and all(each.places == proved[0][1].places for _, each in proved):
        return proved[0]
    is_a_cup = "knockout" in read and not proved and knockout.has_named_rounds(play.bouts)
    return "unclear", replace(
        read_free_play(play), is_finished=False, doubts=read["knockout"].doubts if is_a_cup else []
    )


def choose_stage_form(play: StageInput, declared: StageForm | None) -> tuple[StageFormOrUnclear, Verdict]:
    """Matches without a round are casual where only the others make a draw, and its winner lost none of them."""
    if not play.bouts:
        return declared or "unclear", Verdict({}, [], out=None if declared in ("table", "free", None) else set())
    form, whole = _judged(play, declared)
    drawn, casual = ([bout for bout in play.bouts if bool(bout.round) == has_round] for has_round in (True, False))
    if whole.is_proved or not casual or len(drawn) < 2 or form == "free":
        return form, whole
    own, found = _judged(play._replace(bouts=drawn), declared)
    if not (found.is_proved and found.is_finished) or any(bout.loser_id in found.winners for bout in casual):
        return form, whole
    return own, replace(found, rounds=found.rounds + in_rounds(casual), casual=casual)
