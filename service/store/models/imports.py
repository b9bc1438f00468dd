"""Models that come from elsewhere or have copies elsewhere, inside the caller's transaction."""

from sqlite3 import Connection, Row

from robosight.errors import Conflict
from robosight.schemas.controllers import ControllersConfig
from robosight.schemas.links import ActiveVersion, Held, Lineage
from robosight.schemas.models.bundle import Manifest
from robosight.service.store.models.catalogue import active_version, ensure_model, find_model
from robosight.service.store.models.label_numbers import (
    changes_meaning,
    number_labels,
    numbering_of,
    set_version_numbers,
    take_numbering,
)
from robosight.service.store.models.lineage import next_number, release_numbers, reserved_number, set_thresholds_aside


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
            "to delete that one's pictures. Its versions would stay, to roll back to.",
            code="model_exists",
        )


def refuse_other_numbers(connection: Connection, name: str, active: ActiveVersion, config: ControllersConfig) -> None:
    """Raise if controllers use a trained model, and a copy's label numbers would mean other things to them."""
    if active.numbering and any(job.model == name for job in config.controller_jobs.values()):
        model = ensure_model(connection, name)
        if model["active"] and changes_meaning(connection, model, active.numbering):
            raise Conflict(
                f'controller_jobs use "{name}", and the new model gives its label numbers to other labels. '
                "Change the controllers' programs, and delete the model here. Or give the new one another name.",
                code="other_numbers",
            )


def begin_import(connection: Connection, name: str, manifest: Manifest) -> Row:
    """Empty a model of its pictures, and keep its versions. The next gets the manifest's number, if that is free."""
    old = ensure_model(connection, name)
    set_thresholds_aside(connection, old)
    # It gets a new id, by which a training of the old pictures finds that it comes too late.
    connection.execute("DELETE FROM images WHERE model = ?", (old["id"],))
    row = dict(connection.execute("SELECT * FROM models WHERE id = ?", (old["id"],)).fetchone()) | {
        "id": None,
        "revision": old["revision"] + 1,
        "last_version": max(old["last_version"], manifest.version - 1),
        "examples_missing": manifest.examples_missing or manifest.examples_sha256 is None,
    }
    connection.execute("UPDATE models SET name = '' WHERE id = ?", (old["id"],))
    new = connection.execute(f"INSERT INTO models VALUES ({', '.join('?' * len(row))})", [*row.values()]).lastrowid
    connection.execute("UPDATE versions SET model = ? WHERE model = ?", (new, old["id"]))
    connection.execute("DELETE FROM models WHERE id = ?", (old["id"],))
    return find_model(connection, name)


def begin_mirror(connection: Connection, name: str, number: int) -> None:
    """Empty a follower's model for version `number`. It keeps no other, whose number could come to mean another."""
    model = ensure_model(connection, name)["id"]
    connection.execute("DELETE FROM versions WHERE model = ?", (model,))
    connection.execute(
        "UPDATE models SET active = NULL, last_version = ?, examples_missing = 1 WHERE id = ?", (number - 1, model)
    )
    release_numbers(connection, name)


def take_over(connection: Connection, name: str, active: ActiveVersion) -> None:
    """Take what a version's file does not hold: its labels' numbers, the user's thresholds, and whether it is stale."""
    model = find_model(connection, name)
    if active.numbering:
        set_version_numbers(connection, model, active.numbering.labels)
        take_numbering(connection, model, active.numbering)
    else:
        number_labels(connection, model, ())
    thresholds = active.thresholds.model_dump_json(exclude_none=True)
    connection.execute("UPDATE models SET thresholds = ? WHERE id = ?", (thresholds, model["id"]))
    # A version is stale when its revision is not the model's.
    connection.execute(
        "UPDATE versions SET revision = ? WHERE model = ? AND number = ?",
        (model["revision"] - active.stale, model["id"], model["active"]),
    )


def offered(connection: Connection, model: Row) -> ActiveVersion:
    """Describe a trained model to followers, as `take_over` takes it."""
    return active_version(model).model_copy(update={"numbering": numbering_of(connection, model, model, None)})


def lineages(connection: Connection) -> dict[str, Lineage]:
    """Give each trained model's. A follower's models have their teacher's."""
    return {
        model["name"]: Lineage(created_at=model["created_at"], last_version=next_number(connection, model) - 1)
        for model in connection.execute("SELECT * FROM models WHERE active IS NOT NULL").fetchall()
    }


def take_lineage(connection: Connection, name: str, lineage: Lineage) -> None:
    """Note which of the teacher's models of this name a follower's is."""
    connection.execute(
        "UPDATE models SET created_at = ?, last_version = ? WHERE name = ?",
        (lineage.created_at, lineage.last_version, name),
    )


def highest_number(connection: Connection, name: str) -> int:
    """Give the highest version number that is used up, even for a model that is not here."""
    (last,) = connection.execute("SELECT max(last_version) FROM models WHERE name = ?", (name,)).fetchone()
    return max(last or 0, reserved_number(connection, name))


def holds_or_pruned(connection: Connection, name: str, held: Held) -> bool:
    """Tell whether a follower's version is stored here, or was until it grew too old."""
    model = connection.execute("SELECT * FROM models WHERE name = ?", (name,)).fetchone()
    if model is None:
        return False
    digests = dict(
        map(tuple, connection.execute("SELECT number, digest FROM versions WHERE model = ?", (model["id"],)))
    )
    if held.version in digests:
        return bool(digests[held.version] == held.sha256)
    given_out_here = reserved_number(connection, name) < held.version <= model["last_version"]
    return bool(given_out_here and model["created_at"] == held.created_at)
