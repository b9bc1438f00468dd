"""The regions of a thumbnail that differ from a background, and their boxes."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Pixels
from robosight.models.features.background.alignment import Plane
from robosight.models.features.background.subtraction import Subtractor

Box = NDArray[np.float64]
"""Left, top, right and bottom, in cells of a thumbnail."""

_GAPS = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))
LEAST_MASS = 8
"""The mass of a blob is the sum of its cells' strengths above 1, each counted up to 2."""
_MINOR = 0.25
"""A blob with less than this share of the largest one's mass is no part of the object."""
_MOST_BLOBS = 6


class Blob(NamedTuple):
    """A connected region that differs from the background."""

    box: Box
    mass: float


def blobs(strength: Plane, least_mass: float = LEAST_MASS) -> list[Blob]:
    """Give the regions in which a change is above 1 and more than a speck, the largest first."""
    mask = cv2.morphologyEx((strength > 1).view(np.uint8), cv2.MORPH_CLOSE, _GAPS)
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    found = []
    for x, y, width, height in map(cv2.boundingRect, outlines):
        if width * height >= least_mass:
            mass = float(strength[y : y + height, x : x + width].clip(1, 3).sum()) - width * height
            found.append(Blob(np.array([x, y, x + width, y + height], np.float64), mass))
    return sorted((blob for blob in found if blob.mass >= least_mass), key=lambda blob: -blob.mass)[:_MOST_BLOBS]


def major(found: Sequence[Blob]) -> list[Box]:
    """Give the boxes of the blobs that are not small beside the largest."""
    return [blob.box for blob in found if blob.mass >= _MINOR * found[0].mass]


def union(boxes: Sequence[Box] | Box) -> Box:
    """Give the box around some boxes."""
    corners = np.asarray(boxes)
    return np.concatenate([corners[:, :2].min(axis=0), corners[:, 2:].max(axis=0)])


def touching(boxes: Box, box: Box) -> NDArray[np.bool_]:
    """(n, 4), (4,) -> (n,): which of the boxes overlap the one."""
    return np.asarray(((boxes[:, :2] < box[2:]) & (boxes[:, 2:] > box[:2])).all(axis=1))


def cells_of(box: Box) -> tuple[slice, slice]:
    """Give the rows and columns of a box."""
    left, top, right, bottom = box.astype(int).tolist()
    return np.s_[top:bottom, left:right]


def grown(box: Box, cells: int) -> Box:
    """Give a box with a margin, as far as there is room for one above it and to its left."""
    return np.asarray(np.maximum(box + np.array([-cells, -cells, cells, cells]), 0))


def mask_of(boxes: Sequence[Box], pixels: Pixels) -> Plane:
    """Give a thumbnail's cells that lie in some boxes."""
    mask = np.zeros(pixels.shape[:2], np.bool_)
    for box in boxes:
        mask[cells_of(box)] = True
    return mask


def on_plain_ground(seen: Pixels) -> list[Blob]:
    """Give what stands out, if the thumbnail is mostly of one colour."""
    change = _plain(seen.shape).compare(seen)
    return blobs(change.strength) if change.same_place else []


@lru_cache(8)
def _plain(shape: tuple[int, ...]) -> Subtractor:
    return Subtractor(np.full(shape, 128, np.uint8))
