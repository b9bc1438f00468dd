"""A camera's frame, with its time. It is decoded and corrected only if someone looks at it."""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from robosight.camera.correction import Correction
from robosight.camera.decode import EncodedPicture
from robosight.camera.picture import ArrayPicture, Picture, Pixels


class Shot:
    """What a source gave: BGR pixels or an image file. Any number of threads may look at it."""

    def __init__(self, content: Pixels | bytes, correction: Correction) -> None:
        self._content = content
        self._correction = correction
        self.file = content if isinstance(content, bytes) and correction == Correction() else None
        """The image file, if it needs no correction."""
        stored = EncodedPicture(content).size if isinstance(content, bytes) else content.shape[1::-1]
        self.size = correction.size((stored[0], stored[1]))

    def picture(self) -> Picture:
        # An encoded picture keeps its decoder's state, so each caller gets its own.
        return EncodedPicture(self.file) if self.file else self._corrected

    @cached_property
    def _corrected(self) -> Picture:
        if isinstance(self._content, bytes):
            return ArrayPicture(self._correction(EncodedPicture(self._content).rgb()))
        return ArrayPicture(self._correction(self._content), "bgr")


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
