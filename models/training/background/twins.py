"""Labels whose objects look the same and differ only in size or position, which a tight crop would hide."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

from robosight.models.features.background.alignment import Plane
from robosight.models.features.background.cropping import SAME_LOOK
from robosight.models.features.background.regions import Box, cells_of, grown, union
from robosight.models.features.background.subtraction import Change, in_tolerances, opponent
from robosight.models.maths.arrays import Features, Indices

_OTHER_SIZE = (1.2, 2.5)
"""Closer sizes cannot be measured. With farther ones the smaller object would be lost in its surroundings."""
_SAME_OBJECT = 1.2
"""Two sightings are of one object if most of its cells agree within so many tolerances."""
_COMPARED = 9
_SLACK = 3


@dataclass(frozen=True, eq=False)
class Sighting:
    """What a labelled example shows before the background."""

    label: str
    change: Change
    box: Box
    look: Features
    mass: float
    """0 if nothing differs. The box is then the background's resting place."""
    small: bool
    """Whether it is a distinct object that a crop would enlarge."""


def contexts(sightings: Sequence[Sighting]) -> tuple[Box, Box]:
    """Give a background's `least_sides` and `spans`, with a row for each sighting."""
    labels, boxes = np.array([one.label for one in sightings]), np.array([one.box for one in sightings])
    lengths, middles = (boxes[:, 2:] - boxes[:, :2]).max(axis=1), (boxes[:, 2:] + boxes[:, :2]) / 2
    colours = np.array([one.look[:-2] for one in sightings])
    unlike = 2 - 2 * np.einsum("ik,jk->ij", colours, colours)
    small = np.array([one.small for one in sightings])
    rows = [own for label in np.unique(labels) if len(own := np.flatnonzero((labels == label) & small)) > 1]
    least_sides, spans = np.zeros(len(boxes)), np.zeros_like(boxes)
    for a, b in combinations(rows, 2):
        if np.median(unlike[np.ix_(a, b)].min(axis=1)) > SAME_LOOK / 2:
            continue
        both = np.concatenate([a, b])
        if np.log(_OTHER_SIZE[0]) < _gap(np.log(lengths[:, None]), a, b) < np.log(_OTHER_SIZE[1]):
            least_sides[both] = max(least_sides[both].max(), lengths[both].max())
        elif _gap(middles, a, b) > np.median(lengths[both]) / 2:
            first, second = ([sightings[n] for n in own[:_COMPARED]] for own in (a, b))
            if _found_in(first, second) and _found_in(second, first):
                spans[both] = union([*boxes[both], *spans[both][spans[both].any(axis=1)]])
    return least_sides, spans


def _gap(values: Plane, a: Indices, b: Indices) -> float:
    """Give how far apart two groups of (n, k) values lie, or 0 if that is little for how much each of them varies."""
    middles = [np.median(values[rows], axis=0) for rows in (a, b)]
    spread = sum(np.median(np.linalg.norm(values[rows] - m, axis=1)) for rows, m in zip((a, b), middles, strict=True))
    gap = float(np.linalg.norm(middles[0] - middles[1]))
    return gap if gap > 2 * spread else 0


def _found_in(some: Sequence[Sighting], others: Sequence[Sighting]) -> bool:
    """Say whether most of some objects are found again, cell for cell, among the others."""
    windows = [opponent(one.change.relit[cells_of(grown(one.box, _SLACK))]) for one in others]
    return bool(np.median([_difference(one, windows) for one in some]) < _SAME_OBJECT)


def _difference(one: Sighting, windows: Sequence[Plane]) -> float:
    template = opponent(one.change.relit[cells_of(one.box)])
    mask = one.change.strength[cells_of(one.box)] > 1 if one.mass else np.ones(template.shape[:2], np.bool_)
    height, width = mask.shape
    differences = []
    for window in (window for window in windows if window.shape[0] >= height and window.shape[1] >= width):
        x, y = cv2.minMaxLoc(cv2.matchTemplate(window, template, cv2.TM_SQDIFF, mask=mask.view(np.uint8)))[2]
        differences.append(np.quantile(in_tolerances(window[y : y + height, x : x + width] - template)[mask], 0.7))
    return float(min(differences, default=np.inf))
