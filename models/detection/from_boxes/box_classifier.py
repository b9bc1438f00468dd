"""A recogniser for boxes: an embedding, the metric and the RBFN, fitted to crops as detection will make them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from robosight.models.features.metric import Projection, Whitening
from robosight.models.maths.arrays import Features, Floats, State
from robosight.models.maths.training_set import TrainingSet
from robosight.models.methods import rbfn
from robosight.models.methods.base import Fit
from robosight.models.training.fitting import Learned, learn
from robosight.schemas.trainings.training import TrainSettings


@dataclass(frozen=True)
class BoxClassifier:
    """It has an output for every label of the model, which is 0 for those that it was not fitted to."""

    projection: Projection
    learned: Learned
    spread: Features
    """(own labels, the model's labels): 1 where they are the same."""

    @classmethod
    def fit(cls, projection: Projection, data: TrainingSet, keep: NDArray[np.bool_]) -> Self:
        """Fit to some of the projected rows, among which some labels may be missing."""
        part, present = data.only(keep)
        settings = TrainSettings(features="embedding", method="rbfn")
        return cls(projection, learn(part, settings), np.eye(data.labels, dtype=np.float32)[present])

    def outputs(self, x: Features) -> Floats:
        """(m, d) -> (m, labels), from 0 to 1."""
        return np.clip(self.learned.outputs(self.projection(x)), 0, 1) @ self.spread

    def state(self) -> State:
        """Give the arrays to save."""
        own = {"present": self.spread.argmax(axis=1), **self.learned.fit.recognizer.state()}
        return vars(self.projection) | vars(self.learned.whitening) | own

    @classmethod
    def restore(cls, state: State, labels: int) -> Self:
        """Undo `state`."""
        learned = Learned(Whitening(state["centre"], state["matrix"]), Fit(rbfn.restore(state)), "rbfn")
        spread = np.eye(labels, dtype=np.float32)[state["present"]]
        return cls(Projection(state["mean"], state["scale"], state["axes"]), learned, spread)
