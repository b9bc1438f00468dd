"""When the first look answers alone, and how the two looks did together in the trials."""

from dataclasses import replace
from typing import Any

import numpy as np

from robosight.models.classifier import in_doubt
from robosight.models.scale import Scale
from robosight.models.training.held_out import HeldOutPredictions, HeldOutResults
from robosight.schemas.thresholds import Thresholds

_NOTHING = 0.06
"""With less evidence than this, which is about what unrelated drawings get, the first look needs no second."""
_SURE = 0.9
"""Nor does it from this score up."""
ALWAYS = (0.0, 2.0)


def doubt_between(scale: Scale, thresholds: Thresholds) -> tuple[float, float]:
    """Give the range of first scores that get a second look. It reaches at least from reject to accept."""
    accept, reject = thresholds.for_label("", 1, 0)
    return min(float(scale.score(_NOTHING)), reject), max(_SURE, accept)


def doubtful(first: HeldOutPredictions, scale: Scale, doubt: tuple[float, float]) -> np.ndarray:
    """Say which of the first look's predictions would get a second."""
    pairs = zip(scale.score(first.evidence, first.best), first.lead < scale.margin, strict=True)
    return np.array([in_doubt(score, rivalled, doubt) for score, rivalled in pairs], np.bool_)


def together(
    first: HeldOutResults, first_scale: Scale, second: HeldOutResults, second_scale: Scale, doubt: tuple[float, float]
) -> tuple[HeldOutResults, Scale]:
    """Give each trial as the look that would answer it saw it, and the one scale on which they all then lie."""
    merged: dict[str, Any] = {}
    for name, quick in first.samples.items():
        settled = quick[~doubtful(quick, first_scale, doubt)].standardised(first_scale)
        merged[name] = second.samples[name].standardised(second_scale).unless(settled)
    return replace(second, **merged), Scale(first_scale.family, np.zeros_like(first_scale.middles), spread=1, margin=1)
