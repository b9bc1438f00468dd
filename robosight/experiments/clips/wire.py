"""Random paper clips and their views (section 3). Lengths are in segments of the clip."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Pixels

Points = NDArray[np.float64]

VERTICES = 6
SIDE = 320
PIXELS_PER_UNIT = 75
THIN = 0.025
"""The radius of a real clip's wire, or near it."""
_EYE = 15.0


def random_clip(random: np.random.Generator) -> Points:
    """(6, 3): five segments of length 1 about their centroid, each bent by 45 to 135 degrees from the last."""
    while True:
        steps = random.standard_normal((VERTICES - 1, 3))
        steps /= np.linalg.norm(steps, axis=1, keepdims=True)
        clip = np.vstack([np.zeros(3), steps.cumsum(axis=0)])
        clip -= clip.mean(axis=0)
        apart = np.linalg.norm(clip[:, None] - clip, axis=2) + np.eye(VERTICES)
        bent = np.abs(np.sum(steps[1:] * steps[:-1], axis=1)).max() < np.sqrt(0.5)
        if bent and apart.min() > 0.5 and np.linalg.norm(clip, axis=1).max() < 1.8:
            return cast("Points", clip)


def random_view(clip: Points, random: np.random.Generator) -> Points:
    """(6, 3): the clip in perspective from a random direction in one octant, as right, down and depth."""
    towards = np.abs(random.standard_normal(3))
    towards /= np.linalg.norm(towards)
    right = np.cross([0.0, 0.0, 1.0], towards)
    right /= np.linalg.norm(right)
    depth = _EYE - clip @ towards
    across = clip @ np.c_[right, np.cross(right, towards)] * (_EYE / depth[:, None])
    return cast("Points", np.c_[across, depth])


def nearest_on_segments(points: Points, starts: Points, ends: Points) -> tuple[Points, Points]:
    """(n, 2), (k, 2), (k, 2) -> each point's distance from each segment, and how far along it: both (k, n)."""
    spans = ends - starts
    dx, dy = points[:, 0] - starts[:, :1], points[:, 1] - starts[:, 1:]
    lengths = np.maximum(np.sum(spans**2, axis=1, keepdims=True), 1e-12)
    along = np.clip((dx * spans[:, :1] + dy * spans[:, 1:]) / lengths, 0, 1)
    return np.sqrt((dx - along * spans[:, :1]) ** 2 + (dy - along * spans[:, 1:]) ** 2), along


def _cast_rays(view: Points, points: Points, radius: float) -> tuple[Points, Points]:
    """Give the depth at which the ray through each point meets each segment's tube, infinite if it misses,
    and the cosine of the surface to the ray. Both are (5, n).
    """
    distance, along = nearest_on_segments(points, view[:-1, :2], view[1:, :2])
    axis = view[:-1, 2:] + along * np.diff(view[:, 2:], axis=0)
    facing = np.sqrt(np.maximum(1 - (distance * axis / (radius * _EYE)) ** 2, 0))
    return np.where(facing > 0, axis - radius * facing, np.inf), facing


def hidden_vertices(view: Points, radius: float) -> NDArray[np.bool_]:
    """(6,): the vertices that lie behind a tube of that radius, other than the two which meet there."""
    depth, _ = _cast_rays(view, view[:, :2], radius)
    segments = np.arange(VERTICES - 1)[:, None]
    meets = (segments == np.arange(VERTICES)) | (segments + 1 == np.arange(VERTICES))
    return cast("NDArray[np.bool_]", np.any((depth < view[:, 2] - radius) & ~meets, axis=0))


def render(view: Points, radius: float, random: np.random.Generator) -> Pixels:
    """(320, 320): bright tubes lit from the camera, on a dark ground, with a sensor's noise."""
    # Rays are cast only near the wire.
    corners = np.rint(view[:, :2] * PIXELS_PER_UNIT + SIDE / 2).astype(np.int32)
    near = np.zeros((SIDE, SIDE), np.uint8)
    cv2.polylines(near, [corners], False, (1,), round(2.4 * radius * PIXELS_PER_UNIT) + 4)
    rows, columns = near.nonzero()
    depth, facing = _cast_rays(view, from_pixels(np.c_[columns, rows]), radius)
    lit = np.take_along_axis(facing, depth.argmin(axis=0)[None], 0)[0]
    picture = 30 + 4 * random.standard_normal((SIDE, SIDE), np.float32)
    picture[rows, columns] += np.where(lit > 0, 110 + 100 * lit, 0)
    return picture.clip(0, 255).astype(np.uint8)


def from_pixels(pixels: Points) -> Points:
    """Turn places in a rendered picture, x then y, into those of a view."""
    return (pixels - SIDE / 2) / PIXELS_PER_UNIT


def segment_angles(points: Points) -> Points:
    """(..., 6, 2) -> (..., 4): the angle at each inner vertex in radians, the paper's other choice of features."""
    steps = np.diff(points[..., 0] + 1j * points[..., 1], axis=-1)
    return cast("Points", np.abs(np.angle(-steps[..., 1:] * steps[..., :-1].conj())))
