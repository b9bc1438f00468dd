"""A version's detector: its ways of finding objects, and how their boxes become one answer."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from robosight.camera.picture import Picture
from robosight.errors import Conflict
from robosight.models.detection.base import ACCEPT, Finder, Found, section, sections
from robosight.models.detection.from_boxes.head import SceneFinder
from robosight.models.detection.from_close_ups.head import CloseUpFinder
from robosight.models.detection.proposals.feature_grid import Sizes
from robosight.models.detection.segmentation import outline
from robosight.models.detection.sliding.head import SlidingFinder
from robosight.models.maths.boxes import as_array, covered, overlaps, rounded
from robosight.models.methods.base import State
from robosight.schemas.base import Rectangle
from robosight.schemas.detection import DetectAsk, DetectedObject
from robosight.schemas.training import TrainSettings

if TYPE_CHECKING:
    from robosight.models.classifier import Pipeline

__all__ = ["ACCEPT", "Detector", "detect_objects"]

_FINDERS: dict[str, Callable[[State, "Pipeline"], Finder]] = {
    "boxes": SceneFinder.restore,
    "close-ups": CloseUpFinder.restore,
    "filters": SlidingFinder.restore,
}
_SAME_OBJECT = 0.5
_NESTED = 0.8
_SLACK = 1.15


@dataclass(frozen=True)
class Detector:
    """A model that was taught some labels by scenes and others by close-ups has a finder for each."""

    finders: Mapping[str, Finder]

    def state(self) -> State:
        """Give the arrays to save."""
        return sections({kind: finder.state() for kind, finder in self.finders.items()})

    @classmethod
    def restore(cls, state: State, pipeline: "Pipeline") -> Self | None:
        """Undo `state`. A malformed one raises KeyError, ValueError or the like."""
        # A single number may be a limit that is switched off.
        if not all(np.abs(a, dtype=np.float64).max(initial=0) < 1e9 or a.tolist() == np.inf for a in state.values()):
            raise ValueError("the detector holds a number that is out of range")
        parts = {kind: part for kind in _FINDERS if (part := section(state, kind))}
        return cls({kind: _FINDERS[kind](part, pipeline) for kind, part in parts.items()}) if parts else None


def detect_objects(
    pipeline: "Pipeline",
    picture: Picture,
    ask: DetectAsk,
    accept: Callable[[str], float] = lambda label: ACCEPT,
) -> list[DetectedObject]:
    """Find the objects whose score reaches their label's `accept`, best first."""
    if pipeline.detector is None:
        raise Conflict(f"This model cannot detect. {_remedy(pipeline.settings)}", code="cannot_detect")
    region = picture.inside(ask.box) if ask.box else Rectangle(0, 0, *picture.size)
    found = [
        one
        for finder in pipeline.detector.finders.values()
        for one in finder.find(pipeline, picture, region, _sizes(finder.sizes, ask))
    ]
    least, most = (ask.min_size or 0) / _SLACK, (ask.max_size or 1) * _SLACK
    return [
        _described(one, pipeline.labels[one.label], picture)
        for one in once_each(found)
        if one.score >= accept(pipeline.labels[one.label]) and least <= max(one.box[2:]) / max(picture.size) <= most
    ]


def once_each(found: Iterable[Found]) -> list[Found]:
    """Keep the best box of each object, best first.

    Two boxes show one object if they overlap much. So do two of one label if one lies within the other and over its
    middle, as when two scales each find the object.
    """
    ranked = sorted(found, key=lambda one: -one.score)
    boxes, labels = as_array(one.box for one in ranked), np.array([one.label for one in ranked])
    off_middle = np.abs((middles := boxes[:, :2] + boxes[:, 2:] / 2)[:, None] - middles)
    nested = (covered(boxes, boxes) >= _NESTED) & (off_middle <= boxes[:, None, 2:] / 2).all(axis=2)
    same = (overlaps(boxes, boxes) >= _SAME_OBJECT) | ((nested | nested.T) & np.equal.outer(labels, labels))
    kept: list[int] = []
    for row in range(len(ranked)):
        if not same[row, kept].any():
            kept.append(row)
    return [ranked[row] for row in kept]


def _sizes(taught: Sizes, ask: DetectAsk) -> Sizes:
    least = ask.min_size or min(taught[0], ask.max_size or 1)
    return least, ask.max_size or max(taught[1], least)


def _described(found: Found, label: str, picture: Picture) -> DetectedObject:
    shape = found.outline or outline(picture, found.box)
    box = rounded(found.box, picture.size)
    center, angle = shape.pose() if shape else ((box.x + box.width / 2, box.y + box.height / 2), None)
    return DetectedObject(label=label, score=found.score, box=box, center=center, angle=angle)


def _remedy(settings: TrainSettings) -> str:
    if settings.features == "vector":
        return "It was taught vectors. Teach another model pictures of each object, or scenes with boxes."
    if not settings.detect:
        return 'It was trained with {"detect": false}. Train it again without that.'
    return (
        f'The method "{settings.method}" on "{settings.features}" cannot search a frame. Teach pictures of each '
        'object, or scenes with boxes, and train with {"features": "embedding"} or {"method": "sdfn"}.'
    )
