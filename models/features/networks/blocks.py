"""The parts that an embedding is made of."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

_CENTRAL_SIGMA = 0.2


@dataclass(frozen=True)
class Block:
    """One statistic of one layer."""

    layer: str
    statistic: Literal["value", "mean", "deviation", "covariance"]
    channels: int
    """How many of the layer's channels are used, from the first."""
    stride: int = 1
    share: float = 1
    """Its part in the distance between two pictures, against the other blocks'."""
    level: bool = False
    """Whether its channels are on unlike scales, and are partly evened out."""

    @property
    def length(self) -> int:
        """How many numbers it adds to the vector."""
        return self.channels * (self.channels + 1) // 2 if self.statistic == "covariance" else self.channels


def central_weights(cells: int) -> NDArray[np.float64]:
    """(cells²,), adding up to 1: a Gaussian over a square map, for the edge of a picture is mostly background."""
    line = np.exp(-0.5 * (((np.arange(cells) + 0.5) / cells - 0.5) / _CENTRAL_SIGMA) ** 2)
    return np.asarray(np.outer(line, line).ravel() / line.sum() ** 2)
