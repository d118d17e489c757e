"""One case a line. `A>B:F` says that A beat B in the round F."""

from itertools import pairwise
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.tournament.bouts import Bout
from app.tournament.brackets import brackets, cross_table
from app.tournament.classes import read_classes
from app.tournament.findings import doubts_about
from app.tournament.labels import is_intermediate, kind_of
from tests.support import draws

DICE = st.randoms(use_true_random=True)


def event_class(text):
    """A stage may follow the round: `A>B::Gruppe`."""
    bouts = []
    for number, word in enumerate(text.split(), start=1):
        (winner, _, loser), round_, stage = [*word.split(":"), "", ""][:3]
        bouts.append(Bout(number, ord(winner), ord(loser), winner, loser, round_ or None, stage or None))
    return read_classes(bouts)[0]


def places(thing):
    return " ".join(f"{each.name}{each.place or '?'}" for each in thing.placings)


# fmt: off
CASES = {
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
    "nor is a preliminary round":     ("A>C:forrunde",                              "A? C2"),
    "unnamed and unfinished":         ("A>C B>D E>F G>H A>B",                       "A? E? G? B3 C5 D5 F5 H5"),
    "a final played twice":           ("B>A:F A>B:F",                               "A1 B2"),
    "another stage's final":          ("A>C:SF B>D:SF A>B:F C>D:F",                 "A1 B2 C3 D3"),
    "a Swiss with a final":           ("A>B:1 C>D:1 A>C:2 B>D:2 B>A:F",             "B1 A2 C3 D3"),
    "rounds under the stage heading": ("A>C::Semifinale B>D::Semifinale B>A::Finale", "B1 A2 C3 D3"),
}
TABLES = {
    "playing on after a loss":        ("A>B B>C",                                   "A1 B2 C3"),
    "level, and one beat the other":  ("B>A A>C A>D B>C D>B C>D",                   "B1 A2 C3 D4"),
    "a circle":                       ("A>B B>C C>A",                               "A1 B1 C1"),
    "level without having met":       ("A>C B>C",                                   "A1 B1 C3"),
    "a group is never a knockout":    ("A>B::Pulje A>C::Pulje",                     "A1 B2 C2"),
}
FINDINGS = {
    "A>B:F C>D:F":                                       ["second_final"],
    "A>B:SF C>D:SF E>F:SF":                              ["crowded_round"],
    "A>B:QF B>C:SF":                                     ["plays_on_after_loss"],
    "C>B:SF A>B:QF":                                     ["plays_on_after_loss"],
    "A>B:QF B>C:bronze":                                 ["plays_on_after_loss"],
    "A>B::Gruppe B>C::Gruppe":                           ["missing_match"],
    "A>B:QF B>C:QF B>A:SF":                              [],
    "A>C:SF B>D:SF C>D:bronze A>B:F":                    [],
    "A>B:1 B>C:2 B>A:F":                                 [],
    "A>B:F:Cup A>B:F:Oppsamling":                        [],
}
KINDS = {
    "group":       "gruppe, Gruppe A, GRUPPE 12, A-gruppe, Pulje2, Group B, Pool III, Round Robin 1, Gruppespill",
    "consolation": "Oppsamling, TRØST, Trøsteturnering, Consolation 2, 2nd consolation, oppsamling B",
    "side":        "Jackpot 3, Stoppot, Quarter Entry, Kvalifisering, Last chance, Siste sjanse, Blitz, Speed",
    "main":        "Hovedturnering, Sluttspill, Cup, Main, Playoff, Liverpool, Poolside, Speedway Open, Anything",
}
# fmt: on


@pytest.mark.parametrize("name", [*CASES, *TABLES])
def test_the_places_of_a_stage(name):
    text, expected = (CASES | TABLES)[name]
    (stage,) = event_class(text).stages
    assert places(stage) == expected
    assert stage.form == ("knockout" if name in CASES else "table")
    assert stage.finished == ("?" not in expected and "Pulje" not in text)


@pytest.mark.parametrize("text", FINDINGS)
def test_what_cannot_be_right(text):
    assert [doubt.fault.code for doubt in doubts_about(event_class(text), is_over=True)] == FINDINGS[text]


def test_a_group_lacks_nothing_until_the_event_is_over_or_the_playoff_has_begun():
    assert list(doubts_about(event_class("A>B::Gruppe B>C::Gruppe"), is_over=False)) == []
    (doubt,) = doubts_about(event_class("A>B::Gruppe B>C::Gruppe A>B:F"), is_over=False)
    assert doubt.match_ids == (3,)
    assert doubt.fault.message[:33] == "Gruppe: A and C have not met, and"


