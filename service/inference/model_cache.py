"""The active versions, loaded. Each process has its own, and sees a change with its very next request."""

import logging
import math
import threading
import time

from robosight.errors import RobosightError
from robosight.models.classifier import Classifier
from robosight.models.predictor import Predictor
from robosight.schemas.thresholds import Thresholds
from robosight.service.config import Config
from robosight.service.store import Store
from robosight.service.store.catalogue import find_model
from robosight.service.store.database import storage_faults
from robosight.service.store.versions import not_trained

_log = logging.getLogger(__name__)


class ModelCache:
    """Gives the version that answers for a model. Safe from any thread."""

    def __init__(self, store: Store, config: Config) -> None:
        self._store, self._config = store, config
        self._connection = store.database.connect()
        self._lock = threading.Lock()
        self._commit, self._looked = 0, -math.inf
        self._predictors: dict[str, Predictor] = {}
        self._loaded: dict[str, tuple[str, Classifier]] = {}
        """Each model's last file and its classifier, the least recently looked up first."""

    def get(self, model: str, as_of: float | None = None) -> Predictor:
        """Give a model's active version after every commit, by any process, up to now.

        Or up to `as_of`, by `time.perf_counter`: requests that arrived together share one look at the database.
        """
        with self._lock:
            if as_of is None or as_of >= self._looked:
                self._forget_if_changed()
            if model not in self._predictors:
                self._predictors[model] = self._look_up(model)
            return self._predictors[model]

    def warm(self) -> None:
        """Load the trained models now, as many as are kept, so that no robot waits for that."""
        trained = [model.name for model in self._store.models.all() if model.version]
        for name in trained[: self._config.loaded_versions]:
            try:
                self.get(name)
            except RobosightError as error:
                _log.error('The model "%s" cannot answer: %s', name, error.detail)

    def close(self) -> None:
        """Close the library's own connection."""
        self._connection.close()

    def _forget_if_changed(self) -> None:
        now = time.perf_counter()
        with storage_faults(self._store.database.path):
            # data_version changes when another connection commits, and costs microseconds.
            commit = self._connection.execute("PRAGMA data_version").fetchone()[0]
        if commit != self._commit or len(self._predictors) > self._config.loaded_versions:
            self._commit, self._predictors = commit, {}
        self._looked = now

    def _look_up(self, model: str) -> Predictor:
        with storage_faults(self._store.database.path):
            row = find_model(self._connection, model)
        if row["active"] is None:
            raise not_trained(model)
        file, classifier = self._loaded.pop(model, (None, None))
        try:
            if classifier is None or file != row["file"]:
                classifier = self._store.versions.load(row["file"], row["digest"], self._config.networks)
        except RobosightError:
            if self._store.models.row(model)["file"] == row["file"]:
                raise
            return self._look_up(model)  # The version was pruned or replaced just now.
        self._loaded[model] = row["file"], classifier
        if len(self._loaded) > self._config.loaded_versions:
            del self._loaded[next(iter(self._loaded))]
        thresholds = Thresholds.model_validate_json(row["thresholds"])
        return Predictor(model, row["active"], classifier, thresholds, bool(row["stale"]))
