"""What a source is given by its reader, and how it tells of a fault."""

import threading
import time
from collections.abc import Generator
from dataclasses import dataclass, field

from robosight.camera.frame import Frame
from robosight.errors import Unavailable
from robosight.schemas.live.cameras import CameraConfig, Setting

Frames = Generator[Frame, None, None]


@dataclass
class Link:
    """One camera's settings and limits, and what its source has found out about it."""

    config: CameraConfig
    max_age_s: float = 0.5
    wait_s: float = 2.0
    stopping: threading.Event = field(default_factory=threading.Event)
    settings: list[Setting] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def missing(detail: str) -> Unavailable:
    return Unavailable(detail, code="camera_missing")


def lost(detail: str) -> Unavailable:
    return Unavailable(detail, code="camera_lost")


def no_signal(detail: str) -> Unavailable:
    return Unavailable(detail, code="camera_no_signal")


def stalled(seconds: float) -> Unavailable:
    return Unavailable(
        f"No current frame has come for {seconds:.1f} s. Check the camera and its cable or network.",
        code="camera_stalled",
    )


class Arrivals:
    """Gives frames that carry no time their time of arrival.

    That is only true of a steady stream. What comes after a gap may have waited in a queue all the while,
    and how much is queued behind it cannot be told, so a gap is a fault and the source is opened anew.
    """

    def __init__(self, link: Link) -> None:
        self._link = link
        self._last: float | None = None
        self._usual_gap_s = link.wait_s

    def next(self) -> float:
        now = time.monotonic()
        if self._last is not None:
            gap = now - self._last
            if gap > self._link.max_age_s + 2 * self._usual_gap_s:
                raise stalled(gap)
            self._usual_gap_s += (gap - self._usual_gap_s) / 4
        self._last = now
        return now
