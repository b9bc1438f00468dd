"""One threshold for each object, as Maciel and Peters drew by eye, but from held-out outputs."""

import numpy as np

from robosight.models.maths.arrays import Floats, Indices

_LOWEST = 0.05


def retuned(held_out: Floats, y: Indices) -> Floats:
    """(n, labels) unclipped outputs, NaN where unknown, and (n,) true labels -> (labels,) thresholds up to 1.

    Each lies between the mean outputs for the label's own examples and for all others, nearer the tighter group.
    With a few dozen examples that is steadier than the threshold with the fewest errors, and the roots of the
    deviations are steadier than the deviations. A label that lacks either group gets NaN.
    """
    thresholds = np.full(held_out.shape[1], np.nan)
    for label, outputs in enumerate(held_out.T):
        own, others = (outputs[rows & ~np.isnan(outputs)] for rows in (y == label, y != label))
        if len(own) and len(others):
            # One output says nothing of the spread.
            slack = np.sqrt([others.std(), own.std()]) + 1e-6 if min(len(own), len(others)) > 1 else None
            thresholds[label] = np.average([own.mean(), others.mean()], weights=slack)
    return thresholds.clip(_LOWEST, 1)
