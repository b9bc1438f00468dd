"""The default method: the regularised Gaussian RBF network of Maciel and Peters (equation 1), with one width."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from robosight.models.features.metric import as_centres
from robosight.models.maths.arrays import Features, Floats, Indices, State
from robosight.models.maths.kernels import (
    gaussian,
    group_means,
    leave_groups_out,
    members,
    products,
    regularised_inverse,
    squared_distances,
)
from robosight.models.maths.missing import masked_squared_distances
from robosight.models.maths.sampling import balanced, spaced
from robosight.models.maths.training_set import DISTRACTOR, TrainingSet
from robosight.models.methods.base import Fit, Method
from robosight.models.methods.selection import validation_loss
from robosight.schemas.trainings.training import EMBEDDINGS, TrainSettings

MOST_CENTRES = 2000

_WIDTHS = (0.5, 0.35, 0.7, 0.25, 1.0, 0.18, 1.5)
"""As shares of the typical distance between examples. Ties go to the first."""
_RIDGES = (0.01, 0.001, 0.1)
_REACH = 1.5
_LEAST_RIDGE = 1e-8
"""What makes the kernel matrix of identical examples invertible."""
_LEAST_SINGLE_RIDGE = 1e-3
"""Weights grow as 1 / ridge and cancel each other, which past this single precision cannot bear."""
_EMBEDDING_WIDTH = 1.0
_EMBEDDING_RIDGE = 0.03
_NEARNESS = 0.5
_LEAST_TOTAL = 0.3
_TRIAL_ROWS = 400
_CHUNK = 2048


@dataclass(frozen=True)
class Rbfn:
    """f(x) = Σ_i w_i exp(-|x - c_i|² / 2σ²), one output for each label."""

    origin: Floats
    """(d,): the centres are kept about their mean, where single precision is enough for distances."""
    centres: Floats
    """(m, d)."""
    weights: Floats
    """(m, labels)."""
    width: float
    reach: float = np.inf
    """All outputs are halved this far from the nearest centre, which leaves their order as it is."""
    nearness: Floats | None = None
    """(m,), for rows of unit length: how much the cosine to each centre counts, when it is the nearest."""

    @cached_property
    def _lengths(self) -> Floats:
        return np.asarray(np.vecdot(self.centres, self.centres))

    def squares(self, x: Features) -> Floats:
        """(n, d) -> (n, m): squared distances from the centres."""
        u = x - self.origin
        lengths = np.vecdot(u, u)
        if math.isnan(lengths.sum()):
            return masked_squared_distances(u, self.centres)
        return np.asarray(np.maximum(self._lengths - 2 * products(u, self.centres.T) + lengths[:, None], 0))

    def outputs(self, x: Features) -> Floats:
        squares = self.squares(x)
        outputs = products(gaussian(squares, self.width), self.weights)
        if self.nearness is not None:
            return _with_nearness(outputs, squares, self.nearness)
        return _faded(outputs, squares, self.reach)

    def state(self) -> State:
        scalars = {"sigma": np.array(self.width), "reach": np.array(self.reach)}
        extra = {} if self.nearness is None else {"nearness": self.nearness}
        return {"origin": self.origin, "centres": self.centres, "weights": self.weights, **scalars, **extra}


def fit(data: TrainingSet, settings: TrainSettings) -> Fit:
    """Fit to targets of 1 and 0: with a centre on every row where that is affordable, and else with fewer."""
    if settings.features in EMBEDDINGS:
        # The metric was fitted to these very rows, so they cannot judge a width. It has set their scale, though.
        ridge = _EMBEDDING_RIDGE if settings.ridge is None else settings.ridge
        chosen = {"width": settings.width or _EMBEDDING_WIDTH, "ridge": ridge}
        views, labels = _view_centres(data)
        nearness = np.where(labels == DISTRACTOR, 0, _NEARNESS).astype(np.float32)
        return Fit(replace(_least_squares(data, views, **chosen), nearness=nearness), chosen)
    chosen = _cross_validate(data, settings)
    fine = settings.features == "vector" or chosen["ridge"] < _LEAST_SINGLE_RIDGE
    precision: type[np.floating[Any]] = np.float64 if fine else np.float32
    rows = balanced(data.y, MOST_CENTRES)
    centres, squares = data.x[rows].astype(precision), _own_squares(data.x[rows])
    apart = np.where(data.group[rows, None] != data.group[rows], squares, np.inf)
    reach = np.inf if settings.preset or settings.method != "rbfn" else _reach(apart, data.y[rows])
    if len(rows) < len(data.y):
        return Fit(replace(_least_squares(data, centres, **chosen), reach=reach), chosen)
    inverse = regularised_inverse(gaussian(squares, chosen["width"]), max(chosen["ridge"], _LEAST_RIDGE))
    origin, weights = centres.mean(axis=0), (inverse @ data.targets).astype(precision)
    held_out = leave_groups_out(inverse, data.targets, data.group)
    network = Rbfn(origin, centres - origin, weights, chosen["width"], reach)
    return Fit(network, chosen, _faded(held_out, apart, reach))


def _faded(outputs: Floats, squares: Floats, reach: float) -> Floats:
    """Divide (n, labels) outputs by 1 + (distance to the nearest centre / reach)², and by their overshoot squared.

    The Gaussians that rank best are wide, and answer 1 or more far beyond the examples. This is what falls off there.
    """
    if reach == np.inf:
        return outputs
    far = 1 + squares.min(axis=1, keepdims=True).astype(np.float64) / reach**2
    return np.asarray(outputs / (far * outputs.max(axis=1, keepdims=True, initial=1) ** 2))


def _with_nearness(outputs: Floats, squares: Floats, nearness: Floats) -> Floats:
    """Average (n, labels) outputs with the cosine to the nearest taught view, which the labels share in proportion.

    An output says which label fits best, and the cosine whether any fits well. The order stays as it is.
    """
    near = (nearness * (1 - 0.5 * squares)).max(axis=1, keepdims=True, initial=0)
    total = np.maximum(np.maximum(outputs, 0).sum(axis=1, keepdims=True), _LEAST_TOTAL)
    return np.asarray(outputs * ((1 + near / total) / (1 + nearness.max())))


def _reach(squares: Floats, y: Indices) -> float:
    """Give a multiple of the usual distance from a view to the next of its object, or else of any object."""
    own = np.where((y[:, None] == y) & (y != DISTRACTOR), squares, np.inf).min(axis=1)
    for nearest, factor in ((own, _REACH), (squares.min(axis=1), 1.0)):
        if len(known := nearest[np.isfinite(nearest) & (nearest > 0)]):
            return factor * math.sqrt(np.median(known))
    return np.inf


def restore(state: State) -> Rbfn:
    """Undo `state`."""
    width, reach = float(state["sigma"]), float(state["reach"])
    return Rbfn(state["origin"], state["centres"], state["weights"], width, reach, state.get("nearness"))


def _own_squares(x: Floats) -> Floats:
    precise = x.astype(np.float64)
    precise -= precise.mean(axis=0)
    return squared_distances(precise, precise)


def _cross_validate(data: TrainingSet, settings: TrainSettings) -> dict[str, float]:
    """Choose the width and ridge, where not given, that best part right from wrong on held-out groups."""
    if settings.width and settings.ridge is not None:
        return {"width": settings.width, "ridge": settings.ridge}
    some = np.isin(data.y, [DISTRACTOR, *spaced(np.arange(data.labels), _TRIAL_ROWS // 10)])
    rows = np.flatnonzero(some)[balanced(data.y[some], _TRIAL_ROWS)]
    trial, _ = data.only(np.isin(np.arange(len(data.y)), rows))
    squares, targets = _own_squares(trial.x), trial.targets
    apart = squares[trial.group[:, None] != trial.group]
    # One view alone has only its own size to go by.
    typical = float(np.sqrt(np.median(apart))) if len(apart) else 0
    typical = typical or 0.5 * float(np.linalg.norm(trial.x[0].astype(np.float64) - trial.x[0].mean())) or 1
    widths = [settings.width] if settings.width else [max(share * typical, 1e-12) for share in _WIDTHS]

    def loss(pair: tuple[float, float]) -> float:
        inverse = regularised_inverse(gaussian(squares, pair[0]), max(pair[1], _LEAST_RIDGE))
        return round(validation_loss(leave_groups_out(inverse, targets, trial.group), trial.y), 6)

    width, ridge = min(product(widths, _RIDGES if settings.ridge is None else [settings.ridge]), key=loss)
    return {"width": width, "ridge": ridge}


def _view_centres(data: TrainingSet) -> tuple[Features, Indices]:
    """Give a centre for each view, and its label: the mean of its augmentations, on the projection's unit sphere."""
    _, first = np.unique(data.group, return_index=True)
    kept = balanced(data.y[first], MOST_CENTRES)
    return as_centres(group_means(data.x, data.group)[kept]), data.y[first][kept]


