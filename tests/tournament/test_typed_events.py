"""Events as an organiser types them: with slips in the labels, and with players who go home.

`A>B:SF:Gruppe_B` says that A beat B in the round SF of the stage Gruppe B, and `A1 B?` that A came first and B has no
place yet.
"""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.tournament.bouts import Bout
from app.tournament.declarations import Declarations, DeclaredStage, Entrant, Withdrawal
from app.tournament.findings import doubts_about, doubts_about_labels
from app.tournament.labels import class_key
from app.tournament.reading import read_classes
from tests.support import draws

DICE = st.randoms(use_true_random=True)
GROUPS = "A>B::Gruppe_A A>C::Gruppe_A B>C::Gruppe_A D>E::Gruppe_B D>F::Gruppe_B E>F::Gruppe_B"
WITH_PLAYOFF = [
    DeclaredStage(None, "Gruppe A", "group"),
    DeclaredStage(None, "Gruppe B", "group"),
    DeclaredStage(None, "Sluttspill", form="knockout"),
]
DROPOUT = "A>D:Winners_Round_1 B>C:Winners_Round_1 A>B:Winners_Final B>C:Losers_Final A>B:Grand_Final"


def bouts_in(text, event_class=None, first_id=1):
    bouts = []
    for number, word in enumerate(text.split(), start=first_id):
        pair, round_label, stage = [*word.replace("_", " ").split(":"), "", ""][:3]
        winner, loser = pair.split(">")
        labels = (round_label or None, stage or None, event_class)
        bouts.append(Bout(number, ord(winner), ord(loser), winner, loser, *labels))
    return bouts


def read(text, *, declared=(), entrants="", withdrawn="", is_over=True, **main_stage):
    """Return the class that the matches make. Further keywords are declared of its main stage."""
    declarations = Declarations(
        declared=[DeclaredStage(None, None, **main_stage)] if main_stage else declared,
        entrants=[Entrant(None, ord(name), name) for name in entrants],
        withdrawals=[Withdrawal(None, ord(name), name) for name in withdrawn],
    )
    (found,) = read_classes(bouts_in(text), declarations, is_over=is_over)
    return found


def places(class_or_stage):
    return " ".join(f"{placing.name}{placing.place or '?'}" for placing in class_or_stage.placings)


def findings(found, is_over=True):
    doubts = [doubt for stage in found.stages for doubt in doubts_about(found, stage, is_over=is_over)]
    return [doubt.fault for doubt in (*doubts_about_labels(found, [found]), *doubts)]


def codes(found, is_over=True):
    return [finding.code for finding in findings(found, is_over)]


@pytest.mark.parametrize("is_over", [True, False])
@pytest.mark.parametrize("declared", [[], WITH_PLAYOFF])
@pytest.mark.parametrize(
    "playoff",
    [
        "E>A:SF D>B:SF E>D:F",
        "E>A D>B E>D",
        "E>A:SF:Gruppe_B D>B:SF:Gruppe_B E>D:F:Gruppe_B",
        "E>D:F:Gruppe_B E>A:SF:Gruppe_B D>B:SF:Gruppe_B",
        "E>A::Gruppe_B D>B::Gruppe_B E>D::Gruppe_B",
        "E>A::Gruppe_B D>B::Gruppe_B E>D:F:Gruppe_B",
        "E>A:SF:Gruppe_A D>B:SF:Gruppe_A E>D:F:Gruppe_B",
        "E>A:SF:Gruppe_B D>B:SF:Gruppe_B E>D:F:Sluttspill",
        "E>A:SF:Sluttspill D>B:SF:Sluttspill E>D:F",
        "E>A:SF D>B:SF E>D:F:Gruppe_B",
        "E>A D>B E>D:F:Sluttspill",
    ],
)
def test_a_playoff_is_found_under_no_stage_or_that_of_a_group(playoff, declared, is_over):
    found = read(f"{GROUPS} {playoff}", declared=declared, entrants="ABCDEF", is_over=is_over)
    assert places(found) == "E1 D2 A3 B3 C5 F5"
    assert found.still_in is None
    assert codes(found, is_over) == []


