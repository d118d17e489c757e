import random
import unicodedata

import pytest
from rapidfuzz.distance import OSA

from app.names import closest, fold, name_key, name_pattern, near_pairs, norwegian_order


def test_norwegian_order():
    names = [
        "Anders",
        "Émile",
        "Eva",
        "Łukasz",
        "Mia",
        "Zoe",
        "Ægir",
        "Ärla",
        "Ödön",
        "Øystein",
        "Åge",
        "Aase",
        "Åsmund",
    ]
    assert sorted(random.Random(1).sample(names, len(names)), key=norwegian_order) == names


@pytest.mark.parametrize(
    "written", ["BJØRN ÅS", " bjørn\u00a0 ås ", "Ås, Bjørn", unicodedata.normalize("NFD", "Bjørn Ås")]
)
def test_one_name_in_other_forms(written):
    assert name_key(written) == name_key("Bjørn Ås")


def test_other_spellings_are_near_but_never_equal():
    assert fold("Bjoern Aas") == fold("Björn Ås") == fold("Bjørn Ås")
    assert name_key("Bjoern Aas") != name_key("Bjørn Ås")


@pytest.mark.parametrize(
    ("other", "is_slip"),
    [
        *(
            (each, [True])
            for each in ("Kari Nordman", "Kari Nordmnan", "Mari Nordmann", "Nordmann Kari", "KariNordmann")
        ),
        *((each, [False]) for each in ("Kari Anne Nordmann", "Kari Nordmann (Oslo)")),
        *((each, []) for each in ("Ole Nordmann", "Mari Nordman")),
    ],
)
def test_near_names(other, is_slip):
    assert [each.is_slip for each in near_pairs([fold("Kari Nordmann"), fold(other)], 1)] == is_slip


def test_a_slip_is_what_rapidfuzz_counts_as_one_edit():
    dice = random.Random(1)
    names = sorted({"".join(dice.choices("abcd", k=dice.randint(3, 5))) for _ in range(300)})
    expected = {(x, y) for y in range(len(names)) for x in range(y) if OSA.distance(names[x], names[y]) == 1}
    assert {each[:2] for each in near_pairs(names)} == expected


def test_a_name_is_found_in_running_text_but_not_inside_a_word():
    pattern = name_pattern(["Bjørn Ås"])
    assert pattern.sub("X", "ÅS, BJØRN; bjoern_aas.csv; Bjørn Åsheim") == "X; X.csv; Bjørn Åsheim"


def test_a_whole_word_is_closer_than_a_part_of_one():
    assert closest("Ås", [fold(x) for x in ("Åse Doblehaug", "Håkon Primeås", "Åse Primebø", "Bjørn Ås")]) == [3]
