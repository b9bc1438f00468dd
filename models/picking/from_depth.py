"""Parts from depth: which surfaces are each detected object's, and whether something lies on it."""

from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np
import scipy

from robosight.models.maths.arrays import Floats
from robosight.models.picking.from_heights import obstacle, upright_footprint
from robosight.models.picking.part import CELL, Part, Raster, Unpickable, overlap, top_of
from robosight.models.picking.relief import Mask, Relief, Spot, grown, nearest
from robosight.models.picking.rims import with_rim
from robosight.schemas.answering.detection import DetectedObject

Splitter = Callable[[Spot, Sequence[Mask]], list[DetectedObject] | None]
"""Given the pieces of one outline, gives an object for each, or None if they are one object."""

_LEAST_MEASURED = 0.5
_LEAST_RAISED = 0.25
"""With less of its outline above the table, an object is flat."""
_OWN, _FOREIGN = 0.7, 0.25
"""A surface with so much of itself inside an outline is wholly that object's, or not its at all."""
_SLIP = 4
_PIECE = 0.2
_AGREED = 0.87
_HIDDEN_EDGE = 0.05
_BELOW = 0.015
_TOUCHING = 0.003
_PRESSING_POINTS = 10
_FAR = 1000


def parts_from_depth(
    relief: Relief, wanted: Callable[[DetectedObject], bool], split: Splitter, reach: float, tallest: float
) -> Iterator[Part | Unpickable]:
    """Place the wanted objects. Depth corrects their outlines, parts those that touch, and shows what is on top.

    What stands within `reach` metres of a part is kept as its obstacles. What depth misses is taken to be `tallest`.
    """
    spots = [piece for spot in relief.spots for piece in _pieces(relief, spot, split)]
    owners = np.full(relief.depth.shape, -1, np.int16)
    # Where outlines overlap, the smaller object is the one that can be seen.
    for index, spot in sorted(enumerate(spots), key=lambda pair: -pair[1].found.box[2] * pair[1].found.box[3]):
        owners[spot.window][_own(relief, spot)] = index
    unseen = [_unseen(relief, spot, tallest) for spot in spots]
    standing = relief.raised | (owners >= 0) & relief.measured
    for index, spot in enumerate(spots):
        if wanted(spot.found):
            own = owners[spot.window] == index
            others = [_standing_near(relief, standing, spot, own, reach), *unseen[:index], *unseen[index + 1 :]]
            yield _part(relief, spot, own, np.concatenate(others))


def _standing_near(relief: Relief, standing: Mask, spot: Spot, own: Mask, reach: float) -> Floats:
    """Give the points that may be in a gripper's way. Those at a part's very edge are its own sides, or blur."""
    window = spot.window
    pixels = int(reach / max(float(relief.pixel_size[window].min()), 1e-4))
    near = tuple(slice(max(side.start - pixels, 0), side.stop + pixels) for side in window)
    beside = np.zeros_like(standing)
    beside[near] = standing[near]
    gaps = cv2.distanceTransform((~own).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5)
    beside[window] &= (gaps > 6) | (gaps > 2) & (relief.surfaces[window] > 0)
    return relief.points.reshape(-1, 3).take(np.flatnonzero(beside), axis=0)


def _pieces(relief: Relief, spot: Spot, split: Splitter) -> list[Spot]:
    if spot.found.label is None:
        return [spot]
    inside = relief.areas_in(spot.window, spot.mask)
    large = np.flatnonzero((inside >= _PIECE * inside.sum()) & (inside >= _OWN * relief.areas))
    pieces = [relief.surfaces[spot.window] == number for number in large if number]
    objects = split(spot, pieces) if len(pieces) > 1 else None
    return [relief.spot(found) for found in objects] if objects else [spot]


def _own(relief: Relief, spot: Spot) -> Mask:
    """Give an object's pixels, holes among them."""
    _, window, mask = spot
    surfaces, measured, areas = relief.surfaces[window], relief.measured[window], relief.areas
    if np.count_nonzero(mask & relief.raised[window]) <= _LEAST_RAISED * np.count_nonzero(mask & measured):
        return mask & ~relief.raised[window]
    # Depth's edges lie a few pixels off the picture's.
    inside, loosely = (relief.areas_in(window, some) for some in (mask, grown(mask, _SLIP)))
    whole = (loosely >= _OWN * areas) & (inside > 0)
    shared = (inside >= _FOREIGN * np.maximum(areas, 1)) | (inside >= _FOREIGN * inside.sum())
    whole[0] = shared[0] = False
    own = whole.take(surfaces) | shared.take(surfaces) & mask
    # Sensors smooth a thin rim down to the table. A shadow, which an outline may hold too, lies outside the hull.
    hull = np.zeros(own.shape, np.uint8)
    if edges := _edges(own):
        cv2.fillConvexPoly(hull, cv2.convexHull(np.concatenate(edges)), [1])
    return np.asarray(own | mask & (~measured | (surfaces == 0) & (hull > 0)))


