"""What sliding a model's filters needs besides them: the shape of each label's window, and some of its views."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from robosight.models.classifier import Classifier
from robosight.models.dataset import Example
from robosight.models.detection.base import ANY_SIZE
from robosight.models.detection.from_close_ups.staging import Framing, framing
from robosight.models.detection.segmentation import MASK_SIDE
from robosight.models.detection.sliding.head import SlidingHead, signatures
from robosight.models.maths.arrays import Features, Floats
from robosight.models.maths.kernels import members
from robosight.models.maths.sampling import spaced
from robosight.models.training.context import TrainingContext
from robosight.models.training.parallel import mapped
from robosight.schemas.answering.detection import SMALLEST_SIZE

_MOST_VIEWS = 400


def fit_sliding(
    classifier: Classifier, filters: Features, examples: Sequence[Example], context: TrainingContext
) -> SlidingHead:
    """`examples` are the labelled ones, the boxes of scenes among them."""
    number = {label: index for index, label in enumerate(classifier.labels)}
    y = np.array([number[example.label or ""] for example in examples])
    rows = np.concatenate([spaced(own, max(2, min(36, _MOST_VIEWS // len(number)))) for own in members(y)])
    look = partial(framing, extractor=classifier.features)
    framings = list(mapped(look, [examples[row] for row in rows], "framing", context))
    bodies = np.array([_body(one) for one in framings])
    sides = bodies.max(axis=1, keepdims=True)
    shapes = np.hstack([np.array([one.crop[2:] for one in framings]), bodies]) / sides
    typical = np.array([np.median(shapes[own], axis=0) for own in members(y[rows])])
    sizes = ANY_SIZE
    # A crop or a box shows how large the object is in a frame. A close-up does not.
    if all(max(one.crop[2:]) < one.frame for one in framings):
        least, most = np.quantile(sides[:, 0] / [one.frame for one in framings], (0.02, 0.98)).tolist()
        sizes = max(0.9 * least, SMALLEST_SIZE), min(max(1.1 * most, SMALLEST_SIZE), 1)
    views = np.concatenate([signatures(one.pixels) for one in framings])
    return SlidingHead(filters, typical[:, :2], typical[:, 2:], views, y[rows], sizes)


def _body(one: Framing) -> Floats:
    """(2,): the object's width and height in source pixels."""
    shares = np.full(2, one.fill) if one.mask is None else np.array(cv2.boundingRect(one.mask)[2:]) / MASK_SIDE
    return np.asarray(shares * one.crop[2:])
