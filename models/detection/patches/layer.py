"""One RBF layer over every patch, which predicts the share of it that each label covers.

With z a patch's centred features at unit length, φ_k = exp(γ (z·c_k - 1)), and the shares are φ W. The weights are
those of ridge regression: W = (ΦᵀΦ + λI)⁻¹ ΦᵀT.
"""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from numpy.typing import NDArray

from robosight.models.detection.patches.network import COLOURS, unit
from robosight.models.detection.patches.views import STEPS
from robosight.models.maths.arrays import Features, Indices, State

_SHARPNESS = 3
_COLOUR = 0.6
"""Against 1 for each of the network's layers."""
_BACKGROUND = 0.12
"""The chance that a patch of background is a centre, against 1 more for a patch of an object."""
_RIDGE = 0.1
_MOST_CENTRES = 1600
_CHUNK = 3000


@dataclass(frozen=True)
class PatchLayer:
    """A fitted layer."""

    mean: Features
    """(channels,)"""
    centres: Features
    """(k, channels)"""
    weights: Features
    """(k, labels)"""

    @classmethod
    def fit(cls, x: NDArray[np.int8], cover: Features, y: Indices, labels: int) -> Self:
        """Fit to (n, channels) patches in STEPS, of which label `y` covers the share `cover`."""
        mean = x.mean(axis=0, dtype=np.float32) / STEPS
        count = min(max(len(x) // 9, 300), _MOST_CENTRES)
        # Each patch draws its own lot, so that teaching more keeps most of the centres, and so most of the answers.
        lots = np.array([zlib.crc32(row) + 1 for row in np.ascontiguousarray(x)]) / 2**32
        chosen = np.argsort(-np.log(lots) / (cover + _BACKGROUND), kind="stable")[:count]
        centres = _inputs(np.divide(x[chosen], STEPS, dtype=np.float32), mean).astype(np.float16).astype(np.float32)
        squares, products = _RIDGE * np.eye(count), np.zeros((count, labels))
        for rows in (slice(start, start + _CHUNK) for start in range(0, len(x), _CHUNK)):
            basis = _basis(_inputs(np.divide(x[rows], STEPS, dtype=np.float32), mean), centres)
            targets = np.zeros((len(basis), labels), np.float32)
            targets[np.arange(len(basis)), y[rows]] = np.clip(1.4 * cover[rows] - 0.1, 0, 1)
            squares += basis.T @ basis
            products += basis.T @ targets
        weights = scipy.linalg.solve(squares, products, assume_a="sym")
        return cls(mean, centres, np.ascontiguousarray(weights, np.float32))

    def shares(self, x: Features) -> Features:
        """(rows, columns, channels) -> (rows, columns, labels), mostly from 0 to 1."""
        basis = _basis(_inputs(x.reshape(-1, len(self.mean)), self.mean), self.centres)
        return (basis @ self.weights).reshape(*x.shape[:2], -1)

    def state(self) -> State:
        """Give the arrays to save. Fitting rounds the centres to half precision, so nothing is lost."""
        return vars(self) | {"centres": self.centres.astype(np.float16)}

    @classmethod
    def restore(cls, state: State, channels: int, labels: int) -> Self:
        """Undo `state`. Raises KeyError or ValueError if it is malformed."""
        count = len(state["centres"])
        shapes = {"mean": (channels,), "centres": (count, channels), "weights": (count, labels)}
        return cls(*(state[name].astype(np.float32).reshape(shape) for name, shape in shapes.items()))


def _inputs(x: Features, mean: Features) -> Features:
    centred = x - mean
    centred[:, -COLOURS:] *= _COLOUR
    return unit(centred)


def _basis(z: Features, centres: Features) -> Features:
    return np.asarray(np.exp(_SHARPNESS * (np.minimum(z @ centres.T, 1) - 1)))
