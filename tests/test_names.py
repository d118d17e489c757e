import random
import unicodedata

import pytest

from app.names import fold, name_key, name_pattern, near_pairs, norwegian_order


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
    ("one", "other", "is_near"),
    [
        ("Kari Nordmann", "Kari Nordman", True),
        ("Kari Nordmann", "Nordmann Kari", True),
        ("Kari Nordmann", "Kari Anne Nordmann", True),
        ("Kari Nordmann", "Ole Nordmann", False),
    ],
)
def test_near_names(one, other, is_near):
    assert near_pairs([fold(one), fold(other)]).pairs == ([(1, 0)] if is_near else [])


def test_a_name_is_found_in_running_text_but_not_inside_a_word():
    pattern = name_pattern(["Bjørn Ås"])
    assert pattern.sub("X", "ÅS, BJØRN; bjoern_aas.csv; Bjørn Åsheim") == "X; X.csv; Bjørn Åsheim"
