"""Feature vectors with their labels, as every fit takes them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from robosight.models.maths.arrays import Features, Floats, Indices

DISTRACTOR = -1
FOLDS = 5


@dataclass(frozen=True)
class TrainingSet:
    """Rows of features. Every label has at least one."""

    x: Features
    """(n, d). NaN marks a missing value. Never write to it."""
    y: Indices
    """(n,): the label's index, or DISTRACTOR."""
    labels: int
    group: Indices
    """(n,): near-duplicates and an example's augmentations share a number, and are held out together."""
    original: NDArray[np.bool_]
    """(n,): False for an augmentation that training made of an example."""
    heights: Floats | None = None
    """(labels,): what the default RBFN on an embedding aims at for each label's own rows, if not 1."""

    @classmethod
    def of(cls, x: Floats, y: Indices) -> Self:
        """Make a set in which each row is an example of its own."""
        rows = np.arange(len(y))
        return cls(np.asarray(x, np.float32), np.asarray(y), int(np.max(y)) + 1, rows, rows >= 0)

    @property
    def targets(self) -> NDArray[np.float64]:
        """(n, labels): 1 for a row's own label, and 0 for the others."""
        return np.equal.outer(self.y, np.arange(self.labels)).astype(np.float64)

    def folds(self, count: int = FOLDS) -> Indices:
        """(n,): each row's fold. Groups stay whole, and each label's groups are dealt out in turn."""
        _, first, member = np.unique(self.group, return_index=True, return_inverse=True)
        turn = np.argsort(np.argsort(self.y[first], kind="stable"))
        return np.asarray(turn[member] % count)

    def only(self, keep: NDArray[np.bool_]) -> tuple["TrainingSet", Indices]:
        """Give some of the rows, with their labels numbered anew, and the old number of each new label."""
        y = self.y[keep]
        present = np.unique(y[y != DISTRACTOR])
        renumbered = np.where(y == DISTRACTOR, DISTRACTOR, np.searchsorted(present, y))
        heights = None if self.heights is None else self.heights[present]
        kept = TrainingSet(self.x[keep], renumbered, len(present), self.group[keep], self.original[keep], heights)
        return kept, present
