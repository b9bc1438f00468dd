"""What training found out about a version, and the examples behind an answer."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import Any, Literal

from pydantic import Field

from robosight.schemas.base import Reply
from robosight.schemas.live.drift import TaughtAppearance
from robosight.schemas.models.thresholds import Thresholds
from robosight.schemas.trainings.detector_training import DetectionReport
from robosight.schemas.trainings.inspection_training import InspectionReport

_MOST_SCORES = 500
_STEPS = 10_000
_MOST_CONFUSED = 10
_Z = 1.645

TrialKind = Literal["right", "wrong", "untaught"]


class LabelReport(Reply):
    """How one label did on pictures that were held out of the fit."""

    label: str
    examples: int
    views: int = Field(description="The examples that are left when nearly identical ones count once.")
    accuracy: float | None = Field(
        description="The share with this label first. Null with only one view, or one label."
    )
    misses: float | None = Field(description="The share that would not be named at the thresholds.")


class Confusion(Reply):
    """One cell of the confusion matrix."""

    label: str
    taken_for: str
    count: int


class Suspect(Reply):
    """An example that looks mislabelled."""

    id: int = Field(description="The example's id, or the scene's when `scene` is true.")
    name: str
    label: str | None = Field(description="Null for a distractor.")
    looks_like: str
    score: float
    scene: bool = False


class HeldOutScores(Reply):
    """First candidates' scores, rising, and thinned evenly to at most 500 of each kind."""

    right: list[float] = Field([], description="Taught objects, with the right label first.")
    wrong: list[float] = Field([], description="Taught objects, with a wrong label first.")
    untaught: list[float] = Field([], description="Objects that the fit never saw, and distractors.")

    @property
    def thinned(self) -> bool:
        """Whether scores of taught objects may have been left out."""
        return _MOST_SCORES in (len(self.right), len(self.wrong))


class Trials(Reply):
    """All held-out pictures of one kind that had one label first."""

    kind: TrialKind = Field(description="As in `scores`.")
    label: str = Field(description="The first candidate, whose thresholds judge them.")
    clear: bool = Field(description="Whether it led the runner-up by the margin, without which nothing is named.")
    scores: list[float] = Field(description="Rising, and rounded down to four places.")


class Report(Reply):
    """What to expect of a version. Near-duplicates and variants of a picture are held out with it."""

    examples: int
    distractors: int
    accuracy: float | None = Field(
        description="Cross-validated. Null with one label, or when none has two different views."
    )
    labels: list[LabelReport]
    confusion: list[Confusion] = Field(description="Every cell that is not zero, the diagonal too.")
    confused: list[Confusion] = Field(description="The cells off the diagonal that matter most, worst first.")
    thresholds: Thresholds
    calibrated_on: Literal["examples", "calibration pictures", "preset"]
    false_accepts: float | None = Field(description="The expected share of untaught objects that get a label.")
    false_accepts_range: tuple[float, float] | None = Field(
        None, description="Its 90% interval, in which each object that was tried counts once."
    )
    misses: float | None = Field(description="The expected share of taught objects that get no right label.")
    misses_range: tuple[float, float] | None = Field(None, description="Its 90% interval.")
    most_missed: list[str] = Field([], description="The labels with the most misses, worst first.")
    second_looks: float | None = Field(None, description="The share of held-out examples that needed a second look.")
    scores: HeldOutScores
    trials: list[Trials] | None = Field(
        None, description="What POST /v1/thresholds/estimate counts. Null for a version from release 0.1.0."
    )
    suspects: list[Suspect]
    chosen: dict[str, float] = Field(
        description="What training chose: `any_rotation` (1 or 0), `second_look_weight`, the width and ridge."
    )
    advice: list[str]
    detection: DetectionReport | None = None
    inspection: InspectionReport | None = None
    appearance: TaughtAppearance | None = Field(None, description="Of the taught pictures, to measure drift against.")


class Nearest(Reply):
    """A taught example that lies near a query."""

    id: int = Field(description="The example's id, or the scene's when `scene` is true.")
    name: str
    label: str | None = Field(description="Null for a distractor.")
    distance: float
    scene: bool = False


def share(flags: Collection[Any]) -> float | None:
    """Give the share of the flags that are true, or None if there are none."""
    return sum(map(bool, flags)) / len(flags) if len(flags) else None


def interval(observed: float, trials: int) -> tuple[float, float]:
    """Give Wilson's 90% interval for a share that was observed in so many independent trials."""
    pull = _Z**2 / trials
    half = math.sqrt(pull * observed * (1 - observed) + pull**2 / 4)
    return max((observed + pull / 2 - half) / (1 + pull), 0), min((observed + pull / 2 + half) / (1 + pull), 1)


def thinned(scores: Iterable[float]) -> list[float]:
    """Sort scores, and keep as many as `HeldOutScores` holds, evenly spread from the lowest to the highest."""
    rising = sorted(map(float, scores))
    if len(rising) <= _MOST_SCORES:
        return rising
    return [rising[place * (len(rising) - 1) // (_MOST_SCORES - 1)] for place in range(_MOST_SCORES)]


def grouped_trials(trials: Iterable[tuple[TrialKind, str, bool, float]]) -> list[Trials]:
    """Group single trials, each of which is the fields of `Trials` with one score."""
    groups = defaultdict(list)
    for kind, label, clear, score in trials:
        groups[kind, label, clear].append(math.floor(score * _STEPS) / _STEPS)
    return [
        Trials(kind=kind, label=label, clear=clear, scores=sorted(scores))
        for (kind, label, clear), scores in sorted(groups.items())
    ]


def confusion_cells(pairs: Iterable[tuple[str, str]]) -> list[Confusion]:
    """Count pairs of a true label and a first candidate."""
    return [Confusion(label=label, taken_for=best, count=n) for (label, best), n in sorted(Counter(pairs).items())]


def most_confused(cells: Iterable[Confusion]) -> list[Confusion]:
    """Give the fullest cells off the diagonal, worst first."""
    return sorted((cell for cell in cells if cell.label != cell.taken_for), key=lambda c: -c.count)[:_MOST_CONFUSED]
