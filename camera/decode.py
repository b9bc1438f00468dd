"""The one image decoder: a file's bytes, or declared raw pixels, to an upright 8-bit picture."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from typing import Annotated, Any, Literal, Self, cast

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from pydantic import AfterValidator, WithJsonSchema

from robosight.camera.formats import colour, jpeg, raw
from robosight.camera.formats.bit_depth import DeepPicture
from robosight.camera.formats.levels import Levels
from robosight.camera.picture import ArrayPicture, Decoding, Picture, Pixels, Size
from robosight.errors import BadInput, RobosightError, TooLarge, Unsupported
from robosight.files.picture_formats import PILLOW_FORMATS
from robosight.schemas.base import Rectangle
from robosight.schemas.live.cameras import BitDepth

MAX_PIXELS = 128_000_000

_SIGNATURE = re.compile(rb"\xff\xd8|\x89PNG|BM|GIF8|P[1-6f]|II[*+]\0|MM\0[*+]|RIFF....WEBP", re.DOTALL)
_AVIF = re.compile(rb"....ftyp(?:avi[fs]|m[is]f1(?:....){1,6}?avi[fs])", re.DOTALL)
_VIDEO = re.compile(rb"....ftyp(?:isom|iso\d|mp4|qt|M4V|3g|avc1)|RIFF....AVI |\x1a\x45\xdf\xa3", re.DOTALL)
_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}
"""By EXIF orientation, the code for `cv2.flip`. From 5 up, the picture is transposed first."""


def _known_layout(name: str) -> str:
    if name not in raw.LAYOUTS:
        raise ValueError(f"the layout is one of {', '.join(raw.LAYOUTS)}")
    return name


PixelFormat = Annotated[str, AfterValidator(_known_layout), WithJsonSchema({"type": "string", "enum": [*raw.LAYOUTS]})]


class EncodedPicture(Picture):
    """An image file. Its header is read now, and its pixels when they are first asked for.

    A file that is `stored` was accepted once, and is not refused now for a flaw that leaves it some pixels.
    """

    def __init__(self, data: bytes, max_pixels: int = MAX_PIXELS, *, stored: bool = False) -> None:
        self.data = data
        self._stored = stored
        self._decoded: dict[tuple[int, bool], Pixels] = {}
        self._jpeg = jpeg.JpegFile(data) if data[:2] == jpeg.START else None
        plain_size = self._jpeg.plain_size() if self._jpeg else None
        self._plain = plain_size is not None
        self._stored_size = plain_size or self._header.size
        self.format = "JPEG" if self._plain else self._header.format or ""
        check_area(*self._stored_size, max_pixels)
        self._bare = self._plain and not (self._jpeg and self._jpeg.has_metadata)
        """A camera's frame, which Pillow need not look at."""

    @property
    def area(self) -> int:
        return self._stored_size[0] * self._stored_size[1]

    @cached_property
    def size(self) -> Size:
        return self._stored_size[::-1] if self._orientation > 4 else self._stored_size

    def read_as(self, decoding: Decoding) -> Self:
        if self._decoded and decoding != self.decoding:
            self._decoded, self.warning = {}, None
        return super().read_as(decoding)

    @cached_property
    def bits_in_use(self) -> BitDepth | None:
        if self._jpeg:
            return None
        with _reading(), closing(_open(self.data)) as image:
            return Levels(image, self.data).bits_in_use()

    @cached_property
    def _header(self) -> Image.Image:
        return _open(self._jpeg.data if self._jpeg else self.data)

    @cached_property
    def _orientation(self) -> int:
        # Pillow turns a TIFF as it loads it, and libheif a HEIC. A PNG may hold its EXIF after the pixels.
        if self._bare or self.format in ("TIFF", "HEIF"):
            return 1
        with _reading():
            orientation = self._header.getexif().get(ExifTags.Base.Orientation, 1)
        return int(orientation) if orientation in range(1, 9) else 1

    @cached_property
    def _to_srgb(self) -> colour.Transform | None:
        return None if self._bare else colour.to_srgb(self._header, self.data)

    @property
    def _heeds_profiles(self) -> bool:
        return self.decoding is None or self.decoding.edition > 1

    def _region(self, size: Size | None, box: Rectangle | None, grey: bool) -> Pixels:
        transform = self._to_srgb if self._heeds_profiles else None
        # Last of all, when the pixels are fewest.
        return transform(super()._region(size, box, grey=False)) if transform else super()._region(size, box, grey)

    def _pixels(self, reduction: int, grey: bool) -> tuple[Pixels, int]:
        key = (1 << min(3, reduction.bit_length() - 1), grey) if self._jpeg else (1, False)
        if key not in self._decoded:
            turn = self._orientation
            pixels: Any = self._decode(*key)
            pixels = cv2.transpose(pixels) if turn > 4 else pixels
            self._decoded[key] = cv2.flip(pixels, _FLIPS[turn]) if turn in _FLIPS else pixels
        return self._decoded[key], key[0]

    def _decode(self, reduction: int, grey: bool) -> Pixels:
        width, height = self._stored_size
        if self._jpeg and self._plain:
            with suppress(ValueError):  # It refuses any flaw, even the stray bytes that many cameras write.
                return self._jpeg.decode((-(-width // reduction), -(-height // reduction)), grey)
        with _reading():
            if self._jpeg and not self._stored:
                self._jpeg.check_whole()
            with closing(_open(self._jpeg.ended()) if self._jpeg else self._header) as image:
                self.__dict__.pop("_header", None)
                image.draft("L" if grey else None, (width // reduction, height // reduction))
                if image.mode == "CMYK" and self._heeds_profiles and (from_inks := colour.from_inks(image)):
                    return from_inks(image)
                levels = Levels(image, self.data, self.decoding)
                pixels = levels.to_array()
        self.warning = levels.warning
        return pixels


def raw_picture(data: bytes, layout: str, size: Size, max_pixels: int = MAX_PIXELS) -> Picture:
    """Wrap unencoded pixels, row after row with no padding."""
    check_area(*size, max_pixels)
    pixels, order = raw.unpack(data, layout, size)
    return ArrayPicture(pixels, order) if pixels.dtype == np.uint8 else DeepPicture(pixels)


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


def lossless(picture: Picture) -> bytes:
    """Write a picture as a PNG that any model reads as it would the picture. 16-bit samples keep all their bits."""
    if not isinstance(picture, DeepPicture):
        return encode(picture.rgb(), "PNG")
    samples = picture.samples
    return cv2.imencode(".png", samples[..., ::-1] if samples.ndim == 3 else samples)[1].tobytes()


def configure_pillow() -> None:
    """Set Pillow up for a process of the service's own. A program that loads a model keeps its own settings."""
    Image.MAX_IMAGE_PIXELS = None  # check_area holds the limit, which is a setting.
    # Pillow warns of damaged metadata and goes on with the pixels, which is what a user wants.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")


def _open(data: bytes) -> Image.Image:
    if not data:
        raise BadInput("The image is empty: it has 0 bytes.", code="empty_image")
    with _reading():
        if _SIGNATURE.match(data) or _AVIF.match(data):
            return Image.open(io.BytesIO(data), formats=PILLOW_FORMATS)
        import pi_heif

        if pi_heif.is_supported(data[:32]):
            return cast("Image.Image", pi_heif.HeifImageFile(io.BytesIO(data)))
    remedy = (
        "It is a video: `robosight teach --label NAME FILE` teaches from its frames."
        if _VIDEO.match(data)
        else "Send JPEG, PNG, BMP, TIFF, WebP, GIF, PNM, HEIC or AVIF."
    )
    raise Unsupported(f"This is not an image that can be read. {remedy}", code="not_an_image")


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
