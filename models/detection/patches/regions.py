"""Searching a frame: the layer's map of it or of its islands, and the regions of that map which may be objects."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Self, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Picture
from robosight.models.detection.outlines.matting import matte, window_of
from robosight.models.detection.patches.network import PATCH
from robosight.models.detection.patches.reader import Look, Reader
from robosight.models.detection.proposals.islands import islands
from robosight.models.detection.segmentation import Outline
from robosight.models.maths.arrays import Features, Floats
from robosight.models.maths.boxes import as_array, clipped, rounded, widened
from robosight.schemas.base import Rectangle

_SMALLEST = 1.39
"""The smallest object that is sought spans this many patches, in a square frame."""
_FEWEST, _LONGEST = 18, 60
"""Patches along the longer side: of a region at least, and of a picture at most, unless small objects are sought."""
_TILE, _MARGIN = 34, 2
_CONTEXT = 2
"""Patches of table round an island."""
_SPARSE = 0.6
"""If large islands take more than this share of a region, it is read whole."""
_SPILL = 0.3
"""The share of an island's surroundings that may read as taught objects."""
_FAINTEST = 0.17
_CLEAR = 0.4
_WELL_SEEN = 14
"""Patches."""
_HOPELESS = 0.45
_MOST_FAINT = 6
"""Only so many peaks under _CLEAR are followed up."""


@dataclass(frozen=True)
class ShareMap:
    """How much of each place every label covers, at twice the density of the patches."""

    shares: Features
    """(labels, rows, columns)"""
    box: Floats
    """(4,): what it shows, in source pixels."""
    x: Features
    """(rows / 2, columns / 2, channels): the patches."""
    look: Look | None = None
    """The close look that it was made from, if it was."""

    @classmethod
    def of(cls, reader: Reader, picture: Picture, window: Rectangle, patch: float) -> Self:
        """Read a window in patches of about `patch` source pixels."""
        columns, rows = (max(1, round(side / patch)) for side in window[2:])
        pixels = picture.rgb((columns * PATCH, rows * PATCH), window)
        shares = np.empty((rows, columns, len(reader.usual)), np.float32)
        x = np.empty((rows, columns, reader.network.channels), np.float32)
        for down, own_rows, to_rows in _tiles(rows):
            for across, own_columns, to_columns in _tiles(columns):
                x[to_rows, to_columns] = reader.network(pixels[down, across]).x[own_rows, own_columns]
                shares[to_rows, to_columns] = reader.layer.shares(x[to_rows, to_columns])
        return cls(_planes(shares), np.array(window, np.float64), x)

    @classmethod
    def close(cls, reader: Reader, picture: Picture, box: Floats) -> Self:
        """Read a (4,) box as one object would be read."""
        look = reader.look(picture, box)
        scale = look.move[0, 0]
        return cls(_planes(look.shares), np.r_[-look.move[:, 2], look.side, look.side] / scale, look.patches.x, look)

    def within(self, boxes: Floats) -> NDArray[np.bool_]:
        """(rows, columns): the places that lie in, or right beside, any of (n, 4) boxes."""
        rows, columns = self.shares.shape[1:]
        step, inside = np.tile(self.box[2:] / (columns, rows), 2), np.zeros((rows, columns), bool)
        for x, y, width, height in widened((boxes - (*self.box[:2], 0, 0)) / step, 1).tolist():
            inside[max(round(y), 0) : max(round(y + height), 0), max(round(x), 0) : max(round(x + width), 0)] = True
        return inside

    def hopeless(self, reader: Reader, cells: NDArray[np.bool_]) -> bool:
        """Tell whether the map shows a region well enough to say that a close look would find nothing."""
        if cells.sum() < 4 * _WELL_SEEN:
            return False
        left, top, width, height = np.array(cv2.boundingRect(cells.astype(np.uint8))) // 2
        near = np.s_[max(top - 2, 0) : top + height + 3, max(left - 2, 0) : left + width + 3]
        cover = cv2.resize(cells.astype(np.float32), self.x.shape[1::-1], interpolation=cv2.INTER_AREA)[near]
        shares = self.shares[:, ::2, ::2].transpose(1, 2, 0)[near]
        return bool(reader.glance(np.ascontiguousarray(self.x[near]), shares, cast("Floats", cover)).max() < _HOPELESS)

    def peaks(self, wanted: NDArray[np.bool_]) -> Iterator[tuple[float, list[NDArray[np.bool_]]]]:
        """Give each peak of a wanted label, best first: its height, and (rows, columns) regions that it may fill."""
        best, total = self.shares.max(axis=0), self.shares.sum(axis=0)
        label = self.shares.argmax(axis=0)
        height = _smooth(best) * wanted[label]
        free = np.ones(best.shape, bool)
        while (height * free).max() >= _FAINTEST:
            at = np.unravel_index((height * free).argmax(), best.shape)
            own = self.shares[label[at]] * (self.shares[label[at]] > 0.6 * best)
            wide, core, mixed = (_around(at, *way) for way in ((own, 0.4), (own, 0.65), (total, 0.5)))
            regions: list[NDArray[np.bool_]] = []
            for one in (wide, core, mixed):
                new = all((one & old).sum() <= 0.7 * (one | old).sum() for old in regions)
                if new and one.sum() >= 6 and (one & free).sum() >= one.sum() / 2:
                    regions.append(one)
            free &= cv2.dilate(core.astype(np.uint8), np.ones((3, 3), np.uint8)) == 0
            free[at] = False
            if regions:
                yield float(height[at]), regions

    def outline(self, picture: Picture, cells: NDArray[np.bool_]) -> Outline | None:
        """Give the pixels of the object that roughly fills a region."""
        step = np.divide(self.box[2:], cells.shape[::-1])
        box = np.array(cv2.boundingRect(cells.astype(np.uint8))) * np.tile(step, 2) + (*self.box[:2], 0, 0)
        window, size = window_of(box, picture)
        scale = np.divide(window[2:], size) / step
        back = np.c_[np.diag(scale), (window[:2] - self.box[:2]) / step + scale / 2 - 0.5]
        soft = cv2.GaussianBlur(cells.astype(np.float32), (3, 3), 0.6)
        prior = cv2.warpAffine(
            soft, back, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_REPLICATE
        )
        return matte(picture, window, cast("Floats", prior), 2 * step[0])


