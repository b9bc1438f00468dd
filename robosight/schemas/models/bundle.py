"""The documents inside an exported model."""

from typing import Self

from pydantic import Field, model_validator

from robosight.schemas.base import Box, Label, LabelledBox, Reply, Strict
from robosight.schemas.links import ActiveVersion
from robosight.schemas.models.teaching import Kind

FORMAT = 2
"""Goes up when an older release could no longer read the file, or would answer differently from it."""


class Stamp(Reply):
    """The part of the manifest that is the same in every format."""

    format: int = Field(ge=1)
    robosight: str = Field(max_length=50, description="The release that wrote the file.")


class Manifest(Stamp, ActiveVersion):
    """manifest.json: the version, and the SHA-256 of the other documents."""

    report_sha256: str
    examples_sha256: str | None = Field(description="Null if the examples were left out.")
    examples_missing: bool = Field(description="The version knows objects whose examples are not in this file.")


class PackedImage(Strict):
    """One entry of examples.json. Its bytes are in examples/SHA256."""

    id: int = Field(description="Its id where it was taught, by which the version and the report name it.")
    name: str
    sha256: str
    vector: bool
    kind: Kind
    label: Label | None
    box: Box | None
    boxes: list[LabelledBox] | None

    @model_validator(mode="after")
    def _could_have_been_taught(self) -> Self:
        scene = self.boxes is not None
        if self.kind != "check" and (self.kind == "scene") != scene:
            raise ValueError("scenes, and only scenes, have boxes")
        either_way = self.kind in ("calibration", "check") and not scene
        if not either_way and (self.kind in ("example", "bad", "bad-check")) != (self.label is not None):
            raise ValueError("examples and bad parts have a label, and distractors and scenes have none")
        if (self.vector and (self.box or scene)) or (self.box and scene):
            raise ValueError("this kind of image has no box")
        return self
