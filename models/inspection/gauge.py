"""Holding a part's size against the good ones'. Patches alone miss a shank that is a tenth too short."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from robosight.models.maths.arrays import Floats

_WORDS = (("shorter", "longer"), ("narrower", "wider"), ("smaller", "larger"))
FEWEST_SIZES = 3
_LEAST_SPREAD = 0.01
_SHARE = 0.03
"""Of the false reject rate, for each side of each measure."""
_HIGHEST_RATE = 0.05


@dataclass(frozen=True, eq=False)
class Gauge:
    """The level and the spread, each (3,), of the logs of `Survey.measures`."""

    level: Floats
    spread: Floats

    @classmethod
    def fit(cls, logs: Floats) -> Self:
        """Take (n, 3). The spread is widened to Student's prediction bound, and so that every taught part passes."""
        count, level, tail = len(logs), logs.mean(axis=0), _SHARE * _HIGHEST_RATE
        spread = np.maximum(logs.std(axis=0, ddof=1), _LEAST_SPREAD)
        bound = spread * scipy.stats.t.isf(tail, count - 1) * np.sqrt(1 + 1 / count)
        return cls(level, np.maximum(bound, np.abs(logs - level).max(axis=0) + _LEAST_SPREAD) / _limit(_HIGHEST_RATE))

    def fault(self, logs: Floats, false_reject_rate: float) -> tuple[float, str] | None:
        """Give by how many deviations a part's size lies beyond the limit, and what is wrong. None if it is right."""
        offsets = logs - self.level
        excesses = np.abs(offsets) / self.spread - _limit(false_reject_rate)
        if excesses.max() <= 0:
            return None
        wrong = int((excesses > 0).argmax())
        word = _WORDS[wrong][int(offsets[wrong] > 0)]
        return float(excesses.max()), f"It is {abs(np.expm1(offsets[wrong])):.0%} {word} than the good parts."


def _limit(false_reject_rate: float) -> float:
    return -float(scipy.special.ndtri(_SHARE * min(false_reject_rate, _HIGHEST_RATE)))
