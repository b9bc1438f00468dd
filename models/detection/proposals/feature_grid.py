"""A picture as a grid of cells, each with the backbone's description of what lies there."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from robosight.camera.picture import Picture, Pixels
from robosight.models.features.networks.runtime import built
from robosight.models.features.specs import DetectorSpec
from robosight.models.maths.arrays import Features, Floats
from robosight.models.maths.boxes import clipped, merged, rounded, widened
from robosight.schemas.base import Rectangle
from robosight.schemas.networks import NetworkConfig

STRIDE = 16
REACH = 0.6
"""One scale finds objects this many octaves to either side of the nominal size, which is the number of pixels that
an object's longer side is scaled to."""

Sizes = tuple[float, float]
"""The least and the greatest longer side of an object, over the longer side of the frame."""

_TILE = 36
_MARGIN = 4
_LEAST_PLACE, _CONTEXT = 0.4, 0.8
"""As shares of a scale's objects: the smallest place that may be one, and how much round it is seen."""


@dataclass(frozen=True)
class Grid:
    """The cells of one tile of one scale."""

    cells: Features
    """(rows, columns, channels). Cell (i, j) is centred on the tile's pixel (STRIDE j, STRIDE i)."""
    origin: Floats
    """(2,): the tile's corner in source pixels."""
    scale: Floats
    """(2,): the tile's pixels to one source pixel, across and down."""
    own: tuple[slice, slice]
    """The rows and columns that no other tile sees better."""


class GridExtractor:
    """Some layers of a backbone, brought to one stride."""

    def __init__(self, spec: DetectorSpec, networks: NetworkConfig) -> None:
        self._maps = built("maps_graph", spec.backbone, networks, spec.layers)

    def cells(self, rgb: Pixels) -> Features:
        """(h, w, 3) -> (ceil(h / STRIDE), ceil(w / STRIDE), channels)."""
        fine, *middle, coarse = (maps[0].transpose(1, 2, 0) for maps in self._maps(np.ascontiguousarray(rgb)[None]))
        rows, columns = middle[0].shape[:2]
        pooled = cv2.blur(np.ascontiguousarray(fine), (3, 3))[::2, ::2]
        return np.concatenate([pooled, *middle, _doubled(_doubled(coarse, rows, 0), columns, 1)], axis=2)

    def grids(
        self, picture: Picture, region: Rectangle, sizes: Sizes, nominal: float, places: Floats | None = None
    ) -> Iterator[Grid]:
        """Read a region at each scale that `sizes` needs, or only round (n, 4) `places` that may be such objects."""
        for share in levels(sizes):
            side, windows = share * max(picture.size), [region]
            if places is not None:
                near = widened(places[places[:, 2:].max(axis=1) > _LEAST_PLACE * side], _CONTEXT * side)
                windows = [rounded(box, picture.size) for box in clipped(merged(near, side / 4), region)]
            for window in windows:
                yield from self._tiled(picture, window, nominal / side)

    def _tiled(self, picture: Picture, window: Rectangle, scale: float) -> Iterator[Grid]:
        """Tiles keep the network's memory bounded."""
        size = (max(1, round(window.width * scale)), max(1, round(window.height * scale)))
        pixels, exact = picture.rgb(size, window), np.divide(size, window[2:])
        for down, rows in _tiles(size[1]):
            for across, columns in _tiles(size[0]):
                origin = np.array(window[:2]) + np.array([across.start, down.start]) / exact
                yield Grid(self.cells(pixels[down, across]), origin, exact, (rows, columns))


def levels(sizes: Sizes) -> list[float]:
    """Give the fewest evenly spaced sizes whose reaches cover `sizes`, smallest first."""
    low, high = np.log2(sizes)
    count = max(1, math.ceil((high - low) / (2 * REACH * 0.9)))
    return [2 ** (low + (high - low) * (step + 0.5) / count) for step in range(count)]


def positions(rows: int, columns: int) -> Floats:
    """Give the middle of each cell in the tile's pixels, (rows, columns, 2) as x, y."""
    return np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), axis=2) * STRIDE + 0.5


def _tiles(length: int) -> Iterator[tuple[slice, slice]]:
    """Split a side into overlapping runs of pixels, each with the cells that it answers for."""
    total = math.ceil(length / STRIDE)
    count = math.ceil(total / _TILE)
    for tile in range(count):
        first, last = total * tile // count, total * (tile + 1) // count
        start = max(first - _MARGIN, 0)
        yield slice(start * STRIDE, (last + _MARGIN) * STRIDE), slice(first - start, last - start)


def _doubled(maps: Features, length: int, axis: int) -> Features:
    """Interpolate along one axis to twice the density."""
    steps = np.arange(length)
    after = np.minimum((steps + 1) // 2, maps.shape[axis] - 1)
    return np.asarray((maps.take(steps // 2, axis) + maps.take(after, axis)) / 2)
