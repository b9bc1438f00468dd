"""The ways to read a vector whose vertex order, or whose missing features, are in doubt (section 4).

A vertex is `point_size` numbers, and is missing if any of them is. With a size of 1 it is a single feature.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import Self

import numpy as np
from numpy.typing import NDArray

from robosight.errors import BadInput
from robosight.models.maths.arrays import Features, Floats, State, section, sections
from robosight.models.maths.missing import masked_squared_distances
from robosight.models.maths.training_set import DISTRACTOR, TrainingSet
from robosight.models.methods.base import Recognizer
from robosight.schemas.trainings.methods import MethodOptions

MOST_PLACEMENTS = 2000


def vertices(x: Floats, point_size: int) -> Floats:
    """(m, d) -> (m, d / point_size, point_size)."""
    if x.shape[1] % point_size:
        raise BadInput(
            f"point_size is {point_size}, and a vector of {x.shape[1]} numbers is no whole number of vertices.",
            code="wrong_size",
        )
    return x.reshape(len(x), -1, point_size)


def visible(x: Floats, point_size: int) -> NDArray[np.bool_]:
    """(m, d) -> (m, vertices)."""
    return np.asarray(~np.isnan(vertices(x, point_size)).any(axis=2))


def backwards(x: Features, point_size: int) -> Features:
    """(m, d) -> (m, d): the vertices in the other order."""
    return np.asarray(vertices(x, point_size)[:, ::-1].reshape(x.shape), np.float32)


def compacted(x: Floats, point_size: int) -> Floats:
    """(m, d) -> (m, d): the visible vertices first, in their order, and NaN after them."""
    seen = visible(x, point_size)
    points = np.where(seen[..., None], vertices(x, point_size), np.nan)
    return np.take_along_axis(points, np.argsort(~seen, axis=1, kind="stable")[..., None], 1).reshape(x.shape)


def placements(x: Features, point_size: int) -> Features:
    """(d,) -> (k, d): every way to lay the visible vertices, in their order, among all the places."""
    points = vertices(x[None], point_size)[0]
    seen = points[visible(x[None], point_size)[0]]
    if comb(len(points), len(seen)) > MOST_PLACEMENTS:
        raise BadInput(
            f"{len(seen)} of {len(points)} features can be placed in more than {MOST_PLACEMENTS} ways. "
            'Send fewer nulls, or train with {"missing": "known"} and put each null in its place.',
            code="too_many_missing",
        )
    places = np.array(list(combinations(range(len(points)), len(seen))), np.intp)
    laid = np.full((len(places), *points.shape), np.nan, x.dtype)
    laid[np.arange(len(places))[:, None], places] = seen
    return laid.reshape(len(places), -1)


@dataclass(frozen=True)
class Metric:
    """How two vectors are compared."""

    trace: bool = True
    point_size: int = 1
    by_count: bool = False
    """Compare compacted vectors, and only those with as many visible vertices: one module for each number.

    The trace's factor n / j is then the same as the width of equation 7, a variance scaled by j / n.
    """

    @classmethod
    def of(cls, options: MethodOptions, by_count: bool = False) -> Self:
        """Give the metric that the options ask for."""
        return cls(by_count or options.missing_metric == "trace", options.point_size, by_count)

    def squares(self, x: Floats, centres: Floats) -> Floats:
        """(m, d), (n, d) -> (m, n) squared distances."""
        size = self.point_size
        if not self.by_count:
            return masked_squared_distances(x, centres, trace=self.trace, point_size=size)
        squares = masked_squared_distances(compacted(x, size), compacted(centres, size), point_size=size)
        alike = np.equal.outer(visible(x, size).sum(axis=1), visible(centres, size).sum(axis=1))
        return np.where(alike, squares, np.inf)


class Ruler:
    """Measures from fixed centres. For complete vectors it keeps their lengths, which cost more than the rest."""

    def __init__(self, centres: Floats, metric: Metric) -> None:
        self._centres, self._metric = centres, metric
        plain = metric.point_size == 1 and not np.isnan(centres).any()
        self._lengths = np.vecdot(centres, centres) if plain else None

    def squares(self, x: Floats) -> Floats:
        """(m, d) -> (m, n) squared distances, in double precision."""
        rows = x.astype(np.float64)
        if self._lengths is None or np.isnan(rows).any():
            return self._metric.squares(rows, self._centres)
        return np.asarray(np.maximum(np.vecdot(rows, rows)[:, None] + self._lengths - 2 * (rows @ self._centres.T), 0))


@dataclass(frozen=True)
class Matching:
    """Tries each reading of a vector that the options allow, and keeps each label's highest output."""

    options: MethodOptions
    placed: Recognizer
    """Takes each feature in its own place."""
    counted: Recognizer | None = None
    """The modules by number of visible vertices."""
    has_module: NDArray[np.bool_] | None = None
    """(vertices + 1, labels): whether the label was taught a view with that many visible."""

    def outputs(self, x: Features) -> Floats:
        outputs = self._one_order(x)
        if self.options.both_orders:
            outputs = np.maximum(outputs, self._one_order(backwards(x, self.options.point_size)))
        return outputs

    def _one_order(self, x: Features) -> Floats:
        if self.options.missing == "known":
            return self.placed.outputs(x)
        if self.counted is None or self.has_module is None:
            return self._exhaustive(x)
        covered = self.has_module[visible(x, self.options.point_size).sum(axis=1)]
        outputs = np.where(covered, self.counted.outputs(x), 0)
        if self.options.missing == "mixed" and (rest := ~covered.all(axis=1)).any():
            outputs[rest] = np.where(covered[rest], outputs[rest], self._exhaustive(x[rest]))
        return outputs

    def _exhaustive(self, x: Features) -> Floats:
        size = self.options.point_size
        return np.array([self.placed.outputs(placements(row, size)).max(axis=0) for row in x])

    def state(self) -> State:
        if self.counted is None or self.has_module is None:
            return self.placed.state()
        counted = sections({"counted": self.counted.state()})
        return {**self.placed.state(), **counted, "has_module": self.has_module.astype(np.uint8)}


def fit_matching(data: TrainingSet, options: MethodOptions, fit: Callable[[Metric], Recognizer]) -> Matching:
    """Fit whichever networks the strategy needs."""
    placed = fit(Metric.of(options))
    if options.missing in ("known", "exhaustive"):
        return Matching(options, placed)
    seen, taught = visible(data.x, options.point_size), data.y != DISTRACTOR
    has_module = np.zeros((seen.shape[1] + 1, data.labels), np.bool_)
    has_module[seen.sum(axis=1)[taught], data.y[taught]] = True
    return Matching(options, placed, fit(Metric.of(options, by_count=True)), has_module)


def restore_matching(state: State, options: MethodOptions, restore: Callable[[State, Metric], Recognizer]) -> Matching:
    """Undo `Matching.state`."""
    placed = restore(state, Metric.of(options))
    if options.missing in ("known", "exhaustive"):
        return Matching(options, placed)
    counted = restore(section(state, "counted"), Metric.of(options, by_count=True))
    return Matching(options, placed, counted, state["has_module"].astype(bool))
