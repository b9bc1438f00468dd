"""Fitting the patch head to every example of an object, whether a close-up or a box."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Picture, fitted
from robosight.models.classifier import Classifier
from robosight.models.dataset import Dataset, Example, Scene
from robosight.models.detection.base import ACCEPT, ANY_SIZE
from robosight.models.detection.from_boxes.head import BoxHead
from robosight.models.detection.patches.backdrops import Backdrops
from robosight.models.detection.patches.head import PatchHead
from robosight.models.detection.patches.layer import PatchLayer
from robosight.models.detection.patches.network import PATCH, PatchNetwork
from robosight.models.detection.patches.reader import Gallery, Reader
from robosight.models.detection.patches.stock import stock
from robosight.models.detection.patches.views import STEPS, Views, view, views_of
from robosight.models.detection.proposals.feature_grid import GridExtractor
from robosight.models.detection.shapes.fit import (
    Sample,
    clearest,
    fit_judge,
    fit_piles,
    fit_silhouettes,
    sample_of,
    shows_piles,
)
from robosight.models.features.specs import DetectorSpec
from robosight.models.maths.arrays import Floats, Indices
from robosight.models.maths.boxes import HIT, as_array, covered, intersections, iou, rounded
from robosight.models.training.background.fitting import object_box
from robosight.models.training.context import TrainingContext
from robosight.models.training.feature_matrix import in_order
from robosight.models.training.parallel import mapped
from robosight.schemas.base import LabelledBox, Rectangle
from robosight.schemas.trainings.detector_training import Place

Rows = NDArray[np.int8]
"""(n, channels): patches, in STEPS."""

_VIEWS = 450
"""About so many are made in all, unless that leaves a label too few."""
_VIEWS_OF_LABEL = (9, 50)
_VIEWS_OF_EXAMPLE = (3, 5)
_DISTRACTORS = 15
_SCENES = 6
_SCENE_SIDE = 448
_ENOUGH_PICTURES = 3
"""With fewer boxed pictures of a label, the box head cannot be tried on it."""
_SURE = 0.7
"""What is found in a scene and has no box is learned as background, unless it has this score."""
_USUAL = (0.72, 0.78, 0.88)
"""The least that `usual` may be, what it is for a label with one picture, and the most."""


def region_of(example: Example, classifier: Classifier, context: TrainingContext) -> Rectangle | None:
    """Give the part of an example's picture that holds its object. None is all of it."""
    if classifier.settings.crop and not example.box:
        return classifier.features.crop(example.load(), None)  # type: ignore[arg-type]
    return object_box(example, classifier.features.backgrounds, context)


