"""LabelMe and AnyLabeling: one JSON file for each picture, which may hold the picture too."""

import base64
import json
import math
from typing import Any

from robosight.errors import BadInput
from robosight.files.datasets.entries import Entry, Point, Record, Shape
from robosight.files.tree import File

_AREAS = ("polygon", "rectangle", "rotation", "oriented_rectangle", "quadrilateral", "mask", "cuboid")
_MARKS = ("point", "points", "line", "linestrip")


class _Shape(Record):
    label: str
    points: list[Point]
    shape_type: str | None = None
    group_id: str | None = None


class _LabelMe(Record):
    shapes: list[_Shape]
    flags: dict[str, bool] | None = None
    imageWidth: float | None = None
    imageHeight: float | None = None


def read(content: Any, file: File) -> list[Entry] | None:
    """Read a file that has `shapes` and `imagePath`."""
    if not (isinstance(content, dict) and content.keys() >= {"shapes", "imagePath"}):
        return None
    entry = Entry(str(content["imagePath"] or ""), own_file=True)
    if isinstance(content.get("imageData"), str):
        entry.embedded = lambda: _picture(file)
    with entry.reading():
        labels = _LabelMe.model_validate(content)
        entry.size = (labels.imageWidth or 0, labels.imageHeight or 0)
        entry.tags = [name for name, is_set in (labels.flags or {}).items() if is_set and name != "__ignore__"]
        objects: dict[object, Shape] = {}
        for index, drawn in enumerate(labels.shapes):
            shape = _shape(drawn)
            # The pieces of an object that is partly hidden share a group.
            key = index if drawn.group_id is None else (drawn.label, drawn.group_id, shape.kind)
            before = objects[key].points if key in objects else ()
            objects[key] = Shape(shape.label, before + shape.points, shape.kind)
        entry.shapes = [shape for shape in objects.values() if shape.label != "_background_"]
    return [entry]


def _shape(drawn: _Shape) -> Shape:
    kind = (drawn.shape_type or "polygon").strip().lower()
    if drawn.label == "__ignore__":
        return Shape(drawn.label, tuple(drawn.points), "crowd")
    if kind == "circle":
        centre, rim = drawn.points
        return Shape.ellipse(drawn.label, *centre, math.dist(centre, rim), math.dist(centre, rim))
    if kind not in _AREAS + _MARKS:
        raise ValueError(f'"{kind}" is no shape that is known')
    return Shape(drawn.label, tuple(drawn.points), "mark" if kind in _MARKS else "object")


def _picture(file: File) -> bytes:
    """Read the file again, since all of a set's pictures may not fit in memory."""
    try:
        return base64.b64decode(json.loads(file.read())["imageData"])
    except ValueError:
        raise BadInput("The picture in it is damaged.", code="damaged_image") from None
