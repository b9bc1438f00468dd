"""The one image decoder: a file's bytes, or declared raw pixels, to an upright 8-bit picture."""

import io
import warnings
from functools import cache, cached_property
from typing import Literal

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from robosight.camera.bit_depth import Levels
from robosight.camera.jpeg_frames import frame_header
from robosight.camera.picture import ArrayPicture, Picture, Pixels, Size
from robosight.errors import BadInput, RobosightError, TooLarge, Unsupported

PixelFormat = Literal["bgr8", "rgb8", "mono8"]

MAX_PIXELS = 128_000_000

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
        self._file = frame_header(data) or _AnyFile(data)
        self._decoded: dict[tuple[int, bool], Pixels] = {}
        self.format = self._file.format
        check_area(*self._file.stored_size, max_pixels)

    @property
    def area(self) -> int:
        width, height = self._file.stored_size
        return width * height

    @property
    def size(self) -> Size:
        return self._file.size

    def _pixels(self, reduction: int, grey: bool) -> tuple[Pixels, int]:
        halvings = min(3, reduction.bit_length() - 1)
        key = (1 << halvings, grey) if self.format in ("JPEG", "MPO") else (1, False)
        if key not in self._decoded:
            with _reading:
                self._decoded[key] = self._file.decode(self.data, *key)
        return self._decoded[key], key[0]


class _AnyFile:
    """A file of any format, with whatever its metadata says of how to show it."""

    def __init__(self, data: bytes) -> None:
        self._header = _open(data)
        self._header_unused = True
        self.format, self.stored_size = self._header.format or "", self._header.size
        with _reading:
            self._levels = Levels.of(self._header)

    @cached_property
    def size(self) -> Size:
        width, height = self.stored_size
        return (height, width) if self._turn in _SIDEWAYS else (width, height)

    @cached_property
    def _turn(self) -> Image.Transpose | None:
        # Pillow turns a TIFF as it loads it, and libheif a HEIC. A PNG may hold its EXIF after the pixels.
        if self.format in ("TIFF", "HEIF"):
            return None
        with _reading:
            return _UPRIGHT.get(self._header.getexif().get(ExifTags.Base.Orientation, 1))

    def decode(self, data: bytes, reduction: int, grey: bool) -> Pixels:
        turn = self._turn
        image = self._header if self._header_unused else _open(data)
        self._header_unused = False
        image.draft("L" if grey else None, (image.width // reduction, image.height // reduction))
        pixels = self._levels.to_array(image if turn is None else image.transpose(turn))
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
    with _reading:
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


class _Reading:
    """Calls a file damaged for whichever of a dozen unrelated errors Pillow's plugins raise."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, RobosightError | MemoryError):
            cause = " ".join(str(error).split())
            raise BadInput(
                f"The image is truncated or damaged ({cause}). Send the whole file.", code="damaged_image"
            ) from error


_reading = _Reading()
