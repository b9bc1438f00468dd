"""From feature vectors to a calibrated classifier and its report."""

from dataclasses import replace

import numpy as np

from robosight.models.classifier import Classifier
from robosight.models.dataset import Dataset
from robosight.models.maths.training_set import DISTRACTOR
from robosight.models.neighbours import Neighbours
from robosight.models.scale import Scale, families
from robosight.models.training.background.distractors import emptied_frames, empty_places
from robosight.models.training.calibration import FIRST_LEVELS, ONLY_LEVELS, fit_scale, fit_thresholds
from robosight.models.training.cascade import Calibrated, Cascade, fit_cascade
from robosight.models.training.choices import told_apart_by_angle
from robosight.models.training.context import TrainingContext
from robosight.models.training.feature_matrix import FeatureMatrix, FeatureSource, in_order, stacked
from robosight.models.training.held_out import CalibrationSet
from robosight.models.training.look import Look
from robosight.models.training.report import Findings, suspects_of, write_report
from robosight.schemas.reports.report import Report
from robosight.schemas.trainings.training import TrainSettings

_EMBEDDING_PENALTY = 0.5
_FEW_LABELS = 3
"""With more, those that are left out show what the shared background alone is worth."""


def fit_classifier(
    dataset: Dataset, rows: FeatureMatrix, source: FeatureSource, settings: TrainSettings, context: TrainingContext
) -> tuple[Classifier, Report]:
    """Fit to the examples' `rows` and the stock pictures, and calibrate on what was held out."""
    extractor, stock, site = source.extractor, source.stock(), _calibration_set(dataset, rows, source)
    empty = empty_places(dataset.examples, extractor.backgrounds, context)
    whole_frames = extractor.spec.kind in ("luminance", "spectrum") and not (settings.crop or settings.preset)
    if whole_frames and len(rows.labels) <= _FEW_LABELS:
        empty = emptied_frames(dataset.examples, context)
    stock = np.concatenate([stock, *source.each(empty, 0, "empty places")])
    context.progress("fitting", 0, 1)
    data = rows.data
    stock = stock if len(stock) else data.x[:0]
    blocks = list(extractor.embedding.blocks) if extractor.embedding else []
    raw = Scale(families(rows.labels, settings.groups), np.zeros(data.labels), spread=0 if settings.preset else 1)
    if settings.default_recognition:
        raw = replace(raw, penalty=_EMBEDDING_PENALTY)
    look, pair = Look.of(data, stock, site, blocks, settings, context), None
    chosen = {}
    if blocks and settings.any_rotation is None:
        if pair := told_apart_by_angle(look, rows.turned):
            data, _ = data.only(~rows.turned)
            look = Look.of(data, stock, site, blocks, settings, context)
        chosen["any_rotation"] = float(not pair and rows.turned.any())
    outputs = look.trials(raw)
    results = look.results(outputs, raw)
    levels = FIRST_LEVELS if extractor.second_look else ONLY_LEVELS
    first = Calibrated(results, fit_scale(results, raw, settings, extractor, levels))

    cascade = Cascade(None, first, first, None)
    if extractor.second_look:
        both = Look.of(data, stock, site, [*blocks, *extractor.second_look.blocks], settings, context)
        cascade = fit_cascade(first, outputs, both, raw, extractor, rows.labels)
    if cascade.stage:
        chosen["second_look_weight"] = cascade.stage.weight
    thresholds = fit_thresholds(*cascade.answered, rows.labels, settings)
    found = Findings(
        {**look.learned.fit.chosen, **chosen}, suspects_of(rows, *cascade.strongest), pair, cascade.second_looks
    )

    points = look.data.x[look.data.original][: len(rows.examples)]
    entries = [(e.id, e.name, e.label, scene) for e, scene in zip(rows.examples, rows.scene, strict=True)]
    classifier = Classifier(
        settings=settings,
        networks=context.networks,
        labels=rows.labels,
        features=extractor,
        length=extractor.first_length or data.x.shape[1],
        metric=look.metric,
        recognizer=look.learned.fit.recognizer,
        recognizer_kind=look.learned.kind,
        scale=first.scale,
        thresholds=thresholds,
        neighbours=Neighbours.of(entries, look.metric[1](points) if look.metric else points),
        second=cascade.stage,
    )
    return classifier, write_report(rows, *cascade.answered, thresholds, settings, found)


def _calibration_set(dataset: Dataset, rows: FeatureMatrix, source: FeatureSource) -> CalibrationSet:
    """Give the calibration pictures' features and labels, less any that is also taught and so proves nothing."""
    taught = {(example.digest, example.box) for example in rows.examples}
    pictures = in_order([picture for picture in dataset.calibration if (picture.digest, picture.box) not in taught])
    number: dict[str | None, int] = {label: index for index, label in enumerate(rows.labels)}
    # The first example comes along so that a vector of another length is named.
    x = stacked(source, [rows.examples[0], *pictures], 0, "calibration pictures")[1:]
    y = np.array([number.get(picture.label, DISTRACTOR) for picture in pictures], np.intp)
    return CalibrationSet(x, y, len({picture.label for picture in pictures} - {None, *rows.labels}))
