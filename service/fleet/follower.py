"""A follower: it takes versions and thresholds from another service, and answers from its own disk."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime

from pydantic import ValidationError

from robosight.bundle import Bundle, too_large
from robosight.client.connection import Connection
from robosight.errors import Conflict, Forbidden, NotFound, RobosightError, StorageFault, Unauthorized, Unavailable
from robosight.files.part import Part
from robosight.schemas.links import ActiveVersion, Fate, Fates, Following, Held, Holdings, Lineage, Offer
from robosight.schemas.live.calibration import Calibrations
from robosight.schemas.live.cameras import Fault
from robosight.service.config import Config
from robosight.service.fleet.importing import mirror_model
from robosight.service.fleet.offer import offer_of
from robosight.service.fleet.rescue import rescue, rescued_files
from robosight.service.inference.model_cache import ModelCache
from robosight.service.problems import problem
from robosight.service.store import Store
from robosight.service.store.cameras.calibrations import replace_calibrations
from robosight.service.store.models.imports import refuse_other_numbers, take_lineage, take_over

_SILENCE_SECONDS = 10
_ROUNDS_AFTER_A_REFUSAL = 20
"""A version that cannot be used is fetched again this seldom. Missing weights, say, may have arrived."""
_LINK_FAULTS = ("no_connection", "not_robosight", "stopping")
_KEY_ADVICE = "Set ROBOSIGHT_FLEET_KEY there, give this service the same as ROBOSIGHT_FOLLOW_KEY, and restart both."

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
        self.state = Following(url=self._connection.url, current_at=None, fault=None, rescued=rescued_files(store))
        self._refused: dict[str, tuple[ActiveVersion, RobosightError, int]] = {}
        self._round = 0
        self._replica = store.is_replica
        self._calibrations_tag: str | None = None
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
            offer = self._offer()
            if self._replica:
                self._take_calibrations()
            self._mend(offer)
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
            self.state = self.state.model_copy(update={"current_at": datetime.now(UTC), "fault": None})

    def inquire(self, holdings: Holdings) -> Fates:
        """Ask what became of versions. Only the service that teaches knows, so a follower passes the question on."""
        try:
            return self._connection.call(Fates, "POST", "/v1/follow", json=holdings.model_dump())
        except RobosightError as error:
            if error.code in _LINK_FAULTS:
                raise
            return Fates(models={})  # A service that cannot tell has deleted nothing, for all we know.

    def drop(self, model: str) -> None:
        """Delete a model here. If it is still to be followed, the next round fetches it again."""
        with self._using_the_store():
            self._store.versions.delete_model(model)

    def _run(self) -> None:
        with closing(self._connection.http):
            while not self._stopping.is_set():
                self.catch_up()
                self._stopping.wait(self._config.follow_seconds)

    def _offer(self) -> Offer:
        try:
            return self._connection.call(Offer, "GET", "/v1/follow")
        except Unauthorized:
            raise Unauthorized(f"That service wants a key, and has been given no right one. {_KEY_ADVICE}") from None
        except Forbidden as error:
            if error.code != "robot_key":
                raise
            raise Forbidden(f"The robot key may not follow. {_KEY_ADVICE}", code=error.code) from None
        except ValidationError:
            raise Unavailable("What answers there is not robosight.", code="not_robosight") from None

    def _take_calibrations(self) -> None:
        """A request may reach any replica, so all must have the same. Other followers have cameras of their own."""
        with suppress(NotFound):  # A teacher of an earlier release has no such route.
            listed = self._connection.call(Calibrations, "GET", "/v1/calibrations", {"known": self._calibrations_tag})
            if listed.calibrations is not None:
                with self._using_the_store():
                    replace_calibrations(self._store, listed.calibrations)
            self._calibrations_tag = listed.etag

    def _mend(self, offer: Offer) -> None:
        with self._using_the_store():
            here = offer_of(self._store, None)
        held, offered = _by_name(here), _by_name(offer)
        holdings = _unaccounted_for(here, offer)
        fates = self.inquire(holdings).models if holdings.models else {}
        self._drop_deleted(sorted(held.keys() - offered.keys()), fates)
        chosen = self._config.follow_models
        errors: list[RobosightError] = [
            NotFound(f'It has no trained model "{name}", which follow_models names.', code="no_such_model")
            for name in chosen
            if name not in offered
        ]
        for name, active in offered.items():
            # What answers here stays current, even if follow_models no longer names it: that may be a slip.
            if chosen and name not in chosen and name not in held:
                continue
            lineage = offer.lineages.get(name)
            try:
                if not (_same_version(active, held.get(name)) and self._is_whole(name)):
                    self._take(active, lineage, rescuing=_is_lost(held.get(name), active, fates.get(name)))
                elif _has_changed(active, held[name]) or lineage not in (None, here.lineages[name]):
                    self._update(active, lineage)
            except RobosightError as error:  # One model that cannot be used must not hold up the others.
                errors.append(error.about(f'Version {active.version} of "{name}"'))
        self.state = self.state.model_copy(update={"rescued": rescued_files(self._store)})
        if errors:
            raise errors[0]

    def _drop_deleted(self, not_offered: list[str], fates: dict[str, Fate]) -> None:
        """A model that is only missing stays: its teacher may be back from a backup, or on an empty disk."""
        orphans = []
        for name in not_offered:
            if fates.get(name) == "deleted":
                self.drop(name)
                _log.info('"%s" was deleted where it was taught, and is deleted here', name)
                continue
            orphans.append(name)
            if name not in self.state.orphans:
                _log.warning(
                    '%s lacks "%s", and has no record of deleting it. It still answers here. '
                    "To put it back, export it from this service and import it there.",
                    *(self.state.url, name),
                )
        self.state = self.state.model_copy(update={"orphans": orphans})

    def _update(self, active: ActiveVersion, lineage: Lineage | None) -> None:
        with self._using_the_store(), self._store.database.write() as connection:
            refuse_other_numbers(connection, active.model, active, self._config)
            take_over(connection, active.model, active)
            if lineage:
                take_lineage(connection, active.model, lineage)

    def _take(self, active: ActiveVersion, lineage: Lineage | None, *, rescuing: bool) -> None:
        if (last := self._refused.get(active.model)) and last[0] == active and self._round < last[2]:
            raise last[1].with_traceback(None)
        try:
            with self._download(active.model) as part, self._using_the_store():
                bundle = Bundle(part, self._config.upload)
                if rescuing and (path := rescue(self._store, active.model)):
                    _log.warning("%s has lost the version that answered here. It is kept as %s", self.state.url, path)
                mirror_model(self._store, self._config, active.model, bundle, lineage)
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


def _by_name(offer: Offer) -> dict[str, ActiveVersion]:
    return {active.model: active for active in offer.models}


def _unaccounted_for(here: Offer, there: Offer) -> Holdings:
    """Give the versions here that are not offered, and those of models whose numbers have gone back there."""
    offered, models = _by_name(there), {}
    for name, active in _by_name(here).items():
        ours = here.lineages[name]
        gone_back = there.lineages.get(name, ours).last_version < ours.last_version
        if gone_back or not _same_version(active, offered.get(name)):
            models[name] = Held(**dict(ours), version=active.version, sha256=active.sha256)
    return Holdings(models=models)


def _same_version(one: ActiveVersion, other: ActiveVersion | None) -> bool:
    return other is not None and (one.version, one.sha256) == (other.version, other.sha256)


def _has_changed(offered: ActiveVersion, held: ActiveVersion) -> bool:
    """A teacher of an earlier release has no label numbers, which is no change."""
    return offered.model_copy(update={"numbering": offered.numbering or held.numbering}) != held


def _is_lost(held: ActiveVersion | None, offered: ActiveVersion, fate: Fate | None) -> bool:
    """Tell whether the held version may be the last copy. If nobody knows, a number that does not go up is the sign."""
    return held is not None and (fate == "lost" or (fate is None and offered.version <= held.version))
