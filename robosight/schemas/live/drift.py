"""How a camera's recent frames stand against the pictures that were taught."""

from typing import Literal

from pydantic import Field

from robosight.schemas.base import Reply

Change = Literal["darker", "brighter", "blurrier"]


class Appearance(Reply):
    """How a picture looks, whatever it shows, or the median of several."""

    brightness: float = Field(description="The mean grey level, from 0 to 255.")
    sharpness: float = Field(description="The share of its edges' contrast that a slight blur would take, from 0 to 1.")


class TaughtAppearance(Appearance):
    """The median of the taught pictures."""

    labels: dict[str, tuple[Appearance, Appearance]] = Field(description="Each label's least and greatest figures.")


class Drift(Reply):
    """The recent frames of one camera, as one model saw them."""

    model: str
    camera: str | None = Field(description="Null for pictures that were sent in requests.")
    version: int
    frames: int = Field(description="How many sampled frames the figures are from.")
    match: float = Field(description="Their share with this status. For detect, with an object found.")
    uncertain: float
    unknown: float
    recent: Appearance
    taught: Appearance | None = Field(description="Null for a version that was trained by release 0.1.0.")
    changes: list[Change] = Field(description="Empty while all is well.")
    detail: str = Field(examples=["darker than when taught"])


class Drifts(Reply):
    """One entry for each camera that a model has been asked about since the service started."""

    cameras: list[Drift]
