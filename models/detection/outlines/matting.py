"""From a rough idea of where an object is to its pixels."""

from dataclasses import replace
from typing import Any, cast

import cv2
import numpy as np

from robosight.camera.picture import Picture, Pixels, Size
from robosight.models.detection.segmentation import Outline, colour_bins, filled, histogram, outline, shadows
from robosight.models.maths.affine import onto, turning
from robosight.models.maths.arrays import Floats
from robosight.models.maths.boxes import rounded
from robosight.schemas.base import Rectangle

_SIDES = (96, 192)
"""The least and the greatest longer side at which a window is worked on."""
_PLAIN = 0.8
_RARE = 1e-4
_DEEP = 1.2
"""This many patches inside the rough shape lies object, whatever its colour."""


def window_of(box: Floats, picture: Picture) -> tuple[Rectangle, Size]:
    """Give a (4,) box with some of its surroundings, and the size at which `matte` wants to see that."""
    margin = 0.2 * box[2:].max() + 4
    window = rounded(box + margin * np.array([-1, -1, 2, 2]), picture.size)
    scale = np.clip(max(window[2:]), *_SIDES) / max(window[2:])
    return window, (max(4, round(scale * window.width)), max(4, round(scale * window.height)))


def matte(picture: Picture, window: Rectangle, prior: Floats, patch: float = np.inf) -> Outline | None:
    """Sharpen `prior`, the (h, w) chance that each place of the window is object, by colour and then by edges.

    `patch` is how coarse the prior is, in source pixels. None if no object stands out.
    """
    pixels = picture.rgb((prior.shape[1], len(prior)), window)
    colour, prior = colour_bins(pixels), np.clip(prior, 0.01, 0.99)
    # A network's map is wider than its object, so the prior only ever counts against.
    against = np.minimum(1.2 * np.log(prior / (1 - prior)) - 1, 0)
    inside: Any = np.maximum(2 * prior - 1, 0)
    outside: Any = np.maximum(1 - 2 * prior, 0)
    for bias in (-0.3, 0.3):
        on, off = histogram(colour, inside), histogram(colour, outside)
        ratio = np.clip(np.log(on / (off + shadows(off) / 2)), -4, 4)
        odds = cv2.GaussianBlur((ratio[colour] + against + bias).astype(np.float32), (3, 3), 0.7)
        inside, outside = odds > 0, np.maximum(outside, 0.3 * (odds < -0.5))
    seeds = np.where(odds > 1.5, 2, (odds < -1) & (prior < 0.8)).astype(np.int32)
    depth = cv2.distanceTransform((prior > 0.7).astype(np.uint8), cv2.DIST_L2, 3)
    seeds[depth > _DEEP * patch * len(prior) / window.height] = 2
    # The watershed gives up the outermost pixels.
    framed = np.pad(seeds, 1, mode="edge")
    basins = cv2.watershed(np.pad(pixels, ((1, 1), (1, 1), (0, 0)), mode="edge"), framed)[1:-1, 1:-1]
    mask = filled(((basins == 2) | ((basins <= 0) & inside)).astype(np.uint8))
    if mask.sum() < 20 or mask.all():
        return None
    contrast = 1 - float(np.minimum(on / on.sum(), off / off.sum()).sum())
    return Outline(mask, window, contrast, cast("Pixels", mask & inside))


def box_prior(box: Floats, window: Rectangle, size: Size) -> Floats:
    """(h, w): 1 within a (4,) box, fading to 0 a little outside."""
    across, down = (
        np.abs(window[i] + (np.arange(size[i]) + 0.5) * window[i + 2] / size[i] - box[i] - box[i + 2] / 2)
        - box[i + 2] / 2
        for i in (0, 1)
    )
    return np.asarray(np.clip(1.3 - np.maximum.outer(down, across) / (0.1 * box[2:].max()), 0, 1))


def solid(box: Floats, picture: Picture) -> Outline:
    """Give the outline that stands in when nothing better is known: the (4,) box itself."""
    return Outline(np.ones((32, 32), np.uint8), rounded(box, picture.size), 0)


def by_colour(picture: Picture, box: Floats) -> Outline:
    """Give the outline within a (4,) box where no network says more than the box."""
    if (rough := outline(picture, box)) is None:
        return solid(box, picture)
    window, size = window_of(rough.box, picture)
    cover = rough.cover(onto(turning(0), np.array(window, np.float64), size), size)
    prior = cv2.GaussianBlur(cv2.dilate(cover, np.ones((5, 5), np.uint8)), (0, 0), 2)
    return matte(picture, window, cast("Floats", prior)) or rough


def completed(picture: Picture, shape: Outline) -> Outline:
    """Add what the network's map was too coarse for, such as a thin tip.

    That is whatever hangs on the object, has none of the table's colours, and soon ends. A neighbour would not end.
    """
    if shape.contrast < _PLAIN:
        return shape
    window, size = window_of(shape.box, picture)
    wider = Outline(np.zeros(size[::-1], np.uint8), window, shape.contrast)
    mask = (shape.on(wider) > 0.5).astype(np.uint8)
    far = cv2.distanceTransform(1 - mask, cv2.DIST_L2, 3) > 0.17 * shape.box[2:].max() / wider.step[0]
    if not (far.any() and mask.any()):
        return shape
    colour = colour_bins(picture.rgb(size, window))
    table = histogram(colour, far)
    foreign = ((table + shadows(table))[colour] < _RARE).astype(np.uint8)
    # The opening leaves out the rim, whose pixels mix object and table.
    extra = cv2.morphologyEx(foreign & (1 - mask), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    numbers = cv2.connectedComponents(extra)[1]
    touching = numbers[cv2.dilate(mask, np.ones((3, 3), np.uint8)) > 0]
    added = np.isin(numbers, np.setdiff1d(touching, np.r_[0, numbers[far]]))
    return replace(wider, mask=filled(mask | added)) if 0 < added.sum() < 0.3 * mask.sum() else shape
