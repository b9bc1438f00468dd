"""An RTSP camera."""

import math
import socket
import time
from urllib.parse import urlsplit

import cv2

from robosight.camera.frame import Frame
from robosight.camera.sources.base import Frames, Link, lost, missing, stalled
from robosight.camera.sources.video import opened, video_shot

_PATIENCE_S = 12
"""For opening, and for any one read: the first waits for a key frame, and those may be ten seconds apart.

Requests do not wait for it. The reader tells of a stall by the age of its newest frame.
"""
_DRIFT = 0.005
_SETTLE_S = 0.25


class StreamClock:
    """Tells when each frame arrived, or would have if nothing had held it up.

    A decoder hands out queued frames as if they were new. Their own time stamps give them away: the least
    difference between our clock and the stream's is that of a frame which did not wait.
    """

    def __init__(self) -> None:
        self._offset = math.inf
        self._last = 0.0
        self._mark = (-math.inf, math.inf)
        self._settled = False

    def arrival(self, stamp: float, now: float) -> float | None:
        """Give a frame's time on our clock, or None while those that queued as it opened are still coming."""
        # The camera's clock may run a little slow, which must not look like a growing queue.
        self._offset = min(now - stamp, self._offset + _DRIFT * (now - self._last))
        self._last = now
        since, offset_then = self._mark
        if not self._settled and now - since >= _SETTLE_S:
            self._settled = offset_then - self._offset < _SETTLE_S / 5
            self._mark = (now, self._offset)
        return stamp + self._offset if self._settled else None


def frames(link: Link) -> Frames:
    _reach(link)
    patience_ms = round(1000 * max(_PATIENCE_S, link.wait_s))
    timeouts = (cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, patience_ms, cv2.CAP_PROP_READ_TIMEOUT_MSEC, patience_ms)
    # A decoder with several threads holds back one frame for each of them.
    with opened(link.config.source, cv2.CAP_FFMPEG, *timeouts, cv2.CAP_PROP_N_THREADS, 1) as capture:
        if not capture.isOpened():
            raise missing("The server gives no video at that URL. Check its path, user and password.")
        clock = StreamClock()
        current, limit_s = time.monotonic(), patience_ms / 1000
        while not link.stopping.is_set():
            grabbed = capture.grab()
            now = time.monotonic()
            # A read that timed out still answers True, with a frame that the decoder had held back.
            if now - current >= limit_s:
                raise stalled(now - current)
            if not grabbed:
                raise lost("The stream has ended.")
            arrived = clock.arrival(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, now)
            if arrived is not None and now - arrived <= link.max_age_s:
                shot = video_shot(capture, link.config)
                # Not `now`: the first frame of an HDR stream takes seconds to convert, and that is no stall.
                current, limit_s = time.monotonic(), link.wait_s
                yield Frame(shot, arrived)


def _reach(link: Link) -> None:
    """Find out whether anything listens, since OpenCV gives no reason when it fails."""
    url = urlsplit(link.config.source)
    port = url.port or (322 if url.scheme == "rtsps" else 554)
    try:
        socket.create_connection((url.hostname, port), link.wait_s).close()
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "no answer"
        raise missing(f"It cannot be reached ({cause}). Check its power, network and address.") from None
