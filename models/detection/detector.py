"""A version's detector: its ways of finding objects, and how their boxes become one answer."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from robosight.camera.picture import Picture
from robosight.models.classifier import Classifier
from robosight.models.detection.base import Detection, DetectorHead
from robosight.models.detection.from_boxes.head import BoxHead
from robosight.models.detection.from_close_ups.head import CloseUpHead
from robosight.models.detection.proposals.feature_grid import Sizes
from robosight.models.detection.segmentation import outline
from robosight.models.detection.sliding.head import SlidingHead
from robosight.models.features.specs import DetectorSpec
from robosight.models.maths.arrays import State, section, sections
from robosight.models.maths.boxes import as_array, covered, iou, rounded
from robosight.schemas.base import Rectangle
from robosight.schemas.detection import DetectedObject, DetectOptions

_HEADS: dict[str, Callable[[State, Classifier, DetectorSpec], DetectorHead]] = {
    "boxes": BoxHead.restore,
    "close-ups": CloseUpHead.restore,
    "filters": SlidingHead.restore,
}
_SAME_OBJECT = 0.5
_NESTED = 0.8
_SLACK = 1.15


@dataclass(frozen=True)
class Detector:
    """A model that was taught some labels by scenes and others by close-ups has a head for each."""

    spec: DetectorSpec
    heads: Mapping[str, DetectorHead]

    def detect(
        self, classifier: Classifier, picture: Picture, options: DetectOptions, accept: Callable[[str], float]
    ) -> list[DetectedObject]:
        """Search with every head, and give each object once."""
        region = picture.inside(options.box) if options.box else Rectangle(0, 0, *picture.size)
        found = [
            one
            for head in self.heads.values()
            for one in head.find(classifier, picture, region, _sizes(head.sizes, options))
        ]
        least, most = (options.min_size or 0) / _SLACK, (options.max_size or 1) * _SLACK
        return [
            _described(one, classifier.labels[one.label], picture)
            for one in once_each(found)
            if one.score >= accept(classifier.labels[one.label])
            and least <= max(one.box[2:]) / max(picture.size) <= most
        ]

    def state(self) -> State:
        """Give the arrays to save."""
        return sections({kind: head.state() for kind, head in self.heads.items()})

    @classmethod
    def restore(cls, state: State, classifier: Classifier, spec: DetectorSpec) -> Self:
        """Undo `state`. A malformed one raises KeyError, ValueError or the like."""
        # A single number may be a limit that is switched off.
        if not all(np.abs(a, dtype=np.float64).max(initial=0) < 1e9 or a.tolist() == np.inf for a in state.values()):
            raise ValueError("the detector holds a number that is out of range")
        parts = {kind: part for kind in _HEADS if (part := section(state, kind))}
        return cls(spec, {kind: _HEADS[kind](part, classifier, spec) for kind, part in parts.items()})


def once_each(found: Iterable[Detection]) -> list[Detection]:
    """Keep the best box of each object, best first.

    Two boxes show one object if they overlap much. So do two of one label if one lies within the other and over its
    middle, as when two scales each find the object.
    """
    ranked = sorted(found, key=lambda one: -one.score)
    boxes, labels = as_array(one.box for one in ranked), np.array([one.label for one in ranked])
    off_middle = np.abs((middles := boxes[:, :2] + boxes[:, 2:] / 2)[:, None] - middles)
    nested = (covered(boxes, boxes) >= _NESTED) & (off_middle <= boxes[:, None, 2:] / 2).all(axis=2)
    same = (iou(boxes, boxes) >= _SAME_OBJECT) | ((nested | nested.T) & np.equal.outer(labels, labels))
    kept: list[int] = []
    for row in range(len(ranked)):
        if not same[row, kept].any():
            kept.append(row)
    return [ranked[row] for row in kept]


def _sizes(taught: Sizes, options: DetectOptions) -> Sizes:
    least = options.min_size or min(taught[0], options.max_size or 1)
    return least, options.max_size or max(taught[1], least)


def _described(found: Detection, label: str, picture: Picture) -> DetectedObject:
    shape = found.outline or outline(picture, found.box)
    box = rounded(found.box, picture.size)
    center, angle = shape.pose() if shape else ((box.x + box.width / 2, box.y + box.height / 2), None)
    return DetectedObject(label=label, score=found.score, box=box, center=center, angle=angle)
