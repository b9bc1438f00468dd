"""What a robot asks about a picture, and what it is told."""

from typing import Literal

from pydantic import Field

from robosight.errors import RobosightError
from robosight.schemas.base import Box, Reply, optional
from robosight.schemas.live.cameras import FrameInfo
from robosight.schemas.models.teaching import Rejected
from robosight.schemas.models.thresholds import Limits
from robosight.schemas.reports.report import Nearest

Status = Literal["match", "uncertain", "unknown"]


class ClassifyOptions(Limits):
    """The options of one request. Its thresholds win over every other."""

    box: Box | None = Field(None, description="Look only at this region: `x,y,width,height`.")
    top: int = Field(3, ge=1, le=1000, description="How many candidates to list.")
    explain: bool = Field(False, description="Add the crop, the nearest examples and the reason.")


class Outcome(Reply):
    """Which version answered, how fast, and from which frame."""

    model: str
    version: int
    stale: bool = Field(False, description="The examples have changed since this version was trained.")
    elapsed_ms: float
    frame: FrameInfo | None = optional("The camera frame, for a camera request.")


class Candidate(Reply):
    """A taught label and its score, in [0, 1]."""

    label: str
    score: float


class Explanation(Reply):
    """Why the answer is what it is."""

    reason: str
    crop: Box | None = Field(description="The part of the picture that was looked at.")
    thresholds: dict[str, Limits] = Field(description="Those in force for each candidate.")
    nearest: list[Nearest]


class Answer(Outcome):
    """What is in the picture."""

    status: Status
    label: str | None = Field(description="Null unless the status is `match`.")
    score: float
    candidates: list[Candidate] = Field(description="Taught labels, best first. Never empty.")
    second_look: bool = Field(False, description="Whether the slower, stronger network was asked too.")
    group: str | None = optional("The group that the object surely belongs to, even if its label is unsure.")
    offset: tuple[float, float] | None = optional("Pixels right and down from the crop's middle (SDFN).")
    psr: float | None = optional("The correlation peak's ratio to its sidelobes (SDFN).")
    warning: str | None = optional("Why the picture could not be read as it was taken. The status is then `unknown`.")
    explanation: Explanation | None = optional("Given with `explain=true`.")

    model_config = {
        "json_schema_extra": {
            "examples": [
                {
                    "status": "match",
                    "label": "mug",
                    "score": 0.93,
                    "candidates": [{"label": "mug", "score": 0.93}, {"label": "cup", "score": 0.11}],
                    "second_look": False,
                    "model": "default",
                    "version": 3,
                    "stale": False,
                    "elapsed_ms": 5.1,
                }
            ]
        }
    }


class Problem(Reply):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str = Field(examples=["Conflict"])
    status: int = Field(examples=[409])
    code: str = Field(description="Names the cause, and never changes.", examples=["not_trained"])
    detail: str = Field(description="What happened and what to do.")
    rejected: list[Rejected] | None = optional("Each file of an upload of which nothing could be used.")
    pairs: list[int] | None = optional("The table points that may be mistyped, the likeliest first, from 1.")
    views: list[int] | None = optional("The numbers of the views or touches that a calibration blames.")
    square_mm: float | None = optional("The size of the board's squares, as the arm has measured it.")

    def as_error(self) -> RobosightError:
        """Give back the error that this describes."""
        more = self.model_dump(include={"pairs", "views", "square_mm"})
        return RobosightError.for_status(self.status, self.detail, self.code, rejected=self.rejected, **more)


class BatchAnswer(Answer):
    """The answer for one image or region of a batch."""

    name: str | None = Field(None, description="The file's or the region's name.")
    box: Box | None = optional("The region.")


class Batch(Outcome):
    """Answers in the order asked, all from one version."""

    results: list[BatchAnswer]
