"""Finding objects with no network, by sliding a luminance model's correlation filters over the frame.

The filters are designed to tell the taught objects from each other, and say little about anything else. So a peak
counts only if the recogniser names it, and if it also resembles a taught view of that label.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self, cast

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from robosight.camera.luminance import SIDE, WINDOW
from robosight.camera.picture import Picture, Pixels, scaled
from robosight.models.classifier import Classifier
from robosight.models.detection.base import Detection, calibrated, recognised, stored_sizes, whole_things
from robosight.models.detection.proposals.feature_grid import Sizes
from robosight.models.detection.segmentation import outline
from robosight.models.features.specs import DetectorSpec
from robosight.models.maths.affine import onto, seen, turning
from robosight.models.maths.arrays import Features, Floats, Indices, State
from robosight.models.maths.boxes import clipped, nms
from robosight.schemas.base import Rectangle

_SLID = 24
"""The longer side of a filter as it is slid."""
_STEP = 1 / 6
"""Octaves between scales."""
_MOST_PIXELS = 2_000_000
_FLAT = 3.0
"""A window whose grey levels deviate less than this holds only noise."""
_LEAST_PEAK = 0.3
_MOST_WINDOWS = 150
_VIEW = 32
_PLAY = 4
_READ = (WINDOW, WINDOW)
_LEVEL = 0.78
"""Between two scales, an object falls a little short of the level at which classify names it."""
_RESEMBLANCE = 0.7
"""The correlation with a taught view that photographs of other things seldom reach."""


def detail(grey: Any, side: int) -> Features:
    """Take out what changes slowly across a window of `side` pixels. It makes peaks broad, and light changes it."""
    plane = grey.astype(np.float32)
    return cast("Features", plane - cv2.GaussianBlur(plane, (0, 0), side / 8))


def signatures(rgb: Pixels, side: int = _VIEW) -> Features:
    """Give each 32x32 window of a picture scaled to `side`, (n, 1024). The product of two is their correlation."""
    plane = detail(cv2.cvtColor(scaled(rgb, (side, side)), cv2.COLOR_RGB2GRAY), _VIEW)
    rows = sliding_window_view(plane, (_VIEW, _VIEW)).reshape(-1, _VIEW**2)
    return cast("Features", rows / (np.sqrt(np.vecdot(rows, rows))[:, None] + _VIEW * _FLAT / 6))


@dataclass(frozen=True)
class SlidingHead:
    """A DetectorHead."""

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

    def find(self, classifier: Classifier, picture: Picture, region: Rectangle, sizes: Sizes) -> list[Detection]:
        peaks = np.array(list(self._peaks(picture, region, sizes))).reshape(-1, 5)
        heights, labels, middles, sides = peaks[:, 0], peaks[:, 1].astype(np.intp), peaks[:, 2:4], peaks[:, 4:]
        spans = sides * self.windows[labels]
        windows = np.hstack([middles - spans / 2, spans])
        # Windows of one shape stand for each other, as every label is tried in each.
        best = nms(windows, heights, 0.75)[:_MOST_WINDOWS]
        checked = (self._checked(classifier, picture, region, windows[row]) for row in best)
        return [self._tight(picture, one) for one in whole_things([one for one in checked if one])]

    def _peaks(self, picture: Picture, region: Rectangle, sizes: Sizes) -> Iterator[tuple[float, ...]]:
        """Give the height, label, x, y and object size of every local maximum of normalised correlation."""
        low, high = np.log2(np.multiply(sizes, max(picture.size)))
        reach = np.log2(self.windows.max(axis=1))
        for step in range(math.floor((low + reach.min()) / _STEP), math.ceil((high + reach.max()) / _STEP) + 1):
            window = 2 ** (step * _STEP)
            size = (round(region.width * _SLID / window), round(region.height * _SLID / window))
            if min(size) < 1 or size[0] * size[1] > _MOST_PIXELS:
                continue
            # A window may reach past the frame while its object does not.
            plane = np.pad(detail(picture.grey(size, region), _SLID), _SLID // 2)
            for label in np.flatnonzero(np.abs(step * _STEP - reach - (low + high) / 2) <= (high - low + _STEP) / 2):
                heights, places = _maxima(plane, self._kernels[label])
                middles = region[:2] + (places - _SLID // 2) * region[2:] / size
                for height, (x, y) in zip(heights, middles, strict=True):
                    yield height, int(label), x, y, window / 2 ** reach[label]

    @cached_property
    def _kernels(self) -> list[list[Features]]:
        """For each label, its own filter, and the matched filter of its views, which has a surer peak."""
        kernels = []
        for label, window in enumerate(self.windows):
            size = np.maximum(np.rint(_SLID * window / window.max()), 3).astype(int).tolist()
            pair = self.filters[label], self.views[self.owners == label].sum(axis=0).reshape(_VIEW, _VIEW)
            slid = (detail(cv2.resize(one, size, interpolation=cv2.INTER_AREA), _SLID) for one in pair)
            kernels.append([kernel / (np.linalg.norm(kernel) + 1e-9) for kernel in slid])
        return kernels

    def _checked(self, classifier: Classifier, picture: Picture, region: Rectangle, window: Floats) -> Detection | None:
        """Move a window to where it best resembles a taught view, and have the recogniser read it there."""
        side, play = _VIEW + 2 * _PLAY, window[2:] * _PLAY / _VIEW
        wider = onto(turning(0), window + np.r_[-play, 2 * play], (2 * side, 2 * side))
        resemblances = signatures(seen(picture, wider, (2 * side, 2 * side)), side) @ self.views.T
        if resemblances.max() < 0.6 * _RESEMBLANCE:
            return None
        place = int(resemblances.max(axis=1).argmax())
        window = window + np.r_[play * (np.array(divmod(place, 2 * _PLAY + 1))[::-1] / _PLAY - 1), 0, 0]
        view = seen(picture, onto(turning(0), window, _READ), _READ)
        label, level = recognised(classifier, [view])
        likeness = (self.views @ signatures(view)[0]).max(where=self.owners == label, initial=0)
        body = window[2:] * self.bodies[label] / self.windows[label]
        box = clipped(np.r_[window[:2] + (window[2:] - body) / 2, body][None], region)[0]
        return Detection(label, calibrated(min(level / _LEVEL, likeness / _RESEMBLANCE), 1), box)

    def _tight(self, picture: Picture, found: Detection) -> Detection:
        shape = outline(picture, found.box)
        return Detection(found.label, found.score, shape.box, shape) if shape and shape.contrast > 0.7 else found

    def state(self) -> State:
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def restore(cls, state: State, classifier: Classifier, spec: DetectorSpec) -> Self:
        """Undo `state`."""
        labels = len(classifier.labels)
        windows, bodies = (np.clip(state[name].reshape(labels, 2), 0.01, 100) for name in ("windows", "bodies"))
        views, filters = state["views"].reshape(-1, _VIEW**2), state["filters"].reshape(labels, SIDE, SIDE)
        owners = state["owners"].reshape(len(views))
        return cls(filters, windows, bodies, views, owners, stored_sizes(state))


def _maxima(plane: Features, kernels: Sequence[Features]) -> tuple[Floats, Floats]:
    """Give the (n,) heights and (n, 2) middles of the peaks of <window, kernel> / |window|."""
    heights = np.max([cv2.matchTemplate(plane, kernel, cv2.TM_CCORR) for kernel in kernels], axis=0)
    size = kernels[0].shape[::-1]
    power = cv2.sqrBoxFilter(plane, cv2.CV_32F, size, anchor=(0, 0))[: len(heights), : heights.shape[1]]
    heights /= np.sqrt(kernels[0].size * (power + _FLAT**2))
    tops = (heights > _LEAST_PEAK) & (heights == cv2.dilate(heights, np.ones((5, 5), np.uint8)))
    return heights[tops], np.argwhere(tops)[:, ::-1] + np.array(size) / 2
