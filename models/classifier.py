"""A trained version: crop, features, metric, recognizer and the scale of its scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from robosight.camera.luminance import SIDE
from robosight.camera.picture import Picture, Pixels
from robosight.errors import BadInput
from robosight.models.dataset import Sample
from robosight.models.features.extractor import Extractor, Look
from robosight.models.features.metric import Projection, Whitening
from robosight.models.methods.base import Correlator, Features, Recognizer
from robosight.models.neighbours import Neighbours
from robosight.models.reading import Peak, Reading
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
        return self.read_all([self.look(sample, box, hidden)])[0]

    def look(self, sample: Sample, box: Rectangle | None = None, hidden: Picture | None = None) -> Look:
        """Do the part of `read` that is one sample's own. Whatever is wrong with the sample is raised here."""
        look = self.features.look(sample, box, hidden)
        if look.crop is None and len(look.seen) != self.length:
            raise BadInput(
                f"This model takes vectors of {self.length} values, and this has {len(look.seen)}. "
                "Use null for a missing value.",
                code="wrong_length",
            )
        return look

    def read_all(self, looks: Sequence[Look]) -> list[Reading]:
        """Do the rest of `read`, a step at a time for all the samples, which finds each step's code in the caches."""
        return self.read_features(np.array([*map(self.features.of, looks)]), [look.crop for look in looks])

    def read_features(self, features: Features, crops: Sequence[Rectangle | None]) -> list[Reading]:
        """Score (n, d) features, which were made from these crops."""
        x = self.measured(features)
        peaks: Sequence[Peak | None]
        if self._correlator:
            outputs, peaks = self._correlator.locate(x)
        else:
            outputs, peaks = self.recognizer.outputs(x), [None] * len(x)
        rankings = (-outputs).argsort(kind="stable")
        close = (outputs > outputs.max(axis=1, keepdims=True) - self.scale.margin).sum(axis=1).tolist()
        scores = self.scale.score(self.scale.evidence(outputs), rankings[:, :1])
        return [
            Reading(scores[n], rankings[n], max(close[n] - 1, 0), crop, _in_source_pixels(peaks[n], crop))
            for n, crop in enumerate(crops)
        ]

    def measured(self, x: Features) -> Features:
        """(n, d) -> (n, k): features in the space in which the recognizer measures."""
        return self.metric[1](self.metric[0](x)) if self.metric else x

    def nearest(self, look: Look, count: int) -> list[Nearest]:
        """Give the taught examples that are most like a sample, nearest first."""
        return self.neighbours.nearest(self.measured(self.features.of(look)[None])[0], count)

    def view(self, picture: Picture, box: Rectangle | None = None) -> Pixels:
        """Give what the recognizer sees of a picture."""
        return self.features.view(picture, box)

    @cached_property
    def _correlator(self) -> Correlator | None:
        return self.recognizer if isinstance(self.recognizer, Correlator) else None


def _in_source_pixels(peak: Peak | None, crop: Rectangle | None) -> Peak | None:
    if peak is None or crop is None:
        return peak
    return Peak((peak.offset[0] * crop.width / SIDE, peak.offset[1] * crop.height / SIDE), peak.psr)
