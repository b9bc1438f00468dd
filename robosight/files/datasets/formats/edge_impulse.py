"""Edge Impulse: `info.labels`, which lists every file, and `bounding_boxes.labels` in each split."""

from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter

from robosight.files.datasets.entries import Entry, Record, Shape
from robosight.files.datasets.names import split_of
from robosight.files.tree import File


class _Box(Record):
    label: str
    x: float
    y: float
    width: float
    height: float


class _Label(Record):
    type: str = "unlabeled"
    label: str = ""


class _File(Record):
    path: str
    category: str = ""
    label: _Label = _Label()
    boundingBoxes: Any = None


_BOXES = TypeAdapter(list[_Box])
_FILES = TypeAdapter(list[_File])


def read(content: Any, file: File) -> Iterator[Entry] | None:
    """Read either file."""
    if not isinstance(content, dict) or "version" not in content:
        return None
    if isinstance(boxes := content.get("boundingBoxes"), dict):
        return _entries([_File(path=name, boundingBoxes=drawn) for name, drawn in boxes.items()])
    if "files" in content and file.path.suffix.lower() == ".labels":
        return _entries(_FILES.validate_python(content["files"]))
    return None


def _entries(files: list[_File]) -> Iterator[Entry]:
    for item in files:
        entry = Entry(item.path, split=split_of(item.category))
        with entry.reading():
            boxes = _BOXES.validate_python(item.boundingBoxes or [])
            entry.shapes = [Shape.box(box.label, box.x, box.y, box.width, box.height) for box in boxes]
        if item.label.type == "label":  # In a detection project this is only the start of the file's name.
            entry.tags, entry.tags_unless_boxes = [item.label.label], True
        yield entry
