"""The centres of a radial basis network on patches: what good parts look like, and where."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Size
from robosight.models.maths.arrays import Features, Indices

_LEAST = 1e-3
_FAR = np.float32(1e9)
_MOST_RAISED = 6


@dataclass(frozen=True, eq=False)
class Memory:
    """A fixed number of good patches for each place in a grid, and some patches of known defects."""

    grid: Size
    reach: int
    """How many of each place's slots, the most varied, are searched from everywhere."""
    good: NDArray[np.float16]
    """(places, slots, d)."""
    bad: NDArray[np.float16]
    """(n, d)."""

    def distances(self, patches: Features, hidden: NDArray[np.bool_] | None = None) -> Features:
        """(2, places): squared distances to the nearest centre, for (places, d). `hidden` slots are not used.

        The first row takes centres from anywhere, and finds what looks wrong. The second takes those within one
        place, and the worse of both directions: a patch that does not belong here, or a good one that is missing.
        """
        places, lifted = len(patches), _lifted(patches)
        penalty = np.zeros(self.good.shape[:2], np.float32) if hidden is None else np.where(hidden, _FAR, 0)
        # From each place's centres to the patches around it.
        pairs = (lifted[self._around] @ self._by_place + penalty[:, None]).min(axis=2)
        misplaced = np.full(places, _FAR)
        np.minimum.at(misplaced, self._around, pairs)
        anywhere = lifted @ self._first_slots
        if hidden is not None:
            anywhere += penalty[:, : self.reach].ravel()
        strange = np.minimum(anywhere.min(axis=1), misplaced)
        both = np.maximum([strange, np.maximum(misplaced, pairs.min(axis=1))], _LEAST)
        if len(self.bad):
            to_bad = np.maximum((lifted @ _lowered(self.bad)).min(axis=1), _LEAST)
            both *= np.clip(both[1] / to_bad, 1, _MOST_RAISED)
        return np.asarray(both, np.float32)

    @cached_property
    def _by_place(self) -> Features:
        return np.array([*map(_lowered, self.good)])

    @cached_property
    def _first_slots(self) -> Features:
        return _lowered(self.good[:, : self.reach].reshape(-1, self.good.shape[2]))

    @cached_property
    def _around(self) -> Indices:
        """(places, 9): each place and its neighbours."""
        columns, rows = self.grid
        padded = np.pad(np.arange(rows * columns).reshape(rows, columns), 1, mode="edge")
        return np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).reshape(-1, 9)


def farthest_first(patches: Features, slots: int) -> Indices:
    """(places, slots): for each place, the pictures whose patches there cover the rest, from (n, places, d)."""
    count, places, _ = patches.shape
    lengths = np.einsum("npd,npd->np", patches, patches)

    def squares(centres: Features) -> Features:
        return np.asarray(lengths - 2 * np.einsum("npd,pd->np", patches, centres) + (centres**2).sum(axis=1))

    own, nearest = np.arange(places), np.full((count, places), np.inf, np.float32)
    chosen = [squares(patches.mean(axis=0)).argmin(axis=0)]
    while len(chosen) < min(slots, count):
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
