"""The owner's cameras and watches."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from robosight.camera.frame import Frame
from robosight.camera.frame_selection import Take
from robosight.camera.picture import Picture
from robosight.camera.reader import Reader
from robosight.camera.sources.base import Link
from robosight.errors import NotFound, Unavailable
from robosight.schemas.base import Rectangle
from robosight.schemas.live.cameras import FrameInfo, WatchSettings
from robosight.service.inference.dispatch import Dispatcher
from robosight.service.live.drift import DriftMonitor
from robosight.service.live.event_queue import Listener
from robosight.service.live.metrics import CameraMetrics, DriftMetrics
from robosight.service.live.watcher import Watcher
from robosight.service.metrics import Metrics

_TRIES_A_STRETCH = 4
_SECONDS_A_FRAME = 0.5


class Live:
    """Everything here is called on the event loop."""

    def __init__(self, dispatcher: Dispatcher, metrics: Metrics) -> None:
        self._dispatcher = dispatcher
        config = dispatcher.config
        self.readers = {
            name: Reader(name, Link(camera, config.max_frame_age_ms / 1000, config.frame_wait_s))
            for name, camera in config.cameras.items()
        }
        metrics.registry.register(CameraMetrics(self.readers.values()))
        self.drift = DriftMonitor(dispatcher.store)
        dispatcher.drift.report = self.drift.add
        metrics.registry.register(DriftMetrics(self.drift))
        self.ending = False
        """The service is stopping, so a reply that would go on for ever must end."""
        self._named: dict[str, Watcher] = {}
        self._on_demand: dict[WatchSettings, Watcher] = {}
        self._listeners: set[Listener] = set()

    async def start(self) -> None:
        """Start reading and watching. It waits for no camera."""
        for reader in self.readers.values():
            reader.start()
        for name, settings in self._dispatcher.config.watches.items():
            self._named[name] = Watcher(self._dispatcher, self.drift, self.reader(settings.camera), settings, name)

    def end_streams(self) -> None:
        self.ending = True
        for listener in self._listeners:
            listener.end()

    async def stop(self) -> None:
        self.end_streams()
        tasks = [watcher.task for watcher in self.watchers]
        for task in tasks:
            task.cancel()
        for reader in self.readers.values():
            reader.stop()
        joins = (asyncio.to_thread(reader.join) for reader in self.readers.values())
        await asyncio.gather(*tasks, *joins, return_exceptions=True)

    def reader(self, name: str) -> Reader:
        if name not in self.readers:
            known = f"There are: {', '.join(self.readers)}." if self.readers else "This service has none."
            raise NotFound(
                f'There is no camera "{name}". {known} Add one with --camera NAME=SOURCE.', code="no_such_camera"
            )
        return self.readers[name]

    async def frame(self, name: str, fresh: bool) -> tuple[Picture, FrameInfo]:
        """Give a frame that is captured from now on, or if not `fresh` the newest within the age limit."""
        reader = self.reader(name)
        frame = await reader.frame(fresh)
        return frame.shot.picture(), reader.info(frame)

    async def choose_frames(
        self, name: str, count: int, seconds: float | None, box: Rectangle | None = None
    ) -> tuple[list[tuple[str, bytes]], dict[str, int]]:
        """Give up to `count` files to teach from the next `seconds`, and the numbers skipped, by reason."""
        reader, take, began = self.reader(name), Take(name, box), time.monotonic()
        seconds = seconds or (count - 1) * _SECONDS_A_FRAME
        tries = _TRIES_A_STRETCH if seconds else 1
        for stretch in range(count):
            frames: list[Frame] = []
            for attempt in range(tries):
                due = began + seconds * (stretch + attempt / tries) / count
                if frames and time.monotonic() > began + seconds * (stretch + 1) / count:
                    break
                await asyncio.sleep(due - time.monotonic())
                frames.append(await reader.frame())
            await asyncio.to_thread(take.add, frames)
        return await asyncio.to_thread(take.choose)

    @property
    def watchers(self) -> list[Watcher]:
        return [*self._named.values(), *self._on_demand.values()]

    def named(self, name: str) -> Watcher:
        if name not in self._named:
            raise NotFound(f'The configuration has no watch "{name}". See GET /v1/watches.', code="no_such_watch")
        return self._named[name]

    @contextmanager
    def events(self, watch: str | None = None) -> Iterator[Listener]:
        """Listen to one watch of the configuration, or to them all."""
        with self._listening([self.named(watch)] if watch else list(self._named.values())) as listener:
            yield listener

    @contextmanager
    def watch(self, settings: WatchSettings) -> Iterator[Listener]:
        """Listen to a watch that runs while anyone does. Listeners with the same settings share one."""
        reader = self.reader(settings.camera)
        if settings not in self._on_demand:
            if len(self._on_demand) >= self._dispatcher.config.max_watches:
                raise Unavailable(
                    f"{len(self._on_demand)} watches are running, the most that max_watches allows.",
                    code="too_many_watches",
                )
            self._on_demand[settings] = Watcher(self._dispatcher, self.drift, reader, settings)
        watcher = self._on_demand[settings]
        try:
            with self._listening([watcher]) as listener:
                yield listener
        finally:
            if not watcher.listeners:
                self._on_demand.pop(settings).task.cancel()

    @contextmanager
    def _listening(self, watchers: Sequence[Watcher]) -> Iterator[Listener]:
        listener = Listener(lambda: [watcher.state_event() for watcher in watchers])
        if self.ending:
            listener.end()
        groups = [self._listeners, *(watcher.listeners for watcher in watchers)]
        for group in groups:
            group.add(listener)
        try:
            yield listener
        finally:
            for group in groups:
                group.remove(listener)
