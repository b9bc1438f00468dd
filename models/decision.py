"""From scores to an answer: the two thresholds of Maciel and Peters, the margin, and groups."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from robosight.models.classifier import Prediction
from robosight.schemas.answering.answers import Status
from robosight.schemas.models.thresholds import Thresholds

Pair = tuple[float, float]
"""Accept, then reject."""


def thresholds_in_force(calibrated: Thresholds, user: Thresholds, label: str) -> Pair:
    """Give a label's thresholds: the user's for the label, for the model, then calibration's."""
    return user.for_label(label, *calibrated.for_label(label, 1.0, 0.0))


class Decision(NamedTuple):
    """The status of the best label, and the group that can be named with or without it."""

    status: Status
    group: str | None


def decide(prediction: Prediction, labels: Sequence[str], pair: Pair, group_of: Mapping[str, str]) -> Decision:
    """Judge a reading by its best label's thresholds."""
    accept, reject = pair
    score = prediction.scores.item(prediction.ranking.item(0))
    if score < accept:
        return Decision("unknown" if score < reject else "uncertain", None)
    groups = {group_of.get(labels[index]) for index in prediction.ranking[: prediction.rivals + 1].tolist()}
    return Decision("uncertain" if prediction.rivals else "match", groups.pop() if len(groups) == 1 else None)


def reason(prediction: Prediction, labels: Sequence[str], pair: Pair) -> str:
    """Say in a sentence why `decide` gives what it gives."""
    accept, reject = pair
    label, score = labels[prediction.ranking[0]], prediction.scores[prediction.ranking[0]]
    start = f'"{label}" scores {score:.3f}'
    if score < reject:
        return f"{start}, below reject ({reject:.3f}): this looks like nothing that was taught."
    if score < accept:
        return f"{start}, below accept ({accept:.3f}). If it is right, teach this view."
    if prediction.rivals:
        rival = prediction.ranking[1]
        return f'{start}, but "{labels[rival]}" is too close to tell apart, at {prediction.scores[rival]:.3f}.'
    return f"{start}, at or above accept ({accept:.3f}), and no other label is close."
