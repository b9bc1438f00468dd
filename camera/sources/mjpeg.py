"""A camera that sends JPEG after JPEG over HTTP. None is decoded until someone looks at it."""

import logging
import time
from urllib.parse import unquote, urlsplit

import httpx

from robosight.camera.correction import Correction
from robosight.camera.frame import Frame, Shot
from robosight.camera.sources.base import Arrivals, Frames, Link, lost, missing, stalled
from robosight.errors import RobosightError

_START, _END = b"\xff\xd8\xff", b"\xff\xd9"
_START_OF_SCAN = 0xDA
_LARGEST_FRAME = 32_000_000


class Splitter:
    """Finds whole JPEG files in a stream of bytes.

    It goes by the JPEG's own markers. Cameras get multipart boundaries and lengths wrong, and a boundary
    comes only with the next frame.
    """

    def __init__(self) -> None:
        self._pending = bytearray()
        self._searched = 0

    def newest(self, chunk: bytes) -> bytes | None:
        """Take more of the stream, and give the last file that it completes."""
        self._pending += chunk
        found = None
        while (start := self._pending.find(_START)) >= 0:
            del self._pending[:start]
            if (end := self._end()) is None:
                break
            found = bytes(self._pending[:end]) if self._pending.endswith(_END, 0, end) else found
            del self._pending[:end]
            self._searched = 0
        else:
            del self._pending[:-2]
        if len(self._pending) > _LARGEST_FRAME:
            raise lost(f"A frame is larger than {_LARGEST_FRAME // 10**6} MB, or never ends.")
        return found

    def _end(self) -> int | None:
        """Give where the first file ends, or where it was cut off. None if more must come first."""
        data, at = self._pending, 2
        # The header's segments are skipped by their lengths, because a thumbnail in one has markers too.
        while at + 4 <= len(data) and data[at + 1] != _START_OF_SCAN:
            if data[at] != 0xFF:
                return 2
            at += 1 if data[at + 1] == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4])
        if at + 4 > len(data):
            return None
        at, self._searched = max(at, self._searched - 2), len(data)
        end = data.find(_END, at)
        if (cut := data.find(_START, at, end if end >= 0 else None)) >= 0:
            return cut
        return end + 2 if end >= 0 else None


def frames(link: Link) -> Frames:
    logging.getLogger("httpx").setLevel(logging.WARNING)  # It logs each URL, and a query may hold a password.
    url = urlsplit(link.config.source)
    address = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
    login = unquote(url.username or ""), unquote(url.password or "")
    try:
        # A camera is on the robot's own network: a proxy that is set for the internet is not the way to it.
        with httpx.Client(timeout=link.wait_s, trust_env=False, verify=url.scheme == "https") as client:
            for auth in (httpx.DigestAuth(*login), httpx.BasicAuth(*login)) if url.username else (None,):
                with client.stream("GET", address, auth=auth) as response:
                    if response.status_code != 401:
                        yield from _frames_of(response, link)
                        return
            raise missing("It refuses the user and password (HTTP 401). Check them in the URL.")
    except httpx.ReadTimeout:
        raise stalled(link.wait_s) from None
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL, UnicodeError):
        raise missing("It cannot be reached. Check its power, network, address and certificate.") from None
    except httpx.HTTPError:
        raise lost("The stream was cut off.") from None


def _frames_of(response: httpx.Response, link: Link) -> Frames:
    if response.status_code != 200:
        raise missing(f"It answers HTTP {response.status_code}. Check the URL's path.")
    correction = Correction.of(link.config, interlaced=link.config.standard is not None)
    splitter, arrivals = Splitter(), Arrivals(link)
    last = None
    began = time.monotonic()
    for chunk in response.iter_bytes():
        if (file := splitter.newest(chunk)) is not None:
            try:
                shot = Shot(file, correction)
            except RobosightError:
                continue
            # A server may greet with the picture that it last had, however old.
            greeting, last = last is None, arrivals.next()
            if not greeting:
                yield Frame(shot, last)
        elif (waited := time.monotonic() - (last or began)) > link.wait_s:
            raise stalled(waited)
    if "multipart" not in response.headers.get("content-type", ""):
        raise missing("That URL gives a page or a single picture. Use the URL of the camera's MJPEG stream.")
    raise lost("The stream has ended.")
