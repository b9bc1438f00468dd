"""A model as it is at one moment, read cheaply while it does not change."""

from sqlite3 import Connection, Row

from robosight.errors import NotFound
from robosight.schemas.etags import etag_of
from robosight.schemas.models.overview import ModelDetails
from robosight.service.store import Store
from robosight.service.store.models.catalogue import find_model, model_etag
from robosight.service.store.models.images import VECTOR
from robosight.service.store.models.labels import describe_labels
from robosight.service.store.models.lineage import renamings
from robosight.service.store.models.versions import describe_versions

_OF_CAMERAS = "SELECT * FROM documents WHERE key NOT GLOB '*label-numbers/*' AND key NOT GLOB 'renamings/*'"
"""The few small documents of other kinds only make a reader look again."""
_DETECTS = "SELECT 1 FROM versions WHERE model = ? AND number = ? AND json_type(report, '$.detection') = 'object'"


def stored_overview(store: Store, model: str, known: str | None) -> dict[str, object]:
    """Give the fields of an `Overview` that the database holds."""
    with store.database.read() as connection:
        try:
            row = find_model(connection, model)
        except NotFound:
            row = None
        etag = model_etag(row) if row else None
        return {
            "models": [name for (name,) in connection.execute("SELECT name FROM models ORDER BY name")],
            "etag": etag,
            "details": _details(connection, row) if row and etag != known else None,
            "cameras_tag": etag_of([*map(tuple, connection.execute(_OF_CAMERAS))]),
        }


def _details(connection: Connection, model: Row) -> ModelDetails:
    versions = describe_versions(connection, model)
    first = connection.execute("SELECT format FROM images WHERE model = ? LIMIT 1", (model["id"],)).fetchone()
    on_vectors = any(version.active and version.settings.features == "vector" for version in versions)
    return ModelDetails(
        **dict(describe_labels(connection, model)),
        versions=versions,
        renamings=renamings(connection, model["name"]),
        thresholds_tag=etag_of([model["thresholds"], model["digest"]]),
        can_detect=connection.execute(_DETECTS, (model["id"], model["active"])).fetchone() is not None,
        holds_vectors=first["format"] == VECTOR if first else on_vectors,
        examples_missing=model["examples_missing"],
    )
