"""A stage's form is declared, or proved by its matches, or else it is unclear and has no places."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Literal

from app.tournament.bouts import in_rounds, players_of, rounds_of
from app.tournament.forms import breaches, elimination, free, knockout, table
from app.tournament.forms.orders import side_of_bout
from app.tournament.forms.verdict import Form, Play, Tree, Verdict
from app.tournament.labels import says_swiss
from app.tournament.places import around, followed_by

StageForm = Literal[Form, "unclear"]
LIVES: dict[Form, int] = {"double_elimination": 2, "triple_elimination": 3}
_FORMS: dict[Form, Callable[[Play], Verdict]] = {
    "knockout": knockout.read,
    "table": table.read,
    **{form: partial(elimination.read, lives=lives) for form, lives in LIVES.items()},
    "free": free.read,
}


def _with_placement_matches(form: Form, play: Play) -> Verdict:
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
        doubts=[*found.doubts, *breaches.crowded(placing, rounds), *map(breaches.outside_the_draw, odd)],
    )


def _read(form: Form, play: Play) -> Verdict:
    found = _with_placement_matches(form, play)
    return found if found.is_finished else replace(found, places={x: n for x, n in found.places.items() if n > 1})


def _possible(play: Play) -> Iterator[Form]:
    """A group or a Swiss says by its label that it is a table, and a winners' side that it is no knockout."""
    rounds = rounds_of(play.bouts)
    drawn = [bout for bout in play.bouts if bout.id not in rounds or not rounds[bout.id].is_placement]
    says_table = play.is_group or any(says_swiss(bout.stage) for bout in drawn)
    if says_table and not all(knockout.has_named_rounds([bout]) for bout in drawn):
        yield "table"
        return
    plain: list[Form] = [] if any(map(side_of_bout, drawn)) else ["knockout", "table"]
    plain = plain[:1] if len(drawn) == 1 else plain
    tried = [play, play._replace(bouts=drawn)] if drawn else []
    by_losses = [form for form, lives in LIVES.items() if any(elimination.is_played_out(x, lives) for x in tried)]
    yield from by_losses + plain if len(players_of(drawn)) == 2 else plain + by_losses


def _judged(play: Play, declared: Form | None) -> tuple[StageForm, Verdict]:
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
    return "unclear", replace(free.read(play), is_finished=False, doubts=read["knockout"].doubts if is_a_cup else [])


def judge(play: Play, declared: Form | None) -> tuple[StageForm, Verdict]:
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
