"""A trained version: crop, features, metric, recognizer and the scale of its scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from robosight.camera.luminance import SIDE
from robosight.camera.picture import Picture, Pixels
from robosight.errors import BadInput
from robosight.models.features import Extractor
from robosight.models.lesson import Sample
from robosight.models.metric import Projection, Whitening
from robosight.models.neighbours import Neighbours
from robosight.models.reading import Peak, Reading
from robosight.models.recognizer import Correlator, Features, Recognizer
from robosight.models.scale import Scale
from robosight.schemas.base import Rectangle
from robosight.schemas.networks import NetworkConfig
from robosight.schemas.report import Nearest
from robosight.schemas.thresholds import Thresholds
from robosight.schemas.training import TrainSettings

if TYPE_CHECKING:
    from robosight.models.detection.detector import Detector

_SLOW_SIDE = 288
_SLOW_NUMBERS = 20_000_000


@dataclass(frozen=True, eq=False)
class Pipeline:
    """Everything between a sample and its scores. It never changes, so any thread may use it."""

    settings: TrainSettings
    networks: NetworkConfig
    labels: tuple[str, ...]
    features: Extractor
    length: int
    """How many features a sample has."""
    metric: tuple[Projection, Whitening] | None
    recognizer: Recognizer
    scale: Scale
    thresholds: Thresholds
    neighbours: Neighbours
    detector: "Detector | None" = None

    @cached_property
    def slow(self) -> bool:
        """Whether a read may take more than about 20 ms."""
        return (
            self.settings.features in ("embedding-large", "custom")
            or (self.settings.input_size or 0) > _SLOW_SIDE
            or self.settings.missing != "known"
            or sum(array.size for array in self.recognizer.state().values()) > _SLOW_NUMBERS
        )

    def read(self, sample: Sample, box: Rectangle | None = None, hidden: Picture | None = None) -> Reading:
        """Score every label. `hidden` is a picture of the same size whose pixels that are not black are ignored."""
        features = self.features.extract(sample, box, hidden)
        return self.read_features(features, self.features.crop(sample, box) if isinstance(sample, Picture) else None)

    def read_features(self, features: Features, crop: Rectangle | None = None) -> Reading:
        """Score what `features.extract` gave for `crop`."""
        x, peak = self._measured(features), None
        if self._correlator:
            outputs, peak = self._correlator.locate(x[0])
            if crop:
                peak = Peak((peak.offset[0] * crop.width / SIDE, peak.offset[1] * crop.height / SIDE), peak.psr)
        else:
            outputs = self.recognizer.outputs(x)[0]
        ranking = (-outputs).argsort(kind="stable")
        rivals = max(int(np.count_nonzero(outputs > outputs[ranking[0]] - self.scale.margin)) - 1, 0)
        return Reading(self.scale.score(self.scale.evidence(outputs), ranking[0]), ranking, rivals, crop, peak)

    def nearest(self, sample: Sample, box: Rectangle | None, count: int) -> list[Nearest]:
        """Give the taught examples that are most like the sample, nearest first."""
        return self.neighbours.nearest(self._measured(self.features.extract(sample, box))[0], count)

    def view(self, picture: Picture, box: Rectangle | None = None) -> Pixels:
        """Give what the recognizer sees of a picture."""
        return self.features.view(picture, box)

    @cached_property
    def _correlator(self) -> Correlator | None:
        return self.recognizer if isinstance(self.recognizer, Correlator) else None

    def _measured(self, features: Features) -> Features:
        """(d,) -> (1, k): the features in the space in which the recognizer measures."""
        if len(features) != self.length:
            raise BadInput(
                f"This model takes vectors of {self.length} values, and this has {len(features)}. "
                "Use null for a missing value.",
                code="wrong_length",
            )
        return self.metric[1](self.metric[0](features[None])) if self.metric else features[None]
