"""The models."""

import json
from collections import Counter
from sqlite3 import Connection, Row
from typing import get_args

from robosight.errors import Conflict, NotFound
from robosight.schemas.etags import check_etag, etag_of
from robosight.schemas.links import ActiveVersion
from robosight.schemas.models.teaching import Kind, ModelInfo
from robosight.schemas.models.thresholds import Thresholds
from robosight.service.store.database import Database, now

_MODELS = """
    SELECT models.*, versions.file, versions.digest, versions.labels, versions.thresholds AS calibrated,
           coalesce(versions.revision != models.revision, 0) AS stale
    FROM models LEFT JOIN versions ON versions.model = models.id AND versions.number = models.active
"""


def find_model(connection: Connection, name: str) -> Row:
    """Give a model's row, joined with its active version's."""
    row: Row | None = connection.execute(f"{_MODELS} WHERE name = ?", (name,)).fetchone()
    if row is None:
        raise NotFound(
            f'There is no model "{name}". Check the name, or teach it: POST /v1/images, or `robosight teach`.',
            code="no_such_model",
        )
    return row


def model_etag(model: Row) -> str:
    """Give a tag that changes with the model's images, thresholds and versions."""
    return etag_of([model["created_at"], dict(model).get("edits", 0)])


def find_unchanged(connection: Connection, name: str, if_match: str | None) -> Row:
    """Give a model's row, unless `if_match` names an earlier state of it."""
    check_etag(if_match, model_etag(row := find_model(connection, name)), "The model's pictures or versions have")
    return row


def find_trained(connection: Connection, name: str) -> Row:
    """Give the row of a model that has an active version."""
    if (row := find_model(connection, name))["active"] is None:
        raise Conflict(
            f'"{name}" is not trained yet. Call POST /v1/train, or run `robosight train`.', code="not_trained"
        )
    return row


def active_version(model: Row) -> ActiveVersion:
    """Describe what answers for a trained model."""
    return ActiveVersion(
        model=model["name"],
        version=model["active"],
        sha256=model["digest"],
        thresholds=Thresholds.model_validate_json(model["thresholds"]),
        stale=model["stale"],
    )


def ensure_model(connection: Connection, name: str) -> Row:
    """Give a model's row, making the model if it is new."""
    connection.execute("INSERT OR IGNORE INTO models (name, created_at) VALUES (?, ?)", (name, now()))
    return find_model(connection, name)


def describe_model(connection: Connection, row: Row) -> ModelInfo:
    """Give a model as it is listed."""
    counts = connection.execute("SELECT kind, count(*) FROM images WHERE model = ? GROUP BY kind", (row["id"],))
    images = dict.fromkeys(get_args(Kind), 0) | dict(map(tuple, counts))
    return ModelInfo.model_validate(
        dict(row, version=row["active"], images=images, revision=dict(row).get("edits", 0), etag=model_etag(row))
    )


def label_counts(connection: Connection, model: int) -> dict[str, tuple[int, int]]:
    """Give each taught label with its number of pictures, and of boxes in scenes."""
    examples = "SELECT label, count(*) FROM images WHERE model = ? AND kind = 'example' GROUP BY label"
    images: dict[str, int] = dict(map(tuple, connection.execute(examples, (model,))))
    # Not with SQLite's JSON functions, which end a label at a NUL.
    scenes = connection.execute("SELECT boxes FROM images WHERE model = ? AND kind = 'scene'", (model,))
    boxes = Counter(item["label"] for (text,) in scenes for item in json.loads(text))
    return {label: (images.get(label, 0), boxes[label]) for label in images.keys() | boxes.keys()}


class Catalogue:
    """Lists and makes models."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[ModelInfo]:
        """Give every model, by name."""
        with self._database.read() as connection:
            rows = connection.execute(f"{_MODELS} ORDER BY name").fetchall()
            return [describe_model(connection, row) for row in rows]

    def active_versions(self) -> list[ActiveVersion]:
        """Describe what answers for each trained model, at one moment."""
        with self._database.read() as connection:
            return [*map(active_version, connection.execute(f"{_MODELS} WHERE active IS NOT NULL ORDER BY name"))]

    def row(self, name: str, if_match: str | None = None) -> Row:
        """Give what is stored of a model and its active version."""
        with self._database.read() as connection:
            return find_unchanged(connection, name, if_match)

    def create(self, name: str) -> ModelInfo:
        """Make an empty model, unless it is there already."""
        with self._database.write() as connection:
            return describe_model(connection, ensure_model(connection, name))
