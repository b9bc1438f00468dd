"""Today's names for what earlier versions answered, so that teaching a frame never revives a renamed object."""

import json
from collections.abc import Sequence

from robosight.schemas.live.review import ReviewFrame
from robosight.service.store.database import Database
from robosight.service.store.models.catalogue import find_model, label_counts
from robosight.service.store.models.versions import renamed_labels


def with_suggestions(database: Database, model: str, frames: Sequence[ReviewFrame]) -> list[ReviewFrame]:
    """Give each frame the present name of its first candidate, if the model still has that object."""
    if not frames:
        return []
    with database.read() as connection:
        row = find_model(connection, model)
        versions = connection.execute("SELECT * FROM versions WHERE model = ?", (row["id"],))
        renames = {version["number"]: renamed_labels(version) for version in versions}
        active = renames.get(row["active"], {})
        known = label_counts(connection, row["id"]).keys() | (set(json.loads(row["labels"] or "[]")) - active.keys())

    def suggestion(frame: ReviewFrame) -> str | None:
        label = frame.answer.candidates[0].label
        name = renames.get(frame.answer.version, active).get(label, label)
        return name if name in known else None

    return [frame.model_copy(update={"suggestion": suggestion(frame)}) for frame in frames]
