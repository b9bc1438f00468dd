"""Fitting the patch head to every example of an object, whether a close-up or a box."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from robosight.models.classifier import Classifier
from robosight.models.dataset import Dataset, Example, Scene
from robosight.models.detection.base import ANY_SIZE
from robosight.models.detection.from_boxes.head import BoxHead
from robosight.models.detection.patches.head import PatchHead
from robosight.models.detection.patches.layer import PatchLayer
from robosight.models.detection.patches.network import PatchNetwork
from robosight.models.detection.patches.reader import Gallery, Reader
from robosight.models.detection.patches.stock import stock
from robosight.models.detection.patches.views import Views, view, views_of
from robosight.models.maths.arrays import Floats, Indices
from robosight.models.maths.boxes import as_array, covered, rounded
from robosight.models.training.background.fitting import object_box
from robosight.models.training.context import TrainingContext
from robosight.models.training.feature_matrix import in_order
from robosight.models.training.parallel import mapped
from robosight.schemas.base import Rectangle
from robosight.schemas.detector_training import Place

_VIEWS = 450
"""About so many are made in all, unless that leaves a label too few."""
_VIEWS_OF_LABEL = (9, 50)
_VIEWS_OF_EXAMPLE = (3, 5)
_DISTRACTORS = 15
_SCENES = 6
_ENOUGH_PICTURES = 3
"""With fewer boxed pictures of a label, the box head cannot be tried on it."""
_TEMPTING, _SURE = 0.3, 0.7
"""Scores. What has no box in a scene and lies between the two is learned as background."""
_USUAL = (0.62, 0.76, 0.88)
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
    context: TrainingContext,
) -> tuple[PatchHead, list[Place]]:
    """Give the head, and the places in the scenes where its map surely shows an object that has no box.

    `examples` are the labelled ones, the boxes of scenes among them. Whatever else the map shows there is background.
    """

    def look(step: tuple[Example, int]) -> Views:
        example, count = step
        return views_of(example, region_of(example, classifier, context), count, network, context)

    labels = classifier.labels
    plan = [step for label in labels for step in _plan(label, examples, len(labels))]
    views = list(mapped(look, plan, "views for the detector", context))
    distractors = [(one, 3) for one in in_order(dataset.examples) if one.label is None][:_DISTRACTORS]
    background = list(mapped(look, distractors, "views of the background", context))
    singles = {example.label for example in dataset.examples}
    close_ups = {example.label for example in dataset.examples if not example.box}
    boxed = Counter(label for label, _ in {(one.label, one.digest) for one in examples if one.box})
    searched = np.array([label in singles or boxed[label] < _ENOUGH_PICTURES for label in labels])
    trusted = np.array([label not in close_ups or boxed[label] >= _ENOUGH_PICTURES for label in labels])
    head = PatchHead(_fit_reader(plan, views, background, labels, network), searched, None, trusted, ANY_SIZE)
    scenes = sorted(dataset.scenes, key=lambda scene: scene.digest)[: _SCENES if searched.any() else 0]
    found = list(mapped(partial(_search, classifier, head), scenes, "searching", context))
    if mistakes := [one for _, some in found for one in some]:
        head = replace(head, reader=_fit_reader(plan, views, background + mistakes, labels, network))
    if box_head:
        sizes = (min(box_head.sizes[0], ANY_SIZE[0]), ANY_SIZE[1]) if searched.any() else box_head.sizes
        head = replace(head, box_head=box_head, sizes=sizes)
    return head, [place for places, _ in found for place in places]


def _search(classifier: Classifier, head: PatchHead, scene: Scene) -> tuple[list[Place], list[Views]]:
    """Give the objects that the teacher seems to have missed in a scene, and views of the head's own mistakes."""
    picture, boxes = scene.load(), as_array(one.box for one in scene.objects)
    places, mistakes = [], list[Views]()
    for one in head.find(classifier, picture, Rectangle(0, 0, *picture.size), head.sizes):
        if one.outline is None or one.score < _TEMPTING or covered(one.box[None], boxes).sum() > 0.2:
            continue
        if one.score >= _SURE:
            label, box = classifier.labels[one.label], rounded(one.box, picture.size)
            places.append(Place(scene=scene.id, name=scene.name, label=label, score=one.score, box=box))
        elif not (covered(boxes, one.box[None]) > 0.2).any():
            random = np.random.default_rng(len(mistakes))
            mistakes.append(Views.of([view(picture, one.outline, n, head.reader.network, random) for n in range(3)]))
    return places, [replace(one, x=one.x[one.cover > 0.5]) for one in mistakes]


def _fit_reader(
    plan: Sequence[tuple[Example, int]],
    views: Sequence[Views],
    background: Sequence[Views],
    labels: Sequence[str],
    network: PatchNetwork,
) -> Reader:
    y = np.array([labels.index(example.label) for example, _ in plan])
    # Beside a boxed object may lie another of its kind.
    kept = [
        (one.view > 0) | (one.cover > 0.05) | (not example.box) for one, (example, _) in zip(views, plan, strict=True)
    ]
    others = np.concatenate([stock().x, *(one.x for one in background)])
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
    return Reader(network, layer, gallery, _usual(gallery, counts, np.array([not one.box for one, _ in plan])))


def _plan(label: str, examples: Sequence[Example], labels: int) -> list[tuple[Example, int]]:
    """Choose a label's examples, and how many views each gets. Boxes are added to close-ups, and push none out."""
    views = int(np.clip(_VIEWS // labels, *_VIEWS_OF_LABEL))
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
    return np.asarray(np.clip(0.75 * np.array(usual) + 0.25 * np.mean(usual), _USUAL[0], _USUAL[2]), np.float64)
