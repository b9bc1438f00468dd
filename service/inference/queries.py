"""What a request may say, by HTTP, the WebSocket or MQTT: which model, where the picture is, and its options."""

from typing import Self

from pydantic import Field, model_validator

from robosight.camera.decode import PixelFormat, raw_picture
from robosight.camera.picture import Picture
from robosight.schemas.answering.answers import ClassifyOptions
from robosight.schemas.answering.detection import DetectOptions
from robosight.schemas.answering.inspection import InspectOptions
from robosight.schemas.answering.picking import PickOptions
from robosight.schemas.base import DEFAULT_MODEL, Name, Strict, VersionChoice
from robosight.service.limits import ServiceLimits


class ModelQuery(Strict):
    """The query of a model's route. An unknown key is refused: `?modle=x` must not act on the default model."""

    model: Name = Field(DEFAULT_MODEL, description="Up to 64 letters, digits, `-` and `_`.")


class Source(ModelQuery):
    """The part of a query that says where the picture is."""

    camera: Name | None = Field(None, description="Take the picture from this camera instead of the body.")
    fresh: bool = Field(True, description="Wait for a frame that is captured after this request arrived.")
    pixels: PixelFormat | None = Field(None, description="The body is unencoded pixels, in this layout.")
    width: int | None = Field(None, ge=1, description="With `pixels`.")
    height: int | None = Field(None, ge=1, description="With `pixels`.")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if len({self.pixels is None, self.width is None, self.height is None}) > 1:
            raise ValueError("give pixels, width and height together, and only for unencoded pixels")
        if self.pixels and self.camera:
            raise ValueError("give either a camera or pixels")
        return self

    def raw(self, limits: ServiceLimits, data: bytes) -> Picture | None:
        """Give the picture if the query declares unencoded pixels."""
        if self.pixels and self.width and self.height:
            limits.check_image(len(data))
            return raw_picture(data, self.pixels, (self.width, self.height), limits.max_image_pixels)
        return None


class ClassifyQuery(ClassifyOptions, Source, VersionChoice):
    """A request to classify."""


class DetectQuery(DetectOptions, Source, VersionChoice):
    """A request to detect."""


class InspectQuery(InspectOptions, Source, VersionChoice):
    """A request to inspect."""


class PickQuery(PickOptions, Source, VersionChoice):
    """A request for picks."""

    as_camera: Name | None = Field(None, description="Use this camera's calibration for an uploaded picture.")

    @model_validator(mode="after")
    def _one_camera(self) -> Self:
        if self.camera and self.as_camera:
            raise ValueError("as_camera is for an uploaded picture: with camera, leave it out")
        return self


Query = ClassifyQuery | DetectQuery | InspectQuery | PickQuery
QUERIES: dict[str, type[Query]] = {
    "classify": ClassifyQuery,
    "detect": DetectQuery,
    "inspect": InspectQuery,
    "pick": PickQuery,
}
"""By the name of their task."""
