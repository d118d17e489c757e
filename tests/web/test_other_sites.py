"""What other sites show of ours: frames, the feed and link previews."""

import html
import re
from datetime import date

import feedparser

from tests.support import sample
from tests.support.site import Visitor, text_of


def test_a_framed_page_is_the_same_for_everyone_and_sets_no_cookie(lite):
    sample.fill(lite)
    admin = Visitor(lite).as_user(lite)
    admin.get("/?lang=nb")
    for path, status in (
        ("ranking?lang=nb", 200),
        ("series/1", 200),
        ("events/1", 200),
        ("players/1", 200),
        ("players/99", 404),
        ("ranking?top=0", 422),
        ("nothing", 404),
    ):
        for_admin = admin.get(f"/embed/{path}", status)
        for_stranger = Visitor(lite).get(f"/embed/{path}", status)
        assert for_admin.text == for_stranger.text
        assert "set-cookie" not in {*for_admin.headers, *for_stranger.headers}


def test_the_feed_has_editions_and_finished_events_with_lasting_ids(api):
    api.load("name,club\nA <b>&,Oslo\nB,Oslo\nC,Bergen\nD,Bergen\n")
    for name, day, club_id, label in (
        ("<i>Cup & co", "2025-03-01", 1, "Finale"),
        ("Half done", "2025-04-01", 1, "Semifinale"),
        ("Tonight", date.today(), 1, None),
        ("Bergen Open", "2025-05-01", 2, "Finale"),
    ):
        event = api.post("/events", name=name, starts_on=str(day), club_id=club_id)["id"]
        api.match(1, 2, day, event_id=event, round=label)
    for title in ("One", "Mistake"):
        api.post("/editions", title=title, as_of="2025-06-30", official=False)
    api.delete("/editions/2")

    def read_feed(query, **options):
        answer = Visitor(api, **options).get(f"/feed.atom?{query}")
        feed = feedparser.parse(answer.content, response_headers=dict(answer.headers))
        assert feed.bozo is False
        assert feed.version == "atom10"
        return feed.entries

    entries = read_feed("lang=en")
    assert [each.title for each in entries] == ["One", "Bergen Open", "<i>Cup & co"]
    assert entries[2].link == "http://testserver/events/1"
    assert entries[2].summary == "1 March 2025. Won by A &lt;b&gt;&amp;."
    api.patch("/events/1", name="Cup")
    elsewhere = read_feed("club_id=1&lang=nb", base_url="https://other")
    assert [entry.id for entry in elsewhere] == [entries[0].id, entries[2].id]


def test_the_feed_of_an_unknown_club_is_not_found(api):
    assert Visitor(api).get("/feed.atom?club_id=9", 404).json()["code"] == "unknown_club"


def test_a_link_preview_has_the_name_and_a_summary(lite):
    lite.load('name,club\n"Åse ""Q""",Oslo\nB,Oslo\n')
    event = lite.post("/events", name='"Cup"', starts_on="2025-03-01")["id"]
    lite.match(1, 2, length=4, event_id=event, round="Finale")
    lite.post("/editions", title="One", as_of="2025-06-30", official=False)
    for path, preview in (
        ("/players/1", ['Åse "Q"', "Oslo · Rating 1515.0 after 1 match"]),
        ("/events/1", ['"Cup"', '1 March 2025. Won by Åse "Q".']),
        ("/editions/1", ["One", 'Ratings as of 30 June 2025. Åse "Q" 1515.0. B 1485.0.']),
    ):
        found = re.findall(r'"og:(?:title|description)" content="([^"]*)">', Visitor(lite).get(path).text)
        assert list(map(html.unescape, found)) == preview


def test_a_clubs_page_has_the_line_that_frames_its_list(lite):
    lite.load("name,club\nAnne,Oslo\nBrit,Oslo\n")
    lite.match(1, 2)
    page = text_of(Visitor(lite).get("/clubs/1"))
    assert '<iframe src="http://testserver/embed/ranking?club_id=1&amp;lang=en"' in page
