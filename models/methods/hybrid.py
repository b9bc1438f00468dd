"""The hybrid that Maciel and Peters propose: a weighted mean of the outputs of RBFNs and the SDFN.

On luminance alone the two kinds of network miss much the same pictures. So the RBFN has two halves, one on luminance
and one on the Fourier magnitude, which is the paper's other proposal.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from robosight.models.features.spectrum import magnitude
from robosight.models.maths.arrays import Features, Floats, State, section, sections
from robosight.models.maths.training_set import TrainingSet
from robosight.models.methods import rbfn
from robosight.models.methods.base import Fit, Method, Peak, Recognizer
from robosight.models.methods.correlation import sdfn
from robosight.models.methods.selection import out_of_fold, sample, validation_loss
from robosight.schemas.trainings.training import TrainSettings

# The first of each is what a data set gets that is too small to choose by.
_SDFN_WEIGHTS = (0.25, 0.0, 0.5, 0.75, 1.0)
_SPECTRUM_WEIGHTS = (0.5, 0.25, 0.75, 0.0, 1.0)


@dataclass(frozen=True)
class Hybrid:
    """(1 - w) ((1 - s) luminance RBFN + s spectrum RBFN) + w SDFN. The peak is the SDFN's."""

    radial: Recognizer
    spectral: Recognizer
    correlating: sdfn.Sdfn
    weights: tuple[float, float]
    """w and s."""

    def outputs(self, x: Features) -> Floats:
        return self._with(x, self.correlating.outputs(x))

    def locate(self, x: Features) -> tuple[Floats, list[Peak]]:
        outputs, peaks = self.correlating.locate(x)
        return self._with(x, outputs), peaks

    def _with(self, x: Features, correlations: Floats) -> Floats:
        return _blend(self.radial.outputs(x), self.spectral.outputs(magnitude(x)), correlations, self.weights)

    def state(self) -> State:
        # The RBFN and the SDFN have no name in common.
        spectral = sections({"spectral": self.spectral.state()})
        return {**self.radial.state(), **spectral, **self.correlating.state(), "blend": np.array(self.weights)}


def _blend(radial: Floats, spectral: Floats, correlations: Floats, weights: tuple[float, float]) -> Floats:
    w, s = weights
    return (1 - w) * ((1 - s) * radial + s * spectral) + w * correlations


def _held_out(method: Method, data: TrainingSet, settings: TrainSettings, whole: Fit) -> Floats:
    pinned = settings.model_copy(update=whole.chosen)
    return out_of_fold(data, lambda part: method.fit(part, pinned).recognizer)


def fit(data: TrainingSet, settings: TrainSettings) -> Fit:
    """Fit all three, then weigh them by their held-out outputs. `width` and `ridge` are the luminance RBFN's."""
    on_spectra = settings.model_copy(update={"width": None, "ridge": None})
    filtering = settings.model_copy(update={"ridge": sdfn.USUAL_RIDGE})
    radial = rbfn.METHOD.fit(data, settings)
    spectral = rbfn.METHOD.fit(replace(data, x=magnitude(data.x)), on_spectra)
    correlating, filter_choices = sdfn.choose_and_fit(data, filtering)
    blends = list(
        product(
            _SDFN_WEIGHTS if settings.sdfn_weight is None else [settings.sdfn_weight],
            _SPECTRUM_WEIGHTS if settings.spectrum_weight is None else [settings.spectrum_weight],
        )
    )
    weights = blends[0]
    if len(blends) > 1:
        trial = sample(data)
        first = _held_out(rbfn.METHOD, trial, settings, radial)
        second = _held_out(rbfn.METHOD, replace(trial, x=magnitude(trial.x)), on_spectra, spectral)
        third = _held_out(sdfn.METHOD, trial, filtering, Fit(correlating, filter_choices))
        weights = min(blends, key=lambda blend: validation_loss(_blend(first, second, third, blend), trial.y))
    chosen = {**filter_choices, **radial.chosen, "sdfn_weight": weights[0], "spectrum_weight": weights[1]}
    return Fit(Hybrid(radial.recognizer, spectral.recognizer, correlating, weights), chosen)


def restore(state: State, settings: TrainSettings) -> Hybrid:
    """Undo `Hybrid.state`."""
    w, s = map(float, state["blend"])
    return Hybrid(
        rbfn.restore(state), rbfn.restore(section(state, "spectral")), sdfn.Sdfn(state, settings.max_shift), (w, s)
    )


METHOD = Method(fit, restore)
