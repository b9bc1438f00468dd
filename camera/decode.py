"""The one image decoder: a file's bytes, or declared raw pixels, to an upright 8-bit picture."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Literal

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from robosight.camera.picture import ArrayPicture, Picture, Pixels, Size
from robosight.errors import BadInput, RobosightError, TooLarge, Unsupported

PixelFormat = Literal["bgr8", "rgb8", "mono8"]

MAX_PIXELS = 128_000_000
BACKGROUND = 128
"""What shows through transparency: mid grey, against which both black and white objects stand out."""

_STRIP_PIXELS = 4_000_000
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SIDEWAYS = {_UPRIGHT[orientation] for orientation in (5, 6, 7, 8)}


class EncodedPicture(Picture):
    """An image file. Its header is read now, and its pixels when they are first asked for."""

    def __init__(self, data: bytes, max_pixels: int = MAX_PIXELS) -> None:
        self.data = data
        self._header = _open(data)
        self._stored_size = self._header.size
        self._header_unused = True
        self._transparent = _transparent_colour(self._header)
        self._decoded: dict[tuple[int, bool], Pixels] = {}
        self.format = self._header.format or ""
        check_area(*self._stored_size, max_pixels)
        if self.format == "JPEG" and "exif" not in self._header.info and "xmp" not in self._header.info:
            vars(self).update(_turn=None, size=self._stored_size)  # A camera's frame: spare it the search.

    @property
    def area(self) -> int:
        return self._stored_size[0] * self._stored_size[1]

    @cached_property
    def size(self) -> Size:
        width, height = self._stored_size
        return (height, width) if self._turn in _SIDEWAYS else (width, height)

    @cached_property
    def _turn(self) -> Image.Transpose | None:
        # Pillow turns a TIFF as it loads it, and libheif a HEIC. A PNG may hold its EXIF after the pixels.
        if self.format in ("TIFF", "HEIF"):
            return None
        with _reading():
            return _UPRIGHT.get(self._header.getexif().get(ExifTags.Base.Orientation, 1))

    def _pixels(self, reduction: int, grey: bool) -> tuple[Pixels, int]:
        halvings = min(3, reduction.bit_length() - 1)
        key = (1 << halvings, grey) if self.format in ("JPEG", "MPO") else (1, False)
        if key not in self._decoded:
            self._decoded[key] = self._decode(*key)
        return self._decoded[key], key[0]

    def _decode(self, reduction: int, grey: bool) -> Pixels:
        turn = self._turn
        image = self._header if self._header_unused else _open(self.data)
        self._header_unused = False
        with _reading():
            image.draft("L" if grey else None, (image.width // reduction, image.height // reduction))
            pixels = _to_array(image if turn is None else image.transpose(turn), self._transparent)
        image.close()
        return pixels


def raw_picture(data: bytes, layout: PixelFormat, size: Size, max_pixels: int = MAX_PIXELS) -> Picture:
    """Wrap unencoded pixels, row after row with no padding."""
    width, height = size
    check_area(width, height, max_pixels)
    shape = (height, width) if layout == "mono8" else (height, width, 3)
    wanted = width * height * (1 if layout == "mono8" else 3)
    if len(data) != wanted:
        raise BadInput(
            f"{width}x{height} {layout} pixels take {wanted} bytes, and {len(data)} came.",
            code="wrong_length",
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


@cache
def _formats() -> tuple[str, ...]:
    """Set Pillow up, once, and name the formats that it may try. Others it knows start outside programs."""
    import pi_heif

    pi_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    Image.MAX_IMAGE_PIXELS = None  # check_area holds the limit, which is a setting.
    # glibc keeps freed blocks of up to 32 MB for the thread that had them: a huge picture's worth in each thread.
    Image.core.set_block_size(64 << 20)  # type: ignore[attr-defined]
    # Pillow warns of damaged metadata and goes on with the pixels, which is what a user wants.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")
    return "JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "HEIF"


def _open(data: bytes) -> Image.Image:
    if not data:
        raise BadInput("The image is empty: it has 0 bytes.", code="empty_image")
    with _reading():
        try:
            return Image.open(io.BytesIO(data), formats=_formats())
        except UnidentifiedImageError:
            accepts = (Image.OPEN[name][1] for name in _formats())
            if any(accept and accept(data[:32]) for accept in accepts):
                raise OSError("its header is incomplete") from None
            raise Unsupported(
                "This is not an image that can be read. Send JPEG, PNG, BMP, TIFF, WebP, GIF, PNM or HEIC.",
                code="not_an_image",
            ) from None


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (RobosightError, MemoryError):
        raise
    except Exception as error:  # Pillow's plugins raise a dozen unrelated types for a bad file.
        cause = " ".join(str(error).split())
        raise BadInput(
            f"The image is truncated or damaged ({cause}). Send the whole file.", code="damaged_image"
        ) from error


def _transparent_colour(image: Image.Image) -> object:
    """Give a PNG's one transparent colour on the scale of its loaded pixels, which Pillow leaves undone."""
    colour = image.info.get("transparency")
    tiles = getattr(image, "tile", None)
    if colour is None or image.format != "PNG" or not tiles:
        return colour
    stored_as = tiles[0].args
    if stored_as == "RGB;16B":
        return tuple(channel >> 8 for channel in colour)
    return colour * {"L;2": 85, "L;4": 17}[stored_as] if stored_as in ("L;2", "L;4") else colour


def _to_array(image: Image.Image, transparent: object) -> Pixels:
    """Convert a strip at a time, so that a huge picture is never in memory more than twice."""
    image.load()
    if transparent is not None:
        image.info["transparency"] = transparent
    width, height = image.size
    rows = max(1, _STRIP_PIXELS // width)
    if height <= rows:
        return _eight_bit(image)
    first = _eight_bit(image.crop((0, 0, width, rows)))
    pixels = np.empty((height, *first.shape[1:]), np.uint8)
    pixels[:rows] = first
    for top in range(rows, height, rows):
        pixels[top : top + rows] = _eight_bit(image.crop((0, top, width, min(top + rows, height))))
    return pixels


def _eight_bit(image: Image.Image) -> Pixels:
    if image.mode.startswith(("I", "F")):
        return _from_deep_grey(image)
    if image.has_transparency_data:
        cover = image.convert("RGBA")
        image = Image.new("RGB", image.size, (BACKGROUND,) * 3)
        image.paste(cover, mask=cover)
    return np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))


def _from_deep_grey(image: Image.Image) -> Pixels:
    values = np.asarray(image)
    white = 1 if image.mode == "F" else 65535
    if not (values.min() >= 0 and values.max() <= white):
        raise Unsupported(
            f"The picture's values go outside 0 to {white}, so black and white are not known. "
            "Save it with 8 or 16 bits a channel.",
            code="unknown_range",
        )
    pixels: Pixels = np.rint(values * np.float32(255 / white)).astype(np.uint8)
    if "transparency" in image.info:
        pixels[values == image.info["transparency"]] = BACKGROUND
    return pixels
