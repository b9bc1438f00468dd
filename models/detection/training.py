"""Giving a trained pipeline its detector, in whichever way suits what was taught."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from robosight.models.detection.close_ups import CloseUpFinder
from robosight.models.detection.detector import Detector
from robosight.models.detection.finding import ACCEPT, Finder
from robosight.models.detection.generic import generic_locator
from robosight.models.detection.marked import marked_pictures
from robosight.models.detection.scene_fit import SceneFit, fit_scenes
from robosight.models.detection.sliding_fit import fit_sliding
from robosight.models.detection.staging import framing, stages_of
from robosight.models.lesson import Example, Lesson, Workbench
from robosight.models.parallel import mapped
from robosight.models.rows import Rows
from robosight.models.selection import spaced
from robosight.schemas.detector import DetectionReport

if TYPE_CHECKING:
    from robosight.models.pipeline import Pipeline

_FRAMINGS = 20
_STAGED_SHARE = 0.63
"""An object that was cut out of a scene earns about this share of a close-up's evidence, taught or not."""
_WEAK_F1 = 0.8


def fit_detector(
    pipeline: "Pipeline", lesson: Lesson, rows: Rows, bench: Workbench
) -> tuple[Detector, DetectionReport] | tuple[None, None]:
    """Give None for a model that cannot detect."""
    labelled = [example for example in rows.examples if example.label is not None]
    filters = getattr(getattr(pipeline.recognizer, "correlating", pipeline.recognizer), "filters", None)
    if pipeline.settings.detect and filters is not None:
        sliding = fit_sliding(pipeline, filters, labelled, bench)
        return Detector({"filters": sliding}), DetectionReport(
            taught_from="filters", sizes=sliding.sizes, accept=ACCEPT
        )
    if not (pipeline.settings.detect and pipeline.features.embedding):
        return None, None
    finders: dict[str, Finder] = {}
    report = DetectionReport(taught_from="close-ups", sizes=(0, 0), accept=ACCEPT)
    if pictures := marked_pictures(lesson, pipeline.labels):
        fit = fit_scenes(pipeline, pictures, bench)
        finders["boxes"], report = fit.finder, _report(fit, pipeline.labels)
    in_scenes = {marked.label for scene in lesson.scenes for marked in scene.objects}
    if close_ups := [example for example in labelled if example.label not in in_scenes]:
        finders["close-ups"] = _fit_close_ups(pipeline, close_ups, bench)
    least, most = zip(*(finder.sizes for finder in finders.values()), strict=True)
    return Detector(finders), report.model_copy(update={"sizes": (min(least), max(most))})


def _fit_close_ups(pipeline: "Pipeline", examples: Sequence[Example], bench: Workbench) -> CloseUpFinder:
    some = [examples[row] for row in spaced(np.arange(len(examples)), _FRAMINGS)]
    stages = stages_of(list(mapped(partial(framing, extractor=pipeline.features), some, "framing", bench)))
    shown = {example.label for example in examples}
    wanted = np.array([label in shown for label in pipeline.labels])
    return CloseUpFinder(generic_locator(), stages, wanted, _STAGED_SHARE)


def _report(fit: SceneFit, labels: Sequence[str]) -> DetectionReport:
    trial, cut = fit.trial, fit.finder.cut
    tallies = {labels[index]: trial.tally(cut, index) for index in np.unique(trial.present)} if trial else {}
    advice = [
        f'"{label}" has an F1 of {tally.f1:.2f} in held-out scenes: teach more scenes with it.'
        for label, tally in sorted(tallies.items(), key=lambda item: item[1].f1)[:5]
        if tally.f1 < _WEAK_F1
    ]
    if trial is None:
        advice.append("Only one picture has boxes, so detection could not be tried: teach five or more.")
    if fit.unboxed:
        first = fit.unboxed[0]
        advice.append(
            f'Places with no box that look like a taught object: {len(fit.unboxed)}, such as "{first.label}" at '
            f"{first.box} in {first.name}. Box them, or if they are something else, teach them as background."
        )
    return DetectionReport(
        taught_from="boxes",
        sizes=fit.finder.sizes,
        accept=ACCEPT,
        held_out=trial and trial.tally(cut),
        labels=tallies,
        unboxed=fit.unboxed,
        advice=advice,
    )
