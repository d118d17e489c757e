"""An event's venue, time and link, and the calendar as a reader that shares no code with its writer sees it."""

from datetime import UTC, date, datetime

import pytest
import vobject

from tests.support.site import Visitor, text_of

PARTICULARS = {"venue": "Kafé Kuben, Oslo", "starts_at": "18:30", "link": "https://example.org/cup?a=1,2;b&c"}


def calendar_of(api, **query):
    """Fetch the calendar without a token, and return it parsed and validated."""
    response = api.http.get("/calendar.ics", params=query)
    assert response.headers["content-type"] == "text/calendar; charset=utf-8"
    assert max(map(len, response.content.split(b"\r\n"))) <= 75
    return vobject.readOne(response.text, validate=True)


def particulars_of(event):
    """Return an event's venue, time and link."""
    return {name: event[name] for name in PARTICULARS}


def test_the_calendar_has_each_event_at_its_time_in_oslo_or_for_whole_days(api):
    club_id = api.post("/clubs", name="Oslo")["id"]
    api.post("/events", name="Summer", starts_on="2025-07-01", club_id=club_id, **PARTICULARS)
    api.post("/events", name="Clocks change", starts_on="2025-03-29", ends_on="2025-03-30", starts_at="10:00")
    api.post("/events", name="NM", starts_on="2025-02-01", ends_on="2025-02-02")
    summer, spring, whole_days = calendar_of(api).vevent_list
    assert [(each.dtstart.value, each.dtend.value) for each in (summer, spring, whole_days)] == [
        (datetime(2025, 7, 1, 16, 30, tzinfo=UTC), datetime(2025, 7, 1, 22, tzinfo=UTC)),
        (datetime(2025, 3, 29, 9, tzinfo=UTC), datetime(2025, 3, 30, 22, tzinfo=UTC)),
        (date(2025, 2, 1), date(2025, 2, 3)),
    ]
    assert summer.location.value == PARTICULARS["venue"]
    assert summer.description.value == f"Oslo\n{PARTICULARS['link']}\nhttp://testserver/events/1"
    assert whole_days.url.value == "http://testserver/events/3"
    assert len({each.uid.value for each in (summer, spring, whole_days)}) == 3

    api.patch("/events/1", name="Moved", starts_on="2025-06-30")
    of_the_club = calendar_of(api, club_id=club_id)
    (moved,) = of_the_club.vevent_list
    assert (moved.uid.value, moved.summary.value, moved.dtstart.value.day) == (summer.uid.value, "Moved", 30)
    assert of_the_club.x_wr_calname.value.endswith(": Oslo")
    assert api.http.get("/calendar.ics?club_id=9").status_code == 404


def test_a_users_text_stays_text_in_the_calendar_and_on_the_pages(lite):
    text = r'<i>Blåbær, "x"; C:\new\North END:VEVENT ' + "ø" * 40
    lite.post("/events", name=text, venue=text, starts_on="2025-03-01", link='https://example.org/"><i>')
    lite.post("/events", name="For ever", starts_on="2025-01-01", ends_on="9999-12-31", starts_at="23:59")
    entry, _ = calendar_of(lite).vevent_list
    assert (entry.summary.value, entry.location.value) == (text, text)
    for path in ("/events", "/events/1"):
        page = Visitor(lite).get(path)
        assert "<i>" not in page.text
        assert text_of(page).count(text) >= 2


@pytest.mark.parametrize(
    ("field", "value", "code"),
    [
        ("link", "javascript:alert(1)", "invalid_link"),
        ("link", "ftp://example.org/", "invalid_link"),
        ("link", "//example.org", "invalid_link"),
        ("link", "example.org", "invalid_link"),
        ("link", "https://club.example@example.org/", "invalid_link"),
        ("link", "https://example.org/a\r\nSUMMARY:b", "invalid_link"),
        ("starts_at", "25:00", "invalid_time"),
        ("venue", "a\0b", "control_character"),
    ],
)
def test_a_wrong_venue_time_or_link_is_refused(lite, field, value, code):
    assert lite.post("/events", 422, name="Cup", starts_on="2025-03-01", **{field: value})["code"] == code


