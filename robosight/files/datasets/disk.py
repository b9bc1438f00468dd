"""Data sets and pictures that lie on this machine. Their files can be read until the `with` block ends."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from robosight.errors import BadInput, RobosightError
from robosight.files.archives import Archive, ArchiveLimits, check_not_packed, is_zip
from robosight.files.datasets.dataset import Dataset, Item
from robosight.files.datasets.formats.yolo_classes import holds_names
from robosight.files.datasets.names import holds_labels, holds_pictures, split_folders
from robosight.files.datasets.reader import read_dataset, weed
from robosight.files.folders import files_among, is_picture
from robosight.files.part import Part
from robosight.files.tree import File, Tree, file_name
from robosight.schemas.base import Rectangle
from robosight.schemas.models.datasets import ReadOptions

_LIMITS = ArchiveLimits(files=1_000_000, size=1 << 42)
_USUAL = ReadOptions()


@contextmanager
def open_dataset(
    paths: Sequence[Path], options: ReadOptions = _USUAL, *, check: bool = False, calibration: bool = False
) -> Iterator[Dataset]:
    """Read folders, ZIPs and label files. Of several, each folder may be one object's, and none stops another."""
    with ExitStack() as opened:
        total, several = Dataset(), len(paths) > 1
        for group in _belonging_together(paths):
            try:
                tree = _tree(group, opened, own_names=several)
                total += read_dataset(tree, options, check=check, calibration=calibration)
            except RobosightError as error:
                if not several:
                    raise error.about(file_name(group[0])) from None
                total.faults.append((file_name(group[0]), error))
        yield _unzipped(total, opened)


@contextmanager
def open_pictures(
    paths: Sequence[Path], label: str | None, *, box: Rectangle | None = None, check: bool = False
) -> Iterator[Dataset]:
    """List files, folders and ZIPs whose pictures all have one label, or with None must not be named."""
    dataset = Dataset(["pictures"])
    for path in files_among(paths):
        dataset.add(Item(File.on_disk(path), label, check=check, box=box))
    with ExitStack() as opened:
        yield _unzipped(dataset, opened)


def _belonging_together(paths: Sequence[Path]) -> list[list[Path]]:
    """`train/ val/` are one data set, and so are `images/ labels/ data.yaml`. `mug/ can/ more.zip` are three."""
    splits = split_folders(path.name for path in paths)

    def is_part(path: Path) -> bool:
        if path.is_dir():
            return path.name in splits or holds_pictures(path.name) or holds_labels(path.name)
        return path.suffix.lower() not in (".zip", ".tm")

    parts = [*filter(is_part, paths)]
    return [[path] for path in paths if not is_part(path)] + [parts] * bool(parts)


def _tree(paths: list[Path], opened: ExitStack, *, own_names: bool) -> Tree:
    path = paths[0]
    if len(paths) == 1 and not path.is_dir():
        if archive := _archive(path, opened):
            return archive
        if holds_names(File.on_disk(path)):  # `data.yaml` stands for its data set.
            return Tree.of_paths([path.parent], own_names=False)
    return Tree.of_paths(paths, own_names=own_names)


def _archive(path: Path, opened: ExitStack) -> Tree | None:
    try:
        with path.open("rb") as file:
            head = Part.of("", file.read(512))
        check_not_packed(head)
        if not is_zip(head):
            return None
        part = Part(file_name(path), opened.enter_context(path.open("rb")), 0, path.stat().st_size)
    except OSError as error:
        raise BadInput(f"It cannot be read: {error.strerror}.", code="unreadable_file") from None
    return Tree.of_archive(Archive(part, _LIMITS), f"{part.name}/")


def _unzipped(dataset: Dataset, opened: ExitStack) -> Dataset:
    """Put the pictures of a ZIP that has a label in its place."""
    items, dataset.items = dataset.items, []
    for item in items:
        try:
            archive = _archive(item.file.disk, opened) if item.file.disk and not is_picture(item.file.path) else None
            dataset.items += [replace(item, file=file) for file in archive.files] if archive else [item]
        except RobosightError as error:
            dataset.faults.append((item.file.name, error))
    return weed(dataset)
