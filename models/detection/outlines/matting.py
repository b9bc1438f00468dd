"""From a rough idea of where an object is to its pixels."""

from dataclasses import replace
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Picture, Pixels, Size
from robosight.models.detection.segmentation import Outline, colour_bins, filled, histogram, outline, shadows
from robosight.models.maths.affine import onto, turning
from robosight.models.maths.arrays import Floats, Indices
from robosight.models.maths.boxes import covered, rounded, widened
from robosight.schemas.base import Rectangle

_SIDES = (96, 192)
"""The least and the greatest longer side at which a window is worked on."""
_PLAIN = 0.8
_RARE = 1e-4
_SQUARE = np.ones((3, 3), np.uint8)
_CALM = 0.35
"""A slope under this share of the outline's steeper ones is no edge."""
_NESTED = 0.8
_FLAT = 0.12
_BURNT_OUT = 235
_DARK = 85
"""Percent of the table's brightness."""
_SHADOW = (0.04, 0.45)
"""The least and the greatest share of an outline that is taken for a hard shadow."""
_DEEP = 1.2
"""This many patches inside the rough shape lies object, whatever its colour."""


def window_of(box: Floats, picture: Picture, side: int = _SIDES[1]) -> tuple[Rectangle, Size]:
    """Give a (4,) box with some of its surroundings, and the size at which to see that: `side` at most."""
    window = rounded(widened(box, 0.2 * box[2:].max() + 4), picture.size)
    scale = max(min(side, _SIDES[1], max(window[2:])), _SIDES[0]) / max(window[2:])
    return window, (max(4, round(scale * window.width)), max(4, round(scale * window.height)))


def matte(
    picture: Picture, window: Rectangle, prior: Floats, patch: float = np.inf, barred: NDArray[np.bool_] | None = None
) -> Outline | None:
    """Sharpen `prior`, the (h, w) chance that each place of the window is object, by colour and then by edges.

    `patch` is how coarse the prior is, in source pixels. `barred` places are not the object.
    None if no object stands out.
    """
    pixels = picture.rgb((prior.shape[1], len(prior)), window)
    colour, prior = colour_bins(pixels), np.clip(prior, 0.01, 0.99, dtype=np.float32)
    # A network's map is wider than its object, so the prior only ever counts against.
    against = np.minimum(1.2 * np.log(prior / (1 - prior)) - 1, 0)
    some = (slice(None, None, 1 + (prior.size > _SIDES[0] ** 2)),) * 2
    inside: Any = np.maximum(2 * prior[some] - 1, 0)
    outside: Any = np.maximum(1 - 2 * prior[some], 0)
    for bias in (-0.3, 0.3):
        on, off = histogram(colour[some], inside), histogram(colour[some], outside)
        ratio = np.clip(np.log(on / (off + shadows(off) / 2)), -4, 4, dtype=np.float32) + bias
        odds = cv2.GaussianBlur(ratio.take(colour) + against, (3, 3), 0.7)
        inside, outside = odds[some] > 0, np.maximum(outside, np.float32(0.3) * (odds[some] < -0.5))
    inside = odds > 0
    seeds = np.where(odds > 1.5, np.uint8(2), (odds < -1) & (prior < 0.8))
    bare = _unshadow(seeds, pixels, inside)
    if np.isfinite(patch):
        depth = cv2.distanceTransform((prior > 0.7).view(np.uint8), cv2.DIST_L2, 3)
        if ((deep := depth > _DEEP * patch * len(prior) / window.height) & (seeds != 2)).any():
            table = _reached(bare & (seeds != 2), (seeds == 1) & (prior < 0.5))
            seeds[deep & (cv2.dilate(table.view(np.uint8), _SQUARE, iterations=5) == 0)] = 2
    if barred is not None:
        seeds[barred] = 1
    # The watershed gives up the outermost pixels.
    framed, markers = (cv2.copyMakeBorder(one, 1, 1, 1, 1, cv2.BORDER_REPLICATE) for one in (pixels, seeds))
    basins = cv2.watershed(framed, markers.astype(np.int32))[1:-1, 1:-1]
    mask = filled(((basins == 2) | ((basins <= 0) & inside)).view(np.uint8))
    if np.count_nonzero(mask) < 20 or mask.all():
        return None
    contrast = 1 - float(np.minimum(on / on.sum(), off / off.sum()).sum())
    return Outline(mask, window, contrast, cast("Pixels", mask & inside))


