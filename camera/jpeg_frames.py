"""A short way through Pillow for what cameras send: JPEGs with no metadata, whose header is the same every time."""

import io
from functools import lru_cache

import numpy as np
from PIL import Image, JpegImagePlugin

from robosight.camera.picture import Pixels, Size

_START_OF_SCAN = b"\xff\xda"
_SCAN_HEADER_BYTES = 14
_LONGEST_HEADER = 1024
_MOST_PIXELS = 4096 * 2160
"""The long way needs less memory."""


class FrameHeader:
    """All that decoding needs to know of such a file."""

    format = "JPEG"

    def __init__(self, size: Size, colour: bool) -> None:
        self.size = self.stored_size = size
        self._colour = colour

    def decode(self, data: bytes, reduction: int, grey: bool) -> Pixels:
        """Give what `draft` and `load` would, at a `reduction` of 1, 2, 4 or 8, without their Python."""
        width, height = -(-self.size[0] // reduction), -(-self.size[1] // reduction)
        mode, shape = ("RGB", (height, width, 3)) if self._colour and not grey else ("L", (height, width))
        image = Image.new(mode, (width, height), None)
        image.frombytes(data, "jpeg", mode, "", reduction)
        return np.ndarray(shape, np.uint8, image.tobytes())


def frame_header(data: bytes) -> FrameHeader | None:
    """Give the header of a file of this kind, and None for any other."""
    scan = data.find(_START_OF_SCAN, 0, _LONGEST_HEADER)
    return _parsed(data[: scan + _SCAN_HEADER_BYTES]) if scan > 0 else None


@lru_cache(32)
def _parsed(header: bytes) -> FrameHeader | None:
    try:
        image = JpegImagePlugin.JpegImageFile(io.BytesIO(header))
    except Exception:  # The long way reads the whole file, and says what is wrong with it.
        return None
    if image.mode not in ("L", "RGB") or "exif" in image.info or "xmp" in image.info:
        return None
    return FrameHeader(image.size, image.mode == "RGB") if image.width * image.height <= _MOST_PIXELS else None
