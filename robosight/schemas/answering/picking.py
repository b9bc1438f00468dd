"""Picks from above: the gripper and work area that a request names, and the poses that it gets."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from robosight.schemas.answering.answers import Outcome
from robosight.schemas.answering.detection import DetectOptions, Point, SearchOptions
from robosight.schemas.base import Label, Rectangle, Reply, Score, optional
from robosight.schemas.live.calibration import Pose, Vector
from robosight.schemas.trainings.parts import Length

Reason = Literal[
    "cut_off", "no_depth", "no_height", "below_table", "covered", "outside_area", "no_heading", "too_wide",
    "no_flat_spot", "crowded",
]  # fmt: skip

_WIDEST_AREA = 20


class WorkArea(NamedTuple):
    """Metres, in the frame of the answer."""

    x_min: float
    y_min: float
    x_max: float
    y_max: float


def _split(value: Any) -> Any:
    numbers = value.split(",") if isinstance(value, str) else value
    if hasattr(numbers, "__len__") and len(numbers) != 4:
        raise ValueError("an area is four numbers: x_min, y_min, x_max, y_max")
    return numbers


def _sound(area: WorkArea) -> WorkArea:
    if not (0 < area.x_max - area.x_min < _WIDEST_AREA and 0 < area.y_max - area.y_min < _WIDEST_AREA):
        raise ValueError("an area is x_min, y_min, x_max, y_max, in metres")
    return area


class PickOptions(SearchOptions):
    """What a request to /v1/pick may choose. Lengths are metres."""

    gripper: Literal["fingers", "suction"] = "fingers"
    stroke: Length | None = Field(None, description="How far the fingers can open. By default, without limit.")
    finger_width: Length = Field(0.02, description="Across the direction in which they close.")
    finger_thickness: Length = Field(0.01, description="Along it.")
    grip_depth: Length = Field(0.02, description="How far below a part's top the fingertips go.")
    cup: Length = Field(0.015, description="The suction cup's diameter.")
    body: Length = Field(0.08, description="The gripper's size above its fingers or cup, as the fingers close.")
    body_width: Length | None = Field(None, description="Its size across that. By default it is round.")
    stickout: Length = Field(0.05, description="From that body to the fingertips or the cup's lip.")
    margin: Length = Field(0.002, description="Room on each side of a finger, for the errors of camera and arm.")
    area: Annotated[WorkArea, BeforeValidator(_split), AfterValidator(_sound)] | None = Field(
        None, description="The work area, in the frame of the answer: x_min,y_min,x_max,y_max."
    )
    label: Label | None = Field(None, description="Pick only this label. The others are still obstacles.")
    part_height: Length | None = Field(None, description="With no depth: of parts whose label has no height.")
    unknown_height: Length = Field(
        0.8, description="The tallest that an untaught thing may be, where no depth shows it."
    )
    arm: Pose | None = Field(None, description="For a wrist camera, the tool's pose: x,y,z,qx,qy,qz,qw.")
    unknown: bool = Field(True, description="Also look for untaught things, to keep clear of them.")

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.gripper == "fingers" and self.grip_depth > self.stickout:
            raise ValueError("grip_depth is more than stickout, so the gripper's body would press on the part")
        return self

    def search(self, can_find_unknown: bool) -> DetectOptions:
        """Give the options of the detection that picks are planned on."""
        shared = {name: getattr(self, name) for name in SearchOptions.model_fields}
        return DetectOptions(**shared, unknown=self.unknown and can_find_unknown)


class Pick(Reply):
    """Where the tool goes to take one part."""

    label: str
    score: Score = Field(description="The detection's.")
    position: Vector = Field(description="Metres. At the part's top surface.")
    orientation: tuple[float, float, float, float] = Field(
        description="The tool's, as x, y, z, w. Its z points down, and the fingers close along its y."
    )
    opening: float | None = Field(description="Open the fingers this far: the part's width and the margins.")
    height: float = Field(description="Of `position` above the table.")
    pixel: Point = Field(description="Where `position` is in the picture.")
    contacts: list[list[Point]] = Field(description="Polygons in the picture: each finger, or the cup.")
    box: Rectangle = Field(description="The part's, in the picture.")


class Skipped(Reply):
    """A taught part with no safe pick."""

    label: str
    score: Score
    reason: Reason
    box: Rectangle


class Picks(Outcome):
    """The reply of /v1/pick."""

    frame_id: Literal["base", "table", "camera"]
    picks: list[Pick] = Field(description="Best first. Look again after each: taking one part can move another.")
    left_out: dict[Reason, int] = Field({}, description="How many parts have no safe pick, by reason.")
    skipped: list[Skipped] = Field([], description="Those parts.")
    picture: str | None = optional("The annotated JPEG, given with `annotate=base64`.")
