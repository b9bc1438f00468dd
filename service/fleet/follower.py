"""A follower: it takes versions and thresholds from another service, and answers from its own disk."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime

from pydantic import ValidationError

from robosight.bundle import Bundle, too_large
from robosight.client.connection import Connection
from robosight.errors import Conflict, NotFound, RobosightError, StorageFault, Unauthorized, Unavailable
from robosight.files.part import Part
from robosight.schemas.cameras import Fault
from robosight.schemas.links import ActiveVersion, Following, Offer
from robosight.service.config import Config
from robosight.service.fleet.importing import mirror_model
from robosight.service.inference.model_cache import ModelCache
from robosight.service.problems import problem
from robosight.service.store import Store
from robosight.service.store.imports import take_over

_SOURCES = "followed"
"""The document that tells which data folder each model came from."""
_SILENCE_SECONDS = 10
_ROUNDS_AFTER_A_REFUSAL = 20
"""A version that cannot be used is fetched again this seldom. Missing weights, say, may have arrived."""
_LINK_FAULTS = ("no_connection", "not_robosight", "stopping")

_log = logging.getLogger(__name__)


class _Stopping(Exception):
    """The service is closing its store."""


class Follower:
    """Asks for the whole list each round and mends what differs, so no change can be missed."""

    def __init__(self, config: Config, store: Store, models: ModelCache) -> None:
        self._config, self._store, self._models = config, store, models
        self._refuse_a_teaching_folder()
        key = config.follow_key.get_secret_value() if config.follow_key else None
        self._connection = Connection(config.follow, key, _SILENCE_SECONDS, 0, None)
        if key is None:  # A client falls back on ROBOSIGHT_API_KEY, which here is this service's own secret.
            self._connection.http.headers.pop("Authorization", None)
        self.state = Following(url=self._connection.url, current_at=None, fault=None)
        self._refused: dict[str, tuple[ActiveVersion, RobosightError, int]] = {}
        self._round = 0
        self._whole: set[str] = set()
        self._stopping = threading.Event()
        self._store_in_use = threading.Lock()

    def start(self) -> None:
        """Follow from now on. It waits for nothing: what is on disk answers meanwhile."""
        threading.Thread(target=self._run, name="follower", daemon=True).start()

    def stop(self) -> None:
        """Wait for a write that has begun, but not for a service that is silent."""
        with self._store_in_use:
            self._stopping.set()

    def catch_up(self) -> None:
        """Do one round, and note in `state` how it went."""
        self._round += 1
        try:
            self._mend(self._offer())
        except _Stopping:
            return
        except Exception as error:  # Whatever went wrong, the next round may go well.
            document = problem(error)
            fault = Fault(code=document.code, detail=document.detail)
            if self.state.fault is None or self.state.fault.code != fault.code:
                _log.warning("Answering from this disk, which may be behind %s. %s", self.state.url, fault.detail)
            self.state = self.state.model_copy(update={"fault": fault})
        else:
            if self.state.fault or not self.state.current_at:
                _log.info("Up to date with %s", self.state.url)
            self.state = Following(url=self.state.url, current_at=datetime.now(UTC), fault=None)

    def _run(self) -> None:
        with closing(self._connection.http):
            while not self._stopping.is_set():
                self.catch_up()
                self._stopping.wait(self._config.follow_seconds)

    def _offer(self) -> Offer:
        try:
            return self._connection.call(Offer, "GET", "/v1/follow")
        except Unauthorized:
            raise Unauthorized("That service wants a key. Set ROBOSIGHT_FOLLOW_KEY to its robot key.") from None
        except ValidationError:
            raise Unavailable("What answers there is not robosight.", code="not_robosight") from None

    def _mend(self, offer: Offer) -> None:
        chosen = self._config.follow_models
        wanted = {active.model: active for active in offer.models if not chosen or active.model in chosen}
        with self._using_the_store():
            held = {active.model: active for active in self._store.models.active_versions()}
            self._drop_deleted(held, wanted, offer.source)
        errors: list[RobosightError] = [
            NotFound(f'It has no trained model "{name}", which follow_models names.', code="no_such_model")
            for name in chosen
            if name not in wanted
        ]
        for name, active in wanted.items():
            try:
                self._take(active, held.get(name))
            except RobosightError as error:  # One model that cannot be used must not hold up the others.
                errors.append(error.about(f'Version {active.version} of "{name}"'))
        if errors:
            raise errors[0]

    def _drop_deleted(
        self, held: dict[str, ActiveVersion], wanted: dict[str, ActiveVersion], source: str | None
    ) -> None:
        """Only the folder that gave a model can take it away: a service that lost its disk must not blind a fleet."""
        before = self._store.documents.get(_SOURCES) or {}
        for name in held.keys() - wanted.keys():
            if source and before.get(name) == source:
                self._store.versions.delete_model(name)
                _log.info('"%s" is no longer offered, and is deleted here', name)
        after = {name: came for name, came in before.items() if name in held} | dict.fromkeys(wanted, source)
        if after != before:
            self._store.documents.put(_SOURCES, after)

    def _take(self, active: ActiveVersion, held: ActiveVersion | None) -> None:
        if held and (held.version, held.sha256) == (active.version, active.sha256) and self._is_whole(held.model):
            if held != active:
                with self._using_the_store(), self._store.database.write() as connection:
                    take_over(connection, active.model, active)
            return
        if (last := self._refused.get(active.model)) and last[0] == active and self._round < last[2]:
            raise last[1].with_traceback(None)
        try:
            with self._download(active.model) as part, self._using_the_store():
                bundle = Bundle(part, self._config.upload)
                mirror_model(self._store, self._config, active.model, bundle)
                self._models.get(active.model)
        except RobosightError as error:
            if error.code not in _LINK_FAULTS:
                self._refused[active.model] = (active, error, self._round + _ROUNDS_AFTER_A_REFUSAL)
            raise
        self._refused.pop(active.model, None)
        _log.info('Took version %d of "%s"', bundle.manifest.version, active.model)

    def _is_whole(self, model: str) -> bool:
        """Check a model's file once a run. Nobody else can mend it on a follower."""
        if model not in self._whole:
            with self._using_the_store(), suppress(StorageFault):
                row = self._store.models.row(model)
                self._store.versions.read(row["file"], row["digest"])
                self._whole.add(model)
        return model in self._whole

    @contextmanager
    def _download(self, model: str) -> Iterator[Part]:
        with self._store.spool() as file:
            with self._connection.stream("GET", "/v1/export", {"model": model}) as response:
                for piece in response.iter_bytes():
                    if file.tell() + len(piece) > self._config.max_upload_bytes:
                        raise too_large(self._config.upload)
                    file.write(piece)
            yield Part(model, file, 0, file.tell())

    @contextmanager
    def _using_the_store(self) -> Iterator[None]:
        with self._store_in_use:
            if self._stopping.is_set():
                raise _Stopping
            yield

    def _refuse_a_teaching_folder(self) -> None:
        for model in self._store.models.all():
            trained_here = model.version and not self._store.models.row(model.name)["examples_missing"]
            if trained_here or any(model.images.values()):
                raise Conflict(
                    f'{self._store.folder} holds the taught model "{model.name}", which following could replace. '
                    "Give the follower a --data folder of its own.",
                    code="teaching_folder",
                )
