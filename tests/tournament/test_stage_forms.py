"""Each stage form is played by dice, whole and damaged."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.tournament.bouts import Bout, Bye
from app.tournament.declarations import Declarations, DeclaredStage
from app.tournament.layout import brackets_of, grid_of
from app.tournament.reading import read_classes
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


def read_class(matches, labels, stage_form=None, byes=()):
    """Return the class that the matches make, when they are labelled in one of the ways in `LABELS`."""
    bouts = [
        Bout(bout_id, match.winner, match.loser, str(match.winner), str(match.loser), *LABELS[labels](match))
        for bout_id, match in enumerate(matches)
    ]
    declared = [DeclaredStage(None, None, form=stage_form)] if stage_form else []
    return read_classes(bouts, Declarations(declared=declared, byes=byes))[0]


def places(event_class):
    """Return each player's place, by player id."""
    return {placing.player_id: placing.place for placing in event_class.placings}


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
        found = read_class(order, labels)
        assert places(found) == expected
        assert found.main.form == "double_elimination"
    cells = [cell for bracket in brackets_of(found.main) for column in bracket.columns for cell in column.cells]
    assert sorted(cell.bout.id for cell in cells if cell.bout) == list(range(len(matches)))


@given(dice=DICE, count=st.integers(2, 30), stage_form=st.sampled_from(["double_elimination", "triple_elimination"]))
def test_an_elimination_that_is_drawn_anew_gives_its_places_back(dice, count, stage_form):
    matches, expected = draws.drawn_anew(dice, list(range(count)), LIVES[stage_form])
    shuffled = dice.sample(matches, len(matches))
    declared = read_class(shuffled, "numbers", stage_form)
    assert places(declared) == expected
    assert declared.main.verdict.is_proved
    if grid := grid_of(declared.main):
        assert [row.total for row in grid.rows[1:]] == [LIVES[stage_form]] * (count - 1)
    undeclared = read_class(matches, "numbers")
    assert places(undeclared) == expected or count < 5  # So few may all have met equally often.


@given(dice=DICE, count=st.integers(6, 25), rounds=st.integers(2, 4))
def test_a_swiss_with_byes_gives_its_places_back(dice, count, rounds):
    matches, bye_by_round, expected = draws.swiss(dice, list(range(count)), rounds)
    byes = [Bye(number, player, str(player), str(number)) for number, player in bye_by_round.items()]
    found = read_class(matches, "numbers", byes=byes)
    assert places(found) == expected
    assert found.main.form == "table"


@given(dice=DICE, count=st.integers(6, 25), rounds=st.integers(2, 4))
def test_a_swiss_never_guesses_a_bye_but_shows_the_gap(dice, count, rounds):
    matches, bye_by_round, expected = draws.swiss(dice, list(range(count)), rounds)
    found = read_class(matches, "numbers")
    assert all(place in (None, expected[player]) for player, place in places(found).items())
    assert {(int(gap.round), gap.player_id) for gap in found.main.verdict.gaps} == set(bye_by_round.items())


@given(dice=DICE, count=st.sampled_from([16, 32, 64]))
def test_a_munkebjerg_gives_every_entrant_a_place_and_the_winner_all_their_bouts(dice, count):
    matches, expected = draws.munkebjerg(dice, list(range(count)))
    found = read_class(matches, "stages")
    assert places(found) == expected
    winner = found.placings[0].player_id
    played_by_winner = {bout_id for bout_id, match in enumerate(matches) if winner in (match.winner, match.loser)}
    assert {bout.id for bout in found.bouts_of(winner)} == played_by_winner


def damage(dice, matches, count):
    """Return the matches with one to three of them dropped, swapped or added."""
    matches = list(matches)
    for _ in range(dice.randint(1, 3)):
        index = dice.randrange(len(matches))
        match = matches[index]
        kind = dice.choice(["drop", "swap", "add"])
        if kind == "add":
            winner, loser = dice.sample(range(count + 1), 2)
            matches.insert(dice.randint(0, len(matches)), match._replace(winner=winner, loser=loser))
        elif kind == "swap":
            matches[index] = match._replace(winner=match.loser, loser=match.winner)
        else:
            del matches[index]
    return matches


def count_losses(player, matches, labels):
    """Return a player's losses, without those in a named round that they re-entered and won."""
    rounds_won = set()
    if labels == "names":
        rounds_won = {match.name for match in matches if match.winner == player}
    return sum(match.loser == player and match.name not in rounds_won for match in matches)


@pytest.mark.parametrize("stage_form", LIVES)
@given(dice=DICE, count=st.integers(6, 16))
def test_whoever_is_named_winner_of_a_damaged_draw_has_not_been_put_out(stage_form, dice, count):
    players = list(range(count))
    if stage_form == "knockout":
        whole, _ = draws.knockout(dice, players)
        labellings = ("none", "numbers", "names")
    else:
        whole, _ = draws.drawn_anew(dice, players, LIVES[stage_form])
        labellings = ("none", "numbers")
    for _ in range(5):
        matches = damage(dice, whole, count)
        for labels, declared in product(labellings, (stage_form, None)):
            main = read_class(matches, labels, declared).main
            if main.form == "table":  # The damage can make a sound Swiss, which puts nobody out.
                continue
            for winner in main.winners:
                assert count_losses(winner.player_id, matches, labels) < LIVES[main.form]
                assert len(main.winners) == 1