def test_a_playoff_is_found_under_the_label_of_the_swiss_before_it():
    declared = [DeclaredStage(None, "Monrad", form="table"), WITH_PLAYOFF[-1]]
    swiss = "A>C:1:Monrad B>D:1:Monrad A>B:2:Monrad C>D:2:Monrad"
    assert places(read(f"{swiss} B>A:F:Monrad", declared=declared)) == "B1 A2 C3 D4"


def test_a_groups_own_final_is_not_taken_for_the_playoffs():
    found = read(f"{GROUPS} B>A:F:Gruppe_A", declared=WITH_PLAYOFF, is_over=False)
    assert found.main.bouts == []


def test_a_group_match_under_the_other_groups_label_is_a_finding_and_no_playoff():
    found = read(GROUPS.replace("D>E::Gruppe_B", "D>E::Gruppe_A"), declared=WITH_PLAYOFF, is_over=False)
    assert found.main.bouts == []
    assert codes(found, is_over=False) == ["two_groups"] * 2


@pytest.mark.parametrize("label", ["Qualification", "Qualifying_round", "Preliminary", "Innledende_runde"])
def test_a_qualification_leads_to_the_main_draw(label):
    qualification = GROUPS.replace("Gruppe_A", label).replace("Gruppe_B", label)
    found = read(f"{qualification} B>D:SF:Main_Draw E>A:SF:Main_Draw B>E:F:Main_Draw")
    assert places(found) == "B1 E2 A3 D3 C5 F5"
    assert codes(found) == []


@pytest.mark.parametrize(
    "playoffs",
    [
        "B>A:F:Gold D>C:F:Silver",
        "D>C:F:Sølvsluttspill B>A:F:Gullsluttspill",
        "B>A:F:Playoff D>C:F:Silver_playoff",
        "B>A:Gullfinale D>C:Sølvfinale",
        "B>A:F:Gold D>C:F:Silver F>E:F:Bronze",
    ],
)
def test_a_silver_playoff_has_places_of_its_own(playoffs):
    swiss = "A>F:1:Monrad B>E:1:Monrad C>D:1:Monrad A>C:2:Monrad B>D:2:Monrad E>F:2:Monrad"
    found = read(f"{swiss} {playoffs}")
    assert places(found) == "B1 A2 C3 E3 D5 F5"
    assert "D1 C2" in [places(stage) for stage in found.stages if stage.kind == "consolation"]


@pytest.mark.parametrize("is_over", [True, False])
@pytest.mark.parametrize("text", [DROPOUT, "A>D B>C A>B B>C A>B", "A>D:1 B>C:1 A>B:2 B>C:3 A>B:4"])
def test_an_elimination_that_lacks_a_loss_waits_for_the_host_to_say_who_left(text, is_over):
    found = read(text, form="double_elimination", entrants="ABCD", is_over=is_over)
    assert {placing.place for placing in found.placings} == {None}
    assert "being out: D." in findings(found, is_over)[0].message
    found = read(text, form="double_elimination", entrants="ABCD", withdrawn="D", is_over=is_over)
    assert places(found) == "A1 B2 C3 D4"
    assert codes(found, is_over) == []


