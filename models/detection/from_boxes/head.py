"""Finding objects that were taught with boxes: a locator fitted to them, and a checker for its proposals."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from robosight.camera.picture import ArrayPicture, Picture
from robosight.models.detection.base import Found, calibrated, section, sections, stored_cut, stored_sizes
from robosight.models.detection.from_boxes.box_classifier import DEFAULTS, Checker
from robosight.models.detection.proposals.feature_grid import CellReader, Sizes
from robosight.models.detection.proposals.proposer import Locator, Proposals
from robosight.models.features.extractor import Extractor
from robosight.models.maths.boxes import rounded
from robosight.models.methods.base import Features, Floats, State
from robosight.schemas.base import Rectangle
from robosight.schemas.networks import NetworkConfig

if TYPE_CHECKING:
    from robosight.models.classifier import Pipeline

MOST_BOXES = 300
CLOSER = 0.55
_RIVAL = 0.15


class Eyes:
    """The two networks that detection from boxes runs. They are the same whatever the model's features."""

    def __init__(self, networks: NetworkConfig) -> None:
        self.reader = CellReader(networks)
        self.extractor = Extractor(DEFAULTS, networks)

    def look(self, locator: Locator, picture: Picture, region: Rectangle, sizes: Sizes) -> tuple[Proposals, Features]:
        """Give the proposals, and the (n, d) features of their boxes."""
        proposals = locator.propose(self.reader, picture, region, sizes, MOST_BOXES)
        return proposals, np.array([self.features(picture, box) for box in proposals.boxes])

    def features(self, picture: Picture, box: Floats) -> Features:
        """Give the (d,) features of a (4,) box."""
        return self.extractor.extract(picture, rounded(box, picture.size))


def middle_of(box: Floats) -> Floats:
    """Give the part of a (4,) box that the second checker sees."""
    return np.asarray(np.r_[box[:2] + box[2:] * (1 - CLOSER) / 2, box[2:] * CLOSER])


def looked_again(outputs: Floats, closer: Callable[[int], Floats]) -> Floats:
    """Where two labels share a box's (labels,) outputs, average them with those of a closer look at that row."""
    outputs = outputs.copy()
    for row, own in enumerate(outputs):
        if np.sum(own > _RIVAL) > 1:
            outputs[row] = (own + closer(row)) / 2
    return outputs


def raw_scores(heat: Floats, outputs: Floats) -> Floats:
    """(n,), (n, labels) -> (n,): high only where the locator and the checker agree."""
    return np.asarray(np.clip(heat, 0, 1) * outputs.max(axis=1))


@dataclass(frozen=True)
class SceneFinder:
    """A Finder."""

    eyes: Eyes
    locator: Locator
    checker: Checker
    closer: Checker | None
    """Sees only the middle of a box, in more detail. It is fitted if the first confuses labels."""
    sizes: Sizes
    cut: float
    """The raw score from which an object is reported."""

    def find(self, pipeline: "Pipeline", picture: Picture, region: Rectangle, sizes: Sizes) -> list[Found]:
        proposals, features = self.eyes.look(self.locator, picture, region, sizes)
        if not len(features):
            return []
        outputs = self.checker.outputs(features)
        if closer := self.closer:

            def again(row: int) -> Floats:
                middle = self.eyes.features(picture, middle_of(proposals.boxes[row]))
                return np.asarray(closer.outputs(middle[None])[0])

            outputs = looked_again(outputs, again)
        rows = zip(outputs.argmax(axis=1).tolist(), raw_scores(proposals.heat, outputs), proposals.boxes, strict=True)
        return [Found(label, calibrated(raw, self.cut), box) for label, raw, box in rows]

    def state(self) -> State:
        own = {"sizes": np.array(self.sizes), "cut": np.array(self.cut)}
        parts: dict[str, Locator | Checker | None] = {
            "locator": self.locator,
            "checker": self.checker,
            "closer": self.closer,
        }
        return own | sections({name: part.state() for name, part in parts.items() if part})

    @classmethod
    def restore(cls, state: State, pipeline: "Pipeline") -> Self:
        """Undo `state`."""
        eyes = Eyes(pipeline.networks)
        blank = eyes.extractor.extract(ArrayPicture(np.zeros((1, 1), np.uint8)))[None]

        def checker(name: str) -> Checker:
            restored = Checker.restore(section(state, name), len(pipeline.labels))
            if not np.isfinite(restored.outputs(blank)).all():
                raise ValueError("the detector's checker gives no number")
            return restored

        closer = checker("closer") if section(state, "closer") else None
        locator = Locator.restore(section(state, "locator"))
        return cls(eyes, locator, checker("checker"), closer, stored_sizes(state), stored_cut(state["cut"]))
