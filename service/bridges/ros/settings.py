"""What the bridge is told, by its command line or by ROS parameters."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationError, field_validator, model_validator

from robosight.errors import BadInput
from robosight.schemas.answering.picking import PickOptions
from robosight.schemas.base import DEFAULT_MODEL, Box, Label, Name, Score, Strict, describe

Task = Literal["classify", "detect", "inspect", "pick"]

_NOT_UNDER_PICK = {"arm", "label", "accept", "box"}
_FOR_PICKS = {"depth", "camera_info", "rectified", "as_camera", "calibration", "arm_pose", "pick"}


class RosSettings(Strict):
    """Each field is also a parameter of the node, and so is each option of picks, as `pick.gripper`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)  # ROS reads `-p label:=7` as a number.

    topic: str = Field("image_raw", description="The camera's topic.")
    compressed: bool | None = Field(None, description="CompressedImage or Image. By default, told by the topic.")
    task: tuple[Task, ...] = Field(("classify",), min_length=1, description="What to ask about each frame.")
    namespace: str = Field("~", description="Where results are published.")
    url: str | None = Field(None, description="The service.")
    model: Name = Field(DEFAULT_MODEL, description="The service's model.")
    file: Path | None = Field(None, description="An exported model, to answer with no service.")
    box: Box | None = Field(None, description="Look only at this region: x, y, width, height.")
    accept: Score | None = Field(None, description="Name objects from this score on.")
    label: Label | None = Field(None, description="Pick only this label, and inspect against it.")
    depth: str | None = Field(None, description="The topic of depth that is aligned to the camera's frames.")
    max_skew_ms: float = Field(20, ge=0, description="How far the stamps of a frame and its depth may differ.")
    camera_info: str | None = Field(None, description="The topic of the camera's CameraInfo.")
    rectified: bool | None = Field(None, description="The frames are undistorted. By default, told by the topic.")
    as_camera: Name | None = Field(None, description="The name under which the service has the camera's calibration.")
    calibration: Path | None = Field(None, description="With `file`: the camera's calibration, as JSON.")
    arm_pose: str | None = Field(None, description="For a wrist camera, the topic of the arm's PoseStamped.")
    base_frame: str = Field("base", description="The frame_id of picks in the robot's base frame.")
    table_frame: str = Field("table", description="The frame_id of picks in the table's frame.")
    pick: PickOptions = PickOptions()

    @field_validator("task", mode="before")
    @classmethod
    def _each_once(cls, value: Any) -> Any:
        text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        return tuple(dict.fromkeys(text.replace("both", "classify,detect").replace(",", " ").split()))

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if "pick" not in self.task and (idle := self.model_dump(include=_FOR_PICKS, exclude_defaults=True)):
            raise ValueError(f"only the task pick uses {' and '.join(idle)}")
        if self.label and not {"inspect", "pick"} & set(self.task):
            raise ValueError("label is for the tasks inspect and pick")
        if self.accept is not None and self.task == ("inspect",):
            raise ValueError("inspect has no accept: set the model's false_reject_rate")
        if "pick" in self.task and not (self.depth or self.calibrated):
            raise ValueError("picks need a depth topic, or a calibration with a table (as_camera or calibration)")
        if self.as_camera if self.file else self.calibration:
            raise ValueError("a calibration is named by as_camera for a service, and by calibration for a model file")
        if self.arm_pose and not self.calibrated:
            raise ValueError("arm_pose needs the camera's hand-eye calibration (as_camera or calibration)")
        if misplaced := self.pick.model_fields_set & _NOT_UNDER_PICK:
            raise ValueError(f"pick.{min(misplaced)} is not a setting: use label, accept, box or arm_pose")
        return self

    @property
    def calibrated(self) -> bool:
        return bool(self.as_camera or self.calibration)

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Read values by their parameters' names. None and "" stand for the default."""
        given = {name: value for name, value in values.items() if value not in (None, "")}
        pick = {name.removeprefix("pick."): given.pop(name) for name in list(given) if name.startswith("pick.")}
        try:
            return cls.model_validate(given | {"pick": pick})
        except ValidationError as error:
            raise BadInput(f"{describe(error)}.", code="bad_setting") from None

    @classmethod
    def parameters(cls) -> dict[str, tuple[Any, str]]:
        """Give each parameter's default and description."""
        fields = {name: field for name, field in cls.model_fields.items() if name != "pick"}
        fields |= {f"pick.{name}": field for name, field in PickOptions.model_fields.items()}
        hidden = {f"pick.{name}" for name in _NOT_UNDER_PICK}
        return {name: (each.default, each.description or "") for name, each in fields.items() if name not in hidden}

    def options(self, task: Task) -> dict[str, Any]:
        """Give the options of a request."""
        shared = {"classify": {"accept"}, "detect": {"accept"}, "inspect": {"label"}, "pick": {"accept", "label"}}
        options = self.model_dump(include={"box", *shared[task]}, exclude_none=True)
        return options | self.pick.model_dump(exclude_defaults=True) if task == "pick" else options
