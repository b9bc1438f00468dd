"""The rule by which a version is clearly worse than another."""

import math
from collections.abc import Sequence
from typing import NamedTuple

RIGHT, UNNAMED, CONFUSED, WRONG = 0, 1, 1.5, 2
"""What an answer costs. A robot acts on a wrong name, so that is worse than none. CONFUSED is no name, with
another label first: a threshold that has moved a little does not do that, and a wrong example does."""

_LEAST_LOSS = 3
_SHARE = 0.05


class Outcome(NamedTuple):
    """One version's answer for one check picture, or for one object in a check scene."""

    label: str | None
    cost: float


def clearly_worse(changes: Sequence[float], *, one_label: bool = False) -> bool:
    """Judge some pictures by how much each one's cost has risen.

    Any retraining moves pictures near a threshold to and fro. That noise grows as the root of their number. One
    label among many has more chances to be unlucky, and its pictures move together, so it is allowed more.
    """
    count = len(changes)
    return sum(changes) >= max(_LEAST_LOSS, _SHARE * count + (1.5 if one_label else 1) * math.sqrt(count))
