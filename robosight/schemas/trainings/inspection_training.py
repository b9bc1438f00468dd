"""Training for inspection: its settings, and its part of the report."""

from typing import Annotated

from pydantic import Field

from robosight.schemas.base import Reply, Strict

FalseRejectRate = Annotated[float, Field(ge=0.0001, le=0.5)]


class InspectionOptions(Strict):
    """The settings of the inspector."""

    inspect: bool = Field(False, description="Take each label's examples as good parts, for /v1/inspect.")
    false_reject_rate: FalseRejectRate = Field(0.05, description="The share of good parts that inspection may refuse.")


class OddPart(Reply):
    """A taught picture that was not judged as it was taught."""

    id: int = Field(description="The example's id, or the scene's when `scene` is true.")
    name: str
    anomaly: float
    scene: bool = False


class StandardReport(Reply):
    """How one label's good parts did when each was held out."""

    label: str
    good: int = Field(description="How many good parts were taught.")
    used: int = Field(description="How many of them were looked at.")
    views: int = Field(description="Those that are left when repeats of one picture count once.")
    bad: int = Field(description="How many bad parts were learnt from.")
    follows_part: bool = Field(description="Whether the part is found and straightened before it is inspected.")
    false_rejects: float = Field(description="The share of the held-out good parts that fail.")
    false_rejects_range: tuple[float, float] = Field(description="What so many pictures promise: its 90% interval.")
    suspects: list[OddPart] = Field(description="Good examples that look defective, worst first.")
    missed: list[OddPart] = Field(description="Bad examples that still pass.")


class InspectionReport(Reply):
    """What to expect of inspection."""

    false_reject_rate: float
    labels: list[StandardReport]
    advice: list[str]
