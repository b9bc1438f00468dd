"""Choosing among a method's settings by fitting again on parts of the training set."""

from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from robosight.models.maths.arrays import Floats, Indices
from robosight.models.maths.sampling import balanced
from robosight.models.maths.training_set import DISTRACTOR, TrainingSet
from robosight.models.methods.base import Recognizer

Choice = TypeVar("Choice")

_TRIAL_ROWS = 300
_TRIAL_LABELS = 25


def out_of_fold(data: TrainingSet, fit: Callable[[TrainingSet], Recognizer], folds: int = 4) -> Floats:
    """(n, labels): each row's outputs from a fit without its fold. NaN for a label which that fit lacked."""
    outputs = np.full((len(data.y), data.labels), np.nan)
    dealt = data.folds(folds)
    for fold in np.unique(dealt):
        part, present = data.only(dealt != fold)
        # A part with one class has nothing to tell apart, and some methods refuse it.
        if len(np.unique(part.y)) > 1:
            outputs[np.ix_(dealt == fold, present)] = fit(part).outputs(data.x[dealt == fold])
    return outputs


def validation_loss(outputs: Floats, y: Indices) -> float:
    """Say how badly held-out outputs part right from wrong, whatever their scale. 0 if nothing can be told.

    It is the share of rows ranked wrongly, plus the chance that a wrong output beats the right output of any
    row (1 - AUC). The gap between right and wrong, in deviations, breaks ties.
    """
    own = y[:, None] == np.arange(outputs.shape[1])
    wrong = np.where(own | np.isnan(outputs), -np.inf, outputs).max(axis=1)
    right = outputs[own]
    known = ~np.isnan(right)
    right, rivals, wrong = right[known], wrong[y != DISTRACTOR][known], np.sort(wrong[wrong > -np.inf])
    if not len(right) or not len(wrong):
        return 0.0
    beaten = 1 - np.searchsorted(wrong, right).mean() / len(wrong)
    gap = (right.mean() - wrong.mean()) / (right.std() + wrong.std() + 1e-9)
    return float(np.mean(rivals >= right) + beaten - 0.05 * np.tanh(gap / 2))


def best_of(choices: Iterable[Choice], data: TrainingSet, fit: Callable[[TrainingSet, Choice], Recognizer]) -> Choice:
    """Give the first choice that does as well as any out of fold, to within one standard error.

    With a few dozen examples, a smaller lead is more often luck than merit. So list the safest choice first.
    """
    options = list(choices)
    if len(options) == 1:
        return options[0]
    trial = sample(data)

    def loss(choice: Choice) -> float:
        return validation_loss(out_of_fold(trial, lambda part: fit(part, choice)), trial.y)

    losses = np.array([loss(choice) for choice in options])
    share = np.clip(losses.min(), 0, 2) / 2  # The loss is the sum of two shares.
    error = np.sqrt(2 * share * (1 - share) / len(trial.y))
    return options[int(np.argmax(losses <= losses.min() + error + 1e-6))]


def sample(data: TrainingSet) -> TrainingSet:
    """Thin a large set out, so that choosing costs the same at any size: augmentations go first, then labels."""
    if len(data.y) <= _TRIAL_ROWS:
        return data
    kept = [DISTRACTOR, *np.linspace(0, data.labels - 1, min(data.labels, _TRIAL_LABELS)).astype(int)]
    rows = np.flatnonzero(data.original & np.isin(data.y, kept))
    return data.only(np.isin(np.arange(len(data.y)), rows[balanced(data.y[rows], _TRIAL_ROWS)]))[0]
