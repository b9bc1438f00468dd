"""The rule by which a version is clearly worse than another."""

import math
from collections.abc import Sequence
from typing import NamedTuple

RIGHT, UNNAMED, WRONG = 0, 1, 2
"""What an answer costs. A robot acts on a wrong name, so that is worse than none."""

_LEAST_LOSS = 3
_SHARE = 0.05
_DEVIATIONS = 1.0


class Outcome(NamedTuple):
    """One version's answer for one check picture, or for one object in a check scene."""

    label: str | None
    cost: int


def clearly_worse(changes: Sequence[int]) -> bool:
    """Judge some pictures by how much each one's cost has risen.

    Any retraining moves pictures near a threshold to and fro. That noise grows as the root of their number.
    """
    count = len(changes)
    return sum(changes) >= max(_LEAST_LOSS, _SHARE * count + _DEVIATIONS * math.sqrt(count))
