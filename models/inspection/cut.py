"""Where good ends and bad begins, from the scores of good parts that were held out."""

import numpy as np
import scipy
from numpy.typing import NDArray

from robosight.models.maths.arrays import Floats

RATES = np.array([0.0001, 0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5])
"""The false reject rates that a version stores a cut for."""
_OUTLIER = 3.5
_USUAL_SPREAD = 0.12
_WIDEST_SPREAD = 0.15
"""Distances level off, so that a wider one would put the cut beyond even a gross defect."""
_PRIOR_PICTURES = 6
_TRUSTED_TAIL = 1.5
_TRUSTED_SCATTER = 50
_HELD_OUT_EXCESS = 0.7
_ENOUGH_VIEWS = 50


def as_if_new(logs: Floats, views: int) -> Floats:
    """Lower the log distances of held-out pictures to those of new ones.

    A new picture meets the whole memory, and the projection has not been fitted to what sets it apart.
    """
    return logs - _HELD_OUT_EXCESS * max(1 / views - 1 / _ENOUGH_VIEWS, 0)


def representative(logs: Floats) -> NDArray[np.bool_]:
    """Tell which rows of (n, k) log distances are not far below the rest, as a second shot of one part is."""
    level, reach = _level_and_reach(logs)
    return np.asarray((logs > level - reach).any(axis=1))


def _level_and_reach(logs: Floats) -> tuple[Floats, Floats]:
    level = np.median(logs, axis=0)
    return level, _OUTLIER * np.maximum(1.4826 * np.median(np.abs(logs - level), axis=0), _USUAL_SPREAD)


def level_and_spread(logs: Floats) -> tuple[Floats, Floats]:
    """Give the median and deviation of each column of (n, k) log distances.

    A few pictures can agree by chance, so the deviation is drawn towards a usual one. A bad part among the good
    counts only as an outlier would.
    """
    count, (level, reach) = len(logs), _level_and_reach(logs)
    squares = np.clip(logs, level - reach, level + reach).var(axis=0) * count
    spread = np.sqrt((squares + _PRIOR_PICTURES * _USUAL_SPREAD**2) / (count - 1 + _PRIOR_PICTURES))
    return level, np.minimum(spread, _WIDEST_SPREAD)


def outlying(good: Floats) -> float:
    """Give the score above which a good part is more likely a bad one. Varied parts scatter by over a deviation."""
    scatter = max(scipy.stats.median_abs_deviation(good, scale="normal"), 1)
    return float(np.median(good) + _OUTLIER * np.average([1, scatter], weights=[_TRUSTED_SCATTER, len(good)]))


def cuts(good: Floats, bad: Floats, views: int) -> Floats:
    """Give the cut for each of `RATES`, from scores in deviations and the number of different good pictures.

    It is Student's prediction bound while few pictures would lie beyond it, and their own quantile once many do.
    Known bad parts draw it down, but never below the good ones' quantile.
    """
    tamed = np.minimum(good, outlying(good))
    bound = tamed.mean() + scipy.stats.t.isf(RATES, views - 1 + _PRIOR_PICTURES) * np.sqrt(1 + 1 / views)
    seen = np.quantile(tamed, 1 - RATES, method="weibull")
    trust = (views * RATES) ** 2 / ((views * RATES) ** 2 + _TRUSTED_TAIL**2)
    found = trust * seen + (1 - trust) * np.maximum(bound, seen)
    for row, floor in enumerate(seen):
        if len(passing := bad[(bad > floor) & (bad < found[row] + 1)]):
            found[row] = min(found[row], (floor + passing.min()) / 2)
    return np.minimum.accumulate(found)


def anomaly(excess: Floats | float) -> Floats:
    """Bring deviations above the cut into (0, 1). The tails are long, so that order is kept at both ends."""
    return np.asarray(0.5 + np.arctan(np.divide(excess, 2)) / np.pi)
