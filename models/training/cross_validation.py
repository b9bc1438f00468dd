"""One fit of everything that depends on the labels, and the same fit with parts of the data set left out."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from robosight.errors import BadInput
from robosight.models.dataset import TrainingContext
from robosight.models.features.metric import Whitening, as_centres, fit_whitening
from robosight.models.methods.base import DISTRACTOR, Features, Fit, Floats, Indices, TrainingSet
from robosight.models.methods.registry import method_for
from robosight.models.training.parallel import mapped
from robosight.schemas.training import EMBEDDINGS, TrainSettings

_CHUNK = 1024
_LARGE = 6000
"""From this many rows on, a few folds already give more held-out rows than calibration needs."""
_LARGE_FOLDS = 4
_OBJECT_FOLDS = 8
_HEIGHTS = (0.6, 1.4)


@dataclass(frozen=True)
class Learned:
    """The metric, for an embedding, and the method fitted behind it."""

    whitening: Whitening | None
    fit: Fit

    def outputs(self, x: Features) -> Floats:
        """(m, d) -> (m, labels)."""
        parts = (x[start : start + _CHUNK] for start in range(0, len(x), _CHUNK))
        outputs = self.fit.recognizer.outputs
        return np.concatenate([outputs(self.whitening(part) if self.whitening else part) for part in parts])


def learn(data: TrainingSet, settings: TrainSettings) -> Learned:
    """Fit the chosen method. An embedding's rows come projected, with the stock pictures in groups below 0."""
    method = method_for(settings)
    if settings.features not in EMBEDDINGS:
        return Learned(None, method.fit(data, settings))
    whitening = fit_whitening(data)
    if settings.default_method:
        return Learned(whitening, method.fit(replace(data, x=whitening(data.x)), settings))
    # The papers' methods are defined by what they are taught: the stock pictures only place their origin.
    data, _ = data.only(data.group >= 0)
    return Learned(whitening, method.fit(replace(data, x=as_centres(whitening(data.x))), settings))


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


class CrossValidation:
    """Outputs for rows that a fit has not seen. The metric is fitted anew each time, or it would leak the labels."""

    def __init__(self, data: TrainingSet, settings: TrainSettings, whole: Learned, context: TrainingContext) -> None:
        chosen = {name: value for name, value in whole.fit.chosen.items() if name in TrainSettings.model_fields}
        self._settings = settings.model_copy(update=chosen)
        self._data, self._bench = data, context
        self._given = Fit(whole.fit.recognizer) if whole.whitening else whole.fit

    def held_out(self, asked: Indices, x: Features) -> Floats:
        """(asked rows, labels): outputs for `x` from a fit without their group. NaN if that lacks their label."""
        data = self._data
        views = np.bincount(np.unique(np.stack([data.y - DISTRACTOR, data.group]), axis=1)[0])
        alone = np.isin(data.group, data.group[(views[data.y - DISTRACTOR] < 2) & (data.y != DISTRACTOR)])
        outputs = np.full((len(asked), data.labels), np.nan, np.float32)
        if self._given.held_out is not None:
            outputs[~alone[asked]] = self._given.held_out[asked[~alone[asked]]]
            return outputs
        dealt = np.where(alone, -1, data.folds())
        return self._tried(outputs, x, dealt[asked], dealt, "cross-validation")

    def unseen(self, x: Features, y: Indices, family: Indices, doubtful: NDArray[np.bool_]) -> Floats:
        """(m, labels): outputs for rows `x` from a fit that never saw their label's family. NaN with only one.

        The `doubtful` rows of the training set are in no fit: under a wrong label they would give an object away.
        """
        outputs = np.full((len(y), self._data.labels), np.nan, np.float32)
        fold_of = np.append(family % _OBJECT_FOLDS, -1)  # DISTRACTOR indexes the last.
        most = _LARGE_FOLDS if len(self._data.y) > _LARGE else None
        return self._tried(outputs, x, fold_of[y], fold_of[self._data.y], "calibration", most, doubtful)

    def _tried(
        self,
        outputs: Floats,
        x: Features,
        asked: Indices,
        dealt: Indices,
        stage: str,
        most: int | None = None,
        never: NDArray[np.bool_] | bool = False,
    ) -> Floats:
        """Fill in the outputs of the rows `x`, each from a fit without the rows dealt to the fold that it asks for."""
        folds = np.unique(asked[asked >= 0])[:most].tolist()
        fits = mapped(lambda fold: self._without((dealt == fold) | never, x[asked == fold]), folds, stage, self._bench)
        for fold, found in zip(folds, fits, strict=True):
            if found is not None:
                outputs[asked == fold] = found
        return outputs

    def _without(self, left_out: NDArray[np.bool_], x: Features) -> Floats | None:
        if (self._data.y[~left_out] == DISTRACTOR).all():
            return None
        part, present = self._data.only(~left_out)
        try:
            learned = learn(part, self._settings)
        except BadInput as error:
            if error.code != "needs_negatives":
                raise
            return None
        found = learned.outputs(x)
        outputs = np.repeat(np.minimum(found.min(axis=1, keepdims=True), 0), self._data.labels, axis=1)
        outputs[:, present] = found
        return outputs
