"""Giving an address, resetting a password by it, and mailing an invitation."""

import io
import zlib

import pytest
from sqlalchemy import select

from app.db import tables
from app.services.operations import backups, expired
from tests.support.client import Api
from tests.support.site import PASSWORD, Visitor, text_of

NEW_PASSWORD = {"password": "another long password", "repeat": "another long password"}


def everything_stored(api):
    """Return all rows of all tables, as text."""
    with api.archive.reading() as tx:
        return str([tx.db.execute(select(table)).all() for table in tables.metadata.sorted_tables])


def ask_for_reset(api, address, status=202, **options):
    """Ask for a password link, without a token."""
    return Api(api.http).expect(status, "POST", "/password-resets", json={"address": address}, **options)


def test_an_address_counts_once_its_link_is_followed_and_opening_it_changes_nothing(api):
    given = api.expect(200, "PUT", "/me/email", json={"address": " Kari <kari@EXAMPLE.org> "})
    assert (given["address"], given["unconfirmed_address"]) == (None, "kari@example.org")
    (mail,) = api.mail()
    assert (mail.recipients, mail.subject) == (["kari@example.org"], "Bekreft e-postadressen din")
    assert mail.link.rpartition("/")[2] not in everything_stored(api)

    stranger = Visitor(api)
    stranger.get(mail.link)
    ask_for_reset(api, "kari@example.org")
    assert (api.get("/me/email")["address"], api.mail()) == (None, [])
    assert "The mail address is confirmed." in text_of(stranger.post(mail.link))
    assert api.get("/me/email")["address"] == "kari@example.org"
    stranger.get(mail.link, 404)
    assert [each["action"] for each in api.everything("/audit")][:2] == ["confirm_address", "give_address"]


def test_the_old_address_counts_until_the_last_one_given_is_confirmed(api):
    api.give_address(api, "old@example.org")
    api.expect(200, "PUT", "/me/email", json={"address": "slip@example.org"})
    (to_the_slip,) = api.mail()
    api.expect(200, "PUT", "/me/email", json={"address": "new@example.org"})
    ask_for_reset(api, "old@example.org")
    to_the_new, reset = api.mail()
    assert reset.recipients == ["old@example.org"]
    Visitor(api).post(to_the_slip.link, 404)
    Visitor(api).post(to_the_new.link, 303)
    assert api.get("/me/email")["address"] == "new@example.org"
    Visitor(api).get(reset.link, 404)


@pytest.mark.parametrize(
    "text", ["kari", "a@b.no, c@d.no", "a@b.no\r\nBcc: c@d.no", "bjørn@example.org", "", "a@b", "=?utf-8?q?x?=@a.no"]
)
def test_what_is_not_one_address_is_refused(lite, text):
    assert lite.expect(422, "PUT", "/me/email", json={"address": text})["code"] == "invalid_address"


def test_without_a_mail_server_nothing_is_offered_or_queued(lite):
    lite.players("Kari")
    assert lite.expect(409, "PUT", "/me/email", json={"address": "kari@example.org"})["code"] == "no_mail"
    assert lite.post("/players/1/invitation", 409, address="kari@example.org")["code"] == "no_mail"
    assert len(lite.everything("/users")) == 1
    assert ask_for_reset(lite, "kari@example.org", 409)["code"] == "no_mail"
    assert "forgot-password" not in Visitor(lite).get("/sign-in").text
    assert 'name="address"' not in Visitor(lite).as_user(lite).get("/account").text


def test_the_page_takes_an_address_only_with_the_password(api):
    browser = Visitor(api).as_user(api)
    refused = browser.post("/account/address", 422, address="kari@example.org", password="a guess")
    assert "The password is wrong." in text_of(refused)
    assert api.mail() == []
    browser.post("/account/address", 303, address="kari@example.org", password=PASSWORD)
    assert [mail.subject for mail in api.mail()] == ["Confirm your mail address"]

    browser.post("/sign-out")
    expired = browser.post("/account/address", 401, address="a@example.org", password=PASSWORD, form_id="1")
    assert PASSWORD not in expired.text


def test_one_user_cannot_pester_a_stranger(api, wait):
    for _ in range(5):
        api.expect(200, "PUT", "/me/email", json={"address": "stranger@example.org"})
    assert api.expect(429, "PUT", "/me/email", json={"address": "stranger@example.org"})["code"] == "too_many_mails"
    wait(minutes=61)
    api.expect(200, "PUT", "/me/email", json={"address": "stranger@example.org"})


def test_a_reset_sets_a_new_password_once_and_ends_the_other_sign_ins(api):
    earlier = Visitor(api).as_user(api)
    api.give_address(api, "Kari@example.org")
    browser = Visitor(api)
    browser.post("/forgot-password", address="kari@example.org")
    (mail,) = api.mail()
    assert "Your user name is chief." in mail.text
    assert earlier.get("/account").url.path == "/account", "Asking changes nothing."
    browser.post(mail.link, **NEW_PASSWORD)
    assert earlier.get("/account").url.path == "/sign-in"
    assert "Kari@example.org" in browser.get("/account").text
    Visitor(api).get(mail.link, 404)
    Visitor(api).post("/sign-in", 303, name="chief", password=NEW_PASSWORD["password"])


def test_a_reset_link_lasts_two_hours(api, wait):
    api.give_address(api, "kari@example.org")
    ask_for_reset(api, "kari@example.org")
    (mail,) = api.mail()
    wait(minutes=119)
    Visitor(api).get(mail.link)
    wait(minutes=2)
    Visitor(api).get(mail.link, 404)


