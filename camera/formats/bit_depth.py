"""16-bit samples of which only the low 10, 12 or 14 bits may be in use, as industrial cameras give them."""

from collections.abc import Collection
from typing import cast, get_args

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Decoding, Picture, Pixels, Size
from robosight.schemas.live.cameras import BitDepth

Samples = NDArray[np.uint16]
"""(h, w) grey, or (h, w, 3) RGB."""

_DEPTHS: tuple[BitDepth, ...] = get_args(BitDepth)
_NEARLY_BLACK = 12
"""Values of so many bits fill a sixteenth of 16."""
_HIGHLIGHTS = 0.05
"""So large a share of samples may pass a settled depth. They are clipped, as a sensor would clip them."""


def bits_in_use(samples: Samples) -> BitDepth:
    """Give the least of the usual depths that holds every sample."""
    top = int(samples.max())
    # An editor widens 8 bits to 16 by repeating the byte, which shows however dark the picture is.
    if top and top % 257 == 0 and not (samples % 257).any():
        return 16
    return next(depth for depth in _DEPTHS if top < 1 << depth)


def settle(in_use: Collection[BitDepth]) -> BitDepth | None:
    """Give one depth for pictures that use so many bits each. None if there are none."""
    shallow = [bits for bits in in_use if bits <= _NEARLY_BLACK]
    # A few files from an editor do not turn a camera's frames black. `depth_of` tells the two kinds apart.
    if 2 * len(shallow) > len(in_use) and 14 not in in_use:
        return max(shallow)
    return max(in_use, default=None)


def depth_of(samples: Samples, decoding: Decoding | None) -> tuple[int, str | None]:
    """Give the depth at which to read samples that state none, and a warning if it cannot be theirs."""
    in_use = bits_in_use(samples)
    if decoding is None:
        return in_use, None
    depth = decoding.bit_depth
    if depth is None and in_use <= _NEARLY_BLACK:
        return 16, (
            f"The picture has 16 bits a sample and uses no more than {in_use}, so its white is not known. "
            'Teach the model one such picture and train, or train with its depth, such as {"bit_depth": 12}.'
        )
    if depth is None or (in_use == 16 and depth <= _NEARLY_BLACK):
        return 16, None
    if in_use > depth and np.count_nonzero(samples >> depth) > _HIGHLIGHTS * samples.size:
        return depth, (
            f"The picture uses {in_use} bits a sample, and the model was trained for {depth}. "
            f'Train it with {{"bit_depth": {in_use}}}.'
        )
    return depth, None


def to_8_bits(samples: Samples, depth: int) -> Pixels:
    """Scale so that the highest value of `depth` bits is white."""
    return cast("Pixels", cv2.convertScaleAbs(samples, alpha=255 / ((1 << depth) - 1)))


class DeepPicture(Picture):
    """16-bit samples in memory, whose depth is not stated."""

    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self._read: tuple[Decoding | None, Pixels] | None = None

    @property
    def size(self) -> Size:
        return self.samples.shape[1], self.samples.shape[0]

    @property
    def bits_in_use(self) -> BitDepth:
        return bits_in_use(self.samples)

    def _pixels(self, reduction: int, grey: bool) -> tuple[Pixels, int]:
        if self._read is None or self._read[0] != self.decoding:
            depth, self.warning = depth_of(self.samples, self.decoding)
            self._read = self.decoding, to_8_bits(self.samples, depth)
        return self._read[1], 1
