"""The places, doubts and brackets that follow from some matches.

There is one case a line. `A>B:F` says that A beat B in the round F, and `A1 B?` that A came first and B has no
place yet.
"""

import re
from itertools import pairwise
from random import Random
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.tournament.appearances import appearances_in
from app.tournament.bouts import Bout, Bye
from app.tournament.declarations import Declarations, DeclaredStage, EnteredPlace, EnteredStage, Entrant
from app.tournament.findings import doubts_about
from app.tournament.labels import is_intermediate, kind_of, read_round
from app.tournament.layout import brackets_of, grid_of
from app.tournament.reading import read_classes
from app.tournament.stage_forms.verdict import StageForm
from tests.support import draws

DICE = st.randoms(use_true_random=True)


def event_class(text, stage_form=None, entrants="", is_over=True, entered=()):
    """Return the class that the matches in `text` make. A stage may follow the round: `A>B::Gruppe`."""
    bouts = []
    for number, word in enumerate(text.split(), start=1):
        players, _, labels = word.partition(":")
        winner, loser = players.split(">")
        round_label, _, stage = labels.partition(":")
        bouts.append(Bout(number, ord(winner), ord(loser), winner, loser, round_label or None, stage or None))
    declarations = Declarations(
        entered=entered,
        declared=[DeclaredStage(None, None, form=stage_form)] if stage_form else [],
        entrants=[Entrant(None, ord(name), name) for name in entrants],
    )
    return read_classes(bouts, declarations, is_over=is_over)[0]


def doubts(found, is_over=True):
    """Return the doubts about all the stages of a class."""
    return [doubt for stage in found.stages for doubt in doubts_about(found, stage, is_over=is_over)]


def doubt_codes(found):
    """Return the codes of the doubts about a class whose event is over."""
    return [doubt.fault.code for doubt in doubts(found)]


def places(class_or_stage):
    """Return the placings as text, such as `A1 B2 C?`."""
    return " ".join(f"{placing.name}{placing.place or '?'}" for placing in class_or_stage.placings)


