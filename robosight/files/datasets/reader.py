"""Deciding what a folder or an archive is, before anything is stored."""

from dataclasses import replace

from robosight.errors import RobosightError, Unsupported
from robosight.files.archives import check_not_packed, is_zip
from robosight.files.datasets.annotated import read_annotated
from robosight.files.datasets.canvas import is_image
from robosight.files.datasets.dataset import Dataset
from robosight.files.datasets.formats import teachable_machine
from robosight.files.datasets.formats.yolo_classes import holds_names
from robosight.files.datasets.label_files import LabelFiles, read_label_files
from robosight.files.datasets.label_folders import read_label_folders
from robosight.files.datasets.names import holds_pictures, split_folders
from robosight.files.folders import is_picture, is_video
from robosight.files.part import Part
from robosight.files.sizes import MB
from robosight.files.tree import Tree
from robosight.schemas.models.datasets import ReadOptions

_LARGEST_LOOKED_AT = 64 * MB


def read_dataset(tree: Tree, options: ReadOptions, *, check: bool = False, calibration: bool = False) -> Dataset:
    """Give each file's meaning. With `check` or `calibration`, all the pictures are for that.

    Raises BadInput if it cannot be told which folders are the labels.
    """
    escaping = {
        file for file in tree.files if not tree.on_disk and (file.path.is_absolute() or ".." in file.path.parts)
    }
    tree = replace(tree, files=[file for file in tree.files if file not in escaping])
    if check or calibration:
        options = options.model_copy(update={"teach_splits": True})
    labels = read_label_files(tree)
    dataset = (
        teachable_machine.read(tree)
        or (_annotated(tree, labels, options) if labels.entries else None)
        or _unless_labelled(tree, labels, read_label_folders(tree, options, need_labels=not calibration))
    )
    for file in sorted(escaping, key=lambda file: file.name):
        dataset.reject(file, "Its path leads out of the ZIP.", "bad_zip")
    if calibration:
        for item in dataset.items:
            if item.boxes is not None:
                dataset.reject(item.file, "A scene does not set thresholds. Give pictures of single objects.")
        dataset.items = [replace(item, calibration=True) for item in dataset.items if item.boxes is None]
    if check:
        dataset.items = [replace(item, check=True) for item in dataset.items]
    return dataset


def weed(dataset: Dataset) -> Dataset:
    """Reject what is neither named nor made as a picture is. A video on the disk stays, for the command line."""
    items, dataset.items = dataset.items, []
    for item in items:
        file = item.file
        try:
            if is_video(file.path) and not file.disk:
                raise Unsupported(
                    "It is a video. Teach it with `robosight teach --label NAME FILE`.", code="not_an_image"
                )
            if not (is_picture(file.path) or is_video(file.path) or file.size > _LARGEST_LOOKED_AT):
                _check_image(file.read())
            dataset.items.append(item)
        except RobosightError as error:
            dataset.faults.append((file.name, error))
    return dataset


def _check_image(data: bytes) -> None:
    check_not_packed(part := Part.of("", data))
    if is_zip(part):
        raise Unsupported("It is a document or a ZIP, not an image. Give a ZIP by itself.", code="not_an_image")
    if not is_image(data):
        raise Unsupported("This is not an image that can be read.", code="not_an_image")


def _annotated(tree: Tree, labels: LabelFiles, options: ReadOptions) -> Dataset | None:
    """A table often gives only a number for each label, which the pictures' folders put a name to."""
    dataset = read_annotated(tree, labels, options)
    if dataset and dataset.items and all((item.label or "").isdigit() for item in dataset.items):
        pairs = {(item.label, item.file.path.parent.name) for item in dataset.items}
        names = {number: name for number, name in pairs if not holds_pictures(name)}
        if len(pairs) == len(set(names.values())) > 1 and not split_folders(names.values()):
            items, dataset.items = dataset.items, []
            for item in items:
                dataset.add(replace(item, label=names[item.label]))
    return dataset


def _unless_labelled(tree: Tree, labels: LabelFiles, by_folder: Dataset) -> Dataset:
    """Where label files say what the pictures show, the folders' names do not, even if those files are of no use."""
    with_names = any(map(holds_names, tree.files))
    # A text file of numbers, with no picture and no class names, is no more than that.
    missing = [(file, why) for file, why in labels.missing if with_names or file.path.suffix.lower() != ".txt"]
    objects = {item.label for item in by_folder.items}
    unusable = labels.faults + missing + (labels.suspects if len(objects) < 2 else [])
    if not unusable:
        return by_folder
    refused = Dataset(labels.formats)
    hint = " To teach by the folders' names, take it out." if objects else ""
    for file, reason in unusable:
        refused.reject(file, reason + hint)
    named = {file for file, _ in unusable}
    for file in tree.files:
        if file not in named:
            refused.leave_out(file, "It has no labels that can be read.")
    return refused
