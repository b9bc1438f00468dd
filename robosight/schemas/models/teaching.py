"""Models, and the pictures and labels that they are taught."""

import operator
from collections import Counter
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from robosight.schemas.base import Box, Label, LabelledBox, Reply, Strict, optional

Kind = Literal["example", "background", "scene", "calibration", "check", "bad", "bad-check"]
FeatureVector = Annotated[
    list[Annotated[float, Field(ge=-1e15, le=1e15)] | None], Field(min_length=1, max_length=65536, fail_fast=True)
]
"""A user's own feature vector, with null where a feature is missing."""


class Rejected(Reply):
    """A file that was not added."""

    name: str
    reason: str


class Added(Reply):
    """What became of an upload. Everything counted here is on disk."""

    added: int = 0
    duplicates: int = Field(0, description="Files that the model already had.")
    rejected: list[Rejected] = []
    ids: list[int] = Field([], description="The ids of the added images.")
    changed: list[int] = Field(
        [], exclude_if=operator.not_, description="Those of `ids` that were there already: scenes with new boxes."
    )
    skipped: dict[str, int] | None = optional("From a camera or a video: how many frames were passed over, by reason.")
    left_out: list[Rejected] = Field(
        [], exclude_if=operator.not_, description="Sound files that teach nothing, such as pictures with no labels."
    )
    notes: list[str] = Field([], exclude_if=operator.not_, description="What deserves a look in a data set.")
    checks: int = Field(0, exclude_if=operator.not_, description="How many of the added are check pictures.")

    def __add__(self, other: "Added") -> "Added":
        return Added(
            added=self.added + other.added,
            duplicates=self.duplicates + other.duplicates,
            rejected=self.rejected + other.rejected,
            ids=self.ids + other.ids,
            changed=self.changed + other.changed,
            skipped=dict(Counter(self.skipped) + Counter(other.skipped)) or None,
            left_out=self.left_out + other.left_out,
            notes=self.notes + other.notes,
            checks=self.checks + other.checks,
        )


class UploadState(Reply):
    """How far a named upload is."""

    done: int = Field(description="Pictures that have been read.")
    total: int = Field(description="Pictures in it. 0 until it has arrived.")
    stored: Added = Field(description="What is on disk so far.")


class Vectors(Strict):
    """Feature vectors to teach, all of one length."""

    vectors: list[FeatureVector] = Field(min_length=1, fail_fast=True, examples=[[[0.5, 1.25, None], [0.4, 1.5, 3.0]]])


class ImageInfo(Reply):
    """One stored picture or vector."""

    id: int
    name: str
    kind: Kind
    label: str | None
    box: Box | None
    boxes: list[LabelledBox] | None = Field(description="The objects of a scene, or of a check scene.")
    format: str = Field(examples=["JPEG"])
    width: int
    height: int
    created_at: datetime
    etag: str = Field("", description="For `If-Match`, when you change its label or boxes, or delete it.")


class ImagePage(Reply):
    """Images in the order in which they were taught."""

    images: list[ImageInfo]
    total: int = Field(description="How many images match, on all pages.")


class Described(Reply):
    """A file as the service reads it."""

    format: str = Field(examples=["HEIF"])
    width: int = Field(description="Of the upright picture, in which boxes are given.")
    height: int
    thumbnail: str = Field(description="An upright JPEG, in base64.")
    stored: list[ImageInfo] = Field(description="What the model has been taught from this very file.")


class ImageChange(Strict):
    """Give one of these."""

    label: Label | None = None
    background: bool = Field(False, description="Make it a distractor.")
    boxes: list[LabelledBox] | None = Field(None, description="The objects of a scene, all of them.")


class Rename(Strict):
    """A label's new name. If that label exists, the two are merged."""

    label: Label


class Deleted(Reply):
    """How many images, and boxes in scenes, were removed."""

    deleted: int


class LabelInfo(Reply):
    """One object, and how much it has been shown."""

    label: str
    number: int | None = Field(None, description="What PLCs and arms know it by. It never changes.")
    images: int
    boxes: int = Field(description="How often it is boxed in scenes.")
    trained: bool = Field(description="The active version knows it.")


class ModelInfo(Reply):
    """One model."""

    name: str
    created_at: datetime
    version: int | None = Field(description="The active version, or null before the first training.")
    stale: bool = Field(description="The examples have changed since the active version was trained.")
    revision: int = Field(0, description="Changes with every change to its images, thresholds or versions.")
    etag: str = Field("", description="For `If-Match`, on a change to its labels or versions. It follows `revision`.")
    images: dict[Kind, int] = Field(description="How many images there are of each kind.")


class Labels(ModelInfo):
    """A model and its objects."""

    labels: list[LabelInfo]


class Models(Reply):
    """Every model, by name."""

    models: list[ModelInfo]
