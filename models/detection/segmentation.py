"""An object's silhouette within a rough box, and from it a tight box, a centre and the long axis."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Picture, Pixels, Size
from robosight.models.maths.affine import onto, turning
from robosight.models.maths.arrays import Features, Floats
from robosight.models.maths.boxes import as_array, iou, rounded, widened
from robosight.schemas.answering.detection import Point
from robosight.schemas.base import Rectangle

MASK_SIDE = 80
_BINS = 16
_GROWTH_STEPS = 4
_ROUND = 1.15
"""An object that is less than this much longer than it is wide has no long axis."""
_CHROMA = np.clip((np.arange(256) - 128 + 4) // 9 + _BINS // 2, 0, _BINS - 1)
_BIN_OF = np.stack([np.arange(256) // _BINS, _CHROMA, _CHROMA], axis=1).astype(np.uint8)[None]
_STEPS = np.arange(_BINS)
_SMOOTH = np.exp(-np.square(_STEPS[:, None] - _STEPS) / 0.72).round(7).astype(np.float32)
"""Its tails are rounded to 0: their products would be subnormal numbers, which take a CPU many times as long."""
_SHADE = (_STEPS[:, None] < _STEPS) * np.clip((_STEPS[:, None] + 0.5) / (_STEPS + 0.5) - 0.62, 0, 1)
"""From each brightness to those that it takes on in a shadow."""


@dataclass(frozen=True)
class Outline:
    """A silhouette, at low resolution."""

    mask: Pixels
    """(rows, columns): 1 on the object, holes included."""
    window: Rectangle
    """The part of the picture that the mask covers."""
    contrast: float
    """From 0, if the object has the colours of its surroundings, to 1 if it shares none."""
    coloured: Pixels | None = None
    """The part of the mask that has the object's own colours, in which narrow gaps show."""

    @property
    def step(self) -> Floats:
        """(2,): source pixels to one of the mask's, across and down."""
        return np.asarray(np.divide(self.window[2:], self.mask.shape[::-1]))

    @cached_property
    def box(self) -> Floats:
        """(4,): the tight box in source pixels."""
        x, y, width, height = cv2.boundingRect(self.mask)
        return np.concatenate([self.window[:2] + self.step * (x, y), self.step * (width, height)])

    @cached_property
    def area(self) -> float:
        """In source pixels."""
        return float(self.mask.sum() * self.step.prod())

    @property
    def cut_off(self) -> bool:
        """Whether it reaches the rim of its window, as it does at the edge of the frame."""
        return bool(self.mask[[0, -1]].any() or self.mask[:, [0, -1]].any())

    def hull(self) -> Floats:
        """(k, 2): the corners of the convex hull, in source pixels."""
        contours, _ = cv2.findContours(self.mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return np.asarray(self.window[:2] + self.step * (cv2.convexHull(np.concatenate(contours))[:, 0] + 0.5))

    def solidity(self) -> float:
        """Give the share of its convex hull that it fills."""
        return self.area / max(cv2.contourArea(self.hull().astype(np.float32)), self.area)

    def on(self, other: "Outline") -> Features:
        """Give the mask, from 0 to 1, at the pixels of another's."""
        size = (other.mask.shape[1], len(other.mask))
        return self.cover(onto(turning(0), np.array(other.window, np.float64), size), size)

    def shared(self, other: "Outline") -> float:
        """Give the area that lies in both."""
        return float((other.on(self) * self.mask).sum() * self.step.prod())

    def cover(self, move: Floats, size: Size) -> Features:
        """Give the mask, from 0 to 1, in the view of `size` to which the (2, 3) `move` takes the picture."""
        linear = move[:, :2] * self.step
        offset = move @ (self.window.x, self.window.y, 1) + linear.sum(axis=1) / 2 - 0.5
        return cast("Features", cv2.warpAffine(self.mask.astype(np.float32), np.c_[linear, offset], size))

    def pose(self) -> tuple[Point, float | None]:
        """Give the centroid and the principal axis."""
        # Closing makes a body of a thing that is made of wire.
        room = np.pad(self.mask, 4)
        body = filled(cast("Pixels", cv2.morphologyEx(room, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))))
        moments = cv2.moments(body[4:-4, 4:-4], binaryImage=True)
        across, down = self.step
        x = self.window.x + across * (moments["m10"] / moments["m00"] + 0.5)
        y = self.window.y + down * (moments["m01"] / moments["m00"] + 0.5)
        xx, yy, xy = moments["mu20"] * across**2, moments["mu02"] * down**2, moments["mu11"] * across * down
        return (round(float(x), 2), round(float(y), 2)), principal_axis(xx, yy, xy)


