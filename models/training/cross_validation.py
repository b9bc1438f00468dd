"""Fitting again with parts of the data set left out."""

import numpy as np
from numpy.typing import NDArray

from robosight.errors import BadInput
from robosight.models.maths.arrays import Features, Floats, Indices
from robosight.models.maths.training_set import DISTRACTOR, TrainingSet
from robosight.models.methods.base import Fit
from robosight.models.training.context import TrainingContext
from robosight.models.training.fitting import Learned, learn
from robosight.models.training.parallel import mapped
from robosight.schemas.trainings.training import TrainSettings

_LARGE = 1000
"""From this many examples on, a few folds already give more held-out rows than calibration needs."""
_LARGE_FOLDS = 4
_OBJECT_FOLDS = 8


class CrossValidation:
    """Outputs for rows that a fit has not seen. The metric is fitted anew each time, or it would leak the labels."""

    def __init__(self, data: TrainingSet, settings: TrainSettings, whole: Learned, context: TrainingContext) -> None:
        chosen = {name: value for name, value in whole.fit.chosen.items() if name in TrainSettings.model_fields}
        self._settings = settings.model_copy(update=chosen)
        self._data, self._context = data, context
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
        most = _LARGE_FOLDS if self._data.original.sum() > _LARGE else None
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
        fits = mapped(
            lambda fold: self._without((dealt == fold) | never, x[asked == fold]), folds, stage, self._context
        )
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
