"""A camera that serves MJPEG over HTTP, and shows whatever a test puts in front of it."""

import base64
import hashlib
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from robosight.camera.decode import encode


def _md5(text):
    return hashlib.md5(text.encode()).hexdigest()


class MjpegCamera:
    """Set `picture` to RGB pixels or a file, or to None to cut the stream. Clear `flowing` to stall it."""

    def __init__(self, picture, login=None, digest=False, tls=None):
        self.picture = picture
        self.flowing = threading.Event()
        self.flowing.set()
        self.connections = 0
        self._login, self._digest = login, digest
        handler = type("Handler", (BaseHTTPRequestHandler,), {"log_message": lambda *_: None})
        handler.do_GET = lambda request: self._serve(request)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self.address = f"127.0.0.1:{self._server.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.address}/stream"
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
            self._server.handle_error = lambda *_: None

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *_):
        self.picture = None
        self.flowing.set()
        self._server.shutdown()
        self._server.server_close()

    def _lets_in(self, request):
        given = request.headers["Authorization"] or ""
        if not (self._login and self._digest):
            return not self._login or given == f"Basic {base64.b64encode(self._login.encode()).decode()}"
        secret = _md5(self._login.replace(":", ":cam:", 1))
        asked = _md5(f"GET:{request.path}")
        return _md5(f"{secret}:once:{asked}") in given

    def _serve(self, request):
        if not self._lets_in(request):
            request.send_response(401)
            request.send_header("WWW-Authenticate", 'Digest realm="cam", nonce="once"' if self._digest else "Basic")
            return request.end_headers()
        if not request.path.startswith("/stream") or self.picture is None:
            return request.send_error(404)
        self.connections += 1
        request.send_response(200)
        request.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        request.end_headers()
        shown = file = None
        with suppress(OSError):
            while (picture := self.picture) is not None:
                if picture is not shown:
                    shown, file = picture, picture if isinstance(picture, bytes) else encode(picture)
                self.flowing.wait()  # After the picture is taken, as in a network that holds it up.
                request.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + file + b"\r\n")
                time.sleep(0.03)
        return None
