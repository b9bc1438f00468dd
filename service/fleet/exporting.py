"""Giving a model out as one file."""

from functools import partial
from sqlite3 import Connection, Row
from typing import IO

from robosight.bundle import write_bundle
from robosight.schemas.links import ActiveVersion
from robosight.schemas.models.bundle import PackedImage
from robosight.service.store import Store
from robosight.service.store.models.catalogue import find_trained, label_counts
from robosight.service.store.models.images import VECTOR, describe_image, image_rows, read_file
from robosight.service.store.models.label_numbers import numbering_of
from robosight.service.store.models.lineage import thresholds_for
from robosight.service.store.models.versions import find_version


def export_model(
    store: Store, name: str, file: IO[bytes], *, examples: bool, number: int | None = None
) -> ActiveVersion:
    """Write a version, by default the active one, with the thresholds and examples of the same moment."""

    def write(connection: Connection) -> ActiveVersion:
        model = find_trained(connection, name)
        row = find_version(connection, model, number or model["active"])
        active = ActiveVersion(
            model=name,
            version=row["number"],
            sha256=row["digest"],
            thresholds=thresholds_for(connection, model, row),
            stale=row["revision"] != model["revision"],
            numbering=numbering_of(connection, model, row, label_counts(connection, model["id"]) if examples else ()),
        )
        version, report = store.versions.read(row["file"], row["digest"]), row["report"].encode()
        images = None
        if examples:
            images = [(_packed(row), partial(read_file, connection, row)) for row in image_rows(connection, model)]
        write_bundle(file, active, version, report, images, examples_missing=bool(model["examples_missing"]))
        return active

    return store.versions.consistently(write)


def _packed(row: Row) -> PackedImage:
    image = describe_image(row)
    taught = {name: getattr(image, name) for name in ("id", "name", "kind", "label", "box", "boxes")}
    return PackedImage(**taught, sha256=row["digest"], vector=image.format == VECTOR)