def _unshadow(seeds: Pixels, pixels: Pixels, inside: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Seed soft shadows as table, in place: they have its hue, and are reached from it over no edge.

    Gives the places that look just like the bare table.
    """
    rim = cv2.morphologyEx(inside.view(np.uint8), cv2.MORPH_GRADIENT, _SQUARE).view(bool)
    table = np.array(cv2.mean(pixels, (seeds == 1).view(np.uint8))[:3])
    # On a table that is burnt out, a white face has no edge either.
    if not (rim.any() and table.any()) or table.min() > _BURNT_OUT:
        return np.zeros_like(inside)
    smooth = cv2.blur(pixels, (3, 3))
    slope = np.maximum.reduce(cv2.split(cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, _SQUARE)))
    least, most = _lit(cast("Pixels", smooth), table)
    steep = np.partition(slope[rim], at := rim.sum() * 3 // 4)[at]
    calm = (slope <= int(_CALM * steep)) & (most - least < 12) & (least > 45) & (most < 110)
    reached = _reached(calm, seeds == 1) & inside
    if 0.03 < np.count_nonzero(reached) / np.count_nonzero(inside) < 0.72:
        seeds[cv2.dilate(reached.view(np.uint8), _SQUARE, iterations=2).view(bool) & (seeds == 2)] = 0
        seeds[reached] = 1
    return np.asarray(calm & (slope <= int(_FLAT * steep)) & (least > 88))


def unshaded(picture: Picture, shape: Outline) -> Outline | None:
    """Give an outline without the dark stretches at its rim that have the table's hue. None if it has few, or many.

    They may be a hard shadow, or just as well a black part of the object. Colour cannot tell.
    """
    pixels, inside = picture.rgb((shape.mask.shape[1], len(shape.mask)), shape.window), shape.mask.view(bool)
    if not len(table := pixels[::3, ::3][~inside[::3, ::3]]):
        return None
    least, most = _lit(pixels, np.median(table, axis=0))
    dark = (most < _DARK) & (most - least < 6 + most // 4) & inside
    if np.count_nonzero(dark) < _SHADOW[0] * (area := np.count_nonzero(inside)):
        return None
    # The opening takes off the shadow's own rim, which is half lit.
    core = cv2.erode(shape.mask, _SQUARE, iterations=2).view(bool)
    rest = cv2.morphologyEx((inside & ~_reached(dark, ~core)).view(np.uint8), cv2.MORPH_OPEN, _SQUARE)
    mask = filled(cast("Pixels", rest))
    lost = 1 - np.count_nonzero(mask) / area
    return replace(shape, mask=mask, coloured=None) if _SHADOW[0] < lost < _SHADOW[1] else None


def _lit(pixels: Pixels, table: Floats) -> tuple[Pixels, Pixels]:
    """Give each pixel's least and greatest channel, in percent of the table's. In a shadow they are alike."""
    channels = cv2.split(cv2.transform(pixels, np.diag(100 / np.maximum(table, 8))))
    return np.minimum.reduce(channels), np.maximum.reduce(channels)


def _reached(through: NDArray[np.bool_], start: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Give the part of a mask that hangs together with another."""
    count, numbers = cv2.connectedComponents((through | start).view(np.uint8), connectivity=4)
    return np.asarray((np.bincount(numbers[start], minlength=count) > 0)[cast("Indices", numbers)] & through)


def box_prior(box: Floats, window: Rectangle, size: Size) -> Floats:
    """(h, w): 1 within a (4,) box, fading to 0 a little outside."""
    across, down = _beyond(box, window, size)
    return np.asarray(np.clip(1.3 - np.maximum.outer(down, across) / (0.1 * box[2:].max()), 0, 1))


def claimed(box: Floats, others: Floats, window: Rectangle, size: Size) -> NDArray[np.bool_]:
    """(h, w): the places at or beyond the rim of a (4,) box that lie well within one of its (n, 4) neighbours."""

    def radius(of: Floats) -> Floats:
        across, down = (
            np.square(np.square(1 + 2 * gap / side))
            for gap, side in zip(_beyond(of, window, size), of[2:], strict=True)
        )
        return np.asarray(np.add.outer(down, across), np.float32)

    shares = np.maximum(covered(box[None], others)[0], covered(others, box[None])[:, 0])
    near = [radius(other) for other in others[(shares > 0) & (shares < _NESTED)]]
    return np.asarray((radius(box) > 0.8) & (np.min(near, axis=0) < 0.4)) if near else np.zeros(size[::-1], bool)


def _beyond(box: Floats, window: Rectangle, size: Size) -> list[Floats]:
    """Give how far each column, and each row, of a window lies outside a (4,) box."""
    return [
        np.abs(window[i] + (np.arange(size[i]) + 0.5) * window[i + 2] / size[i] - box[i] - box[i + 2] / 2)
        - box[i + 2] / 2
        for i in (0, 1)
    ]


def solid(box: Floats, picture: Picture) -> Outline:
    """Give the outline that stands in when nothing better is known: the (4,) box itself."""
    return Outline(np.ones((32, 32), np.uint8), rounded(box, picture.size), 0)


def by_colour(picture: Picture, box: Floats, side: int = _SIDES[1]) -> Outline:
    """Give the outline within a (4,) box where no network says more than the box."""
    rough = outline(picture, box)
    return sharpened(picture, rough, side) if rough else solid(box, picture)


def sharpened(picture: Picture, rough: Outline, side: int) -> Outline:
    """Move a rough outline onto its object's edges, in a window of at most `side` pixels."""
    window, size = window_of(rough.box, picture, side)
    cover = rough.cover(onto(turning(0), np.array(window, np.float64), size), size)
    prior = cv2.GaussianBlur(cv2.dilate(cover, np.ones((5, 5), np.uint8)), (0, 0), 2)
    return matte(picture, window, cast("Floats", prior)) or rough


def completed(picture: Picture, shape: Outline) -> Outline:
    """Add what the network's map was too coarse for, such as a thin tip.

    That is whatever hangs on the object, has none of the table's colours, and soon ends. A neighbour would not end.
    """
    if shape.contrast < _PLAIN:
        return shape
    window, size = window_of(shape.box, picture, max(shape.mask.shape))
    wider = Outline(np.zeros(size[::-1], np.uint8), window, shape.contrast)
    mask = (shape.on(wider) > 0.5).astype(np.uint8)
    far = cv2.distanceTransform(1 - mask, cv2.DIST_L2, 3) > 0.17 * shape.box[2:].max() / wider.step[0]
    if not (far.any() and mask.any()):
        return shape
    colour = colour_bins(picture.rgb(size, window))
    table = histogram(colour, far)
    foreign = (table + shadows(table) < _RARE).take(colour).view(np.uint8)
    # The opening leaves out the rim, whose pixels mix object and table.
    extra = cv2.morphologyEx(foreign & (1 - mask), cv2.MORPH_OPEN, _SQUARE)
    if not extra.any():
        return shape
    numbers = cv2.connectedComponents(extra)[1]
    touching = numbers[cv2.dilate(mask, _SQUARE) > 0]
    ends = np.bincount(touching, minlength=numbers.max() + 1) > 0
    ends[0] = ends[numbers[far]] = False
    added = ends[cast("Indices", numbers)]
    return replace(wider, mask=filled(mask | added)) if 0 < added.sum() < 0.3 * mask.sum() else shape
