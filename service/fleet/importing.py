"""Taking an exported model in. All of it is checked first, and then stored in one transaction."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from sqlite3 import Connection, Row
from threading import Event

import numpy as np

from robosight.bundle import Bundle
from robosight.errors import BadInput, Conflict, RobosightError
from robosight.models.serialization import to_bytes
from robosight.schemas.links import ActiveVersion, Lineage
from robosight.schemas.models.bundle import PackedImage
from robosight.schemas.models.versions import Trained
from robosight.service.config import Config
from robosight.service.inference.decoder import Decoder
from robosight.service.ingest.examples import Upload, examine
from robosight.service.store import Store
from robosight.service.store.models.catalogue import find_model
from robosight.service.store.models.images import VECTOR, Annotation, ImageWriter, NewImage
from robosight.service.store.models.imports import (
    begin_import,
    begin_mirror,
    refuse_other_numbers,
    refuse_to_replace,
    take_lineage,
    take_over,
)
from robosight.service.store.models.label_numbers import number_labels, take_numbering
from robosight.service.store.models.versions import NewVersion

NOT_HERE = 0
"""The id by which a version names an example that did not come with it. No image has it."""

_log = logging.getLogger(__name__)


def import_model(
    store: Store, decoder: Decoder, config: Config, name: str, bundle: Bundle, *, replacing: bool, stop: Event
) -> Trained:
    """Store a bundle as the model `name`, and describe its version as it is here.

    If `stop` is set before the transaction commits, nothing is changed.
    """
    new, packed = _version(config, bundle), bundle.images()
    config.check_model(images=len(packed))
    # Decoding takes long, so it is done before the database is locked, and the bytes are read again after.
    proved = []
    for image in packed:
        _check(stop)
        proved.append((image, _prove(decoder, bundle, image)))
    with store.versions.changing() as connection:
        if not replacing:
            refuse_to_replace(connection, name)
        refuse_other_numbers(connection, name, bundle.manifest, config)
        model = begin_import(connection, name, bundle.manifest)
        _number(connection, model, new, bundle.manifest)
        writer = ImageWriter(connection, model["id"], config)
        ids = {}
        for image, make in proved:
            _check(stop)
            with _about(image):
                ids[image.id] = writer.put(make(bundle.image_file(image))) or NOT_HERE
        number = _activate(store, connection, name, _renumbered(new, ids), bundle.manifest)
        _check(stop)
    return store.versions.get(name, number)


def mirror_model(store: Store, config: Config, name: str, bundle: Bundle, lineage: Lineage | None) -> None:
    """Store a bundle's version exactly as it is, with its number, as a follower does."""
    new = _version(config, bundle)
    with store.versions.changing() as connection:
        refuse_other_numbers(connection, name, bundle.manifest, config)
        begin_mirror(connection, name, bundle.manifest.version)
        _number(connection, find_model(connection, name), new, bundle.manifest)
        _activate(store, connection, name, new, bundle.manifest)
        if lineage:
            take_lineage(connection, name, lineage)


def _check(stop: Event) -> None:
    if stop.is_set():
        _log.info("An import was stopped, and has changed nothing")
        raise Conflict("The import was stopped, and has changed nothing.", code="cancelled")


def _version(config: Config, bundle: Bundle) -> NewVersion:
    data, model = bundle.version(config.networks)
    config.check_model(labels=len(model.classifier.labels))
    if (numbering := bundle.manifest.numbering) and numbering.labels.keys() != set(model.classifier.labels):
        raise BadInput("The model's file is damaged. Its label numbers are not its version's.", code="damaged_model")
    return NewVersion(data, model, bundle.report())


def _number(connection: Connection, model: Row, new: NewVersion, active: ActiveVersion) -> None:
    """Take the file's label numbers before its examples come, which would otherwise get new ones."""
    if active.numbering:
        take_numbering(connection, model, active.numbering)
    else:
        number_labels(connection, model, new.model.classifier.labels)


def _prove(decoder: Decoder, bundle: Bundle, image: PackedImage) -> Callable[[bytes], NewImage]:
    """Check an example as if it were being taught. Give what makes it storable from its bytes."""
    annotation = Annotation(image.kind, image.label, image.box, image.boxes)
    upload = Upload(image.name, bundle.image_size(image), partial(bundle.image_file, image), annotation)
    with _about(image):
        if image.vector:
            decoder.limits.check_image(upload.size)
            return partial(NewImage, image.name, format=VECTOR, size=(_length(upload.read()), 1), annotation=annotation)
        seen = examine(decoder, upload, stored=True)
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


def _activate(store: Store, connection: Connection, name: str, new: NewVersion, active: ActiveVersion) -> int:
    number = store.versions.insert(connection, find_model(connection, name), new, revision=0)
    take_over(connection, name, active)
    return number


def _renumbered(new: NewVersion, ids: Mapping[int, int]) -> NewVersion:
    """Name examples by their ids here. Otherwise relabelling a suspect would change some other picture."""
    neighbours, report = new.model.classifier.neighbours, new.report
    entries = [(ids.get(old, NOT_HERE), name, label, scene) for old, name, label, scene in neighbours.entries]
    model = replace(
        new.model, classifier=replace(new.model.classifier, neighbours=replace(neighbours, entries=entries))
    )
    suspects = [each.model_copy(update={"id": ids[each.id]}) for each in report.suspects if each.id in ids]
    detection = report.detection
    if detection:
        places = [each.model_copy(update={"scene": ids[each.scene]}) for each in detection.unboxed if each.scene in ids]
        detection = detection.model_copy(update={"unboxed": places})
    report = report.model_copy(update={"suspects": suspects, "detection": detection})
    return NewVersion(to_bytes(model), model, report)
