"""Setting the score's scale, the thresholds and the margin from held-out trials.

The level that becomes a score of 0.5 is the highest of several estimates, for the rate is an upper bound:

- a level that follows from what held-out views of taught objects reach;
- what taught objects reach when they are left out of the fit, and so stand in for untaught ones;
- what distractors, stock pictures and blank frames reach.

For the default method on our own embeddings, each of these bears only on the label that it was taken for. Other outputs
have no known scale, so there the trials of all labels are pooled as well.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robosight.models.features.extractor import Extractor
from robosight.models.maths.arrays import Floats
from robosight.models.maths.training_set import DISTRACTOR
from robosight.models.scale import MIDDLE_RATE, Scale
from robosight.models.training.held_out import HeldOutPredictions, HeldOutResults
from robosight.models.training.paper_thresholds import retuned
from robosight.schemas.models.thresholds import Limits, Thresholds
from robosight.schemas.trainings.training import TrainSettings

_REJECT = 0.2
_OWN_LEVELS = (0, 0.63, 0.7)
ONLY_LEVELS = (0.275, 0.4, 0.5)
FIRST_LEVELS = (0.275, 0.4, 0.47)
SECOND_LEVELS = (0.275, 0.4, 0.43)
"""What untaught objects reach in a model's only, first or second look, where its own views reach `_OWN_LEVELS`."""
_UNTRIED = 0.2
"""What new views are taken to reach when none could be held out. Before a fixed camera they are taken to match."""
_TWIN_SHARE = 0.7
"""A taught twin raises a label's level no further than this share of its own, or the label would never be named."""
_OWN_VIEWS = 3
"""A label's own level counts as much as the other labels' once it has this many held-out views."""
_NO_RIVAL = 0.06
"""With one label there is no runner-up to count against an untaught object."""
_SITE_OBJECTS = 5
_BLANK_CLEARANCE = 0.05
_WRONG_RATE = 0.01
_DOZENS = 24
_MARGINS = (0.08, 0.3)
_TIE = 1e-3
"""The paper has no margin, but nor can it choose between equal outputs."""


class _Prior(NamedTuple):
    """What is assumed of untaught objects. Levels run from 0 for stock pictures to 1 for a perfect match."""

    share: float
    """How far they get towards a label's own held-out level."""
    least: float
    least_single: float
    """The same for a model of one label, in which nothing stands in for an untaught object."""
    untried: float
    """The level when no view could be held out."""
    pixels: bool = False
    """Without colour, look-alikes are common. Each label then goes by its own views, however many labels there are."""


_MOST_PRIOR = 0.9
_PRIOR_OBJECTS = 20
"""From this many objects on, the prior fades: 19 samples are the fewest that bound a rate of 5%."""
_EMBEDDING_PRIOR = _Prior(share=0.85, least=0.02, least_single=0, untried=0.4)
_PRIORS = {
    "networks": _EMBEDDING_PRIOR,
    "custom": _EMBEDDING_PRIOR,
    "luminance": _Prior(share=0.92, least=0.3, least_single=0.6, untried=0.75, pixels=True),
    "spectrum": _Prior(share=0.92, least=0.3, least_single=0.5, untried=0.75, pixels=True),
    "vector": _Prior(share=0.7, least=0.3, least_single=0, untried=0.6),
}


def fit_scale(
    results: HeldOutResults,
    scale: Scale,
    settings: TrainSettings,
    features: Extractor,
    levels: Sequence[float],
    slips: int = 0,
) -> Scale:
    """Give the scale with its middles, spread and margin.

    `levels` are those of the look. The margin may let so many `slips` through, even among under 100 trials.
    """
    if settings.preset:
        return replace(scale, margin=_TIE)
    untaught, prior = _untaught(results), _PRIORS[features.spec.kind]
    pooled = _level(untaught, MIDDLE_RATE)
    if _site_decides(results):
        middles = np.full(len(scale.family), pooled)
    elif settings.default_recognition:
        middles = _local_levels(results, scale, levels, 1 if features.backgrounds.fixed else _UNTRIED)
        if features.spec.kind == "custom":
            # `levels` are those of our own networks. Another may part objects of one kind far less.
            middles = np.maximum(middles, pooled if scale.family.max() else _prior(results, scale, prior))
    else:
        middles = np.maximum(_prior(results, scale, prior), pooled)
    middles = np.maximum(middles, _floors(results, len(middles)))
    usual = next((np.median(part.evidence) for part in (*untaught, results.stock) if len(part)), 0)
    scale = replace(scale, middles=middles, spread=max(float(np.median(middles) - usual), 0.05) / _odds(MIDDLE_RATE))
    return replace(scale, margin=_margin(_taught(results), scale, slips))


