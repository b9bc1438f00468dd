"""COCO: one JSON file with lists of images, categories and annotations."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from robosight.files.datasets.entries import Entry, Record, Shape, pairs
from robosight.files.tree import File

_MASKS = "have masks that are marked `iscrowd`, as CVAT marks every mask. Each is taught as one object"


class _Image(Record):
    id: str
    file_name: str
    width: float | None = None
    height: float | None = None


class _Category(Record):
    id: str
    name: str


class _Owned(Record):
    image_id: str


class _Attributes(Record):
    rotation: float = 0


class _Annotation(Record):
    category_id: str
    bbox: list[float] | None = None
    segmentation: Any = None
    iscrowd: bool | None = False
    attributes: Any = None


class _Outlines(Record):
    segmentation: list[list[float]]


class _Coco(Record):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[dict[str, Any]]


def read(content: Any, file: File) -> Iterator[Entry] | None:
    """Read a file that has COCO's three lists."""
    fits = isinstance(content, dict) and content.keys() >= _Coco.model_fields.keys()
    return _entries(_Coco.model_validate(content)) if fits else None


def _entries(coco: _Coco) -> Iterator[Entry]:
    names = {category.id: category.name for category in coco.categories}
    ids = {image.id for image in coco.images}
    if len(ids) < len(coco.images) or any(names[category.id] != category.name for category in coco.categories):
        raise ValueError("two of its images, or two of its categories, have the same id")
    by_image = defaultdict(list)
    for annotation in coco.annotations:
        by_image[_Owned.model_validate(annotation).image_id].append(annotation)
    if strays := by_image.keys() - ids:
        raise ValueError(f"image_id {min(strays)} is not among its images")
    for image in coco.images:
        entry = Entry(image.file_name, size=(image.width or 0, image.height or 0))
        with entry.reading():
            _fill(entry, [*map(_Annotation.model_validate, by_image[image.id])], names)
        yield entry


def _fill(entry: Entry, annotations: list[_Annotation], names: dict[str, str]) -> None:
    single = {annotation.category_id for annotation in annotations if not annotation.iscrowd}
    for annotation in annotations:
        if annotation.category_id not in names:
            raise ValueError(f"category_id {annotation.category_id} is not among its categories")
        shape = _shape(annotation, names[annotation.category_id])
        if annotation.iscrowd:
            # COCO itself marks a crowd only once some of its members have been drawn. CVAT writes `attributes`.
            by_cvat = annotation.attributes is not None or annotation.category_id not in single
            if by_cvat and isinstance(annotation.segmentation, dict):
                entry.note = _MASKS
            else:
                shape = replace(shape, kind="crowd")
        entry.shapes.append(shape)


def _shape(annotation: _Annotation, label: str) -> Shape:
    if not any(annotation.bbox or ()) and annotation.segmentation and isinstance(annotation.segmentation, list):
        outlines = _Outlines(segmentation=annotation.segmentation).segmentation
        return Shape(label, tuple(point for outline in outlines for point in pairs(outline)))
    if annotation.bbox is None or len(annotation.bbox) != 4:
        raise ValueError("a bbox is four numbers: x, y, width, height")
    attributes = _Attributes.model_validate(annotation.attributes if isinstance(annotation.attributes, dict) else {})
    x, y, width, height = annotation.bbox
    return Shape.box(label, x, y, width, height, attributes.rotation)
