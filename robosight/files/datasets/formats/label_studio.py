"""Label Studio's JSON export: a list of tasks, with positions in percent of the picture's size."""

from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

from pydantic import TypeAdapter

from robosight.files.datasets.entries import Entry, Point, Record, Shape
from robosight.files.folders import is_picture
from robosight.files.tree import File


class _Value(Record, extra="allow"):
    x: float | None = None
    y: float | None = None
    width: float = 0
    height: float | None = None
    radiusX: float | None = None
    radiusY: float = 0
    rotation: float = 0
    points: list[Point] | None = None
    choices: list[str] = []


class _Result(Record):
    id: str | None = None
    type: str
    original_width: float = 0
    original_height: float = 0
    image_rotation: float | None = 0
    value: _Value = _Value()


class _Annotation(Record):
    result: list[_Result] = []
    was_cancelled: bool = False


class _Task(Record):
    annotations: list[_Annotation] = []


_LABEL = TypeAdapter(str, config=Record.model_config)


def read(content: Any, file: File) -> Iterator[Entry] | None:
    """Read a list of tasks, or one task."""
    tasks = content if isinstance(content, list) else [content]
    fits = tasks and all(isinstance(task, dict) and isinstance(task.get("data"), dict) for task in tasks)
    return _entries(tasks) if fits and any("annotations" in task for task in tasks) else None


def _entries(tasks: list[dict[str, Any]]) -> Iterator[Entry]:
    for task in tasks:
        # A project chooses the key. The value is a path or a URL, perhaps with the path in its query.
        texts = (text for value in task["data"].values() if isinstance(value, str) for text in value.split("?"))
        name = next((text.removeprefix("d=") for text in texts if is_picture(PureWindowsPath(text))), "")
        whole = Entry(f"/{name}" if "/" in name else name)
        with whole.reading():
            # Each person's annotation is an entry, so that they have to agree.
            for annotation in _Task.model_validate(task).annotations:
                if not annotation.was_cancelled:
                    yield _entry(whole.picture, annotation.result)
        yield whole


def _entry(picture: str, results: list[_Result]) -> Entry:
    entry = Entry(picture)
    regions = {result.id or index: result for index, result in enumerate(results) if _is_region(result)}
    # A region may come twice: once as its shape, and once with its label.
    regions |= {result.id or index: result for index, result in enumerate(results) if _labels(result) is not None}
    entry.tags = [choice for result in results if not _is_region(result) for choice in result.value.choices]
    with entry.reading():
        for result in regions.values():
            entry.size = (result.original_width, result.original_height)
            entry.shapes.append(_shape(result))
    return entry


def _is_region(result: _Result) -> bool:
    return bool(result.value.model_fields_set & {"x", "points", "rle"})


def _labels(result: _Result) -> Any:
    """They are under a key such as `rectanglelabels`."""
    return next((value for key, value in (result.value.model_extra or {}).items() if key.endswith("labels")), None)


def _shape(result: _Result) -> Shape:
    value, across, down = result.value, result.original_width / 100, result.original_height / 100
    labels = _labels(result)
    if not isinstance(labels, list) or len(labels) != 1:
        raise ValueError("each region needs exactly one label")
    if not (across and down) or result.image_rotation:
        raise ValueError("the picture's size is not given, or it was turned in the editor")
    label = _LABEL.validate_python(labels[0])
    if value.points:
        return Shape(label, tuple((x * across, y * down) for x, y in value.points))
    if value.x is None or value.y is None:
        raise ValueError(f"a region of the type {result.type} has no x and y. Draw rectangles or polygons")
    x, y = value.x * across, value.y * down
    if value.radiusX is not None:
        return Shape.ellipse(label, x, y, value.radiusX * across, value.radiusY * down, value.rotation)
    if value.height is None:
        return Shape(label, ((x, y),), "mark")
    return Shape.box(label, x, y, value.width * across, value.height * down, value.rotation, about=(x, y))
