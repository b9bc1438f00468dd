"""How far a fixed camera was bumped: Lucas-Kanade alignment of a thumbnail to its background."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Pixels

Plane = NDArray[Any]
"""(h, w) or (h, w, 3), with one value for each cell of a thumbnail."""
Motion = NDArray[np.float64]
"""(2, 3): the affine map from the background's cells to a thumbnail's."""

_STEPS = 10
_ALIGNED_CELLS = 0.04
_BROAD = 13
_RIDGE = 0.05
"""Holds a plain background still."""
LOG = np.log(np.arange(256, dtype=np.float32) + 20)
"""The logarithm of each grey level. The offset keeps noise in the dark from being a large ratio."""


def warped(values: Plane, motion: Motion, border: int = cv2.BORDER_REPLICATE) -> Plane:
    """Give a thumbnail's values in the background's cells."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(values, motion, values.shape[1::-1], flags=flags, borderMode=border)


class Aligner:
    """Finds the shift, zoom and turn of up to a few cells that lay a thumbnail on one background."""

    def __init__(self, background: Pixels, unknown: Plane | None = None) -> None:
        self._detail = _detail(background)
        self._middle = np.array(background.shape[1::-1]) / 2
        self._radius = float(self._middle.max())
        down, across = np.gradient(self._detail)
        known = 1 if unknown is None else 1 - cv2.dilate(unknown.astype(np.uint8), np.ones((_BROAD, _BROAD), np.uint8))
        # No more than a small motion could cause counts at any cell, so that an object pulls little.
        self._most = ((0.01 + 2 * np.hypot(across, down)) * known).astype(np.float32)
        y, x = (np.indices(down.shape) - self._middle[::-1, None, None]) / self._radius
        slopes = (np.array([across, down, across * x + down * y, down * x - across * y]) * known).reshape(4, -1)
        inverse = np.linalg.inv(np.einsum("ik,jk->ij", slopes, slopes) + _RIDGE * np.eye(4))
        self._solver = np.einsum("ij,jk->ik", inverse, slopes).astype(np.float32)

    def motion(self, seen: Pixels) -> Motion | None:
        """Take least-squares steps for as long as they help. None if the first does not."""
        detail, motion = _detail(seen), None
        residual, cost = self._residual(detail)
        for _ in range(_STEPS):
            x, y, zoom, turn = step = (self._solver @ residual.ravel()).tolist()
            if max(map(abs, step)) < _ALIGNED_CELLS:
                break
            linear = np.array([[zoom, -turn], [turn, zoom]]) / self._radius
            tried = (np.eye(2, 3) if motion is None else motion) - np.column_stack(
                [linear, (x, y) - linear @ self._middle]
            )
            residual, lower = self._residual(warped(detail, tried))
            if lower >= cost:
                break
            motion, cost = tried, lower
        return motion

    def _residual(self, detail: Plane) -> tuple[Plane, float]:
        residual = cv2.max(cv2.min(detail - self._detail, self._most), -self._most)
        return residual, cv2.norm(residual, cv2.NORM_L1)


def _detail(rgb: Pixels) -> Plane:
    """Give the log brightness with its finest and its coarsest parts taken out, which leaves out noise and light."""
    brightness = cv2.LUT(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), LOG)
    return np.asarray(cv2.GaussianBlur(brightness, (5, 5), 1.2) - cv2.blur(brightness, (_BROAD, _BROAD)))
