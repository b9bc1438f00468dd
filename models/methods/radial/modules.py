"""One RBF module for each object, with the choices of centres, widths and negatives that the papers make.

    F(x) = sum over centres t of c h(|x - t|)      Brunelli and Poggio, equation 1

| scheme  | centres   | fitted to               | σ from       |
| pcpi    | positives | positives               | positives    |
| pcpni   | positives | positives and negatives | all examples |
| pcpni-n | positives | positives and negatives | positives    |
| pncpni  | all       | positives and negatives | all examples |
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robosight.models.maths.arrays import Features, Floats, Indices, State
from robosight.models.maths.kernels import gaussian, members, regularised_inverse
from robosight.models.maths.sampling import medoids, spaced
from robosight.models.maths.training_set import DISTRACTOR, TrainingSet
from robosight.models.methods.base import Fit, Method
from robosight.models.methods.radial.matching import Matching, Metric, Ruler, fit_matching, restore_matching, vertices
from robosight.models.methods.radial.widths import fade, mean_width, neighbour_distances, overall_width
from robosight.models.methods.selection import best_of
from robosight.schemas.trainings.training import EMBEDDINGS, TrainSettings

_FACTORS = (2.0, 1.0, 4.0, 0.5, 8.0)
_RIDGES = (1e-2, 1e-4, 1e-1)
_MOST_CENTRES = 2000
_NEIGHBOURS = 5
_BLOCK = 2048


@dataclass(frozen=True)
class Modules:
    """The modules of all labels, as one layer of centres. A module has no weight on centres that it lacks."""

    centres: Floats
    """(n, d)."""
    widths: Floats
    """(n,)."""
    weights: Floats
    """(n, labels)."""
    metric: Metric
    exponent: float | None
    """None for the Gaussian (equation 2), or the power of (1 + r² / width²): equation 3, divided by its value at 0."""

    @cached_property
    def _ruler(self) -> Ruler:
        return Ruler(self.centres, self.metric)

    def activations(self, x: Floats) -> Floats:
        """(m, d) -> (m, n)."""
        squares = self._ruler.squares(x)
        if self.exponent is None:
            return gaussian(squares, self.widths)
        kernel = np.where(np.isfinite(squares), (1 + squares / self.widths**2) ** self.exponent, 0)
        return kernel * fade(squares.min(axis=1, keepdims=True), self._reach)

    @cached_property
    def _reach(self) -> float:
        """The span of the centres, or a width if that is more."""
        squares = self._ruler.squares(self.centres)
        return float(max(np.sqrt(squares.max(initial=0, where=np.isfinite(squares))), self.widths.max()))

    def outputs(self, x: Features) -> Floats:
        return self.activations(x) @ self.weights

    def state(self) -> State:
        return {"centres": self.centres.astype(np.float32), "widths": self.widths, "weights": self.weights}


def _centre_rows(data: TrainingSet, settings: TrainSettings) -> Indices:
    """Choose the examples that become centres: all of them, or the medoids of each label's."""
    rows = np.flatnonzero(data.original & ((data.y != DISTRACTOR) | (settings.scheme == "pncpni")))
    most = settings.centres or len(rows)
    if len(rows) > _MOST_CENTRES:
        most = min(most, max(1, _MOST_CENTRES // len(np.unique(data.y[rows]))))
    chosen = []
    for own in (rows[indices] for indices in members(data.y[rows])):
        if len(own) > most:
            own = spaced(own, max(most, 500))
            x = data.x[own].astype(np.float64)
            squares = Metric(point_size=settings.point_size).squares(x, x)
            own = own[medoids(np.minimum(squares, squares.max(initial=0, where=np.isfinite(squares))), most)]
        chosen.append(own)
    return np.concatenate(chosen)


def widths_for(data: TrainingSet, rows: Indices, settings: TrainSettings) -> Floats:
    """(centres,): σ for each of the rows that are centres."""
    if settings.width:
        return np.full(len(rows), settings.width)
    x, owners, size = data.x[rows], data.y[rows], settings.point_size
    distractors = spaced(np.flatnonzero(data.y == DISTRACTOR), _MOST_CENTRES)
    overall = overall_width(data.x[np.union1d(rows, distractors)], size)
    widths = np.full(len(rows), overall)
    if settings.width_rule == "per-centre":
        # Neighbours of any label count, so that a centre beside another object stays narrow.
        widths = np.nan_to_num(neighbour_distances(x, size, count=_NEIGHBOURS), nan=overall)
    # An embedding's metric was fitted to shrink each label's own distances, and what is left of them is chance.
    elif settings.scheme in ("pcpi", "pcpni-n") and settings.features not in EMBEDDINGS:
        for own in members(owners):
            widths[own] = mean_width(neighbour_distances(x[own], size), overall)
    return np.asarray(widths * (settings.width_factor or 1.0))


def _exponent(settings: TrainSettings) -> float | None:
    return settings.exponent if settings.basis == "multiquadric" else None


def solve(data: TrainingSet, rows: Indices, widths: Floats, metric: Metric, settings: TrainSettings) -> Modules:
    """Find the weights: by regularised interpolation if the kernel matrix is square and definite, else by
    least squares, whose normal equations square the kernel and so take the ridge squared.
    """
    centres, owners = data.x[rows].astype(np.float64), data.y[rows]
    layer = Modules(centres, widths, np.empty(0), metric, _exponent(settings))
    targets, ridge = data.targets, settings.ridge or 0.0
    positives_only, apart = settings.scheme == "pcpi", settings.scheme != "pncpni"
    interpolates = (
        len(rows) == (np.sum(data.y != DISTRACTOR) if positives_only else len(data.y))
        and (positives_only or not apart)
        and layer.exponent is None
        and settings.width_rule != "per-centre"
        and (metric.by_count or not np.isnan(centres).any())
    )
    if interpolates:
        gram, right = layer.activations(centres), targets[rows]
    else:
        gram, right, ridge = np.zeros((len(rows), len(rows))), np.zeros((len(rows), data.labels)), ridge**2
        for start in range(0, len(data.y), _BLOCK):
            block = slice(start, start + _BLOCK)
            kernel = layer.activations(data.x[block])
            if positives_only:
                kernel = kernel * np.equal.outer(data.y[block], owners)
            gram += kernel.T @ kernel
            right += kernel.T @ targets[block]
    if apart:
        # With its other blocks zeroed, one system is every module's own.
        gram, right = gram * np.equal.outer(owners, owners), right * targets[rows]
    weights = regularised_inverse(gram, max(ridge, 1e-11 * np.trace(gram), 1e-12)) @ right
    return Modules(centres, widths, weights, metric, layer.exponent)


def network(data: TrainingSet, settings: TrainSettings) -> Matching:
    """Fit with the settings as they stand, choosing nothing."""
    rows = _centre_rows(data, settings)
    widths = widths_for(data, rows, settings)
    return fit_matching(data, settings, lambda metric: solve(data, rows, widths, metric, settings))


def fit(data: TrainingSet, settings: TrainSettings) -> Fit:
    """Fit the modules. What the settings leave open is cross-validated: the width's factor, then the ridge."""
    vertices(data.x, settings.point_size)
    chosen = {"ridge": _RIDGES[0] if settings.ridge is None else settings.ridge}

    def best(name: str, values: tuple[float, ...]) -> dict[str, float]:
        choices = [chosen | {name: value} for value in values]
        return best_of(choices, data, lambda part, choice: network(part, settings.model_copy(update=choice)))

    # The rows that a metric was fitted to are ranked right by any width. With no negatives to hold the outputs
    # down, a wide one then gives every label about 1.
    by_rule = settings.width_rule == "nearest-neighbour" or (
        settings.scheme == "pcpi" and settings.features in EMBEDDINGS
    )
    if not (settings.width or settings.width_factor or by_rule):
        chosen = best("width_factor", _FACTORS)
    if settings.ridge is None:
        chosen = best("ridge", _RIDGES)
    return Fit(network(data, settings.model_copy(update=chosen)), chosen)


def restore(state: State, settings: TrainSettings) -> Matching:
    """Undo `state`."""

    def modules(part: State, metric: Metric) -> Modules:
        centres = part["centres"].astype(np.float64)
        return Modules(centres, part["widths"], part["weights"], metric, _exponent(settings))

    return restore_matching(state, settings, modules)


METHOD = Method(fit, restore)
