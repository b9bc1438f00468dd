"""Cameras: how one is configured, and what the service tells about it and its frames."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import ConfigDict, Field, PositiveInt, field_validator, model_validator

from robosight.schemas.base import DEFAULT_MODEL, Box, Label, Name, Reply, Strict
from robosight.schemas.models.thresholds import Limits

Kind = Literal["device", "realsense", "rtsp", "mjpeg", "files"]
Task = Literal["classify", "detect", "inspect"]
BitDepth = Literal[8, 10, 12, 14, 16]
"""How many of the low bits of a 16-bit sample are in use."""

REALSENSE = "realsense:"
"""How the source of a RealSense begins. Its serial number may follow."""

_SCHEMES: dict[str, Kind] = {"rtsp": "rtsp", "rtsps": "rtsp", "http": "mjpeg", "https": "mjpeg"}
_DEVICE_ONLY = ("width", "height", "pixel_format", "exposure", "gain", "white_balance", "input")
_NOT_ON_A_REALSENSE = ("pixel_format", "input", "standard", "deinterlace", "bit_depth")


class CameraConfig(Strict):
    """One camera. A bare string stands for its source."""

    model_config = ConfigDict(hide_input_in_errors=True)

    source: str = Field(
        min_length=1,
        repr=False,
        description="A device's index or path, realsense:SERIAL, an RTSP or MJPEG URL, a video, a picture or a folder.",
    )
    width: int | None = Field(None, ge=1, le=16384, description="A device's frame width, with `height`.")
    height: int | None = Field(None, ge=1, le=16384)
    fps: float | None = Field(None, gt=0, le=1000, description="Frames, or a folder's pictures, a second.")
    pixel_format: str | None = Field(None, pattern=r"^[ -~]{3,4}$", description="MJPG or YUYV, say.")
    exposure: float | None = Field(None, description="Fixes the exposure, in the driver's units.")
    gain: float | None = Field(None, description="Fixes the gain, in the driver's units.")
    white_balance: int | None = Field(None, gt=0, description="Fixes the white balance, in kelvin.")
    standard: Literal["ntsc", "pal"] | None = Field(None, description="The TV standard.")
    input: int | str | None = Field(None, description='A card\'s input: a number, "composite" or "s-video".')
    deinterlace: bool | None = Field(None, description="By default, done when the source needs it.")
    rotation: Literal[0, 90, 180, 270] = Field(0, description="Degrees clockwise.")
    flip: Literal["horizontal", "vertical"] | None = Field(None, description="Mirrors, after the rotation.")
    bit_depth: BitDepth | None = Field(None, description="Of 16-bit frames that do not state it.")
    allow_blank: bool = Field(False, description="A frame of flat blue, green or black is a picture, not a fault.")
    depth: bool = Field(False, description="Of files: each NAME-color.jpg has its depth in NAME-depth.png.")
    certificate: Path | None = Field(None, description="A PEM file with an HTTPS camera's certificate, or its CA's.")

    @model_validator(mode="before")
    @classmethod
    def _from_source(cls, value: Any) -> Any:
        return {"source": value} if isinstance(value, str | int) else value

    @field_validator("source", mode="before")
    @classmethod
    def _index_as_text(cls, value: Any) -> Any:
        return str(value) if type(value) is int else value

    @field_validator("standard", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value

    @field_validator("rotation", "input", "bit_depth", mode="before")
    @classmethod
    def _digits_as_number(cls, value: Any) -> Any:
        """An environment variable holds only text."""
        return int(value) if isinstance(value, str) and value.isdecimal() else value

    @field_validator("source")
    @classmethod
    def _sound_source(cls, source: str) -> str:
        if re.search(r"[\x00-\x1f\ud800-\udfff]", source):
            raise ValueError("a source holds no control characters")
        if source.startswith(REALSENSE) and not re.fullmatch("[0-9A-Za-z]*", source.removeprefix(REALSENSE)):
            raise ValueError("a RealSense is realsense:SERIAL, or just realsense: if there is only one")
        if "://" not in source:
            return source
        try:
            url = urlsplit(source)
            sound = url.scheme in _SCHEMES and url.hostname and url.port != 0
        except ValueError:  # Its message may quote the password.
            sound = False
        if not sound:
            raise ValueError(
                "a camera's URL is rtsp://, rtsps://, http:// or https://, then [user:password@]host[:port]"
                "/path. In a password write / as %2F, ? as %3F, # as %23, [ as %5B and ] as %5D"
            )
        return source

    @model_validator(mode="after")
    def _fits_the_source(self) -> Self:
        if (self.width is None) != (self.height is None):
            raise ValueError("set width and height together")
        if self.kind == "realsense" and (unfit := self._given(_NOT_ON_A_REALSENSE)):
            raise ValueError(f"{', '.join(unfit)} cannot be set on a RealSense")
        if self.depth and self.kind not in ("files", "realsense"):
            raise ValueError("depth can be set only on a picture or a folder. For a RealSense, use realsense:SERIAL")
        attached = self.kind == "device" or self.source.startswith(REALSENSE)
        unfit = [] if attached else self._given(_DEVICE_ONLY)
        if self.fps is not None and not attached and self.kind != "files":
            unfit.append("fps")
        if unfit:
            raise ValueError(f"{', '.join(unfit)} cannot be set on a stream or a file, only on a device")
        if self.bit_depth and self.kind in ("rtsp", "mjpeg"):
            raise ValueError("bit_depth cannot be set on a stream, only on a device or files")
        if self.certificate and not self.source.lower().startswith("https://"):
            raise ValueError("certificate is for a source that begins with https://")
        return self

    def _given(self, names: tuple[str, ...]) -> list[str]:
        return [name for name in names if getattr(self, name) is not None]

    @property
    def kind(self) -> Kind:
        if "://" in self.source:
            return _SCHEMES[urlsplit(self.source).scheme]
        if self.source.startswith(REALSENSE) or self.source.endswith((".db3", ".bag")):
            return "realsense"
        return "device" if re.fullmatch(r"[0-9]{1,4}|/dev/(?!shm/).+", self.source) else "files"

    @property
    def shown(self) -> str:
        """The source as anyone may see it. Cameras take passwords in the path and query too, so those go."""
        if "://" not in self.source:
            return re.sub(r".*:.*@|(?<=\?).*=.*", "...", self.source)  # A mistyped URL.
        url = urlsplit(self.source)
        cut_in_the_password = self.source.count("@") > url.netloc.count("@")
        return f"{url.scheme}://{'...' if cut_in_the_password else url.netloc.rpartition('@')[2]}"


class WatchSettings(Limits):
    """A camera and a model that run together."""

    camera: Name
    model: Name = DEFAULT_MODEL
    task: Task = "classify"
    box: Box | None = Field(None, description="Only this part of the frame is watched.")
    frames: int = Field(3, ge=1, le=100, description="So many frames in a row must agree on a change.")
    unknown: bool = Field(False, description="When detecting, also follow things that are no taught object.")

    @model_validator(mode="after")
    def _fits_the_task(self) -> Self:
        if self.task == "detect" and self.reject is not None:
            raise ValueError("detect has no reject threshold: use accept alone")
        if self.task == "inspect" and (self.accept, self.reject) != (None, None):
            raise ValueError("inspect has no accept or reject: set the model's false_reject_rate")
        if self.task != "detect" and self.unknown:
            raise ValueError("unknown goes with task=detect")
        return self


class LiveConfig(Strict):
    """The service's settings for cameras and watching."""

    model_config = ConfigDict(hide_input_in_errors=True)

    cameras: dict[Name, CameraConfig] = Field({}, description="Cameras by name.")
    max_frame_age_ms: float = Field(500, gt=0, description="No older frame is ever used.")
    frame_wait_s: float = Field(2, gt=0, description="A camera with no frame for so long is at fault.")
    watches: dict[Name, WatchSettings] = Field({}, description="Watches that run from the start, by name.")
    review_frames: int = Field(
        0, ge=0, description="How many uncertain and unknown frames to keep for each model. 0 keeps none."
    )
    review_bytes: int = Field(256 << 20, ge=1, description="The most that those frames weigh, all told.")
    max_watches: int = Field(16, ge=0, description="Different watches that listeners may start at once.")

    @field_validator("cameras", mode="before")
    @classmethod
    def _no_source_as_name(cls, cameras: Any) -> Any:
        """A fault's place is shown with its key, which is half a URL if the name was forgotten."""
        if isinstance(cameras, dict) and any(re.search("[:@/]", str(name)) for name in cameras):
            raise ValueError("give each camera a name, as in --camera wrist=SOURCE")
        return cameras

    @model_validator(mode="after")
    def _watches_have_cameras(self) -> Self:
        for name, watch in self.watches.items():
            if watch.camera not in self.cameras:
                raise ValueError(f'the watch "{name}" needs a camera "{watch.camera}", and there is none')
        return self


