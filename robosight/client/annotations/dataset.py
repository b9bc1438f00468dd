"""What the label formats share: finding a label file's picture, and putting boxes in its upright pixels."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath

import pi_heif
from PIL import ExifTags, Image
from pydantic import ValidationError

from robosight.errors import BadInput
from robosight.files.folders import files_in, is_picture
from robosight.schemas.base import LabelledBox, describe

Corners = tuple[float, float, float, float]
"""Left, top, right, bottom."""


@dataclass(frozen=True)
class AnnotatedImage:
    """One scene, ready for /v1/scenes."""

    path: Path
    objects: list[LabelledBox]


@dataclass(frozen=True)
class Annotations:
    """Everything that was read."""

    scenes: list[AnnotatedImage]
    skipped: list[str]
    """A line for each label with no picture, and each picture with no labels."""


class Dataset:
    """The files under a folder, or one label file and the pictures around it."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.files = files_in(self.path) if path.is_dir() else [self.path]
        self.images = [file for file in self.files if is_picture(file)]
        self.missing: list[str] = []
        self._by_folder: dict[Path, dict[str, list[Path]]] = {}

    def with_suffix(self, *suffixes: str) -> list[Path]:
        """Give the files that may hold labels."""
        return [file for file in self.files if file.suffix.lower() in suffixes]

    def image_for(self, labels: Path, *names: str) -> Path | None:
        """Find the picture that a label file means, by the first of `names` that fits any.

        Tools write paths of the machine that they ran on, so the name decides, and the folders break ties.
        """
        for name in names:
            wanted = PureWindowsPath(name)
            for folder in self._folders_near(labels):
                if found := self._pictures_under(folder).get(_plain(wanted.stem)):
                    return _likeliest(found, wanted, labels)
        return None

    def _folders_near(self, labels: Path) -> Iterator[Path]:
        yield self.path if self.path.is_dir() else labels.parent
        # Labels are often kept beside the pictures' folder, and a user may point at the labels alone.
        for labels_folder in labels.parents[:2]:
            if labels_folder.name.lower() in ("annotations", "labels"):
                yield labels_folder.parent

    def _pictures_under(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._by_folder:
            self._by_folder[folder] = defaultdict(list)
            for file in self.files if folder == self.path else files_in(folder):
                if is_picture(file):
                    self._by_folder[folder][_plain(file.stem)].append(file)
        return self._by_folder[folder]


class Canvas:
    """A picture's two frames: as its pixels are stored, and upright."""

    def __init__(self, path: Path) -> None:
        self.path = path
        pi_heif.register_heif_opener(thumbnails=False)
        with reading(path), Image.open(path) as image:
            self._stored = image.size
            # Pillow gives the size of these two already turned.
            turned = image.format in ("TIFF", "HEIF")
            self._orientation = 1 if turned else image.getexif().get(ExifTags.Base.Orientation, 1)

    @cached_property
    def size(self) -> tuple[int, int]:
        """The upright width and height."""
        return self._stored[::-1] if self._orientation in (5, 6, 7, 8) else self._stored

    def scene(self, boxes: Iterable[tuple[str, Corners]], drawn_on: tuple[float, float]) -> AnnotatedImage:
        """Place boxes that were drawn on a picture of size `drawn_on`. (0, 0) stands for an unknown size."""
        width, height = drawn_on if all(drawn_on) else self.size
        turn = not _same_shape((width, height), self.size)
        if turn and not _same_shape((width, height), self._stored):
            raise ValueError(
                f"the boxes were drawn on a {width:g}x{height:g} picture, "
                f"and {self.path.name} is {self.size[0]}x{self.size[1]}"
            )
        objects = []
        for label, (left, top, right, bottom) in boxes:
            xs, ys = [left / width, right / width], [top / height, bottom / height]
            if turn:  # The tool showed the photograph on its side, ignoring EXIF.
                xs, ys = (
                    [1 - y for y in ys] if self._orientation in (6, 7) else ys,
                    [1 - x for x in xs] if self._orientation in (7, 8) else xs,
                )
            x, y = min(xs) * self.size[0], min(ys) * self.size[1]
            box = [x, y, max(xs) * self.size[0] - x, max(ys) * self.size[1] - y]
            objects.append(LabelledBox.model_validate({"label": label, "box": box}))
        return AnnotatedImage(self.path, objects)


@contextmanager
def reading(file: Path | str) -> Iterator[None]:
    """Turn any fault in a file into an error that names it."""
    try:
        yield
    except (ValueError, OSError, SyntaxError, LookupError, RecursionError, Image.DecompressionBombError) as error:
        cause = describe(error) if isinstance(error, ValidationError) else error
        if isinstance(error, UnicodeError):
            cause = "it is not UTF-8 text. Save it as UTF-8"
        raise BadInput(f"{file} cannot be read: {cause}.", code="bad_labels") from error


def _same_shape(a: tuple[float, float], b: tuple[float, float]) -> bool:
    return abs(a[0] * b[1] / (a[1] * b[0]) - 1) < 0.01


def _plain(name: str) -> str:
    """Spell a file's name as it compares across systems, which differ in case and in how they write accents."""
    return unicodedata.normalize("NFC", name).casefold()


def _likeliest(found: list[Path], wanted: PureWindowsPath, labels: Path) -> Path:
    def likeness(image: Path) -> tuple[int, int, bool, bool]:
        folders = set(image.parts[:-1])
        return (
            len(folders & set(wanted.parts)),
            len(folders & set(labels.parts)) + (image.parent.name in labels.stem),
            _plain(image.name) == _plain(wanted.name),
            # Pascal VOC keeps masks under the pictures' own names.
            not image.parent.name.startswith("Segmentation"),
        )

    best, *others = sorted(found, key=likeness, reverse=True)
    if others and likeness(others[0]) == likeness(best):
        raise ValueError(f"it may mean {best} or {others[0]}. Rename one of them")
    return best
