"""Giving a trained classifier its detector, in whichever way suits what was taught."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import cast

import numpy as np
from safetensors.numpy import load, save

from robosight.camera.picture import Picture, Pixels
from robosight.models.classifier import Classifier
from robosight.models.dataset import Dataset, Example
from robosight.models.detection.annotated import annotated_images
from robosight.models.detection.base import ACCEPT, DetectorHead
from robosight.models.detection.detector import Detector
from robosight.models.detection.from_boxes.fit import fit_scenes
from robosight.models.detection.from_close_ups.fit import fit_close_ups
from robosight.models.detection.outlines.heading import signature
from robosight.models.detection.outlines.matting import by_colour, completed
from robosight.models.detection.outlines.polygon import Polygon
from robosight.models.detection.outlines.references import References
from robosight.models.detection.patches.fit import fit_patches, region_of
from robosight.models.detection.patches.network import PatchNetwork
from robosight.models.detection.patches.views import shape_of
from robosight.models.detection.sliding.fit import fit_sliding
from robosight.models.detection.unknown import ThingFinder
from robosight.models.features.specs import ALIASES, DETECTOR_SPECS
from robosight.models.maths.boxes import as_array, iou
from robosight.models.training.context import TrainingContext
from robosight.models.training.feature_matrix import FeatureMatrix
from robosight.schemas.answering.detection import SMALLEST_SIZE
from robosight.schemas.trainings.detector_training import DetectionReport, Place, Reference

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
        return Detector(spec.model_copy(update={"patches": None}), {"filters": sliding}), DetectionReport(
            taught_from="filters", sizes=sliding.sizes, accept=ACCEPT
        )
    if not (classifier.settings.detect and classifier.features.embedding):
        return None, None
    # Features that were chosen for speed do without the large network here too.
    if spec.patches and all(one.backbone != spec.patches.backbone for one in classifier.features.spec.all_streams):
        spec = spec.model_copy(update={"patches": None})
    network = PatchNetwork(spec.patches, context.networks) if spec.patches else None
    pictures = annotated_images(dataset, classifier.labels)
    boxes = fit_scenes(classifier, pictures, spec, context) if pictures else None
    heads: dict[str, DetectorHead] = {"boxes": boxes.head} if boxes and not network else {}
    places = list[Place]()
    if network:
        heads["patches"], places = fit_patches(
            classifier, dataset, labelled, boxes.head if boxes else None, network, spec, context
        )
    elif singles := [
        one for one, in_scene in zip(rows.examples, rows.scene, strict=True) if one.label and not in_scene
    ]:
        heads["close-ups"], places = fit_close_ups(classifier, singles, dataset.scenes, spec, context)
    # The first example stays the first when more is taught, and so headings keep their meaning.
    scene_digests = {scene.digest for scene in dataset.scenes}
    ordered = sorted(labelled, key=lambda one: (one.digest in scene_digests, one.id), reverse=True)
    first = {example.label: example for example in ordered}
    references = References.of([_reference(first[label], classifier, network, context) for label in classifier.labels])
    least, most = zip(*(head.sizes for head in heads.values()), strict=True)
    report = DetectionReport(
        taught_from="boxes" if pictures else "close-ups",
        sizes=(min(least), max(most)),
        accept=ACCEPT,
        unboxed=_once_each([*(boxes.unboxed if boxes else ()), *places]),
        references={label: Reference(name=first[label].name, box=first[label].box) for label in classifier.labels},
    )
    if boxes and (matches := boxes.matches):
        tally = partial(matches.tally, boxes.head.threshold)
        labels = {classifier.labels[index]: tally(index) for index in np.unique(matches.present)}
        report = report.model_copy(update={"held_out": tally(), "labels": labels})
    things = ThingFinder.generic(spec, context.networks)
    return Detector(spec, heads, references, things), report.model_copy(update={"advice": list(_advice(report))})


def _reference(
    example: Example, classifier: Classifier, network: PatchNetwork | None, context: TrainingContext
) -> tuple[Pixels, float | None]:
    region = region_of(example, classifier, context)
    recipe = f"reference 5 {region} {bool(example.box)} {bool(network)}"
    if (stored := context.cache.get(example.digest, recipe)) is None:
        picture = cast("Picture", example.load())
        if network:
            shape = shape_of(example, picture, region, network, context)
        else:
            box = np.array(picture.inside(region) if region else (0, 0, *picture.size), np.float64)
            shape = by_colour(picture, box if example.box else box + 0.08 * np.r_[box[2:], -2 * box[2:]])
        polygon = Polygon.of(completed(picture, shape), picture)
        angle = polygon.pose()[1]
        stored = save({"rings": signature(picture, polygon), "angle": np.array([] if angle is None else [angle])})
        context.cache.put(example.digest, recipe, stored)
    arrays = load(stored)
    return arrays["rings"], next(iter(arrays["angle"].tolist()), None)


def _once_each(places: Sequence[Place]) -> list[Place]:
    """Both searches may have come on the same object."""
    boxes = as_array(place.box for place in places)
    same = (iou(boxes, boxes) > 0.3) & np.equal.outer(*[[place.scene for place in places]] * 2)
    return [place for index, place in enumerate(places) if not same[index, :index].any()]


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
