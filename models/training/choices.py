"""What training decides for each model, by trials: turned copies, and how much each network counts."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from robosight.models.maths.training_set import DISTRACTOR
from robosight.models.scale import Scale
from robosight.models.training.context import TrainingContext
from robosight.models.training.cross_validation import CrossValidation
from robosight.models.training.held_out import HeldOutPredictions, HeldOutResults, clearly_wrong
from robosight.models.training.look import Look

_NEW_VIEW = 0.7
"""For a label of one view, which cannot be held out: the share of its outputs that another view would get."""
_USUAL_WEIGHT = 0.75
_LEAST_WEIGHT = 0.3
_WEIGHT_PER_RECALL = 3
_FALSE_ACCEPT_RATES = np.linspace(0.01, 0.2, 10)


def told_apart_by_angle(
    look: Look, turned: NDArray[np.bool_], scale: Scale, context: TrainingContext
) -> tuple[int, int] | None:
    """Give two labels that only their angle tells apart, such as "upright" and "upside down", if there are any.

    A fit to the upright rows is shown the `turned` ones. The sign is that most examples of a label are clearly taken
    for one other label at some angle, and none of them while upright. Twins, which are confused anyway, do not count.
    """
    rows = np.flatnonzero(turned)
    if look.data.labels < 2 or not len(rows):
        return None
    data = look.data
    upright = replace(look, data=data.only(~np.isin(np.arange(len(data.y)), rows))[0])
    asked = np.flatnonzero(upright.data.original)[: len(look.queries)]
    outputs = CrossValidation(upright.data, look.settings, upright.learned, context).held_out(asked, look.queries)
    outputs = np.where(np.isnan(outputs), _NEW_VIEW * upright.learned.outputs(look.queries), outputs)
    standing = HeldOutPredictions.of(outputs, upright.data.y[asked], scale)
    lying = HeldOutPredictions.of(upright.learned.outputs(data.x[rows]), data.y[rows], scale)
    lying = lying[clearly_wrong(lying, standing) & (lying.truth != DISTRACTOR)]
    example = np.cumsum(data.original)[rows[lying.row]]
    for label, other in sorted(set(zip(lying.truth.tolist(), lying.best.tolist(), strict=True))):
        own = standing.best[standing.truth == label]
        taken = np.unique(example[(lying.truth == label) & (lying.best == other)])
        if 2 * len(taken) > len(own) and other not in own and scale.family[label] != scale.family[other]:
            return label, other
    return None


def second_look_weight(first: HeldOutResults, second: HeldOutResults) -> float:
    """Give the second look's part in the outputs: more where it names more than the first, as with kinds of thing.

    It moves smoothly with the trials, so that one more example never flips it.
    """
    if not all(len(results.taught) and len(results.unseen) for results in (first, second)):
        return _USUAL_WEIGHT
    return round(
        float(np.clip(_USUAL_WEIGHT + _WEIGHT_PER_RECALL * (_recall(second) - _recall(first)), _LEAST_WEIGHT, 1)), 2
    )


def _recall(results: HeldOutResults) -> float:
    """Give the share of held-out examples that are named right, as a mean over some rates of false accepts."""
    cuts = np.quantile(results.unseen.evidence, 1 - _FALSE_ACCEPT_RATES)
    return float(np.mean(results.taught.right & (results.taught.evidence > cuts[:, None])))
