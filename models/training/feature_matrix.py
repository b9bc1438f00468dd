"""From a data set to rows of features, each computed once and kept in the cache."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save

from robosight.camera.picture import ArrayPicture
from robosight.errors import BadInput, Conflict, TooLarge, Unsupported
from robosight.models.dataset import Dataset, Example
from robosight.models.features.extractor import Extractor
from robosight.models.features.specs import FeatureSpec
from robosight.models.maths.arrays import Features, Indices
from robosight.models.maths.kernels import members, squared_distances
from robosight.models.maths.missing import visible_mean
from robosight.models.maths.training_set import DISTRACTOR, TrainingSet
from robosight.models.synthetic import negatives
from robosight.models.training.background.fitting import object_box
from robosight.models.training.context import TrainingContext
from robosight.models.training.parallel import mapped
from robosight.schemas.base import Rectangle

_MOST_ROWS = 24_000
"""Augmentations are cut down to keep within this. A data set that large has views enough of its own."""
_CHUNK = 256


@dataclass(frozen=True)
class FeatureMatrix:
    """A data set as numbers."""

    data: TrainingSet
    labels: tuple[str, ...]
    examples: Sequence[Example]
    """One for each of the original rows of `data`, in their order."""
    scene: Sequence[bool]
    """For each example, whether it is a box in a scene, whose id it then has."""
    turned: NDArray[np.bool_]
    """For each row of `data`, whether it is an augmentation that is not upright."""


class FeatureSource:
    """Gives examples' features, from the cache where it has them."""

    def __init__(self, extractor: Extractor, context: TrainingContext) -> None:
        self.extractor = extractor
        self._context = context
        # Half precision is finer than what parts two pictures of one object, and halves the data folder.
        self._stored_as = np.float16 if extractor.embedding else np.float32

    def each(self, examples: Sequence[Example], augmentations: int, stage: str) -> Iterator[Features]:
        """Give each example's (1 + augmentations, d) rows in turn."""
        return mapped(partial(self._example, augmentations=augmentations), examples, stage, self._context)

    def stock(self) -> Features:
        """(negatives.COUNT, d): the features of the stock pictures. There are none for vectors and the preset."""
        if self.extractor.spec.kind == "vector" or self.extractor.paper:
            return np.empty((0, 0), np.float32)

        def one(number: int) -> Features:
            picture = ArrayPicture(negatives.negative_picture(number))
            return self.extractor.augmented(picture, Rectangle(0, 0, *picture.size), 0, "")

        def compute() -> Features:
            return np.concatenate(list(mapped(one, range(negatives.COUNT), "stock pictures", self._context)))

        return self._cached(
            "", f"{negatives.EDITION} {self.extractor.recipe(Rectangle(0, 0, 1, 1))}", negatives.COUNT, compute
        )

    def _example(self, example: Example, augmentations: int) -> Features:
        box = object_box(example, self.extractor.backgrounds, self._context)

        def compute() -> Features:
            sample = example.load()
            try:
                return self.extractor.augmented(sample, box, augmentations, example.digest)
            except (BadInput, TooLarge, Unsupported) as error:
                raise error.about(example.name) from error

        return self._cached(example.digest, self.extractor.recipe(box), 1 + augmentations, compute)

    def _cached(self, digest: str, how: str, count: int, compute: Callable[[], Features]) -> Features:
        recipe = hashlib.sha256(how.encode()).hexdigest()[:32]
        stored = self._context.cache.get(digest, recipe)
        if stored is None or len(rows := load(stored)["rows"]) < count:
            rows = compute().astype(self._stored_as)
            self._context.cache.put(digest, recipe, save({"rows": rows}))
        return rows[:count].astype(np.float32)


def in_order(examples: Sequence[Example]) -> list[Example]:
    """Sort examples by what they are, so that the order of teaching changes nothing."""
    return sorted(examples, key=lambda e: (e.label is None, e.label or "", e.digest, e.box or ()))


