"""Boxes drawn in other tools, read as scenes: Pascal VOC, COCO, YOLO, and robosight's own boxes.json."""

from pathlib import Path

from robosight.client.annotations import coco, voc, yolo
from robosight.client.annotations.dataset import AnnotatedImage, Annotations, Dataset
from robosight.errors import BadInput

__all__ = ["AnnotatedImage", "Annotations", "read_annotations"]

_READERS = (coco.read, coco.read_native, voc.read, yolo.read)


def read_annotations(path: Path) -> Annotations | None:
    """Read the scenes in a folder, or those of one label file. None when there are no labels there.

    Raises BadInput, naming the file, if labels are malformed or do not fit their picture.
    """
    dataset = Dataset(path)
    for reader in _READERS:
        scenes: dict[Path, AnnotatedImage] = {}
        for scene in reader(dataset):
            # A full set and a split of it agree. Otherwise the boxes that one lacks would be learnt as background.
            if set(scenes.setdefault(scene.path, scene).objects) != set(scene.objects):
                raise BadInput(
                    f"Two label files give {scene.path} different boxes. Teach the one file that is right.",
                    code="bad_labels",
                )
        if scenes or dataset.missing:
            unlabelled = [f"{image}: it has no labels" for image in dataset.images if image not in scenes]
            return Annotations(list(scenes.values()), dataset.missing + unlabelled)
    return None
