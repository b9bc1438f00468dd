"""Distances between vectors with missing features, which are NaN (Brunelli and Poggio, section 4)."""

import numpy as np

from robosight.models.maths.arrays import Floats
from robosight.models.maths.kernels import squared_distances


def masked_squared_distances(x: Floats, centres: Floats, *, trace: bool = True, point_size: int = 1) -> Floats:
    """(m, d), (n, d) -> (m, n): |x - c|² over the features that both have (equations 8 and 9).

    With `trace` it is scaled by d over the number of those features (equation 10). With a `point_size` above 1
    the vectors are lists of vertices, and each pair is compared about the centroid of its shared vertices.
    A pair with nothing to compare is infinitely far apart.
    """
    has_x, has_centre = ~np.isnan(x), ~np.isnan(centres)
    if has_x.all() and has_centre.all():
        return squared_distances(about_centroid(x, point_size), about_centroid(centres, point_size))
    # The terms below nearly cancel, which single precision cannot bear.
    a, b = np.where(has_x, x, np.float64(0)), np.where(has_centre, centres, np.float64(0))
    in_a, in_b = has_x.astype(np.float64), has_centre.astype(np.float64)
    squares = np.square(a) @ in_b.T + in_a @ np.square(b).T - 2 * a @ b.T
    shared = in_a @ in_b.T
    for axis in range(point_size if point_size > 1 else 0):
        along = np.s_[:, axis::point_size]
        offset = a[along] @ in_b[along].T - in_a[along] @ b[along].T
        squares -= np.square(offset) / np.maximum(in_a[along] @ in_b[along].T, 1)
    if trace:
        squares *= x.shape[1] / np.maximum(shared, 1)
    comparable = shared > (point_size if point_size > 1 else 0)
    return np.where(comparable, np.maximum(squares, 0), np.inf).astype(np.result_type(x, centres))


def about_centroid(x: Floats, point_size: int) -> Floats:
    """(m, d) -> (m, d): vertices less the centroid of the visible ones. Plain features are left as they are."""
    if point_size == 1:
        return x
    vertices = x.reshape(len(x), -1, point_size)
    return np.asarray((vertices - visible_mean(vertices, 1)).reshape(x.shape))


def visible_mean(x: Floats, axis: int) -> Floats:
    """Give the mean along `axis`, which is kept, of what is not NaN. It is 0 where all is."""
    count = np.sum(~np.isnan(x), axis, keepdims=True, dtype=x.dtype)
    return np.asarray(np.nansum(x, axis, keepdims=True) / np.maximum(count, 1))


def filled(x: Floats, axis: int = -1) -> Floats:
    """Put the mean along `axis` in place of each NaN."""
    return np.where(np.isnan(x), visible_mean(x, axis), x)
