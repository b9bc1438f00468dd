"""HyperBF networks (section 6): for each object a few movable centres and a metric that is learned."""

import numpy as np

from robosight.errors import BadInput
from robosight.models.maths.arrays import Features, Floats, State
from robosight.models.maths.kernels import squared_distances
from robosight.models.maths.missing import about_centroid, filled, visible_mean
from robosight.models.maths.sampling import balanced, medoids, spaced
from robosight.models.maths.training_set import TrainingSet
from robosight.models.methods.base import Fit, Method
from robosight.models.methods.radial.descent import Inputs, Module, Objective, by_gradient, by_random_search, forward
from robosight.models.methods.radial.matching import Matching, backwards, vertices
from robosight.models.methods.radial.widths import fade
from robosight.models.methods.selection import best_of
from robosight.schemas.trainings.training import EMBEDDINGS, TrainSettings

_CENTRES = 3
_RIDGES = (1e-3, 1e-5)
_POSITIVES = 200
_NEGATIVES = 400
_PROJECTION_ROWS = 600
_BLOCK = 4_000_000


class InputProjection:
    """Takes off the mean, and maps vectors that are too long onto their leading principal axes."""

    def __init__(self, state: State, point_size: int) -> None:
        self._mean, self._axes, self._point_size = state["mean"], state.get("axes"), point_size

    def __call__(self, x: Floats) -> Floats:
        """(m, d) -> (m, r). Without axes, what is missing stays NaN."""
        centred = about_centroid(x.astype(np.float64), self._point_size) - self._mean
        if self._axes is None:
            return np.asarray(centred)
        hidden = np.isnan(centred)
        projected = np.where(hidden, 0, centred) @ self._axes.T
        for row in np.flatnonzero(hidden.any(axis=1)):
            # The point of the subspace that best fits the visible features.
            seen = self._axes[:, ~hidden[row]]
            projected[row] = np.linalg.solve(seen @ seen.T + 0.01 * np.eye(len(seen)), projected[row])
        return np.asarray(projected)


def _projection(data: TrainingSet, settings: TrainSettings) -> dict[str, Floats]:
    rows = balanced(data.y, _PROJECTION_ROWS)
    x = about_centroid(data.x[rows].astype(np.float64), settings.point_size)
    mean = visible_mean(x, 0)[0]
    if x.shape[1] <= settings.rank:
        return {"mean": mean}
    # Through the rows' own products, which for pictures takes a tenth of the time of an SVD.
    centred = filled(x, 0) - mean
    variances, mixes = (part[..., -settings.rank :] for part in np.linalg.eigh(centred @ centred.T))
    # An embedding's unit rows differ by rounding even for one picture, and the search would magnify that.
    real = variances > 1e-10 * max(variances[-1], settings.features in EMBEDDINGS)
    axes = (mixes[:, real] / np.sqrt(variances[real])).T @ centred
    return {"mean": mean, "axes": axes if len(axes) else np.zeros((1, len(mean)))}


