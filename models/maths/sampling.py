"""Choosing some rows to stand for many."""

import numpy as np

from robosight.models.maths.arrays import Floats, Indices
from robosight.models.maths.kernels import members


def balanced(y: Indices, most: int) -> Indices:
    """Give about `most` rows, in order: all of a small label's, and equally many of each large one's."""
    classes = sorted(members(y), key=len)
    chosen: list[Indices] = []
    for done, own in enumerate(classes):
        chosen.append(spaced(own, max(1, most // (len(classes) - done))))
        most -= len(chosen[-1])
    return np.sort(np.concatenate(chosen))


def spaced(rows: Indices, most: int) -> Indices:
    """Give at most `most` of the rows, evenly spread."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(np.intp)]


def medoids(squares: Floats, count: int) -> Indices:
    """Give `count` rows that stand for all, from their squared distances, (n, n). Greedy k-medoids."""
    nearest = np.full(len(squares), np.inf)
    chosen: list[int] = []
    for _ in range(min(count, len(squares))):
        cost = np.minimum(squares, nearest).sum(axis=1)
        cost[chosen] = np.inf
        chosen.append(int(cost.argmin()))
        nearest = np.minimum(nearest, squares[chosen[-1]])
    return np.array(chosen, np.intp)