def _edges(mask: Mask) -> Sequence[np.ndarray]:
    return cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]


def _unseen(relief: Relief, spot: Spot, tallest: float) -> Floats:
    """Give an obstacle for an object that the sensor missed, as it does glass and polished metal."""
    missed = np.count_nonzero(spot.mask & relief.measured[spot.window]) < _LEAST_MEASURED * np.count_nonzero(spot.mask)
    return obstacle(relief.frame, spot.found, None, tallest) if missed else np.empty((0, 3))


def _part(relief: Relief, spot: Spot, own: Mask, others: Floats) -> Part | Unpickable:
    found, window, mask = spot
    measured, raised = relief.measured[window], relief.raised[window]
    if (known := np.count_nonzero(mask & measured)) < max(_LEAST_MEASURED * np.count_nonzero(mask), 9):
        return Unpickable(found, "no_depth")
    seen = own & (raised if (own & raised).any() else measured)
    if np.count_nonzero(seen) < _LEAST_RAISED * known / 2:
        return Unpickable(found, "covered")
    points = relief.points[window][seen].astype(np.float64)
    if np.median(points[:, 2]) < -max(_BELOW, 2 * relief.step):
        return Unpickable(found, "below_table")
    if _hidden(relief, spot, own, seen):
        return Unpickable(found, "covered")
    spacing, top = float(np.median(relief.pixel_size[window][seen])), top_of(points[:, 2], relief.noise)
    footprint = with_rim(relief.frame, found, _footprint(relief, spot, own, seen, spacing), points, top)
    part = Part(found, _sharpened(relief, found, footprint, top), points, others, spacing, relief.noise, spacing)
    return Unpickable(found, "covered") if _pressed(part, relief.step) else part


def _footprint(relief: Relief, spot: Spot, own: Mask, seen: Mask, spacing: float) -> Floats:
    """Outline a part from above. Holes count, as deep as the part is beside them, and so does what it hides."""
    left, top, width, height = cv2.boundingRect(own.view(np.uint8))
    tight = np.s_[top : top + height, left : left + width]
    own, depth = own[tight], relief.depth[spot.window][tight]
    # The camera is above the level frame's origin, so a point that moves along its ray scales about that.
    places = relief.points[spot.window][tight][..., :2] * (nearest(depth, seen[tight]) / depth)[..., None]
    raster = Raster(all_over := places[own], spacing)
    filled = raster.points(all_over)
    for edge in _edges(scipy.ndimage.binary_erosion(own)):
        filled |= raster.polygon(places[edge[:, 0, 1], edge[:, 0, 0]])
    solid = cv2.morphologyEx(filled, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    return raster.outline(solid if 2 * np.count_nonzero(solid) > np.count_nonzero(filled) else filled)


def _sharpened(relief: Relief, found: DetectedObject, footprint: Floats, top: float) -> Floats:
    """A picture's edges are sharper than those of depth. Take them if the part proves to have upright sides."""
    if (upright := upright_footprint(relief.frame, found, top)) is None:
        return footprint
    shared, first, second = overlap(footprint, upright, CELL)
    return upright if shared > _AGREED * (first + second - shared) else footprint


def _pressed(part: Part, step: float) -> bool:
    """Tell whether something higher stands right at a part's edge, from where it may lie on more of the part."""
    touching = max(_TOUCHING, 2.5 * part.spacing)
    if len(others := part.others_within(touching)) <= _PRESSING_POINTS:
        return False
    tree = scipy.spatial.KDTree(part.surface[:, :2], balanced_tree=False, compact_nodes=False)
    gaps = tree.query(others[:, :2], distance_upper_bound=touching)[0]
    close = others[np.isfinite(gaps)][:: np.isfinite(gaps).sum() // 300 + 1]
    close = close[close[:, 2] > part.surface[:, 2].min() + step]
    tops = [part.surface[near, 2].max() for near in tree.query_ball_point(close[:, :2], 3 * touching)]
    higher = close[close[:, 2] > np.add(tops, step), :2]
    return len(higher) > _PRESSING_POINTS and bool(np.ptp(higher, axis=0).max() > 2 * touching)


def _hidden(relief: Relief, spot: Spot, own: Mask, seen: Mask) -> bool:
    """Tell whether something nearer to the camera borders on a part, and so may hide some of it."""
    depth, rim = relief.depth[spot.window], grown(own, 3) & ~grown(own, 1)
    # The part's own nearest point nearby, since its edge may curve away.
    top = cv2.erode(np.where(seen, depth, np.float32(_FAR)), np.ones((11, 11), np.uint8))
    in_front = rim & relief.raised[spot.window] & (top < _FAR) & (depth < top - relief.step)
    return bool(np.count_nonzero(in_front) > _HIDDEN_EDGE * np.count_nonzero(rim))
