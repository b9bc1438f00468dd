"""What thresholds would make of a version's held-out pictures."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Self, get_args

from pydantic import Field

from robosight.schemas.base import Reply
from robosight.schemas.models.thresholds import Thresholds
from robosight.schemas.reports.report import Report, TrialKind

_BINS = 40


class Rate(Reply):
    """So many pictures of so many."""

    count: int
    of: int


class LabelEstimate(Reply):
    """The thresholds that one label would have, and what they do to the pictures that have it first."""

    label: str
    accept: float
    reject: float
    refused: Rate = Field(description="Of its own pictures with it first, those that are not named.")
    misnamed: int = Field(description="Pictures of other things that get its name.")


class Estimate(Reply):
    """The reply of POST /v1/thresholds/estimate."""

    version: int
    exact: bool = Field(
        description="False for a version from release 0.1.0, which kept only a sample of the scores. The margin and "
        "the thresholds of single labels are then left out."
    )
    misses: Rate = Field(description="Taught objects that do not get their name.")
    wrong_names: Rate = Field(description="Taught objects that get another's.")
    uncertain: Rate = Field(description="Taught objects whose status is `uncertain`.")
    false_accepts: Rate = Field(description="Untaught objects that get a name.")
    labels: list[LabelEstimate]
    overridden: list[str] = Field(description="Labels whose own calibrated `accept` gives way to the model's.")
    histogram: dict[TrialKind, list[int]] = Field(description="The pictures in 40 equal ranges of score.")

    @classmethod
    def of(cls, version: int, report: Report, user: Thresholds) -> Self:
        """Judge each trial as a request would be judged with these as the user's thresholds."""
        calibrated = report.thresholds
        pairs: dict[str | None, tuple[float, float]] = {None: user.over(*calibrated.over(1, 0))}
        pairs |= {one.label: user.for_label(one.label, *calibrated.for_label(one.label, 1, 0)) for one in report.labels}
        # Each is counted by kind, and by kind and label.
        tried, named, unsure = (defaultdict[object, float](float) for _ in range(3))
        histogram = {kind: [0.0] * _BINS for kind in get_args(TrialKind)}
        for kind, label, clear, scores, weight in _groups(report):
            accepted, not_rejected = (len(scores) - bisect_left(scores, limit) for limit in pairs[label])
            for key in (kind, (kind, label)):
                tried[key] += weight * len(scores)
                named[key] += weight * clear * accepted
                unsure[key] += weight * (not_rejected - clear * accepted)
            for place, count in Counter(min(int(score * _BINS), _BINS - 1) for score in scores).items():
                histogram[kind][place] += weight * count
        taught = tried["right"] + tried["wrong"]
        own = {label for label, limits in user.labels.items() if limits.accept is not None}
        return cls(
            version=version,
            exact=report.trials is not None,
            misses=_rate(taught - named["right"], taught),
            wrong_names=_rate(named["wrong"], taught),
            uncertain=_rate(unsure["right"] + unsure["wrong"], taught),
            false_accepts=_rate(named["untaught"], tried["untaught"]),
            labels=[
                LabelEstimate(
                    label=label,
                    accept=accept,
                    reject=reject,
                    refused=_rate(tried["right", label] - named["right", label], tried["right", label]),
                    misnamed=round(named["wrong", label] + named["untaught", label]),
                )
                for label, (accept, reject) in pairs.items()
                if label is not None
            ],
            overridden=[] if user.accept is None else sorted(calibrated.labels.keys() - own),
            histogram={kind: [*map(round, counts)] for kind, counts in histogram.items()},
        )


class _Group(NamedTuple):
    kind: TrialKind
    label: str | None
    clear: bool
    scores: Sequence[float]
    weight: float
    """How many pictures each score stands for."""


def _groups(report: Report) -> list[_Group]:
    if report.trials is not None:
        return [_Group(one.kind, one.label, one.clear, one.scores, 1) for one in report.trials]
    # Right and wrong scores were thinned apart. The confusion matrix tells how many of each there were.
    counts: Counter[str] = Counter()
    for cell in report.confusion:
        counts["right" if cell.label == cell.taken_for else "wrong"] += cell.count
    samples: dict[TrialKind, list[float]] = {kind: getattr(report.scores, kind) for kind in get_args(TrialKind)}
    return [
        _Group(kind, None, True, scores, max(1, counts[kind] / len(scores)) if report.scores.thinned else 1)
        for kind, scores in samples.items()
        if scores
    ]


def _rate(count: float, of: float) -> Rate:
    return Rate(count=round(count), of=round(of))
