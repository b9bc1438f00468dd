"""Trained versions: a row in the database and a file in versions/, which never change."""

import hashlib
import json
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection, Row
from typing import Any, NamedTuple, TypeVar

from robosight.errors import Conflict, NotFound, StorageFault
from robosight.models.predictor import Predictor
from robosight.models.serialization import from_bytes
from robosight.models.trained_model import TrainedModel
from robosight.schemas.models.thresholds import Thresholds
from robosight.schemas.models.versions import Trained, VersionInfo
from robosight.schemas.networks import NetworkConfig
from robosight.schemas.reports.comparison import Comparison
from robosight.schemas.reports.report import Report
from robosight.service.store.database import Database, now
from robosight.service.store.disk import write_durably
from robosight.service.store.models.catalogue import find_model, find_trained, find_unchanged, label_counts
from robosight.service.store.models.label_numbers import number_version
from robosight.service.store.models.lineage import next_number, record_deletion, renamings, restore_thresholds

T = TypeVar("T")


@dataclass(frozen=True)
class NewVersion:
    """A version's file, the model that was loaded from it, and its report."""

    data: bytes
    model: TrainedModel
    report: Report
    comparison: Comparison | None = None


class Basis(NamedTuple):
    """The state of a model that a training read."""

    model_id: int
    revision: int
    edits: int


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

    def insert(self, connection: Connection, model: Row, new: NewVersion, revision: int, activate: bool = True) -> int:
        """Inside `changing`: add a version, perhaps make it active, and prune. Give its number."""
        number = next_number(connection, model)
        file = f"{model['name']}-{number}-{uuid.uuid4().hex[:12]}.safetensors"
        write_durably(self.folder / file, new.data)
        self._proved = {file: new.model} if activate else {}
        settings = new.model.classifier.settings.model_dump_json()
        described = (
            json.dumps(new.model.classifier.labels),
            settings,
            new.model.classifier.thresholds.model_dump_json(),
        )
        stored = (now(), revision, file, hashlib.sha256(new.data).hexdigest())
        reported = (new.report.model_dump_json(), new.comparison.model_dump_json() if new.comparison else None)
        connection.execute(
            "INSERT INTO versions (model, number, created_at, revision, file, digest, labels, settings, thresholds,"
            " report, comparison) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (model["id"], number, *stored, *described, *reported),
        )
        connection.execute(
            "UPDATE models SET last_version = ?, settings = ? WHERE id = ?", (number, settings, model["id"])
        )
        if activate:
            _make_active(connection, model, number, [*_history(connection, model), model["active"]])
        # The active version and the one to roll back to stay, however old.
        connection.execute(
            "DELETE FROM versions WHERE model = ?1 AND number IS NOT ?3 AND number IS NOT ?4"
            " AND number NOT IN (SELECT number FROM versions WHERE model = ?1 ORDER BY number DESC LIMIT ?2)",
            (model["id"], self._keep, model["active"], None if activate else _last(connection, model)),
        )
        return number

    def add_trained(self, model: str, new: NewVersion, basis: Basis, activate: bool) -> int:
        """Store what a training made."""
        with self.changing() as connection:
            row = find_model(connection, model)
            if row["id"] != basis.model_id:
                raise Conflict(f'"{model}" was replaced while it was being trained.', code="model_replaced")
            if activate:
                connection.execute("UPDATE models SET examples_missing = 0 WHERE id = ?", (row["id"],))
            number = self.insert(connection, row, new, basis.revision, activate)
            _note_renamings(connection, row, number, new.model.classifier.labels, basis)
            number_version(connection, row, find_version(connection, row, number))
            return number

    def delete_model(self, model: str, if_match: str | None = None) -> None:
        """Remove a model with all its images and versions."""
        with self.changing() as connection:
            record_deletion(connection, row := find_unchanged(connection, model, if_match))
            connection.execute("DELETE FROM models WHERE id = ?", (row["id"],))

    def drop(self, model: str, number: int, if_match: str | None) -> None:
        """Remove a version that is not active. Its number is not given out again."""
        with self.changing() as connection:
            owner = find_unchanged(connection, model, if_match)
            if find_version(connection, owner, number)["number"] == owner["active"]:
                raise Conflict(f"Version {number} is active. Activate another one first.", code="version_active")
            connection.execute("DELETE FROM versions WHERE model = ? AND number = ?", (owner["id"], number))
            connection.execute("UPDATE models SET edits = edits + 1 WHERE id = ?", (owner["id"],))

    def all(self, model: str) -> list[VersionInfo]:
        """List a model's versions, newest first."""
        with self._database.read() as connection:
            return describe_versions(connection, find_model(connection, model))

    def get(self, model: str, number: int) -> Trained:
        """Give one version with its report."""
        with self._database.read() as connection:
            owner = find_model(connection, model)
            row = find_version(connection, owner, number)
        return Trained(
            **_fields(owner, row),
            report=Report.model_validate_json(row["report"]),
            comparison=json.loads(dict(row).get("comparison") or "null"),
        )

    def row(self, model: str, number: int) -> Row:
        """Give what is stored of one version."""
        with self._database.read() as connection:
            return find_version(connection, find_model(connection, model), number)

    def activate(self, model: str, number: int | None, networks: NetworkConfig, if_match: str | None = None) -> int:
        """Make a version the one that answers, or with no number roll back. One that cannot load replaces none."""
        back = number is None
        with self._database.read() as connection:
            owner = find_trained(connection, model) if back else find_model(connection, model)
            if (number := number or _last(connection, owner)) is None:
                raise Conflict(
                    f'No version of "{model}" that is kept was active before this one.', code="no_earlier_version"
                )
            row = find_version(connection, owner, number)
        self._proved = {row["file"]: from_bytes(self.read(row["file"], row["digest"]), networks)}
        with self._database.write() as connection:
            active, owner = owner["active"], find_unchanged(connection, model, if_match)
            restore_thresholds(connection, owner, find_version(connection, owner, number))
            if back and owner["active"] != active:
                raise Conflict(
                    "Another version was activated just now. Look, and roll back again if you still want to."
                )
            # What is rolled back from is rejected, and so is never rolled back to.
            history = _history(connection, owner)
            _make_active(connection, owner, number, history[:-1] if back else [*history, owner["active"]])
        return number

    def next_settings(self, model: str) -> dict[str, Any]:
        """Give the settings that a training starts from: the active version's, with today's names for its labels."""
        with self._database.read() as connection:
            owner = find_model(connection, model)
            row = owner if owner["active"] is None else find_version(connection, owner, owner["active"])
            taught = label_counts(connection, owner["id"])
        settings: dict[str, Any] = json.loads(row["settings"])
        groups, names = settings.get("groups", {}), renamed_labels(row)
        # A label that was merged into one with a group of its own takes that group.
        members = sorted(
            ((one, group) for group in groups for one in groups[group]), key=lambda pair: pair[0] not in names
        )
        group_of = {names.get(one, one): group for one, group in members}
        parts = sorted(settings.get("parts", {}).items(), key=lambda pair: pair[0] not in names)
        return settings | {
            "groups": {group: [one for one in group_of if one and group_of[one] == group] for group in groups},
            "parts": {name: part for one, part in parts if (name := names.get(one, one)) in taught},
        }

    def load(self, file: str, digest: str, networks: NetworkConfig) -> TrainedModel:
        """Give the model in a version's file. One that this process has just proved is not loaded again."""
        return self._proved.pop(file, None) or load_version(self.folder, file, digest, networks)

    def read(self, file: str, digest: str) -> bytes:
        """Give a version's file, checked against its hash."""
        return read_version(self.folder, file, digest)


