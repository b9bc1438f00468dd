"""From any of Pillow's modes to 8-bit RGB or grey, with nothing transparent."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin

from robosight.camera.picture import Pixels
from robosight.errors import Unsupported

BACKGROUND = 128
"""What shows through transparency: mid grey, against which both black and white objects stand out."""

_STRIP_PIXELS = 4_000_000
_WHITE_IS_ZERO = 0
_PNG_DEPTH = 24
"""Where IHDR, always the first chunk, has the bits of a sample."""


@dataclass(frozen=True)
class Levels:
    """What a file's header says of its values, which Pillow does not apply, and forgets when it turns or crops."""

    transparent: object
    highest: float | None
    """The highest value of grey that is deeper than 8 bits, or None if the file does not say."""
    inverted: bool

    @classmethod
    def of(cls, header: Image.Image, data: bytes) -> Self:
        """Read them from an image and its file."""
        highest: float | None = 1 if header.mode == "F" else 65535
        if not isinstance(header, TiffImagePlugin.TiffImageFile):
            return cls(_transparent_colour(header, data), highest, False)
        if header.mode == "I":  # Signed, or 32 bits of which any number may be in use.
            highest = None
        elif header.mode.startswith("I;"):
            highest = 2 ** header.tag_v2[ExifTags.Base.BitsPerSample][0] - 1
        return cls(None, highest, header.tag_v2.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO)

    def to_array(self, image: Image.Image) -> Pixels:
        """Convert a strip at a time, so that a huge picture is never in memory more than twice."""
        image.load()
        if self.transparent is not None:
            image.info["transparency"] = self.transparent
        width, height = image.size
        rows = max(1, _STRIP_PIXELS // width)
        if height <= rows:
            return self._strip(image)
        first = self._strip(image.crop((0, 0, width, rows)))
        pixels = np.empty((height, *first.shape[1:]), np.uint8)
        pixels[:rows] = first
        for top in range(rows, height, rows):
            pixels[top : top + rows] = self._strip(image.crop((0, top, width, min(top + rows, height))))
        return pixels

    def _strip(self, image: Image.Image) -> Pixels:
        if image.mode.startswith(("I", "F")):
            return self._from_deep_grey(image)
        if image.has_transparency_data:
            cover = image.convert("RGBA")
            image = Image.new("RGB", image.size, (BACKGROUND,) * 3)
            image.paste(cover, mask=cover)
        return np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))

    def _from_deep_grey(self, image: Image.Image) -> Pixels:
        values = np.asarray(image)
        if self.highest is None or not (values.min() >= 0 and values.max() <= self.highest):
            cause = "are signed or 32-bit integers" if self.highest is None else f"go outside 0 to {self.highest}"
            raise Unsupported(
                f"The picture's values {cause}, so black and white are not known. "
                "Save it with 8 or 16 bits a channel, unsigned.",
                code="unknown_range",
            )
        pixels: Pixels = np.rint(values * np.float32(255 / self.highest)).astype(np.uint8)
        if self.transparent is not None:
            pixels[values == self.transparent] = BACKGROUND
        return ~pixels if self.inverted else pixels


def _transparent_colour(image: Image.Image, data: bytes) -> object:
    """Give a PNG's one transparent colour on the scale of its loaded pixels. Not every Pillow scales it."""
    colour = image.info.get("transparency")
    if colour is None or image.format != "PNG":
        return colour
    bits = data[_PNG_DEPTH]
    if image.mode == "RGB" and bits == 16 and max(colour) > 255:
        return tuple(channel >> 8 for channel in colour)
    return colour * 255 // (2**bits - 1) if image.mode == "L" and colour < 2**bits else colour