# fmt: off
KNOCKOUTS = {
    "one match":                      ("A>B",                                       "A1 B2"),
    "a bye":                          ("B>C A>B",                                   "A1 B2 C3"),
    "the final written first":        ("A>B:F A>C:SF B>D:SF",                       "A1 B2 C3 D3"),
    "a preliminary round":            ("D>E:forrunde A>C:SF B>D:SF A>B:F",          "A1 B2 C3 D3 E5"),
    "numbers before names":           ("A>G:1 A>E:2 B>F:2 A>C:SF B>D:SF A>B:F",     "A1 B2 C3 D3 E5 F5 G7"),
    "numbers in any order":           ("A>B:2 A>C:1 B>D:1",                         "A1 B2 C3 D3"),
    "a bye in a numbered round":      ("A>B:1 C>D:1 E>F:1 A>C:2 A>E:3",             "A1 E2 C3 B4 D4 F4"),
    "the round never changed":        ("A>C:1 B>D:1 A>B:1",                         "A1 B2 C3 D3"),
    "only the final named":           ("A>B:F A>E A>C B>D",                         "A1 B2 C3 D3 E5"),
    "all named but the final":        ("A>C:SF B>D:SF B>A",                         "B1 A2 C3 D3"),
    "a bronze match":                 ("A>C:SF B>D:SF A>B:F D>C:bronsefinale",      "A1 B2 D3 C4"),
    "bronze without its semi-finals": ("A>B:F D>C:bronze",                          "A1 B2 D3 C4"),
    "only the bronze match named":    ("A>B:1 C>D:1 D>B:bronze A>C:2",              "A1 C2 D3 B4"),
    "a final with a number":          ("A>C:SF B>D:SF A>B:3",                       "A1 B2 C3 D3"),
    "bronze before the final":        ("A>C:SF B>D:SF D>C:bronze",                  "A? B? D3 C4"),
    "a re-entry":                     ("A>C:QF C>E:QF A>C:SF B>D:SF A>B:F",         "A1 B2 C3 D3 E5"),
    "a re-entry who is still in":     ("A>C:QF C>E:QF",                             "A? C? E5"),
    "partly known":                   ("C>D:R64 B>C:R16 A>B:F",                     "A1 B2 C9 D33"),
    "a way that ends in a win":       ("C>D:R32 A>B:F",                             "A1 B2 C9 D17"),
    "no final yet":                   ("A>C:SF B>D:SF",                             "A? B? C3 D3"),
    "one semi-final is no final":     ("A>C:SF",                                    "A? C3"),
    "nor is a preliminary round":     ("A>C:forrunde",                              "A? C?"),
    "unnamed and unfinished":         ("A>C B>D E>F G>H A>B",                       "A? E? G? B? C? D? F? H?"),
    "the best of three finals":       ("A>C:SF B>D:SF B>A:F A>B:F A>B:F",           "A1 B2 C3 D3"),
    "bronze that is called a final":  ("A>C:SF B>D:SF A>B:F C>D:F",                 "A1 B2 C3 D4"),
    "bronze without any label":       ("A>C B>D D>C A>B",                           "A1 B2 D3 C4"),
    "a match for fifth place":        ("A>E:QF B>F:QF C>G:QF A>B:F F>E:5.plass",    "A1 B2 C3 F5 E6 G7"),
    "a casual match beside the cup":  ("A>C:SF X>Y B>D:SF A>B:F",                   "A1 B2 C3 D3 X? Y?"),
    "a casual match after the final": ("A>C:SF B>D:SF A>B:F A>X",                   "A1 B2 C3 D3 X?"),
    "rounds under the stage heading": ("A>C::Semifinale B>D::Semifinale B>A::Finale", "B1 A2 C3 D3"),
}
TABLES = {
    "a Swiss with a final":           ("A>B:1 C>D:1 A>C:2 B>D:2 B>A:F",             "B1 A2 C3 D4"),
    "a Swiss by its label":           ("A>C::Monrad B>C::Monrad",                   "A1 B1 C3"),
    "level, and one beat the other":  ("B>A A>C A>D B>C D>B C>D",                   "B1 A2 C3 D4"),
    "a circle":                       ("A>B B>C C>A",                               "A1 B1 C1"),
    "a group that lacks a match":     ("A>B::Pulje A>C::Pulje",                     "A? B? C?"),
    "a round without a match or bye": ("A>B:1 C>D:1 A>E:2 B>C:2",                   "A1 B? C? D? E?"),
}
UNCLEAR = {
    "playing on after a loss":        "A>B B>C",
    "a club evening":                 "A>B A>B C>A D>B B>C A>D B>A",
    "a final that each won once":     "A>C:SF B>D:SF B>A:F A>B:F",
    "a superfinal that is lost":      "A>C:SF B>D:SF A>B:F E>A:Superfinale",
    "a superfinal that is won":       "A>C:SF B>D:SF A>B:F A>E:Superfinale",
    "a cup with bronze, or a Swiss":  "A>B:1 C>D:1 A>C:2 B>D:2",
    "only the winners' side":         "A>B::Vinnerside C>D::Vinnerside A>C::Vinnerside",
    "a final that was not replayed":  "A>B C>D A>C B>D C>B C>A",
    "a stranger who beats the winner": "A>C:1 B>D:1 A>B:2 X>A",
    "a playoff without the leader":   "A>C:SF B>D:SF A>B:F C>D::Playoff",
    "two cups in one class":          "A>B:F:Herrer C>D:F:Damer",
}
# The stage form that is declared, the entrants, the matches on an event's day, and the places so far.
UNDER_WAY = [
    (None,       "",            "A>B:1",                      "A? B?"),
    (None,       "",            "A>B:1 C>D:1 E>F:1",          "A? C? E? B? D? F?"),
    (None,       "ABCDEFGHIJK", "A>B:1 C>D:1 E>F:1",          "A? C? E? G? H? I? J? K? B9 D9 F9"),
    (None,       "ABCDEFGHIJK", "A>B C>D E>F",                "A? C? E? G? H? I? J? K? B9 D9 F9"),
    ("knockout", "ABCDEFGH",    "A>B:1 C>D:1 A>C:2",          "A? E? F? G? H? C3 B5 D5"),
    (None,       "",            "A>B:1 C>D:1 A>C:2",          "A1 C2 B3 D3"),
    ("double_elimination", "ABCD", "A>B:1 C>D:1 A>C:2 B>D:2 B>A:3", "A? B? C? D4"),
    (None,       "",            "A>B:1 C>D:1 E>F:1 A>C:2 B>E:2 D>F:2", "A? B? C? D? E? F?"),
    (None,       "",            "A>E:1:Main B>F:1:Main C>G:1:Main D>H:1:Main A>B:1:Playoff A>C:2:Playoff",
                                                              "A? B? C? D? E? F? G? H?"),
    (None,       "",            "A>B A>C B>C",                "A1 B2 C3"),
    (None,       "ABCD",        "A>B A>C B>C",                "A? B? C? D?"),
]
CLASSES = {
    "C>D:1:Second C>E:2:Second A>E:1:First A>C:2:First B>D:2:First A>C:SF:Playoff A>B:F:Playoff": "A1 B2 C3 E4 D5",
    "A>C:1 B>D:1 A>B:2 A>X":                                             "A1 B2 C3 D3",
    "A>C:1 X>Y B>D:1 A>B:2":                                             "A1 B2 C3 D3",
    "A>B::Gruppe A>C::Gruppe B>C::Gruppe X>A":                           "A1 B2 C3",
    "A>B::Gruppe A>C::Gruppe B>C::Gruppe C>B:B-finale":                  "A1 B2 C3",
    "A>B::Gr.Rød D>E::Gr.Blå D>A:F":                                     "D1 A2 B3 E3",
    "A>C:1:Cup B>D:1:Cup A>B:2:Cup X>A::Sideturnering":                  "A1 B2 C3 D3",
    "A>C:SF:Sluttspill B>D:SF:Sluttspill A>B:F:Finale":                  "A1 B2 C3 D3",
    "A>C:SF:A B>D:SF:A A>B:F:A C>D:F:B":                                 "A1 B2 C3 D3",
    "A>D:1 B>C:1 C>D:-1 A>B:2 B>C:-2 A>B:3":                             "A1 B2 C3 D4",
    "A>D:WSF B>C:WSF A>B:WF B>A:GF B>A:GFR C>D:LSF B>C:LF":              "B1 A2 C3 D4",
    "A>D B>C A>B B>A B>A C>D B>C":                                       "B1 A2 C3 D4",
    "A>B:GFR B>A:GF B>C:LF A>B:WF A>C:WSF":                              "A1 B2 C3",
    "A>C:1:Playoffs B>D:1:Playoffs A>B:2:Playoffs C>D:1:Lower C>B:2:Lower C>A:1:Storfinale C>A:2:Storfinale":
                                                                         "C1 A2 B3 D4",
}
FINDINGS = {
    "A>B::Gruppe B>C::Gruppe C>A::Gruppe C>A::Gruppe":   ["extra_match"],
    "A>B:F C>D:F":                                       ["second_final", "unclear_form"],
    "A>B:SF C>D:SF E>F:SF":                              ["crowded_round"],
    "A>B:QF B>C:SF":                                     ["plays_on_after_loss", "unclear_form"],
    "C>B:SF A>B:QF":                                     ["plays_on_after_loss", "unclear_form"],
    "A>B:F C>A:bronze":                                  ["outside_the_draw", "unclear_form"],
    "A>B::Gruppe B>C::Gruppe":                           ["missing_match"],
    "A>B:QF B>C:QF B>A:SF":                              [],
    "A>C:SF B>D:SF C>D:bronze A>B:F":                    [],
    "A>B:1 B>C:2 B>A:F":                                 ["bye_or_absent"] * 2,
    "A>B:F:Cup A>B:F:Oppsamling":                        [],
}
KINDS = {
    "group":       "gruppe, Gruppe A, GRUPPE 12, A-gruppe, Pulje2, Group B, Pool III, Round Robin 1, Gruppespill, A",
    "qualifying":  "Fighter, fighter 2",
    "consolation": "Oppsamling, TRØST, Trøsteturnering, Consolation 2, 2nd consolation, oppsamling B, The Plate",
    "side":        "Jackpot 3, Stoppot, Quarter Entry, Kvalifisering, Last chance, Siste sjanse, Blitz, Speed",
    "main":        "Hovedturnering, Sluttspill, Cup, Main, Playoff, Liverpool, Poolside, Speedway Open, Anything",
}
# fmt: on