def union(shapes: Sequence[Outline], window: Rectangle, size: Size) -> NDArray[np.bool_]:
    """(h, w): where any of the outlines lies, in a window that is seen at `size`."""
    move, seen = onto(turning(0), np.array(window, np.float64), size), np.zeros(size[::-1], bool)
    for row in np.flatnonzero(iou(as_array([window]), as_array(shape.box for shape in shapes))).tolist():
        seen |= shapes[row].cover(move, size) > 0.5
    return seen


def principal_axis(xx: float, yy: float, xy: float) -> float | None:
    """From central moments, give θ = ½ atan2(2 μ11, μ20 - μ02), anticlockwise as seen. None for a round shape."""
    gap = math.hypot(xx - yy, 2 * xy)
    has_axis = xx + yy + gap > _ROUND**2 * (xx + yy - gap)
    return round(math.degrees(math.atan2(-2 * xy, xx - yy)) / 2 % 180, 2) % 180 if has_axis else None


def outline(picture: Picture, box: Floats) -> Outline | None:
    """Tell the colours in a (4,) box from those around it. None when they do not differ."""
    found = segment(picture, box)
    if found and iou(found.box[None], box[None]).item() < 0.6:
        # The box was far out, so some of the object may have been taken for its surroundings.
        found = segment(picture, (found.box + box) / 2)
    return found if found and iou(found.box[None], box[None]).item() > 0.25 else None


def grown(picture: Picture, shape: Outline) -> Outline:
    """Follow an object's colours outwards, as from the bow of a key along its blade."""
    for _ in range(_GROWTH_STEPS):
        wider = segment(picture, widened(shape.box, 0.1 * shape.box[2:].max()))
        if wider is None or wider.box[2:].prod() < 1.1 * shape.box[2:].prod():
            break
        shape = wider
    return shape


def segment(picture: Picture, box: Floats) -> Outline | None:
    """Weigh each pixel's place by how much likelier its colour is inside than outside, and then do so again."""
    middle, sides = box[:2] + box[2:] / 2, box[2:]
    span = 1.6 * (sides + (sides.max() - sides) / 4)
    window = rounded(np.concatenate([middle - span / 2, span]), picture.size)
    colour = colour_bins(picture.rgb((MASK_SIDE, MASK_SIDE), window))
    steps = (np.arange(MASK_SIDE) + 0.5) / MASK_SIDE
    x, y = ((window[i] + steps * window[i + 2] - middle[i]) * 2 / sides[i] for i in (0, 1))
    radius = np.sqrt(np.sqrt(np.add.outer(y**4, x**4, dtype=np.float32)))
    inside: Any = np.maximum(1 - radius, 0)
    outside: Any = np.clip((radius - min(1, 0.9 * radius.max())) * 3, 0, 1)
    # A thin object's box is mostly background, so at first a colour must be likelier inside to count.
    for trust in (0.42, 0.65):
        prior = trust * np.clip((1.6 - radius) * 1.3, 0, 1)
        on, off = histogram(colour, inside), histogram(colour, outside)
        off = off + shadows(off)
        odds = (on / off).astype(np.float32)[colour] * prior
        mask = filled((cv2.GaussianBlur(odds / (odds + 1 - prior), (5, 5), 0.8) > 0.5).astype(np.uint8))
        if not mask.any() or mask.all():
            return None
        inside, outside = mask, 1 - mask
    # With like colours on both sides the prior alone drew the mask, and its shape says nothing.
    contrast = 1 - float(np.minimum(on / on.sum(), off / off.sum()).sum())
    return Outline(mask, window, contrast) if contrast > 0.2 else None


def colour_bins(rgb: Pixels) -> Any:
    """(h, w, 3) -> (h, w): each pixel's place in a `histogram`."""
    binned = cv2.LUT(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb), _BIN_OF)
    return (binned[..., 0].astype(np.uint16) * _BINS**2 + (binned[..., 1] * _BINS + binned[..., 2])).astype(np.intp)


def shadows(colours: Floats) -> Floats:
    """Give what a `histogram`'s colours become in a shadow."""
    return np.asarray((_SHADE @ colours.reshape(_BINS, -1)).ravel())


def histogram(colour: Any, weights: Any) -> Floats:
    """Give the smoothed share of the weight that each bin has."""
    counts = np.bincount(colour.ravel(), weights.ravel(), _BINS**3).astype(np.float32).reshape((_BINS,) * 3)
    smooth = (_SMOOTH @ (_SMOOTH @ counts @ _SMOOTH).reshape(_BINS, -1)).ravel()
    return np.asarray(smooth / (smooth.sum() + 1e-9) + 1e-5)


def filled(mask: Pixels) -> Pixels:
    """Fill holes, and drop specks."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    sizes = [cv2.contourArea(contour) + len(contour) / 2 for contour in contours]
    least = 0.2 * max(sizes, default=0)
    kept = [contour for contour, size in zip(contours, sizes, strict=True) if size >= least]
    return cast("Pixels", cv2.drawContours(np.zeros_like(mask), kept, -1, (1,), cv2.FILLED))
