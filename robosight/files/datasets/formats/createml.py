"""Apple's CreateML: a JSON list of pictures, with each box given by its centre."""

from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter

from robosight.files.datasets.entries import Entry, Record, Shape
from robosight.files.tree import File


class _Coordinates(Record):
    x: float
    y: float
    width: float
    height: float


class _Object(Record):
    label: str
    coordinates: _Coordinates


_OBJECTS = TypeAdapter(list[_Object])
_PICTURE_KEYS = ("image", "imagefilename", "imageFilename")
_OBJECT_KEYS = ("annotations", "annotation")


def read(content: Any, file: File) -> Iterator[Entry] | None:
    """Read a list of pictures, each with a list of objects."""
    if not isinstance(content, list) or not content:
        return None
    pictures = [(_either(item, _PICTURE_KEYS), _either(item, _OBJECT_KEYS)) for item in content]
    fits = all(isinstance(name, str) and isinstance(objects, list) for name, objects in pictures)
    return (_entry(name, objects) for name, objects in pictures) if fits else None


def _either(item: Any, keys: tuple[str, ...]) -> Any:
    return next((item[key] for key in keys if key in item), None) if isinstance(item, dict) else None


def _entry(name: str, objects: list[Any]) -> Entry:
    entry = Entry(name)
    with entry.reading():
        for item in _OBJECTS.validate_python(objects):
            at = item.coordinates
            entry.shapes.append(Shape.box(item.label, at.x - at.width / 2, at.y - at.height / 2, at.width, at.height))
    return entry
