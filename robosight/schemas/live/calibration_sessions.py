"""Measuring a calibration: the board, a session that gathers views of it, and the result."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from robosight.schemas.base import Reply, Strict, optional
from robosight.schemas.live.calibration import Calibration, Mounting, Pose, Vector, in_metres

Kind = Literal["lens", "hand_eye", "touch"]
Paper = Literal["a4", "letter"]


class Board(Strict):
    """A ChArUco board. The defaults are those of the one that robosight prints."""

    square_mm: float = Field(35, ge=2, le=500, description="A square's side, as measured on the print.")
    thickness_mm: float = Field(0, ge=0, le=500, description="How far the print lies above the table.")
    columns: int = Field(7, ge=4, le=30, description="Squares across.")
    rows: int = Field(5, ge=4, le=30, description="Squares down.")
    marker_ratio: float = Field(0.75, ge=0.4, le=0.9, description="A marker's side over a square's.")
    dictionary: Literal["4x4", "5x5", "6x6", "7x7"] = Field("4x4", description="OpenCV's, of any length.")


class SessionSettings(Strict):
    """What a session is to measure."""

    kind: Kind = Field(description="`hand_eye` is from the arm's poses, and `touch` from points that it touches.")
    mounting: Mounting | None = Field(None, description="Needed for `hand_eye` and `touch`.")
    board: Board = Board()
    on_table: bool = Field(
        True, description="What a wrist camera looks at, or the arm touches, lies on the table and so gives its plane."
    )

    @model_validator(mode="after")
    def _mounting_for_an_arm(self) -> Self:
        if self.kind != "lens" and self.mounting is None:
            raise ValueError('give the camera\'s mounting: "fixed" or "wrist"')
        return self


class Corrections(Strict):
    """Settings that may be put right as a session is finished, with no view taken again."""

    square_mm: float | None = Field(None, ge=2, le=500)
    mounting: Mounting | None = None
    on_table: bool | None = None

    def over(self, settings: SessionSettings) -> SessionSettings:
        board = settings.board.model_copy(update=self.model_dump(include={"square_mm"}, exclude_none=True))
        return settings.model_copy(update=self.model_dump(exclude={"square_mm"}, exclude_none=True) | {"board": board})


class Touch(Strict):
    """Where the tool's tip was as it touched something that the camera sees."""

    position: Vector = Field(description="Metres, in the base frame.")
    mark: int | None = Field(None, ge=1, le=4, description="The numbered corner of the board in the latest view.")
    pixel: tuple[float, float] | None = Field(None, description="Or, for a fixed camera, the point's pixel.")

    _in_metres = field_validator("position")(in_metres)

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if self.mark and self.pixel:
            raise ValueError("give either a mark or a pixel")
        return self


class ViewInfo(Reply):
    """One picture of the board."""

    number: int
    corners: int = Field(description="How many of the board's inner corners were found.")
    outline: list[tuple[float, float]] = Field(description="The pixels of marks 1 to 4, its outer corners.")
    arm: Pose | None


class TouchInfo(Reply):
    """One touched point."""

    number: int
    position: Vector
    mark: int | None
    view: int | None = Field(description="The number of the view that shows the mark.")
    pixel: tuple[float, float] | None


class SessionState(Reply):
    """An open session. Views and touches are numbered together, and a number is never used twice."""

    camera: str
    settings: SessionSettings
    size: tuple[int, int] | None = Field(description="Of its pictures.")
    views: list[ViewInfo]
    touches: list[TouchInfo]
    ready: bool = Field(description="There are enough, and they differ enough, to try to finish.")
    advice: str = Field(description="What to do next.")


class ViewError(Reply):
    """How far one view or touch is from what the others predict."""

    number: int
    error_mm: float | None = optional("For a hand-eye calibration.")
    error_deg: float | None = optional("For one from poses.")
    error_px: float | None = optional("For a lens.")
    used: bool = Field(True, description="False if it was left out, as a note then explains.")


class Calibrated(Reply):
    """What a measurement has stored."""

    summary: str = Field(description="The result and its error, in words.")
    notes: list[str] = Field(description="What was left out or assumed, and what else has changed.")
    errors: list[ViewError]
    calibration: Calibration
