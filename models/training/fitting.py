"""One fit of everything that depends on the labels: the metric, and the method behind it."""

from dataclasses import dataclass, replace

import numpy as np

from robosight.models.features.metric import Whitening, as_centres, fit_whitening
from robosight.models.maths.arrays import Features, Floats
from robosight.models.maths.training_set import DISTRACTOR, TrainingSet
from robosight.models.methods.base import Fit
from robosight.models.methods.registry import kind_for, method_of
from robosight.schemas.trainings.training import EMBEDDINGS, TrainSettings

_CHUNK = 1024
_HEIGHTS = (0.6, 1.4)


@dataclass(frozen=True)
class Learned:
    """The metric, for an embedding, and the method fitted behind it."""

    whitening: Whitening | None
    fit: Fit
    kind: str
    """The recognizer's row in the registry."""

    def outputs(self, x: Features) -> Floats:
        """(m, d) -> (m, labels)."""
        parts = (x[start : start + _CHUNK] for start in range(0, len(x), _CHUNK))
        outputs = self.fit.recognizer.outputs
        return np.concatenate([outputs(self.whitening(part) if self.whitening else part) for part in parts])


def learn(data: TrainingSet, settings: TrainSettings) -> Learned:
    """Fit the chosen method. An embedding's rows come projected, with the stock pictures in groups below 0."""
    kind = kind_for(settings, missing=bool(np.isnan(data.x.sum())))
    method = method_of(kind)
    if settings.features not in EMBEDDINGS:
        return Learned(None, method.fit(data, settings), kind)
    whitening = fit_whitening(data)
    if settings.default_method:
        return Learned(whitening, method.fit(replace(data, x=whitening(data.x)), settings), kind)
    # The papers' methods are defined by what they are taught: the stock pictures only place their origin.
    data, _ = data.only(data.group >= 0)
    return Learned(whitening, method.fit(replace(data, x=as_centres(whitening(data.x))), settings), kind)


def even_heights(data: TrainingSet) -> Floats:
    """(labels,): targets that stop a label with many views from outbidding one with few.

    An output for any new picture, of the object or not, grows with the number of the label's views. Repeats
    count for a little, and labels within a factor of two of the usual size are left as they are.
    """
    _, first = np.unique(np.stack([data.y, data.group]), axis=1, return_index=True)
    views, examples = (np.bincount(y - DISTRACTOR)[1:] for y in (data.y[first], data.y[data.original]))
    logs = np.log(views * examples) / 2
    lack = logs.mean() - logs
    return np.asarray(np.clip(np.exp((lack - np.clip(lack, -np.log(2), np.log(2))) / 2), *_HEIGHTS))
