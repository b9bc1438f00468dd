"""Fitting the proposer by weighted ridge regression: w = (ΦᵀDΦ + λI)⁻¹ ΦᵀD t."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from robosight.models.detection.proposals.feature_grid import REACH, positions
from robosight.models.detection.proposals.proposer import COMPONENTS, CellProjection, Proposer, basis
from robosight.models.maths.arrays import Features, Floats, Indices
from robosight.models.maths.kernels import regularised_inverse

_RIDGE = 0.1
_SPREAD = 0.15
"""The standard deviation of an object's objectness, as a share of its sides."""
_FADED = 1.3
"""An object this many octaves from the nominal size has no objectness: another scale will find it."""
_COLD_SHARE = 0.35
"""Cells with no objectness far outnumber the rest, so only this share of them is fitted."""
_CHUNK = 4000


@dataclass(frozen=True)
class CellSamples:
    """Cells to fit, with what they should predict."""

    x: NDArray[np.float16]
    """(n, inputs)"""
    targets: Features
    """(n, 5)"""
    at: Floats
    """(n, 2): where each cell lies in its view."""

    def only(self, keep: NDArray[np.bool_]) -> "CellSamples":
        """Give some of the cells."""
        return CellSamples(self.x[keep], self.targets[keep], self.at[keep])


def fit_cell_projection(views: Sequence[Features], nominal: float) -> CellProjection:
    """Standardise the channels, take their principal axes, and whiten those halfway."""
    cells = np.concatenate([view.reshape(-1, view.shape[2]) for view in views])
    mean, deviation = cells.mean(axis=0), cells.std(axis=0) + 1e-3
    cells = (cells - mean) / deviation
    variances, axes = np.linalg.eigh(cells.T @ cells / len(cells))
    variances, axes = variances[::-1][:COMPONENTS], axes[:, ::-1][:, :COMPONENTS]
    return CellProjection(mean, (axes / deviation[:, None] / (variances + 1e-3) ** 0.25).astype(np.float32), nominal)


def samples_of(cells: Features, boxes: Floats, projection: CellProjection, random: np.random.Generator) -> CellSamples:
    """Turn one view, and its objects' (n, 4) boxes in the view's pixels, into rows."""
    at, nominal = positions(*cells.shape[:2]).reshape(-1, 2), projection.nominal
    targets = np.zeros((len(at), 5), np.float32)
    if len(boxes):
        sides = boxes[:, 2:]
        offsets = boxes[:, :2] + sides / 2 - at[:, None]
        suits = np.clip((_FADED - np.abs(np.log2(sides.max(axis=1) / nominal))) / (_FADED - REACH), 0, 1)
        # Under half a cell wide, a thin object's objectness could fall between two cells.
        objectness = suits * np.exp(-0.5 * np.square(offsets / np.maximum(_SPREAD * sides, 7)).sum(axis=2))
        cell, nearest = np.arange(len(at)), objectness.argmax(axis=1)
        targets[:] = np.c_[
            objectness[cell, nearest], offsets[cell, nearest] / nominal, np.log(sides[nearest] / nominal)
        ]
    x = projection.inputs(cells).reshape(len(at), -1).astype(np.float16)
    return CellSamples(x, targets, at).only((targets[:, 0] > 0.05) | (random.random(len(at)) < _COLD_SHARE))


def fit_proposers(
    projection: CellProjection,
    rows: Sequence[CellSamples],
    fold: Sequence[int],
    centres: int,
    held_out: Sequence[int] = (),
) -> list[Proposer]:
    """Fit to every view, then once more without each of the `held_out` folds. `fold` is each view's."""
    x = np.concatenate([view.x for view in rows])
    targets = np.concatenate([view.targets for view in rows])
    folds = np.repeat(fold, [len(view.x) for view in rows])
    chance = targets[:, 0].astype(np.float64) + targets[:, 0].mean() / 2 + 1e-6
    chosen = np.random.default_rng(0).choice(len(x), min(centres, len(x)), False, chance / chance.sum())
    every = x[chosen].astype(np.float32)
    sums = {part: _normal_equations(x, targets, np.flatnonzero(folds == part), every) for part in set(fold)}
    proposers = []
    for left_out in (None, *held_out):
        total = np.sum([sums[part] for part in sums if part != left_out], axis=0)
        own = folds[chosen] != left_out
        terms = np.flatnonzero(np.r_[own, np.ones(x.shape[1] + 1, bool)])
        objectness, box = (regularised_inverse(m[np.ix_(terms, terms)], _RIDGE) @ m[terms, -5:] for m in total)
        proposers.append(Proposer(projection, every[own], np.c_[objectness[:, 0], box[:, 1:]].astype(np.float32)))
    return proposers


def _normal_equations(x: NDArray[np.float16], targets: Features, rows: Indices, centres: Features) -> Floats:
    """Give [Φ T]ᵀ D [Φ T] for the objectness, and again for the box, which only cells near a middle predict."""
    side = len(centres) + x.shape[1] + 1 + 5
    sums = np.zeros((2, side, side))
    for start in range(0, len(rows), _CHUNK):
        chunk = rows[start : start + _CHUNK]
        both = np.hstack([basis(x[chunk].astype(np.float32), centres), targets[chunk]])
        objectness = targets[chunk, :1]
        near = objectness[:, 0] > 0.1
        for total, weighted in zip(
            sums, (both * np.sqrt(1 + objectness), both[near] * np.sqrt(objectness[near])), strict=True
        ):
            total += weighted.T @ weighted
    return sums
