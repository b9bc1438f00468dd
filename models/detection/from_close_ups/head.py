"""Finding objects that were taught by close-ups, with nothing fitted but the recogniser.

The generic proposer proposes things of any kind. Each is cut out, staged as the close-ups were, and read.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Picture
from robosight.models.classifier import Classifier
from robosight.models.detection.base import (
    MOST_PROPOSALS,
    Detection,
    calibrated,
    recognised,
    stored_sizes,
    stored_threshold,
    whole_things,
)
from robosight.models.detection.from_close_ups.staging import MOST_STAGES, Stage
from robosight.models.detection.proposals.feature_grid import GridExtractor, Sizes
from robosight.models.detection.proposals.proposer import Proposer
from robosight.models.detection.segmentation import grown, outline
from robosight.models.features.specs import DetectorSpec
from robosight.models.maths.arrays import State, section, sections
from robosight.models.maths.boxes import as_array, iou
from robosight.schemas.base import Rectangle

_SAME_SHAPE = 0.92
_LEAST_OBJECTNESS = 0.3
_FULL_OBJECTNESS = 0.4
"""Untaught objects are as hot as taught ones, so objectness counts only against what may be no object at all."""


@dataclass(frozen=True)
class CloseUpHead:
    """A DetectorHead."""

    grid_extractor: GridExtractor
    proposer: Proposer
    """A version keeps its own copy, so that it answers the same under any release."""
    stages: Sequence[Stage]
    wanted: NDArray[np.bool_]
    """(labels,): False for those that only scenes have taught."""
    threshold: float
    sizes: Sizes

    def find(self, classifier: Classifier, picture: Picture, region: Rectangle, sizes: Sizes) -> list[Detection]:
        proposals = self.proposer.propose(self.grid_extractor, picture, region, sizes, MOST_PROPOSALS)
        found: list[Detection] = []
        for box, objectness in zip(proposals.boxes, proposals.objectness, strict=True):
            first = outline(picture, box) if objectness >= _LEAST_OBJECTNESS else None
            # The box may hold only part of a thing, or the thing may touch another. The recogniser decides.
            for shape in (first, grown(picture, first)) if first else ():
                if (iou(shape.box[None], as_array(one.box for one in found)) < _SAME_SHAPE).all():
                    label, level = recognised(classifier, [stage.show(picture, shape) for stage in self.stages])
                    score = calibrated(level * min(objectness / _FULL_OBJECTNESS, 1), self.threshold)
                    found.append(Detection(label, score, shape.box, shape))
        return [one for one in whole_things(found) if self.wanted[one.label]]

    def state(self) -> State:
        return sections({"locator": self.proposer.state()}) | {
            "backdrops": np.array([stage.backdrop for stage in self.stages]),
            "frames": np.array([(stage.fill, stage.aspect) for stage in self.stages]),
            "wanted": self.wanted,
            "sizes": np.array(self.sizes),
            "cut": np.array(self.threshold),
        }

    @classmethod
    def restore(cls, state: State, classifier: Classifier, spec: DetectorSpec) -> Self:
        """Undo `state`."""
        frames = zip(state["backdrops"], state["frames"].tolist(), strict=True)
        stages = [Stage.restore(backdrop, *frame) for backdrop, frame in frames]
        if not 0 < len(stages) <= MOST_STAGES:
            raise ValueError("the detector has the wrong number of stages")
        wanted = state["wanted"].astype(bool).reshape(len(classifier.labels))
        grids, proposer = GridExtractor(spec, classifier.networks), Proposer.restore(section(state, "locator"))
        return cls(grids, proposer, stages, wanted, stored_threshold(state["cut"]), stored_sizes(state))
