"""What a trained classifier makes of one sample, before any threshold."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robosight.schemas.base import Rectangle


class Peak(NamedTuple):
    """The best label's correlation peak, for the methods that correlate."""

    offset: tuple[float, float]
    """Where the object lies from the middle of the crop: right and down, in source pixels."""
    psr: float
    """The peak-to-sidelobe ratio."""


class Prediction(NamedTuple):
    """Scores for every taught label."""

    scores: NDArray[np.float64]
    """(labels,), each in [0, 1]."""
    ranking: NDArray[np.intp]
    """Indices of the labels, best first, ranked before the scores were clipped."""
    rivals: int = 0
    """How many runners-up lie within the calibrated margin of the best."""
    crop: Rectangle | None = None
    """The part of the picture that was looked at. None for a vector."""
    peak: Peak | None = None
