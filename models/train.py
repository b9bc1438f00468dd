"""Training: from a data set and settings to a classifier and its report."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import ValidationError
from threadpoolctl import threadpool_limits

from robosight.camera.picture import Picture
from robosight.errors import BadInput
from robosight.models.classifier import Classifier
from robosight.models.dataset import Dataset, Example, TrainingContext
from robosight.models.detection.fit import fit_detector
from robosight.models.features.extractor import Extractor
from robosight.models.features.metric import fit_projection_fairly
from robosight.models.methods.base import DISTRACTOR, Features, TrainingSet
from robosight.models.neighbours import Neighbours
from robosight.models.scale import Scale, families
from robosight.models.training.calibration import calibrate
from robosight.models.training.cross_validation import CrossValidation, even_heights, learn
from robosight.models.training.feature_matrix import FeatureMatrix, FeatureSource, feature_matrix, in_order, stacked
from robosight.models.training.held_out import CalibrationSet, gather
from robosight.models.training.report import write_report
from robosight.schemas.base import describe
from robosight.schemas.report import Report
from robosight.schemas.training import TrainSettings


def train(dataset: Dataset, settings: TrainSettings, context: TrainingContext) -> tuple[Classifier, Report]:
    """Fit, calibrate and report. The same data set and settings give the same classifier, in any order of teaching."""
    settings = _suited(settings, dataset.examples)
    source = FeatureSource(Extractor(settings, context.networks), settings, context)
    rows = feature_matrix(dataset, source, settings)
    # One thread, because a sum's rounding depends on how it is shared out.
    with threadpool_limits(1):
        classifier, report = fit_rows(
            rows, source.stock(), _site(dataset, rows, source), source.extractor, settings, context
        )
        detector, detection = fit_detector(classifier, dataset, rows, context)
    return replace(classifier, detector=detector), report.model_copy(update={"detection": detection})


def fit_rows(
    rows: FeatureMatrix,
    stock: Features,
    site: CalibrationSet,
    extractor: Extractor,
    settings: TrainSettings,
    context: TrainingContext,
) -> tuple[Classifier, Report]:
    """Train on the features of the examples, the stock pictures and the calibration pictures."""
    data, projection = rows.data, None
    context.progress("fitting", 0, 1)
    stock = stock if len(stock) else data.x[:0]
    if not extractor.embedding:
        queries = data.x if data.original.all() else data.x[data.original]
    else:
        projection, queries = fit_projection_fairly(data, stock, extractor.embedding.blocks)
        stock, site = projection(stock), replace(site, x=projection(site.x))
        data = _with_stock(replace(data, x=projection(data.x)), stock)
    learned = learn(data, settings)
    scale = Scale(families(rows.labels, settings.groups), np.zeros(data.labels), spread=0 if settings.preset else 1)
    results = gather(data, learned, CrossValidation(data, settings, learned, context), scale, queries, stock, site)
    scale, thresholds = calibrate(results, scale, rows.labels, settings)
    points = data.x[data.original][: len(rows.examples)]
    entries = [(e.id, e.name, e.label, scene) for e, scene in zip(rows.examples, rows.scene, strict=True)]
    classifier = Classifier(
        settings=settings,
        networks=context.networks,
        labels=rows.labels,
        features=extractor,
        length=rows.data.x.shape[1],
        metric=(projection, learned.whitening) if projection and learned.whitening else None,
        recognizer=learned.fit.recognizer,
        scale=scale,
        thresholds=thresholds,
        neighbours=Neighbours.of(entries, learned.whitening(points) if learned.whitening else points),
    )
    return classifier, write_report(rows, results, scale, thresholds, settings, learned.fit.chosen)


def _suited(settings: TrainSettings, examples: Sequence[Example]) -> TrainSettings:
    """Give the settings for what was taught: vectors need no features, and have some options of their own."""
    vectors = bool(examples) and not isinstance(examples[0].load(), Picture)
    try:
        if vectors and settings.features == "embedding":
            return TrainSettings.model_validate(settings.model_dump() | {"features": "vector"})
        settings.refuse_unread(settings.method, settings.features)
    except ValueError as error:
        cause = describe(error) if isinstance(error, ValidationError) else str(error)
        raise BadInput(f"The settings do not suit what was taught: {cause}.", code="bad_settings") from error
    return settings


def _site(dataset: Dataset, rows: FeatureMatrix, source: FeatureSource) -> CalibrationSet:
    """Give the calibration pictures' features and labels, less any that is also taught and so proves nothing."""
    taught = {(example.digest, example.box) for example in rows.examples}
    pictures = in_order([picture for picture in dataset.calibration if (picture.digest, picture.box) not in taught])
    number: dict[str | None, int] = {label: index for index, label in enumerate(rows.labels)}
    # The first example comes along so that a vector of another length is named.
    x = stacked(source, [rows.examples[0], *pictures], 0, "calibration pictures")[1:]
    y = np.array([number.get(picture.label, DISTRACTOR) for picture in pictures], np.intp)
    return CalibrationSet(x, y, len({picture.label for picture in pictures} - {None, *rows.labels}))


def _with_stock(data: TrainingSet, stock: Features) -> TrainingSet:
    return TrainingSet(
        np.concatenate([data.x, stock]),
        np.concatenate([data.y, np.full(len(stock), DISTRACTOR)]),
        data.labels,
        np.concatenate([data.group, -1 - np.arange(len(stock))]),
        np.concatenate([data.original, np.ones(len(stock), np.bool_)]),
        even_heights(data),
    )
