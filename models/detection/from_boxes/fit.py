"""Training from boxes. Each picture is also searched by a fit that never saw it, which gives the box classifier the
proposer's real mistakes to learn from, sets the threshold, and is what the report counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from robosight.camera.picture import ArrayPicture
from robosight.models.classifier import Classifier
from robosight.models.detection.annotated import AnnotatedImage
from robosight.models.detection.base import ANY_SIZE
from robosight.models.detection.evaluation import Matches
from robosight.models.detection.from_boxes.box_classifier import BoxClassifier
from robosight.models.detection.from_boxes.box_classifier_fit import (
    NEVER_HELD_OUT,
    Searched,
    fit_box_classifier,
    matches_of,
)
from robosight.models.detection.from_boxes.head import CLOSER, Backbones, BoxHead, looked_again, middle_of
from robosight.models.detection.from_boxes.views import SceneViews, study
from robosight.models.detection.proposals.feature_grid import Sizes, levels
from robosight.models.detection.proposals.fit import CellSamples, fit_cell_projection, fit_proposers, samples_of
from robosight.models.detection.proposals.proposer import NOMINALS, CellProjection, Proposer
from robosight.models.features.embedding import NetworkEmbedding
from robosight.models.features.specs import DetectorSpec
from robosight.models.maths.arrays import Features, Indices
from robosight.models.maths.boxes import covered, iou, rounded
from robosight.models.maths.training_set import DISTRACTOR
from robosight.models.synthetic.tabletop import table_top
from robosight.models.training.context import TrainingContext
from robosight.models.training.feature_matrix import FeatureSource
from robosight.models.training.parallel import mapped
from robosight.schemas.answering.detection import SMALLEST_SIZE
from robosight.schemas.base import Rectangle
from robosight.schemas.trainings.detector_training import Place

_FOLDS = 4
_FRAME = 480
"""The nominal size is as large as it can be with the finest scale about this many pixels across."""
_CONFUSED = 0.04
_CENTRES = 1000
_MADE_UP_VIEWS = 24
_USUAL_SCORE = 0.5
"""Stands for the median raw score of held-out objects when there are none."""
_THRESHOLD_RANGE = (0.4, 0.7)
"""As shares of that median. Clean data has no mistakes to push the threshold up, and untaught things would pass."""


@dataclass(frozen=True)
class SceneFit:
    """A head, and what was learned about the data set on the way."""

    head: BoxHead
    matches: Matches | None
    unboxed: list[Place]


def fit_scenes(
    classifier: Classifier, pictures: Sequence[AnnotatedImage], spec: DetectorSpec, context: TrainingContext
) -> SceneFit:
    """Fit the proposer and the box classifier to pictures with boxes."""
    backbones = Backbones(spec, context.networks)
    sizes = _sizes(pictures)
    nominal = float(np.clip(_FRAME * levels(sizes)[0], *NOMINALS))
    studied = _studied(pictures, backbones, nominal, context)
    boxed = [index for index, one in enumerate(studied) if len(one.boxes)]
    fold = np.empty(len(studied), np.intp)
    fold[boxed + sorted(set(range(len(studied))) - set(boxed))] = np.arange(len(studied)) % _FOLDS
    held_out = np.unique(fold).tolist() if len(boxed) > 1 else []
    projection = fit_cell_projection(
        [view.cells.astype(np.float32) for one in studied for view in one.views[:2]][:60], nominal
    )
    proposers = _proposers(projection, studied, fold, backbones, [[]] * len(studied), held_out)

    def search(index: int) -> Searched:
        return _search(
            classifier, studied[index], fold[index], backbones, proposers[1 + fold[index] if held_out else 0], sizes
        )

    searched = list(mapped(search, range(len(studied)), "searching the scenes", context))
    unboxed = [list(one.unboxed.values()) for one in searched]
    proposer = _proposers(projection, studied, fold, backbones, unboxed, [])[0] if any(unboxed) else proposers[0]
    box_classifier, closer, matches = _box_classifiers(searched, held_out, len(classifier.labels), backbones, context)
    usual = float(np.median(matches.scores[matches.hit])) if matches and matches.hit.sum() > 2 else _USUAL_SCORE
    least, most = (share * max(usual, _USUAL_SCORE / 2) for share in _THRESHOLD_RANGE)
    threshold = matches.best_threshold(least, most) if matches else (least * most) ** 0.5
    places = [place for some in unboxed for place in some]
    return SceneFit(BoxHead(backbones, proposer, box_classifier, closer, sizes, threshold), matches, places)


def _box_classifiers(
    searched: Sequence[Searched], held_out: Sequence[int], labels: int, backbones: Backbones, context: TrainingContext
) -> tuple[BoxClassifier, BoxClassifier | None, Matches | None]:
    stock = FeatureSource(backbones.extractor, context).stock()
    others = np.concatenate([stock, *(_things(seed, backbones) for seed in range(_MADE_UP_VIEWS))])
    blocks = cast("NetworkEmbedding", backbones.extractor.embedding).blocks
    box_classifier, outputs = fit_box_classifier(searched, held_out, others, blocks, labels)
    if not outputs:
        return box_classifier, None, None
    truth = np.concatenate([searched[index].truth for index in outputs])
    wrong = (np.concatenate(list(outputs.values())).argmax(axis=1) != truth)[truth != DISTRACTOR]
    if wrong.sum() <= max(2, _CONFUSED * len(wrong)):
        return box_classifier, None, matches_of(searched, outputs)
    augmentations = _augmentations(sum(len(one.studied.labels) for one in searched))

    def close(one: Searched) -> Searched:
        picture, studied = (
            one.studied.annotated.load(),
            study(one.studied.annotated, backbones, 0, 0, augmentations, CLOSER),
        )
        features = np.array([backbones.features(picture, middle_of(box)) for box in one.proposals.boxes])
        return replace(one, studied=studied, features=features, clear=one.clear & (one.truth != DISTRACTOR))

    closer, again = fit_box_classifier(
        list(mapped(close, searched, "a closer look", context)), held_out, stock, blocks, labels
    )
    both = {index: looked_again(own, again[index].__getitem__) for index, own in outputs.items()}
    return box_classifier, closer, matches_of(searched, both)


def _augmentations(objects: int) -> int:
    return int(np.clip(1500 // objects, 2, 16))


def _studied(
    pictures: Sequence[AnnotatedImage], backbones: Backbones, nominal: float, context: TrainingContext
) -> list[SceneViews]:
    objects = sum(len(picture.boxes) for picture in pictures)
    views = int(np.clip(12 * objects, 64, 420))

    def one(picture: AnnotatedImage) -> SceneViews:
        share = (len(picture.boxes) / objects + 1 / len(pictures)) / 2
        return study(picture, backbones, nominal, max(1, round(views * share)), _augmentations(objects))

    return list(mapped(one, pictures, "views of the scenes", context))


def _sizes(pictures: Sequence[AnnotatedImage]) -> Sizes:
    """A boxed example may be a close-up, whose size says nothing about a scene. Another head covers those."""
    shares: list[float] = []
    for one in [one for one in pictures if one.is_scene and one.boxes] or pictures:
        picture = one.load()
        shares += list(one.objects(picture)[0][:, 2:].max(axis=1) / max(picture.size))
    least, most = np.clip(np.quantile(shares, (0.02, 0.98)) * (0.9, 1.1), SMALLEST_SIZE, ANY_SIZE[1]).tolist()
    return least, most


def _proposers(
    projection: CellProjection,
    studied: Sequence[SceneViews],
    fold: Indices,
    backbones: Backbones,
    unboxed: Sequence[Sequence[Place]],
    held_out: Sequence[int],
) -> list[Proposer]:
    random = np.random.default_rng(0)
    rows: list[CellSamples] = []
    for one, places in zip(studied, unboxed, strict=True):
        for view in one.views:
            every = samples_of(view.cells.astype(np.float32), view.boxes, projection, random)
            spots = np.c_[every.at @ view.back[:, :2].T + view.back[:, 2], np.ones_like(every.at)]
            inside = covered(spots, np.array([(0, 0, *one.size), *(place.box for place in places)], float)) > 0
            rows.append(every.only(inside[:, 0] & ~inside[:, 1:].any(axis=1)))
    folds = np.repeat(fold, [len(one.views) for one in studied]).tolist()
    # A few scenes show one table. These show that other things, on other tables, are not what is wanted.
    for _ in range(_MADE_UP_VIEWS):
        rows.append(
            samples_of(
                backbones.grid_extractor.cells(table_top(random, 224, projection.nominal)[0]),
                np.empty((0, 4)),
                projection,
                random,
            )
        )
    return fit_proposers(projection, rows, folds + [NEVER_HELD_OUT] * _MADE_UP_VIEWS, _CENTRES, held_out)


def _things(seed: int, backbones: Backbones) -> Features:
    pixels, boxes = table_top(np.random.default_rng(seed), 320, 90)
    return np.array([backbones.features(ArrayPicture(pixels), box) for box in boxes])


def _search(
    classifier: Classifier, one: SceneViews, fold: int, backbones: Backbones, proposer: Proposer, sizes: Sizes
) -> Searched:
    picture = one.annotated.load()
    proposals, features = backbones.propose(proposer, picture, Rectangle(0, 0, *picture.size), sizes)
    fit = np.c_[iou(proposals.boxes, one.boxes), np.full(len(features), 0.5)]
    truth = np.append(one.labels, DISTRACTOR)[fit.argmax(axis=1)]
    nearest = fit[:, :-1].max(axis=1, initial=0)
    clear = (nearest < 0.35) | (nearest > 0.55)
    unboxed: dict[int, Place] = {}
    for index in np.flatnonzero((nearest < 0.25) & (covered(proposals.boxes, one.boxes).sum(axis=1) < 0.5)).tolist():
        box = rounded(proposals.boxes[index], picture.size)
        prediction = classifier.predict_all([classifier.preprocess(picture, box)])[0]
        label, score = classifier.labels[prediction.ranking[0]], float(prediction.scores[prediction.ranking[0]])
        if score >= classifier.thresholds.for_label(label, 1, 0)[0]:
            clear[index] = False
            if all(iou(proposals.boxes[[index]], proposals.boxes[[other]]).item() < 0.2 for other in unboxed):
                unboxed[index] = Place(
                    scene=one.annotated.id, name=one.annotated.name, label=label, score=score, box=box
                )
    return Searched(one, fold, proposals, features, truth, clear, unboxed)
