"""Specks and hairlines that a large picture shows, and that are lost when it is scaled down to a view."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Picture
from robosight.models.inspection.framing import CELL, View, finer
from robosight.models.maths.arrays import Features, Floats, Indices

_LEAST_ZOOM, _MOST_ZOOM = 3, 6
_SPECK = np.ones((7, 7), np.uint8)
_NEAR = np.ones((3, 3), np.uint8)
_NOISE = 5
"""In grey levels."""
_MARGIN = 1.5
_SPREAD = 0.12
"""Of the log of a contrast: what counts as a deviation."""


def zoom_for(view: View) -> int:
    """Give how many times finer than a view its picture is searched. 0 if the view shows about all there is."""
    zoom = min(int(np.linalg.norm(view.to_source[:, :2], axis=0).min()), _MOST_ZOOM)
    return zoom if zoom >= _LEAST_ZOOM else 0


def contrasts(picture: Picture, view: View, zoom: int) -> Features:
    """(rows, columns, 2): in each patch, the log contrast of the darkest and of the brightest small thing.

    A top-hat filter gives those, and gives nothing for an edge.
    """
    grey, side = cv2.blur(finer(picture, view, zoom), (2, 2)), CELL * zoom
    rows, columns = view.on_part.shape
    hats = (cv2.morphologyEx(grey, kind, _SPECK) for kind in (cv2.MORPH_BLACKHAT, cv2.MORPH_TOPHAT))
    peaks = np.dstack(
        [hat.reshape(rows, side, -1).max(axis=1).reshape(rows, columns, side).max(axis=2) for hat in hats]
    )
    return np.log(peaks.astype(np.float32) + _NOISE)


@dataclass(frozen=True, eq=False)
class Specks:
    """The highest `contrasts` that a good part may have."""

    zoom: Indices
    """(1,)."""
    limits: Features

    @classmethod
    def fit(cls, zoom: int, good: Features, on_part: NDArray[np.bool_], groups: Indices) -> Self:
        """Take the `contrasts` of good views. The limits are as far above them as any held-out one is, and more."""

        def highest(some: Features) -> Features:
            return np.asarray(cv2.dilate(some.max(axis=0), _NEAR), np.float32)

        excesses = (
            (one - highest(good[groups != own]))[_inner(on)] for one, on, own in zip(good, on_part, groups, strict=True)
        )
        margin = max(float(excess.max(initial=0)) for excess in excesses) + float(np.log(_MARGIN))
        return cls(np.array([zoom]), highest(good) + margin)

    def excesses(self, seen: Features, on_part: NDArray[np.bool_]) -> Floats:
        """(rows, columns): by how many deviations a view's `contrasts` lie above the limits."""
        return np.where(_inner(on_part), (seen - self.limits).max(axis=2), -1) / _SPREAD


def _inner(on_part: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The patches at a part's outline show its backdrop too."""
    return np.asarray(cv2.erode(on_part.astype(np.uint8), _NEAR) > 0)
