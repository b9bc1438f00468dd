"""Training from boxes. Each picture is also searched by a fit that never saw it, which gives the checker the
locator's real mistakes to learn from, sets the cut, and is what the report counts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

import numpy as np

from robosight.camera.picture import ArrayPicture
from robosight.models.dataset import Workbench
from robosight.models.detection.annotated import Marked
from robosight.models.detection.base import ANY_SIZE
from robosight.models.detection.evaluation import Trial
from robosight.models.detection.from_boxes.box_classifier import DEFAULTS, Checker
from robosight.models.detection.from_boxes.box_classifier_fit import NEVER_HELD_OUT, Searched, fit_checker, trial_of
from robosight.models.detection.from_boxes.head import CLOSER, Eyes, SceneFinder, looked_again, middle_of
from robosight.models.detection.from_boxes.views import Studied, study
from robosight.models.detection.proposals.feature_grid import Sizes, levels
from robosight.models.detection.proposals.fit import Rows, fit_locators, fit_projection, rows_of
from robosight.models.detection.proposals.proposer import NOMINALS, Locator, Projection
from robosight.models.features.embedding import MobileEmbedding
from robosight.models.maths.boxes import covered, overlaps, rounded
from robosight.models.methods.base import DISTRACTOR, Features, Indices
from robosight.models.synthetic.tabletop import table_top
from robosight.models.training.feature_matrix import FeatureSource
from robosight.models.training.parallel import mapped
from robosight.schemas.base import Rectangle
from robosight.schemas.detection import SMALLEST_SIZE
from robosight.schemas.detector_training import Place

if TYPE_CHECKING:
    from robosight.models.classifier import Pipeline

_FOLDS = 4
_FRAME = 480
"""The nominal size is as large as it can be with the finest scale about this many pixels across."""
_CONFUSED = 0.04
_CENTRES = 1000
_MADE_UP_VIEWS = 24
_USUAL_SCORE = 0.5
"""Stands for the median raw score of held-out objects when there are none."""
_CUT_RANGE = (0.4, 0.7)
"""As shares of that median. A clean lesson has no mistakes to push the cut up, and untaught things would pass."""


@dataclass(frozen=True)
class SceneFit:
    """A finder, and what was learned about the lesson on the way."""

    finder: SceneFinder
    trial: Trial | None
    unboxed: list[Place]


def fit_scenes(pipeline: "Pipeline", pictures: Sequence[Marked], bench: Workbench) -> SceneFit:
    """Fit the locator and the checker to pictures with boxes."""
    eyes = Eyes(bench.networks)
    sizes = _sizes(pictures)
    nominal = float(np.clip(_FRAME * levels(sizes)[0], *NOMINALS))
    studied = _studied(pictures, eyes, nominal, bench)
    boxed = [index for index, one in enumerate(studied) if len(one.boxes)]
    fold = np.empty(len(studied), np.intp)
    fold[boxed + sorted(set(range(len(studied))) - set(boxed))] = np.arange(len(studied)) % _FOLDS
    held_out = np.unique(fold).tolist() if len(boxed) > 1 else []
    projection = fit_projection(
        [view.cells.astype(np.float32) for one in studied for view in one.views[:2]][:60], nominal
    )
    locators = _locators(projection, studied, fold, eyes, [[]] * len(studied), held_out)

    def search(index: int) -> Searched:
        return _search(pipeline, studied[index], fold[index], eyes, locators[1 + fold[index] if held_out else 0], sizes)

    searched = list(mapped(search, range(len(studied)), "searching the scenes", bench))
    unboxed = [list(one.unboxed.values()) for one in searched]
    locator = _locators(projection, studied, fold, eyes, unboxed, [])[0] if any(unboxed) else locators[0]
    checker, closer, trial = _checkers(searched, held_out, len(pipeline.labels), eyes, bench)
    usual = float(np.median(trial.scores[trial.hit])) if trial and trial.hit.sum() > 2 else _USUAL_SCORE
    least, most = (share * max(usual, _USUAL_SCORE / 2) for share in _CUT_RANGE)
    cut = trial.best_cut(least, most) if trial else (least * most) ** 0.5
    places = [place for some in unboxed for place in some]
    return SceneFit(SceneFinder(eyes, locator, checker, closer, sizes, cut), trial, places)


def _checkers(
    searched: Sequence[Searched], held_out: Sequence[int], labels: int, eyes: Eyes, bench: Workbench
) -> tuple[Checker, Checker | None, Trial | None]:
    stock = FeatureSource(eyes.extractor, DEFAULTS, bench).stock()
    others = np.concatenate([stock, *(_things(seed, eyes) for seed in range(_MADE_UP_VIEWS))])
    blocks = cast("MobileEmbedding", eyes.extractor.embedding).blocks
    checker, outputs = fit_checker(searched, held_out, others, blocks, labels)
    if not outputs:
        return checker, None, None
    truth = np.concatenate([searched[index].truth for index in outputs])
    wrong = (np.concatenate(list(outputs.values())).argmax(axis=1) != truth)[truth != DISTRACTOR]
    if wrong.sum() <= max(2, _CONFUSED * len(wrong)):
        return checker, None, trial_of(searched, outputs)
    variants = _variants(sum(len(one.studied.labels) for one in searched))

    def close(one: Searched) -> Searched:
        picture, studied = one.studied.marked.load(), study(one.studied.marked, eyes, 0, 0, variants, CLOSER)
        features = np.array([eyes.features(picture, middle_of(box)) for box in one.proposals.boxes])
        return replace(one, studied=studied, features=features, clear=one.clear & (one.truth != DISTRACTOR))

    closer, again = fit_checker(list(mapped(close, searched, "a closer look", bench)), held_out, stock, blocks, labels)
    both = {index: looked_again(own, again[index].__getitem__) for index, own in outputs.items()}
    return checker, closer, trial_of(searched, both)


def _variants(objects: int) -> int:
    return int(np.clip(1500 // objects, 2, 16))


def _studied(pictures: Sequence[Marked], eyes: Eyes, nominal: float, bench: Workbench) -> list[Studied]:
    objects = sum(len(picture.boxes) for picture in pictures)
    views = int(np.clip(5 * objects, 64, 420))

    def one(picture: Marked) -> Studied:
        share = (len(picture.boxes) / objects + 1 / len(pictures)) / 2
        return study(picture, eyes, nominal, max(1, round(views * share)), _variants(objects))

    return list(mapped(one, pictures, "views of the scenes", bench))


def _sizes(pictures: Sequence[Marked]) -> Sizes:
    """A boxed example may be a close-up, whose size says nothing about a scene. Another finder covers those."""
    shares: list[float] = []
    for one in [one for one in pictures if one.is_scene and one.boxes] or pictures:
        picture = one.load()
        shares += list(one.objects(picture)[0][:, 2:].max(axis=1) / max(picture.size))
    least, most = np.clip(np.quantile(shares, (0.02, 0.98)) * (0.9, 1.1), SMALLEST_SIZE, ANY_SIZE[1]).tolist()
    return least, most


def _locators(
    projection: Projection,
    studied: Sequence[Studied],
    fold: Indices,
    eyes: Eyes,
    unboxed: Sequence[Sequence[Place]],
    held_out: Sequence[int],
) -> list[Locator]:
    random = np.random.default_rng(0)
    rows: list[Rows] = []
    for one, places in zip(studied, unboxed, strict=True):
        for view in one.views:
            every = rows_of(view.cells.astype(np.float32), view.boxes, projection, random)
            spots = np.c_[every.at @ view.back[:, :2].T + view.back[:, 2], np.ones_like(every.at)]
            inside = covered(spots, np.array([(0, 0, *one.size), *(place.box for place in places)], float)) > 0
            rows.append(every.only(inside[:, 0] & ~inside[:, 1:].any(axis=1)))
    folds = np.repeat(fold, [len(one.views) for one in studied]).tolist()
    # A few scenes show one table. These show that other things, on other tables, are not what is wanted.
    for _ in range(_MADE_UP_VIEWS):
        rows.append(
            rows_of(
                eyes.reader.cells(table_top(random, 224, projection.nominal)[0]), np.empty((0, 4)), projection, random
            )
        )
    return fit_locators(projection, rows, folds + [NEVER_HELD_OUT] * _MADE_UP_VIEWS, _CENTRES, held_out)


def _things(seed: int, eyes: Eyes) -> Features:
    pixels, boxes = table_top(np.random.default_rng(seed), 320, 90)
    return np.array([eyes.features(ArrayPicture(pixels), box) for box in boxes])


def _search(pipeline: "Pipeline", one: Studied, fold: int, eyes: Eyes, locator: Locator, sizes: Sizes) -> Searched:
    picture = one.marked.load()
    proposals, features = eyes.look(locator, picture, Rectangle(0, 0, *picture.size), sizes)
    fit = np.c_[overlaps(proposals.boxes, one.boxes), np.full(len(features), 0.5)]
    truth = np.append(one.labels, DISTRACTOR)[fit.argmax(axis=1)]
    nearest = fit[:, :-1].max(axis=1, initial=0)
    clear = (nearest < 0.35) | (nearest > 0.55)
    unboxed: dict[int, Place] = {}
    for index in np.flatnonzero((nearest < 0.25) & (covered(proposals.boxes, one.boxes).sum(axis=1) < 0.5)).tolist():
        box = rounded(proposals.boxes[index], picture.size)
        reading = pipeline.read(picture, box)
        label, score = pipeline.labels[reading.ranking[0]], float(reading.scores[reading.ranking[0]])
        if score >= pipeline.thresholds.for_label(label, 1, 0)[0]:
            clear[index] = False
            if all(overlaps(proposals.boxes[[index]], proposals.boxes[[other]]).item() < 0.2 for other in unboxed):
                unboxed[index] = Place(scene=one.marked.id, name=one.marked.name, label=label, score=score, box=box)
    return Searched(one, fold, proposals, features, truth, clear, unboxed)