def fit_thresholds(results: HeldOutResults, scale: Scale, labels: Sequence[str], settings: TrainSettings) -> Thresholds:
    """Give the thresholds on a fitted scale."""
    if settings.preset:
        return _paper_thresholds(results, labels, settings.per_label_thresholds)
    rate, untaught, floors = settings.false_accept_rate, _untaught(results), _floors(results, len(labels))
    accept = 0.5
    if rate != MIDDLE_RATE:
        # Beyond what the trials can show, the tail is taken to be logistic, as the scale is.
        assumed = 1 / (1 + math.exp(_odds(MIDDLE_RATE) - _odds(rate)))
        scored = [replace(part, evidence=scale.score(part.evidence, part.best)) for part in untaught]
        accept = min(max(assumed, _level(scored, rate), float(scale.score(floors, np.arange(len(labels))).max())), 1)
    tuned = enumerate(labels if settings.per_label_thresholds else ())
    own = {label: limits for index, label in tuned if (limits := _tuned(index, results, scale, rate, floors[index]))}
    return Thresholds(accept=accept, reject=_REJECT * min(1, 2 * accept), labels=own)


def _paper_thresholds(results: HeldOutResults, labels: Sequence[str], per_label: bool) -> Thresholds:
    """Give the fixed pair of Maciel and Peters, and if asked an `accept` retuned for each object."""
    accepts = zip(labels, retuned(results.outputs, results.labels), strict=True) if per_label else ()
    own = {label: Limits(accept=float(accept)) for label, accept in accepts if not np.isnan(accept)}
    return Thresholds(accept=0.8, reject=_REJECT, labels=own)


def _odds(rate: float) -> float:
    return float(np.log((1 - rate) / rate))


def _taught(results: HeldOutResults) -> HeldOutPredictions:
    """Give the trials of taught objects: the calibration pictures, if they cover every label."""
    site = results.site[results.site.truth != DISTRACTOR]
    return site if np.isin(results.labels, [DISTRACTOR, *site.truth]).all() else results.taught


def _unseen(results: HeldOutResults) -> HeldOutPredictions:
    """Give the same pictures, each judged by a fit that never saw its object."""
    return results.unseen if _taught(results) is results.taught else results.site_unseen


def _site_decides(results: HeldOutResults) -> bool:
    """Say whether the calibration pictures show enough untaught objects to lower the threshold as well as raise it."""
    enough = np.sum(results.site.truth == DISTRACTOR) >= 1 / MIDDLE_RATE
    return bool(enough and results.site_objects >= _SITE_OBJECTS)


def _untaught(results: HeldOutResults) -> list[HeldOutPredictions]:
    """Give the samples of things that must not be named. The rate must hold for each."""
    site = results.site[results.site.truth == DISTRACTOR]
    if _site_decides(results):
        return [site]
    return [part for part in (_unseen(results), results.distractors, site) if len(part)]


def _level(samples: Sequence[HeldOutPredictions], rate: float) -> float:
    """Give the level that at most `rate` of any sample reaches. In a sample, each object counts the same."""
    levels = [-np.inf]
    for sample in filter(len, samples):
        order = np.argsort(-sample.evidence)
        weights = 1 / np.bincount(sample.truth - DISTRACTOR)[sample.truth[order] - DISTRACTOR]
        # One more row than was seen is counted among those above, as in conformal prediction.
        above = (np.cumsum(weights) + weights.mean()) / (weights.sum() + weights.mean())
        level = float(sample.evidence[order[np.searchsorted(above, rate, side="right")]]) + 1e-4
        # The highest of a handful is soon passed.
        levels.append(level + (float(sample.evidence[order[:5]].std()) if len(sample) < 1 / MIDDLE_RATE - 1 else 0))
    return max(levels)


def _floors(results: HeldOutResults, labels: int) -> NDArray[np.float64]:
    """(labels,): the least thresholds: above every blank frame and all but a few stock pictures.

    One label may really look blank, as an empty tray does. It alone then bears its floor, and not the others.
    """
    floors = np.zeros(labels)
    if len(results.stock):
        floors += min(results.stock.evidence.min(), 0)
        stock = np.minimum(results.stock.evidence, np.quantile(results.stock.evidence, 0.99))
        np.maximum.at(floors, results.stock.best, stock)
        np.maximum.at(floors, results.blanks.best, results.blanks.evidence + _BLANK_CLEARANCE)
    return np.maximum(floors, float(np.sort(floors)[-2:][0]))