@pytest.mark.parametrize("name", [*KNOCKOUTS, *TABLES])
def test_a_stages_matches_give_its_stage_form_and_its_places(name):
    text, expected = (KNOCKOUTS | TABLES)[name]
    (stage,) = event_class(text).stages
    assert places(stage) == expected
    assert stage.form == ("knockout" if name in KNOCKOUTS else "table")
    assert stage.finished == ("1" in expected)


@pytest.mark.parametrize("text", CLASSES)
def test_the_stages_of_a_class_together_give_its_places(text):
    assert places(event_class(text)) == CLASSES[text]


def test_an_event_that_is_over_has_a_winner_though_a_few_entrants_stayed_away():
    assert places(event_class("A>C B>D A>B", "knockout", entrants="ABCDE")) == "A1 B2 C3 D3"


def test_an_event_that_is_over_has_no_winner_while_half_the_draw_is_missing():
    found = event_class("A>C:1", "knockout", entrants="ABCDEFGH")
    assert found.main.winners == []
    assert doubt_codes(found) == ["no_winner"]


@pytest.mark.parametrize("name", UNCLEAR)
def test_matches_that_prove_no_stage_form_give_no_places(name):
    found = event_class(UNCLEAR[name])
    assert found.main.form == "unclear"
    assert found.main.finished is False
    assert {placing.place for placing in found.placings} == {None}
    assert doubt_codes(found)[-1] == "unclear_form"