class HyperBF:
    """The modules of all labels, stacked."""

    def __init__(self, state: State, point_size: int) -> None:
        self._state = state
        self._project = InputProjection(state, point_size)
        self._modules = Module(*(state[name] for name in Module._fields))

    def outputs(self, x: Features) -> Floats:
        rows, step = self._project(x), max(1, _BLOCK // self._modules.centres.size)
        blocks = [forward(self._modules, Inputs.of(rows[at : at + step]))[0].T for at in range(0, len(x), step)]
        outputs = np.concatenate(blocks) * fade(_squared_lengths(rows), float(self._state["reach"]))
        return np.where(np.isnan(x).all(axis=1, keepdims=True), 0, outputs)

    def state(self) -> State:
        return self._state


def _squared_lengths(rows: Floats) -> Floats:
    return np.asarray(np.nansum(np.square(rows), axis=1, keepdims=True))


def _module(positives: Floats, negatives: Floats, count: int, settings: TrainSettings) -> Module:
    """Fit one module of `count` centres, which start on typical positive examples."""
    points = filled(positives, 0)
    centres = points[medoids(squared_distances(points, points), count)]
    reach = squared_distances(Inputs.of(negatives).values, centres).min(axis=1)
    order = np.argsort(reach, kind="stable")
    # The nearest negatives shape the metric. A spread of the rest keeps it from opening in other directions.
    kept = np.r_[order[: _NEGATIVES // 2], spaced(order[_NEGATIVES // 2 :], _NEGATIVES // 2)]
    # The search runs in units in which a typical negative starts at an output of exp(-2).
    unit = float(np.sqrt(np.median(reach[kept]) / 2)) or 1.0
    size = positives.shape[1]
    start = Module(
        centres / unit,
        np.full(len(centres), 1 / np.exp(-squared_distances(points, centres) / unit**2).sum(axis=1).max()),
        np.eye(size) if settings.metric == "full" else np.ones((1, size)),
        np.zeros(size + 1 if settings.linear_terms else 0),
    )
    counts = [len(positives), len(kept)]
    objective = Objective(
        start,
        Inputs.of(np.concatenate([positives, negatives[kept]]) / unit),
        np.repeat([1.0, 0.0], counts),
        np.repeat(1 / np.array(counts), counts),
        settings.ridge or 0.0,
    )
    found = (by_gradient if settings.optimiser == "gradient" else by_random_search)(objective)
    # Centres of no weight pad the module out, so that all modules stack.
    spare = count - len(centres)
    return Module(
        np.pad(found.centres * unit, ((0, spare), (0, 0))),
        np.pad(found.coefficients, (0, spare)),
        found.metric / unit,
        np.r_[found.linear[:-1] / unit, found.linear[-1:]],
    )


def network(data: TrainingSet, settings: TrainSettings) -> Matching:
    """Fit with the settings as they stand, choosing nothing."""
    if len(np.unique(data.y)) < 2:
        raise BadInput(
            "hyperbf learns its metric from negative examples. With positives alone the best metric is zero, "
            "which names everything. Teach a second label or background examples, or use another method.",
            code="needs_negatives",
        )
    state = _projection(data, settings)
    project = InputProjection(state, settings.point_size)
    x = project(data.x)
    # Other objects will be tried backwards too, and a learned metric is blind wherever it has seen no negative.
    shown = np.r_[x, project(backwards(data.x, settings.point_size))] if settings.both_orders else x
    owners = np.resize(data.y, len(shown))
    positives = [spaced(np.flatnonzero(data.y == label), _POSITIVES) for label in range(data.labels)]
    count = min(settings.centres or _CENTRES, max(map(len, positives)))
    modules = [_module(x[rows], shown[owners != label], count, settings) for label, rows in enumerate(positives)]
    state |= {name: np.array(parts) for name, parts in zip(Module._fields, zip(*modules, strict=True), strict=True)}
    state["reach"] = np.array(2 * np.sqrt(_squared_lengths(x).max()) or 1.0)
    return restore(state, settings)


def fit(data: TrainingSet, settings: TrainSettings) -> Fit:
    """Fit the modules, with the ridge cross-validated unless it is given."""
    vertices(data.x, settings.point_size)

    def trial(part: TrainingSet, ridge: float) -> Matching:
        # Both optimisers seek the same minimum, so the quick one chooses for both.
        changes = {"ridge": ridge, "optimiser": "gradient"}
        return network(part, settings.model_copy(update=changes))

    chosen = {"ridge": best_of(_RIDGES if settings.ridge is None else [settings.ridge], data, trial)}
    return Fit(network(data, settings.model_copy(update=chosen)), chosen)


def restore(state: State, settings: TrainSettings) -> Matching:
    """Undo `state`."""
    return Matching(settings, HyperBF(state, settings.point_size))


METHOD = Method(fit, restore)
