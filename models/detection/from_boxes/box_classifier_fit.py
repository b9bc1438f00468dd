"""Fitting the box classifier to augmented objects, and to what was proposed in held-out pictures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from robosight.models.detection.evaluation import Matches
from robosight.models.detection.from_boxes.box_classifier import BoxClassifier
from robosight.models.detection.from_boxes.head import raw_scores
from robosight.models.detection.from_boxes.views import SceneViews
from robosight.models.detection.proposals.proposer import Proposals
from robosight.models.features.metric import fit_projection
from robosight.models.features.specs import Block
from robosight.models.maths.arrays import Features, Floats, Indices
from robosight.models.maths.sampling import spaced
from robosight.models.maths.training_set import DISTRACTOR, TrainingSet
from robosight.schemas.trainings.detector_training import Place

NEVER_HELD_OUT = -1
_MOST_PROPOSALS = 2000
_UPRIGHT_GAIN = 0.1


@dataclass(frozen=True)
class Searched:
    """A picture's proposals, and what each really is."""

    studied: SceneViews
    fold: int
    proposals: Proposals
    features: Features
    """(n, d)"""
    truth: Indices
    """The label, or DISTRACTOR."""
    clear: NDArray[np.bool_]
    """Whether it is plainly the one or the other, and so fit to learn from."""
    unboxed: dict[int, Place]


HeldOut = dict[int, Floats]
"""By a picture's index, the (n, labels) outputs for its proposals from a box classifier that never saw it."""


def matches_of(searched: Sequence[Searched], outputs: HeldOut) -> Matches:
    """Judge the proposals, less those of objects that the teacher left out."""
    per_picture = []
    for index, own in outputs.items():
        one = searched[index]
        rows = [row for row in range(len(own)) if row not in one.unboxed]
        scores, labels = raw_scores(one.proposals.objectness, own)[rows], own[rows].argmax(axis=1)
        per_picture.append(Matches.of(one.proposals.boxes[rows], scores, labels, one.studied.boxes, one.studied.labels))
    return Matches.joined(per_picture)


def fit_box_classifier(
    searched: Sequence[Searched], held_out: Sequence[int], others: Features, blocks: Sequence[Block], labels: int
) -> tuple[BoxClassifier, HeldOut]:
    """Give the box classifier, and its outputs on the `held_out` folds. `others` are features of untaught things."""
    data, fold, turned = _rows(searched, others, labels)
    projection = fit_projection(data, others[:0], blocks)
    data = replace(data, x=projection(data.x))
    # A picture can be tried only if each of its labels is left in the fit.
    known = {part: set(data.y[fold != part].tolist()) for part in held_out}
    triable = {i: s for i, s in enumerate(searched) if held_out and known[s.fold] >= set(s.studied.labels.tolist())}

    def tried(usable: NDArray[np.bool_]) -> HeldOut:
        box_classifiers = {part: BoxClassifier.fit(projection, data, usable & (fold != part)) for part in held_out}
        return {
            index: box_classifiers[one.fold].outputs(one.features) if len(one.features) else np.zeros((0, labels))
            for index, one in triable.items()
        }

    usable = np.ones_like(turned)
    outputs = tried(usable) if any(len(one.studied.labels) for one in triable.values()) else {}
    # Parts may lie at any angle, unless that is what tells two labels apart, as with a 6 and a 9.
    if outputs and (needed := matches_of(searched, outputs).best_f1() + _UPRIGHT_GAIN) < 1:
        upright = tried(~turned)
        if matches_of(searched, upright).best_f1() > needed:
            usable, outputs = ~turned, upright
    return BoxClassifier.fit(projection, data, usable), outputs


def _rows(
    searched: Sequence[Searched], others: Features, labels: int
) -> tuple[TrainingSet, Indices, NDArray[np.bool_]]:
    """Give the rows, the fold of each, and whether it is turned. An object has one centre for each quarter turn."""
    x = [others]
    facts: list[tuple[object, ...]] = [(DISTRACTOR, NEVER_HELD_OUT, 0, -1, -1 - row) for row in range(len(others))]
    for number, one in enumerate(searched):
        studied = one.studied
        owners = np.arange(len(studied.labels)).repeat(len(studied.turns) // max(len(studied.labels), 1))
        rows = spaced(np.flatnonzero(one.clear), max(2 * len(studied.labels), _MOST_PROPOSALS // len(searched), 1))
        x += [*studied.crops[:, None], *one.features[rows, None]]
        facts += [(studied.labels[o], one.fold, t, number, o) for o, t in zip(owners, studied.turns, strict=True)]
        facts += [(one.truth[row], one.fold, 0, number, -1 - row) for row in rows.tolist()]
    table = np.array(facts, np.intp)
    group = np.unique(table[:, 2:], axis=0, return_inverse=True)[1]
    data = TrainingSet(np.concatenate(x), table[:, 0], labels, group, np.ones(len(table), bool))
    return data, table[:, 1], table[:, 2] > 0
