from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from app import main
from app.services.mail import sending
from tests.support.client import in_process
from tests.support.mail_server import SENDER, MailServer
from tests.support.site import Visitor

SITE = "http://testserver"


@pytest.fixture
def mail_server():
    with MailServer() as server:
        yield server


@pytest.fixture
def api(url, mail_server, monkeypatch):
    """An admin's client of a service that sends mail, but only when the test calls `api.mail()`."""
    monkeypatch.setattr(main, "_SECONDS_BETWEEN_MAIL_ROUNDS", 10**6)
    with in_process(url, smtp_url=mail_server.url, mail_from=SENDER, public_url=SITE) as client:

        def mail():
            """Send what is due, and return what the server got."""
            sending.send_due(client.archive)
            return mail_server.take()

        def give_address(user, address, **more):
            """Give a user an address, and confirm it."""
            user.expect(200, "PUT", "/me/email", json={"address": address, "language": "en"} | more)
            (confirmation,) = mail()
            Visitor(client).post(confirmation.link, 303)

        client.mail, client.give_address = mail, give_address
        yield client


@pytest.fixture
def club(api):
    """Anne and Brit of Oslo, and the secretaries of Oslo and of Bergen. Each has an address by that name."""
    api.load("name,club\nAnne Li,Oslo\nBrit Moe,Oslo\nCato Vik,Bergen\n")
    api.oslo, api.bergen = api.user("secretary", 1), api.user("secretary", 2)
    api.oslo.expect(200, "PATCH", "/clubs/1", json={"self_reporting": True})
    api.anne, api.brit = api.user("player", player_id=1), api.user("player", player_id=2)
    for name in ("oslo", "bergen", "anne", "brit"):
        api.give_address(getattr(api, name), f"{name}@example.org")
    return api


@pytest.fixture
def wait():
    """Moves the clock on, by the keywords of a `timedelta`."""
    with time_machine.travel(datetime.now(UTC)) as clock:
        yield lambda **span: clock.shift(timedelta(**span))
