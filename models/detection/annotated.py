"""Pictures with boxes, and other views of them with the boxes carried along."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import cast

import cv2
import numpy as np
from numpy.random import Generator

from robosight.camera.picture import Picture, Pixels, Size
from robosight.models.dataset import Dataset
from robosight.models.detection.segmentation import outline
from robosight.models.maths.boxes import as_array, iou, rounded
from robosight.models.methods.base import Floats, Indices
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


def bounds(hulls: Sequence[Floats], move: Floats) -> Floats:
    """Give the (n, 4) boxes of hulls under a (2, 3) affine map."""
    moved = [points @ move[:, :2].T + move[:, 2] for points in hulls]
    return np.array([[*points.min(axis=0), *np.ptp(points, axis=0)] for points in moved]).reshape(-1, 4)


def turning(degrees: float, mirrored: bool = False) -> Floats:
    """Give a (2, 3) turn about the origin."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return np.asarray(np.array([[cos, sin, 0], [-sin, cos, 0]]) * (-1 if mirrored else 1, 1, 1))


def undone(move: Floats) -> Floats:
    """Give the inverse of a (2, 3) map."""
    return cast("Floats", cv2.invertAffineTransform(move))


def onto(move: Floats, window: Floats, size: Size) -> Floats:
    """Follow `move` with the map that takes the box `window` to a picture of `size`."""
    return np.asarray((move - np.c_[np.zeros((2, 2)), window[:2]]) * (size / window[2:])[:, None])


def seen(picture: Picture, move: Floats, size: Size) -> Pixels:
    """Give the RGB view of `size` to which `move` takes the picture. Beyond its edges, they are repeated."""
    corners = np.array([(0, 0), (size[0], 0), (0, size[1]), size], np.float64)
    part = rounded(bounds([corners], undone(move))[0], picture.size)
    # Warping samples, so the picture is first averaged down to about the size at which it will be seen.
    scale = np.minimum(np.linalg.norm(move[:, :2], axis=0) * 1.2, 1)
    width, height = np.ceil(scale * part[2:]).astype(int).tolist()
    linear = move[:, :2] * np.divide(part[2:], (width, height))
    # OpenCV puts a pixel's middle at whole numbers, and a box its corner.
    offset = move @ (part.x, part.y, 1) + linear.sum(axis=1) / 2 - 0.5
    pixels = picture.rgb((width, height), part)
    return cast("Pixels", cv2.warpAffine(pixels, np.c_[linear, offset], size, borderMode=cv2.BORDER_REPLICATE))


def relit(rgb: Pixels, random: Generator) -> Pixels:
    """Give a picture in other light, and sometimes out of focus."""
    if random.random() < 0.25:
        rgb = cast("Pixels", cv2.GaussianBlur(rgb, (0, 0), random.uniform(0.5, 1.3)))
    return cast("Pixels", cv2.transform(rgb, np.diag(np.exp(random.uniform(-0.3, 0.2) + random.normal(0, 0.04, 3)))))
