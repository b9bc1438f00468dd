"""uvicorn's HTTP protocol, mended for clients that offer HTTP/2, as Java's does by default and `curl --http2`."""

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class Http(HttpToolsProtocol):
    """httptools drops the body of a request that offers an upgrade. Here it is read again without the offer."""

    _declined = False

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserError:
            self.send_400_response("Invalid HTTP request. In a URL, percent-encode spaces and letters beyond ASCII.")
        except httptools.HttpParserUpgrade as upgrade:
            if self._declined:
                self._read_again(data[upgrade.args[0] :])
            elif self._should_upgrade():
                self.handle_websocket_upgrade()

    def on_headers_complete(self) -> None:
        self._declined = self.parser.should_upgrade() and self._get_upgrade() not in (None, b"websocket")
        if not self._declined:
            super().on_headers_complete()

    def on_message_complete(self) -> None:
        if not self._declined:
            super().on_message_complete()

    def _read_again(self, rest: bytes) -> None:
        first = b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
        headers = (b"%s: %s" % header for header in self.headers if header[0] != b"upgrade")
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(b"\r\n".join([first, *headers, b"", rest]))
