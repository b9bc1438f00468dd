"""From a method's raw outputs to scores that mean the same in every model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from robosight.models.maths.arrays import Floats, Indices

MIDDLE_RATE = 0.05
"""A score of 0.5 is the level that at most this share of untaught objects reaches."""


def families(labels: Sequence[str], groups: Mapping[str, Sequence[str]]) -> Indices:
    """(labels,): a number from 0 up that the labels of one group share."""
    names = {label: group for group, own in groups.items() for label in own}
    numbers: dict[tuple[bool, str], int] = {}
    return np.array([numbers.setdefault((one in names, names.get(one, one)), len(numbers)) for one in labels])


@dataclass(frozen=True)
class Scale:
    """score = logistic((output - penalty * the best other family's output - middle) / spread).

    With no spread, a score is the raw output clipped to [0, 1], as in the papers.
    """

    family: Indices
    middles: NDArray[np.float64]
    """(labels,): that of the best label serves for all, so that scores keep the outputs' order."""
    spread: float = 0
    margin: float = 0
    """A runner-up whose raw output is this close to the best is a rival."""
    penalty: float = 0.3
    """An untaught object often looks a little like several taught ones, so the runner-up counts against the best."""

    def evidence(self, outputs: Floats) -> NDArray[np.float64]:
        """(..., labels) -> the same, in the same order, less the penalty."""
        if not self.spread:
            return outputs.astype(np.float64)
        others = self.family != self.family[outputs.argmax(axis=-1)][..., None]
        rival = outputs.max(axis=-1, where=others, initial=0, keepdims=True)
        evidence = np.subtract(outputs, self.penalty * rival, dtype=np.float64)
        if self._grouped:
            # Look-alikes share an output between them, and together they are evidence for their group.
            kin = np.maximum(outputs, 0)
            evidence += kin.sum(axis=-1, where=~others, keepdims=True) - kin.max(axis=-1, keepdims=True)
        return np.asarray(evidence)

    @cached_property
    def _grouped(self) -> bool:
        return bool(self.family.max() + 1 < len(self.family))

    def score(self, evidence: Floats | float, best: Indices | int | None = None) -> NDArray[np.float64]:
        """Put evidence on the scale of 0 to 1, given the best label of each reading, or else for a typical label."""
        if not self.spread:
            return np.asarray(np.clip(evidence, 0, 1), np.float64)
        middle = np.median(self.middles) if best is None else self.middles[best]
        return np.asarray(0.5 + 0.5 * np.tanh((evidence - middle) / (2 * self.spread)))
