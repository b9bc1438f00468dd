"""What a page or a program reads over and over, to follow a model."""

from pydantic import Field

from robosight.schemas.base import Reply
from robosight.schemas.live.cameras import CameraState
from robosight.schemas.models.teaching import Labels
from robosight.schemas.models.versions import Job, VersionInfo


class Renaming(Reply):
    """A label was given a new name, or merged into another."""

    revision: int = Field(description="The model's, once it was done.")
    old: str
    new: str


class ModelDetails(Labels):
    """A model at one moment."""

    versions: list[VersionInfo] = Field(description="Newest first.")
    renamings: list[Renaming] = Field(description="The latest, oldest first.")
    thresholds_tag: str = Field(description="Changes with the thresholds in force.")
    can_detect: bool = Field(description="The active version finds objects in scenes.")
    holds_vectors: bool = Field(description="It is taught with feature vectors, and not with pictures.")
    examples_missing: bool = Field(description="It was imported without its examples.")


class Overview(Reply):
    """One model, and the service around it. A tag has no meaning, but that it changes."""

    models: list[str] = Field(description="The name of every model.")
    cameras: list[CameraState]
    job: Job | None = Field(description="The model's running training, or else its latest.")
    etag: str | None = Field(description="The model's. Null if there is no such model.")
    details: ModelDetails | None = Field(description="Null if there is no such model, or if `known` is its `etag`.")
    review_tag: str = Field(description="Changes with the model's frames to review.")
    cameras_tag: str = Field(description="Changes with what is saved for cameras: regions and calibrations.")
