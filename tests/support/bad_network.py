"""A bad network, as a real proxy on loopback. So it works in any browser, and a service worker meets it too."""

import threading
from collections import Counter
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import cycle
from random import Random
from typing import NamedTuple

_FATES = 7 * ["passed"] + ["dropped", "hung", "reply lost", "reply lost", "late"]
"""Of every twelve requests. A late one is held until the next of the outbox's has reached the server."""
_LONGEST_HANG_SECONDS = 3
_FIRST_SCRIPTS = ("/scripts/main.js", "/service-worker.js")
_NOT_PASSED_ON = ("accept-encoding", "connection", "content-length", "transfer-encoding")


class _Request(NamedTuple):
    method: str
    path: str
    body: bytes
    headers: dict


class _Reply(NamedTuple):
    status: int
    headers: list
    body: bytes


class BadNetwork(ThreadingHTTPServer):
    """For `with`: stands at `url`, in front of the server at a port.

    Its `state` is "good", "bad" or "away". While it is bad, the seed decides what happens to each request.
    `troubles` counts what has happened to those of the outbox. `prelude` is run before the site's own scripts.
    """

    request_queue_size = 100

    def __init__(self, port_of_server, seed, prelude):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.state = "good"
        self.troubles = Counter()
        self.prelude = prelude
        self._port_of_server = port_of_server
        self._lock = threading.Lock()
        self._held = []
        # The outbox has a row of its own, so that each fate comes to it, however many other requests there are.
        random = Random(seed)
        self._outbox_fates = _shuffle_for_ever(random)
        self._other_fates = _shuffle_for_ever(random)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def draw_fate(self, request):
        """Return what is to happen to a request."""
        if self.state == "good":
            return "passed"
        if self.state == "away":
            return "dropped"
        with self._lock:
            return next(self._outbox_fates if request.path == "/outbox" else self._other_fates)

    def note(self, trouble, request):
        """Count a trouble, if it was the outbox that met it."""
        if request.path == "/outbox":
            with self._lock:
                self.troubles[trouble] += 1

    def hold(self, request):
        """Keep a request of the outbox, for `deliver` to send late. Nobody would notice any other that came late."""
        if request.path == "/outbox":
            with self._lock:
                self._held.append(request)

    def deliver(self, request):
        """Send a request to the server, and then the held ones that it has overtaken. Return the reply."""
        if request.path != "/outbox":
            return self._ask_server(request)
        with self._lock:
            overtaken, self._held = self._held, []
        reply = self._ask_server(request)
        for late in overtaken:
            self._ask_server(late)
            if late.headers["idempotency-key"] == request.headers["idempotency-key"]:
                self.note("came after its retry", late)
        return reply

    def _ask_server(self, request):
        """Return the server's reply to a request."""
        with closing(HTTPConnection("127.0.0.1", self._port_of_server, timeout=60)) as connection:
            connection.request(*request)
            response = connection.getresponse()
            return _Reply(response.status, _to_pass_on(response.headers), response.read())


class _Connection(BaseHTTPRequestHandler):
    """One request from the browser. The connection is closed after it, with or without a reply."""

    def do_GET(self):
        """Let the request meet its fate."""
        network = self.server
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        request = _Request(self.command, self.path, body, dict(_to_pass_on(self.headers)))
        fate = network.draw_fate(request)
        if fate == "passed":
            self._send(network.deliver(request))
        elif fate == "reply lost":
            if b'"state":"saved"' in network.deliver(request).body:
                network.note("lost the reply that it was saved", request)
        elif fate == "late":
            network.hold(request)
        elif fate == "hung":
            self._hang()
            network.note("hung until the browser gave up", request)
        else:
            network.note("dropped", request)

    do_POST = do_GET  # noqa: N815

    def handle(self):
        """Serve the request. If the browser leaves, the server is down or a hang has lasted long, just close."""
        with suppress(OSError, HTTPException):
            super().handle()

    def log_message(self, *_):
        """Print nothing, since the failures are meant."""

    def _hang(self):
        """Say nothing until the browser closes the connection. Raise `TimeoutError` if it does not."""
        self.connection.settimeout(_LONGEST_HANG_SECONDS)
        self.rfile.read()

    def _send(self, reply):
        """Give the browser a reply, with the prelude if it is a script that runs first."""
        body = reply.body
        if reply.status == 200 and self.path.endswith(_FIRST_SCRIPTS):
            body = self.server.prelude.encode() + body
        self.send_response_only(reply.status)
        for name, value in [*reply.headers, ("content-length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def _shuffle_for_ever(random):
    """Return an endless row of fates, in which each twelve are in an order of their own."""
    return cycle([fate for _ in range(50) for fate in random.sample(_FATES, len(_FATES))])


def _to_pass_on(headers):
    """Return the headers that are not about one connection or its encoding, as pairs with the name in lower case."""
    return [(name.lower(), value) for name, value in headers.items() if name.lower() not in _NOT_PASSED_ON]
