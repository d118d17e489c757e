"""The standard privacy text is a true account of what the service stores, shows and keeps."""

import logging
import re
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from sqlalchemy import func, select

from app.db import tables
from app.services.accounts import DAYS_OF_DISUSE
from app.services.core.backups import KEPT_DAYS
from app.services.mail.sending import KEEP_RECORDS_FOR
from app.services.operations import upkeep
from app.web.prose import blocks_of
from tests.support.processes import ROOT
from tests.support.site import Visitor

TOLD_OF = {
    "A player's name and other spellings of it": "players aliases former_clubs",
    "Each match, with its date": "matches events transcripts",
    "Ratings and how they have moved": "match_ratings standings checkpoints statement_lines gains",
    "the lists that have been published": "editions edition_rows",
    "Who entered an event": "entrants byes entered_places appearances titles withdrawals",
    "who is drawn to meet whom": "pairings",
    "who is in a team's squad": "teams squad_members",
    "That you have signed up for an event": "sign_ups",
    "the points in a season": "hand_points frozen_scores",
    "A match that you report": "submissions disputes",
    "and any exception": "exceptions",
    "The receipts of a club's imports": "imports remembered_names",
    "each version of a match that a club's files and programs have sent": "sent_versions",
    "The log of all changes": "audit",
    "are two people": "distinct_players",
    "copies of the answers": "retries",
    "A file that is uploaded for a preview": "uploads",
    "We store your user name": "users user_players",
    "password links and API tokens": "password_links tokens",
    "Each sign-in stores": "sessions",
    "signed in with a browser": "known_browsers",
    "Your inbox keeps notices": "notices",
    "you can give an address": "mail_preferences address_links",
    "a record of each mail's kind and time": "outgoing_mail",
    "hashes of the user name and the IP address": "sign_in_attempts",
    "a hash of the name, tied to no player": "forgotten_names",
}
"""Words of the English text, with the tables that they tell of."""
ABOUT_NOBODY = {
    *("federation", "clubs", "merged_clubs", "merged_events", "regulations", "series", "series_events"),
    *("declared_stages", "entered_stages", "placed_events", "import_claims", "backup_failures"),
    *("leagues", "scheduled_fixtures"),
}


@pytest.fixture
def texts(lite):
    """The standard text in English and in Norwegian."""
    standard = lite.get("/federation")
    return standard["privacy_en"], standard["privacy_nb"]


def test_every_table_is_told_of_or_is_about_nobody(texts):
    """For a new table, bring both texts in app/services/federation up to date, and then list it above."""
    told_of = {name for names in TOLD_OF.values() for name in names.split()}
    assert told_of | ABOUT_NOBODY == set(tables.metadata.tables)
    assert [words for words in TOLD_OF if words not in texts[0]] == []


def test_the_two_languages_have_the_same_parts_and_figures(texts):
    def outline(text):
        return [(kind, re.findall(r"\d+|nbf_\w+", line)) for kind, lines in blocks_of(text) for line in lines]

    english, norwegian = texts
    assert outline(english) == outline(norwegian)
    assert f"keeps those of the last {KEPT_DAYS} days" in english
    assert f"not used it for {DAYS_OF_DISUSE} days" in english
    assert f"kind and time for {KEEP_RECORDS_FOR.days} days" in english


def test_the_cookies_are_those_that_the_code_names(texts):
    code = "".join(path.read_text("utf-8") for path in (ROOT / "app").rglob("*.py"))
    assert set(re.findall(r"nbf_\w+", texts[0])) == set(re.findall(r'COOKIE = "(\w+)"', code))


def test_the_log_has_no_address_no_user_and_no_search(another, caplog):
    with another("sqlite", request_log=True) as api, caplog.at_level(logging.INFO, "nbf.requests"):
        admin = Visitor(api).as_user(api)
        caplog.clear()
        admin.get("/players?q=kari")
    (line,) = (record.getMessage() for record in caplog.records if record.name.startswith("nbf"))
    assert re.fullmatch(r"id=\w+ GET /players 200 \d+ms", line)


def test_what_is_short_lived_is_deleted_in_its_time_though_nobody_uses_the_site(api):
    Visitor(api).as_user(api).post("/import", pasted="date,winner,loser,length\n2025-03-01,Anne,Brit,7")
    Visitor(api).post("/sign-in", 401, name="nobody", password="a wrong guess")
    api.post("/users/1/password-link")
    lifetimes = {
        tables.sign_in_attempts: timedelta(minutes=15),
        tables.uploads: timedelta(hours=6),
        tables.sessions: timedelta(hours=12),
        tables.password_links: timedelta(days=3),
        tables.known_browsers: timedelta(days=365),
    }
    start = datetime.now(UTC)

    def rows_after(table, time):
        with time_machine.travel(start + time):
            upkeep.run_once(api.archive)
        with api.archive.reading() as tx:
            return tx.db.scalar(select(func.count()).select_from(table))

    for table, lifetime in lifetimes.items():
        assert rows_after(table, lifetime - timedelta(minutes=5)) == 1, table.name
        assert rows_after(table, lifetime) == 0, table.name
