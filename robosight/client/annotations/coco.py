"""The formats with one JSON file for many pictures: COCO, and robosight's own."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ConfigDict, TypeAdapter

from robosight.client.annotations.dataset import AnnotatedImage, Canvas, Corners, Dataset, reading
from robosight.schemas.base import LabelledBox


class _Record(BaseModel):
    # Some tools write ids as numbers and some as text.
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


class _Image(_Record):
    id: str
    file_name: str
    width: float | None = None
    height: float | None = None


class _Category(_Record):
    id: str
    name: str


class _Annotation(_Record):
    image_id: str
    category_id: str
    bbox: tuple[float, float, float, float]
    iscrowd: bool = False


class _Coco(_Record):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def read(dataset: Dataset) -> Iterator[AnnotatedImage]:
    """Give the scenes of every JSON file that has COCO's three lists."""
    for file in dataset.with_suffix(".json"):
        with reading(file):
            content = json.loads(file.read_bytes())
            if isinstance(content, dict) and content.keys() >= _Coco.model_fields.keys():
                yield from _scenes(_Coco.model_validate(content), file, dataset)


def read_native(dataset: Dataset) -> Iterator[AnnotatedImage]:
    """Give the scenes of every boxes.json, which maps a picture's name to the `boxes` of /v1/scenes."""
    for file in dataset.with_suffix(".json"):
        if file.name.lower() == "boxes.json":
            with reading(file):
                scenes = TypeAdapter(dict[str, list[LabelledBox]]).validate_python(json.loads(file.read_bytes()))
                for name, objects in scenes.items():
                    if image := _image(name, file, dataset):
                        yield AnnotatedImage(image, objects)


def _scenes(coco: _Coco, file: Path, dataset: Dataset) -> Iterator[AnnotatedImage]:
    names = {category.id: category.name for category in coco.categories}
    boxes: dict[str, list[tuple[str, Corners]]] = defaultdict(list)
    for annotation in coco.annotations:
        if annotation.category_id not in names:
            raise ValueError(f"category_id {annotation.category_id} is not among its categories")
        if not annotation.iscrowd:  # A crowd's box holds many objects.
            x, y, width, height = annotation.bbox
            boxes[annotation.image_id].append((names[annotation.category_id], (x, y, x + width, y + height)))
    if strays := boxes.keys() - {entry.id for entry in coco.images}:
        raise ValueError(f"image_id {min(strays)} is not among its images")
    for entry in coco.images:
        if image := _image(entry.file_name, file, dataset):
            yield Canvas(image).scene(boxes[entry.id], (entry.width or 0, entry.height or 0))


def _image(name: str, file: Path, dataset: Dataset) -> Path | None:
    image = dataset.image_for(file, name)
    if image is None:
        dataset.missing.append(f"{file}: the picture {name} was not found")
    return image
