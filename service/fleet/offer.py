"""The owner's links to other machines: the service that it follows, its own followers, and an MQTT broker."""

import asyncio
import logging
import uuid
from typing import TYPE_CHECKING

from robosight.errors import StorageFault
from robosight.extras import needing
from robosight.schemas.links import Offer
from robosight.service.fleet.exporting import active_versions
from robosight.service.fleet.follower import Follower

if TYPE_CHECKING:
    from robosight.service.bridges.mqtt import MqttBridge
    from robosight.service.processes.owner import Owner

_SOURCE = "source"
"""The document that tells this data folder from any other."""

_log = logging.getLogger(__name__)


class Links:
    """Settings that cannot work are refused as it is made. Starting waits for no peer."""

    def __init__(self, owner: "Owner") -> None:
        self._store = owner.store
        self.follower = Follower(owner) if owner.config.follow else None
        self._mqtt: MqttBridge | None = None
        if owner.config.mqtt:
            with needing("mqtt"):
                from robosight.service.bridges import mqtt

            self._mqtt = mqtt.MqttBridge(owner)

    async def start(self) -> None:
        if self._store.documents.get(_SOURCE) is None and not self._store.read_only:
            try:
                self._store.documents.put(_SOURCE, uuid.uuid4().hex)
            except StorageFault as error:  # A full disk must not keep the service from answering.
                _log.warning("%s", error.detail)
        if self.follower:
            self.follower.start()
        if self._mqtt:
            self._mqtt.start()

    async def stop(self) -> None:
        if self._mqtt:
            await self._mqtt.stop()
        if self.follower:
            await asyncio.to_thread(self.follower.stop)

    def offer(self) -> Offer:
        """Tell followers what there is."""
        return Offer(
            source=self._store.documents.get(_SOURCE),
            models=active_versions(self._store),
            following=self.follower.state if self.follower else None,
        )
