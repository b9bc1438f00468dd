"""Taking uploads in: each file is proved to decode, then stored or named with the reason why not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from robosight.camera.blank import check_not_blank
from robosight.camera.picture import inside
from robosight.errors import BadInput, Conflict, RobosightError
from robosight.files.archives import ArchiveLimits
from robosight.files.datasets.dataset import Dataset, nothing_added
from robosight.files.sizes import MB
from robosight.schemas.base import LabelledBox
from robosight.schemas.models.teaching import Added
from robosight.service.inference.decoder import Decoder
from robosight.service.ingest.followed import Progress
from robosight.service.store import Store
from robosight.service.store.models.images import VECTOR, Annotation, NewImage

_BATCH_BYTES = 32 * MB
_BATCH_FILES = 1000
_LONGEST_NAME = 500


@dataclass(frozen=True)
class Upload:
    """A file that is not read until its turn, so that an upload need not fit in memory."""

    name: str
    size: int
    read: Callable[[], bytes]
    annotation: Annotation


def teach(store: Store, decoder: Decoder, model: str, dataset: Dataset, progress: Progress | None = None) -> Added:
    """Store every usable file. If none is, raise the first one's error, naming them all."""
    progress = progress or Progress()
    tally = _Tally(store, model, dataset, progress)
    progress.done, progress.total = 0, len(dataset.items)
    for item in dataset.in_order():
        if progress.stopping:
            raise Conflict(f"The upload was stopped after {progress.stored.added} were added.", code="stopped")
        file, annotation = item.file, Annotation(item.kind, item.label, item.box, item.boxes)
        try:
            image = examine(decoder, Upload(file.name, file.size, file.read, annotation))
        except RobosightError as error:
            tally.faults.append((file.name, error))
        else:
            tally.add(image)
        progress.done += 1
    return tally.finish()


def teach_vectors(
    store: Store, limits: ArchiveLimits, model: str, vectors: Sequence[Sequence[float | None]], annotation: Annotation
) -> Added:
    """Store a user's own feature vectors."""
    limits.check(len(vectors), 0)
    tally = _Tally(store, model, Dataset(), Progress())
    for number, values in enumerate(vectors, 1):
        name, vector = f"vector {number}", np.array(values, "<f4")
        if np.isnan(vector).all():
            tally.faults.append((name, BadInput("Every feature is missing.", code="empty_vector")))
        else:
            tally.add(NewImage(name, vector.tobytes(), VECTOR, (len(vector), 1), annotation))
    return tally.finish()


def examine(decoder: Decoder, upload: Upload, *, stored: bool = False) -> NewImage:
    """Decode a file to its end, which is the only way to find that it is truncated, and check its boxes.

    What was `stored` before, here or by another service, is not refused for what it shows.
    """
    annotation = upload.annotation
    decoder.limits.check_image(upload.size)
    data = upload.read()
    picture = decoder.decode(data, stored=stored)
    with decoder.decoding(picture.area, patient=True):
        picture.grey((1, 1))
        if not stored and (annotation.label is not None or annotation.boxes):
            check_not_blank(picture)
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

    def __init__(self, store: Store, model: str, dataset: Dataset, progress: Progress) -> None:
        self._images, self._model, self._dataset, self._progress = store.images, model, dataset, progress
        self._newest_before = store.images.newest_id()
        self._batch: list[NewImage] = []
        self._batch_bytes = 0
        self._ids: list[int] = []
        self._duplicates = self._checks = 0
        self.faults = dataset.faults

    def add(self, image: NewImage) -> None:
        self._batch.append(image)
        self._batch_bytes += len(image.data)
        if self._batch_bytes >= _BATCH_BYTES or len(self._batch) >= _BATCH_FILES:
            self._store()

    def finish(self) -> Added:
        self._store()
        if not (self._ids or self._duplicates):
            raise nothing_added(self._dataset)
        return self._progress.stored

    def _store(self) -> None:
        batch, self._batch, self._batch_bytes = self._batch, [], 0
        for image, outcome in zip(batch, self._images.add(self._model, batch) if batch else (), strict=True):
            if isinstance(outcome, RobosightError):
                self.faults.append((image.name, outcome))
            elif outcome is None:
                self._duplicates += 1
            else:
                self._ids.append(outcome)
                self._checks += image.annotation.kind in ("check", "bad-check")
        changed = [image for image in self._ids if image <= self._newest_before]
        stored = Added(
            added=len(self._ids), duplicates=self._duplicates, ids=self._ids, changed=changed, checks=self._checks
        )
        self._progress.stored = stored + self._dataset.unused()