def test_they_are_logged_copied_and_cleared_and_a_merge_fills_in_what_is_lacking(api):
    api.post("/events", name="Cup", starts_on="2025-03-01", **PARTICULARS)
    assert particulars_of(api.post("/events/1/copy", starts_on="2025-03-08")) == PARTICULARS
    changed = api.patch("/events/2", starts_on="2025-03-01", venue="Biblioteket", link=None, starts_at=None)
    assert particulars_of(changed) == {"venue": "Biblioteket", "starts_at": None, "link": None}
    assert particulars_of(api.get("/audit")["items"][0]["before"]) == PARTICULARS
    merged = api.post("/events/2/merge", 200, duplicate_id=1, reason="One event")
    assert particulars_of(merged) == PARTICULARS | {"venue": "Biblioteket"}
    assert len(calendar_of(api).vevent_list) == 1


@pytest.mark.parametrize(
    ("on_friday", "start"), [("18:00", datetime(2025, 2, 28, 17, tzinfo=UTC)), (None, date(2025, 2, 28))]
)
def test_a_merge_does_not_move_saturdays_time_to_friday(lite, on_friday, start):
    for name, day, time in (("Lund", "2025-03-01", "10:00"), ("Moen", "2025-02-28", on_friday)):
        event = lite.post("/events", name="Cup", starts_on=day, starts_at=time)
        lite.match(*lite.players(f"Anne {name}", f"Brit {name}"), day, event_id=event["id"])
    lite.post("/events/1/merge", 200, duplicate_id=2, reason="One event")
    assert calendar_of(lite).vevent.dtstart.value == start


@pytest.mark.parametrize(("ends_on", "over_on"), [(None, date(2025, 3, 2)), ("2025-03-09", date(2025, 3, 10))])
def test_a_new_first_day_in_the_form_moves_an_event_of_one_day_and_lengthens_a_longer_one(lite, ends_on, over_on):
    lite.post("/events", name="Cup", starts_on="2025-03-08", ends_on=ends_on)
    Visitor(lite).as_user(lite).edit("/events/1", starts_on="2025-03-01")
    entry = calendar_of(lite).vevent
    assert (entry.dtstart.value, entry.dtend.value) == (date(2025, 3, 1), over_on)


def test_the_forms_take_them_and_the_pages_show_them(lite):
    admin = Visitor(lite).as_user(lite)
    page = admin.post("/events", name="Cup", starts_on="2025-03-01", **PARTICULARS)
    assert 'href="https://example.org/cup?a=1,2;b&amp;c"' in page.text
    assert "18:30 · Kafé Kuben, Oslo" in text_of(page)
    assert "18:30 · Kafé Kuben, Oslo" in text_of(admin.get("/events"))
    admin.edit("/events/1", venue="")
    assert particulars_of(lite.get("/events/1")) == PARTICULARS | {"venue": None}
    assert "Venue" in text_of(admin.get("/admin/audit"))


@pytest.mark.parametrize("path", ["bjorn-aas-cup", "Bjørn_Aas", "?q=Bj%C3%B8rn+Aas", "Bjørn%20Aas"])
def test_anonymising_removes_a_link_that_names_the_player(lite, path):
    lite.players("Bjørn Aas")
    lite.post("/events", name="Cup", starts_on="2025-03-01", venue="Hos Bjørn Aas", link=f"https://example.org/{path}")
    lite.post("/events", name="Other", starts_on="2025-04-01", link="https://example.org/a%20b")
    previewed = {each["text"]: each["scrubbed"] for each in lite.get("/players/1/anonymise")["texts"]}
    assert previewed == {"Hos Bjørn Aas": "Hos Anonym 1", lite.get("/events/1")["link"]: ""}
    assert "→ is removed" in text_of(Visitor(lite).as_user(lite).get("/players/1/anonymise"))
    lite.post("/players/1/anonymise", 200, reason="Asked")
    assert particulars_of(lite.get("/events/1")) == {"venue": "Hos Anonym 1", "starts_at": None, "link": None}
    assert lite.get("/events/2")["link"] == "https://example.org/a%20b"
    assert "aas" not in str(lite.get("/audit")).lower()
