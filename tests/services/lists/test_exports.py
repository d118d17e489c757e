import csv
import io
from datetime import datetime

import openpyxl
import pypdf
import pytest

from tests.support.client import in_process

AWKWARD = ["Máret Čuonjá Ŋŧđ", "Łukasz Żółć", "Işıl Öğüş", "Сергей Иванов", "#strong[x] $a$ *b*", "=1+1", "<b>@x_y_"]


def with_players(api, names, step=1):
    csv.writer(text := io.StringIO()).writerows(
        [("name", "rating", "matches"), *((name, 1900 - n * step, 20) for n, name in enumerate(names))]
    )
    api.load(text.getvalue(), date="2025-01-01")


def pages(api, path="/ranking", **query):
    reader = pypdf.PdfReader(io.BytesIO(api.download(path, format="pdf", **query).content))
    assert (round(reader.pages[0].mediabox.width), round(reader.pages[0].mediabox.height)) == (595, 842)  # A4
    return [" ".join(page.extract_text().split()) for page in reader.pages]


def test_xlsx_has_real_numbers_and_dates_and_names_stay_text(lite):
    with_players(lite, ["=1+1", "A rather long name for a column", "No 3"], step=0.25)
    book = openpyxl.load_workbook(io.BytesIO(lite.download("/ranking", format="xlsx", lang="nb").content))
    sheet = book.active
    assert [cell.value for cell in sheet[1]][2:6] == ["Navn", "Klubb", "Rating", "Kamper"]
    assert [cell.value for cell in sheet[3]][4:7] == [1899.8, 20, datetime(2025, 1, 1)]
    assert (sheet["C2"].value, sheet["C2"].data_type, sheet.freeze_panes) == ("=1+1", "s", "A2")
    assert sheet.column_dimensions["C"].width > 31


def test_the_pdf_prints_any_name_as_text(lite):
    with_players(lite, [*AWKWARD, "Long " * 40])
    (page,) = pages(lite, as_of="2025-06-30")
    for rank, name in enumerate(AWKWARD, start=1):
        assert f"{rank} {name} {1901 - rank}.0 20" in page
    assert "… 1893.0 20" in page
    assert "30 June 2025" in page
    assert "at least 15 rated matches" in page


def test_the_pdf_leaves_tied_ranks_blank_and_marks_movement(lite):
    with_players(lite, ["Anne", "Brit", "Cato"], step=0)
    lite.post("/editions", title="Norpunkt 1/2025", as_of="2025-01-31")
    assert "1 Anne 1900,0 20 Brit 1900,0 20 Cato" in pages(lite, "/editions/1/ranking", lang="nb")[0]
    lite.match("Cato", "Anne", length=4)
    lite.players("Dina", opening={"rating": 1500, "matches": 20, "date": "2025-02-01"})
    lite.post("/editions", title="Norpunkt 2/2025", as_of="2025-03-31")
    page = pages(lite, "/editions/2/ranking")[0].replace("▼ ", "▼")
    assert "1 – Cato 1910.0 21 +10.0 2 ▼1 Brit 1900.0 20 0.0 3 ▼2 Anne 1890.0 21 −10.0 4 new Dina" in page


def test_a_full_page_has_room_for_ordinary_long_names_and_clubs(lite):
    rows = "".join(f"Ole Kristian Halvorsen{n},Trondheim Backgammonklubb,{1900 - n},200\n" for n in range(150))
    lite.load("name,club,rating,matches\n" + rows, date="2025-01-01")
    for title in ("One", "Two"):
        lite.post("/editions", title=title, as_of="2025-06-30")
    (page,) = pages(lite, "/editions/2/ranking", lang="nb")
    assert (page.count("Trondheim Backgammonklubb"), "…" in page) == (150, False)


@pytest.mark.parametrize(("players", "count"), [(0, 1), (150, 1), (2000, 12)])
def test_the_pdfs_pages(lite, players, count):
    names = [f"Player No{n}x" for n in range(players)]
    if names:
        with_players(lite, names, step=0.2)
    found = pages(lite)
    text = " ".join(found)
    assert len(found) == count
    assert count == 1 or all(f"{n} / {count}" in page for n, page in enumerate(found, start=1))
    assert [name for name in names if name not in text] == []


@pytest.mark.parametrize("lang", ["en", "nb"])
def test_the_two_open_files_give_the_same_ratings_in_an_empty_database(url, new_database, lang):
    with in_process(url, start_rating=1234.5678) as api:
        api.players("Ola Hansen", "Ola Hansen", "=Li, Kari", "007")
    with in_process(url) as api:
        api.players(
            "Veteran",
            opening={"rating": 1777.123456789, "matches": 99, "date": "2025-01-01", "last_played": "2024-05-05"},
        )
        api.players("Late", "Twin")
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
    with in_process(new_database("sqlite"), start_rating=2000) as copy:
        receipts = [copy.load(content, create_players=False) for content in files]
        assert [receipt["ignored_columns"] for receipt in receipts] == [[], []]
        assert copy.standings("player_id") == ratings
        assert copy.download("/exports/players.csv", lang=lang).content == files[0]
        assert len(copy.everything("/matches")) == 8
