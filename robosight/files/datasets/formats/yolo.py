"""YOLO: one text file for each picture, with a line for each object, in shares of the picture's size.

After its class, a line has a box, a box with keypoints, or the points of an outline or a turned box. Ultralytics may
add a confidence and a track's id. Nothing on a line says which, so all the lines of a folder are judged together.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from robosight.errors import RobosightError
from robosight.files.datasets.entries import Entry, Shape, number, pairs, text_of
from robosight.files.datasets.formats.yolo_classes import Classes, ClassFiles, holds_names
from robosight.files.datasets.names import plain, split_of
from robosight.files.folders import is_picture
from robosight.files.tree import File, Tree

_ROW = re.compile(rb"^[^\w\n]{0,20}\d[\d.]{0,30}([ \t,;]{1,20}[-\d.e]{1,40}){3}", re.MULTILINE)
_COMPANIONS = ("obj.data", "notes.json")
_USAGE = "a line is: class, centre x, centre y, width, height"


class _Row(NamedTuple):
    entry: Entry
    line: int
    label: str
    values: list[float]


def read(tree: Tree, files: Sequence[File], used: set[File]) -> Iterator[tuple[File, Entry]]:
    """Give the entry of every text file that is YOLO's. The files that go with those are added to `used`."""
    stems = {plain(file.path.stem) for file in tree.files if is_picture(file.path)}
    texts = [file for file in files if file.path.suffix.lower() == ".txt" and not holds_names(file)]
    with_rows = set(filter(_has_rows, texts))
    if not with_rows:
        return
    by_folder: dict[PurePosixPath, list[File]] = defaultdict(list)
    folders = {file.path.parent for file in with_rows}
    paired = not stems or any(plain(file.path.stem) in stems for file in with_rows)
    for file in texts:
        named = plain(file.path.stem) in stems if stems else not split_of(file.path.stem)
        # Elsewhere, a picture's text file that has no such lines is its caption.
        if file in with_rows or (named and paired and (file.path.parent in folders or not file.size)):
            by_folder[file.path.parent].append(file)
    class_files = ClassFiles(tree)
    entries = [found for group in by_folder.values() for found in _folder(group, class_files)]
    blank = [entry for _, entry in entries if not entry.shapes and not entry.fault]
    # CVAT writes an empty file for each picture that nobody has labelled yet, and so do some converters.
    by_cvat = any(file.path.name == "obj.data" for file in files) and any("obj_" in str(path) for path in by_folder)
    for_each = stems <= {plain(file.path.stem) for file, _ in entries}
    for entry in blank:
        entry.empty = not (by_cvat or (for_each and 2 * len(blank) >= len(entries)))
    used.update(file for file in files if holds_names(file) or file.path.name in _COMPANIONS)
    yield from entries


def _has_rows(file: File) -> bool:
    """Tell labels from captions. NULs are dropped so that UTF-16 labels get an error."""
    try:
        return bool(_ROW.search(file.read().replace(b"\0", b"").replace(b"\r", b"\n")))
    except RobosightError:
        return False


def _folder(files: list[File], class_files: ClassFiles) -> list[tuple[File, Entry]]:
    entries = [(file, Entry("", own_file=True, units="shares")) for file in files]
    rows: list[_Row] = []
    classes = Classes()
    for file, entry in entries:
        with entry.reading():
            classes = class_files.of(file)
            rows += _rows(file, entry, classes)
    long = [row.values for row in rows if len(row.values) > 5]
    extra = _extra_values(long)
    keypoints = None if classes.outlines or classes.keypoint_values else _keypoints(long)
    for entry, line, label, values in rows:
        with entry.reading(f"line {line}: "):
            entry.shapes.append(_shape(label, values, classes.keypoint_values, extra, keypoints))
    return entries


def _rows(file: File, entry: Entry, classes: Classes) -> Iterator[_Row]:
    for line, text in enumerate(text_of(file).splitlines(), 1):
        if cells := text.partition("#")[0].split():
            with entry.reading(f"line {line}: "):
                index, *values = (number(cell, "a value") for cell in cells)
                if f"{index:g}" not in classes.names:
                    raise ValueError(f"class {index:g} is not among the {len(classes.names)} names, which count from 0")
                yield _Row(entry, line, classes.names[f"{index:g}"], values)


def _extra_values(rows: list[list[float]]) -> int:
    """Count the confidence and the id that end each of the longer lines."""
    if all(len(values) % 2 for values in rows):
        return 1
    if not all(len(values) % 2 == 0 and (values[-1].is_integer() or values[-2] > 1.5) for values in rows):
        return 0
    # An outline may end on the picture's edge too, at 0 or 1.
    return 2 if all(len(values) == 6 for values in rows) or any(values[-1] > 1.5 for values in rows) else 0


def _keypoints(rows: list[list[float]]) -> bool | None:
    """Tell whether lines are a box and keypoints: True if they must be, False if they may be, None if they are not."""
    if len({*map(len, rows)}) != 1 or (len(rows[0]) == 6 and _extra_values(rows)):
        return None
    count = len(rows[0]) - 4
    if count % 3 == 0 and all(flag in (0, 1, 2) for values in rows for flag in values[6::3]):
        return True
    steps = [(step, extra) for step in (2, 3) for extra in (0, 1, 2) if (count - extra) % step == 0 and count > extra]
    likely = (sum(_is_posed(values[: len(values) - extra], step) for values in rows) for step, extra in steps)
    return False if any(2 * posed > len(rows) for posed in likely) else None


def _is_posed(values: list[float], step: int) -> bool:
    """Keypoints lie in their box, which lies in the picture. An outline's second point lies near its others."""
    x, y, width, height = values[:4]

    def inside(px: float, py: float) -> bool:
        return abs(px - x) <= 0.6 * width and abs(py - y) <= 0.6 * height

    points = [point for point in zip(values[4::step], values[5::step], strict=True) if any(point)]
    in_picture = abs(x - 0.5) + width / 2 <= 0.51 and abs(y - 0.5) + height / 2 <= 0.51
    turned_box = len(values) >= 8 and all(
        abs(values[at] + values[at + 4] - values[at + 2] - values[at + 6]) < 0.005 for at in (0, 1)
    )
    return in_picture and not turned_box and not inside(width, height) and all(inside(*point) for point in points)


def _shape(label: str, values: list[float], declared: int | None, extra: int, keypoints: bool | None) -> Shape:
    if len(values) < 4:
        raise ValueError(_USAGE)
    if len(values) > 5:
        if declared and len(values) - 4 - declared not in (0, 1, 2):
            raise ValueError(f"by kpt_shape a line has {5 + declared} numbers, and this has {1 + len(values)}")
        if keypoints is False:
            raise ValueError("these may be keypoints or an outline. Add kpt_shape, or `task: segment`, to data.yaml")
        values = values[:4] if declared or keypoints else values[: len(values) - extra]
    values = values[:4] if len(values) == 5 else values
    if not all(-0.5 <= value <= 1.5 for value in values):
        raise ValueError("positions must be shares of the picture's size, from 0 to 1, not pixels")
    if len(values) > 4:
        return Shape(label, pairs(values))
    x, y, width, height = values
    if min(width, height) < 0:
        raise ValueError(f"a size is negative: {_USAGE}")
    return Shape.box(label, x - width / 2, y - height / 2, width, height)