def _least_squares(data: TrainingSet, centres: Floats, width: float, ridge: float) -> Rbfn:
    """Minimise |K_nm w - t|² + ridge wᵀ K_mm w, which with every row as a centre is kernel ridge regression.

    A label with few rows has them weighed up, so that it is not drowned by a large one.
    """
    origin = centres.mean(axis=0)
    layer = Rbfn(origin, centres - origin, np.empty(0), width)
    system = ridge * gaussian(_own_squares(centres), width) + 1e-6 * np.eye(len(centres))
    counts = np.bincount(data.y - DISTRACTOR)
    roots = np.sqrt(np.maximum(counts[1:].mean() / counts[data.y - DISTRACTOR], 1))
    sums = np.zeros((len(centres), data.labels))
    for start in range(0, len(data.y), _CHUNK):
        part = np.s_[start : start + _CHUNK]
        activations = gaussian(layer.squares(data.x[part]), width) * roots[part, None]
        system += activations.T @ activations
        for rows in members(data.y[part]):
            if (label := data.y[part][rows[0]]) != DISTRACTOR:
                sums[:, label] += roots[part][rows] @ activations[rows]
    if data.heights is not None:
        sums *= data.heights
    return Rbfn(origin, layer.centres, np.linalg.solve(system, sums).astype(centres.dtype), width)


METHOD = Method(fit, lambda state, settings: restore(state))
