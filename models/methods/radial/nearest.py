"""The nearest-neighbour rule, by which Brunelli and Poggio gauge their networks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robosight.models.maths.arrays import Features, Floats, Indices, State
from robosight.models.maths.kernels import gaussian
from robosight.models.maths.sampling import spaced
from robosight.models.maths.training_set import DISTRACTOR, TrainingSet
from robosight.models.methods.base import Fit, Method
from robosight.models.methods.radial.matching import Metric, Ruler, fit_matching, restore_matching, vertices
from robosight.models.methods.radial.widths import mean_width, neighbour_distances, overall_width
from robosight.schemas.trainings.training import TrainSettings

_WIDTH_ROWS = 1000
_BLOCK = 256


@dataclass(frozen=True)
class NearestNeighbour:
    """A label's output is the Gaussian of the distance to its nearest example.

    Where a distractor is nearer still, the output is lowered by as much again as the distractor is ahead.
    """

    examples: Floats
    """(n, d), sorted by label, with distractors first."""
    starts: Indices
    """(labels,): the first row of each label."""
    width: float
    metric: Metric

    @cached_property
    def _ruler(self) -> Ruler:
        return Ruler(self.examples, self.metric)

    def outputs(self, x: Features) -> Floats:
        return np.concatenate([self._outputs(x[start : start + _BLOCK]) for start in range(0, len(x), _BLOCK)])

    def _outputs(self, x: Features) -> Floats:
        squares = self._ruler.squares(x)
        nearest = np.minimum.reduceat(squares, self.starts, axis=1)
        distractor = squares[:, : self.starts[0]].min(axis=1, initial=np.inf, keepdims=True)
        behind = np.subtract(nearest, distractor, out=np.zeros_like(nearest), where=nearest > distractor)
        return gaussian(nearest + behind, self.width)

    def state(self) -> State:
        return {"examples": self.examples.astype(np.float32), "starts": self.starts, "width": np.array(self.width)}


def fit(data: TrainingSet, settings: TrainSettings) -> Fit:
    """Keep the examples. Unless it is given, σ is the mean distance to the nearest example of the same label."""
    size = vertices(data.x, settings.point_size).shape[2]
    order = np.argsort(data.y, kind="stable")
    examples, starts = (data.x[order].astype(np.float64), np.searchsorted(data.y[order], np.arange(data.labels)))
    width = settings.width
    if width is None:
        taught = order[data.original[order] & (data.y[order] != DISTRACTOR)]
        some = taught[np.isin(data.y[taught], spaced(np.arange(data.labels), 25))]
        some = spaced(some, _WIDTH_ROWS)
        within = neighbour_distances(data.x[some], size, data.y[some])
        width = mean_width(within, overall_width(data.x[some], size))
    matching = fit_matching(data, settings, lambda metric: NearestNeighbour(examples, starts, width, metric))
    return Fit(matching, {"width": width})


def _restore(state: State, metric: Metric) -> NearestNeighbour:
    return NearestNeighbour(state["examples"].astype(np.float64), state["starts"], float(state["width"]), metric)


METHOD = Method(fit, lambda state, settings: restore_matching(state, settings, _restore))
