"""Each form is played by dice, whole and damaged."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.tournament.bouts import Bout, Bye
from app.tournament.classes import read_classes
from app.tournament.declarations import Declarations, DeclaredStage
from app.tournament.layout import brackets_of, grid_of
from tests.support import draws

DICE = st.randoms(use_true_random=True)
LIVES = {"knockout": 1, "double_elimination": 2, "triple_elimination": 3}
LABELS = {
    "none": lambda match: (None, None),
    "numbers": lambda match: (str(match.number), None),
    "stages": lambda match: (str(match.number), match.name),
    "sides": lambda match: (match.name if "Final" in match.name else f"{match.name} Round {match.number}", None),
    "signed": lambda match: (str({"Winners": 1, "Losers": -1}.get(match.name, 99) * match.number), None),
    "names": lambda match: (match.name, None),
}


def read(matches, labels, form=None, byes=()):
    bouts = [Bout(n, m.winner, m.loser, str(m.winner), str(m.loser), *LABELS[labels](m)) for n, m in enumerate(matches)]
    return read_classes(
        bouts, Declarations(declared=[DeclaredStage(None, None, None, form)] if form else [], byes=byes)
    )[0]


def places(found):
    return {each.player_id: each.place for each in found.placings}


@given(dice=DICE, count=st.integers(3, 40))
def test_a_double_elimination_bracket_gives_its_places_back(dice, count):
    matches, expected = draws.double_bracket(dice, list(range(count)))
    side_by_side = sorted(matches, key=lambda match: ("Grand Final", "Losers", "Winners").index(match.name))
    for order, labels in (
        (matches, "none"),
        (matches, "signed"),
        (matches[::-1], "signed"),
        (matches[::-1], "sides"),
        (side_by_side, "sides"),
    ):
        found = read(order, labels)
        assert (places(found), found.main.form) == (expected, "double_elimination")
    drawn = [slot.bout.id for part in brackets_of(found.main) for x in part.columns for slot in x.cells if slot.bout]
    assert sorted(drawn) == list(range(len(matches)))


@given(dice=DICE, count=st.integers(2, 30), form=st.sampled_from(["double_elimination", "triple_elimination"]))
def test_an_elimination_that_is_drawn_anew_gives_its_places_back(dice, count, form):
    matches, expected = draws.drawn_anew(dice, list(range(count)), LIVES[form])
    found = read(dice.sample(matches, len(matches)), "numbers", form)
    assert places(found) == expected
    assert found.main.verdict.is_proved
    if cells := grid_of(found.main):
        assert [row.total for row in cells.rows[1:]] == [LIVES[form]] * (count - 1)
    assert places(read(matches, "numbers")) == expected or count < 5  # So few may all have met equally often.


@given(dice=DICE, count=st.integers(6, 25), rounds=st.integers(2, 4))
def test_a_swiss_with_byes_gives_its_places_back_and_never_guesses_a_bye(dice, count, rounds):
    matches, byes, expected = draws.swiss(dice, list(range(count)), rounds)
    found = read(matches, "numbers", byes=[Bye(n, player, str(player), str(n)) for n, player in byes.items()])
    assert (places(found), found.main.form) == (expected, "table")
    unsaid = read(matches, "numbers")
    assert all(place in (None, expected[player]) for player, place in places(unsaid).items())
    assert {(gap.player_id, int(gap.round)) for gap in unsaid.main.verdict.gaps} == {(x, n) for n, x in byes.items()}


@given(dice=DICE, count=st.sampled_from([16, 32, 64]))
def test_a_munkebjerg_gives_every_entrant_a_place_and_the_winner_a_whole_way(dice, count):
    matches, expected = draws.munkebjerg(dice, list(range(count)))
    found = read(matches, "stages")
    assert places(found) == expected
    winner = found.placings[0].player_id
    assert {x.id for x in found.bouts_of(winner)} == {n for n, match in enumerate(matches) if winner in match[:2]}


def damaged(dice, matches, count):
    matches = list(matches)
    for _ in range(dice.randint(1, 3)):
        n, kind = dice.randrange(len(matches)), dice.choice(["drop", "swap", "add"])
        if kind == "add":
            winner, loser = dice.sample(range(count + 1), 2)
            matches.insert(dice.randint(0, len(matches)), matches[n]._replace(winner=winner, loser=loser))
        elif kind == "swap":
            matches[n] = matches[n]._replace(winner=matches[n].loser, loser=matches[n].winner)
        else:
            del matches[n]
    return matches


@pytest.mark.parametrize("form", LIVES)
@given(dice=DICE, count=st.integers(6, 16))
def test_whoever_is_named_winner_of_a_damaged_draw_has_not_been_put_out(form, dice, count):
    """The damage can make a sound Swiss, which puts nobody out."""
    players = list(range(count))
    whole = draws.knockout(dice, players) if form == "knockout" else draws.drawn_anew(dice, players, LIVES[form])
    for matches in (damaged(dice, whole[0], count) for _ in range(5)):
        for labels in ("none", "numbers", "names")[: 2 + (form == "knockout")]:
            for declared in (form, None):
                main = read(matches, labels, declared).main
                for winner in (each.player_id for each in main.winners if main.form != "table"):
                    re_entered = {x.name for x in matches if x.winner == winner and labels == "names"}
                    losses = Counter(x.loser for x in matches if x.name not in re_entered)
                    assert losses[winner] < LIVES[main.form]
                    assert len(main.winners) == 1
