"""All that detection from close-ups learns at training: how they were framed, and how high to set the cut."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from robosight.models.dataset import Example, Scene, Workbench
from robosight.models.detection.base import ACCEPT, raw_score
from robosight.models.detection.from_close_ups.head import CloseUpFinder
from robosight.models.detection.from_close_ups.staging import framing, stages_of
from robosight.models.detection.proposals.generic import generic_locator
from robosight.models.maths.boxes import as_array, covered, rounded
from robosight.models.methods.selection import spaced
from robosight.models.training.parallel import mapped
from robosight.schemas.base import Rectangle
from robosight.schemas.detector_training import Place

if TYPE_CHECKING:
    from robosight.models.classifier import Pipeline

_FRAMINGS = 20
_SCENES = 8
_STAGED_SHARE = 0.7
"""An object that was cut out of a scene earns about this share of a close-up's evidence, taught or not."""
_SURE = 0.85
_CLEARANCE = 1.1


def fit_close_ups(
    pipeline: "Pipeline", examples: Sequence[Example], scenes: Sequence[Scene], bench: Workbench
) -> tuple[CloseUpFinder, list[Place]]:
    """Give the finder, and the places in `scenes` where it surely sees an object that has no box.

    Whatever else it sees there is background, and raises the cut.
    """
    some = [examples[row] for row in spaced(np.arange(len(examples)), _FRAMINGS)]
    stages = stages_of(list(mapped(partial(framing, extractor=pipeline.features), some, "framing", bench)))
    shown = {example.label for example in examples}
    strict = CloseUpFinder(generic_locator(), stages, np.array([label in shown for label in pipeline.labels]), _SURE)
    searched = sorted(scenes, key=lambda scene: scene.digest)[:_SCENES]
    found = [p for some in mapped(partial(_places, pipeline, strict), searched, "searching", bench) for p in some]
    cuts = [_CLEARANCE * raw_score(place.score, strict.cut) for place in found if place.score < ACCEPT]
    return replace(strict, cut=max([_STAGED_SHARE, *cuts])), [place for place in found if place.score >= ACCEPT]


def _places(pipeline: "Pipeline", finder: CloseUpFinder, scene: Scene) -> list[Place]:
    picture, boxes = scene.load(), as_array(marked.box for marked in scene.objects)
    return [
        Place(
            scene=scene.id,
            name=scene.name,
            label=pipeline.labels[one.label],
            score=one.score,
            box=rounded(one.box, picture.size),
        )
        for one in finder.find(pipeline, picture, Rectangle(0, 0, *picture.size), finder.sizes)
        if covered(one.box[None], boxes).sum() < 0.5
    ]
