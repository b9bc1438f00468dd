"""Finding objects that were taught by close-ups, with nothing fitted but the recogniser.

The generic locator proposes things of any kind. Each is cut out, staged as the close-ups were, and read.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Picture
from robosight.models.detection.base import (
    ANY_SIZE,
    Found,
    calibrated,
    recognised,
    section,
    sections,
    stored_cut,
    whole_things,
)
from robosight.models.detection.from_close_ups.staging import MOST_STAGES, Stage
from robosight.models.detection.proposals.feature_grid import CellReader, Sizes
from robosight.models.detection.proposals.proposer import Locator
from robosight.models.detection.segmentation import grown, outline
from robosight.models.maths.boxes import as_array, overlaps
from robosight.models.methods.base import State
from robosight.schemas.base import Rectangle

if TYPE_CHECKING:
    from robosight.models.classifier import Pipeline

_MOST_BOXES = 150
_SAME_SHAPE = 0.92
_LEAST_HEAT = 0.3
_FULL_HEAT = 0.4
"""Untaught objects are as hot as taught ones, so heat counts only against what may be no object at all."""


@dataclass(frozen=True)
class CloseUpFinder:
    """A Finder."""

    locator: Locator
    """A version keeps its own copy, so that it answers the same under any release."""
    stages: Sequence[Stage]
    wanted: NDArray[np.bool_]
    """(labels,): False for those that scenes have taught."""
    cut: float
    sizes: Sizes = ANY_SIZE

    def find(self, pipeline: "Pipeline", picture: Picture, region: Rectangle, sizes: Sizes) -> list[Found]:
        proposals = self.locator.propose(CellReader(pipeline.networks), picture, region, sizes, _MOST_BOXES)
        found: list[Found] = []
        for box, heat in zip(proposals.boxes, proposals.heat, strict=True):
            first = outline(picture, box) if heat >= _LEAST_HEAT else None
            # The box may hold only part of a thing, or the thing may touch another. The recogniser decides.
            for shape in (first, grown(picture, first)) if first else ():
                if (overlaps(shape.box[None], as_array(one.box for one in found)) < _SAME_SHAPE).all():
                    label, level = recognised(pipeline, [stage.show(picture, shape) for stage in self.stages])
                    score = calibrated(level * min(heat / _FULL_HEAT, 1), self.cut)
                    found.append(Found(label, score, shape.box, shape))
        return [one for one in whole_things(found) if self.wanted[one.label]]

    def state(self) -> State:
        return sections({"locator": self.locator.state()}) | {
            "backdrops": np.array([stage.backdrop for stage in self.stages]),
            "frames": np.array([(stage.fill, stage.aspect) for stage in self.stages]),
            "wanted": self.wanted,
            "cut": np.array(self.cut),
        }

    @classmethod
    def restore(cls, state: State, pipeline: "Pipeline") -> Self:
        """Undo `state`."""
        frames = zip(state["backdrops"], state["frames"].tolist(), strict=True)
        stages = [Stage.restore(backdrop, *frame) for backdrop, frame in frames]
        if not 0 < len(stages) <= MOST_STAGES:
            raise ValueError("the detector has the wrong number of stages")
        wanted = state["wanted"].astype(bool).reshape(len(pipeline.labels))
        return cls(Locator.restore(section(state, "locator")), stages, wanted, stored_cut(state["cut"]))