def describe_versions(connection: Connection, model: Row) -> list[VersionInfo]:
    """List a model's versions, newest first."""
    rows = connection.execute("SELECT * FROM versions WHERE model = ? ORDER BY number DESC", (model["id"],))
    return [VersionInfo(**_fields(model, row)) for row in rows]


def read_version(folder: Path, file: str, digest: str) -> bytes:
    """Give a version's file, checked against its hash."""
    path = folder / file
    advice = "Train again, activate another version, or restore the file from a backup."
    try:
        data = path.read_bytes()
    except OSError as error:
        raise StorageFault(f"{path} cannot be read: {error.strerror}. {advice}", code="damaged") from error
    if hashlib.sha256(data).hexdigest() != digest:
        raise StorageFault(f"{path} is damaged. {advice}", code="damaged")
    return data


def load_version(folder: Path, file: str, digest: str, networks: NetworkConfig) -> TrainedModel:
    """Give the model in a version's file."""
    return from_bytes(read_version(folder, file, digest), networks)


def predictor_of(model: Row, version: Row, loaded: TrainedModel) -> Predictor:
    """Give a version with the user's thresholds of the moment."""
    thresholds = Thresholds.model_validate_json(model["thresholds"])
    return Predictor(model["name"], version["number"], loaded, thresholds, version["revision"] != model["revision"])


def renamed_labels(version: Row) -> dict[str, str | None]:
    """Give today's name for each of a version's labels that has been renamed."""
    return dict(json.loads(dict(version).get("renamed", "{}")))


def _note_renamings(connection: Connection, model: Row, number: int, labels: Sequence[str], basis: Basis) -> None:
    """Tell a new version of the labels that were renamed while it was being trained."""
    names = {label: label for label in labels}
    for change in renamings(connection, model["name"]):
        if change.revision > basis.edits:
            names = {label: change.new if name == change.old else name for label, name in names.items()}
    renamed = json.dumps({label: name for label, name in names.items() if name != label})
    connection.execute("UPDATE versions SET renamed = ? WHERE model = ? AND number = ?", (renamed, model["id"], number))


def _history(connection: Connection, model: Row) -> list[int]:
    """Give the kept versions that were active before the active one, oldest first."""
    kept = {row["number"] for row in connection.execute("SELECT number FROM versions WHERE model = ?", (model["id"],))}
    return [number for number in json.loads(dict(model).get("history", "[]")) if number in kept]


def _last(connection: Connection, model: Row) -> int | None:
    return next(reversed(_history(connection, model)), None)


def _make_active(connection: Connection, model: Row, number: int, history: Sequence[int | None]) -> None:
    earlier = json.dumps([one for one in dict.fromkeys(reversed(history)) if one not in (None, number)][::-1])
    connection.execute("UPDATE models SET active = ?, history = ? WHERE id = ?", (number, earlier, model["id"]))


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


def _is_held(model: Row, version: Row) -> bool:
    if model["active"] is None or version["number"] <= model["active"]:
        return False
    return bool(json.loads(dict(version).get("comparison") or "{}").get("worse"))


def _fields(model: Row, version: Row) -> dict[str, Any]:
    return {
        "model": model["name"],
        "version": version["number"],
        "created_at": version["created_at"],
        "active": version["number"] == model["active"],
        "stale": version["revision"] != model["revision"],
        "held": _is_held(model, version),
        "labels": json.loads(version["labels"]),
        "renamed": renamed_labels(version),
        "settings": json.loads(version["settings"]),
    }
