"""A part in the level frame, whether depth or a known height put it there."""

from dataclasses import dataclass

import cv2
import numpy as np

from robosight.models.detection.outlines.polygon import Polygon
from robosight.models.maths.arrays import Floats
from robosight.schemas.answering.detection import DetectedObject
from robosight.schemas.answering.picking import Reason

CELL = 0.0005
"""Metres: of the rasters on which footprints are drawn."""
_ELONGATED = 0.25
"""The strength of the second moment of a rectangle that is 1.3 times as long as it is wide."""


@dataclass(frozen=True)
class Part:
    """Metres, in the level frame."""

    found: DetectedObject
    footprint: Floats
    """(n, 2): its outline from above, in points that lie close together."""
    surface: Floats
    """(m, 3): what is known of it. No point is made up for a hole."""
    others: Floats
    """(k, 3): all else that stands on the table near it."""
    spacing: float
    """Between neighbouring points of `surface`."""
    noise: float = 0
    """The standard deviation of their heights."""
    slack: float = 0
    """By how much it may be wider than its footprint."""

    def others_within(self, reach: float) -> Floats:
        """Give those of `others` that are so near to the footprint's bounding box."""
        (x, y), (low, high) = (
            self.others[:, :2].T,
            (self.footprint.min(axis=0) - reach, self.footprint.max(axis=0) + reach),
        )
        return np.asarray(self.others[(x > low[0]) & (x < high[0]) & (y > low[1]) & (y < high[1])])

    def centre(self) -> Floats:
        """(2,): the footprint's centroid, or for a bent part the nearest point well on it."""
        polygon = Polygon(1000 * self.footprint)
        return np.asarray(np.divide(polygon.held(polygon.pose()[0]), 1000))

    def narrow_side(self) -> float:
        """Give the direction across it, in radians.

        The complex moment M_k = sum z^k over the area turns by k times the part's turn. k = 2 gives the principal
        axis, which a square or a hexagon does not have, and there k = 4 or 6 is the strongest. The area is summed as
        thin triangles from the centroid to the outline.
        """
        starts = (1000 * self.footprint - Polygon(1000 * self.footprint).pose()[0]) @ np.array([1, 1j])
        ends = np.roll(starts, 1)
        z, areas = (starts + ends) / 2, (starts.conj() * ends).imag
        strength = {k: areas @ z**k / (areas @ np.abs(z) ** k + 1e-30) for k in (2, 4, 6)}
        k = 2 if abs(strength[2]) > _ELONGATED else max(strength, key=lambda k: abs(strength[k]))
        turns = (np.angle(strength[k]) + np.pi * np.arange(k)) / k
        return float(turns[np.ptp(self.footprint @ np.array([np.cos(turns), np.sin(turns)]), axis=0).argmin()])


@dataclass(frozen=True)
class Unpickable:
    """A part, and why it is left out."""

    found: DetectedObject
    reason: Reason


class Raster:
    """Square cells over some (n, 2) places."""

    def __init__(self, places: Floats, cell: float) -> None:
        low, high = (np.array([end(places[:, 0]), end(places[:, 1])], np.float64) for end in (np.min, np.max))
        self.cell = max(cell, float((high - low).max()) / 400)
        self._origin = low - 8 * self.cell
        self._shape = tuple(np.ceil((high - low) / self.cell).astype(int)[::-1] + 17)

    def polygon(self, corners: Floats) -> np.ndarray:
        """Give the cells inside a polygon."""
        fine = np.rint(16 * (corners - self._origin) / self.cell).astype(np.int32)
        return np.asarray(cv2.fillPoly(np.zeros(self._shape, np.uint8), [fine], [1], shift=4))

    def points(self, places: Floats) -> np.ndarray:
        """Give the cells that hold a place, with the gaps between them closed."""
        mask = np.zeros(self._shape, np.uint8)
        mask[tuple(np.rint((places - self._origin) / self.cell).astype(int).T[::-1])] = 1
        return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8)))

    def places(self, mask: np.ndarray) -> Floats:
        """Give the middles of a mask's cells."""
        return np.asarray(np.argwhere(mask)[:, ::-1] * self.cell + self._origin)

    def outline(self, mask: np.ndarray) -> Floats:
        """Trace a mask's largest piece."""
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        return np.asarray(max(contours, key=cv2.contourArea)[:, 0] * self.cell + self._origin)


def overlap(a: Floats, b: Floats, cell: float) -> tuple[int, int, int]:
    """Give the cells that two (n, 2) polygons share, and those of each."""
    raster = Raster(np.r_[a, b], cell)
    first, second = raster.polygon(a), raster.polygon(b)
    return cv2.countNonZero(first & second), cv2.countNonZero(first), cv2.countNonZero(second)


def top_of(heights: Floats, noise: float) -> float:
    """Give the height of the uppermost surface. The highest point would be the noisiest one."""
    return float(np.median(heights[heights >= np.percentile(heights, 97) - 4 * noise - 0.001]))