def _own_levels(results: HeldOutResults, labels: int, usual_views: int = _OWN_VIEWS) -> NDArray[np.float64]:
    """(labels,): the median evidence of each label's right trials, drawn towards the usual label's. NaN with none."""
    taught = _taught(results)
    taught = taught[taught.right]
    views, own = np.bincount(taught.truth, minlength=labels), np.full(labels, np.nan)
    for label in np.flatnonzero(views):
        own[label] = np.median(taught.evidence[taught.truth == label])
    usual = np.median(own[views > 0]) if len(taught) else 0
    return np.asarray((views * own + usual_views * usual) / (views + usual_views))


def _twin_levels(results: HeldOutResults, labels: int) -> NDArray[np.float64]:
    """(labels,): what the objects that were left out reach as each label. -inf if none was taken for it."""
    unseen, twins = _unseen(results), np.full(labels, -np.inf)
    for label in np.unique(unseen.best):
        twins[label] = np.quantile(unseen.evidence[unseen.best == label], 1 - MIDDLE_RATE)
    return twins


def _local_levels(
    results: HeldOutResults, scale: Scale, levels: Sequence[float], untried: float
) -> NDArray[np.float64]:
    """(labels,): levels that depend on a label's own views, and on whatever was taken for that label."""
    labels = len(scale.family)

    def reached(sample: HeldOutPredictions) -> NDArray[np.float64]:
        return np.array([_level([sample[sample.best == label]], MIDDLE_RATE) for label in range(labels)])

    own = _own_levels(results, labels)
    usual = untried if np.isnan(own).all() else float(np.nanmedian(own))
    assumed = np.full(labels, np.interp(usual, _OWN_LEVELS, levels) + _NO_RIVAL * (scale.family.max() == 0))
    twins = np.minimum(_twin_levels(results, labels), _TWIN_SHARE * np.nan_to_num(own, nan=usual))
    shown = map(reached, (results.distractors, results.site[results.site.truth == DISTRACTOR]))
    return np.asarray(np.max([assumed, twins, *shown], axis=0))


def _prior(results: HeldOutResults, scale: Scale, prior: _Prior) -> NDArray[np.float64]:
    """(labels,): the threshold that the spread of each label's own views suggests."""
    base = float(np.median(results.stock.evidence)) if len(results.stock) else 0.0
    span, labels, objects = max(1 - base, 0.1), len(scale.family), scale.family.max() + 1
    if prior.pixels:
        own = prior.share * (_own_levels(results, labels, 0) - base)
        reached = np.maximum(own, _twin_levels(results, labels) - base)
    else:
        reached = min(1, _PRIOR_OBJECTS / objects) ** 0.5 * prior.share * (_own_levels(results, labels) - base)
    levels = np.clip(reached / span, prior.least, _MOST_PRIOR)
    if objects == 1:
        levels = np.maximum(levels + _NO_RIVAL, prior.least_single)
    return np.asarray(base + span * np.nan_to_num(levels, nan=prior.untried))


def _margin(taught: HeldOutPredictions, scale: Scale, slips: int) -> float:
    """Give the least lead over the runner-up at which few held-out pictures are named wrongly."""
    wrong = taught[~taught.right & (scale.score(taught.evidence, taught.best) >= 0.5)]
    allowed = max(int(_WRONG_RATE * len(taught)), slips if len(taught) >= _DOZENS else 0)
    leads: Floats = np.sort(wrong.lead)[::-1][allowed:]
    return float(np.clip(leads.max(initial=0) + 1e-4, *_MARGINS))


def _tuned(label: int, results: HeldOutResults, scale: Scale, rate: float, floor: float) -> Limits | None:
    """Put a label's `accept` midway between what is taken for it and its own held-out pictures above that.

    The label may pass its share of the false accepts. With nothing of its own above them it is left untuned.
    """
    taught = _taught(results)
    highest = floor
    for sample in (*_untaught(results), taught):
        taken = np.sort(sample.evidence[(sample.best == label) & ~sample.right])[::-1]
        highest = float(taken[int(rate * len(sample) / len(scale.family)) :].max(initial=highest))
    own = taught.evidence[taught.right & (taught.best == label) & (taught.evidence > highest)]
    if not len(own):
        return None
    return Limits(accept=float(scale.score((highest + float(np.quantile(own, 0.25))) / 2, label)))
