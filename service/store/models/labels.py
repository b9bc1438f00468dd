"""A model's labels, which live in its examples and in the boxes of its scenes."""

import json
from sqlite3 import Connection, Row

from robosight.errors import NotFound
from robosight.schemas.base import LabelledBox
from robosight.schemas.models.overview import Renaming
from robosight.schemas.models.teaching import LabelInfo, Labels
from robosight.service.store.database import Database
from robosight.service.store.models.catalogue import describe_model, find_model, find_unchanged, label_counts
from robosight.service.store.models.images import BOXES, boxes_text
from robosight.service.store.models.label_numbers import listed_numbers, move_number
from robosight.service.store.models.lineage import record_renaming
from robosight.service.store.models.thresholds import pass_on


def describe_labels(connection: Connection, model: Row) -> Labels:
    """Give the labels that have examples, and those that only the active version still knows."""
    trained = set(json.loads(model["labels"] or "[]"))
    taught = label_counts(connection, model["id"])
    counts, numbers = dict.fromkeys(trained, (0, 0)) | taught, listed_numbers(connection, model, taught)
    labels = [
        LabelInfo(label=label, number=numbers[label], images=images, boxes=boxes, trained=label in trained)
        for label, (images, boxes) in sorted(counts.items())
    ]
    return Labels(**dict(describe_model(connection, model)), labels=labels)


class LabelStore:
    """Lists, renames and deletes labels."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self, model: str) -> Labels:
        """Describe a model and its labels."""
        with self._database.read() as connection:
            return describe_labels(connection, find_model(connection, model))

    def rename(self, model: str, label: str, new: str, if_match: str | None = None) -> None:
        """Give a label's examples to another. Its thresholds and its group go too, unless that one has its own."""
        with self._database.write() as connection:
            row = find_unchanged(connection, model, if_match)
            merging = new in label_counts(connection, row["id"])
            moved = connection.execute(
                "UPDATE images SET label = ? WHERE model = ? AND label = ?", (new, row["id"], label)
            ).rowcount
            _found(model, label, moved + _rebox(connection, row["id"], label, new))
            if new != label:
                move_number(connection, row, label, new, merging)
                _note_in_versions(connection, row["id"], label, new, merging)
                revision = find_model(connection, model)["edits"]
                record_renaming(connection, model, Renaming(revision=revision, old=label, new=new))
                if not (merging and new in json.loads(row["thresholds"]).get("labels", ())):
                    pass_on(connection, row, label, new)

    def delete(self, model: str, label: str, if_match: str | None = None) -> int:
        """Remove a label's pictures and boxes, and count them."""
        with self._database.write() as connection:
            owner = find_unchanged(connection, model, if_match)["id"]
            gone = connection.execute("DELETE FROM images WHERE model = ? AND label = ?", (owner, label)).rowcount
            return _found(model, label, gone + _rebox(connection, owner, label, None))


def _rebox(connection: Connection, model: int, label: str, new: str | None) -> int:
    """Rename a label's boxes in every scene, or with no new name remove them. Count them."""
    count = 0
    scenes = connection.execute("SELECT id, boxes FROM images WHERE model = ? AND boxes IS NOT NULL", (model,))
    for scene, text in scenes.fetchall():
        kept = []
        for item in BOXES.validate_json(text):
            count += item.label == label
            if name := (new if item.label == label else item.label):
                kept.append(LabelledBox(label=name, box=item.box))
        connection.execute("UPDATE images SET boxes = ? WHERE id = ?", (boxes_text(kept), scene))
    return count


def _note_in_versions(connection: Connection, model: int, label: str, new: str, merging: bool) -> None:
    """Keep each version's table of what its labels are called now. One whose name is taken from it has none."""
    for row in connection.execute("SELECT number, labels, renamed FROM versions WHERE model = ?", (model,)).fetchall():
        moves = {label: new} if merging else {label: new, new: None}
        names = {old: old for old in json.loads(row["labels"])} | json.loads(row["renamed"])
        renamed = {old: moves.get(now, now) for old, now in names.items() if moves.get(now, now) != old}
        connection.execute(
            "UPDATE versions SET renamed = ? WHERE model = ? AND number = ?",
            (json.dumps(renamed), model, row["number"]),
        )


def _found(model: str, label: str, count: int) -> int:
    if not count:
        raise NotFound(f'"{model}" has no examples of "{label}". See GET /v1/labels.', code="no_such_label")
    return count
