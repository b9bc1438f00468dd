"""From feature vectors to a calibrated classifier and its report."""

from dataclasses import replace

import numpy as np

from robosight.models.classifier import Classifier
from robosight.models.dataset import Dataset
from robosight.models.features.metric import fit_projection_fairly
from robosight.models.maths.arrays import Features
from robosight.models.maths.training_set import DISTRACTOR, TrainingSet
from robosight.models.neighbours import Neighbours
from robosight.models.scale import Scale, families
from robosight.models.training.calibration import calibrate
from robosight.models.training.context import TrainingContext
from robosight.models.training.cross_validation import CrossValidation
from robosight.models.training.feature_matrix import FeatureMatrix, FeatureSource, in_order, stacked
from robosight.models.training.fitting import even_heights, learn
from robosight.models.training.held_out import CalibrationSet, gather
from robosight.models.training.report import write_report
from robosight.schemas.report import Report
from robosight.schemas.training import TrainSettings


def fit_classifier(
    dataset: Dataset, rows: FeatureMatrix, source: FeatureSource, settings: TrainSettings, context: TrainingContext
) -> tuple[Classifier, Report]:
    """Fit to the examples' `rows` and the stock pictures, and calibrate on what was held out."""
    extractor, stock, site = source.extractor, source.stock(), _calibration_set(dataset, rows, source)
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
    scale, thresholds = calibrate(results, scale, rows.labels, settings, extractor.spec)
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
        recognizer_kind=learned.kind,
        scale=scale,
        thresholds=thresholds,
        neighbours=Neighbours.of(entries, learned.whitening(points) if learned.whitening else points),
    )
    return classifier, write_report(rows, results, scale, thresholds, settings, learned.fit.chosen)


def _calibration_set(dataset: Dataset, rows: FeatureMatrix, source: FeatureSource) -> CalibrationSet:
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
