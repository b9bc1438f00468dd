"""The taught examples, kept small, for saying which of them lie nearest to a query."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robosight.models.maths.arrays import Features
from robosight.models.maths.missing import masked_squared_distances
from robosight.schemas.reports.report import Nearest

_MOST_NUMBERS = 3_000_000
_CHUNK = 1024

Entry = tuple[int, str, str | None, bool]
"""An example's id, name and label, and whether it is a box in a scene."""


@dataclass(frozen=True)
class Neighbours:
    """Where each example lies in the space that the method measures in."""

    entries: Sequence[Entry]
    points: Features
    """(examples, ceil(d / step))."""
    step: int
    """Of long vectors in a large data set, only every so many numbers are kept."""

    @classmethod
    def of(cls, entries: Sequence[Entry], x: Features) -> "Neighbours":
        """Keep the examples' rows, (examples, d). An odd step does not fall on the same columns of a picture."""
        step = -(-x.size // _MOST_NUMBERS) | 1 if x.shape[1] > _CHUNK else 1
        return cls(entries, np.ascontiguousarray(x[:, ::step]), step)

    def nearest(self, x: Features, count: int) -> list[Nearest]:
        """(d,) -> the `count` nearest examples, nearest first."""
        query = x[None, :: self.step].astype(np.float64)
        parts = (self.points[start : start + _CHUNK].astype(np.float64) for start in range(0, len(self.points), _CHUNK))
        distances = np.sqrt(self.step * np.concatenate([masked_squared_distances(query, part)[0] for part in parts]))
        order = np.argsort(distances, kind="stable")[:count]
        found = ((self.entries[row], float(distances[row])) for row in order if np.isfinite(distances[row]))
        return [
            Nearest(id=number, name=name, label=label, scene=scene, distance=distance)
            for (number, name, label, scene), distance in found
        ]
