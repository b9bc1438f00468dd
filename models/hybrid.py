"""The hybrid that Maciel and Peters propose: a weighted mean of the RBFN's and the SDFN's outputs."""

from dataclasses import dataclass

import numpy as np

from robosight.models import rbfn
from robosight.models.correlation import sdfn
from robosight.models.reading import Peak
from robosight.models.recognizer import Features, Fit, Floats, Method, Recognizer, State, TrainingSet
from robosight.models.selection import out_of_fold, shortfall
from robosight.schemas.training import TrainSettings

# The even blend comes first: it is what a lesson gets that is too small to choose by.
_WEIGHTS = (0.5, 0.35, 0.65, 0.2, 0.8, 0.0, 1.0)


@dataclass(frozen=True)
class Hybrid:
    """(1 - weight) RBFN + weight SDFN. The peak is the SDFN's."""

    radial: Recognizer
    correlating: sdfn.Sdfn
    weight: float

    def outputs(self, x: Features) -> Floats:
        return _blend(self.radial.outputs(x), self.correlating.outputs(x), self.weight)

    def locate(self, x: Features) -> tuple[Floats, Peak]:
        outputs, peak = self.correlating.locate(x)
        return _blend(self.radial.outputs(x[None])[0], outputs, self.weight), peak

    def state(self) -> State:
        # The two have no name in common.
        return {**self.radial.state(), **self.correlating.state(), "sdfn_weight": np.array(self.weight)}


def _blend(radial: Floats, correlating: Floats, weight: float) -> Floats:
    return (1 - weight) * radial + weight * correlating


def fit(data: TrainingSet, settings: TrainSettings) -> Fit:
    """Fit both, then weigh them by their held-out outputs. `width` and `ridge` are the RBFN's."""
    radial = rbfn.METHOD.fit(data, settings)
    filtering = settings.model_copy(update={"ridge": sdfn.USUAL_RIDGE})
    correlating, chosen = sdfn.choose_and_fit(data, filtering)
    chosen = {name: value for name, value in chosen.items() if name != "ridge"} | dict(radial.chosen)
    weight = settings.sdfn_weight
    if weight is None:
        pinned = settings.model_copy(update=chosen)
        filtering = pinned.model_copy(update={"ridge": sdfn.USUAL_RIDGE})
        first = out_of_fold(data, lambda part: rbfn.METHOD.fit(part, pinned).recognizer)
        second = out_of_fold(data, lambda part: sdfn.choose_and_fit(part, filtering)[0])
        weight = min(_WEIGHTS, key=lambda share: shortfall(_blend(first, second, share), data.y))
    return Fit(Hybrid(radial.recognizer, correlating, weight), chosen | {"sdfn_weight": weight})


def restore(state: State, settings: TrainSettings) -> Hybrid:
    """Undo `Hybrid.state`."""
    correlating = sdfn.Sdfn(state, settings.max_shift)
    return Hybrid(rbfn.METHOD.restore(state, settings), correlating, float(state["sdfn_weight"]))


METHOD = Method(fit, restore)
