"""What a recognition method is given, and what it gives back. `methods.py` lists the methods."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from robosight.models.prediction import Peak
from robosight.schemas.training import TrainSettings

DISTRACTOR = -1
FOLDS = 5

Features = NDArray[np.float32]
Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
State = Mapping[str, NDArray[Any]]
"""Numeric arrays by name, scalars as arrays of no dimension. It is saved as safetensors."""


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


class Recognizer(Protocol):
    """A fitted method. It never changes, so any thread may use it."""

    def outputs(self, x: Features) -> Floats:
        """(m, d) -> (m, labels): finite, unclipped, about 1 for the label shown and about 0 for others."""

    def state(self) -> State:
        """Give everything that `Method.restore` needs besides the settings."""


@runtime_checkable
class Correlator(Recognizer, Protocol):
    """A recognizer that also finds where the object lies."""

    def locate(self, x: Features) -> tuple[Floats, list[Peak]]:
        """(m, d) -> the outputs, and each row's best peak, with its offset in pixels of the 64x64."""


@dataclass(frozen=True)
class Fit:
    """A recognizer, with whatever fitting found out on the way.

    Calibration fits again on parts of the set, with `chosen` laid over the settings.
    """

    recognizer: Recognizer
    chosen: Mapping[str, float] = field(default_factory=dict)
    """Values that cross-validation chose, for the report. Those that name a setting are held in refits."""
    held_out: Floats | None = None
    """(n, labels): each row's outputs from a fit without its group. Giving them saves some of those fits."""


@dataclass(frozen=True)
class Method:
    """One row of the table of methods."""

    fit: Callable[[TrainingSet, TrainSettings], Fit]
    restore: Callable[[State, TrainSettings], Recognizer]
    """May raise KeyError, ValueError and the like for a malformed state. Loading then tries `outputs` once."""
