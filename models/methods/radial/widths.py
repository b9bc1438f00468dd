"""Widths from the distances between neighbours (equations 5 and 6)."""

import numpy as np

from robosight.models.maths.arrays import Floats, Indices
from robosight.models.maths.missing import masked_squared_distances


def neighbour_distances(x: Floats, point_size: int, owners: Indices | None = None, count: int = 1) -> Floats:
    """(n, d) -> (n,): each row's mean distance to its `count` nearest rows, or NaN if it has none.

    Duplicates do not count, for they would shrink the width to nothing. With `owners`, only rows of the same
    owner do. The trace-preserving metric estimates the distances that the views would have unoccluded.
    """
    rows = x.astype(np.float64)
    squares = masked_squared_distances(rows, rows, point_size=point_size)
    squares[squares <= 1e-12 * np.nansum(np.square(rows), axis=1).max()] = np.inf
    if owners is not None:
        squares[np.not_equal.outer(owners, owners)] = np.inf
    nearest = np.sqrt(np.sort(squares, axis=1)[:, :count])
    found = np.isfinite(nearest)
    means = np.sum(nearest, axis=1, where=found) / np.maximum(found.sum(axis=1), 1)
    return np.where(found.any(axis=1), means, np.nan)


def mean_width(distances: Floats, otherwise: float) -> float:
    """Give the mean of equation 6, or `otherwise` where no example has a neighbour."""
    known = distances[~np.isnan(distances)]
    return float(known.mean()) if len(known) else otherwise


def overall_width(x: Floats, point_size: int) -> float:
    """Give σ over all the rows. A single example gets a tenth of its own length."""
    length = float(np.sqrt(np.nansum(np.square(x[0], dtype=np.float64))))
    return mean_width(neighbour_distances(x, point_size), 0.1 * length or 1.0)


def fade(squares: Floats, reach: float) -> Floats:
    """Give 1 for squared distances within `reach`, falling quickly to 0 beyond it.

    A multiquadric and a linear term grow without bound, so unfaded they would name whatever is far from all examples.
    """
    return np.asarray(np.exp(-4 * np.square(np.clip(np.sqrt(squares) / reach - 1, 0, 10))))
