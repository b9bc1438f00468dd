"""Is this part good? The options, and the answer."""

from typing import Literal, Self

from pydantic import Field, model_validator

from robosight.schemas.answering.answers import Outcome
from robosight.schemas.base import Box, Label, Rectangle, Reply, Strict, optional
from robosight.schemas.models.teaching import Rejected
from robosight.schemas.trainings.inspection_training import FalseRejectRate

Grade = Literal["pass", "fail"]


class InspectOptions(Strict):
    """What a request to /v1/inspect may choose."""

    box: Box | None = Field(None, description="Look only at this region: `x,y,width,height`.")
    label: Label | None = Field(None, description="Hold the part against this label, and do not recognise it first.")
    false_reject_rate: FalseRejectRate | None = Field(None, description="Move the cut for this request.")
    each: Literal["object", "region"] | None = Field(
        None, description="Inspect each object that detect finds, or each of the camera's saved regions."
    )
    annotate: bool | Literal["base64"] = Field(
        False, description="`base64` adds a JPEG with a heat map. Over HTTP, `true` answers with that JPEG alone."
    )

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.box and self.each == "region":
            raise ValueError("give either a box or each=region")
        return self


class Defect(Reply):
    """A place that looks unlike every good part."""

    box: Rectangle = Field(description="x, y, width, height in pixels of the upright source image.")
    anomaly: float


class Verdict(Reply):
    """What was made of a part."""

    status: Grade
    label: str | None = Field(description="What it was held against. Null if it was not recognised.")
    anomaly: float = Field(description="In [0, 1], higher for worse parts, and 0.5 at the cut.")
    defects: list[Defect] = Field(description="Worst first. Empty for a pass.")
    reason: str | None = optional("Why it failed, if no box in `defects` shows that.")


class PartVerdict(Verdict):
    """One of several parts in a picture."""

    box: Rectangle
    name: str | None = optional("The region's name.")
    whole: bool = Field(True, description="False for an object that the frame cuts off, which fails uninspected.")
    id: int | None = optional("The same from frame to frame, while watching.")


class Inspection(Verdict, Outcome):
    """The reply of /v1/inspect. With `each`, its verdict is the worst part's, and no part at all is a fail."""

    parts: list[PartVerdict] | None = optional("Given with `each`.")
    picture: str | None = optional("The JPEG with the heat map, given with `annotate=base64`.")


class InspectionEvaluation(Reply):
    """How a model did on parts that are known to be good or bad."""

    good: int
    bad: int
    auroc: float | None = Field(description="The chance that a bad part has a higher anomaly than a good one.")
    good_refused: float | None
    bad_passed: float | None
    refused: list[str] = Field(description="The good parts that failed.")
    passed: list[str] = Field(description="The bad parts that passed.")
    unusable: list[Rejected]
