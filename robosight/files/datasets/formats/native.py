"""robosight's own boxes.json, which maps a picture's name to the `boxes` of /v1/scenes."""

from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter

from robosight.files.datasets.entries import Entry, Record, Shape
from robosight.files.tree import File


class _Object(Record, extra="forbid"):
    label: str
    box: tuple[float, float, float, float]


_SCENES = TypeAdapter(dict[str, Any])
_OBJECTS = TypeAdapter(list[_Object])


def read(content: Any, file: File) -> Iterator[Entry] | None:
    """Read a file of that name."""
    return map(_entry, _SCENES.validate_python(content).items()) if file.path.name.lower() == "boxes.json" else None


def _entry(scene: tuple[str, Any]) -> Entry:
    entry = Entry(scene[0], units="upright pixels", empty=True)
    with entry.reading():
        entry.shapes = [Shape.box(item.label, *item.box) for item in _OBJECTS.validate_python(scene[1])]
    return entry
