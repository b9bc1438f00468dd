"""YOLO: one text file for each picture, with shares of its size, and the names in a file of their own."""

import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import yaml

from robosight.client.annotations.dataset import AnnotatedImage, Canvas, Corners, Dataset, reading

_NAME_FILES = ("classes.txt", "*.names", "*.yaml", "*.yml", "*.labels", "labels.txt")
_ROW = re.compile(rb"^\W*\d[\d.]*([\s,;]+[-\d.e]+){3}", re.MULTILINE)


def read(dataset: Dataset) -> Iterator[AnnotatedImage]:
    """Give the scene of every text file that is named like a picture."""
    if _holds_names(dataset.path) and dataset.path.is_file():
        yield from read(Dataset(dataset.path.parent))
        return
    files = [file for file in dataset.with_suffix(".txt") if not _holds_names(file)]
    with_rows = set(filter(_has_rows, files))
    names: dict[Path, dict[str, str]] = {}
    for file in files if with_rows else ():
        with reading(file):
            image = dataset.image_for(file, file.name)
            if image is None:
                dataset.missing += [f"{file}: its picture was not found"] * (file in with_rows)
                continue
            if file.parent not in names:
                names[file.parent] = _names_for(file)
            canvas = Canvas(image)
            yield canvas.scene(_objects(file, names[file.parent], canvas.size), canvas.size)


def _holds_names(file: Path) -> bool:
    return any(fnmatch(file.name.lower(), pattern) for pattern in _NAME_FILES)


def _has_rows(file: Path) -> bool:
    """Tell labels from captions. NULs are dropped so that UTF-16 labels get an error."""
    with reading(file):
        return bool(_ROW.search(file.read_bytes().replace(b"\0", b"")))


def _objects(file: Path, names: dict[str, str], size: tuple[int, int]) -> Iterator[tuple[str, Corners]]:
    for number, line in enumerate(file.read_text("utf-8-sig").splitlines(), 1):
        if line.strip() and not line.lstrip().startswith("#"):
            with reading(f"{file}, line {number},"):
                index, *values = map(float, line.split())
                if f"{index:g}" not in names:
                    raise ValueError(f"class {index:g} is not among the {len(names)} names, which count from 0")
                left, top, right, bottom = _corners(values)
            yield names[f"{index:g}"], (left * size[0], top * size[1], right * size[0], bottom * size[1])


def _corners(values: list[float]) -> Corners:
    """Take a centre and a size, perhaps with a confidence, or the points of an outline or a turned box."""
    if not all(-0.5 <= value <= 1.5 for value in values):
        raise ValueError("positions must be shares of the picture's size, from 0 to 1, not pixels")
    if len(values) in (4, 5):
        x, y, width, height = values[:4]
        return x - width / 2, y - height / 2, x + width / 2, y + height / 2
    if len(values) < 6 or len(values) % 2:
        raise ValueError("a line is: class, centre x, centre y, width, height")
    return min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2])


def _names_for(labels: Path) -> dict[str, str]:
    """Find the nearest file of class names, from the labels' folder upwards."""
    for folder in labels.parents[:3]:
        files = sorted(filter(_holds_names, folder.glob("*")))
        for file in (file for pattern in _NAME_FILES for file in files if fnmatch(file.name.lower(), pattern)):
            if not file.name.startswith(".") and (names := _names_in(file)):
                return names
    raise ValueError("its classes have no names. Put a classes.txt, with one name a line, beside it")


def _names_in(file: Path) -> dict[str, str]:
    with reading(file):
        if file.suffix.lower() in (".yaml", ".yml"):
            try:
                # The base loader keeps names such as `no` and `007` as text.
                content = yaml.load(file.read_bytes(), yaml.BaseLoader)
            except yaml.YAMLError as error:
                raise ValueError(" ".join(str(error).split())) from error
            names = content.get("names") if isinstance(content, dict) else None
        else:
            names = file.read_text("utf-8-sig").rstrip().splitlines()
            if not all(name.strip() for name in names):
                raise ValueError("it has an empty line, which leaves the numbers of the classes in doubt")
    if isinstance(names, list):
        return {str(index): name for index, name in enumerate(names)}
    return names if isinstance(names, dict) else {}
