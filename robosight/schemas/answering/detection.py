"""Finding objects in a scene: the options, the answer, and table coordinates."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from robosight.schemas.answering.answers import Outcome
from robosight.schemas.base import Box, Name, Rectangle, Reply, Score, Strict, optional

SMALLEST_SIZE = 0.02
MOST_OBJECTS = 1000
"""A picture that holds more is refused."""

Share = Annotated[float, Field(ge=SMALLEST_SIZE, le=1)]
"""An object's longer side, as a share of the frame's longer side."""
Point = tuple[float, float]


class SearchOptions(Strict):
    """Where objects are sought, and which."""

    accept: Score | None = Field(None, description="Report objects with at least this score.")
    box: Box | None = Field(None, description="Search only this region: x,y,width,height.")
    min_size: Share | None = Field(
        None, description="The smallest object to search for: its longer side over the frame's."
    )
    max_size: Share | None = Field(None, description="The largest. Both default to what was taught.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min_size and self.max_size and self.min_size > self.max_size:
            raise ValueError(f"min_size ({self.min_size}) is above max_size ({self.max_size})")
        return self


class DetectOptions(SearchOptions):
    """What a request to /v1/detect may choose."""

    table: Name | None = Field(None, description="Use this camera's table points for an uploaded picture.")
    unknown: bool = Field(False, description="Also report things that are no taught object, with `label` null.")
    uncertain: bool = Field(False, description="Also list, apart, what falls a little short of its threshold.")


class TablePose(Reply):
    """Where an object lies on the table."""

    x: float
    y: float
    angle: float | None = Field(description="Of the long axis: degrees from the table's x towards its y.")
    length: float | None = None
    width: float | None = None
    units: str


class DetectedObject(Reply):
    """One object in a scene."""

    label: str | None = Field(description="Null for a thing that was not taught, which only `unknown=true` gives.")
    score: Score
    box: Rectangle = Field(description="x, y, width, height in pixels of the upright source image.")
    center: Point = Field(description="On the object, in source pixels. (0, 0) is the picture's corner.")
    angle: float | None = Field(
        description="Of the long axis: degrees from the x axis, anticlockwise as seen, in [0, 180). "
        "Null when the object has none."
    )
    heading: float | None = Field(
        None,
        description="Degrees, anticlockwise as seen and in [0, 360), by which it is turned from its label's first "
        "example. Null when several turns look alike.",
    )
    length: float | None = Field(None, description="Of the outline along the long axis, in pixels.")
    width: float | None = Field(None, description="Across it.")
    clearance: float | None = Field(None, description="Pixels to the nearest other object, or to the frame's edge.")
    outline: list[Point] = Field([], description="The corners of a polygon round the object.")
    table: TablePose | None = Field(None, description="Given when the camera has table points.")
    id: int | None = Field(None, description="The same from frame to frame, in a stream or while watching.")


class Detections(Outcome):
    """The reply of /v1/detect."""

    objects: list[DetectedObject] = Field(description="Best first, and taught objects before unknown things.")
    uncertain: list[DetectedObject] | None = optional("Given with `uncertain=true`.")
    picture: str | None = optional("The annotated JPEG, given with `annotate=base64`.")
