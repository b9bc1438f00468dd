"""The round rim of a bowl or a cup, where depth shows only some of it.

A thin wall that is seen edge on is too narrow for a depth sensor, which reports what lies behind it. The part then
seems narrowest in just that direction, and a finger would come down inside it.
"""

import cv2
import numpy as np

from robosight.models.maths.arrays import Floats
from robosight.models.picking.part import CELL, Raster
from robosight.models.picking.table import LevelFrame
from robosight.schemas.answering.detection import DetectedObject

_UPPER = 0.8
"""Points above this share of the part's height are on its rim."""
_LEAST_POINTS = 30
_THICKEST = 0.15
"""The spread of their distances from the centre, over the radius. A closed top has 0.35."""
_SECTORS, _LEAST_SECTORS = 12, 5
_SLIP = 0.1
"""How far the rim may pass the outline in the picture, as a share of the outline's longer side."""


def with_rim(frame: LevelFrame, found: DetectedObject, footprint: Floats, points: Floats, top: float) -> Floats:
    """Add the whole circle to a footprint, if the part's top is an arc and its outline has room for the rest.

    `footprint` is (n, 2) and `points` (m, 3), in the level frame.
    """
    upper = points[points[:, 2] > _UPPER * top, :2]
    if len(upper) < _LEAST_POINTS:
        return footprint
    # Kåsa's fit: |p|² = 2 c·p + r² - |c|² is linear in c.
    centre = np.linalg.lstsq(np.c_[2 * upper, np.ones(len(upper))], (upper**2).sum(axis=1))[0][:2]
    offsets = (upper - centre) @ np.array([1, 1j])
    radii, sectors = np.abs(offsets), np.floor(np.angle(offsets) * _SECTORS / (2 * np.pi)) % _SECTORS
    if radii.std() > _THICKEST * radii.mean() or not _LEAST_SECTORS <= len(np.unique(sectors)) < _SECTORS:
        return footprint
    turns = np.linspace(0, 2 * np.pi, 72, endpoint=False)
    circle = centre + np.percentile(radii, 90) * np.c_[np.cos(turns), np.sin(turns)]
    outline, slip = np.array(found.outline, np.float32), _SLIP * max(found.box[2:])
    if not all(cv2.pointPolygonTest(outline, (x, y), True) > -slip for x, y in frame.pixels(circle, top).tolist()):
        return footprint
    raster = Raster(np.r_[footprint, circle], CELL)
    return raster.outline(raster.polygon(footprint) | raster.polygon(circle))
