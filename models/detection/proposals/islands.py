"""Where on a plain table anything lies at all, so that no network need look at the rest.

An island is a group of edges with bare table all round. On a table that has a pattern of its own, or in clutter, the
whole region is one island.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from robosight.camera.picture import Picture, fitted
from robosight.models.detection.segmentation import Outline, union
from robosight.models.maths.arrays import Floats
from robosight.models.maths.boxes import as_array, clipped, merged
from robosight.schemas.base import Rectangle

_SMALLEST = 16
"""The smallest object that is sought is seen this many pixels long."""
_PATTERNED = 6
"""Grey levels: the median slope from which a table could hide a faint object."""
_SPREAD = 2
"""Pixels by which the filters widen an edge on each side."""
_FRINGE = 7
"""Edges that keep within so many pixels of a known object are those of its shadow."""
_SPECK = 0.5
"""An island under this share of the smallest object is dirt."""
_SQUARE = np.ones((3, 3), np.uint8)


def islands(picture: Picture, region: Rectangle, least: float, known: Sequence[Outline] = ()) -> Floats:
    """Give (n, 4) boxes that lie apart, and hold every edge of a region but those of `known` objects.

    `least` is the smallest object's share of the picture's longer side.
    """
    smallest = least * max(picture.size)
    size = fitted((region.width, region.height), round(_SMALLEST * max(region[2:]) / smallest))
    smooth = cv2.blur(picture.rgb(size, region), (3, 3))
    slope = np.maximum.reduce(cv2.split(cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, _SQUARE)))
    if (grain := np.median(slope[::3, ::3])) > _PATTERNED:
        return as_array([region])
    taken = union(known, region, size).view(np.uint8)
    edges = (slope > 2.5 * grain + 3) & (cv2.dilate(taken, _SQUARE, iterations=_SPREAD + 1) == 0)
    joined = cv2.morphologyEx(edges.view(np.uint8), cv2.MORPH_CLOSE, _SQUARE)
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(joined)
    clear = np.unique(numbers[edges & (cv2.dilate(taken, _SQUARE, iterations=_FRINGE) == 0)])
    boxes, step = as_array(stats[clear, :4]), np.tile(np.divide(region[2:], size), 2)
    boxes = merged(boxes[boxes[:, 2:].max(axis=1) - 2 * _SPREAD >= _SPECK * smallest / step[0]], 1)
    return clipped(boxes * step + (*region[:2], 0, 0), region)
