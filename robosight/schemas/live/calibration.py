"""What ties a camera's pixels to the world: its lens, its table, and its place on the robot."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from robosight.schemas.base import Reply, Strict, optional

_FARTHEST_M = 50
_QUATERNION_SLACK = 0.02

Side = Annotated[int, Field(ge=1, le=65536)]
Vector = tuple[float, float, float]
Mounting = Literal["fixed", "wrist"]

PARTS = {"lens": "lens", "table": "table points", "hand_eye": "hand-eye calibration"}
"""Each part of a `Calibration`, and what messages call it."""


class Lens(Strict):
    """A camera's intrinsics in OpenCV's convention, where the centre of the first pixel is (0, 0)."""

    size: tuple[Side, Side] = Field(description="Width and height of the frames.")
    fx: float = Field(gt=0, description="The focal length, in pixels.")
    fy: float = Field(gt=0)
    cx: float = Field(description="The principal point, in pixels.")
    cy: float
    distortion: tuple[Annotated[float, Field(ge=-1e6, le=1e6)], ...] = Field(
        (), description="k1, k2, p1, p2, and then optionally k3; k4 to k6; s1 to s4; and the two tilts."
    )

    @model_validator(mode="after")
    def _possible(self) -> Self:
        width, height = self.size
        if len(self.distortion) not in (0, 4, 5, 8, 12, 14):
            raise ValueError(f"distortion has 4, 5, 8, 12 or 14 numbers, and this has {len(self.distortion)}")
        if not all(max(self.size) / 20 <= focal <= max(self.size) * 1000 for focal in (self.fx, self.fy)):
            raise ValueError("fx and fy are in pixels, not millimetres: for most lenses, about the frame's width")
        if not (0 <= self.cx <= width and 0 <= self.cy <= height):
            raise ValueError(f"cx and cy lie outside the {width}x{height} frame: is the lens for another size?")
        return self


def in_metres(position: Vector) -> Vector:
    """Refuse a position that no arm reaches."""
    if max(map(abs, position)) > _FARTHEST_M:
        raise ValueError(f"a position is in metres, and {max(position, key=abs):g} looks like millimetres")
    return position


class Pose(Strict):
    """Where one frame lies in another. As text it is `x,y,z,qx,qy,qz,qw`."""

    position: Vector = Field(description="Metres.")
    orientation: tuple[float, float, float, float] = Field(description="A unit quaternion: x, y, z, w.")

    @model_validator(mode="before")
    @classmethod
    def _from_seven_numbers(cls, value: Any) -> Any:
        numbers = value.split(",") if isinstance(value, str) else value
        if not isinstance(numbers, list | tuple):
            return value
        if len(numbers) != 7:
            raise ValueError("a pose is seven numbers: x, y, z in metres, then a quaternion qx, qy, qz, qw")
        return {"position": tuple(numbers[:3]), "orientation": tuple(numbers[3:])}

    _in_metres = field_validator("position")(in_metres)

    @field_validator("orientation")
    @classmethod
    def _of_unit_length(cls, quaternion: tuple[float, ...]) -> tuple[float, ...]:
        if abs((length := math.hypot(*quaternion)) - 1) > _QUATERNION_SLACK:
            raise ValueError(f"a quaternion has length 1, and this has {length:.3g}")
        return quaternion

    def __str__(self) -> str:
        return ",".join(map(str, (*self.position, *self.orientation)))


class Plane(Strict):
    """A table's top. The height of a point p above it is normal . p + offset, in metres."""

    normal: Vector
    offset: float = Field(ge=-2 * _FARTHEST_M, le=2 * _FARTHEST_M)

    @field_validator("normal")
    @classmethod
    def _of_unit_length(cls, normal: Vector) -> Vector:
        if abs(math.hypot(*normal) - 1) > 1e-3:
            raise ValueError("a normal has length 1")
        return normal


class FrameGeometry(Strict):
    """A camera's settings that move what each pixel shows and may leave the frame's size as it was."""

    rotation: Literal[0, 90, 180, 270] = 0
    flip: Literal["horizontal", "vertical"] | None = None

    def __str__(self) -> str:
        return f"rotation {self.rotation} and {self.flip or 'no'} flip"


class Recorded(Reply):
    """What every part of a calibration records."""

    geometry: FrameGeometry | None = optional("The camera's rotation and flip when this was made.")
    outdated: str | None = optional("Why this may no longer be used.")


class SavedLens(Recorded):
    """A lens as it is kept."""

    intrinsics: Lens
    error_px: float | None = optional("If it was measured here: how far the board's corners lie from the fit (RMS).")


class PointPair(Strict):
    """One mark, as the camera sees it and as the robot knows it."""

    pixel: tuple[float, float]
    table: tuple[float, float]


class TablePoints(Strict):
    """What ties a fixed camera's pixels to a flat table."""

    points: list[PointPair] = Field(min_length=4, max_length=1000)
    units: str = Field("mm", max_length=20, description="Answers are in the units of `points`. Picks need a length.")
    size: tuple[Side, Side] | None = Field(
        None, description="Width and height of the frames. By default, those that the camera gives now."
    )


class TableFit(Recorded):
    """Saved table points, and how well one plane explains them."""

    camera: str
    points: list[PointPair]
    units: str
    size: tuple[int, int]
    matrix: list[list[float]] = Field(description="The 3x3 homography from pixels to the table.")
    errors: list[float] = Field(description="For each pair, in table units. Four pairs always fit exactly.")
    lens: Lens | None = optional("If given, `matrix` is for pixels from which this lens's distortion was removed.")
    board_thickness_mm: float | None = optional("Given if the points are the corners of a board.")


class HandEyeValues(Strict):
    """Where a camera is on a robot."""

    mounting: Mounting
    pose: Pose = Field(description="Of the optical frame: in the base frame if fixed, and in the tool's on a wrist.")
    table: Plane | None = Field(None, description="The table's top, in the base frame.")


class HandEye(Recorded):
    """A hand-eye calibration as it is kept."""

    mounting: Mounting
    pose: Pose = Field(description="Of the optical frame: in the base frame if fixed, and in the tool's on a wrist.")
    table: Plane | None = Field(None, description="The table's top, in the base frame.")
    error_mm: float | None = optional("If it was measured here: the RMS error on poses that were held out.")
    error_deg: float | None = optional("The same for turns.")
    worst_mm: float | None = optional("The largest of those errors.")
    views: int | None = optional("How many poses or touches it rests on.")


class Landmarks(Reply):
    """Corners of the scene before a fixed camera, by which to tell that it has moved. They are no picture."""

    size: tuple[Side, Side] = Field(description="Width and height of the frames.")
    corners: str = Field(
        pattern=r"^([A-Za-z0-9+/]{48})*$", repr=False, description="Each one's place and descriptor, in base64."
    )

    @property
    def count(self) -> int:
        return len(self.corners) // 48


Placed = Literal["table", "hand_eye"]
"""The parts that hold only while the camera stays where it is."""


class Calibration(Reply):
    """All that is kept for one camera's name."""

    camera: str = "camera"
    lens: SavedLens | None = None
    table: TableFit | None = None
    hand_eye: HandEye | None = None
    landmarks: dict[Placed, Landmarks] = Field({}, description="What the camera saw when each of these was made.")


class Calibrations(Reply):
    """Those of all names."""

    etag: str
    calibrations: list[Calibration] | None = optional("Left out if `known` is the `etag`.")
