"""An outline as a polygon in source pixels, and what is measured on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
import scipy

from robosight.camera.picture import Picture, Pixels, Size
from robosight.models.detection.segmentation import Outline, principal_axis
from robosight.models.maths.arrays import Floats
from robosight.models.maths.boxes import as_array
from robosight.schemas.answering.detection import Point

_REACH = np.linspace(-2.5, 2.5, 11)
"""Where the edge is sought, along a contour's normal, in pixels of the mask."""


@dataclass(frozen=True)
class Polygon:
    """The outer edge of one object."""

    points: Floats
    """(n, 2), close together. (0, 0) is the picture's corner."""

    @classmethod
    def of(cls, shape: Outline, picture: Picture | None = None) -> Self:
        """Trace an outline's largest piece. With its picture, each point moves to the edge that it is on."""
        contours, _ = cv2.findContours(_joined(shape), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        points = max(contours, key=cv2.contourArea)[:, 0].astype(np.float64)
        along = scipy.ndimage.gaussian_filter1d(points, 2, axis=0, order=1, mode="wrap")
        outward = along[:, ::-1] * (-1, 1) / (np.linalg.norm(along, axis=1, keepdims=True) + 1e-9)
        # A contour runs through the middles of the outermost pixels.
        points += outward * np.abs(outward).max(axis=1, keepdims=True) / 2
        if picture and shape.contrast:
            pixels = picture.rgb((shape.mask.shape[1], len(shape.mask)), shape.window).astype(np.float32)
            points += outward * _to_edge(pixels, points, outward)[:, None]
            points = scipy.ndimage.gaussian_filter1d(points, 1.2, axis=0, mode="wrap")
        corner, sides = np.array(shape.window[:2]), np.array(shape.window[2:])
        return cls(np.clip(corner + (points + 0.5) * shape.step, corner, corner + sides))

    def pose(self) -> tuple[Point, float | None]:
        """Give the centroid and the principal axis."""
        moments = cv2.moments((self.points - self.points[0]).astype(np.float32))
        if moments["m00"] < 1:
            return _point(self.points.mean(axis=0)), None
        middle = self.points[0] + np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        return _point(middle), principal_axis(moments["mu20"], moments["mu02"], moments["mu11"])

    def held(self, centroid: Point) -> Point:
        """Give the centroid if it is well on the object. For a bent one, give the nearest point that is."""
        corner = self.points.min(axis=0)
        scale = 100 / max(np.ptp(self.points, axis=0).max(), 1)
        body = cv2.fillPoly(
            np.zeros((104, 104), np.uint8), [np.rint((self.points - corner) * scale + 2).astype(int)], [1]
        )
        depth = cv2.distanceTransform(body, cv2.DIST_L2, 3)
        at = (centroid - corner) * scale + 2
        if depth[round(at[1]), round(at[0])] >= 0.25 * depth.max():
            return centroid
        deep = np.argwhere(depth >= 0.6 * depth.max())[:, ::-1]
        return _point(corner + (deep[np.linalg.norm(deep - at, axis=1).argmin()] - 2) / scale)

    def corners(self) -> list[Point]:
        """Give as few of the points as keep the shape."""
        slack = max(0.3, 0.003 * np.ptp(self.points, axis=0).max())
        kept = cv2.approxPolyDP(self.points.astype(np.float32), slack, closed=True)[:, 0].astype(np.float64)
        return [(x, y) for x, y in np.round(kept if len(kept) > 2 else self.points, 2).tolist()]


def extents(points: Floats, angle: float | None) -> tuple[float, float]:
    """Give the length and width of (n, 2) points: along and across an axis, or else of the least rectangle round them.

    `angle` is in degrees, from the first coordinate's axis towards the second's.
    """
    centred = points - points.mean(axis=0)
    if angle is None:
        width, length = sorted(cv2.minAreaRect(centred.astype(np.float32))[1])
    else:
        cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        length, width = np.ptp(centred @ np.array([[cos, -sin], [sin, cos]]), axis=0)
    return float(length), float(width)


def clearances(polygons: Sequence[Polygon], size: Size) -> list[float]:
    """Give each polygon's gap to the nearest other one or to the frame's edge. It is 0 where two overlap."""
    boxes = as_array(np.r_[one.points.min(axis=0), one.points.max(axis=0)] for one in polygons)
    gaps = []
    for index, (one, box) in enumerate(zip(polygons, boxes, strict=True)):
        gap, tree = min(*box[:2], *(size - box[2:])), scipy.spatial.KDTree(one.points)
        # No outline is nearer than its box, so few need to be measured.
        least = np.linalg.norm(np.maximum(np.maximum(boxes[:, :2] - box[2:], box[:2] - boxes[:, 2:]), 0), axis=1)
        for other in np.argsort(least).tolist():
            if least[other] >= gap:
                break
            if other != index:
                overlap = not least[other] and _overlap(one, polygons[other])
                gap = (
                    0 if overlap else min(gap, np.min(tree.query(polygons[other].points, distance_upper_bound=gap)[0]))
                )
        gaps.append(round(max(float(gap), 0), 2))
    return gaps


def _overlap(a: Polygon, b: Polygon) -> bool:
    return any(
        cv2.pointPolygonTest(around, point, measureDist=False) > 0
        for around, points in ((a.points.astype(np.float32), b.points), (b.points.astype(np.float32), a.points))
        for point in points[:: len(points) // 40 + 1].tolist()
    )


def _joined(shape: Outline) -> Pixels:
    """Bridge the pieces of an object that something lies across, or that has a band of the table's colour."""
    count, numbers = cv2.connectedComponents(shape.mask)
    if count <= 2:
        return shape.mask.copy()
    mask, body = shape.mask.copy(), np.argwhere(numbers == 1)
    for number in range(2, count):
        piece = np.argwhere(numbers == number)
        gaps, nearest = map(np.asarray, scipy.spatial.KDTree(body).query(piece))
        facing = gaps <= gaps.min() + 3
        bridge = np.r_[piece[facing], body[nearest[facing]]][:, ::-1]
        cv2.fillConvexPoly(mask, cv2.convexHull(bridge.astype(np.int32)), [1])
        body = np.r_[body, piece]
    return mask


def _to_edge(pixels: Floats, points: Floats, outward: Floats) -> Floats:
    """(n,): how far out the colour changes most."""
    places = (points[:, None] + outward[:, None] * _REACH[:, None]).astype(np.float32)
    profiles = cv2.remap(pixels, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    change = np.square(np.diff(profiles, axis=1)).sum(axis=2) + 1e-3
    return np.asarray(change @ (_REACH[1:] + _REACH[:-1]) / 2 / change.sum(axis=1))


def _point(point: Floats) -> Point:
    return round(float(point[0]), 2), round(float(point[1]), 2)
