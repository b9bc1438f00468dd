"""The centres of a radial basis network on patches: what good parts look like, and where."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Size
from robosight.models.maths.arrays import Features, Indices

_LEAST = 1e-3
_MOST_RAISED = 6


@dataclass(frozen=True, eq=False)
class Memory:
    """A fixed number of good patches for each place in a grid, and some patches of known defects."""

    grid: Size
    good: NDArray[np.float16]
    """(places, slots, d)."""
    bad: NDArray[np.float16]
    """(n, d)."""

    def distances(self, patches: Features, hidden: NDArray[np.bool_] | None = None) -> Features:
        """(2, places): squared distances to the nearest centre, for (places, d). `hidden` slots are not used.

        The first row takes centres from anywhere, and finds what looks wrong. The second takes those within one
        place, and the worse of both directions: a patch that does not belong here, or a good one that is missing.
        """
        places, slots, _ = self.good.shape
        squares = (_lifted(patches) @ self._centres).reshape(places, places, slots)
        if hidden is not None:
            squares[:, hidden] = np.inf
        own = np.arange(places)[:, None]
        nearby = np.maximum(squares[own, self._around].min(axis=(1, 2)), squares[self._around, own].min(axis=(1, 2)))
        both = np.maximum([squares.reshape(places, -1).min(axis=1), nearby], _LEAST)
        if len(self.bad):
            to_bad = np.maximum((_lifted(patches) @ _lowered(self.bad)).min(axis=1), _LEAST)
            both *= np.clip(both[1] / to_bad, 1, _MOST_RAISED)
        return np.asarray(both, np.float32)

    @cached_property
    def _centres(self) -> Features:
        return _lowered(self.good.reshape(-1, self.good.shape[2]))

    @cached_property
    def _around(self) -> Indices:
        """(places, 9): each place and its neighbours."""
        columns, rows = self.grid
        padded = np.pad(np.arange(rows * columns).reshape(rows, columns), 1, mode="edge")
        return np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).reshape(-1, 9)


def farthest_first(patches: Features, slots: int) -> Indices:
    """(places, slots): for each place, the pictures whose patches there cover the rest, from (n, places, d)."""
    count, places, _ = patches.shape
    if count <= slots:
        return np.tile(np.arange(count), (places, 1))
    lengths = np.einsum("npd,npd->np", patches, patches)

    def squares(centres: Features) -> Features:
        return np.asarray(lengths - 2 * np.einsum("npd,pd->np", patches, centres) + (centres**2).sum(axis=1))

    own, nearest = np.arange(places), np.full((count, places), np.inf, np.float32)
    chosen = [squares(patches.mean(axis=0)).argmin(axis=0)]
    while len(chosen) < slots:
        nearest = np.minimum(nearest, squares(patches[chosen[-1], own]))
        nearest[chosen[-1], own] = -np.inf
        chosen.append(nearest.argmax(axis=0))
    return np.column_stack(chosen)


def _lifted(rows: Features) -> Features:
    """Add two columns, so that one product with `_lowered` rows gives squared distances."""
    return np.column_stack([rows, (rows**2).sum(axis=1), np.ones(len(rows), np.float32)])


def _lowered(stored: NDArray[np.float16]) -> Features:
    rows = stored.astype(np.float32)
    return np.vstack([-2 * rows.T, np.ones(len(rows), np.float32), (rows**2).sum(axis=1)])
