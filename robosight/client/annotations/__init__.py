"""Boxes drawn in other tools, read as scenes: Pascal VOC, COCO, YOLO, and robosight's own boxes.json."""

from pathlib import Path

from robosight.client.annotations import coco, voc, yolo
from robosight.client.annotations.dataset import AnnotatedImage, Annotations, Dataset

__all__ = ["AnnotatedImage", "Annotations", "read_annotations"]

_READERS = {"COCO": coco.read, "boxes.json": coco.read_native, "Pascal VOC": voc.read, "YOLO": yolo.read}


def read_annotations(path: Path) -> Annotations | None:
    """Read the scenes in a folder, or those of one label file. None when there are no labels there.

    Raises BadInput, naming the file, if labels are malformed or do not fit their picture.
    """
    dataset = Dataset(path)
    for name, reader in _READERS.items():
        # Where two label files describe one picture, such as a full set and a split of it, one is enough.
        scenes = {scene.path: scene for scene in reader(dataset)}
        if scenes or dataset.missing:
            unlabelled = [f"{image}: it has no labels" for image in dataset.images if image not in scenes]
            return Annotations(name, list(scenes.values()), dataset.missing + unlabelled)
    return None
