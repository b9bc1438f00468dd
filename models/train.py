"""Training: from a data set and settings to a trained model and its report."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from robosight.camera.picture import Picture
from robosight.errors import BadInput
from robosight.models.dataset import Dataset, Example
from robosight.models.detection.fit import fit_detector
from robosight.models.features.extractor import Extractor
from robosight.models.features.specs import resolve
from robosight.models.inspection.fit import fit_inspector
from robosight.models.picking.grips import fit_grips
from robosight.models.trained_model import TrainedModel
from robosight.models.training.background.fitting import background_advice, fit_backgrounds
from robosight.models.training.context import TrainingContext
from robosight.models.training.decoding import read_as, settle_decoding
from robosight.models.training.feature_matrix import FeatureSource, feature_matrix
from robosight.models.training.fit_classifier import fit_classifier
from robosight.schemas.answering.detection import DetectOptions
from robosight.schemas.base import describe
from robosight.schemas.reports.report import Report
from robosight.schemas.trainings.training import GIVE_WAY_TO_VECTORS, TrainSettings


def train(dataset: Dataset, settings: TrainSettings, context: TrainingContext) -> tuple[TrainedModel, Report]:
    """Fit, calibrate and report. The same data set and settings give the same model, in any order of teaching."""
    settings = _suited(settings, dataset.examples)
    decoding = settle_decoding(dataset, settings.bit_depth, context)
    dataset, context = read_as(decoding, dataset, context)
    spec = resolve(settings)
    follows_object = spec.kind in ("networks", "custom") and not settings.crop
    backgrounds = fit_backgrounds(dataset.examples if follows_object else (), context)
    source = FeatureSource(Extractor(spec, context.networks, settings, backgrounds), context)
    rows = feature_matrix(dataset, source)
    # One thread, because a sum's rounding depends on how it is shared out.
    with threadpool_limits(1):
        classifier, report = fit_classifier(dataset, rows, source, settings, context)
        if decoding.bit_depth:
            report = report.model_copy(update={"chosen": report.chosen | {"bit_depth": decoding.bit_depth}})
        detector, detection = fit_detector(classifier, dataset, rows, context)
        inspector, inspection = fit_inspector(classifier, dataset, context)
        model = TrainedModel(classifier, detector, inspector, decoding=decoding)
        grips = fit_grips(settings.parts, dataset, lambda picture: model.detect(picture, DetectOptions()))
    report = report.model_copy(update={"inspection": inspection})
    chosen = report.chosen | ({"fixed_backgrounds": len(backgrounds.fixed)} if backgrounds.fixed else {})
    advice = [*report.advice, *background_advice(backgrounds)]
    if absent := sorted(settings.parts.keys() - dataset.labels):
        advice.append(f"`parts` names labels that are not taught: {', '.join(absent)}.")
    update = {"detection": detection, "chosen": chosen, "advice": advice}
    return replace(model, grips=grips), report.model_copy(update=update)


def _suited(settings: TrainSettings, examples: Sequence[Example]) -> TrainSettings:
    """Give the settings for what was taught: vectors need no features, and have some options of their own."""
    vectors = bool(examples) and not isinstance(examples[0].load(), Picture)
    try:
        if vectors and settings.features in GIVE_WAY_TO_VECTORS:
            return TrainSettings.model_validate(settings.model_dump() | {"features": "vector"})
        settings.refuse_unread(settings.method, settings.features)
    except ValueError as error:
        cause = describe(error) if isinstance(error, ValidationError) else str(error)
        raise BadInput(f"The settings do not suit what was taught: {cause}.", code="bad_settings") from error
    return settings
