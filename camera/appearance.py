"""How a picture looks, whatever it shows: its brightness, its sharpness and its layout."""

from collections.abc import Sequence
from typing import cast

import cv2
import numpy as np

from robosight.camera.picture import Picture, Pixels
from robosight.schemas.base import Rectangle
from robosight.schemas.live.drift import Appearance

_SIZE = (128, 128)
"""What the quick network sees, so that a JPEG is not decoded again, and finer blur is no concern."""
_GRID = (12, 12)


def appearance(picture: Picture, box: Rectangle | None) -> tuple[Appearance, Pixels]:
    """Give the two figures, and the (144,) mean grey levels of a coarse grid."""
    grey = cv2.cvtColor(picture.rgb(_SIZE, box), cv2.COLOR_RGB2GRAY)
    soft = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.7)  # Or sensor noise would pass for sharpness.
    edges, blurred = (_gradient_energy(plane) for plane in (soft, cv2.GaussianBlur(soft, (0, 0), 1.2)))
    figures = Appearance(
        brightness=round(cv2.mean(grey)[0], 1), sharpness=round(1 - (blurred + 1e-6) / (edges + 1e-6), 3)
    )
    return figures, cast("Pixels", cv2.resize(grey, _GRID, interpolation=cv2.INTER_AREA).ravel())


def typical(appearances: Sequence[Appearance], quantile: float = 0.5) -> Appearance:
    """Give the median of each figure, or another quantile."""
    figures = [(one.brightness, one.sharpness) for one in appearances]
    brightness, sharpness = np.quantile(figures, quantile, axis=0).round(3).tolist()
    return Appearance(brightness=brightness, sharpness=sharpness)


def _gradient_energy(plane: np.ndarray) -> float:
    return sum(cv2.norm(cv2.Sobel(plane, -1, *order, ksize=1), cv2.NORM_L2SQR) for order in ((1, 0), (0, 1)))
