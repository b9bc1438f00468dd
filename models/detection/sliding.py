"""Finding objects with no network, by sliding a luminance model's correlation filters over the frame.

The filters are designed to tell the taught objects from each other, and say little about anything else. So a peak
counts only if the recogniser names it, and if it also resembles a taught view of that label.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, cast

import cv2
import numpy as np

from robosight.camera.luminance import SIDE, WINDOW
from robosight.camera.picture import Picture, Pixels, scaled
from robosight.models.detection.boxes import clipped, suppress
from robosight.models.detection.cells import Sizes
from robosight.models.detection.finding import Found, calibrated, recognised, stored_sizes, whole_things
from robosight.models.detection.marked import onto, seen, turning
from robosight.models.detection.outline import outline
from robosight.models.recognizer import Features, Floats, Indices, State
from robosight.schemas.base import Rectangle

if TYPE_CHECKING:
    from robosight.models.pipeline import Pipeline

_SLID = 24
"""The longer side of a filter as it is slid."""
_STEP = 0.2
"""Octaves between scales."""
_MOST_PIXELS = 2_000_000
_FLAT = 3.0
"""A window whose grey levels deviate less than this holds only noise."""
_LEAST_PEAK = 0.3
_MOST_BOXES = 100
_VIEW = 32
DEBUG = []


def detail(grey: Any, side: int) -> Features:
    """Take out what changes slowly across a window of `side` pixels. It makes peaks broad, and light changes it."""
    plane = grey.astype(np.float32)
    return cast(Features, plane - cv2.GaussianBlur(plane, (0, 0), side / 8))


def signature(rgb: Pixels) -> Features:
    """(h, w, 3) -> (1024,) of unit length, whose product with another is their correlation."""
    plane = detail(cv2.cvtColor(scaled(rgb, (_VIEW, _VIEW)), cv2.COLOR_RGB2GRAY), _VIEW).ravel()
    return cast(Features, (plane - plane.mean()) / (_VIEW * plane.std() + 1e-3))


@dataclass(frozen=True)
class SlidingFinder:
    """A Finder."""

    filters: Features
    """(labels, 64, 64)"""
    windows: Floats
    """(labels, 2): the width and height of the taught window, over its object's longer side."""
    bodies: Floats
    """(labels, 2): the same for the object itself."""
    views: Features
    """(n, 1024): signatures of taught views."""
    owners: Indices
    """(n,): their labels."""
    sizes: Sizes
    cuts: Floats
    """(2,): of the recogniser's evidence, and of the resemblance."""

    def find(self, pipeline: "Pipeline", picture: Picture, region: Rectangle, sizes: Sizes) -> list[Found]:
        peaks = np.array(list(self._peaks(picture, region, sizes))).reshape(-1, 5)
        found = []
        for label in np.unique(peaks[:, 1]).astype(int).tolist():
            own = peaks[peaks[:, 1] == label]
            sides = own[:, 4:] * self.bodies[label]
            keep = suppress(np.hstack([own[:, 2:4] - sides / 2, sides]), own[:, 0], 0.7)
            found += list(own[keep[:_MOST_BOXES]])
        found = sorted(found, key=lambda peak: -peak[0])[: 3 * _MOST_BOXES]
        checked = (self._checked(pipeline, picture, region, int(p[1]), p[2:4], p[4]) for p in found)
        return [self._tight(picture, one) for one in whole_things([one for one in checked if one])]

    def _peaks(self, picture: Picture, region: Rectangle, sizes: Sizes) -> Iterator[tuple[float, ...]]:
        """Give the height, label, x, y and object size of every local maximum of normalised correlation."""
        low, high = np.log2(np.multiply(sizes, max(picture.size)))
        reach = self.windows.max(axis=1)
        kernels = [self._kernel(label) for label in range(len(self.filters))]
        first, last = (low + np.log2(reach.min())) / _STEP, (high + np.log2(reach.max())) / _STEP
        for step in range(math.floor(first), math.ceil(last) + 1):
            window = 2 ** (step * _STEP)
            size = (round(region.width * _SLID / window), round(region.height * _SLID / window))
            if min(size) < 1 or size[0] * size[1] > _MOST_PIXELS:
                continue
            # A window may reach past the frame while its object does not.
            plane = np.pad(detail(picture.grey(size, region), _SLID), _SLID // 2)
            for label in np.flatnonzero(np.abs(np.log2(window / reach) - (low + high) / 2) <= (high - low + _STEP) / 2):
                kernel = kernels[label]
                power = cv2.sqrBoxFilter(plane, cv2.CV_32F, kernel.shape[::-1], anchor=(0, 0))
                heights = cv2.matchTemplate(plane, kernel, cv2.TM_CCORR)
                heights /= np.sqrt(kernel.size * (power[: len(heights), : heights.shape[1]] + _FLAT**2))
                tops = (heights > _LEAST_PEAK) & (heights == cv2.dilate(heights, np.ones((5, 5), np.uint8)))
                places = np.argwhere(tops)[:, ::-1] + np.array(kernel.shape[::-1]) / 2 - _SLID // 2
                for height, (x, y) in zip(heights[tops], region[:2] + places * region[2:] / size, strict=True):
                    yield height, label, x, y, window / reach[label]

    def _kernel(self, label: int) -> Features:
        size = np.maximum(np.rint(_SLID * self.windows[label] / self.windows[label].max()), 3).astype(int).tolist()
        kernel = detail(cv2.resize(self.filters[label], size, interpolation=cv2.INTER_AREA), _SLID)
        return cast(Features, kernel / (np.linalg.norm(kernel) + 1e-9))

    def _checked(
        self, pipeline: "Pipeline", picture: Picture, region: Rectangle, label: int, middle: Floats, side: float
    ) -> Found | None:
        span = side * self.windows[label]
        view = seen(picture, onto(turning(0), np.r_[middle - span / 2, span], (WINDOW, WINDOW)), (WINDOW, WINDOW))
        resemblances = self.views @ signature(view)
        if resemblances.max() < self.cuts[1] / 2:
            return None
        best, level = recognised(pipeline, [view])
        likeness = resemblances.max(where=self.owners == best, initial=0)
        body = side * self.bodies[best]
        score = calibrated(min(level / self.cuts[0], likeness / self.cuts[1]), 1)
        out = Found(best, score, clipped(np.r_[middle - body / 2, body][None], region)[0])
        DEBUG.append((out, level, likeness, label))
        return out

    def _tight(self, picture: Picture, found: Found) -> Found:
        shape = outline(picture, found.box)
        return Found(found.label, found.score, shape.box, shape) if shape and shape.contrast > 0.7 else found

    def state(self) -> State:
        return {name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def restore(cls, state: State, pipeline: "Pipeline") -> Self:
        """Undo `state`."""
        labels = len(pipeline.labels)
        windows, bodies = (np.clip(state[name].reshape(labels, 2), 0.01, 100) for name in ("windows", "bodies"))
        views, filters = state["views"].reshape(-1, _VIEW**2), state["filters"].reshape(labels, SIDE, SIDE)
        owners, cuts = state["owners"].reshape(len(views)), state["cuts"].reshape(2)
        return cls(filters, windows, bodies, views, owners, stored_sizes(state), cuts)
