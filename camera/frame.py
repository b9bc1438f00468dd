"""A camera's frame, with its time. It is decoded and corrected only if someone looks at it."""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

import cv2

from robosight.camera.correction import Correction
from robosight.camera.decode import EncodedPicture
from robosight.camera.picture import Picture, Pixels, Size


class Shot(Picture):
    """What a source gave, as BGR pixels or an image file. Any number of threads may look at it."""

    def __init__(self, content: Pixels | bytes, correction: Correction) -> None:
        self._content = content
        self._correction = correction
        self._corrected: Pixels | None = None
        self.file = content if isinstance(content, bytes) and correction == Correction() else None
        """The image file, if it needs no correction."""
        if isinstance(content, bytes):
            self._size = correction.size(EncodedPicture(content).size)
        else:
            self._size = correction.size((content.shape[1], content.shape[0]))
            self._to_rgb, self._to_grey = cv2.COLOR_BGR2RGB, cv2.COLOR_BGR2GRAY

    @property
    def size(self) -> Size:
        return self._size

    def picture(self) -> Picture:
        """Give the picture for one caller. A file is then decoded just as if it had been uploaded."""
        return EncodedPicture(self.file) if self.file else self

    def _pixels(self, reduction: int, grey: bool) -> tuple[Pixels, int]:
        if self._corrected is None:
            content = self._content
            pixels = EncodedPicture(content).rgb() if isinstance(content, bytes) else content
            self._corrected = self._correction(pixels)
        return self._corrected, 1


@dataclass(frozen=True, slots=True)
class Frame:
    """A shot at a time."""

    shot: Shot
    captured: float
    """On the monotonic clock, so that setting the date makes no frame look fresh."""
    _epoch: float = field(default_factory=lambda: time.time() - time.monotonic())

    @property
    def captured_at(self) -> datetime:
        return datetime.fromtimestamp(round(self._epoch + self.captured, 3), UTC)

    @property
    def age_s(self) -> float:
        return time.monotonic() - self.captured
