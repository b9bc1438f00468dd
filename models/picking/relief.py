"""A depth map as heights above the table, cut into surfaces at its steps and creases."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Depth, Size, fitted, scaled_depth
from robosight.models.geometry.view import CameraView
from robosight.models.maths.arrays import Floats
from robosight.models.picking.table import measured_table
from robosight.schemas.answering.detection import DetectedObject

Mask = NDArray[np.bool_]
Window = tuple[slice, slice]

_SIDES = (640, 960)
"""The longer side at which fine depth is worked on: more than the least only for small parts."""
_PART_SIDE = 60
"""Pixels along the smallest part."""
_MARGIN = 0.6
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_RAY_STEP = 8
_TABLE_POINTS = 20_000
_LEAST_STEP = 0.003
_DEVIATIONS = 4
_STEEPEST = 5
"""A surface that falls by more than this many pixel widths in one pixel is taken for a step."""
_SATURATED = 65535


class Spot(NamedTuple):
    """An object in a relief."""

    found: DetectedObject
    window: Window
    """Its box and what surrounds that."""
    mask: Mask
    """The window's pixels that are inside its outline."""


class Relief:
    """Arrays are (h, w), at the depth map's size but no larger than is of use."""

    def __init__(self, view: CameraView, depth: Depth, size: Size, objects: Sequence[DetectedObject]) -> None:
        smallest = min((max(found.box[2:]) for found in objects if found.label), default=1)
        shape = fitted((depth.shape[1], depth.shape[0]), int(np.clip(_PART_SIDE * max(size) / smallest, *_SIDES)))
        self.scale = np.array(shape) / size
        """Its pixels for each of the picture's."""
        depth = scaled_depth(depth, shape)
        rays = _rays(view, shape, self.scale)
        has_ray = np.isfinite(rays[..., 0])  # A lens may be unknown in the frame's far corners.
        rays = nearest(rays, has_ray)
        self.measured: Mask = (depth > 0) & (depth < _SATURATED) & has_ray
        # Holes take their nearest neighbour's depth, which keeps filters honest at their rims.
        self.depth: Floats = cv2.medianBlur(nearest(depth, self.measured), 5) / np.float32(1000)
        self.pixel_size = self.depth * float(np.linalg.norm(np.diff(rays[shape[1] // 2], axis=0), axis=1).mean())
        self.spots = [self.spot(found) for found in objects]
        optical, around = cv2.multiply(rays, cv2.merge([self.depth] * 3)), np.flatnonzero(self._around())
        around = around[:: len(around) // _TABLE_POINTS + 1]
        self.frame = measured_table(view, optical.reshape(-1, 3)[around].astype(np.float64))
        self.points: Floats = np.asarray(cv2.transform(optical, self.frame.from_camera[:3]))
        """(h, w, 3), in the level frame."""
        heights = np.ascontiguousarray(self.points[..., 2])
        near = np.abs(heights.take(around))
        near = near[near < 0.01]
        self.noise = 1.5 * float(np.median(near)) if len(near) else 0.001
        self.step = max(_LEAST_STEP, _DEVIATIONS * self.noise)
        """The least difference in height that is believed."""
        self.raised: Mask = self.measured & (heights > self.step)
        self.surfaces = self._surfaces(heights)
        """A number for each smooth piece of what stands on the table, and else 0."""
        self.areas = np.bincount(self.surfaces.ravel())
        """The pixels of each surface."""

    def spot(self, found: DetectedObject) -> Spot:
        """Give an object's place."""
        corner, sides = np.reshape(found.box, (2, 2)) * self.scale
        margin = _MARGIN * sides.max() + 6
        (left, top), (right, bottom) = np.maximum(corner - margin, 0).astype(int), (corner + sides + margin).astype(int)
        window = slice(top, bottom), slice(left, right)
        corners = np.rint(16 * (np.array(found.outline) * self.scale - 0.5 - (left, top))).astype(np.int32)
        return Spot(
            found, window, cv2.fillPoly(np.zeros(self.depth[window].shape, np.uint8), [corners], [1], shift=4) > 0
        )

    def areas_in(self, window: Window, mask: Mask) -> np.ndarray:
        """Give how many pixels of each surface lie in a window's mask."""
        return np.bincount(self.surfaces[window][mask], minlength=len(self.areas))

    def _around(self) -> Mask:
        """Give the measured pixels near the objects, but for those far behind them: the floor, or a wall."""
        around, on = np.zeros((2, *self.depth.shape), bool)
        for found, window, mask in self.spots:
            on[window] |= mask
            if (own := mask & self.measured[window]).any():
                extent = max(found.box[2:]) * self.scale[0] * np.median(self.pixel_size[window][own])
                around[window] |= self.depth[window] < np.median(self.depth[window][own]) + max(1.5 * extent, 0.15)
        return np.asarray(around & ~on & self.measured)

    def _surfaces(self, heights: Floats) -> NDArray[np.int32]:
        rise = cv2.morphologyEx(self.depth, cv2.MORPH_GRADIENT, _CROSS)
        crease = cv2.morphologyEx(heights, cv2.MORPH_BLACKHAT, np.ones((7, 7), np.uint8))
        smooth = self.raised & (rise < np.maximum(self.step, _STEEPEST * self.pixel_size)) & (crease < self.step)
        surfaces = np.asarray(cv2.connectedComponents(smooth.view(np.uint8), connectivity=4)[1], np.int32)
        numbers, depth, width = surfaces.ravel(), self.depth.ravel(), surfaces.shape[1]
        raised = np.flatnonzero(self.raised)
        own = numbers[raised]
        steps = raised[(own == 0) | (np.bincount(own)[own] < 12)]
        numbers[steps] = 0
        # The pixels of a step go to the side whose depth they have.
        gaps = np.where(numbers > 0, np.float32(0), np.float32(np.inf))
        for shift in (-width, width, -1, 1) * 3:
            beside = (steps + shift) % len(depth)
            gap = np.abs(depth[beside] - depth[steps]) + gaps[beside]
            better = gap < gaps[steps]
            numbers[steps[better]], gaps[steps[better]] = numbers[beside[better]], gap[better]
        return surfaces


def grown(mask: Mask, steps: int) -> Mask:
    """Add to a mask what lies within so many steps along rows and columns."""
    return np.asarray(cv2.dilate(mask.view(np.uint8), _CROSS, iterations=steps)).view(bool)


def nearest(values: np.ndarray, known: Mask) -> np.ndarray:
    """Give each pixel that is not known the value of the nearest one that is."""
    if known.all() or not known.any():
        return values
    unknown = (~known).view(np.uint8)
    labels = cv2.distanceTransformWithLabels(unknown, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)[1]
    numbers, source = np.asarray(labels, np.int32), np.empty(known.size + 1, np.intp)
    source[numbers[known]] = np.flatnonzero(known)
    return values.reshape(known.size, *values.shape[2:]).take(source.take(numbers), axis=0)


def _rays(view: CameraView, shape: Size, scale: Floats) -> Floats:
    """(h, w, 3). Undoing distortion is slow, and smooth, so it is done on a coarse grid."""
    columns, rows = (np.arange(0, side + _RAY_STEP, _RAY_STEP) + 0.5 for side in shape)
    coarse = view.rays(np.stack(np.meshgrid(columns, rows), -1).reshape(-1, 2) / scale).astype(np.float32)
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) / _RAY_STEP for side in shape))
    return np.asarray(cv2.remap(coarse.reshape(len(rows), len(columns), 3), x, y, cv2.INTER_LINEAR))
