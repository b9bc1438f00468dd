"""A camera and a model that run together, and tell their listeners of each change."""

import asyncio
import itertools
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

from robosight.camera.frame import Frame
from robosight.camera.reader import Reader
from robosight.errors import RobosightError
from robosight.schemas.answering.answers import Answer, ClassifyOptions
from robosight.schemas.answering.detection import Detections, DetectOptions
from robosight.schemas.answering.inspection import Inspection, InspectOptions, PartVerdict
from robosight.schemas.live.cameras import Fault, WatchSettings
from robosight.schemas.live.events import Event, View, WatchState
from robosight.service.inference.dispatch import Dispatcher, Options, Result
from robosight.service.live.debounce import Debouncer
from robosight.service.live.drift import DriftMonitor
from robosight.service.live.event_queue import Listener
from robosight.service.live.frame_sampler import FrameSampler
from robosight.service.live.tracking import Tracker
from robosight.service.live.verdicts import Verdicts
from robosight.service.problems import problem

_OPTIONS: dict[str, Callable[..., Options]] = {
    "classify": ClassifyOptions,
    "detect": DetectOptions,
    "inspect": partial(InspectOptions, each="object"),
}


class Watcher:
    """Runs from when it is made until `task` is cancelled."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        drift: DriftMonitor,
        reader: Reader,
        settings: WatchSettings,
        name: str | None = None,
    ) -> None:
        self.name, self.settings = name, settings
        self.listeners: set[Listener] = set()
        self._reader, self._drift = reader, drift
        given = settings.model_dump(include={"accept", "reject", "box"}, exclude_none=True)
        if settings.task == "detect":
            given |= {"unknown": settings.unknown, "uncertain": True}
        options = _OPTIONS[settings.task](**given)
        self._sampler = FrameSampler(dispatcher, reader, settings.model, options)
        self._ids = itertools.count(1)
        self._sequence = 0
        self._version: int | None = None
        self._view = View()
        self._forget()
        self.task = asyncio.create_task(self._run())

    def state_event(self) -> Event:
        """Tell how things stand."""
        return self._event(type="state", label=self._view.label)

    def describe(self) -> WatchState:
        return WatchState(
            name=self.name,
            settings=self.settings,
            state=self._view,
            listeners=len(self.listeners),
            frames=self._sampler.frames,
            skipped=self._sampler.skipped,
        )

    async def _run(self) -> None:
        while True:
            try:
                frame, result = await self._sampler.next()
                parts = []
                if isinstance(result, Inspection):
                    parts = await asyncio.to_thread(self._verdicts.update, result, frame.shot.picture(), frame.captured)
                self._saw(frame, result, parts)
            except Exception as error:  # Whatever stops the answers, the listeners must hear of it.
                document = problem(error)
                self._failed(Fault(code=document.code, detail=document.detail))
                await asyncio.sleep(0.1 if isinstance(error, RobosightError) else 5)

    def _forget(self) -> None:
        self._debouncer = Debouncer(self.settings.frames)
        self._tracker = Tracker(self.settings.frames, self._ids)
        self._verdicts = Verdicts(self.settings.frames, self._ids, self.settings.box)
        self._frames_to_settle = self.settings.frames

    def _saw(self, frame: Frame, result: Result, parts: list[PartVerdict]) -> None:
        if isinstance(result, Answer):
            changes = self._debouncer.update(result, frame.captured)
        elif isinstance(result, Detections):
            changes = self._tracker.update(result.objects, frame.captured, result.uncertain or ())[1]
        else:
            changes = []
        self._frames_to_settle -= 1
        if self._frames_to_settle > 0 and not parts:  # A verdict is given only once.
            return
        news: list[dict[str, Any]] = [vars(change) for change in changes]
        news += [{"type": "inspected", "label": part.label, "part": part} for part in parts]
        if self._view.status == "fault":
            news.insert(0, {"type": "recovered"})
        elif self._view.status == "starting" and not news:
            news.append({"type": "state"})
        drift = self._drift.tracker(self.settings.model, self.settings.camera)
        drifted = drift.changes if drift else []
        if drift and drifted != self._view.drift:
            news.append({"type": "drift", "drift": drift.state()})
        self._version = result.version
        self._view = View(status="watching", label=self._debouncer.label, objects=self._tracker.objects, drift=drifted)
        self._send([{**each, "frame": self._reader.info(frame)} for each in news])

    def _failed(self, fault: Fault) -> None:
        self._forget()
        if self._view.fault is None or self._view.fault.code != fault.code:
            self._version, self._view = None, View(status="fault", fault=fault)
            self._send([{"type": "fault"}])

    def _send(self, news: list[dict[str, Any]]) -> None:
        events = []
        for fields in news:
            self._sequence += 1
            events.append(self._event(**fields))
        for listener in self.listeners if events else ():
            listener.put(events)

    def _event(self, **fields: Any) -> Event:
        return Event(
            watch=self.name,
            camera=self.settings.camera,
            model=self.settings.model,
            sequence=self._sequence,
            at=datetime.now(UTC),
            version=self._version,
            state=self._view,
            **fields,
        )
