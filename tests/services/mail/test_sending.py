"""Mail goes out once, however the mail server behaves, and no request waits for it."""

import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from pydantic import ValidationError

from app import smtp
from app.services.mail import sending
from app.settings import Settings
from tests.support.mail_server import SENDER, MailServer, Received
from tests.support.processes import wait_until
from tests.support.site import Visitor

MAIL = smtp.Mail("kari@example.org", "NBF", "Hei", "Blåbær\n")


def state(api):
    """Return how sending has gone."""
    with api.archive.reading() as tx:
        return sending.mail_state(tx)


def test_a_mail_is_tried_again_until_the_server_takes_it(api, mail_server, wait, caplog):
    mail_server.refusal = "451 Try later"
    api.expect(200, "PUT", "/me/email", json={"address": "kari@example.org"})
    for seconds in (0, 11, 61):
        wait(seconds=seconds)
        assert api.mail() == []
    assert state(api).failure == "The recipient was refused (451)"
    assert caplog.text.count("was not sent") == 3
    assert "kari@" not in caplog.text

    mail_server.refusal = None
    assert api.mail() == []
    wait(minutes=6)
    (mail,) = api.mail()
    Visitor(api).post(mail.link, 303)
    wait(days=1)
    assert (api.mail(), state(api).failure) == ([], None)


@pytest.mark.parametrize(("refusal", "days"), [("550 No such user", 0), ("451 Try later", 4)])
def test_a_mail_is_given_up_at_a_final_refusal_or_after_three_days(api, mail_server, wait, refusal, days):
    mail_server.refusal = refusal
    api.expect(200, "PUT", "/me/email", json={"address": "kari@example.org"})
    wait(days=days)
    api.mail()
    mail_server.refusal = None
    wait(hours=2)
    assert api.mail() == []


def test_a_reset_that_is_tried_twice_has_a_link_that_works_and_one_audit_entry(api, mail_server, wait):
    api.give_address(api, "kari@example.org")
    api.post("/password-resets", 202, address="kari@example.org")
    mail_server.refusal = "451 Try later"
    api.mail()
    mail_server.refusal = None
    wait(minutes=1)
    Visitor(api).get(api.mail()[0].link)
    assert [each["action"] for each in api.everything("/audit")].count("mail_reset") == 1


def test_a_mail_that_was_queued_while_the_clock_was_ahead_goes_when_it_is_set_right(api, wait):
    wait(days=400)
    api.expect(200, "PUT", "/me/email", json={"address": "kari@example.org"})
    wait(days=-400)
    assert len(api.mail()) == 1


def test_what_happens_while_a_mail_is_under_way_is_told_an_hour_later(club, mail_server, wait):
    club.oslo.expect(200, "PATCH", "/me/email", json={"notices": False})
    club.anne.submit(1, 2)
    mail_server.hanging.set()
    with ThreadPoolExecutor() as threads:
        under_way = threads.submit(club.mail)
        try:
            assert mail_server.is_holding_one.wait(60)
            club.anne.submit(1, 2, length=9, answer="rematch=true")
            assert club.mail() == [], "Another worker leaves it."
        finally:
            mail_server.hanging.clear()
        assert len(under_way.result()) == 1
    wait(minutes=61)
    assert club.mail()[0].text.count("A report to confirm") == 2


def test_a_real_service_answers_while_the_mail_server_hangs_and_two_workers_send_once(url, serve, mail_server):
    _, admin = serve(url, workers=2, smtp_url=mail_server.url, mail_from=SENDER)
    mail_server.hanging.set()
    for player_id in admin.players(*"ABCDE"):
        admin.post(f"/players/{player_id}/invitation", address=f"{player_id}@example.org")
    assert mail_server.is_holding_one.wait(60)
    admin.match(1, 2)
    assert mail_server.mails == []
    mail_server.hanging.clear()
    wait_until(lambda: len(mail_server.mails) >= 5, "all are sent")
    assert sorted(mail.recipients[0] for mail in mail_server.mails) == [f"{n}@example.org" for n in range(1, 6)]


def test_a_server_that_is_down_or_silent_is_an_error_that_names_it(mail_server, monkeypatch):
    with MailServer() as stopped:
        pass
    with pytest.raises(smtp.NotSentError, match=f"127.0.0.1:{stopped.port}: .*refused"):
        smtp.send(smtp.MailServer.from_url(stopped.url), SENDER, MAIL)
    monkeypatch.setattr(smtp, "SECONDS_TO_ANSWER", 0.2)
    mail_server.hanging.set()
    with pytest.raises(smtp.NotSentError, match="timed out"):
        smtp.send(smtp.MailServer.from_url(mail_server.url), SENDER, MAIL)


@pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")
@pytest.mark.parametrize("scheme", ["smtps", "smtp+starttls"])
@pytest.mark.parametrize(
    ("is_trusted", "name", "cause"),
    [(True, "127.0.0.1", None), (False, "127.0.0.1", "certificate verify"), (True, "other.example", "mismatch")],
)
def test_the_password_goes_only_to_a_server_with_a_right_certificate(
    scheme, is_trusted, name, cause, tmp_path, monkeypatch
):
    authority, context, logins = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), []
    authority.issue_cert(name).configure_cert(context)
    (authority if is_trusted else trustme.CA()).cert_pem.write_to_path(tmp_path / "trusted.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "trusted.pem"))

    def let_in(*arguments):
        logins.append(tuple(arguments[-1]))
        return AuthResult(success=True)

    tls = {"ssl_context": context, "auth_require_tls": False} if scheme == "smtps" else {"tls_context": context}
    with MailServer(authenticator=let_in, **tls) as server:
        ours = smtp.MailServer.from_url(f"{scheme}://nbf%40example.org:p%2Fw@127.0.0.1:{server.port}")
        if cause:
            with pytest.raises(smtp.NotSentError, match=cause):
                smtp.send(ours, SENDER, MAIL)
            assert (logins, server.mails) == ([], [])
        else:
            smtp.send(ours, SENDER, MAIL)
            assert (logins, server.mails[0].text) == ([(b"nbf@example.org", b"p/w")], "Blåbær\n")


def test_starttls_does_not_go_on_in_the_clear(mail_server):
    with pytest.raises(smtp.NotSentError, match="STARTTLS"):
        smtp.send(smtp.MailServer.from_url(mail_server.url.replace("smtp", "smtp+starttls")), SENDER, MAIL)
    assert mail_server.mails == []


@pytest.mark.parametrize(
    "name", ['Ås, "Bjørn" <x@example.com>', "=?utf-8?q?a=0D=0ABcc:_x@example.com?=", "Čuonjá " * 12 + "BK"]
)
def test_a_name_stays_text_in_the_headers(mail_server, name):
    smtp.send(smtp.MailServer.from_url(mail_server.url), SENDER, MAIL._replace(sender_name=name, subject=name))
    mail: Received = mail_server.mails[0]
    (sender,) = mail.message["From"].addresses
    assert (sender.display_name.replace(" ", ""), sender.addr_spec) == (name.replace(" ", ""), SENDER)
    assert (mail.subject, mail.recipients, mail.message["Bcc"]) == (name, ["kari@example.org"], None)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"smtp_url": "smtp://127.0.0.1"}, "must be a mail address"),
        ({"smtp_url": "smtp://127.0.0.1", "mail_from": "NBF"}, "must be a mail address"),
        ({"smtp_url": "mail.example.org:25", "mail_from": SENDER}, "write it as smtp://"),
        ({"smtp_url": "smtps://nbf:sec/ret@mail.example.org", "mail_from": SENDER}, "%2F"),
        ({"smtp_url": "smtp://nbf:secret@mail.example.org", "mail_from": SENDER}, "unencrypted"),
    ],
)
def test_settings_that_cannot_work_are_refused_without_showing_the_password(settings, cause):
    with pytest.raises(ValidationError) as refused:
        Settings(**settings)
    (error,) = refused.value.errors()
    assert cause in error["msg"]
    assert "nbf:sec" not in str(refused.value)


def test_failing_backups_are_mailed_to_the_admins_once_a_day_whatever_they_have_chosen(club, wait, tmp_path):
    def fail_and_mail():
        club.archive.backups.back_up_if_due()
        return [(mail.recipients, mail.subject) for mail in club.mail()]

    club.give_address(club, "chief@example.org")
    club.expect(200, "PATCH", "/me/email", json={"notices": False})
    (tmp_path / "a file").touch()
    club.archive.backups.path = tmp_path / "a file" / "backups"
    assert fail_and_mail() == [(["chief@example.org"], "The backups fail")]
    wait(hours=23)
    assert fail_and_mail() == []
    wait(hours=2)
    assert len(fail_and_mail()) == 1
    club.archive.backups.path = tmp_path / "backups"
    wait(hours=25)
    assert fail_and_mail() == []


def test_the_doctor_says_what_mail_lacks(api, mail_server, wait):
    def about_mail():
        (check,) = (each for each in api.get("/doctor")["checks"] if each["topic"] == "mail")
        return check["state"], check["message"]

    assert about_mail() == ("warning", "No admin has a mail address, so nobody is told when the backups fail.")
    api.give_address(api, "chief@example.org")
    wait(hours=3)
    assert about_mail() == ("ok", "The latest mail was sent 3 hours ago.")
    mail_server.refusal = "550 No such user"
    api.post(f"/players/{api.players('Kari')[0]}/invitation", address="slip@example.org")
    api.mail()
    assert about_mail()[0] == "ok"
    mail_server.refusal = "451 Try later"
    api.post("/password-resets", 202, address="chief@example.org")
    api.mail()
    assert about_mail() == ("warning", "A mail has not been sent: The recipient was refused (451).")


def test_whoever_asked_for_a_link_sees_that_its_mail_was_refused_until_the_next(api, mail_server):
    browser, refused = Visitor(api).as_user(api), "The mail with the link could not be sent"
    api.players("Kari")
    for mail_server.refusal in ("550 No such user", None):
        api.post("/players/1/invitation", address="kari@example.org")
        api.expect(200, "PUT", "/me/email", json={"address": "chief@example.org"})
        api.mail()
        for path in ("/players/1", "/admin/users/2", "/account"):
            assert (refused in browser.get(path).text) == bool(mail_server.refusal), path


def test_handing_over_says_if_nobody_would_be_left_to_hear_of_failing_backups(api):
    api.give_address(api, "chief@example.org")
    browser, successor = Visitor(api).as_user(api), api.user("admin")
    assert "No other admin has a mail address" in browser.get("/admin/hand-over").text
    api.give_address(successor, "nina@example.org")
    assert "No other admin has a mail address" not in browser.get("/admin/hand-over").text
