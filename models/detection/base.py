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
from robosight.models.maths.boxes import as_array, intersections
from robosight.schemas.base import Rectangle
from robosight.schemas.detection import SMALLEST_SIZE

ACCEPT = 0.5
"""Scores are scaled so that the calibrated threshold lies here, in every model."""
ANY_SIZE: Sizes = (0.05, 1.0)
"""What is searched when the teaching does not show how large things look in a scene."""

_STEEPNESS = math.log2(9)
_WITHIN = 0.7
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
    return label, float(evidence[label] / np.interp(accept, classifier.scale.score(_EVIDENCE, label), _EVIDENCE))


def whole_things(found: Sequence[Detection]) -> list[Detection]:
    """Of two boxes of which one lies within the other, keep the better: a can's logo is no second can."""
    kept: list[Detection] = []
    for one in sorted(found, key=lambda one: -one.score):
        boxes = as_array(better.box for better in kept)
        smaller = np.minimum(one.box[2:].prod(), boxes[:, 2:].prod(axis=1))
        if (intersections(one.box[None], boxes) < _WITHIN * smaller).all():
            kept.append(one)
    return kept
