"""All that detection from close-ups learns at training: how they were framed, and how high to set the threshold."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from robosight.models.classifier import Classifier
from robosight.models.dataset import Example, Scene
from robosight.models.detection.base import ACCEPT, ANY_SIZE, raw_score
from robosight.models.detection.from_close_ups.head import CloseUpHead
from robosight.models.detection.from_close_ups.staging import framing, stages_of
from robosight.models.detection.proposals.feature_grid import GridExtractor
from robosight.models.detection.proposals.generic import generic_proposer
from robosight.models.features.specs import DetectorSpec
from robosight.models.maths.boxes import as_array, covered, rounded
from robosight.models.maths.sampling import spaced
from robosight.models.training.context import TrainingContext
from robosight.models.training.parallel import mapped
from robosight.schemas.base import Rectangle
from robosight.schemas.trainings.detector_training import Place

_FRAMINGS = 20
_SCENES = 8
_STAGED_SHARE = 0.7
"""An object that was cut out of a scene earns about this share of a close-up's evidence, taught or not."""
_SURE = 0.85
_CLEARANCE = 1.1


def fit_close_ups(
    classifier: Classifier,
    examples: Sequence[Example],
    scenes: Sequence[Scene],
    spec: DetectorSpec,
    context: TrainingContext,
) -> tuple[CloseUpHead, list[Place]]:
    """Give the head, and the places in `scenes` where it surely sees an object that has no box.

    Whatever else it sees there is background, and raises the threshold.
    """
    some = [examples[row] for row in spaced(np.arange(len(examples)), _FRAMINGS)]
    stages = stages_of(list(mapped(partial(framing, extractor=classifier.features), some, "framing", context)))
    shown = {example.label for example in examples}
    wanted = np.array([label in shown for label in classifier.labels])
    strict = CloseUpHead(GridExtractor(spec, context.networks), generic_proposer(), stages, wanted, _SURE, ANY_SIZE)
    searched = sorted(scenes, key=lambda scene: scene.digest)[:_SCENES]
    found = [p for some in mapped(partial(_places, classifier, strict), searched, "searching", context) for p in some]
    thresholds = [_CLEARANCE * raw_score(place.score, strict.threshold) for place in found if place.score < ACCEPT]
    return replace(strict, threshold=max([_STAGED_SHARE, *thresholds])), [
        place for place in found if place.score >= ACCEPT
    ]


def _places(classifier: Classifier, head: CloseUpHead, scene: Scene) -> list[Place]:
    picture, boxes = scene.load(), as_array(annotated.box for annotated in scene.objects)
    return [
        Place(
            scene=scene.id,
            name=scene.name,
            label=classifier.labels[one.label],
            score=one.score,
            box=rounded(one.box, picture.size),
        )
        for one in head.find(classifier, picture, Rectangle(0, 0, *picture.size), head.sizes)
        if covered(one.box[None], boxes).sum() < 0.5
    ]
