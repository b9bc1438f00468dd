"""From feature vectors to a calibrated classifier and its report."""

from dataclasses import replace
from typing import cast

import numpy as np

from robosight.models.classifier import Classifier, SecondStage
from robosight.models.dataset import Dataset
from robosight.models.features.metric import Projection, Whitening
from robosight.models.maths.training_set import DISTRACTOR
from robosight.models.neighbours import Neighbours
from robosight.models.scale import Scale, families
from robosight.models.training.background.distractors import empty_places
from robosight.models.training.calibration import fit_scale, fit_thresholds
from robosight.models.training.cascade import ALWAYS, doubt_between, doubtful, together
from robosight.models.training.choices import second_look_weight, told_apart_by_angle
from robosight.models.training.context import TrainingContext
from robosight.models.training.feature_matrix import FeatureMatrix, FeatureSource, in_order, stacked
from robosight.models.training.held_out import CalibrationSet
from robosight.models.training.look import Look
from robosight.models.training.report import Findings, suspects_of, write_report
from robosight.schemas.report import Report, share
from robosight.schemas.training import TrainSettings

_EMBEDDING_PENALTY = 0.5


def fit_classifier(
    dataset: Dataset, rows: FeatureMatrix, source: FeatureSource, settings: TrainSettings, context: TrainingContext
) -> tuple[Classifier, Report]:
    """Fit to the examples' `rows` and the stock pictures, and calibrate on what was held out."""
    extractor, stock, site = source.extractor, source.stock(), _calibration_set(dataset, rows, source)
    empty = empty_places(dataset.examples, extractor.backgrounds, context)
    stock = np.concatenate([stock, *source.each(empty, 0, "empty places")])
    context.progress("fitting", 0, 1)
    data, y = rows.data, rows.data.y[rows.data.original]
    stock = stock if len(stock) else data.x[:0]
    blocks = list(extractor.embedding.blocks) if extractor.embedding else []
    raw = Scale(families(rows.labels, settings.groups), np.zeros(data.labels), spread=0 if settings.preset else 1)
    if settings.default_recognition:
        raw = replace(raw, penalty=_EMBEDDING_PENALTY)
    first, found = Look.of(data, stock, site, blocks, settings, context), Findings()
    if blocks and settings.any_rotation is None:
        pair = told_apart_by_angle(first, rows.turned)
        found = Findings({"any_rotation": float(not pair and rows.turned.any())}, pair)
        if pair:
            data, _ = data.only(~rows.turned)
            first = Look.of(data, stock, site, blocks, settings, context)
    outputs = first.trials(raw)
    results = outputs.results(y, site, raw)
    scale = fit_scale(results, raw, settings, extractor.spec)
    found = found._replace(chosen={**first.learned.fit.chosen, **found.chosen})

    second, strongest, answered = None, (results, scale), (results, scale)
    if extractor.second_look and extractor.spec.second_look:
        look = Look.of(data, stock, site, [*blocks, *extractor.second_look.blocks], settings, context)
        deep = look.trials(raw)
        weight = second_look_weight(results, deep.results(y, site, raw))
        blended = deep.blended(outputs, weight).results(y, site, raw)
        strongest = blended, fit_scale(blended, raw, settings, extractor.spec)
        limits = fit_thresholds(
            results, scale, rows.labels, settings.model_copy(update={"per_label_thresholds": False})
        )
        doubt = ALWAYS if extractor.spec.second_look.always else doubt_between(scale, limits)
        answered = together(results, scale, *strongest, doubt)
        second = SecondStage(
            cast("tuple[Projection, Whitening]", look.metric), look.learned.fit.recognizer, strongest[1], weight, doubt
        )
        second_looks = share(doubtful(results.taught, scale, doubt))
        found = found._replace(chosen={**found.chosen, "second_look_weight": weight}, second_looks=second_looks)
    thresholds = fit_thresholds(*answered, rows.labels, settings)

    points = first.data.x[first.data.original][: len(rows.examples)]
    entries = [(e.id, e.name, e.label, scene) for e, scene in zip(rows.examples, rows.scene, strict=True)]
    classifier = Classifier(
        settings=settings,
        networks=context.networks,
        labels=rows.labels,
        features=extractor,
        length=extractor.first_length or data.x.shape[1],
        metric=first.metric,
        recognizer=first.learned.fit.recognizer,
        recognizer_kind=first.learned.kind,
        scale=scale,
        thresholds=thresholds,
        neighbours=Neighbours.of(entries, first.metric[1](points) if first.metric else points),
        second=second,
    )
    return classifier, write_report(rows, *answered, thresholds, settings, found, suspects_of(rows, *strongest))


def _calibration_set(dataset: Dataset, rows: FeatureMatrix, source: FeatureSource) -> CalibrationSet:
    """Give the calibration pictures' features and labels, less any that is also taught and so proves nothing."""
    taught = {(example.digest, example.box) for example in rows.examples}
    pictures = in_order([picture for picture in dataset.calibration if (picture.digest, picture.box) not in taught])
    number: dict[str | None, int] = {label: index for index, label in enumerate(rows.labels)}
    # The first example comes along so that a vector of another length is named.
    x = stacked(source, [rows.examples[0], *pictures], 0, "calibration pictures")[1:]
    y = np.array([number.get(picture.label, DISTRACTOR) for picture in pictures], np.intp)
    return CalibrationSet(x, y, len({picture.label for picture in pictures} - {None, *rows.labels}))
