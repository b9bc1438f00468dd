"""Finding objects that were taught with boxes: a locator fitted to them, and a checker for its proposals."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from robosight.camera.picture import ArrayPicture, Picture
from robosight.models.detection.boxes import rounded
from robosight.models.detection.cells import CellReader, Sizes
from robosight.models.detection.checker import DEFAULTS, Checker
from robosight.models.detection.finding import Found, calibrated, section, sections, stored_cut, stored_sizes
from robosight.models.detection.locator import Locator, Proposals
from robosight.models.features import Extractor
from robosight.models.recognizer import Features, Floats, State
from robosight.schemas.base import Rectangle
from robosight.schemas.networks import NetworkConfig

if TYPE_CHECKING:
    from robosight.models.pipeline import Pipeline

MOST_BOXES = 300


class Eyes:
    """The two networks that detection from boxes runs. They are the same whatever the model's features."""

    def __init__(self, networks: NetworkConfig) -> None:
        self.reader = CellReader(networks)
        self.extractor = Extractor(DEFAULTS, networks)

    def look(self, locator: Locator, picture: Picture, region: Rectangle, sizes: Sizes) -> tuple[Proposals, Features]:
        """Give the proposals, and the (n, d) features of their boxes."""
        proposals = locator.propose(self.reader, picture, region, sizes, MOST_BOXES)
        return proposals, np.array([self.extractor.extract(picture, rounded(b, picture.size)) for b in proposals.boxes])


def raw_scores(heat: Floats, outputs: Floats) -> Floats:
    """(n,), (n, labels) -> (n,): high only where the locator and the checker agree."""
    return np.asarray(np.clip(heat, 0, 1) * outputs.max(axis=1))


@dataclass(frozen=True)
class SceneFinder:
    """A Finder."""

    eyes: Eyes
    locator: Locator
    checker: Checker
    sizes: Sizes
    cut: float
    """The raw score from which an object is reported."""

    def find(self, pipeline: "Pipeline", picture: Picture, region: Rectangle, sizes: Sizes) -> list[Found]:
        proposals, features = self.eyes.look(self.locator, picture, region, sizes)
        if not len(features):
            return []
        outputs = self.checker.outputs(features)
        rows = zip(outputs.argmax(axis=1).tolist(), raw_scores(proposals.heat, outputs), proposals.boxes, strict=True)
        return [Found(label, calibrated(raw, self.cut), box) for label, raw, box in rows]

    def state(self) -> State:
        own = {"sizes": np.array(self.sizes), "cut": np.array(self.cut)}
        return own | sections({"locator": self.locator.state(), "checker": self.checker.state()})

    @classmethod
    def restore(cls, state: State, pipeline: "Pipeline") -> Self:
        """Undo `state`."""
        checker = Checker.restore(section(state, "checker"), len(pipeline.labels))
        locator = Locator.restore(section(state, "locator"))
        eyes = Eyes(pipeline.networks)
        # One reading checks that the shapes of its arrays agree.
        checker.outputs(eyes.extractor.extract(ArrayPicture(np.zeros((1, 1), np.uint8)))[None])
        return cls(eyes, locator, checker, stored_sizes(state), stored_cut(state["cut"]))
