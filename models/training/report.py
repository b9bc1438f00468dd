"""The report of a training: figures from the held-out trials, and what to do about them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robosight.models.maths.kernels import members
from robosight.models.maths.training_set import DISTRACTOR
from robosight.models.scale import Scale
from robosight.models.training.feature_matrix import FeatureMatrix
from robosight.models.training.held_out import HeldOutPredictions, HeldOutResults, clearly_wrong
from robosight.schemas.models.thresholds import Thresholds
from robosight.schemas.reports.report import (
    HeldOutScores,
    LabelReport,
    Report,
    Suspect,
    TrialKind,
    confusion_cells,
    grouped_trials,
    interval,
    most_confused,
    share,
    thinned,
)
from robosight.schemas.trainings.training import TrainSettings

_MOST_LISTED = 10
_MOST_SUSPECTS = 50
_ENOUGH_VIEWS = 4
_ENOUGH_OBJECTS = 4
_MANY_MISSES = 0.2
_MANY_OWN_MISSES = 0.5


class Findings(NamedTuple):
    """What training found out on the way."""

    chosen: Mapping[str, float]
    suspects: list[Suspect]
    turned_pair: tuple[int, int] | None
    """Two labels that only their angle tells apart."""
    second_looks: float | None


def write_report(
    rows: FeatureMatrix,
    results: HeldOutResults,
    scale: Scale,
    thresholds: Thresholds,
    settings: TrainSettings,
    found: Findings,
) -> Report:
    """Give the figures at the calibrated thresholds."""
    accept = np.array([thresholds.for_label(label, 1, 0)[0] for label in rows.labels])

    def named(predictions: HeldOutPredictions) -> NDArray[np.bool_]:
        return np.asarray(
            (scale.score(predictions.evidence, predictions.best) >= accept[predictions.best])
            & (predictions.lead >= scale.margin)
        )

    def sample(*parts: HeldOutPredictions) -> list[float]:
        return thinned(np.concatenate([scale.score(part.evidence, part.best) for part in parts]))

    def trials(kind: TrialKind, *parts: HeldOutPredictions) -> Iterator[tuple[TrialKind, str, bool, float]]:
        for part in parts:
            for best, lead, score in zip(part.best, part.lead, scale.score(part.evidence, part.best), strict=True):
                yield kind, rows.labels[best], bool(lead >= scale.margin), float(score)

    taught, site = results.taught, results.site
    site_taught, site_untaught = site[site.truth != DISTRACTOR], site[site.truth == DISTRACTOR]
    # Pictures from the place of work say more about what is to come than the examples do.
    expected = site_taught if len(site_taught) else taught
    untaught = [site_untaught] if len(site_untaught) else [results.unseen, results.distractors]
    confusion = confusion_cells(
        (rows.labels[a], rows.labels[b]) for a, b in zip(taught.truth, taught.best, strict=True)
    )
    labels = list(_label_reports(rows, taught, named(taught) & taught.right))
    missed = sorted((one for one in labels if one.misses), key=lambda one: -(one.misses or 0))
    misses, let_through = share(~(named(expected) & expected.right)), share(np.concatenate([*map(named, untaught)]))
    # Pictures of one object pass or fail together, so each object is one trial.
    tried = len(np.unique(scale.family[results.unseen.truth])) + len(results.distractors)
    tried = (results.site_objects or len(site_untaught)) if len(site_untaught) else tried
    right, wrong = expected[expected.right], expected[~expected.right]
    report = Report(
        examples=sum(example.label is not None for example in rows.examples),
        distractors=sum(example.label is None for example in rows.examples),
        accuracy=share(taught.right) if len(labels) > 1 else None,
        labels=labels,
        confusion=confusion,
        confused=most_confused(confusion),
        thresholds=thresholds,
        calibrated_on="preset" if settings.preset else "calibration pictures" if len(site) else "examples",
        # Jeffreys' estimate, which a few trials with no false accept do not bring to 0.
        false_accepts=None if let_through is None else (let_through * tried + 0.5) / (tried + 1),
        false_accepts_range=None if let_through is None else interval(let_through, tried),
        misses=misses,
        misses_range=None if misses is None else interval(misses, len(expected)),
        most_missed=[one.label for one in missed[:_MOST_LISTED]],
        second_looks=found.second_looks,
        scores=HeldOutScores(right=sample(right), wrong=sample(wrong), untaught=sample(*untaught)),
        trials=grouped_trials([*trials("right", right), *trials("wrong", wrong), *trials("untaught", *untaught)]),
        suspects=found.suspects,
        chosen=dict(found.chosen),
        advice=[],
    )
    advice = [*_conflicts(rows), *_label_advice(report, settings), *_model_advice(report, rows.labels, settings)]
    advice += _rate_advice(report, let_through or 0, settings)
    if found.turned_pair:
        first, second = (rows.labels[label] for label in found.turned_pair)
        advice.append(
            f"{first} looks like {second} when it is turned, so no label was learned turned. "
            'If objects may lie at any angle, train with {"any_rotation": true}.'
        )
    return report.model_copy(update={"advice": advice})


def _label_reports(rows: FeatureMatrix, taught: HeldOutPredictions, found: NDArray[np.bool_]) -> Iterator[LabelReport]:
    y, group = rows.data.y[rows.data.original], rows.data.group[rows.data.original]
    for index, label in enumerate(rows.labels):
        tried = taught.truth == index
        yield LabelReport(
            label=label,
            examples=int(np.sum(y == index)),
            views=len(np.unique(group[y == index])),
            accuracy=share(taught.right[tried]) if len(rows.labels) > 1 else None,
            misses=share(~found[tried]),
        )


def suspects_of(rows: FeatureMatrix, results: HeldOutResults, scale: Scale) -> list[Suspect]:
    """List the examples that, held out, are clearly taken for another object. The surest come first."""
    suspects = []
    for predictions in (results.taught, results.distractors):
        scores = scale.score(predictions.evidence, predictions.best)
        for at in np.flatnonzero(clearly_wrong(predictions, results.taught)):
            example = rows.examples[predictions.row[at]]
            suspects.append(
                Suspect(
                    id=example.id,
                    name=example.name,
                    label=example.label,
                    looks_like=rows.labels[predictions.best[at]],
                    score=float(scores[at]),
                    scene=rows.scene[predictions.row[at]],
                )
            )
    return sorted(suspects, key=lambda suspect: -suspect.score)[:_MOST_SUSPECTS]


def _few(lines: Sequence[str], rest: str) -> Iterator[str]:
    yield from lines[:_MOST_LISTED]
    if len(lines) > _MOST_LISTED:
        yield rest.format(len(lines) - _MOST_LISTED)


def _conflicts(rows: FeatureMatrix) -> Iterator[str]:
    lines = []
    for group in members(rows.data.group[rows.data.original]):
        firsts = {rows.examples[row].label: rows.examples[row].name for row in group[::-1]}
        if len(firsts) > 1:
            uses = " and ".join(f"{name} ({label or 'background'})" for label, name in reversed(firsts.items()))
            lines.append(f"{uses} are the same picture under different labels: delete the wrong one.")
    return _few(lines, "{} more pictures are taught under two labels.")


def _label_advice(report: Report, settings: TrainSettings) -> Iterator[str]:
    things = "vectors" if settings.features == "vector" else "pictures"
    thin = []
    for label in (label for label in report.labels if label.views < _ENOUGH_VIEWS):
        if label.views == label.examples:
            count = f"{label.examples} {things}".removesuffix("s" * (label.examples == 1))
            thin.append(f"{label.label} has only {count}: add other views.")
        else:
            views = "" if label.views == 1 else f", which come to {label.views} views"
            thin.append(f"{label.label} has {label.examples} nearly identical {things}{views}: add other views.")
    yield from _few(thin, "{} more labels have too few views.")
    sizes = {label.label: label.examples for label in report.labels}
    together = [set(labels) for labels in settings.groups.values()]
    for cell in report.confused:
        pair = {cell.label, cell.taken_for}
        if cell.count >= max(2, sizes[cell.label] / 5) and not any(pair <= group for group in together):
            yield (
                f"{cell.label} was taken for {cell.taken_for} {cell.count} times in {sizes[cell.label]}: "
                "teach views that show the difference, or put them in one group."
            )


def _model_advice(report: Report, labels: Sequence[str], settings: TrainSettings) -> Iterator[str]:
    if report.suspects:
        first = report.suspects[0]
        taught = first.label or "background"
        more = f" The report lists {len(report.suspects) - 1} more." if len(report.suspects) > 1 else ""
        yield f"{first.name} is taught as {taught} but looks like {first.looks_like}: check it.{more}"
    if absent := sorted({label for group in settings.groups.values() for label in group} - set(labels)):
        yield f"The groups name labels that are not taught: {', '.join(absent[:_MOST_LISTED])}."
    if report.calibrated_on == "examples" and len(labels) < _ENOUGH_OBJECTS and not report.distractors:
        yield (
            "With so few objects the thresholds rest on general assumptions. "
            "Teach other things that the camera will see as background, or add calibration pictures."
        )


def _rate_advice(report: Report, let_through: float, settings: TrainSettings) -> Iterator[str]:
    if let_through > 2 * settings.false_accept_rate:
        yield (
            f"In the trials {let_through:.0%} of untaught pictures were named at these thresholds. Things that are as "
            "alike as the taught ones will be too: teach them as background, or raise accept."
        )
    if (report.misses or 0) >= _MANY_MISSES:
        weak = settings.features in ("luminance", "spectrum", "embedding")
        remedy = 'use {"features": "auto"}' if weak else "raise false_accept_rate"
        yield f"About {report.misses:.0%} of taught objects will not be named: teach more views, or {remedy}."
    misses = {one.label: one.misses or 0 for one in report.labels}
    if len(misses) > 1 and (worst := [label for label in report.most_missed if misses[label] >= _MANY_OWN_MISSES]):
        listed = ", ".join(f"{label} ({misses[label]:.0%})" for label in worst)
        yield f"Missed most often: {listed}. Teach more views of these, and check that each label is one object."
