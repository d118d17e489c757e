"""The files that go out: spreadsheets, PDFs, text for layout, and the open data."""

import csv
import io
import json
import re
import time
from datetime import datetime
from typing import get_args
from xml.etree import ElementTree

import openpyxl
import pypdf
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.formats.tables import typesetting
from app.formats.text import guard_formulas, unguard_formulas
from app.services.lists.rendering import FileFormat
from tests.support import norpunkt, sample
from tests.support.client import in_process
from tests.support.clock import YESTERDAY
from tests.support.processes import wait_until

AWKWARD_NAMES = [
    "Máret Čuonjá Ŋŧđ",
    "Łukasz Żółć",
    "Işıl Öğüş",
    "Сергей Иванов",
    "#strong[x] $a$ *b*",
    "=1+1",
    "<b>@x_y_",
]


def add_players(api, names, step=1, day="2025-01-01"):
    """Import players whose ratings fall from 1900 by `step`, each with 20 matches on `day`."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(("name", "rating", "matches"))
    writer.writerows((name, 1900 - number * step, 20) for number, name in enumerate(names))
    api.load(text.getvalue(), date=str(day), player=[f"{name}=new" for name in names])


def pdf_pages(api, path="/ranking", **query):
    """Download a PDF, check that it is A4, and return the text of each page."""
    reader = pypdf.PdfReader(io.BytesIO(api.download(path, format="pdf", **query).content))
    assert round(reader.pages[0].mediabox.width) == 595  # A4
    assert round(reader.pages[0].mediabox.height) == 842
    return [" ".join(page.extract_text().split()) for page in reader.pages]


def test_xlsx_has_real_numbers_and_dates_and_names_stay_text(lite):
    add_players(lite, ["=1+1", "A rather long name for a column", "No 3"], step=0.25)
    book = openpyxl.load_workbook(io.BytesIO(lite.download("/ranking", format="xlsx", lang="nb").content))
    sheet = book.active
    assert [cell.value for cell in sheet[1]][2:6] == ["Navn", "Klubb", "Rating", "Kamper"]
    assert [cell.value for cell in sheet[3]][4:7] == [1899.8, 20, datetime(2025, 1, 1)]
    assert sheet["C2"].value == "=1+1"
    assert sheet["C2"].data_type == "s"
    assert sheet.freeze_panes == "A2"
    assert sheet.column_dimensions["C"].width > 31


def test_the_pdf_prints_any_name_as_text(lite):
    add_players(lite, [*AWKWARD_NAMES, "Long " * 40])
    (page,) = pdf_pages(lite, as_of="2025-06-30")
    for rank, name in enumerate(AWKWARD_NAMES, start=1):
        assert f"{rank} {name} {1901 - rank}.0 20" in page
    assert page.count("Long") == 40
    assert "…" not in page
    assert "30 June 2025" in page
    assert "at least 15 rated matches" in page


def test_the_pdf_leaves_tied_ranks_blank_and_marks_movement(lite):
    add_players(lite, ["Anne", "Brit", "Cato"], step=0)
    lite.post("/editions", title="Norpunkt 1/2025", as_of="2025-01-31")
    assert "1 Anne 1900,0 20 Brit 1900,0 20 Cato" in pdf_pages(lite, "/editions/1/ranking", lang="nb")[0]
    lite.match("Cato", "Anne", length=4)
    lite.players("Dina", opening={"rating": 1500, "matches": 20, "date": "2025-02-01"})
    lite.post("/editions", title="Norpunkt 2/2025", as_of="2025-03-31")
    page = pdf_pages(lite, "/editions/2/ranking")[0].replace("▼ ", "▼")
    assert "1 – Cato 1910.0 21 +10.0 2 ▼1 Brit 1900.0 20 0.0 3 ▼2 Anne 1890.0 21 −10.0 4 new Dina" in page


def test_a_full_page_has_room_for_ordinary_long_names_and_clubs(lite):
    rows = "".join(
        f"Ole Kristian Halvorsen{number},Trondheim Backgammonklubb,{1900 - number},200\n" for number in range(150)
    )
    lite.load("name,club,rating,matches\n" + rows, date="2025-01-01")
    for title in ("One", "Two"):
        lite.post("/editions", title=title, as_of="2025-06-30")
    (page,) = pdf_pages(lite, "/editions/2/ranking", lang="nb")
    assert page.count("Trondheim Backgammonklubb") == 150
    assert "…" not in page


@pytest.mark.parametrize(("players", "count"), [(0, 1), (150, 1), (2000, 12)])
def test_a_pdf_has_every_player_on_as_few_numbered_pages_as_it_takes(lite, players, count):
    names = [f"Player No{number}x" for number in range(players)]
    if names:
        add_players(lite, names, step=0.2)
    found = pdf_pages(lite)
    text = " ".join(found)
    assert len(found) == count
    if count > 1:
        assert all(f"{number} / {count}" in page for number, page in enumerate(found, start=1))
    assert [name for name in names if name not in text] == []


@pytest.mark.parametrize("lang", ["en", "nb"])
def test_the_two_open_files_give_the_same_ratings_in_an_empty_database(url, another, lang):
    with in_process(url) as api:
        api.players("Ola Hansen", "Ola Hansen", "=Li, Kari", "007", own_start_rating=1234.5678)
        api.players(
            "Veteran",
            opening={"rating": 1777.123456789, "matches": 99, "date": "2025-01-01", "last_played": "2024-05-05"},
        )
        api.players("Late;=1+1", "Twin,'＠x")
        for number in ("1", "1.0", "-"):
            api.post("/players", name="KÃ¥re (#5)", member_number=number)
        api.match(1, 2, "2025-03-02", round="2")
        api.match(2, 3, "2025-03-02", round="1", winner_score=8, loser_score=6)
        api.match(5, 1, "2025-03-02", played_at="00:00")
        api.match(3, 5, "2025-03-02", outcome="time_loss", winner_score=1, loser_score=5)
        api.match(4, 6, rated=False)
        api.match(6, 1, outcome="walkover")
        api.delete(f"/matches/{api.match(6, 2)['id']}")
        api.match(7, 4, length=1)
        api.post("/players/6/merge", 200, duplicate_id=7, reason="One person")
        files = [api.download(f"/exports/{name}.csv", lang=lang).content for name in ("players", "matches")]
        ratings = api.standings("player_id")
    with another("sqlite") as copy:
        copy.patch("/regulations/1", start_rating=2000)
        receipts = [copy.load(content, create_players=False) for content in files]
        assert [receipt["ignored_columns"] for receipt in receipts] == [[], []]
        assert copy.standings("player_id") == ratings
        assert copy.download("/exports/players.csv", lang=lang).content == files[0]
        assert len(copy.everything("/matches")) == 8


def txt_cells(api, path="/ranking", **query):
    """Download a txt file, and return the cells of each line."""
    return [line.split("\t") for line in api.download(path, format="txt", **query).text.splitlines()]


def test_txt_and_html_take_a_choice_of_columns_and_rows_and_leave_tied_ranks_blank(lite):
    add_players(lite, ["<b>Åse", "Ola;=1+1", "Per", "Ulf"], step=0.02, day=YESTERDAY)
    choice = {"columns": "rank,rating, name", "top": 2, "lang": "nb"}
    assert txt_cells(lite, **choice) == [
        ["Plass", "Rating", "Navn"],
        ["1", "1900,0", "<b>Åse"],
        ["", "1900,0", "Ola;'=1+1"],
    ]
    table = ElementTree.fromstring(lite.download("/ranking", format="html", **choice).text)
    assert [[cell.text for cell in row] for row in table.iter("tr")][1:] == [
        ["1", "1900,0", "<b>Åse"],
        [None, "1900,0", "Ola;=1+1"],
    ]
    assert table.tag == "table"
    assert txt_cells(lite)[4] == ["4", "Ulf", "1899.9", "20"]
    assert lite.download("/ranking", format="csv", columns="rank,official", top=2).text[1:].split() == [
        "rank,official",
        *["1,true"] * 2,
    ]
    assert "share the last rank: 1 player." in pdf_pages(lite, top=2, columns="rank,last_played")[0]


def test_an_unknown_column_or_no_rows_is_refused(lite):
    assert "among rank, player_id, name, club," in lite.get("/ranking", 422, format="txt", columns="navn")["detail"]
    assert "at least 1" in lite.get("/ranking", 422, format="txt", top=0)["detail"]


def test_the_formulas_tables_stand_as_norpunkt_printed_them(lite):
    heading, *rows = txt_cells(lite, "/formula/table")
    assert heading == ["Length", "Experience", "150", "75", "0", "-75", "-150"]
    assert rows[1][0] == ""
    assert [float(cell) for row in rows for cell in row[2:]] == [gain for *_, gain in norpunkt.GAINS]
    assert [row[:4] for row in txt_cells(lite, "/formula/chances", lang="nb")[1:]] == [
        ["15", "69,6", "62,2", "50,0"],
        ["9", "66,7", "60,0", "50,0"],
        ["7", "65,3", "59,0", "50,0"],
    ]


def test_every_table_comes_in_every_format_and_the_same_content_gives_the_same_bytes(lite):
    sample.fill(lite)
    paths = lite.http.get("/openapi.json").json()["paths"]
    tables = []
    for path, operations in paths.items():
        if '"name": "format"' in json.dumps(operations.get("get")):
            some_id = "2" if "edition" in path else "1"
            tables.append(re.sub(r"{\w+}", some_id, path.removeprefix("/api/v1")))
    queries = {
        "/editions/proof": {"title": "Proof", "as_of": "2025-06-30", "official": False},
        "/formula/ranking": {"formula": "fibs"},
    }

    def files():
        """Return the content of every table in every format."""
        return [
            lite.download(path, format=file_format, **queries.get(path, {})).content
            for path in tables
            for file_format in get_args(FileFormat)
        ]

    first_files = files()
    made_at = int(time.time())
    lite.post("/clubs", name="A change that no table shows")
    typesetting.compile_template.cache_clear()
    wait_until(lambda: int(time.time()) > made_at, "the clock has moved")
    assert len(tables) >= 11
    assert files() == first_files


def test_no_title_or_name_is_cut_and_a_tie_at_the_top_of_a_column_shows_its_rank(lite):
    names = [f"Navn{number}x " for number in range(160)]
    for number in range(0, 160, 7):
        names[number] += "Maria de los Ángeles " * 5
    names[3] += "W" * 150
    add_players(lite, names, step=0)
    title = "Norpunkt, " + "et svært langt jubileumsnummer " * 2 + "slutt"
    lite.post("/editions", title=title, as_of="2025-06-30")
    found = pdf_pages(lite, "/editions/1/ranking", columns="rank,name,club,rating,matches")
    text = " ".join(found)
    assert len(found) == 2
    assert all(title in page for page in found)
    assert text.count("W") == 150
    assert "…" not in text
    assert text.count("Ángeles") == 23 * 5
    assert text.count("Matches 1 Navn") == 4


@given(st.text(alphabet="a1 ;,'\"=+-@＝＠", max_size=8))
def test_a_guarded_text_starts_no_formula_however_it_is_split_and_reads_back(text):
    cells = [cell.strip(' "') for cell in re.split("[;,]", guard_formulas(text))]
    assert unguard_formulas(guard_formulas(text)) == text
    formulas = [cell for cell in cells if cell.startswith(tuple("=+-@＝＠"))]
    is_only_a_final_dash = formulas == ["-"] and text.endswith("-")
    assert formulas == [] or is_only_a_final_dash


def test_a_history_takes_a_period_or_an_event_and_downloads(api):
    api.players("Anne", "Brit")
    event = api.post("/events", name="Cup", starts_on="2025-04-01")["id"]
    api.match(1, 2, length=4)
    api.match(2, 1, "2025-04-01", event_id=event, round="Finale", winner_score=7, loser_score=3)
    (entry,) = api.everything("/players/1/history", event_id=event)
    assert [entry[key] for key in ("event_id", "event", "round", "score")] == [event, "Cup", "Finale", [3, 7]]
    assert api.everything("/players/1/history", since="2025-04-01") == [entry]
    assert txt_cells(api, "/players/1/history", until="2025-03-31", lang="nb")[1:] == [
        ["01.03.2025", "Brit", "4", "ja", "+15,0", "1515,0"]
    ]


def test_matches_are_filtered_by_club_class_and_length(api):
    api.load("name,club\nAnne,Oslo\nBrit,Bergen\nCato,Bergen\n")
    api.match(1, 2, **{"class": "Åpen klasse"})
    api.match(3, 2, length=5)
    api.match(2, 3, "2025-05-01")
    api.patch("/players/3", club_id=1, club_since="2025-05-01")
    for query, found in (({"club_id": 1}, [3, 1]), ({"class": "åpen KLASSE"}, [1]), ({"length": 5}, [2])):
        assert [match["id"] for match in api.everything("/matches", **query)] == found
        assert len(api.download("/exports/matches.csv", **query).text.splitlines()) == len(found) + 1
