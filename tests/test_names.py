import random
import unicodedata
from itertools import combinations

import pytest
from rapidfuzz.distance import OSA

from app.names import closest_indexes, fold, is_garbled, name_key, name_pattern, near_pairs, norwegian_order
from app.services.players.name_checks import why_doubted


def test_the_norwegian_letters_sort_after_z_and_other_accents_with_their_base_letter():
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
def test_case_spacing_and_surname_first_do_not_make_another_name(written):
    assert name_key(written) == name_key("Bjørn Ås")


def test_other_spellings_are_near_but_never_equal():
    assert fold("Bjoern Aas") == fold("Björn Ås") == fold("Bjørn Ås")
    assert name_key("Bjoern Aas") != name_key("Bjørn Ås")


@pytest.mark.parametrize(
    ("other", "is_slip"),
    [
        ("Kari Nordman", [True]),
        ("Kari Nordmnan", [True]),
        ("Mari Nordmann", [True]),
        ("Nordmann Kari", [True]),
        ("KariNordmann", [True]),
        ("Kari Anne Nordmann", [False]),
        ("Kari Nordmann (Oslo)", [False]),
        ("Ole Nordmann", []),
        ("Mari Nordman", []),
    ],
)
def test_names_are_near_when_one_slip_or_one_more_word_tells_them_apart(other, is_slip):
    assert [each.is_slip for each in near_pairs([fold("Kari Nordmann"), fold(other)], 1)] == is_slip


def test_a_slip_is_what_rapidfuzz_counts_as_one_edit():
    dice = random.Random(1)
    names = sorted({"".join(dice.choices("abcd", k=dice.randint(3, 5))) for _ in range(300)})
    pairs = combinations(range(len(names)), 2)
    expected = {(earlier, later) for earlier, later in pairs if OSA.distance(names[earlier], names[later]) == 1}
    assert {(pair.earlier, pair.later) for pair in near_pairs(names)} == expected


def test_a_name_is_found_in_running_text_but_not_inside_a_word():
    pattern = name_pattern(["Bjørn Ås"])
    assert pattern.sub("X", "ÅS, BJØRN; bjoern_aas.csv; Bjørn Åsheim") == "X; X.csv; Bjørn Åsheim"


def test_a_whole_word_is_closer_than_a_part_of_one():
    assert closest_indexes(
        "Ås", [fold(name) for name in ("Åse Doblehaug", "Håkon Primeås", "Åse Primebø", "Bjørn Ås")]
    ) == [3]


REAL_NAMES = """
Seán O'Brien; Seán O’Brien; Liam O´Neill; Liam O‘Neill; Ronald McDonald; Aoife McÉlroy; Brian Ó hÉalaí; Jean-Luc Émond;
Anne-Åse Li; Jean–Luc Roy; Éon d'Éon; Piet van ’t Hof; Áile Čiekŋal; Máret Ánne Šárá; Ovllá Juhán Eira; Áššu Gaup;
Łukasz Wałęsa; Żaneta Śliwińska; İbrahim Çağlar; Işıl Yılmaz; ŞAHİN ÖZTÜRK; BJØRN ÅS; PÅL NÆSS; JÜRGEN GRÖßE; kari ås;
Jiří Dvořák; Miloš Krštić; Jonas Jakštas; Pavel Pšenka; Þórður Ægisson; José Muñoz; Luc Lebœuf; Pierre Louÿs;
Nguyễn Thị Ánh; Леонид Жуков; ΝΙΚΟΣ Παππάς; Yu Mori (森優); 森優（東京）; ジョン・スミス; محمد علي;
Gal·la Puig; अनिल शर्मा; Kaʻiulani Lee;
Ola «Bamse» Berg; Ola “Bamse” Berg; Ola "Bamse" Berg; Berg, Ola; Ola Berg jr.; Geir Moe (Nord); bg_king77; Ola Berg 2
"""


@pytest.mark.parametrize("name", [each.strip() for each in REAL_NAMES.split(";")])
def test_a_real_name_is_not_doubted(name):
    assert why_doubted(name) is None


NORDIC = "Bjørn Lie", "Pål Moe", "Siv Næss", "Øyvind Li", "Ærle Li", "André Li", "Björn Li", "Eva Lindström", "Jan Bäck"
POLISH = "Łukasz Nowak", "Paweł Nowak", "Jan Dąbek", "Anna Wiśniewska", "Piotr Kamiński", "Żaneta Nowak"


@pytest.mark.parametrize(
    ("name", "saved_as", "read_as"),
    [
        *((name, saved_as, "cp1252") for name in NORDIC for saved_as in ("mac-roman", "cp850", "cp865", "utf-8")),
        *((name, "cp1252", "mac-roman") for name in NORDIC),
        *((name, saved_as, "cp1252") for name in POLISH for saved_as in ("cp1250", "cp1252", "utf-8")),
        ("Леонид Жуков", "cp1252", "cp1252"),
        ("BJØRN LIE", "mac-roman", "cp1252"),
    ],
)
def test_a_name_that_is_read_in_another_encoding_is_doubted(name, saved_as, read_as):
    garbled = name.encode(saved_as, errors="replace").decode(read_as, errors="replace")
    assert "“CSV UTF-8”" in why_doubted(garbled).message


@pytest.mark.parametrize(
    "name", ["Pawe_ Nowak", "_ukasz Nowak", "Bj|rn Lie", "Bj&oslash;rn", "Bj&#248;rn", "Mu–oz", "O🎲la"]
)
def test_a_name_with_a_sign_in_place_of_a_letter_is_doubted(name):
    assert why_doubted(name).code == "damaged_text"


@pytest.mark.parametrize("label", ["½-finale", "A–finale", "Hvem vinner?", "NM «Åpen klasse»", "€100", "Julecup🎄"])
def test_a_label_may_have_signs(label):
    assert not is_garbled(label)
