"""An admin gives the site the federation's name, a contact and a privacy text."""

import re

import feedparser
import pytest
from sqlalchemy import event

from app.db.database import Database
from app.faults import UnavailableError, fault
from tests.support import sample
from tests.support.client import Api, in_process
from tests.support.site import PAGES, Visitor, fields_of, text_of

FORM = "/admin/federation"


def change(api, status=200, **fields):
    """Send these fields to PATCH /federation, and return the answer."""
    return api.expect(status, "PATCH", "/federation", json=fields)


def logged(api):
    """Return what each audit entry about the federation says before and after, oldest first."""
    return [(each["before"], each["after"]) for each in reversed(api.everything("/audit", subject="federation"))]


def test_anyone_reads_what_an_admin_has_set_and_null_brings_the_standard_back(api):
    standard = Api(api.http).get("/federation")
    assert (standard["name"], standard["contact"]) == ("NBF rating", None)
    change(api, name="  Norsk   rating ", contact="Styret \r\n\r\n\r\n\r\npost@example.org\r\n")
    change(api, privacy_nb="Lite.")
    own = {"name": "Norsk rating", "contact": "Styret\n\npost@example.org", "privacy_nb": "Lite."}
    assert Api(api.http).get("/federation") == standard | own
    assert change(api, name=None, contact=None, privacy_nb=None) == standard
    assert logged(api)[1:] == [({"privacy_nb": None}, {"privacy_nb": "Lite."}), (own, dict.fromkeys(own))]


@pytest.mark.parametrize(
    ("field", "text", "code"),
    [
        ("name", " ", "required"),
        ("name", "x" * 101, "too_long"),
        ("contact", "x" * 1001, "too_long"),
        ("privacy_en", "x" * 20_001, "too_long"),
        ("privacy_nb", "a\x00b", "control_character"),
    ],
    ids=["blank", "long name", "long contact", "long text", "NUL"],
)
def test_a_wrong_text_is_refused_with_its_field(lite, field, text, code):
    (error,) = change(lite, 422, **{field: text})["errors"]
    assert (error["field"], error["code"]) == (field, code)


def test_a_standard_text_that_is_sent_back_unchanged_goes_on_following_the_service(new_database):
    url = new_database("sqlite")
    with in_process(url) as api:
        assert "It lasts 12 hours" in api.get("/federation")["privacy_en"]
        change(api, **api.get("/federation") | {"contact": "Styret"})
        admin = Visitor(api).as_user(api)
        as_a_browser_sends_it = api.get("/federation")["privacy_nb"].replace("\n", "\r\n")
        admin.edit(FORM, name="Norsk rating", privacy_nb=as_a_browser_sends_it)
        assert [list(after) for _, after in logged(api)] == [["contact"], ["name"]]
    with in_process(url, session_hours=1.5) as api:
        assert "It lasts 1.5 hours" in api.get("/federation")["privacy_en"]
        assert "innlogget i 1,5 timer" in api.get("/federation")["privacy_nb"]


def test_the_form_says_whose_text_it_is_and_an_emptied_one_is_the_standard_again(lite):
    admin = Visitor(lite).as_user(lite)
    assert "Nothing was changed." in text_of(admin.edit(FORM))
    assert text_of(admin.edit(FORM, privacy_en="Very little.")).count("This is your own text") == 1
    assert "Very little." in text_of(Visitor(lite).get("/privacy"))
    assert "Dette kan alle se" in text_of(Visitor(lite, "nb").get("/privacy"))
    assert "This is your own text" not in text_of(admin.edit(FORM, privacy_en=""))
    assert "What everyone can see" in text_of(Visitor(lite).get("/privacy"))
    assert "Very little." in text_of(admin.get("/admin/audit?subject=federation"))


def test_a_stale_form_keeps_both_changes_and_shows_only_the_line_that_differs(lite):
    change(lite, privacy_en="First.\n\nSecond.")
    admin = Visitor(lite).as_user(lite)
    opened = fields_of(admin.get(FORM), FORM)
    change(lite, privacy_en="First.\n\nOther.")
    refused = admin.post(FORM, 412, **opened | {"contact": "Styret"})
    assert "Changed meanwhile: Second. → Other." in text_of(refused)
    assert lite.get("/federation")["contact"] is None
    admin.post(FORM, **fields_of(refused, FORM))
    stored = lite.get("/federation")
    assert (stored["contact"], stored["privacy_en"]) == ("Styret", "First.\n\nOther.")


