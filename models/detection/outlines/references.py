"""For each label, the taught view from which headings are counted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from robosight.camera.picture import Picture, Pixels
from robosight.models.detection.outlines.heading import RINGS, SPOKES, heading, signature
from robosight.models.detection.outlines.polygon import Polygon
from robosight.models.maths.arrays import Floats, State

_NO_AXIS = -1.0


@dataclass(frozen=True)
class References:
    """One view of each label."""

    signatures: Pixels
    """(labels, RINGS, SPOKES, 4)"""
    angles: Floats
    """(labels,): of their long axes."""

    @classmethod
    def of(cls, views: Sequence[tuple[Pixels, float | None]]) -> Self:
        """Gather each label's signature and angle."""
        signatures, angles = zip(*views, strict=True)
        return cls(np.array(signatures), np.array([_NO_AXIS if angle is None else angle for angle in angles]))

    def heading(self, label: int, picture: Picture, polygon: Polygon) -> float | None:
        """Give the degrees by which an object is turned from its label's view."""
        angle = None if self.angles[label] == _NO_AXIS else float(self.angles[label])
        return heading(signature(picture, polygon), polygon.pose()[1], self.signatures[label], angle)

    def state(self) -> State:
        """Give the arrays to save."""
        return vars(self)

    @classmethod
    def restore(cls, state: State, labels: int) -> Self:
        """Undo `state`. Raises KeyError or ValueError if it is malformed."""
        signatures = state["signatures"].astype(np.uint8).reshape(labels, RINGS, SPOKES, 4)
        return cls(signatures, state["angles"].astype(np.float64).reshape(labels))
