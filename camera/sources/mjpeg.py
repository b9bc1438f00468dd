"""A camera that sends JPEG after JPEG over HTTP. None is decoded until someone looks at it."""

import logging
import time
from urllib.parse import unquote, urlsplit

import httpx

from robosight.camera.correction import Correction
from robosight.camera.formats.jpeg import END, START, START_OF_SCAN, segments
from robosight.camera.frame import Frame, Shot
from robosight.camera.sources.base import Arrivals, Frames, Link, lost, missing, stalled
from robosight.camera.sources.tls import trust, why_untrusted
from robosight.errors import RobosightError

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
        while (start := self._pending.find(START)) >= 0:
            del self._pending[:start]
            if (end := self._end()) is None:
                break
            found = bytes(self._pending[:end]) if self._pending.endswith(END, 0, end) else found
            del self._pending[:end]
            self._searched = 0
        else:
            del self._pending[:-2]
        if len(self._pending) > _LARGEST_FRAME:
            raise lost(f"A frame is larger than {_LARGEST_FRAME // 10**6} MB, or never ends.")
        return found

    def _end(self) -> int | None:
        """Give where the first file ends, or where it was cut off. None if more must come first."""
        data = self._pending
        marker, at, _ = next(reversed(list(segments(data))), (0, 0, 0))
        if marker in (START[1], END[1]):
            return at
        if marker != START_OF_SCAN:
            return None
        at, self._searched = max(at, self._searched - 2), len(data)
        end = data.find(END, at)
        if (cut := data.find(START, at, end if end >= 0 else None)) >= 0:
            return cut
        return end + 2 if end >= 0 else None


def frames(link: Link) -> Frames:
    logging.getLogger("httpx").setLevel(logging.WARNING)  # It logs each URL, and a query may hold a password.
    url = urlsplit(link.config.source)
    address = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
    login = unquote(url.username or ""), unquote(url.password or "")
    try:
        # A camera is on the robot's own network: a proxy that is set for the internet is not the way to it.
        with httpx.Client(timeout=link.wait_s, trust_env=False, verify=url.scheme == "https" and trust(link)) as client:
            for auth in (httpx.DigestAuth(*login), httpx.BasicAuth(*login)) if url.username else (None,):
                with client.stream("GET", address, auth=auth) as response:
                    if response.status_code != 401:
                        yield from _frames_of(response, link)
                        return
            raise missing("It refuses the user and password (HTTP 401). Check them in the URL.")
    except httpx.ReadTimeout:
        raise stalled(link.wait_s) from None
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL, UnicodeError) as error:
        cause = why_untrusted(error, link) or "It cannot be reached. Check its power, network and address."
        raise missing(cause) from None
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
            except RobosightError as error:
                if time.monotonic() - (last or began) > link.wait_s:
                    raise lost(f"Its frames arrive, and cannot be read. {error.detail}") from None
                continue
            # A server may greet with the picture that it last had, however old.
            greeting, last = last is None, arrivals.next()
            if not greeting:
                yield Frame(shot, last)
        elif (waited := time.monotonic() - (last or began)) > link.wait_s:
            if last is None:
                raise missing("What it sends holds no JPEG frame. Use the URL of the camera's MJPEG stream.")
            raise stalled(waited)
    if "multipart" not in response.headers.get("content-type", ""):
        raise missing("That URL gives a page or a single picture. Use the URL of the camera's MJPEG stream.")
    raise lost("The stream has ended.")
