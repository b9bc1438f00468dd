"""The one image decoder: a file's bytes, or declared raw pixels, to an upright 8-bit picture."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from typing import Any, Literal, cast

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, UnidentifiedImageError

from robosight.camera.bit_depth import Levels
from robosight.camera.picture import ArrayPicture, Picture, Pixels, Size
from robosight.errors import BadInput, RobosightError, TooLarge, Unsupported

PixelFormat = Literal["bgr8", "rgb8", "mono8"]

MAX_PIXELS = 128_000_000

_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
"""What Pillow may try. Others that it knows start outside programs."""
_SIGNATURE = re.compile(rb"\xff\xd8|\x89PNG|BM|GIF8|P[1-6f]|II[*+]\0|MM\0[*+]|RIFF....WEBP", re.DOTALL)
_METADATA = b"\xff\xe1"
"""The JPEG marker of EXIF and XMP. Frames from a camera have neither."""
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}
"""By EXIF orientation, the code for `cv2.flip`. From 5 up, the picture is transposed first."""


class EncodedPicture(Picture):
    """An image file. Its header is read now, and its pixels when they are first asked for."""

    def __init__(self, data: bytes, max_pixels: int = MAX_PIXELS) -> None:
        self.data = data
        self._decoded: dict[tuple[int, bool], Pixels] = {}
        plain_size = _plain_jpeg_size(data)
        self._plain = plain_size is not None
        self._stored_size = plain_size or self._header.size
        self.format = "JPEG" if self._plain else self._header.format or ""
        check_area(*self._stored_size, max_pixels)

    @property
    def area(self) -> int:
        return self._stored_size[0] * self._stored_size[1]

    @cached_property
    def size(self) -> Size:
        return self._stored_size[::-1] if self._orientation > 4 else self._stored_size

    @cached_property
    def _header(self) -> Image.Image:
        return _open(self.data)

    @cached_property
    def _orientation(self) -> int:
        # Pillow turns a TIFF as it loads it, and libheif a HEIC. A PNG may hold its EXIF after the pixels.
        if self.format in ("TIFF", "HEIF") or (self._plain and _METADATA not in self.data):
            return 1
        with _reading():
            orientation = self._header.getexif().get(ExifTags.Base.Orientation, 1)
        return int(orientation) if orientation in range(1, 9) else 1

    def _pixels(self, reduction: int, grey: bool) -> tuple[Pixels, int]:
        key = (1 << min(3, reduction.bit_length() - 1), grey) if self.format in ("JPEG", "MPO") else (1, False)
        if key not in self._decoded:
            turn = self._orientation
            pixels: Any = self._decode(*key)
            pixels = cv2.transpose(pixels) if turn > 4 else pixels
            self._decoded[key] = cv2.flip(pixels, _FLIPS[turn]) if turn in _FLIPS else pixels
        return self._decoded[key], key[0]

    def _decode(self, reduction: int, grey: bool) -> Pixels:
        width, height = self._stored_size
        if self._plain:
            # It refuses any flaw. Pillow tells a truncated file from the stray bytes that many cameras write.
            with suppress(ValueError):
                least = {"min_width": -(-width // reduction), "min_height": -(-height // reduction)}
                pixels: Pixels = simplejpeg.decode_jpeg(self.data, "GRAY" if grey else "RGB", **least)
                return pixels[..., 0] if grey else pixels
        with _reading(), closing(self._header) as image:
            del self._header
            image.draft("L" if grey else None, (width // reduction, height // reduction))
            return Levels.of(image, self.data).to_array(image)


def raw_picture(data: bytes, layout: PixelFormat, size: Size, max_pixels: int = MAX_PIXELS) -> Picture:
    """Wrap unencoded pixels, row after row with no padding."""
    width, height = size
    check_area(width, height, max_pixels)
    shape = (height, width) if layout == "mono8" else (height, width, 3)
    wanted = width * height * (1 if layout == "mono8" else 3)
    if len(data) != wanted:
        raise BadInput(
            f"{width}x{height} {layout} pixels take {wanted} bytes, and {len(data)} came.", code="wrong_length"
        )
    return ArrayPicture(np.frombuffer(data, np.uint8).reshape(shape), "bgr" if layout == "bgr8" else "rgb")


def check_area(width: int, height: int, max_pixels: int) -> None:
    """Refuse a picture with too many pixels, before any of them is decoded."""
    if width * height > max_pixels:
        raise TooLarge(
            f"The picture is {width}x{height}, over the limit of {max_pixels / 1e6:g} megapixels. Scale it down.",
            code="too_many_pixels",
        )


def encode(rgb: Pixels, file_format: Literal["JPEG", "PNG"] = "JPEG") -> bytes:
    """Write RGB or grey pixels as an image file."""
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, file_format, quality=90, compress_level=1)
    return file.getvalue()


def configure_pillow() -> None:
    """Set Pillow up for a process of the service's own. A program that loads a model keeps its own settings."""
    Image.MAX_IMAGE_PIXELS = None  # check_area holds the limit, which is a setting.
    # Pillow warns of damaged metadata and goes on with the pixels, which is what a user wants.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")


def _plain_jpeg_size(data: bytes) -> Size | None:
    """Give the size of a JPEG with a sound header, in colour or grey. None for any other file."""
    with suppress(ValueError):
        height, width, colours, _ = simplejpeg.decode_jpeg_header(data) if data[:2] == b"\xff\xd8" else (0, 0, "", "")
        return (width, height) if colours in ("YCbCr", "Gray") else None
    return None


def _open(data: bytes) -> Image.Image:
    if not data:
        raise BadInput("The image is empty: it has 0 bytes.", code="empty_image")
    with _reading():
        if _SIGNATURE.match(data):
            return Image.open(io.BytesIO(data), formats=_FORMATS)
        import pi_heif

        if pi_heif.is_supported(data[:32]):
            return cast("Image.Image", pi_heif.HeifImageFile(io.BytesIO(data)))
    raise Unsupported(
        "This is not an image that can be read. Send JPEG, PNG, BMP, TIFF, WebP, GIF, PNM or HEIC.", code="not_an_image"
    )


@contextmanager
def _reading() -> Iterator[None]:
    """Call a file damaged for whichever of a dozen unrelated errors Pillow's plugins raise."""
    try:
        yield
    except (RobosightError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise TooLarge(f"{error} Scale it down.", code="too_many_pixels") from None
    except Exception as error:
        cause = (
            "its header is incomplete" if isinstance(error, UnidentifiedImageError) else " ".join(str(error).split())
        )
        raise BadInput(
            f"The image is truncated or damaged ({cause}). Send the whole file.", code="damaged_image"
        ) from error
