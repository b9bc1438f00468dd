"""Data sets: how one is read, and what it would teach."""

from collections.abc import Iterable

from pydantic import Field

from robosight.schemas.base import Reply, Strict
from robosight.schemas.models.teaching import Kind, Rejected
from robosight.wording import some_of


class ReadOptions(Strict):
    """What a user may say about a data set."""

    teach_splits: bool = Field(False, description="Teach test and validation splits too, in place of checking on them.")
    empty_scenes: bool = Field(False, description="Pictures with no boxes, among scenes, show no taught object.")


class LabelCount(Reply):
    """How much of one object a data set holds."""

    label: str
    images: int = 0
    boxes: int = 0
    check_images: int = 0
    check_boxes: int = 0


class Planned(Reply):
    """What one picture would be stored as."""

    name: str
    kind: Kind
    label: str | None
    scene: bool = Field(description="It has boxes, or is an empty scene.")


class Preview(Reply):
    """What an upload would teach. No picture has been decoded, or compared with those that the model has."""

    formats: list[str] = Field(examples=[["COCO"]])
    images: dict[Kind, int] = Field(description="How many pictures of each kind.")
    labels: list[LabelCount]
    rejected: list[Rejected] = Field(description="Files, and boxes, that are faulty.")
    left_out: list[Rejected] = Field(description="Sound files that teach nothing, such as pictures with no labels.")
    notes: list[str]
    files: list[Planned]


def reasons(files: Iterable[Rejected], most: int = 5) -> str:
    """Write the first few reasons, each with the files that it holds for."""
    names: dict[str, list[str]] = {}
    for file in files:
        names.setdefault(file.reason, []).append(file.name)
    return " ".join(f"{some_of(names[reason])}: {reason}" for reason in list(names)[:most])
