"""A follower as a Ray Serve deployment. Replicas, routing and recovery are Ray's."""

import asyncio
import itertools
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robosight.errors import BadInput, Conflict, Unavailable
from robosight.extras import needing

with needing("ray"):
    from ray import serve

# Ray imports this module on its head too, which need not load any of the rest.
if TYPE_CHECKING:
    from starlette.types import ASGIApp

    from robosight.service.config import Config
    from robosight.service.store import Store


class Replica:
    """The application of `robosight serve --follow`, with a data folder of its own on its node."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._held = ExitStack()

    async def __serve_build_asgi_app__(self) -> "ASGIApp":
        from robosight.service.app import owner_app
        from robosight.service.processes.owner import Owner
        from robosight.service.serve import prepare_process
        from robosight.service.store.models.lineage import REPLICA, SOURCE

        config = _config(self._settings)
        prepare_process(config)
        store = self._free_folder(config)
        store.documents.put(SOURCE, REPLICA)
        owner = Owner(config.model_copy(update={"data": store.folder}), store)
        follower = owner.follower
        assert follower
        # Ray sends requests as soon as this returns, and a new replica must not answer "no such model".
        await asyncio.to_thread(follower.catch_up)
        if follower.state.fault and not store.models.active_versions():
            raise Unavailable(f"This replica has no model yet. {follower.state.fault.detail}", code="not_ready")
        return owner_app(owner)

    def __del__(self) -> None:
        self._held.close()

    def _free_folder(self, config: "Config") -> "Store":
        """Take the first that is not in use. A replacement thus inherits the models of the replica that died."""
        from robosight.service.store import owning

        for number in itertools.count(1):
            with suppress(Conflict):
                return self._held.enter_context(owning(config.data / "replicas" / str(number), config))
        raise AssertionError


def _config(settings: dict[str, Any]) -> "Config":
    from robosight.service.config import load_config

    file = settings.get("config")
    config = load_config(file and Path(file), **{name: value for name, value in settings.items() if name != "config"})
    if not config.follow:
        raise BadInput("Give the deployment the argument follow=URL, the service that teaches.", code="bad_settings")
    if not config.api_key:
        # Ray's proxy may listen on any address, and each replica would make up a different key.
        raise BadInput("Set ROBOSIGHT_API_KEY on every node before `ray start`.", code="bad_settings")
    if config.cameras or config.mqtt:
        raise BadInput("Replicas answer uploaded pictures. Leave out cameras and mqtt.", code="bad_settings")
    return config


def app(settings: dict[str, Any]) -> Any:
    """Build the application: `serve run robosight.service.cluster:app follow=URL`. The arguments are settings."""
    deployment = serve.deployment(name="robosight", num_replicas=2, max_ongoing_requests=16)
    return deployment(serve.ingress()(Replica)).bind(settings)
