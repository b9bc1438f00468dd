"""Trained versions: a row in the database and a file in versions/, which never change."""

import hashlib
import json
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection, Row
from typing import Any, TypeVar

from robosight.errors import Conflict, NotFound, StorageFault
from robosight.models.serialization import from_bytes
from robosight.models.trained_model import TrainedModel
from robosight.schemas.networks import NetworkConfig
from robosight.schemas.report import Report
from robosight.schemas.versions import Trained, VersionInfo
from robosight.service.store.catalogue import find_model, find_trained
from robosight.service.store.database import Database, now
from robosight.service.store.disk import write_durably

T = TypeVar("T")


@dataclass(frozen=True)
class NewVersion:
    """A version's file, the model that was loaded from it, and its report."""

    data: bytes
    model: TrainedModel
    report: Report


class VersionStore:
    """Adds, lists and activates versions, and prunes the old ones."""

    def __init__(self, database: Database, folder: Path, keep: int) -> None:
        self._database, self.folder, self._keep = database, folder, keep
        self._changing = threading.Lock()
        self._proved: dict[str, TrainedModel] = {}
        """The last model that was loaded to prove it, by its file, until `load` hands it over."""

    @contextmanager
    def changing(self) -> Iterator[Connection]:
        """Give a write transaction, after which every version file that no row names is removed."""
        with self._changing:
            try:
                with self._database.write() as connection:
                    yield connection
            finally:
                with self._database.read() as connection:
                    named = version_files(connection)
                for path in self.folder.glob("*.safetensors"):
                    if path.name not in named:
                        self._proved.pop(path.name, None)
                        with suppress(OSError):  # The next change tries again.
                            path.unlink()

    def consistently(self, work: Callable[[Connection], T]) -> T:
        """Run work that reads version files on one moment's data, and again if one was pruned under it."""
        while True:
            with self._database.read() as connection:
                named = version_files(connection)
                try:
                    return work(connection)
                except StorageFault:
                    with self._database.read() as later:
                        if named.keys() <= version_files(later).keys():
                            raise

    def insert(self, connection: Connection, model: Row, new: NewVersion, revision: int) -> int:
        """Inside `changing`: add a version, make it active, and prune. Give its number."""
        number: int = model["last_version"] + 1
        file = f"{model['name']}-{number}-{uuid.uuid4().hex[:12]}.safetensors"
        write_durably(self.folder / file, new.data)
        self._proved = {file: new.model}
        settings = new.model.classifier.settings.model_dump_json()
        described = (
            json.dumps(new.model.classifier.labels),
            settings,
            new.model.classifier.thresholds.model_dump_json(),
        )
        stored = (now(), revision, file, hashlib.sha256(new.data).hexdigest())
        connection.execute(
            "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (model["id"], number, *stored, *described, new.report.model_dump_json()),
        )
        connection.execute(
            "UPDATE models SET active = ?, last_version = ?, settings = ? WHERE id = ?",
            (number, number, settings, model["id"]),
        )
        # The version that was active until now stays too, however old: it is the one to roll back to.
        connection.execute(
            "DELETE FROM versions WHERE model = ? AND number <= ? AND number IS NOT ?",
            (model["id"], number - self._keep, model["active"]),
        )
        return number

    def add_trained(self, model: str, model_id: int, new: NewVersion, revision: int) -> int:
        """Store and activate what a training made from the examples at `revision`."""
        with self.changing() as connection:
            row = find_model(connection, model)
            if row["id"] != model_id:
                raise Conflict(f'"{model}" was replaced while it was being trained.', code="model_replaced")
            connection.execute("UPDATE models SET examples_missing = 0 WHERE id = ?", (model_id,))
            return self.insert(connection, row, new, revision)

    def delete_model(self, model: str) -> None:
        """Remove a model with all its images and versions."""
        with self.changing() as connection:
            connection.execute("DELETE FROM models WHERE id = ?", (find_model(connection, model)["id"],))

    def all(self, model: str) -> list[VersionInfo]:
        """List a model's versions, newest first."""
        with self._database.read() as connection:
            owner = find_model(connection, model)
            rows = connection.execute(
                "SELECT number, created_at, revision, labels, settings FROM versions"
                " WHERE model = ? ORDER BY number DESC",
                (owner["id"],),
            )
            return [VersionInfo(**_fields(owner, row)) for row in rows]

    def get(self, model: str, number: int) -> Trained:
        """Give one version with its report."""
        with self._database.read() as connection:
            owner = find_model(connection, model)
            row = find_version(connection, owner, number)
        return Trained(**_fields(owner, row), report=Report.model_validate_json(row["report"]))

    def row(self, model: str, number: int) -> Row:
        """Give what is stored of one version."""
        with self._database.read() as connection:
            return find_version(connection, find_model(connection, model), number)

    def previous(self, model: str) -> int:
        """Give the number of the newest version that is older than the active one."""
        with self._database.read() as connection:
            find_trained(connection, model)
        versions = self.all(model)
        older = versions[[version.active for version in versions].index(True) + 1 :]
        if not older:
            raise Conflict(f'The active version of "{model}" is its oldest.', code="no_earlier_version")
        return older[0].version

    def activate(self, model: str, number: int, networks: NetworkConfig) -> None:
        """Make a version the one that answers. One that cannot load must not replace one that does."""
        row = self.row(model, number)
        self._proved = {row["file"]: from_bytes(self.read(row["file"], row["digest"]), networks)}
        with self._database.write() as connection:
            owner = find_model(connection, model)
            find_version(connection, owner, number)
            connection.execute("UPDATE models SET active = ? WHERE id = ?", (number, owner["id"]))

    def load(self, file: str, digest: str, networks: NetworkConfig) -> TrainedModel:
        """Give the model in a version's file. One that this process has just proved is not loaded again."""
        return self._proved.pop(file, None) or from_bytes(self.read(file, digest), networks)

    def read(self, file: str, digest: str) -> bytes:
        """Give a version's file, checked against its hash."""
        path = self.folder / file
        advice = "Train again, activate another version, or restore the file from a backup."
        try:
            data = path.read_bytes()
        except OSError as error:
            raise StorageFault(f"{path} cannot be read: {error.strerror}. {advice}", code="damaged") from error
        if hashlib.sha256(data).hexdigest() != digest:
            raise StorageFault(f"{path} is damaged. {advice}", code="damaged")
        return data


def version_files(connection: Connection) -> dict[str, str]:
    """Give the name and the hash of every version's file."""
    return dict(map(tuple, connection.execute("SELECT file, digest FROM versions")))


def find_version(connection: Connection, model: Row, number: int) -> Row:
    """Give a version's row."""
    row: Row | None = connection.execute(
        "SELECT * FROM versions WHERE model = ? AND number = ?", (model["id"], number)
    ).fetchone()
    if row is None:
        raise NotFound(f'"{model["name"]}" has no version {number}. See GET /v1/versions.', code="no_such_version")
    return row


def _fields(model: Row, version: Row) -> dict[str, Any]:
    return {
        "model": model["name"],
        "version": version["number"],
        "created_at": version["created_at"],
        "active": version["number"] == model["active"],
        "stale": version["revision"] != model["revision"],
        "labels": json.loads(version["labels"]),
        "settings": json.loads(version["settings"]),
    }