def share_maps(reader: Reader, picture: Picture, region: Rectangle, least: float) -> list[ShareMap]:
    """Read a region finely enough for objects that are `least` of the picture's longer side.

    On a plain table only the islands are read. A small one gets the close look that its object would need anyway.
    """
    patch = min(least * math.sqrt(picture.area) / _SMALLEST, max(region[2:]) / _FEWEST)
    # Neither a tiny picture nor a long strip gains by being blown up.
    patch = max(patch, min(least / 3, 1 / _LONGEST) * max(picture.size), 4)
    places, view = islands(picture, region, least), reader.network.spec.side / PATCH
    windows = clipped(widened(places, _CONTEXT * patch), region)
    small = places[:, 2:].max(axis=1) < view * patch
    area, large = region.width * region.height, windows[~small, 2:].prod(axis=1).sum()
    # About half of the small ones will be objects, and their looks cost nothing more.
    if large < _SPARSE * area and large + small.sum() * (view * patch) ** 2 / 2 < area:
        maps = [
            ShareMap.close(reader, picture, box)
            if close
            else ShareMap.of(reader, picture, rounded(window, picture.size), patch)
            for box, window, close in zip(places, windows, small, strict=True)
        ]
        if not any(_spills(one, places, region) for one in maps):
            return [
                replace(one, shares=one.shares * one.within(box[None])) for one, box in zip(maps, places, strict=True)
            ]
    return [ShareMap.of(reader, picture, region, patch)]


def peaks(maps: Sequence[ShareMap], wanted: NDArray[np.bool_]) -> Iterator[tuple[ShareMap, list[NDArray[np.bool_]]]]:
    """Give the regions of the maps' peaks, best first."""
    faint = 0
    every = heapq.merge(*(zip(one.peaks(wanted), repeat(one)) for one in maps), key=lambda pair: -pair[0][0])
    for (height, regions), one in every:
        yield one, regions
        if (faint := faint + (height < _CLEAR)) == _MOST_FAINT:
            return


def _spills(one: ShareMap, places: Floats, region: Rectangle) -> bool:
    """Tell whether what seemed bare table round an island is an object, whose edges are too faint to show."""
    bare = one.within(as_array([region])) & ~one.within(places)
    return bool(np.sum(one.shares.max(axis=0)[bare] > _CLEAR) > _SPILL * max(bare.sum(), 20))


def _planes(shares: Features) -> Features:
    return np.array([cv2.resize(plane, None, fx=2, fy=2) for plane in np.maximum(shares, 0).transpose(2, 0, 1).copy()])


def _smooth(plane: Features) -> Features:
    return cast("Features", cv2.GaussianBlur(plane, (0, 0), 1))


def _around(at: tuple[np.intp, ...], plane: Features, share: float) -> NDArray[np.bool_]:
    """Give the connected places round one where the plane stays above a share of its height there."""
    above = plane > share * min(_smooth(plane)[at], plane[at])
    numbers = cv2.connectedComponents(above.astype(np.uint8), connectivity=4)[1]
    return np.asarray(above & (numbers == numbers[at]))


def _tiles(patches: int) -> Iterator[tuple[slice, slice, slice]]:
    """Split a side into overlapping runs of pixels, each with its own patches as counted in it and in the whole."""
    count = math.ceil(patches / (_TILE + 2 * _MARGIN))
    for tile in range(count):
        first, last = patches * tile // count, patches * (tile + 1) // count
        start = max(first - _MARGIN, 0)
        yield slice(start * PATCH, (last + _MARGIN) * PATCH), slice(first - start, last - start), slice(first, last)
