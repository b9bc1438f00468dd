"""Putting what was drawn in another tool into whole pixels of the upright picture."""

import io
import math
from dataclasses import dataclass
from typing import Self

from PIL import ExifTags, Image, UnidentifiedImageError

from robosight.files.datasets.entries import Entry, Point, Shape
from robosight.files.picture_formats import PILLOW_FORMATS
from robosight.files.tree import File

_UNSEEN = (10_000, 10_000)
_MOST_PIXELS_FOR_EXIF = 1 << 25

Corners = tuple[float, float, float, float]
"""Left, top, right, bottom."""


@dataclass(frozen=True)
class Canvas:
    """A picture's two frames: as its pixels are stored, and upright."""

    stored: Point
    orientation: int = 1

    @classmethod
    def of(cls, file: File, entry: Entry) -> Self:
        """Read a picture's header. One that was only listed is taken to be as its labels say."""
        if file.only_listed:
            return cls(entry.size if entry.size and min(entry.size) > 0 else _UNSEEN)
        data = file.read()
        try:
            with _opened(data) as image:
                return cls(image.size, _orientation(image, data))
        except Exception as error:  # Pillow's plugins raise a dozen unrelated errors.
            raise ValueError("the picture is damaged, or in no format that can be read") from error

    @property
    def size(self) -> Point:
        """The upright width and height."""
        return self.stored[::-1] if self.orientation > 4 else self.stored

    def is_in_doubt(self, entry: Entry) -> bool:
        """Tell whether the picture has an EXIF turn, and nothing shows whether the tool applied it."""
        told_by_size = self.orientation > 4 and entry.size and all(entry.size) and not _same_shape(*self._frames)
        return self.orientation != 1 and entry.units != "upright pixels" and not told_by_size

    def place(self, shape: Shape, entry: Entry) -> Corners:
        """Give the upright box around a shape."""
        drawn_on = entry.size if entry.size and all(entry.size) else self.size
        turn = not _same_shape(drawn_on, self.size)
        if turn and not _same_shape(drawn_on, self.stored):
            raise ValueError(
                f"the boxes were drawn on a {drawn_on[0]:g}x{drawn_on[1]:g} picture, "
                f"and this is {self.size[0]}x{self.size[1]}"
            )
        width, height = (1, 1) if entry.units == "shares" else drawn_on
        xs, ys = [x / width for x, _ in shape.points], [y / height for _, y in shape.points]
        if not xs or not all(abs(value) < 1e6 for value in xs + ys):
            raise ValueError(f'a shape of "{shape.label}" has no usable coordinates')
        if turn:  # The tool showed the photograph on its side, ignoring EXIF.
            xs, ys = (
                [1 - y for y in ys] if self.orientation in (6, 7) else ys,
                [1 - x for x in xs] if self.orientation in (7, 8) else xs,
            )
        return min(xs) * self.size[0], min(ys) * self.size[1], max(xs) * self.size[0], max(ys) * self.size[1]

    @property
    def _frames(self) -> tuple[Point, Point]:
        return self.stored, self.size


def is_image(data: bytes) -> bool:
    """Tell whether bytes begin as a picture does that can be read."""
    try:
        _opened(data).close()
    except Exception:
        return False
    return True


def _opened(data: bytes) -> Image.Image:
    try:
        return Image.open(io.BytesIO(data), formats=PILLOW_FORMATS)
    except UnidentifiedImageError:
        import pi_heif

        image: Image.Image = pi_heif.HeifImageFile(io.BytesIO(data))
        return image


def _orientation(image: Image.Image, data: bytes) -> int:
    if image.format in ("TIFF", "HEIF"):  # Pillow gives their size already turned.
        return 1
    # A PNG may hold its EXIF after the pixels, and Pillow's own method would decode every PNG to see.
    whole = image.format != "PNG" or (b"eXIf" in data and math.prod(image.size) <= _MOST_PIXELS_FOR_EXIF)
    orientation = (image.getexif() if whole else Image.Image.getexif(image)).get(ExifTags.Base.Orientation, 1)
    return int(orientation) if orientation in range(1, 9) else 1


def _same_shape(a: Point, b: Point) -> bool:
    return min(a) > 0 and abs(a[0] * b[1] / (a[1] * b[0]) - 1) < 0.01
