"""The active versions, loaded. Each process has its own, and sees a change with its very next request."""

import logging
import threading
from functools import partial
from sqlite3 import Connection

from robosight.errors import RobosightError
from robosight.models.predictor import Predictor
from robosight.models.trained_model import TrainedModel
from robosight.service.config import Config
from robosight.service.store import Store
from robosight.service.store.catalogue import find_model, find_trained
from robosight.service.store.database import storage_faults
from robosight.service.store.versions import find_version, predictor_of

_log = logging.getLogger(__name__)


class ModelCache:
    """Gives the version that answers for a model. Safe from any thread."""

    def __init__(self, store: Store, config: Config) -> None:
        self._store, self._config = store, config
        self._connection = store.database.connect()
        self._lock = threading.Lock()
        self._commit = 0
        self._predictors: dict[tuple[str, int | None], Predictor] = {}
        self._loaded: dict[tuple[str, int | None], tuple[str, TrainedModel]] = {}
        """Each model's and asked version's last file and what it holds, the least recently looked up first."""

    def get(self, model: str, version: int | None = None) -> Predictor:
        """Give a version, by default the active one, after every commit, by any process, up to now."""
        with self._lock:
            self._forget_if_changed()
            if (key := (model, version)) not in self._predictors:
                self._predictors[key] = self._store.versions.consistently(partial(self._look_up, model, version))
            return self._predictors[key]

    def warm(self) -> None:
        """Load the trained models now, as many as are kept, so that no robot waits for that."""
        trained = [model.name for model in self._store.models.all() if model.version]
        for name in trained[: self._config.loaded_versions]:
            try:
                self.get(name)
            except RobosightError as error:
                _log.error('The model "%s" cannot answer: %s', name, error.detail)

    def close(self) -> None:
        """Close the cache's own connection."""
        self._connection.close()

    def _forget_if_changed(self) -> None:
        with storage_faults(self._store.database.path):
            # data_version changes when another connection commits, and costs microseconds.
            commit = self._connection.execute("PRAGMA data_version").fetchone()[0]
        if commit != self._commit or len(self._predictors) > self._config.loaded_versions:
            self._commit, self._predictors = commit, {}

    def _look_up(self, name: str, version: int | None, connection: Connection) -> Predictor:
        owner = find_trained(connection, name) if version is None else find_model(connection, name)
        row = find_version(connection, owner, version or owner["active"])
        file, model = self._loaded.pop((name, version), (None, None))
        if model is None or file != row["file"]:
            model = self._store.versions.load(row["file"], row["digest"], self._config.networks)
        self._loaded[name, version] = row["file"], model
        if len(self._loaded) > self._config.loaded_versions:
            # Trying old versions must not push out those that robots wait for.
            spare = [key for key in self._loaded if key[1] and key != (name, version)]
            del self._loaded[next(iter(spare or self._loaded))]
        return predictor_of(owner, row, model)
