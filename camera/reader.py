"""One thread for each camera, which keeps the newest frame and opens the source again after a fault."""

import asyncio
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing

from robosight.camera.frame import Frame
from robosight.camera.sources import files, mjpeg, realsense, rtsp
from robosight.camera.sources.base import Frames, Link, lost, no_signal, stalled
from robosight.camera.sources.device import capture
from robosight.errors import BadInput, Unavailable
from robosight.schemas.live.cameras import CameraState, Fault, FrameInfo, Kind, Setting

log = logging.getLogger(__name__)

_SOURCES: dict[Kind, Callable[[Link], Frames]] = {
    "device": capture.frames,
    "realsense": realsense.frames,
    "rtsp": rtsp.frames,
    "mjpeg": mjpeg.frames,
    "files": files.frames,
}
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.1, 1.0
_BLANK_REMEDY = "Check the camera's power, cable and lens cap. If the scene really is so, set `allow_blank`."
_STARTING = Unavailable("It is still being opened, and has given no frame yet.", code="camera_starting")


class Reader:
    """A camera, as everything that wants its frames shares it."""

    def __init__(self, name: str, link: Link) -> None:
        self.name = name
        self._link = link
        self._thread = threading.Thread(target=self._run, name=f"camera {name}", daemon=True)
        self._lock = threading.Lock()
        self._newest: Frame | None = None
        self._fault: Unavailable | None = None
        self._waiting: dict[Future[Frame], float] = {}
        self._times: deque[float] = deque(maxlen=30)
        self._frames = self._faults = 0
        self._warned: list[str] = []
        turns = link.config.model_dump(include={"rotation", "flip"}, exclude_defaults=True)
        self._in_software = [
            Setting(name=name, wanted=set_to, actual=set_to, took=True) for name, set_to in turns.items()
        ]

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Tell the thread to end, and fail whoever waits. `join` waits until it has let the camera go."""
        self._link.stopping.set()
        self._fail(lost("The service is stopping."))

    def join(self) -> None:
        # A source that hangs as it opens cannot be interrupted, and holds nothing worth waiting for.
        self._thread.join(self._link.wait_s + 2)

    async def frame(self, fresh: bool = True) -> Frame:
        """Give a frame captured from now on or, if it need not be fresh, any within the age limit."""
        return await self.after(time.monotonic() - (0 if fresh else self._link.max_age_s))

    async def after(self, moment: float) -> Frame:
        """Give the newest frame, once there is one captured after `moment` and within the age limit."""
        future: Future[Frame] = Future()
        with self._lock:
            if fault := self._present_fault():
                raise self._told(fault)
            if self._newest and self._newest.captured > moment and self._is_current(self._newest):
                return self._newest
            self._waiting[future] = moment
        try:
            async with asyncio.timeout(self._link.wait_s):
                frame = await asyncio.wrap_future(future)
        except TimeoutError:
            raise self._told(stalled(self._link.wait_s) if self._frames else _STARTING) from None
        finally:
            with self._lock:
                self._waiting.pop(future, None)
        # The event loop may have been busy for long since the frame came.
        return frame if self._is_current(frame) else await self.after(moment)

    def info(self, frame: Frame) -> FrameInfo:
        return FrameInfo(camera=self.name, captured_at=frame.captured_at, age_ms=round(frame.age_s * 1000, 1))

    def state(self) -> CameraState:
        with self._lock:
            fault, times = self._present_fault(), list(self._times)
            newest = None if fault else self._newest
        width, height = newest.shot.size if newest else (None, None)
        span = times[-1] - times[0] if newest else 0
        return CameraState(
            name=self.name,
            kind=self._link.config.kind,
            source=self._link.config.shown,
            status="fault" if fault else "live" if newest else "starting",
            fault=Fault(code=fault.code, detail=self._told(fault).detail) if fault else None,
            width=width,
            height=height,
            depth=self._link.config.depth or self._link.config.kind == "realsense",
            fps=round((len(times) - 1) / span, 1) if span > 0 else None,
            frame=self.info(newest) if newest else None,
            frames=self._frames,
            faults=self._faults,
            settings=[*self._link.settings, *self._in_software],
            warnings=self._link.warnings,
        )

    def _present_fault(self) -> Unavailable | None:
        """Give the last fault, or the stall that a read which is still blocked has not yet come to tell."""
        if self._newest and self._newest.age_s > self._link.wait_s + self._link.max_age_s:
            return stalled(self._newest.age_s)
        return self._fault

    def _is_current(self, frame: Frame) -> bool:
        return frame.age_s <= self._link.max_age_s

    def _told(self, fault: Unavailable) -> Unavailable:
        return Unavailable(f'Camera "{self.name}" ({self._link.config.shown}): {fault.detail}', code=fault.code)

    def _run(self) -> None:
        pause = _FIRST_PAUSE_S
        while not self._link.stopping.is_set():
            began, before = time.monotonic(), self._frames
            try:
                self._read()
            except Unavailable as fault:
                self._fail(fault)
            except Exception as error:  # The thread must outlive anything. The message might quote the URL.
                self._fail(lost(f"Reading it failed with {type(error).__name__}."))
            worked = self._frames > before and time.monotonic() - began > _LONGEST_PAUSE_S
            pause = _FIRST_PAUSE_S if worked else min(2 * pause, _LONGEST_PAUSE_S)
            self._link.stopping.wait(pause)

    def _read(self) -> None:
        with closing(_SOURCES[self._link.config.kind](self._link)) as frames:
            blank_since = math.inf
            for frame in frames:
                if self._link.stopping.is_set():
                    return
                if cause := self._why_blank(frame):
                    # A camera's first frames, and a cut in a video, may be blank for a moment.
                    blank_since = min(blank_since, frame.captured)
                    if frame.captured - blank_since >= min(self._link.max_age_s, self._link.wait_s / 2):
                        self._fail(no_signal(f"{cause} {_BLANK_REMEDY}"))
                elif self._is_current(frame):
                    blank_since = math.inf
                    self._publish(frame)

    def _why_blank(self, frame: Frame) -> str | None:
        try:
            return None if self._link.config.allow_blank else frame.shot.blank
        except BadInput:  # A damaged frame is told to whoever asks for it.
            return None

    def _publish(self, frame: Frame) -> None:
        with self._lock:
            first = self._newest is None
            self._newest, self._fault = frame, None
            self._times.append(frame.captured)
            self._frames += 1
            for future in [future for future, moment in self._waiting.items() if frame.captured > moment]:
                del self._waiting[future]
                if future.set_running_or_notify_cancel():
                    future.set_result(frame)
        if first:
            log.info('Camera "%s" is live at %dx%d.', self.name, *frame.shot.size)
        if self._link.warnings != self._warned:
            self._warned = self._link.warnings
            for warning in self._warned:
                log.warning('Camera "%s": %s', self.name, warning)

    def _fail(self, fault: Unavailable) -> None:
        with self._lock:
            news = self._fault is None or self._fault.code != fault.code
            self._faults += self._fault is None
            # A copy, because the traceback would keep the source's last frame alive.
            self._newest, self._fault = None, Unavailable(fault.detail, code=fault.code)
            self._times.clear()
            for future in self._waiting:
                if future.set_running_or_notify_cancel():
                    future.set_exception(self._told(fault))
            self._waiting.clear()
        if news and not self._link.stopping.is_set():
            log.warning("%s", self._told(fault).detail)
