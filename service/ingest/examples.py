"""Taking uploads in: each file is proved to decode, then stored or named with the reason why not."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import PurePath

import numpy as np

from robosight.camera.picture import inside
from robosight.errors import BadInput, RobosightError
from robosight.files.archives import UNREADABLE, Archive, ArchiveLimits, is_zip
from robosight.files.folders import BACKGROUND_FOLDER, NO_FOLDER, folder_labels, is_litter
from robosight.files.part import Part
from robosight.files.sizes import MB
from robosight.schemas.base import LabelledBox, clean_label
from robosight.schemas.teaching import Added, ImageChange, ImageInfo, Rejected
from robosight.service.inference.decoder import Decoder
from robosight.service.store import Store
from robosight.service.store.images import VECTOR, Annotation, NewImage

_BATCH_BYTES = 32 * MB
_BATCH_FILES = 1000
_LONGEST_NAME = 500
_NAMED_IN_DETAIL = 5


@dataclass(frozen=True)
class Upload:
    """A file that is not read until its turn, so that an upload need not fit in memory."""

    name: str
    size: int
    read: Callable[[], bytes]
    annotation: Annotation | RobosightError
    """An error, if the file's place in a ZIP gives it no meaning."""


def unpack(limits: ArchiveLimits, parts: Sequence[Part], annotation: Annotation) -> list[Upload]:
    """List the files in a request and in its ZIPs. An example with no label takes its folder's name."""
    uploads: list[Upload] = []
    size = 0
    for part in parts:
        before = len(uploads)
        if is_zip(part):
            uploads += _unzip(Archive(part, limits), annotation)
        else:
            check_labelled(annotation)
            if len(parts) == 1 or not is_litter(PurePath(part.name)):
                uploads.append(Upload(part.name, part.size, part.read, annotation))
        size += sum(upload.size for upload in uploads[before:])
        limits.check(len(uploads), size)
    return uploads


def check_labelled(annotation: Annotation) -> None:
    """Refuse an example that has no label, and no folder to take one from."""
    if annotation.kind == "example" and annotation.label is None:
        raise BadInput("Say what it shows: add ?label=NAME, or ?background=true for a distractor.", code="no_label")


def teach(store: Store, decoder: Decoder, model: str, uploads: Iterable[Upload]) -> Added:
    """Store every usable file. If none is, raise the first one's error, naming them all."""
    tally = _Tally(store, model)
    for upload in uploads:
        try:
            image = examine(decoder, upload)
        except RobosightError as error:
            tally.faults.append((upload.name, error))
        else:
            tally.add(image)
    return tally.finish()


def teach_vectors(
    store: Store, limits: ArchiveLimits, model: str, vectors: Sequence[Sequence[float | None]], annotation: Annotation
) -> Added:
    """Store a user's own feature vectors."""
    limits.check(len(vectors), 0)
    tally = _Tally(store, model)
    for number, values in enumerate(vectors, 1):
        name, vector = f"vector {number}", np.array(values, "<f4")
        if np.isnan(vector).all():
            tally.faults.append((name, BadInput("Every feature is missing.", code="empty_vector")))
        else:
            tally.add(NewImage(name, vector.tobytes(), VECTOR, (len(vector), 1), annotation))
    return tally.finish()


def examine(decoder: Decoder, upload: Upload) -> NewImage:
    """Decode a file to its end, which is the only way to find that it is truncated, and check its boxes."""
    annotation = upload.annotation
    if isinstance(annotation, RobosightError):
        raise annotation
    decoder.limits.check_image(upload.size)
    data = upload.read()
    picture = decoder.decode(data)
    with decoder.decoding(picture.area, patient=True):
        picture.grey((1, 1))
    if annotation.box:
        annotation = replace(annotation, box=picture.inside(annotation.box))
    if annotation.boxes:
        annotation = replace(annotation, boxes=trimmed(picture.size, annotation.boxes))
    return NewImage(upload.name[-_LONGEST_NAME:], data, picture.format, picture.size, annotation)


def trimmed(size: tuple[int, int], boxes: Sequence[LabelledBox]) -> list[LabelledBox]:
    """Trim a scene's boxes to its picture."""
    return [LabelledBox(label=item.label, box=inside(size, item.box)) for item in boxes]


class _Tally:
    """Stores images in batches, since each transaction waits for the disk, and counts what became of them."""

    def __init__(self, store: Store, model: str) -> None:
        self._images, self._model = store.images, model
        self._batch: list[NewImage] = []
        self._batch_bytes = 0
        self._ids: list[int] = []
        self._duplicates = 0
        self.faults: list[tuple[str, RobosightError]] = []

    def add(self, image: NewImage) -> None:
        self._batch.append(image)
        self._batch_bytes += len(image.data)
        if self._batch_bytes >= _BATCH_BYTES or len(self._batch) >= _BATCH_FILES:
            self._store()

    def finish(self) -> Added:
        self._store()
        rejected = [Rejected(name=name, reason=error.detail) for name, error in self.faults]
        if self._ids or self._duplicates:
            return Added(added=len(self._ids), duplicates=self._duplicates, rejected=rejected, ids=self._ids)
        if not rejected:
            raise BadInput("No image came: the body, the form or the ZIP is empty.", code="empty_image")
        first = self.faults[0][1]
        detail = " ".join(f"{item.name}: {item.reason}" for item in rejected[:_NAMED_IN_DETAIL])
        raise RobosightError.for_status(first.status, f"Nothing was added. {detail}", first.code, rejected=rejected)

    def _store(self) -> None:
        batch, self._batch, self._batch_bytes = self._batch, [], 0
        for image, outcome in zip(batch, self._images.add(self._model, batch) if batch else (), strict=True):
            if isinstance(outcome, RobosightError):
                self.faults.append((image.name, outcome))
            elif outcome is None:
                self._duplicates += 1
            else:
                self._ids.append(outcome)


def _unzip(archive: Archive, annotation: Annotation) -> Iterator[Upload]:
    by_folder = annotation.label is None and annotation.kind != "background"
    folders = folder_labels(path for path, _ in archive.files if not _escapes(path)) if by_folder else {}
    for path, entry in archive.files:
        means = _in_folder(annotation, path, folders.get(path)) if by_folder else annotation
        yield Upload(str(path), entry.file_size, partial(archive.read, entry), means)


def _escapes(path: PurePath) -> bool:
    return path.is_absolute() or ".." in path.parts


def _in_folder(annotation: Annotation, path: PurePath, folder: str | None) -> Annotation | RobosightError:
    if _escapes(path):
        return BadInput("Its path leads out of the ZIP.", code="bad_zip")
    if annotation.kind == "calibration" and folder in (None, BACKGROUND_FOLDER):
        return annotation
    if folder is None:
        return BadInput(f"{NO_FOLDER} Or add ?label=NAME.", code="no_label")
    if folder == BACKGROUND_FOLDER:
        return replace(annotation, kind="background")
    if UNREADABLE in folder:
        return BadInput(
            "The ZIP does not say which alphabet its folder's name is in. "
            "Pack it with UTF-8 names, or teach the folder itself with `robosight teach`.",
            code="bad_zip",
        )
    try:
        return replace(annotation, label=clean_label(folder))
    except ValueError as error:
        return BadInput(f"Its folder's name is no label: {error}.")


def change_image(store: Store, model: str, image: int, change: ImageChange) -> ImageInfo:
    """Apply a change whose boxes, if it has any, lie in the picture."""
    if change.boxes:
        info = store.images.info(model, image)
        change = change.model_copy(update={"boxes": trimmed((info.width, info.height), change.boxes)})
    return store.images.change(model, image, change)
