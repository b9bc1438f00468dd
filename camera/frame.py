"""A camera's frame, with its time. It is decoded and corrected only if someone looks at it."""

import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

import cv2

from robosight.camera.blank import shows_colour_bars, suspect_colour, why_blank
from robosight.camera.correction import Correction
from robosight.camera.decode import EncodedPicture
from robosight.camera.picture import ArrayPicture, ChannelOrder, Depth, Picture, Pixels, Size
from robosight.schemas.live.calibration import Lens

_GLANCE = 12
_FLAT_JPEG_BYTES, _HEADER_BYTES = 0.08, 2000
"""With the standard tables and no subsampling, a JPEG takes 0.027 bytes a pixel of one colour, and 0.075 of bars."""


class Shot(Picture):
    """What a source gave, as pixels or a JPEG file. Any number of threads may look at it."""

    def __init__(
        self,
        content: Pixels | bytes,
        correction: Correction,
        order: ChannelOrder = "bgr",
        *,
        depth: Depth | None = None,
        lens: Lens | None = None,
    ) -> None:
        self._content = content
        self._correction = correction
        self._corrected: Pixels | None = None
        self.file = content if isinstance(content, bytes) and correction == Correction() else None
        """The image file, if it needs no correction."""
        if isinstance(content, bytes):
            self._size = correction.size(EncodedPicture(content).size)
        else:
            self._size = correction.size((content.shape[1], content.shape[0]))
            if order == "bgr":
                self._to_rgb, self._to_grey = cv2.COLOR_BGR2RGB, cv2.COLOR_BGR2GRAY
        self._order = order
        self.depth = None if depth is None else correction.depth(depth)
        self.lens = lens and correction.lens(lens)

    @property
    def size(self) -> Size:
        return self._size

    def picture(self) -> Picture:
        """Give the picture for one caller. A file is then decoded just as if it had been uploaded."""
        if not self.file:
            return self
        picture = EncodedPicture(self.file)
        picture.depth, picture.lens = self.depth, self.lens
        return picture

    @cached_property
    def blank(self) -> str | None:
        """Why it shows nothing, or None. An ordinary frame is passed at a glance, and a file with no decoding."""
        content = self._content
        if isinstance(content, bytes):
            file = EncodedPicture(content)
            return why_blank(file) if len(content) <= _FLAT_JPEG_BYTES * file.area + _HEADER_BYTES else None
        few = content[:: -(-len(content) // _GLANCE), :: -(-content.shape[1] // _GLANCE)]
        glance = ArrayPicture(few, self._order).rgb()
        suspect = suspect_colour(glance) or shows_colour_bars(glance)
        return why_blank(ArrayPicture(content, self._order)) if suspect else None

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