@pytest.mark.parametrize(("stage_form", "entrants", "text", "expected"), UNDER_WAY)
def test_a_stage_under_way_claims_only_what_is_known(stage_form, entrants, text, expected):
    found = event_class(text, stage_form, entrants, is_over=False)
    assert sorted(places(found).split()) == sorted(expected.split())
    if entrants and found.main.form != "table":
        without_place = re.findall(r"(.)\?", expected)
        assert sorted(placing.name for placing in found.still_in) == sorted(without_place)
    else:
        assert found.still_in is None


@pytest.mark.parametrize(
    ("stage_form", "text", "expected", "match_ids"),
    [
        ("knockout", "A>B C>D A>C B>E", "A1 C2 B3 D3 E?", (1, 4)),
        ("knockout", "B>A:QF A>C:SF A>D:F", None, (1, 2)),
        ("double_elimination", "A>B A>B B>C A>C", "A1 C2 B3", (2, 3)),
    ],
)
def test_a_match_that_breaks_a_declared_stage_form_is_named(stage_form, text, expected, match_ids):
    found = event_class(text, stage_form)
    if expected:
        assert places(found) == expected
    else:
        assert not found.main.winners
    first_doubt = doubts(found)[0]
    assert first_doubt.fault.code == "plays_on_after_loss"
    assert first_doubt.match_ids == match_ids


@pytest.mark.parametrize(
    ("entered", "expected", "codes"),
    [
        ("A1", "A1 B2 C3 D3", []),
        ("D3 C4", "A1 B2 D3 C4", []),
        ("X3", "A1 B2 X3 C4 D4", []),
        ("B1", "B1 A2 C3 D3", ["places_contradicted"]),
    ],
)
def test_those_whom_entered_places_leave_out_keep_theirs(entered, expected, codes):
    given = [EnteredPlace(int(place), ord(name), name) for name, place in entered.split()]
    found = event_class("A>C:SF B>D:SF A>B:F", entered=[EnteredStage(None, None, None, given)])
    assert places(found) == expected
    assert doubt_codes(found) == codes


@pytest.mark.parametrize("text", FINDINGS)
def test_matches_that_cannot_be_right_raise_doubts(text):
    assert doubt_codes(event_class(text)) == FINDINGS[text]


def test_a_group_lacks_nothing_while_the_event_goes_on():
    found = event_class("A>B::Gruppe B>C::Gruppe", is_over=False)
    assert doubts(found, is_over=False) == []


