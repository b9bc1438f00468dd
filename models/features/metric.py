"""The learned distance for embeddings: HyperBF's W (Brunelli and Poggio, equation 11), in closed form.

`Projection` cuts thousands of features down to a few hundred, whatever the labels. `Whitening` then shrinks the
directions in which pictures of one object differ. Both carry the length of what the projection dropped as a last
number, so that a picture unlike anything taught stays far from every centre.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robosight.models.features.specs import Block
from robosight.models.maths.arrays import Features, Floats, Indices
from robosight.models.maths.kernels import group_means, products, regularised_inverse
from robosight.models.maths.sampling import spaced
from robosight.models.maths.training_set import DISTRACTOR, TrainingSet

AXES = 256
_AUGMENTATION_AXES = 96
_SAMPLE_VIEWS = 1000
_SAMPLE_ROWS = 6000
_SAMPLE_AUGMENTATIONS = 1000
_RIDGE = 1e-3
"""Added to the within-object covariance, as a share of its trace."""
_CHUNK = 2048


@dataclass(frozen=True)
class Projection:
    """u = scale (x - mean), then its coordinates along orthonormal `axes`, (k, d)."""

    mean: Features
    scale: Features
    axes: Features

    def __call__(self, x: Features) -> Features:
        """(m, d) -> (m, k + 1): the coordinates, and the length of the rest."""
        reduced = np.empty((len(x), len(self.axes) + 1), np.float32)
        for start in range(0, len(x), _CHUNK):
            u = (x[start : start + _CHUNK] - self.mean) * self.scale
            kept = reduced[start : start + _CHUNK, :-1] = products(u, self.axes.T)
            reduced[start : start + _CHUNK, -1] = np.sqrt(np.maximum(np.vecdot(u, u) - np.vecdot(kept, kept), 0))
        return reduced


@dataclass(frozen=True)
class Whitening:
    """z = (p - centre) matrix, brought to unit length. The last number, the rest, passes unchanged."""

    centre: Features
    matrix: Features

    def __call__(self, reduced: Features) -> Features:
        """(m, k + 1) -> (m, k + 1)."""
        z = products(reduced - self.centre, self.matrix)
        return np.asarray(z / np.sqrt(np.vecdot(z, z) + 1e-12)[:, None])


def as_centres(z: Floats) -> Features:
    """Drop whitened rows' rest and restore their unit length. Two pictures' rests have nothing in common."""
    centres = np.array(z, np.float32)
    centres[:, -1] = 0
    return np.asarray(centres / np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-6), np.float32)


def balance(y: Indices) -> Features:
    """(n,), adding up to 1: weights under which every label counts the same, and the distractors as one more."""
    weights = 1 / np.bincount(y - DISTRACTOR)[y - DISTRACTOR]
    return np.asarray(weights / weights.sum(), np.float32)


def fit_projection(data: TrainingSet, stock: Features, blocks: Sequence[Block]) -> Projection:
    """Give each block its share of the variance, and find the axes along which augmentations, then views, differ."""
    return fit_projection_fairly(data, stock, blocks)[0]


def fit_projection_fairly(data: TrainingSet, stock: Features, blocks: Sequence[Block]) -> tuple[Projection, Features]:
    """Give the projection, and the original rows as it would give them had it not been fitted to them.

    Axes bend towards the views that they are fitted to, which would look more familiar in a held-out trial than a
    new picture ever does. So the part of each view that no other shares is moved from its coordinates to the rest.
    """
    groups = spaced(np.unique(data.group), _SAMPLE_VIEWS)
    kept = spaced(np.flatnonzero(np.isin(data.group, groups)), _SAMPLE_ROWS)
    u = np.concatenate([data.x[kept], stock])
    weights = balance(np.concatenate([data.y[kept], np.full(len(stock), DISTRACTOR)]))
    mean = weights @ u
    u -= mean
    scale = _block_scales(np.einsum("i,ij,ij->j", weights, u, u), blocks)
    u *= scale
    groups, view = np.unique(np.concatenate([data.group[kept], -1 - np.arange(len(stock))]), return_inverse=True)
    views = group_means(u, view)
    some = spaced(np.arange(len(kept)), _SAMPLE_AUGMENTATIONS)
    first = _principal_axes(u[some] - views[view[some]], min(_AUGMENTATION_AXES, u.shape[1] // 2))
    views -= views @ first.T @ first
    roots = np.sqrt(np.bincount(view, weights), dtype=np.float32)[:, None]
    axes = np.concatenate([first, _principal_axes(views * roots, min(AXES, u.shape[1]) - len(first))])
    projection = Projection(mean, scale, np.ascontiguousarray(axes, np.float32))

    rows, group = projection(data.x[data.original]), data.group[data.original]
    fitted, squares = np.isin(group, groups), np.vecdot(rows, rows)
    rows[fitted, :-1] -= _unshared(views, axes)[np.searchsorted(groups, group[fitted])]
    rows[:, -1] = np.sqrt(np.maximum(squares - np.vecdot(rows[:, :-1], rows[:, :-1]), 0))
    return projection, rows


def _unshared(views: Floats, axes: Floats) -> Floats:
    """(m, d), (k, d) -> (m, k): the coordinates of what is left of each view when it is regressed on the others.

    That is row i of G⁻¹ V over (G⁻¹)_ii, where G is the Gram matrix. The first view takes no part: the views are
    centred, so that all the others together would give any one away.
    """
    gram = views[1:] @ views[1:].T
    inverse = regularised_inverse(gram, 1e-4 * float(np.trace(gram)) / len(gram) + 1e-9)
    return np.concatenate([np.zeros((1, len(axes))), inverse @ (views[1:] @ axes.T) / np.diag(inverse)[:, None]])


def fit_whitening(data: TrainingSet) -> Whitening:
    """Give (S / λ + I)^(-1/2), where S is the covariance within objects and λ is `_RIDGE` times its trace."""
    taught = data.y != DISTRACTOR
    p, y = data.x[taught, :-1], data.y[taught]
    within = (p - group_means(p, y)[y]) * np.sqrt(balance(y))[:, None]
    covariance = (within.T @ within).astype(np.float64)
    ridge = _RIDGE * (np.trace(covariance) + np.mean(np.square(data.x[taught, -1]))) + 1e-9
    # Any root of the inverse gives the same distances, and Cholesky's is the quickest.
    matrix = np.eye(data.x.shape[1], dtype=np.float32)
    matrix[:-1, :-1] = np.linalg.inv(np.linalg.cholesky(covariance / ridge + np.eye(len(covariance)))).T
    return Whitening(np.append(balance(data.y) @ data.x[:, :-1], np.float32(0)), matrix)


def _block_scales(variance: Floats, blocks: Sequence[Block]) -> Features:
    scales = []
    ends = np.cumsum([block.length for block in blocks])
    for block, part in zip(blocks, np.split(variance + 1e-12, ends[:-1]), strict=True):
        gains = (part + 0.1 * part.mean()) ** (-0.25 if block.level else 0)
        scales.append(gains * np.sqrt(block.share / (part @ np.square(gains))))
    return np.concatenate(scales, dtype=np.float32)


def _principal_axes(rows: Floats, count: int) -> Floats:
    """(n, d) -> (at most count, d): orthonormal rows that hold most of the variance, by subspace iteration."""
    span = (
        rows if len(rows) <= count else np.random.default_rng(0).standard_normal((count, len(rows)), np.float32) @ rows
    )
    for _ in range(2 if len(rows) > count else 0):
        span = _orthonormal(span @ rows.T) @ rows
    return _orthonormal(span)


def _orthonormal(rows: Floats) -> Floats:
    """Give an orthonormal basis of the rows, less the directions in which there is only rounding."""
    precise = rows.astype(np.float64)
    values, vectors = np.linalg.eigh(precise @ precise.T)
    real = values > 1e-7 * values.max(initial=0) + 1e-12
    return np.asarray((vectors[:, real] / np.sqrt(values[real])).T @ precise, np.float32)