@given(dice=DICE, count=st.integers(4, 24), lives=st.sampled_from([2, 3]))
def test_one_who_stays_away_from_the_round_that_would_put_them_out_is_placed_behind_that_rounds_losers(
    dice, count, lives
):
    matches, _ = draws.drawn_anew(dice, list(range(count)), lives)
    last_rounds = {player: match.number for match in matches for player in (match.winner, match.loser)}
    winner = matches[-1].winner
    leaver = dice.choice([player for player in range(count) if player not in (winner, matches[-1].loser)])
    kept = [match for match in matches if (match.loser, match.number) != (leaver, last_rounds[leaver])]
    left_at = last_rounds | {winner: 999}
    left_at[leaver] = max(match.number for match in kept if leaver in (match.winner, match.loser)) + 0.5
    bouts = [Bout(key, match.winner, match.loser, "", "", str(match.number)) for key, match in enumerate(kept)]
    declared = [DeclaredStage(None, None, form={2: "double_elimination", 3: "triple_elimination"}[lives])]

    (waiting,) = read_classes(bouts, Declarations(declared=declared))
    assert {placing.place for placing in waiting.placings} == {None}
    (found,) = read_classes(bouts, Declarations(declared=declared, withdrawals=[Withdrawal(None, leaver, "")]))
    assert {placing.player_id: placing.place for placing in found.placings} == {
        player: 1 + sum(other > own for other in left_at.values()) for player, own in left_at.items()
    }


# fmt: off
WITHDRAWALS = {
    "a finalist":                ("knockout", "A>C:SF B>D:SF",                     "B", "A1 B2 C3 D3"),
    "a finalist, with no names": ("knockout", "A>C B>D",                           "A", "B1 A2 C3 D3"),
    "a semi-finalist":           ("knockout", "A>E B>F C>G D>H A>C A>B",           "D", "A1 B2 C3 D3 E5 F5 G5 H5"),
    "with the draw under way":   ("knockout", "A>E:QF B>F:QF",                     "B", "A? B3 E5 F5"),
    "the winner, afterwards":    ("knockout", "A>C B>D A>B",                       "A", "A1 B2 C3 D3"),
    "after a win among losers":  ("double_elimination", "A>D B>C D>C A>B A>B",     "D", "A1 B2 D3 C4"),
    "after the winners' final":  ("double_elimination", "C>F D>E A>D C>B B>E D>F B>D C>A A>B",
                                                                                   "C", "A1 B2 C3 D4 E5 F5"),
    "all against all":           ("table",    "A>D:1 B>C:1 A>B:2 A>C:3",           "D", "A1 B2 C3 D3"),
    "a Swiss":                   ("table",    "A>B:1 C>D:1 E>F:1 A>C:2 B>D:2",    "EF", "A1 B2 C2 E2 D5 F5"),
}
# fmt: on


@pytest.mark.parametrize("name", WITHDRAWALS)
def test_one_who_withdraws_is_placed_as_if_put_out_then(name):
    form, text, withdrawn, expected = WITHDRAWALS[name]
    found = read(text, form=form, withdrawn=withdrawn, is_over=name == "a Swiss")
    assert places(found) == expected
    assert codes(found, is_over=False) == []


def test_a_group_lacks_no_match_of_one_who_has_withdrawn():
    found = read("A>D::Gruppe A>B::Gruppe A>C::Gruppe B>C::Gruppe", withdrawn="D")
    assert places(found) == "A1 B2 C3 D3"
    assert codes(found) == []


@pytest.mark.parametrize(
    ("form", "text"), [("knockout", "A>C B>D A>B:F"), ("double_elimination", "A>D B>C A>B C>D B>C A>B")]
)
def test_one_who_never_shows_up_is_not_still_in_after_the_final(form, text):
    found = read(text, form=form, entrants="ABCDE", is_over=False)
    assert [placing.name for placing in found.main.winners] == ["A"]
    assert found.still_in is None
    assert found.entrants == 4


def test_a_knockout_with_no_named_final_asks_about_the_one_who_has_not_played():
    found = read("A>C B>D A>B", entrants="ABCDE", is_over=False)
    assert (found.main.winners, codes(found, is_over=False)) == ([], ["has_not_played"])
    assert places(read("A>C B>D A>B", entrants="ABCDE", withdrawn="E", is_over=False)) == "A1 B2 C3 D3"


