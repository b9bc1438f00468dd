"""Pictures with boxes, as detection is trained on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import cast

import cv2
import numpy as np

from robosight.camera.picture import Picture
from robosight.models.dataset import Dataset
from robosight.models.detection.segmentation import outline
from robosight.models.maths.arrays import Floats, Indices
from robosight.models.maths.boxes import as_array, iou
from robosight.schemas.base import Rectangle

_MOST_PICTURES = 120
_MOST_OBJECTS = 500
_TURNS = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_CIRCLE = np.stack([np.cos(_TURNS), np.sin(_TURNS)], axis=1)
_ROUNDED_SQUARE = np.sign(_CIRCLE) * np.abs(_CIRCLE) ** 0.8


@dataclass(frozen=True)
class AnnotatedImage:
    """A scene, or a picture in which examples were boxed. One with no boxes is all background."""

    id: int
    name: str
    digest: str
    load: Callable[[], Picture]
    is_scene: bool
    boxes: tuple[Rectangle, ...] = ()
    labels: tuple[int, ...] = ()

    def objects(self, picture: Picture) -> tuple[Floats, Indices]:
        """Give the (n, 4) boxes, trimmed to the picture, and their labels."""
        return as_array(map(picture.inside, self.boxes)), np.array(self.labels, np.intp)


def annotated_images(dataset: Dataset, labels: Sequence[str]) -> list[AnnotatedImage]:
    """Gather each picture's boxes. Of a large data set only a part is kept, in which every label has its turn."""
    number = {label: index for index, label in enumerate(labels)}
    pictures = {s.digest: AnnotatedImage(s.id, s.name, s.digest, s.load, True) for s in dataset.scenes}
    marks = [(scene.digest, annotated.label, annotated.box) for scene in dataset.scenes for annotated in scene.objects]
    for example in dataset.examples:
        load = cast("Callable[[], Picture]", example.load)
        if (example.label is None) == (example.box is None):
            pictures.setdefault(example.digest, AnnotatedImage(example.id, example.name, example.digest, load, False))
        if example.label is not None and example.box:
            marks.append((example.digest, example.label, example.box))
    for digest, label, box in sorted(set(marks)):
        old = pictures[digest]
        pictures[digest] = replace(old, boxes=(*old.boxes, box), labels=(*old.labels, number[label]))
    showing: dict[int, list[AnnotatedImage]] = {}
    for digest in sorted(pictures):
        for index in set(pictures[digest].labels) or {-1}:
            showing.setdefault(index, []).append(pictures[digest])
    chosen: dict[str, AnnotatedImage] = {}
    for turn in zip_longest(*showing.values()):
        chosen |= {picture.digest: picture for picture in turn if picture}
        if len(chosen) >= _MOST_PICTURES or sum(len(one.boxes) for one in chosen.values()) >= _MOST_OBJECTS:
            break
    return list(chosen.values()) if marks else []


def hull(picture: Picture, box: Floats) -> Floats:
    """Give (k, 2) points around a boxed object, which tell what its box becomes when the picture turns."""
    shape = outline(picture, box)
    if shape is None or iou(shape.box[None], box[None]).item() < 0.6:
        return np.asarray(box[:2] + box[2:] * (_ROUNDED_SQUARE + 1) / 2)
    pixels = cv2.convexHull(cv2.findNonZero(shape.mask)).reshape(-1, 1, 2)
    points = (pixels + np.array([(0, 0), (0, 1), (1, 0), (1, 1)])).reshape(-1, 2)
    return np.asarray(box[:2] + box[2:] * (points - points.min(axis=0)) / np.ptp(points, axis=0))
