"""uvicorn's fast parser, with the limits on a request's headers that it lacks."""

import asyncio

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.http import guard
from app.http.problems import TransportError, problem_response


class LimitedProtocol(HttpToolsProtocol):
    _timer: asyncio.TimerHandle | None = None
    _head_bytes: int | None = 0
    """None between a request's headers and its end."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._head_bytes is not None:
            self._head_bytes += len(data)
            self._start_timer()
        super().data_received(data)
        if (self._head_bytes or 0) > guard.HEADER_BYTES:
            self._refuse(TransportError(431, guard.LONG_HEADERS))

    def on_headers_complete(self) -> None:
        self._stop_timer()
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    def _start_timer(self) -> None:
        if self._timer is None:
            self._timer = self.loop.call_later(guard.SECONDS_TO_START, self._on_timeout)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _on_timeout(self) -> None:
        self._refuse(TransportError(408, guard.TOO_SLOW))

    def _refuse(self, error: TransportError) -> None:
        if not self.transport.is_closing() and (self.cycle is None or self.cycle.response_complete):
            answer = problem_response(error)
            head = b"".join(b"%s: %s\r\n" % pair for pair in answer.raw_headers)
            self.transport.write(STATUS_LINE[answer.status_code] + head + b"\r\n" + answer.body)
        self.transport.close()
