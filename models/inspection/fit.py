"""Training the inspector, and saying what can be expected of it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from numpy.typing import NDArray

from robosight.camera.picture import Picture
from robosight.errors import BadInput
from robosight.models.classifier import Classifier
from robosight.models.dataset import Dataset, Example
from robosight.models.inspection.cut import anomaly, outlying
from robosight.models.inspection.inspector import FEWEST_GOOD, Inspector
from robosight.models.inspection.patches import PATCH_SPEC
from robosight.models.inspection.standard_fit import Fitted, Part, fit_standard
from robosight.models.maths.arrays import Floats
from robosight.models.maths.boxes import as_array, covered
from robosight.models.maths.sampling import spaced
from robosight.models.training.context import TrainingContext
from robosight.schemas.reports.report import interval
from robosight.schemas.trainings.inspection_training import InspectionReport, OddPart, StandardReport

_MOST_GOOD = 300
_MOST_IN_ALL = 1500
_LEAST_SHARE = 40
_MOST_BAD = 100
_MOST_NAMED = 10


def fit_inspector(
    classifier: Classifier, dataset: Dataset, context: TrainingContext
) -> tuple[Inspector | None, InspectionReport | None]:
    """Fit a standard for each label that has enough good parts, if the settings ask for inspection."""
    settings = classifier.settings
    if not settings.inspect:
        return None, None
    if settings.features == "vector":
        raise BadInput("Inspection looks at pictures, and this model was taught vectors.", code="bad_settings")
    good, rate = _good_parts(classifier, dataset), settings.false_reject_rate
    enough = {label: parts for label, parts in good.items() if len(parts) >= FEWEST_GOOD}
    if not enough:
        raise BadInput(
            f"Inspection needs at least {FEWEST_GOOD} pictures of good parts for a label. Teach 20, if you can.",
            code="too_few_examples",
        )
    most = min(_MOST_GOOD, max(_MOST_IN_ALL // len(enough), _LEAST_SHARE))
    standards, reports = {}, []
    for label, parts in enough.items():
        used = _some(parts, most)
        bad = _some([_bad_part(classifier, one, used) for one in dataset.bad if one.label == label], _MOST_BAD)
        fitted = fit_standard(used, bad, context)
        standards[label] = fitted.standard
        reports.append(_report(label, len(parts), used, bad, fitted, rate))
    advice = [line for one in reports for line in _advice(one, rate)]
    advice += [
        f'"{label}" has fewer than {FEWEST_GOOD} good parts, so every one fails inspection. Teach more.'
        for label in sorted({*classifier.labels, *(one.label or "" for one in dataset.bad)} - enough.keys())
    ]
    report = InspectionReport(false_reject_rate=rate, labels=reports, advice=advice)
    return Inspector(PATCH_SPEC, standards, context.networks), report


def _good_parts(classifier: Classifier, dataset: Dataset) -> dict[str, list[Part]]:
    parts = defaultdict(list)
    for example in dataset.examples:
        if example.label is not None:
            parts[example.label].append(_part(classifier, example))
    for scene in dataset.scenes:
        for one in scene.objects:
            parts[one.label].append(Part(scene.id, scene.name, scene.digest, scene.load, one.box, scene=True))
    return dict(sorted(parts.items()))


def _part(classifier: Classifier, example: Example) -> Part:
    load, box = cast("Callable[[], Picture]", example.load), example.box
    if box is None and classifier.settings.crop:
        box = classifier.features.crop(load(), None)
    return Part(example.id, example.name, example.digest, load, box)


def _bad_part(classifier: Classifier, example: Example, good: Sequence[Part]) -> Part:
    """A box of about a good part's size marks the part. A smaller one marks the defect, in a place that they had."""
    whole, places = _part(classifier, replace(example, box=None)), [part.box for part in good if part.box]
    if example.box is None:
        return whole
    if 2 * len(places) <= len(good):
        return replace(whole, defect=example.box)
    if 2 * example.box.width * example.box.height >= np.median([box.width * box.height for box in places]):
        return replace(whole, box=example.box)
    shares = covered(as_array([example.box]), as_array(places))[0]
    return replace(whole, box=places[int(shares.argmax())] if shares.max() > 0 else whole.box, defect=example.box)


def _some(parts: Sequence[Part], most: int) -> list[Part]:
    """Give at most `most`, in an order of their own: the newest third, where corrections are, and a sample."""
    newest_first = sorted(parts, key=lambda part: -part.id)
    older = newest_first[most // 3 :]
    kept = newest_first[: most // 3] + [older[row] for row in spaced(np.arange(len(older)), most - most // 3)]
    return sorted(kept, key=lambda part: (part.digest, part.box or ()))


def _report(label: str, taught: int, good: list[Part], bad: list[Part], fitted: Fitted, rate: float) -> StandardReport:
    cut = fitted.standard.cut(rate)

    def odd(parts: list[Part], scores: Floats, chosen: NDArray[np.bool_]) -> list[OddPart]:
        rows = [row for row in np.argsort(-scores) if chosen[row]][:_MOST_NAMED]
        return [
            OddPart(id=parts[row].id, name=parts[row].name, scene=parts[row].scene, anomaly=anomaly(scores[row] - cut))
            for row in rows
        ]

    refused = float(np.mean(fitted.good > cut))
    return StandardReport(
        label=label,
        good=taught,
        used=len(good),
        views=fitted.views,
        bad=len(bad),
        follows_part=bool(fitted.standard.framing.following or fitted.standard.loose),
        false_rejects=refused,
        false_rejects_range=interval(refused, fitted.views),
        suspects=odd(good, fitted.good, fitted.good > max(cut, outlying(fitted.good))),
        missed=odd(bad, fitted.bad, fitted.bad <= cut),
    )


def _advice(report: StandardReport, rate: float) -> Iterator[str]:
    name = f'"{report.label}"'
    if report.views < (needed := round(1 / rate)):
        yield (
            f"{name} has {report.views} different good parts, too few to measure a false reject rate of "
            f"{100 * rate:g}%: it could be as high as {report.false_rejects_range[1]:.0%}. Teach at least {needed}."
        )
    if not report.follows_part:
        yield (
            f"No part of {name} was followed, so the view is inspected as it lies. That suits a texture or a fixture. "
            "If a part moves or bends in it, only gross faults are found: hold it in place."
        )
    if report.used < report.good:
        yield f"{name} has {report.good} good parts. The newest and an even sample, {report.used} in all, were used."
    if report.suspects:
        names = ", ".join(one.name for one in report.suspects)
        yield f"These examples of {name} look defective, and teach it to pass their like: {names}."
    if report.missed:
        yield f"These bad parts of {name} still pass: {', '.join(one.name for one in report.missed)}. Box the defects."
    if not report.bad:
        yield f"{name} has no bad parts, so nothing says how many would be caught. `robosight evaluate` measures that."