def fit_patches(
    classifier: Classifier,
    dataset: Dataset,
    examples: Sequence[Example],
    box_head: BoxHead | None,
    network: PatchNetwork,
    spec: DetectorSpec,
    context: TrainingContext,
) -> tuple[PatchHead, list[Place]]:
    """Give the head, and the places in the scenes where its map surely shows an object that has no box.

    `examples` are the labelled ones, the boxes of scenes among them. Whatever else the map shows there is background.
    """

    def look(step: tuple[Example, int]) -> Views:
        example, count = step
        return views_of(example, region_of(example, classifier, context), count, network, context)

    labels = classifier.labels

    def fit(taught: Sequence[Example], background: Sequence[Rows]) -> Reader:
        plan = [step for label in labels for step in _plan(label, taught, len(labels))]
        views = list(mapped(look, plan, "views for the detector", context))
        return _fit_reader(plan, views, background, labels, network)

    distractors = [(one, 3) for one in in_order(dataset.examples) if one.label is None][:_DISTRACTORS]
    background = [one.x for one in mapped(look, distractors, "views of the background", context)]
    singles = {example.label for example in dataset.examples}
    close_ups = {example.label for example in dataset.examples if not example.box}
    boxed = Counter(label for label, _ in {(one.label, one.digest) for one in examples if one.box})
    searched = np.array([label in singles or boxed[label] < _ENOUGH_PICTURES for label in labels])
    trusted = np.array([label not in close_ups or boxed[label] >= _ENOUGH_PICTURES for label in labels])
    scenes = sorted(dataset.scenes, key=lambda scene: scene.digest)[: _SCENES if searched.any() else 0]
    # A stray box or two would unsettle what close-ups have taught, so they are learned only if they are missed.
    digests = {scene.digest for scene in scenes}
    waiting = [one.digest in digests and bool(one.box) and not trusted[labels.index(one.label)] for one in examples]
    first = [one for one, waits in zip(examples, waiting, strict=True) if not waits]
    head = PatchHead(fit(first, background), searched, None, trusted, ANY_SIZE)
    trials = list(mapped(partial(_try, classifier, head), scenes, "searching", context))
    if lessons := [rows for trial in trials for rows in trial.background]:
        missed = {(scene.digest, box) for scene, trial in zip(scenes, trials, strict=True) for box in trial.missed}
        taught = [
            one for one, waits in zip(examples, waiting, strict=True) if not waits or (one.digest, one.box) in missed
        ]
        head = replace(head, reader=fit(taught, background + lessons))
    if box_head:
        sizes = (min(box_head.sizes[0], ANY_SIZE[0]), ANY_SIZE[1]) if searched.any() else box_head.sizes
        head = replace(head, box_head=box_head, sizes=sizes)
    grids = GridExtractor(spec, context.networks)

    def sample(example: Example) -> Sample:
        return sample_of(example, region_of(example, classifier, context), network, grids, context)

    clear = clearest(examples, _views_of_label(len(labels)) // _VIEWS_OF_EXAMPLE[0])
    samples: list[list[Sample]] = [[] for _ in labels]
    for example, one in zip(clear, mapped(sample, clear, "shapes", context), strict=True):
        samples[labels.index(example.label)].append(one)
    head = replace(
        head,
        judge=fit_judge(samples, grids),
        piles=fit_piles(samples, ~searched, shows_piles(examples)),
        silhouettes=fit_silhouettes(samples),
    )
    return head, [place for trial in trials for place in trial.unboxed]


class _Trial(NamedTuple):
    """How the head did on a taught scene."""

    unboxed: list[Place]
    """Objects that the teacher seems to have left out."""
    missed: list[Rectangle]
    background: list[Rows]
    """The head's false objects, and the rest of the table. There is none if it made no mistake."""


def _try(classifier: Classifier, head: PatchHead, scene: Scene) -> _Trial:
    picture, boxes, network = scene.load(), as_array(one.box for one in scene.objects), head.reader.network
    found = head.find(classifier, picture, Rectangle(0, 0, *picture.size), head.sizes)
    places, false = [], list[Rows]()
    for one in found:
        if one.outline is None or one.score < ACCEPT or covered(one.box[None], boxes).sum() > 0.2:
            continue
        if one.score >= _SURE:
            label, box = classifier.labels[one.label], rounded(one.box, picture.size)
            places.append(Place(scene=scene.id, name=scene.name, label=label, score=one.score, box=box))
        elif not (covered(boxes, one.box[None]) > 0.2).any():
            random = np.random.default_rng(len(false))
            views = Views.of([view(picture, one.outline, number, network, random) for number in range(3)])
            false.append(views.x[views.cover > 0.5])

    def hit(wanted: LabelledBox) -> bool:
        own = (one.box for one in found if one.score >= ACCEPT and classifier.labels[one.label] == wanted.label)
        return bool((iou(as_array([wanted.box]), as_array(own)) >= HIT).any())

    missed = [one.box for one in scene.objects if not hit(one)]
    objects = np.r_[boxes, as_array(place.box for place in places)]
    return _Trial(places, missed, [*false, _outside(network, picture, objects)] if missed or false else [])


def _outside(network: PatchNetwork, picture: Picture, boxes: Floats) -> Rows:
    """Give patches from outside a scene's boxes. Without them, all that is real would look more like its objects."""
    columns, rows = (max(1, round(side / PATCH)) for side in fitted(picture.size, _SCENE_SIDE))
    x = network(picture.rgb((columns * PATCH, rows * PATCH))).x.reshape(rows * columns, -1)
    step = np.divide(picture.size, (columns, rows))
    cells = np.c_[np.argwhere(np.ones((rows, columns)))[:, ::-1] - 0.5, np.full((len(x), 2), 2)] * np.tile(step, 2)
    return np.rint(x[~intersections(cells, boxes).any(axis=1)] * STEPS).astype(np.int8)


def _fit_reader(
    plan: Sequence[tuple[Example, int]],
    views: Sequence[Views],
    background: Sequence[Rows],
    labels: Sequence[str],
    network: PatchNetwork,
) -> Reader:
    y = np.array([labels.index(example.label) for example, _ in plan])
    # Beside a boxed object may lie another of its kind.
    kept = [
        (one.view > 0) | (one.cover > 0.05) | (not example.box) for one, (example, _) in zip(views, plan, strict=True)
    ]
    others = np.concatenate([stock().x, *background])
    layer = PatchLayer.fit(
        np.concatenate([*(one.x[own] for one, own in zip(views, kept, strict=True)), others]),
        np.concatenate(
            [*(one.cover[own] for one, own in zip(views, kept, strict=True)), np.zeros(len(others), np.float32)]
        ),
        np.r_[y.repeat([own.sum() for own in kept]), np.zeros(len(others), np.intp)],
        len(labels),
    )
    counts = np.array([count for _, count in plan])
    descriptors = np.concatenate([one.descriptors for one in views]).astype(np.float16).astype(np.float32)
    gallery = Gallery(descriptors, y.repeat(counts), stock().descriptor)
    close_up = np.array([not one.box for one, _ in plan])
    return Reader(network, layer, gallery, _usual(gallery, counts, close_up), _backdrops(views, y, close_up))


def _backdrops(views: Sequence[Views], y: Indices, close_up: NDArray[np.bool_]) -> Backdrops | None:
    around = [one.x[(one.view == 0) & (one.cover < 0.02)] for one in views]
    rows = [row for row in np.flatnonzero(close_up).tolist() if len(around[row])]
    x = np.array([around[row].mean(axis=0) / STEPS for row in rows], np.float16).astype(np.float32)
    return Backdrops(x, y[rows], stock().x.mean(axis=0, dtype=np.float32) / STEPS) if rows else None


def _views_of_label(labels: int) -> int:
    return int(np.clip(_VIEWS // labels, *_VIEWS_OF_LABEL))


def _plan(label: str, examples: Sequence[Example], labels: int) -> list[tuple[Example, int]]:
    """Choose a label's examples, and how many views each gets. Boxes are added to close-ups, and push none out."""
    views = _views_of_label(labels)
    own = [example for example in examples if example.label == label]
    plan = []
    for kind in ([one for one in own if not one.box], [one for one in own if one.box]):
        # One box of each picture comes before a second of any.
        turn = {
            id(one): sum(other.digest == one.digest for other in kind[max(n - views, 0) : n])
            for n, one in enumerate(kind)
        }
        chosen = sorted(kind, key=lambda one: turn[id(one)])[: views // _VIEWS_OF_EXAMPLE[0]]
        plan += [(one, int(np.clip(views // len(chosen), *_VIEWS_OF_EXAMPLE))) for one in chosen]
    return plan


def _usual(gallery: Gallery, counts: Indices, close_up: np.ndarray) -> Floats:
    """(labels,): how like its label's other examples a picture typically is. Where there are close-ups, they count.

    This sets the threshold: an object that looks the same in every picture must look much the same to be found.
    """
    example, first = np.arange(len(counts)).repeat(counts), np.cumsum(counts) - counts
    cosines = gallery.cosines(gallery.descriptors[first])
    cosines[np.equal.outer(np.arange(len(counts)), example)] = -1
    y = gallery.y[first]
    likeness = gallery.likeness(cosines)[np.arange(len(y)), y]
    usual = []
    for own in (y == label for label in range(y.max() + 1)):
        counted = own & close_up if (own & close_up).any() else own
        usual.append(np.median(likeness[counted]) if counted.sum() > 1 else _USUAL[1])
    return np.asarray(np.clip(0.75 * np.array(usual) + 0.25 * _USUAL[1], _USUAL[0], _USUAL[2]), np.float64)
