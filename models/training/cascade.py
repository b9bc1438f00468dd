"""The second look: its fit, when the first answers without it, and how the two did together in the trials."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from robosight.models.classifier import SecondStage, in_doubt
from robosight.models.features.extractor import Extractor
from robosight.models.features.metric import Projection, Whitening
from robosight.models.scale import Scale
from robosight.models.training.calibration import SECOND_LEVELS, fit_scale, fit_thresholds
from robosight.models.training.choices import second_look_weight
from robosight.models.training.held_out import HeldOutOutputs, HeldOutPredictions, HeldOutResults
from robosight.models.training.look import Look
from robosight.schemas.reports.report import share

_NOTHING = 0.06
"""With less evidence than this, which is about what unrelated drawings get, the first look needs no second."""
_SURE = 0.9
"""Nor does it from this score up."""
_ALWAYS = (0.0, 2.0)


class Calibrated(NamedTuple):
    """Trials, and the scale that makes scores of them."""

    results: HeldOutResults
    scale: Scale


class Cascade(NamedTuple):
    """A model's looks, as fitted."""

    stage: SecondStage | None
    strongest: Calibrated
    """Every trial as the last look saw it."""
    answered: Calibrated
    """Each trial as the look that would answer it saw it."""
    second_looks: float | None
    """The share of held-out examples that the first look hands on."""


def fit_cascade(
    first: Calibrated, first_outputs: HeldOutOutputs, look: Look, raw: Scale, features: Extractor, labels: Sequence[str]
) -> Cascade:
    """Fit `look`, which has the features of both, and calibrate its blend with the first."""
    outputs = look.trials(raw)
    weight = second_look_weight(first.results, look.results(outputs, raw))
    results = look.results(outputs.blended(first_outputs, weight), raw)
    # An example that even this look takes for another label is an odd one, and must not make every label shy.
    second = Calibrated(results, fit_scale(results, raw, look.settings, features, SECOND_LEVELS, slips=1))

    # Whatever rate was asked for, no score between reject and accept is left to the first look.
    accept, reject = fit_thresholds(*first, labels, look.settings).for_label("", 1, 0)
    doubt = min(float(first.scale.score(_NOTHING)), reject), max(_SURE, accept)
    if features.spec.second_look and features.spec.second_look.always:
        doubt = _ALWAYS
    metric = cast("tuple[Projection, Whitening]", look.metric)
    stage = SecondStage(metric, look.learned.fit.recognizer, second.scale, weight, doubt)
    second_looks = share(_doubtful(first.results.taught, first.scale, doubt))
    return Cascade(stage, second, _together(first, second, doubt), second_looks)


def _doubtful(first: HeldOutPredictions, scale: Scale, doubt: tuple[float, float]) -> NDArray[np.bool_]:
    pairs = zip(scale.score(first.evidence, first.best), first.lead < scale.margin, strict=True)
    return np.array([in_doubt(score, rivalled, doubt) for score, rivalled in pairs], np.bool_)


def _together(first: Calibrated, second: Calibrated, doubt: tuple[float, float]) -> Calibrated:
    merged: dict[str, Any] = {}
    for name, quick in first.results.samples.items():
        settled = quick[~_doubtful(quick, first.scale, doubt)].standardised(first.scale)
        merged[name] = second.results.samples[name].standardised(second.scale).unless(settled)
    standard = Scale(first.scale.family, np.zeros_like(first.scale.middles), spread=1, margin=1)
    return Calibrated(replace(second.results, **merged), standard)
