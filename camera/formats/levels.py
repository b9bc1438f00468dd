"""From any of Pillow's modes to 8-bit RGB or grey, with nothing transparent."""

import re
from collections.abc import Callable
from typing import cast

import cv2
import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin

from robosight.camera.formats.bit_depth import Samples, bits_in_use, depth_of, to_8_bits
from robosight.camera.picture import Decoding, Pixels
from robosight.errors import Unsupported
from robosight.schemas.live.cameras import BitDepth

BACKGROUND = 128
"""What shows through transparency: mid grey, against which both black and white objects stand out."""

_STRIP_PIXELS = 4_000_000
_WHITE_IS_ZERO = 0
_PNG_DEPTH = 24
"""Where IHDR, always the first chunk, has the bits of a sample."""
_PNM_HIGHEST = re.compile(rb"P[2356](?:(?:\s|#[^\r\n]*+)++(\d++)){3}")


class Levels:
    """What a file's header says of its values, which Pillow does not apply, and forgets when it turns or crops."""

    def __init__(self, header: Image.Image, data: bytes, decoding: Decoding | None = None) -> None:
        self._image, self._data, self._decoding = header, data, decoding
        self._first_edition = decoding is not None and decoding.edition == 1
        self._transparent = _transparent_colour(header, data)
        self._inverted = False
        self._bits = 8
        """Of a stored sample."""
        self._significant: int | None = None
        """What a 16-bit file says that its source had. It may or may not have been scaled up since."""
        self.warning: str | None = None
        if isinstance(header, TiffImagePlugin.TiffImageFile):
            tags = header.tag_v2
            self._bits = int(np.max(tags.get(ExifTags.Base.BitsPerSample, 1)))
            self._inverted = tags.get(ExifTags.Base.PhotometricInterpretation) == _WHITE_IS_ZERO
            highest = tags.get(ExifTags.Base.MaxSampleValue) or tags.get(ExifTags.Base.SMaxSampleValue)
            self._significant = next(
                (bits for bits in range(8, 16) if np.all(highest == np.array([2**bits - 1]))), None
            )
        elif header.format == "PNG":
            self._bits = data[_PNG_DEPTH]
            self._significant = next(iter(png_chunk(data, b"sBIT")), None) if self._bits == 16 else None
        elif header.format == "PPM" and (found := _PNM_HIGHEST.match(data)):
            self._bits = 16 if int(found[1]) == 65535 else 8  # Pillow scales up from any other highest value.
        if self._first_edition or self._significant not in range(8, 16):
            self._significant = None

    def bits_in_use(self) -> BitDepth | None:
        """Give the depth that the values need, if the file has 16 bits a sample and does not tell theirs."""
        if not self._deep:
            return None
        samples = self._samples()
        return None if self._stated_depth(samples, settled=True) else bits_in_use(samples)

    def to_array(self) -> Pixels:
        """Give the pixels. A huge picture is converted a strip at a time."""
        image = self._image
        image.load()
        if image.mode.startswith(("I", "F")):
            return self._from_deep_grey()
        if self._transparent is not None:
            image.info["transparency"] = self._transparent
        # Screen grabbers and renderers leave the fourth channel at zero. Nobody saves an invisible picture.
        covered = image.has_transparency_data and (self._first_edition or bool(self._by_strips(_visible).any()))
        if self._deep and not self._first_edition:  # Of 16-bit colour, Pillow keeps only the high bytes.
            samples = self._samples()
            if (depth := self._depth(samples)) < 16:
                pixels = to_8_bits(samples, depth)
                if covered:
                    pixels[self._by_strips(_visible) == 0] = BACKGROUND
                return pixels
        if not covered:
            image.info.pop("transparency", None)
        return self._by_strips(_on_background if covered else _opaque)

    @property
    def _deep(self) -> bool:
        mode = self._image.mode
        return self._bits == 16 and mode != "CMYK" and not (mode == "I" and self._image.format == "TIFF")

    def _samples(self) -> Samples:
        if self._image.mode.startswith("I"):
            return np.asarray(self._image).astype(np.uint16, copy=False)
        # A TIFF comes upright whatever the flags say, as it does from Pillow.
        flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
        samples = cv2.imdecode(np.frombuffer(self._data, np.uint8), flags)
        if samples is None or samples.dtype != np.uint16:
            raise ValueError("its 16-bit samples cannot be read")
        return cast("Samples", samples)

    def _stated_depth(self, samples: Samples, settled: bool) -> int | None:
        """Give the depth that the file states. A dark frame that was scaled up looks like a bright one that was not.

        Its low bits give it away, and it is then left to the `settled` depth, if there is one.
        """
        bits = self._significant
        if bits is None or samples.max() >> bits:
            return None
        scaled_up = self._image.format == "PNG" and not (samples & ((1 << 16 - bits) - 2)).any()
        return None if scaled_up and settled else bits

    def _depth(self, samples: Samples) -> int:
        if self._significant and samples.max() >> self._significant:
            return 16
        if stated := self._stated_depth(samples, settled=bool(self._decoding and self._decoding.bit_depth)):
            return stated
        depth, self.warning = depth_of(samples, self._decoding)
        return depth

    def _from_deep_grey(self) -> Pixels:
        image = self._image
        if image.mode == "F":
            return self._finished(self._by_strips(_from_floats))
        if image.mode == "I" and image.format == "TIFF":
            raise _unknown_range("are signed or 32-bit integers")
        samples = self._samples()
        stored = self._bits if image.format == "TIFF" else 16
        pixels = to_8_bits(samples, self._depth(samples) if self._deep else stored)
        if self._transparent is not None:
            pixels[samples == self._transparent] = BACKGROUND
        return self._finished(pixels)

    def _finished(self, pixels: Pixels) -> Pixels:
        return ~pixels if self._inverted else pixels

    def _by_strips(self, convert: Callable[[Image.Image], Pixels]) -> Pixels:
        image = self._image
        width, height = image.size
        rows = max(1, _STRIP_PIXELS // width)
        if height <= rows:
            return convert(image)
        first = convert(image.crop((0, 0, width, rows)))
        pixels = np.empty((height, *first.shape[1:]), np.uint8)
        pixels[:rows] = first
        for top in range(rows, height, rows):
            pixels[top : top + rows] = convert(image.crop((0, top, width, min(top + rows, height))))
        return pixels


def png_chunk(data: bytes, name: bytes) -> bytes:
    """Give the content of a chunk that comes before a PNG's pixels, or nothing. Pillow drops some."""
    at = 8
    while (kind := data[at + 4 : at + 8]) not in (b"IDAT", b""):
        length = int.from_bytes(data[at : at + 4])
        if kind == name:
            return data[at + 8 : at + 8 + length]
        at += length + 12
    return b""


def _visible(image: Image.Image) -> Pixels:
    return np.asarray((image if "A" in image.mode else image.convert("RGBA")).getchannel("A"))


def _on_background(image: Image.Image) -> Pixels:
    cover = image.convert("RGBA")
    image = Image.new("RGB", image.size, (BACKGROUND,) * 3)
    image.paste(cover, mask=cover)
    return np.asarray(image)


def _opaque(image: Image.Image) -> Pixels:
    return np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))


def _from_floats(image: Image.Image) -> Pixels:
    values = np.asarray(image)
    if not (values.min() >= 0 and values.max() <= 1):
        raise _unknown_range("go outside 0 to 1")
    return cast("Pixels", np.rint(values * np.float32(255)).astype(np.uint8))


def _unknown_range(cause: str) -> Unsupported:
    return Unsupported(
        f"The picture's values {cause}, so black and white are not known. "
        "Save it with 8 or 16 bits a channel, unsigned.",
        code="unknown_range",
    )


def _transparent_colour(image: Image.Image, data: bytes) -> object:
    """Give a PNG's one transparent colour on the scale of its loaded pixels. Not every Pillow scales it."""
    colour = image.info.get("transparency")
    if colour is None or image.format != "PNG":
        return colour
    bits = data[_PNG_DEPTH]
    if image.mode == "RGB" and bits == 16 and max(colour) > 255:
        return tuple(channel >> 8 for channel in colour)
    return colour * 255 // (2**bits - 1) if image.mode == "L" and colour < 2**bits else colour