def test_a_program_changes_only_what_it_has_seen(api):
    seen = {"If-Match": api.download("/federation").headers["etag"]}
    api.expect(200, "PATCH", "/federation", json={"name": "One"}, headers=seen)
    assert api.expect(412, "PATCH", "/federation", json={"name": "Two"}, headers=seen)["code"] == "stale_edit"


def test_every_page_has_the_name_as_text_and_links_to_the_privacy_page(lite):
    sample.fill(lite)
    admin = Visitor(lite).as_user(lite)
    for number, path in enumerate(("/sign-in", "/docs", "/nowhere", "/players/99", "/embed/players/99")):
        change(lite, name=f"Name {number}")
        page = admin.http.get(path).text
        assert re.search(rf"<title>[^<]*Name {number}</title>", page), path
        assert 'href="/privacy' in page, path
    change(lite, name="<i>Brikker</i> {x}")
    for path in PAGES:
        page = admin.get(path).text
        assert 'href="/privacy' in page, path
        assert "<i>Brikker" not in page, path
        assert "&lt;i&gt;Brikker&lt;/i&gt; {x}" in page or path.endswith("/screen"), path
    feed = feedparser.parse(admin.get("/feed.atom").content).feed
    assert feed.title == feed.author == "<i>Brikker</i> {x}"


def test_the_standard_name_is_translated(lite):
    assert "· NBF-rating</title>" in Visitor(lite, "nb").get("/privacy").text


@pytest.mark.parametrize("path", ["/", "/privacy", "/sign-in", "/nowhere", "/embed/ranking"])
@pytest.mark.parametrize("is_signed_in", [False, True])
def test_while_the_database_is_away_a_page_asks_for_it_once_and_has_the_name(lite, monkeypatch, path, is_signed_in):
    change(lite, name="Norsk rating")
    visitor = Visitor(lite).as_user(lite) if is_signed_in else Visitor(lite)
    visitor.get("/")
    tries = []

    def refuse(*_):
        tries.append(path)
        raise UnavailableError(fault("database_unavailable", "Away."))

    with monkeypatch.context() as outage:
        outage.setattr(Database, "_begin", refuse)
        page = visitor.get(path, 404 if path == "/nowhere" else 503).text
    assert "Norsk rating</title>" in page
    assert 'href="/privacy' in page
    assert len(tries) == 1


def test_the_name_costs_a_page_one_query_and_no_connection(lite):
    statements = []
    database = lite.archive.database
    for engine in (database.readers, database.checkers):
        event.listen(engine, "before_cursor_execute", lambda _, __, statement, *___: statements.append(statement))
    Visitor(lite).get("/clubs")
    assert statements.count("BEGIN") == 1
    assert sum("FROM federation" in statement for statement in statements) == 1


def test_a_text_has_headings_lists_and_links_but_no_markup_of_its_own(lite):
    text = '# A <b>heading</b>\nOne\n<script>two</script>\n\n- [x](javascript:alert(1))\n- https://example.org/"on="'
    change(lite, privacy_en=text, contact="post@example.org")
    page = Visitor(lite).get("/privacy").text
    assert "<h2>A &lt;b&gt;heading&lt;/b&gt;</h2>" in page
    assert "<p>One<br>&lt;script&gt;two&lt;/script&gt;</p>" in page
    assert "<ul><li>[x](javascript:alert(1))</li><li>" in page
    assert 'href="https://example.org/&#34;on=&#34;"' in page
    assert '<a href="mailto:post@example.org">' in page


def test_anonymising_reaches_the_texts_and_their_history(api):
    api.players("Kari Nordmann")
    change(api, name="Kari Nordmanns liste", contact="Kari Nordmann\nOslo", privacy_nb="# Kort\n\nSpør Kari Nordmann.")
    preview = text_of(Visitor(api).as_user(api).get("/players/1/anonymise"))
    assert "Name and privacy: Spør Kari Nordmann. → Spør Anonym 1." in preview
    api.post("/players/1/anonymise", 200, reason="Asked for it")
    stored = api.get("/federation")
    assert (stored["contact"], stored["privacy_nb"]) == ("Anonym 1\nOslo", "# Kort\n\nSpør Anonym 1.")
    assert "Kari" not in str(logged(api)) + Visitor(api).get("/privacy").text