def test_half_a_draw_waits_for_the_other_half_until_that_has_withdrawn():
    assert read("A>C B>D A>B", form="knockout", entrants="ABCDEF", is_over=False).main.winners == []
    assert places(read("A>C B>D A>B", entrants="ABCDEF", withdrawn="EF", is_over=False)) == "A1 B2 C3 D3"


def test_one_who_only_beats_the_winner_of_an_elimination_afterwards_is_not_the_winner():
    found = read("A>D B>C A>B C>D B>C B>A A>B X>A", form="double_elimination")
    assert found.main.winners == []
    assert codes(found)[0] == "outside_the_draw"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A>D B>C A>B C>D B>C B>A", "B1 A2 C3 D4"),
        ("A>D B>C A>B C>D B>C A>B", "A1 B2 C3 D4"),
        ("A>D:1 B>C:1 A>B:2 C>D:2 B>C:3 B>A:4", "B1 A2 C3 D4"),
        ("B>A:GF A>D:WSF B>C:WSF A>B:WF C>D:LSF B>C:LF", "B1 A2 C3 D4"),
        ("A>D B>C A>B C>D B>C", "A? B? C3 D4"),
        ("A>D", "A? B? C? D?"),
    ],
)
def test_a_single_final_decides_whoever_loses_it(text, expected):
    found = read(text, form="double_elimination", single_final=True, entrants="ABCD", is_over=False)
    assert sorted(places(found).split()) == sorted(expected.split())
    assert codes(found, is_over=False) == []


def test_a_swiss_ends_when_the_rounds_that_the_host_has_set_are_played():
    all_but_one = "A>B:1 C>D:1 E>F:1 A>C:2 B>E:2"
    assert not read(all_but_one, rounds=2, is_over=False).main.finished
    assert not read(f"{all_but_one} D>F:2", rounds=3, is_over=False).main.finished
    assert places(read(f"{all_but_one} D>F:2", rounds=2, is_over=False)) == "A1 B2 C2 D4 E4 F6"


@pytest.mark.parametrize(
    ("main", "consolation", "withdrawn", "is_over", "winners"),
    [
        ("", "E>F::Trøst E>G::Trøst", "", False, ""),
        ("", "E>F::Trøst E>G::Trøst", "", True, ""),
        ("", "E>F::Trøst G>H::Trøst E>G::Trøst", "", False, ""),
        ("", "E>F::Trøst G>H::Trøst E>G:F:Trøst", "", False, "E"),
        ("A>C B>D A>B", "E>F::Trøst E>G::Trøst", "", False, ""),
        ("A>C B>D A>B", "E>F::Trøst E>G::Trøst", "H", False, "E"),
        ("A>C B>D A>B", "E>F::Trøst E>G::Trøst", "", True, "E"),
        ("A>C B>D A>B", "E>F::Trøst G>H::Trøst E>G::Trøst", "", False, "E"),
    ],
)
def test_a_consolation_has_no_winner_while_anyone_can_drop_into_it(main, consolation, withdrawn, is_over, winners):
    found = read(f"A>E B>F C>G D>H {main} {consolation}", withdrawn=withdrawn, is_over=is_over)
    assert "".join(placing.name for placing in found.stage_named("Trøst").winners) == winners


def test_spellings_of_a_class_have_one_key_and_other_classes_have_others():
    classes = [
        ["Mesterklasse", "Mesterklassen", " MESTER  klassen", "Mester-klassa", "Mester"],
        ["Åpen klasse", "Den åpne klassen"],
        ["A-klassen", "Klasse A"],
        ["Klasse B"],
        ["1. divisjon", "1. divisjonen"],
        ["1500+"],
        ["1500-"],
        ["The Masters", "masters class"],
        ["Klassen", "klasse"],
        [None],
    ]
    keys = [{class_key(name) for name in spellings} for spellings in classes]
    assert [len(own) for own in keys] == [1] * len(classes)
    assert len(set().union(*keys)) == len(classes)


