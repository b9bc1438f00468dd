"""Cheap looks at a frame: has the scene changed, and is it sharp?"""

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Picture, Pixels
from robosight.schemas.base import Rectangle

GRID = (64, 48)
_DETAIL = (320, 240)
_REBLUR = 9
_NOISE_MARGIN = 2
MOVED_LEVELS = 20
"""More than noise, compression or a trembling hand changes a cell by."""
LEAST_CELLS = 3

Cells = NDArray[np.bool_]
"""(48, 64): one truth for each cell of the grid."""
Edges = NDArray[np.float32]
"""(2, 2, 48, 64): across and down; as it is and blurred again; the energy of the gradient in each cell."""


def thumbnail(picture: Picture, box: Rectangle | None = None) -> Pixels:
    """Give each cell's mean colour, (48, 64, 3). A sensor's noise averages out in a cell."""
    return picture.rgb(GRID, box)


def changed(one: Pixels, other: Pixels, levels: int) -> Cells:
    """Give the cells in which two thumbnails differ by more than so many levels of some colour."""
    return np.asarray((cv2.absdiff(one, other) > levels).any(axis=2))


def look_alike(one: Pixels, other: Pixels) -> bool:
    """Tell whether two thumbnails are so close that a model would learn nothing from the second."""
    return bool(changed(one, other, MOVED_LEVELS).sum() < LEAST_CELLS)


def edges(picture: Picture, box: Rectangle | None = None) -> Edges:
    """Measure what `sharpness` needs, at about the resolution that the networks see."""
    grey = picture.grey(_DETAIL, box).astype(np.float32)
    energies = []
    for axis, kernel in ((1, (_REBLUR, 1)), (0, (1, _REBLUR))):
        steps = np.diff(grey, axis=axis, prepend=grey.take([0], axis))
        both = np.array(
            [cv2.resize(each**2, GRID, interpolation=cv2.INTER_AREA) for each in (steps, cv2.blur(steps, kernel))]
        )
        # The sensor's noise is sharp in any frame. The plainest cells tell how much of it there is.
        energies.append(np.maximum(both - _NOISE_MARGIN * np.percentile(both, 20, (1, 2), keepdims=True), 0))
    return np.array(energies, np.float32)


def sharpness(energies: Edges, where: Cells) -> float:
    """Give how much gradient the cells `where` lose when blurred again, in the direction that loses less.

    That is E / E_blurred - 1: 8 for edges one pixel wide, 1.6 for four pixels, and near 0 for a smear.
    Contrast cancels, so the plain side of an object is as sharp as its printed side.
    """
    sums = energies[..., where].sum(axis=-1)
    with_edges = sums[sums[:, 1] > 0]
    return float((with_edges[:, 0] / with_edges[:, 1]).min() - 1) if len(with_edges) else 0.0
