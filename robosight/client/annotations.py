"""The scenes of a data set, for a program that goes through them itself."""

from dataclasses import dataclass
from pathlib import Path

from robosight.files.datasets.dataset import nothing_added
from robosight.files.datasets.disk import open_dataset
from robosight.schemas.base import LabelledBox


@dataclass(frozen=True)
class AnnotatedImage:
    """One scene, ready for `Client.teach_scene`."""

    path: Path
    objects: list[LabelledBox]
    check: bool
    """It is in a test or validation split."""


@dataclass(frozen=True)
class Annotations:
    """Everything that was read."""

    scenes: list[AnnotatedImage]
    skipped: list[str]
    """A line for each file that is faulty or was left out."""


def read_annotations(path: Path) -> Annotations | None:
    """Read the scenes in a folder, or those of one label file. None when there are no boxes there.

    Raises BadInput, naming the files, if there are labels and none of them can be used.
    """
    with open_dataset([Path(path).absolute()]) as dataset:
        scenes = [
            AnnotatedImage(item.file.disk, item.boxes, item.check)
            for item in dataset.items
            if item.boxes is not None and item.file.disk
        ]
        if not scenes and any(error.code == "bad_labels" for _, error in dataset.faults):
            raise nothing_added(dataset)
        skipped = [f"{file.name}: {file.reason}" for file in dataset.rejected + dataset.left_out]
        return Annotations(scenes, skipped) if scenes else None
