"""Setting the score's scale, the thresholds and the margin from held-out trials."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from robosight.models.evidence import Evidence
from robosight.models.scale import Scale
from robosight.schemas.thresholds import Thresholds
from robosight.schemas.training import TrainSettings


def calibrate(
    evidence: Evidence, scale: Scale, labels: Sequence[str], settings: TrainSettings
) -> tuple[Scale, Thresholds]:
    """Give the fitted scale, and the thresholds on it."""
    if settings.preset:
        return scale, Thresholds(accept=0.8, reject=0.2)
    own = evidence.taught.evidence[evidence.taught.right]
    cut = 0.5 * float(np.median(own)) if len(own) else 0.6
    if len(evidence.unseen):
        cut = max(cut * (len(labels) < 4), float(np.quantile(evidence.unseen.evidence, 0.95)))
    cut = max(cut, evidence.blanks.evidence.max(initial=0) + 0.05)
    return replace(scale, middle=cut, spread=0.08, margin=0.05), Thresholds(accept=0.5, reject=0.2)
