"""Pictures that are labelled by their folders, which may lie in splits: `train/mug/` beside `val/mug/`."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from robosight.errors import BadInput
from robosight.files.datasets.dataset import Dataset, Item
from robosight.files.datasets.names import Split, holds_labels, holds_masks, holds_pictures, split_folders
from robosight.files.datasets.splits import held_out
from robosight.files.folders import BACKGROUND_FOLDER, NO_FOLDER, folder_labels, is_picture, is_video
from robosight.files.tree import Tree
from robosight.schemas.models.datasets import ReadOptions

Folders = tuple[str, ...]

_NO_SPLIT = "It lies outside the data set's splits."
_UNLABELLED = 'It has no label: "{}" names a part of a data set, not an object. Put it in a label\'s folder.'
_UNTAUGHT = "None of the folders in its split is a taught label. To check that it is not named, use --check."


class _Layout:
    """Takes the folders that only structure a data set out of each path. What is left is a tree of label folders."""

    def __init__(self, pictures: set[Folders]) -> None:
        self.splits = split_folders(name for folders in pictures for name in folders)
        self._pictures = pictures
        self._plain = any(folders and holds_pictures(folders[-1]) for folders in pictures)
        self._objects = _objects_named_like_splits(pictures, self.splits)
        self._depth = self._wrapping()

    def label_path(self, folders: Folders) -> Folders:
        return tuple(folders[at] for at in range(self._depth, len(folders)) if not self.is_structure(folders, at))

    def split(self, folders: Folders) -> Split | None:
        names = (folders[at] for at in reversed(range(len(folders))) if self.is_structure(folders, at))
        return next((self.splits[name] for name in names if name in self.splits), None)

    def is_structure(self, folders: Folders, at: int) -> bool:
        name = folders[at]
        return holds_pictures(name) or (name in self.splits and folders[: at + 1] not in self._objects)

    def holds_masks(self, folders: Folders) -> bool:
        """Beside `images/`, a folder `masks/` or `labels/` holds no objects."""
        return self._plain and any(holds_masks(name) or holds_labels(name) for name in folders[self._depth :])

    def _wrapping(self) -> int:
        """Count the folders around the structure, as in `export/train/`: they are no labels either."""
        depth = found = 0
        while inside := [folders for folders in self._pictures if len(folders) > depth]:
            if any(self.is_structure(folders, depth) for folders in inside):
                found = depth
            if len({folders[depth] for folders in inside}) > 1:
                break
            depth += 1
        return found


def read_label_folders(tree: Tree, options: ReadOptions, *, need_labels: bool = True) -> Dataset:
    """Label each file by its folder. Without `need_labels`, a picture that is in none must not be named."""
    # The format is told from the bytes, so a picture need not be named as one.
    pictures = {file for file in tree.files if is_picture(file.path) or is_video(file.path)} or set(tree.files)
    layout = _Layout({*map(tree.folders, pictures)})
    places = {folders: layout.label_path(folders) for folders in {*map(tree.folders, tree.files)}}
    shown = {folders for folders in map(tree.folders, pictures) if not layout.holds_masks(folders)}
    splits = {folders: layout.split(folders) for folders in places}
    # Where `train/` holds the label folders, `predict/` beside it is no label.
    inside = any(splits[folders] == "train" and places[folders][-1:] == folders[-1:] for folders in shown)
    strays = {folders for folders in shown if inside and not splits[folders] and BACKGROUND_FOLDER not in folders}
    labels = _labels({folders: places[folders] for folders in shown - strays}, tree)

    dataset = Dataset(["label folders"])
    found: list[tuple[Item, Split | None]] = []
    for file in tree.files:
        folders = tree.folders(file)
        label = labels.get(folders) or (None if file in pictures else _label_above(folders, labels))
        if folders in strays:
            dataset.leave_out(file, _NO_SPLIT)
        elif layout.holds_masks(folders):
            dataset.leave_out(file, "It is a mask or a preview, by its folder's name.")
        elif label is not None or not need_labels:
            found.append((Item(file, None if label == BACKGROUND_FOLDER else label), splits[folders]))
        elif file in pictures and folders and layout.is_structure(folders, len(folders) - 1):
            dataset.leave_out(file, _UNLABELLED.format(folders[-1]))
        elif file not in pictures and any(splits.values()):
            dataset.leave_out(file, "It is no picture.")
        else:
            dataset.reject(file, NO_FOLDER, "no_label")
    for item in held_out(_known(found, dataset, options), map(splits.get, shown), options, dataset):
        dataset.add(item)
    return dataset


def _labels(places: dict[Folders, Folders], tree: Tree) -> dict[Folders, str | None]:
    paths = {folders: PurePosixPath(*place, "picture.jpg") for folders, place in sorted(places.items())}
    try:
        labels = folder_labels(paths.values())
    except BadInput as error:
        example = next(file for file in tree.files if len(places.get(tree.folders(file), ())) > 1)
        raise BadInput(error.detail.replace("/picture.jpg", f"/{example.path.name}"), code=error.code) from None
    return {folders: labels[path] for folders, path in paths.items()}


def _label_above(folders: Folders, labels: dict[Folders, str | None]) -> str | None:
    """Give the label of a file in a folder that holds nothing named as a picture."""
    if above := next((labels[folders[:at]] for at in range(len(folders), 0, -1) if labels.get(folders[:at])), None):
        return above
    beside = any(label and other[:-1] == folders[:-1] and other[-1] == label for other, label in labels.items())
    name = folders[-1] if folders and beside else ""
    return name if name and not (holds_pictures(name) or holds_labels(name) or split_folders([name])) else None


def _known(
    found: Sequence[tuple[Item, Split | None]], dataset: Dataset, options: ReadOptions
) -> list[tuple[Item, Split | None]]:
    """Leave out a split such as `test/unknown/`, whose one folder is there only to please a loader."""
    labels: dict[Split | None, set[str | None]] = defaultdict(set)
    for item, split in found:
        labels[split].add(item.label)
    taught = labels.get("train", set()) | {None}
    foreign = {split for split in ("val", "test") if len(labels[split]) == 1 and not labels[split] & taught}
    if len(taught) == 1 or options.teach_splits:
        return list(found)
    for item, split in found:
        if split in foreign:
            dataset.leave_out(item.file, _UNTAUGHT)
    return [(item, split) for item, split in found if split not in foreign]


def _objects_named_like_splits(pictures: set[Folders], splits: dict[str, Split]) -> set[Folders]:
    """Find a toy `train/` among `car/` and `bus/`, and `valid/` beside `invalid/`."""
    children: dict[Folders, set[str]] = defaultdict(set)
    for folders in pictures:
        for at, name in enumerate(folders):
            children[folders[:at]].add(name)
    found = set()
    for folders in pictures:
        name = folders[-1].lower() if folders else ""
        if name in ("train", "valid") and folders not in children:
            others = {other.lower() for other in children[folders[:-1]] - {folders[-1], BACKGROUND_FOLDER}}
            objects = len(others) > 1 and not split_folders(others) and not any(map(holds_pictures, others))
            if objects if name == "train" else "invalid" in others:
                found.add(folders)
    return found
