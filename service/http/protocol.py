"""uvicorn's HTTP protocol, with what it leaves open: offers of HTTP/2, and headers that never end."""

import asyncio
import time
from typing import cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

CLASSIFY = "/v1/classify"
ARRIVED = "arrived"
"""The key in a request's state of the moment, by `time.perf_counter`, at which its whole body had come."""

_LONGEST_HEAD = 1 << 20


class Http(HttpToolsProtocol):
    """A connection is closed when the keep-alive time passes with no complete head of a request."""

    _declined = False
    _head_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._joined = cast("asyncio.Transport", _Joined(transport))
        self.timeout_keep_alive_task = self.loop.call_later(self.timeout_keep_alive, self.timeout_keep_alive_handler)
        if self.config.workers > 1 and len(self.connections) > 1:
            self.app_state["worker"].scheduler.leave_some_to_others()

    def connection_lost(self, exc: Exception | None) -> None:
        self._unset_keepalive_if_required()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserError:
            self.send_400_response("Invalid HTTP request. In a URL, percent-encode spaces and letters beyond ASCII.")
        except httptools.HttpParserUpgrade as upgrade:
            if self._declined:
                self._read_again(data[upgrade.args[0] :])
            elif self._should_upgrade():
                self.handle_websocket_upgrade()
        else:
            if self.cycle is None or self.cycle.scope is not self.scope:
                self._head_bytes += len(data)
                if self._head_bytes > _LONGEST_HEAD:
                    self.send_400_response("The request's URL and headers are over 1 MB.")

    def on_headers_complete(self) -> None:
        self._unset_keepalive_if_required()
        self._head_bytes = 0
        # httptools drops the body of a request that offers an upgrade, as Java's client and `curl --http2` do.
        self._declined = self.parser.should_upgrade() and self._get_upgrade() not in (None, b"websocket")
        if not self._declined:
            super().on_headers_complete()
            if self.scope.get("path") == CLASSIFY:
                self.cycle.transport = self._joined

    def on_message_complete(self) -> None:
        if not self._declined:
            self.scope["state"][ARRIVED] = time.perf_counter()
            super().on_message_complete()

    def _read_again(self, rest: bytes) -> None:
        """Parse the request once more, without its offer."""
        first = b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
        headers = (b"%s: %s" % header for header in self.headers if header[0] != b"upgrade")
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(b"\r\n".join([first, *headers, b"", rest]))


class _Joined:
    """Keeps an answer's head until its body is written, which saves each side a system call."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._write, self.close, self.is_closing = transport.write, transport.close, transport.is_closing
        self._head = b""

    def write(self, data: bytes) -> None:
        if data.startswith(b"HTTP/1.1 200"):
            self._head = data
        else:
            self._write(self._head + data)
            self._head = b""
