"""Taking an exported model in. All of it is checked first, and then stored in one transaction."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from sqlite3 import Connection, Row

import numpy as np

from robosight.bundle import Bundle
from robosight.errors import BadInput, Conflict, RobosightError
from robosight.models.serialization import to_bytes
from robosight.schemas.bundle import Manifest, PackedImage
from robosight.schemas.links import ActiveVersion
from robosight.schemas.versions import Trained
from robosight.service.ingest.examples import Upload, examine
from robosight.service.processes.worker import Worker
from robosight.service.store import Store
from robosight.service.store.catalogue import ensure_model, find_model
from robosight.service.store.images import VECTOR, Annotation, ImageWriter, NewImage
from robosight.service.store.versions import NewVersion

NOT_HERE = 0
"""The id by which a version names an example that did not come with it. No image has it."""


def refuse_to_replace(connection: Connection, name: str) -> None:
    """Raise if the name is that of a model which holds anything."""
    taken = connection.execute(
        "SELECT 1 FROM models WHERE name = ?"
        " AND (active IS NOT NULL OR EXISTS (SELECT 1 FROM images WHERE model = models.id))",
        (name,),
    )
    if taken.fetchone():
        raise Conflict(
            f'There is a model "{name}" already. Import under another name, or add replace=true (--replace) '
            "to delete that one with all its pictures and versions.",
            code="model_exists",
        )


def import_model(worker: Worker, name: str, bundle: Bundle, *, replacing: bool) -> Trained:
    """Store a bundle as the model `name`, and describe its version as it is here."""
    new, packed = _version(worker, bundle), bundle.images()
    worker.config.check_model(images=len(packed))
    # Decoding takes long, so it is done before the database is locked, and the bytes are read again after.
    proved = [(image, _prove(worker, bundle, image)) for image in packed]
    with worker.store.versions.changing() as connection:
        if not replacing:
            refuse_to_replace(connection, name)
        # A robot must never see one number stand for two versions of a model.
        number = max(bundle.manifest.version, ensure_model(connection, name)["last_version"] + 1)
        writer = ImageWriter(connection, _begin_anew(connection, name, number, bundle.manifest)["id"], worker.config)
        ids = {}
        for image, make in proved:
            with _about(image):
                ids[image.id] = writer.put(make(bundle.image_file(image))) or NOT_HERE
        _activate(worker.store, connection, name, _renumbered(new, ids), bundle.manifest)
    return worker.store.versions.get(name, number)


def mirror_model(worker: Worker, name: str, bundle: Bundle) -> None:
    """Store a bundle's version exactly as it is, with its number, as a follower does."""
    new = _version(worker, bundle)
    with worker.store.versions.changing() as connection:
        _begin_anew(connection, name, bundle.manifest.version, bundle.manifest)
        _activate(worker.store, connection, name, new, bundle.manifest)


def mirror_thresholds(store: Store, active: ActiveVersion) -> None:
    """Take over what can change while the version stays the same."""
    with store.database.write() as connection:
        _take_over(connection, active.model, active)


def _version(worker: Worker, bundle: Bundle) -> NewVersion:
    data, classifier = bundle.version(worker.config.networks)
    worker.config.check_model(labels=len(classifier.labels))
    return NewVersion(data, classifier, bundle.report())


def _prove(worker: Worker, bundle: Bundle, image: PackedImage) -> Callable[[bytes], NewImage]:
    """Check an example as if it were being taught. Give what makes it storable from its bytes."""
    annotation = Annotation(image.kind, image.label, image.box, image.boxes)
    upload = Upload(image.name, bundle.image_size(image), partial(bundle.image_file, image), annotation)
    with _about(image):
        if image.vector:
            worker.check_image_size(upload.size)
            return partial(NewImage, image.name, format=VECTOR, size=(_length(upload.read()), 1), annotation=annotation)
        seen = examine(worker, upload)
    return partial(NewImage, seen.name, format=seen.format, size=seen.size, annotation=seen.annotation)


def _length(data: bytes) -> int:
    vector = np.frombuffer(data, "<f4", len(data) // 4)
    if len(data) % 4 or np.isinf(vector).any() or np.isnan(vector).all():
        raise BadInput("It is not a vector of numbers.", code="damaged_model")
    return len(vector)


@contextmanager
def _about(image: PackedImage) -> Iterator[None]:
    try:
        yield
    except RobosightError as error:
        raise error.about(f"The example {image.name[-200:]}") from None


def _begin_anew(connection: Connection, name: str, number: int, manifest: Manifest) -> Row:
    """Put an empty model, whose next version is `number`, in the place of any of that name."""
    connection.execute("DELETE FROM models WHERE name = ?", (name,))
    ensure_model(connection, name)
    connection.execute(
        "UPDATE models SET last_version = ?, examples_missing = ? WHERE name = ?",
        (number - 1, manifest.examples_missing or manifest.examples_sha256 is None, name),
    )
    return find_model(connection, name)


def _activate(store: Store, connection: Connection, name: str, new: NewVersion, active: ActiveVersion) -> None:
    store.versions.insert(connection, find_model(connection, name), new, revision=0)
    _take_over(connection, name, active)


def _take_over(connection: Connection, name: str, active: ActiveVersion) -> None:
    model = find_model(connection, name)
    thresholds = active.thresholds.model_dump_json(exclude_none=True)
    connection.execute("UPDATE models SET thresholds = ? WHERE id = ?", (thresholds, model["id"]))
    # A version is stale when its revision is not the model's.
    revision = model["revision"] - active.stale
    connection.execute("UPDATE versions SET revision = ? WHERE model = ?", (revision, model["id"]))


def _renumbered(new: NewVersion, ids: Mapping[int, int]) -> NewVersion:
    """Name examples by their ids here. Otherwise relabelling a suspect would change some other picture."""
    neighbours, report = new.classifier.neighbours, new.report
    entries = [(ids.get(old, NOT_HERE), name, label, scene) for old, name, label, scene in neighbours.entries]
    classifier = replace(new.classifier, neighbours=replace(neighbours, entries=entries))
    suspects = [each.model_copy(update={"id": ids[each.id]}) for each in report.suspects if each.id in ids]
    detection = report.detection
    if detection:
        places = [each.model_copy(update={"scene": ids[each.scene]}) for each in detection.unboxed if each.scene in ids]
        detection = detection.model_copy(update={"unboxed": places})
    report = report.model_copy(update={"suspects": suspects, "detection": detection})
    return NewVersion(to_bytes(classifier), classifier, report)
