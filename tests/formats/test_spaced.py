"""Columns that are set with spaces are read by where they stand, or refused."""

import io

import pytest

from app.faults import InvalidError
from app.formats.sheets.printed_list import read_printed_list
from app.formats.sheets.sheet import Layout

LINED_UP = {
    "an empty cell": """
Navn             Klubb     Rating  Kamper
Tuva Lien        Nord BK     1612     140
Geir Arne Moe                1555      22
""",
    "single spaces, and a name that fills its column": """
 Nr Navn          Klubb   Rating Kamper
  1 Tuva Lien     Nord BK   1612    140
  2 Geir Arne Moe           1555     22
""",
    "decimal commas, set to the left": """
Navn          Klubb    Rating Kamper
Tuva Lien     Nord BK  1612,0 140
Geir Arne Moe          1555,0 22
""",
    "a title, a ruled line and a note": """
Ratingliste for desember

Pl. Navn            Klubb     Forrige rating  Ny rating  Antall kamper
----------------------------------------------------------------------
 1. Tuva Lien       Nord BK             1600    1 612,0            140
 2. Geir Arne Moe                       1560    1 555,0             22

Neste liste kommer 1. mars
""",
}


def read(content):
    """Return the name, club, rating and matches of each row in a printed list that has no faults."""
    if isinstance(content, str):
        content = content.encode()
    found = read_printed_list(io.BytesIO(content), "", Layout())
    assert found.faults.first() == []
    return [(each.who.name, each.who.club, each.rating, each.matches) for each in found.rows]


@pytest.mark.parametrize("layout", LINED_UP)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "  \n"])
def test_columns_that_line_up_are_read_by_where_they_stand(layout, line_end):
    text = LINED_UP[layout].replace("\n", line_end)
    assert read(text) == [("Tuva Lien", "Nord BK", 1612, 140), ("Geir Arne Moe", None, 1555, 22)]


def test_the_sample_list_in_fixed_columns_is_read(shared):
    assert read((shared / "inputs" / "list-in-fixed-columns.txt").read_bytes()) == [
        ("Lien Tuva", "Nord BK", 1612, 140),
        ("Moe Geir Arne", "Sør BK", 1555, 22),
        ("Rud Siv", "Nord BK", 1430, 31),
    ]


def test_wide_gaps_part_columns_that_do_not_line_up():
    assert read("navn  rating\nKari Li  1612\nTuva Lien  1555") == [
        ("Kari Li", None, 1612, None),
        ("Tuva Lien", None, 1555, None),
    ]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("navn  klubb  rating  kamper\nTuva Lien  Nord BK  1612  140\nGeir Moe  1555  22\n", 3),
        ("Nr Navn  Rating Kamper\n1 Tuva Lien  1612 140\n", 1),
    ],
)
def test_a_value_that_could_belong_to_another_column_is_refused(text, row):
    with pytest.raises(InvalidError, match="set with spaces") as caught:
        read(text)
    assert caught.value.faults[0].row == row