def test_the_first_match_of_the_playoff_tells_that_a_group_lacks_a_match():
    found = event_class("A>B::Gruppe B>C::Gruppe A>B:F", is_over=False)
    (doubt,) = doubts(found, is_over=False)
    assert doubt.match_ids == (3,)
    assert doubt.fault.message.startswith("Gruppe: A and C have not met, and")


@pytest.mark.parametrize("kind", KINDS)
def test_a_stages_label_gives_its_kind(kind):
    for label in KINDS[kind].split(", "):
        assert kind_of(label) == kind, label


def test_a_stage_without_a_label_is_a_main_stage():
    assert kind_of(None) == "main"


@pytest.mark.parametrize(
    ("label", "place"),
    [
        ("Kamp om 3. plass", 3),
        ("Third place play-off", 3),
        ("3./4. plass", 3),
        ("5th place match", 5),
        ("plass 7", 7),
        ("9.-10. plass", 9),
        ("5.–8. plass", 0),
    ],
)
def test_the_label_of_a_placement_match_gives_the_winners_place(label, place):
    assert read_round(label).place == place


@pytest.mark.parametrize(
    ("label", "expected"), [("Mellomklassen", True), ("intermediate", True), ("Mester", False), (None, False)]
)
def test_the_intermediate_class_is_known_by_its_label(label, expected):
    assert is_intermediate(label) is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A>B::Gruppe1 C>D::Gruppe2 B>D::Trøst", "A1 C1 B2 D2"),
        ("B>A::Sluttspill A>B::Hovedturnering B>C::Hovedturnering", "B1 A2 C?"),
        ("X>Y A>C::Cup B>D::Cup A>B::Cup X>A", "A1 B2 C3 D3"),
        ("A>X A>B:F:Sluttspill", "A1 B2"),
        ("A>X B>Y A>B:F:Sluttspill", "A1 B2 X3 Y3"),
        ("A>B::Gruppe1 C>D::Gruppe2 B>D", "A1 C1 B2 D2"),
        ("A>B::Gruppe1 C>D::Gruppe2 C>A", "C1 A2 B3 D3"),
        ("A>B::Gruppe1 C>D::Gruppe2 B>D:B-finale C>A:A-finale", "C1 A2 B3 D3"),
    ],
)
def test_a_class_has_the_places_of_its_main_stage_or_else_of_its_groups(text, expected):
    assert places(event_class(text)) == expected


def test_those_who_play_only_a_side_event_are_no_entrants_of_the_class():
    found = event_class("A>B C>D::Jackpot")
    assert places(found) == "A1 B2"
    assert found.entrants == 2


def class_of_draw(matches, round_label):
    """Return the class that a random draw makes, where `round_label` gives each match's round."""
    bouts = [
        Bout(bout_id, match.winner, match.loser, str(match.winner), str(match.loser), round_label(match))
        for bout_id, match in enumerate(matches)
    ]
    return read_classes(bouts)[0]


def bouts_in_brackets(brackets):
    """Return every bout that is drawn in the brackets."""
    return [cell.bout for bracket in brackets for column in bracket.columns for cell in column.cells if cell.bout]


@given(dice=DICE, count=st.integers(2, 70))
def test_a_random_draw_with_byes_gives_its_places_back(dice, count):
    matches, expected = draws.knockout(dice, list(range(count)))
    shuffled = dice.sample(matches, len(matches))
    for order, round_label in (
        (shuffled, lambda match: match.name),
        (shuffled, lambda match: str(match.number)),
        (shuffled, lambda match: match.name if "inale" in match.name else str(match.number)),
        (matches, lambda match: match.name if match.name in ("Finale", "Semifinale") else None),
        (matches, lambda _: None),
    ):
        found = class_of_draw(order, round_label)
        assert {placing.player_id: placing.place for placing in found.placings} == expected
        assert found.main.finished is True
        assert doubts(found) == []


@given(dice=DICE, count=st.integers(3, 40))
def test_a_named_draw_that_is_under_way_gives_only_places_that_will_stand(dice, count):
    matches, expected = draws.knockout(dice, list(range(count)))
    so_far = matches[: dice.randrange(1, len(matches))]
    found = class_of_draw(so_far, lambda match: match.name)
    places_given = {placing.player_id: placing.place for placing in found.placings if placing.place}
    assert places_given == {match.loser: expected[match.loser] for match in so_far}
    assert not found.main.finished


