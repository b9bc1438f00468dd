"""What a recognition method is given, and what it gives back. `registry.py` lists the methods."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, runtime_checkable

from robosight.models.maths.arrays import Features, Floats, State
from robosight.models.maths.training_set import TrainingSet
from robosight.schemas.trainings.training import TrainSettings


class Peak(NamedTuple):
    """The best label's correlation peak, for the methods that correlate."""

    offset: tuple[float, float]
    """Where the object lies from the middle of the crop: right and down, in source pixels."""
    psr: float
    """The peak-to-sidelobe ratio."""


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
