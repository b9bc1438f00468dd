"""The MQTT bridge: the configured watches' events and states go out, and requests come in."""

import asyncio
import logging
import re
import time

from paho.mqtt.client import MQTTMessage

from robosight.schemas.live.cameras import Fault
from robosight.schemas.live.events import Event, View
from robosight.service.bridges.mqtt.health import LinkHealth
from robosight.service.bridges.mqtt.requests import reply_to
from robosight.service.bridges.mqtt.session import Session, tls_context
from robosight.service.inference.dispatch import Dispatcher
from robosight.service.inference.queries import QUERIES
from robosight.service.live.hub import Live
from robosight.service.problems import problem

STATE_SECONDS = 3
"""A retained state expires this soon, because a service that has died cannot take it back."""
_RENEW_SECONDS = 1
_RETRY_SECONDS = 1
_CONTESTED_SECONDS = 3
"""Another service with this prefix has this one's name at the broker, and takes its connection sooner than this."""
_PLAIN_TOPIC = re.compile(r"[^$+#][^+#]{0,198}")
_ASKING = tuple(f"/request/{task}" for task in QUERIES)
_STOPPED = View(status="fault", fault=Fault(code="stopping", detail="The service has stopped."))

_log = logging.getLogger(__name__)


class MqttBridge:
    """Keeps a session open for as long as the service runs. Labels go in payloads, never in topics."""

    def __init__(self, dispatcher: Dispatcher, live: Live) -> None:
        self._dispatcher, self._live, self._config = dispatcher, live, dispatcher.config
        self._prefix = self._config.mqtt_prefix
        self._tls = tls_context(self._config)
        self._replies: set[asyncio.Task[None]] = set()
        self._in_doubt = False
        self.health = LinkHealth(str(self._config.mqtt), self._prefix)

    def start(self) -> None:
        self._task = asyncio.create_task(self._run())

    async def stop(self) -> None:
        if self._replies:
            await asyncio.wait(self._replies)
        self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)
        await asyncio.gather(*self._replies)

    async def _run(self) -> None:
        broker, told = self._config.mqtt, ""
        while True:
            self._session = Session(self._config, self._tls, self._take, self.health.acknowledged)
            try:
                await self._session.open()
                if await self._is_contested():
                    cause = "it keeps ending the connection, as when another service has the same mqtt_prefix"
                else:
                    told, cause = "", await self._publish_until_lost()
            except Exception as error:  # Whatever went wrong, the next session may go well.
                cause = str(error) if isinstance(error, OSError) else problem(error).detail
            finally:
                await self._session.close()
                self.health.announced = False
            if cause != told:
                _log.warning("No link to %s: %s. Trying again every second.", broker, told := cause)
            await asyncio.sleep(_RETRY_SECONDS)

    async def _is_contested(self) -> bool:
        """After a connection that ended at once, stay silent until one lasts, or two cells would answer in turn."""
        if self._in_doubt:
            await asyncio.wait([self._session.lost], timeout=_CONTESTED_SECONDS)
        self._in_doubt = self._in_doubt and self._session.lost.done()
        return self._in_doubt

    async def _publish_until_lost(self) -> str:
        began = time.monotonic()
        passing = asyncio.create_task(self._pass_events_on())
        try:
            while not self._session.lost.done():
                if not self.health.announced:
                    self._session.publish(f"{self._prefix}/status", "online", retain=True)
                await asyncio.wait([self._session.lost], timeout=_RENEW_SECONDS)
                for state in self._states():
                    self._retain(state)
            self._in_doubt = time.monotonic() - began < _CONTESTED_SECONDS
            return self._session.lost.result()
        finally:
            passing.cancel()
            for state in self._states():
                self._retain(state.model_copy(update={"label": None, "version": None, "state": _STOPPED}))

    async def _pass_events_on(self) -> None:
        with self._live.events() as listener:
            async for event in listener:
                # The state as it is now: one from a queue could be laid over a newer one.
                self._retain(self._live.named(str(event.watch)).state_event())
                if event.type != "state":
                    self._session.publish(f"{self._prefix}/watch/{event.watch}/events", event.model_dump_json())

    def _states(self) -> list[Event]:
        return [self._live.named(name).state_event() for name in self._config.watches]

    def _retain(self, state: Event) -> None:
        topic = f"{self._prefix}/watch/{state.watch}/state"
        self._session.publish(topic, state.model_dump_json(), retain=True, MessageExpiryInterval=STATE_SECONDS)

    def _take(self, message: MQTTMessage) -> None:
        if self._in_doubt:
            return
        task = asyncio.create_task(self._reply(self._session, message))
        self._replies.add(task)
        task.add_done_callback(self._replies.discard)

    async def _reply(self, session: Session, message: MQTTMessage) -> None:
        task, options = message.topic.rpartition("/")[2], getattr(message.properties, "UserProperty", ())
        reply = await reply_to(self._dispatcher, task, bytes(message.payload), options)
        topic = self._reply_topic(getattr(message.properties, "ResponseTopic", ""))
        correlation = getattr(message.properties, "CorrelationData", None)
        session.publish(topic, reply, CorrelationData=correlation)

    def _reply_topic(self, wished: str) -> str:
        """Whoever may ask must not thereby write a state, start a loop of requests, or have the broker drop us."""
        shared = f"{self._prefix}/reply"
        ours = wished.startswith(f"{self._prefix}/") and not wished.startswith(f"{shared}/")
        sound = wished.isprintable() and _PLAIN_TOPIC.fullmatch(wished)
        return wished if sound and not ours and not wished.endswith(_ASKING) else shared
