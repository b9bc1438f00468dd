"""Where objects may be: one RBF layer run over every cell, which predicts a centre's objectness and a box.

A cell's x is its projected features with the differences and sums of its neighbours, at unit length. Then

    φ(x) = [exp(-|x - c_k|² / 2σ²) for each centre c_k,  x,  1]      objectness = φ·w      box = φ W

where a box is the offset to the object's middle and the logarithms of its sides, in units of the nominal size.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Picture
from robosight.models.detection.proposals.feature_grid import Grid, GridExtractor, Sizes, positions
from robosight.models.maths.arrays import Features, Floats, State
from robosight.models.maths.boxes import clipped, iou, nms
from robosight.models.maths.kernels import gaussian, squared_distances
from robosight.schemas.base import Rectangle

NOMINALS = (52, 88)
"""Objects that touch are told apart better when larger, and the cost of a search grows with the square."""
COMPONENTS = 128
_NEIGHBOURS = ((1, 48), (2, 32))
"""How many cells away, and how many of the leading components are taken from there."""
_INPUTS = COMPONENTS + 3 * sum(count for _, count in _NEIGHBOURS)
_WIDTH = 0.8
_LINEAR = 0.3
_FAINTEST = 0.2
_CHUNK = 200


@dataclass(frozen=True)
class Proposals:
    """Places that may hold an object, best first."""

    boxes: Floats
    """(n, 4) in source pixels."""
    objectness: Floats
    """(n,): about 0.8 for a clear object, and 0 for none."""


@dataclass(frozen=True)
class CellProjection:
    """From the backbone's channels to the inputs of the RBF layer."""

    mean: Features
    """(channels,)"""
    axes: Features
    """(channels, COMPONENTS)"""
    nominal: float
    """The longer side, in pixels, at which the network is shown an object."""

    def inputs(self, cells: Features) -> Features:
        """(rows, columns, channels) -> (rows, columns, inputs)."""
        own = ((cells.reshape(-1, len(self.mean)) - self.mean) @ self.axes).reshape(*cells.shape[:2], -1)
        parts = [own]
        for step, count in _NEIGHBOURS:
            around = np.pad(0.7 * own[..., :count], ((step, step), (step, step), (0, 0)), mode="edge")
            left, right = around[step:-step, : -2 * step], around[step:-step, 2 * step :]
            above, below = around[: -2 * step, step:-step], around[2 * step :, step:-step]
            parts += [right - left, below - above, (left + right + above + below) / 2]
        x: Features = np.concatenate(parts, axis=2)
        x /= np.sqrt(np.einsum("ijk,ijk->ij", x, x))[..., None] + 1e-9
        return x


def basis(x: Features, centres: Features) -> Features:
    """(n, inputs), (k, inputs) -> φ, (n, k + inputs + 1)."""
    bumps = gaussian(squared_distances(x, centres), _WIDTH)
    return np.hstack([bumps, _LINEAR * x, np.ones((len(x), 1), np.float32)], dtype=np.float32)


@dataclass(frozen=True)
class Proposer:
    """A fitted layer."""

    projection: CellProjection
    centres: Features
    """(k, inputs)"""
    weights: Features
    """(k + inputs + 1, 5): objectness, then the box."""

    def propose(
        self,
        grid_extractor: GridExtractor,
        picture: Picture,
        region: Rectangle,
        sizes: Sizes,
        most: int,
        places: Floats | None = None,
    ) -> Proposals:
        """Give the peaks of objectness, each with the mean of the boxes that its neighbours agree on."""
        grids = grid_extractor.grids(picture, region, sizes, self.projection.nominal, places)
        if not (votes := [self._votes(grid) for grid in grids]):
            return Proposals(np.empty((0, 4)), np.empty(0))
        boxes, objectness, peak = map(np.concatenate, zip(*votes, strict=True))
        boxes = clipped(boxes, region)
        peaks = np.flatnonzero(peak & (objectness > _FAINTEST))
        peaks = peaks[np.argsort(-objectness[peaks], kind="stable")[: 5 * most]]
        peaks = peaks[nms(boxes[peaks], objectness[peaks], 0.6)[: 2 * most]]
        agreed = np.empty((len(peaks), 4))
        for some in (slice(start, start + _CHUNK) for start in range(0, len(peaks), _CHUNK)):
            agreement = np.clip((iou(boxes[peaks[some]], boxes) - 0.45) * 5, 0, 1) * objectness**2
            agreed[some] = agreement @ boxes / agreement.sum(axis=1, keepdims=True)
        keep = nms(agreed, objectness[peaks], 0.45)[:most]
        return Proposals(agreed[keep], objectness[peaks][keep].astype(np.float64))

    def _outputs(self, x: Features) -> Features:
        """(n, inputs) -> (n, 5): `basis` times the weights, in fewer passes. It relies on x being of unit length."""
        slopes, offsets = self._exponents
        bumps = x @ slopes
        bumps += offsets
        count = len(offsets)
        linear = _LINEAR * (x @ self.weights[count:-1]) + self.weights[-1]
        return np.asarray(np.exp(bumps, out=bumps) @ self.weights[:count] + linear)

    @cached_property
    def _exponents(self) -> tuple[Features, Features]:
        offsets = -(1 + np.square(self.centres).sum(axis=1)) / (2 * _WIDTH**2)
        return np.ascontiguousarray(self.centres.T) / _WIDTH**2, offsets

    def _votes(self, grid: Grid) -> tuple[Floats, Floats, NDArray[np.bool_]]:
        """Give the box and the objectness of each warm cell, and whether it is at or near a peak."""
        x = self.projection.inputs(grid.cells)[grid.own]
        outputs = self._outputs(x.reshape(-1, _INPUTS)).reshape(*x.shape[:2], 5)
        objectness = np.ascontiguousarray(outputs[..., 0])
        # Touching objects can have their middles in neighbouring cells, so a peak need not be strict.
        peak = objectness >= 0.85 * cv2.dilate(objectness, np.ones((3, 3), np.uint8))
        warm = objectness > _FAINTEST / 2
        sides = self.projection.nominal * np.exp(np.clip(outputs[warm, 3:], -3, 2))
        middles = positions(*grid.cells.shape[:2])[grid.own][warm] + self.projection.nominal * outputs[warm, 1:3]
        boxes = np.hstack([grid.origin + (middles - sides / 2) / grid.scale, sides / grid.scale])
        return boxes, objectness[warm], peak[warm]

    def state(self) -> State:
        """Give the arrays to save."""
        # Fitting rounds the centres to half precision, so nothing is lost here.
        projection = {name: np.asarray(value) for name, value in vars(self.projection).items()}
        return projection | {"centres": self.centres.astype(np.float16), "weights": self.weights}

    @classmethod
    def restore(cls, state: State) -> Self:
        """Rebuild from `state`. Raises KeyError or ValueError if it is malformed."""
        count, channels = len(state["centres"]), len(state["mean"])
        shapes = {
            "mean": (channels,),
            "axes": (channels, COMPONENTS),
            "centres": (count, _INPUTS),
            "weights": (count + _INPUTS + 1, 5),
        }
        mean, axes, centres, weights = (state[name].astype(np.float32).reshape(shapes[name]) for name in shapes)
        return cls(CellProjection(mean, axes, float(np.clip(state["nominal"], *NOMINALS))), centres, weights)
