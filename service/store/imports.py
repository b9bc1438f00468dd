"""Storing a model that comes from elsewhere, inside the caller's transaction."""

from sqlite3 import Connection, Row

from robosight.errors import Conflict
from robosight.schemas.bundle import Manifest
from robosight.schemas.links import ActiveVersion
from robosight.service.store.catalogue import ensure_model, find_model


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


def begin_anew(connection: Connection, name: str, number: int, manifest: Manifest) -> Row:
    """Put an empty model, whose next version is `number`, in the place of any of that name."""
    connection.execute("DELETE FROM models WHERE name = ?", (name,))
    ensure_model(connection, name)
    connection.execute(
        "UPDATE models SET last_version = ?, examples_missing = ? WHERE name = ?",
        (number - 1, manifest.examples_missing or manifest.examples_sha256 is None, name),
    )
    return find_model(connection, name)


def take_over(connection: Connection, name: str, active: ActiveVersion) -> None:
    """Take what can change while a version stays the same: the user's thresholds, and whether it is stale."""
    model = find_model(connection, name)
    thresholds = active.thresholds.model_dump_json(exclude_none=True)
    connection.execute("UPDATE models SET thresholds = ? WHERE id = ?", (thresholds, model["id"]))
    # A version is stale when its revision is not the model's.
    revision = model["revision"] - active.stale
    connection.execute("UPDATE versions SET revision = ? WHERE model = ?", (revision, model["id"]))