def feature_matrix(dataset: Dataset, source: FeatureSource) -> FeatureMatrix:
    """Turn the examples, and the boxed objects of the scenes, into a training set."""
    boxed = [
        Example(scene.id, scene.name, marked.label, scene.digest, scene.load, marked.box)
        for scene in dataset.scenes
        for marked in scene.objects
    ]
    examples = in_order([*dataset.examples, *boxed])
    labels = tuple(sorted({example.label for example in examples if example.label is not None}))
    if not labels:
        raise Conflict("There is nothing to learn: teach a picture of an object, with its label.", code="no_examples")
    number = {label: index for index, label in enumerate(labels)}
    y = np.array([DISTRACTOR if e.label is None else number[e.label] for e in examples], np.intp)
    each = max(1, min(1 + len(source.extractor.augmentations), _MOST_ROWS // len(examples)))
    x = stacked(source, examples, each - 1, "features")
    group = _near_duplicates(x[::each, : source.extractor.first_length], y, examples, source.extractor.spec)
    original = np.arange(len(x)) % each == 0
    data = TrainingSet(x, y.repeat(each), len(labels), group.repeat(each), original)
    from_scenes = set(map(id, boxed))
    turned = np.tile([False, *(bool(one.degrees) for one in source.extractor.augmentations)][:each], len(examples))
    return FeatureMatrix(data, labels, examples, [id(example) in from_scenes for example in examples], turned)


def stacked(source: FeatureSource, examples: Sequence[Example], augmentations: int, stage: str) -> Features:
    """(examples * (1 + augmentations), d): the rows of one example after another."""
    x = np.empty((0, 0, 0), np.float32)
    for index, rows in enumerate(source.each(examples, augmentations, stage)):
        if not index:
            x = np.empty((len(examples), *rows.shape), np.float32)
        if rows.shape != x.shape[1:]:
            raise BadInput(
                f"{examples[index].name} has {rows.shape[1]} values, and {examples[0].name} has {x.shape[2]}. "
                "All vectors of a model have one length: use null for a missing value.",
                code="wrong_length",
            )
        x[index] = rows
    return x.reshape(-1, x.shape[2])


def _near_duplicates(x: Features, y: Indices, examples: Sequence[Example], spec: FeatureSpec) -> Indices:
    """Number the examples so that nearly identical ones of a label, and copies under any label, share a number.

    Each joins the first of a group, never just any member: otherwise all frames of a video would be one chain.
    """
    group = np.arange(len(x))
    spread = _spread(x) if spec.kind == "vector" else None
    for rows in members(y):
        own = np.nan_to_num(x[rows])
        if spec.kind not in ("luminance", "spectrum"):
            size = np.linalg.norm(own, axis=1) if spread is None else spread
            radii = np.broadcast_to(spec.duplicate_radius * size, len(own))
        else:
            radii = spec.duplicate_radius * own.std(axis=1) * np.sqrt(own.shape[1])
        group[rows] = rows[_leaders(own - own.mean(axis=0), radii)]
    first: dict[object, int] = {}
    for index, example in enumerate(examples):
        twin = first.setdefault((example.digest, example.box), index)
        if group[twin] != group[index]:
            group[group == group[index]] = group[twin]
    return group


def _spread(x: Features) -> float:
    """Give the root mean square distance of the rows from their mean."""
    return float(np.sqrt(np.nansum(np.square(x - visible_mean(x, 0), dtype=np.float64)) / len(x)))


def _leaders(x: Features, radii: np.ndarray) -> Indices:
    """Give each row the first leader within its radius, among the latest. A row with none leads."""
    leader = np.arange(len(x))
    for start in range(0, len(x), _CHUNK):
        end = min(start + _CHUNK, len(x))
        earlier = np.flatnonzero(leader[:end] == np.arange(end))[-16 * _CHUNK :]
        close = squared_distances(x[start:end], x[earlier]) <= np.square(radii[start:end, None])
        for row in range(start, end):
            found = earlier[close[row - start] & (earlier < row) & (leader[earlier] == earlier)]
            leader[row] = found[0] if len(found) else row
    return leader
