"""Giving models out: one as a file, and the list that followers go by."""

from functools import partial
from sqlite3 import Connection, Row
from typing import IO

from robosight.bundle import write_bundle
from robosight.errors import StorageFault
from robosight.schemas.bundle import PackedImage
from robosight.schemas.links import ActiveVersion
from robosight.schemas.thresholds import Thresholds
from robosight.service.store import Store
from robosight.service.store.catalogue import find_model
from robosight.service.store.images import VECTOR, describe_image, read_file
from robosight.service.store.versions import find_version, not_trained


def active_versions(store: Store) -> list[ActiveVersion]:
    """Describe what answers for each trained model, at one moment."""
    with store.database.read() as connection:
        trained = connection.execute("SELECT name FROM models WHERE active IS NOT NULL ORDER BY name").fetchall()
        return [_active(find_model(connection, row["name"])) for row in trained]


def export_model(store: Store, name: str, file: IO[bytes], *, examples: bool) -> ActiveVersion:
    """Write a model's active version, with the thresholds and examples of the same moment."""
    while True:
        with store.database.read() as connection:
            model = find_model(connection, name)
            if model["active"] is None:
                raise not_trained(name)
            try:
                version = store.versions.read(model["file"], model["digest"])
            except StorageFault:
                if store.models.row(name)["file"] == model["file"]:
                    raise
                continue  # The version was pruned or replaced just now.
            _write(connection, model, version, file, examples)
            return _active(model)


def _write(connection: Connection, model: Row, version: bytes, file: IO[bytes], examples: bool) -> None:
    images = None
    if examples:
        rows = connection.execute("SELECT * FROM images WHERE model = ? ORDER BY id", (model["id"],))
        images = [(_packed(row), partial(read_file, connection, row)) for row in rows]
    report = find_version(connection, model, model["active"])["report"].encode()
    write_bundle(file, _active(model), version, report, images, examples_missing=bool(model["examples_missing"]))


def _active(model: Row) -> ActiveVersion:
    return ActiveVersion(
        model=model["name"],
        version=model["active"],
        sha256=model["digest"],
        thresholds=Thresholds.model_validate_json(model["thresholds"]),
        stale=model["stale"],
    )


def _packed(row: Row) -> PackedImage:
    image = describe_image(row)
    taught = {name: getattr(image, name) for name in ("id", "name", "kind", "label", "box", "boxes")}
    return PackedImage(**taught, sha256=row["digest"], vector=image.format == VECTOR)
