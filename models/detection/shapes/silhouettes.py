"""Telling a plain part from another of its colour, which the networks see as much the same."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from robosight.models.detection.outlines.polygon import Polygon
from robosight.models.detection.segmentation import Outline
from robosight.models.detection.shapes.templates import POINTS, Templates, likeness, masks, template_of
from robosight.models.maths.arrays import Features, Indices, State


@dataclass(frozen=True)
class Silhouettes:
    """Typical outlines of some of the labels."""

    templates: Templates
    y: Indices
    """(templates,)"""

    def likeness(self, label: int, shape: Outline) -> float:
        """Give an outline's best intersection over union with a label's, at any turn and size. 0 if that has none."""
        if not len(own := self._masks[self.y == label]):
            return 0
        return float(likeness(masks(template_of(Polygon.of(shape).points)[None]), own).max())

    @cached_property
    def _masks(self) -> Features:
        return masks(self.templates.points)

    def state(self) -> State:
        """Give the arrays to save."""
        return {"points": self.templates.points.view(np.float32), "y": self.y}

    @classmethod
    def restore(cls, state: State, labels: int) -> Self:
        """Undo `state`. Raises KeyError or ValueError if it is malformed."""
        points = state["points"].astype(np.float32).reshape(-1, 2 * POINTS).view(np.complex64)
        y = state["y"].astype(np.intp).reshape(len(points))
        if not (0 <= y.min() <= y.max() < labels and np.abs(points).max() < 1):
            raise ValueError("the detector's outlines are out of range")
        return cls(Templates(points), y)
