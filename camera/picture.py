"""A picture, whatever it came from, that gives any region of itself at any size."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal, Self, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.errors import BadInput
from robosight.schemas.base import Rectangle
from robosight.schemas.live.calibration import Lens
from robosight.schemas.live.cameras import BitDepth

Pixels = NDArray[np.uint8]
Depth = NDArray[np.uint16]
"""(height, width) millimetres along the optical axis. 0 is unknown."""
Size = tuple[int, int]
"""Width, then height."""
ChannelOrder = Literal["rgb", "bgr"]

_LEAST_DETAIL = 15 / 16
"""A reduced decode may fall this short of the wanted size, so that 640x480 gives 128x128 from a quarter."""


@dataclass(frozen=True)
class Decoding:
    """How a model reads files. A version stores it, so that the same bytes give the same scores on any copy."""

    bit_depth: BitDepth | None = None
    """Of 16-bit samples whose file does not state it. None if the model was taught no such picture."""
    edition: Literal[1, 2] = 2
    """Edition 1 heeds no colour profile and no stated depth, and takes alpha that is zero everywhere at its word."""


def scaled(pixels: Pixels, size: Size) -> Pixels:
    """Resize to `size` so that every source pixel counts.

    Bilinear steps of at most a half average as INTER_AREA does, in a fraction of its time.
    """
    while (now := pixels.shape[1::-1]) != size:
        step = (max(size[0], (now[0] + 1) // 2), max(size[1], (now[1] + 1) // 2))
        pixels = cast("Pixels", cv2.resize(pixels, step, interpolation=cv2.INTER_LINEAR))
    return pixels


def scaled_depth(depth: Depth, size: Size) -> Depth:
    """Resize with no values mixed: a mean across an edge would be a point in mid-air."""
    same = depth.shape[::-1] == size
    return depth if same else cast("Depth", cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT))


def fitted(size: Size, side: int) -> Size:
    """Give the size of the same shape whose longer side is at most `side`."""
    factor = min(1, side / max(size))
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def inside(size: Size, box: Rectangle) -> Rectangle:
    """Trim a box to a picture of this size. One that lies mostly outside was meant for another picture."""
    width, height = size
    if box == (0, 0, width, height):
        return box
    left, top = max(box.x, 0), max(box.y, 0)
    right, bottom = min(box.x + box.width, width), min(box.y + box.height, height)
    kept = Rectangle(left, top, max(right - left, 0), max(bottom - top, 0))
    if 2 * kept.width * kept.height <= box.width * box.height:
        raise BadInput(
            f"The box {box} lies mostly outside the {width}x{height} picture. "
            "A box is x, y, width, height in pixels of the upright picture.",
            code="box_outside",
        )
    return kept


class Picture:  # No ABC, whose isinstance is slow.
    """An upright picture. Ask for the size that you need: a JPEG is then decoded at a fraction of its own."""

    @property
    @abstractmethod
    def size(self) -> Size:
        """Width and height in source pixels."""

    @property
    def area(self) -> int:
        """The number of source pixels, known without decoding."""
        return self.size[0] * self.size[1]

    @abstractmethod
    def _pixels(self, reduction: int, grey: bool) -> tuple[Pixels, int]:
        """Give the whole picture, (h, w) or (h, w, 3), and the reduction used: at most the one offered."""

    decoding: Decoding | None = None
    """None is for showing a picture that no model reads: 16-bit samples then get the least depth that holds them."""
    warning: str | None = None
    """Once pixels have been asked for: why they are not what the camera saw, so that nothing may be named."""
    depth: Depth | None = None
    """From a depth camera: aligned to the pixels, and of the picture's size. Do not write to it."""
    lens: Lens | None = None
    """From a camera that knows its own intrinsics: those of the picture as it is here, turned and flipped."""

    def read_as(self, decoding: Decoding) -> Self:
        """From now on, give the pixels as a model reads them."""
        self.decoding = decoding
        return self

    @property
    def bits_in_use(self) -> BitDepth | None:
        """The depth that 16-bit samples need, if they do not state their own. None for any other picture."""
        return None

    _to_rgb: int | None = None
    _to_grey = cv2.COLOR_RGB2GRAY

    def rgb(self, size: Size | None = None, box: Rectangle | None = None) -> Pixels:
        """Give `box`, by default everything, as (height, width, 3) RGB. Do not write to the result."""
        pixels = self._region(size, box, grey=False)
        conversion = cv2.COLOR_GRAY2RGB if pixels.ndim == 2 else self._to_rgb
        return pixels if conversion is None else cast("Pixels", cv2.cvtColor(pixels, conversion))

    def grey(self, size: Size | None = None, box: Rectangle | None = None) -> Pixels:
        """Give `box` as (height, width) video luma. Do not write to the result."""
        pixels = self._region(size, box, grey=True)
        return pixels if pixels.ndim == 2 else cast("Pixels", cv2.cvtColor(pixels, self._to_grey))

    def inside(self, box: Rectangle) -> Rectangle:
        """Trim a box to the picture."""
        return inside(self.size, box)

    def _region(self, size: Size | None, box: Rectangle | None, grey: bool) -> Pixels:
        whole = (0, 0, *self.size)
        x, y, width, height = inside(whole[2:], box) if box else whole
        size = size or (width, height)
        reduction = min(width / size[0], height / size[1]) / _LEAST_DETAIL
        pixels, by = self._pixels(max(1, int(reduction)), grey)
        if (width, height) != whole[2:]:
            pixels = pixels[y // by : -(-(y + height) // by), x // by : -(-(x + width) // by)]
        return scaled(pixels, size)


class ArrayPicture(Picture):
    """Pixels that are already in memory: (h, w, 3) in the given channel order, or (h, w) grey."""

    def __init__(self, pixels: Pixels, order: ChannelOrder = "rgb") -> None:
        self._array = pixels
        if order == "bgr":
            self._to_rgb, self._to_grey = cv2.COLOR_BGR2RGB, cv2.COLOR_BGR2GRAY

    @property
    def size(self) -> Size:
        return self._array.shape[1], self._array.shape[0]

    def _pixels(self, reduction: int, grey: bool) -> tuple[Pixels, int]:
        return self._array, 1