DRAW_SIZES = [2, 3, 16, 17, 32, 100, 256]


def brackets_of_knockout(count):
    """Return the brackets of a random knockout between so many players."""
    matches, _ = draws.knockout(Random(count), list(range(count)))
    return brackets_of(class_of_draw(matches, lambda match: match.name).main)


@pytest.mark.parametrize("count", DRAW_SIZES)
def test_brackets_hold_every_match_once(count):
    drawn = bouts_in_brackets(brackets_of_knockout(count))
    assert sorted(bout.id for bout in drawn) == list(range(count - 1))


@pytest.mark.parametrize("count", DRAW_SIZES)
def test_each_bracket_fits_a_page_and_the_first_has_the_final(count):
    brackets = brackets_of_knockout(count)
    assert str(brackets[0].columns[-1].heading) == "Final"
    for bracket in brackets:
        assert bracket.rows <= 8
        assert len(bracket.columns) <= 4


@pytest.mark.parametrize("count", DRAW_SIZES)
def test_a_brackets_lines_lead_each_winner_to_their_next_match(count):
    for bracket in brackets_of_knockout(count):
        for column, following in pairwise(bracket.columns):
            for cell in column.cells:
                if cell.lead == "none":
                    continue
                (next_cell,) = (each for each in following.cells if each.row <= cell.row < each.row + each.rows)
                seats = [side.player_id for side in next_cell.sides]
                seats_by_lead = {"down": seats[:1], "up": seats[1:], "straight": seats}
                assert cell.bout.winner_id in seats_by_lead[cell.lead]


def random_event(dice):
    """Return bouts and declarations that are picked at random, and need make no sense."""
    labels = [None, "1", "2", "R16", "R17", "forrunde", "QF", "SF", "bronze", "F", "x", "5. plass", "Losers 1", "W1"]
    rounds = dice.sample(labels, dice.randint(1, 5))
    stage_labels = [None, "Gruppe", "Finale", "Trøst", "Monrad", "Sluttspill", "Fighter", "B-cup"]
    stages = dice.sample(stage_labels, dice.randint(1, 3))
    bouts = []
    for bout_id in range(dice.randint(1, 14)):
        winner, loser = dice.sample(range(dice.choice((3, 6, 30))), 2)
        bouts.append(Bout(bout_id, winner, loser, str(winner), str(loser), dice.choice(rounds), dice.choice(stages)))
    entered = EnteredStage(None, dice.choice(stages), None, [EnteredPlace(2, 1, "1")])
    declared = DeclaredStage(None, dice.choice(stages), form=dice.choice([None, *get_args(StageForm)]))
    byes = [Bye(player, player, str(player), dice.choice(rounds), dice.choice(stages)) for player in range(2)]
    declarations = Declarations(
        entered=[entered] if dice.random() < 0.25 else [],
        declared=dice.choice([[], [declared]]),
        entrants=[Entrant(None, player, str(player)) for player in range(dice.choice((0, 4, 9)))],
        byes=dice.choice([[], byes]),
    )
    return bouts, declarations


@given(dice=DICE)
def test_any_matches_at_all_give_every_player_one_placing(dice):
    bouts, declarations = random_event(dice)
    (found,) = read_classes(bouts, declarations, is_over=dice.random() < 0.7)
    in_rounds = [bout.id for stage in found.stages for played in stage.rounds for bout in played.bouts]
    assert sorted(in_rounds) == list(range(len(bouts)))
    assert all(doubt.fault.message for doubt in doubts(found))
    rows = [(appearance.stage_order, appearance.player_id) for appearance in appearances_in([found])]
    assert len(set(rows)) == len(rows)
    for stage in found.stages:
        listed = [placing.player_id for placing in stage.placings]
        assert len(set(listed)) == len(listed)
        assert {player for bout in stage.bouts for player in bout.pair} <= set(listed)
        assert stage.finished or not stage.winners
        if stage.form == "knockout":
            assert len(bouts_in_brackets(brackets_of(stage))) == len(stage.bouts) - len(stage.verdict.casual)
        if grid := grid_of(stage):
            assert all(len(row.cells) == len(grid.headings) for row in grid.rows)
