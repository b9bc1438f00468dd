"""From the files of a request, and the ZIPs among them, to what each picture is taught as."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath, PureWindowsPath
from urllib.parse import unquote

from robosight.errors import BadInput, RobosightError, TooLarge, Unsupported
from robosight.files.archives import Archive, ArchiveLimits, check_not_packed, is_zip
from robosight.files.datasets.dataset import Dataset, Item
from robosight.files.datasets.reader import read_dataset, weed
from robosight.files.folders import is_litter, is_picture, is_video
from robosight.files.part import Part
from robosight.files.sizes import readable
from robosight.files.tree import File, Tree
from robosight.schemas.models.datasets import ReadOptions
from robosight.service.limits import ServiceLimits
from robosight.service.store.models.images import Annotation

NO_LABEL = "Say what it shows: add ?label=NAME, or ?background=true for a distractor."


def unpack(limits: ArchiveLimits, parts: Sequence[Part], annotation: Annotation, *, paths: bool = False) -> Dataset:
    """List the files in a request and in its ZIPs, all of which have one meaning."""
    dataset = Dataset(["pictures"])
    purpose = {"check": annotation.kind == "check", "calibration": annotation.kind == "calibration"}
    for _, tree in _trees(limits, parts, dataset, paths=paths, nested=True):
        dataset.items += [Item(file, annotation.label, None, box=annotation.box, **purpose) for file in tree.files]
    videos = weed(Dataset(items=[item for item in dataset.items if is_video(item.file.path)]))
    dataset.items = [item for item in dataset.items if not is_video(item.file.path)]
    dataset += videos
    return dataset


def read_upload(
    limits: ServiceLimits,
    parts: Sequence[Part],
    options: ReadOptions,
    *,
    paths: bool,
    check: bool,
    calibration: bool,
    dry_run: bool,
) -> Dataset:
    """Read files that carry their own labels. Each ZIP is a data set, and the other files are one together.

    With `paths`, the files' names tell their folders. In a dry run, a picture may come as its name alone.
    """
    total, zipped = Dataset(), False
    for name, tree in _trees(limits.upload, parts, total, paths=paths):
        zipped |= name is not None
        files = [_guarded(file, limits, dry_run) for file in tree.files]
        try:
            total += read_dataset(Tree(files), options, check=check, calibration=calibration)
        except BadInput as error:
            total.faults.append((name or "The folder", error))
    lacks_label = total.faults and all(error.code == "no_label" for _, error in total.faults)
    if lacks_label and not (total.items or zipped or paths):
        raise BadInput(NO_LABEL, code="no_label")
    return weed(total)


def file_of(part: Part, *, paths: bool = False) -> File:
    """Give a part as a file. Its name's folders are those of the sender's machine, unless `paths` says otherwise."""
    name = unquote(part.name) if paths else part.name
    return File(PurePosixPath(name if paths else PureWindowsPath(name).name), name, part.size, part.read)


def _trees(
    limits: ArchiveLimits, parts: Sequence[Part], dataset: Dataset, *, paths: bool, nested: bool = False
) -> Iterator[tuple[str | None, Tree]]:
    """Give the loose files, then each ZIP with its name. One that cannot be opened is a fault of `dataset`.

    A ZIP that lies in a folder is opened only if `nested`.
    """
    loose: list[File] = []
    archives: list[tuple[str, Tree]] = []
    count = size = 0
    for part in parts:
        file = file_of(part, paths=paths)
        if (paths or len(parts) > 1) and is_litter(file.path):
            continue
        try:
            check_not_packed(part)
            if is_zip(part) and (nested or len(file.path.parts) <= 1):
                tree = Tree.of_archive(Archive(part, limits), f"{file.name}/" * (len(parts) > 1))
                archives.append((file.name, tree))
                files = tree.files
            else:
                loose += (files := [file])
        except (BadInput, Unsupported) as error:
            dataset.faults.append((file.name, error))
            continue
        count, size = count + len(files), size + sum(file.size for file in files)
        limits.check(count, size)
    if loose:
        yield None, Tree(loose)
    yield from archives


def _guarded(file: File, limits: ServiceLimits, dry_run: bool) -> File:
    """Keep the reader from loading a file of any size."""
    if file.size > limits.max_image_bytes:
        error = TooLarge(f"It is over the limit of {readable(limits.max_image_bytes)} for one file.")
        return replace(file, read=partial(_raise, error))
    return replace(file, only_listed=dry_run and not file.size and is_picture(file.path))


def _raise(error: RobosightError) -> bytes:
    raise error
