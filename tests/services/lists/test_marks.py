"""A file says which list it is, who is not official, and whose name it cannot print."""

import html
from io import BytesIO

import pytest
from pypdf import PdfReader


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
