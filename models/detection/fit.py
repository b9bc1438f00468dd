"""Giving a trained classifier its detector, in whichever way suits what was taught."""

from collections.abc import Iterator

import numpy as np

from robosight.models.classifier import Classifier
from robosight.models.dataset import Dataset
from robosight.models.detection.annotated import annotated_images
from robosight.models.detection.base import ACCEPT, DetectorHead
from robosight.models.detection.detector import Detector
from robosight.models.detection.from_boxes.fit import fit_scenes
from robosight.models.detection.from_close_ups.fit import fit_close_ups
from robosight.models.detection.sliding.fit import fit_sliding
from robosight.models.features.specs import ALIASES, DETECTOR_SPECS
from robosight.models.training.context import TrainingContext
from robosight.models.training.feature_matrix import FeatureMatrix
from robosight.schemas.detection import SMALLEST_SIZE
from robosight.schemas.detector_training import DetectionReport, Place

_WEAK_F1 = 0.8


def fit_detector(
    classifier: Classifier, dataset: Dataset, rows: FeatureMatrix, context: TrainingContext
) -> tuple[Detector, DetectionReport] | tuple[None, None]:
    """Give None for a model that cannot detect."""
    spec = DETECTOR_SPECS[ALIASES["detector"]]
    labelled = [example for example in rows.examples if example.label is not None]
    filters = getattr(getattr(classifier.recognizer, "correlating", classifier.recognizer), "filters", None)
    if classifier.settings.detect and filters is not None:
        sliding = fit_sliding(classifier, filters, labelled, context)
        return Detector(spec, {"filters": sliding}), DetectionReport(
            taught_from="filters", sizes=sliding.sizes, accept=ACCEPT
        )
    if not (classifier.settings.detect and classifier.features.embedding):
        return None, None
    heads: dict[str, DetectorHead] = {}
    matches, threshold, unboxed = None, 0.0, list[Place]()
    if pictures := annotated_images(dataset, classifier.labels):
        fit = fit_scenes(classifier, pictures, spec, context)
        heads["boxes"], matches, threshold, unboxed = fit.head, fit.matches, fit.head.threshold, fit.unboxed
    in_scenes = {annotated.label for scene in dataset.scenes for annotated in scene.objects}
    if close_ups := [example for example in labelled if example.label not in in_scenes]:
        heads["close-ups"], places = fit_close_ups(classifier, close_ups, dataset.scenes, spec, context)
        unboxed = unboxed + places
    least, most = zip(*(head.sizes for head in heads.values()), strict=True)
    tried = np.unique(matches.present) if matches else ()
    report = DetectionReport(
        taught_from="boxes" if pictures else "close-ups",
        sizes=(min(least), max(most)),
        accept=ACCEPT,
        held_out=matches and matches.tally(threshold),
        labels={classifier.labels[index]: matches.tally(threshold, index) for index in tried} if matches else {},
        unboxed=unboxed,
    )
    return Detector(spec, heads), report.model_copy(update={"advice": list(_advice(report))})


def _advice(report: DetectionReport) -> Iterator[str]:
    for label, tally in sorted(report.labels.items(), key=lambda item: item[1].f1)[:5]:
        if tally.f1 < _WEAK_F1:
            yield f'"{label}" has an F1 of {tally.f1:.2f} in held-out scenes: teach more scenes with it.'
    if report.taught_from == "boxes" and report.held_out is None:
        yield "Detection could not be tried on held-out pictures: box each object in at least two, and better five."
    if report.sizes[0] <= SMALLEST_SIZE:
        yield f"Objects under {SMALLEST_SIZE:.0%} of the frame's longer side may be missed: move the camera closer."
    if report.unboxed:
        first = report.unboxed[0]
        yield (
            f'Places with no box that look like a taught object: {len(report.unboxed)}, such as "{first.label}" at '
            f"{first.box} in {first.name}. Box them, or if they are something else, teach them as background."
        )
