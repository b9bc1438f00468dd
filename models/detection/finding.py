"""What each way of finding objects gives back."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from robosight.camera.picture import Picture
from robosight.models.detection.cells import Sizes
from robosight.models.detection.outline import Outline
from robosight.models.recognizer import Floats, State
from robosight.schemas.base import Rectangle

if TYPE_CHECKING:
    from robosight.models.pipeline import Pipeline

ACCEPT = 0.5
"""Scores are scaled so that the calibrated threshold lies here, in every model."""
ANY_SIZE: Sizes = (0.05, 1.0)
"""What is searched when the teaching does not show how large things look in a scene."""


@dataclass(frozen=True)
class Found:
    """One checked box."""

    label: int
    score: float
    box: Floats
    """(4,) in source pixels."""
    outline: Outline | None = None
    """Given if it was needed for the check."""


class Finder(Protocol):
    """One way of finding objects, as trained. It never changes, so any thread may use it."""

    @property
    def sizes(self) -> Sizes:
        """What it searches unless a request says otherwise."""

    def find(self, pipeline: "Pipeline", picture: Picture, region: Rectangle, sizes: Sizes) -> list[Found]:
        """Give the checked boxes in a region, whatever their scores."""

    def state(self) -> State:
        """Give everything that its class's `restore` needs."""


def calibrated(raw: float, cut: float) -> float:
    """Map a raw score into [0, 1), so that `cut` goes to ACCEPT and twice `cut` to 0.9."""
    odds = (max(raw, 0) / cut) ** 3.17
    return odds / (1 + odds)
