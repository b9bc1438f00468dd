"""Parts with no depth: each is its outline, raised from the table to its label's height."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from robosight.models.maths.arrays import Floats
from robosight.models.picking.part import CELL, Part, Raster, Unpickable, overlap
from robosight.models.picking.table import LevelFrame
from robosight.schemas.answering.detection import DetectedObject

_OVERLAP = 0.04


def parts_from_heights(
    frame: LevelFrame,
    objects: Sequence[DetectedObject],
    wanted: Callable[[DetectedObject], bool],
    height_of: Callable[[str], float | None],
    tallest: float,
) -> Iterator[Part | Unpickable]:
    """Place the wanted objects. Nothing tells which of two that overlap is on top, so both count as covered."""
    heights = [height_of(one.label) if one.label else None for one in objects]
    bodies = [obstacle(frame, one, height, tallest) for one, height in zip(objects, heights, strict=True)]
    for index, (one, height) in enumerate(zip(objects, heights, strict=True)):
        if not wanted(one):
            continue
        if height is None:
            yield Unpickable(one, "no_height")
        elif not len(bodies[index]):
            yield Unpickable(one, "cut_off")
        elif one.clearance == 0 and any(_overlap(one, other) for other in objects if other is not one):
            yield Unpickable(one, "covered")
        else:
            yield _prism(frame, one, height, np.concatenate([np.empty((0, 3)), *bodies[:index], *bodies[index + 1 :]]))


def obstacle(frame: LevelFrame, found: DetectedObject, height: float | None, tallest: float) -> Floats:
    """(n, 3): points over all the ground that an object may take up. None if it reaches the horizon.

    With no `height`, it is taken to be the `tallest`.
    """
    corners = frame.at_height(np.array(found.outline), (height or 0) / 2)
    if not np.isfinite(corners).all():
        return np.empty((0, 3))
    raster = Raster(corners, max(2 * CELL, float(np.ptp(corners, axis=0).max()) / 60))
    places = raster.places(raster.polygon(corners))
    return np.column_stack([places, np.full(len(places), tallest if height is None else height)])


def upright_footprint(frame: LevelFrame, found: DetectedObject, height: float) -> Floats | None:
    """A silhouette holds the top face and the bottom one, so the footprint is what it covers at both heights.

    None if little or nothing is left of it, as of a rounded part from aslant.
    """
    bottom, top = (frame.at_height(np.array(found.outline), level) for level in (0, height))
    if not np.isfinite(np.r_[bottom, top]).all():
        return None
    raster = Raster(np.r_[bottom, top], CELL)
    both = (lower := raster.polygon(bottom)) & raster.polygon(top)
    return raster.outline(both) if np.count_nonzero(both) > 0.2 * np.count_nonzero(lower) else None


def _prism(frame: LevelFrame, found: DetectedObject, height: float, others: Floats) -> Part | Unpickable:
    """The upright footprint is too narrow for a rounded part, so the slant of the view is added as slack."""
    bottom, middle, top = (frame.at_height(np.array(found.outline), share * height) for share in (0, 0.5, 1))
    if not np.isfinite(top).all():
        return Unpickable(found, "cut_off")
    raster, upright = Raster(middle, CELL), upright_footprint(frame, found, height)
    mask = raster.polygon(middle if upright is None else upright)
    slack = 0 if upright is None else float(np.linalg.norm(top - bottom, axis=1).mean())
    places = raster.places(mask)
    return Part(found, raster.outline(mask), np.c_[places, np.full(len(places), height)], others, raster.cell, 0, slack)


def _overlap(a: DetectedObject, b: DetectedObject) -> bool:
    first, second = np.array(a.outline), np.array(b.outline)
    if (first.min(axis=0) > second.max(axis=0)).any() or (second.min(axis=0) > first.max(axis=0)).any():
        return False
    shared, *areas = overlap(first, second, 0.5)
    return shared > _OVERLAP * min(areas)
