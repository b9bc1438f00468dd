"""Training a detector: its settings and its report."""

from typing import Literal

from pydantic import Field

from robosight.schemas.base import Rectangle, Reply, Strict


class DetectionOptions(Strict):
    """The fields of /v1/train that belong to detection."""

    detect: bool = Field(True, description="Also train for /v1/detect. False saves time on many scenes.")


class Place(Reply):
    """Somewhere in a taught scene that has no box, yet looks like a taught object."""

    scene: int
    name: str
    label: str
    score: float
    box: Rectangle


class Reference(Reply):
    """The example in which a label's object has a heading of 0."""

    name: str
    box: Rectangle | None


class Tally(Reply):
    """Results on held-out scenes. A hit has the right label and an intersection over union of 0.5."""

    objects: int
    precision: float
    recall: float
    f1: float


class DetectionReport(Reply):
    """How a version detects, and how well it did on what it had not been fitted to."""

    taught_from: Literal["boxes", "close-ups", "filters"]
    sizes: tuple[float, float] = Field(description="The min_size and max_size that are searched by default.")
    accept: float = Field(description="The calibrated score from which an object is reported.")
    held_out: Tally | None = Field(None, description="Null when there were too few scenes to hold any out.")
    labels: dict[str, Tally] = Field({})
    unboxed: list[Place] = Field([], description="These were not learned as background.")
    references: dict[str, Reference] = Field({})
    advice: list[str] = Field([])
