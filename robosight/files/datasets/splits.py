"""Training, validation and test splits. What a data set holds out becomes check pictures."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PureWindowsPath

from robosight.files.datasets.dataset import Dataset, Item
from robosight.files.datasets.entries import UNREADABLE_FILE, text_of
from robosight.files.datasets.formats.yolo_classes import settings_in
from robosight.files.datasets.matching import Pictures
from robosight.files.datasets.names import Split, split_folders, split_of, split_within
from robosight.files.folders import is_picture
from robosight.files.tree import File, Tree, common_folders
from robosight.schemas.models.datasets import ReadOptions
from robosight.wording import some_of


def held_out(
    found: Sequence[tuple[Item, Split | None]], present: Iterable[Split | None], options: ReadOptions, dataset: Dataset
) -> list[Item]:
    """Mark the items of validation and test splits. `present` are the splits of all pictures, labelled or not."""
    splits = {split for _, split in found} | set(filter(None, present))
    alone = splits in ({"val"}, {"test"})  # Then it is there to be taught.
    if alone and found and not options.teach_splits:
        dataset.notes.append("All the pictures are in one split, so they are taught, and none is held out to check on.")
    keep = alone or options.teach_splits
    items = [replace(item, check=not keep and split in ("val", "test")) for item, split in found]
    taught, checked = (
        {label for item in items if item.check == check for label in item.labels} for check in (False, True)
    )
    if only_checked := sorted(checked - taught):
        dataset.notes.append(
            f"These labels are only in a test or validation split: {some_of(only_checked)}. "
            "Unless the model is taught them, their check pictures must not be named."
        )
    return items


class Splits:
    """Tells a picture's split: by the data set's own lists, else by its folders, else by its label file's name."""

    def __init__(self, tree: Tree, pictures: Pictures) -> None:
        self._tree, self._pictures = tree, pictures
        self._wrapping = len(common_folders(map(tree.folders, tree.files)))
        self._folders = split_folders(name for file in tree.files for name in tree.folders(file))
        self._listed: dict[File, set[Split]] = defaultdict(set)
        self.lists: set[File] = set()
        """The files that were read."""
        for file in tree.files:
            if file.path.suffix.lower() in (".yaml", ".yml"):
                self._read_yaml(file)
            elif file.path.suffix.lower() == ".txt" and file.path.stem != "trainval":
                self._read_list(file, split_of(file.path.stem))

    def of(self, picture: File, sources: Sequence[tuple[File, Split | None]]) -> Split | None:
        """`sources` are its label files, with what each declares. A picture that is also for training is taught."""
        declared = self._listed.get(picture, set()) | {split for _, split in sources}
        named = {self._by_folder(file) or _by_name(file, picture) for file, _ in sources}
        for splits in (declared, {self._by_folder(picture)}, named):
            for split in ("train", "val", "test"):
                if split in splits:
                    return split
        return None

    def _by_folder(self, file: File) -> Split | None:
        names = reversed(self._tree.folders(file)[self._wrapping :])
        return next((self._folders[name] for name in names if name in self._folders), None)

    def _read_list(self, file: File, split: Split | None) -> None:
        """Read Pascal VOC's `ImageSets/Main/val.txt`, or darknet's `valid.txt`."""
        if split is None or file in self._pictures.namesakes:
            return
        try:
            lines = [line.strip() for line in text_of(file).splitlines() if line.strip()]
        except UNREADABLE_FILE:
            return
        for line in lines:
            for picture in self._pictures.candidates(file, line):
                self._listed[picture].add(split)
                self.lists.add(file)

    def _read_yaml(self, file: File) -> None:
        """Read Ultralytics' `val: images/monday`, which may also be a list, or name a text file."""
        try:
            settings = settings_in(file)
        except UNREADABLE_FILE:
            return
        for split in ("train", "val", "test"):
            value = settings.get(split)
            for place in value if isinstance(value, list) else [value]:
                if isinstance(place, str) and place:
                    self._declare(file, PureWindowsPath(place), split)

    def _declare(self, source: File, place: PureWindowsPath, split: Split) -> None:
        parts = tuple(part for part in place.parts if part != "..")
        below = [file for file in self._tree.files if file.path.is_relative_to(source.path.parent)]
        depth = len(source.path.parts) - 1
        # The path may be one of another machine, so its longest end that exists here counts.
        for start in range(len(parts)):
            end = parts[start:]
            if found := [file for file in below if file.path.parts[depth : depth + len(end)] == end]:
                for file in found:
                    if is_picture(file.path):
                        self._listed[file].add(split)
                    elif file.path.name == place.name:
                        self._read_list(file, split)
                return


def _by_name(labels: File, picture: File) -> Split | None:
    """`test_3.xml` beside `test_3.jpg` is only named after its picture."""
    return None if picture.path.stem in labels.path.name else split_within(labels.path.stem)
