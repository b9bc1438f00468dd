"""What training found out about a version, and the examples behind an answer."""

from typing import Literal

from pydantic import Field

from robosight.schemas.base import Reply
from robosight.schemas.detector import DetectionReport
from robosight.schemas.thresholds import Thresholds


class LabelReport(Reply):
    """How one label did on pictures that were held out of the fit."""

    label: str
    examples: int
    views: int = Field(description="The examples that are left when nearly identical ones count once.")
    accuracy: float | None = Field(description="The share with this label first. Null with only one view.")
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


class Report(Reply):
    """What to expect of a version. Near-duplicates and variants of a picture are held out with it."""

    examples: int
    distractors: int
    accuracy: float | None = Field(description="Cross-validated. Null when no label has two different views.")
    labels: list[LabelReport]
    confusion: list[Confusion] = Field(description="Every cell that is not zero, the diagonal too.")
    confused: list[Confusion] = Field(description="The cells off the diagonal that matter most, worst first.")
    thresholds: Thresholds
    calibrated_on: Literal["examples", "calibration pictures", "preset"]
    false_accepts: float | None = Field(description="The expected share of untaught objects that get a label.")
    misses: float | None = Field(description="The expected share of taught objects that get no right label.")
    scores: HeldOutScores
    suspects: list[Suspect]
    chosen: dict[str, float] = Field(description="What cross-validation chose, such as the width and ridge.")
    advice: list[str]
    detection: DetectionReport | None = None


class Nearest(Reply):
    """A taught example that lies near a query."""

    id: int = Field(description="The example's id, or the scene's when `scene` is true.")
    name: str
    label: str | None = Field(description="Null for a distractor.")
    distance: float
    scene: bool = False
