"""A classifier: crop, features, metric, recognizer and the scale of its scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robosight.camera.luminance import SIDE
from robosight.camera.picture import Picture, Pixels
from robosight.errors import BadInput
from robosight.models.dataset import Sample
from robosight.models.features.extractor import Extractor, Preprocessed
from robosight.models.features.metric import Projection, Whitening
from robosight.models.maths.arrays import Features, Floats
from robosight.models.methods.base import Correlator, Peak, Recognizer
from robosight.models.neighbours import Neighbours
from robosight.models.scale import Scale
from robosight.schemas.base import Rectangle
from robosight.schemas.models.thresholds import Thresholds
from robosight.schemas.networks import NetworkConfig
from robosight.schemas.reports.report import Nearest
from robosight.schemas.trainings.training import TrainSettings

_SLOW_MS = 20
_SLOW_NUMBERS = 20_000_000


class FirstLook(NamedTuple):
    """What the second look builds on."""

    features: Features
    outputs: Floats


class Prediction(NamedTuple):
    """Scores for every taught label."""

    scores: NDArray[np.float64]
    """(labels,), each in [0, 1]."""
    ranking: NDArray[np.intp]
    """Indices of the labels, best first, ranked before the scores were clipped."""
    rivals: int = 0
    """How many runners-up lie within the calibrated margin of the best."""
    crop: Rectangle | None = None
    """The part of the picture that was looked at. None for a vector."""
    peak: Peak | None = None
    doubt: FirstLook | None = None
    """Given while a second look is still to be taken."""
    second_look: bool = False


@dataclass(frozen=True, eq=False)
class SecondStage:
    """The classifier of the second look, on the features of both."""

    metric: tuple[Projection, Whitening]
    recognizer: Recognizer
    scale: Scale
    weight: float
    """Its part in the outputs. The rest is the first look's."""
    doubt: tuple[float, float]
    """The first look settles scores below the one, and from the other up if there is no rival."""


@dataclass(frozen=True, eq=False)
class Classifier:
    """Everything between a sample and its scores. It never changes, so any thread may use it."""

    settings: TrainSettings
    networks: NetworkConfig
    labels: tuple[str, ...]
    features: Extractor
    length: int
    """How many features the first look at a sample has."""
    metric: tuple[Projection, Whitening] | None
    recognizer: Recognizer
    recognizer_kind: str
    scale: Scale
    thresholds: Thresholds
    neighbours: Neighbours
    second: SecondStage | None = None

    @cached_property
    def slow(self) -> bool:
        """Whether a first look may take more than about 20 ms."""
        return (
            self.features.spec.cost_ms > _SLOW_MS
            or self.settings.missing != "known"
            or sum(array.size for array in self.recognizer.state().values()) > _SLOW_NUMBERS
        )

    def predict(self, sample: Sample, box: Rectangle | None = None, hidden: Picture | None = None) -> Prediction:
        """Score every label. `hidden` is a picture of the same size whose pixels that are not black are ignored."""
        preprocessed = self.preprocess(sample, box, hidden)
        return self.look_again(preprocessed, self.predict_all([preprocessed])[0])

    def preprocess(self, sample: Sample, box: Rectangle | None = None, hidden: Picture | None = None) -> Preprocessed:
        """Do the part of `predict` that is one sample's own. Whatever is wrong with the sample is raised here."""
        preprocessed = self.features.preprocess(sample, box, hidden)
        if preprocessed.crop is None and len(preprocessed.seen) != self.length:
            raise BadInput(
                f"This model takes vectors of {self.length} values, and this has {len(preprocessed.seen)}. "
                "Use null for a missing value.",
                code="wrong_length",
            )
        return preprocessed

    def predict_all(self, batch: Sequence[Preprocessed]) -> list[Prediction]:
        """Take the first look, a step at a time for all the samples, so that each step's code stays cached."""
        return self.predict_features(
            np.array([*map(self.features.of, batch)]), [preprocessed.crop for preprocessed in batch]
        )

    def predict_features(self, features: Features, crops: Sequence[Rectangle | None]) -> list[Prediction]:
        """Score (n, d) features of the first look, which were made from these crops."""
        x = self.measured(features)
        peaks: Sequence[Peak | None]
        if self._correlator:
            outputs, peaks = self._correlator.locate(x)
        else:
            outputs, peaks = self.recognizer.outputs(x), [None] * len(x)
        predictions = []
        for n, (scores, ranking, rivals) in enumerate(_scored(outputs, self.scale)):
            peak = _in_source_pixels(peaks[n], crops[n])
            doubtful = self.second and in_doubt(scores.item(ranking.item(0)), rivals > 0, self.second.doubt)
            doubt = FirstLook(features[n], outputs[n]) if doubtful else None
            predictions.append(Prediction(scores, ranking, rivals, crops[n], peak, doubt))
        return predictions

    def look_again(self, preprocessed: Preprocessed, first: Prediction) -> Prediction:
        """Take the second look, if the first left doubt."""
        return self.reconsider(first, self.features.of_second_look(preprocessed)) if first.doubt else first

    def reconsider(self, first: Prediction, added: Features) -> Prediction:
        """Do `look_again` with the features that the second look adds."""
        if not (self.second and first.doubt):
            return first
        (projection, whitening), weight = self.second.metric, self.second.weight
        outputs = self.second.recognizer.outputs(whitening(projection(np.append(first.doubt.features, added)[None])))
        ((scores, ranking, rivals),) = _scored(weight * outputs + (1 - weight) * first.doubt.outputs, self.second.scale)
        return Prediction(scores, ranking, rivals, first.crop, second_look=True)

    def evidence(self, features: Features) -> Floats:
        """(n, d) -> (n, labels): what the first look scores by, for a head that weighs it in its own way."""
        return self.scale.evidence(self.recognizer.outputs(self.measured(features)))

    def measured(self, x: Features) -> Features:
        """(n, d) -> (n, k): features in the space in which the recognizer measures."""
        return self.metric[1](self.metric[0](x)) if self.metric else x

    def nearest(self, preprocessed: Preprocessed, count: int) -> list[Nearest]:
        """Give the taught examples that are most like a sample, nearest first."""
        return self.neighbours.nearest(self.measured(self.features.of(preprocessed)[None])[0], count)

    def view(self, picture: Picture, box: Rectangle | None = None) -> Pixels:
        """Give what the recognizer sees of a picture."""
        return self.features.view(picture, box)

    @cached_property
    def _correlator(self) -> Correlator | None:
        return self.recognizer if isinstance(self.recognizer, Correlator) else None


def in_doubt(score: float, rivalled: bool, doubt: tuple[float, float]) -> bool:
    """Say whether a first look with this best score needs a second."""
    return score >= doubt[0] and (rivalled or score < doubt[1])


def _scored(outputs: Floats, scale: Scale) -> Iterator[tuple[NDArray[np.float64], NDArray[np.intp], int]]:
    """Give the scores, the ranking and the number of rivals for each row of (n, labels) outputs."""
    rankings = (-outputs).argsort(kind="stable")
    close = (outputs > outputs.max(axis=1, keepdims=True) - scale.margin).sum(axis=1).tolist()
    scores = scale.score(scale.evidence(outputs), rankings[:, :1])
    return zip(scores, rankings, [max(count - 1, 0) for count in close], strict=True)


def _in_source_pixels(peak: Peak | None, crop: Rectangle | None) -> Peak | None:
    if peak is None or crop is None:
        return peak
    return Peak((peak.offset[0] * crop.width / SIDE, peak.offset[1] * crop.height / SIDE), peak.psr)