class FrameInfo(Reply):
    """The frame that an answer was read from."""

    camera: str
    captured_at: datetime = Field(description="For a network camera, when the frame arrived.")
    age_ms: float


class Setting(Reply):
    """What was asked of a camera, and what it then said of itself."""

    name: str
    wanted: float | str | None
    actual: float | str | None = Field(description="Null if the camera has no such setting.")
    took: bool


class Fault(Reply):
    """Why there are no answers."""

    code: str
    detail: str


class CameraState(Reply):
    """A camera as it is now."""

    name: str
    kind: Kind
    source: str = Field(description="Of a URL, only the scheme, host and port.")
    status: Literal["starting", "live", "fault"]
    fault: Fault | None
    width: int | None = Field(description="Of frames as they are served: corrected and rotated.")
    height: int | None
    depth: bool = Field(False, description="Its frames carry depth.")
    fps: float | None = Field(description="As measured.")
    frame: FrameInfo | None = Field(description="The newest.")
    frames: int
    faults: int
    settings: list[Setting]
    warnings: list[str] = Field(description="Settings that did not take, and files that were passed over.")


class Cameras(Reply):
    """The configured cameras."""

    cameras: list[CameraState]


class Regions(Strict):
    """Named parts of a camera's frame."""

    regions: Annotated[dict[Label, Box], Field(examples=[{"A1": [40, 60, 80, 80]}])]
    size: tuple[PositiveInt, PositiveInt] | None = Field(
        None, description="Width and height of the frame they were drawn on. By default, the present one."
    )
