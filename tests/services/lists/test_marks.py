"""A file says which list it is, who is not official, and whose name it cannot print."""

import html
import re
from io import BytesIO
from string import ascii_uppercase
from types import SimpleNamespace
from zipfile import ZipFile

import pytest
from pypdf import PdfReader

from app.faults import phrase
from app.formats.tables.table import Column, Table
from app.services.lists import rendering
from tests.support.clock import YESTERDAY
from tests.support.site import Visitor, text_of


@pytest.fixture
def club(lite):
    """Return a service with one club, whose two members have played one match."""
    oslo = lite.post("/clubs", name="Oslo")["id"]
    lite.match(*lite.players("Bjørn Ås", "Kari Li", club_id=oslo))
    return lite


def first_page_of(response):
    """Return the text of a PDF's first page."""
    return " ".join(PdfReader(BytesIO(response.content)).pages[0].extract_text().split())


def test_each_list_has_its_own_title_and_file_name(club):
    found = []
    for query in ({}, {"official": True}, {"q": "kari"}):
        file = club.download("/ranking", format="pdf", lang="en", club_id=1, as_of="2025-03-01", **query)
        _, file_name, _ = file.headers["content-disposition"].split('"')
        title = PdfReader(BytesIO(file.content)).metadata.title
        found.append((file_name, title))
    assert found == [
        ("ranking-oslo-2025-03-01.pdf", "Oslo: Rating list"),
        ("official-ranking-oslo-2025-03-01.pdf", "Oslo: Official rating list"),
        ("extract-ranking-oslo-2025-03-01.pdf", "Those who fit “kari”"),
    ]


def test_text_and_html_mark_those_who_are_not_official(club):
    assert "\t(1)\r\n" in club.download("/ranking", format="txt").text
    assert "<td>(1)</td>" in club.download("/ranking", format="html").text


def test_html_is_saved_as_a_file_that_reads_rightly_in_a_windows_code_page(club):
    file = club.download("/ranking", format="html")
    assert file.headers["content-disposition"].startswith("attachment")
    assert "Bjørn Ås" in html.unescape(file.content.decode("cp1252"))


def test_letters_that_no_font_has_are_spelt_out_and_the_name_is_noted(club):
    assert "Spelt in Latin" not in first_page_of(club.download("/ranking", format="pdf", lang="en"))
    club.patch("/players/2", name="Kari \U00011013")  # The Brahmi letter ka.
    event = club.post("/events", name="Cup", starts_on="2025-03-01")["id"]
    club.patch("/matches/1", event_id=event, round="finale")
    for path in ("/ranking", f"/events/{event}/results"):
        text = first_page_of(club.download(path, format="pdf", lang="en"))
        assert "the server has no font for: Kari k." in text or "Kari \U00011013" in text
        assert "\0" not in text


def test_namesakes_are_told_apart_wherever_a_list_is_read(club):
    club.players("Kari Li", member_number="7", club_id=1)
    club.match(1, 3, "2025-03-02")
    edition = club.post("/editions", title="Spring", as_of="2025-03-31", official=False)["id"]
    visitor = Visitor(club)
    pages = ("/", "/players", "/clubs/1", f"/editions/{edition}", "/embed/ranking")
    texts = {path: text_of(visitor.get(path)) for path in pages}
    for path in ("/ranking", f"/editions/{edition}/ranking", "/clubs/1/table", "/players/1/history"):
        texts[f"{path} as text"] = club.download(path, format="txt").text
    texts["pdf"] = first_page_of(club.download("/ranking", format="pdf"))
    for where, text in texts.items():
        assert set(re.findall(r"Kari Li(?: \(.*?\))?", text)) == {"Kari Li (id 2)", "Kari Li (#7)"}, where
    assert "Kari Li (#7)" in text_of(visitor.get("/embed/players/3"))
    assert "Kari Li (" not in club.download("/ranking", format="csv").text
    compared = club.upload("/reconciliations", club.download("/ranking", format="txt").content, 200, as_of="2025-03-31")
    assert compared["equal"] == 3


def test_an_edition_keeps_the_labels_that_it_was_published_with(club):
    def names_in(edition):
        """Return the forms of Kari's name on the edition's page, in its text file and in its pack."""
        path = f"/editions/{edition}"
        pack = ZipFile(BytesIO(club.download(f"{path}/pack", lang="en").content))
        packed = [pack.read(name).decode() for name in pack.namelist() if re.match(r"(ranking|movers).*txt", name)]
        texts = [text_of(Visitor(club).get(path)), club.download(f"{path}/ranking", format="txt").text, *packed]
        return set(re.findall(r"Kari Li(?: \(.*?\))?", " ".join(texts)))

    alone = club.post("/editions", title="Winter", as_of="2025-03-01", official=False)["id"]
    club.players("Kari Li", member_number="7")
    club.match(1, 3, "2025-03-02")
    both = club.post("/editions", title="Spring", as_of="2025-03-31", official=False)["id"]
    assert names_in(alone) == {"Kari Li"}
    club.patch("/players/3", name="Kari Lie")
    assert names_in(both) == {"Kari Li (id 2)", "Kari Li (#7)"}
    club.post("/players/3/anonymise", 200, reason="Asked")
    assert names_in(both) == {"Kari Li (id 2)"}


def test_a_clubs_page_says_where_it_stops_and_leads_to_the_rest_of_the_same_list(club):
    opening = {"rating": 1500, "matches": 20, "date": str(YESTERDAY)}
    visitor = Visitor(club)
    assert "These are the first" not in text_of(visitor.get("/clubs/1"))
    assert 'href="/?club_id=1&amp;show=all"' in visitor.get("/clubs/1").text
    club.players(*(f"{letter * 5} Berg" for letter in ascii_uppercase), club_id=1, opening=opening)
    page = visitor.get("/clubs/1")
    assert "These are the first 25 of 26 players." in text_of(page)
    assert 'href="/?club_id=1&amp;show=official"' in page.text


def test_a_search_is_headed_by_its_number_of_hits(club):
    assert re.search(r"· 1 player\b", text_of(Visitor(club).get("/?q=kari")))
    assert "· 2 players" in text_of(Visitor(club).get("/"))


@pytest.mark.parametrize("group_key", ["group", "event"])
def test_a_crowded_pdf_breaks_no_name_in_the_middle_of_a_word(group_key):
    figures = [Column(f"figure{number}", phrase("Matches played"), "whole") for number in range(4)]
    columns = [Column(group_key, phrase("Group"), "text"), Column("name", phrase("Name"), "text"), *figures]
    cells = {group_key: "Back on the list"} | {figure.key: 1 for figure in figures}
    names = ["Jo Li"] * 29 + ["Bjørnar Christoffersen Abrahamsen"]
    table = Table("Movers", "", phrase("movers"), columns, [SimpleNamespace(name=name, **cells) for name in names])
    with rendering.render(table, "pdf", "nb").content as content:
        text = PdfReader(content).pages[0].extract_text()
    assert {"Bjørnar", "Christoffersen", "Abrahamsen"} <= set(re.findall(r"[^\W\d]+", text))
