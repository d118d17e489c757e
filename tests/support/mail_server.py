"""A real SMTP server on loopback, which keeps what it gets. The benchmarks use it too."""

import asyncio
import re
import threading
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from tests.support.postgres import free_port

SENDER = "rating@example.org"


class Received:
    """One mail, as the standard library's own reader sees it."""

    def __init__(self, envelope):
        self.recipients = envelope.rcpt_tos
        self.message = message_from_bytes(envelope.content, policy=policy.default)
        self.subject = str(self.message["Subject"])
        self.text = self.message.get_content()

    @property
    def link(self):
        """The one link that holds a secret."""
        (link,) = re.findall(r"http\S+/(?:password|address)/\S+", self.text)
        return link


class MailServer:
    """Runs within `with`. It gives each recipient the answer `refusal` if that is set, and hangs while `hanging` is."""

    def __init__(self, port=None, **options):
        self.port = port or free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.mails, self.refusal = [], None
        self.hanging, self.is_holding_one = threading.Event(), threading.Event()
        self._controller = Controller(
            self, hostname="127.0.0.1", port=self.port, server_hostname="localhost", ready_timeout=60, **options
        )

    async def handle_RCPT(self, _server, _session, envelope, address, _options):  # noqa: N802
        if self.refusal:
            return f"{self.refusal} <{address}>"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
        while self.hanging.is_set():
            self.is_holding_one.set()
            await asyncio.sleep(0.05)
        self.mails.append(Received(envelope))
        return "250 OK"

    def take(self):
        """Return the mails that have come since the last call."""
        taken, self.mails = self.mails, []
        return taken

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self.hanging.clear()
        self._controller.stop()