def test_no_class_is_the_only_class_unless_other_players_have_a_final_without_one():
    semi_final = bouts_in("A>C:SF", "Mesterklassen")
    (found,) = read_classes([*semi_final, *bouts_in("B>D:SF B>A:F", first_id=2)])
    assert (found.name, places(found)) == ("Mesterklassen", "B1 A2 C3 D3")
    two_cups = read_classes([*bouts_in("A>B:F"), *bouts_in("C>D:F", "Nybegynner", first_id=2)])
    assert [(each.name, places(each)) for each in two_cups] == [(None, "A1 B2"), ("Nybegynner", "C1 D2")]


@pytest.mark.parametrize("swiss", ["Monrad", ""])
def test_cups_called_a_and_b_after_a_swiss_are_its_playoff_and_its_consolation(swiss):
    rounds = ("A>E B>F C>G D>H", "A>C B>D E>G F>H", "A>B C>F D>E G>H")
    table = " ".join(f"{pair}:{number}:{swiss}" for number, pairs in enumerate(rounds, 1) for pair in pairs.split())
    found = read(f"{table} D>A:SF:A B>C:SF:A D>B:F:A H>E:SF:B G>F:SF:B H>G:F:B")
    assert places(found).startswith("D1 B2 A3 C3 ")
    assert (places(found.stages[-1]), found.stages[-1].kind, codes(found)) == ("H1 G2 E3 F3", "consolation", [])


SWISS_OF_FOUR = "A>C:1:Monrad B>D:1:Monrad A>B:2:Monrad C>D:2:Monrad"
TWO_GROUPS = "A>B::Gruppe_A A>C::Gruppe_A B>C::Gruppe_A D>E::Gruppe_B D>F::Gruppe_B E>F::Gruppe_B"


@pytest.mark.parametrize("before", [SWISS_OF_FOUR, "A>C::Gruppe_A B>D::Gruppe_B"])
@pytest.mark.parametrize(
    ("upper", "lower"),
    [
        ("Gruppe_Gull", "Gruppe_Sølv"),
        ("Gullpulje", "Sølvpulje"),
        ("Gruppe_finale", "Group_Silver"),
        ("Øvre_sluttspill", "Nedre_sluttspill"),
    ],
)
def test_a_gold_group_is_the_playoff_and_a_silver_one_a_consolation(before, upper, lower):
    found = read(f"{before} B>A::{upper} D>C::{lower}")
    assert places(found).startswith("B1 A2 ")
    assert (places(found.stages[-1]), found.stages[-1].kind, codes(found)) == ("D1 C2", "consolation", [])


@pytest.mark.parametrize(
    "text", [f"{SWISS_OF_FOUR} B>A::A D>C::B", f"{SWISS_OF_FOUR} B>A::Gruppe_1", f"{TWO_GROUPS} B>A::Ekstra"]
)
def test_a_stage_that_does_not_follow_from_the_groups_names_no_winner(text):
    found = read(text)
    assert ({placing.place for placing in found.placings}, codes(found)) == ({None}, ["unclear_form"])


def test_a_second_phase_of_groups_that_leads_to_no_main_stage_is_a_finding():
    assert set(codes(read(f"{TWO_GROUPS} A>D::Gruppe_1 B>E::Gruppe_2"))) == {"two_groups"}


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("B>A::Omspill", "A1 D1 B2 E2 C3 F3"),
        ("D>A::Sluttspill B>E::Plasseringskamper C>F::Plasseringskamper", "D1 A2 B3 E3 C5 F5"),
        ("D>A:F:Sluttspill B>E:3._plass:Plasseringskamper C>F:5._plass:Plasseringskamper", "D1 A2 B3 E4 C5 F6"),
    ],
)
def test_tie_breaks_and_placement_matches_give_places_only_where_their_rounds_say_which(after, expected):
    assert places(read(f"{TWO_GROUPS} {after}")) == expected