def test_what_a_label_says():
    assert {kind: {kind_of(label) for label in labels.split(", ")} for kind, labels in KINDS.items()} == {
        kind: {kind} for kind in KINDS
    }
    assert kind_of(None) == "main"
    assert [*map(is_intermediate, ("Mellomklassen", "intermediate", "Mester", None))] == [True, True, False, False]


def test_a_class_has_the_places_of_its_main_stage_or_else_of_its_groups():
    assert places(event_class("A>B::Gruppe1 C>D::Gruppe2 B>D::Trøst")) == "A1 C1 B2 D2"
    assert places(event_class("B>A::Sluttspill A>B::Hovedturnering B>C::Hovedturnering")) == "B1 A2"
    with_a_jackpot = event_class("A>B C>D::Jackpot")
    assert places(with_a_jackpot) == "A1 B2"
    assert with_a_jackpot.entrants == 2


def stage_of(matches, label):
    bouts = [Bout(n, m.winner, m.loser, str(m.winner), str(m.loser), label(m)) for n, m in enumerate(matches)]
    return read_classes(bouts)[0]


@given(dice=DICE, count=st.integers(2, 70))
def test_a_random_draw_with_byes_gives_its_places_back(dice, count):
    matches, expected = draws.knockout(dice, list(range(count)))
    shuffled = dice.sample(matches, len(matches))
    for order, label in (
        (shuffled, lambda match: match.name),
        (shuffled, lambda match: str(match.number)),
        (shuffled, lambda match: match.name if "inale" in match.name else str(match.number)),
        (matches, lambda match: match.name if match.name in ("Finale", "Semifinale") else None),
        (matches, lambda _: None),
    ):
        found = stage_of(order, label)
        assert {each.player_id: each.place for each in found.placings} == expected
        assert found.main.finished is True
        assert list(doubts_about(found, is_over=True)) == []


@given(dice=DICE, count=st.integers(3, 40))
def test_a_named_draw_that_is_under_way_gives_only_places_that_will_stand(dice, count):
    matches, expected = draws.knockout(dice, list(range(count)))
    so_far = matches[: dice.randrange(1, len(matches))]
    found = stage_of(so_far, lambda match: match.name)
    assert {x.player_id: x.place for x in found.placings if x.place} == {m.loser: expected[m.loser] for m in so_far}
    assert not found.main.finished


@pytest.mark.parametrize("count", [2, 3, 16, 17, 32, 100, 256])
def test_brackets_hold_every_match_once_and_lead_each_winner_to_the_next(count):
    matches, _ = draws.knockout(Random(count), list(range(count)))
    parts = brackets(stage_of(matches, lambda match: match.name).main)
    slots = [slot for part in parts for column in part.columns for slot in column.slots if slot.bout]
    assert sorted(slot.bout.id for slot in slots) == list(range(count - 1))
    assert parts[0].columns[-1].heading == "Finale"
    for part in parts:
        assert part.rows <= 8
        assert len(part.columns) <= 4
        for column, following in pairwise(part.columns):
            for slot in (each for each in column.slots if each.lead != "none"):
                (fed,) = (each for each in following.slots if each.row <= slot.row < each.row + each.rows)
                seats = [side.player_id for side in fed.sides]
                assert slot.bout.winner_id in {"down": seats[:1], "up": seats[1:], "straight": seats}[slot.lead]


@given(dice=DICE)
def test_any_matches_at_all_give_every_player_one_placing(dice):
    rounds = dice.sample([None, "1", "2", "R16", "R17", "forrunde", "QF", "SF", "bronze", "F", "x"], dice.randint(1, 5))
    stages = dice.sample([None, "Gruppe", "Finale", "Trøst"], dice.randint(1, 2))
    pairs = [dice.sample(range(dice.choice((3, 6, 30))), 2) for _ in range(dice.randint(1, 14))]
    bouts = [Bout(n, *p, *map(str, p), dice.choice(rounds), dice.choice(stages)) for n, p in enumerate(pairs)]
    (found,) = read_classes(bouts)
    assert sorted(b.id for stage in found.stages for each in stage.rounds for b in each.bouts) == list(
        range(len(bouts))
    )
    assert all(doubt.fault.message for doubt in doubts_about(found, is_over=True))
    for stage in found.stages:
        assert sorted(each.player_id for each in stage.placings) == sorted({p for b in stage.bouts for p in b.pair})
        if stage.knockout:
            assert [each.place for each in stage.placings].count(1) == stage.finished
            drawn = [slot for part in brackets(stage) for column in part.columns for slot in column.slots if slot.bout]
            assert len(drawn) == len(stage.bouts)
        assert len(cross_table(stage)) in (0, len(stage.placings))
