"""What each way of finding objects gives back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import ArrayPicture, Picture, Pixels
from robosight.models.classifier import Classifier
from robosight.models.detection.proposals.feature_grid import Sizes
from robosight.models.detection.segmentation import Outline
from robosight.models.maths.arrays import Floats, State
from robosight.models.maths.boxes import intersections, rounded, widened
from robosight.models.scale import Scale
from robosight.schemas.answering.detection import MOST_OBJECTS, SMALLEST_SIZE
from robosight.schemas.base import Rectangle

ACCEPT = 0.5
"""Scores are scaled so that the calibrated threshold lies here, in every model."""
UNKNOWN = -1
"""The label of a thing that was not taught."""
MOST_PROPOSALS = 3 * MOST_OBJECTS
ANY_SIZE: Sizes = (0.05, 1.0)
"""What is searched when the teaching does not show how large things look in a scene."""

_STEEPNESS = math.log2(9)
_WITHIN = 0.7
_APART = 0.3
_UNLIKE = 2
_MARGIN = 0.1
_EVIDENCE = np.linspace(0.05, 2, 196)


@dataclass(frozen=True)
class Detection:
    """One checked box."""

    label: int
    score: float
    box: Floats
    """(4,) in source pixels."""
    outline: Outline | None = None
    """Given if it was needed for the check."""
    odd: bool = False
    """Whether it looks less like its label than taught objects do, and so may be one of their untaught kin."""


class DetectorHead(Protocol):
    """One way of finding objects, as trained. It never changes, so any thread may use it."""

    @property
    def sizes(self) -> Sizes:
        """What it searches unless a request says otherwise."""

    def find(self, classifier: Classifier, picture: Picture, region: Rectangle, sizes: Sizes) -> list[Detection]:
        """Give the checked boxes in a region, whatever their scores."""

    def state(self) -> State:
        """Give everything that its class's `restore` needs."""


def calibrated(raw: float, threshold: float) -> float:
    """Map a raw score into [0, 1), so that `threshold` goes to ACCEPT and twice `threshold` to 0.9."""
    odds = min(max(float(raw) / threshold, 0), 100) ** _STEEPNESS
    return float(odds / (1 + odds))


def raw_score(score: float, threshold: float) -> float:
    """Undo `calibrated`."""
    return float(threshold * (score / (1 - score)) ** (1 / _STEEPNESS))


def stored_threshold(array: NDArray[Any]) -> float:
    """Read a saved threshold, by which scores are divided."""
    if not float(array) > 1e-3:
        raise ValueError("the detector's threshold is out of range")
    return float(array)


def stored_sizes(state: State) -> Sizes:
    """Read a saved head's sizes, on which the time of a search depends."""
    least, most = map(float, state["sizes"])
    if not SMALLEST_SIZE <= least <= most <= 1:
        raise ValueError("the detector's sizes are out of range")
    return least, most


def recognised(classifier: Classifier, views: Sequence[Pixels]) -> tuple[int, float]:
    """Give the label that the model's recogniser sees best in any of some pictures, and its level.

    A level is proportional to the evidence, and is 1 where classify begins to name an object. It is 0 where
    classify would be uncertain between two labels.
    """
    x = np.array([classifier.features.extract(ArrayPicture(v), Rectangle(0, 0, *v.shape[1::-1])) for v in views])
    evidence = classifier.evidence(x).max(axis=0)
    label = int(evidence.argmax())
    if np.sum(evidence > evidence[label] - classifier.scale.margin) > 1:
        return label, 0
    accept, _ = classifier.thresholds.for_label(classifier.labels[label], ACCEPT, 0)
    return label, float(evidence[label] / _evidence_at(classifier.scale, accept, label))


def evidence_for(classifier: Classifier, picture: Picture, one: Detection) -> float:
    """Give classify's evidence, after all its looks, that a box shows its label: about 1 for a taught view."""
    prediction = classifier.predict(picture, rounded(widened(one.box, _MARGIN * one.box[2:].max()), picture.size))
    scale = classifier.second.scale if classifier.second and prediction.second_look else classifier.scale
    return _evidence_at(scale, prediction.scores[one.label], int(prediction.ranking[0]))


def _evidence_at(scale: Scale, score: float, best: int) -> float:
    return float(np.interp(score, scale.score(_EVIDENCE, best), _EVIDENCE))


def whole_things(found: Sequence[Detection], by_outline: bool = False) -> list[Detection]:
    """Of two boxes of which one lies within the other, keep the better: a can's logo is no second can.

    `by_outline` keeps both if they lie side by side in one box.
    """
    kept: list[Detection] = []
    boxes = np.empty((0, 4))
    for one in sorted(found, key=lambda one: -one.score):
        smaller = np.minimum(one.box[2:].prod(), boxes[:, 2:].prod(axis=1))
        within = np.flatnonzero(intersections(one.box[None], boxes) >= _WITHIN * smaller)
        if all(by_outline and side_by_side(one, kept[row]) for row in within):
            kept.append(one)
            boxes = np.r_[boxes, one.box[None]]
    return kept


def side_by_side(a: Detection, b: Detection) -> bool:
    """Tell whether two outlines show two objects, whatever their boxes share: they are alike in size, and apart."""
    if not (a.outline and b.outline and a.outline.contrast and b.outline.contrast):
        return False
    alike = 1 / _UNLIKE < a.outline.area / b.outline.area < _UNLIKE or a.label != b.label
    return alike and a.outline.shared(b.outline) < _APART * min(a.outline.area, b.outline.area)