def test_a_known_and_an_unknown_address_get_the_same_answers_up_to_the_same_limit(api):
    api.give_address(api, "kari@example.org")

    def answers(address):
        sent = [Api(api.http).send("POST", "/password-resets", json={"address": address}) for _ in range(6)]
        return [(each.status_code, each.json().get("detail")) for each in sent]

    known = answers("kari@example.org")
    assert known == answers("nobody@example.org")
    assert [status for status, _ in known] == [202, 202, 202, 202, 202, 429]
    mails = api.mail()
    assert [mail.recipients for mail in mails] == [["kari@example.org"]] * 3
    Visitor(api).get(mails[-1].link)


def test_a_link_never_has_the_host_of_the_request(api):
    api.give_address(api, "kari@example.org")
    api.archive.settings = api.archive.settings.model_copy(update={"public_url": None, "port": 8123})
    ask_for_reset(api, "kari@example.org", headers={"Host": "elsewhere.example", "X-Forwarded-Host": "other.example"})
    assert api.mail()[0].link.startswith("http://127.0.0.1:8123/password/")


def test_two_who_share_an_address_each_get_their_own_link(club):
    club.give_address(club.brit, "anne@example.org")
    ask_for_reset(club, "anne@example.org")
    names = {Visitor(club).get(mail.link).text.count('value="player3"') for mail in club.mail()}
    assert names == {0, 1}


def test_a_mailed_invitation_makes_the_address_the_players_but_the_link_on_the_screen_does_not(api):
    api.players("Kari Nordmann", "Ola Hansen")
    api.post("/players/1/invitation", address="kari@example.org", language="en")
    (mail,) = api.mail()
    assert "Your user name is Kari Nordmann." in mail.text
    kari = Visitor(api)
    kari.post(mail.link, **NEW_PASSWORD)
    assert "kari@example.org" in kari.get("/account").text

    shown = api.post("/players/2/invitation", address="ola@example.org")["url"]
    (mail,) = api.mail()
    ola = Visitor(api)
    ola.post(shown, **NEW_PASSWORD)
    ola.get(mail.link, 404)
    assert "ola@example.org" not in everything_stored(api)


def test_an_invitation_to_a_wrong_address_is_stopped_by_a_new_one(api):
    api.players("Kari Nordmann")
    api.post("/players/1/invitation", address="sent@example.org")
    (sent,) = api.mail()
    api.post("/players/1/invitation", address="queued@example.org")
    api.post("/players/1/invitation", address="kari@example.org")
    assert [mail.recipients for mail in api.mail()] == [["kari@example.org"]]
    Visitor(api).get(sent.link, 404)


def test_an_invitation_is_not_mailed_once_its_maker_is_disabled(club):
    club.bergen.post("/players/3/invitation", address="cato@example.org")
    club.expect(200, "PATCH", "/users/3", json={"disabled": True})
    assert club.mail() == []


def test_an_unused_invitation_leaves_no_address_behind(api, wait):
    api.players("Kari Nordmann")
    api.post("/players/1/invitation", address="kari@example.org")
    api.mail()
    wait(days=3, minutes=1)
    expired.delete_all(api.archive)
    assert "kari@example.org" not in everything_stored(api)


WAYS_TO_LOSE_THE_ADDRESS = {
    "removing it": lambda club: club.anne.expect(200, "PUT", "/me/email", json={"address": None}),
    "ending the login": lambda club: club.oslo.delete("/players/1/invitation"),
    "becoming an officer": lambda club: club.expect(200, "PATCH", "/users/4", json={"role": "editor"}),
    "anonymising": lambda club: club.post("/players/1/anonymise", 200, reason="Asked"),
    "a merge that keeps another login": lambda club: club.post("/players/2/merge", 200, duplicate_id=1, reason="One"),
    "an officer's link for a new password": lambda club: [Visitor(club).as_user(club, 4) for _ in range(2)],
}


@pytest.mark.parametrize("way", WAYS_TO_LOSE_THE_ADDRESS)
def test_an_address_goes_with_all_that_was_mailed_to_it(club, way):
    ask_for_reset(club, "anne@example.org")
    (reset,) = club.mail()
    club.anne.expect(200, "PUT", "/me/email", json={"address": "anne@example.com"})
    ask_for_reset(club, "anne@example.org")
    WAYS_TO_LOSE_THE_ADDRESS[way](club)
    assert "anne@" not in everything_stored(club)
    assert club.mail() == []
    Visitor(club).get(reset.link, 404)


def test_an_officer_who_is_anonymised_as_a_player_loses_the_address(club):
    club.expect(200, "PATCH", "/users/3", json={"player_id": 3})
    club.post("/players/3/anonymise", 200, reason="Asked")
    assert "bergen@" not in everything_stored(club)


def test_an_address_is_in_its_owners_download_and_the_backup_and_no_admin_is_shown_it(club):
    assert club.anne.get("/me/data")["mail_preferences"][0]["address"] == "anne@example.org"
    assert "oslo@example.org" in club.oslo.download("/me/data").text
    assert "brit@" not in club.anne.download("/me/data").text
    admin = Visitor(club).as_user(club)
    shown = [club.download(path).text for path in ("/users", "/users/4", "/audit", "/me/data")]
    shown += [admin.get(path).text for path in ("/admin/users/4", "/admin/audit", "/players/1")]
    assert "anne@" not in "".join(shown)
    with club.archive.reading() as tx, io.BytesIO() as out:
        backups.back_up(tx, out)
        assert b"anne@example.org" in zlib.decompress(out.getvalue(), wbits=31)
