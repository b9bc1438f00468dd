"""The user's thresholds, which belong to a model and outlast its versions."""

import json
from collections.abc import Callable
from sqlite3 import Connection, Row

from robosight.errors import BadInput
from robosight.schemas.etags import check_etag
from robosight.schemas.models.thresholds import Thresholds, ThresholdsInForce
from robosight.schemas.reports.estimate import Estimate
from robosight.schemas.reports.report import Report
from robosight.service.store.database import Database
from robosight.service.store.models.catalogue import find_model, find_trained, label_counts
from robosight.service.store.models.versions import find_version


class ThresholdStore:
    """Reads and changes them."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, model: str) -> ThresholdsInForce:
        """Give the user's thresholds laid over the active version's."""
        with self._database.read() as connection:
            return _in_force(find_model(connection, model))

    def estimate(self, model: str, user: Thresholds) -> Estimate:
        """Judge the active version's held-out pictures as if these were the user's thresholds."""
        with self._database.read() as connection:
            row = find_trained(connection, model)
            report = find_version(connection, row, row["active"])["report"]
        return Estimate.of(row["active"], Report.model_validate_json(report), user)

    def change(self, model: str, edit: Callable[[Thresholds], Thresholds], if_match: str | None) -> ThresholdsInForce:
        """Replace them by what `edit` makes of them. An unknown label is refused: it would do nothing."""
        with self._database.write() as connection:
            row = find_model(connection, model)
            before = _user(row)
            check_etag(if_match, before.etag, "The thresholds have")
            after = edit(before)
            known = {*label_counts(connection, row["id"]), *json.loads(row["labels"] or "[]"), *before.labels}
            if unknown := sorted(after.labels.keys() - known):
                raise BadInput(f'"{model}" has no label "{unknown[0]}". See GET /v1/labels.', code="no_such_label")
            _save(connection, row, after)
            return _in_force(find_model(connection, model))


def pass_on(connection: Connection, model: Row, label: str | None, new: str) -> None:
    """Give a name that is taken up anew the thresholds of `label`, or none, and never those of its last bearer.

    The old name keeps its own, for the versions that still answer with it.
    """
    user = _user(model)
    if new in user.labels or label in user.labels:
        labels = {name: own for name, own in user.labels.items() if name != new}
        labels |= {new: user.labels[label]} if label is not None and label in user.labels else {}
        _save(connection, model, user.model_copy(update={"labels": labels}))


def _user(model: Row) -> Thresholds:
    return Thresholds.model_validate_json(model["thresholds"])


def _save(connection: Connection, model: Row, user: Thresholds) -> None:
    text = user.model_dump_json(exclude_none=True)
    connection.execute("UPDATE models SET thresholds = ? WHERE id = ?", (text, model["id"]))


def _in_force(model: Row) -> ThresholdsInForce:
    calibrated = None if model["active"] is None else Thresholds.model_validate_json(model["calibrated"])
    return ThresholdsInForce.of(_user(model), calibrated)
